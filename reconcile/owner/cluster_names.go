package owner

import (
	"cmp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/spec"
)

// This file relates what people call a cluster to the IDs that makers give it.

// shortName is a cluster's name or ID without the domain of kops, or the project of Gardener.
func shortName(name string) string {
	label, _, _ := strings.Cut(name, ".")
	parts := strings.Split(label, "--")
	return parts[len(parts)-1]
}

// idFits reports whether a maker may have made an ID of a name, by adding a domain, a suffix or a namespace.
func idFits(id, name string) bool {
	const openShiftKeeps = 21
	cut := strings.ReplaceAll(name[:min(len(name), openShiftKeeps)], ".", "-")
	return words.Has(id, name) || words.Has(id, strings.TrimRight(cut, "-"))
}

// GoesBy reports whether a name has one of a cluster's own, or one that its declaration gives to its machines, or is a part of one.
func GoesBy(name string, cluster spec.ClusterSpec, own ...string) bool {
	own = slices.Clip(own)
	if CAPISide.In(cluster) {
		own = append(own, cluster.Hub.CAPI.Name)
	}
	if cloud := cluster.OpenStack; cloud != nil {
		own = append(own, cloud.ID)
		if dash := strings.LastIndex(cloud.ID, "-"); cloud.Provisioner == spec.OpenShift && dash > 0 {
			own = append(own, cloud.ID[:dash])
		}
		for _, tag := range cloud.Tags {
			_, value := SplitTag(tag)
			own = append(own, cmp.Or(value, tag))
		}
	}
	return slices.ContainsFunc(own, func(id string) bool { return words.HasFold(name, shortName(id)) || idFits(strings.ToLower(id), name) })
}
