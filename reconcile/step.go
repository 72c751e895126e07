package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"slices"

	"unmoor.dev/unmoor/inventory"
)

// Await is the verb of a step that makes no call: another is deleting its resource.
const Await inventory.Verb = "await"

// Plan is one removal, and the steps that remain of it.
type Plan struct {
	Removal Removal
	Steps   []*Step
	// Exclusive is set when no other removal in the cluster may act at the same time.
	Exclusive bool
}

// Step is one operation, and what must finish before it.
type Step struct {
	inventory.Operation
	System Address
	After  []*Step
	// Later marks a step that must not run on this picture: an earlier stage has
	// to end, and a fresh listing has to show it.
	Later bool
	// NoWait ends the step when the call is accepted.
	NoWait bool
}

type stepKey struct {
	ref      inventory.Ref
	verb     inventory.Verb
	argument string
}

func (s *Step) key() stepKey { return stepKey{s.Target.Ref, s.Verb, s.Tag} }

func (s *Step) removes() bool { return s.Verb == inventory.Delete || s.Verb == Await }

func newStep(p *picture, verb inventory.Verb, target *inventory.Resource, after ...*Step) *Step {
	if verb == inventory.Delete && target.Phase == inventory.Deleting {
		verb = Await
	}
	s := &Step{Operation: inventory.Operation{Verb: verb, Target: target}, System: p.address}
	s.follow(after...)
	return s
}

func (s *Step) follow(earlier ...*Step) {
	for _, step := range earlier {
		if step != nil && step != s && !slices.Contains(s.After, step) {
			s.After = append(s.After, step)
		}
	}
}

// staged joins stages, of which only the first that has steps may run.
func staged(stages ...[]*Step) []*Step {
	var steps []*Step
	for _, stage := range stages {
		if len(steps) > 0 {
			postpone(stage)
		}
		steps = append(steps, stage...)
	}
	return steps
}

func postpone(steps []*Step) {
	for _, step := range steps {
		step.Later = true
	}
}
