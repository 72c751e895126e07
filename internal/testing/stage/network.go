package stage

import (
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/attributestags"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/rules"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/trunks"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/subnets"

	"unmoor.dev/unmoor/inventory"
)

// Subnet is a subnet, and the network that it is in.
type Subnet struct {
	inventory.Ref
	Network inventory.Ref
}

// Port is a port with one address.
type Port struct {
	inventory.Ref
	Address string
	Subnet  Subnet
}

// PortSpec describes a port.
type PortSpec struct {
	Label
	Subnet  Subnet
	Address string // optional
	Groups  []inventory.Ref
	// DeviceOwner and Device make it look like some service's.
	DeviceOwner, Device string
}

var neutronCollections = map[inventory.Kind]string{
	inventory.Network:       "networks",
	inventory.Subnet:        "subnets",
	inventory.Port:          "ports",
	inventory.Trunk:         "trunks",
	inventory.Router:        "routers",
	inventory.FloatingIP:    "floatingips",
	inventory.SecurityGroup: "security-groups",
	inventory.SubnetPool:    "subnetpools",
	inventory.QoSPolicy:     "policies", // Its tags are not under qos.
}

// madeInNeutron records a new thing and gives it its tags, which Neutron does not take at creation.
func (b Builder) madeInNeutron(kind inventory.Kind, id string, label Label) inventory.Ref {
	if len(label.Tags) > 0 {
		opts := attributestags.ReplaceAllOpts{Tags: label.Tags}
		b.failed(attributestags.ReplaceAll(b.ctx, b.Client(Neutron), neutronCollections[kind], id, opts).Err, "tag", string(kind), label.Name)
	}
	return b.made(kind, id, label.Name)
}

// Tag puts the owner's tags on something in Neutron that it borrows. They should go when the owner does.
func (b Builder) Tag(ref inventory.Ref, tags ...string) {
	b.rewriting.Lock()
	defer b.rewriting.Unlock()
	for _, tag := range tags {
		b.failed(attributestags.Add(b.ctx, b.Client(Neutron), neutronCollections[ref.Kind], ref.ID, tag).Err, "add tag", tag)
	}
	b.lent(ref, tags...)
}

// Network makes a network with no subnet.
func (b Builder) Network(label Label) inventory.Ref {
	n, err := networks.Create(b.ctx, b.Client(Neutron), networks.CreateOpts{Name: label.Name, Description: label.Description}).Extract()
	if b.failed(err, "create network", label.Name) {
		return inventory.Ref{}
	}
	return b.madeInNeutron(inventory.Network, n.ID, label)
}

// Subnet makes an IPv4 subnet.
func (b Builder) Subnet(label Label, network inventory.Ref, cidr string) Subnet {
	s, err := subnets.Create(b.ctx, b.Client(Neutron), subnets.CreateOpts{
		Name: label.Name, Description: label.Description, NetworkID: network.ID, CIDR: cidr, IPVersion: gophercloud.IPv4,
		// Neutron takes a loopback range only without DHCP.
		EnableDHCP: new(!strings.HasPrefix(cidr, "127.")),
	}).Extract()
	if b.failed(err, "create subnet", label.Name) {
		return Subnet{}
	}
	return Subnet{b.madeInNeutron(inventory.Subnet, s.ID, label), network}
}

// LAN makes a network and one subnet, both of that name.
func (b Builder) LAN(name, cidr string) Subnet {
	return b.Subnet(Named(name), b.Network(Named(name)), cidr)
}

// Port makes an unbound port. With no groups, it is in the project's default one.
func (b Builder) Port(spec PortSpec) Port {
	opts := ports.CreateOpts{
		Name: spec.Name, Description: spec.Description, NetworkID: spec.Subnet.Network.ID,
		DeviceOwner: spec.DeviceOwner, DeviceID: spec.Device,
		FixedIPs: []ports.IP{{SubnetID: spec.Subnet.ID, IPAddress: spec.Address}},
	}
	if len(spec.Groups) > 0 {
		opts.SecurityGroups = new(ids(spec.Groups))
	}
	port, err := ports.Create(b.ctx, b.Client(Neutron), opts).Extract()
	if b.failed(err, "create port", spec.Name) {
		return Port{}
	}
	b.madeInNeutron(inventory.Port, port.ID, spec.Label)
	return portOf(*port)
}

func portOf(port ports.Port) Port {
	found := Port{Ref: ref(inventory.Port, port.ID)}
	if len(port.FixedIPs) > 0 {
		found.Address = port.FixedIPs[0].IPAddress
		found.Subnet = Subnet{ref(inventory.Subnet, port.FixedIPs[0].SubnetID), ref(inventory.Network, port.NetworkID)}
	}
	return found
}

// portsOf lists the ports of a server or router.
func (p *Project) portsOf(device string) []ports.Port {
	return list[ports.Port](p, Neutron, "ports?device_id="+device, "ports")
}

// Trunk makes a trunk on a parent port, which must not be bound yet.
func (b Builder) Trunk(label Label, parent Port, subports ...Port) inventory.Ref {
	opts := trunks.CreateOpts{Name: label.Name, Description: label.Description, PortID: parent.ID}
	for i, port := range subports {
		opts.Subports = append(opts.Subports, trunks.Subport{PortID: port.ID, SegmentationType: "vlan", SegmentationID: 100 + i})
	}
	trunk, err := trunks.Create(b.ctx, b.Client(Neutron), opts).Extract()
	if b.failed(err, "create trunk", label.Name) {
		return inventory.Ref{}
	}
	return b.madeInNeutron(inventory.Trunk, trunk.ID, label)
}

// SecurityGroup makes a group with the default rules.
func (b Builder) SecurityGroup(label Label) inventory.Ref {
	group, err := groups.Create(b.ctx, b.Client(Neutron), groups.CreateOpts{Name: label.Name, Description: label.Description}).Extract()
	if b.failed(err, "create security group", label.Name) {
		return inventory.Ref{}
	}
	return b.madeInNeutron(inventory.SecurityGroup, group.ID, label)
}

// Allow adds a rule that lets the group from reach a TCP port of the group to.
func (p *Project) Allow(to, from inventory.Ref, port int) {
	p.failed(rules.Create(p.ctx, p.Client(Neutron), rules.CreateOpts{
		SecGroupID: to.ID, RemoteGroupID: from.ID, Direction: rules.DirIngress, EtherType: rules.EtherType4,
		Protocol: rules.ProtocolTCP, PortRangeMin: port, PortRangeMax: port,
	}).Err, "create a rule in", to.ID)
}

// Join puts a port in one more security group.
func (p *Project) Join(port Port, group inventory.Ref) {
	p.rewriting.Lock()
	defer p.rewriting.Unlock()
	current, err := ports.Get(p.ctx, p.Client(Neutron), port.ID).Extract()
	if !p.failed(err, "read port", port.ID) && !slices.Contains(current.SecurityGroups, group.ID) {
		p.setGroups(port, append(current.SecurityGroups, group.ID)...)
	}
}

// Pair lets a port answer for an address or a range that is not its own.
func (p *Project) Pair(port Port, address string) {
	opts := ports.UpdateOpts{AllowedAddressPairs: &[]ports.AddressPair{{IPAddress: address}}}
	p.failed(ports.Update(p.ctx, p.Client(Neutron), port.ID, opts).Err, "set the address pairs of port", port.ID)
}

func (p *Project) setGroups(port Port, groups ...string) {
	p.failed(ports.Update(p.ctx, p.Client(Neutron), port.ID, ports.UpdateOpts{SecurityGroups: &groups}).Err, "set the groups of port", port.ID)
}

func ref(kind inventory.Kind, id string) inventory.Ref { return inventory.Ref{Kind: kind, ID: id} }

func ids(refs []inventory.Ref) []string {
	all := make([]string, len(refs))
	for i, r := range refs {
		all[i] = r.ID
	}
	return all
}
