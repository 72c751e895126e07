package plan

import (
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
)

// claims narrows the cluster's claims to those that hang off the node.
func (n *nodeRemoval) claims() *owner.Claims {
	own := owner.NewClaims(n.cluster.Snapshot, n.cluster.Prior)
	var take func(r *inventory.Resource)
	take = func(r *inventory.Resource) {
		claim := n.cluster.On(r)
		if claim == nil || own.On(r) != nil || claim.Relation == owner.Borrowed {
			return
		}
		own.Add(r, n.narrowed(*claim))
		for _, next := range hangingOff(own.Graph, r) {
			take(next)
		}
	}
	if n.server != nil {
		take(n.server)
	} else {
		for _, r := range lists.Where(n.cluster.Owned(inventory.Port, inventory.Member), n.leftBehind) {
			take(r)
		}
	}
	onAnotherServer := func(edge inventory.Edge) bool { return edge.Other.Kind == inventory.Server && edge.Other != n.server }
	for _, entry := range n.draft.removal.Resources {
		if r := own.Get(entry.Ref); r != nil && n.draft.removal.Begun() && own.Prior.Planned(r) && !slices.ContainsFunc(own.In(r), onAnotherServer) {
			take(r)
		}
	}
	return own
}

// narrowed returns a claim of the cluster's as it stands when only the node goes.
func (n *nodeRemoval) narrowed(claim owner.Claim) owner.Claim {
	claim.Root, claim.Part = false, false
	if claim.Kind == inventory.Member {
		claim.Why = "sends traffic to the node"
		if n.inStuckPool(claim.Resource) {
			claim.Relation, claim.Why = owner.Retained, "points at the node, but its pool was left pending, and takes no change until an administrator resets it"
		}
	}
	// A manager deletes the disks that it made for the machine. Elsewhere they may be meant for its successor.
	if claim.Kind == inventory.Volume && claim.Relation == owner.Own && n.server != nil && (!claim.Provisioned || !n.isManaged()) &&
		!slices.Contains(n.cluster.Objects(n.server, inventory.BootsFrom, inventory.Volume), claim.Resource) {
		claim.Relation, claim.Why = owner.Data, "is a data volume attached to the node"
	}
	if claim.Kind == inventory.FloatingIP && claim.Relation == owner.Own && n.cluster.OutlastsNode(claim.Resource, n.node.Name) {
		claim.Relation, claim.Why, claim.Mark = owner.Reserved, "is on the node, but was not allocated for it", ""
	}
	elsewhere := func(port *inventory.Resource) bool { return port.Device != claim.Device }
	if claim.Kind == inventory.Port && slices.ContainsFunc(n.cluster.Subjects(claim.Resource, inventory.Refers, inventory.Port), elsewhere) {
		claim.Relation, claim.Why, claim.Mark = owner.Retained, "has an address that another machine may answer for", ""
	}
	if owner.IsClaimVolume(claim.Resource) || claim.Kind == inventory.Volume && n.usedByPods(claim.Ref) {
		claim.Relation, claim.Why = owner.Retained, "belongs to a claim whose pod moves to another node"
	}
	return claim
}

// usedByPods reports whether a Node says that a volume is in use, as it does of a claim's that was made by hand.
func (n *nodeRemoval) usedByPods(volume inventory.Ref) bool {
	address, declared := owner.NodesAddress(n.draft.spec())
	s := n.draft.snapshots[address]
	return declared && s.Listed() && slices.ContainsFunc(s.OfKind(inventory.Node), func(node *inventory.Resource) bool {
		return slices.ContainsFunc(node.Links, func(link inventory.Link) bool { return link.Ref == volume })
	})
}

// inStuckPool reports whether a member's pool is still being made although its load balancer is at rest. Octavia never finishes such a pool.
func (n *nodeRemoval) inStuckPool(member *inventory.Resource) bool {
	atRest := func(balancer *inventory.Resource) bool { return balancer.Phase == inventory.Ready }
	return slices.ContainsFunc(n.cluster.Objects(member, inventory.PartOf, inventory.Pool), func(pool *inventory.Resource) bool {
		return pool.Status == "PENDING_CREATE" && slices.ContainsFunc(n.cluster.Objects(pool, inventory.PartOf, inventory.LoadBalancer), atRest)
	})
}

// leftBehind is true of an unbound port that was the server's, which has gone, and of a member at its address that leads nowhere.
func (n *nodeRemoval) leftBehind(r *inventory.Resource) bool {
	if r.Kind == inventory.Member {
		return n.atItsAddress(r) && len(n.cluster.Objects(r, inventory.PointsAt, inventory.Port)) == 0
	}
	return (slices.Contains(n.ports, r.ID) || wasPlanned(n.draft, r)) && n.cluster.Unbound(r) && n.cluster.BalancerBehind(r) == nil
}

func hangingOff(g *inventory.Graph, r *inventory.Resource) []*inventory.Resource {
	var next []*inventory.Resource
	for _, edge := range g.Out(r) {
		if (r.Kind == inventory.Server || r.Kind == inventory.Trunk) && (edge.Rel == inventory.Uses || edge.Rel == inventory.BootsFrom) {
			next = append(next, edge.Other)
		}
	}
	for _, edge := range g.In(r) {
		if edge.Rel == inventory.PointsAt || edge.Other.Kind == inventory.Snapshot || edge.Other.Kind == inventory.Trunk && edge.Other.Parent == r.ID {
			next = append(next, edge.Other)
		}
	}
	return next
}
