package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"cmp"
	"context"
	"errors"

	"unmoor.dev/unmoor/spec"
)

// Preview plans the branch as it is, if it has a fleet yet, and as it would be
// after a merge, on one listing. The merge is only data: the timeout, the ledger
// and the addresses that are dialled are those of the branch.
func (p *Pass) Preview(ctx context.Context, base, merged *spec.History) (before, after *Report, err error) {
	trusted := cmp.Or(base, &spec.History{Fleet: spec.DefaultFleet(merged.Fleet.Metadata.Name)})
	ctx, cancel := context.WithTimeoutCause(ctx, trusted.Fleet.Spec.Timeout.Duration, errTimeout)
	defer cancel()
	s, err := p.open(ctx, trusted)
	if err != nil {
		return nil, nil, err
	}
	defer s.survey.close()
	s.survey.still = true

	// The merge goes first, since it usually needs more to be listed.
	proposed := &session{Pass: p, history: merged, journal: s.journal, ledger: s.ledger, survey: s.survey}
	targets := targetsOf(merged, s.ledger, p.Dir)
	proposed.admit(ctx, trusted, targets)
	result, err := proposed.plan(ctx, targets)
	if err != nil {
		return nil, nil, err
	}
	if base == nil {
		return nil, result.Report, nil
	}
	// The only error is that the request is the first to declare the cluster asked for.
	if asItIs, err := s.plan(ctx, targetsOf(base, s.ledger, p.Dir)); err == nil {
		before = asItIs.Report
	}
	return before, result.Report, nil
}

var errNewAddress = errors.New("only the proposed change names it, so it is not dialled before the merge")

// admit connects to what a proposed history needs and the trusted one names, and declines the rest.
func (s *session) admit(ctx context.Context, trusted *spec.History, targets []*target) {
	named := map[Address]bool{}
	for _, declaration := range trusted.Declared {
		for _, address := range everyAddress(declaration.Cluster.Spec) {
			named[address] = true
		}
	}
	var wanted []Address
	for _, t := range targets {
		wanted = append(wanted, t.addresses()...)
	}
	s.survey.connect(ctx, where(wanted, func(a Address) bool { return named[a] }))
	for _, declaration := range s.history.Declared {
		wanted = append(wanted, everyAddress(declaration.Cluster.Spec)...)
	}
	s.survey.decline(where(wanted, func(a Address) bool { return !named[a] }), errNewAddress)
}
