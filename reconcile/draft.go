package reconcile

import . "unmoor.dev/unmoor/reconcile/record"
import "unmoor.dev/unmoor/internal/words"

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// draft is one plan in the making.
type draft struct {
	*planner
	target *target
	record Removal // the target's, as it will be

	entries   []Entry
	steps     []*Step
	exclusive bool
	// strangers keep it blocked; stuck and problems make it fail. With problems, nothing is done.
	strangers, stuck, problems []string
	// pictured is set once the picture has proved whole.
	pictured bool
	// moved has each kind of system that is not the one on record, and whether a token accepts that.
	moved map[SystemType]bool
}

func newDraft(pl *planner, t *target) *draft {
	d := &draft{planner: pl, target: t, record: t.record, moved: map[SystemType]bool{}}
	d.record.State, d.record.Holds, d.record.Problems = "", nil, nil
	d.record.Memory.Recreated = maps.Clone(t.record.Memory.Recreated)
	return d
}

func (d *draft) started() bool { return !d.record.Started.IsZero() }

func (d *draft) close(state State, summary string) {
	d.record.State, d.record.Summary = state, summary
}

// note files the fates that keep the removal from ending.
func (d *draft) note(v *verdict) {
	for _, c := range v.claims {
		switch f := v.fates[c.Ref]; f.cause {
		case stranger:
			d.strangers = append(d.strangers, f.by)
		case stuck:
			d.stuck = append(d.stuck, f.by)
		}
	}
}

func (d *draft) conclude() *Plan {
	r := &d.record
	if d.pictured {
		d.mergeEntries()
	} else if len(d.moved) > 0 {
		r.Placement = d.target.record.Placement // A move counts only once the entries have been settled by it.
	}
	if !r.State.Closed() {
		d.holdIfCapped()
		d.runClock()
		d.decide()
	}
	plan := &Plan{Exclusive: d.exclusive}
	switch {
	case r.State.Closed():
		r.Holds, r.Finished = nil, d.now
	case r.State == Deleting || r.State == Blocked:
		plan.Steps = d.steps
	}
	plan.Removal = *r
	return plan
}

func (d *draft) runClock() {
	r := &d.record
	if r.Memory.Noticed.IsZero() {
		r.Memory.Noticed = d.now
	}
	switch {
	case d.fleet().Suspend:
		r.FirstReported, r.Due = time.Time{}, time.Time{}
		return
	case r.FirstReported.IsZero() && len(d.problems) > 0:
		return // nobody has been shown what would go
	case r.FirstReported.IsZero():
		r.FirstReported = d.now
	}
	r.Due = r.FirstReported
	if r.Finding == nil && d.target.spec().OnRemove != spec.OnRemovePurge {
		r.Due = r.Due.Add(d.fleet().GracePeriod.Duration)
	}
}

func (d *draft) decide() {
	r := &d.record
	strangers, stuck := sortedSet(d.strangers), sortedSet(d.stuck)
	runnable := slices.ContainsFunc(d.steps, func(s *Step) bool { return !s.Later })
	switch {
	case len(d.problems) > 0:
		r.Problems = sortedSet(d.problems)
		d.close(Failed, "Nothing is deleted on a partial picture: "+r.Problems[0])
	case d.fleet().Suspend:
		d.close(Waiting, "The fleet is suspended, so nothing is deleted. The grace period starts when it is resumed.")
	case len(r.Holds) > 0:
		d.close(Held, "Held: "+r.Holds[0].Reason)
	case d.now.Before(r.Due):
		d.close(Waiting, "Waiting out the grace period. To cancel, declare it again.")
	case len(strangers) > 0 && (runnable || len(stuck) == 0):
		d.close(Blocked, "Blocked by "+some(strangers)+". What they need stays until they are moved or deleted.")
	case runnable:
		d.close(Deleting, "Due for deletion.")
	case len(stuck) > 0:
		r.Problems = stuck
		d.close(Failed, "Unfinished: "+some(stuck)+".")
	case len(d.steps) > 0:
		d.close(Deleting, "Waiting for another removal to finish first.")
	default:
		d.close(Deleted, deletedSummary(*r))
	}
}

func deletedSummary(r Removal) string {
	deleted := where(r.Resources, func(e Entry) bool { return e.Outcome == OutcomeDeleted })
	unverified := len(where(r.Resources, func(e Entry) bool { return e.Outcome == OutcomeUnverified }))
	if len(deleted)+unverified == 0 {
		return "Nothing of it was left to delete."
	}
	summary := "Deleted " + words.Count(len(deleted), "resource")
	for _, entry := range deleted {
		if r.Node != nil && entry.Kind == inventory.Server {
			summary = fmt.Sprintf("Deleted %s %s", r.Node.Role, r.Node.Name)
			if len(entry.Addresses) > 0 {
				summary += " at " + strings.Join(entry.Addresses, " and ")
			}
			summary += ": " + words.Count(len(deleted), "resource")
		}
	}
	if kept := len(r.Resources) - len(deleted) - unverified; kept > 0 {
		summary += fmt.Sprintf(", kept %d", kept)
	}
	if unverified > 0 {
		summary += fmt.Sprintf("; %d could not be looked for, and may still exist", unverified)
	}
	return summary + "."
}
