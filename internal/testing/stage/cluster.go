package stage

import (
	"cmp"
	"encoding/base32"
	"hash/fnv"
	"slices"
	"strings"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// StockName is what the OpenStack cloud provider calls a cluster unless it is told otherwise.
const StockName = "kubernetes"

// Layout is the size of a cluster and what it borrows. The zero value is a
// network, a router and the maker's groups and keys, with no server.
type Layout struct {
	ControlPlane, Workers int
	// API adds the maker's endpoint for the Kubernetes API, with a floating IP.
	API bool
	// APIAddress is an address reserved beforehand, which the endpoint gets in place of a new one.
	APIAddress FloatingIP
	// EditableAPI lets members be removed from the endpoint's pool; see BalancerSpec.
	EditableAPI bool
	Disk        Disk
	// CIDR is the range of its own subnet. By default all clusters have the same
	// one, so that an address alone tells nothing.
	CIDR string

	// Network is a borrowed network, in which the cluster makes a subnet of its own.
	Network inventory.Ref
	// Subnet is a borrowed subnet. It is taken to have a way out, unless OwnRouter is set.
	Subnet    Subnet
	OwnRouter bool
	// Router is a borrowed router, into which the cluster plugs its own subnet.
	Router inventory.Ref
	// Zone is where kops puts its records; optional.
	Zone Zone
}

// Small is the least cluster that has one of everything.
var Small = Layout{ControlPlane: 1, Workers: 1, API: true}

const defaultCIDR = "10.0.0.0/24"

// Cluster is a staged cluster. Its name is the owner of all that it makes.
type Cluster struct {
	Builder Builder
	Name    string
	// Declared is the openstack section that declares it, but for the cloud.
	Declared spec.OpenStack
	// ProviderName is the name that its maker gives to the cloud provider, and
	// VolumeOwner the one that it gives to the Cinder CSI driver.
	ProviderName, VolumeOwner string

	Subnet            Subnet
	Router, Interface inventory.Ref
	ControlPlane      []Server
	Workers           []Server
	// API has no ID where the maker's endpoint is a plain port.
	API LoadBalancer
	// Root is its Heat stack or Magnum cluster.
	Root inventory.Ref
}

// Servers returns the control plane, then the workers.
func (c *Cluster) Servers() []Server { return slices.Concat(c.ControlPlane, c.Workers) }

// WayOut returns what a stranger on the cluster's subnet depends on.
func (c *Cluster) WayOut() []inventory.Ref {
	return []inventory.Ref{c.Subnet.Network, c.Subnet.Ref, c.Router, c.Interface}
}

type role int

const (
	controlPlane role = iota
	worker
)

// maker is how one provisioner marks what it makes. What has no name is not made.
type maker struct {
	network, subnet, router Label
	// networkTags and subnetTags go on what is borrowed.
	networkTags, subnetTags []string
	groups                  [2]Label // by role
	keyPair                 string
	node                    func(r role, i int) nodeLabels
	api, apiAddress         Label
	// Beside their role's group, all ports are in commonGroup, and the control plane's in apiGroup.
	commonGroup, apiGroup Label
	showsImage            bool // as in ServerSpec
	// apiIsPort makes the endpoint a port with a virtual address, not a load balancer.
	apiIsPort bool
}

type nodeLabels struct {
	server, port, root Label
	serverGroup        string
	trunk              Label
	volumes            []Label
}

// shared is what a cluster's nodes have in common.
type shared struct {
	groups       [2][]inventory.Ref // by role
	keyPair      inventory.Ref
	serverGroups map[string]inventory.Ref
}

type plannedNode struct {
	nodeLabels
	role   role
	result *Server
}

// build makes a cluster. Only the ports come before the slow things, which are made side by side.
func (c *Cluster) build(m maker, layout Layout) *Cluster {
	c.ControlPlane, c.Workers = make([]Server, layout.ControlPlane), make([]Server, layout.Workers)
	var nodes []plannedNode
	for r, servers := range [][]Server{controlPlane: c.ControlPlane, worker: c.Workers} {
		for i := range servers {
			nodes = append(nodes, plannedNode{m.node(role(r), i), role(r), &servers[i]})
		}
	}

	var common shared
	Together(func() { c.buildNetwork(m, layout) }, func() { common = c.buildShared(m, nodes) })
	ports := make([]Port, len(nodes))
	for i, n := range nodes {
		ports[i] = c.Builder.Port(PortSpec{Label: n.port, Subnet: c.Subnet, Groups: common.groups[n.role]})
	}
	Together(
		func() {
			each(len(nodes), func(i int) { c.buildNode(nodes[i], ports[i], common, layout.Disk, m.showsImage) })
		},
		func() {
			if layout.API && m.api.Name != "" {
				c.buildAPI(m, ports[:layout.ControlPlane], layout)
			}
		})
	return c
}

func (c *Cluster) buildNetwork(m maker, layout Layout) {
	b, cidr := c.Builder, cmp.Or(layout.CIDR, defaultCIDR)
	switch {
	case layout.Subnet.ID != "":
		c.Subnet = layout.Subnet
		b.Tag(c.Subnet.Network, m.networkTags...)
		b.Tag(c.Subnet.Ref, m.subnetTags...)
	case layout.Network.ID != "":
		b.Tag(layout.Network, m.networkTags...)
		c.Subnet = b.Subnet(m.subnet, layout.Network, cidr)
	default:
		c.Subnet = b.Subnet(m.subnet, b.Network(m.network), cidr)
	}

	c.Router = layout.Router
	if layout.Subnet.ID != "" && !layout.OwnRouter {
		return
	}
	if c.Router.ID == "" {
		c.Router = b.Router(m.router)
	}
	c.Interface = b.Interface(c.Router, c.Subnet)
}

func (c *Cluster) buildShared(m maker, nodes []plannedNode) shared {
	b, s := c.Builder, shared{serverGroups: map[string]inventory.Ref{}}
	workers := b.SecurityGroup(m.groups[worker])
	masters := workers
	if m.groups[controlPlane].Name != "" {
		masters = b.SecurityGroup(m.groups[controlPlane])
		b.Allow(masters, workers, 443)
	}
	b.Allow(workers, masters, 10250)
	s.groups = [2][]inventory.Ref{controlPlane: {masters}, worker: {workers}}
	if m.commonGroup.Name != "" {
		all := b.SecurityGroup(m.commonGroup)
		s.groups = [2][]inventory.Ref{controlPlane: {masters, all}, worker: {workers, all}}
	}
	if m.apiGroup.Name != "" {
		s.groups[controlPlane] = append(s.groups[controlPlane], b.SecurityGroup(m.apiGroup))
	}
	if m.keyPair != "" {
		s.keyPair = b.KeyPair(m.keyPair)
	}
	for _, n := range nodes {
		if _, made := s.serverGroups[n.serverGroup]; !made && n.serverGroup != "" {
			s.serverGroups[n.serverGroup] = b.ServerGroup(n.serverGroup)
		}
	}
	return s
}

func (c *Cluster) buildNode(n plannedNode, port Port, s shared, disk Disk, showsImage bool) {
	b := c.Builder
	if n.trunk.Name != "" {
		b.Trunk(n.trunk, port)
	}
	volumes := make([]inventory.Ref, len(n.volumes))
	Together(
		func() { each(len(volumes), func(i int) { volumes[i] = b.Volume(n.volumes[i]) }) },
		func() {
			*n.result = b.Server(ServerSpec{
				Label: n.server, Port: port, Group: s.serverGroups[n.serverGroup], KeyPair: s.keyPair, Disk: disk, Root: n.root, ShowsImage: showsImage,
			})
		})
	for _, volume := range volumes {
		b.Attach(volume, *n.result)
	}
}

func (c *Cluster) buildAPI(m maker, members []Port, layout Layout) {
	b := c.Builder
	if m.apiIsPort {
		c.API.VIP = b.Port(PortSpec{Label: m.api, Subnet: c.Subnet})
	} else {
		c.API = b.LoadBalancer(BalancerSpec{Label: m.api, Subnet: c.Subnet, Editable: layout.EditableAPI, Listeners: []Listener{
			{Name: m.api.Name, Port: 443, Members: members, Monitor: true},
		}})
	}
	c.API.Address = b.expose(c.API.VIP, m.apiAddress, layout.APIAddress)
}

// hash returns up to six characters that look random and are the same on every
// run. It is also the hash with which kops shortens a long tag.
func hash(text string, length int) string {
	h := fnv.New32a()
	h.Write([]byte(text))
	return strings.ToLower(base32.HexEncoding.EncodeToString(h.Sum(nil)))[:length]
}

func cut(text string, length int) string { return text[:min(len(text), length)] }
