package cloud

import (
	"net/http"
	"net/netip"
	"slices"
)

type floatingIP struct {
	standard
	Address     string        `json:"floating_ip_address"`
	NetworkID   string        `json:"floating_network_id"`
	RouterID    nullable      `json:"router_id"`
	PortID      nullable      `json:"port_id"`
	FixedIP     nullable      `json:"fixed_ip_address"`
	Status      string        `json:"status"`
	Forwardings []*forwarding `json:"port_forwardings,omitzero"`
	// own holds the address on the external network.
	own *port
}

type forwarding struct {
	base
	Description  string `json:"description"`
	Protocol     string `json:"protocol"`
	PortID       string `json:"internal_port_id"`
	Address      string `json:"internal_ip_address"`
	InternalPort int    `json:"internal_port"`
	ExternalPort int    `json:"external_port"`
	floatingIP   *floatingIP
}

// reaches reports whether the address leads into a subnet.
func (f *floatingIP) reaches(cidr netip.Prefix) bool {
	inside := func(text string) bool {
		address, err := netip.ParseAddr(text)
		return err == nil && cidr.Contains(address)
	}
	return inside(string(f.FixedIP)) || slices.ContainsFunc(f.Forwardings, func(one *forwarding) bool { return inside(one.Address) })
}

func (f *floatingIP) checkNoForwardings() error {
	if len(f.Forwardings) > 0 {
		return conflict("FipInUseByPortForwarding", "Floating IP %s in use by Port Forwarding resources.", f.ID)
	}
	return nil
}

func (c *Cloud) installFloatingIPs(a api) {
	c.floatingIPs = newTable[*floatingIP]("Floating IP", "floatingip", "floatingips")
	serveNeutron(a, "/floatingips", c.floatingIPs, neutronKind[*floatingIP]{
		blank:  func() *floatingIP { return &floatingIP{Status: "DOWN"} },
		create: c.createFloatingIP,
		update: func(r *call, f *floatingIP) error {
			var patch struct {
				PortID  optional[string] `json:"port_id"`
				FixedIP string           `json:"fixed_ip_address"`
			}
			if err := r.decode("floatingip", &patch); err != nil || !patch.PortID.given {
				return err
			}
			return c.associate(r.actor, f, patch.PortID.value, patch.FixedIP)
		},
		delete: func(_ *call, f *floatingIP) error {
			if err := f.checkNoForwardings(); err != nil {
				return err
			}
			c.disassociate(f)
			c.removePort(f.own)
			c.floatingIPs.remove(f)
			return nil
		},
	})
	c.installForwardings(c.neutronAPI(forwardingExtension))
}

func (c *Cloud) createFloatingIP(r *call, f *floatingIP) error {
	if f.Address != "" && !r.admin {
		return forbidden()
	}
	s, err := c.externalSubnet(r.actor, f.NetworkID, "")
	if err != nil {
		return err
	}
	if f.own, err = c.newDevicePort("", "", floatingOwner, f.ID, s, f.Address); err != nil {
		return err
	}
	portID, fixed := f.PortID, f.FixedIP
	f.Address, f.PortID, f.FixedIP, f.RouterID, f.Forwardings = f.own.FixedIPs[0].Address.String(), "", "", "", nil
	if c.hasExtension(forwardingExtension) {
		f.Forwardings = []*forwarding{}
	}
	if err := c.associate(r.actor, f, string(portID), string(fixed)); err != nil {
		c.removePort(f.own)
		return err
	}
	c.floatingIPs.put(f)
	return nil
}

// target is where a floating IP can lead.
type target struct {
	port    *port
	address string
	router  *router
}

// findTarget finds a port's address, or its first, and the router that joins it
// to the floating IP's network.
func (c *Cloud) findTarget(who actor, f *floatingIP, portID, address string) (target, error) {
	p, err := c.ports.find(who, portID)
	if err != nil {
		return target{}, err
	}
	i := slices.IndexFunc(p.FixedIPs, func(ip fixedIP) bool { return address == "" || ip.Address.String() == address })
	if i < 0 {
		return target{}, badRequest("Bad floatingip request: Port %s does not have fixed ip %s.", p.ID, address)
	}
	s, _ := c.subnets.get(p.FixedIPs[i].SubnetID)
	for _, rt := range s.routers {
		if rt.Gateway != nil && rt.Gateway.NetworkID == f.NetworkID {
			return target{p, p.FixedIPs[i].Address.String(), rt}, nil
		}
	}
	return target{}, refuse(http.StatusNotFound, "ExternalGatewayForFloatingIPNotFound",
		"External network %s is not reachable from subnet %s.  Therefore, cannot associate Port %s with a Floating IP.", f.NetworkID, s.ID, p.ID)
}

// associate moves a floating IP to a port, or with "" to none.
func (c *Cloud) associate(who actor, f *floatingIP, portID, address string) error {
	if portID == "" {
		c.disassociate(f)
		return nil
	}
	if err := f.checkNoForwardings(); err != nil {
		return err
	}
	to, err := c.findTarget(who, f, portID, address)
	if err != nil {
		return err
	}
	for _, other := range to.port.floatingIPs {
		if other != f && string(other.FixedIP) == to.address {
			return conflict("FloatingIPPortAlreadyAssociated", "Port %s already has a floating IP on external network %s.", portID, f.NetworkID)
		}
	}
	c.disassociate(f)
	f.PortID, f.FixedIP, f.RouterID = nullable(portID), nullable(to.address), nullable(to.router.ID)
	to.port.floatingIPs = append(to.port.floatingIPs, f)
	to.router.floatingIPs[f.ID] = f
	return nil
}

func (c *Cloud) disassociate(f *floatingIP) {
	if p, ok := c.ports.get(string(f.PortID)); ok {
		p.floatingIPs = without(p.floatingIPs, f)
		c.touch(&f.standard)
	}
	f.PortID, f.FixedIP = "", ""
	if rt, ok := c.routers.get(string(f.RouterID)); ok && len(f.Forwardings) == 0 {
		delete(rt.floatingIPs, f.ID)
		f.RouterID = ""
	}
}

func (c *Cloud) installForwardings(a api) {
	c.forwardings = newTable[*forwarding]("Port forwarding", "port_forwarding", "port_forwardings")
	const path = " /floatingips/{id}/port_forwardings"
	a.on("GET"+path, http.StatusOK, c.floatingIPs.with(func(r *call, f *floatingIP) (any, error) {
		return listItems(c, r, c.neutronDialect(), c.forwardings, f.Forwardings)
	}))
	a.on("POST"+path, http.StatusCreated, c.floatingIPs.with(c.createForwarding))
	a.on("GET"+path+"/{child}", http.StatusOK, c.floatingIPs.with(func(r *call, f *floatingIP) (any, error) {
		one, err := c.forwardings.child(r, f.Forwardings)
		return c.forwardings.reply(r, one), err
	}))
	a.on("DELETE"+path+"/{child}", http.StatusNoContent, c.floatingIPs.doing(func(r *call, f *floatingIP) error {
		one, err := c.forwardings.child(r, f.Forwardings)
		if err == nil {
			c.removeForwarding(one)
		}
		return err
	}))
}

func (c *Cloud) createForwarding(r *call, f *floatingIP) (any, error) {
	one := &forwarding{Protocol: "tcp", floatingIP: f}
	if err := r.decode("port_forwarding", one); err != nil {
		return nil, err
	}
	if f.PortID != "" {
		return nil, conflict("FloatingIPPortAlreadyAssociated", "Floating IP %s is already associated with port %s.", f.ID, f.PortID)
	}
	to, err := c.findTarget(r.actor, f, one.PortID, one.Address)
	if err != nil {
		return nil, err
	}
	if len(to.port.floatingIPs) > 0 {
		return nil, conflict("PortHasBindingFloatingIP", "Cannot create port forwarding to port %s, as it has a floating IP.", one.PortID)
	}
	one.init(f.project)
	f.Forwardings, f.RouterID = append(f.Forwardings, one), nullable(to.router.ID)
	to.port.forwardings = append(to.port.forwardings, one)
	to.router.floatingIPs[f.ID] = f
	c.forwardings.put(one)
	return c.forwardings.reply(r, one), nil
}

func (c *Cloud) removeForwarding(one *forwarding) {
	p, _ := c.ports.get(one.PortID)
	p.forwardings = without(p.forwardings, one)
	one.floatingIP.Forwardings = without(one.floatingIP.Forwardings, one)
	c.disassociate(one.floatingIP)
	c.forwardings.remove(one)
}
