package openstack

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"strings"

	"unmoor.dev/unmoor/inventory"
)

const routers collection = "routers"

func init() {
	kinds[inventory.Router] = routers.kind(func(r *reading) ([]*inventory.Resource, error) { return resources(r.routers()) })
	kinds[inventory.RouterInterface] = ports.kind(listInterfaces).deletedBy(removeInterface)
	kinds[inventory.Route] = kind{list: listRoutes, poll: pollByListing(listBareRoutes), verbs: verbs{inventory.Delete: removeRoute}}
}

type router struct {
	standard
	Routes []route
}

func (r router) resource() *inventory.Resource { return r.as(inventory.Router) }

func (r *reading) routers() ([]router, error) {
	return once(r, "routers", func() ([]router, error) { return listOwn[router](r, routers, "routes") })
}

func listInterfaces(r *reading) ([]*inventory.Resource, error) {
	ownRouters := inBackground(r.routers)
	index, err := r.ports()
	if err != nil {
		return nil, err
	}
	all, err := ownRouters()
	if err != nil {
		return nil, err
	}
	ours := indexBy(all, func(r router) string { return r.ID })
	var listed []*inventory.Resource
	for _, p := range index.all {
		if !p.isInterface() {
			continue
		}
		resource := r.describe(p, inventory.RouterInterface)
		resource.Parent = p.DeviceID
		link(resource, inventory.Uses, inventory.Router, p.DeviceID)
		useSubnets(resource)
		listed = append(listed, resource)
		if _, known := ours[p.DeviceID]; known || resource.Foreign || p.DeviceID == "" {
			continue
		}
		// The port is this project's, but removing it would write to another's router.
		other, err := find[router](r.ctx, r.Project, routers.request().below(p.DeviceID), "router")
		if err != nil {
			return nil, err
		}
		resource.Foreign = len(other) > 0 && other[0].project() != r.id
	}
	return listed, nil
}

// interfaceOn returns the ID of a router's interface on a subnet, if it has one.
func (index portIndex) interfaceOn(routerID, subnetID string) string {
	for _, p := range index.byDevice[routerID] {
		for _, fixed := range p.FixedIPs {
			if fixed.SubnetID == subnetID && p.isInterface() {
				return p.ID
			}
		}
	}
	return ""
}

func removeInterface(ctx context.Context, p *Project, op inventory.Operation) (bool, error) {
	if op.Target.Parent != "" {
		err := p.write(ctx, http.MethodPut, routers.request().below(op.Target.Parent, "remove_router_interface"), map[string]string{"port_id": op.Target.ID})
		if !isNotFound(err) {
			return finished(err)
		}
	}
	// The port can outlive its router. While the router exists, this is refused.
	return finished(p.remove(ctx, ports.request().below(op.Target.ID)))
}

type route struct {
	Destination string `json:"destination"`
	NextHop     string `json:"nexthop"`
}

func (r route) id(routerID string) string { return routerID + "/" + r.Destination + "/" + r.NextHop }

func parseRouteID(id string) (routerID string, r route) {
	routerID, rest, _ := strings.Cut(id, "/")
	if last := strings.LastIndex(rest, "/"); last >= 0 {
		r = route{rest[:last], rest[last+1:]}
	}
	return routerID, r
}

// listBareRoutes leaves out the links that need ports.
func listBareRoutes(r *reading) ([]*inventory.Resource, error) {
	all, err := r.routers()
	var listed []*inventory.Resource
	for _, router := range all {
		for _, route := range router.Routes {
			resource := &inventory.Resource{Ref: ref(inventory.Route, route.id(router.ID)), Name: route.Destination + " via " + route.NextHop, Parent: router.ID}
			resource.Range, _ = netip.ParsePrefix(route.Destination) // Neutron has checked it.
			link(resource, inventory.PartOf, inventory.Router, router.ID)
			listed = append(listed, resource)
		}
	}
	return listed, err
}

func listRoutes(r *reading) ([]*inventory.Resource, error) {
	listed, err := listBareRoutes(r)
	if len(listed) == 0 {
		return nil, err
	}
	index, err := r.ports()
	if err != nil {
		return nil, err
	}
	all, err := r.subnets()
	if err != nil {
		return nil, err
	}
	subnetByID := indexBy(all, func(s subnet) string { return s.ID })
	portAt := map[inventory.Address]inventory.Ref{}
	for _, p := range index.all {
		name := inventory.Port
		if p.isInterface() {
			name = inventory.RouterInterface
		}
		for _, fixed := range p.FixedIPs {
			if ip, err := netip.ParseAddr(fixed.Address); err == nil {
				portAt[inventory.Address{IP: ip, Subnet: fixed.SubnetID}] = ref(name, p.ID)
			}
		}
	}
	for _, resource := range listed {
		_, route := parseRouteID(resource.ID)
		hop, _ := netip.ParseAddr(route.NextHop) // no subnet holds the zero address
		for _, p := range index.byDevice[resource.Parent] {
			for _, fixed := range p.FixedIPs {
				if cidr, err := netip.ParsePrefix(subnetByID[fixed.SubnetID].CIDR); err == nil && cidr.Contains(hop) {
					link(resource, inventory.Uses, inventory.RouterInterface, p.ID)
					next := portAt[inventory.Address{IP: hop, Subnet: fixed.SubnetID}]
					link(resource, inventory.PointsAt, next.Kind, next.ID)
				}
			}
		}
	}
	return listed, nil
}

// removeRoute never rewrites the router's list, which others may be changing.
func removeRoute(ctx context.Context, p *Project, op inventory.Operation) (bool, error) {
	routerID, removed := parseRouteID(op.Target.ID)
	err := p.write(ctx, http.MethodPut, routers.request().below(routerID, "remove_extraroutes"), map[string]map[string][]route{"router": {"routes": {removed}}})
	if !isNotFound(err) {
		return finished(err)
	}
	if now, err := p.pollOne(ctx, op.Target); now == nil {
		return finished(err)
	}
	return false, fmt.Errorf("%w; without the extraroute-atomic extension, remove the route yourself", err)
}
