package openstack

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"unmoor.dev/unmoor/internal/parallel"
)

// inBackground starts f and returns a function that waits for its result.
func inBackground[T any](f func() (T, error)) func() (T, error) {
	var result T
	var err error
	var group parallel.Group
	group.Go(func() { result, err = f() })
	return func() (T, error) {
		group.Wait()
		return result, err
	}
}

// gather calls f on every item, side by side, and joins the results in order.
func gather[In, Out any](ctx context.Context, items []In, f func(context.Context, In) ([]Out, error)) ([]Out, error) {
	results := make([][]Out, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrency)
	for i, item := range items {
		group.Go(func() (err error) {
			panicked := parallel.Recover(func() { results[i], err = f(ctx, item) })
			return cmp.Or(panicked, err)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(results...), nil
}

// holding runs f while it holds one of slots.
func holding(ctx context.Context, slots chan struct{}, f func() error) error {
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
		return f()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
