package plan

import (
	"fmt"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/record"
)

// managedNode is how a node leaves through Magnum or Cluster API. It is empty for an unmanaged one.
type managedNode struct {
	deletes []order.ManagerDelete
	steps   []*order.Step
	// besides is what the manager deletes with the server, whoever made it.
	besides []*inventory.Resource
	// settle waits for a change that is already under way.
	settle []*order.Step
	// leavesEtcd is set when the manager removes the etcd member itself.
	leavesEtcd bool
}

func (m managedNode) managers() []owner.Manager {
	return lists.Map(m.deletes, func(d order.ManagerDelete) owner.Manager {
		return owner.Manager{Resource: d.Step.Target, Takes: d.Takes, Besides: m.besides}
	})
}

// byManager has the first step take what the provisioner made for the node.
func byManager(own *owner.Claims, steps ...*order.Step) managedNode {
	return managedNode{deletes: []order.ManagerDelete{{Step: steps[0], Takes: own.TakenByProvisioner(), Retries: true}}, steps: steps}
}

func (n *nodeRemoval) isManaged() bool {
	return owner.CAPISide.In(n.draft.spec()) || len(n.cluster.Owned(inventory.MagnumCluster)) > 0
}

func (n *nodeRemoval) planManaged(own *owner.Claims) managedNode {
	d, cluster := n.draft, n.draft.spec()
	if address, ok := owner.CAPISide.Address(cluster); ok {
		return n.throughCAPI(own, owner.InCAPI(d.snapshots[address], *cluster.Hub.CAPI, owner.Prior{}))
	}
	if magnum := n.cluster.Owned(inventory.MagnumCluster); len(magnum) > 0 {
		return n.throughMagnum(own, magnum[0])
	}
	if restorer := owner.RestoresNodes(cluster.OpenStack.Provisioner); restorer != "" && n.server != nil {
		d.hold(record.HoldManaged, fmt.Sprintf("The server would be brought back by %s. Scale it down there; approving deletes it all the same.", restorer))
	}
	return managedNode{}
}

func (n *nodeRemoval) throughMagnum(own *owner.Claims, cluster *inventory.Resource) managedNode {
	d, s := n.draft, n.cluster.Snapshot
	if cluster.Phase == inventory.Busy {
		return managedNode{settle: []*order.Step{order.NewStep(s, order.Settle, cluster)}}
	}
	if n.server == nil {
		return managedNode{}
	}
	for _, group := range s.Subjects(cluster, inventory.PartOf, inventory.NodeGroup) {
		servers := nodeGroupServers(n.cluster, cluster, group)
		if !slices.Contains(servers, n.server) {
			continue
		}
		// The count comes from the servers, so that repeating a resize takes no second one.
		remaining := len(servers) - 1
		switch detail := group.Magnum; {
		case detail.Role == "master":
			d.refuse(record.HoldManaged, "Magnum cannot remove a named control-plane node. Declare it again.")
		case remaining < detail.MinNodes:
			d.refuse(record.HoldManaged, fmt.Sprintf("Node group %s has a minimum of %d. Lower that in Magnum first.", group.Name, detail.MinNodes))
		case detail.NodeCount != len(servers) && detail.NodeCount != remaining:
			d.refuse(record.HoldManaged, fmt.Sprintf("Node group %s should have %d nodes but has %d, so a resize might take others. Repair it first.", group.Name, detail.NodeCount, len(servers)))
		case group.Phase == inventory.Busy:
			return managedNode{settle: []*order.Step{order.NewStep(s, order.Settle, group)}}
		}
		resize := order.NewStep(s, inventory.Shrink, group)
		resize.Other, resize.Count, resize.NoWait = n.server, remaining, true
		return byManager(own, resize, order.NewStep(s, order.Await, n.server, resize))
	}
	d.refuse(record.HoldManaged, "Magnum manages the cluster, but none of its node groups holds this server. Declare the node again.")
	return managedNode{}
}

func nodeGroupServers(c *owner.Claims, cluster, group *inventory.Resource) []*inventory.Resource {
	master := group.Magnum.Role == "master"
	if stack := c.Get(inventory.Ref{Kind: inventory.Stack, ID: group.Magnum.StackID}); stack != nil {
		// The two default groups share the cluster's stack.
		return lists.Where(c.Objects(stack, inventory.Made, inventory.Server), func(server *inventory.Resource) bool {
			return strings.HasPrefix(server.Name, stack.Name+"-master-") == master
		})
	}
	groups := c.Subjects(cluster, inventory.PartOf, inventory.NodeGroup)
	return lists.Where(c.Owned(inventory.Server), func(server *inventory.Resource) bool {
		names := func(g *inventory.Resource) bool {
			return strings.HasPrefix(server.Name, cluster.Magnum.StackID+"-"+g.Name+"-")
		}
		return names(group) && !slices.ContainsFunc(groups, func(g *inventory.Resource) bool { return names(g) && len(g.Name) > len(group.Name) })
	})
}
