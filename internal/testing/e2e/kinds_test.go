package e2e

import (
	"testing"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

func eachDataPolicy(t *testing.T, scenario func(*testing.T, *World, spec.Policy, record.Action)) {
	t.Helper()
	t.Parallel()
	for policy, action := range map[spec.Policy]record.Action{spec.Keep: record.ActionKeep, spec.Delete: record.ActionDelete} {
		t.Run(string(policy), func(t *testing.T) { scenario(t, New(t), policy, action) })
	}
}

func TestSharesContainersAndBackupsAreData(t *testing.T) {
	eachDataPolicy(t, func(_ *testing.T, w *World, policy spec.Policy, action record.Action) {
		stores := func(c *stage.Cluster) []inventory.Ref {
			id, data := c.Declared.ID, c.Builder.Fated(stage.Data)
			share, volume := c.ShareClaim("files", inventory.Ref{}), c.Claim("orders", stage.Server{})
			return []inventory.Ref{
				share, data.ShareSnapshot("nightly", share),
				volume, data.Backup(stage.Named("full"), volume, false), data.Backup(stage.Named("monday"), volume, true),
				data.Container(stage.TagLabel(id+"-image-registry", "openshiftClusterID="+id), "blobs/a", "blobs/b"),
			}
		}
		prod, sibling := w.OpenShift("prod", stage.Layout{}), w.OpenShift("prod-2", stage.Layout{})
		prod.Declared.Volumes = policy
		var data []inventory.Ref
		stage.Together(func() { data = stores(prod) }, func() { stores(sibling) })
		w.As("operator").Container(stage.Named(prod.Declared.ID+"-notes"), "unmarked")
		w.Declare(prod, sibling)
		before := w.State()

		w.Remove("prod")
		w.Run("apply").Expect(0, record.Deleted, "prod").ExpectAction("prod", action, data...)
		w.ExpectRemoval(before, stage.Removal{Owners: []string{"prod"}, Volumes: policy == spec.Delete})
		w.ExpectNoRefusals()
	})
}

func TestAShareNetworkGoesWithItsPortOrKeepsItsSubnetForItsShares(t *testing.T) {
	eachDataPolicy(t, func(_ *testing.T, w *World, policy spec.Policy, action record.Action) {
		prod := w.Gardener("garden", "prod", stage.Layout{})
		prod.Declared.Volumes, prod.VolumeOwner = policy, stage.StockName
		network := prod.Builder.Fated(stage.Data).ShareNetwork(prod.Declared.ID, prod.Subnet)
		share := prod.ShareClaim("files", network)
		w.Expect(stage.Data, prod.WayOut()...)
		w.Declare(prod, w.Bystander())
		before := w.State()

		w.Remove("prod")
		w.Run("apply").Expect(0, record.Deleted, "prod").ExpectAction("prod", action, share, network, prod.Subnet.Ref)
		w.ExpectRemoval(before, stage.Removal{Owners: []string{"prod"}, Volumes: policy == spec.Delete})
		w.ExpectNoRefusals()
	})
}

func TestATaggedClustersPoolsPoliciesAndContainersGo(t *testing.T) {
	w := New(t)
	prod, other := w.Tagged("prod", stage.Layout{}), w.OtherProject()
	prod.Declared.Volumes = spec.Delete
	b, label := prod.Builder, stage.TagLabel("pods", prod.Declared.Tags...)
	pool := b.SubnetPool(label, "10.8.0.0/16")
	b.PooledSubnet(label, b.Network(label), pool, "10.8.1.0/24")
	sharing := b.ShareWith(prod.Subnet.Network, other.ID)
	container := b.Fated(stage.Data).Container(label, "state")
	marked := b.Fated(stage.Stays).Container(stage.TagLabel("archive", "cluster=prod", "unmoor-keep=true"), "state")
	w.As("operator").SubnetPool(stage.TagLabel("pods", "cluster=prod-2"), "10.9.0.0/16")
	w.Declare(prod, w.Bystander())
	before := w.State()

	w.Remove("prod")
	run := w.Run("apply").Expect(0, record.Deleted, "prod")
	run.ExpectAction("prod", record.ActionDelete, pool, sharing, container)
	run.ExpectAction("prod", record.ActionKeep, marked)
	w.ExpectRemoval(before, stage.Removal{Owners: []string{"prod"}, Volumes: true})
	w.ExpectNoRefusals()
}

func TestAStacksShareAndUnknownResourcesAreListedAndHold(t *testing.T) {
	w := New(t)
	prod := w.Stack("prod", stage.StackLayout{Others: true})
	w.Declare(prod, w.Bystander())
	before := w.State()

	w.Remove("prod")
	held := w.Run("apply").Expect(3, record.Held, "prod")
	w.ExpectState(before)
	actions := map[string]record.Action{}
	for _, e := range held.Cluster("prod").Resources {
		actions[e.Name] = e.Action
	}
	for name, want := range map[string]record.Action{
		"files": record.ActionKeep,
		"certificates (OS::Barbican::GenericContainer)": record.ActionKeep,
		"password (OS::Heat::RandomString)":             record.ActionDelete,
	} {
		if actions[name] != want {
			t.Errorf("%s has the action %q, want %q; the plan has %v", name, actions[name], want, actions)
		}
	}

	w.Approve(held.Cluster("prod").Holds[0].Token)
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectRemoved(before, "prod")
}
