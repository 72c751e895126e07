package openstack

import (
	"context"
	"path"
	"slices"
	"strings"

	"unmoor.dev/unmoor/inventory"
)

func init() {
	changes := verbs{inventory.Delete: deleteChild, inventory.Mark: retagBalanced, inventory.Untag: retagBalanced}
	kinds[inventory.Listener] = kind{poll: pollEach[listener](locateBalanced, "listener"), verbs: changes}
	kinds[inventory.Pool] = kind{poll: pollEach[pool](locateBalanced, "pool"), verbs: changes}
	kinds[inventory.Member] = kind{poll: pollEach[member](locateBalanced, "member"), verbs: changes}
}

// child holds what listeners and pools have in common.
type child struct {
	balanced
	Balancers []reference `json:"loadbalancers"`
}

func (c child) balancerID() string {
	if len(c.Balancers) == 0 {
		return ""
	}
	return c.Balancers[0].ID
}

// asPart is never busy. It is the load balancer that takes changes, and Octavia can leave the parts of an
// active one pending for good.
func (b balanced) asPart(name inventory.Kind) *inventory.Resource {
	r := b.as(name)
	if r.Phase == inventory.Busy {
		r.Phase = inventory.Ready
	}
	return r
}

func (c child) as(name inventory.Kind) *inventory.Resource {
	r := c.asPart(name)
	r.Parent = c.balancerID()
	link(r, inventory.PartOf, inventory.LoadBalancer, r.Parent)
	return r
}

type listener struct {
	child
	DefaultPoolID string   `json:"default_pool_id"`
	Certificate   string   `json:"default_tls_container_ref"`
	ClientCA      string   `json:"client_ca_tls_container_ref"`
	SNI           []string `json:"sni_container_refs"`
}

func (l listener) resource() *inventory.Resource {
	if l.deleted() {
		return nil
	}
	r := l.as(inventory.Listener)
	link(r, inventory.Refers, inventory.Pool, l.DefaultPoolID)
	for _, address := range append([]string{l.Certificate, l.ClientCA}, l.SNI...) {
		if strings.Contains(address, "/secrets/") {
			link(r, inventory.Refers, inventory.Secret, path.Base(address))
		}
	}
	return r
}

type pool struct {
	child
	MonitorID string `json:"healthmonitor_id"`
	Members   []reference
}

func (p pool) resource() *inventory.Resource {
	if p.deleted() {
		return nil
	}
	return p.as(inventory.Pool)
}

type member struct {
	balanced
	Address  string
	SubnetID string `json:"subnet_id"`
}

func (m member) resource() *inventory.Resource {
	if m.deleted() {
		return nil
	}
	r := m.asPart(inventory.Member)
	addAddress(r, m.Address, m.SubnetID)
	link(r, inventory.Uses, inventory.Subnet, m.SubnetID)
	return r
}

// childrenByBalancer lists all the project's listeners or pools, once in a reading.
func childrenByBalancer[T interface {
	owned
	balancerID() string
}](r *reading, key string, fields ...string) (map[string][]T, error) {
	return once(r, key, func() (map[string][]T, error) {
		all, err := listBalanced[T](r.ctx, r.Project, key, slices.Concat(balancedFields, fields, []string{"loadbalancers"})...)
		grouped := map[string][]T{}
		for _, c := range all {
			grouped[c.balancerID()] = append(grouped[c.balancerID()], c)
		}
		return grouped, err
	})
}

func (r *reading) listeners() (map[string][]listener, error) {
	return childrenByBalancer[listener](r, "listeners", "default_pool_id", "default_tls_container_ref", "client_ca_tls_container_ref", "sni_container_refs")
}

func (r *reading) pools() (map[string][]pool, error) {
	return childrenByBalancer[pool](r, "pools", "members", "healthmonitor_id")
}

func expandBalancer(r *reading, lb *inventory.Resource) ([]*inventory.Resource, error) {
	allListeners := inBackground(r.listeners)
	pools, err := r.pools()
	if err != nil {
		return nil, err
	}
	contents, err := gather(r.ctx, pools[lb.ID], func(ctx context.Context, p pool) ([]*inventory.Resource, error) {
		if p.deleted() || len(p.Members) == 0 {
			return resources([]pool{p}, nil)
		}
		members, err := resources(listOptional[member](ctx, r.Project, r.lbaas("pools", p.ID, "members"), "members"))
		for _, m := range members {
			m.Parent = p.ID
			link(m, inventory.PartOf, inventory.Pool, p.ID)
			r.locate(m, lb)
		}
		return append(members, p.resource()), err
	})
	if err != nil {
		return nil, err
	}
	listeners, err := allListeners()
	found, err := resources(listeners[lb.ID], err)
	return append(contents, found...), err
}
