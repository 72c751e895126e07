//go:build !lab

package e2e

import (
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// Things that have a cluster's marker because they were there before it, were moved, or were made with copied settings.

func TestWhatANamesakeLeftStaysWhenTheRebuiltClusterGoes(t *testing.T) {
	w := New(t)
	first := w.As("first")
	w.SimCloud.SetClockOffset(-48 * time.Hour)
	first.FloatingIP(stage.Label{Description: "fip-api.prod"}, stage.Port{})
	first.Volume(stage.TagLabel("a.etcd-main.prod", "KubernetesCluster=prod"))
	first.Volume(stage.TagLabel("ledger", "cluster=shop"))
	w.SimCloud.SetClockOffset(0)
	shop := w.Tagged("shop", stage.Layout{Workers: 1})
	shop.Declared.Volumes = spec.Delete
	w.Declare(w.Kops("prod", stage.Small), shop, w.Bystander())
	w.Run("apply")
	before := w.State()

	w.Remove("prod", "shop")
	w.Run("apply").Expect(0, record.Deleted, "prod", "shop")
	w.ExpectRemoved(before, "prod", "shop")
}

func TestANameThatANeighboursControllerUsesProvesNothing(t *testing.T) {
	w := New(t)
	prod, shop := w.Kops("prod", stage.Layout{Workers: 1}), w.Tagged("shop", stage.Layout{Workers: 1, CIDR: "10.4.0.0/24"})
	shop.Service(stage.Service{Name: "idle", Cluster: "prod", NoMembers: true})
	shop.VolumeOwner, prod.Declared.Volumes = "prod", spec.Delete
	shop.Claim("postgres", stage.Server{})
	w.Declare(prod, w.Bystander())
	w.Run("apply")
	before := w.State()

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectRemoved(before, "prod")
}

func TestKubesprayLeavesTheServerOfALongerName(t *testing.T) {
	w := New(t)
	_, subnet, _ := office(w)
	prod, next := w.Kubespray("prod", stage.Layout{Workers: 1, Subnet: subnet}), w.As("next")
	group := next.SecurityGroup(stage.Label{Name: "prod-k8s-v2-k8s", Description: "prod-k8s-v2 - Kubernetes"})
	server := next.Server(stage.ServerSpec{
		Label:   stage.Label{Name: "prod-k8s-v2-k8s-node-nf-1", Metadata: map[string]string{"kubespray_groups": "kube_node"}},
		Port:    next.Port(stage.PortSpec{Subnet: subnet, Groups: []inventory.Ref{group}}),
		KeyPair: w.staged("prod", inventory.KeyPair),
	})
	w.Declare(prod, w.Bystander())

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectNoWritesTo(server.Ref, server.Port.Ref)
}

func TestTheAPIsAddressOutlastsTheNodeThatItWasMovedTo(t *testing.T) {
	w := New(t)
	shop := w.Kops("shop", stage.Layout{ControlPlane: 1, Workers: 2, API: true})
	w.Associate(shop.API.Address, shop.Workers[1].Port)
	w.Write(withNodes(Declaration(shop), shop.Workers[0].Name, shop.Workers[1].Name))
	w.Run("apply")

	w.Write(withNodes(Declaration(shop), shop.Workers[0].Name))
	w.Run("apply").Expect(0, record.Declared, "shop")
	after := w.State()
	if _, left := after[shop.Workers[1].Ref]; left {
		t.Error("the node is left")
	}
	if _, left := after[shop.API.Address.Ref]; !left {
		t.Error("the API's address has gone")
	}
}

func TestARecordWithKopssNameStaysIfItIsRegisteredToAnother(t *testing.T) {
	w := New(t)
	zone := w.Zone("shop.example")
	prod := w.Kops("prod.shop.example", stage.Layout{Workers: 1})
	w.As("next").RegisteredRecord(zone, "bastion.prod.shop.example", prod.Workers[0].Port.Address, "next")
	w.Declare(prod, w.Bystander())
	before := w.State()

	w.Remove(prod.Name)
	w.Run("apply").Expect(0, record.Deleted, prod.Name)
	w.ExpectRemoved(before, prod.Name)
}

func TestAProtectionOutlastsASwapOfIDs(t *testing.T) {
	w := New(t)
	shop, scratch := Declaration(w.Kops("blue", stage.Layout{Workers: 1})), Declaration(w.Kops("test", stage.Layout{Workers: 1}))
	shop.Metadata.Name, shop.Spec.OpenStack.ID, shop.Spec.OnRemove = "shop", "blue", spec.OnRemoveHold
	scratch.Metadata.Name, scratch.Spec.OpenStack.ID = "scratch", "test"
	w.Write(shop, scratch)
	w.Run("apply")
	shop.Spec.OpenStack.ID, scratch.Spec.OpenStack.ID = "test", "blue"
	w.Write(shop, scratch)
	for range 2 {
		w.Run("apply").Expect(0, record.Declared, "shop", "scratch")
	}
	before := w.State()

	w.Remove("scratch")
	w.Run("apply").Expect(3, record.Held, "scratch")
	w.ExpectState(before)
}

func TestAKeepMarkOnADeclarationHoldsItsRemoval(t *testing.T) {
	w := New(t)
	prod := Declaration(w.Kops("prod", stage.Layout{Workers: 1}))
	prod.Metadata.Labels = spec.Labels{"unmoor-keep": "true"}
	w.Write(prod, Declaration(w.Bystander()))
	w.Run("apply")
	before := w.State()

	w.Remove("prod")
	w.Run("apply").Expect(3, record.Held, "prod")
	w.ExpectState(before)
}

func TestAServerThatWasHandedToAnotherClusterStays(t *testing.T) {
	t.Parallel()
	for _, by := range []string{"nodes", "marker"} {
		t.Run(by, func(t *testing.T) {
			w := New(t)
			_, subnet, _ := office(w)
			blue, green := w.Kops("blue", stage.Layout{Workers: 2, Subnet: subnet}), w.Kops("green", stage.Layout{Workers: 1, Subnet: subnet})
			moved := blue.Workers[1]
			w.Declare(blue, w.Bystander())
			if nova := w.Client(stage.Nova); by == "nodes" {
				w.Write(withNodes(Declaration(green), green.Workers[0].Name, moved.Name))
			} else {
				w.check(servers.UpdateMetadata(t.Context(), nova, moved.ID, servers.MetadataOpts{"KubernetesCluster": "green"}).Err)
			}

			w.Remove("blue")
			w.Run("apply").Expect(3, record.Blocked, "blue")
			w.ExpectNoWritesTo(moved.Ref, moved.Port.Ref)
		})
	}
}

func TestABorrowerWithNoMachinesKeepsItsWayOut(t *testing.T) {
	w := New(t)
	blue := w.Kops("blue", stage.Layout{Workers: 1})
	w.Declare(blue, w.Kops("green", stage.Layout{Subnet: blue.Subnet}))

	w.Remove("blue")
	w.Run("apply").Expect(3, record.Blocked, "blue")
	w.ExpectNoWritesTo(blue.WayOut()...)
}

func TestARescuedVolumeAndAnOldBootDiskStay(t *testing.T) {
	w := New(t)
	team, subnet, _ := office(w)
	w.SimCloud.SetClockOffset(-48 * time.Hour)
	database := team.Server(stage.ServerSpec{Label: stage.Named("db"), Subnet: subnet, Disk: stage.SurvivingRoot, Root: stage.Named("db-disk")})
	w.DeleteServer(database)
	w.SimCloud.SetClockOffset(0)
	debug := w.Tagged("debug", stage.Layout{Workers: 1, Subnet: subnet})
	debug.Builder.Server(stage.ServerSpec{Label: stage.TagLabel("debug-db", "cluster=debug"), Subnet: subnet, Disk: stage.SurvivingRoot, BootFrom: database.Root})
	rescued := w.Kops("shop", stage.Layout{Workers: 1}).Builder.Volume(stage.TagLabel("a.etcd-main.shop", "KubernetesCluster=shop"))
	w.Attach(rescued, debug.Workers[0])
	debug.Declared.Volumes = spec.Delete
	w.Declare(debug, w.Bystander())
	w.Run("apply")

	w.Remove("debug")
	run := w.Run("apply").Expect(0, record.Deleted, "debug")
	run.expectKeptBecause("debug", database.Root, "older than the cluster")
	run.expectKeptBecause("debug", rescued, "running cluster shop")
}

func TestAKeepMarkOnTheLiveClusterHoldsANode(t *testing.T) {
	w := New(t)
	prod := w.capiClusterIn("prod", "fleet", "prod", stage.Layout{Workers: 2}).play(false)
	w.markOnHub(hubstage.Key{Kind: hubstage.CAPICluster, Namespace: "fleet", Name: "prod"})
	w.Write(withNodes(prod.declaration(), prod.Workers[0].Name, prod.Workers[1].Name))
	w.Run("apply")
	before := w.State()

	w.Write(withNodes(prod.declaration(), prod.Workers[0].Name))
	w.Run("apply").expectHold("prod", record.HoldProtected)
	w.ExpectState(before)
}

func TestAKeepMarkOnWhatAMachineOwnsHoldsTheNode(t *testing.T) {
	w := New(t)
	prod := w.capiClusterIn("prod", "fleet", "prod", stage.Layout{Workers: 2}).play(false)
	w.markOnHub(hubstage.Key{Kind: hubstage.OpenStackMachine, Namespace: "fleet", Name: prod.Workers[1].Name})
	w.Write(withNodes(prod.declaration(), prod.Workers[0].Name, prod.Workers[1].Name))
	w.Run("apply")
	before := w.State()

	w.Write(withNodes(prod.declaration(), prod.Workers[0].Name))
	if run := w.Run("apply"); run.Code != 3 {
		t.Errorf("the exit code is %d, and not that of a hold", run.Code)
	}
	w.ExpectState(before)
}

func TestAnOlderSubnetWithTheClustersNameIsBorrowed(t *testing.T) {
	w := New(t)
	team := w.As("operator")
	w.SimCloud.SetClockOffset(-48 * time.Hour)
	subnet := team.Subnet(stage.Named("k8s.prod.example"), team.Network(stage.Named("corp")), "10.9.0.0/24")
	team.Interface(team.Router(stage.Named("corp")), subnet)
	w.SimCloud.SetClockOffset(0)
	w.Declare(w.Kops("prod.example", stage.Layout{Workers: 1, Subnet: subnet}), w.Bystander())
	before := w.State()

	w.Remove("prod.example")
	w.Run("apply").Expect(0, record.Deleted, "prod.example")
	w.ExpectRemoved(before, "prod.example")
}

func TestAKeptServersVolumeKeepsItsSnapshotAndBackup(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 1})
	prod.Declared.Volumes, prod.Declared.Keep = spec.Delete, []string{prod.Workers[0].Name}
	volume := prod.Claim("postgres", prod.Workers[0])
	snapshot, backup := prod.ClaimSnapshot(volume, true), prod.Builder.Backup(stage.Named("nightly"), volume, false)
	w.Declare(prod, w.Bystander())
	w.Run("apply")

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Released, "prod")
	w.ExpectNoWritesTo(volume, snapshot, backup)
}

func TestAManagedClusterThatLeadsToAnUndeclaredSuccessorIsHeld(t *testing.T) {
	w := New(t)
	blue := Declaration(w.Kops("blue.example", stage.Layout{Workers: 1}))
	w.Kops("green.example", stage.Layout{Workers: 1})
	w.managedAt("prod", "https://api.green.example")
	blue.Spec.Hub = hubOnly("prod").Spec.Hub
	w.Write(blue, Declaration(w.Bystander()))
	w.Run("apply")

	w.Remove("blue.example")
	w.Run("apply").Expect(3, record.Held, "blue.example")
}

func TestANodeThatIsStillListedInAnotherSpellingIsHeld(t *testing.T) {
	t.Parallel()
	for _, alias := range []string{"prod-worker-2.novalocal", "PROD-WORKER2", "prod-wroker-2", "worker-2", "its address", "its ID"} {
		t.Run(alias, func(t *testing.T) {
			w := New(t)
			prod := w.Tagged("prod", stage.Layout{Workers: 2})
			if live, has := map[string]string{"its address": prod.Workers[1].Port.Address, "its ID": prod.Workers[1].ID}[alias]; has {
				alias = live
			}
			w.Write(withNodes(Declaration(prod), prod.Workers[0].Name, prod.Workers[1].Name, alias))
			w.Run("apply")
			before := w.State()

			w.Write(withNodes(Declaration(prod), prod.Workers[0].Name, alias))
			if run := w.Run("apply"); run.Code != 3 {
				t.Errorf("the exit code is %d, and not that of a hold", run.Code)
			}
			w.ExpectState(before)
		})
	}
}

func TestDataThatOneRemovalKeptDoesNotGoWithANamesakeBuiltSoonAfter(t *testing.T) {
	w := New(t)
	w.SimCloud.SetClockOffset(-time.Minute)
	first := w.Kops("prod", stage.Layout{Workers: 1})
	volume := first.Claim("db", first.Workers[0])
	snapshot := first.ClaimSnapshot(volume, true)
	w.declareAndRemove(Declaration(first))
	w.Run("apply").Expect(0, record.Deleted, "prod")

	w.SimCloud.SetClockOffset(0)
	second := w.Kops("prod", stage.Layout{Workers: 1})
	second.Declared.Volumes = spec.Delete
	w.Write(Declaration(second))
	w.Run("apply")
	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod").ExpectAction("prod", record.ActionKeep, volume, snapshot)
}
