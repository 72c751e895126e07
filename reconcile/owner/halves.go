package owner

import (
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// A cluster of Cluster API is its Cluster on the hub and what that made in the cloud. Neither outlives the other,
// and two declarations may each have one. This file ties hub objects to the clusters that they stand for.

// half is a declaration that has only one of the two.
type half struct {
	side Side
	full string
}

func halfOf(cluster spec.ClusterSpec) (half, bool) {
	switch {
	case IsCAPO(cluster) == CAPISide.In(cluster):
		return half{}, false
	case IsCAPO(cluster):
		return half{CloudSide, CAPOIDOf(cluster).Full}, true
	}
	return half{CAPISide, CAPOIDOf(cluster).Full}, true
}

// OtherHalf returns a cluster of the group that declares only the half that this one lacks, or nil. Neither
// says where the other's is, so the name decides.
func (g *Group) OtherHalf(cluster spec.ClusterSpec) *Cluster {
	own, isHalf := halfOf(cluster)
	if !isHalf {
		return nil
	}
	other := half{CloudSide, own.full}
	if own.side == CloudSide {
		other.side = CAPISide
	}
	for _, c := range g.halves[other] {
		if !CAPOIDOf(c.Spec).Collides(CAPOIDOf(cluster)) {
			return c
		}
	}
	return nil
}

// RunningOn returns a cluster of the group that owns the server of one of a Cluster's machines, in any cloud that was listed, or nil.
func (g *Group) RunningOn(snapshots Snapshots, capi *Claims) *Cluster {
	machines := MachineServers(capi)
	for _, address := range snapshots.Addresses() {
		cloud := snapshots[address]
		if !cloud.Listed() {
			continue
		}
		for _, ref := range machines {
			if server := cloud.Get(ref); server != nil {
				if by := lists.Where(g.On(cloud).Of(server), func(by Claimant) bool { return by.Claim.Relation == Own }); len(by) > 0 {
					return by[0].Cluster
				}
			}
		}
	}
	return nil
}

// APIHosts returns the public names and addresses by which a hub may know a cluster in the cloud. Many clusters have their private ones alike.
func APIHosts(cloud *Claims, cluster spec.ClusterSpec) (hosts []string) {
	for _, address := range cloud.Where(func(claim *Claim) bool {
		// A reserved address is not the cluster's to delete, but it leads there.
		return claim.Kind == inventory.FloatingIP && (claim.Relation == Own || claim.Relation == Reserved)
	}) {
		hosts = append(hosts, address.IPs()...)
	}
	if id := cluster.OpenStack.ID; cluster.OpenStack.Provisioner == spec.Kops {
		hosts = append(hosts, "api."+id, "api.internal."+id)
	}
	return hosts
}

// KnownAt reports whether the hub knows a ManagedCluster by one of those hosts.
func KnownAt(ocm *Claims, hosts []string) bool {
	return slices.ContainsFunc(ocm.Owned(inventory.ManagedCluster), func(r *inventory.Resource) bool {
		return slices.ContainsFunc(r.Object.Cluster.APIHosts, func(host string) bool { return slices.Contains(hosts, host) })
	})
}
