package reconcile

import . "unmoor.dev/unmoor/reconcile/record"
import "unmoor.dev/unmoor/internal/words"

import (
	"fmt"
	"net/netip"
	"slices"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

func serverRef(id string) inventory.Ref { return inventory.Ref{Kind: inventory.Server, ID: id} }

// retirement is the removal of one machine from a cluster that lives on.
type retirement struct {
	*draft
	cluster *estate
	server  *inventory.Resource // nil once it has gone
}

func (d *draft) planNode() {
	c := d.target.spec()
	if c.OpenStack == nil {
		d.close(Released, "The cluster has no cloud declared, so there is no machine to delete.")
		return
	}
	if !d.whole(cloudSide, capiSide) {
		return
	}
	address, _ := cloudSide.address(c)
	r := &retirement{draft: d, cluster: attributeCloud(d.world[address], c, pastOf(d.record))}
	if !r.identify() {
		return
	}
	if r.server == nil && !d.started() && d.predatesRecords() {
		d.close(Deleted, "It was removed before unmoor kept a record, and its server has gone.")
		return
	}
	r.rememberAddresses()
	own := r.estate()
	d.holdIfProtected()
	r.holdIfNeeded()

	managed := r.planManaged(own)
	v := d.judgeWithManagers(own, r.policy(own.picture), managed.managers)
	if _, obstacle := v.obstacles(managed.takes()); obstacle.cause != goes && r.server != nil {
		v.fates[r.server.Ref] = obstacle
	}
	s := d.sweep(v, managed.deletes)
	if r.server != nil && !v.going(r.server) {
		// A machine that stays keeps its place in the cluster too.
		if f := v.fates[r.server.Ref]; f.cause == keepsake || f.cause == shared {
			d.entries = nil
			d.close(Released, fmt.Sprintf("Server %s stays: %s.", r.server.Name, f.reason))
		}
		return
	}
	var traffic, rest []*Step
	for _, step := range s.steps {
		if kind := step.Target.Kind; kind == inventory.Member || kind == inventory.Route {
			step.Later = false
			traffic = append(traffic, step)
		} else {
			rest = append(rest, step)
		}
	}
	drain, deregister := r.planDrain()
	leave := r.planEtcd(managed.leavesEtcd)
	d.steps = staged(managed.settle, traffic, drain, leave, append(rest, managed.steps...), deregister)
	// Counts of voters and replicas hold only while nothing else changes them.
	d.exclusive = len(managed.settle) > 0 || len(traffic)+len(drain) == 0 && len(leave)+len(managed.steps) > 0
}

// identify finds the one server that is the node.
func (r *retirement) identify() bool {
	name := r.record.Node.Name
	servers := r.cluster.Named(inventory.Server, name)
	if recorded := r.cluster.recorded(inventory.Server); r.started() {
		// Whatever has taken the name since is a new machine.
		servers = recorded
	}
	ours := where(servers, r.cluster.owns)
	switch {
	case len(ours) > 1:
		r.refuse(HoldAmbiguous, fmt.Sprintf("The cluster has %d servers named %s. Rename those that stay.", len(ours), name))
		return false
	case len(ours) == 0 && len(servers) > 0:
		r.refuse(HoldAmbiguous, fmt.Sprintf("Server %s (%s) is not provably the cluster's. Delete or rename it, or declare the node again.", name, servers[0].ID))
		return false
	}
	// Tokens are bound to the roots, so those are settled before any is made.
	r.checkRoots(ours)
	if len(servers) > 1 {
		r.hold(HoldAmbiguous, fmt.Sprintf("%d servers are named %s. Approving deletes only %s, which is the cluster's.", len(servers), name, ours[0].ID), ours[0].ID)
	}
	if len(ours) == 1 {
		r.server = ours[0]
	}
	return true
}

// estate narrows the cluster's claims to those that hang off the node.
func (r *retirement) estate() *estate {
	e := newEstate(r.cluster.picture, r.cluster.past)
	var take func(res *inventory.Resource)
	take = func(res *inventory.Resource) {
		original := r.cluster.byRef[res.Ref]
		if original == nil || e.byRef[res.Ref] != nil || original.tenure == borrowed {
			return
		}
		c := e.claim(res, original.tenure, original.why)
		c.provided, c.doubt, c.anchors, c.mark = original.provided, original.doubt, original.anchors, original.mark
		if res.Kind == inventory.Member {
			c.why = "sends traffic to the node"
		}
		// A manager deletes the disks that it made for the machine. Elsewhere they may be meant for its successor.
		if res.Kind == inventory.Volume && c.tenure == made && r.server != nil && (!c.provided || !r.isManaged()) &&
			!slices.Contains(e.Objects(r.server, inventory.BootsFrom, inventory.Volume), res) {
			c.tenure, c.why = data, "is a data volume attached to the node"
		}
		if isClaimVolume(res) && r.target.spec().Context != "" {
			c.tenure, c.why = retained, "belongs to a claim whose pod moves to another node"
		}
		for _, next := range hangingOff(e.picture, res) {
			take(next)
		}
	}
	if r.server != nil {
		take(r.server)
	}
	for _, res := range r.strandedAtAddress() {
		take(res)
	}
	for _, entry := range r.record.Resources {
		res := e.Get(entry.Ref)
		if res != nil && r.started() && e.past.planned(res) && !slices.ContainsFunc(e.In(res), func(edge inventory.Edge) bool {
			return edge.Other.Kind == inventory.Server && edge.Other != r.server
		}) {
			take(res)
		}
	}
	return e
}

// rememberAddresses notes the machine's addresses, by which it is still known to etcd and to pools once it has died.
func (r *retirement) rememberAddresses() {
	if r.server != nil {
		r.record.Memory.Addresses = r.server.Addresses
	}
	for _, node := range r.ledger.Clusters[r.record.Cluster].Nodes {
		ip, err := netip.ParseAddr(node.Address)
		if err == nil && len(r.record.Memory.Addresses) == 0 && slices.Contains(r.record.Placement.Roots, serverRef(node.Server)) {
			r.record.Memory.Addresses = []inventory.Address{{IP: ip}}
		}
	}
}

// strandedAtAddress returns the cluster's unbound ports, and the members that lead nowhere, at the address of a server that has gone.
func (r *retirement) strandedAtAddress() []*inventory.Resource {
	_, addresses := r.machine()
	return where(r.cluster.owned(inventory.Port, inventory.Member), func(res *inventory.Resource) bool {
		if r.server != nil || !hasAddress(res, addresses) {
			return false
		}
		if res.Kind == inventory.Member {
			return len(r.cluster.Objects(res, inventory.PointsAt, inventory.Port)) == 0
		}
		// A newer port is the next machine's.
		return r.cluster.unbound(res) && r.cluster.balancerBehind(res) == nil && !res.Created.After(r.record.Commit.Date)
	})
}

func hasAddress(r *inventory.Resource, addresses []string) bool {
	return slices.ContainsFunc(r.Addresses, func(a inventory.Address) bool { return slices.Contains(addresses, a.IP.String()) })
}

func hangingOff(p *picture, r *inventory.Resource) []*inventory.Resource {
	var next []*inventory.Resource
	for _, edge := range p.Out(r) {
		if (r.Kind == inventory.Server || r.Kind == inventory.Trunk) && (edge.Rel == inventory.Uses || edge.Rel == inventory.BootsFrom) {
			next = append(next, edge.Other)
		}
	}
	for _, edge := range p.In(r) {
		if edge.Rel == inventory.PointsAt || edge.Other.Kind == inventory.Snapshot || edge.Other.Kind == inventory.Trunk && edge.Other.Parent == r.ID {
			next = append(next, edge.Other)
		}
	}
	return next
}

// holdIfNeeded keeps a role from dropping below its minimum, and catches a mistyped name.
func (r *retirement) holdIfNeeded() {
	if r.server == nil {
		return
	}
	c, role := r.target.spec(), r.record.Node.Role
	up := func(name string) bool {
		return slices.ContainsFunc(r.cluster.Named(inventory.Server, name), r.cluster.owns)
	}
	serves := func(server *inventory.Resource) bool {
		return r.cluster.owns(server) && !slices.Contains([]inventory.Phase{inventory.Deleting, inventory.SoftDeleted, inventory.Broken}, server.Phase)
	}
	remaining := where(c.Nodes, func(n spec.Node) bool {
		return n.Role == role && slices.ContainsFunc(r.cluster.Named(inventory.Server, n.Name), serves)
	})
	minimum, set := c.Minimum[role]
	if !set {
		minimum = 1
	}
	if len(remaining) < minimum {
		r.refuse(HoldMinimum, fmt.Sprintf("It would leave %s, and the minimum is %d. Declare it again, or lower minimum.", words.Count(len(remaining), "live "+string(role)+" node"), minimum))
	}
	if git := r.target.gitNode; !r.started() && c.OnRemove != spec.OnRemovePurge {
		if unborn := where(git.Added, func(name string) bool { return !up(name) }); len(unborn) > 0 {
			r.hold(HoldSibling, fmt.Sprintf("It looks like a slip: the same commit added node %s, which has no server.", some(unborn)))
		}
	}
}

// machine returns the server's ID and addresses, from the record once it has gone.
func (r *retirement) machine() (id string, addresses []string) {
	for _, address := range r.record.Memory.Addresses {
		addresses = append(addresses, address.IP.String())
	}
	if r.server != nil {
		id = r.server.ID
	} else if i := slices.IndexFunc(r.record.Resources, func(e Entry) bool { return e.Kind == inventory.Server }); i >= 0 {
		id = r.record.Resources[i].ID
	} else if roots := r.record.Placement.Roots; len(roots) > 0 {
		id = roots[0].ID
	}
	return id, addresses
}
