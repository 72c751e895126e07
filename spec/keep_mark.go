package spec

import (
	"maps"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// keepSpellings has unmoor-keep as people type it: in any case, with any separator, or as a Kubernetes label.
var keepSpellings = regexp.MustCompile(`^(?i)\s*unmoor(\.dev)?[-_./: ]?keep\s*($|[=:])`)

// IsKeepMark reports whether a tag or a key is the mark that keeps something from every removal.
func IsKeepMark(text string) bool { return keepSpellings.MatchString(text) }

func (m Metadata) markedToKeep() bool {
	return slices.ContainsFunc(slices.AppendSeq(slices.Collect(maps.Keys(m.Labels)), maps.Keys(m.Annotations)), IsKeepMark)
}

// markedToKeep is for a maker's document.
func markedToKeep(metadata *yaml.Node) bool {
	entries := slices.Concat(pairs(child(metadata, "labels")), pairs(child(metadata, "annotations")))
	return slices.ContainsFunc(entries, func(p pair) bool { return IsKeepMark(p.key.Value) })
}
