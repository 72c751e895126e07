package inventory

import (
	"slices"

	"unmoor.dev/unmoor/internal/lists"
)

// Only returns the resources that are of one of those kinds.
func Only(resources []*Resource, kinds ...Kind) []*Resource {
	return lists.Where(resources, func(r *Resource) bool { return slices.Contains(kinds, r.Kind) })
}

// Refs returns the distinct refs of the resources, in order.
func Refs(resources []*Resource) []Ref {
	return SortedRefs(lists.Map(resources, func(r *Resource) Ref { return r.Ref }))
}

// SortedRefs returns the distinct refs, in order.
func SortedRefs(refs []Ref) []Ref {
	return slices.Compact(slices.SortedFunc(slices.Values(refs), Ref.Compare))
}

// IsShallow reports whether the contents of the resource have not been read.
func IsShallow(r *Resource) bool { return r.Shallow }

// IsDeleting reports whether a delete of the resource was accepted and has not finished.
func IsDeleting(r *Resource) bool { return r.Phase == Deleting }

// Stopped reports whether a server has been shut off, paused, suspended, shelved or put into rescue.
func (r *Resource) Stopped() bool {
	return slices.Contains([]string{"SHUTOFF", "PAUSED", "SUSPENDED", "SHELVED", "SHELVED_OFFLOADED", "RESCUE"}, r.Status)
}
