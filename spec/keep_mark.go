package spec

import (
	"maps"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"unmoor.dev/unmoor/internal/lists"
)

// keepSpellings has unmoor-keep as people type it: in any case, with any separator, or as a Kubernetes label.
var keepSpellings = regexp.MustCompile(`^(?i)\s*([\w.-]+/)?unmoor(\.dev)?[-_./:= ]?keep\s*($|[=:])`)

// IsKeepMark reports whether a tag or a key is the mark that keeps something from every removal.
func IsKeepMark(text string) bool { return keepSpellings.MatchString(text) }

func (m Metadata) markedToKeep() bool {
	return slices.ContainsFunc(slices.AppendSeq(slices.Collect(maps.Keys(m.Labels)), maps.Keys(m.Annotations)), IsKeepMark)
}

// hadKeepMark reports whether a maker's document in one of the files that have just gone was marked to keep.
func (c *change) hadKeepMark(files []string) (bool, error) {
	for _, name := range lists.Where(files, isDocument) {
		file, err := c.Library.manifests(name, c.former(name), false)
		if err != nil || slices.ContainsFunc(file.Manifests, func(m manifest) bool { return m.MarkedToKeep }) {
			return err == nil, err
		}
	}
	return false, nil
}

// markedToKeep is for a maker's document.
func markedToKeep(metadata *yaml.Node) bool {
	entries := slices.Concat(pairs(child(metadata, "labels")), pairs(child(metadata, "annotations")))
	return slices.ContainsFunc(entries, func(p pair) bool { return IsKeepMark(p.key.Value) })
}
