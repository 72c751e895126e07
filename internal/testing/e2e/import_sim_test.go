//go:build !lab

package e2e

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/sim/hub"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/inventory/gitrepo"
	"unmoor.dev/unmoor/spec"
)

func (w *World) importAll() Result {
	w.t.Helper()
	w.Dir = w.Checkout.Dir
	return w.Run("import", "--cloud", CloudName, "--context", HubContext)
}

// expectImported compares each cluster of the checkout, as "provisioner id, ManagedCluster, namespace/Cluster".
func (w *World) expectImported(want map[string]string) {
	w.t.Helper()
	folder, err := gitrepo.ValidateDir(w.Checkout.Dir)
	w.check(err)
	got := map[string]string{}
	for _, d := range folder.Declared {
		c := d.Cluster.Spec
		var parts []string
		if c.OpenStack != nil {
			parts = append(parts, string(c.OpenStack.Provisioner)+" "+c.OpenStack.ID)
		}
		if c.Hub != nil && c.Hub.ManagedCluster != "" {
			parts = append(parts, "managed "+c.Hub.ManagedCluster)
		}
		if c.Hub != nil && c.Hub.CAPI != nil {
			parts = append(parts, c.Hub.CAPI.Namespace+"/"+c.Hub.CAPI.Name)
		}
		if c.OnRemove != spec.OnRemoveHold {
			parts = append(parts, "unprotected")
		}
		got[d.Name()] = strings.Join(parts, ", ")
	}
	if diff := cmp.Diff(want, got); diff != "" {
		w.t.Errorf("the declarations differ (-want, +got):\n%s", diff)
	}
}

// register adds a ManagedCluster whose API, unless host is empty, the hub knows at that host.
func (w *World) register(name, host string, labels map[string]string) {
	w.t.Helper()
	w.check(w.Hub.AddCluster(w.t.Context(), hubstage.Cluster{Name: name, Labels: labels}))
	if host != "" {
		configs := []hubstage.Fields{{"url": "https://" + host + ":6443"}}
		_, err := w.Hub.Patch(w.t.Context(), hubstage.Key{Kind: hubstage.ManagedCluster, Name: name}, hubstage.Fields{"spec": hubstage.Fields{"managedClusterClientConfigs": configs}})
		w.check(err)
	}
}

func TestImportDeclaresEveryProvisionersClustersOnce(t *testing.T) {
	w := New(t)
	one := stage.Layout{Workers: 1}
	w.Kops("prod.example", one).Service(stage.Service{Name: "web"})
	w.Magnum("analytics", one).NodeGroup("gpu", 1)
	w.Stack("legacy", stage.StackLayout{Workers: 2})
	w.Stack("jump-host", stage.StackLayout{Workers: 1, CIDR: "10.9.0.0/24"})
	w.Tagged("home-made", one)
	w.Kops("remains.example", stage.Layout{})
	shift, shoot, edge := w.OpenShift("shift", one), w.Gardener("garden", "shoot", one), w.CAPO("fleet", "edge", one)
	w.check(w.Hub.AddCAPI(t.Context(), hubstage.CAPI{Namespace: "fleet", Name: "edge", Workers: []hubstage.Machine{{Name: "edge-0", ServerID: edge.Workers[0].ID}}}))
	w.register("edge", "", nil)
	w.register("local-cluster", "", map[string]string{"local-cluster": "true"})
	renamed := Declaration(w.Kops("declared.example", one))
	renamed.Metadata.Name, renamed.Spec.OpenStack.ID = "by-another-name", "declared.example"
	w.Write(renamed)
	// Another tool's file has the name that import would choose.
	w.Commit("Add a manifest", gittest.Files{Path("analytics"): "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n"})

	w.importAll().prints(0, "created  clusters/analytics.unmoor.yaml", "kept     clusters/by-another-name.yaml", "Stack jump-host has one server", "provisioner: tags")
	w.expectImported(map[string]string{
		"prod.example": "kops prod.example", "analytics": "magnum analytics", "legacy": "heat legacy",
		shift.Declared.ID: "openshift " + shift.Declared.ID, shoot.Declared.ID: "gardener " + shoot.Declared.ID,
		"edge": "capo fleet-edge, managed edge, fleet/edge", "by-another-name": "kops declared.example, unprotected",
	})
	if file := w.checkedOut(Path("legacy")); !strings.HasPrefix(file, "# yaml-language-server: $schema=../.unmoor/schema.json\n") || w.checkedOut(".unmoor/schema.json") == "" {
		t.Errorf("the file does not lead to the schema:\n%s", file)
	}

	w.pushAll("Import")
	w.importAll().prints(0, "No cluster needs a new file.")
	w.expectCleanCheckout()
	plan := w.Run("plan").prints(0).Report
	for _, f := range plan.Findings {
		if f.Adopt != nil || f.Type == "missing" {
			t.Errorf("after the import: %s", f.Reason)
		}
	}
	if len(plan.Removals()) > 0 || len(w.Writes()) > 0 {
		t.Errorf("there are the removals %v and the writes %v, want none", plan.Removals(), w.Writes())
	}
}

func TestImportPairsOnlyWhatIsCertain(t *testing.T) {
	w := New(t)
	one := stage.Layout{Workers: 1}
	w.register("by-address", w.Kops("a.example", stage.Layout{ControlPlane: 1, API: true}).API.Address.Address, nil)
	w.Kops("b.example", one)
	w.register("by-host", "api.b.example", nil)
	w.Kops("same", one)
	w.register("same", "", nil)
	w.Kops("similar.example", one)
	w.register("similar", "", nil)
	w.Kops("elsewhere", one)
	w.register("elsewhere", "192.0.2.9", nil)
	w.Kops("twice", one)
	w.Magnum("twice", stage.Layout{})
	w.register("twice", "", nil)
	// The provider's name for both is a-b-c, and the second's Machine is in some other cloud.
	w.CAPO("a", "b-c", one)
	w.check(w.Hub.AddCAPI(t.Context(), hubstage.CAPI{Namespace: "a-b", Name: "c", Workers: []hubstage.Machine{{Name: "c-0", ServerID: "7d3c0e0e-0000-4000-8000-000000000001"}}}))

	w.importAll().prints(0, "its API address is the cluster's", "covers only the hub")
	w.expectImported(map[string]string{
		"a.example": "kops a.example, managed by-address", "b.example": "kops b.example, managed by-host", "same": "kops same, managed same",
		"similar.example": "kops similar.example", "similar": "managed similar",
		"elsewhere": "kops elsewhere", "elsewhere-hub": "managed elsewhere",
		"twice": "kops twice", "twice-magnum": "magnum twice", "twice-hub": "managed twice",
		"a-b-c": "capo a-b-c", "c": "a-b/c",
	})
	w.pushAll("Import")
	w.importAll().prints(0)
	w.expectCleanCheckout()
}

func TestASecondImportCompletesOnlyUntouchedFiles(t *testing.T) {
	t.Parallel()
	inCloud, onHub := []string{"import", "--cloud", CloudName}, []string{"import", "--context", HubContext}
	for name, order := range map[string][2][]string{"cloud first": {inCloud, onHub}, "hub first": {onHub, inCloud}} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			w.Dir = w.Checkout.Dir
			for _, name := range []string{"plain", "edited"} {
				w.Kops(name, stage.Layout{Workers: 1})
				w.register(name, "", nil)
			}
			w.Run(order[0]...).prints(0)
			w.editByHand(Path("edited"), "spec:", "spec: # the platform team's")
			edited := w.checkedOut(Path("edited"))

			w.Run(order[1]...).prints(0, "updated  "+Path("plain"), "kept     "+Path("edited"), `"managedCluster":"edited"`)
			w.expectImported(map[string]string{"plain": "kops plain, managed plain", "edited": map[string]string{"cloud first": "kops edited", "hub first": "managed edited"}[name]})
			if now := w.checkedOut(Path("edited")); now != edited {
				t.Errorf("a person's file became:\n%s", now)
			}
		})
	}
}

func TestImportSaysWhatArgoCDAndFluxWillPrune(t *testing.T) {
	w := New(t)
	w.register("by-flux", "", map[string]string{"kustomize.toolkit.fluxcd.io/name": "spokes"})
	w.register("spared", "", map[string]string{"kustomize.toolkit.fluxcd.io/name": "spokes", "kustomize.toolkit.fluxcd.io/prune": "disabled"})
	w.register("by-hand", "", nil)
	w.check(w.Hub.AddCAPI(t.Context(), hubstage.CAPI{Namespace: "fleet", Name: "by-argo"}))
	_, err := w.Hub.Patch(t.Context(), hubstage.Key{Kind: hubstage.CAPICluster, Namespace: "fleet", Name: "by-argo"},
		hubstage.Fields{"metadata": hubstage.Fields{"annotations": hubstage.Fields{"argocd.argoproj.io/tracking-id": "edge:cluster.x-k8s.io/Cluster:fleet/by-argo"}}})
	w.check(err)

	run := w.importAll().prints(0, "Flux's Kustomization spokes manages ManagedCluster by-flux. If it prunes", "ManagedCluster spared, and does not prune it",
		"Argo CD's Application edge manages Cluster fleet/by-argo. If it prunes", "Cluster API deletes the machines")
	if n := strings.Count(run.Stdout, " manages "); n != 3 {
		t.Errorf("%d notices, want 3:\n%s", n, run.Stdout)
	}
}

func TestImportWritesNothingFromAPartialPictureOrBadInput(t *testing.T) {
	w := NewSimulated(t, cloud.Options{PageLimit: 1}, hub.Options{})
	w.Kops("prod.example", stage.Layout{Workers: 2})
	w.Run("import", "--cloud", CloudName).prints(2, "run unmoor init first")
	w.Dir = w.Checkout.Dir
	w.Run("import").prints(2, "say where to look")
	w.Run("import", "--cloud", CloudName, "--cloud", "mistyped").prints(1, "has no such entry")
	w.SimCloud.SetFaults(cloud.Faults{DownCell: []string{w.Kops("other.example", stage.Layout{Workers: 1}).Workers[0].ID}})
	w.importAll().prints(1, "incomplete listing", "kind server")
	w.expectCleanCheckout()
}
