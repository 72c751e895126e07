package reports

import (
	"fmt"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/reconcile/record"
)

// outline is a report in the order in which people read it.
type outline struct {
	removals []record.Removal // the most urgent first
	drift    []Drift
	notes    []string
	declared int
}

func outlineOf(report *record.Report) outline {
	o := outline{drift: GroupFindings(report.Findings)}
	for _, c := range report.Clusters {
		for _, note := range c.Notes {
			o.notes = append(o.notes, c.Name+": "+note)
		}
		if c.State == record.Declared || slices.ContainsFunc(c.Removals, func(r record.Removal) bool { return r.Node != nil }) {
			o.declared++
		}
		o.removals = append(o.removals, c.Removals...)
		if len(c.Removals) == 0 && c.State != record.Declared {
			o.removals = append(o.removals, record.Removal{Cluster: c.Name, State: c.State, Summary: c.Summary, Holds: c.Holds, Resources: c.Resources})
		}
	}
	o.removals = append(o.removals, report.Cleanups...)
	slices.SortStableFunc(o.removals, func(a, b record.Removal) int { return record.CompareUrgency(a.State, b.State) })
	return o
}

const suspendedNotice = "The fleet is suspended: nothing is changed, and grace periods start over afterwards."

func heading(report *record.Report) string {
	if report.Applied {
		return "Report for fleet"
	}
	return "Plan for fleet"
}

// totals returns the closing sentences, which hold no outside text.
func (o outline) totals(report *record.Report) []string {
	var entries []record.Entry
	states, possibleLeftovers := map[record.State]int{}, 0
	for _, r := range o.removals {
		entries = append(entries, r.Resources...)
		states[r.State]++
		possibleLeftovers += len(r.PossibleLeftovers)
	}
	var byState []string
	for _, state := range record.States() {
		if n := states[state]; n > 0 {
			byState = append(byState, fmt.Sprintf("%d %s", n, stateWord(state, report.Applied)))
		}
	}
	first := words.Count(o.declared, "cluster") + " declared. "
	switch {
	case len(byState) > 0:
		first += words.Count(len(o.removals), "removal") + ": " + strings.Join(byState, ", ") + "."
	default:
		first += "Nothing to remove."
	}
	if n := len(o.drift); n > 0 {
		first += " " + words.Count(n, "finding") + "."
	}
	if possibleLeftovers > 0 {
		first += " " + words.Count(possibleLeftovers, "possible leftover") + "."
	}
	if n := len(report.Problems); n > 0 {
		first += " " + words.Count(n, "problem") + "."
	}
	lines := []string{first}
	if len(entries) > 0 {
		lines = append(lines, "Resources: "+Tally(entries)+".")
	}
	if freed := FreedBy(entries).String(); freed != "" {
		lines = append(lines, "Freed "+freed+".")
	}
	if !report.Applied && len(o.removals) > 0 {
		lines = append(lines, "This is a plan: nothing was changed.")
	}
	return lines
}
