package reconcile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/parallel"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/execute"
	"unmoor.dev/unmoor/reconcile/live"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan"
	"unmoor.dev/unmoor/reconcile/plan/drift"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// session is a pass's connections, and the ledger as it read it.
type session struct {
	pass    *Pass
	systems *live.Systems
	journal execute.Journal
	ledger  *record.Ledger
	// neighbours is the addresses that only other fleets name. They are told apart, but not watched.
	neighbours []record.Address
	// ahead, if set, narrows it to those clusters. See planAhead.
	ahead map[string]bool
}

// planned is the plans for one history.
type planned struct {
	planner *plan.Planner
	// declared, plans and projects are the part of the fleet that this run looks after.
	declared []spec.Declaration
	plans    []*plan.Plan
	projects []record.ProjectRecord
}

// open reads the ledger and connects to every system. Even those that this run
// does not list must be told apart, for rule 3. The caller closes the systems.
func (p *Pass) open(ctx context.Context, history *spec.History) (*session, error) {
	journal, err := p.Journal(history.Fleet)
	if err != nil {
		return nil, err
	}
	s := &session{pass: p, systems: live.NewSystems(p.Connector, p.now), journal: journal}
	parallel.All([]func(){
		func() { s.systems.Connect(ctx, owner.DeclaredAddresses(history.Declared)) },
		func() { s.ledger, err = journal.Load(ctx) },
	}, func(step func()) { step() })
	if err != nil {
		s.systems.Close()
		return nil, err
	}
	addresses := lists.Map(history.Fleet.Spec.Drift.Expire, drift.ExpiryAddress)
	for _, project := range s.ledger.Projects {
		addresses = append(addresses, project.Address)
	}
	for _, removal := range history.Removed {
		if removal.Last.Cluster.Spec.OnRemove == spec.OnRemoveRelease && removal.Successor == "" {
			addresses = append(addresses, owner.Addresses(removal.Last.Cluster.Spec)...)
		}
	}
	for _, t := range s.targets(history) {
		addresses = append(addresses, t.Addresses()...)
	}
	s.systems.Connect(ctx, addresses)
	s.neighbours = lists.Where(owner.DeclaredAddresses(history.Neighbours), func(a record.Address) bool { return s.systems.At(a) == nil })
	s.systems.Connect(ctx, s.neighbours)
	return s, nil
}

func (s *session) targets(history *spec.History) []*plan.Target {
	return plan.Targets(history, s.ledger, s.pass.Dir)
}

// planner returns one that works from the latest snapshots.
func (s *session) planner(history *spec.History, targets []*plan.Target, began time.Time) *plan.Planner {
	return plan.New(plan.Input{History: history, Ledger: s.ledger, Targets: targets, Snapshots: s.systems.Snapshots(), Began: began, Now: s.systems.Now()})
}

func (s *session) planOnly(ctx context.Context, history *spec.History) (*Result, error) {
	planned, err := s.plan(ctx, history)
	if err != nil {
		return nil, err
	}
	return s.result(planned, lists.Map(planned.plans, func(one *plan.Plan) record.Removal {
		removal, _ := one.Verify()
		return removal
	})), nil
}

// plan lists what this run needs to see, looks for drift, and plans.
func (s *session) plan(ctx context.Context, history *spec.History) (*planned, error) {
	targets, began := s.targets(history), s.systems.Now()
	if err := checkCluster(s.pass.Cluster, history, targets); err != nil {
		return nil, err
	}
	declared := lists.Where(history.Declared, func(d spec.Declaration) bool { return s.looksAfter(d.Name(), owner.Addresses(d.Cluster.Spec)[0]) })
	planner := s.list(ctx, s.planner(history, targets, began), declared, s.selected(targets))
	projects := s.findDrift(planner)
	if all := planner.WithCleanups(projects); !slices.Equal(all, targets) {
		// A finding was made on less than it takes to delete it.
		added := len(all) > len(targets)
		targets, planner = all, s.planner(history, all, began)
		if added {
			planner = s.list(ctx, planner, declared, s.selected(targets))
		}
	}
	plans, planner := planner.Plans(s.selected(targets))
	return &planned{planner: planner, declared: declared, plans: plans, projects: projects}, nil
}

func checkCluster(name string, history *spec.History, targets []*plan.Target) error {
	if name == "" ||
		slices.ContainsFunc(history.Declared, func(d spec.Declaration) bool { return d.Name() == name }) ||
		slices.ContainsFunc(history.Removed, func(r spec.Removal) bool { return r.Last.Name() == name }) ||
		slices.ContainsFunc(targets, func(t *plan.Target) bool { return t.Removal.Cluster == name }) {
		return nil
	}
	return fmt.Errorf("%w: the watched branch neither declares nor removed %q", ErrUnknownCluster, name)
}

// list reads every system that those clusters and targets need, and returns the planner for what it read.
func (s *session) list(ctx context.Context, planner *plan.Planner, declared []spec.Declaration, targets []*plan.Target) *plan.Planner {
	toRemove := planner.NeedsToRemove(targets)
	needs := maps.Clone(toRemove)
	clusters := lists.Map(declared, func(d spec.Declaration) *owner.Cluster { return planner.Declared().Named(d.Name()) })
	compared := planner.Compared(targets)
	for _, cluster := range compared {
		if address, has := owner.CAPISide.Address(cluster.Spec); has {
			needs.Add(address, owner.CAPISide.Needs(cluster.Spec)...)
		}
	}
	for _, cluster := range append(clusters, compared...) {
		for _, side := range owner.Sides {
			if address, has := side.Address(cluster.Spec); has {
				needs.Add(address, side.RootNeeds(cluster.Spec)...)
			}
		}
		if etcd, has := owner.EtcdAddress(cluster.Spec); has && !s.narrowed() {
			needs.Add(etcd, inventory.EtcdMember)
		}
	}
	for address, kinds := range planner.NeedsToFindClusters(targets) {
		needs.Add(address, kinds...)
	}
	for _, address := range s.watched() {
		needs.Add(address, planner.NeedsToFindDrift(address)...)
	}
	addresses := slices.Collect(maps.Keys(needs))
	s.systems.Connect(ctx, addresses)
	s.systems.Share(slices.Collect(maps.Keys(toRemove)))
	s.systems.Require(needs)
	s.systems.List(ctx, addresses, planner.At(s.systems.Snapshots(), s.systems.Now()).Unread)
	// Later listings serve only the removals.
	s.systems.Require(toRemove)
	return planner.Listed(s.systems.Snapshots(), s.systems.Now())
}

// findDrift returns each watched system with its findings. What cannot be seen now stays as it was.
func (s *session) findDrift(planner *plan.Planner) []record.ProjectRecord {
	in := planner.Input()
	var projects []record.ProjectRecord
	seen := map[string]bool{}
	for _, address := range s.watched() {
		project, gaps := planner.Findings(address)
		if len(gaps) > 0 {
			s.pass.Log.Warn("drift is not looked for in a system that was not seen whole", "cause", gaps[0])
		}
		projects, seen[project.Identity] = append(projects, project), true
	}
	for _, identity := range slices.Sorted(maps.Keys(s.ledger.Projects)) {
		project := s.ledger.Projects[identity]
		// Taking its entry out of clouds.yaml or the kubeconfig is how a system stops being watched.
		err := in.Snapshots[project.Address].Err
		if err != nil && !errors.Is(err, inventory.ErrNotConfigured) && !seen[identity] && !s.narrowed() && s.pass.Shard.has(identity) {
			s.pass.Log.Warn("drift is not looked for in a system that cannot be reached", "cause", err)
			project.Findings = drift.Dated(project.Findings, project.Findings, in.History.Fleet.Spec.Drift.Ignore, in.Now)
			project.Problems = []string{"cannot be reached"}
			projects = append(projects, project)
		}
	}
	return projects
}

// nextDue is when the first waiting removal comes due, or zero.
func (p *planned) nextDue() time.Time {
	var next time.Time
	for _, one := range p.plans {
		if r := one.Target.Removal; r.State == record.Waiting && !r.Due.IsZero() && (next.IsZero() || r.Due.Before(next)) {
			next = r.Due
		}
	}
	return next
}
