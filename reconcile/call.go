package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"context"
	"time"

	"unmoor.dev/unmoor/inventory"
)

// deletion is the last delete of a resource that was accepted in this pass.
type deletion struct {
	turn     chan struct{} // guards the rest
	by       *job
	accepted time.Time
}

type deletionKey struct {
	identity string
	ref      inventory.Ref
}

func newDeletion() *deletion { return &deletion{turn: make(chan struct{}, 1)} }

type slotKey struct {
	system Address
	kind   inventory.Kind
}

func (r *round) call(ctx context.Context, st *site, step *Step) (done, called bool, err error) {
	r.countCall(1)
	defer r.countCall(-1)
	st.calls.Add(1)
	defer st.calls.Add(-1)
	// Two removed clusters may both claim a thing. The second only waits for the first one's delete.
	var asked *deletion
	if step.Verb == inventory.Delete {
		asked = r.deletions.Get(deletionKey{st.system.Identity(), step.Target.Ref}, newDeletion)
		asked.turn <- struct{}{}
		defer func() { <-asked.turn }()
		if asked.by != r.job && asked.accepted.After(r.job.world[step.System].taken) {
			return false, false, nil
		}
	}
	slot := r.slots.Get(slotKey{step.System, step.Target.Kind}, func() chan struct{} { return make(chan struct{}, callsPerKind) })
	select {
	case slot <- struct{}{}:
		defer func() { <-slot }()
	case <-ctx.Done():
		return false, false, errNotNow
	}
	if r.now().Sub(r.job.world[step.System].taken) > pictureLife+r.job.listingTook || !r.mayWrite(ctx, r.job) {
		return false, false, errNotNow
	}
	callCtx := ctx
	if step.Verb != inventory.Drain {
		var cancel context.CancelFunc
		callCtx, cancel = outlast(ctx, callGrace)
		defer cancel()
	}
	if done, err = st.system.Do(callCtx, step.Operation); err == nil && asked != nil {
		asked.by, asked.accepted = r.job, r.now()
	}
	return done, true, err
}
