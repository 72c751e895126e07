package reports

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
)

// RemnantList is the possible leftovers or the kept data, under their heading.
type RemnantList struct {
	Title, Note string
	Remnants    []record.Remnant
}

// RemnantLists returns those of the two lists that are not empty.
func RemnantLists(possibleLeftovers, keptData []record.Remnant) []RemnantList {
	return slices.DeleteFunc([]RemnantList{
		{"Possible leftovers", "These may be the cluster's, but nothing proves it, so they stay.", possibleLeftovers},
		{"Kept data", "It stays, and goes on using quota.", keptData},
	}, func(list RemnantList) bool { return len(list.Remnants) == 0 })
}

// RemnantName is what people know a remnant by. For a claim's volume that is the claim.
func RemnantName(r record.Remnant) string { return cmp.Or(r.Claim, r.Name, r.ID) }

// RemnantFacts says how large and old a remnant was at that time. With a zero time it gives the date instead.
func RemnantFacts(r record.Remnant, now time.Time) string {
	return FindingFacts(record.Finding{Size: r.Size, Created: r.Created}, now)
}

// OnlyKept reports whether an entry is simply kept and is among the remnants, which say more of it.
func OnlyKept(e record.Entry, remnants []record.Remnant) bool {
	return e.Outcome == record.OutcomeKept && slices.ContainsFunc(remnants, func(r record.Remnant) bool { return r.Ref == e.Ref })
}

// NotLookedAt names the kinds of which a removal knows nothing, or gives "".
func NotLookedAt(r record.Removal) string {
	if len(r.NotLookedAt) == 0 {
		return ""
	}
	kinds := lists.Map(r.NotLookedAt, func(kind inventory.Kind) string { return string(kind) })
	return "Not looked at, as the cloud lacks or forbids them: " + strings.Join(kinds, ", ")
}
