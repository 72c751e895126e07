package e2e

import (
	"context"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// hubOnly declares a cluster that has nothing but its ManagedCluster.
func hubOnly(name string) spec.Cluster {
	return spec.Cluster{APIVersion: apiVersion, Kind: "Cluster", Metadata: spec.Metadata{Name: name}, Spec: spec.ClusterSpec{
		Hub: &spec.Hub{Context: HubContext, ManagedCluster: name},
	}}
}

// busySpoke has an add-on with a hook, and works of two priorities.
func busySpoke(name string, cleanup hubstage.Cleanup) hubstage.Cluster {
	return hubstage.Cluster{
		Name: name, Cleanup: cleanup,
		AddOns: []hubstage.AddOn{{Name: "metrics", Hook: true}},
		Works:  []hubstage.Work{{Name: "app"}, {Name: "ingress", Priority: 50}},
	}
}

func spokeKey(name string) hubstage.Key {
	return hubstage.Key{Kind: hubstage.ManagedCluster, Name: name}
}

// declareAndRemove commits declarations beside one that stays, and then their removal.
func (w *World) declareAndRemove(declarations ...spec.Cluster) {
	w.t.Helper()
	var names []string
	for _, d := range declarations {
		names = append(names, d.Metadata.Name)
	}
	w.Write(append(declarations, hubOnly("not-yet-built"))...)
	w.Remove(names...)
}

// expectOnHub checks everything that the hub has under a name.
func (w *World) expectOnHub(name string, want ...string) {
	w.t.Helper()
	if diff := cmp.Diff(want, w.OnHub(name), cmpopts.EquateEmpty()); diff != "" {
		w.t.Errorf("the hub differs (-wrongly deleted, +left behind):\n%s", diff)
	}
}

// awaitOnHub waits for the hub's events, which must come in that order. An @ stands for name.
func (w *World) awaitOnHub(name string, events ...string) {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), 2*time.Minute)
	defer cancel()
	for i := range events {
		events[i] = strings.ReplaceAll(events[i], "@", name)
	}
	w.check(w.Hub.Await(ctx, events...))
}

// heldFor checks that a cluster is held for that one reason, in words that name each of those things.
func (r Result) heldFor(cluster string, kind record.HoldKind, naming ...string) record.Hold {
	t := r.world.t
	t.Helper()
	holds := r.Expect(3, record.Held, cluster).Cluster(cluster).Holds
	if len(holds) != 1 || holds[0].Kind != kind {
		t.Fatalf("the holds are %v, want one of kind %s", holds, kind)
	}
	for _, name := range naming {
		if !strings.Contains(holds[0].Reason, name) {
			t.Errorf("the hold does not name %q: %s", name, holds[0].Reason)
		}
	}
	return holds[0]
}

// lift commits a hold's token.
func (w *World) lift(hold record.Hold) {
	w.t.Helper()
	w.Commit("Approve", Fleet(strings.TrimSuffix(Eager, "}")+", approve: ["+hold.Token+"]}"))
}

// interrupt asks a run to stop, and waits for its report.
func (p *Process) interrupt() Result {
	p.world.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// With no cleanup on the hub, the works outlive the delete, and on an older hub also the ManagedCluster.
func TestADetachThatBeganOnTheHubIsFinished(t *testing.T) {
	w := New(t)
	delete(w.Env, "OS_CLIENT_CONFIG_FILE")
	terminating, vanished := lab.Unique("terminating"), lab.Unique("vanished")
	w.ManagedCluster(busySpoke(terminating, hubstage.CleanupOff))
	w.ManagedCluster(busySpoke(vanished, hubstage.CleanupLegacy))
	w.declareAndRemove(hubOnly(terminating), hubOnly(vanished))
	for _, name := range []string{terminating, vanished} {
		w.check(w.Hub.Delete(t.Context(), spokeKey(name)))
	}
	w.check(w.Hub.SetAvailable(t.Context(), terminating, false)) // its lease can no longer be renewed

	w.Run("apply").Expect(0, record.Deleted, terminating, vanished)
	for _, name := range []string{terminating, vanished} {
		w.expectOnHub(name)
		w.awaitOnHub(name, "uninstalled ManifestWork @/app", "uninstalled ManifestWork @/ingress")
	}
	w.awaitOnHub(terminating, "ran ManifestWork @/addon-metrics-pre-delete", "gone ManagedCluster @")
}

func TestADeadAgentsFinalizersGoOnlyAfterItsMachines(t *testing.T) {
	w := New(t)
	spoke := busySpoke(lab.Unique("dead"), hubstage.CleanupOn)
	spoke.AgentDead = true
	w.ManagedCluster(spoke)
	prod := w.Tagged("prod", stage.Layout{Workers: 2})
	d := Declaration(prod)
	d.Spec.Hub = hubOnly(spoke.Name).Spec.Hub
	w.declareAndRemove(d)
	before, hubBefore := w.State(), w.OnHub(spoke.Name)

	w.Lock(prod.Workers[0])
	w.Approve(w.Run("apply").heldFor("prod", record.HoldProtected).Token)
	w.Run("apply").Expect(1, record.Failed, "prod")
	w.expectOnHub(spoke.Name, hubBefore...)

	w.Unlock(prod.Workers[0])
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectRemoved(before, "prod")
	w.expectOnHub(spoke.Name)
}

func TestADeadAgentWithNoMachinesIsHeldForItsToken(t *testing.T) {
	w := New(t)
	spoke := busySpoke(lab.Unique("dead"), hubstage.CleanupOff)
	spoke.AgentDead = true
	w.ManagedCluster(spoke)
	w.declareAndRemove(hubOnly(spoke.Name))
	before := w.OnHub(spoke.Name)

	hold := w.Run("apply").heldFor(spoke.Name, record.HoldAgent)
	w.expectOnHub(spoke.Name, before...)

	w.lift(hold)
	w.Run("apply").Expect(0, record.Deleted, spoke.Name)
	w.expectOnHub(spoke.Name)
}

// No controller is left to release the role binding.
func TestWhatOutlivesOCMsCRDsGoes(t *testing.T) {
	w := New(t)
	uninstallOCM := w.disposableHub()
	for _, name := range []string{"prod", "prod-2"} {
		w.check(w.Hub.AddCluster(t.Context(), hubstage.Cluster{Name: name, Cleanup: hubstage.CleanupLegacy}))
	}
	w.Write(hubOnly("prod"), hubOnly("prod-2"))
	w.Run("apply").Expect(0, record.Declared, "prod")
	uninstallOCM()
	sibling := w.OnHub("prod-2")
	if left := w.OnHub("prod"); slices.Contains(left, "ManagedCluster prod") || !slices.Contains(left, "Namespace prod") {
		t.Fatalf("without OCM the hub has %q, want the namespace and no ManagedCluster", left)
	}

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.expectOnHub("prod")
	w.expectOnHub("prod-2", sibling...)
}
