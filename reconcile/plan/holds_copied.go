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
	"unmoor.dev/unmoor/reconcile/plan/decide"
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

// knownAs returns the names by which people know the cluster: its own, and that of a file of its own.
func knownAs(d *draft) []string {
	names := []string{d.removal.Cluster}
	if last := d.removal.Declaration; last.Source == "" && last.Path != "" {
		names = append(names, strings.TrimSuffix(path.Base(last.Path), path.Ext(last.Path)))
	}
	return slices.Compact(names)
}

// holdIfNameDiffers holds a declaration whose name or file's name is that of one undeclared cluster, and whose id or tags those of another.
func holdIfNameDiffers(p *Planner, d *draft, cloud *owner.Claims) {
	declared := d.spec().OpenStack
	if cloud == nil || d.removal.Begun() || !hasServers(cloud) {
		return
	}
	isOthers := func(r *inventory.Resource) bool { return cloud.On(r) == nil && !p.accountsFor(cloud.Snapshot, r) }
	for _, name := range knownAs(d) {
		switch {
		case d.heldFor(record.HoldRoot):
		case declared.Provisioner == spec.Tags:
			holdIfTagDiffers(d, cloud, name, isOthers)
		default:
			holdIfBetterNamed(d, cloud, name, isOthers)
		}
	}
}

func holdIfBetterNamed(d *draft, cloud *owner.Claims, name string, isOthers func(*inventory.Resource) bool) {
	declared := d.spec().OpenStack
	for _, other := range owner.BetterNamed(cloud.Snapshot, declared, name) {
		if slices.ContainsFunc(other.Claims.Roots(), isOthers) {
			d.hold(record.HoldRoot, fmt.Sprintf("It names the cluster %s, but it or its file is called %s, and that project also has the cluster %s. "+
				"Declare it again with the right name and id. Approving deletes %[1]s.", declared.ID, name, other.Cluster.Spec.OpenStack.ID), "name")
			return
		}
	}
}

// holdIfTagDiffers holds a declaration whose tags lack a name, while servers that it misses have that name under one of their keys.
func holdIfTagDiffers(d *draft, cloud *owner.Claims, name string, isOthers func(*inventory.Resource) bool) {
	tags := d.spec().OpenStack.Tags
	meant := lists.Map(tags, func(tag string) string {
		_, value := owner.SplitTag(tag)
		return strings.TrimSuffix(tag, cmp.Or(value, tag)) + name
	})
	if slices.ContainsFunc(meant, func(tag string) bool { return slices.Contains(tags, tag) }) {
		return
	}
	for i, tag := range meant {
		if slices.ContainsFunc(inventory.Only(cloud.Marked(tag), inventory.Server), isOthers) {
			d.hold(record.HoldRoot, fmt.Sprintf("Its tags say %s, and other servers in that project carry %s. Declare it again with the right tags. Approving deletes what carries %[1]s.", tags[i], tag), "name")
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
			var namesakes []*inventory.Resource
			for _, name := range knownAs(d) {
				if label, _, _ := strings.Cut(name, "."); name != root.Name {
					namesakes = slices.Concat(namesakes, hub.Named(root.Kind, name), hub.Named(root.Kind, label))
				}
			}
			if slices.ContainsFunc(namesakes, func(other *inventory.Resource) bool {
				return other != root && other.Object.Namespace == root.Object.Namespace && !p.accountsFor(hub.Snapshot, other)
			}) {
				d.hold(record.HoldRoot, fmt.Sprintf("It names %s, and another of that kind has its own name, or its file's. Declare it again with the right one. Approving deletes the one that it names.", root.Describe()), "name", root.ID)
			}
		}
	}
}

// holdIfWantedOnHub holds the machines of a marked Cluster that the declaration does not name. One that it names blocks them.
func holdIfWantedOnHub(p *Planner, d *draft) {
	if !owner.CAPISide.In(d.spec()) && p.drift.WantedOnHub(d.spec().OpenStack) {
		d.hold(record.HoldProtected, "Its Cluster API Cluster, or an object of that, is marked unmoor-keep. Take the mark off, or declare it again to keep it.", "hub")
	}
}

// holdIfHubNeedsIt holds the machines of a ManagedCluster that is marked or is the hub itself, and that the declaration does not name.
func holdIfHubNeedsIt(d *draft, cloud *owner.Claims) {
	if cloud == nil || owner.OCMSide.In(d.spec()) || !hasServers(cloud) {
		return
	}
	hosts := owner.APIHosts(cloud, d.spec())
	isIts := func(r *inventory.Resource) bool {
		return r.Name == d.removal.Cluster || strings.HasPrefix(d.spec().OpenStack.ID+".", r.Name+".") ||
			slices.ContainsFunc(r.Object.Cluster.APIHosts, func(host string) bool { return slices.Contains(hosts, host) })
	}
	for _, address := range d.snapshots.Addresses() {
		hub := d.snapshots[address]
		if !hub.Listed() {
			continue
		}
		for _, r := range lists.Where(hub.OfKind(inventory.ManagedCluster), isIts) {
			if r.Object.Cluster.IsHub {
				d.hold(record.HoldHost, "It seems to be the hub itself, which has it as "+r.Describe()+".", "hub")
				return
			}
			if r.MarkedToKeep() {
				d.hold(record.HoldProtected, "The hub's "+r.Describe()+" is marked unmoor-keep. Take the mark off, or declare it again to keep it.", "managed")
				return
			}
		}
	}
}

// holdIfMachinesMissed holds a cluster whose agent runs although none of its declared machines was ever found.
func holdIfMachinesMissed(d *draft, claims owner.BySide) {
	if d.neverFound && !d.removal.Begun() && agentRuns(claims[owner.OCMSide]) {
		d.hold(record.HoldRoot, "Its agent runs, but no machine has ever matched its declaration. Declare it again with that mended. Approving only detaches it.", "missed")
	}
}

// holdIfManagedForAnother holds a ManagedCluster that has the name or the API address of another cluster, and not those of the removed one's machines.
func holdIfManagedForAnother(p *Planner, d *draft, claims owner.BySide) {
	ocm := claims[owner.OCMSide]
	if ocm == nil || !ocm.Alive() || d.removal.Begun() {
		return
	}
	fits := func(name string, cluster spec.ClusterSpec, cloud *owner.Claims) bool {
		var names []string
		if owner.CloudSide.In(cluster) {
			names = append(names, name, cluster.OpenStack.ID)
		}
		if owner.CAPISide.In(cluster) {
			names = append(names, name, cluster.Hub.CAPI.Name)
		}
		return cloud != nil && owner.KnownAt(ocm, owner.APIHosts(cloud, cluster)) ||
			slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name+".", d.spec().Hub.ManagedCluster+".") })
	}
	if fits(d.removal.Cluster, d.spec(), claims[owner.CloudSide]) {
		return
	}
	for _, other := range p.declared.Clusters {
		if !owner.OCMSide.In(other.Spec) && fits(other.Name, other.Spec, p.declared.ClaimsOf(d.snapshots, other, owner.CloudSide)) {
			d.hold(record.HoldRoot, fmt.Sprintf("Its ManagedCluster has the name or the API address of cluster %s. Declare it there. Approving detaches it.", other.Name), "hub")
			return
		}
	}
	if cloud := claims[owner.CloudSide]; cloud != nil {
		for _, other := range owner.Discover(cloud.Snapshot, map[string]bool{d.spec().OpenStack.ID: true}) {
			if !lists.Every(other.Claims.Owned(inventory.Server), cloud.Owns) && fits(other.Cluster.Metadata.Name, other.Cluster.Spec, other.Claims) {
				d.hold(record.HoldRoot, fmt.Sprintf("Its ManagedCluster has the name or the API address of the running cluster %s. Declare that one with it. Approving detaches it.", other.Cluster.Metadata.Name), "hub")
				return
			}
		}
	}
	holdIfManagedUntied(d, claims)
}

// holdIfManagedUntied holds a live ManagedCluster that only the declaration ties to the machines, as a copied line does.
func holdIfManagedUntied(d *draft, claims owner.BySide) {
	cloud, capi := claims[owner.CloudSide], claims[owner.CAPISide]
	if (cloud == nil || !hasServers(cloud)) && (capi == nil || !capi.Alive()) || !agentRuns(claims[owner.OCMSide]) {
		return
	}
	names := knownAs(d)
	if cloud != nil {
		names = append(append(names, cloud.Names...), d.spec().OpenStack.ID)
		for _, tag := range d.spec().OpenStack.Tags {
			_, value := owner.SplitTag(tag)
			names = append(names, cmp.Or(value, tag))
		}
	}
	if capi != nil {
		names = append(names, d.spec().Hub.CAPI.Name)
	}
	managed := d.spec().Hub.ManagedCluster
	related := func(name string) bool {
		return words.HasFold(managed, owner.ShortName(name)) || words.HasFold(name, managed)
	}
	if !slices.ContainsFunc(names, related) {
		d.hold(record.HoldRoot, fmt.Sprintf("Its ManagedCluster %s runs, and has neither the name nor the API address of its machines. "+
			"If that is another cluster's, declare this again with the right one. Approving detaches it.", managed), "hub")
	}
}

// agentRuns takes claims that may be nil.
func agentRuns(ocm *owner.Claims) bool {
	return ocm != nil && slices.ContainsFunc(ocm.Owned(inventory.ManagedCluster), func(r *inventory.Resource) bool {
		return r.Object.Cluster.Available && r.Phase != inventory.Deleting
	})
}

// holdIfStillManaged holds the removal of a cluster's machines while another declaration has only their ManagedCluster.
func holdIfStillManaged(p *Planner, d *draft, cloud *owner.Claims) {
	if cloud == nil || owner.OCMSide.In(d.spec()) || d.removal.Begun() || !hasServers(cloud) {
		return
	}
	hosts := owner.APIHosts(cloud, d.spec())
	for _, other := range lists.Where(p.declared.Clusters, onlyManaged) {
		name, ocm := other.Spec.Hub.ManagedCluster, p.declared.ClaimsOf(d.snapshots, other, owner.OCMSide)
		if name == d.removal.Cluster || name == d.spec().OpenStack.ID || ocm != nil && owner.KnownAt(ocm, hosts) {
			d.hold(record.HoldRoot, fmt.Sprintf("Cluster %s is still declared, and its ManagedCluster has this one's name or API address. "+
				"Remove that too, or declare this again. Approving deletes the machines.", other.Name), "managed")
			return
		}
	}
}

func onlyManaged(c *owner.Cluster) bool { return !hasMachines(c.Spec) }

func hasMachines(cluster spec.ClusterSpec) bool {
	return owner.CloudSide.In(cluster) || owner.CAPISide.In(cluster)
}

// holdIfKeepMisses holds a removal while an entry of its keep list names nothing, is the cluster's name, or names only another's
// while it is part of the name of data that goes. The claims on a hub may be nil.
func holdIfKeepMisses(d *draft, cloud *owner.Claims, onHubs ...*owner.Claims) {
	if d.removal.Begun() || len(d.spec().OpenStack.Keep) == 0 {
		return
	}
	changes := toChange(d)
	if len(changes) == 0 {
		return
	}
	var all []*inventory.Resource
	for _, side := range append(onHubs, cloud) {
		if side != nil {
			all = append(all, side.All()...)
		}
	}
	going := map[inventory.Ref]bool{}
	for _, entry := range changes {
		going[entry.Ref] = true
	}
	claimed := cloud.Where(func(*owner.Claim) bool { return true })
	data := cloud.Where(func(claim *owner.Claim) bool { return claim.Relation == owner.Data && going[claim.Ref] })
	missing := lists.Where(d.spec().OpenStack.Keep, func(entry string) bool {
		hinted := slices.ContainsFunc(data, func(r *inventory.Resource) bool { return decide.Hints(entry, r) })
		// The cluster's own name keeps only what is called so, such as its network.
		return entry == d.removal.Cluster && hasServers(cloud) || decide.NamesNothing(entry, all) || hinted && decide.NamesNothing(entry, claimed)
	})
	if len(missing) > 0 {
		d.hold(record.HoldKeepsake, fmt.Sprintf("Its keep list has %s, which names nothing of it or is its own name, so the plan may delete what it meant. Declare it again with that mended. Approving deletes all that the plan shows.",
			words.Some(missing)), missing...)
	}
}
