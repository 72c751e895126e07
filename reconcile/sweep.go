package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"slices"

	"unmoor.dev/unmoor/inventory"
)

// sweep turns a verdict into steps, ordered by the links between their resources.
type sweep struct {
	*verdict
	steps []*Step
	// stepOf is the step that removes a resource, itself or by a cascade.
	stepOf  map[inventory.Ref]*Step
	takenBy map[inventory.Ref]*Step
	// guards are steps that must be over before any cascade starts.
	guards map[*Step]bool
}

// ownDelete is a provisioner's delete, and what it takes.
type ownDelete struct {
	step  *Step
	takes []*inventory.Resource
	// retries is set for a controller that keeps trying, and so need not wait for its blockers.
	retries bool
}

func newSweep(v *verdict, deletes []ownDelete) *sweep {
	s := &sweep{verdict: v, stepOf: map[inventory.Ref]*Step{}, takenBy: map[inventory.Ref]*Step{}, guards: map[*Step]bool{}}
	for _, d := range deletes {
		s.stepOf[d.step.Target.Ref] = d.step
		for _, r := range d.takes {
			// Heat and Magnum give up on a slow load balancer, so those go first.
			if r.Kind != inventory.LoadBalancer || d.retries {
				s.takenBy[r.Ref] = d.step
			}
		}
	}
	for _, c := range v.claims {
		if v.going(c.Resource) {
			s.remover(c.Resource)
		}
	}
	for _, c := range v.claims {
		s.order(c)
	}
	if len(deletes) > 0 {
		s.yieldTo(deletes)
	}
	return s
}

func (s *sweep) add(verb inventory.Verb, r *inventory.Resource) *Step {
	step := newStep(s.picture, verb, r)
	s.steps = append(s.steps, step)
	return step
}

func (s *sweep) remover(r *inventory.Resource) *Step {
	if step := s.stepOf[r.Ref]; step != nil {
		return step
	}
	step := s.takenBy[r.Ref]
	if whole := s.cascadingWhole(r); whole != nil {
		step = s.remover(whole)
	} else if step == nil {
		step = s.add(inventory.Delete, r)
	}
	s.stepOf[r.Ref] = step
	return step
}

// cascadingWhole returns the resource whose deletion takes r along, or nil.
func (s *sweep) cascadingWhole(r *inventory.Resource) *inventory.Resource {
	for _, edge := range s.Out(r) {
		if (edge.Rel == inventory.PartOf || edge.Rel == inventory.DiesWith) && s.going(edge.Other) && !s.blocksAUserOf(r, edge.Other) {
			return edge.Other
		}
	}
	return nil
}

// blocksAUserOf is true of a route: it holds an interface, which holds its router.
func (s *sweep) blocksAUserOf(part, whole *inventory.Resource) bool {
	return slices.ContainsFunc(s.Out(part), func(used inventory.Edge) bool {
		return used.Rel == inventory.Uses && slices.Contains(s.Out(used.Other), inventory.Edge{Rel: inventory.Uses, Other: whole})
	})
}

func (s *sweep) order(c *claim) {
	var own []*Step
	switch s.fates[c.Ref].cause {
	case goes:
		own = []*Step{s.stepOf[c.Ref]}
	case keepsake:
		for _, tag := range c.tags {
			untag := s.add(inventory.Untag, c.Resource)
			untag.Tag = tag
			own = append(own, untag)
		}
	}
	for _, edge := range s.In(c.Resource) {
		if edge.Rel == inventory.Uses || edge.Rel == inventory.BootsFrom {
			user := edge.Other
			if port := s.freedBy(user); port != nil && !s.going(user) {
				user = port
			}
			for _, step := range own {
				step.follow(s.stepOf[user.Ref])
			}
		}
		if edge.Rel == inventory.DiesWith && s.going(c.Resource) && !s.going(edge.Other) {
			spare := s.add(inventory.Spare, edge.Other)
			spare.Other = c.Resource
			s.guard(spare, c.Resource)
		}
	}
	if c.mark != "" {
		own = s.marking(c)
	}
	for _, step := range own {
		s.guard(step, c.anchors...)
	}
}

func (s *sweep) marking(c *claim) []*Step {
	needed := s.going(c.Resource) || c.mark == keepMark || s.fates[c.Ref].cause >= stuck
	if c.tenure == data && !s.policy.deleteData || !needed || carries(c.Resource, c.mark) || !slices.ContainsFunc(c.anchors, s.going) {
		return nil
	}
	mark := s.add(inventory.Mark, c.Resource)
	mark.Tag = c.mark
	return []*Step{mark}
}

// guard makes the removal of each of those resources wait for a step.
func (s *sweep) guard(first *Step, resources ...*inventory.Resource) {
	for _, r := range resources {
		if step := s.stepOf[r.Ref]; step != nil && step != first {
			step.follow(first)
			s.guards[first] = true
		}
	}
}

// yieldTo lets the provisioner go first. Only load balancers, their addresses
// and what stands in its way are cleared meanwhile.
func (s *sweep) yieldTo(deletes []ownDelete) {
	theirs := map[*Step]bool{}
	for _, d := range deletes {
		theirs[d.step] = true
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
		for _, step := range s.steps {
			if step.Target.Kind == inventory.LoadBalancer {
				d.step.follow(step)
			}
		}
		for _, before := range d.step.After {
			advance(before)
		}
		if d.retries || d.step.Verb == Await {
			d.step.After = where(d.step.After, func(before *Step) bool { return s.guards[before] && d.step.Verb != Await })
		}
	}
	for _, step := range s.steps {
		step.Later = !early[step]
		if early[step] && slices.ContainsFunc(deletes, func(d ownDelete) bool { return slices.Contains(d.step.After, step) }) {
			// Such as an extra port of a stack's server: it holds the stack's network, so it cannot wait for the stack.
			step.After = where(step.After, func(before *Step) bool { return !theirs[before] })
		}
	}
}

// entries returns the report's lines, with the order of the steps.
func (s *sweep) entries() []Entry {
	entries := make([]Entry, 0, len(s.claims))
	for _, c := range s.claims {
		entry := s.entry(c)
		if step := s.stepOf[c.Ref]; step != nil && step.Target.Ref != c.Ref {
			entry.With = step.Target.Ref
		} else if step != nil {
			entry.After = removedBefore(step)
		}
		entries = append(entries, entry)
	}
	return entries
}

func removedBefore(step *Step) []inventory.Ref {
	var refs []inventory.Ref
	for _, before := range step.After {
		if before.removes() && before.Target.Ref != step.Target.Ref {
			refs = append(refs, before.Target.Ref)
		}
	}
	slices.SortFunc(refs, inventory.Ref.Compare)
	return slices.Compact(refs)
}
