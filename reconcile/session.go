package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"context"
	"maps"
	"slices"
	"time"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// session is one reading of the branch, the ledger and the systems, and the plans made on it.
type session struct {
	*Pass
	history *spec.History
	journal Journal
	ledger  *Ledger
	survey  *survey

	planner *planner
	// residents and jobs are the declared clusters and the removals that this run looks after.
	residents []*resident
	jobs      []*job
	projects  []ProjectRecord
	// nextDue is when the first grace period that is still running ends.
	nextDue time.Time
}

// open reads the ledger and connects to every system. Even those that this run
// does not list must be told apart, for rule 3.
func (p *Pass) open(ctx context.Context, history *spec.History) (*session, error) {
	s := &session{Pass: p, history: history, survey: newSurvey(p.Connector, p.now)}
	var err error
	if s.journal, err = p.Journal(history.Fleet); err != nil {
		return nil, err
	}
	allAtOnce([]func(){
		func() { s.survey.connect(ctx, declaredAddresses(history)) },
		func() { s.ledger, err = s.journal.Load(ctx) },
	}, func(step func()) { step() })
	if err != nil {
		s.survey.close()
		return nil, err
	}
	var addresses []Address
	for _, project := range s.ledger.Projects {
		addresses = append(addresses, project.Address)
	}
	for _, removal := range history.Removed {
		if removal.Last.Cluster.Spec.OnRemove == spec.OnRemoveRelease && removal.Successor == "" {
			addresses = append(addresses, addressesOf(removal.Last.Cluster.Spec)...)
		}
	}
	for _, t := range targetsOf(history, s.ledger, p.Dir) {
		addresses = append(addresses, t.addresses()...)
	}
	s.survey.connect(ctx, addresses)
	return s, nil
}

func declaredAddresses(history *spec.History) []Address {
	var addresses []Address
	for _, declaration := range history.Declared {
		addresses = append(addresses, addressesOf(declaration.Cluster.Spec)...)
	}
	return addresses
}

// prepare lists what this run needs to see, and plans.
func (s *session) prepare(ctx context.Context, targets []*target) {
	s.planner = newPlanner(s.history, s.ledger, targets, s.survey.world(), s.now())
	selected := where(targets, func(t *target) bool { return s.looksAfter(t.record.Cluster, t.addresses()[0]) })
	s.residents = where(s.planner.declared.residents, func(res *resident) bool { return s.looksAfter(res.name, addressesOf(res.spec)[0]) })

	s.list(ctx, selected)
	s.projects = s.inspect()
	var cleanups []*target
	for _, project := range s.projects {
		cleanups = append(cleanups, s.planner.cleanupsFor(project)...)
	}
	if len(cleanups) > 0 {
		// A finding was made on less than it takes to delete it.
		selected = append(selected, cleanups...)
		s.planner = newPlanner(s.history, s.ledger, append(targets, cleanups...), s.survey.world(), s.planner.began)
		s.list(ctx, selected)
	}
	s.planner.allowed = where(selected, func(t *target) bool {
		if t.record.Finding == nil || t.record.Finding.Type != Leftover {
			return false
		}
		byToken, byPolicy := s.planner.allows(*t.record.Finding)
		return byToken || byPolicy
	})

	plans := s.planner.planAll(selected)
	for _, t := range selected {
		j := newJob(t)
		j.adopt(plans[t], s.planner.world, s.planner.now)
		s.jobs = append(s.jobs, j)
		if r := j.record(); r.State == Waiting && !r.Due.IsZero() && (s.nextDue.IsZero() || r.Due.Before(s.nextDue)) {
			s.nextDue = r.Due
		}
	}
}

// list reads every system that the selected targets and residents need.
func (s *session) list(ctx context.Context, selected []*target) {
	acting := map[Address]bool{}
	needs := map[Address][]inventory.Kind{}
	need := func(address Address, kinds []inventory.Kind) {
		needs[address] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(needs[address], kinds))))
	}
	residents := slices.Clone(s.residents)
	for _, t := range selected {
		for _, address := range t.addresses() {
			acting[address] = true
			need(address, s.planner.kindsAt(t, address))
		}
		if t.git != nil {
			for _, name := range t.git.Added {
				if sibling := s.planner.byName[name]; sibling != nil {
					residents = append(residents, sibling)
				}
			}
		}
	}
	removalNeeds := maps.Clone(needs)
	for _, res := range residents {
		for _, side := range sides {
			if address, has := side.address(res.spec); has {
				need(address, side.rootKinds(res.spec))
			}
		}
		if etcd, declared := etcdAddress(res.spec); declared && s.Cluster == "" {
			need(etcd, []inventory.Kind{inventory.EtcdMember})
		}
	}
	for _, address := range s.watched() {
		need(address, s.planner.drift.needs(s.planner.world[address]))
		if address.Type == CloudSystem {
			need(address, sweepKinds)
		}
	}
	s.survey.connect(ctx, slices.Collect(maps.Keys(needs)))
	s.survey.share(acting)
	s.planner.world = s.survey.world()

	since := s.now()
	sites := s.survey.require(needs)
	each(sites, func(st *site) { s.survey.refresh(ctx, st, since, s.planner.unread) })
	s.planner.world, s.planner.now = s.survey.world(), s.now()
	// Later listings serve only the removals.
	s.survey.require(removalNeeds)
}

// watched returns one address for each cloud project and hub in which this run looks for drift.
func (s *session) watched() []Address {
	if s.Cluster != "" {
		return nil
	}
	seen := map[string]bool{}
	return where(sortedAddresses(s.survey.sites), func(address Address) bool {
		identity := s.identityOf(address)
		first := !seen[identity] && (address.Type == CloudSystem || address.Type == HubSystem)
		seen[identity] = seen[identity] || first
		return first && s.survey.sites[address].system != nil && s.Shard.has(identity)
	})
}
