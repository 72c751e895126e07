package e2e

import (
	"testing"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
)

// Each maker's cluster has a sibling whose name starts with its own, and a Service that the maker knows nothing of.
func TestEachProvisionersClusterGoesWhole(t *testing.T) {
	t.Parallel()
	for provisioner, build := range map[string]func(*World, string, stage.Layout) *stage.Cluster{
		"tags": func(w *World, name string, l stage.Layout) *stage.Cluster {
			return w.Tagged(name, l, "team=platform", "cluster="+name)
		},
		"capo":      func(w *World, name string, l stage.Layout) *stage.Cluster { return w.CAPO("fleet", name, l) },
		"kubespray": func(w *World, name string, l stage.Layout) *stage.Cluster { return w.Kubespray(name, l) },
		"openshift": func(w *World, name string, l stage.Layout) *stage.Cluster { return w.OpenShift(name, l) },
		"gardener":  func(w *World, name string, l stage.Layout) *stage.Cluster { return w.Gardener("garden", name, l) },
	} {
		t.Run(provisioner, func(t *testing.T) {
			w := New(t)
			var prod, sibling *stage.Cluster
			stage.Together(
				func() {
					prod = build(w, "prod", stage.Layout{Workers: 1, API: true, Disk: stage.RootVolume})
					prod.Service(stage.Service{Name: "web", Cluster: prod.ProviderName, Group: true})
				},
				func() { sibling = build(w, "prod-2", stage.Layout{Workers: 1}) })
			w.Declare(prod, sibling)
			before := w.State()

			w.Remove("prod")
			w.Run("apply").Expect(0, record.Deleted, "prod").ExpectListed("prod")
			w.ExpectRemoved(before, "prod")
			w.ExpectNoRefusals()
		})
	}
}

func TestAStackGoesWithItsNestedStacksAndLeavesWhatItRetainsOrRefersTo(t *testing.T) {
	w := New(t)
	external := w.As("operator").SecurityGroup(stage.Named("monitoring"))
	var prod, sibling *stage.Cluster
	stage.Together(
		func() {
			prod = w.Stack("prod", stage.StackLayout{Workers: 1, API: true, Volume: true, Retained: true, External: external})
			prod.Service(stage.Service{Name: "web"})
		},
		func() { sibling = w.Stack("prod-2", stage.StackLayout{}) })
	w.Declare(prod, sibling)
	before := w.State()

	// No server boots from the stack's volume, so it is data, and the stack's delete would take it.
	w.Remove("prod")
	holds := w.Run("apply").Expect(3, record.Held, "prod").Cluster("prod").Holds
	if len(holds) != 1 || holds[0].Kind != record.HoldKeepsake {
		t.Fatalf("the holds are %v, want one for the volume", holds)
	}
	w.ExpectState(before)

	w.Commit("Give up the volume", Fleet("{gracePeriod: 0s, timeout: 10m, approve: ["+holds[0].Token+"]}"))
	w.Run("apply").Expect(0, record.Deleted, "prod").ExpectListed("prod")
	w.ExpectRemoved(before, "prod")
	w.ExpectNoWritesTo(external)
}

// Magnum's own delete does not find a load balancer "from cluster kubernetes", and fails on the subnet that it sits in.
func TestMagnumClustersGoWhereMagnumAloneFails(t *testing.T) {
	w := New(t)
	withService := func(name string) *stage.Cluster {
		c := w.Magnum(name, stage.Layout{})
		c.Service(stage.Service{Name: "web"})
		return c
	}
	var healthy, stuck *stage.Cluster
	stage.Together(
		func() { healthy = withService("healthy") },
		func() {
			stuck = withService("stuck")
			stuck.FailMagnumDelete()
		})
	w.Declare(healthy, stuck, w.Bystander())
	before := w.State()

	w.Remove("healthy", "stuck")
	w.Run("apply").Expect(0, record.Deleted, "healthy", "stuck").ExpectListed("healthy")
	w.ExpectRemoved(before, "healthy", "stuck")
}
