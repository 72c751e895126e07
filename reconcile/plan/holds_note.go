package plan

import (
	"regexp"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/decide"
	"unmoor.dev/unmoor/reconcile/record"
)

// holdIfWanted holds a removal that would delete what a person seems to want kept, though it has no keep mark.
func holdIfWanted(d *draft) {
	if !d.complete || d.removal.State.Closed() || d.heldFor(record.HoldProtected) {
		return
	}
	var noted, copies []*inventory.Resource
	for _, entry := range lists.Where(d.entries, wouldDelete) {
		r, _, _ := lookup(d, entry.Ref)
		switch {
		case r == nil || r.Phase == inventory.Deleting:
		case r.AsksNotToDelete(), d.removal.Kind() != record.OfFinding && (decide.Policy{Keep: d.fleet.Drift.Ignore}).Lists(r) && r.Name != d.removal.Cluster:
			noted = append(noted, r)
		case isCopy(r) && !owner.IsClaimVolume(r) && (isLastCopy(r) || !d.removal.Commit.Date.IsZero() && madeAfter(r, removedAt(d))):
			copies = append(copies, r)
		}
	}
	if len(noted) > 0 {
		d.holdFor(noted, &d.removal.Memory.Noted, record.HoldProtected, "Somebody has asked not to delete "+describeSome(noted)+". "+broadAdvice)
	}
	// A schedule may take another every night, so the token is not bound to them.
	if len(copies) > 0 {
		d.hold(record.HoldProtected, "It would take "+describeSome(copies)+", which somebody made after the removal, or named as a last copy. "+broadAdvice, "copies")
	}
}

func isCopy(r *inventory.Resource) bool {
	return r.Kind == inventory.Backup || r.Kind == inventory.Snapshot || r.Kind == inventory.ShareSnapshot
}

var lastCopy = regexp.MustCompile(`(?i)(^|\PL)(final|last|archived?|keep|(pre|before).?(delet|remov|decom|teardown|destroy)\pL*|decommission\pL*)($|\PL)`)

// isLastCopy reports whether a copy is called as one that is to outlive its cluster.
func isLastCopy(r *inventory.Resource) bool {
	return lastCopy.MatchString(r.Name) || lastCopy.MatchString(r.Description)
}

func describeSome(all []*inventory.Resource) string {
	return words.Some(lists.Map(all, (*inventory.Resource).Describe))
}
