package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"unmoor.dev/unmoor/spec"
)

const capWindow = 24 * time.Hour

// overCap returns the shared hold of each removal that is one of too many. It
// counts the whole fleet, whatever part of it this run looks at. Clusters that
// lose nodes are counted apart from clusters that go.
func (pl *planner) overCap(plans map[*target]*Plan) map[string]Hold {
	var clusters, nodes []Removal
	add := func(r Removal) {
		if r.Node != nil {
			nodes = append(nodes, r)
		} else if r.Finding == nil {
			clusters = append(clusters, r)
		}
	}
	for _, record := range pl.ledger.Removals {
		if record.State == Deleted && !record.Memory.Noticed.IsZero() {
			add(record)
		}
	}
	for _, t := range pl.targets {
		plan, record := plans[t], t.record
		spared := t.cancelled != "" || t.spec().OnRemove == spec.OnRemoveRelease || t.git != nil && t.git.Successor != ""
		if spared || plan != nil && (plan.Removal.State == Released || plan.Removal.Memory.Noticed.IsZero()) {
			continue
		}
		if record.Memory.Noticed.IsZero() {
			record.Memory.Noticed = pl.now
		}
		add(record)
	}
	holds := map[string]Hold{}
	if len(pl.history.Declared) == 0 {
		pl.shareHold(holds, clusters, "No cluster is left in the fleet.")
		return holds
	}
	for what, removals := range map[string][]Removal{"were removed": clusters, "lost nodes": nodes} {
		over, peak, limit := pl.tooMany(removals)
		pl.shareHold(holds, over, fmt.Sprintf("%d clusters %s within 24 hours, and maxRemovals allows %d.", peak, what, limit))
	}
	return holds
}

// tooMany returns the removals that share a window with more than the cap allows.
func (pl *planner) tooMany(removals []Removal) (over []Removal, peak, limit int) {
	removals = where(removals, func(r Removal) bool { return r.Declaration.Cluster.Spec.OnRemove != spec.OnRemovePurge })
	slices.SortFunc(removals, func(a, b Removal) int { return a.Memory.Noticed.Compare(b.Memory.Noticed) })
	inWindow := map[string]int{}
	unit := func(r Removal) string {
		if r.Node != nil {
			return r.Cluster
		}
		return r.ID
	}
	from, taken := 0, 0
	for to, last := range removals {
		inWindow[unit(last)]++
		for ; last.Memory.Noticed.Sub(removals[from].Memory.Noticed) >= capWindow; from++ {
			if inWindow[unit(removals[from])]--; inWindow[unit(removals[from])] == 0 {
				delete(inWindow, unit(removals[from]))
			}
		}
		fleet := len(pl.history.Declared)
		if last.Node == nil {
			fleet += len(inWindow)
		}
		if allowed := pl.fleet().MaxRemovals.Of(fleet); len(inWindow) > allowed {
			over = append(over, removals[max(from, taken):to+1]...)
			taken, peak, limit = to+1, len(inWindow), allowed
		}
	}
	return over, peak, limit
}

// shareHold gives one token to those of the removals that no approved token covers yet.
func (pl *planner) shareHold(holds map[string]Hold, removals []Removal, reason string) {
	var uncovered []string
	covered := map[string][]string{}
	for _, r := range removals {
		tokens := where(r.Memory.CapTokens, pl.approves)
		for _, token := range tokens {
			covered[token] = append(covered[token], r.ID)
		}
		if len(tokens) == 0 && !r.State.Closed() {
			uncovered = append(uncovered, r.ID)
		}
	}
	tokenFor := func(ids []string) string { return string(HoldCap) + "-" + digest(sortedSet(ids)...) }
	token := tokenFor(uncovered)
	// Another shard, or a run narrowed to one cluster, may have used the token on a part of its set.
	for _, used := range slices.Sorted(maps.Keys(covered)) {
		if tokenFor(slices.Concat(covered[used], uncovered)) == used {
			token = used
		}
	}
	for _, id := range uncovered {
		holds[id] = Hold{Kind: HoldCap, Reason: reason, Token: token}
	}
}

func (d *draft) holdIfCapped() {
	hold, capped := d.capped[d.record.ID]
	if !capped {
		return
	}
	if memory := &d.record.Memory; !slices.Contains(memory.CapTokens, hold.Token) {
		memory.CapTokens = append(slices.Clone(memory.CapTokens), hold.Token)
	}
	if !d.approves(hold.Token) {
		d.record.Holds = append(d.record.Holds, hold)
	}
}
