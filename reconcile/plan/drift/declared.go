package drift

import (
	"fmt"
	"slices"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
)

// Missing returns what a declared cluster lacks, and whether that could be seen.
func Missing(snapshots owner.Snapshots, declared *owner.Group, cluster *owner.Cluster) (findings []record.Finding, known bool) {
	alive, known := declared.Alive(snapshots, cluster)
	if !known {
		return nil, false
	}
	home := snapshots[owner.Addresses(cluster.Spec)[0]]
	missing := func(kind inventory.Kind, name, reason string) {
		findings = append(findings, record.Finding{
			Type: record.Missing, Ref: inventory.Ref{Kind: kind, ID: name}, Name: name, Reason: reason, Where: home.Address.String(), Cluster: cluster.Name,
			Token: record.DriftTokenPrefix + record.Digest(string(record.Missing), home.Identity, name),
		})
	}
	if !alive {
		missing("cluster", cluster.Name, "It is declared, and nothing of it is live.")
		return findings, true
	}
	for _, node := range cluster.Spec.Nodes {
		if cluster.Spec.OpenStack != nil && len(home.Named(inventory.Server, node.Name)) == 0 {
			missing(inventory.Node, cluster.Name+"/"+node.Name, "It is declared, and no server has its name.")
		}
	}
	return findings, true
}

// StaleMembers returns the members of a declared cluster's etcd that have no machine, and whether that could be seen.
func StaleMembers(snapshots owner.Snapshots, declared *owner.Group, cluster *owner.Cluster) (findings []record.Finding, known bool) {
	address, hasEtcd := owner.EtcdAddress(cluster.Spec)
	if !hasEtcd || cluster.Spec.OpenStack == nil {
		return nil, true
	}
	etcd, cloud := snapshots[address], declared.ClaimsOf(snapshots, cluster, owner.CloudSide)
	if cloud == nil || !etcd.Listed() || etcd.Unknown(inventory.EtcdMember) != nil {
		return nil, false
	}
	onServers := owner.EtcdMembersOn(etcd, cloud.OfKind(inventory.Server)...)
	for _, member := range etcd.OfKind(inventory.EtcdMember) {
		// A member that answers has a machine somewhere, and a peer's name may resolve to anything.
		if member.Etcd.Healthy || len(member.Addresses) == 0 || slices.Contains(onServers, member) {
			continue
		}
		f := newFinding(record.StaleMember, etcd, member,
			fmt.Sprintf("It is a member of cluster %s's etcd, does not answer, and no server has its address.", cluster.Name))
		f.Cluster = cluster.Name
		findings = append(findings, f)
	}
	return findings, true
}
