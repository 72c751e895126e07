package reports

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"unmoor.dev/unmoor/reconcile/record"
)

// Format is a way to write a report.
type Format string

// The formats.
const (
	Text     Format = "text"
	JSON     Format = "json"
	Markdown Format = "markdown"
)

// ParseFormat checks the name of a format.
func ParseFormat(name string) (Format, error) {
	if format := Format(name); format == Text || format == JSON || format == Markdown {
		return format, nil
	}
	return "", fmt.Errorf("unknown output format %q: use text, json or markdown", name)
}

// Write writes a report. Color matters only to Text.
func Write(w io.Writer, report *record.Report, format Format, color bool) error {
	var out bytes.Buffer
	var err error
	switch format {
	case Text:
		newText(&out, w, color, report.Time).report(report)
	case Markdown:
		markdown{&out, report.Time}.report(report)
	case JSON:
		err = writeJSON(&out, report)
	default:
		_, err = ParseFormat(string(format))
	}
	if err == nil {
		_, err = out.WriteTo(w)
	}
	return err
}

func writeJSON(out *bytes.Buffer, report *record.Report) error {
	whole := *report
	whole.Findings, whole.Cleanups, whole.Problems = orEmpty(whole.Findings), orEmpty(whole.Cleanups), orEmpty(whole.Problems)
	whole.Clusters = make([]record.ClusterReport, len(report.Clusters))
	for i, c := range report.Clusters {
		c.Holds, c.Resources = orEmpty(c.Holds), orEmpty(c.Resources)
		whole.Clusters[i] = c
	}
	return encodeJSON(out, whole)
}

func encodeJSON(out *bytes.Buffer, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	// JSON is read on terminals too, and the encoder leaves C1 and bidirectional controls raw.
	for _, r := range string(data) {
		if r < unicode.MaxASCII || !unprintable(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(out, `\u%04x`, unit)
		}
	}
	return out.WriteByte('\n')
}

func orEmpty[T any](s []T) []T {
	if s == nil {
		return []T{}
	}
	return s
}

// writeAnswer writes what is not a report. Its Markdown is its text, fenced.
func writeAnswer(w io.Writer, answer any, format Format, color bool, render func(text)) error {
	var out bytes.Buffer
	if format != JSON {
		render(newText(&out, w, color && format == Text, time.Now()))
	} else if err := encodeJSON(&out, answer); err != nil {
		return err
	}
	if format == Markdown && out.Len() > 0 {
		_, err := fmt.Fprintln(w, strings.TrimRight(Fenced("text", out.String()), "\n"))
		return err
	}
	_, err := out.WriteTo(w)
	return err
}
