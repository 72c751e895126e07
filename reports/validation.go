package reports

import (
	"fmt"
	"io"

	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/spec"
)

// Validation is the result of `unmoor validate`.
type Validation struct {
	Fleet    string      `json:"fleet"`
	Declared int         `json:"declared"`
	Errors   spec.Errors `json:"errors"`
	Warnings spec.Errors `json:"warnings"`
}

// WriteValidation writes the verdict. Only JSON has the mistakes, which people read on standard error.
func WriteValidation(w io.Writer, v Validation, format Format) error {
	v.Errors, v.Warnings = orEmpty(v.Errors), orEmpty(v.Warnings)
	return writeAnswer(w, v, format, false, func(t text) {
		if len(v.Errors) == 0 {
			t.say("", fmt.Sprintf("Fleet %s is valid, with %s.", v.Fleet, words.Count(v.Declared, "cluster")))
		}
	})
}
