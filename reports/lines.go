package reports

import (
	"bytes"
	"io"
	"regexp"
	"strings"
	"time"
)

// text writes lines that fit a terminal.
type text struct {
	out *bytes.Buffer
	palette
	// columns is 0 for a pipe, where no line is broken, so that grep finds whole rows.
	columns int
	now     time.Time
}

// newText returns what writes to out the lines that are meant for w.
func newText(out *bytes.Buffer, w io.Writer, color bool, now time.Time) text {
	columns, _ := terminalSize(w)
	return text{out: out, palette: palette(color), columns: columns, now: now}
}

// line writes parts, which are already escaped, as one line. What does not fit goes on below, further in.
func (t text) line(parts ...string) {
	for line := range strings.SplitSeq(strings.Join(parts, ""), "\n") {
		t.wrap(line, len(line)-len(strings.TrimLeft(line, " "))+2)
	}
}

// say writes outside text on a line of its own, unless there is none.
func (t text) say(indent, s string) {
	if s != "" {
		t.line(indent, Plain(s))
	}
}

// block writes lines that are meant to be copied, so it breaks none.
func (t text) block(indent, lines string) {
	for line := range strings.Lines(lines) {
		t.out.WriteString(indent + t.paint(cyan, Plain(strings.TrimSuffix(line, "\n"))) + "\n")
	}
}

// widestName stops one long name from pushing every reason off the screen.
func (t text) widestName() int {
	const widest = 44
	if t.columns == 0 {
		return widest
	}
	return min(widest, t.columns/3)
}

// row writes a name in a column of that width, and beside it the rest. Both are already escaped.
// On a terminal, a name that is too long for the column gets a line of its own.
func (t text) row(indent, name string, width int, rest string) {
	margin := visibleCells(indent) + width + 2
	if t.columns > 0 && cells(name) > width {
		t.wrap(indent+name, margin)
		t.wrap(pad("", margin)+rest, margin)
		return
	}
	t.wrap(indent+pad(name, width)+"  "+rest, margin)
}

// wrap breaks a line between words, and starts each further line at the margin.
// A word that is too long for that starts further left, and is never cut.
func (t text) wrap(line string, margin int) {
	var current string
	used, empty := 0, true
	for word := range strings.SplitAfterSeq(line, " ") {
		n := visibleCells(strings.TrimSuffix(word, " "))
		if t.columns > 0 && n > 0 && used+n > t.columns {
			if !empty {
				t.out.WriteString(strings.TrimRight(current, " ") + "\n")
			}
			used = max(0, min(margin, t.columns-n))
			current = pad("", used)
		}
		current, used, empty = current+word, used+visibleCells(word), empty && n == 0
	}
	t.out.WriteString(strings.TrimRight(current, " ") + "\n")
}

var colourCode = regexp.MustCompile("\x1b\\[\\d+m")

func visibleCells(s string) int {
	if strings.Contains(s, "\x1b") {
		s = colourCode.ReplaceAllString(s, "")
	}
	return cells(s)
}
