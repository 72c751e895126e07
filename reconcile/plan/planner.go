package plan

import (
	"cmp"
	"slices"
	"time"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/drift"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/plan/verify"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// Input is all that plans are made from. Nothing in it is changed.
type Input struct {
	History   *spec.History
	Ledger    *record.Ledger
	Targets   []*Target
	Snapshots owner.Snapshots
	// Began is when the pass began, and Now when these plans are made.
	Began, Now time.Time
}

// Planner is an Input with what follows from it for every plan. It never changes, so it is safe for concurrent use.
type Planner struct {
	in Input
	// declared, released and removed are the clusters that Git accounts for; removed has those with an open removal.
	declared, released, removed *owner.Group
	// neighbours is what the repository's other fleets declare. They are among the released too.
	neighbours *owner.Group
	// dropped is what the repository's other fleets have stopped declaring. Only their ledgers say what became of it.
	dropped *owner.Group
	// handedOver is the removals under hold or release whose infrastructure another name was declared with.
	handedOver []spec.Removal
	// succeeded has all removals that have a successor, by its name.
	succeeded  map[string][]spec.Removal
	keptBefore map[string]bool
	// byLabel has the declared names by their first labels, and removedBy the removed ones by their commits.
	byLabel, removedBy map[string][]string
	// disks has the declared clusters on whose servers a pass has seen a volume, by its ID.
	disks map[string][]string
	// releasedNodes is by cluster.
	releasedNodes map[string][]record.Removal
	drift         *drift.Finder
	// named has what each target's objects of Cluster API name, by its ID. Later listings may not have them.
	named map[string][]string

	// The rest depends on the other plans. Plans settles it.
	// waiting is the removed clusters that do not go ahead now.
	waiting *owner.Group
	// capped is the shared hold of each removal that is one of too many, by its ID.
	capped map[string]capHold
	// leftovers is the findings that may be deleted in this pass.
	leftovers []record.Finding
}

// Plan is one removal, and the steps that remain of it.
type Plan struct {
	// Target has the removal's record as this plan leaves it.
	Target *Target
	Steps  []*order.Step
	// Exclusive is set when no other removal in the cluster may act at the same time.
	Exclusive bool
	// Snapshots and Made are what it was made on, and when.
	Snapshots owner.Snapshots
	Made      time.Time

	// The last check needs these too.
	fleet           spec.FleetSpec
	others, dropped owner.Groups
}

// Verify returns the plan's record and, if it passes the last check, its steps. Otherwise the removal fails.
func (p *Plan) Verify() (record.Removal, verify.Steps) {
	removal := p.Target.Removal
	steps, err := verify.Verify(verify.Input{Removal: removal, Steps: p.Steps, Snapshots: p.Snapshots, Fleet: p.fleet, Others: p.others, Dropped: p.dropped, Now: p.Made})
	if err != nil {
		removal.State, removal.Problems = record.Failed, []string{err.Error()}
		removal.Summary = "Nothing more is deleted, since the plan was not safe. That is a fault in unmoor."
	}
	return removal, steps
}

// New returns the planner for an input.
func New(in Input) *Planner {
	p := &Planner{
		in:       in,
		declared: owner.NewGroup(in.Snapshots, declaredClusters(in.History, in.Ledger, in.Snapshots)),
		named:    map[string][]string{},
		waiting:  owner.NewGroup(in.Snapshots, nil),
	}
	for _, t := range in.Targets {
		p.named[t.Removal.ID] = namedOnHub(in.Snapshots, t.spec())
	}
	p.removed = p.removedGroup(in.Targets)
	p.released = owner.NewGroup(in.Snapshots, releasedClusters(in.History, in.Ledger, in.Snapshots, p.declared))
	p.neighbours = owner.NewGroup(in.Snapshots, lists.Map(in.History.Neighbours, neighbour))
	p.dropped = owner.NewGroup(in.Snapshots, lists.Map(in.History.NeighboursRemoved, neighbour))
	p.handedOver, p.succeeded = handedOver(in.History), bySuccessor(in.History)
	p.disks = disksOnRecord(in.History.Declared, in.Ledger)
	p.byLabel, p.removedBy = byFirstLabel(in.History.Declared), byCommit(in.History)
	p.keptBefore, p.releasedNodes = keptBefore(in.Ledger), releasedNodes(in.Ledger)
	p.drift = drift.NewFinder(in.History, in.Ledger, in.Snapshots, p.declared, owner.Groups{p.released, p.removed, p.dropped}, findingsOf(in.Targets))
	return p
}

// At returns the planner for a later moment of the same pass.
func (p *Planner) At(snapshots owner.Snapshots, now time.Time) *Planner {
	later := *p
	later.in.Snapshots, later.in.Now = snapshots, now
	return &later
}

// Listed is At for the first listing, in which the hubs tell more of the clusters that Cluster API has made in a cloud.
func (p *Planner) Listed(snapshots owner.Snapshots, now time.Time) *Planner {
	later := p.At(snapshots, now)
	if slices.ContainsFunc(snapshots.Addresses(), func(address record.Address) bool {
		return address.Type == record.HubSystem && snapshots[address].Listed() && p.hasCAPI(snapshots[address])
	}) {
		return New(later.in)
	}
	return later
}

// hasCAPI reports whether a hub has Clusters of Cluster API, or is said to by Git or the ledger.
func (p *Planner) hasCAPI(hub *owner.Snapshot) bool {
	return len(hub.OfKind(inventory.CAPICluster))+len(p.in.Ledger.Projects[hub.Identity].Undeclared) > 0 ||
		slices.ContainsFunc(p.declared.In(hub.Identity), func(at owner.Location) bool { return at.Side == owner.CAPISide })
}

// Input returns what the planner works from.
func (p *Planner) Input() Input { return p.in }

// Declared returns the clusters that Git declares.
func (p *Planner) Declared() *owner.Group { return p.declared }

// Released returns the clusters that were let go on purpose, and may well live on.
func (p *Planner) Released() *owner.Group { return p.released }

// Removed returns the clusters that have an open removal.
func (p *Planner) Removed() *owner.Group { return p.removed }

func (p *Planner) groups() owner.Groups { return owner.Groups{p.declared, p.released, p.removed} }

// keepLists has those of other fleets' removed clusters too, which may be held or released there.
func (p *Planner) keepLists(s *owner.Snapshot) []string {
	return append(p.groups(), p.dropped).KeepLists(s)
}

func (p *Planner) fleet() spec.FleetSpec { return p.in.History.Fleet.Spec }

// Plans returns a plan for each of the selected targets, and the planner that makes any of them again.
// The cap depends on which removals are real, and rule 3 on which go ahead, so each is settled from the plans before.
func (p *Planner) Plans(selected []*Target) ([]*Plan, *Planner) {
	next := *p
	next.leftovers = lists.Where(findingsOf(selected), func(f record.Finding) bool {
		return f.Type == record.Leftover && permissionFor(p.fleet(), f, p.in.Now) != notPermitted
	})
	plans := lists.Map(selected, next.Plan)
	next.capped = capHolds(p.in, plans)
	if len(next.capped) > 0 {
		plans = lists.Map(selected, next.Plan)
	}
	return next.aroundWaiting(selected, plans, nil)
}

// PlansAgain plans the selected targets once more, after the other removals of the pass have moved on to
// those plans. They are then as the next pass would find them.
func (p *Planner) PlansAgain(selected []*Target, others []*Plan) ([]*Plan, *Planner) {
	latest := map[string]*Target{}
	for _, t := range slices.Concat(selected, lists.Map(others, func(plan *Plan) *Target { return plan.Target })) {
		latest[t.Removal.ID] = t
	}
	next := *p
	next.in.Targets = lists.Where(
		lists.Map(p.in.Targets, func(t *Target) *Target { return cmp.Or(latest[t.Removal.ID], t) }),
		func(t *Target) bool { return !t.Removal.State.Closed() })
	next.removed, next.waiting = p.removedGroup(next.in.Targets), owner.NewGroup(p.in.Snapshots, nil)
	return next.aroundWaiting(selected, lists.Map(selected, next.Plan), others)
}

// aroundWaiting plans again, now respecting the claims of the removals that stand still by those plans.
func (p *Planner) aroundWaiting(selected []*Target, plans, others []*Plan) ([]*Plan, *Planner) {
	goesAhead := map[string]bool{}
	for _, plan := range slices.Concat(plans, others) {
		goesAhead[plan.Target.Removal.ID] = plan.Target.Removal.State.Closed() || len(plan.Steps) > 0
	}
	next := *p
	next.waiting = p.removedGroup(lists.Where(p.in.Targets, func(t *Target) bool { return !goesAhead[t.Removal.ID] }))
	if len(next.waiting.Clusters) > 0 && len(next.removed.Clusters) > 1 {
		plans = lists.Map(selected, next.Plan)
	}
	return plans, &next
}

// Plan makes one target's plan.
func (p *Planner) Plan(t *Target) *Plan {
	var plan *Plan
	if t.Cancelled() {
		plan = planCancellation(newDraft(t, p.in), p.capped)
	} else {
		d := p.draft(t)
		checkWitnesses(p, d)
		holdIfWanted(d)
		plan = conclude(d, p.capped)
	}
	plan.fleet, plan.others, plan.dropped = p.fleet(), owner.Groups{p.declared, p.released, p.waiting}, owner.Groups{p.dropped}
	return plan
}

// draft works out what a target's declaration would delete, and what holds that.
func (p *Planner) draft(t *Target) *draft {
	d := newDraft(t, p.in)
	switch kind := t.Removal.Kind(); {
	case kind == record.OfFinding:
		planCleanup(p, d)
	case t.spec().OnRemove == spec.OnRemoveRelease:
		d.setState(record.Released, "Released: onRemove is release, so nothing is deleted.")
	case kind == record.OfNode:
		planNode(p, d)
	default:
		planCluster(p, d)
	}
	return d
}
