//go:build !lab

package e2e

import (
	"testing"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
)

// What has the cluster's exact marker, and shows in some other way that it is not to go.

func TestAMarkedThingThatMayBeAnothersHoldsTheRemoval(t *testing.T) {
	for name, build := range map[string]func(w *World, team stage.Builder, lan stage.Subnet) (*stage.Cluster, inventory.Ref){
		"another team's server": func(w *World, team stage.Builder, lan stage.Subnet) (*stage.Cluster, inventory.Ref) {
			return w.Tagged("prod", stage.Layout{Workers: 2, Subnet: lan}),
				team.Server(stage.ServerSpec{Label: stage.TagLabel("galera", "cluster=prod", "team=dba"), Subnet: lan}).Ref
		},
		"a group of two clusters": func(w *World, team stage.Builder, _ stage.Subnet) (*stage.Cluster, inventory.Ref) {
			return w.Tagged("prod", stage.Layout{Workers: 1}), team.SecurityGroup(stage.Label{Name: "ssh", Tags: []string{"cluster=prod", "cluster=shop"}})
		},
		"a restored disk": func(w *World, team stage.Builder, _ stage.Subnet) (*stage.Cluster, inventory.Ref) {
			return w.Kops("prod", stage.Layout{Workers: 1}),
				team.Volume(stage.Label{Name: "a.etcd-main.prod", Metadata: map[string]string{"KubernetesCluster": "prod", "owner": "audit"}})
		},
		"a node's clone on another network": func(w *World, team stage.Builder, lan stage.Subnet) (*stage.Cluster, inventory.Ref) {
			return w.Kops("prod", stage.Layout{Workers: 1}),
				team.Server(stage.ServerSpec{Label: stage.Label{Name: "forensics", Metadata: map[string]string{"KubernetesCluster": "prod"}}, Subnet: lan}).Ref
		},
		"another team's listener": func(w *World, team stage.Builder, _ stage.Subnet) (*stage.Cluster, inventory.Ref) {
			prod := w.Kops("prod", stage.Layout{Workers: 1})
			balancer := prod.Service(stage.Service{Name: "web", Cluster: "prod", Editable: true})
			team.Listen(balancer, stage.Listener{Name: "mail", Port: 25, Tags: []string{"team=mail"}})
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
			if _, left := w.State()[doubtful]; left {
				t.Errorf("%v is left after the approval", doubtful)
			}
		})
	}
}

func TestATagThatMostServersHaveIsTheClusters(t *testing.T) {
	w := New(t)
	prod := w.Tagged("prod", stage.Layout{Workers: 1})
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
	image := w.As("operator").Image(stage.Label{Name: "master-0-backup", Tags: []string{"openshiftClusterID=" + prod.Declared.ID}})
	prod.Declared.Keep = []string{prod.Workers[0].Port.Address}
	w.Declare(prod, w.Bystander())
	w.Remove("prod")
	w.Run("apply")
	after := w.State()
	for ref, want := range map[inventory.Ref]bool{image: true, prod.Workers[0].Ref: true, prod.Workers[1].Ref: false} {
		if _, left := after[ref]; left != want {
			t.Errorf("%v is left: %v, want %v", ref, left, want)
		}
	}
}

func TestAClustersFileThatWasSavedOverOrConvertedIsASlip(t *testing.T) {
	for name, files := range map[string]gittest.Files{
		"kops's manifest": {Path("prod"): "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nmetadata:\n  name: prod\n"},
		"a kubeconfig":    {Path("prod"): "apiVersion: v1\nkind: Config\ncurrent-context: admin\n"},
		"Jsonnet":         {Path("prod"): gittest.Gone, "clusters/all.jsonnet": "local c = import 'c.libsonnet';\nc.kops('prod')\n"},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			w.Declare(w.Kops("prod", stage.Layout{Workers: 1}), w.Bystander())
			before := w.State()
			w.Commit("Edit", files)
			w.Run("apply").Expect(3, record.Held, "prod").expectHold("prod", record.HoldSlip)
			w.ExpectState(before)
		})
	}
}

func TestANodeThatIsCommentedOutIsHeldUntilItsLineGoes(t *testing.T) {
	const first = "apiVersion: unmoor.dev/v1\nkind: Cluster\nmetadata: {name: prod}\nspec:\n" +
		"  openstack: {cloud: " + CloudName + ", provisioner: tags, tags: [cluster=prod]}\n  nodes:\n  - name: prod-worker-1\n"
	w := New(t)
	prod := w.Tagged("prod", stage.Layout{Workers: 2})
	w.Commit("Declare", gittest.Files{Path("prod"): first + "  - name: prod-worker-2\n"})
	w.Run("apply")
	before := w.State()

	w.Commit("Comment", gittest.Files{Path("prod"): first + "  # - name: prod-worker-2\n"})
	if run := w.Run("apply"); run.Code != 3 {
		t.Errorf("apply exits with %d, want 3", run.Code)
	}
	w.ExpectState(before)

	w.Commit("Remove", gittest.Files{Path("prod"): first + "  # prod-worker-2 is retired\n"})
	w.Run("apply")
	if _, left := w.State()[prod.Workers[1].Ref]; left {
		t.Error("the node is left")
	}
}
