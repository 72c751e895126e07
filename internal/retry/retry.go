// Package retry repeats what has failed for a reason that may pass.
package retry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// longestWait caps every wait, also one that a server asks for.
const longestWait = 30 * time.Second

// Policy says how long to go on. A zero Tries or Patience sets no limit.
type Policy struct {
	// Wait is the first wait. Each further one doubles, up to MaxWait, and all are jittered.
	Wait, MaxWait time.Duration
	Tries         uint
	// Patience is the time after which no further try begins.
	Patience time.Duration
}

type transient struct {
	error
	after time.Duration
}

func (t transient) Unwrap() error { return t.error }

// Transient marks an error as worth another try. If after is above zero, it replaces the policy's wait.
func Transient(err error, after time.Duration) error { return transient{err, after} }

// Do calls attempt until it succeeds, or fails with an error that is not marked
// Transient, or the policy is spent. It returns the last error, without the mark.
// If ctx ends during a wait, the error wraps ctx's too.
func (p Policy) Do(ctx context.Context, attempt func() error) error {
	waits := &backoff.ExponentialBackOff{InitialInterval: p.Wait, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: cmp.Or(p.MaxWait, longestWait)}
	var last error
	var again bool
	_, _ = backoff.Retry(ctx, func() (none struct{}, _ error) {
		var fault transient
		last = attempt()
		again = errors.As(last, &fault)
		if !again {
			return none, nil
		}
		last = fault.error
		if fault.after > 0 {
			return none, &backoff.RetryAfterError{Duration: min(fault.after, longestWait)}
		}
		return none, last
	}, backoff.WithBackOff(waits), backoff.WithMaxTries(p.Tries), backoff.WithMaxElapsedTime(p.Patience))
	if again && ctx.Err() != nil && !errors.Is(last, ctx.Err()) {
		return fmt.Errorf("%w (%w)", last, ctx.Err())
	}
	return last
}
