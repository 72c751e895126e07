//go:build !lab

package e2e

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/testing/sim/fault"
	"unmoor.dev/unmoor/internal/testing/sim/hub"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
)

// disposableHub returns what deletes OCM's CRDs. No other test shares a simulated hub.
func (w *World) disposableHub() (uninstallOCM func()) {
	return func() { w.SimHub.RemoveGroups(hub.OCMGroups...) }
}

// hubWrites returns unmoor's requests for a change on the hub, as "VERB RESOURCE NAME".
func (w *World) hubWrites() (writes []string) {
	for _, r := range w.SimHub.Requests() {
		if r.Writes() {
			writes = append(writes, r.Verb+" "+r.Resource+" "+r.Name)
		}
	}
	return writes
}

func (w *World) expectHubWrites(want ...string) {
	w.t.Helper()
	if got := w.hubWrites(); !slices.Equal(got, want) {
		w.t.Errorf("the writes to the hub are %q, want %q", got, want)
	}
}

// awaitHubListings waits until unmoor has listed a resource in all namespaces that many more times.
func (w *World) awaitHubListings(resource string, more int) {
	w.t.Helper()
	listings := func() int {
		return len(slices.DeleteFunc(w.SimHub.Requests(), func(r hub.Request) bool { return r.Verb != "list" || r.Resource != resource || r.Namespace != "" }))
	}
	goal := listings() + more
	w.Eventually("unmoor lists "+resource+" again", func() bool { return listings() >= goal })
}

func TestALiveAgentUninstallsEverythingInOrderBeforeItsMachinesGo(t *testing.T) {
	t.Parallel()
	for name, cleanup := range map[string]hubstage.Cleanup{"cleanup on": hubstage.CleanupOn, "cleanup off": hubstage.CleanupOff, "before 0.16": hubstage.CleanupLegacy} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			spoke := busySpoke("prod", cleanup)
			spoke.AddOns = append(spoke.AddOns, hubstage.AddOn{Name: "placed", Placed: true})
			spoke.Works = append(spoke.Works, hubstage.Work{Name: "crds", Priority: 100})
			w.ManagedCluster(spoke)
			d := Declaration(w.Tagged("prod", stage.Layout{Workers: 1}))
			d.Spec.Hub = hubOnly("prod").Spec.Hub
			w.declareAndRemove(d)
			before := w.State()
			firstWrite := sync.OnceValues(func() ([]string, error) { return w.Hub.Left(t.Context(), "prod") })
			w.SimCloud.Inject(fault.Plan{Before: func(r *http.Request) {
				if fault.Write(r) {
					_, _ = firstWrite()
				}
			}})

			w.Run("apply").Expect(0, record.Deleted, "prod")
			w.ExpectRemoved(before, "prod")
			w.expectOnHub("prod")
			w.awaitOnHub("prod", "tainted ManagedCluster @", "ran ManifestWork @/addon-metrics-pre-delete", "gone ManagedClusterAddOn @/metrics",
				"gone ManifestWork @/app", "deleting ManifestWork @/ingress", "gone ManifestWork @/ingress", "deleting ManifestWork @/crds")
			if left, err := firstWrite(); err != nil || !slices.Equal(left, []string{"Lease prod/managed-cluster-lease", "Namespace prod"}) {
				t.Errorf("at the first write to the cloud the hub had %q (%v), want only the namespace", left, err)
			}
			if i := slices.IndexFunc(w.hubWrites(), func(write string) bool {
				return strings.HasPrefix(write, "patch manifestworks") || strings.HasPrefix(write, "patch managedclusteraddons")
			}); i >= 0 {
				t.Errorf("a live agent's finalizer was removed: %s", w.hubWrites()[i])
			}
		})
	}
}

// The hook is slow, so the add-on has time to come back again and again.
func TestAnAddOnThatAPlacementBringsBackIsNotFoughtOver(t *testing.T) {
	w := New(t)
	spoke := busySpoke("prod", hubstage.CleanupOff)
	spoke.AddOns = append(spoke.AddOns, hubstage.AddOn{Name: "everywhere", Placed: true, Tolerant: true})
	controllers := w.ManagedCluster(spoke)
	w.declareAndRemove(hubOnly("prod"))
	controllers.SetAgent(false)

	run := w.Start("apply")
	w.awaitOnHub("prod", "created ManifestWork @/addon-metrics-pre-delete")
	w.awaitHubListings("managedclusters", 2)
	controllers.SetAgent(true)
	run.Wait().Expect(0, record.Deleted, "prod")
	w.expectOnHub("prod")
	writes := w.hubWrites()
	whileLive := writes[:slices.Index(writes, "delete managedclusters prod")]
	if n := len(slices.DeleteFunc(whileLive, func(write string) bool { return write != "delete managedclusteraddons everywhere" })); n != 1 {
		t.Errorf("the add-on was deleted %d times while its placement selected the cluster, want once", n)
	}
}

func TestAHookThatNeverFinishesIsHeldAndTheMachinesStay(t *testing.T) {
	w := New(t)
	w.ManagedCluster(hubstage.Cluster{Name: "prod", AddOns: []hubstage.AddOn{{Name: "backup", HookHangs: true}}, Works: []hubstage.Work{{Name: "app"}}})
	d := Declaration(w.Tagged("prod", stage.Layout{Workers: 1}))
	d.Spec.Hub = hubOnly("prod").Spec.Hub
	w.declareAndRemove(d)
	before := w.State()

	run := w.Start("apply")
	w.awaitOnHub("prod", "created ManifestWork @/addon-backup-pre-delete")
	w.SimHub.AgeDeletions(time.Hour)
	hold := run.Wait().heldFor("prod", record.HoldHook, "prod/backup", hubstage.HookFinalizer)
	w.ExpectState(before)
	w.expectHubWrites("patch managedclusters prod", "delete managedclusteraddons backup")

	w.lift(hold)
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectRemoved(before, "prod")
	w.expectOnHub("prod")
}

// Argo CD has pruned the ManagedCluster, whose lease had run out by then.
func TestAnAgentThatDoesNothingForAPrunedClusterCountsAsDead(t *testing.T) {
	w := New(t)
	spoke := busySpoke("prod", hubstage.CleanupOn)
	spoke.AgentDead = true
	w.ManagedCluster(spoke)
	d := Declaration(w.Tagged("prod", stage.Layout{Workers: 1}))
	d.Spec.Hub = hubOnly("prod").Spec.Hub
	w.declareAndRemove(d)
	before := w.State()
	w.check(w.Hub.Delete(t.Context(), spokeKey("prod")))
	w.awaitOnHub("prod", "created ManifestWork @/addon-metrics-pre-delete")

	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectRemoved(before, "prod")
	w.expectOnHub("prod")
}

// No hook's work can be made in a namespace that is terminating.
func TestANamespaceThatWasPrunedFirstDoesNotDeadlock(t *testing.T) {
	w := New(t)
	w.ManagedCluster(busySpoke("prod", hubstage.CleanupOn))
	w.declareAndRemove(hubOnly("prod"))
	w.check(w.Hub.Delete(t.Context(), hubstage.Key{Kind: hubstage.Namespace, Name: "prod"}))

	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.expectOnHub("prod")
}

func TestTheNamespaceOfAClusterThatWasPrunedCleanlyGoes(t *testing.T) {
	w := New(t)
	w.ManagedCluster(busySpoke("prod", hubstage.CleanupOn))
	w.Write(hubOnly("prod"))
	w.Run("apply").Expect(0, record.Declared, "prod")
	w.declareAndRemove(hubOnly("prod"))
	w.check(w.Hub.Delete(t.Context(), spokeKey("prod")))
	w.Eventually("the hub has cleaned up", func() bool { return len(w.OnHub("prod")) == 3 })

	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.expectOnHub("prod")
}

func hostedSpoke(name, host string) hubstage.Cluster {
	return hubstage.Cluster{
		Name: name, Host: host, AddOns: []hubstage.AddOn{{Name: "policy", Hook: true, Host: host}},
		Works: []hubstage.Work{{Name: name + "-hosted-kubeconfig", Hosted: true}, {Name: name + "-hosted-klusterlet", Hosted: true}, {Name: "app", Priority: 100}},
	}
}

// The host's agent runs the hook, whatever has become of the cluster's own.
func TestHostedWorksGoFromTheHostsNamespace(t *testing.T) {
	w := New(t)
	w.ManagedCluster(busySpoke("host", hubstage.CleanupOn))
	w.ManagedCluster(hostedSpoke("prod-2", "host"))
	others := w.OnHub("host")
	spoke := hostedSpoke("prod", "host")
	spoke.AgentDead = true
	w.ManagedCluster(spoke)
	d := Declaration(w.Tagged("prod", stage.Layout{Workers: 1}))
	d.Spec.Hub = hubOnly("prod").Spec.Hub
	w.declareAndRemove(d)

	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.expectOnHub("prod")
	w.expectOnHub("host", others...)
	w.awaitOnHub("prod", "ran ManifestWork host/addon-policy-pre-delete-hosting-@", "gone ManifestWork @/app",
		"uninstalled ManifestWork host/@-hosted-klusterlet", "uninstalled ManifestWork host/@-hosted-kubeconfig")
	if slices.Contains(w.hubWrites(), "patch managedclusteraddons policy") {
		t.Error("a finalizer that waits for the host's agent was removed")
	}
}

func TestTheHubAndHostsOfOthersAreHeld(t *testing.T) {
	w := New(t)
	w.ManagedCluster(hubstage.Cluster{Name: "local-cluster", Labels: map[string]string{"local-cluster": "true"}})
	for host, guest := range map[string]string{"host-1": "undeclared", "host-2": "declared"} {
		w.ManagedCluster(hubstage.Cluster{Name: host})
		w.ManagedCluster(hostedSpoke(guest, host))
	}
	w.Write(hubOnly("declared"))
	w.declareAndRemove(hubOnly("local-cluster"), hubOnly("host-1"), hubOnly("host-2"))

	run := w.Run("apply")
	run.heldFor("local-cluster", record.HoldHost, "the hub itself")
	run.heldFor("host-1", record.HoldHost, "undeclared")
	if hold := run.heldFor("host-2", record.HoldHost, "cluster declared"); hold.Token != "" {
		t.Errorf("the token %s would take what a declared cluster needs", hold.Token)
	}
	w.expectHubWrites()
}

func TestAHostGoesAfterTheGuestThatIsRemovedWithIt(t *testing.T) {
	w := New(t)
	w.ManagedCluster(hubstage.Cluster{Name: "host"})
	w.ManagedCluster(hostedSpoke("guest", "host"))
	w.declareAndRemove(hubOnly("host"), hubOnly("guest"))

	w.Run("apply").Expect(0, record.Deleted, "host", "guest")
	w.awaitOnHub("guest", "gone ManifestWork host/@-hosted-kubeconfig", "deleting ManagedCluster host")
	w.expectOnHub("host")
	w.expectOnHub("guest")
}

func TestANamespaceWithAStrangerInItStays(t *testing.T) {
	w := New(t)
	w.ManagedCluster(busySpoke("prod", hubstage.CleanupOn))
	_, err := w.Hub.Create(t.Context(), hubstage.Object{Key: hubstage.Key{Kind: hubstage.Secret, Namespace: "prod", Name: "backup-key"}})
	w.check(err)
	w.declareAndRemove(hubOnly("prod"))

	report := w.Run("apply").Expect(0, record.Deleted, "prod").Cluster("prod")
	w.expectOnHub("prod", "Lease prod/managed-cluster-lease", "Namespace prod", "Secret prod/backup-key")
	if !slices.ContainsFunc(report.Resources, func(e record.Entry) bool {
		return e.Kind == inventory.Namespace && e.Outcome == record.OutcomeKept && strings.Contains(e.Why, "backup-key")
	}) {
		t.Errorf("the report does not say why the namespace stays: %v", report.Resources)
	}
}

// The name changes hands while the delete is on its way.
func TestAManagedClusterThatTakesTheNameMeanwhileIsNotDeleted(t *testing.T) {
	w := New(t)
	w.check(w.Hub.AddCluster(t.Context(), hubstage.Cluster{Name: "prod", Cleanup: hubstage.CleanupLegacy}))
	w.declareAndRemove(hubOnly("prod"))
	before := w.OnHub("prod")
	replace := sync.OnceValue(func() error {
		if err := w.Hub.Delete(t.Context(), spokeKey("prod")); err != nil {
			return err
		}
		_, err := w.Hub.Create(t.Context(), hubstage.Object{Key: spokeKey("prod")})
		return err
	})
	front := httptest.NewServer(fault.Wrap(w.SimHub, fault.Plan{Before: func(r *http.Request) {
		if r.Method == http.MethodDelete {
			_ = replace()
		}
	}}))
	defer front.Close()
	w.Env["KUBECONFIG"] = w.writeFile("kubeconfig", bytes.ReplaceAll(w.SimHub.Kubeconfig(HubContext), []byte(w.SimHub.URL()), []byte(front.URL)))

	w.Run("apply").heldFor("prod", record.HoldRoot)
	w.check(replace())
	w.expectOnHub("prod", before...)
}

func TestDeclaringAClusterAgainLiftsTheTaint(t *testing.T) {
	w := New(t)
	w.ManagedCluster(hubstage.Cluster{Name: "prod", AddOns: []hubstage.AddOn{{Name: "backup", HookHangs: true}, {Name: "placed", Placed: true}}})
	w.declareAndRemove(hubOnly("prod"))
	run := w.Start("apply")
	w.awaitOnHub("prod", "tainted ManagedCluster @", "gone ManagedClusterAddOn @/placed")
	run.interrupt().Expect(1, record.Deleting, "prod")

	w.Write(hubOnly("prod"))
	w.Run("apply").Expect(1, record.Declared, "prod")
	w.Eventually("the placement selects the cluster again", func() bool { return slices.Contains(w.OnHub("prod"), "ManagedClusterAddOn prod/placed") })
}

// The test plays ACM's import controller, which uninstalls the agent last.
func TestTheAgentsOwnWorksAreLeftToTheImportController(t *testing.T) {
	w := New(t)
	w.ManagedCluster(hubstage.Cluster{Name: "prod", Cleanup: hubstage.CleanupLegacy, Works: []hubstage.Work{{Name: "app"}, {Name: "prod-klusterlet"}}})
	setFinalizers := func(names ...string) {
		_, err := w.Hub.Patch(t.Context(), spokeKey("prod"), hubstage.Fields{"metadata": hubstage.Fields{"finalizers": names}})
		w.check(err)
	}
	setFinalizers("managedcluster-import-controller.open-cluster-management.io/cleanup")
	w.declareAndRemove(hubOnly("prod"))

	run := w.Start("apply")
	w.awaitOnHub("prod", "gone ManifestWork @/app", "deleting ManagedCluster @")
	w.awaitHubListings("managedclusters", 1)
	w.expectHubWrites("patch managedclusters prod", "delete manifestworks app", "delete managedclusters prod")
	w.check(w.Hub.Delete(t.Context(), hubstage.Key{Kind: hubstage.ManifestWork, Namespace: "prod", Name: "prod-klusterlet"}))
	w.awaitOnHub("prod", "gone ManifestWork @/@-klusterlet")
	setFinalizers()
	run.Wait().Expect(0, record.Deleted, "prod")
	w.expectOnHub("prod")
}
