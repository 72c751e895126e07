package owner

import (
	"cmp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// Synced returns the hub objects of a cluster that Flux or Argo CD manages, and whose pruning would take it down.
func Synced(snapshots Snapshots, cluster spec.ClusterSpec) []record.Synced {
	var objects []*inventory.Resource
	if address, has := OCMSide.Address(cluster); has && snapshots[address].Listed() {
		hub, name := snapshots[address], cluster.Hub.ManagedCluster
		objects = slices.Concat(hub.Named(inventory.ManagedCluster, name), hub.Named(inventory.Namespace, name))
	}
	if address, has := CAPISide.Address(cluster); has && snapshots[address].Listed() {
		hub, ref := snapshots[address], cluster.Hub.CAPI
		inNamespace := func(r *inventory.Resource) bool { return r.Object.Namespace == ref.Namespace }
		objects = slices.Concat(objects, lists.Where(hub.Named(inventory.CAPICluster, ref.Name), inNamespace), hub.Named(inventory.Namespace, ref.Namespace))
	}
	var synced []record.Synced
	for _, r := range objects {
		s, managed := SyncOf(r)
		if managed && r.Phase != inventory.Deleting && !slices.Contains(synced, s) {
			synced = append(synced, s)
		}
	}
	return synced
}

// HelmReleaseOf names the Helm release that a hub object belongs to, if any.
func HelmReleaseOf(r *inventory.Resource) string {
	if r.Object == nil {
		return ""
	}
	return r.Object.Annotations["meta.helm.sh/release-name"]
}

// SyncOf reads the labels and annotations that Flux and Argo CD put on what they apply.
func SyncOf(r *inventory.Resource) (_ record.Synced, managed bool) {
	const (
		argoOptions = "argocd.argoproj.io/sync-options"
		fluxPrune   = "kustomize.toolkit.fluxcd.io/prune"
		helmPolicy  = "helm.sh/resource-policy"
	)
	labels, annotations := r.Metadata, r.Object.Annotations
	s := record.Synced{Ref: r.Ref, Group: r.Object.Group, ObjectKind: r.Object.Kind, Namespace: r.Object.Namespace, Name: r.Name, Tool: "Flux"}
	if name := labels["kustomize.toolkit.fluxcd.io/name"]; name != "" {
		s.ManagerKind, s.Manager = "Kustomization", name
		s.Annotation, s.Spared = fluxPrune+": disabled", cmp.Or(annotations[fluxPrune], labels[fluxPrune]) == "disabled"
		return s, true
	}
	if name := labels["helm.toolkit.fluxcd.io/name"]; name != "" {
		s.ManagerKind, s.Manager = "HelmRelease", name
		s.Annotation, s.Spared = helmPolicy+": keep", annotations[helmPolicy] == "keep"
		return s, true
	}
	options := strings.Split(strings.ReplaceAll(annotations[argoOptions], " ", ""), ",")
	application, _, _ := strings.Cut(annotations["argocd.argoproj.io/tracking-id"], ":")
	s.Tool, s.ManagerKind, s.Manager = "Argo CD", "Application", cmp.Or(application, labels["argocd.argoproj.io/instance"])
	s.Annotation, s.Spared = argoOptions+": Prune=false,Delete=false", slices.Contains(options, "Prune=false") && slices.Contains(options, "Delete=false")
	if s.Manager == "" && HelmReleaseOf(r) == "" {
		s.Manager, s.Doubtful = labels["app.kubernetes.io/instance"], true
	}
	return s, s.Manager != ""
}
