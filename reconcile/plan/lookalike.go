package plan

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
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
	// Only a list or tags can go stale.
	mayBeStale := declared.Provisioner == spec.IDs || declared.Provisioner == spec.Tags
	byName := !hasServers(cloud) && !hasKind(d.removal.Resources, inventory.Server)
	bears := func(text string) bool { return words.HasFold(text, d.removal.Cluster) }
	pools, stems := namesOfServers(d.removal, cloud, poolOf), namesOfServers(d.removal, cloud, owner.StemOf)
	for _, server := range cloud.OfKind(inventory.Server) {
		named := byName && (bears(server.Name) || slices.ContainsFunc(slices.Collect(maps.Values(server.Metadata)), bears))
		alike := pools[poolOf(server.Name)] && (mayBeStale || bears(server.Name)) || mayBeStale && stems[owner.StemOf(server.Name)]
		inPool := alike && !taggedOtherwise(server, declared.Tags)
		asNode := inPool || mayBeStale && (owner.IsNamedAsNodeOf(server, d.removal.Cluster) || inPoolBeside(d.removal, server))
		meant := slices.ContainsFunc(declared.IDs, func(id string) bool { return id == server.Name || words.NearlyID(id, server.ID) })
		byMaker := mayBeStale && server.Metadata[owner.KopsClusterKey] == d.removal.Cluster
		unmarked := (owner.IsUnmarkedNodeOf(server, d.removal.Cluster) || owner.IsUnmarkedNodeOf(server, declared.ID)) && !taggedOtherwise(server, declared.Tags)
		missed := (named || byMaker || asNode || unmarked || meant || nearlyTagged(server, declared.Tags, bears)) && cloud.On(server) == nil
		if missed && !p.accountsFor(cloud.Snapshot, server) || unproved(p, d, cloud, server) {
			return server.Describe()
		}
	}
	return ""
}

var lastLetter = regexp.MustCompile(`([-_])[a-z]$`)

// poolOf also takes a letter for a server's number, as in prod-a.
func poolOf(name string) string { return owner.PoolOf(lastLetter.ReplaceAllString(name, "${1}0")) }

// inPoolBeside reports whether a server is called like NAME-gpu-worker-1, on a subnet that the cluster borrowed.
func inPoolBeside(removal record.Removal, server *inventory.Resource) bool {
	return owner.IsNamedAsPoolOf(server, removal.Cluster) && slices.ContainsFunc(server.Addresses, func(at inventory.Address) bool {
		return slices.ContainsFunc(removal.Memory.Addresses, func(own inventory.Address) bool { return own.Subnet == at.Subnet })
	})
}

// unproved reports whether a machine of Cluster API stays because no hub said whose it is, and no other cluster has it.
// The ports that the teardown takes may be all that tells the Cluster's name, so the record counts too.
func unproved(p *Planner, d *draft, cloud *owner.Claims, server *inventory.Resource) bool {
	owns := func(by owner.Claimant) bool { return by.Claim.Relation == owner.Own }
	claim := cloud.On(server)
	retained := claim != nil && claim.Relation == owner.Retained || claim == nil && cloud.Prior.Actions[server.Ref] == record.ActionKeep
	return retained && owner.IsCAPO(d.spec()) && len(cloud.Prior.Machines) == 0 && !hasKind(d.removal.Resources, inventory.CAPIObject) &&
		!slices.ContainsFunc(p.groups(), func(g *owner.Group) bool { return slices.ContainsFunc(g.On(cloud.Snapshot).Of(server), owns) })
}

// nearlyTagged reports whether a server has all the tags in any case, with any separator or a slip in a key, or one that names the cluster and no other stage or place.
func nearlyTagged(server *inventory.Resource, tags []string, namesCluster func(tag string) bool) bool {
	if len(tags) == 0 {
		return false
	}
	var has []string
	carried := slices.AppendSeq(owner.TagsOf(server), maps.Keys(server.Metadata))
	for _, tag := range tags {
		wantKey, want := owner.SplitTag(tag)
		if slices.ContainsFunc(carried, func(typed string) bool {
			key, value := owner.SplitTag(typed)
			return (sameWord(key, wantKey) || want != "" && spec.NearlyNamed(key, wantKey)) && sameWord(value, want)
		}) {
			has = append(has, tag)
		}
	}
	telling := lists.Where(tags, func(tag string) bool { return namesCluster(tag) || placeKey.MatchString(tag) })
	return len(has) > 0 && !taggedOtherwise(server, telling) && (len(has) >= len(tags) || slices.ContainsFunc(has, namesCluster))
}

// placeKey begins a tag that tells namesakes apart, as a role or a team does not.
var placeKey = regexp.MustCompile(`(?i)^(env|environment|stage|region|zone|site)[=:]`)

// taggedOtherwise reports whether a server has another value for the key of one of the tags.
func taggedOtherwise(server *inventory.Resource, tags []string) bool {
	for _, tag := range tags {
		wantKey, want := owner.SplitTag(tag)
		for key, value := range server.Metadata {
			if sameWord(key, wantKey) && !sameWord(value, want) {
				return true
			}
		}
	}
	return false
}

func sameWord(typed, want string) bool { return strings.EqualFold(strings.TrimSpace(typed), want) }

// namesOfServers returns a part of the name of each of the cluster's servers, live or deleted.
func namesOfServers(removal record.Removal, cloud *owner.Claims, part func(name string) string) map[string]bool {
	parts := map[string]bool{}
	for _, server := range cloud.Owned(inventory.Server) {
		parts[part(server.Name)] = true
	}
	for _, entry := range removal.Resources {
		if entry.Kind == inventory.Server && entry.Action == record.ActionDelete {
			parts[part(entry.Name)] = true
		}
	}
	delete(parts, "")
	return parts
}

// lookalikeOnHub describes a ManagedCluster that nobody claims and that has the cluster's name or nearly the declared one, if the declared one was never found.
func lookalikeOnHub(p *Planner, d *draft, ocm *owner.Claims) string {
	isManaged := func(ref inventory.Ref) bool { return ref.Kind == inventory.ManagedCluster }
	if ocm == nil || ocm.Alive() || hasKind(d.removal.Resources, inventory.ManagedCluster) || slices.ContainsFunc(d.removal.Placement.Roots, isManaged) {
		return ""
	}
	first, _, _ := strings.Cut(d.removal.Cluster, ".")
	for _, r := range ocm.OfKind(inventory.ManagedCluster) {
		alike := r.Name == d.removal.Cluster || r.Name == first || spec.NearlyNamed(r.Name, d.spec().Hub.ManagedCluster)
		if alike && !p.accountsFor(ocm.Snapshot, r) {
			return r.Describe()
		}
	}
	return ""
}
