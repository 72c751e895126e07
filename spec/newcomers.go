package spec

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

// A move can take two commits, in either order. This file finds where a removed cluster's files may be now.

// recent is a file or folder that one of the last twinCommits added.
type recent struct {
	Path  string
	Count int
}

// noteRecent records what the commit added, and forgets what is too old.
func (f *Fold) noteRecent() {
	f.Recent = slices.DeleteFunc(f.Recent, func(r recent) bool { return r.Count < f.Count-twinCommits })
	if len(f.Declared) == 0 {
		return
	}
	known := len(f.Recent)
	for name, before := range f.tree.settled.entries {
		if before.Content == "" && f.tree.entry(name).Content != "" && !isIncidental(name) && !f.tree.declares(name) {
			f.Recent = append(f.Recent, recent{name, f.Count})
		}
	}
	slices.SortFunc(f.Recent[known:], func(a, b recent) int { return strings.Compare(a.Path, b.Path) })
}

// prepared returns what came shortly before a cluster's removal and after its declaration, and is a copy of its file or is named for it.
func (f *Fold) prepared(r *run) string {
	t, was := f.tree, f.tree.settled.places[r.Name()]
	word := cmp.Or(was.word, r.Name())
	for _, added := range f.Recent {
		name, content := added.Path, t.entry(added.Path).Content
		if added.Count <= r.Order || added.Count == f.Count || content == "" {
			continue
		}
		base, own := path.Base(name), folderFor(was.path, word)
		named := isFolder(name) && asName(base) == word || stem(base) == word && slices.Contains(generatorEndings, path.Ext(name))
		if (named || was.source == "" && content == t.former(was.path).Content) && (own == "" || !strings.HasPrefix(name, own)) && !t.declares(name) {
			return name
		}
	}
	return ""
}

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
