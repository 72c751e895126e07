package spec

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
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

func (t *tree) fleetPath() string { return path.Join(t.selection.dir, FleetFile) }

// isLookalike reports whether a path is one where people save the fleet file by mistake, such as unmoor.yml or .Unmoor.yaml.
func (t *tree) isLookalike(name string) bool {
	base := strings.TrimPrefix(path.Base(name), ".")
	return (strings.EqualFold(base, FleetFile) || strings.EqualFold(base, "unmoor.yml")) && path.Dir(name) == t.selection.dir && name != t.fleetPath()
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

func (t *tree) readFleet() (found bool, err error) {
	name := t.fleetPath()
	e, found := t.Entries[name]
	if !found {
		t.fleetFile, t.fleetErrors = nil, Errors{t.missingFleet()}
		return false, nil
	}
	file, err := t.Library.file(name, e, true)
	if err != nil || file == t.fleetFile {
		return true, err
	}
	fleet, mistakes := file.Fleet(name)
	t.fleetFile, t.fleetErrors = file, mistakes
	if len(file.Fleets) > 0 || t.fleet.Kind == "" {
		t.setFleet(fleet)
	}
	return true, nil
}

// setFleet makes every path stale if the fleet now reads others, or reads them differently.
func (t *tree) setFleet(fleet Fleet) {
	now := selection{t.selection.dir, fleet.Spec.Paths, fleet.Spec.Exclude}
	unchanged := now.equal(t.selection) && sameRules(fleet.Spec.Sources, t.fleet.Spec.Sources)
	t.fleet, t.selection = fleet, now
	if unchanged {
		t.finder.setOverrides(fleet.Spec.Sources)
		return
	}
	earlier := t.finder
	t.finder = newFinder(t.Library, now.dir, fleet.Spec.Sources)
	for name := range earlier.byName {
		t.finder.changed.put(name, true)
	}
	for name := range t.Entries {
		t.stale.put(name, true)
	}
	for name := range t.Folders {
		t.stale.put(name, true)
	}
}

func (t *tree) missingFleet() Error {
	if dir, e := t.specialAbove(t.fleetPath()); dir != "" {
		return Errors{*notFollowed(e)}.in(dir)[0]
	}
	return aboutFile(t.fleetPath(), "there is no such file: create it with unmoor init, or name the fleet's folder with --dir")
}

// specialAbove finds the link or submodule that stands in place of a file's folder.
func (t *tree) specialAbove(name string) (string, Entry) {
	for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if e := t.Entries[dir]; e.Special != "" {
			return dir, e
		}
	}
	return "", Entry{}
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

func (t *tree) valid() bool {
	return len(t.fleetErrors)+len(t.broken)+len(t.obscured)+len(t.doubled)+len(t.faulty) == 0 && len(t.fleetCopies()) == 0 && len(t.places) <= MaxClusters
}

// fleetCopies returns the other files whose Fleet was probably meant as this one. A suspension there would be missed.
func (t *tree) fleetCopies() []string {
	return slices.DeleteFunc(t.otherFleets.sorted(), func(name string) bool {
		return !t.isLookalike(name) && t.files[name].Fleets[0].Value.Metadata.Name != t.fleet.Metadata.Name
	})
}

// errors lists every mistake.
func (t *tree) errors() Errors {
	all := slices.Clone(t.fleetErrors)
	if _, found := t.Entries[t.fleetPath()]; !found {
		return all
	}
	for _, name := range t.fleetCopies() {
		all = append(all, aboutFile(name, "only %s is read: move the settings of this Fleet there, and delete it", printable(t.fleetPath())))
	}
	for name := range t.broken {
		all = append(all, t.files[name].Errors.in(name)...)
	}
	all = slices.AppendSeq(all, maps.Values(t.obscured))
	for cluster := range t.faulty {
		all = append(all, t.faults[cluster]...)
	}
	for cluster := range t.doubled {
		var spots Errors
		for _, p := range t.places[cluster] {
			spots = append(spots, Error{File: p.path, Line: p.cluster.Line, Column: p.cluster.Column})
		}
		spots = spots.sorted()
		for _, spot := range spots[min(1, len(spots)-1):] {
			spot.Message = fmt.Sprintf("the cluster %s is declared twice, here and at %s", quote(cluster), spots[0].position())
			all = append(all, spot)
		}
	}
	if len(t.places) > MaxClusters {
		all = append(all, aboutFile(t.fleetPath(), "the fleet has more than %d clusters: split it", MaxClusters))
	}
	return all.sorted()
}

// anyFile reads our documents in a file, whether or not the fleet takes them from there.
func (t *tree) anyFile(name string) (*File, error) {
	if file := t.files[name]; file != nil {
		return file, nil
	}
	if e, found := t.Entries[name]; found && t.selection.mayHoldStray(name, e) {
		return t.Library.file(name, e, false)
	}
	return &File{}, nil
}

// anyManifests is anyFile for the makers' documents.
func (t *tree) anyManifests(name string, e Entry) (*manifestFile, error) {
	if e.Content == "" || isFolder(name) || !t.selection.mayHoldStray(name, e) {
		return &manifestFile{}, nil
	}
	return t.Library.manifests(name, e, false)
}

// mentioned has the first file that names each cluster, and the cloud's IDs of those clusters.
// The whole repository is searched: a file may have moved to another fleet's folder.
func (t *tree) mentioned() (namedIn map[string]string, ids []string, _ error) {
	namedIn = map[string]string{}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(t.Entries))) {
		file, err := t.anyFile(name)
		if err != nil {
			return nil, nil, err
		}
		for _, cluster := range file.Mentions {
			namedIn[cluster] = name
		}
		ids = append(ids, file.CloudIDs...)
	}
	return namedIn, ids, nil
}

// namesForSources returns the names that a source may have been meant to declare, as far as a drift policy may cover
// them: those of overrides, of manifests anywhere, and of files and folders.
func (t *tree) namesForSources() ([]string, error) {
	sources := t.fleet.Spec.Sources
	if len(sources) == 0 {
		return nil, nil
	}
	names := overridden(sources)
	manifests := readsManifests(sources)
	for name := range t.Entries {
		for _, word := range wordsIn(name) {
			names.put(word, true)
		}
		if !manifests {
			continue
		}
		file, err := t.anyManifests(name, t.Entries[name])
		if err != nil {
			return nil, err
		}
		for _, m := range file.Manifests {
			names.put(m.Name, true)
			names.put(m.Namespace+"-"+m.Name, true)
		}
	}
	drift := t.fleet.Spec.Drift
	return slices.DeleteFunc(names.sorted(), func(name string) bool {
		return len(drift.Delete) == 0 && !slices.ContainsFunc(drift.Expire, func(rule ExpireRule) bool { return rule.Matches(name) })
	}), nil
}
