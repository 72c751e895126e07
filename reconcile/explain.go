package reconcile

import (
	"context"
	"net/netip"
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/reconcile/adopt"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// Explain answers a query, and writes nothing. Find returns the whole removals on record that hold a text.
func (p *Pass) Explain(ctx context.Context, query string, find func(context.Context, string) ([]record.Removal, error)) (*record.Explanation, error) {
	history, err := p.Source.History(ctx)
	if err != nil {
		return nil, err
	}
	if address, err := netip.ParseAddr(query); err == nil {
		query = address.String()
	}
	x := &record.Explanation{Query: query, Live: []record.LiveResource{}, Removals: []record.Removal{}, Problems: []string{}}
	if i := slices.IndexFunc(history.Declared, func(d spec.Declaration) bool { return d.Name() == query }); i >= 0 {
		removal, err := p.planAlone(ctx, history, without(history, i, spec.Commit{Date: p.now()}), query)
		if removal != nil {
			x.IfRemoved, x.Problems = removal, append(x.Problems, removal.Problems...)
		}
		return x, err
	}
	if slices.ContainsFunc(history.Removed, func(r spec.Removal) bool { return r.Last.Name() == query }) {
		open, err := p.planAlone(ctx, history, history, query)
		if err != nil {
			return nil, err
		} else if open != nil {
			x.Removals = append(x.Removals, *open)
		}
	} else if err := p.searchLive(ctx, history, x); err != nil {
		return nil, err
	}
	recorded, err := find(ctx, query)
	for _, r := range recorded {
		if !r.AnswersTo(query) {
			r.Steps, r.Resources = nil, lists.Where(r.Resources, func(e record.Entry) bool { return e.AnswersTo(query) })
			asked := func(remnant record.Remnant) bool {
				return slices.ContainsFunc(r.Resources, func(e record.Entry) bool { return e.Ref == remnant.Ref })
			}
			r.PossibleLeftovers, r.KeptData = lists.Where(r.PossibleLeftovers, asked), lists.Where(r.KeptData, asked)
		}
		if len(x.Removals) == 0 || x.Removals[0].ID != r.ID {
			x.Removals = append(x.Removals, r)
		}
	}
	return x, err
}

// without returns the history as it would be after a commit that removed one declaration.
func without(history *spec.History, declared int, commit spec.Commit) *spec.History {
	after, last := *history, history.Declared[declared]
	after.Declared = slices.Delete(slices.Clone(history.Declared), declared, declared+1)
	after.Removed = append(slices.Clone(history.Removed), spec.Removal{Last: last, Commit: commit})
	after.RemovedNodes = lists.Where(history.RemovedNodes, func(r spec.NodeRemoval) bool { return r.Cluster != last.Name() })
	return &after
}

// planAlone returns the plan of a cluster's removal, or nil if that was closed earlier.
func (p *Pass) planAlone(ctx context.Context, trusted, history *spec.History, cluster string) (*record.Removal, error) {
	narrowed := *p
	narrowed.Cluster = cluster
	_, report, err := narrowed.Preview(ctx, trusted, history)
	if err != nil {
		return nil, err
	}
	for _, r := range report.Removals() {
		if r.Subject() == cluster && r.State != record.Cancelled {
			return &r, nil
		}
	}
	return nil, nil
}

// searchLive looks in every cloud project and hub that a pass watches.
func (p *Pass) searchLive(ctx context.Context, history *spec.History, x *record.Explanation) error {
	ctx, cancel := withTimeout(ctx, history.Fleet)
	defer cancel()
	s, err := p.open(ctx, history)
	if err != nil {
		return err
	}
	defer s.systems.Close()
	addresses := adopt.ListToSearch(ctx, s.systems)
	planner := s.planner(history, s.targets(history), p.now())
	for _, address := range addresses {
		found, gaps := adopt.Search(planner, address, x.Query)
		x.Live, x.Problems = append(x.Live, found...), append(x.Problems, gaps...)
	}
	return nil
}
