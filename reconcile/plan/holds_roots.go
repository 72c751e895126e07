package plan

import (
	"fmt"
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
)

// checkRoots holds a removal whose roots may be a namesake's, and puts the roots on record if none are.
func checkRoots(d *draft, roots []*inventory.Resource) {
	earlier := d.target.Removal
	var reasons, ids []string
	for _, root := range roots {
		if doubt := doubtAbout(d, root, roots); doubt != "" {
			reasons, ids = append(reasons, fmt.Sprintf("%s (%s) %s", root.Describe(), root.ID, doubt)), append(ids, root.ID)
		}
	}
	if len(reasons) > 0 {
		d.removal.Memory.Doubted = lists.Where(earlier.Memory.Doubted, func(id string) bool { return !slices.Contains(ids, id) })
		if !d.hold(record.HoldRoot, "It may be another of the same name: "+words.Some(reasons)+". Approving deletes all that the plan shows.", ids...) {
			d.removal.Memory.Doubted = lists.SortedSet(append(d.removal.Memory.Doubted, ids...))
		}
	} else if len(earlier.Placement.Roots) == 0 && len(earlier.Resources) == 0 {
		d.removal.Placement.Roots = inventory.Refs(roots)
	}
}

// doubtAbout says why a root may not be the removed cluster's, or nothing.
func doubtAbout(d *draft, root *inventory.Resource, roots []*inventory.Resource) string {
	earlier := d.target.Removal
	removedAt := d.removal.Commit.Date
	if removedAt.IsZero() {
		removedAt = d.now
	}
	planned := !slices.Contains(earlier.Memory.Doubted, root.ID) && hasEntry(earlier.Resources, root.Ref)
	switch {
	case planned && d.removal.Begun():
	case slices.ContainsFunc(roots, func(o *inventory.Resource) bool {
		return o != root && o.Kind == root.Kind && o.Label() == root.Label() && o.Name != ""
	}):
		return "has a double"
	case slices.Contains(earlier.Placement.Roots, root.Ref):
	case planned && !root.Created.After(removedAt):
	case slices.ContainsFunc(earlier.Placement.Roots, func(ref inventory.Ref) bool { return ref.Kind == root.Kind }):
		return "is not the one on record"
	case root.Created.After(removedAt):
		return "is newer than the removal"
	}
	return ""
}
