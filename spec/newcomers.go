package spec

import (
	"maps"
	"path"
	"slices"
)

// A move can take two commits, of which the first deletes. This file finds a source's file that came back elsewhere.

// noteNewcomers records the files that the commit added.
func (f *Fold) noteNewcomers() {
	if len(f.Removed) == 0 || len(f.Fleet.Spec.Sources) == 0 {
		return
	}
	for name, before := range f.tree.settled.entries {
		switch {
		case f.tree.entry(name).Content == "":
			delete(f.Newcomers, name)
		case before.Content == "" && !isFolder(name) && !isIncidental(name):
			f.Newcomers[name] = f.Count
		}
	}
}

// newcomers has those that declare nothing, by each word of their paths.
type newcomers map[string][]newcomer

type newcomer struct {
	path  string
	count int
}

func (f *Fold) newcomers() newcomers {
	all := newcomers{}
	for _, name := range slices.Sorted(maps.Keys(f.Newcomers)) {
		if _, exists := f.tree.Entries[name]; !exists || f.tree.declares(name) {
			continue
		}
		for _, word := range wordsIn(name) {
			all[word] = append(all[word], newcomer{name, f.Newcomers[name]})
		}
	}
	return all
}

// after returns a file that came after a removal, is named for the cluster, and is called like one of its files.
func (all newcomers) after(e *ending) string {
	for _, file := range slices.Concat(all[e.Trace.Word], all[e.Last.Name()]) {
		if file.count > e.Order && slices.Contains(e.Trace.Stems, stem(path.Base(file.path))) {
			return file.path
		}
	}
	return ""
}
