package plan_test

import (
	"slices"
	"testing"
	"time"

	f "unmoor.dev/unmoor/internal/testing/fixture"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// blockedFleet has the removed cluster a, on whose network a stranger lives.
func blockedFleet(t *testing.T) *fleet {
	fl := newFleet(t, append(small("a"), f.New(inventory.Server, "pc"), f.Port("pc-port", "a-net", "a-sub", f.OnServer("pc")))...)
	fl.declare("a", f.ByTags("a"))
	fl.remove("a")
	return fl
}

// nightly is a window from 22:00 to 23:00. A fleet's clock starts just after midnight.
var nightly = spec.Windows{{Schedule: "0 22 * * *", Duration: spec.Duration{Duration: time.Hour}}}

func TestATeardownThatHasBegunWaitsForNothing(t *testing.T) {
	fl := blockedFleet(t)
	fl.begin(fl.pass()["a"], "a-vm", "a-port")
	fl.history.Fleet.Spec.GracePeriod.Duration, fl.history.Fleet.Spec.Windows = 48*time.Hour, nightly
	fl.expect(fl.pass()["a"], record.Blocked)
}

func TestATeardownBeginsOnlyInAWindow(t *testing.T) {
	fl := blockedFleet(t)
	fl.history.Fleet.Spec.Windows = nightly
	opens := fl.now.Truncate(24 * time.Hour).Add(22 * time.Hour)
	if due := fl.expect(fl.pass()["a"], record.Waiting).Target.Removal.Due; !due.Equal(opens) {
		t.Errorf("it is due at %v, want %v", due, opens)
	}
	fl.now = opens.Add(2 * time.Hour)
	if due := fl.expect(fl.pass()["a"], record.Waiting).Target.Removal.Due; !due.Equal(opens.Add(24 * time.Hour)) {
		t.Errorf("after a missed window it is due at %v, want the next", due)
	}
	fl.now = opens.Add(24 * time.Hour)
	fl.expect(fl.pass()["a"], record.Blocked)
}

func TestTheNowTokenEndsOneWaitAndLiftsNoHold(t *testing.T) {
	fl := newFleet(t, slices.Concat(small("a"), small("b"))...)
	fl.history.Fleet.Spec.GracePeriod.Duration, fl.history.Fleet.Spec.Windows = 48*time.Hour, nightly
	fl.declare("a", f.ByTags("a"))
	fl.declare("b", f.ByTags("b"))
	fl.remove("b")
	fl.remove("a").StillIn = "attic/a.yaml"
	held := fl.expect(fl.pass()["a"], record.Held, record.HoldSlip)
	fl.approve(held.Target.Removal.NowToken)
	fl.expect(fl.pass()["a"], record.Held, record.HoldSlip)
	fl.approve(tokenOf(held))
	plans := fl.pass()
	fl.expect(plans["a"], record.Deleting)
	fl.expect(plans["b"], record.Waiting)
}

func TestAClockThatWasYearsFastDoesNotWedgeAGracePeriod(t *testing.T) {
	fl := blockedFleet(t)
	fl.history.Fleet.Spec.GracePeriod.Duration = time.Hour
	fl.wait(20000 * time.Hour)
	fl.pass()
	fl.wait(-20000 * time.Hour)
	fl.expect(fl.pass()["a"], record.Waiting)
	fl.wait(time.Hour)
	fl.expect(fl.pass()["a"], record.Blocked)
}
