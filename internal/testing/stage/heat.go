package stage

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// StackLayout describes a cluster that is one Heat stack. It always has a
// network, a subnet, a router and a security group.
type StackLayout struct {
	// Workers is the number of nested stacks, each with a port and a server.
	Workers int
	// API adds a load balancer.
	API  bool
	CIDR string
	// Volume adds a volume that goes with the stack, and Retained one whose deletion policy is Retain.
	Volume, Retained bool
	// External is someone's security group, which the stack lists by its external_id.
	External inventory.Ref
	// Others adds a Manila share, a Barbican container and a random string.
	Others bool
}

type template struct {
	Version    string                      `json:"heat_template_version"`
	Parameters map[string]parameter        `json:"parameters,omitempty"`
	Resources  map[string]templateResource `json:"resources"`
}

type parameter struct {
	Type string `json:"type"`
}

type templateResource struct {
	Type           string     `json:"type"`
	Properties     properties `json:"properties,omitempty"`
	DeletionPolicy string     `json:"deletion_policy,omitempty"`
	ExternalID     string     `json:"external_id,omitempty"`
}

// properties is free-form, as each of Heat's resource types has its own.
type properties = map[string]any

const (
	templateVersion = "2018-08-31"
	nodeFile        = "node.yaml"
	retainedName    = "retained"
	externalName    = "external"
)

func resource(name string) properties { return properties{"get_resource": name} }
func param(name string) properties    { return properties{"get_param": name} }

var nodeTemplate = template{
	Version:    templateVersion,
	Parameters: map[string]parameter{"name": {"string"}, "network": {"string"}, "subnet": {"string"}, "group": {"string"}},
	Resources: map[string]templateResource{
		"port": {Type: "OS::Neutron::Port", Properties: properties{
			"network": param("network"), "fixed_ips": []properties{{"subnet": param("subnet")}}, "security_groups": []properties{param("group")},
		}},
		"server": {Type: "OS::Nova::Server", Properties: properties{
			"name": param("name"), "image": "tiny", "flavor": "tiny", "networks": []properties{{"port": resource("port")}},
		}},
	},
}

func (l StackLayout) template(name, public string) template {
	resources := map[string]templateResource{
		"network":   {Type: "OS::Neutron::Net"},
		"subnet":    {Type: "OS::Neutron::Subnet", Properties: properties{"network": resource("network"), "cidr": cmp.Or(l.CIDR, defaultCIDR)}},
		"router":    {Type: "OS::Neutron::Router", Properties: properties{"external_gateway_info": properties{"network": public}}},
		"interface": {Type: "OS::Neutron::RouterInterface", Properties: properties{"router": resource("router"), "subnet": resource("subnet")}},
		"group":     {Type: "OS::Neutron::SecurityGroup"},
	}
	for i := range l.Workers {
		resources[fmt.Sprint("node-", i)] = templateResource{Type: nodeFile, Properties: properties{
			"name": fmt.Sprint(name, "-node-", i), "network": resource("network"), "subnet": resource("subnet"), "group": resource("group"),
		}}
	}
	if l.API {
		resources["api"] = templateResource{Type: "OS::Octavia::LoadBalancer", Properties: properties{"vip_subnet": resource("subnet")}}
	}
	if l.Volume {
		resources["volume"] = templateResource{Type: "OS::Cinder::Volume", Properties: properties{"size": 1}}
	}
	if l.Retained {
		resources[retainedName] = templateResource{Type: "OS::Cinder::Volume", Properties: properties{"size": 1}, DeletionPolicy: "Retain"}
	}
	if l.Others {
		resources["files"] = templateResource{Type: "OS::Manila::Share", Properties: properties{"name": "files", "size": 1, "share_protocol": "NFS"}}
		resources["certificates"] = templateResource{Type: "OS::Barbican::GenericContainer", Properties: properties{"name": "certificates"}}
		resources["password"] = templateResource{Type: "OS::Heat::RandomString"}
	}
	if l.External.ID != "" {
		resources[externalName] = templateResource{Type: "OS::Neutron::SecurityGroup", ExternalID: l.External.ID}
	}
	return template{Version: templateVersion, Resources: resources}
}

// Stack makes a cluster as a Heat stack of that name.
func (p *Project) Stack(name string, layout StackLayout) *Cluster {
	c := &Cluster{
		Builder: p.As(name), Name: name, Declared: spec.OpenStack{Provisioner: spec.Heat},
		ProviderName: StockName, VolumeOwner: StockName,
	}
	node, err := json.Marshal(nodeTemplate)
	p.failed(err, "write", nodeFile)
	// gophercloud's own call would try to fetch the nested template from a URL.
	request := struct {
		Name     string            `json:"stack_name"`
		Template template          `json:"template"`
		Files    map[string]string `json:"files"`
	}{name, layout.template(name, p.publicNetwork()), map[string]string{nodeFile: string(node)}}
	var reply struct{ Stack struct{ ID string } }
	client := p.Client(Heat)
	_, err = client.Post(p.ctx, client.ServiceURL("stacks"), request, &reply, nil)
	if p.failed(err, "create stack", name) {
		return c
	}
	p.await("stack "+name, "CREATE_COMPLETE", func() (string, error) { return p.stack(reply.Stack.ID).Status, nil })
	c.Root = c.adoptStack(reply.Stack.ID)
	return c
}

type stack struct {
	ID     string
	Name   string `json:"stack_name"`
	Status string `json:"stack_status"`
}

func (p *Project) stacks() []stack { return list[stack](p, Heat, "stacks", "stacks") }

func (p *Project) stack(id string) stack {
	for _, s := range p.stacks() {
		if s.ID == id {
			return s
		}
	}
	return stack{ID: id, Status: gone}
}

// stackKinds is by the last part of a resource type, which Magnum's aliases share with Heat's own types.
var stackKinds = map[string]inventory.Kind{
	"Net": inventory.Network, "Subnet": inventory.Subnet, "Router": inventory.Router, "Port": inventory.Port,
	"SecurityGroup": inventory.SecurityGroup, "FloatingIP": inventory.FloatingIP,
	"Server": inventory.Server, "ServerGroup": inventory.ServerGroup, "Volume": inventory.Volume, "Share": inventory.Share,
	"LoadBalancer": inventory.LoadBalancer, "Listener": inventory.Listener, "Pool": inventory.Pool,
}

// adoptStack records a finished stack and all that it made as the cluster's.
func (c *Cluster) adoptStack(id string) inventory.Ref {
	b, name := c.Builder, c.Builder.stack(id).Name
	type stackResource struct {
		Name string `json:"resource_name"`
		Type string `json:"resource_type"`
		ID   string `json:"physical_resource_id"`
	}
	live := sync.OnceValue(b.Snapshot)
	for _, r := range list[stackResource](b.Project, Heat, "stacks/"+name+"/"+id+"/resources?nested_depth=5", "resources") {
		kind, known := stackKinds[r.Type[strings.LastIndex(r.Type, ":")+1:]]
		if strings.HasPrefix(r.Type, "Magnum::Optional::") {
			// One that is switched off has an ID all the same.
			_, known = live()[ref(kind, r.ID)]
		}
		switch {
		case !known || r.ID == "" || r.Name == externalName:
		case r.Name == retainedName:
			b.Fated(Stays).made(kind, r.ID, r.Name)
		default:
			c.adopt(ref(kind, r.ID), r.Name)
		}
	}
	for _, servers := range [][]Server{c.ControlPlane, c.Workers} {
		slices.SortFunc(servers, func(a, b Server) int { return strings.Compare(a.Name, b.Name) })
	}
	return b.made(inventory.Stack, id, name)
}

// adopt records one resource of a stack, with the parts that the stack does not list.
func (c *Cluster) adopt(r inventory.Ref, name string) {
	b := c.Builder
	switch r.Kind {
	case inventory.Listener:
		b.madePart(r.Kind, r.ID)
	case inventory.Pool:
		b.madePool(r.ID)
	case inventory.Network:
		c.Subnet.Network = r
	case inventory.Subnet:
		c.Subnet.Ref = r
	case inventory.Router:
		c.Router = r
		for _, port := range b.portsOf(r.ID) {
			if isInterface(port) {
				c.Interface = b.madePart(inventory.RouterInterface, port.ID)
			}
		}
	case inventory.LoadBalancer:
		lb, err := loadbalancers.Get(b.ctx, b.Client(b.balancers()), r.ID).Extract()
		if !b.failed(err, "read load balancer", name) {
			b.madePart(inventory.Port, lb.VipPortID)
		}
	case inventory.Server:
		c.adoptServer(r)
	}
	b.made(r.Kind, r.ID, name)
}

func (c *Cluster) adoptServer(r inventory.Ref) {
	b := c.Builder
	live, err := servers.Get(b.ctx, b.Client(Nova), r.ID).Extract()
	if b.failed(err, "read server", r.ID) {
		return
	}
	server := Server{Ref: b.made(r.Kind, r.ID, live.Name), Name: live.Name}
	for _, port := range b.portsOf(r.ID) {
		server.Port = portOf(port)
	}
	if strings.Contains(live.Name, "-master-") {
		c.ControlPlane = append(c.ControlPlane, server)
	} else {
		c.Workers = append(c.Workers, server)
	}
}
