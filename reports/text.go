package reports

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"time"

	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// widestName stops one long name from pushing every reason off the screen.
const widestName = 44

type text struct {
	out *bytes.Buffer
	palette
	now time.Time
}

// line writes parts, which are already escaped, as one line.
func (t text) line(parts ...string) {
	t.out.WriteString(strings.TrimRight(strings.Join(parts, ""), " ") + "\n")
}

// say writes outside text on a line of its own, unless there is none.
func (t text) say(indent, s string) {
	if s != "" {
		t.line(indent, Plain(s))
	}
}

func (t text) block(indent, lines string) {
	for line := range strings.Lines(lines) {
		t.line(indent, t.paint(cyan, Plain(strings.TrimSuffix(line, "\n"))))
	}
}

func (t text) report(report *record.Report) {
	o := outlineOf(report)
	t.line(t.paint(bold, heading(report)+" "+Plain(report.Fleet)), " at ", Plain(ShortHash(report.Commit.Hash)), ", ", When(report.Time))
	if report.Suspended {
		t.line(t.paint(yellow, suspendedNotice))
	}
	t.list(t.paint(red, "PROBLEMS"), report.Problems)
	for _, r := range o.removals {
		t.removal(r, report.Applied)
	}
	t.findings(report.Findings)
	t.list(t.paint(cyan, "NEWS"), o.notes)
	t.line()
	for _, total := range o.totals(report) {
		t.line(t.paint(bold, Plain(total)))
	}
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
	t.say("  ", Lead(r))
	if c := r.Commit; c.Hash != "" {
		t.say("  ", fmt.Sprintf(`Removed in %s "%s" by %s, %s`, ShortHash(c.Hash), c.Subject, c.Author, When(c.Date)))
	}
	t.say("  ", Timing(r, t.now))
	t.obstacles(r)
	t.resources(r.Resources)
}

func (t text) obstacles(r record.Removal) {
	for _, problem := range r.Problems {
		t.say("  "+t.paint(red, "Problem: "), problem)
	}
	for _, hold := range r.Holds {
		t.say("  "+t.paint(yellow, "Hold: "), hold.Reason)
	}
	if approval := Approval(r.Holds); approval != "" {
		t.line("  To approve, add to ", spec.FleetFile, ":")
		t.block("    ", approval)
	}
}

func (t text) resources(entries []record.Entry) {
	if len(entries) == 0 {
		return
	}
	var actionWidth, outcomeWidth, kindWidth, nameWidth int
	for _, e := range entries {
		actionWidth = max(actionWidth, len(e.Action))
		kindWidth = max(kindWidth, len(e.Kind))
		nameWidth = min(max(nameWidth, cells(e.Label())), widestName)
		// Until something has happened, the outcomes only repeat the actions.
		if e.Outcome != record.OutcomePending && e.Outcome != record.OutcomeKept {
			outcomeWidth = max(outcomeWidth, len(e.Outcome)+2, len("detached")+2)
		}
	}
	t.line()
	for _, e := range Ordered(entries) {
		actionStyle, outcomeStyle, outcome, id := green, faint, "", ""
		if e.Action == record.ActionDelete {
			actionStyle = red
		}
		if Troubled(e) {
			outcomeStyle = yellow
		}
		if outcomeWidth > 0 {
			outcome = pad(Plain(string(e.Outcome)), outcomeWidth)
		}
		if e.ID != e.Label() {
			id = "  [" + Plain(e.ID) + "]"
		}
		t.line("  ", t.paint(actionStyle, pad(Plain(string(e.Action)), actionWidth+2)), pad(Plain(string(e.Kind)), kindWidth+2),
			pad(Plain(e.Label()), nameWidth), "  ", t.paint(outcomeStyle, outcome), Plain(reason(e)), t.paint(faint, id))
	}
	t.say("  ", Tally(entries))
}

func (t text) findings(findings []record.Finding) {
	if len(findings) == 0 {
		return
	}
	t.line("\n", t.paint(cyan, "FINDINGS"), " Git does not explain these. List a token under approve to delete one, or under drift.ignore to silence it.")
	for _, f := range findings {
		name, id := cmp.Or(f.Name, f.ID), ""
		if f.ID != name {
			id = "  [" + Plain(f.ID) + "]"
		}
		t.line("\n  ", Plain(findingSort(f)), " ", t.paint(bold, Plain(name)), t.paint(faint, id))
		t.say("    ", f.Reason)
		t.say("    ", FindingFacts(f, t.now))
		t.say("    Token: ", f.Token)
		if adoption := Adoption(f); adoption != "" {
			t.line("    To adopt it, declare:")
			t.block("      ", adoption)
		}
	}
}
