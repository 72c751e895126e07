//go:build !lab

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/sim/fault"
	"unmoor.dev/unmoor/internal/testing/sim/hub"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
)

func TestAClusterGoesWholeOnAnyKindOfCloud(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]cloud.Options{
		"neutron-lbaas": {NeutronLBaaS: true},
		"small pages":   {PageLimit: 2, DHCPPorts: true},
		"few services": {
			Without:           []cloud.Service{cloud.Designate, cloud.Barbican, cloud.Heat, cloud.Magnum},
			WithoutExtensions: []string{"trunk", "floating-ip-port-forwarding"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := NewSimulated(t, options, hub.Options{})
			prod, sibling := w.Kops("prod", stage.Small), w.Kops("prod-2", stage.Small)
			prod.Service(stage.Service{Name: "web"})
			sibling.Service(stage.Service{Name: "web"})
			w.Declare(prod, sibling)
			before := w.State()

			w.Remove("prod")
			w.Run("apply").Expect(0, record.Deleted, "prod").ExpectListed("prod")
			w.ExpectRemoved(before, "prod")
			w.ExpectNoRefusals()
		})
	}
}

func TestAServiceThatRefusesToListIsNotTakenForEmpty(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Small)
	w.Declare(prod, w.Bystander())
	before := w.State()
	w.Remove("prod")

	w.SimCloud.Inject(fault.Plan{Choose: func(r *http.Request) fault.Fault {
		if strings.Contains(r.URL.Path, "/lbaas/") {
			return fault.Forbidden
		}
		return fault.None
	}})
	w.Run("apply").Expect(1, record.Failed, "prod")
	w.SimCloud.Inject(fault.Plan{})
	w.ExpectState(before)

	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectRemoved(before, "prod")
}

func TestAMagnumClusterNamedByItsUUIDGoesWithItsNodeGroups(t *testing.T) {
	w := New(t)
	prod, sibling := w.Magnum("prod", stage.Layout{}), w.Magnum("prod-2", stage.Layout{})
	prod.NodeGroup("gpu", 2)
	prod.Declared.ID = prod.Root.ID
	prod.Service(stage.Service{Name: "web", Cluster: prod.ProviderName})
	prod.Ingress(stage.Service{Name: "shop", Cluster: prod.ProviderName}, "tls")
	w.Declare(prod, sibling)
	before := w.State()

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod").ExpectListed("prod")
	w.ExpectRemoved(before, "prod")
}
