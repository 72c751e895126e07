package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"unmoor.dev/unmoor/inventory"
)

// attempts is how often a step is called in one pass, each time on a fresh picture.
const attempts = 3

// job is one removal as it is carried out. One goroutine drives it.
type job struct {
	target *target
	plan   *Plan
	// world is what the plan was made on, and listingTook how old that already was then.
	world       world
	listingTook time.Duration
	lease       Lease

	calls  map[stepKey]int
	last   map[stepKey]result
	gone   map[inventory.Ref]bool
	acted  bool
	reason string // why it could not go on, if that is no step's fault
	// yielded is set when another run has the newer word on it, which this one must not write over.
	yielded bool
}

func newJob(t *target) *job {
	return &job{target: t, calls: map[stepKey]int{}, last: map[stepKey]result{}, gone: map[inventory.Ref]bool{}}
}

// adopt takes a new plan, whose record the next one builds on.
func (j *job) adopt(plan *Plan, w world, now time.Time) {
	j.plan, j.world, j.listingTook = plan, w, 0
	j.target = &target{record: plan.Removal, git: j.target.git, gitNode: j.target.gitNode, known: j.target.known, cancelled: j.target.cancelled}
	for _, address := range j.target.addresses() {
		if p := w[address]; p.listed() {
			j.listingTook = max(j.listingTook, now.Sub(p.taken))
		}
	}
}

func (j *job) record() *Removal { return &j.target.record }

func (j *job) givenUp(step *Step) bool {
	return j.calls[step.key()] >= attempts || errors.Is(j.last[step.key()].err, inventory.ErrForbidden)
}

// runnable returns the steps that can start, or can once others of them are done.
func (j *job) runnable() []*Step {
	verdicts := make(map[*Step]bool, len(j.plan.Steps))
	for _, step := range j.plan.Steps {
		verdicts[step] = false
	}
	visited := map[*Step]bool{}
	var can func(step *Step) bool
	can = func(step *Step) bool {
		if _, planned := verdicts[step]; planned && !visited[step] {
			visited[step] = true // so that a cycle counts as not runnable
			verdicts[step] = !step.Later && !j.givenUp(step) && every(step.After, can)
		}
		return verdicts[step]
	}
	return where(j.plan.Steps, can)
}

// absorb notes a round's results, and reports whether any step finished and any was refused.
func (j *job) absorb(results map[*Step]result) (advanced, refused bool) {
	steps := slices.Clone(j.record().Steps)
	position := map[stepKey]int{}
	for i, s := range steps {
		position[stepKey{ref: s.Ref, verb: s.Verb}] = i
	}
	for step, res := range results {
		failed := res.err != nil && !errors.Is(res.err, errNotNow)
		advanced, refused = advanced || res.err == nil, refused || failed
		j.last[step.key()] = res
		// A listing that keeps showing what a direct read cannot find uses up attempts too.
		if res.called || failed || step.Verb == Await && j.gone[step.Target.Ref] {
			j.calls[step.key()]++
			j.acted = true
		}
		if res.err == nil && step.removes() && !step.NoWait {
			j.gone[step.Target.Ref], j.acted = true, true
		}
		if !res.called && (step.NoWait || res.err != nil) {
			continue
		}
		timing := StepTime{Ref: step.Target.Ref, Name: step.Target.Label(), Verb: step.Verb, Started: res.started, Finished: res.finished}
		if failed {
			timing.Error = res.err.Error()
		}
		if i, repeated := position[stepKey{ref: timing.Ref, verb: timing.Verb}]; repeated {
			steps[i] = timing
		} else {
			steps = append(steps, timing)
		}
	}
	slices.SortStableFunc(steps, func(a, b StepTime) int { return cmp.Or(a.Started.Compare(b.Started), a.Compare(b.Ref)) })
	j.record().Steps = steps
	return advanced, refused
}

// outcome is the record as it stands when the pass ends.
func (j *job) outcome() Removal {
	r := *j.record()
	if r.State.Closed() || len(j.plan.Steps) == 0 && len(j.gone) == 0 {
		return r
	}
	details, failures, unfinished := j.explain()
	r.Resources = slices.Clone(r.Resources)
	for i := range r.Resources {
		entry := &r.Resources[i]
		if entry.Outcome != OutcomePending || entry.Action != ActionDelete {
			continue
		}
		detail := cmp.Or(details[entry.Ref], details[entry.With])
		switch {
		case j.gone[entry.Ref] && len(details) == 0 || j.gone[entry.Ref] && j.reason != "":
			entry.Outcome = OutcomeDeleted
		case detail.failed:
			entry.Outcome, entry.Detail = OutcomeFailed, detail.text
		case !r.Started.IsZero() && len(j.plan.Steps) > 0:
			entry.Outcome, entry.Detail = OutcomeUnfinished, detail.text
		}
	}
	switch {
	case len(j.plan.Steps) == 0:
	case len(failures) > 0:
		r.State, r.Problems, r.Summary = Failed, failures, "Failed: "+failures[0]+". The next pass tries again."
	case j.reason != "" || len(j.runnable()) > 0 || j.plan.Removal.State != Blocked:
		r.State, r.Problems = Deleting, unfinished
		r.Summary = fmt.Sprintf("Unfinished: %s. The next pass goes on.", cmp.Or(j.reason, some(unfinished), "it waits for another removal"))
	}
	return r
}

type detail struct {
	text   string
	failed bool
}

// explain says of each remaining step why it is not done.
func (j *job) explain() (details map[inventory.Ref]detail, failures, unfinished []string) {
	details = map[inventory.Ref]detail{}
	for _, step := range j.plan.Steps {
		res, ran := j.last[step.key()]
		name := describe(step.Target)
		if step.Target.Object != nil {
			name = describeStuck(step.Target)
		}
		d := detail{text: "waits for earlier steps"}
		switch {
		case j.gone[step.Target.Ref] && j.reason != "":
			continue
		case ran && res.err != nil && !errors.Is(res.err, errNotNow):
			d = detail{fmt.Sprintf("cannot %s %s: %v", step.Verb, name, res.err), true}
			failures = append(failures, d.text)
		case j.givenUp(step):
			d = detail{fmt.Sprintf("%s is unchanged after %d attempts to %s it", name, attempts, step.Verb), true}
			failures = append(failures, d.text)
		case ran && res.err != nil:
			d.text = name + " is still there"
			if res.status != "" {
				d.text = name + " is still " + res.status
			}
			unfinished = append(unfinished, d.text)
		case len(step.After) > 0:
			d.text = "waits for " + describe(step.After[len(step.After)-1].Target)
		}
		if !details[step.Target.Ref].failed {
			details[step.Target.Ref] = d
		}
	}
	return details, sortedSet(failures), sortedSet(unfinished)
}
