package journal

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// view is what this run knows of a removal. It tells a change that the run
// means from one that it would make only because it has not seen another's.
type view struct {
	// loaded is set when the first Load returned it, and the next three say how.
	loaded             bool
	closed             bool
	firstReported, due time.Time
	// digest is of the record as the run loaded it or, if no other run had a
	// hand in it, as the run last stored it.
	digest [sha256.Size]byte
}

func loadedView(r record.Removal) view {
	v := view{loaded: true, closed: r.State.Closed(), firstReported: r.FirstReported, due: r.Due}
	if !v.closed {
		v.digest = digest(r)
	}
	return v
}

func digest(r record.Removal) [sha256.Size]byte {
	data, _ := json.Marshal(r) // what cannot be encoded is refused when it is sealed
	return sha256.Sum256(data)
}

// merge returns what the branch should hold, given what it holds and what this
// run saves. Alone means that no other run wrote meanwhile, so that this one had
// the last word on all but the past.
func merge(stored, ours record.Removal, v view) (merged record.Removal, alone bool) {
	merged, alone = ours, digest(stored) == v.digest
	if overruled(stored, ours, v, alone) {
		merged = stored
	}
	if !alone {
		merged.FirstReported, merged.Due = mergeClock(stored, ours, v)
		merged.Memory = mergeMemory(stored.Memory, ours.Memory)
		merged.Placement = mergePlacement(stored.Placement, merged.Placement)
		if !stored.Started.IsZero() && merged.State != record.Cancelled {
			// A run that came late could no longer see what tied these to the cluster.
			merged.PossibleLeftovers = union(ours.PossibleLeftovers, stored.PossibleLeftovers, refOf)
			merged.KeptData = union(ours.KeptData, stored.KeptData, refOf)
		}
	}
	merged.Started = earliest(stored.Started, ours.Started)
	merged.Request = mergeRequest(stored.Request, ours.Request, alone)
	merged.Approvals = mergeApprovals(stored.Approvals, ours.Approvals, merged.Holds, alone)
	merged.Steps = mergeSteps(stored.Steps, ours.Steps)

	// A plan that nobody has acted on is only a forecast, and the next replaces it.
	forecast := alone && stored.Started.IsZero() && !stored.State.Closed()
	merged.Resources = mergeEntries(stored.Resources, ours.Resources, func(old record.Entry, now *record.Entry) bool {
		if now == nil {
			return !forecast || carriedOut(old)
		}
		return !alone && !carriedOut(*now) && (carriedOut(old) || overruled(stored, ours, v, alone))
	})
	return merged, alone
}

// overruled reports whether the stored state is later news than this run's.
func overruled(stored, ours record.Removal, v view, alone bool) bool {
	switch {
	case v.closed:
		return false
	case !stored.State.Closed():
		// A run that has not seen the teardown begin knows neither what is left of it nor what to undo.
		return !alone && !stored.Started.IsZero() && ours.Started.IsZero()
	case !ours.State.Closed():
		return true
	}
	// Both closed it. Whatever else was decided, what was deleted was deleted.
	return !alone && (stored.State == record.Deleted || ours.State != record.Deleted)
}

// mergeClock lets the earliest of first reports win. A run that moves a clock
// which it had loaded means to, as after a suspension.
func mergeClock(stored, ours record.Removal, v view) (firstReported, due time.Time) {
	theirs := ours.FirstReported.Equal(v.firstReported) && ours.Due.Equal(v.due)
	if sameReport := !ours.Memory.Noticed.IsZero() && ours.Memory.Noticed.Equal(stored.Memory.Noticed); !v.loaded && !sameReport {
		theirs = !earliest(stored.FirstReported, ours.FirstReported).Equal(ours.FirstReported)
	}
	if theirs {
		return stored.FirstReported, stored.Due
	}
	return ours.FirstReported, ours.Due
}

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

func mergeMemory(stored, ours record.Memory) record.Memory {
	merged := ours
	merged.Protected = stored.Protected || ours.Protected
	merged.Noticed = earliest(stored.Noticed, ours.Noticed)
	merged.Agent = cmp.Or(stored.Agent, ours.Agent) // the first look was the one before any delete
	merged.Rewritten = stored.Rewritten || ours.Rewritten
	merged.CapTokens = union(stored.CapTokens, ours.CapTokens, itself)
	merged.Doubted = union(stored.Doubted, ours.Doubted, itself)
	merged.Seen = union(stored.Seen, ours.Seen, spec.ClusterSpec.Fingerprint)
	merged.UnseenSince = cmp.Or(stored.UnseenSince, ours.UnseenSince)
	merged.Founded = cmp.Or(stored.Founded, ours.Founded)
	merged.Emptied = stored.Emptied || ours.Emptied
	merged.Held = union(stored.Held, ours.Held, itself)
	merged.Elsewhere = union(stored.Elsewhere, ours.Elsewhere, itself)
	if len(ours.GivenUp) == 0 {
		merged.GivenUp = stored.GivenUp // A token is bound to exactly one set, so the two are not joined.
	}
	merged.Kept = union(stored.Kept, ours.Kept, itself)
	merged.Unfinished = union(stored.Unfinished, ours.Unfinished, itself)
	merged.Addresses = union(stored.Addresses, ours.Addresses, itself)
	if len(stored.Recreated) > 0 {
		merged.Recreated = maps.Clone(stored.Recreated)
		for what, times := range ours.Recreated {
			merged.Recreated[what] = max(merged.Recreated[what], times)
		}
	}
	return merged
}

func refOf(r record.Remnant) inventory.Ref { return r.Ref }

func itself[T any](value T) T { return value }

// mergePlacement keeps what a run that came late could no longer see.
func mergePlacement(stored, ours record.Placement) record.Placement {
	merged := ours
	merged.Project, merged.Hub, merged.CAPI = cmp.Or(ours.Project, stored.Project), cmp.Or(ours.Hub, stored.Hub), cmp.Or(ours.CAPI, stored.CAPI)
	merged.Cloud = cmp.Or(ours.Cloud, stored.Cloud)
	if len(ours.Roots) == 0 {
		merged.Roots = stored.Roots
	}
	return merged
}

// mergeRequest never forgets that a request was told the outcome, or it would be told twice.
func mergeRequest(stored, ours *record.Request, alone bool) *record.Request {
	if ours == nil || (stored != nil && !alone && stored.Told != "" && (ours.Told == "" || stored.Told.Closed() && !ours.Told.Closed())) {
		return stored
	}
	return ours
}

// mergeApprovals keeps those of both, but for a token that was withdrawn, whose hold is back.
func mergeApprovals(stored, ours []record.Approval, holds []record.Hold, alone bool) []record.Approval {
	merged := union(ours, stored, func(a record.Approval) string { return a.Token })
	for i, a := range merged {
		if at := slices.IndexFunc(stored, func(old record.Approval) bool { return old.Token == a.Token && old.Commit.Hash == a.Commit.Hash }); at >= 0 {
			merged[i].Request = mergeRequest(stored[at].Request, a.Request, alone)
		}
	}
	return slices.DeleteFunc(merged, func(a record.Approval) bool {
		return slices.ContainsFunc(holds, func(h record.Hold) bool { return h.Token == a.Token })
	})
}

func mergeSteps(stored, ours []record.StepTime) []record.StepTime {
	type key struct {
		inventory.Ref
		verb    inventory.Verb
		started time.Time
	}
	steps := union(ours, stored, func(s record.StepTime) key { return key{s.Ref, s.Verb, s.Started.UTC()} })
	slices.SortStableFunc(steps, func(a, b record.StepTime) int { return a.Started.Compare(b.Started) })
	return steps
}

// union returns first, and then what only second has.
func union[T any, K comparable](first, second []T, key func(T) K) []T {
	all := slices.Clone(first)
	seen := make(map[K]bool, len(first))
	for _, item := range first {
		seen[key(item)] = true
	}
	for _, item := range second {
		if !seen[key(item)] {
			all = append(all, item)
		}
	}
	return all
}

// mergeEntries returns ours, with each stored entry that stands. Now is ours of the same resource, or nil.
func mergeEntries(stored, ours []record.Entry, stands func(old record.Entry, now *record.Entry) bool) []record.Entry {
	merged := slices.Clone(ours)
	places := make(map[inventory.Ref]int, len(ours))
	for i, e := range ours {
		places[e.Ref] = i
	}
	for _, old := range stored {
		i, both := places[old.Ref]
		switch {
		case both && stands(old, &ours[i]):
			merged[i] = old
		case !both && stands(old, nil):
			merged = append(merged, old)
		}
	}
	return merged
}

func carriedOut(e record.Entry) bool {
	return e.Outcome == record.OutcomeDeleted || e.Outcome == record.OutcomeDetached || e.Outcome == record.OutcomeUntagged
}
