package execute

import (
	"cmp"
	"fmt"
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
)

// outcome is the job's record as it stands when the pass ends.
func (j *job) outcome() record.Removal {
	r := j.removal
	if len(j.lost) > 0 {
		return withLosses(r, j.lost)
	}
	if r.State.Closed() || len(j.steps.All()) == 0 && len(j.gone) == 0 {
		return r
	}
	details, failures, unfinished := j.explainSteps()
	r.Resources = slices.Clone(r.Resources)
	for i := range r.Resources {
		entry := &r.Resources[i]
		if entry.Outcome != record.OutcomePending || entry.Action != record.ActionDelete {
			continue
		}
		detail := cmp.Or(details[entry.Ref], details[entry.With])
		switch {
		case j.gone[entry.Ref] && (len(details) == 0 || j.stopped != nil):
			entry.Outcome = record.OutcomeDeleted
		case detail.failed:
			entry.Outcome, entry.Detail = record.OutcomeFailed, detail.text
		case r.Begun() && len(j.steps.All()) > 0:
			entry.Outcome, entry.Detail = record.OutcomeUnfinished, detail.text
		}
	}
	switch {
	case len(j.steps.All()) == 0:
	case len(failures) > 0:
		r.State, r.Problems, r.Summary = record.Failed, failures, "Failed: "+failures[0]+". The next pass tries again."
	case j.stopped != nil || len(j.runnable()) > 0 || r.State != record.Blocked:
		why := cmp.Or(words.Some(unfinished), "it waits for another removal")
		if j.stopped != nil {
			why = j.stopped.Error()
		}
		if j.stopped != nil && len(unfinished) > 0 {
			unfinished = append(unfinished, why)
		}
		r.State, r.Problems, r.Summary = record.Deleting, unfinished, fmt.Sprintf("Unfinished: %s. The next pass goes on.", why)
	}
	return r
}

type detail struct {
	text   string
	failed bool
}

// explainSteps says of each remaining step why it is not done.
func (j *job) explainSteps() (details map[inventory.Ref]detail, failures, unfinished []string) {
	details = map[inventory.Ref]detail{}
	for _, step := range j.steps.All() {
		res, ran := j.last[keyOf(step)]
		name := step.Target.DescribeStuck()
		d := detail{text: "waits for earlier steps"}
		switch {
		case j.gone[step.Target.Ref] && j.stopped != nil:
			continue
		case res.failed():
			d = detail{fmt.Sprintf("cannot %s %s: %v", step.Verb, name, res.err), true}
			failures = append(failures, d.text)
		case j.givenUp(step):
			d = detail{fmt.Sprintf("%s is unchanged after %d attempts to %s it", name, attempts, step.Verb), true}
			failures = append(failures, d.text)
		case ran && res.err != nil:
			d.text = name + " is still " + cmp.Or(res.status, "there")
			unfinished = append(unfinished, d.text)
		case len(step.After) > 0:
			d.text = "waits for " + step.After[len(step.After)-1].Target.Describe()
		}
		if !details[step.Target.Ref].failed {
			details[step.Target.Ref] = d
		}
	}
	return details, lists.SortedSet(failures), lists.SortedSet(unfinished)
}
