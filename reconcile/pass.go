package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/parallel"
	"unmoor.dev/unmoor/reconcile/execute"
	"unmoor.dev/unmoor/reconcile/live"
	"unmoor.dev/unmoor/reconcile/plan/drift"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

const (
	// closingTime bounds the last push once a pass is told to stop, and releaseTime what the leases add to that.
	closingTime, releaseTime = 17 * time.Second, 2 * time.Second
	// overtime is how long after its timeout a pass may still be pushing the report.
	overtime = time.Minute
)

// Source is the watched branch.
type Source interface {
	// History fetches the branch and folds it.
	History(ctx context.Context) (*spec.History, error)
	execute.Branch
}

// Pass compares the watched branch with what exists.
type Pass struct {
	Source Source
	// ReadWhole is needed with a Source that recalls removals, and makes it prove them from then on.
	ReadWhole func()
	// DefaultBranch, if set, reads the fleet on the default branch, unless that is at the tip given. It may return nil.
	DefaultBranch func(ctx context.Context, tip string) (*spec.History, error)
	Connector     live.Connector
	// Journal opens the reports branch that the fleet names.
	Journal func(spec.Fleet) (execute.Journal, error)
	Leases  execute.Leases
	Log     *slog.Logger

	// Repository is the watched repository's path on its forge. It is needed only if the ledger is in another.
	Repository string
	// Dir is the fleet's folder in the repository.
	Dir string
	// Cluster, if set, narrows the pass to one cluster. So does Shard, to some projects.
	Cluster string
	Shard   Shard
	// Progress and Now are optional. Progress is called from many goroutines.
	Progress func(record.Event)
	Now      func() time.Time
}

// ErrUnknownCluster means that Git has never had a cluster of the name asked for.
var ErrUnknownCluster = errors.New("no such cluster")

func (p *Pass) now() time.Time {
	if p.Now != nil {
		return p.Now().UTC()
	}
	return time.Now().UTC()
}

func withTimeout(ctx context.Context, fleet spec.Fleet) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, fleet.Spec.Timeout.Duration, execute.ErrTimeout)
}

// Plan shows what Apply would do, and writes nothing.
func (p *Pass) Plan(ctx context.Context) (*Result, error) {
	history, err := p.Source.History(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := withTimeout(ctx, history.Fleet)
	defer cancel()
	s, err := p.open(ctx, history)
	if err != nil {
		return nil, err
	}
	defer s.systems.Close()
	s.systems.ListOnce = true
	return s.planOnly(ctx, history)
}

// Apply makes one pass. When ctx ends, it finishes the calls in flight, writes
// the report and frees its leases. With an error there may still be a result.
func (p *Pass) Apply(ctx context.Context) (*Result, error) {
	closing, cancel := parallel.Outlast(ctx, closingTime)
	defer cancel()
	gate := execute.NewGate(p.Source, p.Leases, p.Log)
	defer func() {
		releasing, cancel := parallel.Outlast(closing, releaseTime)
		defer cancel()
		if err := gate.Release(releasing); err != nil {
			p.Log.Warn("a lease could not be freed, and will lapse", "error", err)
		}
	}()
	began := time.Now()
	var last *Result
	for {
		result, again, err := p.applyOnce(ctx, closing, gate, began, last)
		last = cmp.Or(result, last)
		if err != nil || !again {
			return last, err
		}
		p.Log.Info("starting over from the watched branch and the ledger")
	}
}

// applyOnce works from one commit of the watched branch. It must be called again if it stopped because that moved,
// or if it took the removals ahead of the rest.
func (p *Pass) applyOnce(ctx, closing context.Context, gate *execute.Gate, began time.Time, earlier *Result) (result *Result, again bool, err error) {
	history, err := p.Source.History(ctx)
	if err != nil {
		return nil, false, err
	}
	deadline := began.Add(history.Fleet.Spec.Timeout.Duration)
	ctx, cancel := context.WithDeadlineCause(ctx, deadline, execute.ErrTimeout)
	defer cancel()
	s, err := p.open(ctx, history)
	if err != nil {
		return nil, false, err
	}
	defer s.systems.Close()
	watched := record.Watched{Repository: p.Repository, Branch: history.Branch, FirstCommit: s.ledger.Watched.FirstCommit}
	if s.ledger.LastPass.IsZero() && s.ledger.Lost.IsZero() {
		watched.FirstCommit = history.Tip.Hash
	}
	hold, err := s.branchHold(ctx, history, watched)
	if err != nil {
		return nil, false, err
	}
	if hold.Token != "" && !slices.Contains(history.Fleet.Spec.Approve, hold.Token) {
		result, err := s.holdAll(ctx, history, hold)
		return result, false, err
	}
	makePlans := s.plan
	if earlier == nil {
		makePlans = s.planAhead
	}
	planned, err := makePlans(ctx, history)
	if err != nil {
		return nil, false, err
	}
	if errors.Is(context.Cause(ctx), context.Canceled) {
		return nil, false, errors.New("stopped before anything was changed")
	}

	if planned.planner.Recalled(planned.plans) {
		p.ReadWhole()
		return nil, true, nil
	}

	recorder := execute.NewRecorder(s.journal, s.ledger, history, watched, s.systems.Now)
	noteClusters(recorder, planned)
	ran := execute.Execute(ctx, execute.Run{
		Planner: planned.planner, Systems: s.systems, Gate: gate, Recorder: recorder, NextDue: planned.nextDue(), Progress: p.Progress, Now: s.systems.Now,
	}, planned.plans)
	again = ran.Stale && time.Now().Before(deadline) || s.ahead != nil && ctx.Err() == nil
	planned.projects = withoutDeleted(planned.projects, ran.Removals)
	for _, project := range planned.projects {
		project.Remains = drift.RemainsAfter(project, ran.Removals, history.Fleet.Spec.Drift.Ignore)
		recorder.NoteProject(project)
	}
	result = s.result(planned, withEarlier(ran.Removals, earlier, s.ledger))
	result.Report.Applied = true
	if s.ahead != nil {
		result.Report.Problems = append(result.Report.Problems, "the pass ended before it had looked at the rest of the fleet")
	}
	if again && ran.Stale && !ran.Tried {
		return result, true, nil // Nothing was done, and the next reading has the rest of the news too.
	}
	closing, cancel = context.WithTimeout(closing, max(time.Until(deadline), 0)+overtime)
	defer cancel()
	if err := recorder.Flush(closing); err != nil {
		result.Report.Problems = append(result.Report.Problems, fmt.Sprintf("the report could not be pushed: %v", err))
		again = false
	}
	return result, again, nil
}

// noteClusters queues what the pass saw of the declared clusters, and the end of the records of the removed ones.
func noteClusters(recorder *execute.Recorder, planned *planned) {
	in := planned.planner.Input()
	for _, declaration := range planned.declared {
		recorder.NoteCluster(planned.planner.Seen(declaration))
	}
	for _, one := range planned.plans {
		removal := one.Target.Removal
		if _, recorded := in.Ledger.Clusters[removal.Cluster]; recorded && planned.planner.Declared().Named(removal.Cluster) == nil && !one.Target.Cancelled() {
			recorder.ReplaceCluster(removal)
		}
	}
}

// withoutDeleted drops the findings that those removals deleted.
func withoutDeleted(projects []record.ProjectRecord, removals []record.Removal) []record.ProjectRecord {
	deleted := map[string]bool{}
	for _, r := range removals {
		if r.Kind() == record.OfFinding && r.State == record.Deleted {
			deleted[r.Finding.Token] = true
		}
	}
	return lists.Map(projects, func(project record.ProjectRecord) record.ProjectRecord {
		project.Findings = lists.Where(project.Findings, func(f record.Finding) bool { return !deleted[f.Token] })
		return project
	})
}
