package owner

import (
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
)

// A volume or an address that has moved to another cluster keeps its marker, and only being in use shows the move. This file remembers that.

const servedAnother = "it served another when it was last seen in use"

// Lent returns the IDs of the volumes and addresses with the cluster's marker that serve another,
// and those of an earlier pass that have been idle since.
func (c *Claims) Lent(earlier []string) []string {
	marked := c.Where(func(*Claim) bool { return true })
	for _, name := range c.ownNames() {
		marked = slices.Concat(marked, c.Marked(CSIClusterKey+"="+name), c.Snapshot.index().byDescription["fip-api."+name])
	}
	ids := lists.Where(earlier, func(id string) bool {
		return slices.ContainsFunc(lendable, func(kind inventory.Kind) bool {
			r := c.Get(inventory.Ref{Kind: kind, ID: id})
			return c.Unknown(kind) != nil || r != nil && c.isIdle(r)
		})
	})
	for _, r := range inventory.Only(marked, lendable...) {
		if !c.Prior.underway[r.Ref] && c.servesOnlyOthers(r) && len(c.Subjects(r, inventory.Made, inventory.Stack)) == 0 {
			ids = append(ids, r.ID)
		}
	}
	return lists.SortedSet(ids)
}

var lendable = []inventory.Kind{inventory.Volume, inventory.FloatingIP}

func (c *Claims) isIdle(r *inventory.Resource) bool {
	return r.Kind == inventory.Volume && !r.OnServer() || r.Kind == inventory.FloatingIP && c.Detached(r)
}

func (c *Claims) servesOnlyOthers(r *inventory.Resource) bool {
	users := slices.Concat(c.Subjects(r, inventory.Uses, inventory.Server), c.Objects(r, inventory.PointsAt, inventory.Port))
	return len(users) > 0 && !slices.ContainsFunc(users, func(user *inventory.Resource) bool {
		balancer := c.BalancerBehind(user)
		return c.servedBy(user) || balancer != nil && c.Owns(balancer)
	})
}

// unlessLent disputes a claim on what is idle, and last served another.
func (c *Claims) unlessLent(r *inventory.Resource, claim Claim) Claim {
	if (claim.Relation == Own || claim.Relation == Data) && slices.Contains(c.Prior.lent, r.ID) && c.isIdle(r) {
		return claim.unless(servedAnother)
	}
	return claim
}

// Disks returns the IDs of the hand-made data volumes on the cluster's servers, and those of an earlier pass that still exist.
func (c *Claims) Disks(earlier []string) []string {
	ids := lists.Where(earlier, func(id string) bool {
		return c.Unknown(inventory.Volume) != nil || c.Get(inventory.Ref{Kind: inventory.Volume, ID: id}) != nil
	})
	for _, claim := range c.List {
		if claim.Kind == inventory.Volume && claim.Relation == Data && !IsClaimVolume(claim.Resource) && c.onOwnServer(claim.Resource) {
			ids = append(ids, claim.ID)
		}
	}
	return lists.SortedSet(ids)
}
