package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/spec"
)

// Preview is the plan of the watched branch as it is, and as it would be after a merge.
// Base and BaseHistory are nil when the branch has no valid fleet yet.
type Preview struct {
	Base, Merged               *record.Report
	BaseHistory, MergedHistory *spec.History
	// Head is the hash of the request's last commit, which gets the status.
	Head string
	// Invalid is why the merge could not be planned, one problem a line. Merged is then not needed.
	Invalid error
}

// Verdict is a preview in one line.
type Verdict struct {
	// Failed is set when the request causes a hold, a block or a plan that fails, or has Flux or Argo CD undo a promise.
	Failed bool
	Text   string // holds no outside text
}

// Verdict judges the request, and not what was pending without it.
func (p Preview) Verdict() Verdict { return p.verdict(p.effect()) }

// Markdown returns the whole comment. It depends on no clock and on no commit
// hash, so an unchanged plan gives the same text.
func (p Preview) Markdown() string { return p.document(p.effect()).render(unlimited) }

// fleet is the name before the merge, so that a request cannot write over another fleet's verdict.
func (p Preview) fleet() string {
	return cmp.Or(fleetOf(p.BaseHistory).Metadata.Name, fleetOf(p.MergedHistory).Metadata.Name, "fleet")
}

func (p Preview) verdict(e effect) Verdict {
	if p.Invalid != nil {
		return Verdict{Failed: true, Text: "Cannot be planned: fix the files before merging"}
	}
	var clusters, nodes, leftovers, released, altered int
	for _, r := range e.own {
		was, known := e.before[r.ID]
		switch {
		case r.State == record.Released:
			released++
		case known && (len(r.Holds) > 0 || len(was.Holds) == 0) && (was.State != record.Waiting || r.State != record.Deleting):
			altered++
		case r.Node != nil:
			nodes++
		case r.Finding != nil:
			leftovers++
		default:
			clusters++
		}
	}
	t := e.troubles()
	var parts []string
	add := func(n int, format, noun string) {
		if n > 0 {
			parts = append(parts, fmt.Sprintf(format, words.Count(n, noun)))
		}
	}
	pruned := len(lists.Where(e.prunings, func(one pruning) bool { return len(one.pruned) > 0 }))
	faults := len(lists.Where(e.prunings, func(one pruning) bool { return one.fault != "" }))
	add(pruned, "Flux or Argo CD deletes %s at the merge", "cluster")
	add(faults, "%s at odds with the manifests", "declaration")
	add(t.failing, "%s will fail", "removal")
	add(t.blocked, "%s blocked", "removal")
	add(t.unplanned, "%s in planning", "failure")
	worse := slices.ContainsFunc(p.landings(), func(d spec.Difference) bool { return d.Worse })
	if worse {
		parts = append(parts, "deletes more unless it is squashed")
	}
	warning := words.Capitalise(strings.Join(parts, ", "))
	parts = nil
	add(clusters, "removes %s", "cluster")
	add(nodes, "removes %s", "node")
	add(leftovers, "deletes %s", "finding")
	add(altered, "changes %s", "pending removal")
	if len(parts) == 0 && t.unplanned+pruned == 0 {
		parts = append(parts, "deletes nothing")
	}
	add(released, "releases %s", "cluster")
	add(len(e.cancelled), "cancels %s", "pending removal")
	add(t.held, "%s held for approval", "removal")
	sentences := slices.DeleteFunc([]string{warning, words.Capitalise(strings.Join(parts, ", "))}, func(s string) bool { return s == "" })
	return Verdict{Failed: worse || faults > 0 || t.any(), Text: strings.Join(sentences, ". ")}
}

func (p Preview) landings() []spec.Difference {
	if p.MergedHistory == nil {
		return nil
	}
	return p.MergedHistory.Landings
}

func (p Preview) document(e effect) document {
	var d document
	d.text("### unmoor plan for %s: %s", code(p.fleet()), p.verdict(e).Text)
	problem := func(s string) string { return item("%s", prose(s)) }
	if p.Invalid != nil {
		d.list("Problems", rowsOf(strings.Split(strings.TrimSpace(p.Invalid.Error()), "\n"), problem))
		d.text("While the watched branch has an invalid file, every pass stops and nothing is deleted.")
		return d
	}

	d.list("Flux and Argo CD act first", rowsOf(e.prunings, pruning.row))
	worstFirst := slices.SortedStableFunc(slices.Values(e.own), func(a, b record.Removal) int { return severity(b) - severity(a) })
	fates := rowsOf(worstFirst, func(r record.Removal) string { return item("%s %s%s", subject(r), p.fate(e, r), project(r)) })
	fates = append(fates, rowsOf(e.cancelled, cancellation)...)
	if len(fates) > 0 {
		d = append(d, section{rows: fates})
	}
	d.list("Left in the repository", halfRemoved(p.BaseHistory, p.MergedHistory))
	d.list("It matters how this is merged", rowsOf(p.landings(), func(l spec.Difference) string { return problem(l.String()) }))
	// What an earlier pass has already done is not this request's doing.
	all := where(entries(worstFirst...), func(e entry) bool { return e.Outcome != record.OutcomeDeleted })
	inTheWay := func(e entry) bool { return reports.Troubled(e.Entry) }
	d.list("Problems", append(rowsOf(e.problems, problem), removalProblems(e.own...)...))
	d.brief("Cannot be deleted as things stand", rowsOf(where(all, inTheWay), func(e entry) string { return item("%s: %s", e.label(), e.reason()) }))
	d.holds(e.own...)

	d.totals("Deletes", where(all, entry.goes))
	d.brief("Irreversible: data and addresses", rowsOf(where(all, entry.irreversible), func(e entry) string { return item("%s", e.label()) }))
	d.remnants(worstFirst...)
	d.brief("Kept", rowsOf(where(all, func(e entry) bool { return !e.goes() && !inTheWay(e) && !e.isRemnant }), func(e entry) string {
		return item("%s (%s): %s", e.label(), e.fate(), e.reason())
	}))
	d.folded("Every resource, with its reason", rowsOf(all, func(e entry) string {
		return item("%s %s, ID %s: %s", e.fate(), e.label(), code(e.ID), e.reason())
	}))

	var added, changed []string
	for _, edit := range e.edits {
		switch {
		case edit.old == "":
			added = append(added, item("%s", code(edit.name)))
		case edit.now != "":
			changed = append(changed, edit.diff())
		}
	}
	d.brief("Changed declarations", changed)
	d.brief("Newly declared", added)
	d.brief("Already pending, with or without this request", rowsOf(e.pending, pending))
	d.brief("Failing with or without this request", rowsOf(e.standing, problem))
	return d
}

// severity puts what will fail, and then what will be blocked, before the rest.
func severity(r record.Removal) int {
	switch {
	case willFail(r) || r.State == record.Failed:
		return 2
	case blocked(r):
		return 1
	}
	return 0
}

func subject(r record.Removal) string {
	switch {
	case r.Node != nil:
		return "Node " + code(r.Subject())
	case r.Finding != nil:
		return "Finding " + code(r.Subject())
	}
	return "Cluster " + code(r.Subject())
}

func project(r record.Removal) string {
	if r.Placement.Cloud.ID == "" {
		return ""
	}
	return " It is in the project " + code(r.Placement.Cloud.String()) + "."
}

// fate says what happens to a removal, and first what will go wrong with it.
func (p Preview) fate(e effect, r record.Removal) string {
	stuck, needed := reports.Obstacles(r)
	switch {
	case len(stuck) > 0:
		return "**will fail**: " + prose(reports.CountKinds(stuck)) + " cannot be deleted until a person acts. The rest " + p.timing(e, r)
	case r.State == record.Failed:
		return "**could not be planned**."
	case len(needed) > 0:
		return "will be **blocked**: " + prose(reports.CountKinds(needed)) + " cannot go before a stranger does. The rest " + p.timing(e, r)
	case r.State == record.Blocked:
		return "will be **blocked**: what others need stays until they leave. The rest " + p.timing(e, r)
	}
	return p.timing(e, r)
}

// timing says when a removal goes. A removal's own Summary may name a time of day.
func (p Preview) timing(e effect, r record.Removal) string {
	was, known := e.before[r.ID]
	grace, windows := reports.Span(r.Due.Sub(r.FirstReported)), len(fleetOf(p.MergedHistory).Spec.Windows) > 0
	var text string
	switch {
	case r.State == record.Held && e.prunes(r.Cluster):
		return "is **held**: unmoor leaves the rest of it until a person acts."
	case r.State == record.Released && e.prunes(r.Cluster):
		return "is released, and unmoor leaves the rest of it."
	case r.State == record.Held:
		return "is **held**: nothing of it is deleted until a person acts."
	case r.State == record.Released:
		return "is released, and nothing of it is deleted. " + prose(r.Summary)
	case r.State == record.Deleted:
		return "has nothing left to delete."
	case p.Merged.Suspended:
		text = "is only reported while the fleet is suspended. It is **deleted** once that and the grace period have ended."
	case r.State != record.Waiting:
		text = "is **deleted by the first pass after the merge**."
	case windows:
		text = fmt.Sprintf("is **deleted inside a window, from %s** if this is merged now.", reports.When(r.Due))
	case known && !p.Base.Suspended:
		text = fmt.Sprintf("is **deleted %s after it was first reported**.", grace)
	default:
		text = fmt.Sprintf("is **deleted %s after the merge**.", grace)
	}
	if len(was.Holds) > 0 {
		text += " This request lifts its hold."
	}
	if command := reports.Haste(r); command != "" {
		text += " To skip the wait, run " + code(command) + " and commit."
	}
	return text
}

func cancellation(r record.Removal) string {
	gone := slices.ContainsFunc(r.Resources, func(e record.Entry) bool { return e.Outcome == record.OutcomeDeleted })
	if gone || !r.Started.IsZero() {
		return item("%s is no longer removed. **Its teardown has begun**, and what is gone does not come back.", subject(r))
	}
	return item("%s is no longer removed.", subject(r))
}

// pending does not tell waiting from deleting, which only the clock decides.
func pending(r record.Removal) string {
	if r.State == record.Waiting || r.State == record.Deleting {
		return item("%s", subject(r))
	}
	return item("%s (%s)", subject(r), r.State)
}

func removalProblems(removals ...record.Removal) []string {
	var rows []string
	for _, r := range removals {
		problems := r.Problems
		if len(problems) == 0 && r.State == record.Failed {
			problems = []string{r.Summary}
		}
		for _, problem := range problems {
			rows = append(rows, item("%s: %s", code(r.Subject()), prose(problem)))
		}
	}
	return rows
}
