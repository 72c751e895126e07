//go:build !lab

package e2e

import (
	"strings"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// Edits that look like a removal, and were meant as something else.

func TestAClustersFileThatWasSavedOverOrConvertedIsASlip(t *testing.T) {
	for name, files := range map[string]gittest.Files{
		"kops's manifest": {Path("prod"): "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nmetadata:\n  name: prod\n"},
		"a kubeconfig":    {Path("prod"): "apiVersion: v1\nkind: Config\ncurrent-context: admin\n"},
		"encrypted":       {Path("prod"): gittest.Gone, "clusters/prod.enc.yaml": "apiVersion: ENC[AES256_GCM,data:eA==]\nkind: ENC[AES256_GCM,data:eA==]\n"},
		"a template":      {Path("prod"): gittest.Gone, Path("prod") + ".j2": "metadata:\n  name: {{ name }}\n"},
		"Jsonnet":         {Path("prod"): gittest.Gone, "clusters/all.jsonnet": "local c = import 'c.libsonnet';\nc.kops('prod')\n"},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			w.Declare(w.Kops("prod", stage.Layout{Workers: 1}), w.Bystander())
			before := w.State()
			w.Commit("Edit", files)
			w.Run("apply").Expect(3, record.Held, "prod").expectHold("prod", record.HoldSlip)
			w.ExpectState(before)
		})
	}
}

func TestANodeThatIsCommentedOutIsHeldUntilItsLineGoes(t *testing.T) {
	const first = "apiVersion: unmoor.dev/v1\nkind: Cluster\nmetadata: {name: prod}\nspec:\n" +
		"  openstack: {cloud: " + CloudName + ", provisioner: tags, tags: [cluster=prod]}\n  nodes:\n  - name: prod-worker-1\n"
	w := New(t)
	prod := w.Tagged("prod", stage.Layout{Workers: 2})
	w.Commit("Declare", gittest.Files{Path("prod"): first + "  - name: prod-worker-2\n"})
	w.Run("apply")
	before := w.State()

	w.Commit("Comment", gittest.Files{Path("prod"): first + "  # - name: prod-worker-2\n"})
	if run := w.Run("apply"); run.Code != 3 {
		t.Errorf("apply exits with %d, want 3", run.Code)
	}
	w.ExpectState(before)

	w.Commit("Remove", gittest.Files{Path("prod"): first + "  # prod-worker-2 is retired\n"})
	w.Run("apply")
	w.ExpectGone(prod.Workers[1].Ref)
}

func TestAnAdoptionWithASlipHoldsAnApprovedCluster(t *testing.T) {
	for path, id := range map[string]string{"elsewhere/lab.yaml": "lab.example", Path("lab.example"): "lab.exmaple"} {
		t.Run(id, func(t *testing.T) {
			w := New(t)
			adopted := Declaration(w.Kops("lab.example", stage.Layout{Workers: 1}))
			adopted.Spec.OpenStack.ID = id
			w.Declare(w.Bystander())
			token := w.tokenOfFinding(func(f record.Finding) bool { return f.Type == record.Undeclared })
			before := w.State()
			files := Fleet("{approve: [" + token + "]}")
			files[path] = string(spec.Marshal(adopted))
			w.Commit("Approve, and adopt after all", files)
			if run := w.Run("apply"); run.Code != 3 {
				t.Errorf("apply exits with %d, want 3", run.Code)
			}
			w.ExpectState(before)
		})
	}
}

func TestASourcesClusterThatIsFoldedIntoAFileOrStillMarkedIsHeld(t *testing.T) {
	for hold, files := range map[record.HoldKind]gittest.Files{
		record.HoldSlip:      {"envs/all.yaml": "clusters:\n  shop: {size: 3}\n"},
		record.HoldProtected: {"envs/shop/kustomization.yaml": "commonLabels: {unmoor-keep: 'true'}\n"},
	} {
		t.Run(string(hold), func(t *testing.T) {
			w := New(t)
			w.Kops("shop-cluster", stage.Layout{Workers: 1})
			w.Declare(w.Bystander())
			first := Fleet(`{gracePeriod: 0s, sources: [{match: "envs/{name}/values.yaml", cluster: {metadata: {name: "{name}-cluster"}, ` +
				`spec: {openstack: {cloud: ` + CloudName + `, provisioner: kops}}}}]}`)
			first["envs/shop/values.yaml"], first["envs/shop/kustomization.yaml"] = "size: 3\n", files["envs/shop/kustomization.yaml"]+"resources: []\n"
			w.Commit("Add", first)
			w.Commit("Refactor", gittest.Files{"envs/shop/values.yaml": gittest.Gone, "envs/all.yaml": files["envs/all.yaml"] + "region: east\n"})
			w.Run("apply").expectHold("shop-cluster", hold)
		})
	}
}

func TestASourcesFolderThatIsRewrittenElsewhereFirstIsHeld(t *testing.T) {
	w := New(t)
	w.Kops("dev-shop", stage.Layout{Workers: 1})
	w.Declare(w.Bystander())
	files := Fleet(`{gracePeriod: 0s, sources: [{match: "envs/{env}/{name}/", cluster: {metadata: {name: "{env}-{name}"}, spec: {openstack: {cloud: ` + CloudName + `, provisioner: kops}}}}]}`)
	files["envs/dev/shop/values.yaml"] = "size: 3\n"
	w.Commit("Add", files)
	w.Commit("Copy", gittest.Files{"envs/sandbox/shop/values.yaml": "workers: 4\n"})
	w.Commit("Remove", gittest.Files{"envs/dev/shop/values.yaml": gittest.Gone})
	w.Run("apply").expectHold("dev-shop", record.HoldSibling)
}

func TestANewFileWithTheClustersNameInItsOwnIsASlip(t *testing.T) {
	w := New(t)
	w.declareShop("")
	w.Commit("Flatten", gittest.Files{"k/shop/values.yaml": gittest.Gone, "k/prod-shop.yaml": "workers: 2\n"})
	w.Run("apply").expectHold("shop", record.HoldSlip)
}

func TestANewFolderWithTheClustersNameIsASlip(t *testing.T) {
	w := New(t)
	w.Tagged("edge", stage.Layout{Workers: 1})
	files := Fleet(`{gracePeriod: 0s, allowEmpty: true, sources: [{match: "tofu/k8s-{name}/", ` +
		`cluster: {spec: {openstack: {cloud: ` + CloudName + `, provisioner: tags, tags: ["cluster={name}"]}}}}]}`)
	files["tofu/k8s-edge/main.tf"] = "workers = 1\n"
	w.Commit("Add", files)
	w.Commit("Refactor", gittest.Files{"tofu/k8s-edge/main.tf": gittest.Gone, "live/Edge/terragrunt.hcl": "inputs = {}\n"})
	w.Run("apply").expectHold("edge", record.HoldSlip)
}

func TestAClusterThatIsAdoptedByATagThatItLacksDoesNotExpire(t *testing.T) {
	w := New(t)
	demo := Declaration(w.Kops("pr-3", stage.Layout{Workers: 1}))
	demo.Metadata.Name, demo.Spec.OpenStack = "demo", &spec.OpenStack{Cloud: CloudName, Provisioner: spec.Tags, Tags: []string{"cluster=pr-3"}}
	w.Write(demo)
	w.Commit("Expire", Fleet("{gracePeriod: 0s, drift: {expire: [{cloud: "+CloudName+", name: 'pr-*', after: 1s}]}}"))
	before := w.State()
	time.Sleep(2 * time.Second) // Clouds tell the time in seconds.
	for range 2 {
		w.Run("apply").Expect(0, record.Declared, "demo")
	}
	w.ExpectState(before)
}

func TestAFailedExportOverAManifestIsASlip(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: ssh}\n"
	for text, want := range map[string]record.State{
		"404: Not Found\n": record.Held, "{}\n": record.Held, "apiVersion: v1\nitems: []\nkind: List\n": record.Held, secret: record.Deleted,
	} {
		t.Run(text, func(t *testing.T) {
			w := New(t)
			w.Kops("prod", stage.Layout{Workers: 1})
			w.Declare(w.Bystander())
			files := Fleet("{gracePeriod: 0s, sources: [{manifests: [fleet], cluster: {spec: {openstack: {cloud: " + CloudName + "}}}}]}")
			files["fleet/east.yaml"] = "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nmetadata: {name: prod}\nspec: {cloudProvider: openstack}\n---\n" + secret
			w.Commit("Add", files)
			w.Commit("Export", gittest.Files{"fleet/east.yaml": text})
			if got := w.Run("apply").Cluster("prod").State; got != want {
				t.Errorf("prod is %s, want %s", got, want)
			}
		})
	}
}

func TestAFileThatGitIsToldToIgnoreIsASlip(t *testing.T) {
	for glob, want := range map[string]record.State{"clusters/prod.yaml": record.Held, "prod.*": record.Held, "/clusters/": record.Held, "*.bak": record.Deleted} {
		t.Run(glob, func(t *testing.T) {
			w := New(t)
			w.Declare(w.Kops("prod", stage.Layout{Workers: 1}), w.Bystander())
			w.Commit("Stop tracking it", gittest.Files{Path("prod"): gittest.Gone, ".gitignore": glob + "\n"})
			if got := w.Run("apply").Cluster("prod").State; got != want {
				t.Errorf("prod is %s, want %s", got, want)
			}
		})
	}
}

func TestAFolderThatIsSaidToBeASubmoduleIsASlip(t *testing.T) {
	w := New(t)
	w.Declare(w.Bystander())
	w.Commit("Add", gittest.Files{"clusters/east/a.yaml": string(spec.Marshal(Declaration(w.Kops("prod", stage.Layout{Workers: 1}))))})
	w.Commit("Split off", gittest.Files{"clusters/east": gittest.Gone, ".gitmodules": "[submodule \"east\"]\n\tpath = clusters/east\n"})
	w.Run("apply").expectHold("prod", record.HoldSlip)
}

func TestSpecExcludeOnSomeOfASourcesClustersHoldsThose(t *testing.T) {
	for exclude, want := range map[string]record.State{"envs/prod": record.Held, "envs": record.Deleted} {
		t.Run(exclude, func(t *testing.T) {
			w := New(t)
			w.Kops("prod", stage.Layout{Workers: 1})
			files := Fleet(`{gracePeriod: 0s, exclude: [` + exclude + `], sources: [{match: "envs/{name}/", cluster: {spec: {openstack: {cloud: ` + CloudName + `, provisioner: kops}}}}]}`)
			files["envs/prod/values.yaml"], files["envs/dev/values.yaml"] = "a: 1\n", "b: 2\n"
			w.Commit("Add a source", files)
			w.Commit("Remove prod", gittest.Files{"envs/prod": gittest.Gone})
			if got := w.Run("apply").Cluster("prod").State; got != want {
				t.Errorf("prod is %s, want %s", got, want)
			}
		})
	}
}

func TestASecondFileForTheFleetStopsTheRun(t *testing.T) {
	for _, second := range []string{"unmoor.yml", ".unmoor.yaml", "Unmoor.yaml", "clusters/fleet.yaml"} {
		t.Run(second, func(t *testing.T) {
			w := New(t)
			w.Declare(w.Kops("prod", stage.Layout{Workers: 1}), w.Bystander())
			before := w.State()
			w.Commit("Try it dry", gittest.Files{Path("prod"): gittest.Gone, second: Fleet("{suspend: true}")["unmoor.yaml"]})
			if run := w.Run("apply"); run.Code != 2 || !strings.Contains(run.Stderr, "only unmoor.yaml is read") {
				t.Errorf("apply exits with %d:\n%s", run.Code, run.Stderr)
			}
			w.ExpectState(before)

			w.Commit("Make it a pipeline", gittest.Files{second: "stages: [apply]\n"})
			w.Run("apply").Expect(0, record.Deleted, "prod")
		})
	}
}

func TestAManifestThatIsRenamedOrEmbeddedIsHeld(t *testing.T) {
	const (
		beside   = "fleet/b/kustomization.yaml"
		flux     = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nspec: "
		manifest = "{apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {name: prod, namespace: default}, spec: {infrastructureRef: {kind: OpenStackCluster}}}"
	)
	for name, c := range map[string]struct {
		path, text string
		want       record.State
	}{
		"another namespace":       {beside, "namespace: team\n", record.Held},
		"a prefix":                {beside, "namePrefix: east-\n", record.Held},
		"the same namespace":      {beside, "namespace: default\n", record.Deleted},
		"Flux's namespace":        {"flux/apps.yaml", flux + "{path: ./fleet, targetNamespace: team}\n", record.Held},
		"Flux's for other files":  {"flux/apps.yaml", flux + "{path: ./apps, targetNamespace: team}\n", record.Deleted},
		"a copy among the values": {"apps/values.yaml", "extraObjects: [" + manifest + "]\n", record.Held},
		"a reference to it":       {"apps/values.yaml", "owner: {apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, name: prod}\n", record.Deleted},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			namesake := hubstage.CAPI{Namespace: "default", Name: "prod"}
			w.check(w.Hub.AddCAPI(t.Context(), namesake))
			w.check(w.Hub.PlayCAPI(namesake, hubstage.Provider{}))
			w.Declare(w.Bystander())
			files := Fleet("{gracePeriod: 0s, sources: [{manifests: [fleet], cluster: {spec: {hub: {context: " + HubContext + "}}}}]}")
			files["fleet/b/cluster.yaml"] = manifest
			files[c.path] = c.text
			w.Commit("Add", files)
			w.Commit("Remove", gittest.Files{"fleet/b": gittest.Gone})
			if got := w.Run("apply").Cluster("prod").State; got != c.want {
				t.Errorf("prod is %s, want %s", got, c.want)
			}
		})
	}
}

func TestABlankProtectionStopsTheRun(t *testing.T) {
	for name, files := range map[string]gittest.Files{
		"suspend":  Fleet("{suspend: }"),
		"onRemove": {Path("new"): "apiVersion: unmoor.dev/v1\nkind: Cluster\nmetadata: {name: new}\nspec:\n  onRemove: #hold\n  hub: {managedCluster: new}\n"},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			w.Commit("Edit", files)
			if run := w.Run("apply"); run.Code != 2 || !strings.Contains(run.Stderr, name+": the field has no value") {
				t.Errorf("apply exits with %d:\n%s", run.Code, run.Stderr)
			}
		})
	}
}

func TestAFolderThatIsBuiltFromABaseNowIsASlip(t *testing.T) {
	w := New(t)
	w.Kops("prod", stage.Layout{Workers: 1})
	w.Declare(w.Bystander())
	files := fleetWithManifest("fleet/prod/cluster.yaml", "prod")
	files["fleet/prod/kustomization.yaml"] = "resources: [cluster.yaml]\n"
	w.Commit("Add", files)
	w.Commit("Use the base", gittest.Files{"fleet/prod/cluster.yaml": gittest.Gone, "fleet/prod/kustomization.yaml": "resources: [../../base]\n"})
	w.Run("apply").expectHold("prod", record.HoldSlip)
}

// fleetWithManifest is a fleet that reads the manifests under fleet/, and a kops cluster's at that path.
func fleetWithManifest(path, cluster string) gittest.Files {
	files := Fleet("{gracePeriod: 0s, sources: [{manifests: [fleet], cluster: {spec: {openstack: {cloud: " + CloudName + "}}}}]}")
	files[path] = "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nmetadata: {name: " + cluster + "}\nspec: {cloudProvider: openstack}\n"
	return files
}
