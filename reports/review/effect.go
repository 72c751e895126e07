package review

import (
	"slices"
	"time"

	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/spec"
)

// effect is what merging a request changes, apart from what would happen anyway.
type effect struct {
	// own is the removals that it starts or alters, as they will be.
	own []record.Removal
	// before is every open removal without the request, by ID.
	before    map[string]record.Removal
	cancelled []record.Removal
	pending   []record.Removal
	edits     []edit
	prunings  []pruning
	// problems is what could be planned without the request and cannot with it. The rest are standing.
	problems, standing []string
}

func (p Preview) effect() effect {
	e := effect{before: map[string]record.Removal{}, edits: edits(p.BaseHistory, p.MergedHistory)}
	base := p.Base.Removals()
	for _, r := range base {
		e.before[r.ID] = r
	}
	goesOn := map[string]bool{}
	for _, r := range p.Merged.Removals() {
		if r.State == record.Cancelled {
			continue
		}
		goesOn[r.ID] = true
		switch was, known := e.before[r.ID]; {
		case !known || p.alters(was, r, e.edits):
			e.own = append(e.own, r)
		case !r.State.Closed():
			e.pending = append(e.pending, r)
		}
	}
	for _, r := range base {
		if !goesOn[r.ID] && !r.State.Closed() {
			e.cancelled = append(e.cancelled, r)
		}
	}
	e.prunings = p.prunings(e.own)
	e.problems, e.standing = splitProblems(problems(p.Base), problems(p.Merged))
	return e
}

// alters reports whether the request changes a removal that was pending without it.
// The two plans are made moments apart on a live cloud, so a difference counts
// only where the request has changed something that could explain it.
func (p Preview) alters(was, is record.Removal, edits []edit) bool {
	if !slices.EqualFunc(was.Holds, is.Holds, sameHold) {
		return true
	}
	old, now := fleetOf(p.BaseHistory).Spec, fleetOf(p.MergedHistory).Spec
	if was.State == record.Waiting || is.State == record.Waiting {
		if old.Suspend != now.Suspend || old.GracePeriod != now.GracePeriod {
			return true
		}
	}
	if len(edits) == 0 {
		return false
	}
	// A token that ends the wait, or another window. Two plans of one moment may differ by a little.
	if was.State == record.Waiting && was.Due.Sub(is.Due).Abs() > time.Minute {
		return true
	}
	underWay := func(s record.State) bool { return s == record.Waiting || s == record.Deleting }
	if was.State != is.State && (!underWay(was.State) || !underWay(is.State)) {
		return true
	}
	fates := map[string]string{}
	for _, e := range entries(was) {
		fates[e.ID] = e.fate()
	}
	return slices.ContainsFunc(entries(is), func(e entry) bool { return fates[e.ID] != e.fate() })
}

func sameHold(a, b record.Hold) bool { return a.Kind == b.Kind && a.Token == b.Token }

func fleetOf(h *spec.History) spec.Fleet {
	if h == nil {
		return spec.Fleet{}
	}
	return h.Fleet
}

// problems is what failed in a plan, other than a removal.
func problems(r *record.Report) []string {
	if r == nil {
		return nil
	}
	all := slices.Clone(r.Problems)
	for _, c := range r.Clusters {
		if c.State == record.Failed && len(c.Removals) == 0 {
			all = append(all, c.Name+": "+c.Summary)
		}
	}
	slices.Sort(all)
	return all
}

// splitProblems goes by number as well as by text, since one outage is not always worded alike.
func splitProblems(base, merged []string) (caused, standing []string) {
	for _, problem := range merged {
		if len(merged) > len(base) && !slices.Contains(base, problem) {
			caused = append(caused, problem)
		} else {
			standing = append(standing, problem)
		}
	}
	return caused, standing
}

// blocked reports whether a stranger keeps part of it, or will once it is due.
func blocked(r record.Removal) bool {
	_, entries := reports.Obstacles(r)
	return r.State == record.Blocked || len(entries) > 0
}

// willFail reports whether its plan shows something that cannot be deleted until a person frees it.
func willFail(r record.Removal) bool {
	stuck, _ := reports.Obstacles(r)
	return len(stuck) > 0
}

// troubles counts the removals that a request causes to go wrong.
type troubles struct{ unplanned, failing, blocked, held int }

func (t troubles) any() bool { return t != troubles{} }

// troubles counts the holds, blocks and failures that would not be there without the request.
func (e effect) troubles() troubles {
	t := troubles{unplanned: len(e.problems)}
	for _, r := range e.own {
		was := e.before[r.ID]
		isNew := func(h record.Hold) bool {
			return !slices.ContainsFunc(was.Holds, func(old record.Hold) bool { return sameHold(old, h) })
		}
		switch {
		case willFail(r):
			if !willFail(was) {
				t.failing++
			}
		case r.State == record.Failed && was.State != record.Failed:
			t.unplanned++
		case blocked(r) && !blocked(was):
			t.blocked++
		}
		if slices.ContainsFunc(r.Holds, isNew) {
			t.held++
		}
	}
	return t
}
