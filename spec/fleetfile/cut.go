package fleetfile

import (
	"bytes"
	"slices"
)

// Cut returns a YAML file without the documents that have those lines, or nil if no document is left.
func Cut(file []byte, lines []int) []byte {
	var kept, document []byte
	number, goes := 0, false
	end := func() {
		if !goes {
			kept = append(kept, document...)
		}
		document, goes = nil, false
	}
	for line := range bytes.Lines(file) {
		if documentMarker.Match(line) {
			end()
		}
		number++
		document, goes = append(document, line...), goes || slices.Contains(lines, number)
	}
	end()
	for line := range bytes.Lines(kept) {
		if rest := bytes.Trim(line, "\uFEFF \t\r\n-."); len(rest) > 0 && rest[0] != '#' {
			return kept
		}
	}
	return nil
}
