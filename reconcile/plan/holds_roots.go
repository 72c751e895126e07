package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
)

// clockSkew is how far two clocks that are both right may differ.
const clockSkew = 5 * time.Minute

// suspect is a resource that may be a namesake's, and why.
type suspect struct {
	resource *inventory.Resource
	doubt    string
}

// checkRoots holds a removal whose roots, or other resources of its own, may be a namesake's. It puts the roots on record if none are.
func checkRoots(d *draft, roots, own []*inventory.Resource) {
	earlier := d.target.Removal
	var suspects []suspect
	for _, root := range roots {
		if doubt := doubtAbout(d, root, roots); doubt != "" {
			suspects = append(suspects, suspect{root, doubt})
		}
	}
	if len(suspects) == 0 {
		if len(earlier.Placement.Roots) == 0 && len(earlier.Resources) == 0 {
			// In the order of a declared cluster's record, or a token from before the first pass would not hold after it.
			d.removal.Placement.Roots = slices.SortedStableFunc(slices.Values(inventory.Refs(roots)), func(a, b inventory.Ref) int {
				return int(owner.SideOfRoot(a.Kind) - owner.SideOfRoot(b.Kind))
			})
		}
		for _, r := range builtSince(d, len(roots) > 0, own) {
			suspects = append(suspects, suspect{r, "is newer than the removal"})
		}
	}
	if len(suspects) == 0 {
		return
	}
	ids := lists.Map(suspects, func(s suspect) string { return s.resource.ID })
	reasons := lists.Map(suspects, func(s suspect) string {
		return fmt.Sprintf("%s (%s) %s", s.resource.Describe(), s.resource.ID, s.doubt)
	})
	d.removal.Memory.Doubted = lists.Where(earlier.Memory.Doubted, func(id string) bool { return !slices.Contains(ids, id) })
	if !d.hold(record.HoldRoot, "It may be another of the same name: "+words.Some(reasons)+". Approving deletes all that the plan shows.", ids...) {
		d.removal.Memory.Doubted = lists.SortedSet(append(d.removal.Memory.Doubted, ids...))
	}
}

// doubtAbout says why a root may not be the removed cluster's, or nothing.
func doubtAbout(d *draft, root *inventory.Resource, roots []*inventory.Resource) string {
	recorded, newer := d.target.Removal.Placement.Roots, madeAfter(root, removedAt(d))
	switch {
	case wasPlanned(d, root) && d.removal.Begun():
	case hasDouble(root, roots):
		return "has a double"
	case slices.Contains(d.removal.Memory.Doubles, root.ID):
		return "had a double"
	case slices.Contains(d.removal.Memory.Latecomers, root.ID):
		return "came when the declaration had matched nothing for weeks"
	case slices.Contains(recorded, root.Ref):
	case wasPlanned(d, root) && !newer:
	case slices.ContainsFunc(recorded, func(ref inventory.Ref) bool { return ref.Kind == root.Kind }):
		return "is not the one on record"
	case newer:
		return "is newer than the removal"
	}
	return ""
}

func hasDouble(root *inventory.Resource, roots []*inventory.Resource) bool {
	return slices.ContainsFunc(roots, func(o *inventory.Resource) bool {
		return o != root && o.Kind == root.Kind && o.Label() == root.Label() && o.Name != ""
	})
}

// builtSince returns what suggests that the cluster was built again under its old name, although no root is in doubt:
// servers of which none is from before the removal, those made since the teardown began or, where no root vouches for them, any things that are newer.
func builtSince(d *draft, hasRoot bool, own []*inventory.Resource) []*inventory.Resource {
	// What a controller makes again while this pass deletes is for the hold recreated.
	if slices.ContainsFunc(d.removal.Steps, func(step record.StepTime) bool { return !step.Finished.Before(d.began) }) {
		return nil
	}
	since := removedAt(d)
	isNew := func(r *inventory.Resource) bool { return madeAfter(r, since) && !wasPlanned(d, r) }
	if !hasRoot && !d.removal.Begun() {
		return lists.Where(own, isNew)
	}
	servers := inventory.Only(own, inventory.Server)
	if lists.Every(servers, isNew) {
		return servers
	}
	return lists.Where(servers, func(r *inventory.Resource) bool {
		return d.removal.Begun() && isNew(r) && madeAfter(r, d.removal.Started)
	})
}

// madeAfter compares whole seconds, which is all that Git has.
func madeAfter(r *inventory.Resource, t time.Time) bool {
	return r.Created.Truncate(time.Second).After(t)
}

// wasPlanned reports whether an earlier plan had the resource, with no doubt about it.
func wasPlanned(d *draft, r *inventory.Resource) bool {
	if d.planned == nil {
		d.planned = map[inventory.Ref]bool{}
		for _, entry := range d.target.Removal.Resources {
			d.planned[entry.Ref] = !slices.Contains(d.target.Removal.Memory.Doubted, entry.ID)
		}
	}
	return d.planned[r.Ref]
}

// removedAt is a time at which the removed cluster still existed. A commit's date is its committer's word,
// and one that lay in the future when a pass first saw it says nothing.
func removedAt(d *draft) time.Time {
	noticed := cmp.Or(d.removal.Memory.Noticed, d.now)
	if d.removal.Commit.Date.IsZero() {
		return noticed
	}
	dates := []time.Time{d.removal.Commit.Date}
	if git := d.target.git; git != nil {
		dates = append(dates, git.Declared)
	}
	for _, date := range dates {
		if !date.After(noticed.Add(clockSkew)) {
			return date
		}
	}
	return time.Time{}
}
