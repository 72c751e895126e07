//go:build !lab

package e2e

import (
	"fmt"
	"testing"

	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/sim/hub"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
)

// With instant timing each wait takes one poll, so the counts do not depend on the machine's speed.

func TestTheReferenceTeardownStaysWithinItsRequests(t *testing.T) {
	w := NewSimulated(t, cloud.Options{Timing: cloud.Instant}, hub.Options{})
	w.Declare(w.Reference("prod"), w.Bystander())
	before := w.State()

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectRemoved(before, "prod")
	w.ExpectNoRefusals()
	// The router's interface costs a call, and the subnet, which goes with its network, none.
	if got, want := len(w.Writes()), len(w.Doomed("prod")); got != want {
		t.Errorf("the teardown made %d writes for %d resources: %v", got, want, w.Writes())
	}
	if all := w.Requests(); len(all) > 120 {
		t.Errorf("the teardown made %d requests, want at most 120: %v", len(all), all)
	}
}

func TestAPlansRequestsDoNotGrowWithTheClusters(t *testing.T) {
	w := NewSimulated(t, cloud.Options{Timing: cloud.Instant}, hub.Options{})
	declared := 0
	declare := func(n int) {
		var clusters []*stage.Cluster
		for range n {
			declared++
			c := w.Kops(fmt.Sprint("cluster-", declared), stage.Small)
			c.Service(stage.Service{Name: "web"})
			c.Claim("data", c.Workers[0])
			clusters = append(clusters, c)
		}
		w.Declare(clusters...)
	}
	cost := func(state record.State) int {
		before := len(w.Requests())
		w.Run("plan").Expect(0, state, "cluster-1")
		return len(w.Requests()) - before
	}

	declare(2)
	quiet := cost(record.Declared)
	declare(10)
	if got := cost(record.Declared); got != quiet {
		t.Errorf("a plan made %d requests for 12 clusters, and %d for 2", got, quiet)
	}
	w.Remove("cluster-1")
	removing := cost(record.Deleting)
	declare(20)
	if got := cost(record.Deleting); got != removing {
		t.Errorf("the plan of a removal made %d requests beside 31 clusters, and %d beside 11", got, removing)
	}
}
