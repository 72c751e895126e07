package owner

import (
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
)

// WhyNamespaceIsWanted returns nothing unless the namespace itself says that it must stay.
func WhyNamespaceIsWanted(namespace *inventory.Resource) string {
	name := namespace.Name
	_, retain := namespace.Object.Annotations[OCMDomain+"/retain-namespace"]
	switch {
	case name == "default" || strings.HasPrefix(name, "kube-") || strings.HasPrefix(name, "open-cluster-management"):
		return "the hub needs it"
	case retain:
		return "it is annotated to be retained"
	case namespace.MarkedToKeep():
		return "it carries a keep marker"
	}
	return ""
}

// Strangers returns what lives in a managed cluster's namespace and is not the cluster's, or is marked to keep.
// Unless the namespace's contents were read, there may be more. Capi may be nil.
func Strangers(namespace *inventory.Resource, ocm, capi *Claims) []*inventory.Resource {
	return lists.Where(ocm.Snapshot.InNamespace(namespace.Name), func(r *inventory.Resource) bool {
		return r.MarkedToKeep() || !goesWithCluster(r, ocm, capi, 0)
	})
}

func goesWithCluster(r *inventory.Resource, ocm, capi *Claims, depth int) bool {
	const deepest = 8 // Owner references can form a cycle.
	if ocm.Owns(r) || capi != nil && capi.Owns(r) || madeByHub(r, ocm.Snapshot) {
		return true
	}
	parents := lists.Where(r.Links, func(link inventory.Link) bool { return link.Rel == inventory.Made && link.Inbound })
	return depth < deepest && len(parents) > 0 && lists.Every(parents, func(link inventory.Link) bool {
		if parent := ocm.Get(link.Ref); parent != nil {
			return goesWithCluster(parent, ocm, capi, depth+1)
		}
		return ocm.Prior.Actions[link.Ref] == record.ActionDelete
	})
}

// madeByHub is true of what Kubernetes and the hub put into a cluster's namespace, with no owner reference.
func madeByHub(r *inventory.Resource, s *Snapshot) bool {
	if r.Kind != inventory.Object {
		return false
	}
	name, cluster := r.Name, r.Object.Namespace
	accounts := []string{"default", cluster + "-bootstrap-sa"}
	if slices.ContainsFunc(s.Named(inventory.Namespace, cluster), onOpenShift) {
		accounts = append(accounts, "builder", "deployer")
	}
	// These let an add-on sign in with a token, and the hub deletes them with it.
	forToken := r.Metadata["addon."+OCMDomain+"/token-infrastructure"] == "true"
	switch r.Object.Kind {
	case "ManagedClusterInfo":
		return true
	case "Lease":
		return name == "managed-cluster-lease" || name == "cluster-lease-"+cluster || r.Metadata[clusterNameLabel] == cluster
	case "ServiceAccount":
		return forToken || slices.Contains(accounts, name)
	case "ConfigMap":
		return name == "kube-root-ca.crt" || name == "openshift-service-ca.crt"
	case "Role", "RoleBinding":
		return forToken || strings.HasPrefix(name, "open-cluster-management:") || strings.HasPrefix(name, "system:")
	case "Secret":
		return name == cluster+"-import" || slices.Contains(accounts, r.Object.Annotations["kubernetes.io/service-account.name"])
	}
	return false
}

func onOpenShift(namespace *inventory.Resource) bool {
	return namespace.Object.Annotations["openshift.io/sa.scc.uid-range"] != ""
}
