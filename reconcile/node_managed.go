package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"fmt"
	"slices"
	"strings"

	"unmoor.dev/unmoor/inventory"
)

// Settle is the verb of a step that makes no call, and waits until its resource is no longer busy.
const Settle inventory.Verb = "settle"

// managedNode is how a node leaves through Magnum or Cluster API. It is empty for an unmanaged one.
type managedNode struct {
	managers []manager
	deletes  []ownDelete
	steps    []*Step
	// settle waits for a change that is already under way.
	settle []*Step
	// leavesEtcd is set when the manager removes the etcd member itself.
	leavesEtcd bool
}

func (m managedNode) takes() []*inventory.Resource {
	if len(m.managers) == 0 {
		return nil
	}
	return m.managers[0].takes
}

func (r *retirement) isManaged() bool {
	_, byCAPI := capiSide.address(r.target.spec())
	return byCAPI || len(r.cluster.owned(inventory.MagnumCluster)) > 0
}

func (r *retirement) planManaged(own *estate) managedNode {
	c := r.target.spec()
	if address, ok := capiSide.address(c); ok {
		return r.throughCAPI(own, attributeCAPI(r.world[address], *c.Hub.CAPI, past{}))
	}
	for _, cluster := range r.cluster.owned(inventory.MagnumCluster) {
		return r.throughMagnum(own, cluster)
	}
	if restorer := provisionerTable[c.OpenStack.Provisioner].restoresNodes; restorer != "" && r.server != nil {
		r.hold(HoldManaged, fmt.Sprintf("The server would be brought back by %s. Scale it down there; approving deletes it all the same.", restorer))
	}
	return managedNode{}
}

// through has the first step take what the provisioner made for the node.
func through(own *estate, steps ...*Step) managedNode {
	m := manager{Resource: steps[0].Target}
	for _, c := range own.claims {
		if c.provided && c.tenure != retained && c.Kind != inventory.Member {
			m.takes = append(m.takes, c.Resource)
		}
	}
	return managedNode{managers: []manager{m}, deletes: []ownDelete{{step: steps[0], takes: m.takes, retries: true}}, steps: steps}
}

func (r *retirement) throughMagnum(own *estate, cluster *inventory.Resource) managedNode {
	p := r.cluster.picture
	if cluster.Phase == inventory.Busy {
		return managedNode{settle: []*Step{newStep(p, Settle, cluster)}}
	}
	if r.server == nil {
		return managedNode{}
	}
	for _, group := range p.Subjects(cluster, inventory.PartOf, inventory.NodeGroup) {
		servers := r.serversOf(cluster, group)
		if !slices.Contains(servers, r.server) {
			continue
		}
		// The count comes from the servers, so that repeating a resize takes no second one.
		remaining := len(servers) - 1
		switch detail := group.Magnum; {
		case detail.Role == "master":
			r.refuse(HoldManaged, "Magnum cannot remove a named control-plane node. Declare it again.")
		case remaining < detail.MinNodes:
			r.refuse(HoldManaged, fmt.Sprintf("Node group %s has a minimum of %d. Lower that in Magnum first.", group.Name, detail.MinNodes))
		case detail.NodeCount != len(servers) && detail.NodeCount != remaining:
			r.refuse(HoldManaged, fmt.Sprintf("Node group %s should have %d nodes but has %d, so a resize might take others. Repair it first.", group.Name, detail.NodeCount, len(servers)))
		case group.Phase == inventory.Busy:
			return managedNode{settle: []*Step{newStep(p, Settle, group)}}
		}
		resize := newStep(p, inventory.Shrink, group)
		resize.Other, resize.Count, resize.NoWait = r.server, remaining, true
		return through(own, resize, newStep(p, Await, r.server, resize))
	}
	r.refuse(HoldManaged, "Magnum manages the cluster, but none of its node groups holds this server. Declare the node again.")
	return managedNode{}
}

func (r *retirement) serversOf(cluster, group *inventory.Resource) []*inventory.Resource {
	master := group.Magnum.Role == "master"
	if stack := r.cluster.Get(inventory.Ref{Kind: inventory.Stack, ID: group.Magnum.StackID}); stack != nil {
		// The two default groups share the cluster's stack.
		return where(r.cluster.Objects(stack, inventory.Made, inventory.Server), func(server *inventory.Resource) bool {
			return strings.HasPrefix(server.Name, stack.Name+"-master-") == master
		})
	}
	groups := r.cluster.Subjects(cluster, inventory.PartOf, inventory.NodeGroup)
	return where(r.cluster.owned(inventory.Server), func(server *inventory.Resource) bool {
		names := func(g *inventory.Resource) bool {
			return strings.HasPrefix(server.Name, cluster.Magnum.StackID+"-"+g.Name+"-")
		}
		return names(group) && !slices.ContainsFunc(groups, func(g *inventory.Resource) bool { return names(g) && len(g.Name) > len(group.Name) })
	})
}

func isMachine(r *inventory.Resource) bool { return r.Object.Kind == "Machine" }

func (r *retirement) throughCAPI(own, hub *estate) managedNode {
	id, _ := r.machine()
	machines := where(hub.owned(inventory.CAPIObject), func(m *inventory.Resource) bool {
		return isMachine(m) && id != "" && m.Object.CAPI != nil && m.Object.CAPI.ServerID == id
	})
	if len(machines) != 1 {
		// A server that has outlived the Machine which this removal took is nobody's to bring back.
		leaked := len(machines) == 0 && r.started() && slices.ContainsFunc(r.record.Resources, func(e Entry) bool { return e.Kind == inventory.CAPIObject })
		if r.server != nil && !leaked {
			r.refuse(HoldManaged, fmt.Sprintf("Cluster API manages the cluster, but %d of its Machines name this server. Declare the node again.", len(machines)))
		}
		// The member left etcd before its Machine went. A declared etcd is checked all the same.
		return managedNode{leavesEtcd: leaked && r.target.spec().Etcd == nil}
	}
	machine := machines[0]
	r.entries = append(r.entries, entryFor(machine, ActionDelete, "is the server's Machine"))
	scaler := scalerOf(hub, machine)
	var result managedNode
	switch {
	case machine.Phase == inventory.Deleting || scaler == nil:
		result = through(own, newStep(hub.picture, inventory.Delete, machine))
	default:
		siblings := where(hub.owned(inventory.CAPIObject), func(m *inventory.Resource) bool { return isMachine(m) && scalerOf(hub, m) == scaler })
		if reason := whyNotScale(hub, scaler, machine, siblings); reason != "" {
			r.refuse(HoldManaged, reason)
		}
		shrink := newStep(hub.picture, inventory.Shrink, scaler)
		shrink.Other, shrink.Count = machine, len(siblings)-1
		if result = through(own, shrink, newStep(hub.picture, Await, machine, shrink)); *scaler.Object.CAPI.Replicas == shrink.Count {
			result = through(own, newStep(hub.picture, Await, machine))
		}
	}
	result.leavesEtcd = scaler != nil && isControlPlane(scaler)
	return result
}

func isControlPlane(r *inventory.Resource) bool {
	return strings.HasSuffix(r.Object.Kind, "ControlPlane")
}

// scalerOf returns the topmost owner whose replica count keeps a Machine alive.
func scalerOf(hub *estate, machine *inventory.Resource) (scaler *inventory.Resource) {
	const deepest = 2 // a MachineSet, then its MachineDeployment
	owned := machine
	for range deepest {
		for _, owner := range hub.Subjects(owned, inventory.Made, inventory.CAPIObject) {
			if owner.Object.CAPI != nil && owner.Object.CAPI.Replicas != nil {
				scaler, owned = owner, owner
			}
		}
	}
	return scaler
}

// whyNotScale says why lowering the count might take another Machine, or not last.
func whyNotScale(hub *estate, scaler, machine *inventory.Resource, siblings []*inventory.Resource) string {
	chosen := func(m *inventory.Resource) bool {
		_, annotated := m.Object.Annotations[inventory.DeleteMachineAnnotation]
		return annotated
	}
	owner := func(m *inventory.Resource) []*inventory.Resource {
		return hub.Subjects(m, inventory.Made, inventory.CAPIObject)
	}
	cluster := hub.owned(inventory.CAPICluster)
	replicas, remaining, name := *scaler.Object.CAPI.Replicas, len(siblings)-1, describe(scaler)
	switch {
	case len(cluster) != 1 || cluster[0].Object.CAPI.Paused || scaler.Object.CAPI.Paused:
		return "The Cluster is paused or missing, so no controller would act. Unpause it."
	case cluster[0].Object.CAPI.Topology:
		return "The Cluster's topology sets the replica counts, and would restore this one. Annotate the Machine and lower the count there."
	case scaler.Object.CAPI.Autoscaled:
		return "The autoscaler sets the size of " + name + ", and would restore it. Lower its bounds instead."
	case scaler.Object.Kind == "MachinePool":
		return "A MachinePool's provider chooses which machine goes. Scale it down there."
	case isControlPlane(scaler) && remaining%2 == 0:
		return fmt.Sprintf("%s must keep an odd number of replicas, and would have %d. Scale it down there.", name, remaining)
	case replicas != len(siblings) && (replicas != remaining || !chosen(machine)),
		slices.ContainsFunc(siblings, func(m *inventory.Resource) bool {
			return m != machine && (chosen(m) || m.Phase == inventory.Deleting || !slices.Equal(owner(m), owner(machine)))
		}):
		return name + " is rolling out or scaling, so a lower count might take another Machine. It goes on when that is over."
	}
	return ""
}
