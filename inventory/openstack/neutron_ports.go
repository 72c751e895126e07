package openstack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"unmoor.dev/unmoor/inventory"
)

const (
	ports  collection = "ports"
	trunks collection = "trunks"
)

func init() {
	kinds[inventory.Port] = ports.kind(listPorts)
	kinds[inventory.Port].verbs[inventory.Ungroup] = ungroup
	kinds[inventory.Port].verbs[inventory.Spare] = sparePort
	kinds[inventory.Trunk] = trunks.kind(listTrunks)
}

type port struct {
	standard
	NetworkID      string   `json:"network_id"`
	DeviceID       string   `json:"device_id"`
	DeviceOwner    string   `json:"device_owner"`
	SecurityGroups []string `json:"security_groups"`
	FixedIPs       []struct {
		SubnetID string `json:"subnet_id"`
		Address  string `json:"ip_address"`
	} `json:"fixed_ips"`
	AddressPairs []struct {
		Address string `json:"ip_address"`
	} `json:"allowed_address_pairs"`
}

var (
	interfaceOwners = []string{"network:router_interface", "network:router_interface_distributed", "network:ha_router_replicated_interface"}
	// Ports of these owners go with their network, router or floating IP.
	automaticOwners = []string{
		"network:dhcp", "network:distributed", "network:floatingip", "network:floatingip_agent_gateway",
		"network:router_gateway", "network:router_centralized_snat", "network:router_ha_interface",
	}
)

func (p *port) isInterface() bool { return slices.Contains(interfaceOwners, p.DeviceOwner) }

// server returns the ID of the server that the port is bound to, if any.
func (p *port) server() string {
	if p == nil || !strings.HasPrefix(p.DeviceOwner, "compute:") || p.isAmphoras() {
		return ""
	}
	return p.DeviceID
}

func (p *port) addAddressesTo(r *inventory.Resource) {
	for _, fixed := range p.FixedIPs {
		addAddress(r, fixed.Address, fixed.SubnetID)
	}
}

// subnetOf returns the subnet of one of the port's addresses.
func (p *port) subnetOf(address string) string {
	if p != nil {
		for _, fixed := range p.FixedIPs {
			if sameAddress(fixed.Address, address) {
				return fixed.SubnetID
			}
		}
	}
	return ""
}

func sameAddress(a, b string) bool {
	first, err := netip.ParseAddr(a)
	second, _ := netip.ParseAddr(b)
	return err == nil && first == second
}

// portIndex holds the project's ports, and other projects' ports on its networks.
type portIndex struct {
	all      []*port
	byID     map[string]*port
	byDevice map[string][]*port
}

func (r *reading) ports() (portIndex, error) {
	return once(r, "ports", func() (portIndex, error) {
		all, err := r.visiblePorts()
		if err != nil {
			return portIndex{}, err
		}
		index := portIndex{byID: make(map[string]*port, len(all)), byDevice: map[string][]*port{}}
		for _, p := range all {
			if index.byID[p.ID] != nil || slices.Contains(automaticOwners, p.DeviceOwner) {
				continue
			}
			if p.project() != r.id {
				ours, err := r.ownNetworks()
				if err != nil {
					return portIndex{}, err
				}
				if !ours[p.NetworkID] {
					continue
				}
			}
			index.all, index.byID[p.ID] = append(index.all, p), p
			if p.DeviceID != "" {
				index.byDevice[p.DeviceID] = append(index.byDevice[p.DeviceID], p)
			}
		}
		return index, nil
	})
}

// visiblePorts narrows an administrator's view, which is the whole cloud.
func (r *reading) visiblePorts() ([]*port, error) {
	query := ports.withFields("network_id", "device_id", "device_owner", "security_groups", "fixed_ips", "allowed_address_pairs")
	if !r.admin {
		return list[*port](r.ctx, r.Project, query, ports.key())
	}
	inProject := inBackground(func() ([]*port, error) {
		return list[*port](r.ctx, r.Project, query.where("project_id", r.id), ports.key())
	})
	ours, err := r.ownNetworks()
	if err != nil {
		return nil, err
	}
	onNetworks, err := listWhereIn[*port](r.ctx, r.Project, query, ports.key(), "network_id", slices.Sorted(maps.Keys(ours)))
	if err != nil {
		return nil, err
	}
	all, err := inProject()
	return append(all, onNetworks...), err
}

func (r *reading) ownNetworks() (map[string]bool, error) {
	return once(r, "own networks", func() (map[string]bool, error) {
		all, err := r.networks()
		ours := map[string]bool{}
		for _, network := range all {
			if network.project() == r.id {
				ours[network.ID] = true
			}
		}
		return ours, err
	})
}

// describe gives what ports and router interfaces have in common.
func (r *reading) describe(p *port, name inventory.Kind) *inventory.Resource {
	described := p.as(name)
	described.Device, described.Foreign = p.DeviceID, p.project() != r.id
	p.addAddressesTo(described)
	return described
}

func useSubnets(r *inventory.Resource) {
	for _, address := range r.Addresses {
		link(r, inventory.Uses, inventory.Subnet, address.Subnet)
	}
}

func listPorts(r *reading) ([]*inventory.Resource, error) {
	index, err := r.ports()
	if err != nil {
		return nil, err
	}
	balancerOf, err := r.balancerPorts(index)
	if err != nil {
		return nil, err
	}
	listed := make([]*inventory.Resource, 0, len(index.all))
	for _, p := range index.all {
		balancer := balancerOf[p.ID]
		if p.isInterface() || p.isAmphoras() && balancer == "" {
			continue
		}
		resource := r.describe(p, inventory.Port)
		listed = append(listed, resource)
		link(resource, inventory.Uses, inventory.SecurityGroup, p.SecurityGroups...)
		if balancer != "" {
			link(resource, inventory.PartOf, inventory.LoadBalancer, balancer)
			continue
		}
		resource.Residual, err = r.isResidual(p)
		if err != nil {
			return nil, err
		}
		link(resource, inventory.Uses, inventory.Network, p.NetworkID)
		useSubnets(resource)
		linkFrom(resource, inventory.Uses, inventory.Server, p.server())
	}
	linkAddressPairs(listed, index)
	return listed, nil
}

type trunk struct {
	standard
	PortID   string `json:"port_id"`
	SubPorts []struct {
		PortID string `json:"port_id"`
	} `json:"sub_ports"`
}

func listTrunks(r *reading) ([]*inventory.Resource, error) {
	all, err := listOwn[trunk](r, trunks, "port_id", "sub_ports")
	if len(all) == 0 {
		return nil, unlessNotFound(err) // trunks are an extension
	}
	index, err := r.ports()
	listed := make([]*inventory.Resource, len(all))
	for i, t := range all {
		listed[i] = t.as(inventory.Trunk)
		listed[i].Parent = t.PortID
		link(listed[i], inventory.Uses, inventory.Port, t.PortID)
		for _, sub := range t.SubPorts {
			link(listed[i], inventory.Uses, inventory.Port, sub.PortID)
		}
		linkFrom(listed[i], inventory.Uses, inventory.Server, index.byID[t.PortID].server())
	}
	return listed, err
}

// sparePort unbinds a port in Neutron. Nova finds the ports to delete by their device, and its own detach deletes those that it made.
func sparePort(ctx context.Context, p *Project, op inventory.Operation) (bool, error) {
	if op.Other == nil {
		return false, errors.New("sparing a port needs its server")
	}
	type device struct {
		ID       string `json:"device_id"`
		Owner    string `json:"device_owner"`
		Revision *int   `json:"revision_number,omitempty"`
	}
	location := ports.request().below(op.Target.ID)
	now, err := get[device](ctx, p, location, "port")
	if err != nil || now.ID != op.Other.ID {
		return finished(unlessNotFound(err))
	}
	return changePort(ctx, p, op.Target, now.Revision, device{})
}

// changePort writes some fields, unless the port has changed since they were read.
func changePort[T any](ctx context.Context, p *Project, port *inventory.Resource, revision *int, fields T) (bool, error) {
	location := ports.request().below(port.ID)
	location.revision = revision
	err := p.write(ctx, http.MethodPut, location, map[string]T{"port": fields})
	if hasStatus(err, http.StatusPreconditionFailed) {
		return false, fmt.Errorf("%w: port %s has just changed", inventory.ErrInUse, port.ID)
	}
	return finished(unlessNotFound(err))
}
