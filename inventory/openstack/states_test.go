package openstack_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
)

func (w *world) servers(n int) []stage.Server {
	lan := w.build.LAN("lan", "10.0.0.0/24")
	servers := make([]stage.Server, n)
	for i := range servers {
		servers[i] = w.build.Server(stage.ServerSpec{Label: stage.Named(fmt.Sprint("s", i)), Subnet: lan})
	}
	return servers
}

func phases(resources []*inventory.Resource) []inventory.Phase {
	var all []inventory.Phase
	for _, r := range resources {
		all = append(all, r.Phase)
	}
	return all
}

func TestMagnumIsNotAskedAgainWhileItDeletes(t *testing.T) {
	t.Parallel()
	onFakeClock(t, cloud.Options{}, func(w *world, sim *cloud.Cloud) {
		root := w.stage.Magnum("magnum", stage.Layout{}).Root
		op := deletion(w.get(w.list(), root))
		w.options.PollWait = 0 // the default suits a real cloud's pace
		w.reconnect()
		sim.SetTiming(cloud.Realistic)
		w.do(op)
		w.same("requests", []string{"container-infra GET 200"}, w.sent(func() { w.do(op) }))
	})
}

func TestASoftDeletedServerStillExists(t *testing.T) {
	t.Parallel()
	w, sim := simWorld(t, cloud.Options{SoftDelete: true})
	w.servers(3)
	servers := w.list().OfKind(inventory.Server)
	w.do(deletion(servers[0]))
	w.do(deletion(servers[1]))
	sim.Settle()
	want := []inventory.Phase{inventory.SoftDeleted, inventory.SoftDeleted, inventory.Ready}
	w.same("polled", want, phases(w.poll(servers...)))
	w.same("polled alone", want[:1], phases(w.poll(servers[0])))
	w.same("listed", want, phases(w.list().OfKind(inventory.Server)))
}

func TestAServerInADownCellIsUnknownAndNeverGone(t *testing.T) {
	t.Parallel()
	for _, microversion := range []int{93, 60} {
		w, sim := simWorld(t, cloud.Options{NovaMicroversion: microversion})
		w.servers(3)
		servers := w.list().OfKind(inventory.Server)
		sim.SetFaults(cloud.Faults{DownCell: []string{servers[0].ID}})
		w.same("unknown", []inventory.Kind{inventory.Server, inventory.Attachment}, w.unknown())
		for _, polled := range [][]*inventory.Resource{servers, servers[:1]} {
			if left, err := w.project.Poll(t.Context(), polled); err == nil {
				t.Errorf("at 2.%d, Poll = %v with no error", microversion, left)
			}
		}
		w.same("servers in other cells", 2, len(w.poll(servers[1:]...)))
	}
}

func TestAnOldNovaIsReadButCannotSpare(t *testing.T) {
	t.Parallel()
	w, _ := simWorld(t, cloud.Options{NovaMicroversion: 60})
	server := w.build.Server(stage.ServerSpec{Label: stage.Named("s"), Subnet: w.build.LAN("lan", "10.0.0.0/24"), Disk: stage.RootVolume})
	g := w.list()
	if sent := w.sent(func() { w.list() }); slices.Contains(sent, "compute GET 406") {
		t.Errorf("the version was sought again: %v", sent)
	}
	done, err := w.project.Do(t.Context(), inventory.Operation{Verb: inventory.Spare, Target: w.get(g, server.Root), Other: w.get(g, server.Ref)})
	if done || err == nil || errors.Is(err, inventory.ErrInUse) {
		t.Errorf("Spare = %v, %v", done, err)
	}
}

func TestAFailedDeleteIsBroken(t *testing.T) {
	t.Parallel()
	w, sim := simWorld(t, cloud.Options{})
	server := w.servers(1)[0]
	refs := []inventory.Ref{server.Ref, w.build.Volume(stage.Named("v")), w.build.LoadBalancer(stage.BalancerSpec{Subnet: server.Port.Subnet}).Ref}
	g := w.list()
	for _, ref := range refs {
		r := w.get(g, ref)
		sim.SetFaults(cloud.Faults{Stalled: []string{r.ID}, FailedDeletes: []string{r.ID}})
		w.do(deletion(r))
		w.same(w.show(r), []inventory.Phase{inventory.Deleting}, phases(w.poll(r)))
		sim.SetFaults(cloud.Faults{FailedDeletes: []string{r.ID}})
		sim.Settle()
		w.same(w.show(r), []inventory.Phase{inventory.Broken}, phases(w.poll(r)))
	}
}

func TestAMagnumClusterWhoseDeleteFailedCanBeDeletedAgain(t *testing.T) {
	t.Parallel()
	w, _ := simWorld(t, cloud.Options{})
	cluster := w.stage.Magnum("magnum", stage.Layout{})
	blocker := w.port("blocker", cluster.Subnet)
	cluster.FailMagnumDelete()
	g := w.expanded()
	root := w.get(g, cluster.Root)
	w.same("phases", []inventory.Phase{inventory.Broken, inventory.Broken}, phases(append(g.OfKind(inventory.Stack)[:1:1], root)))
	if !strings.HasPrefix(root.Status, "DELETE_FAILED: ") {
		t.Errorf("the status %q gives no reason", root.Status)
	}
	w.remove(w.get(g, blocker.Ref))
	w.remove(root)
	w.same("what is left", []string{}, w.remaining())
}

func TestNeutronLBaaSIsTakenApartChildrenFirst(t *testing.T) {
	t.Parallel()
	w, _ := simWorld(t, cloud.Options{NeutronLBaaS: true})
	lan := w.build.LAN("lan", "10.0.0.0/24")
	members := []stage.Port{w.port("node", lan)}
	lb := w.build.LoadBalancer(stage.BalancerSpec{Subnet: lan, Listeners: []stage.Listener{
		{Name: "a", Port: 80, Members: members, Monitor: true}, {Name: "b", Port: 81, Members: members},
	}})
	g := w.expanded()
	w.same("members", 2, len(g.OfKind(inventory.Member)))
	w.same("the VIP port's links", []inventory.Link{{Rel: inventory.PartOf, Ref: lb.Ref}}, w.get(g, lb.VIP.Ref).Links)
	sent := w.sent(func() { w.do(deletion(w.get(g, lb.Ref))) })
	w.same("writes", slices.Repeat([]string{"network DELETE 204"}, 6), slices.DeleteFunc(sent, func(s string) bool { return s == "network GET 200" }))
	w.pollUntil(func(*inventory.Resource) bool { return true }, w.get(g, lb.Ref))
	w.same("what is left", []string{"network lan", "port node", "subnet lan"}, w.remaining())
}

func TestRequestsGrowWithKindsAndNotWithResources(t *testing.T) {
	t.Parallel()
	w, sim := simWorld(t, cloud.Options{Timing: cloud.Instant})
	w.stage.Kops("bare.example", stage.Layout{})
	w.same("requests to list ports and routers", 2, len(w.sent(func() { w.list(inventory.Port, inventory.Router, inventory.RouterInterface, inventory.Route) })))
	w.stage.Reference("prod.example")
	var g *inventory.Graph
	w.same("requests to connect", []string{"identity POST 201"}, w.sent(w.reconnect))
	w.same("requests to list", 27, len(w.sent(func() { g = w.list() })))
	w.same("requests to expand four load balancers", 2+4, len(w.sent(func() { w.project.Expand(t.Context(), g, g.OfKind(inventory.LoadBalancer)) })))
	for _, server := range g.OfKind(inventory.Server)[:5] {
		w.do(deletion(server))
	}
	for _, kind := range []inventory.Kind{inventory.Server, inventory.Volume, inventory.LoadBalancer, inventory.Port, inventory.FloatingIP} {
		w.same("requests to poll every "+string(kind), 1, len(w.sent(func() { w.poll(g.OfKind(kind)...) })))
	}
	if last := sim.Requests()[len(sim.Requests())-1]; !strings.HasPrefix(last.UserAgent, "unmoor ") {
		t.Errorf("the user agent is %q", last.UserAgent)
	}
}
