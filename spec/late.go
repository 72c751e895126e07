package spec

import (
	"cmp"
	"maps"
	"path"
	"slices"
)

// Once a cluster's files have gone, the fleet's file or a keep mark can still protect it.

// holdIfMarked holds what was removed from a cluster if a file now has a mark for that, and returns the file. The word is as in place.
func (t *tree) holdIfMarked(removed *ClusterSpec, from Declaration, word string) (string, error) {
	name, err := t.keepMarkFor(place{path: from.Path, word: word}, from.Cluster)
	if name != "" {
		*removed = held(*removed)
	}
	return name, err
}

// overrideRemoved lets an override protect or release a cluster whose files have gone, whichever source it is under.
func (f *Fold) overrideRemoved(names []string) {
	_, edited := f.tree.settled.entries[f.tree.fleetPath()]
	if !edited && len(names) == 0 {
		return
	}
	apply := func(name string, override Override) {
		// A rename may have left the override under the old name.
		for range len(f.Removed) {
			e := f.Removed[name]
			if e == nil {
				return
			}
			if edited || slices.Contains(names, name) {
				e.narrowBy(override.protections())
			}
			name = e.Successor
		}
	}
	for _, source := range f.Fleet.Spec.Sources {
		for _, name := range slices.Sorted(maps.Keys(source.Overrides)) {
			apply(name, source.Overrides[name])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.asides)) {
		for _, override := range f.asides[name].overrides {
			apply(name, override)
		}
	}
}

// tightenRemoved gives a source's removed clusters the protections that the last edit added to it.
// Those that it had before do not count again, since an override may have lifted them.
func (f *Fold) tightenRemoved() {
	if sameRules(f.tree.settled.sources, f.Fleet.Spec.Sources) {
		return
	}
	dir := f.tree.selection.dir
	before, after := newFinder(f.tree.Library, dir, f.tree.settled.sources), newFinder(f.tree.Library, dir, f.Fleet.Spec.Sources)
	for _, e := range f.Removed {
		if now, found := after.protections(e); found {
			was, _ := before.protections(e)
			e.narrowBy(gained(was, now))
		}
	}
}

// protections returns those of the source that would read a removed cluster's file, if one would.
func (f *finder) protections(e *ending) (_ ClusterSpec, found bool) {
	for _, r := range f.rules {
		if values, _, reads := f.match(r, e.Last.Path); reads && e.Trace != nil {
			if r.pattern == nil {
				values = map[string]string{nameCapture: e.Trace.Word}
			}
			filled, _ := r.Cluster.filled(values)
			return Cluster{Spec: Override(mappingAt(filled, "spec")).protections()}.WithDefaults().Spec, true
		}
	}
	return ClusterSpec{}, false
}

// doubtEdited doubts the removals of which the commit has written a changed declaration where it is not read. That may have
// been meant to protect the cluster, so the doubt outlasts the file. Later commits count only where a file is named for it.
func (f *Fold) doubtEdited(justRemoved bool) error {
	t := f.tree
	if len(f.Removed) == 0 {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(t.settled.entries)) {
		named := f.namedForRemoved(name)
		if t.entry(name).Content == "" || isFolder(name) || !justRemoved && !named {
			continue
		}
		file, err := t.anyFile(name)
		if err != nil {
			return err
		}
		for _, cluster := range file.Mentions {
			e := f.Removed[cluster]
			if e != nil && e.Trace == nil && name != e.Last.Path && t.entry(name).Content != e.Content && (e.Order == f.Count || named) {
				e.Doubt = cmp.Or(e.Doubt, name+" got a changed declaration of it, which is not read, and may have been meant to protect it")
			}
		}
	}
	return nil
}

// namedForRemoved reports whether a path has a removed cluster's name as a folder, or before any endings.
func (f *Fold) namedForRemoved(name string) bool {
	names := wordsIn(name)
	for base := path.Base(name); path.Ext(base) != ""; base = stem(base) {
		names = append(names, stem(base))
	}
	return slices.ContainsFunc(names, func(word string) bool { return f.Removed[word] != nil })
}
