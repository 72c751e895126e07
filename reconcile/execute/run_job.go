package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"unmoor.dev/unmoor/internal/parallel"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/record"
)

const (
	// A round in which nothing happens for this long ends, and the systems are listed again. Controllers
	// on a hub make things anew within moments, so there it starts short and grows fourfold.
	longestSilence, hubSilence = 30 * time.Second, time.Second
	// refusalPause, doubled each time, gives what is unseen time to let go.
	refusalPause = 500 * time.Millisecond
	// lastLook is the time for one more listing after the timeout.
	lastLook = 8 * time.Second
	// reportSpacing is the least time between two pushes of outcomes, while other teardowns go on.
	reportSpacing = 3 * time.Second
)

var errToldToStop = errors.New("the run was told to stop")

// runJob runs rounds, each on a fresh plan, until the job has no step that can start.
func (x *executor) runJob(ctx context.Context, j *job) {
	if len(j.runnable()) == 0 || j.stopped != nil || len(j.lost) > 0 {
		return
	}
	x.running.Add(1)
	defer x.finish(ctx, j)
	if !x.takeLease(ctx, j) {
		return
	}
	exclusive := false
	silentRounds, refusals := 0, 0
	for ctx.Err() == nil {
		if j.plan.Exclusive && !exclusive {
			turn := x.exclusive.Get(j.removal.Cluster, func() chan struct{} { return make(chan struct{}, 1) })
			turn <- struct{}{}
			defer func() { <-turn }()
			exclusive = true
			x.planAgain(ctx, j, nil)
		}
		steps := j.runnable()
		if len(steps) == 0 || !x.putOnRecord(ctx, j) {
			return
		}
		round := newRound(x, j, silenceFor(steps, silentRounds))
		advanced, refused := j.addResults(round.run(ctx, steps))
		if advanced {
			silentRounds = 0
		}
		if !advanced || round.fellSilent {
			silentRounds++
		}
		if !advanced && x.mayWrite(ctx, j.lease) == nil {
			_ = x.recorder.Flush(ctx) // Others' outcomes need not wait for this one.
		}
		if refused && slices.ContainsFunc(j.runnable(), func(s *order.Step) bool { return j.last[keyOf(s)].err != nil }) {
			parallel.Sleep(ctx, refusalPause<<refusals)
			refusals = min(refusals+1, attempts)
		}
		if ctx.Err() == nil {
			earlier := j.plan
			x.planAgain(ctx, j, steps)
			x.checkKept(ctx, j, earlier)
		}
		if len(j.lost) > 0 {
			return
		}
	}
	x.interrupted(ctx, j)
}

func silenceFor(steps []*order.Step, silentRounds int) time.Duration {
	// Nothing is made anew in a namespace that is being deleted.
	if slices.ContainsFunc(steps, func(s *order.Step) bool { return s.Target.Object != nil && s.Target.Kind != inventory.Namespace }) {
		return min(hubSilence<<(2*min(silentRounds, 4)), longestSilence)
	}
	return longestSilence
}

// finish tells of a job's outcome. It is pushed with the pass's report, or sooner if other jobs go on.
func (x *executor) finish(ctx context.Context, j *job) {
	outcome, others := j.outcome(), x.running.Add(-1)
	event := newProgress(j.removal).event(outcome.Summary)
	event.Finished = true
	x.progress(event)
	if j.yielded {
		return
	}
	x.recorder.noteRemoval(outcome)
	if others > 0 && outcome.State.Closed() && x.mayWrite(ctx, j.lease) == nil {
		_ = x.recorder.flushEvery(ctx, reportSpacing) // What fails here is tried again at the end.
	}
}

// interrupted ends a job whose pass is over. After a timeout there is time to see what is left.
func (x *executor) interrupted(ctx context.Context, j *job) {
	if !errors.Is(context.Cause(ctx), ErrTimeout) {
		j.stopped = whyStopped(ctx, nil)
		return
	}
	look, cancel := parallel.Outlast(ctx, lastLook)
	defer cancel()
	x.planAgain(look, j, nil)
}

// whyStopped prefers the end of the pass, if it has ended, since that explains any error of a call that it cut short.
func whyStopped(ctx context.Context, err error) error {
	cause := cmp.Or(context.Cause(ctx), err)
	if errors.Is(cause, context.Canceled) {
		return errToldToStop
	}
	return cause
}

// takeLease waits for the right to delete in the job's system.
func (x *executor) takeLease(ctx context.Context, j *job) bool {
	if j.lease != nil {
		return true
	}
	read := x.planner.Input().Ledger
	granted, err := x.gate.lease(ctx, x.home(j), x.recorder.journal, read)
	if errors.Is(err, ErrLeaseTaken) {
		j.stopped, j.yielded = err, true
		return false
	} else if err != nil {
		j.stopped = whyStopped(ctx, err)
		j.yielded = errors.Is(j.stopped, errStale)
		return false
	}
	j.lease = granted.lease
	id := j.removal.ID
	if now := granted.ledger.Removals[id]; granted.waited || !sameJSON(now, read.Removals[id]) && !sameJSON(now, x.recorder.stored(id)) {
		// Another run has been here since this one read the ledger.
		j.stopped, j.yielded = errStale, true
		x.stop(errStale)
		return false
	}
	return true
}

// putOnRecord pushes the plan, unless all that it deletes is on record already. Deleting destroys evidence.
func (x *executor) putOnRecord(ctx context.Context, j *job) bool {
	if !j.removal.Begun() {
		j.removal.Started = x.now()
	}
	x.noteDeletes(j.removal)
	if x.recorder.covers(j.removal) {
		return true
	}
	x.recording <- struct{}{}
	defer func() { <-x.recording }()
	underway := j.removal
	underway.State, underway.Summary = record.Deleting, "Being deleted."
	x.recorder.noteRemoval(underway)
	if err := x.recorder.Flush(ctx); err != nil {
		if !x.recorder.stored(j.removal.ID).Begun() {
			j.removal.Started = time.Time{}
		}
		j.stopped = whyStopped(ctx, fmt.Errorf("nothing is deleted until the plan is on the reports branch: %w", err))
		return false
	}
	x.progress(newProgress(j.removal).event("the plan is on record"))
	return true
}

// mayWrite is asked before every write: does Git still say the same, and is the lease held? If not, the run stops.
func (x *executor) mayWrite(ctx context.Context, lease Lease) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	err := x.gate.stillAt(ctx, x.planner.Input().History.Tip.Hash)
	if err == nil && !x.nextDue.IsZero() && x.now().After(x.nextDue) {
		err = errStale
	}
	if lost := lease.Held(); err == nil && lost != nil {
		err = fmt.Errorf("the lease was lost: %w", lost)
	}
	if err != nil {
		x.stop(err)
	}
	return err
}
