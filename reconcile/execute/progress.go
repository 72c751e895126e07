package execute

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/record"
)

var pastTense = map[inventory.Verb]string{
	inventory.Delete: "deleted", order.Await: "saw the end of", order.Settle: "waited for", inventory.Mark: "marked", inventory.Untag: "untagged",
	inventory.Spare: "spared", inventory.Taint: "tainted", inventory.Untaint: "untainted", inventory.Unfinalize: "removed finalizers of",
	inventory.Drain: "drained", inventory.Uncordon: "uncordoned", inventory.Shrink: "scaled down",
}

// progress counts the resources of a removal that have gone.
type progress struct {
	subject     string
	done, total int
	// weights counts the resources that go with each one that a step names.
	weights map[inventory.Ref]int
}

func newProgress(removal record.Removal) *progress {
	p := &progress{subject: removal.Subject(), weights: map[inventory.Ref]int{}}
	for _, entry := range removal.Resources {
		if entry.Outcome == record.OutcomeDeleted {
			p.done++
		}
		if entry.Action == record.ActionDelete {
			p.total++
			if entry.Outcome == record.OutcomePending {
				p.weights[cmp.Or(entry.With, entry.Ref)]++
			}
		}
	}
	return p
}

func (p *progress) event(message string) record.Event {
	return record.Event{Subject: p.subject, Message: message, Done: p.done, Total: p.total}
}

// stepEnded counts a step, and returns its event if that is news.
func (p *progress) stepEnded(step *order.Step, res result) (_ record.Event, news bool) {
	switch {
	case errors.Is(res.err, errNotNow) || step.NoWait && !res.called:
		return record.Event{}, false
	case res.err != nil:
		return p.event(fmt.Sprintf("cannot %s %s: %v", step.Verb, step.Target.Describe(), res.err)), true
	case step.NoWait && step.Removes():
		return p.event("asked to delete " + step.Target.Describe()), true
	case step.Removes():
		p.done += p.weights[step.Target.Ref]
		delete(p.weights, step.Target.Ref)
	}
	return p.event(pastTense[step.Verb] + " " + step.Target.Describe()), true
}

// neverBackwards keeps each subject's count from falling. Every new plan counts afresh,
// and its listing may still show a resource whose deletion was seen to end.
func neverBackwards(show func(record.Event)) func(record.Event) {
	var mu sync.Mutex
	shown := map[string]int{}
	return func(e record.Event) {
		mu.Lock()
		defer mu.Unlock()
		e.Done = max(e.Done, shown[e.Subject])
		e.Total, shown[e.Subject] = max(e.Total, e.Done), e.Done
		if e.Finished {
			delete(shown, e.Subject)
		}
		show(e)
	}
}
