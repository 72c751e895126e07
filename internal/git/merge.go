package git

import (
	"errors"
	"maps"
	"slices"

	"github.com/aymanbagabas/go-udiff"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/storage/memory"
)

// Merger makes three-way merges in memory.
type Merger struct {
	// Objects include merged, the files that were merged by lines.
	Objects *Objects
	merged  *memory.Storage
	maxSize int64
}

// NewMerger merges no file of more than maxSize bytes by lines.
func NewMerger(o *Objects, maxSize int64) *Merger {
	merged := memory.NewStorage()
	return &Merger{Objects: o.over(&Objects{store: merged}), merged: merged, maxSize: maxSize}
}

// Merge merges two trees from each common ancestor. There are several after criss-cross
// merges, and a file on which they disagree is a conflict.
func (m *Merger) Merge(ancestors []Commit, ours, theirs plumbing.Hash) (changed Changes, conflicts []string, _ error) {
	for _, ancestor := range ancestors {
		next, more, err := m.trees(ancestor.Tree, ours, theirs)
		if err != nil {
			return nil, nil, err
		}
		conflicts = append(conflicts, more...)
		if changed != nil {
			for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(changed)), maps.Keys(next)) {
				a, inA := changed[name]
				if b, inB := next[name]; a != b || inA != inB {
					conflicts = append(conflicts, name)
				}
			}
		}
		changed = next
	}
	return changed, conflicts, nil
}

// trees returns what the merge changes in ours. A conflict is given as theirs has it.
func (m *Merger) trees(ancestor, ours, theirs plumbing.Hash) (changed Changes, conflicts []string, err error) {
	if changed, err = m.Objects.Diff(ancestor, theirs); err != nil {
		return nil, nil, err
	}
	own, err := m.Objects.Diff(ancestor, ours)
	if err != nil {
		return nil, nil, err
	}
	original, err := m.Objects.Diff(theirs, ancestor)
	if err != nil {
		return nil, nil, err
	}
	for name, their := range changed {
		our, both := own[name]
		switch {
		case our == their && both, their == original[name]: // the same change, or only of the mode
			delete(changed, name)
		case both && our != original[name]:
			entry, clean, err := m.files(original[name], our, their)
			if err != nil {
				return nil, nil, err
			}
			if clean {
				changed[name] = entry
			} else {
				conflicts = append(conflicts, name)
			}
		}
	}
	return changed, conflicts, nil
}

func (m *Merger) files(ancestor, ours, theirs Entry) (_ Entry, clean bool, _ error) {
	var texts []string
	for _, e := range []Entry{ancestor, ours, theirs} {
		if e.Content == "" || e.Special != "" {
			return Entry{}, false, nil
		}
		data, err := m.Objects.ReadBlob(e.Content, m.maxSize+1)
		if err != nil || int64(len(data)) > m.maxSize {
			return Entry{}, false, err
		}
		texts = append(texts, string(data))
	}
	ourEdits, theirEdits := udiff.Lines(texts[0], texts[1]), udiff.Lines(texts[0], texts[2])
	edits, clean := udiff.Merge(ourEdits, theirEdits)
	// The library splits edits that overlap in part; to Git they conflict.
	split := func(e udiff.Edit) bool { return !slices.Contains(ourEdits, e) && !slices.Contains(theirEdits, e) }
	if !clean || slices.ContainsFunc(edits, split) {
		return Entry{}, false, nil
	}
	text, err := udiff.Apply(texts[0], edits)
	if err != nil {
		return Entry{}, false, err
	}
	hash, err := m.merged.SetEncodedObject(inMemory(plumbing.BlobObject, []byte(text)))
	return Entry{Content: hash.String()}, true, err
}

// Replay returns what each commit changes when they are rebased onto another.
// A conflict is given as the commit has it.
func (m *Merger) Replay(onto Hash, commits []Commit) (all []Changes, _ error) {
	start, err := m.Objects.Snapshot(onto)
	if err != nil {
		return nil, err
	}
	replayed := Changes{}
	for _, c := range commits {
		var parent Commit
		if len(c.Parents) > 0 {
			parent, err = m.Objects.Commit(c.Parents[0])
		}
		changed, errNew := m.Objects.Diff(parent.Tree, c.Tree)
		original, errOld := m.Objects.Diff(c.Tree, parent.Tree)
		if err := errors.Join(err, errNew, errOld); err != nil {
			return nil, err
		}
		for name, their := range changed {
			our, known := replayed[name]
			if e, err := start.find(name); !known && err == nil && e.Mode.IsRegular() {
				our = Entry{Content: e.Hash.String()}
			}
			if our != original[name] {
				entry, clean, err := m.files(original[name], our, their)
				if err != nil {
					return nil, err
				}
				if clean {
					changed[name] = entry
				}
			}
		}
		maps.Copy(replayed, changed)
		all = append(all, changed)
	}
	return all, nil
}
