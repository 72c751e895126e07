package e2e

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// office is an operator's subnet, with a way out.
func office(w *World) (operator stage.Builder, subnet stage.Subnet, router inventory.Ref) {
	operator = w.As("operator")
	subnet, router = operator.LAN("office", "10.9.0.0/24"), operator.Router(stage.Named("office"))
	operator.Interface(router, subnet)
	return operator, subnet, router
}

func TestNamesThatContainEachOtherAreToldApart(t *testing.T) {
	w := New(t)
	domain := lab.Unique("zone") + ".example"
	zone := w.Zone(domain)
	names := []string{"prod." + domain, "prod-2." + domain, "eu.prod." + domain, "prod." + domain + "-2"}
	clusters := make([]*stage.Cluster, len(names))
	stage.Together(
		func() { clusters[0] = w.Kops(names[0], stage.Layout{ControlPlane: 1, API: true, Zone: zone}) },
		func() {
			for i := 1; i < len(names); i++ {
				c := w.Kops(names[i], stage.Layout{})
				c.Builder.ServerGroup(c.Name + "-nodes-1")
				if strings.HasSuffix(c.Name, domain) {
					c.Builder.RecordSet(zone, "api."+c.Name, "192.0.2.1")
				}
				clusters[i] = c
			}
		})
	w.Declare(clusters...)
	before := w.State()

	w.Remove(names[0])
	w.Run("apply").Expect(0, record.Deleted, names[0]).ExpectListed(names[0])
	w.ExpectRemoved(before, names[0])
}

func TestAnIngressGoesWithItsSecretsAndGroup(t *testing.T) {
	w := New(t)
	prod, sibling := w.Kops("prod", stage.Layout{Workers: 1}), w.Kops("prod-2", stage.Layout{})
	prod.Ingress(stage.Service{Name: "shop", Cluster: prod.ProviderName, Group: true}, "tls")
	sibling.Builder.Secret("kube_ingress_prod-2_default_shop_tls")
	w.As("operator").Secret("prod")
	w.Declare(prod, sibling)
	before := w.State()

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod").ExpectListed("prod")
	w.ExpectRemoved(before, "prod")
	w.ExpectNoRefusals()
}

// Two clusters live on an operator's subnet, so nothing but markers and members tells their things apart.
func TestClustersOnABorrowedNetworkTakeOnlyTheirOwn(t *testing.T) {
	w := New(t)
	operator, subnet, router := office(w)
	printer := operator.Port(stage.PortSpec{Label: stage.Named("printer"), Subnet: subnet})
	nameless := operator.Port(stage.PortSpec{Subnet: subnet})
	trunk := operator.Trunk(stage.Label{}, printer)
	operator.Route(router, "192.0.2.0/24", printer.Address)
	reserved := operator.FloatingIP(stage.Label{Description: "in the customers' firewall rules"}, stage.Port{})

	var blue, green *stage.Cluster
	var shared stage.LoadBalancer
	stage.Together(
		func() {
			blue = w.Kops("blue", stage.Layout{Workers: 1, API: true, APIAddress: reserved, Subnet: subnet, Router: router})
			blue.Service(stage.Service{Name: "web", Group: true})
			shared = blue.Service(stage.Service{Name: "mail", Port: 25, Editable: true})
		},
		func() {
			green = w.Kops("green", stage.Layout{Workers: 1, Subnet: subnet, Router: router})
			green.Service(stage.Service{Name: "web", Group: true})
		})
	green.Share(shared, stage.Service{Name: "imap", Port: 143})
	blue.PodRoutes(96)
	green.PodRoutes(97)
	w.Declare(blue, green, w.Bystander())
	before := w.State()

	w.Remove("blue")
	run := w.Run("apply").Expect(0, record.Deleted, "blue")
	w.ExpectRemoved(before, "blue")
	run.ExpectListed("blue")
	run.ExpectAction("blue", record.ActionUntag, subnet.Network, subnet.Ref, shared.Ref)
	run.ExpectAction("blue", record.ActionDetach, reserved.Ref)
	w.ExpectNoWritesTo(printer.Ref, nameless.Ref, trunk)
	for _, write := range w.WritesTo(router) {
		// Writing the whole list back would lose a route that another added meanwhile.
		if !strings.HasSuffix(write.Path, "/remove_extraroutes") {
			t.Errorf("the shared router was rewritten: %v", write)
		}
	}

	// The shared load balancer goes with its last user.
	w.Remove("green")
	w.Run("apply").Expect(0, record.Deleted, "green")
	w.ExpectRemoved(before, "blue", "green")
	w.ExpectNoRefusals()
}

func TestARouterAndASubnetOfDifferentOwnersAreOnlyParted(t *testing.T) {
	w := New(t)
	operator, _, router := office(w)
	ownRouter := w.Kops("own-router", stage.Layout{Subnet: operator.LAN("spare", "10.8.0.0/24"), OwnRouter: true})
	ownNetwork := w.Kops("own-network", stage.Layout{Router: router})
	ownSubnet := w.Gardener("garden", "own-subnet", stage.Layout{Network: operator.Network(stage.Named("shoots")), Router: router, CIDR: "10.7.0.0/24"})
	w.Declare(ownRouter, ownNetwork, ownSubnet, w.Bystander())
	before := w.State()

	names := []string{"own-router", "own-network", "own-subnet"}
	w.Remove(names...)
	w.Run("apply").Expect(0, record.Deleted, names...)
	w.ExpectRemoved(before, names...)
	w.ExpectNoRefusals()
}

func TestAStrangerOnTheNetworkBlocksTheClusterUntilItLeaves(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 1})
	stranger := w.As("database team")
	database := stranger.Server(stage.ServerSpec{Label: stage.Named("orders-db"), Subnet: prod.Subnet})
	address := stranger.FloatingIP(stage.Label{}, database.Port)
	stranger.DependOn(prod.WayOut()...)
	w.Declare(prod, w.Bystander())
	before := w.State()

	w.Remove("prod")
	run := w.Run("apply").Expect(3, record.Blocked, "prod")
	w.ExpectRemoved(before, "prod")
	w.ExpectNoWritesTo(database.Ref, database.Port.Ref, address.Ref)
	if !strings.Contains(run.Cluster("prod").Summary+run.Entry("prod", prod.Subnet.Network).Why, "orders-db") {
		t.Errorf("the report does not name the server in the way:\n%s", run.digest())
	}

	w.DeleteServer(database)
	w.Expect(stage.Stays, address.Ref)
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectRemoved(before, "prod", stranger.Owner)
	w.ExpectNoRefusals()
}

func TestWhatHangsOffAClustersPortsGoesInOrder(t *testing.T) {
	w := New(t)
	prod := w.Tagged("prod", stage.Layout{})
	b := prod.Builder
	label := func(name string) stage.Label { return stage.TagLabel(name, prod.Declared.Tags...) }
	port := func(l stage.Label) stage.Port { return b.Port(stage.PortSpec{Label: l, Subnet: prod.Subnet}) }

	port(label("never-booted"))
	port(stage.Label{})
	parent := port(label("gateway"))
	b.Trunk(stage.Label{}, parent, port(label("vlan")))
	b.Server(stage.ServerSpec{Label: label("gateway"), Port: parent})
	b.PortForwarding(b.FloatingIP(label("ssh"), stage.Port{}), parent, 22)
	b.PortForwarding(w.As("operator").FloatingIP(stage.Label{}, stage.Port{}), parent, 2222)
	w.Declare(prod, w.Bystander())
	before := w.State()

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod").ExpectListed("prod")
	w.ExpectRemoved(before, "prod")
	w.ExpectNoRefusals()
}

func TestDataVolumesStayUnlessDeclaredOtherwiseAndRootVolumesGo(t *testing.T) {
	t.Parallel()
	for policy, action := range map[spec.Policy]record.Action{spec.Keep: record.ActionKeep, spec.Delete: record.ActionDelete} {
		t.Run(string(policy), func(t *testing.T) {
			w := New(t)
			prod, bystander := w.Kops("prod", stage.Layout{Workers: 1, Disk: stage.SurvivingRoot}), w.Bystander()
			prod.Declared.Volumes = policy
			volume := prod.Claim("orders", prod.Workers[0])
			snapshot := prod.ClaimSnapshot(volume, false)
			bystander.Claim("orders", stage.Server{}) // also from cluster kubernetes
			w.Declare(prod, bystander)
			before := w.State()

			w.Remove("prod")
			run := w.Run("apply").Expect(0, record.Deleted, "prod")
			w.ExpectRemoval(before, stage.Removal{Owners: []string{"prod"}, Volumes: policy == spec.Delete})
			run.ExpectListed("prod")
			run.ExpectAction("prod", action, volume, snapshot)
			w.ExpectNoRefusals()
		})
	}
}

// expectLingering checks that a server which a run could not get rid of is reported with the cause.
func expectLingering(t *testing.T, run Result, cluster string, server stage.Server, cause string) {
	t.Helper()
	run.Expect(1, record.Failed, cluster)
	e := run.Entry(cluster, server.Ref)
	if e.Outcome == record.OutcomeDeleted || !strings.Contains(strings.ToLower(e.Detail), cause) {
		t.Errorf("%s has the outcome %q and the detail %q, want it reported as %s", server.Name, e.Outcome, e.Detail, cause)
	}
}

func TestALockedServerHoldsItsClusterAndGoesOnceUnlocked(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 2})
	server := prod.Workers[0]
	w.Lock(server)
	w.Declare(prod, w.Bystander())
	before := w.State()

	w.Remove("prod")
	hold := w.Run("apply").heldFor("prod", record.HoldProtected)
	w.ExpectState(before)

	w.Approve(hold.Token)
	expectLingering(t, w.Run("apply"), "prod", server, "locked")
	after := w.State()
	for _, ref := range []inventory.Ref{server.Ref, server.Port.Ref} {
		if diff := cmp.Diff(before[ref], after[ref]); diff != "" {
			t.Errorf("the locked server's %s changed:\n%s", ref.Kind, diff)
		}
	}

	w.Unlock(server)
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectRemoved(before, "prod")
}

func TestAnAdministratorTouchesNothingOutsideTheProject(t *testing.T) {
	w := New(t)
	other := w.OtherProject()
	var prod *stage.Cluster
	namesake := func(p *stage.Project) *stage.Cluster {
		c := p.Tagged("prod", stage.Layout{Workers: 1}) // no key pair, which would be a member's and not the administrator's
		c.Service(stage.Service{Name: "web"})
		return c
	}
	stage.Together(func() { prod = namesake(w.Project) }, func() { namesake(other) })
	w.Declare(prod, w.Bystander())
	before, theirs := w.State(), other.Snapshot()

	w.BecomeAdministrator()
	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectRemoved(before, "prod")
	if diff := cmp.Diff(theirs, other.Snapshot()); diff != "" || other.Err() != nil {
		t.Errorf("the other project changed, or could not be read (%v):\n%s", other.Err(), diff)
	}
}
