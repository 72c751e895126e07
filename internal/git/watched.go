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

const branchPrefix, originPrefix = "refs/heads/", "refs/remotes/origin/"

// Watched is a branch that is read with its history. It is safe for concurrent use.
type Watched struct {
	// Recent is set before first use, if at all. It is asked when nothing is cached,
	// and says whether the latest commits may be enough.
	Recent func(context.Context) bool

	repo   *Repo
	branch string
	// ofOrigin prefers what a clone knows of its origin's default branch.
	ofOrigin bool
	// resolved is the default branch, as last seen.
	resolved atomic.Pointer[string]
}

// Watch names a branch, or with none the repository's default.
func (r *Repo) Watch(branch string) *Watched {
	return &Watched{repo: r, branch: strings.TrimPrefix(branch, branchPrefix)}
}

// WatchDefault names the repository's default branch or, in a clone on this disk, its origin's.
func (r *Repo) WatchDefault() *Watched {
	_, isLocal := r.backend.(*local)
	return &Watched{repo: r, ofOrigin: isLocal}
}

// Name is the branch's short name. That of a default branch is empty until the
// repository has been asked.
func (w *Watched) Name() string {
	if name := w.resolved.Load(); name != nil {
		return *name
	}
	return w.branch
}

// pick chooses the branch's commit.
func (w *Watched) pick() picker {
	prefixes := []string{branchPrefix + w.branch}
	if w.branch == "" {
		// A bare repository's HEAD often names a branch that was never pushed.
		prefixes = []string{"HEAD", branchPrefix + "main", branchPrefix + "master"}
	}
	if w.ofOrigin {
		prefixes = append([]string{originPrefix + "HEAD", originPrefix + "main", originPrefix + "master"}, prefixes...)
	}
	return picker{prefixes, func(r *refs) plumbing.Hash {
		for _, ref := range prefixes {
			if ref == "HEAD" {
				ref = r.head
			}
			if tip := r.hashes[ref]; !tip.IsZero() {
				w.repo.watched.Store(ref, true)
				w.resolved.Store(new(strings.TrimPrefix(ref, branchPrefix)))
				return tip
			}
		}
		return plumbing.ZeroHash
	}}
}

// ErrNoDefault means that a repository's branches include no default one.
var ErrNoDefault = errors.New("the repository has no default branch")

// missing says which branches there are instead.
func (w *Watched) missing(ctx context.Context) error {
	found, err := w.repo.backend.list(ctx, branchPrefix)
	if err != nil {
		return err
	}
	var branches []string
	for ref := range found.hashes {
		if name, ok := strings.CutPrefix(ref, branchPrefix); ok {
			branches = append(branches, name)
		}
	}
	slices.Sort(branches)
	have := words.OneLine(strings.Join(branches, ", "))
	switch {
	case len(branches) == 0:
		return errors.New("the repository has no branches: push the fleet's files first, or check the address")
	case w.branch == "":
		return fmt.Errorf("%w: pass --branch with one of %s", ErrNoDefault, have)
	}
	return fmt.Errorf("there is no branch %q: pass --branch with one of %s", w.branch, have)
}

// Head is a commit, and objects that include its history.
type Head struct {
	Objects *Objects
	Tip     Hash
	// Shallow is set if only the latest commits were fetched.
	Shallow bool
}

// ErrTooShallow is how a user of a Shallow Head asks for more of the history.
var ErrTooShallow = errors.New("more of the history is needed")

// RecentDepth is how many commits are fetched at first, where the latest may be enough.
const RecentDepth = 300

// Fetch hands the branch to use. It does so again if the objects proved damaged or too shallow.
func (w *Watched) Fetch(ctx context.Context, use func(Head) error) error {
	depths, repaired := []int{RecentDepth, 10 * RecentDepth, 0}, false
	for {
		head, err := w.repo.backend.fetchHistory(ctx, w.branch, w.pick(), func() int {
			if w.Recent == nil || !w.Recent(ctx) {
				return 0
			}
			return depths[0]
		})
		if err != nil {
			return err
		}
		if head.Tip.IsZero() {
			return w.missing(ctx)
		}
		store := head.Objects.own()
		err = use(head)
		store.closeFiles()
		switch {
		case errors.Is(err, ErrTooShallow) && head.Shallow && len(depths) > 1:
			depths = depths[1:]
			store.damaged.Store(true)
		case err != nil && store.damaged.Load() && !repaired:
			repaired = true
		default:
			return err
		}
	}
}
