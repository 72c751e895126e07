// Package parallel runs functions side by side, and waits with a context.
package parallel

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"golang.org/x/sync/errgroup"
)

// width is how many items Each works on at once.
const width = 16

// Each runs do on a few items at a time. It suits work that makes requests.
func Each[T any](items []T, do func(T)) { run(items, width, do) }

// All runs do on every item at once. It suits work that mostly waits.
func All[T any](items []T, do func(T)) { run(items, -1, do) }

// run raises a panic again in the caller, where it ends one pass and not the process.
func run[T any](items []T, limit int, do func(T)) {
	var g Group
	g.group.SetLimit(limit)
	for _, item := range items {
		g.Go(func() { do(item) })
	}
	g.Wait()
}

// Recover runs do, and returns its panic as an error with the stack.
func Recover(do func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	do()
	return nil
}

// Sleep waits for that long, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
}

// Outlast returns a context that ends a while after its parent does.
func Outlast(parent context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() { time.AfterFunc(by, cancel) })
	return ctx, func() { stop(); cancel() }
}

// Group is a sync.WaitGroup whose Wait raises again the first panic of its goroutines. Its zero value is ready for use.
type Group struct{ group errgroup.Group }

// Go runs do in a goroutine of its own.
func (g *Group) Go(do func()) { g.group.Go(func() error { return Recover(do) }) }

// Wait returns when all have ended.
func (g *Group) Wait() {
	if err := g.group.Wait(); err != nil {
		panic(err)
	}
}
