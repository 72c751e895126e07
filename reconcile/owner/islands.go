package owner

import (
	"slices"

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
