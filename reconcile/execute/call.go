package execute

import (
	"context"
	"time"

	"unmoor.dev/unmoor/internal/parallel"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/live"
	"unmoor.dev/unmoor/reconcile/plan"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/record"
)

const (
	// callsPerKind is how many calls on one kind in one system may be past the gate at once.
	callsPerKind = 16
	// callGrace is how long a call in flight may go on once the pass is told to stop.
	callGrace = 8 * time.Second
	// snapshotLife is the age past which a listing starts no more steps, beyond the time that the listings took.
	snapshotLife = time.Minute
)

// deletion is the last delete of a resource that was accepted in this pass.
type deletion struct {
	turn     chan struct{} // guards the rest
	by       string        // the removal's ID
	accepted time.Time
}

type deletionKey struct {
	identity string
	ref      inventory.Ref
}

type slotKey struct {
	system record.Address
	kind   inventory.Kind
}

// call is the only place where anything is written to a cloud, a hub or etcd.
func (r *round) call(ctx context.Context, system *live.Connection, step *order.Step) (done, called bool, err error) {
	x, id := r.executor, r.plan.Target.Removal.ID
	r.calling.Add(1)
	defer r.endCall()
	defer system.Queue()()
	// Two removed clusters may both claim a thing. The second only waits for the first one's delete.
	var asked *deletion
	if step.Verb == inventory.Delete {
		asked = x.deletions.Get(deletionKey{system.Identity(), step.Target.Ref}, func() *deletion { return &deletion{turn: make(chan struct{}, 1)} })
		asked.turn <- struct{}{}
		defer func() { <-asked.turn }()
		if asked.by != id && asked.accepted.After(r.plan.Snapshots[step.System].Taken) {
			return false, false, nil
		}
	}
	slot := x.slots.Get(slotKey{step.System, step.Target.Kind}, func() chan struct{} { return make(chan struct{}, callsPerKind) })
	select {
	case slot <- struct{}{}:
		defer func() { <-slot }()
	case <-ctx.Done():
		return false, false, errNotNow
	}
	changed, err := r.dataHasChanged(ctx, step)
	if err != nil && ctx.Err() == nil {
		return false, false, err
	}
	if changed || tooOld(r.plan, step.System, x.now()) || x.mayWrite(ctx, r.lease) != nil {
		return false, false, errNotNow
	}
	// A retry may come minutes after the first attempt, so each asks again.
	op := step.Operation
	op.Check = func(context.Context) error {
		if x.mayWrite(ctx, r.lease) != nil {
			return errNotNow
		}
		return nil
	}
	callCtx := ctx
	if step.Verb != inventory.Drain {
		var cancel context.CancelFunc
		callCtx, cancel = parallel.Outlast(ctx, callGrace)
		defer cancel()
	}
	done, err = system.Do(callCtx, op)
	if err == nil && asked != nil {
		asked.by, asked.accepted = id, x.now()
	}
	return done, true, err
}

func (r *round) endCall() {
	select {
	case r.callEnded <- struct{}{}:
	default:
	}
	r.calling.Add(-1)
}

// tooOld reports whether a plan's snapshot of a system may no longer start a step.
func tooOld(p *plan.Plan, system record.Address, now time.Time) bool {
	var listingTook time.Duration
	for _, address := range p.Target.Addresses() {
		if s := p.Snapshots[address]; s.Listed() {
			listingTook = max(listingTook, p.Made.Sub(s.Taken))
		}
	}
	return now.Sub(p.Snapshots[system].Taken) > snapshotLife+listingTook
}
