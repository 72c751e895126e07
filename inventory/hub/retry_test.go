package hub_test

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/testing/sim/fault"
	simhub "unmoor.dev/unmoor/internal/testing/sim/hub"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/inventory"
)

var errReverted = errors.New("the removal was reverted")

// revertAtFirst fails the first write that matches, and returns a Check that fails from then on.
func (w *world) revertAtFirst(write fault.Match, f fault.Fault) (check func(context.Context) error, writes *atomic.Int32) {
	writes = new(atomic.Int32)
	w.faults.Set(fault.On(func(r *http.Request) bool { return write(r) && writes.Add(1) == 1 }, f))
	return func(context.Context) error {
		if writes.Load() > 0 {
			return errReverted
		}
		return nil
	}, writes
}

func TestNoWriteIsRepeatedOnceItsCheckFails(t *testing.T) {
	t.Parallel()
	for _, f := range []fault.Fault{fault.Unavailable, fault.RateLimited, fault.Cut} {
		w := simulated(t, simhub.Options{})
		w.addCluster(hubstage.Cluster{})
		for _, verb := range []inventory.Verb{inventory.Taint, inventory.Delete} {
			check, writes := w.revertAtFirst(fault.Write, f)
			done, err := w.hub.Do(w.ctx, inventory.Operation{Verb: verb, Target: w.find(inventory.ManagedCluster, w.name), Check: check})
			if done || !errors.Is(err, errReverted) || writes.Load() != 1 {
				t.Errorf("%s after %s: %t, %v, with %d writes", verb, f, done, err, writes.Load())
			}
		}
	}
}

func TestADrainStopsEvictingOnceItsCheckFails(t *testing.T) {
	t.Parallel()
	w := simulated(t, simhub.Options{}).withNode(false, hubstage.Pod{Name: "web", Controller: hubstage.ReplicaSet})
	check, _ := w.revertAtFirst(fault.Request(http.MethodPost, "/eviction"), fault.RateLimited)
	_, err := w.nodes.Do(w.ctx, inventory.Operation{Verb: inventory.Drain, Target: w.node(), Check: check})
	w.equal(true, errors.Is(err, errReverted))
	w.equal([]string{"web"}, w.pods())
}

func TestNowIsTheServersTime(t *testing.T) {
	t.Parallel()
	w := simulated(t, simhub.Options{})
	theirs := time.Date(2001, 2, 3, 4, 5, 6, 0, time.UTC)
	for date, want := range map[string]time.Time{theirs.Format(http.TimeFormat): theirs, "": {}, "noon": {}} {
		w.options.Transport = answering(func(out http.ResponseWriter, r *http.Request) {
			out.Header().Set("Date", date)
			w.sim.ServeHTTP(out, r)
		})
		w.connect()
		if now := w.hub.Now(); now.Before(want) || now.Sub(want) > time.Minute {
			t.Errorf("with the date %q, it is %s", date, now)
		}
	}
}
