//go:build !lab

package e2e

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"unmoor.dev/unmoor/internal/testing/sim/fault"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
)

// removeWithMachine removes a cluster that has a server and the ManagedCluster prod, and returns the project as it was.
func (w *World) removeWithMachine() stage.State {
	d := Declaration(w.Tagged("prod", stage.Layout{Workers: 1}))
	d.Spec.Hub = hubOnly("prod").Spec.Hub
	w.declareAndRemove(d)
	return w.State()
}

// atFirstCloudWrite calls a function once, before the cloud takes unmoor's first change.
func (w *World) atFirstCloudWrite(do func()) {
	once := sync.OnceFunc(do)
	w.SimCloud.Inject(fault.Plan{Before: func(r *http.Request) {
		if fault.Write(r) {
			once()
		}
	}})
}

func TestAnAgentThatHasJustDiedNeedsNoToken(t *testing.T) {
	w := New(t)
	spoke := busySpoke("prod", hubstage.CleanupOn)
	spoke.Lease = time.Second
	controllers := w.ManagedCluster(spoke)
	before := w.removeWithMachine()
	// The hub still calls it available when the first add-on is deleted.
	w.HubFaults.Set(fault.Plan{Before: func(r *http.Request) {
		if fault.Write(r) {
			controllers.SetAgent(false)
		}
	}})

	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectRemoved(before, "prod")
	w.expectOnHub("prod")
}

func TestTheMachinesOfAPrunedClusterWaitForAnAgentThatReportsLate(t *testing.T) {
	w := New(t)
	spoke := busySpoke("prod", hubstage.CleanupOn)
	spoke.StatusLag, spoke.Tick = 4*time.Second, time.Second
	w.ManagedCluster(spoke)
	before := w.removeWithMachine()
	w.check(w.Hub.Delete(t.Context(), spokeKey("prod")))
	w.Eventually("the agent has taken up the hook", func() bool {
		hook, err := w.Hub.Get(t.Context(), hubstage.Key{Kind: hubstage.ManifestWork, Namespace: "prod", Name: "addon-metrics-pre-delete"})
		return err == nil && hook != nil && len(hook.GetFinalizers()) > 0
	})
	w.check(w.Hub.SetAvailable(t.Context(), "prod", false))
	w.SimHub.AgeDeletions(2 * time.Minute)
	w.atFirstCloudWrite(func() {
		if left, err := w.Hub.Left(t.Context(), "prod"); err != nil || strings.Contains(strings.Join(left, " "), "ManifestWork") {
			t.Errorf("the machines go while the hub has %q (%v)", left, err)
		}
	})

	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectRemoved(before, "prod")
	w.expectOnHub("prod")
}

func TestAnAgentThatRegistersAgainWhileItsMachinesGoIsHeldFirst(t *testing.T) {
	w := New(t)
	w.ManagedCluster(hubstage.Cluster{Name: "prod"})
	w.removeWithMachine()
	w.atFirstCloudWrite(func() {
		if _, err := w.Hub.Create(t.Context(), hubstage.Object{Key: spokeKey("prod")}); err != nil {
			t.Error(err)
		}
	})

	w.Run("apply").heldFor("prod", record.HoldRoot)
	if slices.Contains(w.hubWrites(), "delete namespaces prod") {
		t.Error("the namespace was deleted on the old plan")
	}
}

func TestAnAgentThatWasNeverAcceptedLeavesNoSigningRequest(t *testing.T) {
	w := New(t)
	controllers := w.ManagedCluster(hubstage.Cluster{Name: "prod", Unaccepted: true})
	w.declareAndRemove(hubOnly("prod"))
	hold := w.Run("apply").heldFor("prod", record.HoldRecreated, "signing-request")

	controllers.SetAgent(false)
	w.lift(hold)
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.expectOnHub("prod")
}

func TestWhileTheHubsWebhookIsDownNothingGoesAndTheNextPassFinishes(t *testing.T) {
	w := New(t)
	w.ManagedCluster(busySpoke("prod", hubstage.CleanupOn))
	before, hubBefore := w.removeWithMachine(), w.OnHub("prod")
	w.HubFaults.Set(fault.On(func(r *http.Request) bool { return r.Method == http.MethodPatch }, fault.ServerError))

	run := w.Start("apply")
	w.Eventually("the taint has failed", func() bool { return strings.Contains(run.Stderr(), "cannot taint") })
	run.interrupt().Expect(1, record.Failed, "prod")
	w.ExpectState(before)
	w.expectOnHub("prod", hubBefore...)

	w.HubFaults.Set(fault.Plan{})
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.expectOnHub("prod")
}

func TestANamespaceStaysWhileABlockedClusterLivesInIt(t *testing.T) {
	w := New(t)
	c := w.newCAPICluster("prod", stage.Layout{Workers: 1})
	namespace := c.tree.Namespace
	w.ManagedCluster(hubstage.Cluster{Name: namespace})
	d := c.play(false).declaration()
	d.Spec.Hub.ManagedCluster = namespace
	// The credentials go with the Cluster, as ClusterClass has it. Otherwise they would keep the namespace.
	cluster, err := w.Hub.Get(t.Context(), c.key(hubstage.CAPICluster, ""))
	w.check(err)
	w.check(w.Hub.Delete(t.Context(), c.key(hubstage.Secret, "-cloud-config")))
	_, err = w.Hub.Create(t.Context(), hubstage.Object{Key: c.key(hubstage.Secret, "-cloud-config"), Owner: cluster})
	w.check(err)
	w.declareAndRemove(d)
	database := w.As("dba").Server(stage.ServerSpec{Label: stage.Named("database"), Subnet: c.Subnet})
	crowded := w.State()
	w.check(w.Hub.Delete(t.Context(), spokeKey(namespace)))
	w.awaitOnHub(namespace, "gone ManagedCluster @")

	w.Run("apply").Expect(3, record.Blocked, "prod")
	w.ExpectState(crowded)
	w.expectHubWrites("delete certificatesigningrequests " + namespace + "-agent")

	w.DeleteServer(database)
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.expectOnHub(namespace)
}

func TestADetachListsTheNamespacesContentsAndStaysWithinItsRequests(t *testing.T) {
	w := New(t)
	spoke := busySpoke("prod", hubstage.CleanupOn)
	spoke.AddOns[0].Token = true
	w.ManagedCluster(spoke)
	w.declareAndRemove(hubOnly("prod"))
	planned := w.Run("plan").Cluster("prod").Resources
	const inEveryNamespace = 2 // OnHub leaves out the default service account and the server's certificate.
	if len(planned) != len(w.OnHub("prod"))+inEveryNamespace || slices.ContainsFunc(planned, func(e record.Entry) bool { return e.Action != record.ActionDelete }) {
		t.Errorf("the plan has %v, want all of %q deleted", planned, w.OnHub("prod"))
	}

	w.SimHub.ResetRequests()
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.expectOnHub("prod")
	readings := 0
	for _, r := range w.SimHub.Requests() {
		if r.Resource == "secrets" {
			readings++
		}
	}
	if n := len(w.SimHub.Requests()); n > 150 || readings != 2 {
		t.Errorf("%d requests, and %d readings of the namespace; want at most 150, and 2", n, readings)
	}
}

func TestDriftFindsWhatAPlainDeleteLeaves(t *testing.T) {
	w := New(t)
	w.ManagedCluster(hubstage.Cluster{Name: "prod-2"})
	for _, name := range []string{"prod", "used"} {
		w.ManagedCluster(hubstage.Cluster{Name: name})
		w.check(w.Hub.Delete(t.Context(), spokeKey(name)))
		w.Eventually("the hub has cleaned up", func() bool { return len(w.OnHub(name)) == 3 })
	}
	_, err := w.Hub.Create(t.Context(), hubstage.Object{Key: hubstage.Key{Kind: hubstage.Secret, Namespace: "used", Name: "key"}})
	w.check(err)
	w.Write(hubOnly("prod-2"))
	neighbour := w.OnHub("prod-2")

	var found, tokens []string
	for _, f := range w.Run("apply").Expect(0, "").Report.Findings {
		found, tokens = append(found, string(f.Kind)+" "+f.Name), append(tokens, f.Token)
	}
	if diff := cmp.Diff([]string{"namespace prod", "signing-request prod-agent", "signing-request used-agent"}, found); diff != "" {
		t.Errorf("findings (-want +got):\n%s", diff)
	}
	w.Approve(tokens...)
	cleanups := w.Run("apply").Expect(0, "").Report.Cleanups
	w.expectOnHub("prod")
	w.expectOnHub("used", "Lease used/managed-cluster-lease", "Namespace used", "Secret used/key")
	w.expectOnHub("prod-2", neighbour...)
	if !slices.ContainsFunc(cleanups, func(r record.Removal) bool {
		return slices.ContainsFunc(r.Resources, func(e record.Entry) bool { return e.Kind == inventory.Object && e.Outcome == record.OutcomeDeleted })
	}) {
		t.Errorf("the namespace's lease is not listed: %v", cleanups)
	}
}
