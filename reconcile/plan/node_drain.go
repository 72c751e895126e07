package plan

import (
	"fmt"
	"slices"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// planDrain returns the steps before and after the server's deletion. The Node
// goes last, or its kubelet would register it again.
func (n *nodeRemoval) planDrain() (drain, deregister []*order.Step) {
	d := n.draft
	address, declared := owner.NodesAddress(d.spec())
	if !declared {
		return nil, nil
	}
	s := d.snapshots[address]
	if gaps := s.Gaps([]inventory.Kind{inventory.Node}); len(gaps) > 0 {
		d.hold(record.HoldDrain, fmt.Sprintf("The cluster's API cannot be reached to drain the node: %s. Approving deletes it undrained.", gaps[0]))
		return nil, nil
	}
	for _, node := range n.ownNodes(s) {
		// Host names and private addresses repeat from cluster to cluster.
		if other := n.otherCluster(func(other spec.ClusterSpec) bool { return other.Context == d.spec().Context }); other != "" && node.Parent == "" {
			d.hold(record.HoldDrain, fmt.Sprintf("Cluster %s declares the same context, so Node %s may be its own. Mend the file that is wrong. "+
				"Approving leaves that Node, and deletes the server undrained.", other, node.Name), node.ID)
			continue
		}
		if node.MarkedToKeep() {
			d.refuse(record.HoldDrain, fmt.Sprintf("Node %s carries a keep marker. Take that off, or declare the node again.", node.Name))
		}
		d.addEntry(node, record.ActionDelete, "is the machine's Node")
		drained := slices.ContainsFunc(d.removal.Steps, func(step record.StepTime) bool {
			return step.Ref == node.Ref && step.Verb == inventory.Drain && step.Error == "" && !step.Finished.Before(d.began)
		})
		if n.server != nil && n.server.Phase != inventory.Deleting && !drained {
			drain = append(drain, order.NewStep(s, inventory.Drain, node))
		}
		deregister = append(deregister, order.NewStep(s, inventory.Delete, node))
	}
	return drain, deregister
}

// ownNodes finds the machine's Node by its provider ID or, without one, by its
// host name. A namesake at other addresses suggests that the context is another cluster's.
func (n *nodeRemoval) ownNodes(s *owner.Snapshot) []*inventory.Resource {
	var own []*inventory.Resource
	var namesake *inventory.Resource
	for _, node := range s.OfKind(inventory.Node) {
		named := n.server != nil && owner.NamesHost(node.Name, n.node.Name)
		switch {
		case node.Parent != "" && node.Parent == n.serverID(),
			node.Parent == "" && n.draft.removal.Begun() && n.cluster.Prior.Planned(node),
			node.Parent == "" && named && (len(node.Addresses) == 0 || n.atItsAddress(node)):
			own = append(own, node)
		case named:
			namesake = node
		}
	}
	if len(own) == 0 && namesake != nil {
		n.draft.hold(record.HoldDrain, fmt.Sprintf("Node %s is another machine, by its provider ID or its addresses. Check the context. Approving leaves that Node, and deletes the server undrained.", namesake.Name), namesake.ID)
	}
	return own
}
