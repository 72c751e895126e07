package reconcile

import (
	"context"
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// manyElsewhere is how many clusters in other systems take longer to list than a second reading of Git and the ledger.
const manyElsewhere = 50

// planAhead plans only the removals, as --cluster would, if one of them can begin and most of the fleet is elsewhere.
// The rest of the pass then follows their teardown, so that its listings do not hold that up. Otherwise it plans the whole pass.
func (s *session) planAhead(ctx context.Context, history *spec.History) (*planned, error) {
	if s.ahead = s.clustersAhead(history); s.ahead != nil {
		planned, err := s.plan(ctx, history)
		if err != nil || slices.ContainsFunc(planned.plans, func(one *plan.Plan) bool { return len(one.Steps) > 0 }) {
			return planned, err
		}
		s.ahead = nil
	}
	return s.plan(ctx, history)
}

// clustersAhead returns the names of the clusters that have removals, or nil if nothing is gained by taking them first.
func (s *session) clustersAhead(history *spec.History) map[string]bool {
	names, systems, mayBegin := map[string]bool{}, map[string]bool{}, false
	for _, t := range s.selected(s.targets(history)) {
		if r := t.Removal; r.Kind() != record.OfFinding {
			names[r.Cluster], systems[s.systems.At(t.Addresses()[0]).Identity()] = true, true
			mayBegin = mayBegin || r.State == "" || r.State == record.Waiting && !r.Due.After(s.systems.Now())
		}
	}
	if !mayBegin {
		return nil
	}
	elsewhere := lists.Where(history.Declared, func(d spec.Declaration) bool {
		home := owner.Addresses(d.Cluster.Spec)[0]
		return s.looksAfter(d.Name(), home) && !systems[s.systems.At(home).Identity()]
	})
	// If no removal begins after all, its systems are listed twice.
	if len(elsewhere) < max(manyElsewhere, len(history.Declared)*3/4) {
		return nil
	}
	return names
}
