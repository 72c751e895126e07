package spec

import (
	"cmp"
	"maps"
	"path"
	"slices"
)

// contents is the part of a tree that is worth saving between runs.
type contents struct {
	Entries map[string]Entry
	// Folders counts the files below each folder, whose path ends with a slash.
	Folders map[string]int
	Library *library
}

// tree is the files of one commit, indexed so that a change costs what it touches.
type tree struct {
	contents
	selection selection

	fleet       Fleet
	fleetFile   *File
	fleetErrors Errors
	// otherFleets are the other files with a Fleet, under the fleet's paths or beside its file.
	otherFleets set
	finder      *finder
	// stale paths have changed since they were indexed.
	stale set
	// files are those under the fleet's paths; broken are those with errors.
	files  map[string]*File
	broken set
	// unreadable paths are passed over, but for the obscured ones, which declared a cluster.
	unreadable set
	obscured   map[string]Error
	// places are by cluster name; doubled names have more than one.
	places  map[string][]place
	doubled set
	// faults say why a source that finds a name makes no cluster of it. They are
	// errors for the faulty names, which are declared or have an override.
	faults map[string]Errors
	faulty set

	// touched has the names whose places changed since the tree was last settled.
	touched set
	settled settled
	copies  *copyIndex
	// maySync has the files that have Syncs, or have changed since they were looked at. It is nil until first needed.
	maySync set
}

// settled is what the tree held when the fold last took note of it.
type settled struct {
	// entries has only the paths that have changed since, folders included.
	entries map[string]Entry
	sources []Source
	places  map[string]place
	// declaring counts the clusters that each path has a part in.
	declaring map[string]int
}

// place is where a cluster is declared.
type place struct {
	path    string
	cluster *Located[Cluster]
	// paths are all that declare it: manifests may be in several files.
	paths []string

	// The rest is set for a source's cluster. word is what paths call it.
	source, word string
	manifests    bool
}

func (p place) declaration(since string) Declaration {
	return Declaration{Cluster: p.cluster.Value, Path: p.path, Source: p.source, Since: since}
}

type set map[string]struct{}

func (s set) put(key string, member bool) {
	if member {
		s[key] = struct{}{}
	} else {
		delete(s, key)
	}
}

func (s set) sorted() []string { return slices.Sorted(maps.Keys(s)) }

func newTree(dir string, files *library) *tree {
	t := &tree{
		contents:    contents{Entries: map[string]Entry{}, Folders: map[string]int{}, Library: files},
		selection:   selection{dir: path.Clean(dir)},
		otherFleets: set{}, stale: set{}, files: map[string]*File{}, broken: set{}, unreadable: set{}, obscured: map[string]Error{},
		places: map[string][]place{}, doubled: set{}, faults: map[string]Errors{}, faulty: set{}, touched: set{},
		settled: settled{entries: map[string]Entry{}, places: map[string]place{}, declaring: map[string]int{}},
	}
	t.finder = newFinder(t.Library, t.selection.dir, nil)
	return t
}

// entry is what stands at a path, which may be a folder's. Its Content is empty if nothing does.
func (t *tree) entry(name string) Entry {
	if t.Folders[name] > 0 {
		return Entry{Content: name}
	}
	return t.Entries[name]
}

// reads reports whether a change to that file could change the fleet.
func (t *tree) reads(name string) bool {
	return name == t.fleetPath() || t.isLookalike(name) || t.selection.reads(name, Entry{}) || t.finder.reads(name)
}

// update applies changes, and brings the index up to date. While the fleet file
// is missing or unreadable, the last one says which files are read.
func (t *tree) update(changes map[string]Entry) error {
	for name, e := range changes {
		t.put(name, e)
	}
	found, err := t.readFleet()
	if err != nil || !found && t.fleet.Kind == "" {
		return err
	}
	for name := range t.stale {
		if err := t.index(name); err != nil {
			return err
		}
	}
	for name := range t.finder.changed {
		t.find(name)
	}
	t.stale, t.finder.changed = set{}, set{} // not cleared: ranging over a map costs its greatest size
	return nil
}

// put changes one file, and notes the folders that appear or vanish with it.
func (t *tree) put(name string, e Entry) {
	t.beforeChange(name)
	_, existed := t.Entries[name]
	t.Entries[name] = e
	if t.copies != nil && t.copies.mayMark[path.Dir(name)] != nil {
		t.copies.mayMark[path.Dir(name)].put(name, true)
	}
	if t.maySync != nil {
		t.maySync.put(name, true)
	}
	by := 1
	if e.Content == "" {
		delete(t.Entries, name)
		by = -1
	}
	if existed == (e.Content != "") {
		return
	}
	if t.copies != nil {
		t.copies.put(name, !existed)
	}
	for folder := range foldersOf(name) {
		count := t.Folders[folder] + by
		if count == 0 || count == by {
			t.beforeChange(folder)
		}
		t.Folders[folder] = count
		if count == 0 {
			delete(t.Folders, folder)
		}
	}
}

func (t *tree) beforeChange(name string) {
	if _, known := t.settled.entries[name]; !known {
		t.settled.entries[name] = t.entry(name)
	}
	t.stale.put(name, true)
}

// former is what stood at a path when the tree was last settled.
func (t *tree) former(name string) Entry {
	if e, changed := t.settled.entries[name]; changed {
		return e
	}
	return t.entry(name)
}

// settle makes the present, which is valid, what later changes are compared with.
func (t *tree) settle() {
	s := &t.settled
	count := func(p place, by int) {
		for _, name := range p.paths {
			s.declaring[name] += by
		}
	}
	for name := range t.touched {
		count(s.places[name], -1)
		delete(s.places, name)
		if places := t.places[name]; places != nil {
			s.places[name] = places[0]
			count(places[0], +1)
		}
	}
	s.entries, s.sources, t.touched = map[string]Entry{}, t.fleet.Spec.Sources, set{}
}

// index replaces what one path contributes.
func (t *tree) index(name string) error {
	e := t.entry(name)
	// Other people's files may hold anything, until one has declared a cluster.
	edited := t.settled.declaring[name] > 0 && e != t.former(name)
	forSource, err := t.finder.index(name, e, edited)
	if err != nil {
		return err
	}
	forPaths, err := t.indexOwn(name, e, edited)
	if err != nil {
		return err
	}
	if len(t.finder.byPath[name]) > 0 {
		forPaths = nil
	}
	if t.isLookalike(name) {
		file, err := t.anyFile(name)
		if err != nil {
			return err
		}
		t.otherFleets.put(name, len(file.Fleets) > 0)
	}
	delete(t.obscured, name)
	why := cmp.Or(forSource, forPaths)
	t.unreadable.put(name, why != nil)
	if e.Special != "" && t.declaredBelow(name) {
		edited, why = true, notFollowed(e)
	}
	if edited && why != nil {
		t.obscured[name] = Error{name, why.Line, why.Column, why.Message + " (a cluster was declared here)"}
	}
	return nil
}

// declaredBelow reports whether a path was a folder in which a cluster was declared.
func (t *tree) declaredBelow(name string) bool {
	if t.former(name+"/").Content == "" {
		return false
	}
	for declaring, count := range t.settled.declaring {
		if count > 0 && within(declaring, name) {
			return true
		}
	}
	return false
}

// indexOwn is for our own documents. It returns why the file cannot be read, if that is no error in itself.
func (t *tree) indexOwn(name string, e Entry, thorough bool) (unreadable *Error, _ error) {
	if old := t.files[name]; old != nil {
		for _, c := range old.Clusters {
			cluster := c.Value.Metadata.Name
			t.setPlaces(cluster, slices.DeleteFunc(t.places[cluster], func(p place) bool { return p.path == name && p.source == "" }))
		}
		delete(t.files, name)
		delete(t.broken, name)
		delete(t.otherFleets, name)
	}
	if e.Content == "" || isFolder(name) || !t.selection.reads(name, e) {
		return nil, nil
	}
	file, err := t.Library.file(name, e, thorough)
	if err != nil {
		return nil, err
	}
	t.files[name] = file
	t.broken.put(name, len(file.Errors) > 0)
	t.otherFleets.put(name, len(file.Fleets) > 0 && name != t.fleetPath())
	for i, c := range file.Clusters {
		if cluster := c.Value.Metadata.Name; cluster != "" {
			t.setPlaces(cluster, append(t.places[cluster], place{path: name, cluster: &file.Clusters[i], paths: []string{name}}))
		}
	}
	return file.Unreadable, nil
}

// find replaces what the sources make of one name.
func (t *tree) find(name string) {
	found, faults := t.finder.declare(name)
	t.setPlaces(name, append(slices.DeleteFunc(t.places[name], func(p place) bool { return p.source != "" }), found...))
	t.faults[name] = faults
	if len(faults) == 0 {
		delete(t.faults, name)
	}
	meant := t.settled.places[name].source != "" || slices.ContainsFunc(t.fleet.Spec.Sources, func(s Source) bool { return s.Overrides[name] != nil })
	t.faulty.put(name, len(faults) > 0 && meant)
}

func (t *tree) setPlaces(cluster string, places []place) {
	t.places[cluster] = places
	if len(places) == 0 {
		delete(t.places, cluster)
	}
	t.doubled.put(cluster, len(places) > 1)
	t.touched.put(cluster, true)
}
