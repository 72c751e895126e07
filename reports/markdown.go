package reports

import (
	"bytes"
	"fmt"
	"net/url"
	"strings"
	"time"

	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

type markdown struct {
	out *bytes.Buffer
	now time.Time // zero on a page that is kept, where "in 5m" would soon be wrong
}

// RemovalMarkdown returns what became of a removal and what a person must do
// about it, with every resource that it holds, and no heading.
func RemovalMarkdown(r record.Removal) string {
	m := markdown{out: &bytes.Buffer{}}
	m.removal(r)
	return m.out.String()
}

// FindingsMarkdown returns a table of findings and what can be done about each, with no heading.
func FindingsMarkdown(findings []Drift) string {
	m := markdown{out: &bytes.Buffer{}}
	m.findings(findings)
	return m.out.String()
}

// Row returns a line of a Markdown table. The cells are already escaped.
func Row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

// Header returns the first two lines of a Markdown table.
func Header(titles ...string) string {
	return Row(titles...) + strings.Repeat("|---", len(titles)) + "|\n"
}

// WebAddress returns s encoded so that it is safe as a link's target in Markdown
// and HTML, or "" unless it is an http or https address. It drops any password.
func WebAddress(s string) string {
	u, err := url.Parse(s)
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return ""
	}
	u.User = nil
	return linkEscaper.Replace(Plain(u.String()))
}

var linkEscaper = strings.NewReplacer("(", "%28", ")", "%29", "<", "%3C", ">", "%3E", " ", "%20", "|", "%7C", `\`, "%5C", "`", "%60", `"`, "%22")

func (m markdown) paragraph(s string) {
	if s != "" {
		m.out.WriteString(strings.TrimSuffix(s, "\n") + "\n\n")
	}
}

func (m markdown) list(title string, items []string) {
	if len(items) == 0 {
		return
	}
	m.paragraph(title)
	for _, item := range items {
		m.out.WriteString("- " + Prose(item) + "\n")
	}
	m.out.WriteString("\n")
}

func (m markdown) report(report *record.Report) {
	o := outlineOf(report)
	m.paragraph("# " + heading(report) + " " + Code(report.Fleet))
	m.paragraph("At " + Code(ShortHash(report.Commit.Hash)) + ", " + When(report.Time) + ".")
	m.paragraph(Prose(strings.Join(o.totals(report), " ")))
	if report.Suspended {
		m.paragraph("**" + suspendedNotice + "**")
	}
	m.list("## Problems", report.Problems)
	for _, r := range o.removals {
		m.paragraph("## " + Prose(Title(r)) + ": " + Prose(stateWord(r.State, report.Applied)))
		m.removal(r)
	}
	if len(o.drift) > 0 {
		m.paragraph("## Findings")
		m.findings(o.drift)
	}
	m.list("## News", o.notes)
}

func (m markdown) removal(r record.Removal) {
	for _, warning := range Warnings(r) {
		m.paragraph("**" + Prose(warning) + "**")
	}
	m.paragraph(Prose(Lead(r)))
	var facts []string
	if c := r.Commit; c.Hash != "" {
		facts = append(facts, fmt.Sprintf("- Removed in %s %s by %s, %s", Code(ShortHash(c.Hash)), Code(c.Subject), Code(c.Author), When(c.Date)))
	}
	if request := requestMarkdown(r.Request); request != "" {
		facts = append(facts, "- "+request)
	}
	for _, a := range r.Approvals {
		facts = append(facts, "- "+Prose(strings.TrimSuffix(Agreement(a)+": "+a.Reason, ": ")))
		if request := requestMarkdown(a.Request); request != "" {
			facts = append(facts, "  - "+request)
		}
	}
	if project := r.Placement.Cloud.String(); project != "" {
		facts = append(facts, "- Project: "+Code(project))
	}
	if labels := Labels(r.Declaration.Cluster.Metadata.Labels); len(labels) > 0 {
		facts = append(facts, "- Labels: "+Code(strings.Join(labels, ", ")))
	}
	if timing := Timing(r, m.now); timing != "" {
		facts = append(facts, "- "+timing)
	}
	if command := Haste(r); command != "" {
		facts = append(facts, "- To go at once, run "+Code(command)+" and commit")
	}
	if freed := FreedBy(r.Resources).String(); freed != "" {
		facts = append(facts, "- Freed "+freed)
	}
	m.paragraph(strings.Join(facts, "\n"))
	m.list("**Problems**", r.Problems)
	var reasons []string
	for _, hold := range r.Holds {
		reasons = append(reasons, hold.Reason)
	}
	m.list("**Holds**", reasons)
	if tokens := Tokens(r.Holds); len(tokens) > 0 {
		m.paragraph("To approve, run " + Code(ApproveCommand(tokens...)) + " and commit, or merge these lines into " + Code(spec.FleetFile) + ":")
		m.paragraph(Fenced("yaml", ApproveLines(tokens...)))
	}
	for _, list := range RemnantLists(r.PossibleLeftovers, r.KeptData) {
		m.remnants(list)
	}
	m.resources(r.Resources)
	m.paragraph(Prose(NotLookedAt(r)))
}

func (m markdown) remnants(list RemnantList) {
	m.paragraph("**" + list.Title + ".** " + list.Note)
	m.out.WriteString(Header("Resource", "Why", "Size and age", "To delete it"))
	for _, r := range list.Remnants {
		m.out.WriteString(Row(RemnantCells(r, m.now)...))
	}
	m.out.WriteString("\n")
}

// RemnantCells returns a remnant's name, reason, size and age, and command, for a Row.
func RemnantCells(r record.Remnant, now time.Time) []string {
	name := Prose(string(r.Kind)) + " " + handles(record.Entry{Ref: r.Ref, Name: r.Name, Claim: r.Claim})
	return []string{name, Prose(r.Why), Prose(RemnantFacts(r, now)), Code(ApproveCommand(r.Token))}
}

func requestMarkdown(r *record.Request) string {
	if r == nil || r.Number == 0 {
		return ""
	}
	text := fmt.Sprintf("Request %d", r.Number)
	if address := WebAddress(r.URL); address != "" {
		text = "[" + text + "](" + address + ")"
	}
	if people := People(r); people != "" {
		text += ", " + Prose(people)
	}
	return text
}

func (m markdown) resources(entries []record.Entry) {
	if len(entries) == 0 {
		return
	}
	m.paragraph("**Resources:** " + Prose(Tally(entries)))
	m.out.WriteString(Header("Action", "Kind", "Resource", "Outcome", "Why"))
	// Rows repeat the same few words and reasons.
	escaped := map[string]string{}
	prose := func(s string) string {
		if escaped[s] == "" {
			escaped[s] = Prose(s)
		}
		return escaped[s]
	}
	for _, e := range Ordered(entries) {
		m.out.WriteString(Row(prose(string(e.Action)), prose(Noun(e)), handles(e), prose(string(e.Outcome)), prose(Reason(e))))
	}
	m.out.WriteString("\n")
}

// handles lists what a person may search a page for.
func handles(e record.Entry) string {
	spans := Code(Name(e))
	for _, alias := range Aliases(e) {
		spans += " " + Code(alias)
	}
	return spans
}

func (m markdown) findings(all []Drift) {
	m.paragraph("Git does not explain these. To silence one, merge these lines into " + Code(spec.FleetFile) + ", with its token:")
	m.paragraph(Fenced("yaml", IgnoreLines(all[0].Tokens()...)))
	m.out.WriteString(Header("Finding", "Resource", "Evidence", "Where, size and age", "To delete it"))
	for _, d := range all {
		for _, f := range d.Parts {
			deletion := Code(ApproveCommand(f.Token))
			if d.Type.InGit() {
				deletion = "There is nothing to delete. Its token is " + Code(f.Token)
			}
			m.out.WriteString(Row(Prose(findingSort(f)), handles(record.Entry{Ref: f.Ref, Name: d.Name}), Prose(f.Reason), Prose(FindingFacts(f, m.now)), deletion))
		}
	}
	m.out.WriteString("\n")
	for _, d := range all {
		for _, advice := range d.Advice() {
			if advice.YAML != "" {
				m.paragraph(Code(d.Name) + ": " + Prose(advice.Lead) + ":")
				m.paragraph(Fenced("yaml", advice.YAML))
			}
		}
	}
}
