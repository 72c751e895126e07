// Package lease gives one run at a time the right to delete in a system. A lease
// is a Git ref that moves by compare-and-swap.
//
// Clocks of different machines are never trusted to agree. A lease is taken
// from its holder only after this process has itself seen it stand still for a
// whole term, or on proof that the holder is dead.
package lease

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"
	"time"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/reconcile/execute"
)

// DefaultTerm is how long a lease lasts without being renewed. GitHub
// advises at most six pushes a minute to a repository, and each renewal is one.
const DefaultTerm = time.Minute

// Leases hands out the leases kept in one repository.
type Leases struct {
	// Term is set before first use, if at all. A lease is renewed five times in
	// a term, and stops being Held a quarter of one before it lapses.
	Term time.Duration

	repo *git.Repo
	mu   sync.Mutex
	// seen is by ref, so that a caller who keeps trying loses no time.
	seen map[string]sighting
}

type sighting struct {
	commit string
	first  time.Time
}

// New keeps leases in the repository, under refs/unmoor/leases/.
func New(repo *git.Repo) *Leases {
	return &Leases{Term: DefaultTerm, repo: repo, seen: map[string]sighting{}}
}

// Ref is the name of the ref that holds the lease on an identity. It is no
// branch, so it starts no pipeline and is not cloned.
func Ref(identity string) string {
	sum := sha256.Sum256([]byte(identity))
	return fmt.Sprintf("refs/unmoor/leases/%x", sum[:12])
}

// Acquire takes the lease, or returns execute.ErrLeaseTaken. Where the holder
// seems to have gone quiet, it waits up to a term to be sure.
func (l *Leases) Acquire(ctx context.Context, identity string) (execute.Lease, error) {
	ref := Ref(identity)
	base, err := l.awaitFree(ctx, ref)
	if err == nil {
		var held *lease
		if held, err = take(ctx, l.repo, ref, base, l.Term); err == nil {
			return held, nil
		}
	}
	if errors.Is(err, git.ErrMoved) {
		return nil, execute.ErrLeaseTaken
	}
	if errors.Is(err, execute.ErrLeaseTaken) {
		return nil, err
	}
	return nil, fmt.Errorf("take the lease: %w", err)
}

// awaitFree returns a state of the ref that may be replaced.
func (l *Leases) awaitFree(ctx context.Context, ref string) (*git.Snapshot, error) {
	for watched := ""; ; {
		now, err := l.repo.Fetch(ctx, ref)
		if err != nil || now.Hash() == "" {
			return now, err
		}
		r, err := readRecord(now, l.Term)
		if err != nil {
			return nil, err
		}
		left := r.Term.Duration - l.unchangedFor(ref, now.Hash())
		if r.Released || left <= 0 || r.holderIsDead() {
			return now, nil
		}
		if r.looksFresh() || watched != "" && watched != now.Hash() {
			return nil, fmt.Errorf("%w (on %.64q)", execute.ErrLeaseTaken, r.Host)
		}
		watched = now.Hash()
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("%w, or was: %w", execute.ErrLeaseTaken, ctx.Err())
		case <-time.After(min(left, r.Term.Duration/20)):
		}
	}
}

func (l *Leases) unchangedFor(ref, commit string) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.seen[ref].commit != commit {
		l.seen[ref] = sighting{commit, time.Now()}
	}
	return time.Since(l.seen[ref].first)
}
