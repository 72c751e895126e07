//go:build !lab

package e2e

import (
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// kopsDocument declares a kops cluster, with more fields of openstack.
func kopsDocument(name, more string) string {
	return "apiVersion: unmoor.dev/v1\nkind: Cluster\nmetadata: {name: " + name + "}\nspec:\n  openstack: {cloud: " + CloudName + ", provisioner: kops, " + more + "}\n"
}

func TestARenameIntoADocumentThatIsPassedOverIsASlip(t *testing.T) {
	renamed := kopsDocument("payments", "id: prod")
	for name, c := range map[string]struct {
		path, text string
		want       record.State
	}{
		"another folder":    {"cluster/payments.yaml", renamed, record.Held},
		"a mistyped kind":   {Path("payments"), strings.Replace(renamed, "kind: Cluster", "kind: cluster", 1), record.Held},
		"another cluster's": {"cluster/payments.yaml", kopsDocument("payments", "id: test"), record.Deleted},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			w.Declare(w.Kops("prod", stage.Layout{Workers: 1}), w.Bystander())
			w.Commit("Rename", gittest.Files{Path("prod"): gittest.Gone, c.path: c.text})
			if got := w.Run("apply").Cluster("prod").State; got != c.want {
				t.Errorf("prod is %s, want %s", got, c.want)
			}
		})
	}
}

func TestACopyUnderAnotherNameInTheNextCommitHoldsTheOriginal(t *testing.T) {
	copied, gone := gittest.Files{Path("payments"): kopsDocument("payments", "")}, gittest.Files{Path("prod"): gittest.Gone}
	for name, commits := range map[string][]gittest.Files{"copied first": {copied, gone}, "removed first": {gone, copied}} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			w.Kops("prod", stage.Layout{Workers: 1})
			w.Declare(w.Bystander())
			w.Commit("Add", gittest.Files{Path("prod"): kopsDocument("prod", "")})
			w.Run("apply")
			for _, files := range commits {
				w.Commit("Rename", files)
			}
			w.Run("apply").expectHold("prod", record.HoldSibling)
		})
	}
}

func TestAProtectionInACopyThatGoesWithTheClusterCounts(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 1})
	w.Declare(prod, w.Bystander())
	released := Declaration(prod)
	released.Spec.OnRemove = spec.OnRemoveRelease
	w.Commit("Release it in the wrong place", gittest.Files{"cluster/a.yaml": string(spec.Marshal(released))})
	w.Commit("Remove", gittest.Files{Path("prod"): gittest.Gone, "cluster": gittest.Gone})
	w.Run("apply").expectHold("prod", record.HoldProtected)
}

func TestAFolderThatComesBackUnderTheClustersNameIsASlip(t *testing.T) {
	w := New(t)
	w.Kops("prod", stage.Layout{Workers: 1})
	w.Declare(w.Bystander())
	files := Fleet(`{gracePeriod: 0s, sources: [{match: "tofu/k8s-{name}/", cluster: {spec: {openstack: {cloud: ` + CloudName + `, provisioner: kops}}}}]}`)
	files["tofu/k8s-prod/main.tf"] = "workers = 1\n"
	w.Commit("Add", files)
	w.Commit("Move", gittest.Files{"tofu": gittest.Gone})
	w.Commit("Add what was forgotten", gittest.Files{"infra/prod/main.tf": files["tofu/k8s-prod/main.tf"]})
	w.Run("apply").expectHold("prod", record.HoldSlip)
}

func TestArgoCDsNamespaceHoldsAManifestThatHasNone(t *testing.T) {
	w := New(t)
	w.check(w.Hub.AddCAPI(t.Context(), hubstage.CAPI{Namespace: "b", Name: "prod"}))
	w.Declare(w.Bystander())
	files := Fleet("{gracePeriod: 0s, sources: [{manifests: [fleet], cluster: {spec: {hub: {context: " + HubContext + ", capi: {namespace: b}}}}}]}")
	files["fleet/a/cluster.yaml"] = "apiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster\nmetadata: {name: prod}\nspec: {infrastructureRef: {kind: OpenStackCluster}}\n"
	files["argo/a.yaml"] = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nspec: {source: {path: fleet/a}, destination: {namespace: a}}\n"
	w.Commit("Add", files)
	w.Commit("Remove", gittest.Files{"fleet/a": gittest.Gone, "argo": gittest.Gone})
	w.Run("apply").expectHold("prod", record.HoldSlip)
}
