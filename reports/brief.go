package reports

import (
	"bytes"
	"cmp"
	"io"
	"strings"

	"unmoor.dev/unmoor/reconcile/record"
)

// WriteBrief writes a report's removals as on a terminal, even into a pipe.
func WriteBrief(w io.Writer, report *record.Report, color bool) error {
	t := newText(&bytes.Buffer{}, w, color, report.Time)
	t.columns = cmp.Or(t.columns, 100)
	for _, r := range report.Removals() {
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
