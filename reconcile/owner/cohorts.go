package owner

import (
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
)

// Cohorts returns the oldest server of each group that only a marker ties to the others. Servers belong together if they
// share a network, subnet or security group of the cluster's, if one run made them or those, or if both are declared nodes.
// A cluster with none of those things is one group.
func (c *Claims) Cohorts(isNode func(*inventory.Resource) bool) []*inventory.Resource {
	var servers, all []*inventory.Resource
	linked := links{}
	for _, server := range c.Owned(inventory.Server) {
		ports := c.Objects(server, inventory.Uses, inventory.Port)
		ties := c.ties(ports)
		if len(ports) == 0 || server.MarkedToKeep() || len(ties) == 0 && isNode(server) {
			continue
		}
		servers, all = append(servers, server), append(append(all, server), ties...)
		for _, tie := range ties {
			linked.add(server, tie)
		}
	}
	if len(all) == len(servers) {
		return servers[:min(1, len(servers))]
	}
	slices.SortFunc(all, byAge)
	for i := 1; i < len(all); i++ {
		if madeAround(all[i-1].Created, all[i].Created) {
			linked.add(all[i-1], all[i])
		}
	}
	nodes := lists.Where(servers, isNode)
	for _, node := range nodes {
		linked.add(nodes[0], node)
	}
	slices.SortFunc(servers, byAge)
	seen := map[*inventory.Resource]bool{}
	return lists.Where(servers, func(server *inventory.Resource) bool { return linked.visit(server, seen) })
}

// ties returns the cluster's own networks, subnets and security groups that some ports use.
func (c *Claims) ties(ports []*inventory.Resource) (ties []*inventory.Resource) {
	for _, port := range ports {
		for _, kind := range []inventory.Kind{inventory.Network, inventory.Subnet, inventory.SecurityGroup} {
			ties = append(ties, lists.Where(c.Objects(port, inventory.Uses, kind), c.Owns)...)
		}
	}
	return ties
}

// links is a graph with no direction.
type links map[*inventory.Resource][]*inventory.Resource

func (l links) add(a, b *inventory.Resource) { l[a], l[b] = append(l[a], b), append(l[b], a) }

// visit marks all that r leads to as seen, and reports whether r was not yet.
func (l links) visit(r *inventory.Resource, seen map[*inventory.Resource]bool) bool {
	if seen[r] {
		return false
	}
	seen[r] = true
	for _, next := range l[r] {
		l.visit(next, seen)
	}
	return true
}
