package plan

import (
	"cmp"
	"slices"
	"time"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// runClock starts the grace period when the removal is first reported, and sets when its teardown may begin.
func runClock(d *draft) {
	r := &d.removal
	// A runner whose clock was fast may have written these.
	for _, stored := range []*time.Time{&r.Memory.Noticed, &r.FirstReported, &r.Memory.UnseenSince} {
		if stored.After(d.now.Add(clockSkew)) {
			*stored = d.now
		}
	}
	r.Memory.Noticed, r.NowToken = cmp.Or(r.Memory.Noticed, d.now), ""
	if causeUndone(d) && !r.Begun() {
		r.FirstReported = time.Time{}
	}
	switch {
	case d.fleet.Suspend:
		r.FirstReported, r.Due = time.Time{}, time.Time{}
		return
	case r.Begun() && !r.Due.IsZero() && !r.Due.After(d.now):
		return // A teardown that has begun goes on to its end, whatever the settings say by now.
	case r.FirstReported.IsZero() && len(d.problems) > 0:
		return // Nobody has been shown what would go.
	case r.FirstReported.IsZero():
		r.FirstReported = d.now
	}
	r.Due = r.FirstReported.Add(gracePeriod(d))
	earliest := d.fleet.Windows.Earliest(slices.MaxFunc([]time.Time{r.Due, d.now}, time.Time.Compare))
	if !earliest.After(d.now) {
		return
	}
	r.Due = earliest
	if token := d.token(record.NowPrefix); d.accept(record.Hold{Token: token}) {
		r.Due = r.FirstReported
	} else {
		r.NowToken = token
	}
}

// gracePeriod is the longest that the last declaration, or any on record, asks for.
func gracePeriod(d *draft) time.Duration {
	if d.removal.Kind() == record.OfFinding && !outlives(d.removal, d.fleet.Approve) {
		return 0
	}
	var longest time.Duration
	for _, cluster := range d.removal.Declarations() {
		if cluster.OnRemove != spec.OnRemovePurge {
			longest = max(longest, cmp.Or(cluster.GracePeriod, &d.fleet.GracePeriod).Duration)
		}
	}
	if git := d.target.git; git != nil && !d.removal.Purges() {
		longest = max(longest, time.Duration(git.GraceSeconds*float64(time.Second)))
	}
	return longest
}

// causeUndone reports whether a hold has ended without its token. Nobody has then watched a grace period run out.
func causeUndone(d *draft) bool {
	memory := &d.removal.Memory
	kindOf := func(hold record.Hold) record.HoldKind { return hold.Kind }
	earlier, current := lists.SortedSet(slices.Concat(memory.Held, lists.Map(d.target.Removal.Holds, kindOf))), lists.Map(d.removal.Holds, kindOf)
	if !d.complete || len(d.problems) > 0 {
		memory.Held = lists.Where(earlier, func(kind record.HoldKind) bool { return !slices.Contains(current, kind) })
		return false
	}
	memory.Held = nil
	return slices.ContainsFunc(earlier, func(kind record.HoldKind) bool {
		return !slices.Contains(current, kind) && !slices.Contains(d.lifted, kind)
	})
}
