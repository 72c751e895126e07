package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"unmoor.dev/unmoor/inventory"
)

// planNamespace deletes a managed cluster's namespace, if nothing else lives there.
func (d *draft) planNamespace(ocm, capi *estate) []*Step {
	var steps []*Step
	for _, namespace := range ocm.owned(inventory.Namespace) {
		why := ocm.byRef[namespace.Ref].why
		if reason := d.keepsNamespace(namespace, ocm, capi); reason != "" && namespace.Phase != inventory.Deleting {
			d.entries = append(d.entries, entryFor(namespace, ActionKeep, why+"; "+reason))
			continue
		}
		d.entries = append(d.entries, entryFor(namespace, ActionDelete, why+", and nothing else lives there"))
		if d.overdue(namespace, d.patience()) && len(d.steps) == 0 {
			d.stuck = append(d.stuck, describe(namespace)+" is still terminating")
			continue
		}
		steps = append(steps, newStep(ocm.picture, inventory.Delete, namespace))
	}
	return steps
}

// keepsNamespace says why a namespace must stay, or nothing.
func (d *draft) keepsNamespace(namespace *inventory.Resource, ocm, capi *estate) string {
	name := namespace.Name
	_, retain := namespace.Object.Annotations[ocmDomain+"/retain-namespace"]
	switch {
	case name == "default" || strings.HasPrefix(name, "kube-") || strings.HasPrefix(name, "open-cluster-management"):
		return "the hub needs it"
	case retain:
		return "it is annotated to be retained"
	case len(d.strangers)+len(d.stuck) > 0 && len(d.steps) == 0 && len(ocm.owned(inventory.ManagedCluster, inventory.AddOn, inventory.Work)) > 0:
		return "the cluster's objects in it cannot go yet"
	}
	for _, kind := range []inventory.Kind{inventory.Object, inventory.CAPICluster, inventory.CAPIObject} {
		if err := ocm.Unknown(kind); errors.Is(err, inventory.ErrForbidden) {
			return fmt.Sprintf("unmoor may not see what else lives there: %v", err)
		} else if err != nil {
			// That may pass, so the removal stays open for it.
			d.stuck = append(d.stuck, fmt.Sprintf("what else lives in %s is unknown: %v", describe(namespace), err))
			return "what else lives there is unknown"
		}
	}
	if namespace.Shallow {
		return "what else lives there is unknown"
	}
	var others []string
	for _, r := range ocm.index().byNamespace[name] {
		if !d.goesWithCluster(r, ocm, capi, 0) {
			others = append(others, describe(r))
		}
	}
	if len(others) > 0 {
		return "it also holds " + some(others)
	}
	return ""
}

func (d *draft) goesWithCluster(r *inventory.Resource, ocm, capi *estate, depth int) bool {
	const deepest = 8 // owner references can form a cycle
	if ocm.owns(r) || capi != nil && capi.owns(r) || isFurniture(r) {
		return true
	}
	owners := where(r.Links, func(link inventory.Link) bool { return link.Rel == inventory.Made && link.Inbound })
	return depth < deepest && len(owners) > 0 && every(owners, func(link inventory.Link) bool {
		if owner := ocm.Get(link.Ref); owner != nil {
			return d.goesWithCluster(owner, ocm, capi, depth+1)
		}
		return ocm.past.actions[link.Ref] == ActionDelete
	})
}

// isFurniture is true of what Kubernetes and the hub put into every cluster's namespace.
func isFurniture(r *inventory.Resource) bool {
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
