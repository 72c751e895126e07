package stage

import (
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/extraroutes"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/portforwarding"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/routers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"

	"unmoor.dev/unmoor/inventory"
)

// FloatingIP is an allocated address.
type FloatingIP struct {
	inventory.Ref
	Address string
}

// Router makes a router with a gateway to the external network.
func (b Builder) Router(label Label) inventory.Ref {
	router, err := routers.Create(b.ctx, b.Client(Neutron), routers.CreateOpts{
		Name: label.Name, Description: label.Description, GatewayInfo: &routers.GatewayInfo{NetworkID: b.publicNetwork()},
	}).Extract()
	if b.failed(err, "create router", label.Name) {
		return inventory.Ref{}
	}
	return b.madeInNeutron(inventory.Router, router.ID, label)
}

// Interface plugs a subnet into a router. The interface's ID is that of its port.
func (b Builder) Interface(router inventory.Ref, subnet Subnet) inventory.Ref {
	info, err := routers.AddInterface(b.ctx, b.Client(Neutron), router.ID, routers.AddInterfaceOpts{SubnetID: subnet.ID}).Extract()
	if b.failed(err, "add an interface to router", router.ID) {
		return inventory.Ref{}
	}
	return b.madePart(inventory.RouterInterface, info.PortID)
}

// Uplink plugs a router into a subnet at a free address, and not as its gateway.
func (b Builder) Uplink(router inventory.Ref, subnet Subnet) Port {
	live, err := ports.Create(b.ctx, b.Client(Neutron), ports.CreateOpts{NetworkID: subnet.Network.ID, FixedIPs: []ports.IP{{SubnetID: subnet.ID}}}).Extract()
	if b.failed(err, "create an uplink for router", router.ID) {
		return Port{}
	}
	b.failed(routers.AddInterface(b.ctx, b.Client(Neutron), router.ID, routers.AddInterfaceOpts{PortID: live.ID}).Err, "plug in router", router.ID)
	uplink := portOf(*live)
	uplink.Ref = b.madePart(inventory.RouterInterface, live.ID)
	return uplink
}

// Route adds one route to a router and leaves the others.
func (b Builder) Route(router inventory.Ref, destination, nextHop string) inventory.Ref {
	route := routers.Route{DestinationCIDR: destination, NextHop: nextHop}
	err := extraroutes.Add(b.ctx, b.Client(Neutron), router.ID, extraroutes.Opts{Routes: &[]routers.Route{route}}).Err
	if b.failed(err, "add a route to", destination) {
		return inventory.Ref{}
	}
	return b.madePart(inventory.Route, routeID(router.ID, route))
}

func routeID(router string, route routers.Route) string {
	return router + " " + route.DestinationCIDR + " via " + route.NextHop
}

// FloatingIP allocates an address and, unless port is zero, points it there.
func (b Builder) FloatingIP(label Label, port Port) FloatingIP {
	ip, err := floatingips.Create(b.ctx, b.Client(Neutron), floatingips.CreateOpts{
		Description: label.Description, FloatingNetworkID: b.publicNetwork(), PortID: port.ID,
	}).Extract()
	if b.failed(err, "create floating IP", label.Description) {
		return FloatingIP{}
	}
	label.Name = ip.FloatingIP
	return FloatingIP{b.madeInNeutron(inventory.FloatingIP, ip.ID, label), ip.FloatingIP}
}

// Associate points an allocated address at a port.
func (p *Project) Associate(ip FloatingIP, port Port) {
	p.failed(floatingips.Update(p.ctx, p.Client(Neutron), ip.ID, floatingips.UpdateOpts{PortID: &port.ID}).Err, "associate", ip.Address)
}

// expose gives a port the reserved address or, if that is zero, a new one.
func (b Builder) expose(port Port, label Label, reserved FloatingIP) FloatingIP {
	if reserved.ID == "" {
		return b.FloatingIP(label, port)
	}
	b.Associate(reserved, port)
	return reserved
}

// PortForwarding forwards one TCP port of an unassociated address to the same one of a port.
func (b Builder) PortForwarding(ip FloatingIP, to Port, tcpPort int) inventory.Ref {
	forwarding, err := portforwarding.Create(b.ctx, b.Client(Neutron), ip.ID, portforwarding.CreateOpts{
		Protocol: "tcp", ExternalPort: tcpPort, InternalPort: tcpPort, InternalPortID: to.ID, InternalIPAddress: to.Address,
	}).Extract()
	if b.failed(err, "forward a port of", ip.Address) {
		return inventory.Ref{}
	}
	return b.madePart(inventory.PortForwarding, forwarding.ID)
}
