package openstack

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"path"
	"slices"
	"strings"

	"unmoor.dev/unmoor/inventory"
)

// standard holds what all objects of Neutron and Octavia have.
type standard struct {
	ID, Name, Description, Status string
	ProjectID                     string    `json:"project_id"`
	TenantID                      string    `json:"tenant_id"`
	CreatedAt                     timestamp `json:"created_at"`
	Tags                          []string
	QoSPolicyID                   string `json:"qos_policy_id"`
}

var standardFields = []string{"id", "name", "description", "status", "project_id", "tenant_id", "created_at", "tags", "qos_policy_id"}

func (s standard) project() string { return cmp.Or(s.ProjectID, s.TenantID) }

func (s standard) as(name inventory.Kind) *inventory.Resource {
	r := &inventory.Resource{Ref: ref(name, s.ID), Name: s.Name, Description: s.Description, Status: s.Status, Created: s.CreatedAt.Time, Tags: s.Tags}
	link(r, inventory.Uses, inventory.QoSPolicy, s.QoSPolicyID)
	return r
}

type owned interface{ project() string }

// own drops other projects' objects, since a service may ignore a filter.
func own[T owned](p *Project, objects []T) []T {
	return slices.DeleteFunc(objects, func(object T) bool { return object.project() != p.id })
}

// collection is one of Neutron's, as its URL spells it.
type collection string

func (c collection) key() string { return strings.ReplaceAll(path.Base(string(c)), "-", "_") }

func (c collection) request() request { return at(neutron, strings.Split(string(c), "/")...) }

func (c collection) withFields(more ...string) request {
	return c.request().where("fields", slices.Concat(standardFields, more)...)
}

func listOwn[T owned](r *reading, c collection, fields ...string) ([]T, error) {
	all, err := list[T](r.ctx, r.Project, c.withFields(fields...).where("project_id", r.id), c.key())
	return own(r.Project, all), err
}

// kind makes the entry of a kind that is tagged, polled and deleted like most of Neutron's.
func (c collection) kind(list func(*reading) ([]*inventory.Resource, error)) kind {
	return kind{list: list, poll: c.poll, verbs: verbs{
		inventory.Delete: deleteNow(under(c.request())),
		inventory.Mark:   c.retag,
		inventory.Untag:  c.retag,
	}}
}

func (k kind) deletedBy(remove verb) kind {
	k.verbs[inventory.Delete] = remove
	return k
}

func (c collection) poll(ctx context.Context, p *Project, polled []*inventory.Resource) ([]*inventory.Resource, error) {
	objects, err := listWhereIn[standard](ctx, p, c.request().where("fields", "id", "status", "tags"), c.key(), "id", ids(polled))
	fresh := make([]*inventory.Resource, len(objects))
	for i, object := range objects {
		fresh[i] = object.as(polled[0].Kind)
	}
	return fresh, err
}

// retag adds or removes one tag, and so cannot undo what another client does to the others.
func (c collection) retag(ctx context.Context, p *Project, op inventory.Operation) (bool, error) {
	method, wanted := http.MethodDelete, op.Verb == inventory.Mark
	if wanted {
		method = http.MethodPut
	}
	err := p.write(ctx, method, c.request().below(op.Target.ID, "tags", op.Tag), nil)
	if !isNotFound(err) {
		return finished(err)
	}
	// A 404 is also the answer of a Neutron without tags.
	now, failed := p.pollOne(ctx, op.Target)
	if now == nil || now.HasTag(op.Tag) == wanted {
		return finished(failed)
	}
	return false, fmt.Errorf("%w; it needs the standard-attr-tag extension, and a tag without a slash", err)
}

const (
	networks collection = "networks"
	subnets  collection = "subnets"
)

func init() {
	kinds[inventory.Network] = networks.kind(listNetworks).deletedBy(deleteNetwork)
	kinds[inventory.Subnet] = subnets.kind(listSubnets)
}

// networks returns all that are visible, whoever owns them.
func (r *reading) networks() ([]standard, error) {
	return once(r, "networks", func() ([]standard, error) {
		return list[standard](r.ctx, r.Project, networks.withFields(), networks.key())
	})
}

func listNetworks(r *reading) ([]*inventory.Resource, error) {
	all, err := r.networks()
	listed := make([]*inventory.Resource, len(all))
	for i, network := range all {
		listed[i] = network.as(inventory.Network)
		listed[i].Foreign = network.project() != r.id
	}
	return listed, err
}

// deleteNetwork does not trust a 404, which Neutron also gives when one of the
// network's subnets is being deleted at the same moment.
func deleteNetwork(ctx context.Context, p *Project, op inventory.Operation) (bool, error) {
	err := p.write(ctx, http.MethodDelete, networks.request().below(op.Target.ID), nil)
	if !isNotFound(err) {
		return finished(err)
	}
	if now, err := p.pollOne(ctx, op.Target); now == nil {
		return finished(err)
	}
	return false, fmt.Errorf("%w: network %s changed while it was being deleted", inventory.ErrInUse, op.Target.ID)
}

type subnet struct {
	standard
	NetworkID  string `json:"network_id"`
	PoolID     string `json:"subnetpool_id"`
	CIDR       string
	Gateway    string  `json:"gateway_ip"`
	HostRoutes []route `json:"host_routes"`
}

// subnets returns all that are visible, whoever owns them.
func (r *reading) subnets() ([]subnet, error) {
	return once(r, "subnets", func() ([]subnet, error) {
		return list[subnet](r.ctx, r.Project, subnets.withFields("network_id", "subnetpool_id", "cidr", "gateway_ip", "host_routes"), subnets.key())
	})
}

func listSubnets(r *reading) ([]*inventory.Resource, error) {
	all, err := r.subnets()
	listed := make([]*inventory.Resource, len(all))
	for i, s := range all {
		listed[i] = s.as(inventory.Subnet)
		listed[i].Foreign, listed[i].Range = s.project() != r.id, prefixOf(s.CIDR)
		link(listed[i], inventory.PartOf, inventory.Network, s.NetworkID)
		link(listed[i], inventory.Uses, inventory.SubnetPool, s.PoolID)
		for _, way := range append(s.HostRoutes, route{NextHop: s.Gateway}) {
			if hop, err := netip.ParseAddr(way.NextHop); err == nil {
				listed[i].NextHops = append(listed[i].NextHops, hop)
			}
		}
	}
	return listed, err
}
