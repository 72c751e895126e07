package owner

import (
	"cmp"
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// claimSubnets claims the subnets of the cluster's networks. Another cluster may have made one there, so
// each is in doubt until a port of the cluster's is found on it, or the teardown has taken those ports.
func claimSubnets(c *Claims) {
	for _, network := range c.Owned(inventory.Network) {
		for _, subnet := range c.Subjects(network, inventory.PartOf, inventory.Subnet) {
			claim := Claim{Why: "is a subnet of the cluster's network", Doubt: circumstantialUnless(c.Prior.underway[subnet.Ref])}
			if isSpare(c, network, subnet) {
				claim = claim.unless("it is not named or marked for the cluster, which does not use it")
			}
			c.Add(subnet, claim)
		}
	}
}

// isSpare reports whether somebody has added a subnet to the cluster's network, and has nothing on it now but a router. Once
// the cluster's own have gone, only the record says that it was not the only one.
func isSpare(c *Claims, network, subnet *inventory.Resource) bool {
	_, judged := c.Prior.Actions[subnet.Ref]
	added := !c.Prior.Planned(subnet) && (judged || len(c.Subjects(network, inventory.PartOf, inventory.Subnet)) > 1)
	byMaker := c.Owns(subnet) || magnumSubnetName.MatchString(subnet.Name) || slices.ContainsFunc(c.Names, func(name string) bool { return namesKopsSubnet(name, subnet) })
	return added && !byMaker && !nameless(subnet) && !slices.ContainsFunc(c.In(subnet), func(edge inventory.Edge) bool {
		return edge.Rel == inventory.Uses && edge.Other.Kind != inventory.RouterInterface
	})
}

// OnOwnNetwork reports whether r is plugged into a network of the cluster's, or only into its subnets.
func (c *Claims) OnOwnNetwork(r *inventory.Resource) bool {
	subnets := c.Objects(r, inventory.Uses, inventory.Subnet)
	return slices.ContainsFunc(c.Objects(r, inventory.Uses, inventory.Network), c.Owns) || len(subnets) > 0 && lists.Every(subnets, c.Owns)
}

// PartOfOwned reports whether r goes with something of the cluster's own.
func (c *Claims) PartOfOwned(r *inventory.Resource) bool {
	return slices.ContainsFunc(c.Out(r), func(edge inventory.Edge) bool { return edge.Rel == inventory.PartOf && c.Owns(edge.Other) })
}

// livesOn reports whether a network or subnet is proved the cluster's, or holds a port that is.
func (c *Claims) livesOn(place *inventory.Resource) bool {
	return c.proves(place) || slices.ContainsFunc(c.Subjects(place, inventory.Uses, inventory.Port), c.proves)
}

// across returns the routers of a subnet, or the subnets of a router, by the interfaces between them.
func (c *Claims) across(from *inventory.Resource, kind inventory.Kind) (ends []*inventory.Resource) {
	for _, iface := range c.Subjects(from, inventory.Uses, inventory.RouterInterface) {
		ends = append(ends, c.Objects(iface, inventory.Uses, kind)...)
	}
	return ends
}

func nameless(r *inventory.Resource) bool {
	return r.Name == "" && r.Description == "" && len(r.Tags) == 0
}

// claimPorts claims the ports of the cluster's servers, the idle ones on its network, and their trunks.
func claimPorts(c *Claims, _ spec.ClusterSpec) {
	for _, server := range c.Owned(inventory.Server) {
		claimPortsOf(c, server)
	}
	for _, subnet := range lists.Where(c.Owned(inventory.Subnet), c.livesOn) {
		c.On(subnet).Doubt = Proved
	}
	for _, place := range c.Owned(inventory.Network, inventory.Subnet) {
		for _, port := range c.Subjects(place, inventory.Uses, inventory.Port) {
			if nameless(port) && c.Unbound(port) && c.OnOwnNetwork(port) {
				doubt := Remote
				if lists.Every(c.Objects(port, inventory.Uses, inventory.Subnet), c.proves) {
					doubt = Circumstantial
				}
				c.Add(port, Claim{Why: "is nameless and unbound, on the cluster's own network", Doubt: doubt}.unless(c.inAnothersStack(port)))
			}
		}
	}
	for _, port := range c.Owned(inventory.Port) {
		for _, trunk := range c.Subjects(port, inventory.Uses, inventory.Trunk) {
			if trunk.Parent == port.ID {
				c.own("is the trunk of port "+port.Label(), trunk)
			}
		}
	}
	for _, trunk := range c.Owned(inventory.Trunk) {
		claimPortsOf(c, trunk)
	}
}

func claimPortsOf(c *Claims, user *inventory.Resource) {
	for _, port := range c.Objects(user, inventory.Uses, inventory.Port) {
		why := "is a port of " + user.Describe()
		switch own := c.OnOwnNetwork(port); {
		case own && nameless(port):
			c.own(why, port)
		case own || nameless(port):
			c.Add(port, c.through(Own, why, user))
		default:
			c.Add(port, Claim{Relation: Retained, Why: why + ", but somebody made it on a network that is not the cluster's"})
		}
	}
}

// claimRouting claims the interfaces between routers and subnets of which either is
// the cluster's, and the routes and forwardings that lead to its ports.
func claimRouting(c *Claims, _ spec.ClusterSpec) {
	for _, end := range c.Owned(inventory.Subnet, inventory.Router) {
		for _, iface := range c.Subjects(end, inventory.Uses, inventory.RouterInterface) {
			if !strangersUplink(c, iface) {
				c.Add(iface, Claim{Why: "attaches the cluster's " + end.Describe(), Doubt: interfaceDoubt(c, iface), StaysWith: cmp.Or(strangersRouteThrough(c, iface), strangersSubnetBehind(c, iface))})
			}
		}
	}
	for _, port := range c.Owned(inventory.Port) {
		for _, edge := range c.In(port) {
			if kind := edge.Other.Kind; edge.Rel == inventory.PointsAt && (kind == inventory.Route || kind == inventory.PortForwarding) {
				claim := Claim{Why: "leads to the cluster's port " + port.Label(), Anchors: c.HoldersOf(port)}
				if slices.ContainsFunc(c.Objects(edge.Other, inventory.Uses, inventory.RouterInterface), func(iface *inventory.Resource) bool { return strangersUplink(c, iface) }) {
					claim = claim.unless("it is on somebody else's router")
				}
				c.Add(edge.Other, claim)
			}
		}
	}
	for _, iface := range c.Owned(inventory.RouterInterface) {
		if !lists.Every(c.Objects(iface, inventory.Uses, inventory.Subnet), c.Owns) {
			continue
		}
		for _, route := range c.Subjects(iface, inventory.Uses, inventory.Route) {
			if len(c.Objects(route, inventory.PointsAt, inventory.Port)) == 0 && lists.Every(c.Objects(route, inventory.PointsAt, inventory.RouterInterface), c.Owns) {
				c.own("leads to an unused address on the cluster's own subnet", route)
			}
		}
	}
	for _, router := range c.Owned(inventory.Router) {
		c.AddParts(router, Remote)
	}
}

// strangersRouteThrough returns a route on another's router that leads through an interface to somewhere beyond the cluster, or nil.
func strangersRouteThrough(c *Claims, iface *inventory.Resource) *inventory.Resource {
	if c.Prior.underway[iface.Ref] || slices.ContainsFunc(c.Objects(iface, inventory.Uses, inventory.Subnet), c.Owns) {
		return nil
	}
	for _, route := range c.Subjects(iface, inventory.PointsAt, inventory.Route) {
		toCluster := slices.ContainsFunc(c.Owned(inventory.Subnet), func(subnet *inventory.Resource) bool {
			return route.Range.Bits() > 0 && subnet.Range.Overlaps(route.Range)
		})
		if !toCluster && !slices.ContainsFunc(c.Objects(route, inventory.PartOf, inventory.Router), c.Owns) {
			return route
		}
	}
	return nil
}

// strangersSubnetBehind returns the subnet whose gateway an interface is, if the cluster lives on one of its own and has nothing on this one. Otherwise it is nil.
func strangersSubnetBehind(c *Claims, iface *inventory.Resource) *inventory.Resource {
	if c.Prior.underway[iface.Ref] {
		return nil
	}
	for _, subnet := range c.Objects(iface, inventory.Uses, inventory.Subnet) {
		unused := (c.On(subnet) == nil || c.On(subnet).Relation == Disputed) && !slices.ContainsFunc(c.Subjects(subnet, inventory.Uses, inventory.Port), c.Owns)
		if unused && iface.IsNextHopOf(subnet) && (len(c.Owned(inventory.Subnet)) > 0 || c.Prior.plannedAny(inventory.Subnet)) {
			return subnet
		}
	}
	return nil
}

func interfaceDoubt(c *Claims, iface *inventory.Resource) Doubt {
	switch subnets := c.Objects(iface, inventory.Uses, inventory.Subnet); {
	case slices.ContainsFunc(subnets, c.livesOn):
		return Proved
	case slices.ContainsFunc(subnets, c.Owns):
		return Circumstantial
	}
	return Remote // Another cluster may have plugged its own subnet into this one's router.
}
