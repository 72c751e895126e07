package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"slices"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// policyCap is how many findings drift.delete may take in one system in one pass.
const policyCap = 10

// allows reports whether a token or the drift policy stands in for Git's removal.
func (pl *planner) allows(f Finding) (byToken, byPolicy bool) {
	drift := pl.fleet().Drift
	if f.Type == Missing || slices.Contains(drift.Ignore, f.Token) {
		return false, false
	}
	ripe := pl.now.Sub(f.FirstSeen) >= drift.MinAge.Duration
	return pl.approves(f.Token), f.Proposable && f.Sighted && ripe && slices.Contains(drift.Delete, spec.LeftoverKind(f.Kind))
}

// due returns the findings in one system that may go now. The policy leaves what
// something that stays still needs, and takes users before what they use.
func (pl *planner) due(project ProjectRecord) []Finding {
	p := pl.world[project.Address]
	var approved, ripe []Finding
	for _, f := range project.Findings {
		if byToken, byPolicy := pl.allows(f); byToken {
			approved = append(approved, f)
		} else if byPolicy {
			ripe = append(ripe, f)
		}
	}
	if len(ripe) > 0 && p.address.Type == CloudSystem {
		v := judgeAlone(p, liveLeftovers(p, slices.Concat(approved, ripe)))
		ripe = where(ripe, func(f Finding) bool { return v.going(p.Get(f.Ref)) })
		slices.SortStableFunc(ripe, func(a, b Finding) int { return slices.Index(sweepKinds, a.Kind) - slices.Index(sweepKinds, b.Kind) })
	}
	return append(approved, ripe[:min(len(ripe), policyCap)]...)
}

// cleanupsFor returns targets for the findings that may go and have none yet.
// One that has a target already lends it this pass's evidence.
func (pl *planner) cleanupsFor(project ProjectRecord) []*target {
	open := map[string]*target{}
	for _, t := range pl.targets {
		open[t.record.ID] = t
	}
	var targets []*target
	for _, f := range pl.due(project) {
		id := newID(pl.ledger, true, pl.history.Fleet.Metadata.Name, f.Token)
		if t := open[id]; t != nil {
			t.record.Finding = &f
			continue
		}
		record := Removal{ID: id, Finding: &f, Memory: Memory{System: project.Address}}
		if f.Adopt != nil {
			record.Declaration.Cluster = *f.Adopt
			record.Declaration.Cluster.Spec.OnRemove = spec.OnRemoveDelete
		}
		if res := pl.byName[f.Cluster]; res != nil {
			record.Cluster = res.name
			record.Memory.System, _ = etcdAddress(res.spec)
			record.Declaration.Cluster.Spec.OpenStack = res.spec.OpenStack
		}
		targets = append(targets, &target{record: record})
	}
	return targets
}

// planCleanup plans the deletion of a finding.
func (d *draft) planCleanup() {
	f := *d.record.Finding
	byToken, byPolicy := d.allows(f)
	p := d.world[d.record.Memory.System]
	kinds := append(d.drift.needs(p), f.Kind)
	switch f.Type {
	case Undeclared:
		d.planUndeclared(p, byToken)
		return
	case StaleMember:
		if kinds = []inventory.Kind{f.Kind}; d.byName[f.Cluster] == nil {
			d.close(Cancelled, "Its cluster is no longer declared.")
			return
		}
	}
	gaps := p.gaps(kinds)
	if len(gaps) > 0 && !byToken && !slices.Contains(d.fleet().Drift.Delete, spec.LeftoverKind(f.Kind)) {
		d.close(Cancelled, "It is no longer approved.")
		return
	}
	if d.problems = gaps; len(gaps) > 0 || !d.whole(cloudSide) {
		return
	}
	switch r := p.Get(f.Ref); {
	case r == nil:
	case r.Phase == inventory.Deleting && r.Object == nil && d.started():
		d.entries, d.steps = d.record.Resources, []*Step{newStep(p, Await, r)}
	case !d.stillDrift(p, f):
		d.close(Cancelled, "It has changed, or is in use again.")
	case !byToken && !byPolicy:
		d.close(Cancelled, "It is no longer approved.")
	case f.Type == StaleMember:
		d.entries = append(d.entries, entryFor(r, ActionDelete, f.Reason))
		d.steps, d.exclusive = []*Step{newStep(p, inventory.Delete, r)}, true
		if !r.Etcd.Learner && !keepsQuorum(p, r) {
			d.refuse(HoldQuorum, quorumReason(r))
		}
	case r.Object != nil:
		d.planHubLeftover(p, r)
	default:
		d.planLeftover(p, r)
	}
}

// planUndeclared plans the teardown of a cluster that Git never had, as if it had been removed.
func (d *draft) planUndeclared(p *picture, approved bool) {
	f := d.record.Finding
	switch {
	case !approved:
		d.close(Cancelled, "It is no longer approved.")
	case p.identity != "" && f.Token != undeclaredToken(p.identity, f.Ref, d.target.spec()):
		d.close(Cancelled, "Its token is for another cluster or project.")
	default:
		d.planCluster()
	}
}

// stillDrift checks a finding against the live picture; the ledger's word is not enough.
func (d *draft) stillDrift(p *picture, f Finding) bool {
	var findings []Finding
	if f.Type == StaleMember {
		findings, _ = d.staleMembers(d.byName[f.Cluster])
	} else {
		findings, _ = d.drift.on(p)
	}
	return slices.ContainsFunc(findings, func(live Finding) bool { return live.Ref == f.Ref && live.Token == f.Token })
}

// planHubLeftover deletes an add-on or work. With no ManagedCluster, no agent will finish it.
func (d *draft) planHubLeftover(p *picture, r *inventory.Resource) {
	d.entries = append(d.entries, entryFor(r, ActionDelete, d.record.Finding.Reason))
	t := &detachment{draft: d, hub: newEstate(p, past{}), name: clusterOf(r), machinesFirst: true}
	if d.overdue(r, d.patience()) && len(t.strippable(r)) == 0 {
		d.stuck = append(d.stuck, describeStuck(r)+" is still terminating")
		return
	}
	d.steps = t.remove([]*inventory.Resource{r})
}

func liveLeftovers(p *picture, findings []Finding) []*inventory.Resource {
	var live []*inventory.Resource
	for _, f := range findings {
		if r := p.Get(f.Ref); r != nil && f.Type == Leftover {
			live = append(live, r)
		}
	}
	return live
}

// claimLeftover claims a leftover with its parts, and the router interfaces that hold it.
func (e *estate) claimLeftover(r *inventory.Resource, reason string) {
	e.claim(r, made, reason)
	e.claimParts(r)
	for _, end := range append(e.Subjects(r, inventory.PartOf, inventory.Subnet), r) {
		e.claimAll(e.Subjects(end, inventory.Uses, inventory.RouterInterface), "attaches "+describe(end))
	}
}

// judgeAlone says which of some leftovers could go, if nothing else did.
func judgeAlone(p *picture, leftovers []*inventory.Resource) *verdict {
	e := newEstate(p, past{})
	for _, r := range leftovers {
		e.claimLeftover(r, "")
	}
	return judge(e, keepPolicy{rival: func(*claim) fate { return fate{} }})
}

// planLeftover judges a leftover together with the others that go in this pass,
// so that they do not block each other, and keeps the steps that are its own.
func (d *draft) planLeftover(p *picture, r *inventory.Resource) {
	var together []Finding
	for _, t := range d.allowed {
		together = append(together, *t.record.Finding)
	}
	others := where(liveLeftovers(p, together), func(other *inventory.Resource) bool { return other != r })
	e := newEstate(p, past{})
	// An interface is deleted once: with its router, if that goes too.
	for _, router := range only(others, inventory.Router) {
		e.claimLeftover(router, "")
	}
	from := len(e.claims)
	e.claimLeftover(r, d.record.Finding.Reason)
	to := len(e.claims)
	for _, other := range others {
		e.claimLeftover(other, "")
	}
	s := newSweep(judge(e, d.policy(p)), nil)
	d.entries = s.entries()[from:to]
	e.claims = e.claims[from:to]
	d.note(s.verdict)
	mine := func(step *Step) bool {
		return slices.ContainsFunc(e.claims, func(c *claim) bool { return c.Ref == step.Target.Ref })
	}
	d.steps = where(s.steps, mine)
	for _, step := range d.steps {
		step.Later = !every(step.After, mine)
	}
}
