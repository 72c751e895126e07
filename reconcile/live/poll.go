package live

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"unmoor.dev/unmoor/internal/parallel"
	"unmoor.dev/unmoor/inventory"
)

const shortestPause, usualPause, longestPause = 10 * time.Millisecond, time.Second, 5 * time.Second

// poller reads each kind once for all who wait on it.
type poller struct {
	system System

	mu      sync.Mutex // guards waiters, and is not held during a request
	waiters map[inventory.Kind]map[*waiter]bool
}

type waiter struct {
	resource *inventory.Resource
	since    time.Time
	// over is shown each reading, nil once the resource has gone, and ends the wait.
	over func(live *inventory.Resource) bool
	done chan struct{}
	// panicked is raised again in the waiter's goroutine, where it ends one pass and not the process.
	panicked error
}

func newPoller(system System) *poller {
	return &poller{system: system, waiters: map[inventory.Kind]map[*waiter]bool{}}
}

func (p *poller) until(ctx context.Context, r *inventory.Resource, since time.Time, over func(live *inventory.Resource) bool) error {
	w := &waiter{resource: r, since: since, over: over, done: make(chan struct{})}
	p.mu.Lock()
	if p.waiters[r.Kind] == nil {
		p.waiters[r.Kind] = map[*waiter]bool{}
		// The loop outlives this waiter, and ends when the last one has left.
		go p.loop(context.WithoutCancel(ctx), r.Kind, min(time.Since(since), usualPause))
	}
	p.waiters[r.Kind][w] = true
	p.mu.Unlock()

	select {
	case <-w.done:
		if w.panicked != nil {
			panic(w.panicked)
		}
		return nil
	case <-ctx.Done():
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.waiters[r.Kind], w)
		return context.Cause(ctx)
	}
}

func (p *poller) loop(ctx context.Context, kind inventory.Kind, pause time.Duration) {
	for {
		time.Sleep(max(pause, shortestPause))
		waiters := p.current(kind)
		if len(waiters) == 0 {
			return
		}
		resources := make([]*inventory.Resource, len(waiters))
		began := time.Now()
		waited := time.Since(waiters[0].since)
		for i, w := range waiters {
			resources[i], waited = w.resource, min(waited, time.Since(w.since))
		}
		panicked := parallel.Recover(func() {
			if live, err := p.system.Poll(ctx, resources); err == nil {
				p.deliver(kind, waiters, live)
			}
		})
		if panicked != nil {
			p.abandon(kind, panicked)
		}
		pause = pollPause(waited, time.Since(began))
	}
}

func (p *poller) abandon(kind inventory.Kind, panicked error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for w := range p.waiters[kind] {
		w.panicked = panicked
		close(w.done)
	}
	clear(p.waiters[kind])
}

// pollPause is short while an answer may be near and cheap, and grows with the
// wait and with the load on the service.
func pollPause(waited, took time.Duration) time.Duration {
	return min(max(min(max(waited/8, 3*took), usualPause), waited/30), longestPause)
}

// current returns a kind's waiters. With none, the kind's loop must end.
func (p *poller) current(kind inventory.Kind) []*waiter {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.waiters[kind]) == 0 {
		delete(p.waiters, kind)
	}
	return slices.Collect(maps.Keys(p.waiters[kind]))
}

func (p *poller) deliver(kind inventory.Kind, waiters []*waiter, live []*inventory.Resource) {
	byRef := make(map[inventory.Ref]*inventory.Resource, len(live))
	for _, r := range live {
		byRef[r.Ref] = r
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, w := range waiters {
		if p.waiters[kind][w] && w.over(byRef[w.resource.Ref]) {
			delete(p.waiters[kind], w)
			close(w.done)
		}
	}
}
