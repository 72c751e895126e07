package cloud

import (
	"cmp"
	"net/http"
	"net/netip"
	"slices"
)

type router struct {
	standard
	Status       string       `json:"status"`
	AdminStateUp bool         `json:"admin_state_up"`
	Gateway      *gatewayInfo `json:"external_gateway_info"`
	Routes       []route      `json:"routes"`
	gatewayPort  *port
	interfaces   []*port
	// floatingIPs are those that are associated, or forward, through the router.
	floatingIPs map[string]*floatingIP
}

type gatewayInfo struct {
	NetworkID string    `json:"network_id"`
	SNAT      bool      `json:"enable_snat"`
	FixedIPs  []fixedIP `json:"external_fixed_ips"`
}

type route struct {
	Destination netip.Prefix `json:"destination"`
	NextHop     netip.Addr   `json:"nexthop"`
}

func (c *Cloud) installRouters(a api) {
	c.routers = newTable[*router]("Router", "router", "routers")
	serveNeutron(a, "/routers", c.routers, neutronKind[*router]{
		blank: func() *router {
			return &router{Status: "ACTIVE", AdminStateUp: true, floatingIPs: map[string]*floatingIP{}}
		},
		create: func(r *call, rt *router) error {
			asked := rt.Gateway
			rt.Gateway, rt.Routes = nil, []route{}
			if err := c.setGateway(r.actor, rt, asked); err != nil {
				return err
			}
			c.routers.put(rt)
			return nil
		},
		update: c.updateRouter,
		delete: func(r *call, rt *router) error {
			if len(rt.interfaces) > 0 {
				return conflict("RouterInUse", "Router %s still has ports", rt.ID)
			}
			if err := c.setGateway(r.actor, rt, nil); err != nil {
				return err
			}
			c.routers.remove(rt)
			return nil
		},
	})
	a.on("PUT /routers/{id}/add_router_interface", http.StatusOK, c.routers.with(c.addInterface))
	a.on("PUT /routers/{id}/remove_router_interface", http.StatusOK, c.routers.with(c.removeInterface))

	change := func(combine func([]route, route) []route) handler {
		return c.routers.updating(func(r *call, rt *router) error {
			var asked struct{ Routes []route }
			if err := r.decode("router", &asked); err != nil {
				return err
			}
			routes := slices.Clone(rt.Routes)
			for _, one := range asked.Routes {
				routes = combine(routes, one)
			}
			if err := c.setRoutes(rt, routes); err != nil {
				return err
			}
			c.touch(&rt.standard)
			return nil
		})
	}
	atomic := c.neutronAPI(atomicRoutes)
	atomic.on("PUT /routers/{id}/add_extraroutes", http.StatusOK, change(including))
	atomic.on("PUT /routers/{id}/remove_extraroutes", http.StatusOK, change(without))
}

func (c *Cloud) updateRouter(r *call, rt *router) error {
	var patch struct {
		Gateway optional[*gatewayInfo] `json:"external_gateway_info"`
		Routes  optional[[]route]
	}
	if err := r.decode("router", &patch); err != nil {
		return err
	}
	if patch.Routes.given {
		if err := c.setRoutes(rt, patch.Routes.value); err != nil {
			return err
		}
	}
	if patch.Gateway.given {
		return c.setGateway(r.actor, rt, patch.Gateway.value)
	}
	return nil
}

func (c *Cloud) setRoutes(rt *router, routes []route) error {
	ports := rt.interfaces
	if rt.gatewayPort != nil {
		ports = append(slices.Clone(ports), rt.gatewayPort)
	}
	for _, one := range routes {
		if !slices.ContainsFunc(ports, func(p *port) bool { return c.firstSubnet(p).CIDR.Contains(one.NextHop) }) {
			return refuse(http.StatusBadRequest, "InvalidRoutes", "Invalid format for routes: %v, the nexthop is not connected with router", one)
		}
	}
	rt.Routes = orEmpty(routes)
	return nil
}

// firstSubnet is the subnet of a port that is known to have an address.
func (c *Cloud) firstSubnet(p *port) *subnet {
	s, _ := c.subnets.get(p.FixedIPs[0].SubnetID)
	return s
}

// externalSubnet returns where an external network's addresses come from.
func (c *Cloud) externalSubnet(who actor, networkID, subnetID string) (*subnet, error) {
	n, err := c.networks.find(who, networkID)
	if err != nil {
		return nil, err
	}
	if !n.External {
		return nil, badRequest("Network %s is not a valid external network.", n.ID)
	}
	return c.subnetFor(n, fixedIP{SubnetID: subnetID})
}

func (c *Cloud) setGateway(who actor, rt *router, asked *gatewayInfo) error {
	if asked != nil && rt.Gateway != nil && asked.NetworkID == rt.Gateway.NetworkID {
		return nil
	}
	if len(rt.floatingIPs) > 0 {
		return conflict("RouterExternalGatewayInUseByFloatingIp",
			"Gateway cannot be updated for router %s, since a gateway to external network %s is required by one or more floating IPs.",
			rt.ID, rt.Gateway.NetworkID)
	}
	var gateway *gatewayInfo
	var p *port
	if asked != nil && asked.NetworkID != "" {
		s, err := c.externalSubnet(who, asked.NetworkID, "")
		if err != nil {
			return err
		}
		if p, err = c.newDevicePort("", "", gatewayOwner, rt.ID, s, ""); err != nil {
			return err
		}
		gateway = &gatewayInfo{asked.NetworkID, true, p.FixedIPs}
	}
	if rt.gatewayPort != nil {
		c.removePort(rt.gatewayPort)
	}
	rt.Gateway, rt.gatewayPort = gateway, p
	return nil
}

type interfaceRequest struct {
	SubnetID string `json:"subnet_id"`
	PortID   string `json:"port_id"`
}

func (rt *router) describeInterface(p *port) object {
	subnetID := p.FixedIPs[0].SubnetID
	return object{
		"id": rt.ID, "tenant_id": p.project, "port_id": p.ID, "network_id": p.NetworkID,
		"subnet_id": subnetID, "subnet_ids": []string{subnetID},
	}
}

func (c *Cloud) addInterface(r *call, rt *router) (any, error) {
	var asked interfaceRequest
	if err := r.decode("", &asked); err != nil {
		return nil, err
	}
	var p *port
	var err error
	if asked.PortID != "" {
		if p, err = c.ports.findOwn(r.actor, asked.PortID); err != nil {
			return nil, err
		}
		if p.DeviceID != "" || len(p.FixedIPs) == 0 {
			return nil, conflict("PortInUse", "Unable to complete operation on port %s: it has a device, or no address.", p.ID)
		}
		asked.SubnetID = p.FixedIPs[0].SubnetID
	}
	s, err := c.subnets.find(r.actor, asked.SubnetID)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(rt.interfaces, func(other *port) bool { return c.firstSubnet(other).CIDR.Overlaps(s.CIDR) }) {
		return nil, badRequest("Bad router request: Router already has a port on subnet %s, or on one that overlaps it.", s.ID)
	}
	if p == nil {
		if p, err = c.newInterfacePort(r.actor, rt, s); err != nil {
			return nil, err
		}
	}
	p.bind(interfaceOwner, rt.ID)
	rt.interfaces = append(rt.interfaces, p)
	s.routers = append(s.routers, rt)
	c.touch(&rt.standard)
	return rt.describeInterface(p), nil
}

func (c *Cloud) newInterfacePort(who actor, rt *router, s *subnet) (*port, error) {
	if !who.admin && s.project != who.project && !slices.Contains(s.network.users(), who.project) {
		return nil, badRequest("Bad router request: Cannot add interface to router because subnet %s is not owned by project making the request.", s.ID)
	}
	if s.Gateway == "" {
		return nil, badRequest("Bad router request: Subnet for router interface must have a gateway IP.")
	}
	return c.newDevicePort(rt.project, "", interfaceOwner, rt.ID, s, string(s.Gateway))
}

func (c *Cloud) removeInterface(r *call, rt *router) (any, error) {
	var asked interfaceRequest
	if err := r.decode("", &asked); err != nil {
		return nil, err
	}
	if asked == (interfaceRequest{}) {
		return nil, badRequest("Bad router request: Either subnet_id or port_id must be specified.")
	}
	i := slices.IndexFunc(rt.interfaces, func(p *port) bool {
		return asked.PortID == p.ID || (asked.PortID == "" && asked.SubnetID == p.FixedIPs[0].SubnetID)
	})
	if i < 0 {
		return nil, refuse(http.StatusNotFound, "RouterInterfaceNotFound", "Router %s has no interface on %s", rt.ID, cmp.Or(asked.PortID, asked.SubnetID))
	}
	p := rt.interfaces[i]
	s := c.firstSubnet(p)
	const refused = "Router interface for subnet %s on router %s cannot be deleted, as it is required by one or more %s."
	for _, f := range rt.floatingIPs {
		if f.reaches(s.CIDR) {
			return nil, conflict("RouterInterfaceInUseByFloatingIP", refused, s.ID, rt.ID, "floating IPs")
		}
	}
	if slices.ContainsFunc(rt.Routes, func(one route) bool { return s.CIDR.Contains(one.NextHop) }) {
		return nil, conflict("RouterInterfaceInUseByRoute", refused, s.ID, rt.ID, "routes")
	}
	reply := rt.describeInterface(p)
	rt.interfaces, s.routers = without(rt.interfaces, p), without(s.routers, rt)
	c.removePort(p)
	c.touch(&rt.standard)
	return reply, nil
}
