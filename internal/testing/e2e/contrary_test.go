package e2e

import (
	"strings"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
)

// withPorts gives a kops cluster a worker on each subnet that is only a port, which costs the lab far less than a server.
func withPorts(c *stage.Cluster, subnets ...stage.Subnet) *stage.Cluster {
	for _, subnet := range subnets {
		port := c.Builder.Port(stage.PortSpec{Label: stage.Label{Name: "node", Tags: []string{"KubernetesCluster=" + c.Name}}, Subnet: subnet})
		c.Workers = append(c.Workers, stage.Server{Port: port})
	}
	return c
}

func balancerFor(b stage.Builder, name string, on stage.Subnet, pools ...[]stage.Port) stage.LoadBalancer {
	spec := stage.BalancerSpec{Label: stage.Named(name), Subnet: on}
	for i, members := range pools {
		spec.Listeners = append(spec.Listeners, stage.Listener{Name: name + strings.Repeat("+", i), Port: 80 + i, Members: members})
	}
	return b.LoadBalancer(spec)
}

// expectKeptBecause checks that the report keeps a resource, and gives that evidence.
func (r Result) expectKeptBecause(cluster string, ref inventory.Ref, evidence string) {
	r.world.t.Helper()
	if e := r.Entry(cluster, ref); e.Action != record.ActionKeep || !strings.Contains(e.Why, evidence) {
		r.world.t.Errorf("%s %s has the action %q because %q, want it kept because %s", ref.Kind, e.Name, e.Action, e.Why, evidence)
	}
}

func TestWhatHasTheAPIsNameAndIsAnothersStays(t *testing.T) {
	w := New(t)
	domain := lab.Unique("zone") + ".example"
	zone := w.Zone(domain)
	blueName, heirName := "blue."+domain, "heir."+domain
	operator, subnet, _ := office(w)
	heirloom := balancerFor(operator, "api."+heirName, subnet)
	oldRecord := operator.RecordSet(zone, "api."+heirName, "203.0.113.123")
	time.Sleep(1100 * time.Millisecond) // Clouds tell the time in seconds.

	blue := withPorts(w.Kops(blueName, stage.Layout{Subnet: subnet}), subnet)
	heir := w.Kops(heirName, stage.Layout{Subnet: subnet})
	green := withPorts(w.Kops("green."+domain, stage.Layout{Subnet: subnet}), subnet)
	front := balancerFor(green.Builder, "api."+blueName, subnet, []stage.Port{green.Workers[0].Port})
	address := green.Builder.FloatingIP(stage.Label{Description: "fip-api." + blueName}, front.VIP)
	handedOver := green.Builder.RecordSet(zone, "api."+blueName, address.Address)
	movedAway := operator.RecordSet(zone, "bastion."+blueName, "192.0.2.9")
	blue.Builder.RecordSet(zone, "api.internal."+blueName, blue.Workers[0].Port.Address)
	jumpHost := operator.Server(stage.ServerSpec{Label: stage.Label{Name: "jump", Metadata: map[string]string{"k8s": blueName}}, Subnet: subnet})
	w.Declare(blue, heir, green)
	before := w.State()

	w.Remove(blueName, heirName)
	run := w.Run("apply").Expect(0, record.Deleted, blueName, heirName)
	w.ExpectRemoved(before, blueName, heirName)
	w.Run("plan").Expect(0, "").expectFindings()
	run.expectKeptBecause(blueName, front.Ref, "serves a machine that is not the cluster's")
	run.expectKeptBecause(blueName, handedOver, "leads to "+address.Address)
	run.expectKeptBecause(blueName, movedAway, "leads to 192.0.2.9")
	run.expectKeptBecause(blueName, jumpHost.Ref, "no other marker")
	run.expectKeptBecause(heirName, heirloom.Ref, "older than the cluster")
	run.expectKeptBecause(heirName, oldRecord, "older than the cluster")
}

// All subnets are on one router, and each member of a Service names the subnet of its load balancer.
func TestALoadBalancerGoesByWhereItsMembersAreAndWhomItNames(t *testing.T) {
	w := New(t)
	operator, subnet, router := office(w)
	annex := operator.LAN("annex", "10.8.0.0/24")
	operator.Interface(router, annex)
	x := w.Kops("x", stage.Layout{Router: router})
	withPorts(x, x.Subnet, annex)
	y := withPorts(w.Kops("y", stage.Layout{Subnet: annex}), annex)
	node, outside := x.Workers[0].Port, stage.Port{Address: "192.0.2.7", Subnet: x.Subnet}
	var idle stage.LoadBalancer
	stage.Together(
		func() { x.Service(stage.Service{Name: "two-subnets", Subnet: annex, Internal: true}) },
		func() { y.Service(stage.Service{Name: "own-subnet", Subnet: subnet, Internal: true}) },
		func() { y.Service(stage.Service{Name: "lodger", Subnet: x.Subnet, Internal: true}) },
		func() { idle = balancerFor(operator, "kube_service_z_default_idle", x.Subnet) },
		func() { balancerFor(operator, "hybrid", subnet, []stage.Port{node, outside}) },
		func() { balancerFor(operator, "blue-green", subnet, []stage.Port{node}, nil) })
	operator.DependOn(x.WayOut()...)
	w.Declare(x, y)
	w.Run("plan").Expect(0, "").expectFindings(idle.Ref)
	before := w.State()

	w.Remove("x")
	w.Run("apply").Expect(3, record.Blocked, "x")
	w.ExpectRemoved(before, "x")
}

func TestAClusterLeavesASharedLoadBalancerWhosePoolStaysPending(t *testing.T) {
	w := New(t)
	_, subnet, _ := office(w)
	blue := withPorts(w.Kops("blue", stage.Layout{Subnet: subnet}), subnet)
	green := withPorts(w.Kops("green", stage.Layout{Subnet: subnet}), subnet)
	green.Share(blue.Service(stage.Service{Name: "web"}), stage.Service{Name: "mail", Port: 25})
	w.Commit("Be impatient", Fleet("{gracePeriod: 0s, timeout: 2m}"))
	w.Declare(blue, green)
	before := w.State()

	w.Remove("blue")
	w.Run("apply").Expect(0, record.Deleted, "blue")
	w.ExpectRemoved(before, "blue")
}

func TestAStrangersWayThroughTheClustersNetworkBlocksIt(t *testing.T) {
	t.Parallel()
	for name, tie := range map[string]func(w *World, prod *stage.Cluster){
		"another router's uplink": func(w *World, prod *stage.Cluster) {
			operator, _, router := office(w)
			uplink := operator.Uplink(router, prod.Subnet)
			operator.Route(router, "192.0.2.0/24", "10.0.0.1")
			operator.Route(prod.Router, "10.9.0.0/24", uplink.Address)
			operator.DependOn(prod.WayOut()...)
		},
		"another project's subnet on its router": func(w *World, prod *stage.Cluster) {
			other := w.OtherProject()
			theirs := other.As("operator").LAN("theirs", "10.7.0.0/24")
			other.As("operator").ShareWith(theirs.Network, w.ID)
			w.check(other.Err())
			w.As("operator").Interface(prod.Router, theirs)
			w.As("operator").DependOn(prod.Router)
		},
		"a virtual address": func(w *World, prod *stage.Cluster) {
			operator := w.As("operator")
			virtual := operator.Port(stage.PortSpec{Subnet: prod.Subnet})
			w.Pair(operator.Port(stage.PortSpec{Label: stage.Named("db"), Subnet: prod.Subnet}), virtual.Address)
			operator.DependOn(prod.WayOut()...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			prod := w.Kops("prod", stage.Layout{})
			tie(w, prod)
			w.Declare(prod, w.Bystander())
			before := w.State()

			w.Remove("prod")
			w.Run("apply").Expect(3, record.Blocked, "prod")
			w.ExpectRemoved(before, "prod")
			w.ExpectNoRefusals()
		})
	}
}

func TestWhatIsMarkedToKeepOrMayHaveBeenKeptStays(t *testing.T) {
	w := New(t)
	prod := w.OpenShift("prod", stage.Layout{})
	id := prod.Declared.ID
	operator := w.As("operator")
	operator.Tag(prod.Subnet.Network, "unmoor-keep=true")
	operator.DependOn(prod.WayOut()...)
	operator.Image(stage.Label{Name: "golden", Tags: []string{"openshiftClusterID=" + id}, Metadata: map[string]string{"unmoor-keep": "true"}})
	kept := operator.FloatingIP(stage.Label{Description: "Floating IP for Kubernetes external service default/web from cluster " + id}, stage.Port{})
	w.Declare(prod, w.Bystander())
	before := w.State()

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod").expectKeptBecause("prod", kept.Ref, "on purpose")
	w.ExpectRemoved(before, "prod")
}

func TestAKeptPortOutlivesItsServerEvenIfNovaMadeIt(t *testing.T) {
	w := New(t)
	_, subnet, _ := office(w)
	prod := w.Tagged("prod", stage.Layout{Workers: 1, Subnet: subnet})
	var workers []stage.Server
	for _, name := range []string{"prod-worker-2", "prod-worker-3"} {
		server := prod.Builder.Server(stage.ServerSpec{Label: stage.TagLabel(name, "cluster=prod"), Subnet: subnet})
		prod.Builder.Tag(server.Port.Ref, inventory.KeepMark)
		workers = append(workers, server)
	}
	expectOnlyPortOf := func(server stage.Server) {
		t.Helper()
		state := w.State()
		_, serverStays := state[server.Ref]
		if _, portStays := state[server.Port.Ref]; serverStays || !portStays {
			t.Errorf("%s stays: %t, and its port: %t", server.Name, serverStays, portStays)
		}
	}
	w.Write(withNodes(Declaration(prod), "prod-worker-2", "prod-worker-3"), Declaration(w.Bystander()))
	w.Run("apply")

	w.Write(withNodes(Declaration(prod), "prod-worker-2"))
	w.Run("apply").Expect(0, record.Declared, "prod")
	expectOnlyPortOf(workers[1])

	w.Run("apply") // That server may have been the root.
	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod")
	expectOnlyPortOf(workers[0])
}
