package spec

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

var notInName = regexp.MustCompile(`[^A-Za-z0-9._-]+|\.{2,}`)

// NameFrom makes a valid name of any text, with room left for a suffix. Where
// nothing of the text can be used, it returns the fallback.
func NameFrom(text, fallback string) string {
	name := notInName.ReplaceAllString(text, "-")
	return cmp.Or(strings.Trim(name[:min(len(name), MaxNameLength/2)], "._-"), fallback)
}

// NearlyNamed reports whether one name may be a slip for the other, or a longer form of it. Names that differ only in their numbers are a series.
func NearlyNamed(a, b string) bool {
	letters := func(name string) string {
		return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) }), "")
	}
	a, b = letters(a), letters(b)
	shorter := min(len(a), len(b))
	return a != b && shorter > 2 && (a[:shorter] == b[:shorter] || shorter > 3 && levenshtein.ComputeDistance(a, b) <= 2)
}

// MayMean reports whether a cluster's name or id is one of those, or nearly.
func (s ClusterSpec) MayMean(name string, others ...string) bool {
	return slices.ContainsFunc([]string{name, s.cloudID()}, func(a string) bool {
		return slices.ContainsFunc(others, func(b string) bool { return a != "" && strings.EqualFold(a, b) || NearlyNamed(a, b) })
	})
}

// HasNode reports whether a node of that name is declared.
func (s ClusterSpec) HasNode(name string) bool {
	return slices.ContainsFunc(s.Nodes, func(n Node) bool { return n.Name == name })
}

// cloudID is what its provisioner calls the cluster, or "".
func (s ClusterSpec) cloudID() string {
	if s.OpenStack == nil {
		return ""
	}
	return s.OpenStack.ID
}
