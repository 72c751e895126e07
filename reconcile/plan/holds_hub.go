package plan

import (
	"fmt"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// This file holds a removal whose machines and hub objects may not be of one cluster, or not both meant to go.

// holdIfWantedOnHub holds the machines of a marked Cluster that the declaration does not name. One that it names blocks them.
func holdIfWantedOnHub(p *Planner, d *draft) {
	if !owner.CAPISide.In(d.spec()) && p.drift.WantedOnHub(d.spec().OpenStack) {
		d.hold(record.HoldProtected, "Its Cluster API Cluster, or an object of that, has a keep mark or a note not to delete it. Take that off, or declare it again to keep it.", "hub")
	}
}

// holdIfClusterLives holds the machines of a Cluster that no declaration names, and that is not being deleted.
func holdIfClusterLives(p *Planner, d *draft, cloud *owner.Claims) {
	if cloud == nil || !lacksItsCluster(d.spec()) || p.removed.OtherHalf(d.spec()) != nil {
		return
	}
	isOwn := func(server inventory.Ref) bool { r := cloud.Get(server); return r != nil && cloud.Owns(r) }
	for _, address := range d.snapshots.Addresses() {
		hub := d.snapshots[address]
		if !hub.Listed() {
			continue
		}
		for _, r := range hub.OfKind(inventory.CAPICluster) {
			if inventory.IsDeleting(r) || r.Object.Namespace+"-"+r.Name != owner.CAPOIDOf(d.spec()).Full {
				continue
			}
			if capi := owner.InCAPI(hub, spec.CAPI{Namespace: r.Object.Namespace, Name: r.Name}, owner.Prior{}); slices.ContainsFunc(owner.MachineServers(capi), isOwn) {
				d.hold(record.HoldRoot, "Its servers are the Machines of "+r.Describe()+", which lives on and would build them again. "+
					"Delete that, or declare this again with hub.capi. Approving deletes only what is in the cloud.", "cluster")
				return
			}
		}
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
			if r.Wanted() {
				d.hold(record.HoldProtected, "The hub's "+r.Describe()+" has a keep mark or a note not to delete it. Take that off, or declare it again to keep it.", "managed")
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

// holdIfMachinesElsewhere holds a Cluster none of whose Machines is in the declared project, which has other servers under its name or never had anything of it.
func holdIfMachinesElsewhere(d *draft, cloud, capi *owner.Claims) {
	if cloud == nil || capi == nil || !hasLiveCluster(capi) || d.removal.Begun() || d.heldFor(record.HoldRoot) {
		return
	}
	machines := owner.MachineServers(capi)
	inProject := func(server inventory.Ref) bool { return cloud.Get(server) != nil }
	neverThere := !everInCloud(cloud, d.removal.Placement.Roots)
	if len(machines) > 0 && !slices.ContainsFunc(machines, inProject) && (hasServers(cloud) || neverThere) {
		d.hold(record.HoldRoot, "None of its Cluster's Machines is a server in the declared project. If cloud or region is wrong, declare it again with that mended. "+
			"Approving deletes all that the plan shows.", "project")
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
		names = append(names, cloud.Names...)
	}
	if managed := d.spec().Hub.ManagedCluster; !owner.GoesBy(managed, d.spec(), names...) {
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
