package plan_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	f "unmoor.dev/unmoor/internal/testing/fixture"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

func TestTheRecordHasWhoLiftedAHoldForAsLongAsTheTokenStands(t *testing.T) {
	fl, cluster := newFleet(t, small("a")...), f.ByTags("a")
	cluster.OnRemove, fl.history.Fleet.Spec.GracePeriod.Duration = spec.OnRemoveHold, time.Hour
	fl.declare("a", cluster)
	fl.pass()
	fl.remove("a")
	hold := fl.expect(fl.pass()["a"], record.Held, record.HoldProtected).Target.Removal.Holds[0]
	expect := func(want ...record.Approval) {
		t.Helper()
		if diff := cmp.Diff(want, fl.pass()["a"].Target.Removal.Approvals, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("approvals (-want +got):\n%s", diff)
		}
	}
	for _, commit := range []spec.Commit{{Hash: "c1", Author: "first"}, {Hash: "c2", Author: "second"}} {
		fl.history.Fleet.Spec.Approve = []string{hold.Token, "protected-of-another"}
		fl.history.Approvals = map[string]spec.Commit{hold.Token: commit}
		expect(record.Approval{Hold: hold, Commit: commit})
		expect(record.Approval{Hold: hold, Commit: commit})
		fl.history.Fleet.Spec.Approve = nil
		expect()
	}
}
