//go:build !lab

package e2e

import (
	"testing"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
)

// A source's overrides, where they come with the removal or have lost their cluster.

// withOverrides is a fleet whose source has a cluster for each folder of k, known by the tag in its values.
func withOverrides(overrides string) gittest.Files {
	return Fleet(`{gracePeriod: 0s, allowEmpty: true, sources: [{match: "k/{name}/values.yaml", overrides: {` + overrides + `}, ` +
		`cluster: {spec: {openstack: {cloud: ` + CloudName + `, provisioner: tags, tags: ["cluster={.tag}"], volumes: delete}}}}]}`)
}

const shopsValues = "tag: shop\n"

func (w *World) declareShop(overrides string) *stage.Cluster {
	shop, files := w.Tagged("shop", stage.Layout{Workers: 2}), withOverrides(overrides)
	files["k/shop/values.yaml"] = shopsValues
	w.Commit("Add", files)
	return shop
}

func TestAnOverrideThatARenameLeftBehindStillKeeps(t *testing.T) {
	w := New(t)
	shop := w.declareShop("shop: {openstack: {keep: [db]}}")
	volume := shop.Builder.Volume(stage.TagLabel("db", "cluster=shop"))
	w.Commit("Rename", gittest.Files{"k/shop/values.yaml": gittest.Gone, "k/storefront/values.yaml": shopsValues})
	w.Run("apply")
	w.Commit("Remove", gittest.Files{"k/storefront/values.yaml": gittest.Gone})
	w.Run("apply").Expect(0, record.Deleted, "storefront")
	w.ExpectNoWritesTo(volume)
}

func TestALongerGracePeriodCountsIfItComesWithTheRemoval(t *testing.T) {
	w := New(t)
	w.declareShop("")
	files := withOverrides("shop: {gracePeriod: 7d}")
	files["k/shop/values.yaml"] = gittest.Gone
	w.Commit("Remove", files)
	w.Run("apply").Expect(0, record.Waiting, "shop")
}

func TestAMisspeltOverrideHoldsANode(t *testing.T) {
	w := New(t)
	w.declareShop("shop: {nodes: [{name: shop-worker-1}, {name: shop-worker-2}]}")
	w.Commit("Retire", withOverrides("shop: {nodes: [{name: shop-worker-1}]}, Shop: {openstack: {keep: [db]}}"))
	w.Run("apply").expectHold("shop", record.HoldSlip)
}

func TestAnOverrideCountsThoughItsBranchTakesItOutAgain(t *testing.T) {
	w := New(t)
	w.declareShop("")
	w.Run("apply")
	before, git := w.State(), w.Checkout.Git
	git("checkout", "-q", "-b", "handover")
	files := withOverrides("shop: {onRemove: release}")
	files["k/shop/values.yaml"] = gittest.Gone
	w.Checkout.Commit("Hand it over", files)
	w.Checkout.Commit("Tidy", withOverrides(""))
	git("checkout", "-q", "-")
	git("merge", "-q", "--no-ff", "-m", "Merge", "handover")
	git("push", "-q", "origin", "HEAD:main")
	w.Run("apply").Expect(0, record.Released, "shop")
	w.ExpectState(before)
}

func TestALateOverrideKeepsDataFromPurge(t *testing.T) {
	w := New(t)
	volume := w.Tagged("shop", stage.Layout{Workers: 1}).Builder.Volume(stage.TagLabel("db", "cluster=shop"))
	purging := func(overrides string) gittest.Files {
		return Fleet(`{gracePeriod: 0s, allowEmpty: true, sources: [{match: "k/{name}/", overrides: {` + overrides + `}, ` +
			`cluster: {spec: {onRemove: purge, openstack: {cloud: ` + CloudName + `, provisioner: tags, tags: ["cluster={name}"]}}}}]}`)
	}
	files := purging("")
	files["k/shop/values.yaml"] = shopsValues
	w.Commit("Add", files)
	w.Commit("Remove", gittest.Files{"k/shop/values.yaml": gittest.Gone})
	w.Commit("Keep its data", purging("shop: {openstack: {volumes: keep}}"))
	w.Run("apply").Expect(0, record.Deleted, "shop")
	w.ExpectNoWritesTo(volume)
}

func TestASourceThatIsTightenedProtectsWhatItHasJustLost(t *testing.T) {
	const tags = `openstack: {cloud: ` + CloudName + `, provisioner: tags, tags: ["cluster={name}"]`
	source := func(spec, overrides string) gittest.Files {
		return Fleet(`{gracePeriod: 0s, allowEmpty: true, sources: [{match: "k/{name}/", overrides: {` + overrides + `}, cluster: {spec: {` + spec + `}}}]}`)
	}
	for name, c := range map[string]struct {
		before, overrides, after string
		want                     record.State
		dataStays                bool
	}{
		"hold":           {tags + ", volumes: delete}", "", "onRemove: hold, " + tags + ", volumes: delete}", record.Held, true},
		"release":        {tags + ", volumes: delete}", "", "onRemove: release, " + tags + ", volumes: delete}", record.Released, true},
		"a longer wait":  {tags + ", volumes: delete}", "", "gracePeriod: 7d, " + tags + ", volumes: delete}", record.Waiting, true},
		"keep":           {tags + ", volumes: delete}", "", tags + `, volumes: delete, keep: ["{name}-db"]}`, record.Deleted, true},
		"no more delete": {tags + ", volumes: delete}", "", tags + "}", record.Deleted, true},
		"no more purge":  {"onRemove: purge, " + tags + "}", "", tags + "}", record.Deleted, true},
		"loosened":       {tags + "}", "", tags + ", volumes: delete}", record.Deleted, true},
		"an edit that adds no protection": {
			"onRemove: hold, " + tags + "}", "shop: {onRemove: delete, openstack: {volumes: delete}}", "onRemove: hold, " + tags + ", floatingIPs: delete}", record.Deleted, false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			volume := w.Tagged("shop", stage.Layout{Workers: 1}).Builder.Volume(stage.TagLabel("shop-db", "cluster=shop"))
			files := source(c.before, c.overrides)
			files["k/shop/values.yaml"] = shopsValues
			w.Commit("Add", files)
			w.Run("apply")
			w.Commit("Remove", gittest.Files{"k/shop/values.yaml": gittest.Gone})
			w.Commit("Edit the source", source(c.after, ""))
			got := w.Run("apply").Cluster("shop").State
			if _, left := w.State()[volume]; got != c.want || left != c.dataStays {
				t.Errorf("shop is %s, want %s; its data is left: %v", got, c.want, left)
			}
		})
	}
}

func TestAnOverrideThatListsOnlyANewNodeHoldsTheSourcesOwn(t *testing.T) {
	w := New(t)
	w.Tagged("shop", stage.Layout{Workers: 2})
	fleet := func(overrides string) gittest.Files {
		return Fleet(`{gracePeriod: 0s, sources: [{match: "k/{name}/", overrides: {` + overrides + `}, cluster: {spec: {nodes: [{name: "{name}-worker-1"}], ` +
			`openstack: {cloud: ` + CloudName + `, provisioner: tags, tags: ["cluster={name}"]}}}}]}`)
	}
	files := fleet("")
	files["k/shop/values.yaml"] = shopsValues
	w.Commit("Add", files)
	w.Run("apply")
	before := w.State()
	w.Commit("Add a node", fleet("shop: {nodes: [{name: shop-worker-2}]}"))
	w.Run("apply").expectHold("shop", record.HoldSlip)
	w.ExpectState(before)
}
