package reconcile

import (
	"context"
	"time"

	"unmoor.dev/unmoor/reconcile/plan"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// branchHold returns the hold for an apply on a branch that may only be a trial, or a zero one.
// The ledger says which branch is the fleet's. Without one, the default branch has a say.
func (s *session) branchHold(ctx context.Context, history *spec.History, here record.Watched) (record.Hold, error) {
	if !s.ledger.LastPass.IsZero() || s.pass.DefaultBranch == nil || len(s.targets(history)) == 0 {
		return plan.OtherBranch(s.ledger, here), nil
	}
	main, err := s.pass.DefaultBranch(ctx, history.Tip.Hash)
	if main == nil || err != nil {
		return record.Hold{}, err
	}
	return plan.Unmerged(s.targets(history), main, here), nil
}

// holdAll reports every open removal as held, and writes nothing, not even to the ledger.
func (s *session) holdAll(ctx context.Context, history *spec.History, hold record.Hold) (*Result, error) {
	planned, err := s.plan(ctx, history)
	if err != nil {
		return nil, err
	}
	var removals []record.Removal
	for _, one := range planned.plans {
		if r := one.Target.Removal; !one.Target.Cancelled() {
			r.State, r.Summary, r.Holds, r.Finished = record.Held, "Held, since this may not be the fleet's branch.", append([]record.Hold{hold}, r.Holds...), time.Time{}
			removals = append(removals, r)
		}
	}
	result := s.result(planned, removals)
	// None of it is this run's to tell or to wait for.
	result.Removals, result.NextDue, result.Elsewhere = nil, time.Time{}, true
	if len(removals) == 0 {
		result.Report.Problems = append(result.Report.Problems, "nothing was recorded. "+hold.Reason+" The token is "+hold.Token+".")
	}
	return result, nil
}
