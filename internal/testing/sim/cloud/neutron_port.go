package cloud

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Values of device_owner.
const (
	dhcpOwner      = "network:dhcp"
	interfaceOwner = "network:router_interface"
	gatewayOwner   = "network:router_gateway"
	floatingOwner  = "network:floatingip"
	serverOwner    = "compute:nova"
)

type port struct {
	standard
	NetworkID    string        `json:"network_id"`
	Status       string        `json:"status"`
	AdminStateUp bool          `json:"admin_state_up"`
	MAC          string        `json:"mac_address"`
	FixedIPs     []fixedIP     `json:"fixed_ips"`
	DeviceID     string        `json:"device_id"`
	DeviceOwner  string        `json:"device_owner"`
	Groups       []string      `json:"security_groups"`
	PortSecurity bool          `json:"port_security_enabled"`
	AddressPairs []addressPair `json:"allowed_address_pairs"`
	VNICType     string        `json:"binding:vnic_type"`
	TrunkDetails *trunkDetails `json:"trunk_details,omitempty"`
	network      *network
	// trunk is the one whose parent or subport this is.
	trunk       *trunk
	floatingIPs []*floatingIP
	forwardings []*forwarding
}

type fixedIP struct {
	SubnetID string     `json:"subnet_id"`
	Address  netip.Addr `json:"ip_address"`
}

type addressPair struct {
	Address string `json:"ip_address"`
	MAC     string `json:"mac_address,omitempty"`
}

func blankPort() *port { return &port{AdminStateUp: true, PortSecurity: true, VNICType: "normal"} }

func (p *port) autoDeleted() bool {
	return slices.Contains([]string{dhcpOwner, "network:distributed", "network:floatingip_agent_gateway"}, p.DeviceOwner)
}

func (c *Cloud) installPorts(a api) {
	c.ports = newTable[*port]("Port", "port", "ports")
	c.ports.sharedWith = func(p *port) []string { return []string{p.network.project} }
	c.ports.filters["fixed_ips"] = func(p *port, want string) bool {
		return slices.ContainsFunc(p.FixedIPs, func(ip fixedIP) bool {
			return want == "subnet_id="+ip.SubnetID || want == "ip_address="+ip.Address.String()
		})
	}
	// A network's owner may delete the ports that others have on it.
	c.ports.controlledBy = func(p *port) string { return p.network.project }
	serveNeutron(a, "/ports", c.ports, neutronKind[*port]{blank: blankPort, create: c.createPort, update: c.updatePort, delete: c.deletePort})
}

// createPort stores a port that has its standard attributes.
func (c *Cloud) createPort(r *call, p *port) error {
	n, err := c.networks.find(r.actor, p.NetworkID)
	if err != nil {
		return err
	}
	// Only a network's owner chooses addresses and makes the network's own devices.
	privileged := strings.HasPrefix(p.DeviceOwner, "network:") ||
		slices.ContainsFunc(p.FixedIPs, func(ip fixedIP) bool { return ip.Address.IsValid() })
	if !r.admin && (!n.usableBy(r.project) || (privileged && n.project != r.project)) {
		return forbidden()
	}
	p.PortSecurity = p.PortSecurity && n.PortSecurity
	if p.Groups == nil && p.PortSecurity && !strings.HasPrefix(p.DeviceOwner, "network:") {
		p.Groups = []string{c.defaultGroup(p.project).ID}
	}
	if err := c.checkGroups(r.actor, p.Groups); err != nil {
		return err
	}
	return c.addPort(n, p)
}

// newDevicePort makes a port for one of the cloud's own devices. An empty
// address means any.
func (c *Cloud) newDevicePort(project, name, owner, device string, s *subnet, address string) (*port, error) {
	p := blankPort()
	p.Name, p.DeviceOwner, p.DeviceID, p.FixedIPs = name, owner, device, []fixedIP{{SubnetID: s.ID}}
	if err := p.FixedIPs[0].Address.UnmarshalText([]byte(address)); err != nil {
		return nil, badRequest("'%s' is not a valid IP address.", address)
	}
	c.initStandard(&p.standard, project)
	return p, c.addPort(s.network, p)
}

func (c *Cloud) addPort(n *network, p *port) error {
	p.network, p.NetworkID, p.TrunkDetails = n, n.ID, nil
	asked, groups := p.FixedIPs, p.Groups
	if asked == nil && len(n.Subnets) > 0 {
		asked = []fixedIP{{SubnetID: n.Subnets[0]}}
	}
	p.FixedIPs, p.Groups, p.AddressPairs = nil, nil, orEmpty(p.AddressPairs)
	if err := c.setAddresses(p, asked); err != nil {
		return err
	}
	c.setGroups(p, groups)
	if p.MAC == "" {
		c.macSerial++
		p.MAC = fmt.Sprintf("fa:16:3e:%02x:%02x:%02x", byte(c.macSerial>>16), byte(c.macSerial>>8), byte(c.macSerial))
	}
	p.bind(p.DeviceOwner, p.DeviceID)
	n.ports[p.ID] = p
	c.ports.put(p)
	return nil
}

func (p *port) bind(owner, device string) {
	p.DeviceOwner, p.DeviceID, p.Status = owner, device, "DOWN"
	if owner == serverOwner {
		p.Status = "ACTIVE"
	}
}

// setAddresses replaces a port's addresses, or changes nothing.
func (c *Cloud) setAddresses(p *port, asked []fixedIP) error {
	granted := make([]fixedIP, len(asked))
	for i, ip := range asked {
		s, err := c.subnetFor(p.network, ip)
		if err != nil {
			return err
		}
		if !ip.Address.IsValid() {
			if ip.Address, err = s.freeAddress(); err != nil {
				return err
			}
		}
		if holder := s.holders[ip.Address]; holder != nil && holder != p {
			return conflict("IpAddressAlreadyAllocated", "IP address %s already allocated in subnet %s", ip.Address, s.ID)
		}
		granted[i] = fixedIP{s.ID, ip.Address}
	}
	for _, ip := range p.FixedIPs {
		s, _ := c.subnets.get(ip.SubnetID)
		delete(s.holders, ip.Address)
	}
	for _, ip := range granted {
		s, _ := c.subnets.get(ip.SubnetID)
		s.holders[ip.Address] = p
	}
	p.FixedIPs = granted
	return nil
}

func (c *Cloud) subnetFor(n *network, ip fixedIP) (*subnet, error) {
	for _, id := range n.Subnets {
		s, _ := c.subnets.get(id)
		if (ip.SubnetID == "" || ip.SubnetID == id) && (!ip.Address.IsValid() || s.CIDR.Contains(ip.Address)) {
			return s, nil
		}
	}
	return nil, badRequest("Invalid input for operation: the fixed IP belongs to no subnet of network %s.", n.ID)
}

func (c *Cloud) updatePort(r *call, p *port) error {
	var patch struct {
		Groups       optional[[]string]      `json:"security_groups"`
		FixedIPs     optional[[]fixedIP]     `json:"fixed_ips"`
		AddressPairs optional[[]addressPair] `json:"allowed_address_pairs"`
		DeviceID     optional[string]        `json:"device_id"`
		DeviceOwner  optional[string]        `json:"device_owner"`
		AdminStateUp optional[bool]          `json:"admin_state_up"`
		PortSecurity optional[bool]          `json:"port_security_enabled"`
	}
	if err := r.decode("port", &patch); err != nil {
		return err
	}
	if !r.admin && p.project != r.project {
		return forbidden()
	}
	if err := c.checkGroups(r.actor, patch.Groups.value); err != nil {
		return err
	}
	if patch.FixedIPs.given {
		if err := c.setAddresses(p, patch.FixedIPs.value); err != nil {
			return err
		}
	}
	if patch.Groups.given {
		c.setGroups(p, patch.Groups.value)
	}
	patch.AddressPairs.apply(&p.AddressPairs)
	patch.DeviceID.apply(&p.DeviceID)
	patch.DeviceOwner.apply(&p.DeviceOwner)
	patch.AdminStateUp.apply(&p.AdminStateUp)
	patch.PortSecurity.apply(&p.PortSecurity)
	return nil
}

// deletePort lets a server's port or a load balancer's go, as Neutron does.
func (c *Cloud) deletePort(_ *call, p *port) error {
	_, routed := c.routers.get(p.DeviceID)
	switch {
	case p.trunk != nil && p.trunk.PortID == p.ID:
		return conflict("PortInUseAsTrunkParent", "Port %s is currently a parent port for trunk %s.", p.ID, p.trunk.ID)
	case p.trunk != nil:
		return conflict("PortInUseAsSubPort", "Port %s is currently a subport for trunk %s.", p.ID, p.trunk.ID)
	case routed, p.DeviceOwner == floatingOwner, p.DeviceOwner == lbaasOwner:
		return conflict("ServicePortInUse", "Port %s cannot be deleted directly via the port API: has device owner %s.", p.ID, p.DeviceOwner)
	}
	c.removePort(p)
	return nil
}

// removePort does nothing to a port that is gone.
func (c *Cloud) removePort(p *port) {
	if _, ok := c.ports.get(p.ID); !ok {
		return
	}
	for _, f := range p.floatingIPs {
		c.disassociate(f)
	}
	for _, f := range p.forwardings {
		c.removeForwarding(f)
	}
	_ = c.setAddresses(p, nil) // Releasing cannot fail.
	c.setGroups(p, nil)
	delete(p.network.ports, p.ID)
	c.ports.remove(p)
}
