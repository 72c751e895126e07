package git

import (
	"path"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
)

// absent fetches the files that a filtered fetch left out, when one is read. To
// spare requests, it takes along all that have been seen with the same ending.
type absent struct {
	fetch func(blobs []plumbing.Hash) error
	// tip's files are looked through for one that no comparison has shown.
	tip plumbing.Hash

	mu       sync.Mutex
	compared []Changes
}

func (a *absent) note(changes Changes) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.compared = append(a.compared, changes)
}

// like returns the blobs that have been seen with one of the endings that this one has.
func (a *absent) like(blob plumbing.Hash) map[plumbing.Hash]bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	byEnding, endings, content := map[string][]string{}, map[string]bool{}, blob.String()
	for _, changes := range a.compared {
		for name, e := range changes {
			if e.Content != "" && e.Special == "" {
				ending := path.Ext(name)
				byEnding[ending] = append(byEnding[ending], e.Content)
				endings[ending] = endings[ending] || e.Content == content
			}
		}
	}
	found := map[plumbing.Hash]bool{}
	for ending, contents := range byEnding {
		if endings[ending] {
			for _, content := range contents {
				found[plumbing.NewHash(content)] = true
			}
		}
	}
	return found
}

func (a *absent) load(o *Objects, blob plumbing.Hash) error {
	like := a.like(blob)
	if len(like) == 0 {
		tip, err := o.Commit(a.tip)
		if err == nil {
			_, err = o.Diff(plumbing.ZeroHash, tip.Tree)
		}
		if err != nil {
			return err
		}
		like = a.like(blob)
	}
	wants := []plumbing.Hash{blob}
	for other := range like {
		if other != blob && !o.Has(other) {
			wants = append(wants, other)
		}
	}
	return a.fetch(wants)
}
