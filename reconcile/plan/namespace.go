package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/record"
)

// planNamespace deletes a managed cluster's namespace, if nothing else lives there. Capi may be nil.
func planNamespace(d *draft, ocm, capi *owner.Claims) []*order.Step {
	var steps []*order.Step
	for _, namespace := range ocm.Owned(inventory.Namespace) {
		why := ocm.On(namespace).Why
		if reason := whyNamespaceStays(d, namespace, ocm, capi); reason != "" && namespace.Phase != inventory.Deleting {
			d.addEntry(namespace, record.ActionKeep, why+"; "+reason)
			continue
		}
		d.addEntry(namespace, record.ActionDelete, why+", and nothing else lives there")
		if d.overdue(namespace, d.patience()) && len(d.steps) == 0 {
			d.stuck = append(d.stuck, namespace.Describe()+" is still terminating")
			continue
		}
		steps = append(steps, order.NewStep(ocm.Snapshot, inventory.Delete, namespace))
	}
	return steps
}

// whyNamespaceStays returns nothing if it may go.
func whyNamespaceStays(d *draft, namespace *inventory.Resource, ocm, capi *owner.Claims) string {
	name := namespace.Name
	_, retain := namespace.Object.Annotations[owner.OCMDomain+"/retain-namespace"]
	switch {
	case name == "default" || strings.HasPrefix(name, "kube-") || strings.HasPrefix(name, "open-cluster-management"):
		return "the hub needs it"
	case retain:
		return "it is annotated to be retained"
	case len(d.blockers)+len(d.stuck) > 0 && len(d.steps) == 0 && len(ocm.Owned(inventory.ManagedCluster, inventory.AddOn, inventory.Work)) > 0:
		return "the cluster's objects in it cannot go yet"
	}
	for _, kind := range []inventory.Kind{inventory.Object, inventory.CAPICluster, inventory.CAPIObject} {
		if err := ocm.Unknown(kind); errors.Is(err, inventory.ErrForbidden) {
			return fmt.Sprintf("unmoor may not see what else lives there: %v", err)
		} else if err != nil {
			// That may pass, so the removal stays open for it.
			d.stuck = append(d.stuck, fmt.Sprintf("what else lives in %s is unknown: %v", namespace.Describe(), err))
			return "what else lives there is unknown"
		}
	}
	if namespace.Shallow {
		return "what else lives there is unknown"
	}
	others := lists.Where(ocm.Snapshot.InNamespace(name), func(r *inventory.Resource) bool { return !goesWithCluster(r, ocm, capi, 0) })
	if len(others) > 0 {
		return "it also holds " + words.Some(lists.Map(others, (*inventory.Resource).Describe))
	}
	return ""
}

func goesWithCluster(r *inventory.Resource, ocm, capi *owner.Claims, depth int) bool {
	const deepest = 8 // Owner references can form a cycle.
	if ocm.Owns(r) || capi != nil && capi.Owns(r) || inEveryNamespace(r) {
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

// inEveryNamespace is true of what Kubernetes and the hub put into each cluster's namespace.
func inEveryNamespace(r *inventory.Resource) bool {
	if r.Kind != inventory.Object {
		return false
	}
	name, cluster := r.Name, r.Object.Namespace
	accounts := []string{"default", "builder", "deployer", cluster + "-bootstrap-sa"}
	switch r.Object.Kind {
	case "Lease", "ManagedClusterInfo":
		return true
	case "ServiceAccount":
		return slices.Contains(accounts, name)
	case "ConfigMap":
		return name == "kube-root-ca.crt" || name == "openshift-service-ca.crt"
	case "Role", "RoleBinding":
		return strings.HasPrefix(name, "open-cluster-management:") || strings.HasPrefix(name, "system:")
	case "Secret":
		return name == cluster+"-import" || slices.Contains(accounts, r.Object.Annotations["kubernetes.io/service-account.name"])
	}
	return false
}
