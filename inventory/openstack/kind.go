package openstack

import (
	"context"
	"net/netip"
	"slices"

	"unmoor.dev/unmoor/internal/registry"
	"unmoor.dev/unmoor/inventory"
)

// kind is all that is particular to one kind of resource.
type kind struct {
	// service is set where a listing is to say that the cloud lacks it.
	service *service
	// list returns the project's resources with their links. It is nil for a kind that only expand finds.
	list func(*reading) ([]*inventory.Resource, error)
	// expand completes a copy of a shallow resource, and returns what is inside it.
	expand func(*reading, *inventory.Resource) ([]*inventory.Resource, error)
	poll   poller
	verbs  verbs
}

type (
	// A poller returns at least those of the resources that still exist.
	poller func(context.Context, *Project, []*inventory.Resource) ([]*inventory.Resource, error)
	verb   func(context.Context, *Project, inventory.Operation) (done bool, err error)
	verbs  map[inventory.Verb]verb
)

// kinds is filled in by each service's file.
var kinds = map[inventory.Kind]kind{}

// reading is one call of List or Expand. Its kinds share what they read.
type reading struct {
	*Project
	ctx    context.Context
	wanted []inventory.Kind // in List
	graph  *inventory.Graph // in Expand
	shared registry.Map[string, any]
}

// once returns what read returns, which it calls only once in a reading.
func once[T any](r *reading, name string, read func() (T, error)) (T, error) {
	return r.shared.Get(name, func() any { return inBackground(read) }).(func() (T, error))()
}

// convertible is a service's object that can describe itself. It returns nil
// when it is only the record of something deleted.
type convertible interface{ resource() *inventory.Resource }

func resources[T convertible](objects []T, err error) ([]*inventory.Resource, error) {
	converted := make([]*inventory.Resource, 0, len(objects))
	for _, object := range objects {
		if r := object.resource(); r != nil {
			converted = append(converted, r)
		}
	}
	return converted, err
}

// locator says where a resource is read and deleted.
type locator func(*Project, *inventory.Resource) request

func under(collection request) locator {
	return func(_ *Project, r *inventory.Resource) request { return collection.below(r.ID) }
}

// pollEach polls with a request for each resource.
func pollEach[T convertible](locate locator, key string) poller {
	return func(ctx context.Context, p *Project, polled []*inventory.Resource) ([]*inventory.Resource, error) {
		return resources(gather(ctx, polled, func(ctx context.Context, r *inventory.Resource) ([]T, error) {
			return find[T](ctx, p, locate(p, r), key)
		}))
	}
}

// pollByListing polls with the kind's own list, for a kind that is listed cheaply.
func pollByListing(list func(*reading) ([]*inventory.Resource, error)) poller {
	return func(ctx context.Context, p *Project, _ []*inventory.Resource) ([]*inventory.Resource, error) {
		return list(&reading{Project: p, ctx: ctx})
	}
}

func oneOrMany(one, many poller) poller {
	return func(ctx context.Context, p *Project, polled []*inventory.Resource) ([]*inventory.Resource, error) {
		if len(polled) == 1 {
			return one(ctx, p, polled)
		}
		return many(ctx, p, polled)
	}
}

func (locate locator) remove(ctx context.Context, p *Project, r *inventory.Resource) error {
	return p.remove(ctx, locate(p, r))
}

// deleteNow makes the verb for a delete that has finished when it is answered.
func deleteNow(locate locator) verb {
	return func(ctx context.Context, p *Project, op inventory.Operation) (bool, error) {
		return finished(locate.remove(ctx, p, op.Target))
	}
}

func finished(err error) (bool, error) { return err == nil, err }

func ref(name inventory.Kind, id string) inventory.Ref { return inventory.Ref{Kind: name, ID: id} }

// link makes r the subject of rel to each of ids that is not empty.
func link(r *inventory.Resource, rel inventory.Rel, name inventory.Kind, ids ...string) {
	addLinks(r, inventory.Link{Rel: rel, Ref: ref(name, "")}, ids)
}

// linkFrom makes r the object of rel.
func linkFrom(r *inventory.Resource, rel inventory.Rel, name inventory.Kind, ids ...string) {
	addLinks(r, inventory.Link{Rel: rel, Ref: ref(name, ""), Inbound: true}, ids)
}

func addLinks(r *inventory.Resource, l inventory.Link, ids []string) {
	for _, l.ID = range ids {
		if l.ID != "" && !slices.Contains(r.Links, l) {
			r.Links = append(r.Links, l)
		}
	}
}

// addAddress ignores text that is no IP address.
func addAddress(r *inventory.Resource, text, subnet string) {
	if ip, err := netip.ParseAddr(text); err == nil {
		r.Addresses = append(r.Addresses, inventory.Address{IP: ip, Subnet: subnet})
	}
}

func indexBy[T any](items []T, key func(T) string) map[string]T {
	index := make(map[string]T, len(items))
	for _, item := range items {
		index[key(item)] = item
	}
	return index
}

func ids(resources []*inventory.Resource) []string {
	all := make([]string, len(resources))
	for i, r := range resources {
		all[i] = r.ID
	}
	return all
}

type reference struct{ ID string }
