package soak

import (
	"flag"
	"fmt"
	"runtime/debug"
	"slices"
	"testing"

	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

var (
	cases     = flag.Uint64("cases", 40, "how many random cases to run")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first case; the others follow it")
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // cases are short-lived and hold little
	m.Run()
}

func TestOnlyWhatGitRemovedGoesAndAllOfItDoes(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*cases; seed++ {
		runCase(t, seed, false)
	}
}

// These seeds build awkward cases that the first few dozen do not. They hold for as long as the generator draws as it does.
func TestRareCases(t *testing.T) {
	for _, seed := range []uint64{
		50,   // a.b's router on its own subnet in a-b's network
		238,  // a subnet in the network of a held removal
		697,  // a held removal's subnet in the network of one that has begun
		802,  // a held removal beside one that ends up blocked
		989,  // the snapshot of a kept root volume, after a kill
		1018, // a subnet behind another cluster's router, after its ports have gone
		1075, // a.b's held plan once a-b has come to rest
		1154, // a shared load balancer that Magnum's own delete would take
		2881, // the idle key pair of a.b, in the plan of a held a-b
		3039, // a reserved address that names the first of two to leave its load balancer
		4412, // a nameless subport on the cluster's subnet in a held removal's network
		4500, // a load balancer on a released stack's subnet
		7333, // the image of an undeclared cluster with no server
		8099, // a load balancer that two removals both delete
		8334, // a load balancer that two guests have emptied, on a held removal's subnet
		5256, // a memberless Service load balancer on a declared stack's subnet
		5360, // a stack that goes while it is being listed
		5363, // a load balancer that outlives its members, in another cluster's network
	} {
		runCase(t, seed, true)
	}
	for _, seed := range []uint64{
		452,  // a stranger's idle port behind the cluster's router, on a borrowed subnet
		1575, // the same on a removed guest's subnet
		509,  // a shared load balancer whose last user is killed while it leaves
		558,  // a held removal's kept namespace, beside a teardown
		564,  // the same for a namespace that would go
		875,  // a hand-made load balancer that stays in a held plan
		1653, // a teardown that is stopped, and later begun again
		1799, // the same, after an edit that no pass saw
		7226, // the address of a deserted load balancer on a released cluster's subnet
		538,  // a reserved address on a stack's load balancer, which stays for a visitor
		8221, // an address that a removed cluster of any name may have kept
	} {
		runCase(t, seed, false)
	}
}

func runCase(t *testing.T, seed uint64, narrow bool) {
	t.Run(fmt.Sprint(seed), func(t *testing.T) {
		options := cloud.Options{DHCPPorts: seed%2 == 0}
		if seed%7 == 0 {
			options.PageLimit = 5
		}
		inWorld(t, seed, options, func(w *world) {
			w.narrow = narrow
			w.play()
		})
	})
}

func (w *world) play() {
	w.buildProject()
	w.begin(where(w.clusters, func(c *cluster) bool { return c == w.clusters[0] || !w.oneIn(5) })...)
	if w.oneIn(2) {
		w.apply(disturbance{})
	}
	for range w.IntN(4) {
		if declared := w.declared(); len(declared) > 0 {
			choice := events
			if !w.narrow && w.oneIn(2) {
				choice = mergeEvents
			}
			pick(w.dice, choice...)(w, pick(w.dice, declared...))
		}
		if w.oneIn(3) {
			w.apply(w.disturbance())
		}
	}
	if declared := w.declared(); len(declared) > 0 {
		w.removeSome(pick(w.dice, declared...))
	}
	if !w.narrow && w.oneIn(4) {
		w.swapParents(nil)
	}
	w.comeDue()
	for range w.IntN(4) {
		w.apply(w.disturbance())
	}
	w.finish()
	if len(w.visitors) > 0 {
		for _, v := range w.visitors {
			w.DeleteServer(v.server)
			w.gone = append(w.gone, v.owner)
		}
		w.tell("the visitors leave")
		w.finish()
	}
}

// comeDue has the removals reported, lifts the holds that the history gives cause for, and waits out the grace period.
func (w *world) comeDue() {
	r := w.apply(disturbance{})
	w.check(r.err)
	var tokens []string
	for _, c := range w.clusters {
		i := slices.IndexFunc(r.report.Clusters, func(report record.ClusterReport) bool { return report.Name == c.alias })
		if i < 0 || c.removed.IsZero() {
			continue
		}
		meant := []record.HoldKind{record.HoldUnseen, record.HoldRewritten} // The team did remove it, whatever a pass saw of that.
		if c.onRemove == spec.OnRemoveHold && !w.oneIn(3) {
			meant = append(meant, record.HoldProtected)
		}
		for _, hold := range r.report.Clusters[i].Holds {
			if slices.Contains(meant, hold.Kind) {
				tokens, c.approved = append(tokens, hold.Token), c.approved || hold.Kind == record.HoldProtected
			}
		}
	}
	if len(tokens) > 0 {
		w.commit(fleetFile(tokens...), "approve %v", tokens)
	}
	w.wait(nil)
}

// finish checks what one pass achieves once faults have ended.
func (w *world) finish() {
	w.t.Helper()
	w.applyAsPlanned()
	w.expectNothingLeft()
	w.expectOnRecord()
	w.expectNamed()
	w.expectRest()
}
