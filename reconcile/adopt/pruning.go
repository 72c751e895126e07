package adopt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
)

// syncer is a GitOps tool's hold on one hub object.
type syncer struct {
	name string
	// spare is the annotation that stops its pruning, and spared whether the object has it.
	spare  string
	spared bool
}

func syncerOf(r *inventory.Resource) (_ syncer, managed bool) {
	const (
		argoOptions = "argocd.argoproj.io/sync-options"
		fluxPrune   = "kustomize.toolkit.fluxcd.io/prune"
		helmPolicy  = "helm.sh/resource-policy"
	)
	labels, annotations := r.Metadata, r.Object.Annotations
	if name := labels["kustomize.toolkit.fluxcd.io/name"]; name != "" {
		return syncer{"Flux's Kustomization " + name, fluxPrune + ": disabled", cmp.Or(annotations[fluxPrune], labels[fluxPrune]) == "disabled"}, true
	}
	if name := labels["helm.toolkit.fluxcd.io/name"]; name != "" {
		return syncer{"Flux's HelmRelease " + name, helmPolicy + ": keep", annotations[helmPolicy] == "keep"}, true
	}
	options := strings.Split(strings.ReplaceAll(annotations[argoOptions], " ", ""), ",")
	argo := syncer{spare: argoOptions + ": Prune=false,Delete=false", spared: slices.Contains(options, "Prune=false") && slices.Contains(options, "Delete=false")}
	application, _, _ := strings.Cut(annotations["argocd.argoproj.io/tracking-id"], ":")
	application = cmp.Or(application, labels["argocd.argoproj.io/instance"])
	if application != "" {
		argo.name = "Argo CD's Application " + application
		return argo, true
	}
	// Argo CD's older mark is a label that Helm charts set too.
	instance := labels["app.kubernetes.io/instance"]
	argo.name = "Argo CD, if the label app.kubernetes.io/instance=" + instance + " is its mark,"
	return argo, instance != "" && annotations["meta.helm.sh/release-name"] == ""
}

// pruningNotes says what Argo CD or Flux will do to a cluster's hub objects before unmoor does anything.
func pruningNotes(claims *owner.Claims) []string {
	if claims == nil {
		return nil
	}
	effects := map[inventory.Kind]string{
		inventory.ManagedCluster: "the hub detaches the cluster and removes its add-ons and works",
		inventory.CAPICluster:    "Cluster API deletes the machines",
		inventory.Namespace:      "everything in that namespace goes",
	}
	var notes []string
	for _, r := range claims.Owned(inventory.ManagedCluster, inventory.CAPICluster, inventory.Namespace) {
		switch s, managed := syncerOf(r); {
		case managed && s.spared:
			notes = append(notes, fmt.Sprintf("%s manages %s, and does not prune it. Remove its manifest together with the declaration, or it is made again.", s.name, r.Describe()))
		case managed:
			notes = append(notes, fmt.Sprintf("%s manages %s. If it prunes, removing the manifest deletes that at once, whatever unmoor's holds and grace period say, and %s; "+
				"unmoor then finishes the job. To leave it all to unmoor, annotate it with %s.", s.name, r.Describe(), effects[r.Kind], s.spare))
		}
	}
	return notes
}
