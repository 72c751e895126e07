package plan_test

import (
	"strings"
	"testing"
	"time"

	f "unmoor.dev/unmoor/internal/testing/fixture"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
)

func TestAWaitingPlanSaysOnceThatAServerIsLocked(t *testing.T) {
	fl := newFleet(t, f.New(inventory.Server, "a-vm", f.Tagged("a"), f.In(inventory.Locked)))
	fl.history.Fleet.Spec.GracePeriod.Duration = time.Hour
	fl.declare("a", f.ByTags("a"))
	fl.pass()
	fl.remove("a")
	e := fl.expect(fl.pass()["a"], record.Waiting).Target.Removal.Resources[0]
	if e.Outcome != record.OutcomeUnfinished || !strings.Contains(e.Detail, "locked") || strings.Contains(e.Why, "locked") {
		t.Errorf("got %+v", e)
	}
}
