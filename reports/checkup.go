package reports

import (
	"fmt"
	"io"
	"slices"

	"unmoor.dev/unmoor/internal/words"
)

// Checkup is the result of `unmoor doctor`.
type Checkup struct {
	Checks []Check `json:"checks"`
}

// Check is one thing that was looked at. Unless it passed, Message says what to do.
type Check struct {
	Subject string `json:"subject"`
	Grade   Grade  `json:"grade"`
	Message string `json:"message"`
}

// Grade is how a check ended.
type Grade string

// The grades.
const (
	Pass    Grade = "ok"
	Warning Grade = "warning"
	Failure Grade = "failed"
)

// Count returns how many checks have that grade.
func (c Checkup) Count(grade Grade) int {
	return len(slices.DeleteFunc(slices.Clone(c.Checks), func(check Check) bool { return check.Grade != grade }))
}

// WriteCheckup lists the checks.
func WriteCheckup(w io.Writer, c Checkup, format Format, color bool) error {
	return writeAnswer(w, c, format, color, func(t text) {
		width := 0
		for _, check := range c.Checks {
			width = min(max(width, cells(check.Subject)), t.widestName())
		}
		for _, check := range c.Checks {
			grade := t.paint(map[Grade]style{Pass: green, Warning: yellow, Failure: red}[check.Grade], pad(string(check.Grade), len(Warning)+2))
			t.row(grade, Plain(check.Subject), width, Plain(check.Message))
		}
		t.line("\n", t.paint(bold, fmt.Sprintf("%d passed, %s, %d failed. Nothing was changed.", c.Count(Pass), words.Count(c.Count(Warning), "warning"), c.Count(Failure))))
	})
}
