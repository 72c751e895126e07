package plan

import (
	"fmt"
	"slices"
	"time"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// checkReleased looks for a released cluster, or another fleet's, that has one of the same roots. If it is in this
// system, the removal closes. If its system cannot be reached, a person has to say whether it is another.
func checkReleased(d *draft, claims *owner.Claims, released *owner.Group) {
	for _, root := range claims.Roots() {
		for _, other := range released.On(claims.Snapshot).Of(root) {
			name := other.Cluster.Name
			switch {
			case other.Claim.Relation != owner.Own || other.Claim.Doubt > claims.On(root).Doubt || slices.Contains(d.unreachable, name):
			case !other.Unsure:
				closeAsReleased(d, name)
				return
			default:
				d.unreachable = append(d.unreachable, name)
			}
		}
	}
}

func closeAsReleased(d *draft, other string) {
	d.setState(record.Released, fmt.Sprintf("Nothing is deleted: cluster %s, which this fleet leaves alone, is the same infrastructure.", other))
	d.removal.Resources = withOutcome(d.removal.Resources, record.OutcomeDeleted)
}

// checkDropped looks for a cluster that another fleet has removed, and that protected one of the same roots, or kept data or an address that would go.
func checkDropped(d *draft, claims *owner.Claims, dropped *owner.Group) {
	for _, claim := range claims.List {
		for _, other := range dropped.On(claims.Snapshot).Of(claim.Resource) {
			theirs := other.Cluster.Spec
			sameRoot := claim.Root && other.Claim.Relation == owner.Own
			keptData := claim.Relation == owner.Data && other.Claim.Relation == owner.Data && d.spec().DeletesData() && !theirs.DeletesData()
			keptAddress := claim.Kind == inventory.FloatingIP && claim.Relation == owner.Own && theirs.KeepsAddresses() && !d.spec().KeepsAddresses()
			if sameRoot && protects(theirs.OnRemove) || keptData || keptAddress {
				d.unreachable = append(d.unreachable, other.Cluster.Name)
			}
		}
	}
}

// checkTwins looks for another open removal of the same infrastructure that protects more.
func checkTwins(d *draft, claims *owner.Claims, removed *owner.Group) {
	for _, root := range claims.Roots() {
		for _, other := range removed.On(claims.Snapshot).Of(root) {
			if twin := other.Cluster; other.Claim.Root && twin.Name != d.removal.Subject() && !collide(d.spec(), twin.Spec) && twin.Spec.ProtectsMore(d.spec()) {
				d.unreachable = append(d.unreachable, other.Cluster.Name)
			}
		}
	}
}

// checkHandedOver looks for a cluster whose infrastructure this one was declared with, and that was removed under hold or release, or
// stood beside this one and protected more. That may be a rename, or a copied file whose id was never changed.
func checkHandedOver(p *Planner, d *draft, roots []*inventory.Resource) {
	copied := lists.Where(p.succeeded[d.removal.Cluster], func(earlier spec.Removal) bool {
		return earlier.Commit.Hash != d.removal.Declaration.Since && earlier.Last.Cluster.Spec.ProtectsMore(d.spec())
	})
	for _, earlier := range slices.Concat(p.handedOver, copied) {
		stillProtected := earlier.Last.Cluster.Spec.OnRemove == spec.OnRemoveHold && d.target.git != nil && d.target.git.WasProtected
		if stillProtected || !earlier.Last.Cluster.Overlaps(d.removal.Declaration.Cluster) {
			continue
		}
		// One that was built after that removal is another cluster.
		if anyFrom(roots, earlier.Commit.Date) {
			d.unreachable = append(d.unreachable, earlier.Last.Name())
		}
	}
}

// anyFrom reports whether one of some roots was there at that time.
func anyFrom(roots []*inventory.Resource, t time.Time) bool {
	return slices.ContainsFunc(roots, func(root *inventory.Resource) bool { return !root.Created.After(t) })
}

func handedOver(history *spec.History) []spec.Removal {
	return lists.Where(history.Removed, func(r spec.Removal) bool { return r.Successor != "" && protects(r.Last.Cluster.Spec.OnRemove) })
}

func bySuccessor(history *spec.History) map[string][]spec.Removal {
	succeeded := map[string][]spec.Removal{}
	for _, r := range history.Removed {
		if r.Successor != "" {
			succeeded[r.Successor] = append(succeeded[r.Successor], r)
		}
	}
	return succeeded
}

func protects(policy spec.OnRemove) bool {
	return policy == spec.OnRemoveHold || policy == spec.OnRemoveRelease
}

// holdIfShared asks whether the clusters that those checks could not rule out are somebody's still. The plan shows what goes if they are.
func holdIfShared(d *draft) {
	names := lists.SortedSet(slices.Concat(d.unreachable, d.removal.Memory.Elsewhere))
	if len(names) == 0 {
		return
	}
	// They are remembered, since the roots that show the clash go before the rest.
	d.unreachable, d.removal.Memory.Elsewhere = names, names
	d.hold(record.HoldShared, fmt.Sprintf("Cluster %s is released, protected or another fleet's, and has the same markers, so it may be this very cluster. "+
		"If its cloud or hub cannot be reached, restore its entry. Approve if it is somewhere else, or was handed over to this declaration.", words.Some(names)), names...)
}
