package git

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"

	"unmoor.dev/unmoor/internal/words"
)

const branchPrefix = "refs/heads/"

// Watched is a branch that is read with its history. It is safe for concurrent use.
type Watched struct {
	repo   *Repo
	branch string
	// resolved is the default branch, as last seen.
	resolved atomic.Pointer[string]
}

// Watch names a branch, or with none the repository's default.
func (r *Repo) Watch(branch string) *Watched {
	return &Watched{repo: r, branch: strings.TrimPrefix(branch, branchPrefix)}
}

// Name is the branch's short name. That of a default branch is empty until the
// repository has been asked.
func (w *Watched) Name() string {
	if name := w.resolved.Load(); name != nil {
		return *name
	}
	return w.branch
}

// find returns the branch's commit.
func (w *Watched) find(r *refs) (plumbing.Hash, error) {
	candidates := []string{branchPrefix + w.branch}
	if w.branch == "" {
		// A bare repository's HEAD often names a branch that was never pushed.
		candidates = []string{r.head, branchPrefix + "main", branchPrefix + "master"}
	}
	for _, ref := range candidates {
		if tip := r.hashes[ref]; !tip.IsZero() {
			w.repo.watched.Store(ref, true)
			w.resolved.Store(new(strings.TrimPrefix(ref, branchPrefix)))
			return tip, nil
		}
	}
	var branches []string
	for ref := range r.hashes {
		if name, ok := strings.CutPrefix(ref, branchPrefix); ok {
			branches = append(branches, name)
		}
	}
	slices.Sort(branches)
	have := words.OneLine(strings.Join(branches, ", "))
	switch {
	case len(branches) == 0:
		return plumbing.ZeroHash, errors.New("the repository has no branches: push the fleet's files first, or check the address")
	case w.branch == "":
		return plumbing.ZeroHash, fmt.Errorf("the repository has no default branch: pass --branch with one of %s", have)
	}
	return plumbing.ZeroHash, fmt.Errorf("there is no branch %q: pass --branch with one of %s", w.branch, have)
}

// Tip asks the repository for the branch's commit, and fetches nothing.
func (w *Watched) Tip(ctx context.Context) (Hash, error) {
	found, err := w.repo.backend.list(ctx)
	if err != nil {
		return Hash{}, err
	}
	return w.find(found)
}

// Head is a commit, and objects that include its history.
type Head struct {
	Objects *Objects
	Tip     Hash
}

// Fetch hands the branch to use, and once more if the objects proved damaged.
func (w *Watched) Fetch(ctx context.Context, use func(Head) error) error {
	for again := true; ; again = false {
		var missing error
		store, tip, err := w.repo.backend.fetchHistory(ctx, w.branch, func(r *refs) (tip plumbing.Hash) {
			tip, missing = w.find(r)
			return tip
		})
		if err == nil {
			err = missing
		}
		if err != nil {
			return err
		}
		err = use(Head{store, tip})
		store.closeFiles()
		if err == nil || !again || !store.damaged.Load() {
			return err
		}
	}
}
