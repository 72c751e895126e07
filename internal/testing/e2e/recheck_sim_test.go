//go:build !lab

package e2e

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2"

	"unmoor.dev/unmoor/internal/testing/sim/fault"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// beforeFirstWrite runs do once, just before the cloud carries out unmoor's first write.
func (w *World) beforeFirstWrite(do func()) {
	var once atomic.Bool
	w.SimCloud.Inject(fault.Plan{Before: func(r *http.Request) {
		if strings.HasPrefix(r.UserAgent(), "unmoor") && fault.Write(r) && !once.Swap(true) {
			do()
		}
	}})
}

func TestDataThatIsMarkedToKeepDuringTheTeardownStays(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 1})
	data := prod.Claim("postgres", prod.Workers[0])
	prod.Declared.Volumes = spec.Delete
	w.Declare(prod, w.Bystander())
	w.Remove("prod")
	w.SimCloud.Inject(fault.Plan{Before: func(r *http.Request) {
		// The volume waits for its server, so its listing is older than this.
		if strings.HasPrefix(r.UserAgent(), "unmoor") && r.Method == http.MethodDelete && strings.HasSuffix(r.URL.Path, prod.Workers[0].ID) {
			cinder := w.Client(stage.Cinder)
			body := map[string]map[string]string{"metadata": {inventory.KeepMark: "true"}}
			if _, err := cinder.Post(t.Context(), cinder.ServiceURL("volumes", data.ID, "metadata"), body, nil, &gophercloud.RequestOpts{OkCodes: []int{http.StatusOK}}); err != nil {
				t.Error(err)
			}
		}
	}})
	w.Run("apply").Expect(0, record.Deleted, "prod").ExpectAction("prod", record.ActionKeep, data)
	if _, exists := w.State()[data]; !exists {
		t.Error("the volume has been deleted")
	}
}

func TestLosingWhatWasToBeKeptIsAFailure(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{})
	data := prod.Builder.Volume(stage.Label{Name: "pvc", Metadata: map[string]string{"cinder.csi.openstack.org/cluster": "prod"}})
	w.Declare(prod, w.Bystander())
	w.Remove("prod")
	w.beforeFirstWrite(func() {
		cinder := w.Client(stage.Cinder)
		if _, err := cinder.Delete(t.Context(), cinder.ServiceURL("volumes", data.ID), nil); err != nil {
			t.Error(err)
		}
		w.SimCloud.Settle()
	})
	if entry := w.Run("apply").Expect(1, record.Failed, "prod").Entry("prod", data); entry.Outcome != record.OutcomeLost {
		t.Errorf("the volume's outcome is %q", entry.Outcome)
	}
	if entry := w.Run("apply").Expect(0, record.Deleted, "prod").Entry("prod", data); entry.Outcome != record.OutcomeLost {
		t.Errorf("the next pass has forgotten the loss: the outcome is %q", entry.Outcome)
	}
}

func TestADeleteIsNotRetriedAfterARevert(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{})
	w.Declare(prod, w.Bystander())
	before := w.State()
	w.Remove("prod")
	var reverted sync.Once
	var revertedAt atomic.Pointer[time.Time]
	w.SimCloud.Inject(fault.Plan{RetryAfter: 2 * time.Second, Choose: func(r *http.Request) fault.Fault {
		if !fault.Write(r) {
			return fault.None
		}
		reverted.Do(func() {
			w.Declare(prod)
			revertedAt.Store(new(time.Now()))
		})
		// A look at the branch vouches for a second, and later writes would go through.
		if time.Since(*revertedAt.Load()) < 1900*time.Millisecond {
			return fault.RateLimited
		}
		return fault.None
	}})
	w.Run("apply").Expect(0, record.Declared, "prod")
	w.SimCloud.Inject(fault.Plan{})
	w.ExpectState(before)
}

func TestExplainDescribesAFindingThatIsNotOnRecordYet(t *testing.T) {
	w := New(t)
	w.Declare(w.Bystander())
	left := w.As("gone").FloatingIP(stage.Label{Description: "Floating IP for Kubernetes external service default/web from cluster gone"}, stage.Port{})
	if run := w.Run("explain", left.ID); run.Code != 0 || !strings.Contains(run.Stdout, record.DriftTokenPrefix) {
		t.Errorf("exit code %d:\n%s%s", run.Code, run.Stdout, run.Stderr)
	}
}
