package owner

import (
	"regexp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

const magnumUUIDParameter = "cluster_uuid"

var (
	magnumStackName  = regexp.MustCompile(`^(.+)-[a-z2-7]{12}$`)
	magnumSubnetName = regexp.MustCompile(`^(.+)-[a-z2-7]{12}-network-[a-z2-7]{12}-private_subnet-[a-z2-7]{12}$`)
	uuidPattern      = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
)

func init() {
	makers[spec.Magnum] = maker{
		fixesNames: true,
		claim:      claimMagnum,
		discover:   discoverMagnum,
		needs:      []inventory.Kind{inventory.MagnumCluster, inventory.NodeGroup, inventory.Stack, inventory.ApplicationCredential},
	}
}

func claimMagnum(c *Claims, cluster spec.ClusterSpec) {
	id := cluster.OpenStack.ID
	found := byNameOrID(c.Graph, inventory.MagnumCluster, id)
	for _, one := range found {
		claimMagnumCluster(c, one)
	}
	if len(found) == 0 {
		claimMagnumRemains(c, id)
		for _, uuid := range c.Names {
			claimMagnumCredentials(c, uuid, nil)
		}
	}
	claimSubnets(c)
}

func claimMagnumCluster(c *Claims, cluster *inventory.Resource) {
	c.Add(cluster, Claim{Why: "is the declared Magnum cluster", Root: true})
	c.Names = append(c.Names, cluster.ID)
	if cluster.Shallow {
		c.Unread = append(c.Unread, cluster)
	}
	first := len(c.List) // A namesake's claims may come before.
	groups := c.Subjects(cluster, inventory.PartOf, inventory.NodeGroup)
	for _, group := range groups {
		c.Add(group, Claim{Why: "is a node group of the cluster", Part: true})
	}
	stacks := c.Objects(cluster, inventory.Made, inventory.Stack)
	for _, stack := range stacks {
		c.Add(stack, Claim{Why: "is a stack of the cluster", Root: stack.ID == cluster.Magnum.StackID})
		claimStack(c, stack)
		for _, network := range magnumNetworks(c.Graph, cluster.Name, stack.Name+"-") {
			c.Add(network, Claim{Why: "belongs to stack " + stack.Name, Root: true})
		}
	}
	manager := Manager{Resource: cluster}
	if len(stacks) == 0 {
		manager.Besides = claimMagnumsCAPI(c, cluster, groups)
	}
	claimMagnumCredentials(c, cluster.ID, cluster)
	for _, claim := range c.List[first:] {
		if claim.Relation == Own {
			manager.Takes = append(manager.Takes, claim.Resource)
		}
	}
	// Magnum deletes these itself, shared or not.
	for _, balancer := range c.OfKind(inventory.LoadBalancer) {
		if !cluster.Shallow && strings.HasSuffix(balancer.Description, " "+cluster.ID) {
			manager.Takes = append(manager.Takes, balancer)
		}
	}
	c.Managers = append(c.Managers, manager)
}

// claimMagnumCredentials claims what the Cluster API drivers sign in with. They need it until the cluster has gone.
func claimMagnumCredentials(c *Claims, uuid string, cluster *inventory.Resource) {
	for _, name := range []string{uuid, "magnum-" + uuid} {
		for _, credential := range c.Named(inventory.ApplicationCredential, name) {
			if uuidPattern.MatchString(uuid) {
				c.Add(credential, Claim{Why: "has the name that Magnum gives it", StaysWith: cluster})
			}
		}
	}
}

// magnumNetworks tells the network that a stack made from a borrowed namesake,
// by the name that Heat gave its subnet.
func magnumNetworks(g *inventory.Graph, name, stackPrefix string) []*inventory.Resource {
	return lists.Where(g.Named(inventory.Network, name), func(network *inventory.Resource) bool {
		return !network.Foreign && slices.ContainsFunc(g.Subjects(network, inventory.PartOf, inventory.Subnet), func(subnet *inventory.Resource) bool {
			return strings.HasPrefix(subnet.Name, stackPrefix) && magnumSubnetName.MatchString(subnet.Name)
		})
	})
}

// claimMagnumRemains finds what is left of a cluster that Magnum no longer lists.
func claimMagnumRemains(c *Claims, id string) {
	for _, root := range c.Prior.Roots {
		if root.Kind == inventory.MagnumCluster && c.Get(root) == nil {
			c.Names = append(c.Names, root.ID)
		}
	}
	if uuidPattern.MatchString(id) {
		c.Names = append(c.Names, id)
	}
	orphans := lists.Where(c.OfKind(inventory.Stack), func(stack *inventory.Resource) bool {
		live := c.Get(inventory.Ref{Kind: inventory.MagnumCluster, ID: stack.Metadata[magnumUUIDParameter]})
		return magnumStackName.MatchString(stack.Name) && live == nil && len(c.Subjects(stack, inventory.Made, inventory.MagnumCluster)) == 0
	})
	for _, stack := range orphans {
		if stack.Shallow {
			c.Unread = append(c.Unread, stack)
		}
		// The node group gpu of prod and the cluster prod-gpu name their stacks alike.
		named := magnumStackName.FindStringSubmatch(stack.Name)[1] == id && !isNodeGroupStack(stack, orphans)
		if uuid := stack.Metadata[magnumUUIDParameter]; uuid != "" && (named || c.Prior.Planned(stack)) {
			c.Names = append(c.Names, uuid)
		}
	}
	for _, stack := range orphans {
		// One that is unread, or went while it was read, shows neither contents nor a marker.
		if slices.Contains(c.Names, stack.Metadata[magnumUUIDParameter]) || len(c.Out(stack)) == 0 && c.Prior.Planned(stack) {
			c.Add(stack, Claim{Why: "is a stack that Magnum made for the cluster", Root: !isNodeGroupStack(stack, orphans)})
			c.Managers = append(c.Managers, claimStack(c, stack))
		}
	}
	for _, network := range slices.Concat(magnumNetworks(c.Graph, id, ""), c.Recorded(inventory.Network)) {
		if network.Name == id || len(magnumNetworks(c.Graph, network.Name, "")) > 0 {
			c.own("has the name that Magnum gives it", network)
		}
	}
	claimMagnumsCAPIRemains(c)
	c.rootAll(inventory.Network)
}

// isNodeGroupStack reports whether a stack's cluster has an older stack, which is then the main one.
func isNodeGroupStack(stack *inventory.Resource, stacks []*inventory.Resource) bool {
	uuid := stack.Metadata[magnumUUIDParameter]
	return uuid != "" && slices.ContainsFunc(stacks, func(other *inventory.Resource) bool {
		// Heat's times are whole seconds; a node group's name adds to its cluster's.
		older := other.Created.Before(stack.Created) || other.Created.Equal(stack.Created) && len(other.Name) < len(stack.Name)
		return other.Metadata[magnumUUIDParameter] == uuid && older
	})
}

func discoverMagnum(s *Snapshot) []string {
	return lists.Map(s.OfKind(inventory.MagnumCluster), func(cluster *inventory.Resource) string {
		if len(s.Named(inventory.MagnumCluster, cluster.Name)) == 1 {
			return cluster.Name
		}
		return cluster.ID
	})
}
