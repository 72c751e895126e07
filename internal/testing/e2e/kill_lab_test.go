//go:build lab

package e2e

import (
	"os"
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
)

func TestATeardownKilledAfterItsFirstServerIsFinishedByTheNextRun(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 2, Disk: stage.SurvivingRoot})
	prod.Service(stage.Service{Name: "web"})
	w.Declare(prod, w.Bystander())
	before := w.State()
	w.Remove("prod")

	process := w.Start("apply")
	w.Eventually("a server has gone", func() bool { return strings.Contains(process.Stderr(), "deleted server nodes-") })
	process.Signal(os.Kill)
	if run := process.Wait(); run.Code != -1 {
		t.Fatalf("the run ended by itself, with %d, before it could be killed", run.Code)
	}

	w.ForgetCache()
	w.Run("apply").Expect(0, record.Deleted, "prod").ExpectListed("prod")
	w.ExpectRemoved(before, "prod")
}
