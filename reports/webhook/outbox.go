package webhook

import (
	"log/slog"
	"maps"
	"slices"
	"time"

	"unmoor.dev/unmoor/reconcile/record"
)

// What nobody collects is dropped in the end, so that the ledger does not grow for ever.
const (
	mostQueued  = 1000
	longestWait = 30 * 24 * time.Hour
)

// Outbox is the messages that no receiver has accepted yet, oldest first.
type Outbox struct {
	Queue []Queued `json:"queue,omitempty"`
	// Told is what was last queued about each open removal, by ID. A failed or blocked
	// one passes through deleting on each try, and is no news when it comes back.
	Told map[string]told `json:"told,omitempty"`
}

type told struct {
	State record.State      `json:"state"`
	Holds []record.HoldKind `json:"holds,omitempty"`
}

// News is what one commit puts on record.
type News struct {
	Fleet string
	// Labels is the fleet's. A cluster's own come on top of them.
	Labels map[string]string
	Time   time.Time
	// Removals has the open ones and those that this commit closes.
	Removals []record.Removal
	// Findings has those that were not on record before.
	Findings []record.Finding
}

// With returns the outbox with a message for each change of state.
func (o Outbox) With(n News) Outbox {
	next := Outbox{Told: map[string]told{}}
	maps.Copy(next.Told, o.Told)
	next.Queue = slices.DeleteFunc(slices.Clone(o.Queue), func(q Queued) bool { return n.Time.Sub(q.Time) > longestWait })
	for _, r := range n.Removals {
		if isNews(r, o.Told[r.ID]) {
			next.Queue = append(next.Queue, n.aboutRemoval(r))
			next.Told[r.ID] = told{r.State, holdKinds(r)}
		}
		if r.State.Closed() {
			delete(next.Told, r.ID)
		}
	}
	var drift []record.Finding
	for _, f := range n.Findings {
		if f.Type == record.Expiring || f.Type == record.Expired {
			next.Queue = append(next.Queue, n.aboutExpiry(f))
		} else {
			drift = append(drift, f)
		}
	}
	if len(drift) > 0 {
		next.Queue = append(next.Queue, n.aboutFindings(drift))
	}
	if extra := len(next.Queue) - mostQueued; extra > 0 {
		slog.Warn("the webhook's oldest messages are dropped, since too many wait", "dropped", extra)
		next.Queue = next.Queue[extra:]
	}
	return next
}

// Without returns the outbox less the messages with those IDs.
func (o Outbox) Without(ids []string) Outbox {
	o.Queue = slices.DeleteFunc(slices.Clone(o.Queue), func(q Queued) bool { return slices.Contains(ids, q.ID) })
	return o
}

func isNews(r record.Removal, last told) bool {
	switch {
	case headlines[r.State] == "":
		return false
	case r.State.Closed() && r.Memory.Noticed.IsZero() && last.State == "":
		// A fleet's first pass closes every removal in its history, of which nothing is left.
		return false
	case r.State == record.Held && last.State == record.Held:
		return slices.ContainsFunc(holdKinds(r), func(kind record.HoldKind) bool { return !slices.Contains(last.Holds, kind) })
	}
	return r.State != last.State
}

func holdKinds(r record.Removal) []record.HoldKind {
	var kinds []record.HoldKind
	for _, hold := range r.Holds {
		kinds = append(kinds, hold.Kind)
	}
	return kinds
}
