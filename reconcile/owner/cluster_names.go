package owner

import (
	"cmp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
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

// IDInCloud returns what the maker calls a cluster that declares openstack.
func IDInCloud(cluster spec.ClusterSpec) string {
	if IsCAPO(cluster) {
		return CAPOIDOf(cluster).Full
	}
	return cluster.OpenStack.ID
}

// BetterWorded returns the clusters of the same maker whose IDs have each word of a cluster's name, and more of the words
// of that name and its file's path than its own ID has. So web.dev.example beats web.prod.example for web-dev, or for dev/web.yaml.
func BetterWorded(s *Snapshot, cluster spec.ClusterSpec, name, file string) (found []Found) {
	provisioner, own := cluster.OpenStack.Provisioner, IDInCloud(cluster)
	named := wordsOf(name)
	known := lists.SortedSet(append(wordsOf(file), named...))
	in := func(id string) func(string) bool { return func(word string) bool { return words.HasFold(id, word) } }
	shared := lists.Where(known, in(own))
	for _, id := range s.clusterIDs(provisioner) {
		if lists.Every(named, in(id)) && lists.Every(shared, in(id)) && len(lists.Where(known, in(id))) > len(shared) {
			found = append(found, FindInCloud(s, provisioner, id))
		}
	}
	return found
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("-_./", r) })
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
