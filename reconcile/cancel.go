package reconcile

import . "unmoor.dev/unmoor/reconcile/record"
import "unmoor.dev/unmoor/internal/words"

import (
	"fmt"

	"unmoor.dev/unmoor/inventory"
)

// planCancellation closes a removal that Git took back, once what it did to
// things that live on is undone.
func (d *draft) planCancellation() *Plan {
	summary := d.target.cancelled + ", so the removal is cancelled."
	if !d.started() {
		d.record.Resources = nil
		d.close(Cancelled, summary)
		return d.conclude()
	}
	if cause := d.beyondReach(); cause != "" {
		if d.holdUnverified(cause, Cancelled) {
			return d.conclude()
		}
		d.close(Held, d.target.cancelled+", so the teardown was stopped, but the damage is not known.")
		return &Plan{Removal: d.record}
	}
	dying := func(ref inventory.Ref) bool {
		live, _ := d.lookup(ref)
		return live != nil && live.Phase == inventory.Deleting
	}
	var entries []Entry
	for _, entry := range d.record.Resources {
		live, known := d.lookup(entry.Ref)
		switch {
		case !known && entry.Outcome != OutcomeDeleted:
			d.problems = append(d.problems, fmt.Sprintf("the removal was stopped halfway, and %s %s cannot be looked for", entry.Kind, entry.Name))
		case entry.Action == ActionDelete && (live == nil || dying(entry.Ref) || dying(entry.With)):
			entry.Outcome, entry.Detail = OutcomeDeleted, ""
		case entry.Outcome != OutcomeDetached && entry.Outcome != OutcomeUntagged:
			entry.Outcome, entry.Detail = OutcomeKept, ""
			d.undo(live)
		}
		entries = append(entries, entry)
	}
	d.record.Resources, d.record.Memory.Kept = entries, nil
	lost := len(where(entries, func(e Entry) bool { return e.Outcome == OutcomeDeleted }))
	summary = fmt.Sprintf("%s, so the teardown was stopped. It had already deleted %s.", d.target.cancelled, words.Count(lost, "resource"))
	switch {
	case len(d.problems) > 0:
		d.record.Problems = d.problems[:1]
		d.close(Failed, summary)
	case len(d.steps) > 0 && d.fleet().Suspend:
		d.close(Waiting, summary)
	case len(d.steps) > 0:
		d.close(Deleting, summary)
		return &Plan{Removal: d.record, Steps: d.steps}
	default:
		d.record.Finished = d.now
		d.close(Cancelled, summary)
	}
	return &Plan{Removal: d.record}
}

// beyondReach says why a system that the removal acted in cannot be asked, now or later.
func (d *draft) beyondReach() string {
	for _, s := range sides {
		address, has := s.address(d.target.spec())
		switch {
		case !has:
		case lockedOut(d.world[address]):
			return d.world[address].err.Error()
		case d.move(s, address) != "":
			return d.move(s, address)
		}
	}
	return ""
}

func (d *draft) undo(live *inventory.Resource) {
	if live == nil || live.Object == nil {
		return
	}
	if address, ok := ocmSide.address(d.target.spec()); ok && live.Object.Cluster != nil && live.Object.Cluster.Tainted {
		d.steps = append(d.steps, newStep(d.world[address], inventory.Untaint, live))
	}
	if address, ok := nodesAddress(d.target.spec()); ok && live.Kind == inventory.Node && live.Status == "cordoned" {
		d.steps = append(d.steps, newStep(d.world[address], inventory.Uncordon, live))
	}
}
