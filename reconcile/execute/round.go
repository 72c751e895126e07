package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"unmoor.dev/unmoor/internal/parallel"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/plan"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/plan/verify"
)

// errorLag is how long a service may still show the error of an earlier attempt.
const errorLag = 20 * time.Second

// errNotNow ends a step that has not failed: it is taken up again on a fresh snapshot.
var errNotNow = errors.New("not finished yet")

// result is how a step ended in one round.
type result struct {
	started, finished time.Time
	called            bool
	err               error
	status            string // as last read
}

func (r result) failed() bool { return r.err != nil && !errors.Is(r.err, errNotNow) }

// round runs the steps of one plan, each as soon as those before it are done.
type round struct {
	executor *executor
	plan     *plan.Plan
	steps    verify.Steps
	lease    Lease
	progress *progress
	// silence is how long nothing may happen before the steps that only wait are ended.
	silence time.Duration
	// fellSilent is set by run, if that is how the round ended.
	fellSilent bool

	calling   atomic.Int32
	callEnded chan struct{}
}

func newRound(x *executor, j *job, silence time.Duration) *round {
	return &round{executor: x, plan: j.plan, steps: j.steps, lease: j.lease, progress: newProgress(j.removal), silence: silence, callEnded: make(chan struct{}, 1)}
}

// run returns the result of each step that began. One begins only if all before it succeeded.
func (r *round) run(ctx context.Context, steps []*order.Step) map[*order.Step]result {
	type end struct {
		step   *order.Step
		result result
		panic  error
	}
	waiting, stopWaiting := context.WithCancelCause(ctx)
	defer stopWaiting(nil)
	ends, running := make(chan end, len(steps)), 0
	start := func(step *order.Step) {
		running++
		go func() {
			e := end{step: step}
			e.panic = parallel.Recover(func() { e.result = r.runStep(ctx, waiting, step) })
			e.result.finished = r.executor.now()
			ends <- e
		}()
	}
	blockers, followers := map[*order.Step]int{}, map[*order.Step][]*order.Step{}
	for _, step := range steps {
		blockers[step] = len(step.After)
		for _, before := range step.After {
			followers[before] = append(followers[before], step)
		}
		if len(step.After) == 0 {
			start(step)
		}
	}

	results := make(map[*order.Step]result, len(steps))
	silent := time.NewTimer(r.silence)
	defer silent.Stop()
	for running > 0 {
		select {
		case <-silent.C:
			if r.calling.Load() == 0 && len(r.callEnded) == 0 {
				stopWaiting(errNotNow)
				r.fellSilent = true
			}
		case <-r.callEnded:
			silent.Reset(r.silence)
		case e := <-ends:
			if e.panic != nil {
				r.executor.stop(e.panic)
				panic(e.panic)
			}
			running--
			results[e.step] = e.result
			silent.Reset(r.silence)
			if event, news := r.progress.stepEnded(e.step, e.result); news {
				r.executor.progress(event)
			}
			for _, next := range followers[e.step] {
				if e.result.err == nil {
					blockers[next]--
				}
				if blockers[next] == 0 {
					start(next)
				}
			}
		}
	}
	return results
}

// runStep makes a step's call, if it has one, and waits for its effect until waiting ends.
func (r *round) runStep(ctx, waiting context.Context, step *order.Step) result {
	res := result{started: r.executor.now(), status: step.Target.Status}
	system, began := r.executor.systems.At(step.System), time.Now()
	waitUntil := func(over func(live *inventory.Resource) bool) {
		err := system.WaitUntil(waiting, step.Target, began, func(live *inventory.Resource) bool {
			if live != nil {
				res.status = live.Status
			}
			return live == nil || over(live)
		})
		if err != nil {
			res.err = errNotNow
		}
	}
	// A busy volume takes a mark, and may stay busy until the server that waits for the mark has gone.
	if step.Target.Phase == inventory.Busy && step.Verb != order.Await && (step.Verb != inventory.Mark || step.Target.Kind != inventory.Volume) {
		waitUntil(func(live *inventory.Resource) bool { return live.Phase != inventory.Busy })
	}
	done := false
	if res.err == nil && step.Calls() {
		done, res.called, res.err = r.call(ctx, system, step)
		if step.Pause > 0 {
			parallel.Sleep(ctx, step.Pause)
		}
	}
	if res.err != nil || done || step.NoWait || !step.Removes() {
		return res
	}
	// An error that was there before the call is not this attempt's, until the delete is seen to start.
	oldErrorUntil := time.Now()
	if step.Target.Phase == inventory.Broken {
		oldErrorUntil = oldErrorUntil.Add(min(errorLag, r.silence/2))
	}
	waitUntil(func(live *inventory.Resource) bool {
		switch {
		case live.Phase == inventory.Deleting:
			oldErrorUntil = time.Time{}
		case live.Phase == inventory.SoftDeleted:
			res.err = errors.New("it is only soft-deleted")
		case live.Phase == inventory.Broken && time.Now().After(oldErrorUntil) && step.Target.Object == nil:
			res.err = fmt.Errorf("its deletion failed: %s", cmp.Or(live.Status, "no reason given"))
		}
		return res.err != nil
	})
	return res
}
