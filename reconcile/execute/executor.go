package execute

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/parallel"
	"unmoor.dev/unmoor/internal/registry"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/live"
	"unmoor.dev/unmoor/reconcile/plan"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/record"
)

const (
	// reuseListing is how long the listing of a system that a round did not touch stays good.
	reuseListing = 15 * time.Second
	// plansPerPush lets the first of many teardowns begin while the others' plans are still being pushed.
	plansPerPush = 32
)

// ErrTimeout is the cause of a pass's context once the fleet's timeout has run out.
var ErrTimeout = errors.New("the pass reached its timeout")

// Run is what it takes to carry out the plans of one reading of the branch.
type Run struct {
	// Planner made the plans, and makes them again as the systems change.
	Planner  *plan.Planner
	Systems  *live.Systems
	Gate     *Gate
	Recorder *Recorder
	// NextDue, if set, is when another removal comes due. The run is stale from then on.
	NextDue time.Time
	// Progress, if set, is called from many goroutines.
	Progress func(record.Event)
	Now      func() time.Time
}

// Result is how a run ended.
type Result struct {
	// Removals has the record of each plan's removal, in the same order. The Recorder has them queued.
	Removals []record.Removal
	// Stale is set if it stopped because the branch or the ledger has moved on.
	Stale bool
	// Tried is set if any step was begun.
	Tried bool
}

// executor is a Run under way.
type executor struct {
	planner  *plan.Planner // replaced only while no job runs
	systems  *live.Systems
	gate     *Gate
	recorder *Recorder
	nextDue  time.Time
	progress func(record.Event)
	now      func() time.Time

	stop    context.CancelCauseFunc
	running atomic.Int32 // jobs

	toDelete sync.Map // by Ref: what any plan on record deletes

	slots     registry.Map[slotKey, chan struct{}]
	deletions registry.Map[deletionKey, *deletion]
	exclusive registry.Map[string, chan struct{}] // by cluster
	recording chan struct{}                       // has room for plansPerPush
}

// Execute carries out all plans at once. When ctx ends, it finishes the calls in flight.
func Execute(ctx context.Context, run Run, plans []*plan.Plan) Result {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	x := &executor{
		planner: run.Planner, systems: run.Systems, gate: run.Gate, recorder: run.Recorder, nextDue: run.NextDue, progress: run.Progress, now: run.Now,
		stop: stop, recording: make(chan struct{}, plansPerPush),
	}
	if x.progress == nil {
		x.progress = func(record.Event) {}
	}
	x.progress = neverBackwards(x.progress)
	x.gate.restart()
	jobs := lists.Map(plans, newJob)
	for _, j := range jobs {
		if len(j.runnable()) == 0 {
			x.recorder.noteRemoval(j.removal)
		}
	}
	x.runAll(ctx, jobs)

	result := Result{Stale: errors.Is(context.Cause(ctx), errStale)}
	for _, j := range jobs {
		outcome := j.outcome()
		if !j.yielded {
			x.recorder.noteRemoval(outcome)
		}
		if j.lease == nil && j.stopped == nil {
			outcome = j.removal // It never ran, so its plan says it all.
		}
		result.Removals, result.Tried = append(result.Removals, outcome), result.Tried || len(j.last) > 0
	}
	return result
}

// runAll runs every job at once. One that is in another's way may be free
// when that has finished, so the rest are planned again while any advances.
func (x *executor) runAll(ctx context.Context, jobs []*job) {
	for {
		parallel.All(jobs, func(j *job) {
			j.acted = false
			x.runJob(ctx, j)
		})
		if ctx.Err() != nil || !slices.ContainsFunc(jobs, func(j *job) bool { return j.acted }) {
			return
		}
		x.planWaiting(ctx, jobs)
	}
}

// planWaiting brings the removals that stand still up to date with what their neighbours have done.
func (x *executor) planWaiting(ctx context.Context, jobs []*job) {
	acted := map[string]int{} // by home
	for _, j := range jobs {
		if j.acted {
			acted[x.home(j)]++
		}
	}
	var waiting []*job
	var others []*plan.Plan
	for _, j := range jobs {
		if state := j.removal.State; acted[x.home(j)] > 0 && (j.waitsForAnother() || state == record.Held || state == record.Waiting) {
			waiting = append(waiting, j)
		} else {
			current := *j.plan
			current.Target = j.target()
			others = append(others, &current)
		}
	}
	since := x.now()
	parallel.Each(lists.Where(waiting, (*job).waitsForAnother), func(j *job) {
		if !j.acted || acted[x.home(j)] > 1 {
			x.listAgain(ctx, j, since, nil)
		}
	})
	if len(waiting) == 0 || ctx.Err() != nil {
		return
	}
	var plans []*plan.Plan
	plans, x.planner = x.planner.At(x.systems.Snapshots(), x.now()).PlansAgain(lists.Map(waiting, (*job).target), others)
	for i, j := range waiting {
		j.follow(plans[i])
	}
}

// home is the identity of the system whose lease a job runs under.
func (x *executor) home(j *job) string { return x.systems.At(j.plan.Target.Addresses()[0]).Identity() }

// listAgain lists what those steps touched or, with none, all of the job's systems.
func (x *executor) listAgain(ctx context.Context, j *job, since time.Time, steps []*order.Step) {
	parallel.Each(j.plan.Target.Addresses(), func(address record.Address) {
		touched := steps == nil || slices.ContainsFunc(steps, func(s *order.Step) bool {
			// Cluster API's controllers act on the cloud in our stead.
			return s.System == address || s.Target.Kind == inventory.CAPICluster || s.Target.Kind == inventory.CAPIObject
		})
		after := since
		if !touched {
			after = since.Add(-reuseListing)
		}
		x.systems.Refresh(ctx, address, after, x.planner.UnreadUnderWay)
	})
}

// planAgain lists as listAgain does, and plans the job on that. A stage that can now begin in
// another system gets a listing of its own, since that system was not watched while those steps ran.
func (x *executor) planAgain(ctx context.Context, j *job, steps []*order.Step) {
	since := x.now()
	listAndPlan := func(steps []*order.Step) *plan.Plan {
		x.listAgain(ctx, j, since, steps)
		return x.planner.At(x.systems.Snapshots(), x.now()).Plan(j.target())
	}
	next := listAndPlan(steps)
	stale := lists.Where(next.Steps, func(s *order.Step) bool { return !s.Later && next.Snapshots[s.System].Taken.Before(since) })
	if len(stale) > 0 {
		next = listAndPlan(stale)
	}
	// A listing that was cut short says nothing.
	if ctx.Err() == nil {
		j.follow(next)
	}
}
