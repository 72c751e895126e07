package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// tipLife is how long a look at the watched branch vouches for a write.
	tipLife = time.Second
	// leaseWait outlasts the lease of a holder that has died.
	leaseWait  = 100 * time.Second
	leaseRetry = time.Second
)

// errStale starts the pass over from Git, with the leases that it has.
var errStale = errors.New("the branch or the ledger has moved on")

// gate holds what a pass needs before it may write: leases, and Git's continued word.
type gate struct {
	source  Source
	leases  Leases
	journal Journal
	log     *slog.Logger
	now     func() time.Time

	mu   sync.Mutex
	held map[string]*holding

	looking  sync.Mutex
	tip      string
	tipAsked time.Time
}

// holding is one system's lease, shared by all removals there.
type holding struct {
	sync.Mutex
	Lease
	err    error
	waited bool
	// ledger is as it was once the lease had been taken.
	ledger *Ledger
}

type grant struct {
	Lease
	waited bool
}

// lease returns a system's lease, and the ledger as read under it.
func (g *gate) lease(ctx context.Context, identity string) (grant, *Ledger, error) {
	g.mu.Lock()
	if g.held[identity] == nil {
		g.held[identity] = &holding{}
	}
	h := g.held[identity]
	g.mu.Unlock()

	h.Lock()
	defer h.Unlock()
	if h.Lease == nil && h.err == nil {
		h.err = g.acquire(ctx, h, identity)
	}
	if h.err == nil && h.ledger == nil {
		h.ledger, h.err = g.journal.Load(ctx)
	}
	return grant{h.Lease, h.waited}, h.ledger, h.err
}

func (g *gate) acquire(ctx context.Context, h *holding, identity string) error {
	for deadline := time.Now().Add(leaseWait); ; sleep(ctx, leaseRetry) {
		lease, err := g.leases.Acquire(ctx, identity)
		switch {
		case err == nil:
			h.Lease = lease
			return nil
		case h.waited && ctx.Err() != nil:
			return ErrLeaseTaken
		case !errors.Is(err, ErrLeaseTaken):
			return fmt.Errorf("nothing is deleted without the lease: %w", err)
		case time.Now().After(deadline):
			return err
		case !h.waited:
			g.log.Info("waiting for the lease", "system", identity, "cause", err)
		}
		h.waited = true
	}
}

// restart readies the gate for a new reading of the branch and the ledger.
func (g *gate) restart(journal Journal, ledger *Ledger) {
	g.journal, g.tipAsked = journal, time.Time{}
	for identity, h := range g.held {
		if h.ledger, h.waited, h.err = ledger, false, nil; h.Lease == nil {
			delete(g.held, identity)
		}
	}
}

// current returns errStale if the branch is no longer at that commit, or another removal has come due.
func (g *gate) current(ctx context.Context, commit string, nextDue time.Time) error {
	g.looking.Lock()
	defer g.looking.Unlock()
	if time.Since(g.tipAsked) > tipLife {
		tip, err := g.source.Tip(ctx)
		if err != nil {
			return fmt.Errorf("the watched branch no longer answers: %w", err)
		}
		g.tip, g.tipAsked = tip, time.Now()
	}
	if g.tip != commit || !nextDue.IsZero() && g.now().After(nextDue) {
		return errStale
	}
	return nil
}

// release frees every lease, and waits for that no longer than ctx lasts.
func (g *gate) release(ctx context.Context) error {
	held := where(slices.Collect(maps.Values(g.held)), func(h *holding) bool { return h.Lease != nil })
	results := make(chan error, len(held))
	go each(held, func(h *holding) { results <- h.Release(ctx) })
	var errs []error
	for range held {
		select {
		case err := <-results:
			errs = append(errs, err)
		case <-ctx.Done():
			return errors.New("the repository did not answer in time")
		}
	}
	return errors.Join(errs...)
}
