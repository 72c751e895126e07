//go:build !lab

package e2e

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/sim/fault"
	"unmoor.dev/unmoor/internal/testing/sim/hub"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
)

// deleted reports whether unmoor has had a delete of the resource accepted.
func deleted(w *World, ref inventory.Ref) bool {
	for _, r := range w.WritesTo(ref) {
		if r.Method == http.MethodDelete && r.Status < http.StatusMultipleChoices {
			return true
		}
	}
	return false
}

func TestAPendingLoadBalancerIsWaitedForWhileItsNamesakesGo(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 1})
	web := stage.Service{Name: "web"}
	active, broken := prod.Service(web), prod.Service(web)
	pending := prod.Service(web)
	w.check(w.SimCloud.SetStatus(broken.ID, "ERROR"))
	w.check(w.SimCloud.SetStatus(pending.ID, "PENDING_UPDATE"))
	w.Declare(prod, w.Bystander())
	before := w.State()

	w.Remove("prod")
	run := w.Start("apply")
	w.Eventually("the other load balancers and the server are deleted", func() bool {
		return deleted(w, active.Ref) && deleted(w, broken.Ref) && deleted(w, prod.Workers[0].Ref)
	})
	w.check(w.SimCloud.SetStatus(pending.ID, "ACTIVE"))
	run.Wait().Expect(0, record.Deleted, "prod").ExpectListed("prod")
	w.ExpectRemoved(before, "prod")
	w.ExpectNoRefusals()
}

func TestARootVolumeThatNovaFailsToDeleteGoes(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 1, Disk: stage.RootVolume})
	w.SimCloud.SetFaults(cloud.Faults{SurvivingVolumes: []string{prod.Workers[0].Root.ID}})
	w.Declare(prod, w.Bystander())
	before := w.State()

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod").ExpectListed("prod")
	w.ExpectRemoved(before, "prod")
}

// Nova hides a soft-deleted server from its listings, so a later pass must not take it for gone either.
func TestASoftDeletedServerIsNeverCountedAsGone(t *testing.T) {
	w := NewSimulated(t, cloud.Options{SoftDelete: true}, hub.Options{})
	prod := w.Kops("prod", stage.Layout{Workers: 1})
	w.Declare(prod, w.Bystander())

	w.Remove("prod")
	for range 2 {
		expectLingering(t, w.Run("apply"), "prod", prod.Workers[0], "soft")
	}
}

func TestAForbiddenDeleteIsAskedForOnceAndTheRestGoes(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Small)
	group := prod.Builder.Fated(stage.Stays).SecurityGroup(stage.Named("bastion.prod"))
	w.SimCloud.SetFaults(cloud.Faults{Forbidden: []string{group.ID}})
	w.Declare(prod, w.Bystander())
	before := w.State()

	w.Remove("prod")
	run := w.Run("apply").Expect(1, record.Failed, "prod")
	w.ExpectRemoved(before, "prod")
	if e := run.Entry("prod", group); e.Outcome != record.OutcomeFailed || e.Detail == "" {
		t.Errorf("the group has the outcome %q and the detail %q, want failed and a cause", e.Outcome, e.Detail)
	}
	if writes := w.WritesTo(group); len(writes) != 1 {
		t.Errorf("got the requests %v, want one", writes)
	}
}

func TestALoadBalancerMadeDuringTheTeardownGoesToo(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Small)
	w.Declare(prod, w.Bystander())
	before := w.State()
	lastGasp := sync.OnceValue(func() stage.LoadBalancer {
		return prod.Service(stage.Service{Name: "late", Internal: true, NoMembers: true})
	})
	w.SimCloud.Inject(fault.Plan{Before: func(r *http.Request) {
		if r.Method == http.MethodDelete && strings.Contains(r.URL.Path, "/servers/") {
			lastGasp()
		}
	}})

	w.Remove("prod")
	run := w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectRemoved(before, "prod")
	run.ExpectAction("prod", record.ActionDelete, lastGasp().Ref)
}
