//go:build lab && makers

package e2e

import (
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// realKops runs kops, and returns the cluster's declaration.
func (w *World) realKops(name string, flags ...string) *stage.Cluster {
	w.t.Helper()
	b := w.As(name)
	b.Observe(func() { w.RunMaker(w.Maker("kops", append(flags, "-name", name)...)) })
	return &stage.Cluster{Builder: b, Name: name, Declared: spec.OpenStack{Provisioner: spec.Kops, ID: name}}
}

// madeBy returns the one thing of a kind that an owner made with a name that begins so.
func (w *World) madeBy(owner string, kind inventory.Kind, prefix string) inventory.Ref {
	w.t.Helper()
	var found []inventory.Ref
	for _, t := range w.Record() {
		if t.Owners[0] == owner && t.Kind == kind && strings.HasPrefix(t.Name, prefix) {
			found = append(found, t.Ref)
		}
	}
	if len(found) != 1 {
		w.t.Fatalf("%s made %d of kind %s whose names begin with %q", owner, len(found), kind, prefix)
	}
	return found[0]
}

// expectRealKopsGoes checks that a healthy cluster is no drift, and that its removal takes nothing of its neighbours.
func (w *World) expectRealKopsGoes(c *stage.Cluster, neighbours ...*stage.Cluster) {
	w.t.Helper()
	w.Declare(append(neighbours, c)...)
	before := w.State()
	w.Run("plan").Expect(0, "").expectFindings()

	w.Remove(c.Name)
	w.Run("apply").Expect(0, record.Deleted, c.Name).expectFindings()
	w.ExpectRemoved(before, c.Name)
	w.ExpectNoRefusals()
}

const realKopsVersion = "k8s.io/kops v1.37.0"

func TestRealKopsOnItsOwnNetworkLeavesNothingButItsData(t *testing.T) {
	const name = "prod.example"
	w := New(t)
	prod := w.realKops(name, "-private", "-bastion", "-boot-volumes", "-empty-group", "spare")
	worker := w.NodeOf(w.State(), w.madeBy(name, inventory.Server, "nodes-"))
	worker.PodCIDR = "100.96.1.0/24"
	w.Provide(name, Workload{
		Cluster: name, Subnet: w.madeBy(name, inventory.Subnet, "nova.").ID, Router: w.madeBy(name, inventory.Router, "").ID, Groups: true,
		Nodes: []WorkloadNode{worker}, Services: []WorkloadService{{Name: "web"}},
		Claims: []WorkloadClaim{{Name: "orders", Server: worker.Server}},
	})
	provider := w.MakerModule("cloudprovider", "k8s.io/cloud-provider-openstack")
	w.SaveRecording(Scene{Name: "kops", Makers: []string{realKopsVersion, provider.String()}, Clusters: []spec.Cluster{Declaration(prod)}})

	neighbour := w.Kops(name+"-2", stage.Layout{})
	neighbour.Builder.ServerGroup(neighbour.Name + "-spare")
	w.expectRealKopsGoes(prod, neighbour)
}

func TestRealKopsInABorrowedNetworkLeavesOnlyThatNetwork(t *testing.T) {
	const name = "prod.example"
	w := New(t)
	lent := w.As("operator").LAN("office", "10.9.0.0/24")
	prod := w.realKops(name, "-network", lent.Network.ID, "-cidr", "10.1.0.0/16", "-boot-volumes",
		"-subnet-name", "rack.7", "-public-name", "k8s.shop.example", "-former-group", "batch")
	prod.Builder.Tag(lent.Network, name) // kops has done so; this puts the loan on record
	w.SaveRecording(Scene{Name: "kops-borrowed", Makers: []string{realKopsVersion}, Clusters: []spec.Cluster{Declaration(prod)}})

	neighbour := w.Kops("eu."+name, stage.Layout{Network: lent.Network, CIDR: "10.2.0.0/24"})
	neighbour.Builder.FloatingIP(stage.Label{Description: "fip-batch-1-eu-prod-example"}, stage.Port{})
	w.expectRealKopsGoes(prod, neighbour)
}

func TestRealKopsInABorrowedSubnetTakesOnlyItsOwn(t *testing.T) {
	const name = "a-cluster-whose-name-does-not-fit-into-a-tag.example"
	w := New(t)
	_, subnet, _ := office(w)
	long := w.realKops(name, "-network", subnet.Network.ID, "-subnet", subnet.ID, "-cidr", "10.9.0.0/16", "-boot-volumes")
	long.Builder.Tag(subnet.Network, name) // kops has done so; this puts the loans on record
	long.Builder.Tag(subnet.Ref, name)
	w.expectRealKopsGoes(long, withPorts(w.Kops(name[:40], stage.Layout{Subnet: subnet}), subnet))
}

func TestRealServicesOnOtherSubnetsSharedOrWithKeptAddresses(t *testing.T) {
	const balancerID, keepAddress = "loadbalancer.openstack.org/load-balancer-id", "loadbalancer.openstack.org/keep-floatingip"
	w := New(t)
	operator, _, router := office(w)
	front := operator.LAN("front", "10.8.0.0/24")
	operator.Interface(router, front)
	blue := w.Kops("blue", stage.Layout{Workers: 1, Router: router, CIDR: "10.1.0.0/24"})
	green := w.Kops("green", stage.Layout{Workers: 1, Router: router, CIDR: "10.2.0.0/24"})
	provide := func(c *stage.Cluster, as string, subnet stage.Subnet, services ...WorkloadService) Provided {
		return w.Provide(c.Name, Workload{Cluster: as, Subnet: subnet.ID, Nodes: []WorkloadNode{w.NodeOf(w.State(), c.Workers[0].Ref)}, Services: services})
	}

	provide(green, stage.StockName, blue.Subnet, WorkloadService{Name: "lodger"})
	green.Builder.DependOn(blue.WayOut()...)
	provide(green, stage.StockName, front, WorkloadService{Name: "front"})
	provide(blue, "blue", front, WorkloadService{Name: "old", Annotations: map[string]string{keepAddress: "true"}, Deleted: true})
	kept := w.madeBy("blue", inventory.FloatingIP, "")
	w.Expect(stage.Stays, kept)
	w.Declare(blue, green, w.Bystander())
	w.Run("plan").Expect(0, "").expectFindings()

	// Last, since the second user renames what the first has made.
	shared := provide(blue, "blue", front, WorkloadService{Name: "mail", Port: 25}).Balancers["mail"]
	provide(green, "green", front, WorkloadService{Name: "imap", Port: 143, Annotations: map[string]string{balancerID: shared}})
	before := w.State()

	w.Remove("blue")
	w.Run("apply").Expect(3, record.Blocked, "blue")
	after := w.State()
	for _, thing := range w.Record() {
		_, left := after[thing.Ref]
		if thing.Owners[0] == "green" && !left || thing.Owners[0] == "blue" && thing.Kind == inventory.Pool && left {
			t.Errorf("%s %s of %s: left is %t", thing.Kind, thing.Name, thing.Owners[0], left)
		}
	}

	w.Remove("green")
	w.Run("apply").Expect(0, record.Deleted, "blue", "green")
	w.ExpectRemoved(before, "blue", "green")
}
