//go:build !lab

package e2e

import (
	"strings"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// What was said of a thing earlier, or somewhere else than in the removed cluster's last declaration.

func TestARenamedFleetHoldsWhatItsLedgerHasNotSeen(t *testing.T) {
	w := New(t)
	w.SimCloud.SetClockOffset(-time.Hour)
	prod := w.Kops("prod", stage.Layout{Workers: 1})
	w.SimCloud.SetClockOffset(0)
	w.Declare(prod, w.Bystander())
	w.Run("apply")
	before := w.State()

	files := Fleet(Eager)
	files["unmoor.yaml"] = strings.Replace(files["unmoor.yaml"], "east", "west", 1)
	w.Commit("Rename the fleet", files)
	w.Remove("prod")
	w.Run("apply").Expect(3, record.Held, "prod").expectHold("prod", record.HoldUnseen)
	w.ExpectState(before)
}

func TestAReleasedClustersStaleFileThatComesAndGoesIsHeld(t *testing.T) {
	w := New(t)
	w.SimCloud.SetClockOffset(-time.Hour)
	stale := Declaration(w.Kops("prod", stage.Layout{Workers: 1}))
	w.SimCloud.SetClockOffset(0)
	released := stale
	released.Spec.OnRemove = spec.OnRemoveRelease
	w.Write(released, Declaration(w.Bystander()))
	w.Remove("prod")
	w.Run("apply").Expect(0, record.Released, "prod")
	w.Write(stale)
	w.Run("apply")
	before := w.State()

	w.Remove("prod")
	w.Run("apply").Expect(3, record.Held, "prod").expectHold("prod", record.HoldSlip)
	w.ExpectState(before)
}

func TestWhatSaysThatItIsAnothersStays(t *testing.T) {
	w := New(t)
	_, subnet, _ := office(w)
	prod, web := w.Kops("prod", stage.Layout{Workers: 1, Subnet: subnet}), w.As("web")
	prod.Declared.Volumes = spec.Delete
	balancer := web.LoadBalancer(stage.BalancerSpec{
		Label: stage.Label{Name: "front", Tags: []string{"team=web"}}, Subnet: subnet,
		Listeners: []stage.Listener{{Name: "https", Port: 443, Members: []stage.Port{prod.Workers[0].Port}}},
	})
	lent := web.Volume(stage.Label{Name: "uploads", Metadata: map[string]string{"owner": "web"}})
	marked := web.Volume(stage.Label{Name: "ledger", Metadata: map[string]string{"unmoor": "keep"}})
	prefixed := web.Volume(stage.Label{Name: "books", Metadata: map[string]string{"example.com/owner": "finance"}})
	w.Attach(lent, prod.Workers[0])
	w.Attach(marked, prod.Workers[0])
	w.Attach(prefixed, prod.Workers[0])
	w.Declare(prod, w.Bystander())

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod").ExpectAction("prod", record.ActionKeep, balancer.Ref, lent, marked, prefixed)
}

func TestAVolumeThatARemovalKeptStaysWhenItsNextHostGoes(t *testing.T) {
	w := New(t)
	blue, green := w.Kops("blue", stage.Layout{Workers: 1}), w.Kops("green", stage.Layout{Workers: 1, CIDR: "10.4.0.0/24"})
	green.Declared.Volumes = spec.Delete
	volume := w.As("team").Volume(stage.Label{Name: "ledger"})
	w.Attach(volume, blue.Workers[0])
	w.Declare(blue, green, w.Bystander())
	w.Remove("blue")
	w.Run("apply").Expect(0, record.Deleted, "blue")
	w.Attach(volume, green.Workers[0])

	w.Remove("green")
	w.Run("apply").Expect(0, record.Deleted, "green").ExpectAction("green", record.ActionKeep, volume)
}

func TestMachinesAreHeldWhileTheirManagedClusterIsDeclared(t *testing.T) {
	w := New(t)
	w.ManagedCluster(busySpoke("prod", hubstage.CleanupOn))
	spoke := hubOnly("prod")
	spoke.Metadata.Name = "prod-spoke"
	w.Write(Declaration(w.Kops("prod", stage.Layout{Workers: 1})), spoke)
	before := w.State()

	w.Remove("prod")
	w.Run("apply").Expect(3, record.Held, "prod").expectHold("prod", record.HoldRoot)
	w.ExpectState(before)
}

func TestWhatADeclaredClustersObjectsOnlyNameStays(t *testing.T) {
	w := New(t)
	old := w.Kops("old", stage.Layout{ControlPlane: 1, API: true})
	next := hubstage.CAPI{Namespace: "fleet", Name: "next", APIFloatingIP: old.API.Address.Address}
	w.check(w.Hub.AddCAPI(t.Context(), next))
	_, err := w.Hub.Patch(t.Context(), hubstage.Key{Kind: hubstage.OpenStackCluster, Namespace: "fleet", Name: "next"},
		hubstage.Fields{"spec": hubstage.Fields{"network": hubstage.Fields{"filter": hubstage.Fields{"name": "old"}}}})
	w.check(err)
	declared := Declaration(&stage.Cluster{Name: "next", Declared: spec.OpenStack{Provisioner: spec.CAPO}})
	declared.Spec.Hub = &spec.Hub{CAPI: &spec.CAPI{Namespace: "fleet", Name: "next"}}
	w.Write(Declaration(old), declared)

	w.Remove("old")
	w.Run("apply", "--cluster", "old").Expect(3, record.Blocked, "old")
	w.ExpectNoWritesTo(old.API.Address.Ref, w.staged("old", inventory.Network), w.staged("old", inventory.Subnet), w.staged("old", inventory.Router))
}

func TestAClusterIsBlockedByWhatItOwnsAndMustStay(t *testing.T) {
	t.Parallel()
	for name, stay := range map[string]func(w *World){
		"a marked ConfigMap": func(w *World) {
			cluster, err := w.Hub.Get(w.t.Context(), hubstage.Key{Kind: hubstage.CAPICluster, Namespace: "fleet", Name: "prod"})
			w.check(err)
			_, err = w.Hub.Create(w.t.Context(), hubstage.Object{
				Key: hubstage.Key{Kind: hubstage.ConfigMap, Namespace: "fleet", Name: "notes"}, Owner: cluster, Labels: map[string]string{inventory.KeepMark: "true"},
			})
			w.check(err)
		},
		"a template that another uses": func(w *World) {
			w.check(w.Hub.AddCAPI(w.t.Context(), hubstage.CAPI{Namespace: "fleet", Name: "next"}))
			template := hubstage.Fields{"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": hubstage.OpenStackTemplate, "name": "prod-md-0"}
			_, err := w.Hub.Patch(w.t.Context(), hubstage.Key{Kind: hubstage.MachineDeployment, Namespace: "fleet", Name: "next-md-0"},
				hubstage.Fields{"spec": hubstage.Fields{"template": hubstage.Fields{"spec": hubstage.Fields{"infrastructureRef": template}}}})
			w.check(err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			w.check(w.Hub.AddCAPI(t.Context(), hubstage.CAPI{Namespace: "fleet", Name: "prod"}))
			stay(w)
			d := hubOnly("prod")
			d.Spec.Hub.ManagedCluster, d.Spec.Hub.CAPI = "", &spec.CAPI{Namespace: "fleet", Name: "prod"}
			w.declareAndRemove(d)

			w.Run("apply").Expect(3, record.Blocked, "prod")
			if writes := w.hubWrites(); len(writes) > 0 {
				t.Errorf("the writes to the hub are %q, want none", writes)
			}
		})
	}
}
