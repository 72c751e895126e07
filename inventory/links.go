package inventory

import "slices"

// This file asks a graph what a resource is plugged into.

// OnServer reports whether a volume or port names a server, listed or not.
func (r *Resource) OnServer() bool {
	return slices.ContainsFunc(r.Links, func(link Link) bool { return link.Kind == Server })
}

// Unbound reports whether a port has no device, or names a server that has gone.
func (g *Graph) Unbound(port *Resource) bool {
	return port.Device == "" || slices.ContainsFunc(port.Links, func(link Link) bool {
		return link.Kind == Server && g.Get(link.Ref) == nil
	})
}

// Detached reports whether a floating IP leads nowhere.
func (g *Graph) Detached(address *Resource) bool {
	return !slices.ContainsFunc(address.Links, func(link Link) bool { return link.Rel == PointsAt }) &&
		len(g.Subjects(address, Uses, PortForwarding)) == 0
}

// HoldersOf returns a port and the servers whose deletion may take it along.
func (g *Graph) HoldersOf(port *Resource) []*Resource {
	return append(g.Subjects(port, Uses, Server), port)
}

// MembersOf returns the members of all of a load balancer's pools.
func (g *Graph) MembersOf(balancer *Resource) []*Resource {
	var members []*Resource
	for _, pool := range g.Subjects(balancer, PartOf, Pool) {
		members = append(members, g.Subjects(pool, PartOf, Member)...)
	}
	return members
}

// BalancerBehind returns the load balancer whose address a port holds, or nil.
func (g *Graph) BalancerBehind(port *Resource) *Resource {
	balancers := slices.Concat(g.Objects(port, PartOf, LoadBalancer), g.Subjects(port, Uses, LoadBalancer))
	if len(balancers) == 0 {
		return nil
	}
	return balancers[0]
}

// SubnetOf returns the subnet in which a member's address lies, or nil if that cannot be seen.
func (g *Graph) SubnetOf(member *Resource) *Resource {
	if len(member.Addresses) == 0 {
		return nil
	}
	return g.Get(Ref{Kind: Subnet, ID: member.Addresses[0].Subnet})
}

// IsNextHopOf reports whether a router's interface is a subnet's gateway, or where one of its host routes leads.
func (r *Resource) IsNextHopOf(subnet *Resource) bool {
	return slices.ContainsFunc(r.Addresses, func(address Address) bool { return slices.Contains(subnet.NextHops, address.IP) })
}

// MayServe reports whether a load balancer has a member that reaches something or is out of sight, or members that were not read.
func (g *Graph) MayServe(balancer *Resource) bool {
	return balancer.Shallow || slices.ContainsFunc(g.MembersOf(balancer), func(member *Resource) bool {
		return g.SubnetOf(member) == nil || slices.ContainsFunc(g.Objects(member, PointsAt, Port), func(port *Resource) bool { return !g.Unbound(port) })
	})
}
