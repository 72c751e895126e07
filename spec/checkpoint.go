package spec

import (
	"errors"
	"maps"

	json "github.com/go-json-experiment/json/v1"
)

// checkpoint is a Fold without its indexes.
type checkpoint struct {
	Contents contents
	Past     past
}

// Checkpoint saves a Fold whose last commit is valid, so that ResumeFold need
// not read the commits again. Only the same build of the program may resume it.
func (f *Fold) Checkpoint() ([]byte, error) {
	if !f.tree.valid() || len(f.tree.touched) > 0 {
		return nil, errors.New("the last commit is invalid")
	}
	present := set{}
	for _, e := range f.tree.Entries {
		present.put(e.Content, true)
	}
	referred := set{}
	for _, e := range f.Removed {
		referred.put(e.Commit.Hash, true)
	}
	f.tree.Library.keepOnly(present)
	keepOnly(f.Arrivals, referred)
	return json.Marshal(checkpoint{f.tree.contents, f.past})
}

func keepOnly[V any](m map[string]V, keys set) {
	maps.DeleteFunc(m, func(key string, _ V) bool {
		_, kept := keys[key]
		return !kept
	})
}

// ResumeFold goes on from a Checkpoint.
func ResumeFold(dir string, read Reader, saved []byte) (*Fold, error) {
	f := NewFold(dir, read)
	c := checkpoint{f.tree.contents, f.past}
	if err := json.Unmarshal(saved, &c); err != nil {
		return nil, err
	}
	f.tree.contents, f.past = c.Contents, c.Past
	// No selection equals the empty one, so this indexes every file.
	if err := f.tree.update(nil); err != nil {
		return nil, err
	}
	f.tree.settle()
	if err := f.updateNeighbours(nil); err != nil {
		return nil, err
	}
	for _, r := range f.Declared {
		point(f.declaredAt, r.Cluster, true)
	}
	for _, e := range f.Removed {
		point(f.removedAt, e.Last.Cluster, e.Successor == "")
	}
	return f, nil
}
