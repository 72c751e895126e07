package spec

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
)

// change is what has happened to a tree since it was last settled, as far as it bears on removals.
type change struct {
	*tree
	// arrived has the new files. byContent has the first with each content, and
	// byWord those with a folder or a stem of that name.
	arrived   []string
	byContent map[string]string
	byWord    map[string][]string
	// edited has the files that were there before too.
	edited []string
	// departed has the files that went, by each folder above them, but for those in goneProse.
	departed  map[string][]string
	goneProse []string
	// goneContents has the contents of the departed.
	goneContents set
	// These are lostKeepMarks, lostProtections and includedSources, worked out once.
	unmarked    func() ([]string, error)
	unprotected func() (map[string][]string, error)
	included    func() map[string]bool
}

func (t *tree) change() *change {
	c := &change{tree: t, byContent: map[string]string{}, byWord: map[string][]string{}, departed: map[string][]string{}, goneContents: set{}}
	for _, name := range slices.Sorted(maps.Keys(t.settled.entries)) {
		before, now := t.former(name).Content, t.entry(name).Content
		switch {
		case isProse(name) && before != "" && now == "":
			c.goneProse = append(c.goneProse, name)
		case isFolder(name) || isIncidental(name):
		case before != "" && now == "":
			c.goneContents.put(before, true)
			for folder := range foldersOf(name) {
				c.departed[folder] = append(c.departed[folder], name)
			}
		case before != "" && now != before:
			c.edited = append(c.edited, name)
		case before == "" && now != "":
			c.arrived = append(c.arrived, name)
			if c.byContent[now] == "" {
				c.byContent[now] = name
			}
			for _, word := range wordsIn(name) {
				c.byWord[word] = append(c.byWord[word], name)
			}
		}
	}
	c.unmarked, c.unprotected = sync.OnceValues(c.lostKeepMarks), sync.OnceValues(c.lostProtections)
	c.included = sync.OnceValue(c.includedSources)
	return c
}

// isIncidental is for files that come and go without making a cluster, such as .gitkeep.
func isIncidental(name string) bool { return isProse(name) || strings.HasPrefix(path.Base(name), ".") }

// wordsIn returns the names of a file's folders, and its own without the ending: as they are, and spelt as a cluster's.
func wordsIn(name string) []string {
	all := append(strings.Split(path.Dir(name), "/"), stem(path.Base(name)))
	for _, word := range all {
		if plain := asName(word); plain != word {
			all = append(all, plain)
		}
	}
	return all
}

// asName spells a word as a cluster's name must be.
func asName(word string) string { return strings.ReplaceAll(strings.ToLower(word), "_", "-") }

// folderFor returns the innermost folder of a path that has that name, or "".
func folderFor(name, word string) (found string) {
	for folder := range foldersOf(name) {
		if base := path.Base(folder); base == word || asName(base) == word {
			found = folder
		}
	}
	return found
}

// unreadable lists the files under the fleet's paths that changed, and that may hide a cluster.
func (c *change) unreadable() (names []string) {
	for name := range c.settled.entries {
		if file := c.files[name]; file != nil && file.Unreadable != nil && !file.Blank {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// trace is how a source's removed cluster is recognised in later commits.
type trace struct {
	Word, Folder string
	Manifests    bool
	// Contents and Stems are those of its files.
	Contents, Stems []string
}

// depart completes the removal of a cluster that has just lost its last place.
func (c *change) depart(r *ending) error {
	was := c.settled.places[r.Last.Name()]
	marked, err := c.hadKeepMark(was, r.Last.Cluster)
	if err != nil {
		return err
	}
	if marked {
		r.Last.Cluster.Spec = held(r.Last.Cluster.Spec)
	}
	if err := c.findSlip(r, was); r.Doubt != "" || err != nil {
		return err
	}
	if r.Doubt = c.setAside(was); r.Doubt != "" {
		return nil
	}
	if r.Doubt, err = c.untracked(was.path); r.Doubt != "" || err != nil {
		return err
	}
	r.Doubt, err = c.renamed(was, r.Last.Cluster.Spec.Hub)
	return err
}

// untracked says so if the commit told Git that a path is ignored or in a submodule, where it lives on.
func (c *change) untracked(gone string) (string, error) {
	const modules = ".gitmodules"
	c.indexCopies()
	added, err := c.gainedLines(modules)
	if err != nil {
		return "", err
	}
	for line := range added.lines {
		if folder, found := strings.CutPrefix(line, "path = "); found && within(gone, folder) {
			return "the same commit put " + folder + " into " + modules, nil
		}
	}
	for _, folder := range append(slices.Collect(foldersOf(gone)), "") {
		name := folder + ".gitignore"
		if c.entry(name) == c.former(name) {
			continue
		}
		gained, err := c.gainedLines(name)
		if err != nil || (selection{dir: path.Clean(folder), exclude: gained.lines.sorted()}).excludes(path.Clean(gone)) {
			return "the same commit put " + gone + " into " + name, err
		}
	}
	return "", nil
}

// findSlip looks for signs that a cluster's files were moved, mistyped or overwritten.
func (c *change) findSlip(r *ending, was place) (err error) {
	name := r.Last.Name()
	if was.source == "" {
		if !sameRules(c.settled.sources, c.fleet.Spec.Sources) {
			r.Doubt = "the same commit changed sources, and none of them finds it"
		}
		if !c.selection.reads(was.path, Entry{}) {
			r.Doubt = "a change of paths or exclude left " + was.path + " out"
		}
		if named := stem(path.Base(was.path)); named != name && c.settled.places[named].path == was.path && c.entry(was.path).Content == "" {
			r.Doubt = "it went with " + was.path + ", which is named for the cluster " + named
		}
		r.Replaced, r.FileGone = c.replacement(name, was.path), c.entry(was.path).Content == ""
		r.Content = c.former(was.path).Content
		r.Stray, err = c.stray(name, was.path)
		if r.Doubt == "" && r.Stray == "" && err == nil {
			r.Doubt, err = c.meantForASource(name)
		}
		if r.Doubt == "" && r.Stray == "" && err == nil {
			r.Doubt, err = c.rewritten(name, was.path)
		}
		if r.Doubt == "" && r.Stray == "" && err == nil {
			r.Doubt, err = c.takenUp([]string{was.path}, name, cmp.Or(r.Last.Cluster.Spec.cloudID(), name))
		}
		return err
	}
	tr := &trace{Word: was.word, Folder: folderFor(was.path, was.word), Manifests: was.manifests}
	r.Trace = tr
	files := was.paths
	if isFolder(was.path) {
		tr.Folder, files = was.path, c.departed[was.path]
	}
	for _, file := range files {
		tr.Contents, tr.Stems = append(tr.Contents, c.former(file).Content), append(tr.Stems, stem(path.Base(file)))
	}

	// Only its files going removes a cluster: today's sources must find it in yesterday's.
	probe := newFinder(c.Library, c.selection.dir, c.fleet.Spec.Sources)
	for _, file := range was.paths {
		if _, err := probe.index(file, c.former(file), true); err != nil {
			return err
		}
	}
	places, _ := probe.declare(name)
	if len(places) == 0 {
		r.Doubt = fmt.Sprintf("it fell out of its source (%s), which was changed or dropped", was.source)
		return nil
	}
	r.Last.Cluster.Spec = narrow(r.Last.Cluster.Spec, places[0].cluster.Value.Spec)
	r.Replaced = c.newManifest(name, was)
	if isFolder(was.path) && c.hadOnlyNotes(was.path) {
		r.Doubt = was.path + " had only notes, which may be about another's cluster"
		return nil
	}
	r.Doubt, err = c.doubt(was, tr)
	if r.Doubt != "" || err != nil {
		return err
	}
	if other := cmp.Or(c.namedAround(was.word, name), c.inAnotherForm(files)); other != "" {
		r.Doubt = "the same commit added " + other + ", which is named for it"
		return nil
	}
	r.Doubt, err = c.copied(was, files, name)
	if r.Doubt != "" || err != nil {
		return err
	}
	r.Doubt, err = c.takenUp(files, name, was.word)
	if r.Doubt == "" && err == nil && was.manifests {
		r.Doubt, err = c.rebased(was.path, tr.Folder)
	}
	for _, file := range files {
		if r.Doubt == "" && err == nil {
			r.Doubt, err = c.savedOver(file)
		}
	}
	return err
}

// meantForASource says so if the commit that took a cluster's own file added one that a source should have found it in.
func (c *change) meantForASource(name string) (string, error) {
	sources := c.fleet.Spec.Sources
	manifests := readsManifests(sources)
	for _, other := range c.arrived {
		if len(sources) == 0 || c.declares(other) {
			continue
		}
		own, err := c.anyFile(other)
		if err != nil {
			return "", err
		}
		found := &manifestFile{}
		if manifests && isDocument(other) {
			found, err = c.Library.manifests(other, c.entry(other), false)
		}
		if err != nil {
			return "", err
		}
		itsManifest := len(found.Skipped) > 0 || slices.ContainsFunc(found.Manifests, func(m manifest) bool { return m.Name == name })
		// A Cluster file that has moved is left to the search of the tip.
		if itsManifest || slices.Contains(wordsIn(other), name) && !slices.Contains(own.Mentions, name) {
			return "the same commit added " + other + ", which no source finds it in", nil
		}
	}
	return "", nil
}

// rewritten says so if another tool's document was saved over a cluster's own file, or a file of another form has taken its place.
func (c *change) rewritten(name, own string) (string, error) {
	c.indexCopies()
	// What is unreadable or still names the cluster is left to the search of the tip.
	if file := c.files[own]; file != nil && len(file.Clusters) == 0 && !file.Vague && !slices.Contains(file.Mentions, name) {
		if doubt, err := c.savedOver(own); doubt != "" || err != nil {
			return doubt, err
		}
	}
	for _, other := range c.arrived {
		if base := path.Base(other); c.declares(other) || !strings.HasPrefix(base, name+".") && !strings.HasPrefix(base, path.Base(own)+".") {
			continue
		}
		if file, err := c.anyFile(other); err != nil || !slices.Contains(file.Mentions, name) && file.Unreadable == nil {
			return "the same commit added " + other + ", which is named for it", err
		}
	}
	return "", nil
}

// savedOver says so if a file that no longer declares anything has new content, such as an error message.
func (c *change) savedOver(name string) (string, error) {
	if c.declares(name) {
		return "", nil
	}
	c.indexCopies()
	gained, err := c.gainedLines(name)
	for line := range gained.lines {
		if !strings.HasPrefix(line, "#") && line != "---" {
			return "another document was saved over " + name, err
		}
	}
	return "", err
}

// replacement returns the cluster that has come into a removed one's file, if it is alone there or the file is named for either.
func (c *change) replacement(name, own string) string {
	file := c.files[own]
	if file == nil {
		return ""
	}
	var names []string
	for _, cluster := range file.Clusters {
		names = append(names, cluster.Value.Metadata.Name)
	}
	return c.newcomer(name, own, names)
}

// newcomer returns the one of a file's clusters that stands where a removed one did.
func (c *change) newcomer(name, own string, names []string) string {
	for _, other := range names {
		standsForOne := len(names) == 1 || slices.Contains(wordsIn(own), name) || slices.Contains(wordsIn(own), other)
		if was := c.settled.places[other]; standsForOne && was.path != own && !slices.Contains(was.paths, own) {
			return other
		}
	}
	return ""
}

// stray returns where a cluster's file has moved, if that is under a name that the search of the tip passes over.
func (c *change) stray(name, own string) (string, error) {
	for _, other := range append([]string{c.byContent[c.former(own).Content]}, c.byWord[name]...) {
		e := c.entry(other)
		if e.Content == "" || c.selection.mayHoldStray(other, e) {
			continue
		}
		if file, err := c.Library.file(other, e, false); err != nil || slices.Contains(file.Mentions, name) {
			return other, err
		}
	}
	return "", nil
}
