package drift

import (
	"cmp"
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// What Cluster API made in a cloud is one cluster with its Cluster on a hub. This file brings what the hubs say to the clouds.

// OnHub returns a hub's Clusters that Git does not account for or that have a part which is marked to keep, or those on record if it was not listed.
func (f *Finder) OnHub(s *owner.Snapshot, earlier []record.HubCluster) []record.HubCluster {
	if s.Address.Type != record.HubSystem || !s.Listed() || s.Unknown(inventory.CAPICluster) != nil {
		return earlier
	}
	mayBeMarked := map[string]bool{}
	for _, r := range lists.Where(s.OfKind(inventory.CAPIObject), (*inventory.Resource).Wanted) {
		mayBeMarked[r.Object.Namespace] = true
	}
	var all []record.HubCluster
	for _, r := range s.OfKind(inventory.CAPICluster) {
		cluster := spec.ClusterSpec{Hub: &spec.Hub{CAPI: &spec.CAPI{Namespace: r.Object.Namespace, Name: r.Name}}}
		marked := r.Wanted() || mayBeMarked[r.Object.Namespace] &&
			slices.ContainsFunc(owner.InCAPI(s, *cluster.Hub.CAPI, owner.Prior{}).Owned(inventory.CAPIObject), (*inventory.Resource).Wanted)
		if !f.known[owner.CAPOIDOf(cluster).Full] || marked {
			wanted := marked || slices.Contains(f.ignore, UndeclaredToken(s.Identity, r.Ref, cluster))
			all = append(all, record.HubCluster{Namespace: r.Object.Namespace, Name: r.Name, Wanted: wanted})
		}
	}
	slices.SortFunc(all, func(a, b record.HubCluster) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return all
}

// heedHubs keeps the policy off what any hub's Cluster made, and everything off what a wanted one made.
func (f *Finder) heedHubs(snapshots owner.Snapshots, ledger *record.Ledger) {
	byHub := map[string][]record.HubCluster{}
	for identity, project := range ledger.Projects {
		byHub[identity] = project.Undeclared
	}
	for _, address := range snapshots.Addresses() {
		s := snapshots[address]
		byHub[s.Identity] = f.OnHub(s, byHub[s.Identity])
	}
	for _, clusters := range byHub {
		for _, cluster := range clusters {
			id := cluster.Namespace + "-" + cluster.Name
			f.spoken[id], f.spoken[cluster.Name] = true, true
			f.wantedOnHub[id] = f.wantedOnHub[id] || cluster.Wanted
		}
	}
}

// WantedOnHub reports whether a cluster in the cloud has a Cluster that is marked to keep, or ignored.
func (f *Finder) WantedOnHub(cloud *spec.OpenStack) bool {
	return cloud != nil && cloud.Provisioner == spec.CAPO && f.wantedOnHub[owner.CAPOIDOf(spec.ClusterSpec{OpenStack: cloud}).Full]
}
