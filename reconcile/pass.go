package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"unmoor.dev/unmoor/spec"
)

const (
	// closingTime bounds the last push once a pass is told to stop, and releaseTime what the leases add to that.
	closingTime, releaseTime = 17 * time.Second, 2 * time.Second
	// overtime is how long after its timeout a pass may still be pushing the report.
	overtime = time.Minute
)

// Pass compares the watched branch with what exists.
type Pass struct {
	Source    Source
	Connector Connector
	// Journal opens the reports branch that the fleet names.
	Journal func(spec.Fleet) (Journal, error)
	Leases  Leases
	Log     *slog.Logger

	// Dir is the fleet's folder in the repository.
	Dir string
	// Cluster, if set, narrows the pass to one cluster. So does Shard, to some projects.
	Cluster string
	Shard   Shard
	// Progress and Now are optional.
	Progress func(Event)
	Now      func() time.Time
}

// Result is a report, with what it was made from.
type Result struct {
	Report  *Report
	History *spec.History
	// Removals is this pass's removals, and the closed ones that fall to this run, by ID.
	Removals map[string]Removal
	// NextDue is when the next grace period ends, or zero.
	NextDue time.Time
}

// ErrUnknownCluster means that Git has never had a cluster of the name asked for.
var ErrUnknownCluster = errors.New("no such cluster")

func (p *Pass) now() time.Time {
	if p.Now != nil {
		return p.Now().UTC()
	}
	return time.Now().UTC()
}

// Plan shows what Apply would do, and writes nothing.
func (p *Pass) Plan(ctx context.Context) (*Result, error) {
	history, err := p.Source.History(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, history.Fleet.Spec.Timeout.Duration, errTimeout)
	defer cancel()
	s, err := p.open(ctx, history)
	if err != nil {
		return nil, err
	}
	defer s.survey.close()
	s.survey.still = true
	return s.plan(ctx, targetsOf(history, s.ledger, p.Dir))
}

func (s *session) plan(ctx context.Context, targets []*target) (*Result, error) {
	if err := s.checkCluster(targets); err != nil {
		return nil, err
	}
	s.prepare(ctx, targets)
	return s.result(nil), nil
}

func (s *session) checkCluster(targets []*target) error {
	named := func(d spec.Declaration) bool { return d.Name() == s.Cluster }
	if s.Cluster == "" || slices.ContainsFunc(s.history.Declared, named) ||
		slices.ContainsFunc(s.history.Removed, func(r spec.Removal) bool { return named(r.Last) }) ||
		slices.ContainsFunc(targets, func(t *target) bool { return t.record.Cluster == s.Cluster }) {
		return nil
	}
	return fmt.Errorf("%w: the watched branch neither declares nor removed %q", ErrUnknownCluster, s.Cluster)
}

// Apply makes one pass. When ctx ends, it finishes the calls in flight, writes
// the report and frees its leases. With an error there may still be a result.
func (p *Pass) Apply(ctx context.Context) (*Result, error) {
	closing, cancel := outlast(ctx, closingTime)
	defer cancel()
	g := &gate{source: p.Source, leases: p.Leases, log: p.Log, now: p.now, held: map[string]*holding{}}
	defer func() {
		releasing, cancel := outlast(closing, releaseTime)
		defer cancel()
		if err := g.release(releasing); err != nil {
			p.Log.Warn("a lease could not be freed, and will lapse", "error", err)
		}
	}()
	began := time.Now()
	var last *Result
	for {
		result, stale, err := p.applyOnce(ctx, closing, g, began, last)
		if result != nil {
			last = result
		}
		if err != nil || !stale {
			return last, err
		}
		p.Log.Info("starting over from the watched branch and the ledger")
	}
}

// applyOnce works from one commit of the watched branch. It is stale if it stopped because that moved.
func (p *Pass) applyOnce(ctx, closing context.Context, g *gate, began time.Time, earlier *Result) (result *Result, stale bool, err error) {
	history, err := p.Source.History(ctx)
	if err != nil {
		return nil, false, err
	}
	deadline := began.Add(history.Fleet.Spec.Timeout.Duration)
	ctx, cancel := context.WithDeadlineCause(ctx, deadline, errTimeout)
	defer cancel()
	s, err := p.open(ctx, history)
	if err != nil {
		return nil, false, err
	}
	defer s.survey.close()
	targets := targetsOf(history, s.ledger, p.Dir)
	if err := s.checkCluster(targets); err != nil {
		return nil, false, err
	}
	s.prepare(ctx, targets)
	if errors.Is(context.Cause(ctx), context.Canceled) {
		return nil, false, errors.New("stopped before anything was changed")
	}

	g.restart(s.journal, s.ledger)
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	x := &execution{session: s, latest: s.planner, gate: g, clerk: newClerk(s), stop: stop, recording: make(chan struct{}, plansPerPush)}
	s.noteRecords(x.clerk)
	x.runAll(ctx)
	stale = errors.Is(context.Cause(ctx), errStale) && time.Now().Before(deadline)

	for _, j := range s.jobs {
		if !j.yielded {
			x.clerk.note(j.outcome())
		}
	}
	s.noteProjects(x.clerk)
	result = s.result(earlier)
	result.Report.Applied = true
	if stale && every(s.jobs, func(j *job) bool { return len(j.last) == 0 }) {
		return result, true, nil // Nothing was done, and the next reading has the rest of the news too.
	}
	closing, cancel = context.WithTimeout(closing, max(time.Until(deadline), 0)+overtime)
	defer cancel()
	if err := x.clerk.flush(closing); err != nil {
		result.Report.Problems = append(result.Report.Problems, fmt.Sprintf("the report could not be pushed: %v", err))
		stale = false
	}
	return result, stale, nil
}
