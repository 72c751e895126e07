package owner

import (
	"slices"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// A Service's load balancer that leads to no machine shows only where it is plugged in. This file finds who else could have put it there.

// doubtIdleBalancers keeps those that only the subnet ties to the cluster for as long as a stranger is near.
func doubtIdleBalancers(c *Claims, _ spec.ClusterSpec) {
	for _, claim := range c.List {
		if !claim.byPlace {
			continue
		}
		subnets := slices.Clone(c.Objects(claim.Resource, inventory.Uses, inventory.Subnet))
		if countMembers(c, claim.Resource, c.MembersOf(claim.Resource)).ours == 0 {
			subnets = append(subnets, routedTo(c, subnets)...)
		}
		claim.StaysWith = strangerOn(c, subnets)
	}
}

// routedTo returns the subnets that the cluster's own routers join to some. A borrowed router may be
// shared by many, and counts only where the maker would have given the cluster's Services its name.
func routedTo(c *Claims, subnets []*inventory.Resource) (reached []*inventory.Resource) {
	for _, subnet := range subnets {
		for _, router := range c.across(subnet, inventory.Router) {
			if c.fixedNames || c.Owns(router) {
				reached = append(reached, c.across(router, inventory.Subnet)...)
			}
		}
	}
	return reached
}

// strangerBeside returns a server that is not the cluster's on a load balancer's subnet, or nil.
func strangerBeside(c *Claims, balancer *inventory.Resource) *inventory.Resource {
	return strangerOn(c, c.Objects(balancer, inventory.Uses, inventory.Subnet))
}

func strangerOn(c *Claims, subnets []*inventory.Resource) *inventory.Resource {
	for _, subnet := range subnets {
		for _, port := range c.Subjects(subnet, inventory.Uses, inventory.Port) {
			if servers := c.Subjects(port, inventory.Uses, inventory.Server); len(servers) > 0 && !c.servedBy(port) {
				return servers[0]
			}
		}
	}
	return nil
}
