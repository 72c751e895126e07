package journal

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"unmoor.dev/unmoor/internal/git"
)

// A marker is a ref which says that a fleet has had a ledger. It is no branch, so it outlives a
// clean-up of branches, and tells a lost ledger from a fleet's very first pass.

func (j *Journal) markerRef() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", j.branch, j.owner))
	return fmt.Sprintf("refs/unmoor/ledgers/%x", sum[:12])
}

func (j *Journal) isMarked(ctx context.Context) (bool, error) {
	refs, err := j.repo.Refs(ctx, j.markerRef())
	return len(refs) > 0, err
}

// mark follows the save that begins a ledger, and the first of each later day. A failure stops no pass.
func (j *Journal) mark(ctx context.Context, before, now time.Time) {
	if before.UTC().Format(time.DateOnly) == now.UTC().Format(time.DateOnly) {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	var err error
	marked := j.marked
	if !before.IsZero() {
		marked, err = j.isMarked(ctx)
	}
	if err == nil && !marked {
		text := fmt.Appendf(nil, "The fleet %q has a ledger on the branch %q.\n", j.owner.fleet, j.branch)
		_, err = j.repo.Push(ctx, j.markerRef(), nil, git.Change{Message: "Note that there is a ledger", Write: map[string][]byte{"README": text}})
	}
	if err != nil && !errors.Is(err, git.ErrMoved) {
		slog.Warn("the ledger's marker was not pushed, so a loss of the reports branch would go unnoticed", "error", err)
	}
}
