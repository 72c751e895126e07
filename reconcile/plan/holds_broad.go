package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

const (
	broadAdvice = "Mark what is to stay unmoor-keep. Approving deletes all that the plan shows."
	namedOther  = "is named for another declared cluster"
	isIdle      = "came long after it, and serves none of its servers"
	cameEarlier = "was there before its security groups"
)

// holdIfBroad holds a removal whose markers may cover more than one cluster.
func holdIfBroad(p *Planner, d *draft, claims *owner.Claims) {
	others := namedForAnother(p, d, claims)
	switch d.spec().OpenStack.Provisioner {
	case spec.Tags, spec.Kubespray:
		if !holdIfMatchesDeclared(d, claims, p.declared) {
			holdIfIslands(d, claims)
			holdIfApart(d, claims, others)
		}
	case spec.OpenShift: // It goes by a tag, which anything may be given.
		holdIfIslands(d, claims)
		holdIfDoubted(d, laterServers(d, claims), doubted{claims.LaterIdle(d.removal.Cluster), isIdle})
	case spec.Kops, spec.Gardener:
		holdIfIslands(d, claims) // A clone of a node has its marker.
		holdIfDoubted(d, laterServers(d, claims))
	case spec.IDs:
		holdIfIslands(d, claims) // A state may list what others share.
		holdIfDoubted(d, doubted{claims.OlderThanItsGroups(), cameEarlier})
	}
	// What only hangs off the cluster may be a neighbour's, whoever made the cluster.
	holdIfDoubted(d, doubted{slices.DeleteFunc(others, func(r *inventory.Resource) bool {
		return claims.On(r).Provisioned || r.Kind == inventory.Server || slices.Contains(d.lifted, record.HoldBroad)
	}), namedOther})
	holdIfNamedForSeveral(d, claims)
}

// holdIfNamedForSeveral holds servers that are named as the nodes of more than one cluster, as after a copied tag or a pasted ID.
func holdIfNamedForSeveral(d *draft, claims *owner.Claims) {
	if d.removal.Begun() || d.heldFor(record.HoldBroad) || retagged(d) {
		return
	}
	byName := claims.Namings(d.removal.Cluster, d.isNode)
	if names := slices.Sorted(maps.Keys(byName)); len(names) > 1 {
		examples := lists.Map(names, func(name string) string { return byName[name][0].Label() })
		d.hold(record.HoldBroad, fmt.Sprintf("It may be more than one cluster: its servers are named as the nodes of %d, as in %s. %s",
			len(names), words.Some(examples), broadAdvice), names...)
	}
}

// retagged reports whether other tags are on record. What today's would add is for the hold changed.
func retagged(d *draft) bool {
	return slices.ContainsFunc(d.removal.Memory.Seen, func(seen spec.ClusterSpec) bool {
		return seen.OpenStack != nil && !slices.Equal(seen.OpenStack.Tags, d.spec().OpenStack.Tags)
	})
}

// holdIfMatchesDeclared reports whether one of the servers is a declared cluster's too.
func holdIfMatchesDeclared(d *draft, claims *owner.Claims, declared *owner.Group) bool {
	for _, server := range claims.Owned(inventory.Server) {
		by := lists.Where(declared.On(claims.Snapshot).Of(server), func(by owner.Claimant) bool { return by.Claim.Relation == owner.Own })
		if len(by) > 0 && !d.removal.Begun() {
			d.hold(record.HoldBroad, fmt.Sprintf("It may be more than one cluster: its markers also match %s of cluster %s. Approving deletes all that the plan shows.",
				server.Describe(), by[0].Cluster.Name), "declared")
			return true
		}
	}
	return false
}

// holdIfIslands holds servers that have no network in common. A teardown can cut its own apart,
// so those that it has set out to delete do not count.
func holdIfIslands(d *draft, claims *owner.Claims) {
	islands := claims.Islands()
	if len(islands) < 2 || d.removal.Begun() && lists.Every(slices.Concat(islands...), claims.Prior.Planned) {
		return
	}
	var examples, networks []string
	for _, island := range islands {
		examples = append(examples, island[0].Label())
		for _, server := range island {
			for _, port := range claims.Objects(server, inventory.Uses, inventory.Port) {
				for _, network := range claims.Objects(port, inventory.Uses, inventory.Network) {
					networks = append(networks, network.ID)
				}
			}
		}
	}
	d.hold(record.HoldBroad, fmt.Sprintf(
		"It may be more than one cluster: the servers form %d groups with no network in common, those of %s. %s",
		len(islands), words.Some(examples), broadAdvice), lists.SortedSet(networks)...)
}

// holdIfApart holds what has the cluster's markers, and seems not to have been made with it.
func holdIfApart(d *draft, claims *owner.Claims, namedForOthers []*inventory.Resource) {
	if d.removal.Begun() {
		return
	}
	all := []doubted{
		{claims.OlderThanItsGroups(), cameEarlier},
		{claims.LaterIdle(d.removal.Cluster), isIdle},
		{namedForOthers, namedOther},
	}
	if !retagged(d) {
		all = append(all, laterServers(d, claims),
			doubted{slices.DeleteFunc(claims.Unnamed(d.removal.Cluster, d.spec().DeletesData()), d.isNode), "has only common tags, and is not named for it"})
	}
	if oldest := claims.Cohorts(d.isNode); len(oldest) > 1 {
		all = append(all, doubted{oldest, "were made at different times, and share none of its networks and security groups"})
	}
	holdIfDoubted(d, all...)
}

// doubted is some resources, and why they may be another's.
type doubted struct {
	resources []*inventory.Resource
	why       string
}

func laterServers(d *draft, claims *owner.Claims) doubted {
	return doubted{slices.DeleteFunc(claims.LaterServers(d.removal.Cluster), d.isNode), "came later or was renamed, and is not named as a node"}
}

func holdIfDoubted(d *draft, all ...doubted) {
	var reasons, ids []string
	for _, some := range all {
		if len(some.resources) > 0 {
			reasons = append(reasons, describeSome(some.resources)+" "+some.why)
			ids = append(ids, lists.Map(some.resources, func(r *inventory.Resource) string { return r.ID })...)
		}
	}
	if len(reasons) > 0 && !d.removal.Begun() && !d.heldFor(record.HoldBroad) {
		d.hold(record.HoldBroad, "Some of it may be another's: "+strings.Join(reasons, "; ")+". "+broadAdvice, lists.SortedSet(ids)...)
	}
}

// namedForAnother returns what would go and whose names begin with that of a declared cluster, and not with a longer one of their
// own. What has its own cluster's name too counts only if it is a server, and the other matches nothing in the cloud.
func namedForAnother(p *Planner, d *draft, claims *owner.Claims) []*inventory.Resource {
	return claims.Where(func(claim *owner.Claim) bool {
		named := claim.Provisioned && claim.Doubt == owner.Proved || claim.Kind == inventory.Server || claim.Kind == inventory.LoadBalancer
		if goes := claim.Relation == owner.Own && named || claim.Relation == owner.Data && d.spec().DeletesData(); !goes || claim.MarkedToKeep() {
			return false
		}
		name := strings.ToLower(cmp.Or(claim.Name, claim.Description))
		for end := len(name); end > 0 && name[:end] != d.removal.Cluster; end = strings.LastIndexAny(name[:end], "-_. ") {
			if other := p.declared.Named(name[:end]); other != nil {
				unbuilt := !owner.CloudSide.In(other.Spec) || !p.hasLived(other.Name)
				return unbuilt && claim.Kind == inventory.Server || !owner.GoesBy(name, d.spec(), d.removal.Cluster)
			}
		}
		return false
	})
}

// holdIfTaggedForOthers holds a removal that would delete what says that it is someone else's.
// The node is nil unless only that server goes, and its tags are then those of its pool, unless they name a cluster.
func holdIfTaggedForOthers(d *draft, cluster *owner.Claims, going []*inventory.Resource, node *inventory.Resource) {
	var examples, tags []string
	for _, r := range going {
		if tag := cluster.AnothersTag(r); tag != "" && (node == nil || !node.Carries(tag) || namesACluster(tag)) {
			examples, tags = append(examples, r.Describe()+" carries "+tag), append(tags, tag)
		}
	}
	if len(tags) > 0 && !d.heldFor(record.HoldBroad) {
		d.hold(record.HoldBroad, fmt.Sprintf("Some of it may be another's: %s, unlike the cluster's servers. %s",
			words.Some(examples), broadAdvice), lists.SortedSet(tags)...)
	}
}

func namesACluster(tag string) bool {
	key, _ := owner.SplitTag(tag)
	return strings.EqualFold(key, "cluster")
}
