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
	return slices.ContainsFunc(r.Tags, spec.IsKeepMark) || spec.HasKeepMark(r.Description) || hasKeepKey(r.Metadata) ||
		r.Object != nil && hasKeepKey(r.Object.Annotations)
}

func hasKeepKey(entries map[string]string) bool {
	for key, value := range entries {
		if key == janitorKeepKey || spec.IsKeepMark(key) || listsKeepMark(value) || strings.EqualFold(key, "unmoor") && strings.EqualFold(value, "keep") {
			return true
		}
	}
	return false
}

func listsKeepMark(value string) bool {
	for item := range strings.SplitSeq(value, ",") {
		if spec.IsKeepMark(item) {
			return true
		}
	}
	return false
}

// Carries reports whether the resource has exactly that tag or, for a mark k=v, that metadata entry.
func (r *Resource) Carries(mark string) bool {
	key, want, isPair := strings.Cut(mark, "=")
	value, has := r.Metadata[key]
	return r.HasTag(mark) || isPair && has && value == want
}
