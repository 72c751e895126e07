package stage

import (
	"path"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/listeners"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/pools"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/portforwarding"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/routers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/trunks"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/subnets"

	"unmoor.dev/unmoor/inventory"
)

// own lists the project's share of a collection of Neutron or Octavia.
func own[T any](c *census, api API, collection string) []T {
	return list[T](c.Project, api, collection+"?project_id="+c.ID, strings.ReplaceAll(path.Base(collection), "-", "_"))
}

func (c *census) hasExtension(alias string) bool {
	return slices.Contains(c.extensions(), extension{alias})
}

func (c *census) networks() {
	for _, n := range own[networks.Network](c, Neutron, "networks") {
		c.add(inventory.Network, n.ID, Item{Name: n.Name, Description: n.Description, Tags: n.Tags})
	}
	for _, s := range own[subnets.Subnet](c, Neutron, "subnets") {
		c.add(inventory.Subnet, s.ID, Item{
			Name: s.Name, Description: s.Description, Tags: s.Tags, Addresses: []string{s.CIDR}, Links: refs(inventory.Network, s.NetworkID),
		})
	}
}

func isInterface(port ports.Port) bool {
	return strings.HasPrefix(port.DeviceOwner, "network:router_interface") || port.DeviceOwner == "network:ha_router_replicated_interface"
}

func (c *census) ports() {
	for _, p := range own[ports.Port](c, Neutron, "ports") {
		kind, item := inventory.Port, Item{Name: p.Name, Description: p.Description, Tags: p.Tags}
		item.Links = append(refs(inventory.SecurityGroup, p.SecurityGroups...), ref(inventory.Network, p.NetworkID))
		for _, ip := range p.FixedIPs {
			item.Addresses = append(item.Addresses, ip.IPAddress)
		}
		switch {
		case isInterface(p):
			kind, item.Links = inventory.RouterInterface, append(item.Links, ref(inventory.Router, p.DeviceID))
		case strings.HasPrefix(p.DeviceOwner, "network:"):
			continue // Neutron's own, such as DHCP's, come and go by themselves.
		case strings.HasPrefix(p.DeviceOwner, "compute:"):
			item.Links = append(item.Links, ref(inventory.Server, p.DeviceID))
		}
		c.add(kind, p.ID, item)
	}
}

func (c *census) routers() {
	for _, r := range own[routers.Router](c, Neutron, "routers") {
		c.add(inventory.Router, r.ID, Item{
			Name: r.Name, Description: r.Description, Tags: r.Tags, Links: refs(inventory.Network, r.GatewayInfo.NetworkID),
		})
		for _, route := range r.Routes {
			c.add(inventory.Route, routeID(r.ID, route), Item{Links: refs(inventory.Router, r.ID)})
		}
	}
}

func (c *census) floatingIPs() {
	for _, ip := range own[floatingips.FloatingIP](c, Neutron, "floatingips") {
		c.add(inventory.FloatingIP, ip.ID, Item{
			Description: ip.Description, Tags: ip.Tags, Addresses: []string{ip.FloatingIP}, Links: refs(inventory.Port, ip.PortID),
		})
		if ip.PortID != "" || !c.hasExtension("floating-ip-port-forwarding") {
			continue
		}
		for _, f := range list[portforwarding.PortForwarding](c.Project, Neutron, "floatingips/"+ip.ID+"/port_forwardings", "port_forwardings") {
			c.add(inventory.PortForwarding, f.ID, Item{Links: append(refs(inventory.Port, f.InternalPortID), ref(inventory.FloatingIP, ip.ID))})
		}
	}
}

func (c *census) securityGroups() {
	for _, g := range own[groups.SecGroup](c, Neutron, "security-groups") {
		item := Item{Name: g.Name, Description: g.Description, Tags: g.Tags}
		for _, rule := range g.Rules {
			item.Rules = append(item.Rules, Rule{rule.ID, ref(inventory.SecurityGroup, rule.RemoteGroupID)})
		}
		c.add(inventory.SecurityGroup, g.ID, item)
	}
}

func (c *census) trunks() {
	if !c.hasExtension("trunk") {
		return
	}
	for _, t := range own[trunks.Trunk](c, Neutron, "trunks") {
		item := Item{Name: t.Name, Tags: t.Tags, Links: refs(inventory.Port, t.PortID)}
		for _, subport := range t.Subports {
			item.Links = append(item.Links, ref(inventory.Port, subport.PortID))
		}
		c.add(inventory.Trunk, t.ID, item)
	}
}

func (c *census) loadBalancers() {
	if !c.Has(Octavia) && !c.hasExtension("lbaasv2") {
		return
	}
	api := c.balancers()
	for _, lb := range own[loadbalancers.LoadBalancer](c, api, "lbaas/loadbalancers") {
		c.add(inventory.LoadBalancer, lb.ID, Item{
			Name: lb.Name, Description: lb.Description, Status: lb.ProvisioningStatus, Tags: lb.Tags,
			Addresses: []string{lb.VipAddress}, Links: refs(inventory.Port, lb.VipPortID),
		})
	}
	for _, l := range own[listeners.Listener](c, api, "lbaas/listeners") {
		c.add(inventory.Listener, l.ID, Item{Name: l.Name, Tags: l.Tags, Links: refs(inventory.Pool, l.DefaultPoolID)})
	}
	for _, pool := range own[pools.Pool](c, api, "lbaas/pools") {
		c.add(inventory.Pool, pool.ID, Item{Name: pool.Name, Tags: pool.Tags})
		inPool := Item{Links: refs(inventory.Pool, pool.ID)}
		if pool.MonitorID != "" {
			c.add(inventory.HealthMonitor, pool.MonitorID, inPool)
		}
		for _, member := range pool.Members {
			c.add(inventory.Member, member.ID, inPool)
		}
	}
}
