package owner

import (
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

const (
	capoPrefix      = "k8s-clusterapi-cluster-"
	capoDescription = "Created by cluster-api-provider-openstack cluster "
	capoMaker       = "Cluster API's provider"
)

func init() {
	makers[spec.CAPO] = maker{claim: claimCAPO, discover: discoverCAPO, restoresNodes: "Cluster API"}
}

// CAPOName is the provider's name for a cluster: NAMESPACE-NAME.
func CAPOName(cluster spec.ClusterSpec) string {
	if cluster.Hub != nil && cluster.Hub.CAPI != nil {
		return cluster.Hub.CAPI.Namespace + "-" + cluster.Hub.CAPI.Name
	}
	return strings.Replace(cluster.OpenStack.ID, "/", "-", 1)
}

func claimCAPO(c *Claims, cluster spec.ClusterSpec) {
	claimCAPONamed(c, CAPOName(cluster))
	claimSubnets(c)
}

func claimCAPONamed(c *Claims, name string) {
	described := c.Snapshot.index().byDescription
	for _, kind := range []inventory.Kind{inventory.Network, inventory.Subnet, inventory.Router} {
		c.ownNamed(kind, capoPrefix+name, capoMaker)
	}
	c.ownNamed(inventory.LoadBalancer, capoPrefix+name+"-kubeapi", capoMaker)
	c.own("has the description that "+capoMaker+" gives it", inventory.Only(described[capoDescription+name], markableKinds...)...)
	c.rootAll(inventory.Network)
	for _, subnet := range c.Owned(inventory.Subnet) {
		c.own("attaches the cluster's "+subnet.Describe(), c.Subjects(subnet, inventory.Uses, inventory.RouterInterface)...)
	}

	ports := c.Owned(inventory.Port)
	for _, role := range []string{"controlplane", "worker", "bastion"} {
		group := "k8s-cluster-" + name + "-secgroup-" + role
		c.ownNamed(inventory.SecurityGroup, group, capoMaker)
		for _, own := range c.Named(inventory.SecurityGroup, group) {
			// A port's description can be overridden; then its group, its name and its network must agree.
			ports = append(ports, lists.Where(c.Subjects(own, inventory.Uses, inventory.Port), func(port *inventory.Resource) bool {
				return c.OnOwnNetwork(port) && !strings.HasPrefix(port.Description, capoDescription) && namesCAPOPort(name, port.Name)
			})...)
		}
	}
	for _, port := range ports {
		for _, server := range c.Subjects(port, inventory.Uses, inventory.Server) {
			if c.Owns(port) && port.Name == "" || strings.HasPrefix(port.Name, server.Name+"-") {
				c.own("is the machine behind port "+port.Label(), server)
				c.own("is the port of machine "+server.Name, port)
			}
		}
	}
	for _, server := range c.Owned(inventory.Server) {
		for _, volume := range slices.Concat(described["Root volume for "+server.Name], described["Additional block device for "+server.Name]) {
			if slices.ContainsFunc(c.In(volume), func(edge inventory.Edge) bool { return edge.Other == server }) {
				c.Add(volume, c.through(Own, "was made for machine "+server.Name, server))
			}
		}
	}
}

// namesCAPOPort reports whether a name is that of a machine's first port. A machine's
// name begins with its cluster's, which is an unknown tail of NAMESPACE-NAME.
func namesCAPOPort(cluster, port string) bool {
	_, tail, more := strings.Cut(cluster, "-")
	return more && strings.HasSuffix(port, "-0") && (strings.HasPrefix(port, tail+"-") || namesCAPOPort(tail, port))
}

func discoverCAPO(s *Snapshot) []string {
	var names []string
	for description := range s.index().byDescription {
		if name, ok := strings.CutPrefix(description, capoDescription); ok && !strings.HasPrefix(name, magnumNamespace+"-") {
			names = append(names, name)
		}
	}
	return names
}
