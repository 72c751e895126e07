package spec

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
)

// This file has the slips that only a source's cluster can make.

// setAside says so if a source's cluster was under spec.exclude while its other clusters were not, which reads as being left alone.
func (c *change) setAside(was place) string {
	if was.source != "" && c.selection.excludes(path.Clean(was.path)) && c.included()[was.source] {
		return was.path + " is under spec.exclude, which its source does not heed"
	}
	return ""
}

// includedSources has the sources that had a cluster outside spec.exclude.
func (c *change) includedSources() map[string]bool {
	sources := map[string]bool{}
	for _, p := range c.settled.places {
		sources[p.source] = sources[p.source] || !c.selection.excludes(path.Clean(p.path))
	}
	return sources
}

// hadOnlyNotes reports whether all that went from a folder was Markdown or plain text.
func (c *change) hadOnlyNotes(folder string) bool {
	if files := c.departed[folder]; len(files) > 0 {
		return !slices.ContainsFunc(files, func(name string) bool { return path.Ext(name) != ".txt" })
	}
	return slices.ContainsFunc(c.goneProse, func(name string) bool { return strings.HasPrefix(name, folder) })
}

// inAnotherForm returns a new file that declares nothing, and stands where a file or its folder has gone, under that name with other endings.
func (c *change) inAnotherForm(files []string) string {
	bare := func(name string) string {
		label, _, _ := strings.Cut(path.Base(name), ".")
		return path.Join(path.Dir(name), label)
	}
	gone := set{}
	for _, file := range files {
		for _, name := range []string{file, path.Dir(file) + "/"} {
			if c.entry(name).Content == "" {
				gone.put(bare(path.Clean(name)), true)
			}
		}
	}
	for _, name := range c.arrived {
		if _, onlyMoved := c.goneContents[c.entry(name).Content]; !onlyMoved && gone.hasAny([]string{bare(name)}) && !c.declares(name) {
			return name
		}
	}
	return ""
}

// namedAround returns a new file that declares nothing, and whose name or new folder has the cluster's name, or its word with more around it.
func (c *change) namedAround(word, cluster string) string {
	around := func(part string) bool { return part != word && (words.Has(part, word) || words.Has(part, cluster)) }
	for _, name := range c.arrived {
		newFolder := func(part string) bool { return around(part) && c.former(folderFor(name, part)).Content == "" }
		if !c.declares(name) && slices.ContainsFunc(wordsIn(name), newFolder) {
			return name
		}
	}
	return ""
}

// copied says so if another file has taken the place of the cluster's, or is nearly a copy of it.
func (c *change) copied(was place, files []string, name string) (string, error) {
	if was.manifests {
		if doubt := c.overwritten(was); doubt != "" {
			return doubt, nil
		}
		return c.partlyLeft(was)
	}
	for _, file := range files {
		if i := slices.IndexFunc(c.edited, func(other string) bool { return c.entry(other) == c.former(file) }); i >= 0 {
			return file + " has moved over " + c.edited[i], nil
		}
		if found, err := c.nearCopy(file, []string{name, was.word}, was.word); found != "" || err != nil {
			return found + " is nearly a copy of " + file + ", and still names it", err
		}
	}
	return "", nil
}

// newManifest is replacement for the files of a source's cluster.
func (c *change) newManifest(name string, was place) (other string) {
	for _, own := range was.paths {
		names := lists.Map(c.finder.byPath[own], func(s *sighting) string { return s.name })
		other = cmp.Or(other, c.newcomer(name, own, lists.SortedSet(names)))
	}
	return other
}

// overwritten says so if another cluster's manifest has taken the place of a removed one's.
func (c *change) overwritten(was place) string {
	for _, name := range was.paths {
		for _, s := range c.finder.byPath[name] {
			if other := c.settled.places[s.name]; other.path != "" && !slices.Contains(other.paths, name) {
				return fmt.Sprintf("%s now has the cluster %s of %s in its place", name, s.name, other.path)
			}
		}
	}
	return ""
}

// partlyLeft says so if a cluster's manifest has gone from a file that still has it in a comment, or still has its other documents.
func (c *change) partlyLeft(was place) (string, error) {
	named := regexp.MustCompile(`(?m)(^\s*#.*\bname|(?i:cluster(-?name)?))["']?\s*:\s*["']?` + regexp.QuoteMeta(was.word) + `($|[^\w.-])`)
	for _, name := range was.paths {
		if e := c.entry(name); e.Content != "" && e.Special == "" {
			if data, err := c.Library.data(name, e); err != nil || named.Match(toUTF8(data)) {
				return name + " has lost the cluster's own document, and still names it", err
			}
		}
	}
	return "", nil
}

// doubt says why a source's cluster may have been moved or mistyped, and not removed.
func (c *change) doubt(was place, tr *trace) (string, error) {
	for _, name := range was.paths {
		if c.entry(name).Content != "" && !was.manifests {
			return name + " is still there, and no longer gives that name", nil
		}
	}
	for _, name := range slices.Concat(was.paths, c.arrived) {
		puzzling, err := c.puzzling(name, was.manifests)
		if puzzling || err != nil {
			return name + " has what looks like a cluster and declares none, such as a placeholder, a patch or a typo", err
		}
	}
	for _, content := range tr.Contents {
		if name := c.byContent[content]; name != "" {
			return "its file has moved to " + name, nil
		}
	}
	for _, name := range c.byWord[tr.Word] {
		// The folder of a namesake, such as another environment's, may get files at any time.
		if folder := folderFor(name, tr.Word); folder == "" || folder == tr.Folder || c.former(folder).Content == "" {
			return "the same commit added " + name + ", which is named for it", nil
		}
	}
	earlier := overridden(c.settled.sources)
	for _, name := range overridden(c.fleet.Spec.Sources).sorted() {
		if _, old := earlier[name]; !old && c.places[name] == nil && c.settled.places[name].path == "" {
			return "the same commit added an override for " + name + ", which is no cluster's name", nil
		}
	}
	return "", nil
}

// puzzling reports whether a path has something that looks like a cluster and declares none.
func (c *change) puzzling(name string, manifests bool) (bool, error) {
	undeclared := func(s *sighting) bool { return c.places[s.name] == nil }
	for _, at := range append(slices.Collect(foldersOf(name)), name) {
		if c.entry(at) != c.former(at) || at == name {
			if len(c.finder.passed[at]) > 0 || slices.ContainsFunc(c.finder.byPath[at], undeclared) {
				return true, nil
			}
		}
	}
	e := c.entry(name)
	if !manifests || e.Content == "" || !isDocument(name) {
		return false, nil
	}
	file, err := c.Library.manifests(name, e, false)
	return err == nil && file.Unnamed, err
}
