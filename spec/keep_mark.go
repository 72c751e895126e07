package spec

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// keepSpellings has unmoor-keep as people type it: in any case, with any separator, or as a Kubernetes label.
var keepSpellings = regexp.MustCompile(`^(?i)\s*([\w.-]+/)?unmoor(\.dev)?[-_./:= ]?keep\s*($|[=:])`)

// IsKeepMark reports whether a tag or a key is the mark that keeps something from every removal.
func IsKeepMark(text string) bool { return keepSpellings.MatchString(text) }

// keepWord finds the mark anywhere in a text: as a word, as a key, or in the path of a JSON patch.
var keepWord = regexp.MustCompile(`(?i)\bunmoor(\.dev)?([-_./ ]?|~1|["']?\s*[:=]\s*["']?)keep\b`)

// HasKeepMark reports whether the mark is a word of some text, such as a description.
func HasKeepMark(text string) bool { return keepWord.MatchString(text) }

func (m Metadata) markedToKeep() bool {
	return slices.ContainsFunc(slices.AppendSeq(slices.Collect(maps.Keys(m.Labels)), maps.Keys(m.Annotations)), IsKeepMark)
}

// lostKeepMarks returns the documents from which the change took a keep mark, among those that a source reads and those that went.
func (c *change) lostKeepMarks() (names []string, _ error) {
	count := func(name string, e Entry) (int, error) {
		if e.Content == "" || e.Special != "" {
			return 0, nil
		}
		data, err := c.Library.data(name, e)
		return len(keepWord.FindAllIndex(toUTF8(data), -1)), err
	}
	for name := range c.settled.entries {
		if !isDocument(name) || !c.finder.reads(name) && c.entry(name).Content != "" {
			continue
		}
		before, err := count(name, c.former(name))
		if err != nil {
			return nil, err
		}
		now, err := count(name, c.entry(name))
		if err != nil {
			return nil, err
		}
		if now < before {
			names = append(names, name)
		}
	}
	return names, nil
}

// noteLostMarks remembers the clusters whose folder has lost a marked document, since the rest may go in a later commit.
func (f *Fold) noteLostMarks() error {
	t := f.tree
	for name := range t.settled.entries {
		was := t.former(name)
		if !isDocument(name) || t.entry(name).Content != "" || was.Content == "" || was.Special != "" {
			continue
		}
		for folder := range foldersOf(name) {
			for _, s := range t.finder.byPath[folder] {
				data, err := t.Library.data(name, was)
				if err != nil {
					return err
				}
				if r := f.Declared[s.name]; r != nil && keepWord.Match(toUTF8(data)) {
					r.LostMark = true
				}
			}
		}
	}
	return nil
}

// hadKeepMark reports whether a mark went with a source's cluster: from one of its files, from its folder, from a
// kustomization above it, or from a document that has its name.
func (c *change) hadKeepMark(was place, folder string) (bool, error) {
	marked, err := c.unmarked()
	if err != nil {
		return false, err
	}
	c.indexCopies()
	for _, name := range marked {
		text, err := c.outline(name, c.former(name))
		inherited := isKustomization(name) && within(was.path, path.Dir(name))
		if err != nil || slices.Contains(was.paths, name) || folder != "" && strings.HasPrefix(name, folder) || inherited || text.words.hasAny([]string{was.word}) {
			return err == nil, err
		}
	}
	return c.leftKeepMark(was, folder)
}

// leftKeepMark reports whether a mark is still in a cluster's files, or in its folder.
func (c *change) leftKeepMark(was place, folder string) (bool, error) {
	for _, name := range slices.Concat(was.paths, c.copies.byWord[was.word].sorted()) {
		e, own := c.entry(name), folder != "" && strings.HasPrefix(name, folder)
		// A file may have the manifests of several clusters.
		if e.Content == "" || e.Special != "" || !isDocument(name) || !own && (!slices.Contains(was.paths, name) || c.declares(name)) {
			continue
		}
		if data, err := c.Library.data(name, e); err != nil || keepWord.Match(toUTF8(data)) {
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
