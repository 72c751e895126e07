package cloud

import (
	"cmp"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

type network struct {
	standard
	Status       string   `json:"status"`
	AdminStateUp bool     `json:"admin_state_up"`
	Shared       bool     `json:"shared"`
	External     bool     `json:"router:external"`
	PortSecurity bool     `json:"port_security_enabled"`
	MTU          int      `json:"mtu"`
	QoSPolicyID  nullable `json:"qos_policy_id"`
	Subnets      []string `json:"subnets"`
	ports        map[string]*port
	shares       []*rbacPolicy
}

// rbacPolicy gives a project, or "*", the use of a network.
type rbacPolicy struct {
	standard
	ObjectType string `json:"object_type"`
	ObjectID   string `json:"object_id"`
	Action     string `json:"action"`
	Target     string `json:"target_tenant"`
}

// users returns the audiences that may use the network, besides its project.
func (n *network) users() []string {
	var audiences []string
	if n.Shared {
		audiences = append(audiences, everyone)
	}
	for _, s := range n.shares {
		audiences = append(audiences, strings.Replace(s.Target, "*", everyone, 1))
	}
	return audiences
}

func (n *network) usableBy(project string) bool {
	users := n.users()
	return n.project == project || slices.Contains(users, project) || slices.Contains(users, everyone)
}

func (c *Cloud) installNetworks(a api) {
	c.networks = newTable[*network]("Network", "network", "networks")
	c.networks.sharedWith = func(n *network) []string {
		if n.External {
			return []string{everyone}
		}
		return n.users()
	}
	c.networks.render = func(r *call, n *network) any {
		seen := *n
		users := n.users()
		seen.Shared = slices.Contains(users, everyone) || slices.Contains(users, r.project)
		return &seen
	}
	blank := func() *network {
		return &network{Status: "ACTIVE", AdminStateUp: true, PortSecurity: true, MTU: 1500, Subnets: []string{}, ports: map[string]*port{}}
	}
	serveNeutron(a, "/networks", c.networks, neutronKind[*network]{
		blank: blank,
		create: func(r *call, n *network) error {
			if (n.Shared || n.External) && !r.admin {
				return forbidden()
			}
			c.networks.put(n)
			return nil
		},
		update: func(r *call, n *network) error {
			var patch struct{ Shared optional[bool] }
			if err := r.decode("network", &patch); err != nil || !patch.Shared.given {
				return err
			}
			if !r.admin {
				return forbidden()
			}
			n.Shared = patch.Shared.value
			c.reshare(n)
			return nil
		},
		delete: c.deleteNetwork,
	})
	c.installRBAC(a)

	public := blank()
	public.Name, public.External = "public", true
	c.initStandard(&public.standard, c.operator.project)
	c.networks.put(public)
	pool := &subnet{NetworkID: public.ID, CIDR: netip.MustParsePrefix("198.18.0.0/16"), IPVersion: 4}
	pool.Name = "public"
	c.initStandard(&pool.standard, c.operator.project)
	c.addSubnet(public, pool, true)
}

func (c *Cloud) installRBAC(a api) {
	c.rbacPolicies = newTable[*rbacPolicy]("RBAC policy", "rbac_policy", "rbac_policies")
	serveNeutron(a, "/rbac-policies", c.rbacPolicies, neutronKind[*rbacPolicy]{
		blank: func() *rbacPolicy { return &rbacPolicy{} },
		create: func(r *call, s *rbacPolicy) error {
			if s.ObjectType != "network" || s.Action != "access_as_shared" {
				return badRequest("The simulator shares only networks, with access_as_shared.")
			}
			n, err := c.networks.findOwn(r.actor, s.ObjectID)
			if err != nil {
				return err
			}
			if s.Target == "*" && !r.admin {
				return forbidden()
			}
			n.shares = append(n.shares, s)
			c.rbacPolicies.put(s)
			c.reshare(n)
			return nil
		},
		delete: func(_ *call, s *rbacPolicy) error {
			n, _ := c.networks.get(s.ObjectID)
			for _, p := range n.ports {
				if p.project == s.Target {
					return conflict("RbacPolicyInUse", "RBAC policy on object %s cannot be removed because other objects depend on it.", n.ID)
				}
			}
			n.shares = without(n.shares, s)
			c.rbacPolicies.remove(s)
			c.reshare(n)
			return nil
		},
	})
}

func (c *Cloud) reshare(n *network) {
	c.networks.put(n)
	for _, id := range n.Subnets {
		s, _ := c.subnets.get(id)
		c.subnets.put(s)
	}
}

func (c *Cloud) deleteNetwork(_ *call, n *network) error {
	var blockers []string
	for _, p := range n.ports {
		if !p.autoDeleted() {
			blockers = append(blockers, p.ID)
		}
	}
	if len(blockers) > 0 {
		slices.Sort(blockers)
		return conflict("NetworkInUse", "Unable to complete operation on network %s. There are one or more ports still in use "+
			"on the network, id for these ports is: %s.", n.ID, strings.Join(blockers, ","))
	}
	for _, p := range n.ports {
		c.removePort(p)
	}
	for _, id := range n.Subnets {
		s, _ := c.subnets.get(id)
		c.subnets.remove(s)
	}
	for _, s := range n.shares {
		c.rbacPolicies.remove(s)
	}
	c.networks.remove(n)
	return nil
}

type subnet struct {
	standard
	NetworkID   string         `json:"network_id"`
	PoolID      nullable       `json:"subnetpool_id"`
	CIDR        netip.Prefix   `json:"cidr"`
	IPVersion   int            `json:"ip_version"`
	Gateway     nullable       `json:"gateway_ip"`
	DHCP        bool           `json:"enable_dhcp"`
	Pools       []addressRange `json:"allocation_pools"`
	Nameservers []string       `json:"dns_nameservers"`
	HostRoutes  []route        `json:"host_routes"`
	network     *network
	holders     map[netip.Addr]*port
	routers     []*router
	// cursor is the address last handed out.
	cursor netip.Addr
}

type addressRange struct {
	Start netip.Addr `json:"start"`
	End   netip.Addr `json:"end"`
}

func (c *Cloud) installSubnets(a api) {
	c.subnets = newTable[*subnet]("Subnet", "subnet", "subnets")
	c.subnets.sharedWith = func(s *subnet) []string { return append(s.network.users(), s.network.project) }
	serveNeutron(a, "/subnets", c.subnets, neutronKind[*subnet]{
		blank:  func() *subnet { return &subnet{DHCP: true} },
		create: c.createSubnet,
		delete: c.deleteSubnet,
	})
}

func (c *Cloud) createSubnet(r *call, s *subnet) error {
	var asked struct {
		Gateway optional[string] `json:"gateway_ip"`
	}
	n, err := c.networks.findOwn(r.actor, s.NetworkID)
	if err := cmp.Or(err, r.decode("subnet", &asked)); err != nil {
		return err
	}
	if !s.CIDR.IsValid() || s.CIDR.Addr().Is4() != (s.IPVersion == 4) {
		return badRequest("Invalid input for cidr or ip_version.")
	}
	s.CIDR = s.CIDR.Masked()
	for _, id := range n.Subnets {
		if other, _ := c.subnets.get(id); other.CIDR.Overlaps(s.CIDR) {
			return badRequest("Requested subnet with cidr: %s for network: %s overlaps with another subnet.", s.CIDR, n.ID)
		}
	}
	c.addSubnet(n, s, !asked.Gateway.given)
	if s.DHCP && c.options.DHCPPorts {
		_, err = c.newDevicePort(n.project, "", dhcpOwner, "dhcp-"+n.ID, s, "")
	}
	return err
}

func (c *Cloud) addSubnet(n *network, s *subnet, defaultGateway bool) {
	first := s.CIDR.Addr().Next()
	if defaultGateway {
		s.Gateway = nullable(first.String())
	}
	if string(s.Gateway) == first.String() {
		first = first.Next()
	}
	if len(s.Pools) == 0 {
		s.Pools = []addressRange{{first, lastAddress(s.CIDR).Prev()}}
	}
	s.Nameservers, s.HostRoutes = orEmpty(s.Nameservers), orEmpty(s.HostRoutes)
	s.network, s.holders = n, map[netip.Addr]*port{}
	n.Subnets = append(n.Subnets, s.ID)
	c.subnets.put(s)
}

func lastAddress(prefix netip.Prefix) netip.Addr {
	bytes := prefix.Addr().AsSlice()
	for bit := prefix.Bits(); bit < len(bytes)*8; bit++ {
		bytes[bit/8] |= 0x80 >> (bit % 8)
	}
	address, _ := netip.AddrFromSlice(bytes)
	return address
}

// freeAddress hands out the highest free address below the last one. Neutron
// picks at random; going down keeps clear of the low addresses that callers ask for.
func (s *subnet) freeAddress() (netip.Addr, error) {
	for range 2 {
		for _, pool := range slices.Backward(s.Pools) {
			address := pool.End
			if s.cursor.IsValid() && s.cursor.Compare(address) <= 0 {
				address = s.cursor.Prev()
			}
			for ; address.Compare(pool.Start) >= 0; address = address.Prev() {
				if s.holders[address] == nil && address.String() != string(s.Gateway) {
					s.cursor = address
					return address, nil
				}
			}
		}
		s.cursor = netip.Addr{}
	}
	return netip.Addr{}, refuse(http.StatusConflict, "IpAddressGenerationFailure", "No more IP addresses available on network %s.", s.NetworkID)
}

func (c *Cloud) deleteSubnet(_ *call, s *subnet) error {
	for _, p := range s.holders {
		if !p.autoDeleted() {
			return conflict("SubnetInUse", "Unable to complete operation on subnet %s: One or more ports have an IP allocation from this subnet.", s.ID)
		}
	}
	for _, p := range s.holders {
		c.removePort(p)
	}
	s.network.Subnets = without(s.network.Subnets, s.ID)
	c.subnets.remove(s)
	return nil
}
