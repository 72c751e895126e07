//go:build !lab

package e2e

import (
	"testing"

	"github.com/gophercloud/gophercloud/v2/openstack/containerinfra/v1/clusters"

	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/sim/hub"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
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

// magnumOfClusterAPI has Magnum make a cluster with one of its drivers for Cluster API, and returns the name of its Cluster.
func (w *World) magnumOfClusterAPI(name string) (c *stage.Cluster, stackID string) {
	w.t.Helper()
	c = &stage.Cluster{Builder: w.As(name), Name: name, Declared: spec.OpenStack{Provisioner: spec.Magnum}}
	c.Builder.Observe(func() {
		magnum := w.Client(stage.Magnum)
		id, err := clusters.Create(w.t.Context(), magnum, clusters.CreateOpts{Name: name, ClusterTemplateID: "kubernetes", MasterCount: new(1), NodeCount: new(2)}).Extract()
		w.check(err)
		c.Root = inventory.Ref{Kind: inventory.MagnumCluster, ID: id}
		w.Eventually("Magnum to make "+name, func() bool {
			live, err := clusters.Get(w.t.Context(), magnum, id).Extract()
			w.check(err)
			stackID = live.StackID
			return live.Status == "CREATE_COMPLETE"
		})
	})
	return c, stackID
}

func TestAMagnumClusterOfAClusterAPIDriverIsOneClusterAndGoesThroughMagnum(t *testing.T) {
	t.Parallel()
	for name, helm := range map[string]bool{"magnum-cluster-api": false, "magnum-capi-helm": true} {
		t.Run(name, func(t *testing.T) {
			w := NewSimulated(t, cloud.Options{MagnumClusterAPI: true, MagnumHelm: helm}, hub.Options{})
			sibling, _ := w.magnumOfClusterAPI("prod-2")
			prod, stackID := w.magnumOfClusterAPI("prod")
			prod.VolumeOwner = stackID
			data := prod.Claim("db", stage.Server{})
			prod.Builder.SecurityGroup(stage.Label{Name: "lb-sg-1", Description: "Security Group for default/web Service LoadBalancer in cluster " + stackID})
			w.importAll().prints(0)
			w.expectImported(map[string]string{"prod": "magnum prod", "prod-2": "magnum prod-2"})
			w.Checkout.Git("clean", "-fdq")
			w.Declare(prod, sibling)
			w.Run("plan").Expect(0, record.Declared, "prod").expectFindings()
			before := w.State()

			w.Remove("prod")
			w.Run("apply").Expect(0, record.Deleted, "prod").ExpectListed("prod")
			if helm {
				w.expectSpared(before, "prod", data)
			} else {
				w.ExpectRemoved(before, "prod")
			}
			w.ExpectNoRefusals()
		})
	}
}
