package stage

import (
	"cmp"
	"fmt"

	"github.com/google/uuid"

	"unmoor.dev/unmoor/inventory"
)

// Service describes a Service of type LoadBalancer, or an Ingress.
type Service struct {
	Namespace string // default: default
	Name      string
	// Cluster is the cluster's name as the controller knows it; default StockName.
	Cluster string
	Port    int    // default: 80
	Subnet  Subnet // of the virtual address; default: the cluster's
	// Address is a floating IP that the user supplied. If it is zero, the controller allocates one.
	Address FloatingIP
	// Internal leaves out the floating IP.
	Internal bool
	// Group adds the security group that the controller puts on the nodes' ports.
	Group bool
	// NoMembers leaves the pool empty.
	NoMembers bool
	// Pending and Editable are as in BalancerSpec.
	Pending, Editable bool
}

const longestName = 255

func (c *Cluster) withDefaults(s Service) Service {
	s.Namespace, s.Cluster = cmp.Or(s.Namespace, "default"), cmp.Or(s.Cluster, StockName)
	s.Port, s.Subnet = cmp.Or(s.Port, 80), cmp.Or(s.Subnet, c.Subnet)
	return s
}

func (s Service) balancerName(sort string) string {
	return cut(fmt.Sprintf("kube_%s_%s_%s_%s", sort, s.Cluster, s.Namespace, s.Name), longestName)
}

// backends is the ports of the nodes that take traffic: the workers or, with none, the control plane.
func (c *Cluster) backends() []Port {
	nodes := c.Workers
	if len(nodes) == 0 {
		nodes = c.ControlPlane
	}
	ports := make([]Port, len(nodes))
	for i, node := range nodes {
		ports[i] = node.Port
	}
	return ports
}

func (c *Cluster) listener(s Service, name string) Listener {
	l := Listener{Name: cut("listener_0_"+name, longestName), Tags: []string{name}, Port: s.Port, Via: s.Subnet}
	if !s.NoMembers {
		l.Members = c.backends()
	}
	return l
}

// Service makes what the OpenStack cloud provider does for a Service.
func (c *Cluster) Service(s Service) LoadBalancer {
	s = c.withDefaults(s)
	name := s.balancerName("service")
	about := fmt.Sprintf("Kubernetes external service %s/%s from cluster %s", s.Namespace, s.Name, s.Cluster)
	lb := c.publish(s, Label{Name: name, Description: about, Tags: []string{name}}, Label{
		Name:        cut(fmt.Sprintf("lb-sg-%s-%s-%s", c.uid("service", s.Namespace, s.Name), s.Namespace, s.Name), longestName),
		Description: fmt.Sprintf("Security Group for %s/%s Service LoadBalancer in cluster %s", s.Namespace, s.Name, s.Cluster),
	})
	if !s.NoMembers { // With no members, nothing shows whose the tag is.
		c.Builder.lent(lb.Ref, name)
	}
	return lb
}

// Ingress makes what the Octavia ingress controller does for an Ingress, with a secret for each certificate.
func (c *Cluster) Ingress(s Service, certificates ...string) LoadBalancer {
	s = c.withDefaults(s)
	name := s.balancerName("ingress")
	for _, certificate := range certificates {
		c.Builder.Secret(name + "_" + certificate)
	}
	about := fmt.Sprintf("Kubernetes ingress %s in namespace %s from cluster %s", s.Name, s.Namespace, s.Cluster)
	return c.publish(s, Label{Name: name, Description: about}, Label{
		Name: name, Tags: []string{"octavia.ingress.kubernetes.io", s.Namespace + "_" + s.Name},
	})
}

func (c *Cluster) publish(s Service, balancer, group Label) LoadBalancer {
	b := c.Builder
	listener := c.listener(s, balancer.Name)
	listener.Tags = balancer.Tags
	lb := b.LoadBalancer(BalancerSpec{Label: balancer, Subnet: s.Subnet, Listeners: []Listener{listener}, Pending: s.Pending, Editable: s.Editable})
	if !s.Internal {
		lb.Address = b.expose(lb.VIP, Label{Description: cut("Floating IP for "+balancer.Description, longestName)}, s.Address)
	}
	if s.Group {
		made := b.SecurityGroup(group)
		for _, port := range c.backends() {
			b.Join(port, made)
		}
	}
	return lb
}

// Share serves a Service from a load balancer that exists: it adds a listener,
// on a port that must be free, and a tag. The load balancer and its address then
// stay for as long as any of their users does.
func (c *Cluster) Share(lb LoadBalancer, s Service) {
	s.Subnet = lb.VIP.Subnet
	s = c.withDefaults(s)
	name := s.balancerName("service")
	c.Builder.TagBalancer(lb, name)
	c.Builder.Listen(lb, c.listener(s, name))
	c.Builder.DependOn(lb.Ref, lb.VIP.Ref, lb.Address.Ref)
}

// Claim makes the volume of a PersistentVolumeClaim in the namespace default,
// and attaches it unless node is zero. Its fate is Data.
func (c *Cluster) Claim(name string, node Server) inventory.Ref {
	pv := "pvc-" + c.uid("claim", name)
	volume := c.Builder.Fated(Data).Volume(Label{Name: pv, Description: "Created by OpenStack Cinder CSI driver", Metadata: map[string]string{
		csiCluster:                         c.VolumeOwner,
		"csi.storage.k8s.io/pv/name":       pv,
		"csi.storage.k8s.io/pvc/name":      name,
		"csi.storage.k8s.io/pvc/namespace": "default",
	}})
	if node.ID != "" {
		c.Builder.Attach(volume, node)
	}
	return volume
}

const csiCluster = "cinder.csi.openstack.org/cluster"

// ClaimSnapshot takes a snapshot of a claim's volume. Older drivers left theirs unmarked. Its fate is Data.
func (c *Cluster) ClaimSnapshot(volume inventory.Ref, marked bool) inventory.Ref {
	label := Named("snapshot-" + c.uid("snapshot", volume.ID))
	if marked {
		label.Metadata = map[string]string{csiCluster: c.VolumeOwner}
	}
	return c.Builder.Fated(Data).VolumeSnapshot(label, volume)
}

// PodRoutes gives each node a route on the cluster's router, to a /24 of 100.BLOCK.0.0/16.
func (c *Cluster) PodRoutes(block int) {
	for i, node := range c.Servers() {
		c.Builder.Route(c.Router, fmt.Sprintf("100.%d.%d.0/24", block, i), node.Port.Address)
	}
}

// uid stands for a Kubernetes object's UID.
func (c *Cluster) uid(key ...string) string {
	return uuid.NewSHA1(uuid.NameSpaceOID, fmt.Append(nil, c.Name, key)).String()
}
