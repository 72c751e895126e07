package execute

import (
	"context"
	"fmt"
	"slices"
	"time"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/plan"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/record"
)

// This file reads resources again: data just before it is deleted, and what was to be kept afterwards.

// dataHasChanged reports whether data that a step would take has been marked to keep, or attached, since it was listed.
func (r *round) dataHasChanged(ctx context.Context, step *order.Step) (bool, error) {
	for _, taken := range r.steps.Takes(step) {
		listed := taken.Resource
		if !listed.Kind.Traits().Data || len(taken.In.Subjects(listed, inventory.BootsFrom, inventory.Server)) > 0 {
			continue
		}
		now, err := r.executor.systems.At(taken.In.Address).Read(ctx, listed)
		if err != nil {
			return false, fmt.Errorf("%s could not be read again: %w", listed.Describe(), err)
		}
		newUser := func(link inventory.Link) bool {
			return link.Kind == inventory.Server && !slices.ContainsFunc(listed.Links, func(old inventory.Link) bool { return old.Ref == link.Ref })
		}
		if now != nil && (now.MarkedToKeep() && !listed.MarkedToKeep() || slices.ContainsFunc(now.Links, newUser)) {
			return true, nil
		}
	}
	return false, nil
}

// noteDeletes lets other jobs know what this one may delete.
func (x *executor) noteDeletes(removal record.Removal) {
	for _, entry := range removal.Resources {
		if entry.Action == record.ActionDelete {
			x.toDelete.Store(entry.Ref, true)
		}
	}
}

// checkKept stops a job if something in the cloud that its earlier plan kept has gone, and no removal of this pass meant it to.
func (x *executor) checkKept(ctx context.Context, j *job, earlier *plan.Plan) {
	home := earlier.Target.Addresses()[0]
	before, after := earlier.Snapshots[home], j.plan.Snapshots[home]
	if home.Type != record.CloudSystem || earlier.Target.Cancelled() || !before.Listed() || !after.Listed() {
		return
	}
	for _, entry := range earlier.Target.Removal.Resources {
		r := before.Get(entry.Ref)
		_, meant := x.toDelete.Load(entry.Ref)
		if entry.Action == record.ActionDelete || entry.Outcome == record.OutcomeBlocked || meant || r == nil || r.Phase == inventory.Deleting || after.Get(entry.Ref) != nil {
			continue
		}
		// A listing may have failed, or left out the contents of a load balancer.
		if now, err := x.systems.At(home).Read(ctx, r); err == nil && now == nil {
			entry.Outcome, entry.Detail = record.OutcomeLost, "it was to be kept, and has gone"
			j.lost = append(j.lost, entry)
		}
	}
}

// withLosses fails a removal that has lost what it was to keep.
func withLosses(r record.Removal, lost []record.Entry) record.Removal {
	r.Resources = append(lists.Where(r.Resources, func(e record.Entry) bool {
		return !slices.ContainsFunc(lost, func(l record.Entry) bool { return l.Ref == e.Ref })
	}), lost...)
	r.Problems = lists.Map(lost, func(e record.Entry) string {
		return fmt.Sprintf("%s %s (%s) was to be kept, and has gone", e.Kind, e.Label(), e.ID)
	})
	r.State, r.Finished = record.Failed, time.Time{}
	r.Summary = "Something else deleted what was to be kept. The next pass goes on."
	return r
}
