package execute

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"unmoor.dev/unmoor/internal/parallel"
	"unmoor.dev/unmoor/internal/registry"
	"unmoor.dev/unmoor/reconcile/record"
)

const (
	// tipLife is how long a look at the watched branch vouches for a write.
	tipLife = time.Second
	// leaseWait outlasts the lease of a holder that has died.
	leaseWait  = 100 * time.Second
	leaseRetry = time.Second
)

// Branch is the watched branch.
type Branch interface {
	// Tip asks the remote for the branch's commit, without fetching.
	Tip(ctx context.Context) (string, error)
}

// Leases hands out the right to delete in a system.
type Leases interface {
	// Acquire takes the lease on a system's identity, or returns ErrLeaseTaken.
	Acquire(ctx context.Context, identity string) (Lease, error)
}

// Lease renews itself until it is released.
type Lease interface {
	// Held returns an error once the lease is lost or could have lapsed. It does no I/O.
	Held() error
	Release(ctx context.Context) error
}

var (
	// ErrLeaseTaken means that another run is deleting there.
	ErrLeaseTaken = errors.New("another run is deleting there")
	// errStale starts the pass over from Git, with the leases that it has.
	errStale = errors.New("the branch or the ledger has moved on")
)

// Gate has what a pass needs before it may write: leases, and Git's continued word. It outlives the
// readings of the branch, so that a pass which starts over keeps its leases.
type Gate struct {
	branch Branch
	leases Leases
	log    *slog.Logger

	// grants has each system's lease, by identity. The first removal there takes it, and the others wait for that.
	grants *registry.Map[string, func() (grant, error)]
	held   sync.Map // Lease by identity
	asking singleflight.Group
	tip    atomic.Pointer[answer]
}

// grant is a lease, with the ledger as it was once the lease had been taken.
type grant struct {
	lease  Lease
	ledger *record.Ledger
	waited bool
}

type answer struct {
	commit string
	at     time.Time
}

// NewGate makes no request.
func NewGate(branch Branch, leases Leases, log *slog.Logger) *Gate {
	return &Gate{branch: branch, leases: leases, log: log}
}

// restart readies the gate for a new reading of the branch and the ledger.
func (g *Gate) restart() {
	g.grants = &registry.Map[string, func() (grant, error)]{}
	g.tip.Store(&answer{})
}

// lease returns a system's lease. Read is the ledger of this reading, which stands if the lease was held then.
func (g *Gate) lease(ctx context.Context, identity string, journal Journal, read *record.Ledger) (grant, error) {
	return g.grants.Get(identity, func() func() (grant, error) {
		return sync.OnceValues(func() (grant, error) {
			if lease, held := g.held.Load(identity); held {
				return grant{lease: lease.(Lease), ledger: read}, nil
			}
			lease, waited, err := g.acquire(ctx, identity)
			if err != nil {
				return grant{}, err
			}
			g.held.Store(identity, lease)
			ledger, err := journal.Load(ctx)
			return grant{lease, ledger, waited}, err
		})
	})()
}

func (g *Gate) acquire(ctx context.Context, identity string) (lease Lease, waited bool, err error) {
	deadline := time.Now().Add(leaseWait)
	for {
		lease, err = g.leases.Acquire(ctx, identity)
		switch {
		case err == nil:
			return lease, waited, nil
		case waited && ctx.Err() != nil:
			return nil, waited, ErrLeaseTaken
		case !errors.Is(err, ErrLeaseTaken):
			return nil, waited, fmt.Errorf("nothing is deleted without the lease: %w", err)
		case time.Now().After(deadline):
			return nil, waited, err
		case !waited:
			g.log.Info("waiting for the lease", "system", identity, "cause", err)
		}
		waited = true
		parallel.Sleep(ctx, leaseRetry)
	}
}

// stillAt returns errStale if the branch is no longer at that commit.
func (g *Gate) stillAt(ctx context.Context, commit string) error {
	if time.Since(g.tip.Load().at) > tipLife {
		_, err, _ := g.asking.Do("", func() (any, error) {
			tip, err := g.branch.Tip(ctx)
			if err == nil {
				g.tip.Store(&answer{tip, time.Now()})
			}
			return nil, err
		})
		if err != nil {
			return fmt.Errorf("the watched branch no longer answers: %w", err)
		}
	}
	if g.tip.Load().commit != commit {
		return errStale
	}
	return nil
}

// Release frees every lease, and waits for that no longer than ctx lasts.
func (g *Gate) Release(ctx context.Context) error {
	var held []Lease
	for _, lease := range g.held.Range {
		held = append(held, lease.(Lease))
	}
	results := make(chan error, len(held))
	go parallel.Each(held, func(lease Lease) { results <- lease.Release(ctx) })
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
