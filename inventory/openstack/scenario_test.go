package openstack_test

import (
	"errors"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/pools"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/rbacpolicies"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/inventory/openstack"
	"unmoor.dev/unmoor/reconcile/live"
)

var _ live.System = (*openstack.Project)(nil)

func (w *world) port(name string, subnet stage.Subnet, groups ...inventory.Ref) stage.Port {
	return w.build.Port(stage.PortSpec{Label: stage.Named(name), Subnet: subnet, Groups: groups})
}

func addressOf(p stage.Port) []inventory.Address {
	return []inventory.Address{{IP: netip.MustParseAddr(p.Address), Subnet: p.Subnet.ID}}
}

func (w *world) refused(want error, op inventory.Operation) {
	w.Helper()
	if done, err := w.project.Do(w.Context(), op); done || !errors.Is(err, want) {
		w.Errorf("%s %s = %v, %v; want %v", op.Verb, w.show(op.Target), done, err, want)
	}
}

func deletion(r *inventory.Resource) inventory.Operation {
	return inventory.Operation{Verb: inventory.Delete, Target: r}
}

func TestNetworkingIsLinkedAndCanBeTakenApart(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	b := w.build
	lan, other := b.LAN("lan", "10.0.0.0/24"), b.LAN("other", "10.1.0.0/24")
	router := b.Router(stage.TagLabel("out", "a", "k=v w"))
	w.labels[b.Interface(router, lan).ID], w.labels[b.Interface(router, other).ID] = "lan", "other"
	nodes, masters := b.SecurityGroup(stage.Named("nodes")), b.SecurityGroup(stage.Named("masters"))
	b.Allow(nodes, masters, 22)
	b.Allow(nodes, nodes, 23)
	node, sub := w.port("node", lan, nodes), w.port("sub", other, nodes)
	b.Trunk(stage.Named("trunk"), node, sub)
	b.Route(router, "100.64.0.0/24", node.Address)
	nobody := "10.1.0.250"
	if sub.Address == nobody { // Neutron picks addresses at random.
		nobody = "10.1.0.251"
	}
	b.Route(router, "100.64.1.0/24", nobody)
	w.labels[router.ID+"/100.64.0.0/24/"+node.Address], w.labels[router.ID+"/100.64.1.0/24/"+nobody] = "pods", "stale"
	bound := b.FloatingIP(stage.Label{Description: "for node"}, node)
	forwarded, spare := b.FloatingIP(stage.Label{}, stage.Port{}), b.FloatingIP(stage.Label{}, stage.Port{})
	w.labels[bound.ID], w.labels[forwarded.ID], w.labels[spare.ID] = "bound", "forwarded", "spare"
	w.labels[b.PortForwarding(forwarded, sub, 22).ID] = "ssh"

	g := w.list()
	w.same("links", []string{
		"floating-ip bound points-at port node", "floating-ip bound uses router out", "floating-ip bound uses router-interface lan",
		"port-forwarding ssh uses floating-ip forwarded", "port-forwarding ssh points-at port sub",
		"port-forwarding ssh uses router out", "port-forwarding ssh uses router-interface other",
		"port node uses network lan", "port node uses subnet lan", "port node uses security-group nodes",
		"port sub uses network other", "port sub uses subnet other", "port sub uses security-group nodes",
		"route pods part-of router out", "route pods uses router-interface lan", "route pods points-at port node",
		"route stale part-of router out", "route stale uses router-interface other",
		"router-interface lan uses router out", "router-interface lan uses subnet lan",
		"router-interface other uses router out", "router-interface other uses subnet other",
		"security-group nodes refers security-group masters",
		"security-group-rule ingress rule of nodes part-of security-group masters",
		"subnet lan part-of network lan", "subnet other part-of network other",
		"trunk trunk uses port node", "trunk trunk uses port sub",
	}, w.linksOf(g))
	w.same("the trunk's parent", node.ID, g.OfKind(inventory.Trunk)[0].Parent)
	w.same("the port's address", addressOf(node), w.get(g, node.Ref).Addresses)
	ip := w.get(g, bound.Ref)
	w.same("the floating IP", []string{bound.Address, "for node"}, []string{ip.Label(), ip.Description})
	if age := time.Since(ip.Created); age < -time.Minute || age > time.Hour {
		t.Errorf("the floating IP was created at %v", ip.Created)
	}

	for range 2 {
		w.do(inventory.Operation{Verb: inventory.Mark, Target: w.get(g, router), Tag: "b=c?d"})
		w.do(inventory.Operation{Verb: inventory.Untag, Target: w.get(g, router), Tag: "k=v w"})
	}
	w.same("tags", []string{"a", "b=c?d"}, w.get(w.list(inventory.Router), router).Tags)

	for _, held := range []inventory.Ref{lan.Network, router, nodes, node.Ref} {
		w.refused(inventory.ErrInUse, deletion(w.get(g, held)))
	}
	for _, kind := range []inventory.Kind{
		inventory.PortForwarding, inventory.FloatingIP, inventory.Route, inventory.RouterInterface, inventory.Router,
		inventory.Trunk, inventory.Port, inventory.SecurityGroup, inventory.Subnet, inventory.Network,
	} {
		w.remove(ownOfKind(g, kind)...)
	}
	w.same("what is left", []string{}, w.remaining())
}

func TestServersAndVolumesAreLinkedAndASparedVolumeSurvives(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	b := w.build
	lan := b.LAN("lan", "10.0.0.0/24")
	port := w.port("pet", lan)
	b.Trunk(stage.Named("trunk"), port)
	var pet, plain stage.Server
	stage.Together(
		func() {
			pet = b.Server(stage.ServerSpec{Label: stage.TagLabel("pet", "k=v"), Port: port, Group: b.ServerGroup("pets"), KeyPair: b.KeyPair("my key"), Disk: stage.RootVolume})
		},
		func() { plain = b.Server(stage.ServerSpec{Label: stage.Named("plain"), Subnet: lan}) },
	)
	data := b.Volume(stage.Label{Name: "data", Metadata: map[string]string{"a": "b"}})
	b.Attach(data, pet)
	b.VolumeSnapshot(stage.Named("copy"), data)
	b.Lock(plain)
	w.labels[pet.Root.ID], w.labels[plain.Port.ID] = "root", "plain"

	g := w.list()
	w.same("links", []string{
		"server pet boots-from volume root", "server pet uses volume data", "volume root dies-with server pet",
		"server pet refers key-pair my key", "server pet refers server-group pets",
		"server pet uses port pet", "server pet uses trunk trunk", "server plain uses port plain",
		"snapshot copy uses volume data",
	}, w.linksOf(g, inventory.Server, inventory.Volume, inventory.Snapshot))
	server := w.get(g, pet.Ref)
	w.same("metadata", map[string]string{"k": "v"}, server.Metadata)
	w.same("tags", []string{"k=v"}, server.Tags)
	w.same("addresses", addressOf(port), server.Addresses)
	if server.Size.Cores == 0 || server.Size.MemoryMB == 0 || server.Created.IsZero() || w.get(g, data).Size.StorageGB != 1 || w.get(g, data).Created.IsZero() {
		t.Errorf("sizes or times are missing from %+v or %+v", server, w.get(g, data))
	}
	w.same("phases", []inventory.Phase{inventory.Ready, inventory.Locked, inventory.Ready}, []inventory.Phase{server.Phase, w.get(g, plain.Ref).Phase, w.get(g, data).Phase})
	for _, listed := range []*inventory.Graph{g, w.list(inventory.Volume)} {
		w.same("a volume's own links", []inventory.Link{{Rel: inventory.Uses, Ref: pet.Ref, Inbound: true}}, w.get(listed, data).Links)
	}

	w.refused(inventory.ErrInUse, deletion(w.get(g, data)))
	w.refused(inventory.ErrInUse, deletion(w.get(g, plain.Ref)))
	b.Unlock(plain)
	w.do(inventory.Operation{Verb: inventory.Mark, Target: w.get(g, data), Tag: "c=d=e"})
	spare := inventory.Operation{Verb: inventory.Spare, Target: w.get(g, pet.Root), Other: server}
	w.do(spare)
	w.remove(g.OfKind(inventory.ServerGroup)...) // while it has a member
	w.remove(g.OfKind(inventory.KeyPair)...)
	w.remove(g.OfKind(inventory.Server)...)
	w.do(spare)

	w.pollUntil(func(r *inventory.Resource) bool { return r.Status != "available" }, g.OfKind(inventory.Volume)...)
	w.same("metadata", map[string]string{"a": "b", "c": "d=e"}, w.get(w.list(inventory.Volume), data).Metadata)
	w.refused(inventory.ErrInUse, deletion(w.get(g, data))) // its snapshot is never taken with it
	w.remove(g.OfKind(inventory.Snapshot)...)
	w.remove(g.OfKind(inventory.Volume)...)
	w.same("what is left", []string{"network lan", "port pet", "subnet lan", "trunk trunk"}, w.remaining())
}

func TestLoadBalancersAreLinkedAndChangedOneStepAtATime(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	b := w.build
	lan, twin := b.LAN("lan", "10.0.0.0/24"), b.LAN("twin", "10.0.0.0/24")
	node := b.Port(stage.PortSpec{Label: stage.Named("node"), Subnet: lan, Address: "10.0.0.200"})
	b.Port(stage.PortSpec{Label: stage.Named("same address"), Subnet: twin, Address: "10.0.0.200"})
	supplied := w.port("supplied", twin)
	octavia := w.stage.Client(stage.Octavia)
	bare := must(loadbalancers.Create(t.Context(), octavia, loadbalancers.CreateOpts{Name: "bare", VipPortID: supplied.ID}).Extract())(t)
	lb := b.LoadBalancer(stage.BalancerSpec{Label: stage.TagLabel("shared", "ours", "theirs"), Subnet: lan})
	b.Listen(lb, stage.Listener{Name: "a", Port: 80, Tags: []string{"ours"}, Members: []stage.Port{node}, Monitor: true})
	b.Listen(lb, stage.Listener{Name: "b", Port: 81})
	w.labels[lb.VIP.ID], w.labels[supplied.ID] = "vip", "supplied"
	emptyPool := w.expanded().Named(inventory.Pool, "b")[0]
	must(pools.CreateMember(t.Context(), octavia, emptyPool.ID, pools.CreateMemberOpts{Name: "no subnet", Address: node.Address, ProtocolPort: 81}).Extract())(t)
	w.pollUntil(func(r *inventory.Resource) bool { return r.Phase != inventory.Ready }, w.list().OfKind(inventory.LoadBalancer)...)

	bareRef := inventory.Ref{Kind: inventory.LoadBalancer, ID: bare.ID}
	g := w.list()
	w.same("shallow", []bool{true, false}, []bool{w.get(g, lb.Ref).Shallow, w.get(g, bareRef).Shallow})
	g = w.expanded()
	w.same("links", []string{
		"load-balancer shared uses network lan", "load-balancer shared uses subnet lan",
		"load-balancer bare uses network twin", "load-balancer bare uses subnet twin", "load-balancer bare uses port supplied",
		"listener a part-of load-balancer shared", "listener a refers pool a", "pool a part-of load-balancer shared",
		"listener b part-of load-balancer shared", "listener b refers pool b", "pool b part-of load-balancer shared",
		"member member-0 part-of pool a", "member member-0 points-at port node", "member member-0 uses subnet lan",
		"member no subnet part-of pool b", "member no subnet points-at port node",
	}, w.linksOf(g, inventory.LoadBalancer, inventory.Listener, inventory.Pool, inventory.Member))
	vip := w.get(g, lb.VIP.Ref)
	w.same("the VIP port's links", []inventory.Link{{Rel: inventory.PartOf, Ref: lb.Ref}}, slices.DeleteFunc(slices.Clone(vip.Links), isToGroup))
	w.same("the VIP port holds its security group", true, slices.ContainsFunc(vip.Links, isToGroup))
	w.same("the VIP", addressOf(lb.VIP), w.get(g, lb.Ref).Addresses)
	w.same("the listener's tags", []string{"ours"}, g.Named(inventory.Listener, "a")[0].Tags)

	var steps []func()
	for _, op := range []inventory.Operation{
		deletion(g.Named(inventory.Listener, "a")[0]), deletion(g.Named(inventory.Pool, "a")[0]), deletion(g.Named(inventory.Member, "no subnet")[0]),
		{Verb: inventory.Untag, Target: w.get(g, lb.Ref), Tag: "ours"},
	} {
		steps = append(steps, func() {
			if done, err := w.project.Do(t.Context(), op); !done || err != nil {
				t.Errorf("%s %s = %v, %v", op.Verb, w.show(op.Target), done, err)
			}
		})
	}
	if sent := w.sent(func() { stage.Together(steps...) }); slices.Contains(sent, "load-balancer DELETE 409") || slices.Contains(sent, "load-balancer PUT 409") {
		t.Errorf("changes were refused: %v", sent)
	}
	g = w.expanded()
	w.same("links afterwards", []string{"listener b part-of load-balancer shared", "listener b refers pool b", "pool b part-of load-balancer shared"},
		w.linksOf(g, inventory.Listener, inventory.Pool, inventory.Member))
	w.same("tags", []string{"theirs"}, w.get(g, lb.Ref).Tags)
	w.do(inventory.Operation{Verb: inventory.Untag, Target: w.get(g, lb.Ref), Tag: "theirs"})
	w.same("tags", []string{}, w.get(w.list(inventory.LoadBalancer), lb.Ref).Tags)

	w.remove(g.OfKind(inventory.LoadBalancer)...)
	w.same("what is left", []string{"network lan", "network twin", "port node", "port same address", "port supplied", "subnet lan", "subnet twin"}, w.remaining())
}

func TestRecordsSecretsAndImages(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	b := w.build
	domain := w.stage.ID + ".example"
	zone := b.Zone(domain)
	api := b.RecordSet(zone, "api."+domain, "192.0.2.7")
	b.RecordSet(zone, "www."+domain, "192.0.2.8")
	b.Secret("certificate")
	image := b.Image(stage.TagLabel("rhcos", "k=v"))

	w.same("the project", []string{"image rhcos", "record-set api." + domain + ".", "record-set www." + domain + ".", "secret certificate"}, w.remaining())
	g := w.list()
	record := w.get(g, api)
	w.same("the record", []string{"A", string(zone)}, []string{record.Status, record.Parent})
	w.same("its address", []inventory.Address{{IP: netip.MustParseAddr("192.0.2.7")}}, record.Addresses)
	w.same("tags", []string{"k=v"}, w.get(g, image).Tags)
	for _, kind := range []inventory.Kind{inventory.RecordSet, inventory.Secret, inventory.Image} {
		w.remove(g.OfKind(kind)...)
	}
	w.same("what is left", []string{}, w.remaining())
}

func TestAStackMakesWhatItsDeleteTakesAndRetainsTheRest(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	borrowed := w.build.SecurityGroup(stage.Named("borrowed"))
	cluster := w.stage.Stack("stack", stage.StackLayout{Workers: 1, Volume: true, Retained: true, External: borrowed})

	g := w.expanded()
	stack := w.get(g, cluster.Root)
	w.same("stacks", 1, len(g.OfKind(inventory.Stack)))
	var made, retained []string
	for _, e := range g.Out(stack) {
		if e.Rel == inventory.Made {
			made = append(made, string(e.Other.Kind))
		} else {
			retained = append(retained, w.show(e.Other))
		}
	}
	w.same("made", []string{"network", "subnet", "router", "router-interface", "security-group", "port", "server", "volume"}, made)
	w.remove(stack)
	w.same("retained", w.remaining(), retained)
	w.same("how many are retained", 2, len(retained))

	stack.Links, stack.Shallow = nil, true
	gone := w.whole(w.project.Expand(t.Context(), g, []*inventory.Resource{stack})).Resources
	if len(gone) != 1 || gone[0].Shallow || len(gone[0].Links) > 0 {
		t.Errorf("a deleted stack expands to %+v", gone)
	}
}

func TestAMagnumClusterLeadsToAllItMadeAndLosesTheNamedWorker(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	cluster := w.stage.Magnum("magnum", stage.Layout{Workers: 2})

	g := w.expanded()
	root := w.get(g, cluster.Root)
	stacks := g.Objects(root, inventory.Made, inventory.Stack)
	if len(stacks) != 1 || stacks[0].ID != root.Magnum.StackID || root.Magnum.NodeCount != 2 {
		t.Fatalf("cluster %+v made stacks %v", root.Magnum, stacks)
	}
	w.same("the stack's metadata", map[string]string{"cluster_uuid": root.ID}, stacks[0].Metadata)
	var workers *inventory.Resource
	for _, r := range g.All() {
		explained := slices.ContainsFunc(g.In(r), func(e inventory.Edge) bool { return e.Rel == inventory.Made }) ||
			slices.ContainsFunc(g.Out(r), func(e inventory.Edge) bool { return e.Rel == inventory.PartOf })
		// Magnum keeps its certificates in Barbican, and removes them itself.
		if !explained && !r.Foreign && r != root && r.Name != "default" && r.Kind != inventory.Secret && r.Kind != inventory.ApplicationCredential {
			t.Errorf("nothing made %s", w.show(r))
		}
		if r.Kind == inventory.NodeGroup && r.Magnum.Role == "worker" {
			workers = r
		}
	}
	if workers == nil || workers.Parent != root.ID || workers.Magnum.NodeCount != 2 {
		t.Fatalf("the workers' group is %+v", workers)
	}

	// The first worker, since Magnum left to itself takes the last.
	shrink := inventory.Operation{Verb: inventory.Shrink, Target: workers, Other: w.get(g, cluster.Workers[0].Ref), Count: 0}
	w.refused(inventory.ErrInUse, shrink)
	shrink.Count = 1
	for range 2 { // it can be repeated
		if w.do(shrink) {
			t.Error("a resize is done at once")
		}
	}
	w.pollUntil(func(r *inventory.Resource) bool { return r.Phase != inventory.Ready }, workers)
	var servers []string
	for _, s := range w.list(inventory.Server).OfKind(inventory.Server) {
		servers = append(servers, s.ID)
	}
	w.same("servers", []string{cluster.ControlPlane[0].ID, cluster.Workers[1].ID}, servers)

	w.remove(root)
	w.same("what is left", []string{}, w.remaining())
}

func TestAnAdministratorSeesOfOthersOnlyWhatTouchesTheProject(t *testing.T) {
	t.Parallel()
	w, neighbour := newWorlds(t)
	lan := w.build.LAN("lan", "10.0.0.0/24")
	must(rbacpolicies.Create(t.Context(), w.stage.Client(stage.Neutron), rbacpolicies.CreateOpts{
		Action: rbacpolicies.ActionAccessShared, ObjectType: "network", ObjectID: lan.Network.ID, TargetTenant: neighbour.stage.ID,
	}).Extract())(t)
	lb := w.build.LoadBalancer(stage.BalancerSpec{Label: stage.Named("ours"), Subnet: lan})
	guest := neighbour.port("guest", lan)
	theirs := neighbour.stage.Stack("theirs", stage.StackLayout{API: true, Volume: true})
	neighbour.port("at home", theirs.Subnet)
	neighbour.build.FloatingIP(stage.Label{}, stage.Port{})
	if !neighbour.get(neighbour.list(), lan.Ref).Foreign {
		t.Error("a borrowed subnet is not foreign")
	}

	w.labels[lb.VIP.ID] = "vip"
	w.same("the project's own", []string{"load-balancer ours", "network lan", "port vip", "subnet lan", "rbac-policy access_as_shared for " + neighbour.stage.ID}, w.remaining())
	g := w.list()
	var strangers []string
	for _, r := range g.All() {
		amphoras := slices.Contains(r.Links, inventory.Link{Rel: inventory.PartOf, Ref: lb.Ref})
		if r.Foreign && r.Kind != inventory.Network && r.Kind != inventory.Subnet && !amphoras {
			strangers = append(strangers, w.show(r))
		}
	}
	w.same("other projects'", []string{"port guest"}, strangers)
	w.same("requests to write to what is foreign", []string{}, w.sent(func() {
		w.refused(inventory.ErrForbidden, deletion(w.get(g, guest.Ref)))
		w.refused(inventory.ErrForbidden, inventory.Operation{Verb: inventory.Mark, Target: w.get(g, theirs.Subnet.Ref), Tag: "a"})
	}))
	w.remove(w.get(g, lb.Ref))
}

func isToGroup(link inventory.Link) bool {
	return link.Rel == inventory.Uses && link.Kind == inventory.SecurityGroup
}
