package plan

import (
	"fmt"
	"net/netip"
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/decide"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

func serverRef(id string) inventory.Ref { return inventory.Ref{Kind: inventory.Server, ID: id} }

// nodeRemoval is the removal of one machine from a cluster that lives on.
type nodeRemoval struct {
	draft    *draft
	node     spec.Node
	declared *owner.Group
	// cluster is the whole cluster's claims in the cloud.
	cluster *owner.Claims
	server  *inventory.Resource // nil once it has gone
	// ports is the IDs of those that a pass saw on the server while the node was declared.
	ports []string
}

func planNode(p *Planner, d *draft) {
	address, hasCloud := owner.CloudSide.Address(d.spec())
	if !hasCloud {
		d.setState(record.Released, "The cluster has no cloud declared, so there is no machine to delete.")
		return
	}
	if !requireCompleteListings(d, p.groups(), owner.CloudSide, owner.CAPISide) {
		return
	}
	n := &nodeRemoval{draft: d, node: *d.removal.Node, declared: p.declared, cluster: owner.InCloud(d.snapshots[address], d.spec(), p.priorOf(d))}
	if !n.findServer() {
		return
	}
	if n.server == nil && !d.removal.Begun() && predatesRecords(d) {
		d.setState(record.Deleted, "It was removed before unmoor kept a record, and its server has gone.")
		return
	}
	n.rememberAddresses(p.in.Ledger.Clusters[d.removal.Cluster].Nodes)
	own := n.claims()
	if missed := missedRoots(d.removal, owner.BySide{owner.CloudSide: own}); n.server == nil && len(missed) > 0 {
		d.setState(record.Released, "No server has its name, but it was known by "+words.Some(missed)+". That is left alone.")
		return
	}
	d.lookalike = n.lookalike()
	holdIfProtected(d)
	holdIfUnsigned(p, d)
	if n.server != nil {
		n.holdIfBelowMinimum()
		n.holdIfListedElsewhere(p)
		if doubt := d.target.gitNode.Doubt; doubt != "" && !d.removal.Begun() {
			d.hold(record.HoldSlip, "It looks like a slip: "+doubt+". Mend that, or declare the node again.")
		}
		n.holdIfOverwritten()
		holdIfSubjectDiffers(p, d, d.target.gitNode.Origin, d.target.gitNode.Added)
		hasServer := func(name string) bool { return len(n.serversNamed(name)) > 0 }
		holdIfMistyped(d, d.target.gitNode.Added, hasServer, "the same commit added node %s, which has no server")
		if !d.heldFor(record.HoldSibling) {
			holdIfMistyped(d, n.otherSpellings(), hasServer, "node %s has no server, and may mean this one")
		}
	}

	managed := n.planManaged(own)
	decisions := decideWithManagers(d, own, p.policy(d, own.Snapshot), managed.managers())
	for _, m := range managed.managers() {
		if _, obstacle := decisions.Obstacles(m.Takes); obstacle.Stays() && n.server != nil {
			decisions.Overrule(obstacle, n.server)
		}
	}
	steps := sweep(d, decisions, managed.deletes)
	holdIfKeepMisses(d, own)
	holdIfTaggedForOthers(d, n.cluster, decisions.Going(), n.server)
	if n.server != nil && !decisions.Goes(n.server) {
		// A machine that stays keeps its place in the cluster too.
		if decision := decisions.For(n.server); decision.Keep == decide.Keepsake || decision.Keep == decide.Shared {
			d.entries = nil
			d.setState(record.Released, fmt.Sprintf("Server %s stays: %s.", n.server.Name, decision.Why))
		}
		return
	}
	var traffic, rest []*order.Step
	for _, step := range steps {
		if kind := step.Target.Kind; kind == inventory.Member || kind == inventory.Route {
			step.Later = false
			traffic = append(traffic, step)
		} else {
			rest = append(rest, step)
		}
	}
	drain, deregister := n.planDrain()
	leave := n.planEtcd(managed.leavesEtcd, p.in.Targets)
	d.steps = order.Staged(managed.settle, traffic, drain, leave, append(rest, managed.steps...), deregister)
	// Counts of voters and replicas hold only while nothing else changes them.
	d.exclusive = len(managed.settle) > 0 || len(traffic)+len(drain) == 0 && len(leave)+len(managed.steps) > 0
}

// otherCluster names another declared cluster that passes a test, or returns nothing.
func (n *nodeRemoval) otherCluster(test func(spec.ClusterSpec) bool) string {
	for _, cluster := range n.declared.Clusters {
		if cluster.Name != n.draft.removal.Cluster && test(cluster.Spec) {
			return cluster.Name
		}
	}
	return ""
}

// serversNamed returns the cluster's own servers of that name.
func (n *nodeRemoval) serversNamed(name string) []*inventory.Resource {
	return lists.Where(n.cluster.Named(inventory.Server, name), n.cluster.Owns)
}

// findServer finds the one server that is the node. It reports false if that is ambiguous.
func (n *nodeRemoval) findServer() bool {
	d, name := n.draft, n.node.Name
	servers := n.cluster.Named(inventory.Server, name)
	if d.removal.Begun() {
		// Whatever has taken the name since is a new machine.
		servers = n.cluster.Recorded(inventory.Server)
	}
	ours := lists.Where(servers, n.cluster.Owns)
	switch {
	case len(ours) > 1:
		d.refuse(record.HoldAmbiguous, fmt.Sprintf("The cluster has %d servers named %s. Rename those that stay.", len(ours), name))
		return false
	case len(ours) == 0 && len(servers) > 0:
		d.refuse(record.HoldAmbiguous, fmt.Sprintf("Server %s (%s) is not provably the cluster's. Delete or rename it, or declare the node again.", name, servers[0].ID))
		return false
	}
	// Tokens are bound to the roots, so those are settled before any is made.
	checkRoots(d, ours, nil)
	if len(servers) > 1 {
		d.hold(record.HoldAmbiguous, fmt.Sprintf("%d servers are named %s. Approving deletes only %s, which is the cluster's.", len(servers), name, ours[0].ID), ours[0].ID)
	}
	if len(ours) == 1 {
		n.server = ours[0]
	}
	return true
}

// rememberAddresses notes the machine's addresses, by which etcd and pools still know it once it has gone.
func (n *nodeRemoval) rememberAddresses(onRecord []record.NodeRecord) {
	removal := &n.draft.removal
	if n.server != nil {
		removal.Memory.Addresses = n.server.Addresses
	}
	for _, node := range onRecord {
		if !slices.Contains(removal.Placement.Roots, serverRef(node.Server)) {
			continue
		}
		n.ports = node.Ports
		if ip, err := netip.ParseAddr(node.Address); err == nil && len(removal.Memory.Addresses) == 0 {
			removal.Memory.Addresses = []inventory.Address{{IP: ip}}
		}
	}
}

// holdIfListedElsewhere holds a node that another cluster lists, and has no server of its own for.
func (n *nodeRemoval) holdIfListedElsewhere(p *Planner) {
	d, s, name := n.draft, n.cluster.Snapshot, n.node.Name
	if d.heldFor(record.HoldAmbiguous) {
		return
	}
	if other := p.listedAsNode(d, s, name); other != "" {
		d.hold(record.HoldAmbiguous, fmt.Sprintf("Cluster %s lists the node %s too, and has no other server of that name. Approving deletes it.", other, name), n.server.ID)
	}
}

func (n *nodeRemoval) holdIfBelowMinimum() {
	cluster, role := n.draft.spec(), n.node.Role
	serves := func(server *inventory.Resource) bool {
		return !slices.Contains([]inventory.Phase{inventory.Deleting, inventory.SoftDeleted, inventory.Broken}, server.Phase) && !server.Stopped()
	}
	remaining := lists.Where(cluster.Nodes, func(node spec.Node) bool {
		return node.Role == role && slices.ContainsFunc(n.serversNamed(node.Name), serves)
	})
	minimum, set := cluster.Minimum[role]
	if !set {
		minimum = 1
	}
	if len(remaining) < minimum {
		n.draft.hold(record.HoldMinimum, fmt.Sprintf("It would leave %s, and the minimum is %d. Declare it again, or lower minimum.", words.Count(len(remaining), "live "+string(role)+" node"), minimum))
	}
}

// serverID is the ID of the node's server, from the record once that has gone.
func (n *nodeRemoval) serverID() string {
	removal := n.draft.removal
	if n.server != nil {
		return n.server.ID
	}
	if i := slices.IndexFunc(removal.Resources, func(e record.Entry) bool { return e.Kind == inventory.Server }); i >= 0 {
		return removal.Resources[i].ID
	}
	if roots := removal.Placement.Roots; len(roots) > 0 {
		return roots[0].ID
	}
	return ""
}

// addresses is those that the machine has, or had.
func (n *nodeRemoval) addresses() []string {
	return lists.Map(n.draft.removal.Memory.Addresses, func(a inventory.Address) string { return a.IP.String() })
}

func (n *nodeRemoval) atItsAddress(r *inventory.Resource) bool {
	return slices.ContainsFunc(r.IPs(), func(ip string) bool { return slices.Contains(n.addresses(), ip) })
}
