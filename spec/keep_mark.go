package spec

import (
	"maps"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// keepSpellings has unmoor-keep as people type it: in any case, with any separator, or as a Kubernetes label.
var keepSpellings = regexp.MustCompile(`^(?i)\s*([\w.-]+/)?unmoor(\.dev)?[-_./:= ]?keep\s*($|[=:])`)

// IsKeepMark reports whether a tag or a key is the mark that keeps something from every removal.
func IsKeepMark(text string) bool { return keepSpellings.MatchString(text) }

func (m Metadata) markedToKeep() bool {
	return slices.ContainsFunc(slices.AppendSeq(slices.Collect(maps.Keys(m.Labels)), maps.Keys(m.Annotations)), IsKeepMark)
}

// hadKeepMark reports whether a source's cluster that has just gone was marked to keep in a document that did not declare it:
// a patch that went with it, or one of its files if the source only matches their paths.
func (c *change) hadKeepMark(was place, files []string) (bool, error) {
	if !was.manifests {
		names, err := c.markedIn(files)
		return len(names) > 0, err
	}
	names, err := c.markedInChanged()
	return slices.Contains(names, was.word), err
}

// markedIn returns the names that those files marked to keep, before the change.
func (c *change) markedIn(files []string) (names []string, _ error) {
	for _, name := range files {
		if isDocument(name) && c.former(name).Content != "" {
			file, err := c.Library.manifests(name, c.former(name), false)
			if err != nil {
				return nil, err
			}
			names = append(names, file.MarkedToKeep...)
		}
	}
	return names, nil
}

// markedToKeep is for a maker's document.
func markedToKeep(metadata *yaml.Node) bool {
	entries := slices.Concat(pairs(child(metadata, "labels")), pairs(child(metadata, "annotations")))
	return slices.ContainsFunc(entries, func(p pair) bool { return IsKeepMark(p.key.Value) })
}
