package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// token is bound to the reason, the removal, its roots and anything else given.
func (d *draft) token(kind HoldKind, bound ...string) string {
	parts := []string{string(kind), d.record.ID}
	for _, root := range d.record.Placement.Roots {
		parts = append(parts, root.ID)
	}
	return string(kind) + "-" + digest(append(parts, bound...)...)
}

// hold stops the removal unless its token is approved, and reports whether it is.
func (d *draft) hold(kind HoldKind, reason string, bound ...string) (approved bool) {
	token := d.token(kind, bound...)
	if d.approves(token) {
		return true
	}
	d.record.Holds = append(d.record.Holds, Hold{Kind: kind, Reason: reason, Token: token})
	return false
}

// refuse is a hold that no token lifts.
func (d *draft) refuse(kind HoldKind, reason string) {
	d.record.Holds = append(d.record.Holds, Hold{Kind: kind, Reason: reason})
}

func (d *draft) holdIfProtected() {
	if d.target.spec().OnRemove == spec.OnRemoveHold || d.record.Memory.Protected {
		d.hold(HoldProtected, "The cluster is protected by onRemove: hold, or was when a pass last saw it. Declare it again to keep it.")
	}
}

// holdForGit raises the holds that the watched branch alone gives cause for.
func (d *draft) holdForGit() {
	d.holdIfProtected()
	if d.record.Memory.Rewritten {
		d.hold(HoldRewritten, "The branch's history was rewritten, and no commit accounts for the declaration on record. Declare it again to keep it.")
	}
	removal := d.target.git
	if removal == nil {
		return
	}
	if removal.StillIn != "" {
		d.hold(HoldSlip, fmt.Sprintf("It looks like a slip: %s still names it, outside paths or under a mistyped apiVersion or kind.", removal.StillIn))
	}
	if d.started() || d.target.spec().OnRemove == spec.OnRemovePurge {
		return
	}
	if unborn := where(removal.Added, func(name string) bool { return !d.hasLived(name) }); len(unborn) > 0 {
		d.hold(HoldSibling, fmt.Sprintf("It looks like a slip: the same commit added %s, of which nothing is live.", some(unborn)))
	}
}

// hasLived reports whether anything is, or was, seen of a cluster.
func (d *draft) hasLived(name string) bool {
	if res := d.byName[name]; res != nil {
		alive, known := d.alive(res)
		return alive || !known && len(res.placement.Roots) > 0
	}
	for _, record := range d.ledger.Removals {
		if record.Subject() == name && len(record.Placement.Roots) > 0 {
			return true
		}
	}
	return len(d.ledger.Clusters[name].Placement.Roots) > 0
}

// checkRoots holds a removal whose roots may be a namesake's.
func (d *draft) checkRoots(roots []*inventory.Resource) {
	earlier := d.target.record
	removedAt := d.record.Commit.Date
	if removedAt.IsZero() {
		removedAt = d.now
	}
	var reasons, ids []string
	for _, root := range roots {
		onRecord, doubted := slices.Contains(earlier.Placement.Roots, root.Ref), slices.Contains(earlier.Memory.Doubted, root.ID)
		var reason string
		switch {
		case !doubted && d.started() && slices.ContainsFunc(earlier.Resources, func(e Entry) bool { return e.Ref == root.Ref }):
		case slices.ContainsFunc(roots, func(o *inventory.Resource) bool {
			return o != root && o.Kind == root.Kind && o.Label() == root.Label() && o.Name != ""
		}):
			reason = "has a double"
		case onRecord:
		case !doubted && slices.ContainsFunc(earlier.Resources, func(e Entry) bool { return e.Ref == root.Ref }) && !root.Created.After(removedAt):
		case slices.ContainsFunc(earlier.Placement.Roots, func(ref inventory.Ref) bool { return ref.Kind == root.Kind }):
			reason = "is not the one on record"
		case root.Created.After(removedAt):
			reason = "is newer than the removal"
		}
		if reason != "" {
			reasons, ids = append(reasons, fmt.Sprintf("%s (%s) %s", describe(root), root.ID, reason)), append(ids, root.ID)
		}
	}
	if len(reasons) > 0 {
		d.record.Memory.Doubted = where(earlier.Memory.Doubted, func(id string) bool { return !slices.Contains(ids, id) })
		if !d.hold(HoldRoot, "It may be another of the same name: "+some(reasons)+". Approving deletes all that the plan shows.", ids...) {
			d.record.Memory.Doubted = sortedSet(append(d.record.Memory.Doubted, ids...))
		}
	} else if len(earlier.Placement.Roots) == 0 && len(earlier.Resources) == 0 {
		d.record.Placement.Roots = refsOf(roots)
	}
}

// holdIfRecreated stops a fight with a controller that keeps making things again.
func (d *draft) holdIfRecreated() {
	const limit = 3
	if !d.started() {
		return
	}
	seen, namesakes := map[inventory.Ref]bool{}, map[string]bool{}
	for _, entry := range d.target.record.Resources {
		seen[entry.Ref] = true
		namesakes[recreationKey(entry)] = true
	}
	fresh := map[string]bool{}
	for _, entry := range d.entries {
		key := recreationKey(entry)
		if !seen[entry.Ref] && entry.Action == ActionDelete && (namesakes[key] || systemOf(entry.Kind) == CloudSystem) {
			fresh[key] = true
		}
	}
	for key := range fresh {
		if d.record.Memory.Recreated == nil {
			d.record.Memory.Recreated = map[string]int{}
		}
		d.record.Memory.Recreated[key]++
	}
	var restless []string
	fights := 0 // so that a token buys another three tries, and no endless fight
	for _, key := range slices.Sorted(maps.Keys(d.record.Memory.Recreated)) {
		live := slices.ContainsFunc(d.entries, func(e Entry) bool { return e.Action == ActionDelete && recreationKey(e) == key })
		if live && d.record.Memory.Recreated[key] >= limit {
			restless = append(restless, key)
		}
		fights += d.record.Memory.Recreated[key] / limit
	}
	if len(restless) > 0 {
		d.hold(HoldRecreated, "Something has made these again three times: "+some(restless)+". Stop that controller first.", strconv.Itoa(fights))
	}
}

// recreationKey goes by kind in a cloud, where controllers give new names, and by name on a hub.
func recreationKey(e Entry) string {
	if systemOf(e.Kind) == CloudSystem {
		return string(e.Kind)
	}
	return string(e.Kind) + " " + e.Name
}
