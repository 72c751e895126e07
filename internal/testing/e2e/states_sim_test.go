//go:build !lab

package e2e

import (
	"testing"

	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/sim/hub"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

func TestAServerGoesInAnyStateAndSoDoesAVolumeThatWaitsForIt(t *testing.T) {
	w := New(t)
	states := [][2]string{
		{"SHUTOFF", "in-use"}, {"PAUSED", "attaching"}, {"SUSPENDED", "detaching"}, {"RESCUE", "in-use"},
		{"VERIFY_RESIZE", "in-use"}, {"ERROR", "detaching"}, {"BUILD", "attaching"}, {"SHELVED", "reserved"},
	}
	prod := w.Kops("prod", stage.Layout{Workers: len(states)})
	prod.Declared.Volumes, prod.VolumeOwner = spec.Delete, stage.StockName
	for i, node := range prod.Workers {
		w.check(w.SimCloud.SetStatus(prod.Claim(node.Name, node).ID, states[i][1]))
		w.check(w.SimCloud.SetStatus(node.ID, states[i][0]))
	}
	w.Declare(prod, w.Bystander())
	before := w.State()

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectRemoval(before, stage.Removal{Owners: []string{"prod"}, Volumes: true})
	w.ExpectNoRefusals()
}

func TestAVolumeThatOnlyAPersonCanFreeFailsTheRemovalAtOnce(t *testing.T) {
	t.Parallel()
	for _, state := range []string{"awaiting-transfer", "maintenance", "error_backing-up"} {
		t.Run(state, func(t *testing.T) {
			w := New(t)
			prod := w.Kops("prod", stage.Layout{})
			prod.Declared.Volumes, prod.VolumeOwner = spec.Delete, "prod"
			volume := prod.Claim("orders", stage.Server{})
			w.check(w.SimCloud.SetStatus(volume.ID, state))
			w.Declare(prod, w.Bystander())
			before := w.State()

			w.Remove("prod")
			w.Run("apply").Expect(1, record.Failed, "prod")
			w.ExpectRemoved(before, "prod")
			w.ExpectNoWritesTo(volume)
		})
	}
}

func TestMagnumsApplicationCredentialGoesAfterItsCluster(t *testing.T) {
	w := NewSimulated(t, cloud.Options{MagnumClusterAPI: true}, hub.Options{})
	prod, _ := w.magnumOfClusterAPI("prod")
	sibling, _ := w.magnumOfClusterAPI("prod-2")
	credential := prod.Builder.ApplicationCredential(prod.Root.ID, "first secret")
	sibling.Builder.ApplicationCredential("magnum-"+sibling.Root.ID, "second secret")
	w.Declare(prod, sibling)
	before := w.State()

	w.Remove("prod")
	if e := w.Run("plan").Entry("prod", credential); e.Action != record.ActionDelete || e.With != prod.Root {
		t.Errorf("the plan has %+v, want the credential left to Magnum's delete", e)
	}
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectRemoved(before, "prod")
}
