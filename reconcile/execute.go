package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"unmoor.dev/unmoor/internal/registry"
	"unmoor.dev/unmoor/inventory"
)

const (
	// A round that hears nothing for this long lists again. Controllers on a hub
	// make things anew within moments, so there it starts short and doubles.
	longestLull, hubLull = 30 * time.Second, time.Second
	// reuseListing is how long the listing of a system that a round did not touch stays good.
	reuseListing = 15 * time.Second
	// refusalPause, doubled each time, gives what is unseen time to let go.
	refusalPause = 500 * time.Millisecond
	lastLook     = 8 * time.Second
	// plansPerPush lets the first of many teardowns begin while the others' plans are still being pushed.
	plansPerPush = 32
	// reportSpacing is the least time between two pushes of outcomes, while other teardowns go on.
	reportSpacing = 3 * time.Second
)

var errTimeout = errors.New("the pass reached its timeout")

// execution carries out the plans of one reading of the branch.
type execution struct {
	*session
	// latest is the session's planner, until the jobs are regrouped.
	latest     *planner
	gate       *gate
	clerk      *clerk
	stop       context.CancelCauseFunc
	slots      registry.Map[slotKey, chan struct{}]
	deletions  registry.Map[deletionKey, *deletion]
	turns      registry.Map[string, *sync.Mutex] // by cluster, for exclusive plans
	announcing sync.Mutex
	recording  chan struct{} // has room for plansPerPush
	driving    atomic.Int32
}

// runAll drives every job at once. One that is in another's way may be free
// when that has finished, so the rest are planned again while any advances.
func (x *execution) runAll(ctx context.Context) {
	for {
		allAtOnce(x.jobs, func(j *job) {
			j.acted = false
			x.drive(ctx, j)
		})
		if ctx.Err() != nil || !slices.ContainsFunc(x.jobs, func(j *job) bool { return j.acted }) {
			return
		}
		x.regroup(ctx)
	}
}

// regroup brings the removals that stand still up to date with what their neighbours have done.
func (x *execution) regroup(ctx context.Context) {
	acted := map[string]int{} // by home
	for _, j := range where(x.jobs, func(j *job) bool { return j.acted }) {
		acted[x.home(j.target)]++
	}
	still := where(x.jobs, func(j *job) bool {
		state := j.record().State
		return acted[x.home(j.target)] > 0 && (j.hindered() || state == Held || state == Waiting)
	})
	since := x.now()
	each(where(still, (*job).hindered), func(j *job) {
		if !j.acted || acted[x.home(j.target)] > 1 {
			x.look(ctx, j, since, nil)
		}
	})
	if len(still) == 0 || ctx.Err() != nil {
		return
	}
	plans := make(map[*target]*Plan, len(x.jobs))
	for _, j := range x.jobs {
		plans[j.target] = j.plan
	}
	selected := make([]*target, len(still))
	for i, j := range still {
		selected[i] = j.target
	}
	x.latest = x.latest.at(x.survey.world(), x.now())
	x.latest.regroup(plans, selected)
	for _, j := range still {
		j.adopt(plans[j.target], x.latest.world, x.latest.now)
	}
}

// hindered is true of a job that another's end may free.
func (j *job) hindered() bool {
	state := j.record().State
	return state == Blocked || state == Deleting && len(j.runnable()) == 0 || state == Held && mayAwaitAnother(j.record())
}

// mayAwaitAnother is true of a held removal that another's end may free: a node's, or a host's.
func mayAwaitAnother(r *Removal) bool {
	return r.Node != nil || slices.ContainsFunc(r.Holds, func(h Hold) bool { return h.Kind == HoldHost })
}

func (x *execution) drive(ctx context.Context, j *job) {
	if len(j.runnable()) == 0 || j.reason != "" {
		return
	}
	x.driving.Add(1)
	defer x.finish(ctx, j)
	if !x.takeLease(ctx, j) {
		return
	}
	var turn *sync.Mutex
	defer func() {
		if turn != nil {
			turn.Unlock()
		}
	}()
	for idle, refusals := 0, 0; ctx.Err() == nil; {
		if j.plan.Exclusive && turn == nil {
			turn = x.turn(j.record().Cluster)
			x.replan(ctx, j, x.now(), nil)
		}
		steps := j.runnable()
		if len(steps) == 0 || !x.putOnRecord(ctx, j) {
			return
		}
		advanced, refused := j.absorb(x.runRound(ctx, j, steps, lullFor(steps, idle)))
		if idle++; advanced {
			idle = 0
		} else if x.mayWrite(ctx, j) {
			// Others' outcomes need not wait for this one.
			_ = x.clerk.flush(ctx)
		}
		if refused && slices.ContainsFunc(j.runnable(), func(s *Step) bool { return j.last[s.key()].err != nil }) {
			sleep(ctx, refusalPause<<refusals)
			refusals = min(refusals+1, attempts)
		}
		if j.reason != "" {
			return
		}
		if ctx.Err() == nil {
			x.replan(ctx, j, x.now(), steps)
		}
	}
	x.interrupted(ctx, j)
}

// finish tells of a job's outcome. It is pushed with the pass's report, or sooner if other jobs go on.
func (x *execution) finish(ctx context.Context, j *job) {
	outcome, others := j.outcome(), x.driving.Add(-1)
	x.progress(Event{Subject: outcome.Subject(), Message: outcome.Summary, Done: j.doneCount(), Total: j.total(), Finished: true})
	if j.yielded {
		return
	}
	if x.clerk.note(outcome); others > 0 && outcome.State.Closed() && x.mayWrite(ctx, j) {
		_ = x.clerk.flushEvery(ctx, reportSpacing) // What fails here is tried again at the end.
	}
}

// interrupted ends a job whose pass is over. After a timeout there is time to see what is left.
func (x *execution) interrupted(ctx context.Context, j *job) {
	if errors.Is(context.Cause(ctx), errTimeout) {
		look, cancel := outlast(ctx, lastLook)
		defer cancel()
		x.replan(look, j, x.now(), nil)
		return
	}
	j.reason = whyStopped(ctx, nil)
}

// whyStopped words the end of the pass, if it has ended, since that explains any error of a call that it cut short.
func whyStopped(ctx context.Context, err error) string {
	cause := cmp.Or(context.Cause(ctx), err)
	if errors.Is(cause, context.Canceled) {
		return "the run was told to stop"
	}
	return cause.Error()
}

func lullFor(steps []*Step, idle int) time.Duration {
	if slices.ContainsFunc(steps, func(s *Step) bool { return s.Target.Object != nil }) {
		return min(hubLull<<min(idle, 8), longestLull)
	}
	return longestLull
}

func (x *execution) turn(cluster string) *sync.Mutex {
	turn := x.turns.Get(cluster, func() *sync.Mutex { return &sync.Mutex{} })
	turn.Lock()
	return turn
}

// look lists again what those steps touched, or with none everything.
func (x *execution) look(ctx context.Context, j *job, since time.Time, steps []*Step) {
	each(j.target.addresses(), func(address Address) {
		touched := steps == nil || slices.ContainsFunc(steps, func(s *Step) bool {
			// Cluster API's controllers act on the cloud in our stead.
			return s.System == address || s.Target.Kind == inventory.CAPICluster || s.Target.Kind == inventory.CAPIObject
		})
		after := since
		if !touched {
			after = since.Add(-reuseListing)
		}
		x.survey.refresh(ctx, x.survey.sites[address], after, x.planner.unread)
	})
}

// replan looks, and plans on that.
func (x *execution) replan(ctx context.Context, j *job, since time.Time, steps []*Step) {
	if x.look(ctx, j, since, steps); ctx.Err() != nil {
		return // the listing was cut short, and says nothing
	}
	w, now := x.survey.world(), x.now()
	j.adopt(x.latest.at(w, now).plan(j.target), w, now)
}

// takeLease waits for the right to delete in the job's system.
func (x *execution) takeLease(ctx context.Context, j *job) bool {
	if j.lease != nil {
		return true
	}
	lease, ledger, err := x.gate.lease(ctx, x.home(j.target))
	if j.yielded = errors.Is(err, ErrLeaseTaken); j.yielded {
		j.reason = err.Error()
		return false
	} else if err != nil {
		j.reason = whyStopped(ctx, err)
		j.yielded = j.reason == errStale.Error()
		return false
	}
	j.lease = lease.Lease
	id := j.record().ID
	if stored := ledger.Removals[id]; lease.waited || !sameJSON(stored, x.ledger.Removals[id]) && !x.clerk.wrote(stored) {
		// Another run has been here since this one read the ledger.
		j.reason, j.yielded = errStale.Error(), true
		x.stop(errStale)
		return false
	}
	return true
}

// putOnRecord pushes the plan, unless all that it deletes is on record already. Deleting destroys evidence.
func (x *execution) putOnRecord(ctx context.Context, j *job) bool {
	r := j.record()
	if r.Started.IsZero() {
		r.Started = x.now()
	}
	if x.clerk.covers(*r) {
		return true
	}
	x.recording <- struct{}{}
	defer func() { <-x.recording }()
	underway := *r
	underway.State, underway.Summary = Deleting, "Being deleted."
	x.clerk.note(underway)
	if err := x.clerk.flush(ctx); err != nil {
		if !x.clerk.covers(Removal{ID: r.ID}) {
			r.Started = time.Time{}
		}
		j.reason = whyStopped(ctx, fmt.Errorf("nothing is deleted until the plan is on the reports branch: %w", err))
		return false
	}
	x.progress(Event{Subject: r.Subject(), Message: "the plan is on record", Done: j.doneCount(), Total: j.total()})
	return true
}

// mayWrite is asked before every write: is the lease held, and does Git still say the same?
func (x *execution) mayWrite(ctx context.Context, j *job) bool {
	if ctx.Err() != nil {
		return false
	}
	if err := x.gate.current(ctx, x.history.Tip.Hash, x.nextDue); err != nil {
		x.stop(err)
		return false
	}
	if err := j.lease.Held(); err != nil {
		x.stop(fmt.Errorf("the lease was lost: %w", err))
		return false
	}
	return true
}
