package spec

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

// A move can take two commits, in either order. This file finds where a removed cluster's files may be now.

// recent is a file or folder that one of the last twinCommits added, or a generator's file that it changed.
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
		if (before.Content == "" || isGenerators(name)) && f.tree.entry(name).Content != "" && !isIncidental(name) && !f.tree.declares(name) {
			f.Recent = append(f.Recent, recent{name, f.Count})
		}
	}
	slices.SortFunc(f.Recent[known:], func(a, b recent) int { return strings.Compare(a.Path, b.Path) })
}

// prepared returns what came shortly before a cluster's removal and after its declaration, and may be where it moves to.
func (f *Fold) prepared(r *run) (string, error) {
	t, was := f.tree, f.tree.settled.places[r.Name()]
	word := cmp.Or(was.word, r.Name())
	own := folderFor(was.path, word)
	for _, added := range f.Recent {
		name := added.Path
		if added.Count <= r.Order || added.Count == f.Count || own != "" && strings.HasPrefix(name, own) || t.declares(name) {
			continue
		}
		isCopy := was.source == "" && t.entry(name).Content == t.former(was.path).Content
		if named, err := t.standsFor(name, word, r.Name()); named || isCopy || err != nil {
			return name, err
		}
	}
	return "", nil
}

// standsFor reports whether a folder or a generator's file is named for a cluster, or such a file has its name outside the comments.
func (t *tree) standsFor(name string, cluster ...string) (bool, error) {
	e := t.entry(name)
	switch {
	case e.Content == "":
		return false, nil
	case isFolder(name):
		return slices.Contains(cluster, asName(path.Base(name))), nil
	case !isGenerators(name):
		return false, nil
	}
	t.indexCopies()
	text, err := t.outline(name, e)
	return slices.Contains(cluster, stem(path.Base(name))) || text.words.hasAny(cluster) && slices.ContainsFunc(cluster, text.hasInCode), err
}

// stillPrepared returns an ending's Prepared for as long as that may have the cluster.
func (t *tree) stillPrepared(e *ending) (string, error) {
	there := t.entry(e.Prepared).Content != ""
	var err error
	if word := e.Last.Name(); there && isGenerators(e.Prepared) {
		if e.Trace != nil {
			word = e.Trace.Word
		}
		there, err = t.standsFor(e.Prepared, word, e.Last.Name())
	}
	if !there {
		return "", err
	}
	return e.Prepared, err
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

// after returns a file that came after a removal, is named for the cluster, and is called like one of its files or is a generator's.
func (all newcomers) after(e *ending) string {
	for _, file := range slices.Concat(all[e.Trace.Word], all[e.Last.Name()]) {
		base := stem(path.Base(file.path))
		if file.count > e.Order && (slices.Contains(e.Trace.Stems, base) || base == e.Last.Name() && isGenerators(file.path)) {
			return file.path
		}
	}
	return ""
}

// laterCopy returns a file that came after a removal, declares nothing, and is the same as one of the cluster's.
func (f *Fold) laterCopy(e *ending, found traces) string {
	for _, content := range e.Trace.Contents {
		for _, name := range found.copies[content] {
			if f.Newcomers[name] > e.Order {
				return name
			}
		}
	}
	return ""
}
