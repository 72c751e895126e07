package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"cmp"
	"slices"
	"time"

	"unmoor.dev/unmoor/spec"
)

// planner turns targets into plans. It is pure: the same values give the same plans.
type planner struct {
	history *spec.History
	ledger  *Ledger
	world   world
	// began is when the pass began, and now when this plan is made.
	began, now time.Time

	targets  []*target
	declared *roster
	byName   map[string]*resident // the declared
	released *roster
	// removing is every open removal of a cluster, and resting those that do not go ahead now.
	removing, resting *roster
	capped            map[string]Hold // by removal
	drift             *driftRules
	// allowed is the leftovers that go in this pass.
	allowed []*target
}

func newPlanner(history *spec.History, ledger *Ledger, targets []*target, w world, now time.Time) *planner {
	pl := &planner{history: history, ledger: ledger, targets: targets, world: w, began: now, now: now, byName: map[string]*resident{}}
	var declared []*resident
	for _, declaration := range history.Declared {
		res := &resident{name: declaration.Name(), spec: declaration.Cluster.Spec, state: Declared}
		if seen := ledger.Clusters[res.name]; slices.Equal(addressesOf(seen.Declaration.Cluster.Spec), addressesOf(res.spec)) {
			res.placement = seen.Placement
		}
		declared = append(declared, res)
		pl.byName[res.name] = res
	}
	pl.declared = newRoster(w, declared)
	pl.released = newRoster(w, pl.releasedClusters())
	pl.removing = pl.rosterOf(func(*target) bool { return true })
	pl.resting = newRoster(w, nil)
	pl.drift = newDriftRules(pl)
	return pl
}

// releasedClusters returns the clusters that were let go on purpose, and may well live on.
func (pl *planner) releasedClusters() []*resident {
	var released []*resident
	inGit := map[string]bool{}
	add := func(declaration spec.Declaration) {
		if declaration.Cluster.Spec.OnRemove == spec.OnRemoveRelease {
			released = append(released, &resident{name: declaration.Name(), spec: declaration.Cluster.Spec, state: Released})
		}
	}
	for _, removal := range pl.history.Removed {
		inGit[removal.Last.Name()] = true
		if removal.Successor == "" {
			add(removal.Last)
		}
	}
	for _, record := range pl.ledger.Removals {
		if record.State == Released && record.Memory.Rewritten && !inGit[record.Cluster] && pl.byName[record.Cluster] == nil {
			add(record.Declaration)
		}
	}
	return released
}

// rosters is every cluster that Git accounts for.
func (pl *planner) rosters() []*roster { return []*roster{pl.declared, pl.released, pl.removing} }

func (pl *planner) rosterOf(include func(*target) bool) *roster {
	var residents []*resident
	for _, t := range pl.targets {
		if t.record.Node == nil && t.cancelled == "" && len(addressesOf(t.spec())) > 0 && (t.git == nil || t.git.Successor == "") && include(t) {
			residents = append(residents, &resident{
				name: t.record.Subject(), spec: t.spec(), state: Waiting, past: pastOf(t.record), placement: t.record.Placement,
			})
		}
	}
	return newRoster(pl.world, residents)
}

// planAll plans the selected targets. The cap depends on which removals are
// real, and rule 3 on which go ahead, so each is settled by a round of its own.
func (pl *planner) planAll(selected []*target) map[*target]*Plan {
	plans := make(map[*target]*Plan, len(selected))
	pl.planInto(plans, selected)
	if pl.capped = pl.overCap(plans); len(pl.capped) > 0 {
		pl.planInto(plans, selected)
	}
	pl.respectResting(plans, selected)
	return plans
}

func (pl *planner) planInto(plans map[*target]*Plan, selected []*target) {
	for _, t := range selected {
		plans[t] = pl.plan(t)
	}
}

// respectResting plans again, around the claims of the removals that those plans leave standing.
func (pl *planner) respectResting(plans map[*target]*Plan, selected []*target) {
	pl.resting = pl.rosterOf(func(t *target) bool {
		plan := plans[t]
		return plan == nil || !plan.Removal.State.Closed() && len(plan.Steps) == 0
	})
	if len(pl.resting.residents) > 0 && len(pl.removing.residents) > 1 {
		pl.planInto(plans, selected)
	}
}

// regroup takes the targets of those plans for their older selves, and plans
// the selected ones again. They are then as the next pass would find them.
func (pl *planner) regroup(plans map[*target]*Plan, selected []*target) {
	latest := make(map[string]*target, len(plans))
	for t := range plans {
		latest[t.record.ID] = t
	}
	var open []*target
	for _, t := range pl.targets {
		if t = cmp.Or(latest[t.record.ID], t); !t.record.State.Closed() {
			open = append(open, t)
		}
	}
	pl.targets = open
	pl.removing, pl.resting = pl.rosterOf(func(*target) bool { return true }), newRoster(pl.world, nil)
	pl.planInto(plans, selected)
	pl.respectResting(plans, selected)
}

// at returns the planner for a later moment of the same pass.
func (pl *planner) at(w world, now time.Time) *planner {
	later := *pl
	later.world, later.now = w, now
	return &later
}

func (pl *planner) plan(t *target) *Plan {
	d := newDraft(pl, t)
	switch {
	case t.cancelled != "":
		return d.planCancellation()
	case t.record.Finding != nil:
		d.planCleanup()
	case t.spec().OnRemove == spec.OnRemoveRelease:
		d.close(Released, "Released: onRemove is release, so nothing is deleted.")
	case t.record.Node != nil:
		d.planNode()
	default:
		d.planCluster()
	}
	return d.conclude()
}

func (pl *planner) fleet() spec.FleetSpec { return pl.history.Fleet.Spec }

func (pl *planner) approves(token string) bool { return slices.Contains(pl.fleet().Approve, token) }

// patience is how long a finalizer may take before a person is asked.
func (pl *planner) patience() time.Duration { return pl.fleet().Timeout.Duration / 2 }
