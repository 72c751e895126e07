package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/reports/forge"
)

// Outcomes tells requests what came of the removals that they asked for.
type Outcomes struct {
	Forge *forge.Forge
	Fleet string
	// Link returns the address of a removal's report, or "" if it has none. It may be nil.
	Link func(id string) string
	// Load returns the whole of a closed removal that came without its resources. It may be nil.
	Load func(ctx context.Context, id string) (record.Removal, error)
}

// told is the hidden record in an outcome.
type told struct {
	State record.State `json:"state"`
}

// Post finds the request of each removal, and comments there once the removal is closed,
// held, blocked or failed. Of two removals with one ID the later counts, so give the
// ledger's before the pass's. It returns those whose Request changed, to be saved,
// even with an error; what failed is tried again by the next call.
func (o Outcomes) Post(ctx context.Context, removals []record.Removal) ([]record.Removal, error) {
	if o.Forge == nil {
		return nil, nil
	}
	latest := map[string]record.Removal{}
	for _, r := range removals {
		r.Request = cmp.Or(r.Request, latest[r.ID].Request)
		latest[r.ID] = r
	}
	pass := outcomePass{Outcomes: o, requests: map[string]forge.Request{}, threads: map[int]*forge.Thread{}}
	var changed []record.Removal
	var errs []error
	for _, id := range slices.Sorted(maps.Keys(latest)) {
		r := latest[id]
		if r.Commit.Hash == "" || (r.Request != nil && !hasNews(r)) {
			continue
		}
		before := r.Request
		err := pass.tell(ctx, &r)
		if r.Request != before {
			changed = append(changed, r)
		}
		if err == nil {
			continue
		}
		errs = append(errs, fmt.Errorf("post the outcome of %s: %w", r.Subject(), err))
		// One locked or deleted request must not silence the others, but an outage is not worth a wait for each.
		if !errors.Is(err, forge.ErrDenied) && !errors.Is(err, forge.ErrNotFound) && !errors.Is(err, forge.ErrInvalid) {
			break
		}
	}
	return changed, errors.Join(errs...)
}

func hasNews(r record.Removal) bool {
	worthTelling := r.State.Closed() || reports.NeedsPerson(r.State)
	return worthTelling && r.Request.Number != 0 && r.Request.Told != r.State
}

// outcomePass asks the forge once about each commit and each request.
type outcomePass struct {
	Outcomes
	requests map[string]forge.Request
	threads  map[int]*forge.Thread
}

// tell replaces r.Request for each thing that it learns or does.
func (p outcomePass) tell(ctx context.Context, r *record.Removal) (err error) {
	if p.Load != nil && r.State.Closed() && r.Resources == nil {
		whole, err := p.Load(ctx, r.ID)
		if err != nil {
			return err
		}
		r.Resources, r.Steps = whole.Resources, whole.Steps
	}
	if r.Request == nil {
		found, known := p.requests[r.Commit.Hash]
		if !known {
			if found, err = p.Forge.MergedBy(ctx, r.Commit.Hash); err != nil {
				return err
			}
			p.requests[r.Commit.Hash] = found
		}
		r.Request = &record.Request{Number: found.Number, URL: found.URL}
	}
	if !hasNews(*r) {
		return nil
	}
	thread := p.threads[r.Request.Number]
	if thread == nil {
		if thread, err = p.Forge.Thread(ctx, r.Request.Number); err != nil {
			return err
		}
		p.threads[r.Request.Number] = thread
	}
	marker := forge.Marker("outcome", p.Fleet, r.ID)
	if unhide[told](thread.Find(marker)).State != r.State {
		plan := unhide[reviewed](thread.Find(planMarker(p.Fleet))).plan(r.ID)
		if err := put(ctx, p.Forge, thread, marker, hide(told{r.State}), p.document(*r, plan)); err != nil {
			return err
		}
	}
	r.Request = &record.Request{Number: r.Request.Number, URL: r.Request.URL, Told: r.State}
	return nil
}

func (o Outcomes) document(r record.Removal, plan map[fingerprint]bool) document {
	var d document
	d.text("### unmoor outcome for %s: %s is %s", code(o.Fleet), code(r.Subject()), r.State)
	line := prose(reports.Lead(r))
	if took := r.Finished.Sub(r.Started); !r.Started.IsZero() && took > 0 {
		line += " It took " + reports.Span(took) + "."
	}
	if link := o.link(r.ID); link != "" {
		line += " [Read the report](" + link + ")."
	}
	if line != "" {
		d.text("%s", strings.TrimSpace(line))
	}
	d.holds(r)
	if len(r.Problems) > 0 {
		d.list("Problems", removalProblems(r))
	}

	all := entries(r)
	ended := func(outcomes ...record.Outcome) []entry {
		return where(all, func(e entry) bool { return slices.Contains(outcomes, e.Outcome) })
	}
	row := func(e entry) string { return item("%s (%s): %s", e.label(), e.Outcome, prose(cmp.Or(e.Detail, e.Why))) }
	d.totals("Deleted", ended(record.OutcomeDeleted))
	d.brief("Not deleted", rowsOf(ended(record.OutcomeBlocked, record.OutcomeFailed, record.OutcomeUnfinished, record.OutcomeUnverified), row))
	d.brief("Kept", rowsOf(ended(record.OutcomeKept, record.OutcomeDetached, record.OutcomeUntagged), row))
	if len(all) > 0 {
		d.differences(all, plan)
	}
	return d
}

func (o Outcomes) link(id string) string {
	if o.Link == nil {
		return ""
	}
	return reports.WebAddress(o.Link(id))
}

// differences adds what is not as the reviewers saw it.
func (d *document) differences(all []entry, plan map[fingerprint]bool) {
	if plan == nil {
		d.text("This request has no record of a reviewed plan to compare with.")
		return
	}
	var rows []string
	for _, e := range all {
		wasToGo, seen := plan[e.fingerprint()]
		delete(plan, e.fingerprint())
		switch {
		case !seen:
			rows = append(rows, item("%s (%s) was not in the plan: %s", e.label(), e.Outcome, prose(e.Why)))
		case wasToGo && !e.goes():
			rows = append(rows, item("%s (%s) was to be deleted: %s", e.label(), e.Outcome, prose(e.Why)))
		case !wasToGo && e.goes():
			rows = append(rows, item("%s (%s) was to be kept: %s", e.label(), e.Outcome, prose(e.Why)))
		}
	}
	if len(plan) > 0 {
		rows = append(rows, item("%s of the plan had gone by then, or no longer belonged to it.", words.Count(len(plan), "resource")))
	}
	if len(rows) == 0 {
		d.text("These are the resources and actions of the reviewed plan.")
	}
	d.list("Differs from the reviewed plan", rows)
}
