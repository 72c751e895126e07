package spec

import (
	"errors"
	"maps"
	"slices"

	json "github.com/go-json-experiment/json/v1"
)

// Bookmark saves what the commits so far have said, for a run that has no cache
// and fetches only later commits. The last commit must be valid.
func (f *Fold) Bookmark() ([]byte, error) {
	if len(f.unsettled) > 0 {
		return nil, errors.New("the last commit is invalid")
	}
	return json.Marshal(f.past)
}

var errBookmark = errors.New("the bookmark does not fit the commit")

// RecallFold goes on from a Bookmark, given its commit and all files of that. A
// bookmark is stored where more people can write than on the watched branch. So
// the declarations are read from the files, and its removals are marked Recalled.
func RecallFold(dir string, read Reader, bookmark []byte, at Step) (*Fold, error) {
	var said past
	if err := json.Unmarshal(bookmark, &said); err != nil {
		return nil, errBookmark
	}
	f := NewFold(dir, read)
	if err := f.Apply(at.Commit, at.Changes); err != nil {
		return nil, err
	}
	if len(f.unsettled) > 0 || said.Tip.Hash != at.Commit.Hash || len(said.Declared) != len(f.Declared) {
		return nil, errBookmark
	}
	for name, r := range f.Declared {
		if !r.recall(said.Declared[name]) {
			return nil, errBookmark
		}
	}
	for name, e := range said.Removed {
		if e == nil || f.Declared[name] != nil || e.Last.Name() != name || len(targets(e.Last.Cluster)) == 0 {
			return nil, errBookmark
		}
		e.Recalled, f.Removed[name] = true, e
		point(f.removedAt, e.Last.Cluster, e.Successor == "")
	}
	for key := range f.Grants {
		f.Grants[key] = said.Grants[key]
	}
	for dir, n := range f.Neighbours {
		n.recall(said.Neighbours[dir])
	}
	f.recallNeighboursRemoved(said.NeighboursRemoved)
	f.Count, f.Renamed, f.Recent, f.Beginnings = said.Count, said.Renamed, said.Recent, map[string]bool{}
	maps.Copy(f.Newcomers, said.Newcomers)
	maps.Copy(f.Beginnings, said.Beginnings)
	maps.Copy(f.Arrivals, said.Arrivals)
	return f, nil
}

// recall takes all but the declaration itself, and reports whether that is whole.
func (r *run) recall(said *run) bool {
	if said == nil || slices.Contains(slices.Collect(maps.Values(said.RemovedNodes)), nil) {
		return false
	}
	r.Since, r.Began, r.Order, r.Protected = said.Since, said.Began, said.Order, r.Protected || said.Protected
	r.Lifted, r.Lifts, r.LostMark, r.Released = said.Lifted, len(said.Lifted), said.LostMark, said.Released
	for node := range r.NodeSince {
		r.NodeSince[node] = said.NodeSince[node]
	}
	r.RemovedNodes, r.AddedNodes = map[string]*nodeEnding{}, map[string][]string{}
	for node, e := range said.RemovedNodes {
		e.Cluster, e.Recalled, r.RemovedNodes[node] = r.Name(), true, e
	}
	maps.Copy(r.AddedNodes, said.AddedNodes)
	return true
}

// recallNeighboursRemoved can take a bookmark at its word, since these only protect.
func (f *Fold) recallNeighboursRemoved(said map[string]map[string]Declaration) {
	for name, byFleet := range said {
		maps.DeleteFunc(byFleet, func(_ string, d Declaration) bool { return len(targets(d.Cluster)) == 0 })
		f.NeighboursRemoved[name] = byFleet
	}
}

// recall adds the clusters whose files were unreadable by then.
func (n *neighbour) recall(said *neighbour) {
	if said == nil {
		return
	}
	for name, d := range said.Declared {
		if _, readable := n.Declared[name]; !readable && len(targets(d.Cluster)) > 0 {
			n.Declared[name] = d
			n.hidden.put(name, true)
		}
	}
}
