package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/pools"

	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// edgeCluster loses single machines. Each is called after its role: gw-, cp- or anything else.
type edgeCluster struct {
	*stage.Cluster
	world *World
	// declared is its declaration, but for the nodes.
	declared spec.Cluster
	servers  map[string]stage.Server
	// parts is what should go with each machine.
	parts map[string][]inventory.Ref
}

func (c *edgeCluster) label(name string) stage.Label { return stage.TagLabel(name, "cluster="+c.Name) }

// newEdge is newEdgeNamed for the cluster "edge".
func (w *World) newEdge(prefix string, names ...string) *edgeCluster {
	w.t.Helper()
	return w.newEdgeNamed("edge", prefix, names...)
}

// newEdgeNamed stages machines in a /24 such as 10.0.0, at .10, .100, .101 and so on: the first address is a prefix of the next ten.
func (w *World) newEdgeNamed(cluster, prefix string, names ...string) *edgeCluster {
	w.t.Helper()
	c := &edgeCluster{world: w, servers: map[string]stage.Server{}, parts: map[string][]inventory.Ref{}}
	c.Cluster = w.Tagged(cluster, stage.Layout{CIDR: prefix + ".0/24"})
	c.declared = Declaration(c.Cluster)
	servers, boots := make([]stage.Server, len(names)), make([]func(), len(names))
	for i, name := range names {
		address := fmt.Sprint(prefix, ".", 99+i)
		if i == 0 {
			address = prefix + ".10"
		}
		boots[i] = func() { servers[i] = c.boot(name, address, stage.LocalDisk) }
	}
	stage.Together(boots...)
	c.add(servers...)
	w.check(w.Err())
	return c
}

func (c *edgeCluster) boot(name, address string, disk stage.Disk) stage.Server {
	port := c.Builder.Port(stage.PortSpec{Label: c.label(name), Subnet: c.Subnet, Address: address})
	return c.Builder.Server(stage.ServerSpec{Label: c.label(name), Port: port, Disk: disk})
}

func (c *edgeCluster) add(servers ...stage.Server) {
	for _, server := range servers {
		c.servers[server.Name], c.parts[server.Name] = server, []inventory.Ref{server.Ref, server.Port.Ref, server.Root}
	}
}

// balance puts every machine into the pool of a load balancer.
func (c *edgeCluster) balance() {
	w := c.world
	w.t.Helper()
	listener := stage.Listener{Name: "https", Port: 443}
	for _, server := range c.servers {
		listener.Members = append(listener.Members, server.Port)
	}
	c.Builder.LoadBalancer(stage.BalancerSpec{Label: c.label("edge"), Subnet: c.Subnet, Editable: true, Listeners: []stage.Listener{listener}})
	for name, server := range c.servers {
		c.parts[name] = append(c.parts[name], w.membersAt(server.Port.Address)...)
	}
}

// membersAt returns the members of any staged pool that have that address.
func (w *World) membersAt(address string) (refs []inventory.Ref) {
	w.t.Helper()
	w.check(w.Err())
	for _, thing := range w.Record() {
		if thing.Kind != inventory.Pool {
			continue
		}
		page, err := pools.ListMembers(w.Client(stage.Octavia), thing.ID, nil).AllPages(w.t.Context())
		w.check(err)
		members, err := pools.ExtractMembers(page)
		w.check(err)
		for _, member := range members {
			if member.Address == address {
				refs = append(refs, inventory.Ref{Kind: inventory.Member, ID: member.ID})
			}
		}
	}
	return refs
}

// withNodes returns the declaration with exactly those nodes.
func withNodes(d spec.Cluster, names ...string) spec.Cluster {
	d.Spec.Nodes = []spec.Node{}
	for _, name := range names {
		node := spec.Node{Name: name, Role: spec.Worker}
		if strings.HasPrefix(name, "gw-") {
			node.Role = spec.Gateway
		} else if strings.HasPrefix(name, "cp-") || strings.Contains(name, "-control-plane-") || strings.Contains(name, "-master-") {
			node.Role = spec.ControlPlane
		}
		d.Spec.Nodes = append(d.Spec.Nodes, node)
	}
	return d
}

// list commits the declaration with exactly those nodes.
func (c *edgeCluster) list(names ...string) {
	c.world.t.Helper()
	c.world.Write(withNodes(c.declared, names...))
}

// expectRetired checks that the project differs by those machines alone.
func (c *edgeCluster) expectRetired(before stage.State, names ...string) {
	c.world.t.Helper()
	var gone []inventory.Ref
	for _, name := range names {
		gone = append(gone, c.parts[name]...)
	}
	c.world.ExpectState(stateWithout(before, gone...))
}

func stateWithout(before stage.State, gone ...inventory.Ref) stage.State {
	after := stage.State{}
	for ref, item := range before {
		links := item.Links
		item.Links = nil
		for _, link := range links {
			if !slices.Contains(gone, link) {
				item.Links = append(item.Links, link)
			}
		}
		if !slices.Contains(gone, ref) {
			after[ref] = item
		}
	}
	return after
}

// expectNodes checks that the report has a removal in that state for each of a cluster's nodes, and no other.
func (r Result) expectNodes(cluster string, state record.State, names ...string) []record.Removal {
	r.world.t.Helper()
	removals := r.Cluster(cluster).Removals
	var got []string
	for _, removal := range removals {
		if got = append(got, removal.Node.Name); removal.State != state {
			r.world.t.Errorf("%s is %s, want %s: %s", removal.Subject(), removal.State, state, removal.Summary)
		}
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(names))) {
		r.world.t.Fatalf("the report has removals of %q, want %q", got, names)
	}
	return removals
}

// guardedPod registers a machine as a Node, with a pod that a budget protects. The hub plays the cluster's own API.
func (c *edgeCluster) guardedPod(node string) {
	w, ctx := c.world, c.world.t.Context()
	w.t.Helper()
	c.declared.Spec.Context = HubContext
	w.check(w.Hub.AddNode(ctx, hubstage.Node{Name: node, ServerID: c.servers[node].ID}))
	w.check(w.Hub.AddPod(ctx, hubstage.Pod{Namespace: node, Name: "database", Node: node, App: "database", Controller: hubstage.ReplicaSet}))
	w.check(w.Hub.AddPod(ctx, hubstage.Pod{Namespace: node, Name: "logs", Node: node, App: "logs", Controller: hubstage.DaemonSet}))
	w.check(w.Hub.SetBudget(ctx, node, "database", 0))
	w.check(w.Hub.PlayKubelet(node))
}

func (w *World) cordoned(node string) bool {
	w.t.Helper()
	live, err := w.Hub.Get(w.t.Context(), hubstage.Key{Kind: hubstage.KubeNode, Name: node})
	w.check(err)
	nodeSpec, _ := live.Object["spec"].(hubstage.Fields)
	return nodeSpec["unschedulable"] == true
}

func TestABudgetStopsTheDrainAndTheServerStays(t *testing.T) {
	w := New(t)
	node := lab.Unique("worker")
	c := w.newEdge("10.0.0", node)
	c.declared.Spec.Minimum = map[spec.Role]int{spec.Worker: 0}
	c.guardedPod(node)
	c.list(node)
	before := w.State()
	c.list()

	// The timeout grows until a pass has had the time to begin the drain, however busy the machine is.
	for timeout := 2 * time.Second; ; timeout *= 2 {
		w.Commit("Set the timeout", Fleet(fmt.Sprintf("{gracePeriod: 0s, timeout: %s}", timeout)))
		run := w.Run("apply")
		if strings.Contains(run.Stdout, "pods are in the way") || timeout > time.Minute {
			summary := run.Expect(1, record.Failed, "edge").Cluster("edge").Summary
			if !strings.Contains(summary, node+"/database") || strings.Contains(summary, node+"/logs") {
				t.Errorf("the summary does not name just the pod in the way: %s", summary)
			}
			break
		}
	}
	w.ExpectState(before)
	if !w.cordoned(node) || !slices.Contains(w.OnHub(node), "Pod "+node+"/database") {
		t.Errorf("want the node cordoned and its pod running, but there is %q", w.OnHub(node))
	}

	w.check(w.Hub.SetBudget(t.Context(), node, "database", 1))
	w.Commit("Restore the timeout", Fleet(Eager))
	w.Run("apply").Expect(0, record.Declared, "edge").expectNodes("edge", record.Deleted, node)
	w.awaitOnHub(node, "gone Pod @/database", "gone Node @")
	c.expectRetired(before, node)
}

func TestANodeGoesThoughItsMemberIsInAPoolThatStaysPending(t *testing.T) {
	w := New(t)
	c := w.newEdge("10.0.0", "worker-1", "worker-2")
	leaving := c.servers["worker-2"]
	listener := stage.Listener{Name: "https", Port: 443, Members: []stage.Port{c.servers["worker-1"].Port, leaving.Port}}
	c.Builder.LoadBalancer(stage.BalancerSpec{Label: c.label("edge"), Subnet: c.Subnet, Listeners: []stage.Listener{listener}})
	member := w.membersAt(leaving.Port.Address)[0]
	c.list("worker-1", "worker-2")
	before := w.State()

	c.list("worker-1")
	run := w.Run("apply").Expect(0, record.Declared, "edge")
	run.expectNodes("edge", record.Deleted, "worker-2")
	run.ExpectAction("edge", record.ActionKeep, member)
	c.expectRetired(before, "worker-2")
	w.ExpectNoRefusals()
}

func serversNamed(state stage.State, part string) (refs []inventory.Ref, names []string) {
	for ref, item := range state {
		if ref.Kind == inventory.Server && strings.Contains(item.Name, part) {
			refs = append(refs, ref)
		}
	}
	slices.SortFunc(refs, func(a, b inventory.Ref) int { return strings.Compare(state[a].Name, state[b].Name) })
	for _, ref := range refs {
		names = append(names, state[ref].Name)
	}
	return refs, names
}

// Left to itself, Magnum would take the last worker.
func TestMagnumLosesExactlyTheNamedWorker(t *testing.T) {
	w := New(t)
	d := Declaration(w.Magnum("prod", stage.Layout{Workers: 2}))
	before := w.State()
	workers, names := serversNamed(before, "-node-")
	w.Write(withNodes(d, names...))
	w.Write(withNodes(d, names[1]))

	run := w.Run("apply").Expect(0, record.Declared, "prod")
	run.expectNodes("prod", record.Deleted, names[0])
	all, _ := serversNamed(before, "")
	if left, names := serversNamed(w.State(), ""); !slices.Equal(left, slices.DeleteFunc(all, func(ref inventory.Ref) bool { return ref == workers[0] })) {
		t.Errorf("the servers left are %q", names)
	}
	if writes := w.Writes(); len(writes) != 1 || !strings.HasSuffix(writes[0].Path, "/actions/resize") {
		t.Errorf("the writes are %v, want one resize", writes)
	}
}
