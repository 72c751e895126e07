package reconcile

import (
	"cmp"
	"context"
	"errors"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

var errNewAddress = errors.New("only the proposed change names it, so it is not dialled before the merge")

// Preview plans the branch as it is, if it has a fleet yet, and as it would be
// after a merge, on one listing. The merge is only data: the timeout, the ledger
// and the addresses that are dialled are those of the branch.
func (p *Pass) Preview(ctx context.Context, base, merged *spec.History) (before, after *record.Report, err error) {
	trusted := cmp.Or(base, &spec.History{Fleet: spec.DefaultFleet(merged.Fleet.Metadata.Name)})
	ctx, cancel := withTimeout(ctx, trusted.Fleet)
	defer cancel()
	s, err := p.open(ctx, trusted)
	if err != nil {
		return nil, nil, err
	}
	defer s.systems.Close()
	s.systems.ListOnce = true

	// The merge goes first, since it usually needs more to be listed.
	s.connectTrusted(ctx, trusted, merged)
	result, err := s.planOnly(ctx, merged)
	if err != nil {
		return nil, nil, err
	}
	if base == nil {
		return nil, result.Report, nil
	}
	// The only error is that the request is the first to declare the cluster asked for.
	if asItIs, err := s.planOnly(ctx, base); err == nil {
		before = asItIs.Report
	}
	return before, result.Report, nil
}

// connectTrusted connects to what a proposed history needs and the trusted one names, and declines the rest.
func (s *session) connectTrusted(ctx context.Context, trusted, proposed *spec.History) {
	named := map[record.Address]bool{}
	for _, declaration := range trusted.Declared {
		for _, address := range owner.EveryAddress(declaration.Cluster.Spec) {
			named[address] = true
		}
	}
	var wanted []record.Address
	for _, t := range s.targets(proposed) {
		wanted = append(wanted, t.Addresses()...)
	}
	s.systems.Connect(ctx, lists.Where(wanted, func(a record.Address) bool { return named[a] }))
	for _, declaration := range proposed.Declared {
		wanted = append(wanted, owner.EveryAddress(declaration.Cluster.Spec)...)
	}
	s.systems.Decline(lists.Where(wanted, func(a record.Address) bool { return !named[a] }), errNewAddress)
}
