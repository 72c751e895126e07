package reconcile

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"unmoor.dev/unmoor/internal/parallel"
	"unmoor.dev/unmoor/spec"
)

// firstRetry is the pause between passes until Git has given a schedule.
const firstRetry = 30 * time.Second

// Serve makes a pass now, on every tick of the fleet's schedule, and when a
// grace period ends, until ctx does. Passes never overlap, and none stops the next.
func Serve(ctx context.Context, log *slog.Logger, pass func(context.Context) (*Result, error)) {
	next := func(after time.Time) time.Time { return after.Add(firstRetry) }
	for ctx.Err() == nil {
		var result *Result
		var err error
		panicked := parallel.Recover(func() { result, err = pass(ctx) })
		if err := cmp.Or(panicked, err); err != nil && ctx.Err() == nil {
			log.Error("the pass failed", "error", err)
		}
		if result != nil {
			if schedule, err := spec.ParseSchedule(result.History.Fleet.Spec.Schedule); err == nil {
				next = schedule.Next
			}
		}
		wake := next(time.Now())
		if result != nil && !result.NextDue.IsZero() && result.NextDue.Before(wake) {
			wake = result.NextDue
		}
		log.Debug("sleeping", "until", wake)
		parallel.Sleep(ctx, time.Until(wake))
	}
}
