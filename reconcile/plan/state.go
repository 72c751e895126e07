package plan

import (
	"fmt"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/record"
)

// conclude settles a draft's record, its clock and its state.
func conclude(d *draft, capped map[string]capHold) *Plan {
	r := &d.removal
	if d.complete {
		markAtRisk(d)
		mergeEntries(d)
	} else if len(d.moved) > 0 {
		r.Placement = d.target.Removal.Placement // A move counts only once the entries have been settled by it.
	}
	if !r.State.Closed() {
		holdIfCapped(d, capped)
		runClock(d)
		chooseState(d)
	}
	if r.State.Closed() {
		r.Holds, r.Finished = nil, d.now
	}
	return d.plan()
}

const neverFoundNote = "No machine has ever matched its declaration, so any that it has are left alone."

func chooseState(d *draft) {
	r := &d.removal
	blockers, stuck := lists.SortedSet(d.blockers), lists.SortedSet(d.stuck)
	runnable := slices.ContainsFunc(d.steps, func(s *order.Step) bool { return !s.Later })
	switch {
	case len(d.problems) > 0:
		r.Problems = lists.SortedSet(d.problems)
		d.setState(record.Failed, "Nothing is deleted on an incomplete listing: "+r.Problems[0])
	case d.fleet.Suspend:
		d.setState(record.Waiting, "The fleet is suspended, so nothing is deleted. The grace period starts when it is resumed.")
	case len(r.Holds) > 0:
		d.setState(record.Held, "Held: "+r.Holds[0].Reason)
	case d.now.Before(r.Due):
		d.setState(record.Waiting, waitingSummary(d))
	case len(blockers) > 0 && (runnable || len(stuck) == 0):
		d.setState(record.Blocked, "Blocked by "+words.Some(blockers)+". What they need stays until they are moved or deleted."+missedAdvice(d, blockers))
	case runnable:
		d.setState(record.Deleting, "Due for deletion.")
	case len(stuck) > 0:
		r.Problems = stuck
		d.setState(record.Failed, "Unfinished: "+words.Some(stuck)+".")
	case len(d.steps) > 0:
		d.setState(record.Deleting, "Waiting for another removal to finish first.")
	case len(d.missedRoots) > 0:
		d.setState(record.Released, "Nothing more matches its declaration, but it was known by "+words.Some(d.missedRoots)+". That is left alone.")
	case r.Kind() != record.OfNode && hasKind(r.Resources, inventory.Server) && lists.Every(r.Resources, func(e record.Entry) bool { return e.Outcome == record.OutcomeKept }):
		d.setState(record.Released, "Nothing was deleted: all that is left of it is kept, servers included."+mayBeLeft(*r))
	case d.neverFound && !r.Begun():
		d.setState(record.Released, neverFoundNote+mayBeLeft(*r))
	case d.lookalike != "":
		d.setState(record.Released, deletedSummary(*r)+" Its declaration does not match "+d.lookalike+", which may be its own and is left alone.")
	case neverRegistered(d):
		d.setState(record.Released, "Nothing on the hub has ever matched its declaration, so nothing is deleted.")
	case d.neverFound:
		d.setState(record.Deleted, deletedSummary(*r)+" "+neverFoundNote)
	case r.Kind() == record.OfCluster && !hasMachines(d.spec()):
		d.setState(record.Deleted, deletedSummary(*r)+" It declared no machines, so it was only detached from the hub: any that it has still run.")
	default:
		d.setState(record.Deleted, deletedSummary(*r))
	}
}

func waitingSummary(d *draft) string {
	what := "Waiting out the grace period"
	if r := d.removal; r.Due.After(r.FirstReported.Add(gracePeriod(d))) {
		what = "Waiting for the next window"
	}
	switch {
	case d.removal.Begun():
		return what + ", since the fleet was suspended. Some of it has been deleted already."
	case d.removal.Kind() == record.OfFinding:
		return what + "."
	}
	return what + ". To cancel, declare it again."
}

func withOutcome(entries []record.Entry, outcome record.Outcome) []record.Entry {
	return lists.Where(entries, func(e record.Entry) bool { return e.Outcome == outcome })
}

func mayBeLeft(r record.Removal) string {
	if len(r.PossibleLeftovers) == 0 {
		return ""
	}
	return " It has " + words.Count(len(r.PossibleLeftovers), "possible leftover") + "."
}

func deletedSummary(r record.Removal) string {
	deleted, unverified := withOutcome(r.Resources, record.OutcomeDeleted), len(withOutcome(r.Resources, record.OutcomeUnverified))
	lost := len(withOutcome(r.Resources, record.OutcomeLost))
	if len(deleted)+unverified+lost == 0 {
		return "Nothing of it was left to delete." + mayBeLeft(r)
	}
	summary := "Deleted " + words.Count(len(deleted), "resource")
	for _, entry := range deleted {
		if r.Kind() == record.OfNode && entry.Kind == inventory.Server {
			summary = fmt.Sprintf("Deleted %s %s", r.Node.Role, r.Node.Name)
			if len(entry.Addresses) > 0 {
				summary += " at " + strings.Join(entry.Addresses, " and ")
			}
			summary += ": " + words.Count(len(deleted), "resource")
		}
	}
	if kept := len(r.Resources) - len(deleted) - unverified - lost; kept > 0 {
		summary += fmt.Sprintf(", kept %d", kept)
	}
	if unverified > 0 {
		summary += fmt.Sprintf("; %d could not be looked for, and may still exist", unverified)
	}
	if lost > 0 {
		summary += fmt.Sprintf("; %d that were to be kept have gone too", lost)
	}
	return summary + "." + mayBeLeft(r)
}

// missedAdvice is for a blocker that has the cluster's name, which nobody should delete by hand before looking at the declaration.
func missedAdvice(d *draft, blockers []string) string {
	bearsName := func(blocker string) bool {
		return !strings.HasPrefix(blocker, "cluster ") && words.HasFold(blocker, d.removal.Cluster)
	}
	if d.removal.Kind() != record.OfCluster || !slices.ContainsFunc(blockers, bearsName) {
		return ""
	}
	return " If one is the cluster's own, its declaration misses it: check the provisioner, id and tags."
}
