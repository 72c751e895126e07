package plan

import (
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/reconcile/record"
)

// emptied returns the removals that are held because they left the fleet with no cluster. Adding an unrelated
// cluster does not end that; declaring one of them again does.
func emptied(in Input, removals []record.Removal) []record.Removal {
	if in.History.Fleet.Spec.AllowEmpty {
		return nil
	}
	if len(in.History.Declared) == 0 {
		return removals
	}
	declared, seenBefore := map[string]bool{}, false
	for _, declaration := range in.History.Declared {
		_, seen := in.Ledger.Clusters[declaration.Name()]
		declared[declaration.Name()], seenBefore = true, seenBefore || seen
	}
	for _, t := range in.Targets {
		if t.Removal.Memory.Emptied && t.Cancelled() && declared[t.Removal.Cluster] {
			return nil
		}
	}
	// The fleet may have been emptied, and added to, since the last pass.
	sinceLastPass := !seenBefore && slices.ContainsFunc(in.Targets, func(t *Target) bool {
		return t.git != nil && t.git.Emptied && t.git.Successor == "" && t.Removal.Memory.Noticed.IsZero() && t.known
	})
	return lists.Where(removals, func(r record.Removal) bool { return r.Memory.Emptied || sinceLastPass })
}
