//go:build !lab

package e2e

import (
	"testing"

	"github.com/gophercloud/gophercloud/v2/openstack/containerinfra/v1/clusters"

	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/sim/hub"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

func TestAMagnumClusterWhoseRecordHasGoneIsFinishedFromItsStacks(t *testing.T) {
	for name, onRecord := range map[string]bool{"seen by an earlier pass": true, "never seen": false} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			// The stack of prod's node group gpu is named as that of the cluster prod-gpu is.
			prod, sibling := w.Magnum("prod", stage.Layout{}), w.Magnum("prod-gpu", stage.Layout{})
			prod.NodeGroup("gpu", 1)
			prod.Service(stage.Service{Name: "web"})
			w.Declare(prod, w.Bystander())
			if onRecord {
				w.Run("apply").Expect(0, record.Declared, "prod")
			}
			w.SimCloud.LoseMagnumRecord(prod.Root.ID)
			w.SimCloud.LoseMagnumRecord(sibling.Root.ID)
			before := w.State()

			w.Remove("prod")
			w.Run("apply").Expect(0, record.Deleted, "prod")
			w.ExpectRemoved(before, "prod")
		})
	}
}

func TestAMagnumClusterOfTheClusterAPIDriverGoesThroughMagnum(t *testing.T) {
	w := NewSimulated(t, cloud.Options{MagnumClusterAPI: true}, hub.Options{})
	create := func(name string) *stage.Cluster {
		magnum := w.Client(stage.Magnum)
		id, err := clusters.Create(t.Context(), magnum, clusters.CreateOpts{Name: name, ClusterTemplateID: "kubernetes", MasterCount: new(1), NodeCount: new(2)}).Extract()
		w.check(err)
		w.Eventually("Magnum to make "+name, func() bool {
			live, err := clusters.Get(t.Context(), magnum, id).Extract()
			w.check(err)
			return live.Status == "CREATE_COMPLETE"
		})
		return &stage.Cluster{Name: name, Declared: spec.OpenStack{Provisioner: spec.Magnum}}
	}
	sibling := create("prod-2")
	withoutProd := w.State()
	w.Declare(create("prod"), sibling)

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectState(withoutProd)
	w.ExpectNoRefusals()
}
