package owner

import (
	"regexp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// kubespray's Terraform sets no tags. Its names begin with cluster_name, as another cluster's may, so links confirm each.

const whyKubesprayName = "has the name that kubespray gives it"

var (
	kubesprayMachine     = regexp.MustCompile(`^-(k8s-.+|(bastion|etcd|gfs-node-nf)-\d+)$`)
	kubesprayServerGroup = regexp.MustCompile(`^k8s-.+-srvgrp$`)
	// kubesprayGroups is how each security group's name goes on, by how its description does. The user ends the last two names.
	kubesprayGroups = [][2]string{
		{"Kubernetes", "-k8s"},
		{"Kubernetes Master", "-k8s-master"},
		{"Kubernetes worker nodes", "-k8s-worker"},
		{"Bastion Server", "-bastion"},
		{"Kubernetes Master nodes - rules not managed by terraform", "-k8s-master-"},
		{"Kubernetes worker nodes - rules not managed by terraform", "-k8s-worker-"},
	}
)

func init() {
	makers[spec.Kubespray] = maker{
		claim:        claimKubespray,
		claimLinked:  claimKubesprayAddresses,
		discover:     discoverKubespray,
		namesKeyPair: func(id, name string) bool { return name == "kubernetes-"+id },
		plainName: func(_ string, r *inventory.Resource) bool {
			return slices.Contains([]inventory.Kind{inventory.Network, inventory.Subnet, inventory.Router, inventory.KeyPair}, r.Kind)
		},
		restoresNodes: "the next run of its Terraform",
	}
}

func claimKubespray(c *Claims, cluster spec.ClusterSpec) {
	id := cluster.OpenStack.ID
	c.mainGroup = id + "-k8s"
	for _, ending := range kubesprayGroups {
		for _, group := range inventory.Only(c.Snapshot.index().byDescription[id+" - "+ending[0]], inventory.SecurityGroup) {
			if strings.HasPrefix(group.Name, id+ending[1]) {
				c.own("has the name and the description that kubespray gives it", group)
			}
		}
	}
	claimKubesprayMachines(c, id)
	claimKubesprayNetwork(c, id)
	for _, balancer := range c.Named(inventory.LoadBalancer, id+"-api-loadbalancer") {
		if slices.ContainsFunc(c.Objects(balancer, inventory.Uses, inventory.Subnet), c.livesOn) || c.Prior.underway[balancer.Ref] {
			c.Add(balancer, Claim{Why: whyKubesprayName}.unless(c.older(balancer)))
		}
	}
	for _, key := range c.Named(inventory.KeyPair, "kubernetes-"+id) {
		if users := c.Subjects(key, inventory.Refers, inventory.Server); slices.ContainsFunc(users, c.Owns) || len(users) == 0 && c.Alive() || c.Prior.underway[key.Ref] {
			c.own(whyKubesprayName, key)
		}
	}
	for _, server := range c.Owned(inventory.Server) {
		for _, group := range c.Objects(server, inventory.Refers, inventory.ServerGroup) {
			if members := c.Subjects(group, inventory.Refers, inventory.Server); kubesprayServerGroup.MatchString(group.Name) && lists.Every(members, c.Owns) {
				c.Add(group, Claim{Why: whyKubesprayName + ", and holds only the cluster's servers", Anchors: members})
			}
		}
	}
}

// claimKubesprayMachines goes by the group that every port wears or, where port security is off, by the key pair.
func claimKubesprayMachines(c *Claims, id string) {
	named := func(r *inventory.Resource) bool {
		fits := func(cluster string) bool {
			rest, ok := strings.CutPrefix(r.Name, cluster)
			return ok && kubesprayMachine.MatchString(rest)
		}
		return fits(id) && !slices.ContainsFunc(c.Snapshot.clusterIDs(spec.Kubespray), func(other string) bool { return len(other) > len(id) && fits(other) })
	}
	var servers []*inventory.Resource
	for _, group := range lists.Where(c.Named(inventory.SecurityGroup, id+"-k8s"), c.Owns) {
		for _, port := range c.Subjects(group, inventory.Uses, inventory.Port) {
			servers = append(servers, c.Subjects(port, inventory.Uses, inventory.Server)...)
			if named(port) && c.Unbound(port) {
				c.own(whyKubesprayName+", and wears the cluster's group", port)
			}
		}
	}
	for _, key := range c.Named(inventory.KeyPair, "kubernetes-"+id) {
		servers = append(servers, c.Subjects(key, inventory.Refers, inventory.Server)...)
	}
	for _, server := range servers {
		if !named(server) || server.Metadata["kubespray_groups"] == "" {
			continue
		}
		c.own(whyKubesprayName+", and the cluster's group or key pair", server)
		for _, port := range lists.Where(c.Objects(server, inventory.Uses, inventory.Port), named) {
			c.Add(port, c.through(Own, "is the port of "+server.Describe(), server))
		}
	}
	for _, server := range lists.Where(c.Recorded(inventory.Server), named) {
		c.own(whyRecorded, server)
	}
}

// claimKubesprayNetwork needs a second sign for the subnet and the router. The user names the network, which
// is the cluster's only if it was made with that subnet and has no other.
func claimKubesprayNetwork(c *Claims, id string) {
	routers := c.namedSince(inventory.Router, id+"-router")
	joined := func(a, b *inventory.Resource) bool {
		return slices.ContainsFunc(c.Subjects(a, inventory.Uses, inventory.RouterInterface), func(iface *inventory.Resource) bool {
			return slices.Contains(c.Subjects(b, inventory.Uses, inventory.RouterInterface), iface)
		})
	}
	for _, subnet := range c.Named(inventory.Subnet, id+"-internal-network") {
		routed := slices.ContainsFunc(routers, func(router *inventory.Resource) bool { return joined(router, subnet) })
		if !c.livesOn(subnet) && !routed && !c.Prior.underway[subnet.Ref] {
			continue
		}
		c.own(whyKubesprayName, subnet)
		for _, network := range c.Objects(subnet, inventory.PartOf, inventory.Network) {
			if len(c.Subjects(network, inventory.PartOf, inventory.Subnet)) == 1 && madeAround(network.Created, subnet.Created) {
				c.Add(network, Claim{Why: "was made with " + subnet.Describe() + ", and has no other", Root: true})
			}
		}
	}
	for _, router := range routers {
		if c.Prior.underway[router.Ref] || slices.ContainsFunc(c.Owned(inventory.Subnet), func(subnet *inventory.Resource) bool { return joined(router, subnet) }) {
			c.own(whyKubesprayName, router)
		}
	}
}

// claimKubesprayAddresses tells the addresses that Terraform allocated from those that it was given, by their age alone.
// That works only for its first run: before a later one, a user may just have reserved the address.
func claimKubesprayAddresses(c *Claims, cluster spec.ClusterSpec) {
	for _, port := range c.Owned(inventory.Port) {
		if balancer := c.BalancerBehind(port); balancer != nil && balancer.Name != cluster.OpenStack.ID+"-api-loadbalancer" {
			continue // Terraform makes no Service's address.
		}
		for _, address := range lists.Where(c.Subjects(port, inventory.PointsAt, inventory.FloatingIP), nameless) {
			if !c.founded().IsZero() && c.older(address) == "" && madeAround(address.Created, c.founded()) && madeAround(address.Created, port.Created) {
				claim := c.through(Own, "was allocated together with port "+port.Label(), port)
				claim.Anchors = c.HoldersOf(port)
				c.Add(address, claim)
			}
		}
	}
}

func discoverKubespray(s *Snapshot) []string {
	var ids []string
	for _, group := range s.OfKind(inventory.SecurityGroup) {
		if id, ok := strings.CutSuffix(group.Name, "-k8s"); ok && group.Description == id+" - Kubernetes" {
			ids = append(ids, id)
		}
	}
	return ids
}
