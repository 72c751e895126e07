package spec

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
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
		r.Replaced, r.FileGone = c.replacement(name, was.path), c.entry(was.path).Content == ""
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
	if isFolder(was.path) && len(files) == 0 && c.lostProse(was.path) {
		r.Doubt = was.path + " had only notes, which may be about another's cluster"
		return nil
	}
	r.Doubt, err = c.doubt(was, tr)
	if r.Doubt != "" || err != nil {
		return err
	}
	if other := c.namedAround(was.word, name); other != "" {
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

// lostProse reports whether a file of prose went from a folder.
func (c *change) lostProse(folder string) bool {
	return slices.ContainsFunc(c.goneProse, func(name string) bool { return strings.HasPrefix(name, folder) })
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

// newManifest is replacement for the files of a source's cluster.
func (c *change) newManifest(name string, was place) (other string) {
	for _, own := range was.paths {
		names := lists.Map(c.finder.byPath[own], func(s *sighting) string { return s.name })
		other = cmp.Or(other, c.newcomer(name, own, lists.SortedSet(names)))
	}
	return other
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
