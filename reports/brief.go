package reports

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"unmoor.dev/unmoor/reconcile/record"
)

// WriteBrief writes a report's removals as text that fits a terminal: without IDs, and with long names cut.
func WriteBrief(w io.Writer, report *record.Report, color bool) error {
	const nameWidth = 36
	t := text{out: &bytes.Buffer{}, palette: palette(color), now: report.Time}
	for _, r := range report.Removals() {
		r.Resources = slices.Clone(r.Resources)
		for i, e := range r.Resources {
			name := Clip(e.Label(), nameWidth)
			r.Resources[i].Name, r.Resources[i].ID = name, name
		}
		t.removal(r, report.Applied)
	}
	_, err := t.out.WriteTo(w)
	return err
}

// Totals returns the lines that close a report as text.
func Totals(report *record.Report) string {
	return strings.Join(outlineOf(report).totals(report), "\n") + "\n"
}

// Bold makes text stand out on a terminal that takes colour.
func Bold(s string, color bool) string { return palette(color).paint(bold, s) }
