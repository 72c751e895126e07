package order

import (
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/decide"
	"unmoor.dev/unmoor/reconcile/record"
)

// Sweep is the steps that carry out the decisions on a cluster's claims in a cloud.
type Sweep struct {
	Steps []*Step

	decisions *decide.Decisions
	claims    *owner.Claims
	// stepOf is the step that removes a resource, itself or by a cascade.
	stepOf  map[inventory.Ref]*Step
	takenBy map[inventory.Ref]*Step
	// guards are steps that must be over before any cascade starts.
	guards map[*Step]bool
}

// ManagerDelete is a provisioner's own delete, and what it takes.
type ManagerDelete struct {
	Step  *Step
	Takes []*inventory.Resource
	// Spares is the volumes that a janitor would take too, unless they are marked first.
	Spares []*inventory.Resource
	// Retries is set for a controller that keeps trying, and so need not wait for its blockers.
	Retries bool
}

// NewSweep orders the steps around the managers' deletes, which it does not add to Steps.
func NewSweep(decisions *decide.Decisions, deletes []ManagerDelete) *Sweep {
	s := &Sweep{
		decisions: decisions, claims: decisions.Claims,
		stepOf: map[inventory.Ref]*Step{}, takenBy: map[inventory.Ref]*Step{}, guards: map[*Step]bool{},
	}
	for _, d := range deletes {
		s.stepOf[d.Step.Target.Ref] = d.Step
		for _, r := range d.Takes {
			if !tripsManagers(r) || d.Retries {
				s.takenBy[r.Ref] = d.Step
			}
		}
	}
	for _, r := range decisions.Going() {
		s.remover(r)
	}
	for _, claim := range s.claims.List {
		s.order(claim)
	}
	for _, d := range deletes {
		for _, volume := range d.Spares {
			mark := s.add(inventory.Mark, volume)
			mark.Tag = owner.JanitorKeepMark
			s.guard(mark, d.Step.Target)
		}
	}
	if len(deletes) > 0 {
		s.yieldTo(deletes)
	}
	return s
}

// tripsManagers is true of what Heat and Magnum give up on, and so goes first: a load balancer,
// which is slow, and a server in error, from which no volume can be detached.
func tripsManagers(r *inventory.Resource) bool {
	return r.Kind == inventory.LoadBalancer || r.Kind == inventory.Server && r.Phase == inventory.Broken
}

func (s *Sweep) add(verb inventory.Verb, r *inventory.Resource) *Step {
	step := NewStep(s.claims.Snapshot, verb, r)
	s.Steps = append(s.Steps, step)
	return step
}

// remover returns the step that removes r, and adds one if no cascade does.
func (s *Sweep) remover(r *inventory.Resource) *Step {
	if step := s.stepOf[r.Ref]; step != nil {
		return step
	}
	step := s.takenBy[r.Ref]
	if whole := s.goesWith(r); whole != nil {
		step = s.remover(whole)
	} else if step == nil {
		step = s.add(inventory.Delete, r)
	}
	s.stepOf[r.Ref] = step
	return step
}

// goesWith returns the resource whose deletion takes r along, or nil.
func (s *Sweep) goesWith(r *inventory.Resource) *inventory.Resource {
	for _, edge := range s.claims.Out(r) {
		if (edge.Rel == inventory.PartOf || edge.Rel == inventory.DiesWith) && s.decisions.Goes(edge.Other) && !s.blocksAUserOf(r, edge.Other) {
			return edge.Other
		}
	}
	return nil
}

// blocksAUserOf is true of a route: it holds an interface, which holds its router.
func (s *Sweep) blocksAUserOf(part, whole *inventory.Resource) bool {
	return slices.ContainsFunc(s.claims.Out(part), func(used inventory.Edge) bool {
		return used.Rel == inventory.Uses && slices.Contains(s.claims.Out(used.Other), inventory.Edge{Rel: inventory.Uses, Other: whole})
	})
}

// order makes a claim's steps wait for its users, and its anchors wait for them.
func (s *Sweep) order(claim *owner.Claim) {
	var own []*Step
	switch s.decisions.For(claim.Resource).Keep {
	case decide.None:
		own = []*Step{s.stepOf[claim.Ref]}
	case decide.Keepsake:
		ungroups := s.ungroups(claim.Resource)
		for _, tag := range claim.Untag {
			untag := s.add(inventory.Untag, claim.Resource)
			untag.Tag = tag
			untag.Follow(ungroups...) // The tag is what ties the port to the cluster.
			own = append(own, untag)
		}
		if owner.MayDieWithServer(claim.Resource) {
			for _, server := range lists.Where(s.claims.Subjects(claim.Resource, inventory.Uses, inventory.Server), s.decisions.Goes) {
				s.spare(claim.Resource, server)
			}
		}
	}
	for _, edge := range s.claims.In(claim.Resource) {
		if edge.Rel == inventory.Uses || edge.Rel == inventory.BootsFrom {
			user := edge.Other
			if port := s.decisions.DetachedBy(user); port != nil && !s.decisions.Goes(user) {
				user = port
			}
			for _, step := range own {
				step.Follow(s.stepOf[user.Ref])
			}
		}
		if edge.Rel == inventory.DiesWith && s.decisions.Goes(claim.Resource) && !s.decisions.Goes(edge.Other) {
			s.spare(edge.Other, claim.Resource)
		}
	}
	if claim.Mark != "" {
		own = s.marking(claim)
	}
	for _, step := range own {
		s.guard(step, claim.Anchors...)
	}
}

func (s *Sweep) spare(kept, server *inventory.Resource) {
	step := s.add(inventory.Spare, kept)
	step.Other = server
	s.guard(step, server)
}

// ungroups returns the steps that take a port which stays out of the groups that go, which wait for them.
func (s *Sweep) ungroups(port *inventory.Resource) []*Step {
	if !s.claims.LeavesGroups(port) {
		return nil
	}
	var steps []*Step
	for _, group := range lists.Where(s.claims.Objects(port, inventory.Uses, inventory.SecurityGroup), s.decisions.Goes) {
		step := s.add(inventory.Ungroup, port)
		step.Other, step.Tag = group, group.ID // The tag tells the steps apart.
		step.Follow(steps...)
		s.guard(step, group)
		steps = append(steps, step)
	}
	return steps
}

// marking returns the step that writes a claim's mark, if a later pass could need it.
func (s *Sweep) marking(claim *owner.Claim) []*Step {
	keep := s.decisions.For(claim.Resource).Keep
	goesSomeDay := keep == decide.None || keep == decide.Stuck || keep == decide.UsedByOther
	keptData := claim.Relation == owner.Data && !s.decisions.Policy.DeleteData
	if keptData || !goesSomeDay && claim.Mark != inventory.KeepMark || claim.Carries(claim.Mark) || !slices.ContainsFunc(claim.Anchors, s.decisions.Goes) {
		return nil
	}
	mark := s.add(inventory.Mark, claim.Resource)
	mark.Tag = claim.Mark
	return []*Step{mark}
}

// guard makes the removal of each of those resources wait for a step.
func (s *Sweep) guard(first *Step, resources ...*inventory.Resource) {
	for _, r := range resources {
		if step := s.stepOf[r.Ref]; step != nil && step != first {
			step.Follow(first)
			s.guards[first] = true
		}
	}
}

// yieldTo lets the provisioner go first. Only load balancers, their addresses
// and what stands in its way are cleared meanwhile.
func (s *Sweep) yieldTo(deletes []ManagerDelete) {
	theirs := map[*Step]bool{}
	for _, d := range deletes {
		theirs[d.Step] = true
	}
	early := map[*Step]bool{}
	var advance func(step *Step)
	advance = func(step *Step) {
		if !early[step] && !theirs[step] {
			early[step] = true
			for _, before := range step.After {
				advance(before)
			}
		}
	}
	for _, d := range deletes {
		for _, step := range s.Steps {
			if step.Target.Kind == inventory.LoadBalancer || tripsManagers(step.Target) && slices.Contains(d.Takes, step.Target) {
				d.Step.Follow(step)
			}
		}
		for _, before := range d.Step.After {
			advance(before)
		}
		if d.Retries || d.Step.Verb == Await {
			d.Step.After = lists.Where(d.Step.After, func(before *Step) bool { return s.guards[before] && d.Step.Verb != Await })
		}
	}
	for _, step := range s.Steps {
		step.Later = !early[step]
		if early[step] && slices.ContainsFunc(deletes, func(d ManagerDelete) bool { return slices.Contains(d.Step.After, step) }) {
			// Such as an extra port of a stack's server: it holds the stack's network, so it cannot wait for the stack.
			step.After = lists.Where(step.After, func(before *Step) bool { return !theirs[before] })
		}
	}
}

// Entries returns the report's line for each claim, with the order of the steps.
func (s *Sweep) Entries() []record.Entry {
	return lists.Map(s.claims.List, func(claim *owner.Claim) record.Entry {
		entry := s.decisions.Entry(claim)
		if step := s.stepOf[claim.Ref]; step != nil && step.Target.Ref != claim.Ref {
			entry.With = step.Target.Ref
		} else if step != nil {
			entry.After = removedBefore(step)
		}
		return entry
	})
}

func removedBefore(step *Step) []inventory.Ref {
	var refs []inventory.Ref
	for _, before := range step.After {
		if before.Removes() && before.Target.Ref != step.Target.Ref {
			refs = append(refs, before.Target.Ref)
		}
	}
	return inventory.SortedRefs(refs)
}
