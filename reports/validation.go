package reports

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/spec"
)

// Validation is the result of `unmoor validate`.
type Validation struct {
	Fleet    string            `json:"fleet"`
	Declared int               `json:"declared"`
	Clusters []DeclaredCluster `json:"clusters"`
	// Hints say what looks like clusters, in a fleet that has none.
	Hints    []string    `json:"hints,omitempty"`
	Errors   spec.Errors `json:"errors"`
	Warnings spec.Errors `json:"warnings"`
}

// DeclaredCluster is a cluster as its file or its source declares it, with every default.
type DeclaredCluster struct {
	Name        string       `json:"name"`
	Path        string       `json:"path"`
	Source      string       `json:"source,omitempty"`
	Declaration spec.Cluster `json:"declaration"`
}

// WriteValidation writes the verdict. Only JSON has the mistakes, which people read on standard error.
func WriteValidation(w io.Writer, v Validation, format Format) error {
	v.Clusters, v.Errors, v.Warnings = orEmpty(v.Clusters), orEmpty(v.Errors), orEmpty(v.Warnings)
	return writeAnswer(w, v, format, false, func(t text) {
		if len(v.Errors) > 0 {
			return
		}
		t.sources(v.Clusters)
		t.say("", fmt.Sprintf("Fleet %s is valid, with %s.", v.Fleet, words.Count(v.Declared, "cluster")))
		for _, hint := range v.Hints {
			t.say("", hint)
		}
	})
}

// sources lists each source's clusters.
func (t text) sources(clusters []DeclaredCluster) {
	bySource, width := map[string][]DeclaredCluster{}, 0
	for _, c := range clusters {
		if c.Source != "" {
			bySource[c.Source], width = append(bySource[c.Source], c), max(width, len(c.Name))
		}
	}
	for _, source := range slices.Sorted(maps.Keys(bySource)) {
		t.say("", source)
		for _, c := range bySource[source] {
			t.row("  ", Plain(c.Name), min(width, t.widestName()), Plain(c.Path))
		}
		t.line()
	}
}
