package owner

import (
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
)

// This file finds what has a cluster's marker, and was added long after it.

// LaterNetworks returns the marked networks that were made long after the cluster, which has servers and none on them.
func (c *Claims) LaterNetworks() []*inventory.Resource {
	founded, runs := c.founded(), len(c.Owned(inventory.Server)) > 0
	return lists.Where(c.Owned(inventory.Network), func(network *inventory.Resource) bool {
		hasServer := func(port *inventory.Resource) bool {
			return slices.ContainsFunc(c.Subjects(port, inventory.Uses, inventory.Server), c.Owns)
		}
		return runs && c.On(network).Provisioned && longBefore(founded, network.Created) && !network.MarkedToKeep() &&
			!slices.ContainsFunc(c.Subjects(network, inventory.Uses, inventory.Port), hasServer)
	})
}

// LaterServers returns the marked servers that were made long after the oldest, share no security group with those made then,
// and are not named for the cluster or as nodes.
func (c *Claims) LaterServers(cluster string) []*inventory.Resource {
	servers := c.Owned(inventory.Server)
	if len(servers) == 0 {
		return nil
	}
	oldest := slices.MinFunc(servers, func(a, b *inventory.Resource) int { return a.Created.Compare(b.Created) })
	groupsOf := func(server *inventory.Resource) []*inventory.Resource {
		return inventory.Only(c.ties(c.Objects(server, inventory.Uses, inventory.Port)), inventory.SecurityGroup)
	}
	isNode := func(server *inventory.Resource) bool {
		return madeAround(oldest.Created, server.Created) || madeByKops(server) || words.HasFold(server.Name, shortName(cluster)) || nodeRole.MatchString("-"+strings.ToLower(server.Name))
	}
	worn := map[*inventory.Resource]bool{}
	for _, server := range lists.Where(servers, isNode) {
		for _, group := range groupsOf(server) {
			worn[group] = true
		}
	}
	return lists.Where(servers, func(server *inventory.Resource) bool {
		return len(worn) > 0 && !isNode(server) && c.On(server).Provisioned && !server.MarkedToKeep() &&
			!slices.ContainsFunc(groupsOf(server), func(group *inventory.Resource) bool { return worn[group] })
	})
}
