package owner

import (
	"regexp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// This file finds what has a cluster's marker, and was added long after it.

// LaterIdle returns the marked things that were made long after the cluster, which has servers, and that serve none of those.
// A name that has the cluster's speaks for all of them but a network, and so does having been made with one of its servers.
func (c *Claims) LaterIdle(cluster string) []*inventory.Resource {
	servers := c.Owned(inventory.Server)
	if len(servers) == 0 {
		return nil
	}
	first := slices.MinFunc(c.Owned(inventory.Server, inventory.Network, inventory.SecurityGroup), byAge)
	return lists.Where(c.Owned(inventory.Network, inventory.Router, inventory.SecurityGroup, inventory.LoadBalancer, inventory.Port), func(r *inventory.Resource) bool {
		madeWith := func(server *inventory.Resource) bool { return madeAround(server.Created, r.Created) }
		vouched := r.Kind != inventory.Network && (hasAnyWord(r.Name, []string{shortName(cluster), c.declared.ID}) || slices.ContainsFunc(servers, madeWith))
		return c.On(r).Provisioned && longBefore(first.Created, r.Created) && !vouched && !r.MarkedToKeep() && !c.servesServers(r)
	})
}

// servesServers reports whether a load balancer, or a piece of a network, leads to one of the cluster's servers.
func (c *Claims) servesServers(r *inventory.Resource) bool {
	switch r.Kind {
	case inventory.LoadBalancer:
		return countMembers(c, r, c.MembersOf(r)).ours > 0
	case inventory.Port:
		return slices.ContainsFunc(c.Objects(r, inventory.Uses, inventory.Network), c.servesServers)
	case inventory.Router:
		return slices.ContainsFunc(c.across(r, inventory.Subnet), c.servesServers)
	}
	return slices.ContainsFunc(c.Subjects(r, inventory.Uses, inventory.Port), c.onOwnServer)
}

// LaterServers returns the marked servers that were made long after the oldest, and are not named for the cluster, as nodes, or like the first ones.
// Under common tags only a node's name counts, since prod may be the stage as well as the cluster.
func (c *Claims) LaterServers(cluster string) []*inventory.Resource {
	servers := c.Owned(inventory.Server)
	if len(servers) == 0 {
		return nil
	}
	oldest, beginnings := slices.MinFunc(servers, byAge), map[string]bool{}
	for _, server := range servers {
		if madeAround(oldest.Created, server.Created) {
			beginnings[firstWord.FindString(server.Name)] = true
		}
	}
	common := c.hasCommonTags(cluster)
	return lists.Where(servers, func(server *inventory.Resource) bool {
		alike := beginnings[firstWord.FindString(server.Name)] || hasAnyWord(server.Name, []string{shortName(cluster), c.declared.ID})
		if c.declared.Provisioner == spec.OpenShift || c.declared.Provisioner == spec.Gardener {
			alike = alike && namedByController.MatchString(server.Name)
		}
		// One that kops made and did not name has been renamed, however old it is.
		early := madeAround(oldest.Created, server.Created) && !madeByKops(server)
		isNode := alike && !common && !madeByKops(server) || early || namedByKops(server) || nodeRole.MatchString("-"+strings.ToLower(server.Name))
		return !isNode && c.On(server).Provisioned && !server.MarkedToKeep()
	})
}

var (
	firstWord = regexp.MustCompile(`^\pL*`)
	// namedByController is a name that ends in a suffix which Kubernetes made up, or a bastion's.
	namedByController = regexp.MustCompile(`-[bcdfghjklmnpqrstvwxz24-9]{5}$|-bastion-`)
)

// isLaterDouble reports whether r came long after a namesake that is the cluster's by its age, and serves none of the cluster's servers.
// Once a teardown has taken that one, the record says so. A double of a network holds the removal instead.
func (c *Claims) isLaterDouble(r *inventory.Resource) bool {
	born := c.Born()
	if r.Kind == inventory.Network || born.IsZero() || !longBefore(born, r.Created) || c.Prior.Planned(r) || c.servesServers(r) {
		return false
	}
	return c.Prior.Actions[r.Ref] == record.ActionKeep || slices.ContainsFunc(c.Named(r.Kind, r.Name), func(other *inventory.Resource) bool {
		return !longBefore(other.Created, born) && longBefore(other.Created, r.Created)
	})
}
