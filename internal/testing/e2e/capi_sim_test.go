//go:build !lab

package e2e

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/sim/hub"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// expectOnlyTheClusterDeleted leaves out the nudges, since the provider may finish before it gets one.
func (w *World) expectOnlyTheClusterDeleted() {
	w.t.Helper()
	writes := slices.DeleteFunc(w.hubWrites(), func(write string) bool { return write == "patch openstackclusters prod" })
	if !slices.Equal(writes, []string{"delete clusters prod"}) {
		w.t.Errorf("the writes to the hub are %q, want only the Cluster's deletion", writes)
	}
}

func TestOnlyTheClusterObjectIsDeletedAndItsServicesAreClearedMeanwhile(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"v1beta1", "v1beta2"} {
		t.Run(version, func(t *testing.T) {
			w := NewSimulated(t, cloud.Options{}, hub.Options{CAPIVersion: version})
			c := w.newCAPICluster("prod", stage.Layout{ControlPlane: 1, Workers: 2, API: true, Disk: stage.SurvivingRoot})
			c.service = c.Service(stage.Service{Name: "web", Group: true})
			c.tree.BastionID = c.CAPOBastion("prod").ID
			// The provider allocates an address that the user names, and describes it as its own.
			c.tree.APIFloatingIP = c.API.Address.Address
			w.Expect(stage.Stays, c.API.Address.Ref)
			c.Claim("data", c.Workers[0])
			w.declareAndRemove(c.play(false).declaration())
			before := w.State()

			w.Run("apply").Expect(0, record.Deleted, "prod").ExpectListed("prod")
			w.ExpectRemoved(before, "prod")
			w.ExpectNoRefusals()
			w.ExpectNoWritesTo(c.ControlPlane[0].Ref, c.Workers[0].Ref, c.Workers[1].Ref)
			w.expectOnlyTheClusterDeleted()
			c.expectTreeGone()
		})
	}
}

func TestAClusterIsDetachedBeforeClusterAPIDeletesItAndItsSiblingStays(t *testing.T) {
	w := New(t)
	delete(w.Env, "OS_CLIENT_CONFIG_FILE")
	var sibling []string
	for _, name := range []string{"prod-2", "prod"} {
		sibling = w.OnHub("fleet")
		tree := hubstage.CAPI{Namespace: "fleet", Name: name, Workers: []hubstage.Machine{{Name: name + "-a"}}}
		w.check(w.Hub.AddCAPI(t.Context(), tree))
		w.check(w.Hub.PlayCAPI(tree, hubstage.Provider{}))
	}
	w.ManagedCluster(busySpoke("prod", hubstage.CleanupOn))
	d := hubOnly("prod")
	d.Spec.Hub.CAPI = &spec.CAPI{Namespace: "fleet", Name: "prod"}
	w.declareAndRemove(d)

	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.awaitOnHub("prod", "uninstalled ManifestWork @/ingress", "gone ManagedCluster @", "deleting Cluster fleet/@")
	w.expectOnHub("prod")
	w.expectOnHub("fleet", slices.Sorted(slices.Values(append(sibling, "Secret fleet/prod-cloud-config")))...)
}

// Argo CD pruned both objects when the grace period began. The provider took the
// machines from under the agent, and has been stuck on the Service ever since. It has backed off, and needs a nudge.
func TestAClusterThatWasPrunedLongAgoIsFinished(t *testing.T) {
	w := New(t)
	c := w.newCAPICluster("prod", stage.Layout{Workers: 1})
	c.service = c.Service(stage.Service{Name: "web"})
	w.ManagedCluster(busySpoke("prod", hubstage.CleanupOn)).SetAgent(false)
	d := c.play(false).declaration()
	d.Spec.Hub.ManagedCluster = "prod"
	w.declareAndRemove(d)
	before := w.State()
	w.check(errors.Join(w.Hub.Delete(t.Context(), c.key(hubstage.CAPICluster, "")), w.Hub.Delete(t.Context(), spokeKey("prod"))))
	w.awaitOnHub(c.tree.Namespace, "deleting OpenStackCluster @/prod")
	w.awaitOnHub("prod", "deleting ManagedClusterAddOn @/metrics")
	w.SimHub.AgeDeletions(time.Hour)

	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectRemoved(before, "prod")
	w.expectOnHub("prod")
	c.expectTreeGone()
}

func TestAClusterThatNoControllerWouldDeleteIsHeld(t *testing.T) {
	w := New(t)
	paused, locked := w.newCAPICluster("paused", stage.Layout{Workers: 1}), w.newCAPICluster("no-secret", stage.Layout{Workers: 1})
	paused.tree.Paused, locked.tree.NoSecret = true, true
	w.declareAndRemove(paused.play(false).declaration(), locked.play(false).declaration())
	before := w.State()

	run := w.Run("apply")
	run.heldFor("paused", record.HoldPaused, paused.key(hubstage.CAPICluster, "").String())
	run.heldFor("no-secret", record.HoldProvider, "no-secret-cloud-config")
	w.ExpectState(before)
	w.expectHubWrites()

	_, err := w.Hub.Patch(t.Context(), paused.key(hubstage.CAPICluster, ""), hubstage.Fields{"spec": hubstage.Fields{"paused": false}})
	w.check(err)
	_, err = w.Hub.Create(t.Context(), hubstage.Object{Key: locked.key(hubstage.Secret, "-cloud-config")})
	w.check(err)
	w.Run("apply").Expect(0, record.Deleted, "paused", "no-secret")
	w.ExpectRemoved(before, "paused", "no-secret")
}

// The Machine was stuck long before the removal, which is no reason not to ask for the Cluster's deletion.
func TestAProvidersStuckFinalizerIsNamedAndNeverRemoved(t *testing.T) {
	w := New(t)
	c := w.newCAPICluster("prod", stage.Layout{Workers: 1})
	c.stuck.Store(true)
	w.declareAndRemove(c.play(false).declaration())
	machine := hubstage.Key{Kind: hubstage.OpenStackServer, Namespace: c.tree.Namespace, Name: c.Workers[0].Name}
	w.check(w.Hub.Delete(t.Context(), machine))
	w.SimHub.AgeDeletions(time.Hour)
	before := w.State()

	run := w.Start("apply")
	w.awaitOnHub(c.tree.Namespace, "deleting OpenStackMachine @/"+machine.Name)
	w.SimHub.AgeDeletions(time.Hour)
	hold := run.Wait().heldFor("prod", record.HoldProvider, machine.String(), "openstackserver.infrastructure.cluster.x-k8s.io")
	w.ExpectState(before)

	w.lift(hold)
	if summary := w.Run("apply").Expect(1, record.Failed, "prod").Cluster("prod").Summary; !strings.Contains(summary, machine.String()) {
		t.Errorf("the summary does not name what is left: %s", summary)
	}
	w.ExpectRemoved(before, "prod")
	w.expectHubWrites("delete clusters prod")
}

// The provider would take the stranger's way out, and make again whatever unmoor took from a Cluster that stays.
func TestAStrangerOnTheProvidersNetworkKeepsTheClusterObject(t *testing.T) {
	w := New(t)
	c := w.newCAPICluster("prod", stage.Layout{Workers: 1})
	w.declareAndRemove(c.play(false).declaration())
	before := w.State()
	database := w.As("dba").Server(stage.ServerSpec{Label: stage.Named("database"), Subnet: c.Subnet})
	crowded := w.State()

	if summary := w.Run("apply").Expect(3, record.Blocked, "prod").Cluster("prod").Summary; !strings.Contains(summary, "database") {
		t.Errorf("the summary does not name the stranger: %s", summary)
	}
	w.ExpectState(crowded)
	w.expectHubWrites()

	w.DeleteServer(database)
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectRemoved(before, "prod")
}

func TestAClusterThatRunsItsOwnControllersIsHeld(t *testing.T) {
	w := New(t)
	c := w.newCAPICluster("prod", stage.Layout{ControlPlane: 1})
	w.check(w.Hub.AddNode(t.Context(), hubstage.Node{Name: "control", ServerID: c.ControlPlane[0].ID}))
	w.declareAndRemove(c.play(false).declaration())

	w.Run("apply").heldFor("prod", record.HoldHost, "its own Cluster API controllers")
	w.expectHubWrites()
}
