package plan

import (
	"maps"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// This file finds what a declaration may have missed, so that its removal does not end as deleted.

// lookalikeServer describes a server that nobody claims, and that nearly has the cluster's tags or one of its ids, is named as one of its nodes or, where
// none of its servers was found, bears its name. It returns "" if there is none.
func lookalikeServer(p *Planner, d *draft, cloud *owner.Claims) string {
	if cloud == nil || d.removal.Kind() != record.OfCluster {
		return ""
	}
	declared := d.spec().OpenStack
	// A root that its maker marked was the cluster itself. Only a list or tags can go stale.
	mayBeStale := declared.Provisioner == spec.IDs || declared.Provisioner == spec.Tags
	mayBeMissed := mayBeStale || len(d.removal.Placement.Roots) == 0 || d.neverFound
	byName := mayBeMissed && !hasServers(cloud) && !hasKind(d.removal.Resources, inventory.Server)
	bears := func(text string) bool { return words.HasFold(text, d.removal.Cluster) }
	for _, server := range cloud.OfKind(inventory.Server) {
		named := byName && (bears(server.Name) || slices.ContainsFunc(slices.Collect(maps.Values(server.Metadata)), bears))
		asNode := mayBeStale && owner.IsNamedAsNodeOf(server, d.removal.Cluster)
		meant := slices.ContainsFunc(declared.IDs, func(id string) bool { return id == server.Name || words.NearlyID(id, server.ID) })
		if (named || asNode || meant || nearlyTagged(server, declared.Tags, bears)) && cloud.On(server) == nil && !p.accountsFor(cloud.Snapshot, server) {
			return server.Describe()
		}
	}
	return ""
}

// nearlyTagged reports whether a server has all the tags in any case or spacing, or one that names the cluster and nothing against the others.
func nearlyTagged(server *inventory.Resource, tags []string, namesCluster func(tag string) bool) bool {
	var has []string
	for _, tag := range tags {
		wantKey, want := owner.SplitTag(tag)
		for key, value := range server.Metadata {
			switch {
			case !strings.EqualFold(strings.TrimSpace(key), wantKey):
			case strings.EqualFold(strings.TrimSpace(value), want):
				has = append(has, tag)
			default:
				return false
			}
		}
	}
	return len(has) > 0 && (len(has) >= len(tags) || slices.ContainsFunc(has, namesCluster))
}

// lookalikeOnHub describes a ManagedCluster that nobody claims and that has the cluster's name, if the declared one was never found.
func lookalikeOnHub(p *Planner, d *draft, ocm *owner.Claims) string {
	isManaged := func(ref inventory.Ref) bool { return ref.Kind == inventory.ManagedCluster }
	if ocm == nil || ocm.Alive() || hasKind(d.removal.Resources, inventory.ManagedCluster) || slices.ContainsFunc(d.removal.Placement.Roots, isManaged) {
		return ""
	}
	first, _, _ := strings.Cut(d.removal.Cluster, ".")
	for _, r := range slices.Concat(ocm.Named(inventory.ManagedCluster, d.removal.Cluster), ocm.Named(inventory.ManagedCluster, first)) {
		if !p.accountsFor(ocm.Snapshot, r) {
			return r.Describe()
		}
	}
	return ""
}
