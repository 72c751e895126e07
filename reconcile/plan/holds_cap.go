package plan

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

const capWindow = 24 * time.Hour

// capHold is a hold that several removals share.
type capHold struct {
	reason, token string
	emptied       bool
}

// capHolds returns the shared hold of each removal that is one of too many, by its ID. It
// counts the whole fleet, whatever part of it has been planned. Clusters that
// lose nodes are counted apart from clusters that go.
func capHolds(in Input, plans []*Plan) map[string]capHold {
	counted := countedRemovals(in, plans)
	fleet, declared := in.History.Fleet.Spec, len(in.History.Declared)
	holds := map[string]capHold{}
	holdExpired(holds, counted[record.OfFinding], fleet, declared)
	last := emptied(in, counted[record.OfCluster])
	shareHold(holds, last, fleet.Approve, capHold{reason: "No cluster was left in the fleet. If that is usual here, set allowEmpty.", emptied: true})
	counted[record.OfCluster] = lists.Where(counted[record.OfCluster], func(r record.Removal) bool { return !holds[r.ID].emptied })
	for kind, what := range map[record.RemovalKind]string{record.OfCluster: "were removed", record.OfNode: "lost nodes"} {
		over, peak, limit := tooMany(counted[kind], fleet.MaxRemovals, declared)
		shareHold(holds, over, fleet.Approve, capHold{reason: fmt.Sprintf("%d clusters %s within 24 hours, and maxRemovals allows %d.", peak, what, limit)})
	}
	holdShrunk(holds, counted[record.OfNode], in)
	return holds
}

// holdShrunk caps the nodes of one cluster, as when a stale copy of its file lists few of them.
func holdShrunk(holds map[string]capHold, nodes []record.Removal, in Input) {
	byCluster := map[string][]record.Removal{}
	for _, r := range nodes {
		if _, held := holds[r.ID]; !held && (!r.State.Closed() || in.Now.Sub(r.Memory.Noticed) < capWindow) {
			byCluster[r.Cluster] = append(byCluster[r.Cluster], r)
		}
	}
	fleet := in.History.Fleet.Spec
	for _, declaration := range in.History.Declared {
		lost, left := byCluster[declaration.Name()], len(declaration.Cluster.Spec.Nodes)
		if len(lost) > left && len(lost) > fleet.MaxRemovals.Of(len(lost)+left) {
			shareHold(holds, lost, fleet.Approve, capHold{reason: fmt.Sprintf("It lost %d of its %d nodes, which is more than half and more than maxRemovals.", len(lost), len(lost)+left)})
		}
	}
}

// holdExpired caps the clusters that go by drift.expire, apart from those that Git removed.
func holdExpired(holds map[string]capHold, cleanups []record.Removal, fleet spec.FleetSpec, declared int) {
	expired := lists.Where(cleanups, func(r record.Removal) bool { return outlives(r, fleet.Approve) })
	over, peak, limit := tooMany(expired, fleet.MaxRemovals, declared)
	shareHold(holds, over, fleet.Approve, capHold{reason: fmt.Sprintf("%d undeclared clusters expired within 24 hours, and maxRemovals allows %d.", peak, limit)})
}

// countedRemovals returns the removals that deleted something or are about to.
func countedRemovals(in Input, plans []*Plan) map[record.RemovalKind][]record.Removal {
	counted := map[record.RemovalKind][]record.Removal{}
	for _, r := range in.Ledger.Removals {
		if (r.State == record.Deleted || r.State == record.Released && r.Begun()) && !r.Memory.Noticed.IsZero() {
			counted[r.Kind()] = append(counted[r.Kind()], r)
		}
	}
	harmless := map[string]bool{}
	for _, plan := range plans {
		r := plan.Target.Removal
		harmless[r.ID] = r.State == record.Released && !r.Begun() || r.Memory.Noticed.IsZero()
	}
	for _, t := range in.Targets {
		r := t.Removal
		if harmless[r.ID] || t.Cancelled() || t.spec().OnRemove == spec.OnRemoveRelease || t.successor() != "" {
			continue
		}
		if r.Memory.Noticed.IsZero() {
			r.Memory.Noticed = in.Now
		}
		counted[r.Kind()] = append(counted[r.Kind()], r)
	}
	return counted
}

// tooMany returns the removals that share a window with more than the cap allows.
func tooMany(removals []record.Removal, maxRemovals spec.Cap, declared int) (over []record.Removal, peak, limit int) {
	removals = lists.Where(removals, func(r record.Removal) bool { return !r.Purges() })
	slices.SortFunc(removals, func(a, b record.Removal) int { return a.Memory.Noticed.Compare(b.Memory.Noticed) })
	// All the nodes of one cluster count as one.
	unit := func(r record.Removal) string {
		if r.Kind() == record.OfNode {
			return r.Cluster
		}
		return r.ID
	}
	inWindow := map[string]int{}
	from, taken := 0, 0
	for to, last := range removals {
		inWindow[unit(last)]++
		for last.Memory.Noticed.Sub(removals[from].Memory.Noticed) >= capWindow {
			oldest := unit(removals[from])
			from++
			inWindow[oldest]--
			if inWindow[oldest] == 0 {
				delete(inWindow, oldest)
			}
		}
		fleet := declared
		if last.Kind() == record.OfCluster {
			fleet += len(inWindow)
		}
		if allowed := maxRemovals.Of(fleet); len(inWindow) > allowed {
			over = append(over, removals[max(from, taken):to+1]...)
			taken, peak, limit = to+1, len(inWindow), allowed
		}
	}
	return over, peak, limit
}

// shareHold gives one token to those of the removals that no approved token covers yet.
func shareHold(holds map[string]capHold, removals []record.Removal, approved []string, hold capHold) {
	var uncovered []string
	covered := map[string][]string{}
	for _, r := range removals {
		tokens := lists.Where(r.Memory.CapTokens, func(token string) bool { return slices.Contains(approved, token) })
		for _, token := range tokens {
			covered[token] = append(covered[token], r.ID)
			holds[r.ID] = capHold{hold.reason, token, hold.emptied}
		}
		if len(tokens) == 0 && !r.State.Closed() {
			uncovered = append(uncovered, r.ID)
		}
	}
	tokenFor := func(ids []string) string {
		return string(record.HoldCap) + "-" + record.Digest(lists.SortedSet(ids)...)
	}
	token := tokenFor(uncovered)
	// Another shard, or a run narrowed to one cluster, may have used the token on a part of its set.
	for _, used := range slices.Sorted(maps.Keys(covered)) {
		if tokenFor(slices.Concat(covered[used], uncovered)) == used {
			token = used
		}
	}
	for _, id := range uncovered {
		holds[id] = capHold{hold.reason, token, hold.emptied}
	}
}

func holdIfCapped(d *draft, capped map[string]capHold) {
	hold, over := capped[d.removal.ID]
	memory := &d.removal.Memory
	memory.Emptied = hold.emptied
	if !over {
		return
	}
	if !slices.Contains(memory.CapTokens, hold.token) {
		memory.CapTokens = append(slices.Clone(memory.CapTokens), hold.token)
	}
	d.raise(record.Hold{Kind: record.HoldCap, Reason: hold.reason, Token: hold.token})
}
