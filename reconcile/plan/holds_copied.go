package plan

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// This file holds a declaration that what is live contradicts, as a copied or mistyped line does.

// holdIfIDDiffers holds a declaration whose id and hub.capi name two live clusters.
func holdIfIDDiffers(d *draft, cloud *owner.Claims) {
	named := spec.ClusterSpec{OpenStack: d.spec().OpenStack}
	if owner.IsCAPO(named) && owner.CAPOIDOf(named).Full != owner.CAPOIDOf(d.spec()).Full &&
		!lists.Every(owner.InCloud(cloud.Snapshot, named, owner.Prior{}).Owned(inventory.Server), cloud.Owns) {
		d.hold(record.HoldRoot, fmt.Sprintf("Its id names the live cluster %s, and hub.capi names another. Approving deletes the one of hub.capi.", named.OpenStack.ID), "id")
	}
}

// knownAs returns the names by which people know the cluster: its own, its file's and, where the path lacks its own, its folder's.
func knownAs(d *draft) []string {
	names := []string{d.removal.Cluster}
	if file := d.removal.Declaration.Path; file != "" && !strings.HasSuffix(file, "/") {
		names = append(names, strings.TrimSuffix(path.Base(file), path.Ext(file)))
		if label, _, _ := strings.Cut(d.removal.Cluster, "."); !words.HasFold(file, label) && path.Dir(file) != "." {
			names = append(names, path.Base(path.Dir(file)))
		}
	}
	return slices.Compact(names)
}

// mayBeMeant reports whether a name of a removed cluster's may stand for r, which has it. It may if nobody declares r. Unless the name
// also fits what the cluster points at, it may too if r is declared in a file that lacks the name, as when two lines are crossed.
func (p *Planner) mayBeMeant(s *owner.Snapshot, r *inventory.Resource, name string, fitsOwn bool) bool {
	misfiled := func(by owner.Claimant) bool {
		declared := p.in.History.Declared
		i, found := slices.BinarySearchFunc(declared, by.Cluster.Name, func(other spec.Declaration, name string) int { return cmp.Compare(other.Name(), name) })
		return found && !words.HasFold(declared[i].Path, name)
	}
	return !p.accountsFor(s, r) || !fitsOwn && slices.ContainsFunc(p.declared.On(s).Of(r), misfiled)
}

// holdIfNameDiffers holds a declaration whose name or file's name is that of one cluster, and whose id or tags those of another.
func holdIfNameDiffers(p *Planner, d *draft, cloud *owner.Claims) {
	declared := d.spec().OpenStack
	if cloud == nil || d.removal.Begun() || !hasServers(cloud) {
		return
	}
	for _, name := range knownAs(d) {
		isOthers := func(r *inventory.Resource) bool {
			return cloud.On(r) == nil && p.mayBeMeant(cloud.Snapshot, r, name, owner.GoesBy(name, d.spec()))
		}
		switch {
		case d.heldFor(record.HoldRoot):
		case declared.Provisioner == spec.Tags:
			holdIfTagDiffers(d, cloud, declared.Tags, name, isOthers)
		default:
			if declared.Provisioner == spec.IDs {
				holdIfTagDiffers(d, cloud, clusterTags(cloud), name, isOthers)
			}
			holdIfBetterNamed(d, owner.BetterNamed(cloud.Snapshot, declared, name), name, isOthers)
		}
	}
	if !d.heldFor(record.HoldRoot) {
		undeclared := func(r *inventory.Resource) bool { return cloud.On(r) == nil && !p.accountsFor(cloud.Snapshot, r) }
		holdIfBetterNamed(d, owner.BetterWorded(cloud.Snapshot, d.spec(), d.removal.Cluster, d.removal.Declaration.Path), d.removal.Cluster, undeclared)
	}
}

func holdIfBetterNamed(d *draft, others []owner.Found, name string, isOthers func(*inventory.Resource) bool) {
	for _, other := range others {
		if slices.ContainsFunc(other.Claims.Roots(), isOthers) {
			d.hold(record.HoldRoot, fmt.Sprintf("It names the cluster %s, but it or its file is called %s, and that project also has the cluster %s. "+
				"Declare it again with the right name and id. Approving deletes %[1]s.", owner.IDInCloud(d.spec()), name, other.Cluster.Spec.OpenStack.ID), "name")
			return
		}
	}
}

// holdIfOnlyNamed holds a declaration that matches nothing but plain names, as one with a wrong id or of a cluster that was never built does.
func holdIfOnlyNamed(d *draft, cloud *owner.Claims) {
	if cloud == nil || d.removal.Begun() || len(d.removal.Memory.Unfinished) > 0 || d.heldFor(record.HoldRoot) || slices.Contains(d.lifted, record.HoldRoot) {
		return
	}
	if named := cloud.OnlyPlainNames(); len(named) > 0 {
		d.hold(record.HoldRoot, fmt.Sprintf("Nothing of it has a marker of its provisioner's. It matches only %s, by a name that anybody might choose. "+
			"If that is another's, declare it again with the right id, or release it. Approving deletes all that the plan shows.", describeSome(named)), "plain")
	}
}

// clusterTags returns what the claimed servers carry under the key cluster.
func clusterTags(cloud *owner.Claims) (tags []string) {
	for _, server := range cloud.Owned(inventory.Server) {
		tags = append(tags, lists.Where(owner.TagsOf(server), func(tag string) bool {
			key, _ := owner.SplitTag(tag)
			return strings.EqualFold(key, "cluster")
		})...)
	}
	return lists.SortedSet(tags)
}

// holdIfTagDiffers holds a declaration whose tags lack a name, while servers that it misses have that name under one of their keys.
func holdIfTagDiffers(d *draft, cloud *owner.Claims, tags []string, name string, isOthers func(*inventory.Resource) bool) {
	meant := lists.Map(tags, func(tag string) string {
		_, value := owner.SplitTag(tag)
		return strings.TrimSuffix(tag, cmp.Or(value, tag)) + name
	})
	if slices.ContainsFunc(meant, func(tag string) bool { return slices.Contains(tags, tag) }) {
		return
	}
	for i, tag := range meant {
		if slices.ContainsFunc(inventory.Only(cloud.Marked(tag), inventory.Server), isOthers) {
			d.hold(record.HoldRoot, fmt.Sprintf("Its tags say %s, and other servers in that project carry %s. Declare it again with the right tags or ids. Approving deletes what carries %[1]s.", tags[i], tag), "name")
			return
		}
	}
}

// holdIfHubNameDiffers is holdIfNameDiffers for the object that stands for a cluster on a hub, where dev.example may be called dev.
func holdIfHubNameDiffers(p *Planner, d *draft, onHubs ...*owner.Claims) {
	for _, hub := range onHubs {
		if hub == nil || d.removal.Begun() || d.heldFor(record.HoldRoot) {
			continue
		}
		for _, root := range hub.Roots() {
			namesAnother := func(name string) bool {
				label, _, _ := strings.Cut(name, ".")
				return name != root.Name && slices.ContainsFunc(slices.Concat(hub.Named(root.Kind, name), hub.Named(root.Kind, label)), func(other *inventory.Resource) bool {
					return other != root && other.Object.Namespace == root.Object.Namespace && p.mayBeMeant(hub.Snapshot, other, label, words.Has(root.Name, label))
				})
			}
			if slices.ContainsFunc(knownAs(d), namesAnother) {
				d.hold(record.HoldRoot, fmt.Sprintf("It names %s, and another of that kind has its own name, or its file's. Declare it again with the right one. Approving deletes the one that it names.", root.Describe()), "name", root.ID)
			}
		}
	}
}
