//go:build lab && strict

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
)

// delayBalancers slows every load balancer on the lab, so these tests run one at a time on a lab of their own.
func (w *World) delayBalancers(seconds int) {
	delay := filepath.Join(w.LabCloud.Dir, "lb-delay")
	w.check(os.WriteFile(delay, fmt.Appendln(nil, seconds), 0o644))
	w.t.Cleanup(func() { w.check(os.Remove(delay)) })
}

func TestDelayedAPendingLoadBalancerIsWaitedForWhileItsNamesakeGoes(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 1})
	active := prod.Service(stage.Service{Name: "web", Internal: true})
	w.Declare(prod, w.Bystander())
	w.Remove("prod")
	w.delayBalancers(20)
	pending := prod.Service(stage.Service{Name: "web", Internal: true, Pending: true})
	before := w.State()

	run := w.Start("apply")
	w.Eventually("the other load balancer and the server are asked to go", func() bool {
		return len(w.WritesTo(active.Ref)) > 0 && len(w.WritesTo(prod.Workers[0].Ref)) > 0
	})
	if status := w.State()[pending.Ref].Status; status != "PENDING_CREATE" {
		t.Errorf("by then the load balancer is %s, so nothing had to wait for it", status)
	}
	run.Wait().Expect(0, record.Deleted, "prod").ExpectListed("prod")
	w.ExpectRemoved(before, "prod")
	w.ExpectNoRefusals()
}

func TestDelayedALoadBalancerMadeDuringTheTeardownGoesToo(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 1, API: true})
	w.Declare(prod, w.Bystander())
	before := w.State()
	w.Remove("prod")

	w.delayBalancers(15) // The API's keeps the subnet for that long.
	process := w.Start("apply")
	w.Eventually("the server is asked to go", func() bool { return len(w.WritesTo(prod.Workers[0].Ref)) > 0 })
	late := prod.Service(stage.Service{Name: "late", Internal: true, NoMembers: true, Pending: true})
	process.Wait().Expect(0, record.Deleted, "prod").ExpectAction("prod", record.ActionDelete, late.Ref)
	w.ExpectRemoved(before, "prod")
}

func TestDelayedATeardownOutlivesItsToken(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 2, API: true, Disk: stage.SurvivingRoot})
	w.Declare(prod, w.Bystander())
	before := w.State()
	w.Remove("prod")

	w.delayBalancers(130) // Longer than the life of a token, which make e2e-strict sets.
	w.Run("apply").Expect(0, record.Deleted, "prod").ExpectListed("prod")
	w.ExpectRemoved(before, "prod")
	w.ExpectNoRefusals()
	rejected, err := w.LabCloud.Requests(lab.Account{Name: "-"}, "unmoor") // The log names no project for a bad token.
	w.check(err)
	if !slices.ContainsFunc(rejected, func(r lab.Request) bool { return r.Status == http.StatusUnauthorized }) {
		t.Error("no token expired during the teardown")
	}
}
