package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
)

// State returns a snapshot of the project, and ends the test if anything could not be staged.
func (w *World) State() stage.State {
	w.t.Helper()
	state := w.Snapshot()
	w.check(w.Err())
	return state
}

// ExpectRemoved checks that everything that the owners made to go is gone, and that all else is as before.
func (w *World) ExpectRemoved(before stage.State, owners ...string) {
	w.t.Helper()
	w.ExpectRemoval(before, stage.Removal{Owners: owners})
}

// ExpectRemoval is ExpectRemoved for a removal that may take data volumes too.
func (w *World) ExpectRemoval(before stage.State, removal stage.Removal) {
	w.t.Helper()
	want := w.Without(before, removal)
	if len(want) == len(before) {
		w.t.Fatalf("the snapshot holds nothing of %v that should go, so there is nothing to check", removal.Owners)
	}
	w.ExpectState(want)
}

// ExpectState checks that the project is exactly as wanted; given an earlier snapshot, that nothing has changed.
func (w *World) ExpectState(want stage.State) {
	w.t.Helper()
	if diff := cmp.Diff(want, w.State()); diff != "" {
		w.t.Errorf("the project differs (-wrongly deleted, +left behind):\n%s", diff)
	}
}

// ExpectLeft checks that the resources exist.
func (w *World) ExpectLeft(refs ...inventory.Ref) {
	w.t.Helper()
	w.expectExistence(true, refs)
}

// ExpectGone checks that the resources do not exist.
func (w *World) ExpectGone(refs ...inventory.Ref) {
	w.t.Helper()
	w.expectExistence(false, refs)
}

func (w *World) expectExistence(want bool, refs []inventory.Ref) {
	w.t.Helper()
	state := w.State()
	for _, ref := range refs {
		if _, left := state[ref]; left != want {
			w.t.Errorf("%v is left: %v, want %v", ref, left, want)
		}
	}
}

// ExpectNoSecret checks that text holds neither the cloud's password nor the Git token.
func (w *World) ExpectNoSecret(what, text string) {
	w.t.Helper()
	for _, secret := range w.secrets {
		if strings.Contains(text, secret) {
			w.t.Errorf("%s holds a password or token", what)
		}
	}
}

// Eventually waits until a condition holds, and ends the test if that takes minutes.
func (w *World) Eventually(what string, holds func() bool) {
	w.t.Helper()
	for began := time.Now(); !holds(); time.Sleep(min(5*time.Millisecond+time.Since(began)/4, 500*time.Millisecond)) {
		if time.Since(began) > 3*time.Minute {
			w.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Request is one request that unmoor made of the cloud.
type Request struct {
	Method, Path string
	Status       int
}

// Writes returns the requests by which unmoor has asked the cloud for a change, oldest first.
func (w *World) Writes() []Request {
	w.t.Helper()
	return slices.DeleteFunc(w.Requests(), func(r Request) bool {
		return r.Method == http.MethodGet || r.Method == http.MethodHead
	})
}

// WritesTo returns the writes whose path names the resource.
func (w *World) WritesTo(ref inventory.Ref) []Request {
	w.t.Helper()
	return slices.DeleteFunc(w.Writes(), func(r Request) bool { return !strings.Contains(r.Path, ref.ID) })
}

// ExpectNoWritesTo checks that unmoor has not so much as tried to change the resources.
func (w *World) ExpectNoWritesTo(refs ...inventory.Ref) {
	w.t.Helper()
	for _, ref := range refs {
		if writes := w.WritesTo(ref); len(writes) > 0 {
			w.t.Errorf("unmoor wrote to a %s that is not its to change: %v", ref.Kind, writes)
		}
	}
}

// ExpectNoRefusals checks that unmoor did everything in an order that the cloud accepts: no 400 and no 409.
func (w *World) ExpectNoRefusals() {
	w.t.Helper()
	requests := w.Requests()
	if len(requests) == 0 {
		w.t.Error("the log has no request of unmoor's, so it proves nothing")
	}
	for _, r := range requests {
		if r.Status == http.StatusBadRequest || r.Status == http.StatusConflict {
			w.t.Errorf("refused: %v", r)
		}
	}
}

// Cluster returns a cluster's part of the report, and ends the test if it has none.
func (r Result) Cluster(name string) record.ClusterReport {
	r.world.t.Helper()
	i := slices.IndexFunc(r.Report.Clusters, func(c record.ClusterReport) bool { return c.Name == name })
	if i < 0 {
		r.world.t.Fatalf("the report has no cluster %s; exit code %d\n%s", name, r.Code, r.digest())
	}
	return r.Report.Clusters[i]
}

// Entry returns what the report says of a resource under a cluster. It is zero if it says nothing.
func (r Result) Entry(cluster string, ref inventory.Ref) record.Entry {
	r.world.t.Helper()
	for _, e := range r.Cluster(cluster).Resources {
		// A key pair has no ID of its own, so the report's is not known here.
		router, _, _ := strings.Cut(e.ID, "/") // Nor has a route.
		if e.Ref == ref || e.Kind == ref.Kind && (e.Kind == inventory.KeyPair && e.Name == ref.ID || e.Kind == inventory.Route && router+" "+e.Name == ref.ID) {
			return e
		}
	}
	return record.Entry{}
}

// Expect checks the exit code, and that each of the clusters is in that state.
func (r Result) Expect(code int, state record.State, clusters ...string) Result {
	t := r.world.t
	t.Helper()
	if r.Code != code {
		t.Errorf("exit code %d, want %d\n%s", r.Code, code, r.digest())
	}
	for _, name := range clusters {
		if c := r.Cluster(name); c.State != state {
			t.Errorf("%s is %s, want %s: %s", name, c.State, state, c.Summary)
		}
	}
	return r
}

// ExpectAction checks that the report lists the resources with that action and a reason.
func (r Result) ExpectAction(cluster string, action record.Action, refs ...inventory.Ref) {
	r.world.t.Helper()
	for _, ref := range refs {
		if e := r.Entry(cluster, ref); e.Action != action || e.Why == "" {
			r.world.t.Errorf("%s: %s %s has the action %q because %q, want %q and a reason", cluster, ref.Kind, ref.ID, e.Action, e.Why, action)
		}
	}
}

// ExpectListed checks that the report lists, as deleted, everything that a cluster made to go, but for mere parts.
func (r Result) ExpectListed(cluster string) {
	r.world.t.Helper()
	for _, thing := range r.world.Doomed(cluster) {
		if e := r.Entry(cluster, thing.Ref); e.Outcome != record.OutcomeDeleted || e.Why == "" {
			r.world.t.Errorf("%s: %s %s has the outcome %q because %q, want deleted and a reason", cluster, thing.Kind, thing.Name, e.Outcome, e.Why)
		}
	}
}

// Doomed returns what should go with a cluster, but for mere parts and data volumes.
func (w *World) Doomed(cluster string) []stage.Thing {
	removal := stage.Removal{Owners: []string{cluster}}
	return slices.DeleteFunc(w.Record(), func(t stage.Thing) bool { return t.Part || !removal.Takes(t) })
}

// digest is the parts of a report that explain an exit code.
func (r Result) digest() string {
	var text strings.Builder
	for _, problem := range r.Report.Problems {
		fmt.Fprintln(&text, problem)
	}
	for _, c := range r.Report.Clusters {
		fmt.Fprintf(&text, "%s is %s: %s %v\n", c.Name, c.State, c.Summary, c.Holds)
		for _, e := range c.Resources {
			if e.Outcome != record.OutcomeDeleted {
				fmt.Fprintf(&text, "  %s %s %s (%s): %s %s\n", e.Action, e.Kind, e.Name, e.Why, e.Outcome, e.Detail)
			}
		}
	}
	return text.String()
}
