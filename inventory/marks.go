package inventory

import (
	"slices"
	"strings"

	"unmoor.dev/unmoor/spec"
)

// The marks that unmoor writes. Neutron takes no slash in a tag.
const (
	// RemovalMark, with a removal's ID as its value, stands in for a link that the teardown is about to cut.
	RemovalMark = "unmoor-removal"
	// KeepMark keeps a resource from every removal. People set it too.
	KeepMark = "unmoor-keep"
)

const janitorKeepKey = "janitor.capi.azimuth-cloud.com/keep"

// MarkedToKeep reports whether the resource carries unmoor's keep mark, or the Cluster API janitor's, with any value.
func (r *Resource) MarkedToKeep() bool {
	return slices.ContainsFunc(r.Tags, spec.HasKeepTag) || spec.HasKeepMark(r.Name) || spec.HasKeepMark(r.Description) || hasKeepEntry(r.Metadata) ||
		r.Object != nil && hasKeepEntry(r.Object.Annotations)
}

func hasKeepEntry(entries map[string]string) bool {
	_, forJanitor := entries[janitorKeepKey]
	return forJanitor || spec.HasKeepEntry(entries)
}

// Carries reports whether the resource has exactly that tag or, for a mark k=v, that metadata entry.
func (r *Resource) Carries(mark string) bool {
	key, want, isPair := strings.Cut(mark, "=")
	value, has := r.Metadata[key]
	return r.HasTag(mark) || isPair && has && value == want
}

// AsksNotToDelete reports whether the resource says "do not delete" or the like, wherever a keep mark may stand.
func (r *Resource) AsksNotToDelete() bool {
	return slices.ContainsFunc(r.Tags, spec.AsksNotToDelete) || spec.AsksNotToDelete(r.Name) || spec.AsksNotToDelete(r.Description) ||
		spec.EntriesAskNotToDelete(r.Metadata) || r.Object != nil && spec.EntriesAskNotToDelete(r.Object.Annotations)
}

// Wanted reports whether the resource has a keep mark or a note. Either holds a removal that would ruin it without deleting it.
func (r *Resource) Wanted() bool { return r.MarkedToKeep() || r.AsksNotToDelete() }
