package stage

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/listeners"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/monitors"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/pools"

	"unmoor.dev/unmoor/inventory"
)

// LoadBalancer is a load balancer of Octavia or, in a cloud without it, of neutron-lbaas.
type LoadBalancer struct {
	inventory.Ref
	VIP Port
	// Address is its floating IP, where the builder that returned it gave it one.
	Address FloatingIP
}

// BalancerSpec describes a load balancer.
type BalancerSpec struct {
	Label
	Subnet    Subnet
	Listeners []Listener
	// Pending returns at once, without waiting until Octavia has finished it.
	Pending bool
	// Editable makes the listeners a call at a time, which is several times as slow.
	// Set it where a pool or member is to be changed later: when Zed's Octavia makes
	// the whole tree in one call, it leaves the pools pending for good.
	Editable bool
}

// Listener describes a TCP listener and its pool.
type Listener struct {
	Name    string
	Tags    []string
	Port    int
	Members []Port
	// Via is the subnet that every member names, wherever its address is. By default each names its own.
	Via     Subnet
	Monitor bool
}

// balancers is the service that has the load balancers. Both use the same paths.
func (p *Project) balancers() API {
	if p.Has(Octavia) {
		return Octavia
	}
	return Neutron
}

// findBalancerMethod takes OVN, which knows only one method, for the default provider of a cloud that has it.
func (p *Project) findBalancerMethod() pools.LBMethod {
	if p.Has(Octavia) && slices.ContainsFunc(list[struct{ Name string }](p, Octavia, "lbaas/providers", "providers"),
		func(provider struct{ Name string }) bool { return provider.Name == "ovn" }) {
		return pools.LBMethodSourceIpPort
	}
	return pools.LBMethodRoundRobin
}

// LoadBalancer makes a load balancer with its listeners.
func (b Builder) LoadBalancer(spec BalancerSpec) LoadBalancer {
	opts := loadbalancers.CreateOpts{Name: spec.Name, Description: spec.Description, VipSubnetID: spec.Subnet.ID}
	later := spec.Listeners
	if b.Has(Octavia) {
		opts.Tags = spec.Tags
	}
	if b.Has(Octavia) && !spec.Editable {
		later = nil
		for _, l := range spec.Listeners {
			opts.Listeners = append(opts.Listeners, l.tree(b.balancerMethod()))
		}
	}
	live, err := loadbalancers.Create(b.ctx, b.Client(b.balancers()), opts).Extract()
	if b.failed(err, "create load balancer", spec.Name) {
		return LoadBalancer{}
	}
	lb := LoadBalancer{
		Ref: b.made(inventory.LoadBalancer, live.ID, spec.Name),
		VIP: Port{b.madePart(inventory.Port, live.VipPortID), live.VipAddress, spec.Subnet},
	}
	for _, listener := range live.Listeners {
		b.madePart(inventory.Listener, listener.ID)
	}
	for _, pool := range live.Pools {
		b.madePool(pool.ID)
	}
	if !spec.Pending || len(later) > 0 {
		b.awaitBalancer(lb)
	}
	for _, l := range later {
		b.Listen(lb, l)
	}
	return lb
}

// madePool records a pool with its members and monitor.
func (b Builder) madePool(id string) {
	pool, err := pools.Get(b.ctx, b.Client(b.balancers()), id).Extract()
	if b.failed(err, "read pool", id) {
		return
	}
	b.madePart(inventory.Pool, id)
	for _, member := range pool.Members {
		b.madePart(inventory.Member, member.ID)
	}
	if pool.MonitorID != "" {
		b.madePart(inventory.HealthMonitor, pool.MonitorID)
	}
}

// Listen adds a listener and its pool to a load balancer, a call at a time.
func (b Builder) Listen(lb LoadBalancer, l Listener) {
	client := b.Client(b.balancers())
	settled := func(err error, what string) bool {
		b.failed(err, "create", what, "of", l.Name)
		b.awaitBalancer(lb)
		return b.Err() == nil
	}

	listenerOpts, poolOpts := l.listener(), l.pool(b.balancerMethod())
	listenerOpts.LoadbalancerID = lb.ID
	if !b.Has(Octavia) {
		listenerOpts.Tags = nil
	}
	listener, err := listeners.Create(b.ctx, client, listenerOpts).Extract()
	if !settled(err, "the listener") {
		return
	}
	poolOpts.ListenerID = b.madePart(inventory.Listener, listener.ID).ID
	pool, err := pools.Create(b.ctx, client, poolOpts).Extract()
	if !settled(err, "the pool") {
		return
	}
	for _, member := range l.members() {
		settled(pools.CreateMember(b.ctx, client, pool.ID, member).Err, "a member")
	}
	if l.Monitor {
		settled(monitors.Create(b.ctx, client, monitorOf(pool.ID)).Err, "the monitor")
	}
	b.madePool(pool.ID)
}

// TagBalancer puts the owner's tag on a load balancer. It should go when the owner does.
func (b Builder) TagBalancer(lb LoadBalancer, tag string) {
	b.rewriting.Lock()
	defer b.rewriting.Unlock()
	if tags := b.awaitBalancer(lb).Tags; !slices.Contains(tags, tag) {
		opts := loadbalancers.UpdateOpts{Tags: new(append(tags, tag))}
		b.failed(loadbalancers.Update(b.ctx, b.Client(Octavia), lb.ID, opts).Err, "add tag", tag)
		b.awaitBalancer(lb)
	}
	b.lent(lb.Ref, tag)
}

func (p *Project) awaitBalancer(lb LoadBalancer) (last loadbalancers.LoadBalancer) {
	p.await("load balancer "+lb.ID, "ACTIVE", func() (string, error) {
		err := loadbalancers.Get(p.ctx, p.Client(p.balancers()), lb.ID).ExtractIntoStructPtr(&last, "loadbalancer")
		return last.ProvisioningStatus, err
	})
	return last
}

func (l Listener) tree(method pools.LBMethod) listeners.CreateOpts {
	listener, pool := l.listener(), l.pool(method)
	pool.Members = l.members()
	if l.Monitor {
		pool.Monitor = monitorOf("")
	}
	listener.DefaultPool = &pool
	return listener
}

func (l Listener) listener() listeners.CreateOpts {
	return listeners.CreateOpts{Name: l.Name, Tags: l.Tags, Protocol: listeners.ProtocolTCP, ProtocolPort: l.Port}
}

func (l Listener) pool(method pools.LBMethod) pools.CreateOpts {
	return pools.CreateOpts{Name: l.Name, Protocol: pools.ProtocolTCP, LBMethod: method}
}

func (l Listener) members() []pools.CreateMemberOpts {
	members := make([]pools.CreateMemberOpts, len(l.Members))
	for i, port := range l.Members {
		members[i] = pools.CreateMemberOpts{
			Name: fmt.Sprint("member-", i), Address: port.Address, SubnetID: cmp.Or(l.Via, port.Subnet).ID, ProtocolPort: l.Port,
		}
	}
	return members
}

func monitorOf(pool string) monitors.CreateOpts {
	return monitors.CreateOpts{PoolID: pool, Type: monitors.TypeTCP, Delay: 10, Timeout: 5, MaxRetries: 3}
}
