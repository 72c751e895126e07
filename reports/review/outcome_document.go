package review

import (
	"cmp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
)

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
	d.list("Lost: these were to be kept, and have gone", rowsOf(ended(record.OutcomeLost), row))
	d.totals("Deleted", ended(record.OutcomeDeleted))
	d.brief("Not deleted", rowsOf(ended(record.OutcomeBlocked, record.OutcomeFailed, record.OutcomeUnfinished, record.OutcomeUnverified), row))
	d.remnants(r)
	kept := ended(record.OutcomeKept, record.OutcomeDetached, record.OutcomeUntagged)
	d.brief("Kept", rowsOf(where(kept, func(e entry) bool { return !e.isRemnant }), row))
	if len(all) > 0 {
		d.differences(all, plan)
	}
	return d
}

// leftoversDocument is the outcome of many leftovers at once: a proposal may have approved hundreds.
func (o Outcomes) leftoversDocument(cleanups []record.Removal) document {
	slices.SortStableFunc(cleanups, func(a, b record.Removal) int { return record.CompareUrgency(a.State, b.State) })
	deleted := 0
	rows := rowsOf(cleanups, func(r record.Removal) string {
		row := code(r.Subject()) + " is " + string(r.State) + "."
		if r.State == record.Deleted {
			deleted++
		} else {
			row += " " + prose(strings.Join(reports.Account(r), " "))
		}
		if link := o.link(r.ID); link != "" {
			row += " [Report](" + link + ")"
		}
		return item("%s", row)
	})
	var d document
	d.text("### unmoor outcome for %s: %d of %s deleted", code(o.Fleet), deleted, words.Count(len(cleanups), "leftover"))
	d.list("In "+prose(cleanups[0].Finding.Where), rows)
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
