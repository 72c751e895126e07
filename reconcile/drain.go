package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"fmt"
	"slices"
	"strings"

	"unmoor.dev/unmoor/inventory"
)

// planDrain returns the steps before and after the server's deletion. The Node
// goes last, or its kubelet would register it again.
func (r *retirement) planDrain() (drain, deregister []*Step) {
	address, declared := nodesAddress(r.target.spec())
	if !declared {
		return nil, nil
	}
	p := r.world[address]
	if gaps := p.gaps([]inventory.Kind{inventory.Node}); len(gaps) > 0 {
		r.hold(HoldDrain, fmt.Sprintf("The cluster's API cannot be reached to drain the node: %s. Approving deletes it undrained.", gaps[0]))
		return nil, nil
	}
	for _, node := range r.ownNodes(p) {
		r.entries = append(r.entries, entryFor(node, ActionDelete, "is the machine's Node"))
		drained := slices.ContainsFunc(r.record.Steps, func(s StepTime) bool {
			return s.Ref == node.Ref && s.Verb == inventory.Drain && s.Error == "" && !s.Finished.Before(r.began)
		})
		if r.server != nil && r.server.Phase != inventory.Deleting && !drained {
			drain = append(drain, newStep(p, inventory.Drain, node))
		}
		deregister = append(deregister, newStep(p, inventory.Delete, node))
	}
	return drain, deregister
}

// ownNodes finds the machine's Node by its provider ID or, without one, by its
// host name. A namesake at other addresses suggests that the context is another cluster's.
func (r *retirement) ownNodes(p *picture) []*inventory.Resource {
	id, addresses := r.machine()
	var own []*inventory.Resource
	var namesake *inventory.Resource
	for _, node := range p.OfKind(inventory.Node) {
		named := r.server != nil && namesHost(node.Name, r.record.Node.Name)
		switch {
		case node.Parent != "" && node.Parent == id, node.Parent == "" && r.started() && r.cluster.past.planned(node),
			node.Parent == "" && named && (len(node.Addresses) == 0 || hasAddress(node, addresses)):
			own = append(own, node)
		case named:
			namesake = node
		}
	}
	if len(own) == 0 && namesake != nil {
		r.hold(HoldDrain, fmt.Sprintf("Node %s is another machine, by its provider ID or its addresses. Check the context. Approving leaves that Node, and deletes the server undrained.", namesake.Name), namesake.ID)
	}
	return own
}

// namesHost reports whether host is that name, alone or with a domain.
func namesHost(host, name string) bool {
	label, _, _ := strings.Cut(host, ".")
	return name != "" && (strings.EqualFold(host, name) || strings.EqualFold(label, name))
}
