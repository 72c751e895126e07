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

// Declarations that were copied, split or mistyped.

// halves returns two declarations of one cluster: "in-cloud" and "on-hub".
func (c *capiCluster) halves() (inCloud, onHub spec.Cluster) {
	inCloud, onHub = Declaration(c.Cluster), c.declaration()
	inCloud.Metadata.Name, onHub.Metadata.Name, onHub.Spec.OpenStack = "in-cloud", "on-hub", nil
	return inCloud, onHub
}

func TestOneHalfOfAClusterStaysWhileTheOtherDoes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		removed []string
		other   spec.OnRemove
		code    int
		state   record.State
	}{
		"the cloud's goes":            {[]string{"in-cloud"}, spec.OnRemoveDelete, 0, record.Released},
		"the hub's goes":              {[]string{"on-hub"}, spec.OnRemoveDelete, 0, record.Released},
		"the hub's is released":       {[]string{"in-cloud", "on-hub"}, spec.OnRemoveRelease, 0, record.Released},
		"the hub's removal is held":   {[]string{"in-cloud", "on-hub"}, spec.OnRemoveHold, 3, record.Blocked},
		"the cloud's removal is held": {[]string{"on-hub", "in-cloud"}, spec.OnRemoveHold, 3, record.Blocked},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			prod := w.capiClusterIn("prod", "fleet", "prod", stage.Layout{Workers: 1}).play(false)
			inCloud, onHub := prod.halves()
			if c.removed[0] == "in-cloud" {
				onHub.Spec.OnRemove = c.other
			} else {
				inCloud.Spec.OnRemove = c.other
			}
			w.Write(inCloud, onHub, Declaration(w.Bystander()))
			w.Run("apply")
			before, objects := w.State(), w.OnHub("fleet")

			w.Remove(c.removed...)
			w.Run("apply").Expect(c.code, c.state, c.removed[0])
			w.ExpectState(before)
			w.expectOnHub("fleet", objects...)
		})
	}
}

func TestBothHalvesOfAClusterGoTogether(t *testing.T) {
	w := New(t)
	prod := w.capiClusterIn("prod", "fleet", "prod", stage.Layout{Workers: 1}).play(false)
	inCloud, onHub := prod.halves()
	w.Write(inCloud, onHub, Declaration(w.Bystander()))
	w.Run("apply")
	before := w.State()

	w.Remove("in-cloud", "on-hub")
	w.Run("apply").Expect(0, record.Deleted, "in-cloud", "on-hub")
	w.ExpectRemoved(before, "prod")
	prod.expectTreeGone()
}

func TestAClusterWhoseMachinesAnotherDeclarationListsStays(t *testing.T) {
	w := New(t)
	prod := w.capiClusterIn("prod", "fleet", "prod", stage.Layout{Workers: 1}).play(false)
	byID, onHub := prod.halves()
	byID.Spec.OpenStack = &spec.OpenStack{Cloud: CloudName, Provisioner: spec.Tags, Tags: []string{"cluster=prod"}, IDs: []string{prod.Workers[0].ID}}
	w.Write(byID, onHub)
	w.Run("apply")
	before := w.State()

	w.Remove("on-hub")
	w.Run("apply", "--cluster", "on-hub").Expect(0, record.Released, "on-hub")
	w.ExpectState(before)
}

func TestAClusterWithNoCloudDeclaredIsHeldForAKeptMachine(t *testing.T) {
	w := New(t)
	prod := w.capiClusterIn("prod", "fleet", "prod", stage.Layout{Workers: 1}).play(false)
	_, onHub := prod.halves()
	neighbour := w.Kops("neighbour", stage.Layout{Workers: 1})
	neighbour.Declared.Keep = []string{prod.Workers[0].ID}
	w.Write(onHub, Declaration(neighbour))
	w.Run("apply")
	before := w.State()

	w.Remove("on-hub")
	w.Run("apply", "--cluster", "on-hub").Expect(3, record.Held, "on-hub").expectHold("on-hub", record.HoldKeepsake)
	w.ExpectState(before)
}

func TestADeclarationThatNamesTwoClustersIsHeld(t *testing.T) {
	t.Parallel()
	for name, declare := range map[string]func(w *World) spec.Cluster{
		"by id and by hub.capi": func(w *World) spec.Cluster {
			w.capiClusterIn("shop", "fleet", "shop", stage.Layout{Workers: 1}).play(false)
			d := Declaration(w.capiClusterIn("test", "fleet", "test", stage.Layout{Workers: 1}).Cluster)
			d.Spec.Hub = &spec.Hub{Context: HubContext, CAPI: &spec.CAPI{Namespace: "fleet", Name: "shop"}}
			return d
		},
		"by id and by the ManagedCluster's name": func(w *World) spec.Cluster {
			w.Declare(w.Kops("prod", stage.Layout{Workers: 1}))
			w.ManagedCluster(hubstage.Cluster{Name: "prod"})
			d := Declaration(w.Kops("test", stage.Layout{Workers: 1}))
			d.Spec.Hub = hubOnly("prod").Spec.Hub
			return d
		},
		"by a ManagedCluster alone": func(w *World) spec.Cluster {
			w.Declare(w.Kops("prod", stage.Layout{Workers: 1}))
			w.ManagedCluster(hubstage.Cluster{Name: "prod"})
			d := hubOnly("prod")
			d.Metadata.Name = "test"
			return d
		},
		"by id and by the ManagedCluster's address": func(w *World) spec.Cluster {
			w.Declare(w.Kops("prod.example", stage.Layout{Workers: 1}))
			w.managedAt("shop", "https://api.prod.example")
			d := Declaration(w.Kops("test", stage.Layout{Workers: 1}))
			d.Spec.Hub = hubOnly("shop").Spec.Hub
			return d
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			w.Write(declare(w), Declaration(w.Bystander()))
			w.Run("apply")
			before := w.State()

			w.Remove("test")
			w.Run("apply").Expect(3, record.Held, "test").expectHold("test", record.HoldRoot)
			w.ExpectState(before)
		})
	}
}

func (w *World) managedAt(name, url string) {
	w.t.Helper()
	w.ManagedCluster(hubstage.Cluster{Name: name})
	_, err := w.Hub.Patch(w.t.Context(), spokeKey(name), hubstage.Fields{"spec": hubstage.Fields{"managedClusterClientConfigs": []hubstage.Fields{{"url": url}}}})
	w.check(err)
}

func TestImportPairsNoNamesakeThatTheHubKnowsElsewhere(t *testing.T) {
	w := New(t)
	w.Dir = w.Checkout.Dir
	w.Kops("prod", stage.Layout{Workers: 1})
	w.managedAt("prod", "https://abc.eks.example")
	w.Run("import", "--cloud", CloudName, "--context", HubContext).prints(0, "Declared 2 clusters")
}

func TestDataStaysWhileTheKeepListIsInDoubt(t *testing.T) {
	t.Parallel()
	prepare := func(t *testing.T, keep string) (*World, spec.Cluster, stage.State) {
		w := New(t)
		prod := w.Kops("prod", stage.Layout{Workers: 1})
		prod.Claim("postgres", prod.Workers[0])
		prod.Declared.Volumes, prod.Declared.Keep = spec.Delete, []string{keep}
		w.Declare(prod, w.Bystander())
		w.Run("apply")
		return w, Declaration(prod), w.State()
	}
	t.Run("an entry is misspelt", func(t *testing.T) {
		w, _, before := prepare(t, "postgers")
		w.Remove("prod")
		w.Run("apply").Expect(3, record.Held, "prod").expectHold("prod", record.HoldKeepsake)
		w.ExpectState(before)
	})
	t.Run("a copy lacks it, and goes last", func(t *testing.T) {
		w, second, before := prepare(t, "postgres")
		second.Metadata.Name, second.Spec.OpenStack.ID, second.Spec.OpenStack.Keep = "copy", "prod", nil
		w.Write(second)
		w.Remove("prod")
		w.Run("apply").Expect(0, record.Released, "prod")
		w.Remove("copy")
		w.Run("apply").Expect(3, record.Held, "copy").expectHold("copy", record.HoldShared)
		w.ExpectState(before)
	})
	t.Run("a copy that purges goes with it", func(t *testing.T) {
		w, first, before := prepare(t, "postgres")
		first.Spec.OpenStack.Volumes, first.Spec.OpenStack.Keep = "", nil
		second := first
		second.Metadata.Name, second.Spec.OnRemove = "copy", spec.OnRemovePurge
		first.Spec.OpenStack.ID = "prod"
		w.Write(first, second)
		w.Run("apply")
		w.Remove("prod", "copy")
		w.Run("apply").Expect(3, record.Held, "copy").expectHold("copy", record.HoldShared)
		w.ExpectState(before)
	})
}

func TestARenameInTwoCommitsThatForgetsTheIDIsHeld(t *testing.T) {
	w := New(t)
	prod := Declaration(w.Kops("prod", stage.Layout{Workers: 1}))
	renamed := prod
	renamed.Metadata.Name, renamed.Spec.OpenStack = "main-eu", &spec.OpenStack{Cloud: CloudName, Provisioner: spec.Kops}
	w.Write(prod)
	w.Write(renamed)
	w.Commit("Something else", gittest.Files{"README.md": "hello\n"})
	w.Run("apply")
	before := w.State()

	w.Remove("prod")
	w.Run("apply").Expect(3, record.Held, "prod").expectHold("prod", record.HoldSibling)
	w.ExpectState(before)
}

func TestADeclarationThatFindsNothingProtectsWhatItMayMean(t *testing.T) {
	w := New(t)
	meant := func(name, id string) spec.Cluster {
		return Declaration(&stage.Cluster{Name: name, Declared: spec.OpenStack{Provisioner: spec.Kops, ID: id}})
	}
	w.Kops("prod", stage.Layout{Workers: 1})
	w.Kops("pr-customer", stage.Layout{Workers: 1})
	w.Write(meant("prod", "prdo"), meant("scratch", "prod"), meant("demo", "pr-custmer"))
	w.Commit("Expire", Fleet("{gracePeriod: 0s, drift: {expire: [{cloud: "+CloudName+", name: 'pr-*', after: 1ms}]}}"))
	before := w.State()
	w.Run("apply")

	w.Remove("scratch")
	w.Run("apply").Expect(3, record.Held, "scratch").expectHold("scratch", record.HoldSibling)
	w.ExpectState(before)
}

func TestAWrittenVolumesKeepBeatsPurge(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 1})
	prod.Claim("postgres", prod.Workers[0])
	files := Fleet(`{gracePeriod: 0s, allowEmpty: true, sources: [{match: "envs/{name}/", overrides: {prod: {openstack: {volumes: keep}}}, ` +
		`cluster: {spec: {onRemove: purge, openstack: {cloud: ` + CloudName + `, provisioner: kops}}}}]}`)
	files["envs/prod/values.yaml"] = "a: 1\n"
	w.Commit("Add a source", files)
	w.Run("apply")
	before := w.State()

	w.Commit("Remove prod", gittest.Files{"envs/prod/values.yaml": gittest.Gone})
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectRemoved(before, "prod")
}

func TestASourcesFolderThatMovesInTwoCommitsIsHeld(t *testing.T) {
	w := New(t)
	w.Kops("prod", stage.Layout{Workers: 1})
	files := Fleet(`{gracePeriod: 0s, sources: [{match: "envs/{name}/", cluster: {spec: {openstack: {cloud: ` + CloudName + `, provisioner: kops}}}}]}`)
	files["envs/prod/values.yaml"] = "cluster: prod\n"
	w.Commit("Add a source", files)
	w.Commit("Copy", gittest.Files{"envs/shop/values.yaml": "cluster: prod\n"})
	w.Run("apply")
	before := w.State()

	w.Commit("Tidy up", gittest.Files{"envs/prod/values.yaml": gittest.Gone})
	w.Run("apply").Expect(3, record.Held, "prod").expectHold("prod", record.HoldSibling)
	w.ExpectState(before)
}

func TestADeclarationThatSlipsIntoATextIsHeld(t *testing.T) {
	w := New(t)
	const text = "apiVersion: v1\nkind: ConfigMap\ndata:\n  note: |\n    hello\n"
	document := "---\n" + string(spec.Marshal(Declaration(w.Kops("prod", stage.Layout{Workers: 1}))))
	w.Declare(w.Bystander())
	w.Commit("Declare", gittest.Files{Path("all"): text + document})
	w.Run("apply")

	w.Commit("Indent", gittest.Files{Path("all"): text + "    " + strings.ReplaceAll(document, "\n", "\n    ")})
	w.Run("apply").Expect(3, record.Held, "prod").expectHold("prod", record.HoldSlip)
}

func TestTagsThatAlsoMatchADeclaredClusterAreHeld(t *testing.T) {
	w := New(t)
	_, subnet, _ := office(w)
	tagged := func(name string, tags ...string) spec.Cluster {
		w.As(name).Server(stage.ServerSpec{Label: stage.TagLabel(name, "team=a", "cluster="+name), Subnet: subnet})
		return Declaration(&stage.Cluster{Name: name, Declared: spec.OpenStack{Provisioner: spec.Tags, Tags: tags}})
	}
	test := tagged("test", "team=a")
	time.Sleep(time.Second) // The oldest server is the root, and clouds tell the time in seconds.
	w.Write(test, tagged("prod", "team=a", "cluster=prod"))
	w.Run("apply")

	w.Remove("test")
	held := w.Run("apply").Expect(3, record.Held, "test")
	w.Commit("Approve", Fleet("{gracePeriod: 0s, approve: ["+held.expectHold("test", record.HoldBroad)+"]}"))
	w.Run("apply").Expect(0, record.Deleted, "test")
}

func TestAMisspeltOverrideHoldsTheClusterThatItMeant(t *testing.T) {
	w := New(t)
	w.Kops("prod", stage.Layout{Workers: 1})
	files := Fleet(`{gracePeriod: 0s, sources: [{match: "envs/{name}/", overrides: {prdo: {onRemove: release}}, cluster: {spec: {openstack: {cloud: ` + CloudName + `, provisioner: kops}}}}]}`)
	files["envs/prod/values.yaml"], files["envs/dev/values.yaml"] = "a: 1\n", "b: 2\n"
	w.Commit("Add a source", files)
	w.Run("apply")
	before := w.State()

	w.Commit("Hand prod over", gittest.Files{"envs/prod/values.yaml": gittest.Gone})
	w.Run("apply").Expect(3, record.Held, "prod").expectHold("prod", record.HoldSlip)
	w.ExpectState(before)
}

func TestAnIDInAnotherCaseOrWithoutItsDomainSparesAClusterFromExpiry(t *testing.T) {
	w := New(t)
	for id, live := range map[string]string{"PR-2": "pr-2", "pr-1234": "pr-1234.example.com"} {
		w.Kops(live, stage.Layout{Workers: 1})
		w.Declare(&stage.Cluster{Name: "demo" + id[3:], Declared: spec.OpenStack{Provisioner: spec.Kops, ID: id}})
	}
	w.Commit("Expire", Fleet("{gracePeriod: 0s, drift: {expire: [{cloud: "+CloudName+", name: 'pr-*', after: 1ms}]}}"))
	before := w.State()
	w.Run("apply")
	w.ExpectState(before)
}

func TestAClusterFileThatIsRewrittenInTheSameCommitIsHeld(t *testing.T) {
	for text, want := range map[string]record.State{
		"clusters:\n- name: prod\n":            record.Held,
		"metadata: {name: prod.example.com}\n": record.Held,
		"clusters: [] # prod has gone\n":       record.Deleted,
	} {
		t.Run(text, func(t *testing.T) {
			w := New(t)
			prod := w.Kops("prod.example.com", stage.Layout{Workers: 1})
			declared := Declaration(prod)
			declared.Metadata.Name, declared.Spec.OpenStack.ID = "prod", "prod.example.com"
			w.Write(declared, Declaration(w.Bystander()))
			w.Commit("Move", gittest.Files{"clusters/prod.yaml": gittest.Gone, "chart/values.yaml": text})
			w.Run("apply").Expect(map[record.State]int{record.Held: 3}[want], want, "prod")
		})
	}
}

func TestAnErrorThatIsSavedInPlaceOfARemovedFileHoldsTheRemoval(t *testing.T) {
	w := New(t)
	w.Declare(w.Kops("prod", stage.Layout{Workers: 1}), w.Bystander())
	w.Remove("prod")
	w.Commit("Restore", gittest.Files{Path("prod"): "404: Not Found\n"})
	w.Run("apply").expectHold("prod", record.HoldSlip)

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod")
}

func TestASourcesFileThatLivesOnNearbyIsHeld(t *testing.T) {
	const own = "envs/prod/values.yaml"
	for name, commits := range map[string][]gittest.Files{
		"as JSON":           {{"envs/prod/values.json": `{"size": 3}`}, {own: gittest.Gone}},
		"in another's file": {{own: gittest.Gone, "envs/dev/values.yaml": "size: 1\nalso: {name: prod}\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			w.Kops("prod", stage.Layout{Workers: 1})
			files := Fleet(`{gracePeriod: 0s, sources: [{match: "envs/{name}/values.yaml", cluster: {spec: {openstack: {cloud: ` + CloudName + `, provisioner: kops}}}}]}`)
			files[own], files["envs/dev/values.yaml"] = "size: 3\n", "size: 1\n"
			w.Commit("Add a source", files)
			for _, change := range commits {
				w.Commit("Move", change)
			}
			w.Run("apply").expectHold("prod", record.HoldSlip)
		})
	}
}
