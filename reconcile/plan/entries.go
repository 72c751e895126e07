package plan

import (
	"cmp"
	"slices"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/record"
)

// lookup finds a resource in the target's systems. Known is false when they cannot tell.
func lookup(d *draft, ref inventory.Ref) (r *inventory.Resource, in *owner.Snapshot, known bool) {
	for _, address := range d.target.Addresses() {
		if address.Type != record.SystemOf(ref.Kind) {
			continue
		}
		s := d.snapshots[address]
		if !s.Listed() || s.Unknown(ref.Kind) != nil {
			return nil, nil, false
		}
		if r := s.Get(ref); r != nil {
			return r, s, true
		}
		known = true
	}
	return nil, nil, known
}

// mergeEntries joins what is planned now with what earlier plans listed, so
// that the record of a teardown holds everything that went.
func mergeEntries(d *draft) {
	merged := slices.Clone(d.entries)
	position := make(map[inventory.Ref]int, len(merged))
	for i, entry := range merged {
		position[entry.Ref] = i
	}
	for _, earlier := range d.target.Removal.Resources {
		i, current := position[earlier.Ref]
		switch {
		case !d.removal.Begun():
		case !current:
			merged = append(merged, settle(d, earlier))
		case merged[i].Outcome == record.OutcomeKept && (earlier.Action == record.ActionDetach || earlier.Action == record.ActionUntag):
			merged[i] = settle(d, earlier)
		case merged[i].Action == earlier.Action:
			// The first plan had the best proof and the whole order, since later ones lack what has gone.
			merged[i].After = inventory.SortedRefs(slices.Concat(earlier.After, merged[i].After))
			if outcome := merged[i].Outcome; outcome == earlier.Outcome && (outcome == record.OutcomeKept || outcome == record.OutcomePending && earlier.Action == record.ActionDelete) {
				merged[i].Why = earlier.Why
			}
		}
	}
	slices.SortFunc(merged, func(a, b record.Entry) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	d.removal.Resources, d.removal.Memory.Kept = merged, nil
	for _, entry := range merged {
		if entry.Action != record.ActionDelete && entry.Outcome != record.OutcomeBlocked {
			d.removal.Memory.Kept = append(d.removal.Memory.Kept, entry.ID)
		}
	}
}

// settle gives the outcome of an entry that the current plan no longer has.
func settle(d *draft, entry record.Entry) record.Entry {
	if accepted, moved := d.moved[record.SystemOf(entry.Kind)]; moved {
		// That another system lacks it proves nothing.
		final := []record.Outcome{record.OutcomeDeleted, record.OutcomeDetached, record.OutcomeUntagged, record.OutcomeKept}
		if accepted && !slices.Contains(final, entry.Outcome) {
			entry.Outcome, entry.Detail = record.OutcomeUnverified, ""
		}
		return entry
	}
	live, in, known := lookup(d, entry.Ref)
	if !known || entry.Outcome == record.OutcomeKept || entry.Outcome == record.OutcomeLost || entry.Outcome == record.OutcomeUnverified || entry.Outcome == record.OutcomeDeleted && live == nil {
		return entry
	}
	lookedAgain := entry.LookAgain
	entry.Detail, entry.LookAgain = "", false
	switch {
	case entry.Action == record.ActionDetach:
		entry.Outcome = record.OutcomeDetached
	case entry.Action == record.ActionUntag:
		entry.Outcome = record.OutcomeUntagged
	case live == nil:
		entry.Action, entry.Outcome = record.ActionDelete, record.OutcomeDeleted
	case live.Phase == inventory.Deleting && entry.Action == record.ActionDelete:
		// What tied it to the cluster may go first, as a load balancer's members do.
		entry.Outcome = record.OutcomePending
		d.steps = append(d.steps, order.NewStep(in, order.Await, live))
	case !lookedAgain:
		// A listing takes time: it may show a volume, and then miss the stack that was just deleting it.
		entry.Outcome, entry.Detail, entry.LookAgain = record.OutcomeUnfinished, "its tie to the cluster has gone, so it is looked for once more", true
		d.steps = append(d.steps, order.NewStep(in, order.Settle, live))
	default:
		entry.Action, entry.Outcome, entry.Why = record.ActionKeep, record.OutcomeKept, "can no longer be proved to belong to it"
	}
	return entry
}

// refsOf is for asking hasEntry of many.
func refsOf(entries []record.Entry) map[inventory.Ref]bool {
	refs := make(map[inventory.Ref]bool, len(entries))
	for _, entry := range entries {
		refs[entry.Ref] = true
	}
	return refs
}

func hasEntry(entries []record.Entry, ref inventory.Ref) bool {
	return slices.ContainsFunc(entries, func(e record.Entry) bool { return e.Ref == ref })
}

func hasKind(entries []record.Entry, kind inventory.Kind) bool {
	return slices.ContainsFunc(entries, func(e record.Entry) bool { return e.Kind == kind })
}
