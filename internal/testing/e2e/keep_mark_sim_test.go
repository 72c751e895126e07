//go:build !lab

package e2e

import (
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// A keep mark in Git, wherever it stands and whenever it goes.

func TestAKeepMarkCountsWhenItsFolderGoesInTwoCommits(t *testing.T) {
	w := New(t)
	w.Kops("prod", stage.Layout{Workers: 1})
	w.Declare(w.Bystander())
	files := Fleet(`{gracePeriod: 0s, sources: [{match: "k/{name}/", cluster: {spec: {openstack: {cloud: ` + CloudName + `, provisioner: kops}}}}]}`)
	files["k/prod/cluster.yaml"], files["k/prod/install.sh"] = "metadata:\n  annotations: {unmoor-keep: 'true'}\n", "prod\n"
	w.Commit("Add", files)
	w.Run("apply")
	w.Commit("Remove", gittest.Files{"k/prod/cluster.yaml": gittest.Gone})
	w.Commit("Remove the rest", gittest.Files{"k/prod/install.sh": gittest.Gone})
	w.Run("apply").expectHold("prod", record.HoldProtected)
}

func TestAKeepMarkInAnotherDocumentOfAClusterWithItsOwnFile(t *testing.T) {
	const mark = "metadata:\n  name: prod\n  annotations: {unmoor-keep: 'true'}\n"
	for name, c := range map[string]struct {
		path, text string
		goes       bool
		want       record.State
	}{
		"its manifest goes with it":  {"kops/cluster.yaml", mark, true, record.Held},
		"its kustomization stays":    {"clusters/east/kustomization.yaml", "commonAnnotations: {unmoor-keep: 'true'}\n", false, record.Held},
		"a document beside it stays": {"clusters/east/group.yaml", mark, false, record.Held},
		"all above it is marked":     {"clusters/kustomization.yaml", "labels: [{pairs: {unmoor-keep: 'true'}}]\n", false, record.Held},
		"another's patch is marked":  {"clusters/kustomization.yaml", "patches: [{target: {name: test}, patch: unmoor-keep}]\n", false, record.Deleted},
		"its overlay stays":          {"overlays/prod/keep.yaml", mark, false, record.Held},
		"another's overlay stays":    {"overlays/test/keep.yaml", mark, false, record.Deleted},
		"a comment is the mark":      {"kops/cluster.yaml", "name: prod # unmoor-keep\n", true, record.Held},
		"the mark gives a reason":    {"kops/cluster.yaml", "# unmoor-keep: billing runs here\nname: prod\n", true, record.Held},
		"a comment speaks of it":     {"kops/cluster.yaml", "name: prod # see unmoor-keep\n", true, record.Deleted},
		"another's manifest has one": {"kops/cluster.yaml", strings.Replace(mark, "prod", "test", 1), true, record.Deleted},
	} {
		t.Run(name, func(t *testing.T) {
			const own = "clusters/east/cluster.yaml"
			w := New(t)
			w.Declare(w.Bystander())
			w.Commit("Add", gittest.Files{own: string(spec.Marshal(Declaration(w.Kops("prod", stage.Layout{Workers: 1})))), c.path: c.text})
			removal := gittest.Files{own: gittest.Gone}
			if c.goes {
				removal[c.path] = gittest.Gone
			}
			w.Commit("Remove", removal)
			if got := w.Run("apply").Cluster("prod").State; got != c.want {
				t.Errorf("prod is %s, want %s", got, c.want)
			}
		})
	}
}

func TestAKeepMarkCountsWhenItGoesBeforeTheManifest(t *testing.T) {
	w := New(t)
	w.Kops("prod", stage.Layout{Workers: 1})
	w.Declare(w.Bystander())
	files := fleetWithManifest("fleet/east/cluster.yaml", "prod")
	files["fleet/east/kustomization.yaml"] = "commonAnnotations: {unmoor-keep: 'true'}\n"
	w.Commit("Add", files)
	w.Run("apply")
	w.Commit("Remove", gittest.Files{"fleet/east/kustomization.yaml": gittest.Gone})
	w.Commit("Remove the rest", gittest.Files{"fleet/east/cluster.yaml": gittest.Gone})
	w.Run("apply").expectHold("prod", record.HoldProtected)
}

func TestAKeepMarkInAnotherDocumentHoldsANode(t *testing.T) {
	for folder, want := range map[string]record.State{"prod": record.Held, "test": record.Declared} {
		t.Run(folder, func(t *testing.T) {
			w := New(t)
			prod := w.Kops("prod", stage.Layout{Workers: 2})
			names := serverNames(prod.Workers...)
			w.Commit("Mark", gittest.Files{"overlays/" + folder + "/kustomization.yaml": "commonAnnotations: {unmoor-keep: 'true'}\n"})
			w.Write(withNodes(Declaration(prod), names...))
			w.Write(withNodes(Declaration(prod), names[0]))
			if got := w.Run("apply").Cluster("prod").State; got != want {
				t.Errorf("prod is %s, want %s", got, want)
			}
		})
	}
}

func TestAnOnRemoveAmongTheAnnotationsCountsAsAMark(t *testing.T) {
	w := New(t)
	prod := Declaration(w.Kops("prod", stage.Layout{Workers: 1}))
	prod.Metadata.Annotations = spec.Annotations{"unmoor.dev/on-remove": "hold"}
	w.Write(prod, Declaration(w.Bystander()))
	w.Remove("prod")
	w.Run("apply").expectHold("prod", record.HoldProtected)
}

func TestAKeepMarkInAFolderNeedNotBeInAManifest(t *testing.T) {
	for name, text := range map[string]string{
		"values.yaml": "onRemove: hold\n", "data.yaml": "unmoor:\n  volumes: keep\n", "main.tf": "tags = [\"unmoor-keep\"]\n", ".unmoor-keep": "\n",
		"list.yaml": "openstack:\n  keep:\n    - db\n", "README.md": "# prod\n\nDo **not** delete this cluster.\n",
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			w.Kops("prod", stage.Layout{Workers: 1})
			w.Declare(w.Bystander())
			files := Fleet(`{gracePeriod: 0s, sources: [{match: "k/{name}/", cluster: {spec: {openstack: {cloud: ` + CloudName + `, provisioner: kops}}}}]}`)
			files["k/prod/size.yaml"], files["k/prod/"+name] = "workers: 1\n", text
			w.Commit("Add", files)
			w.Commit("Remove", gittest.Files{"k": gittest.Gone})
			w.Run("apply").expectHold("prod", record.HoldProtected)
		})
	}
}

func TestAHoldCountsAtAnyDepthOfASourcesFile(t *testing.T) {
	for _, text := range []string{"spec:\n  values:\n    onRemove: hold\n", "metadata: {annotations: {unmoor.dev/onRemove: release}}\n"} {
		t.Run(text, func(t *testing.T) {
			w := New(t)
			w.Kops("prod", stage.Layout{Workers: 1})
			w.Declare(w.Bystander())
			files := Fleet(`{gracePeriod: 0s, sources: [{match: "k/{name}.yaml", cluster: {spec: {openstack: {cloud: ` + CloudName + `, provisioner: kops}}}}]}`)
			files["k/prod.yaml"] = text
			w.Commit("Add", files)
			w.Commit("Remove", gittest.Files{"k/prod.yaml": gittest.Gone})
			w.Run("apply").expectHold("prod", record.HoldProtected)
		})
	}
}

func TestAProtectionInTheFleetsMetadataIsAnError(t *testing.T) {
	w := New(t)
	for _, key := range []string{"unmoor-keep", "suspend"} {
		w.Commit("Protect", gittest.Files{"unmoor.yaml": "apiVersion: unmoor.dev/v1\nkind: Fleet\nmetadata: {name: lab, labels: {" + key + ": 'true'}}\n"})
		if run := w.Run("apply"); run.Code != 2 || !strings.Contains(run.Stdout+run.Stderr, "has no effect here") {
			t.Errorf("with %s, the exit code is %d: %s", key, run.Code, run.Stderr)
		}
	}
}
