package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"unmoor.dev/unmoor/reconcile/record"
)

// Tally counts entries by what came of them or, while that is open, by what is
// planned: "40 deleted, 2 kept, 3 to delete".
func Tally(entries []record.Entry) string {
	counts := map[string]int{}
	var order []string
	for _, e := range Ordered(entries) {
		word := Standing(e)
		if counts[word]++; counts[word] == 1 {
			order = append(order, word)
		}
	}
	for i, word := range order {
		order[i] = fmt.Sprintf("%d %s", counts[word], word)
	}
	return strings.Join(order, ", ")
}

// Standing is an entry's outcome or, while it has none, its plan, such as "to delete".
func Standing(e record.Entry) string {
	if e.Outcome == record.OutcomePending || e.Outcome == "" {
		return "to " + string(e.Action)
	}
	return string(e.Outcome)
}

// Troubled reports whether an entry did not end as planned.
func Troubled(e record.Entry) bool {
	return e.Outcome == record.OutcomeFailed || e.Outcome == record.OutcomeUnfinished || e.Outcome == record.OutcomeBlocked
}

// Ordered returns entries for reading: trouble first, then what goes, then what
// stays, each by kind and name.
func Ordered(entries []record.Entry) []record.Entry {
	rank := func(e record.Entry) int {
		switch {
		case Troubled(e):
			return 0
		case e.Action == record.ActionDelete:
			return 1
		case e.Action != record.ActionKeep:
			return 2
		}
		return 3
	}
	return slices.SortedFunc(slices.Values(entries), func(a, b record.Entry) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
}

// reason is why an entry is in the plan, with what went wrong if anything did.
func reason(e record.Entry) string {
	if e.Detail == "" {
		return e.Why
	}
	return e.Why + "; " + e.Detail
}
