// Package order turns decisions into steps, and orders them by the links between their resources.
package order

import (
	"slices"
	"time"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
)

// The verbs of steps that make no call.
const (
	// Await waits for the end of a resource that somebody else is deleting.
	Await inventory.Verb = "await"
	// Settle waits until a resource is no longer busy.
	Settle inventory.Verb = "settle"
)

// Step is one operation, and what must finish before it.
type Step struct {
	inventory.Operation
	System record.Address
	After  []*Step
	// Later marks a step that must not run on this snapshot: an earlier stage has
	// to end, and a fresh listing has to show it.
	Later bool
	// NoWait ends the step when the call is accepted.
	NoWait bool
	// Pause keeps the step from ending for that long after its call, so that a controller has time to react.
	Pause time.Duration
}

// NewStep is the one way to make a step. A delete of what is being deleted already becomes a wait.
func NewStep(in *owner.Snapshot, verb inventory.Verb, target *inventory.Resource, after ...*Step) *Step {
	if verb == inventory.Delete && target.Phase == inventory.Deleting {
		verb = Await
	}
	s := &Step{Operation: inventory.Operation{Verb: verb, Target: target}, System: in.Address}
	s.Follow(after...)
	return s
}

// Removes reports whether the target has gone when the step is over.
func (s *Step) Removes() bool { return s.Verb == inventory.Delete || s.Verb == Await }

// Calls reports whether the step writes, and does not only wait.
func (s *Step) Calls() bool { return s.Verb != Await && s.Verb != Settle }

// Follow makes the step wait for others. It ignores nil.
func (s *Step) Follow(earlier ...*Step) {
	for _, step := range earlier {
		if step != nil && step != s && !slices.Contains(s.After, step) {
			s.After = append(s.After, step)
		}
	}
}

// Staged joins stages, of which only the first that has steps may run.
func Staged(stages ...[]*Step) []*Step {
	var steps []*Step
	for _, stage := range stages {
		if len(steps) > 0 {
			Postpone(stage)
		}
		steps = append(steps, stage...)
	}
	return steps
}

// Postpone leaves steps to a later plan.
func Postpone(steps []*Step) {
	for _, step := range steps {
		step.Later = true
	}
}
