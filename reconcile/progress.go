package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"errors"
	"fmt"

	"unmoor.dev/unmoor/inventory"
)

func (j *job) total() int {
	return len(where(j.record().Resources, func(e Entry) bool { return e.Action == ActionDelete }))
}

func (j *job) doneCount() int {
	return len(where(j.record().Resources, func(e Entry) bool { return e.Outcome == OutcomeDeleted }))
}

var pastTense = map[inventory.Verb]string{
	inventory.Delete: "deleted", Await: "saw the end of", Settle: "waited for", inventory.Mark: "marked", inventory.Untag: "untagged",
	inventory.Spare: "spared", inventory.Taint: "tainted", inventory.Untaint: "untainted", inventory.Unfinalize: "removed finalizers of",
	inventory.Drain: "drained", inventory.Uncordon: "uncordoned", inventory.Shrink: "scaled down",
}

// announce tells of a step's end. The round's lock is held.
func (r *round) announce(j *job, step *Step, res result) {
	event := Event{Subject: j.record().Subject(), Total: r.total}
	switch {
	case errors.Is(res.err, errNotNow) || step.NoWait && !res.called:
		return
	case res.err != nil:
		event.Message = fmt.Sprintf("cannot %s %s: %v", step.Verb, describe(step.Target), res.err)
	case step.NoWait && step.removes():
		event.Message = "asked to delete " + describe(step.Target)
	default:
		event.Message = pastTense[step.Verb] + " " + describe(step.Target)
		if step.removes() {
			r.done += r.weights[step.Target.Ref]
			delete(r.weights, step.Target.Ref)
		}
	}
	event.Done = r.done
	r.progress(event)
}

// weights counts the resources that go with each one that a step names.
func (j *job) weights() map[inventory.Ref]int {
	weights := map[inventory.Ref]int{}
	for _, entry := range j.record().Resources {
		if entry.Action == ActionDelete && entry.Outcome == OutcomePending {
			if entry.With != (inventory.Ref{}) {
				entry.Ref = entry.With
			}
			weights[entry.Ref]++
		}
	}
	return weights
}

func (x *execution) progress(event Event) {
	if x.Progress != nil {
		x.announcing.Lock()
		defer x.announcing.Unlock()
		x.Progress(event)
	}
}
