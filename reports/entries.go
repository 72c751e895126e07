package reports

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
)

// standings is the order of reading: trouble first, then what goes, then what stays.
var standings = []string{"lost", "failed", "unfinished", "blocked", "unverified", "deleted", "to delete", "detached", "to detach", "untagged", "to untag", "kept"}

// mainKinds is what people look for in a plan, the weightiest first. Other kinds follow by name.
var mainKinds = []inventory.Kind{
	inventory.MagnumCluster, inventory.Stack, inventory.CAPICluster, inventory.ManagedCluster, inventory.Node, inventory.EtcdMember,
	inventory.Server, inventory.Volume, inventory.Snapshot, inventory.Backup, inventory.Share, inventory.ShareSnapshot, inventory.Container,
	inventory.LoadBalancer, inventory.FloatingIP, inventory.RecordSet,
	inventory.Secret, inventory.Namespace, inventory.Network, inventory.Router,
}

// placeIn is an item's index in a list, or the list's length if it is not there.
func placeIn[T comparable](list []T, item T) int {
	if at := slices.Index(list, item); at >= 0 {
		return at
	}
	return len(list)
}

// Standing is an entry's outcome or, while it has none, its plan, such as "to delete".
func Standing(e record.Entry) string {
	if e.Outcome == record.OutcomePending || e.Outcome == "" {
		return "to " + string(e.Action)
	}
	return string(e.Outcome)
}

// Troubled reports whether an entry did not end as planned, or is known not to.
func Troubled(e record.Entry) bool {
	return e.Outcome == record.OutcomeLost || e.Outcome == record.OutcomeFailed || e.Outcome == record.OutcomeUnfinished || e.Outcome == record.OutcomeBlocked
}

// Noun is the word for an entry's kind. On a hub it is the one that kubectl takes.
func Noun(e record.Entry) string { return cmp.Or(e.ObjectKind, string(e.Kind)) }

// Name is what people know an entry by. For a claim's volume that is the claim.
func Name(e record.Entry) string { return cmp.Or(e.Claim, e.Label()) }

// Aliases returns what else an entry can be looked up by, each once.
func Aliases(e record.Entry) []string {
	var aliases []string
	for _, alias := range append([]string{e.Name, e.ID}, e.Addresses...) {
		if alias != "" && alias != Name(e) && !slices.Contains(aliases, alias) {
			aliases = append(aliases, alias)
		}
	}
	return aliases
}

// Reason is why an entry is in the plan, with what is in its way if anything is.
func Reason(e record.Entry) string {
	if e.Detail == "" {
		return e.Why
	}
	return e.Why + "; " + e.Detail
}

func compareKinds(a, b *record.Entry) int {
	return cmp.Or(placeIn(mainKinds, a.Kind)-placeIn(mainKinds, b.Kind), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.ObjectKind, b.ObjectKind))
}

// Ordered returns entries for reading: by standing, then by kind with the main ones first, then by name.
func Ordered(entries []record.Entry) []record.Entry {
	type key struct {
		standing, kind int
		entry          *record.Entry
	}
	keys := make([]key, len(entries))
	for i, e := range entries {
		keys[i] = key{placeIn(standings, Standing(e)), placeIn(mainKinds, e.Kind), &entries[i]}
	}
	slices.SortFunc(keys, func(a, b key) int {
		if order := cmp.Or(a.standing-b.standing, a.kind-b.kind); order != 0 {
			return order
		}
		return cmp.Or(compareKinds(a.entry, b.entry), cmp.Compare(Name(*a.entry), Name(*b.entry)), cmp.Compare(a.entry.ID, b.entry.ID))
	})
	ordered := make([]record.Entry, len(keys))
	for i, k := range keys {
		ordered[i] = *k.entry
	}
	return ordered
}

// Tally counts entries by what came of them or, while that is open, by what is
// planned: "40 deleted, 3 to delete, 2 kept".
func Tally(entries []record.Entry) string {
	counts := map[string]int{}
	var order []string
	for _, e := range entries {
		word := Standing(e)
		counts[word]++
		if counts[word] == 1 {
			order = append(order, word)
		}
	}
	slices.SortStableFunc(order, func(a, b string) int { return placeIn(standings, a) - placeIn(standings, b) })
	for i, word := range order {
		order[i] = strconv.Itoa(counts[word]) + " " + word
	}
	return strings.Join(order, ", ")
}

// CountKinds counts entries by kind, the main ones first: "3 servers, 1 network, 4 ports".
func CountKinds(entries []record.Entry) string {
	sorted := slices.SortedFunc(slices.Values(entries), func(a, b record.Entry) int { return compareKinds(&a, &b) })
	var counts []string
	for _, run := range runsOf(sorted, Noun) {
		counts = append(counts, words.Count(len(run), Noun(run[0])))
	}
	return strings.Join(counts, ", ")
}

// runsOf cuts entries wherever the key changes.
func runsOf(entries []record.Entry, key func(record.Entry) string) [][]record.Entry {
	var runs [][]record.Entry
	for i, e := range entries {
		if i == 0 || key(e) != key(entries[i-1]) {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], e)
	}
	return runs
}

// foldParts takes out the entries that only go with a parent, such as a load balancer's
// listeners, and returns them by parent. Data, and one of a main kind, keeps its own row.
func foldParts(entries []record.Entry) (rows []record.Entry, parts map[inventory.Ref][]record.Entry) {
	parents := map[inventory.Ref]string{}
	for _, e := range entries {
		if e.With == (inventory.Ref{}) {
			parents[e.Ref] = Standing(e)
		}
	}
	parts = map[inventory.Ref][]record.Entry{}
	for _, e := range entries {
		if parents[e.With] == Standing(e) && !slices.Contains(mainKinds, e.Kind) && !e.Kind.Traits().Data {
			parts[e.With] = append(parts[e.With], e)
		} else {
			rows = append(rows, e)
		}
	}
	return rows, parts
}

// Obstacles returns what a plan shows that it cannot delete: what a person must
// free first, such as a locked server, and what a stranger still uses.
func Obstacles(r record.Removal) (stuck, blocked []record.Entry) {
	for _, e := range r.Resources {
		switch {
		case e.Outcome == record.OutcomeBlocked:
			blocked = append(blocked, e)
		case e.Outcome == record.OutcomeUnfinished && !r.Begun():
			stuck = append(stuck, e)
		}
	}
	return stuck, blocked
}

// Warnings says what will go wrong with a removal that has not begun, where its state does not say so yet.
func Warnings(r record.Removal) []string {
	if r.Begun() || r.State.Closed() {
		return nil
	}
	var warnings []string
	stuck, blocked := Obstacles(r)
	if len(stuck) > 0 && r.State != record.Failed {
		warnings = append(warnings, "As things stand it will fail: "+CountKinds(stuck)+" cannot be deleted.")
	}
	if len(blocked) > 0 && r.State != record.Blocked {
		warnings = append(warnings, "As things stand it will be blocked: others still need "+CountKinds(blocked)+".")
	}
	return warnings
}
