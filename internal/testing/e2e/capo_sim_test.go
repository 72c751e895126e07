//go:build !lab

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"

	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

func TestTheStageMarksAsTheRealCAPODoes(t *testing.T) {
	w := New(t)
	w.As("ours").CAPO("team-a-12345678", "app", stage.Layout{ControlPlane: 1, Workers: 1, API: true, Disk: stage.RootVolume}).CAPOBastion("app")
	w.ExpectStagedAsRecorded("capo", "ours", `(team-a-)\w{8}`, `(-md-0-)\w{5}-\w{5}`, `(-control-plane-)\w{5}`)
}

// underOwnName has the cloud provider and the volume driver go by the Cluster's name, and returns a detached claim.
func (c *capiCluster) underOwnName() inventory.Ref {
	c.VolumeOwner = c.tree.Name
	c.service = c.Service(stage.Service{Name: "web", Cluster: c.tree.Name})
	return c.Claim("spare", stage.Server{})
}

// Once the provider has taken the network, the declared one is the only cluster of that name.
func TestAServicesGroupGoesBesideADeclaredNamesake(t *testing.T) {
	w := New(t)
	ours, theirs := w.capiClusterIn("ours", "team-a", "app", stage.Small), w.capiClusterIn("theirs", "team-b", "app", stage.Small)
	ours.service = ours.Service(stage.Service{Name: "web", Cluster: "app", Group: true})
	w.Write(ours.play(false).declaration(), theirs.play(false).declaration())
	before := w.State()
	w.Remove("ours")
	for ref, item := range before {
		if strings.HasPrefix(item.Name, "lb-sg-") {
			w.SimCloud.SetFaults(cloud.Faults{Forbidden: []string{ref.ID}})
		}
	}
	w.Run("apply").Expect(1, record.Failed, "ours")
	w.SimCloud.SetFaults(cloud.Faults{})
	w.Run("apply").Expect(0, record.Deleted, "ours")
	w.ExpectRemoved(before, "ours")
}

func TestNamesakesInTwoNamespacesAreTwoClusters(t *testing.T) {
	t.Parallel()
	for name, onHub := range map[string]bool{"with the hub": true, "from the cloud alone": false} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			ours, theirs := w.capiClusterIn("ours", "team-a", "app", stage.Small), w.capiClusterIn("theirs", "team-b", "app", stage.Small)
			spare := ours.underOwnName()
			theirs.underOwnName()
			want := map[string]string{"team-a-app": "capo team-a-app", "team-b-app": "capo team-b-app"}
			declared := []spec.Cluster{Declaration(ours.Cluster), Declaration(theirs.Cluster)}
			if onHub {
				declared = []spec.Cluster{ours.play(false).declaration(), theirs.play(false).declaration()}
				want = map[string]string{"app": "capo team-a-app, team-a/app", "app-capo": "capo team-b-app, team-b/app"}
			}
			w.importAll().prints(0)
			w.expectImported(want)
			w.Checkout.Git("clean", "-fdq")

			// The namesake is not even declared, and either of the two may have made the detached claim.
			declared[0].Spec.OpenStack.Volumes = spec.Delete
			w.declareAndRemove(declared[0])
			before := w.State()
			run := w.Run("apply").Expect(0, record.Deleted, "ours")
			w.ExpectRemoved(before, "ours")
			w.ExpectNoWritesTo(spare)
			if slices.ContainsFunc(run.Report.Findings, func(f record.Finding) bool { return f.Type == record.Leftover }) {
				t.Errorf("the namesake's things are called leftovers: %+v", run.Report.Findings)
			}
		})
	}
}

func TestADetachedClaimGoesOnlyIfNoOtherClusterHasHadTheName(t *testing.T) {
	t.Parallel()
	for name, alone := range map[string]bool{"alone": true, "after a namesake": false} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			c := w.capiClusterIn("ours", "fleet", "prod", stage.Layout{Workers: 1})
			c.underOwnName()
			w.capiClusterIn("longer", "fleet", "eu-prod", stage.Layout{Workers: 1}).underOwnName()
			if !alone {
				w.declareAndRemove(Declaration(&stage.Cluster{Name: "former", Declared: spec.OpenStack{Provisioner: spec.CAPO, ID: "old-prod"}}))
			}
			d := c.play(false).declaration()
			d.Spec.OpenStack.Volumes = spec.Delete
			w.declareAndRemove(d)
			before := w.State()

			w.Run("apply").Expect(0, record.Deleted, "ours")
			w.ExpectRemoval(before, stage.Removal{Owners: []string{"ours"}, Volumes: alone})
		})
	}
}

func TestClustersWhoseNamesJoinAlikeAreNoRename(t *testing.T) {
	w := New(t)
	first := w.capiClusterIn("first", "a-b", "c", stage.Small)
	// The provider finds the first one's network by its name, and uses it for the second.
	b := w.As("second")
	port := b.Port(stage.PortSpec{Label: stage.Label{Name: "b-c-0-0", Description: "Created by cluster-api-provider-openstack cluster b-c"}, Subnet: first.Subnet})
	server := b.Server(stage.ServerSpec{Label: stage.Named("b-c-0"), Port: port})
	w.check(w.Hub.AddCAPI(t.Context(), hubstage.CAPI{Namespace: "a", Name: "b-c", Workers: []hubstage.Machine{{Name: server.Name, ServerID: server.ID}}}))
	removed, second := first.play(false).declaration(), first.declaration()
	second.Metadata.Name, second.Spec.Hub.CAPI = "second", &spec.CAPI{Namespace: "a", Name: "b-c"}
	w.importAll().prints(0)
	w.expectImported(map[string]string{"c": "capo a-b/c, a-b/c", "b-c": "capo a/b-c, a/b-c"})
	w.Checkout.Git("clean", "-fdq")

	removed.Spec.OpenStack.ID, second.Spec.OpenStack.ID = "a-b-c", "a-b-c"
	w.Write(removed, second)
	w.Remove("first")
	before := w.State()
	if summary := w.Run("apply").Expect(3, record.Blocked, "first").Cluster("first").Summary; !strings.Contains(summary, "cluster second") {
		t.Errorf("the summary does not name the other cluster: %s", summary)
	}
	w.ExpectState(before)
	w.expectHubWrites()
}

func TestAReservedAddressThatTheProviderWouldDeleteHoldsTheCluster(t *testing.T) {
	t.Parallel()
	for name, giveUp := range map[string]bool{"until it is named": false, "until it is given up": true} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			reserved := w.As("prod").Fated(stage.Stays).FloatingIP(stage.Label{}, stage.Port{})
			c := w.newCAPICluster("prod", stage.Layout{ControlPlane: 1, API: true, APIAddress: reserved})
			w.declareAndRemove(c.play(false).declaration())
			before := w.State()

			hold := w.Run("apply").heldFor("prod", record.HoldKeepsake, reserved.Address, "apiServerFloatingIP")
			w.expectHubWrites()
			action := record.ActionDetach
			if giveUp {
				action = record.ActionDelete
				w.Expect(stage.Goes, reserved.Ref)
				w.lift(hold)
			} else {
				_, err := w.Hub.Patch(t.Context(), c.key(hubstage.OpenStackCluster, ""), hubstage.Fields{"spec": hubstage.Fields{"apiServerFloatingIP": reserved.Address}})
				w.check(err)
			}
			w.Run("apply").Expect(0, record.Deleted, "prod").ExpectAction("prod", action, reserved.Ref)
			w.ExpectRemoved(before, "prod")
		})
	}
}

const janitorKeep = "janitor.capi.azimuth-cloud.com/keep"

// expectSpared is ExpectRemoved, where those volumes have also got the janitor's mark.
func (w *World) expectSpared(before stage.State, owner string, spared ...inventory.Ref) {
	w.t.Helper()
	for _, volume := range spared {
		before[volume].Metadata[janitorKeep] = "true"
	}
	w.ExpectRemoved(before, owner)
}

func TestTheJanitorIsToldToSpareKeptVolumesBeforeItStarts(t *testing.T) {
	w := New(t)
	c := w.newCAPICluster("prod", stage.Layout{Workers: 1})
	kept := []inventory.Ref{c.underOwnName(), c.Claim("db", c.Workers[0])}
	c.tree.Janitor = true
	c.beforeDeletion = func() {
		for _, ref := range kept {
			if volume, err := volumes.Get(t.Context(), w.Client(stage.Cinder), ref.ID).Extract(); err != nil || volume.Metadata[janitorKeep] != "true" {
				t.Errorf("the janitor would delete volume %s (%v)", ref.ID, err)
			}
		}
	}
	w.declareAndRemove(c.play(false).declaration())
	before := w.State()

	if plan := w.Run("plan"); !plan.Entry("prod", kept[0]).AtRisk || plan.Entry("prod", c.Workers[0].Ref).AtRisk {
		t.Errorf("just the kept volumes are at risk from a prune: %v", plan.Cluster("prod").Resources)
	}
	w.Run("apply").Expect(0, record.Deleted, "prod").ExpectAction("prod", record.ActionKeep, kept...)
	w.expectSpared(before, "prod", kept...)
}

func TestWhatTheJanitorCannotSpareStopsTheRemoval(t *testing.T) {
	w := New(t)
	c := w.newCAPICluster("prod", stage.Layout{Workers: 1})
	snapshot := c.ClaimSnapshot(c.underOwnName(), true)
	ours, theirs := w.capiClusterIn("ours", "team-a", "app", stage.Layout{Workers: 1}), w.capiClusterIn("theirs", "team-b", "app", stage.Layout{Workers: 1})
	theirs.Service(stage.Service{Name: "shop", Cluster: "app"})
	c.tree.Janitor, ours.tree.Janitor = true, true
	w.declareAndRemove(c.play(false).declaration(), ours.play(false).declaration())
	before := w.State()

	run := w.Run("apply")
	run.heldFor("prod", record.HoldKeepsake, before[snapshot].Name, "volumes-policy")
	if summary := run.Expect(3, record.Blocked, "ours").Cluster("ours").Summary; !strings.Contains(summary, "kube_service_app_default_shop") {
		t.Errorf("the summary does not name the namesake's Service: %s", summary)
	}
	w.ExpectState(before)
	w.expectHubWrites()

	_, err := w.Hub.Patch(t.Context(), c.key(hubstage.OpenStackCluster, ""), hubstage.Fields{"metadata": hubstage.Fields{
		"annotations": hubstage.Fields{"janitor.capi.stackhpc.com/volumes-policy": "keep"},
	}})
	w.check(err)
	w.Run("apply").Expect(3, record.Deleted, "prod")
	w.ExpectRemoved(before, "prod")
}

func TestAClusterThatItsWebhookCannotDeleteIsHeld(t *testing.T) {
	t.Parallel()
	for name, forGood := range map[string]bool{"until that is back": false, "until it is swept without": true} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			w.declareAndRemove(w.newCAPICluster("prod", stage.Layout{Workers: 1}).play(false).declaration())
			w.SimHub.SetCAPIDown(true)
			before := w.State()

			hold := w.Run("apply").heldFor("prod", record.HoldProvider, "webhook")
			w.ExpectState(before)
			w.SimHub.SetCAPIDown(forGood)
			if forGood {
				w.lift(hold)
				w.Run("apply").Expect(1, record.Failed, "prod")
			} else {
				w.Run("apply").Expect(0, record.Deleted, "prod")
			}
			w.ExpectRemoved(before, "prod")
		})
	}
}

func TestTheHubProvesMachinesThatBorrowEverything(t *testing.T) {
	w := New(t)
	lan := w.As("people").LAN("office", "10.7.0.0/24")
	machine := func(owner string) stage.Server {
		b, label := w.As(owner), stage.Label{Name: "app-" + owner + "-0", Description: "Created by cluster-api-provider-openstack cluster app"}
		return b.Server(stage.ServerSpec{Label: stage.Named("app-" + owner), Port: b.Port(stage.PortSpec{Label: label, Subnet: lan})})
	}
	c := &capiCluster{world: w, Cluster: &stage.Cluster{Name: "ours", Declared: spec.OpenStack{Provisioner: spec.CAPO}, Workers: []stage.Server{machine("ours")}}}
	c.tree = hubstage.CAPI{Namespace: "team-a", Name: "app", Workers: []hubstage.Machine{{Name: "app-ours", ServerID: c.Workers[0].ID, NotReady: true}}}
	theirs := machine("theirs")
	w.declareAndRemove(c.play(false).declaration())
	before := w.State()

	w.Run("apply").Expect(0, record.Deleted, "ours").ExpectListed("ours")
	w.ExpectRemoved(before, "ours")
	w.ExpectNoWritesTo(theirs.Ref, theirs.Port.Ref)
}

func TestADeadMachinesDiskStaysIfItWasRenamedOrCopied(t *testing.T) {
	w := New(t)
	w.SimCloud.SetClockOffset(-48 * time.Hour)
	prod := w.CAPO("fleet", "prod", stage.Layout{Workers: 2, Disk: stage.SurvivingRoot})
	w.SimCloud.SetClockOffset(0)
	renamed, copied := prod.Workers[0], prod.Workers[1]
	w.DeleteServer(renamed)
	w.DeleteServer(copied)
	_, err := volumes.Update(t.Context(), w.Client(stage.Cinder), renamed.Root.ID, volumes.UpdateOpts{Name: new("salvaged")}).Extract()
	w.check(err)
	restored := w.As("team").Volume(stage.Label{Name: copied.Name + "-root", Description: "Root volume for " + copied.Name})
	w.Declare(prod, w.Bystander())
	w.Run("apply")

	w.Remove(prod.Name)
	w.Run("apply").ExpectAction(prod.Name, record.ActionDelete, copied.Root)
	for _, ref := range []inventory.Ref{renamed.Root, restored} {
		if _, stays := w.State()[ref]; !stays {
			t.Errorf("%v went", ref)
		}
	}
}
