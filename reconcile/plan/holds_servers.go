package plan

import (
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
)

// This file holds a removal for the sake of servers that are meant to go on running.

// holdIfNodeReleased holds a cluster that would take a node which was released from it, and still has its marker.
func holdIfNodeReleased(p *Planner, d *draft, cloud *owner.Claims) {
	if cloud == nil || d.removal.Begun() {
		return
	}
	for _, earlier := range p.releasedNodes[d.removal.Cluster] {
		if d.spec().HasNode(earlier.Node.Name) {
			continue
		}
		for _, server := range cloud.Owned(inventory.Server) {
			wasIt := server.Name == earlier.Node.Name || slices.Contains(earlier.Placement.Roots, server.Ref)
			goes := func(e record.Entry) bool { return e.Ref == server.Ref }
			if wasIt && !d.isNode(server) && server.Created.Before(earlier.Finished) && slices.ContainsFunc(toChange(d), goes) {
				d.hold(record.HoldProtected, "It would take "+server.Describe()+", a node that was released from it. Mark that unmoor-keep to keep it. "+
					"Approving deletes all that the plan shows.", "node", server.ID)
			}
		}
	}
}

// holdIfServersKept holds a cluster that a lock or a mark means to keep running, and that would lose its other parts.
func holdIfServersKept(p *Planner, d *draft, cloud *owner.Claims) {
	goes := func(e record.Entry) bool { return e.Outcome != record.OutcomeUnfinished }
	if cloud == nil || !slices.ContainsFunc(toChange(d), goes) {
		return
	}
	policy := p.policy(d, cloud.Snapshot)
	servers := cloud.Owned(inventory.Server)
	isLocked := func(server *inventory.Resource) bool {
		return server.Phase == inventory.Locked && !policy.Keeps(server)
	}
	stays := func(server *inventory.Resource) bool { return isLocked(server) || policy.Keeps(server) }
	switch locked := lists.Where(servers, isLocked); {
	case len(servers) > 0 && lists.Every(servers, stays) && !d.removal.Begun():
		d.hold(record.HoldProtected, "Every server of it is locked or to be kept, so it goes on running. Declare it again with onRemove: release to keep it whole. "+
			"Approving deletes all that the plan shows.", "servers")
	case len(locked) > 0:
		d.hold(record.HoldProtected, "Somebody has locked "+describeSome(locked)+", which would lose the rest of its cluster. "+
			"Unlock it, or declare the cluster again. Approving deletes all that is not locked.", "locked")
	}
}
