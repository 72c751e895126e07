package lease

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/uuid"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/spec"
)

const releaseTimeout = 10 * time.Second

var (
	errLost     = errors.New("the lease was taken by another run")
	errReleased = errors.New("the lease was released")
)

// lease is one taking of a lease.
type lease struct {
	repo    *git.Repo
	ref     string
	witness *flock.Flock
	// record and at belong to the renewer until it has stopped.
	record record
	at     *git.Snapshot

	stop    context.CancelFunc
	stopped chan struct{}
	release sync.Once

	mu sync.Mutex
	// until counts from before the last good push was sent.
	until time.Time
	// trouble is why the last renewal failed, and ended why the lease is over for good.
	trouble, ended error
}

func take(ctx context.Context, repo *git.Repo, ref string, base *git.Snapshot, term time.Duration) (*lease, error) {
	host, _ := os.Hostname()
	l := &lease{
		repo: repo, ref: ref, at: base, stopped: make(chan struct{}),
		record: record{Holder: uuid.New(), Host: host, Term: spec.Duration{Duration: min(term, longestTerm)}},
	}
	l.witness = l.record.witness(os.O_CREATE)
	if locked, _ := l.witness.TryLock(); !locked {
		// An unlocked witness would say that we are dead. With none, a successor waits.
		discard(l.witness)
	}
	if err := l.push(ctx); err != nil {
		if ctx.Err() != nil {
			// The push may have landed, or may yet. If this fails too, the lease lapses.
			_ = l.free(ctx)
			return nil, err
		}
		discard(l.witness)
		return nil, err
	}
	// The lease outlives a cancelled pass, which still has calls to finish.
	ctx, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	go l.keepRenewing(ctx, l.record.interval())
	return l, nil
}

// push writes the record anew.
func (l *lease) push(ctx context.Context) error {
	sent := time.Now()
	l.record.Renewal++
	l.record.Renewed = sent.UTC()
	change, err := l.record.change()
	if err != nil {
		return err
	}
	at, err := l.repo.Push(ctx, l.ref, l.at, change)
	if err != nil {
		return err
	}
	l.at = at
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.until.IsZero() {
		l.noteLapse()
	}
	l.until = sent.Add(l.record.Term.Duration * 3 / 4)
	return nil
}

// update is push for a lease that we have had. The ref may have moved to an
// earlier push of our own, which we gave up waiting for.
func (l *lease) update(ctx context.Context) error {
	for {
		err := l.push(ctx)
		if !errors.Is(err, git.ErrMoved) {
			return err
		}
		now, err := l.repo.Fetch(ctx, l.ref)
		if err != nil {
			return err
		}
		r, err := readRecord(now, l.record.Term.Duration)
		if err != nil {
			return err
		}
		if r.Holder != l.record.Holder || now.Hash() == l.at.Hash() {
			return errLost
		}
		l.at = now
	}
}

func (l *lease) keepRenewing(ctx context.Context, interval time.Duration) {
	defer close(l.stopped)
	tick := time.NewTicker(interval)
	defer tick.Stop()
	for l.Held() == nil {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		// A hung attempt must leave time for another.
		attempt, cancel := context.WithTimeout(ctx, interval*3/2)
		err := l.update(attempt)
		cancel()
		l.mu.Lock()
		l.trouble = err
		if errors.Is(err, errLost) {
			l.ended = err
		}
		l.mu.Unlock()
	}
}

// Held returns an error from the moment that the lease is lost or nearly lapsed.
func (l *lease) Held() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.noteLapse()
	return l.ended
}

func (l *lease) noteLapse() {
	// The monotonic clock stands still while a machine sleeps; the wall clock does not.
	now := time.Now()
	if l.ended != nil || now.Before(l.until) && now.Round(0).Before(l.until.Round(0)) {
		return
	}
	l.ended = errors.New("the lease could not be renewed in time")
	if l.trouble != nil {
		l.ended = fmt.Errorf("%w: %w", l.ended, l.trouble)
	}
}

// Release frees the lease, even if ctx is cancelled. One that another run has
// taken is left alone.
func (l *lease) Release(ctx context.Context) (err error) {
	l.release.Do(func() {
		l.mu.Lock()
		l.ended = errReleased
		l.mu.Unlock()
		l.stop()
		<-l.stopped
		err = l.free(ctx)
	})
	return err
}

// free puts on record that the lease is released.
func (l *lease) free(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	l.record.Released = true
	if err := l.update(ctx); err != nil && !errors.Is(err, errLost) {
		// The witness stays, unlocked, so the next run here need not wait.
		_ = l.witness.Unlock()
		return fmt.Errorf("release the lease, which will lapse by itself: %w", err)
	}
	discard(l.witness)
	return nil
}
