package owner

import (
	"cmp"
	"slices"

	"unmoor.dev/unmoor/inventory"
)

const (
	// OCMDomain ends the names of Open Cluster Management's groups, labels and finalizers.
	OCMDomain = "open-cluster-management.io"
	// AgentOfLabel names the cluster whose hosted agent a work runs.
	AgentOfLabel     = "import." + OCMDomain + "/hosted-cluster"
	addOnOfLabel     = OCMDomain + "/addon-namespace"
	clusterNameLabel = OCMDomain + "/cluster-name"
)

var ocmKinds = []inventory.Kind{
	inventory.ManagedCluster, inventory.AddOn, inventory.Work, inventory.Namespace, inventory.RoleBinding, inventory.SigningRequest,
}

func hostOf(r *inventory.Resource) string {
	return cmp.Or(r.Object.Annotations["addon."+OCMDomain+"/hosting-cluster-name"], r.Object.Annotations["import."+OCMDomain+"/hosting-cluster-name"])
}

// ManagedClusterOf names the managed cluster that a hub object is for, if any.
func ManagedClusterOf(r *inventory.Resource) string {
	switch r.Kind {
	case inventory.Work:
		return cmp.Or(r.Metadata[addOnOfLabel], r.Metadata[AgentOfLabel], r.Object.Namespace)
	case inventory.Namespace:
		return cmp.Or(r.Metadata[clusterNameLabel], r.Metadata["cluster."+OCMDomain+"/managedCluster"])
	case inventory.SigningRequest:
		return r.Metadata[clusterNameLabel]
	}
	return r.Object.Namespace
}

// InOCM finds a ManagedCluster and what the hub keeps for it.
func InOCM(s *Snapshot, name string, prior Prior) *Claims {
	c := NewClaims(s, prior)
	for _, cluster := range s.Named(inventory.ManagedCluster, name) {
		c.Add(cluster, Claim{Why: "is the declared ManagedCluster", Root: true})
	}
	for _, r := range inventory.Only(s.InNamespace(name), inventory.AddOn, inventory.Work, inventory.RoleBinding) {
		if ManagedClusterOf(r) == name {
			c.own("is in the cluster's namespace", r)
		}
	}
	hosted := slices.Concat(s.Marked(addOnOfLabel+"="+name), s.Marked(AgentOfLabel+"="+name))
	c.own("is hosted for the cluster, and labelled so", inventory.Only(hosted, inventory.Work)...)
	for _, namespace := range s.Named(inventory.Namespace, name) {
		if ManagedClusterOf(namespace) == name || prior.HadRoot(inventory.ManagedCluster) || len(c.List) > 0 || prior.Planned(namespace) {
			c.own("is the cluster's namespace", namespace)
		}
	}
	c.own("was made by the cluster's agent", inventory.Only(s.Marked(clusterNameLabel+"="+name), inventory.SigningRequest)...)
	return c
}
