package reports

import (
	"bytes"
	"cmp"
	"fmt"
	"net/url"
	"slices"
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

// FindingsMarkdown returns a table of findings and the YAML that would adopt
// each undeclared cluster, with no heading.
func FindingsMarkdown(findings []record.Finding) string {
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
	if len(report.Findings) > 0 {
		m.paragraph("## Findings")
		m.findings(report.Findings)
	}
	m.list("## News", o.notes)
}

func (m markdown) removal(r record.Removal) {
	if lead := Lead(r); lead != "" {
		m.paragraph(Prose(lead))
	}
	var facts []string
	if c := r.Commit; c.Hash != "" {
		facts = append(facts, fmt.Sprintf("- Removed in %s %s by %s, %s", Code(ShortHash(c.Hash)), Code(c.Subject), Code(c.Author), When(c.Date)))
	}
	if r.Request != nil && r.Request.Number > 0 {
		request := fmt.Sprintf("Request %d", r.Request.Number)
		if address := WebAddress(r.Request.URL); address != "" {
			request = "[" + request + "](" + address + ")"
		}
		facts = append(facts, "- "+request)
	}
	if timing := Timing(r, m.now); timing != "" {
		facts = append(facts, "- "+timing)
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
	if approval := Approval(r.Holds); approval != "" {
		m.paragraph("To approve, add to " + Code(spec.FleetFile) + ":")
		m.paragraph(Fenced("yaml", approval))
	}
	m.resources(r.Resources)
}

func (m markdown) resources(entries []record.Entry) {
	if len(entries) == 0 {
		return
	}
	m.paragraph("**Resources:** " + Prose(Tally(entries)))
	m.out.WriteString(Header("Action", "Kind", "Resource", "Outcome", "Why"))
	for _, e := range Ordered(entries) {
		m.out.WriteString(Row(Prose(string(e.Action)), Prose(string(e.Kind)), handles(e.Label(), e.ID, e.Addresses), Prose(string(e.Outcome)), Prose(reason(e))))
	}
	m.out.WriteString("\n")
}

// handles lists what a person may search a page for, each once.
func handles(name, id string, addresses []string) string {
	spans := []string{Code(name)}
	for _, handle := range append([]string{id}, addresses...) {
		if span := Code(handle); !slices.Contains(spans, span) {
			spans = append(spans, span)
		}
	}
	return strings.Join(spans, " ")
}

func (m markdown) findings(findings []record.Finding) {
	m.paragraph("Git does not explain these. List a token under `approve` to delete one, or under `drift.ignore` to silence it.")
	m.out.WriteString(Header("Finding", "Resource", "Evidence", "Where, size and age", "Token"))
	for _, f := range findings {
		m.out.WriteString(Row(Prose(findingSort(f)), handles(cmp.Or(f.Name, f.ID), f.ID, nil),
			Prose(f.Reason), Prose(FindingFacts(f, m.now)), Code(f.Token)))
	}
	m.out.WriteString("\n")
	for _, f := range findings {
		if adoption := Adoption(f); adoption != "" {
			m.paragraph("To adopt " + Code(cmp.Or(f.Name, f.ID)) + ", declare:")
			m.paragraph(Fenced("yaml", adoption))
		}
	}
}
