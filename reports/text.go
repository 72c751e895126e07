package reports

import (
	"fmt"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

func (t text) report(report *record.Report) {
	o := outlineOf(report)
	t.line(t.paint(bold, heading(report)+" "+Plain(report.Fleet)), " at ", Plain(ShortHash(report.Commit.Hash)), ", ", When(report.Time))
	if report.Suspended {
		t.line(t.paint(yellow, suspendedNotice))
	}
	t.list(t.paint(yellow, "FLUX AND ARGO CD"), pruningNotes(report))
	t.list(t.paint(red, "PROBLEMS"), report.Problems)
	for _, r := range o.removals {
		t.removal(r, report.Applied)
	}
	t.findings(o.drift)
	t.list(t.paint(cyan, "NEWS"), o.notes)
	t.line()
	for _, total := range o.totals(report) {
		t.line(t.paint(bold, Plain(total)))
	}
}

// pruningNotes says what those tools do to the clusters whose removal is open.
func pruningNotes(report *record.Report) []string {
	var notes []string
	for _, c := range report.Clusters {
		if slices.ContainsFunc(c.Removals, func(r record.Removal) bool { return r.Kind() == record.OfCluster && !r.State.Closed() }) {
			notes = append(notes, lists.Map(c.Synced, record.Synced.Note)...)
		}
	}
	return notes
}

func (t text) list(title string, items []string) {
	if len(items) == 0 {
		return
	}
	t.line("\n", title)
	for _, item := range items {
		t.say("  - ", item)
	}
}

func (t text) removal(r record.Removal, applied bool) {
	state := strings.ToUpper(Plain(stateWord(r.State, applied)))
	t.line("\n", t.paint(styleOf(r.State), state), " ", t.paint(bold, Plain(Title(r))))
	t.warnings(r)
	t.say("  ", Lead(r))
	t.obstacles(r)
	if c := r.Commit; c.Hash != "" {
		t.say("  ", "Removed in "+ShortHash(c.Hash)+` "`+c.Subject+`" by `+c.Author+", "+When(c.Date))
	}
	t.request("  ", r.Request)
	for _, a := range r.Approvals {
		t.say("  ", Agreement(a))
		t.request("    ", a.Request)
	}
	t.say("  Project: ", r.Placement.Cloud.String())
	t.say("  ", Timing(r, t.now))
	t.block("  To go at once: ", Plain(Haste(r)))
	t.say("  Labels: ", strings.Join(Labels(r.Declaration.Cluster.Metadata.Labels), ", "))
	t.resources(r)
}

func (t text) request(indent string, r *record.Request) {
	if r != nil && r.Number > 0 {
		t.say(indent, strings.TrimSuffix(fmt.Sprintf("Request %d, %s", r.Number, People(r)), ", "))
	}
}

func (t text) warnings(r record.Removal) {
	for _, warning := range Warnings(r) {
		t.line("  ", t.paint(red, Plain(warning)))
	}
}

func (t text) obstacles(r record.Removal) {
	for _, problem := range r.Problems {
		t.say("  "+t.paint(red, "Problem:")+" ", problem)
	}
	for _, hold := range r.Holds {
		t.say("  "+t.paint(yellow, "Hold:")+" ", hold.Reason)
	}
	if tokens := Tokens(r.Holds); len(tokens) > 0 {
		t.advise("  ", Advice{Lead: "To approve, run this and commit " + spec.FleetFile, Command: ApproveCommand(tokens...)})
	}
}

func (t text) advise(indent string, a Advice) {
	if a.Command == "" && a.YAML == "" {
		t.say(indent, a.Lead)
		return
	}
	t.say(indent, a.Lead+":")
	t.block(indent+"  ", a.YAML)
	t.block(indent+"  ", Plain(a.Command))
}

func (t text) resources(r record.Removal) {
	t.entries(r.Resources, r.Remnants())
	for _, list := range RemnantLists(r.PossibleLeftovers, r.KeptData) {
		t.line("\n  ", t.paint(yellow, list.Title+":"), " ", list.Note)
		for _, remnant := range list.Remnants {
			t.line("    ", Plain(string(remnant.Kind)), " ", t.paint(bold, Plain(RemnantName(remnant))), " ", t.paint(faint, "["+Plain(remnant.ID)+"]"))
			t.say("      ", strings.TrimSuffix(remnant.Why+"; "+RemnantFacts(remnant, t.now), "; "))
			t.block("      To delete it: ", Plain(ApproveCommand(remnant.Token)))
		}
	}
	t.say("  ", NotLookedAt(r))
}

func (t text) entries(entries []record.Entry, remnants []record.Remnant) {
	if len(entries) == 0 {
		return
	}
	rows, parts := foldParts(slices.DeleteFunc(Ordered(entries), func(e record.Entry) bool { return OnlyKept(e, remnants) }))
	width, namesakes := 0, map[[2]string]int{}
	for _, e := range rows {
		namesakes[[2]string{Noun(e), Name(e)}]++
		if n := cells(Plain(Name(e))); n <= t.widestName() {
			width = max(width, n)
		}
	}
	t.line()
	for _, group := range runsOf(rows, func(e record.Entry) string { return Noun(e) + " " + Standing(e) }) {
		t.line("  ", t.paint(styleOfEntry(group[0]), Plain(words.Count(len(group), Noun(group[0]))+" "+Standing(group[0]))))
		for _, e := range group {
			reason := Plain(Reason(e))
			if len(parts[e.Ref]) > 0 {
				reason += "; with " + Plain(CountKinds(parts[e.Ref]))
			}
			// A terminal has room only for the IDs that a person may have to act on, or to tell two rows apart.
			needsID := t.columns == 0 || Troubled(e) || e.Action != record.ActionDelete || namesakes[[2]string{Noun(e), Name(e)}] > 1
			if needsID && e.ID != Name(e) {
				reason += " " + t.paint(faint, "["+Plain(e.ID)+"]")
			}
			t.row("    ", Plain(Name(e)), width, reason)
		}
	}
	t.say("  In all: ", Tally(entries))
}

func (t text) findings(all []Drift) {
	if len(all) == 0 {
		return
	}
	t.line("\n", t.paint(cyan, "FINDINGS"), " Git does not explain these.")
	for _, d := range all {
		t.line("\n  ", Plain(findingSort(d.Parts[0])), " ", t.paint(bold, Plain(d.Name)))
		for _, f := range d.Parts {
			id := ""
			if f.ID != d.Name {
				id = " " + t.paint(faint, "["+Plain(f.ID)+"]")
			}
			t.line("    ", Plain(f.Reason), id)
			t.say("    ", FindingFacts(f, t.now))
		}
		if d.Type.InGit() {
			t.say("    Token: ", d.Parts[0].Token)
		}
		for _, advice := range d.Advice() {
			t.advise("    ", advice)
		}
	}
	t.line()
	t.advise("  ", Advice{Lead: "To silence one, merge these lines into " + spec.FleetFile + ", with its token", YAML: IgnoreLines(all[0].Tokens()...)})
}
