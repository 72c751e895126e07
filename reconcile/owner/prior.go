package owner

import (
	"slices"
	"time"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
)

// Prior is what earlier passes recorded of a removal. It proves nothing alone: it
// only decides between resources that carry a marker. The zero value is no record.
type Prior struct {
	// Actions is what the last plan meant to do with each resource. What was blocked counts as to be deleted.
	Actions map[inventory.Ref]record.Action
	Roots   []inventory.Ref
	// Machines and OtherCAPOs come from the hub and from Git, for the provider of Cluster API: the servers that the
	// Cluster's objects name, and the clusters that have been declared in the same project.
	Machines   []inventory.Ref
	OtherCAPOs []CAPOID
	// Named is what a declared Cluster's objects name in the cloud.
	Named []string
	// KeptBefore has the IDs of what finished removals left on purpose.
	KeptBefore map[string]bool
	// DiskOf returns another declared cluster on whose server a pass has seen a volume, or "".
	DiskOf func(id string) string

	mark          string
	addresses     []inventory.Address
	born, founded time.Time
	lent          []string
	// underway is what a teardown that has begun set out to delete, with no other cluster claiming it.
	underway map[inventory.Ref]bool
}

// PriorOf reads a removal's record.
func PriorOf(removal record.Removal) Prior {
	p := Prior{
		Actions:   make(map[inventory.Ref]record.Action, len(removal.Resources)),
		Roots:     removal.Placement.Roots,
		mark:      inventory.RemovalMark + "=" + removal.ID,
		addresses: removal.Memory.Addresses,
		born:      removal.Memory.Born,
		founded:   removal.Memory.Founded,
		lent:      removal.Memory.Lent,
		underway:  map[inventory.Ref]bool{},
	}
	for _, ref := range removal.Memory.Unfinished {
		p.Actions[ref] = record.ActionDelete
	}
	for _, entry := range removal.Resources {
		p.Actions[entry.Ref] = entry.Action
		p.underway[entry.Ref] = entry.Action == record.ActionDelete && removal.Begun()
		if entry.Outcome == record.OutcomeBlocked {
			p.Actions[entry.Ref] = record.ActionDelete
		}
	}
	return p
}

// Planned reports whether an earlier pass proved r to be the cluster's.
func (p Prior) Planned(r *inventory.Resource) bool {
	return p.Actions[r.Ref] == record.ActionDelete || slices.Contains(p.Roots, r.Ref)
}

func (p Prior) plannedAny(kind inventory.Kind) bool {
	for ref, action := range p.Actions {
		if ref.Kind == kind && action == record.ActionDelete {
			return true
		}
	}
	return false
}

// HadRoot reports whether a root of that kind is on record.
func (p Prior) HadRoot(kind inventory.Kind) bool {
	return slices.ContainsFunc(p.Roots, func(root inventory.Ref) bool { return root.Kind == kind })
}

// whyRecorded is the proof of a claim that rests on a marker and on the record.
const whyRecorded = "carries its maker's marker, and was tied to the cluster when that could still be seen"

// Recorded returns the live resources of a kind that an earlier pass proved to be the cluster's.
func (c *Claims) Recorded(kind inventory.Kind) []*inventory.Resource {
	refs := slices.Clone(c.Prior.Roots)
	for ref, action := range c.Prior.Actions {
		if action == record.ActionDelete && ref.Kind == kind {
			refs = append(refs, ref)
		}
	}
	var live []*inventory.Resource
	for _, ref := range inventory.SortedRefs(refs) {
		if r := c.Get(ref); r != nil && ref.Kind == kind {
			live = append(live, r)
		}
	}
	return live
}
