package plan_test

import (
	"slices"
	"testing"

	f "unmoor.dev/unmoor/internal/testing/fixture"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
)

func TestWhatIsBeingDeletedIsWaitedForWhenItsTieHasGone(t *testing.T) {
	balancer := func(options ...f.Option) *inventory.Resource {
		return f.New(inventory.LoadBalancer, "web", options...)
	}
	fl := newFleet(t, append(small("a"), balancer(f.Tagged("a")))...)
	fl.declare("a", f.ByTags("a"))
	fl.pass()
	fl.remove("a")
	fl.begin(fl.expect(fl.pass()["a"], record.Deleting), "a-net", "a-sub", "a-vm", "a-port", "web")

	fl.cloud = append(fl.cloud, balancer(f.In(inventory.Deleting)))
	for range 3 {
		fl.expectActions(fl.expect(fl.pass()["a"], record.Deleting), allOf("a", actions{"web": record.ActionDelete}))
	}
	fl.cloud = nil
	if entries := fl.expect(fl.pass()["a"], record.Deleted).Target.Removal.Resources; slices.ContainsFunc(entries, func(e record.Entry) bool {
		return e.Outcome != record.OutcomeDeleted
	}) {
		t.Errorf("not all is reported as deleted: %v", entries)
	}
}
