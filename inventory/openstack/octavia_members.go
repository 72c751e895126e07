package openstack

import (
	"net/netip"
	"slices"
	"strings"

	"unmoor.dev/unmoor/inventory"
)

// locate gives a member's address the subnet that it lies in, where that can be told, and links it to the port there.
// The subnet that a member names is only where the load balancer is plugged in.
func (r *reading) locate(member, lb *inventory.Resource) {
	for i, given := range member.Addresses {
		address := inventory.Address{IP: given.IP, Subnet: r.subnetHolding(given, lb)}
		member.Addresses[i] = address
		for _, p := range r.portsAt(address.IP) {
			if slices.Contains(p.Addresses, address) {
				link(member, inventory.PointsAt, inventory.Port, p.ID)
			}
		}
	}
}

// subnetHolding looks outwards from where the load balancer is plugged in. Projects reuse ranges, so where
// more than one subnet fits it is none.
func (r *reading) subnetHolding(given inventory.Address, lb *inventory.Resource) string {
	var inUse []string
	for _, p := range r.portsAt(given.IP) {
		for _, address := range p.Addresses {
			if address == given {
				return given.Subnet
			}
			if address.IP == given.IP && !p.Foreign {
				inUse = append(inUse, address.Subnet)
			}
		}
	}
	near := r.graph.Objects(lb, inventory.Uses, inventory.Subnet)
	if named := r.graph.Get(ref(inventory.Subnet, given.Subnet)); named != nil {
		near = []*inventory.Resource{named}
	}
	fitting := containing(near, given.IP)
	if len(fitting) == 0 {
		fitting = containing(routedFrom(r.graph, near), given.IP)
	}
	// The way may lead through routers that the project cannot see, and a controller's members are its nodes.
	if len(fitting) == 0 && strings.HasPrefix(lb.Name, "kube_") {
		fitting = inUse
	}
	if len(fitting) != 1 {
		return ""
	}
	return fitting[0]
}

func containing(subnets []*inventory.Resource, ip netip.Addr) []string {
	return ids(slices.DeleteFunc(slices.Clone(subnets), func(subnet *inventory.Resource) bool { return !subnet.Range.Contains(ip) }))
}

func (r *reading) portsAt(ip netip.Addr) []*inventory.Resource {
	byIP, _ := once(r, "ports by address", func() (map[netip.Addr][]*inventory.Resource, error) {
		index := map[netip.Addr][]*inventory.Resource{}
		for _, p := range r.graph.OfKind(inventory.Port) {
			for _, a := range p.Addresses {
				index[a.IP] = append(index[a.IP], p)
			}
		}
		return index, nil
	})
	return byIP[ip]
}

// routedFrom returns those subnets, and all that networks and routers join to them.
func routedFrom(g *inventory.Graph, subnets []*inventory.Resource) []*inventory.Resource {
	var found []*inventory.Resource
	seen := map[*inventory.Resource]bool{}
	var visit func(r *inventory.Resource)
	visit = func(r *inventory.Resource) {
		joins := r.Kind == inventory.Subnet || r.Kind == inventory.Network || r.Kind == inventory.RouterInterface || r.Kind == inventory.Router
		if !joins || seen[r] {
			return
		}
		seen[r] = true
		if r.Kind == inventory.Subnet {
			found = append(found, r)
		}
		for _, edge := range slices.Concat(g.Out(r), g.In(r)) {
			visit(edge.Other)
		}
	}
	for _, subnet := range subnets {
		visit(subnet)
	}
	return found
}
