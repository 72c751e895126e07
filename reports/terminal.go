package reports

import (
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"
	"golang.org/x/text/width"

	"unmoor.dev/unmoor/reconcile/record"
)

// palette colours text, or leaves it alone.
type palette bool

// style is the parameter of an SGR escape sequence.
type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

func (p palette) paint(st style, s string) string {
	if !p || s == "" {
		return s
	}
	return "\x1b[" + string(st) + "m" + s + "\x1b[0m"
}

func styleOf(state record.State) style {
	switch state {
	case record.Failed, record.Deleting:
		return red
	case record.Held, record.Blocked:
		return yellow
	case record.Deleted:
		return green
	}
	return cyan
}

func styleOfEntry(e record.Entry) style {
	switch {
	case Troubled(e):
		return yellow
	case e.Action == record.ActionDelete && e.Outcome != record.OutcomeKept:
		return red
	}
	return green
}

// terminalSize returns the size of the terminal that w is. For anything else it
// returns no rows, and the columns that the variable COLUMNS asks for, if any.
func terminalSize(w io.Writer) (columns, rows int) {
	if file, ok := w.(interface{ Fd() uintptr }); ok {
		if columns, rows, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
			return columns, rows
		}
	}
	columns, _ = strconv.Atoi(os.Getenv("COLUMNS"))
	return max(columns, 0), 0
}

func runeCells(r rune) int {
	if r < unicode.MaxASCII {
		return 1
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

// cells is how many columns of a terminal s takes, at most.
func cells(s string) int {
	n := 0
	for _, r := range s {
		n += runeCells(r)
	}
	return n
}

func pad(s string, columns int) string { return s + strings.Repeat(" ", max(0, columns-cells(s))) }

// Clip cuts s to that many columns, ending it in an ellipsis if it was longer.
func Clip(s string, columns int) string {
	if cells(s) <= columns {
		return s
	}
	used := 0
	for i, r := range s {
		if used += runeCells(r); used >= columns && columns > 0 {
			return s[:i] + "…"
		}
	}
	return ""
}
