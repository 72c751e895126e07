package owner

import (
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
)

// Islands groups the cluster's servers so that no two groups have a network in common. Those with no port are left out.
func (c *Claims) Islands() [][]*inventory.Resource {
	var islands [][]*inventory.Resource
	seen := map[*inventory.Resource]bool{}
	var visit func(r *inventory.Resource, island *[]*inventory.Resource)
	visit = func(r *inventory.Resource, island *[]*inventory.Resource) {
		joins := r.Kind == inventory.Network || r.Kind == inventory.Port && c.servedBy(r) || r.Kind == inventory.Server && c.Owns(r)
		if !joins || seen[r] {
			return
		}
		seen[r] = true
		if r.Kind == inventory.Server {
			*island = append(*island, r)
		}
		for _, edge := range slices.Concat(c.Out(r), c.In(r)) {
			visit(edge.Other, island)
		}
	}
	for _, server := range c.Owned(inventory.Server) {
		if !seen[server] && len(c.Objects(server, inventory.Uses, inventory.Port)) > 0 {
			var island []*inventory.Resource
			visit(server, &island)
			islands = append(islands, island)
		}
	}
	return islands
}

// Outsiders returns the servers that only a marker ties to the others: they are on none of the cluster's
// networks and in none of its security groups, and did not come with a server that is. Those with no port are left out.
func (c *Claims) Outsiders() []*inventory.Resource {
	isInside := func(server *inventory.Resource) bool {
		return slices.ContainsFunc(c.Objects(server, inventory.Uses, inventory.Port), func(port *inventory.Resource) bool {
			return c.OnOwnNetwork(port) || slices.ContainsFunc(c.Objects(port, inventory.Uses, inventory.SecurityGroup), c.Owns)
		})
	}
	inside := lists.Where(c.Owned(inventory.Server), isInside)
	return lists.Where(c.Owned(inventory.Server), func(server *inventory.Resource) bool {
		cameWith := func(other *inventory.Resource) bool { return madeAround(server.Created, other.Created) }
		plugged := len(c.Objects(server, inventory.Uses, inventory.Port)) > 0
		return len(inside) > 0 && plugged && !server.MarkedToKeep() && !isInside(server) && !slices.ContainsFunc(inside, cameWith)
	})
}
