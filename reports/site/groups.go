package site

import (
	"slices"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
)

// mostGroups is where a picture stops being of use.
const mostGroups = 120

// group is like resources, drawn as one box.
type group struct {
	likeness
	names []string
	after []arrow
}

type likeness struct {
	kind     string
	standing string
}

// arrow comes from a group that goes first, or whose cascade takes this one.
type arrow struct {
	from    *group
	cascade bool
}

// groupEntries returns a graph without cycles or arrows that a longer way
// implies, or nil if it is too large to draw. What is simply kept is left out.
func groupEntries(entries []record.Entry) []*group {
	entries = slices.DeleteFunc(reports.Ordered(entries), func(e record.Entry) bool {
		return e.Action == record.ActionKeep && !reports.Troubled(e)
	})
	byRef := make(map[inventory.Ref]record.Entry, len(entries))
	for _, e := range entries {
		byRef[e.Ref] = e
	}
	depths := depthsOf(entries, byRef)

	// Like resources at one depth cannot wait for each other, so these groups have no cycle.
	type place struct {
		likeness
		depth int
	}
	var groups []*group
	byPlace, groupOf := map[place]*group{}, map[inventory.Ref]*group{}
	for _, e := range entries {
		at := place{likeness{reports.Noun(e), reports.Standing(e)}, depths[e.Ref]}
		if byPlace[at] == nil {
			byPlace[at] = &group{likeness: at.likeness}
			groups = append(groups, byPlace[at])
		}
		groupOf[e.Ref] = byPlace[at]
		byPlace[at].names = append(byPlace[at].names, reports.Name(e))
	}
	if len(groups) > mostGroups {
		return nil
	}
	for _, e := range entries {
		for _, ref := range precursors(e) {
			if from := groupOf[ref]; from != nil && depths[ref] < depths[e.Ref] {
				groupOf[e.Ref].follow(arrow{from, ref == e.With})
			}
		}
	}
	groups = mergeLike(groups)
	for _, g := range groups {
		direct := slices.Clone(g.after)
		g.after = slices.DeleteFunc(g.after, func(a arrow) bool {
			return slices.ContainsFunc(direct, func(b arrow) bool { return b.from.follows(a.from, map[*group]bool{}) })
		})
	}
	return groups
}

func precursors(e record.Entry) []inventory.Ref {
	if e.With != (inventory.Ref{}) {
		return []inventory.Ref{e.With}
	}
	return e.After
}

// depthsOf counts the longest chain before each entry. Links within a kind do
// not count, and a cycle is cut where it is first met.
func depthsOf(entries []record.Entry, byRef map[inventory.Ref]record.Entry) map[inventory.Ref]int {
	depths := make(map[inventory.Ref]int, len(entries))
	var measure func(e record.Entry) int
	measure = func(e record.Entry) int {
		if depth, ok := depths[e.Ref]; ok {
			return depth
		}
		depths[e.Ref] = 0
		deepest := 0
		for _, ref := range precursors(e) {
			if other, ok := byRef[ref]; ok && other.Kind == e.Kind {
				deepest = max(deepest, measure(other))
			} else if ok {
				deepest = max(deepest, measure(other)+1)
			}
		}
		depths[e.Ref] = deepest
		return deepest
	}
	for _, e := range entries {
		measure(e)
	}
	return depths
}

func (g *group) follow(a arrow) {
	if !slices.ContainsFunc(g.after, func(b arrow) bool { return b.from == a.from }) {
		g.after = append(g.after, a)
	}
}

// follows reports whether arrows lead from other to g.
func (g *group) follows(other *group, seen map[*group]bool) bool {
	if seen[g] {
		return false
	}
	seen[g] = true
	return slices.ContainsFunc(g.after, func(a arrow) bool { return a.from == other || a.from.follows(other, seen) })
}

// mergeLike joins like groups wherever that makes no cycle.
func mergeLike(groups []*group) []*group {
	var merged []*group
	for _, g := range groups {
		at := slices.IndexFunc(merged, func(twin *group) bool {
			return twin.likeness == g.likeness && !twin.follows(g, map[*group]bool{}) && !g.follows(twin, map[*group]bool{})
		})
		if at < 0 {
			merged = append(merged, g)
			continue
		}
		twin := merged[at]
		twin.names = append(twin.names, g.names...)
		for _, a := range g.after {
			twin.follow(a)
		}
		for _, other := range groups {
			if i := slices.IndexFunc(other.after, func(a arrow) bool { return a.from == g }); i >= 0 {
				cascade := other.after[i].cascade
				other.after = slices.Delete(other.after, i, i+1)
				other.follow(arrow{twin, cascade})
			}
		}
	}
	return merged
}
