//go:build !lab

package e2e

import (
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// What has the cluster's exact marker, and shows in some other way that it is not to go.

func TestAMarkedThingThatMayBeAnothersHoldsTheRemoval(t *testing.T) {
	for name, build := range map[string]func(w *World, team stage.Builder, lan stage.Subnet) (*stage.Cluster, inventory.Ref){
		"another team's server": func(w *World, team stage.Builder, lan stage.Subnet) (*stage.Cluster, inventory.Ref) {
			return w.Tagged("prod", stage.Layout{Workers: 2, Subnet: lan}),
				team.Server(stage.ServerSpec{Label: stage.TagLabel("galera", "cluster=prod", "team=dba"), Subnet: lan}).Ref
		},
		"another environment's server": func(w *World, team stage.Builder, lan stage.Subnet) (*stage.Cluster, inventory.Ref) {
			prod := w.Tagged("prod", stage.Layout{Workers: 2, Subnet: lan}, "cluster=prod", "env=dev")
			prod.Declared.Tags = []string{"cluster=prod"}
			return prod, team.Server(stage.ServerSpec{Label: stage.TagLabel("live", "cluster=prod", "env=live"), Subnet: lan}).Ref
		},
		"a server from before its groups": func(w *World, team stage.Builder, _ stage.Subnet) (*stage.Cluster, inventory.Ref) {
			w.SimCloud.SetClockOffset(-48 * time.Hour)
			lan := team.LAN("old", "10.8.0.0/24")
			older := team.Server(stage.ServerSpec{Label: stage.TagLabel("galera", "cluster=prod"), Subnet: lan})
			w.SimCloud.SetClockOffset(0)
			return w.Tagged("prod", stage.Layout{Workers: 1, Subnet: lan}), older.Ref
		},
		"another team's servers, which are more": func(w *World, team stage.Builder, lan stage.Subnet) (*stage.Cluster, inventory.Ref) {
			rabbit := stage.ServerSpec{Label: stage.TagLabel("rabbit", "cluster=prod", "team=messaging"), Subnet: lan}
			team.Server(rabbit)
			return w.Tagged("prod", stage.Layout{Workers: 1, Subnet: lan}), team.Server(rabbit).Ref
		},
		"a second cluster with a copied tag": func(w *World, _ stage.Builder, lan stage.Subnet) (*stage.Cluster, inventory.Ref) {
			return w.Tagged("prod", stage.Layout{Workers: 1, Subnet: lan}),
				w.As("green").Server(stage.ServerSpec{Label: stage.TagLabel("prod-green-master-1", "cluster=prod"), Subnet: lan}).Ref
		},
		"a neighbour's node under ids": func(w *World, _ stage.Builder, lan stage.Subnet) (*stage.Cluster, inventory.Ref) {
			prod, node := w.Kops("prod", stage.Layout{Workers: 1, Subnet: lan}), w.Tagged("shop", stage.Layout{Workers: 2, Subnet: lan}).Workers[0]
			prod.Declared.IDs = []string{node.ID}
			return prod, node.Ref
		},
		"a group of two clusters": func(w *World, team stage.Builder, _ stage.Subnet) (*stage.Cluster, inventory.Ref) {
			return w.Tagged("prod", stage.Layout{Workers: 1}), team.SecurityGroup(stage.Label{Name: "ssh", Tags: []string{"cluster=prod", "cluster=shop"}})
		},
		"a restored disk": func(w *World, team stage.Builder, _ stage.Subnet) (*stage.Cluster, inventory.Ref) {
			return w.Kops("prod", stage.Layout{Workers: 1}),
				team.Volume(stage.Label{Name: "a.etcd-main.prod", Metadata: map[string]string{"KubernetesCluster": "prod", "owner": "audit"}})
		},
		"a copy of a claim's volume": func(w *World, team stage.Builder, _ stage.Subnet) (*stage.Cluster, inventory.Ref) {
			prod := w.Kops("prod", stage.Layout{Workers: 1})
			prod.Declared.Volumes = spec.Delete
			return prod, team.Volume(stage.Label{Name: "copy", Metadata: map[string]string{"cinder.csi.openstack.org/cluster": "prod", "team": "analytics"}})
		},
		"a node's clone on another network": func(w *World, team stage.Builder, lan stage.Subnet) (*stage.Cluster, inventory.Ref) {
			return w.Kops("prod", stage.Layout{Workers: 1}),
				team.Server(stage.ServerSpec{Label: stage.Label{Name: "forensics", Metadata: map[string]string{"KubernetesCluster": "prod"}}, Subnet: lan}).Ref
		},
		"another team's listener": func(w *World, team stage.Builder, _ stage.Subnet) (*stage.Cluster, inventory.Ref) {
			prod := w.Kops("prod", stage.Layout{Workers: 1})
			balancer := prod.Service(stage.Service{Name: "web", Cluster: "prod", Editable: true})
			team.Listen(balancer, stage.Listener{Name: "mail", Port: 25, Tags: []string{"team:mail"}})
			return prod, balancer.Ref
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			team, lan, _ := office(w)
			prod, doubtful := build(w, team, lan)
			w.Declare(prod, w.Bystander())
			before := w.State()

			w.Remove("prod")
			token := w.Run("apply").Expect(3, record.Held, "prod").expectHold("prod", record.HoldBroad)
			w.ExpectState(before)

			w.Commit("Approve", Fleet("{gracePeriod: 0s, approve: ["+token+"]}"))
			w.Run("apply").Expect(0, record.Deleted, "prod")
			w.ExpectGone(doubtful)
		})
	}
}

func TestATagThatAllItsServersHaveIsTheClusters(t *testing.T) {
	w := New(t)
	prod := w.Tagged("prod", stage.Layout{Workers: 1}, "cluster=prod", "team=platform")
	prod.Declared.Tags = []string{"cluster=prod"}
	for _, name := range []string{"a", "b"} {
		prod.Builder.Server(stage.ServerSpec{Label: stage.TagLabel(name, "cluster=prod", "team=platform"), Subnet: prod.Subnet})
	}
	prod.Builder.SecurityGroup(stage.TagLabel("nodes", "cluster=prod", "team=platform"))
	w.Declare(prod, w.Bystander())
	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod")
}

func TestASnapshotOfAnOpenShiftNodeAndAServerKeptByAddressStay(t *testing.T) {
	w := New(t)
	prod := w.OpenShift("prod", stage.Layout{Workers: 2})
	image := w.As("operator").Image(stage.Label{Name: prod.Declared.ID + "-rhcos-golden", Tags: []string{"openshiftClusterID=" + prod.Declared.ID}})
	prod.Declared.Keep = []string{prod.Workers[0].Port.Address}
	w.Declare(prod, w.Bystander())
	w.Remove("prod")
	w.Run("apply")
	w.ExpectLeft(image, prod.Workers[0].Ref)
	w.ExpectGone(prod.Workers[1].Ref)
}

func TestALaterServerThatSharesOnlyTheTagHoldsTheRemoval(t *testing.T) {
	w := New(t)
	w.SimCloud.SetClockOffset(-time.Hour)
	_, lan, _ := office(w)
	prod := w.Tagged("prod", stage.Layout{Workers: 1, Subnet: lan})
	w.SimCloud.SetClockOffset(-time.Minute)
	w.As("dba").Server(stage.ServerSpec{Label: stage.TagLabel("galera", prod.Declared.Tags...), Subnet: lan})
	w.SimCloud.SetClockOffset(0)
	w.Declare(prod, w.Bystander())
	before := w.State()

	w.Remove("prod")
	w.Run("apply").expectHold("prod", record.HoldBroad)
	w.ExpectState(before)
}

func TestASecondClusterWithACopiedTagHoldsTheRemoval(t *testing.T) {
	for name, c := range map[string]struct {
		after    time.Duration
		declared bool
	}{
		"it was built later":               {after: 48 * time.Hour},
		"it came with it, and is declared": {declared: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			w.SimCloud.SetClockOffset(-time.Hour - c.after)
			_, lan, _ := office(w)
			edge := w.Tagged("edge", stage.Layout{Workers: 1, Subnet: lan})
			w.SimCloud.SetClockOffset(-time.Hour)
			shop := w.Tagged("shop", stage.Layout{Workers: 1, Subnet: lan}, "cluster=edge")
			shop.Declared.Tags = []string{"cluster=shop"}
			w.SimCloud.SetClockOffset(0)
			if c.declared {
				w.Declare(shop)
			}
			w.Declare(w.Bystander())
			w.Declare(edge)
			before := w.State()

			w.Remove("edge")
			w.Run("apply").expectHold("edge", record.HoldBroad)
			w.ExpectState(before)
		})
	}
}

func TestALaterPoolWithItsOwnGroupGoesIfItsServersAreNodes(t *testing.T) {
	w := New(t)
	w.SimCloud.SetClockOffset(-48 * time.Hour)
	_, lan, _ := office(w)
	edge := w.Tagged("edge", stage.Layout{Workers: 1, Subnet: lan})
	w.SimCloud.SetClockOffset(-time.Hour)
	pool := w.Tagged("gpu", stage.Layout{Workers: 1, Subnet: lan}, "cluster=edge")
	w.SimCloud.SetClockOffset(0)
	d := Declaration(edge)
	d.Spec.Nodes = []spec.Node{{Name: edge.Workers[0].Name}, {Name: pool.Workers[0].Name}}
	w.declareAndRemove(d)

	w.Run("apply").Expect(0, record.Deleted, "edge")
	w.ExpectGone(edge.Workers[0].Ref, pool.Workers[0].Ref)
}

func TestAClusterWhoseServersAreAllLockedKeepsItsEndpoint(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{ControlPlane: 1, API: true})
	w.Lock(prod.ControlPlane[0])
	w.Declare(prod, w.Bystander())
	before := w.State()

	w.Remove("prod")
	w.Run("apply").expectHold("prod", record.HoldProtected)
	w.ExpectState(before)

	w.Unlock(prod.ControlPlane[0])
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectRemoved(before, "prod")
}
