package plan_test

import (
	"testing"

	f "unmoor.dev/unmoor/internal/testing/fixture"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

func TestATokenFromBeforeTheFirstPassHoldsAfterIt(t *testing.T) {
	token := func(seen bool) string {
		fl := newFleet(t, small("prod")...)
		fl.hub = []*inventory.Resource{f.Object(inventory.ManagedCluster, "ManagedCluster", "", "prod")}
		cluster := f.ByTags("prod")
		cluster.OnRemove, cluster.Hub = spec.OnRemoveHold, &spec.Hub{Context: f.HubAddress.Name, ManagedCluster: "prod"}
		fl.declare("prod", cluster)
		if seen {
			fl.pass()
		}
		fl.remove("prod")
		return tokenOf(fl.expect(fl.pass()["prod"], record.Held, record.HoldProtected))
	}
	if before, after := token(false), token(true); before != after {
		t.Errorf("the token is %s with no record, and %s with one", before, after)
	}
}
