package execute

import (
	"cmp"
	"errors"
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/plan"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/plan/verify"
	"unmoor.dev/unmoor/reconcile/record"
)

// attempts is how often a step is called in one pass, each time on a fresh snapshot.
const attempts = 3

// job is one removal as it is carried out.
type job struct {
	plan *plan.Plan
	// removal is the plan's record, with what has been done since.
	removal record.Removal
	// steps is the plan's, if it has passed the last check. Nothing else is ever run.
	steps verify.Steps
	lease Lease

	calls map[stepKey]int
	last  map[stepKey]result
	gone  map[inventory.Ref]bool
	acted bool
	// lost is what was to be kept, and has gone.
	lost []record.Entry
	// stopped is why it could not go on, if that is no step's fault.
	stopped error
	// yielded is set when another run has the newer word on it, which this one must not write over.
	yielded bool
}

// stepKey is the same for a step of one plan and its repetition in the next.
type stepKey struct {
	ref  inventory.Ref
	verb inventory.Verb
	tag  string
}

func keyOf(step *order.Step) stepKey { return stepKey{step.Target.Ref, step.Verb, step.Tag} }

func newJob(first *plan.Plan) *job {
	j := &job{calls: map[stepKey]int{}, last: map[stepKey]result{}, gone: map[inventory.Ref]bool{}}
	j.follow(first)
	return j
}

// follow takes a new plan, whose record the next one builds on.
func (j *job) follow(p *plan.Plan) {
	j.plan = p
	j.removal, j.steps = p.Verify()
}

func (j *job) target() *plan.Target { return j.plan.Target.With(j.removal) }

// waitsForAnother is true of a job that the end of another may free.
func (j *job) waitsForAnother() bool {
	switch j.removal.State {
	case record.Deleting:
		return len(j.runnable()) == 0
	case record.Held:
		return j.removal.Kind() == record.OfNode ||
			slices.ContainsFunc(j.removal.Holds, func(h record.Hold) bool { return record.HoldRules[h.Kind].Remedy == record.ByOtherRemoval })
	}
	return j.removal.State == record.Blocked
}

func (j *job) givenUp(step *order.Step) bool {
	return j.calls[keyOf(step)] >= attempts || errors.Is(j.last[keyOf(step)].err, inventory.ErrForbidden)
}

// runnable returns the steps that can start, or can once others of them are done.
func (j *job) runnable() []*order.Step {
	can := make(map[*order.Step]bool, len(j.steps.All()))
	for _, step := range j.steps.All() {
		can[step] = false
	}
	visited := map[*order.Step]bool{}
	var canRun func(step *order.Step) bool
	canRun = func(step *order.Step) bool {
		if _, planned := can[step]; planned && !visited[step] {
			visited[step] = true // so that a cycle counts as not runnable
			can[step] = !step.Later && !j.givenUp(step) && lists.Every(step.After, canRun)
		}
		return can[step]
	}
	return lists.Where(j.steps.All(), canRun)
}

// addResults notes a round's results, and reports whether any step finished and any was refused.
func (j *job) addResults(results map[*order.Step]result) (advanced, refused bool) {
	times := slices.Clone(j.removal.Steps)
	position := map[stepKey]int{}
	for i, s := range times {
		position[stepKey{ref: s.Ref, verb: s.Verb}] = i
	}
	for step, res := range results {
		advanced, refused = advanced || res.err == nil, refused || res.failed()
		j.last[keyOf(step)] = res
		// A listing that keeps showing what a direct read cannot find uses up attempts too.
		if res.called || res.failed() || step.Verb == order.Await && j.gone[step.Target.Ref] {
			j.calls[keyOf(step)]++
			j.acted = true
		}
		if res.err == nil && step.Removes() && !step.NoWait {
			j.gone[step.Target.Ref], j.acted = true, true
		}
		if !res.called && (step.NoWait || res.err != nil) {
			continue
		}
		timing := record.StepTime{Ref: step.Target.Ref, Name: step.Target.Label(), Verb: step.Verb, Started: res.started, Finished: res.finished}
		if res.failed() {
			timing.Error = res.err.Error()
		}
		if i, repeated := position[stepKey{ref: timing.Ref, verb: timing.Verb}]; repeated {
			times[i] = timing
		} else {
			times = append(times, timing)
		}
	}
	slices.SortStableFunc(times, func(a, b record.StepTime) int { return cmp.Or(a.Started.Compare(b.Started), a.Compare(b.Ref)) })
	j.removal.Steps = times
	return advanced, refused
}
