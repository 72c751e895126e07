package owner

import (
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// claimResidualPorts claims what a load balancer's provider has left on the cluster's subnets.
func claimResidualPorts(c *Claims, _ spec.ClusterSpec) {
	for _, subnet := range c.Owned(inventory.Subnet) {
		for _, port := range c.Subjects(subnet, inventory.Uses, inventory.Port) {
			if port.Residual && lists.Every(c.Objects(port, inventory.Uses, inventory.Subnet), c.Owns) {
				c.Add(port, Claim{Why: "is no load balancer's, though their provider made it, and goes with the cluster's subnet", Doubt: c.On(subnet).Doubt, StaysWith: subnet})
			}
		}
	}
}

// claimPermissions claims what Neutron deletes with a network or group: the policies that share it, and other groups' rules that admit it.
func claimPermissions(c *Claims, _ spec.ClusterSpec) {
	for _, whole := range c.Owned(inventory.Network, inventory.SecurityGroup, inventory.SubnetPool, inventory.QoSPolicy) {
		doubt := c.On(whole).Doubt
		for _, policy := range c.Subjects(whole, inventory.PartOf, inventory.RBACPolicy) {
			c.Add(policy, Claim{Why: "shares the cluster's " + whole.Describe(), Part: true, Doubt: doubt})
		}
		for _, rule := range c.Subjects(whole, inventory.PartOf, inventory.GroupRule) {
			if holder := c.Get(inventory.Ref{Kind: inventory.SecurityGroup, ID: rule.Parent}); holder != nil && !c.Owns(holder) {
				c.Add(rule, Claim{Why: "admits only the cluster's " + whole.Describe() + ", and goes with it", Part: true, Doubt: doubt})
			}
		}
	}
}

// LeavesGroups reports whether a port stays, and is taken out of the cluster's security groups: an unbound one that the cluster borrowed.
func (c *Claims) LeavesGroups(port *inventory.Resource) bool {
	claim := c.On(port)
	return claim != nil && claim.Kind == inventory.Port && claim.Relation == Borrowed && c.Unbound(port) &&
		!slices.ContainsFunc(c.In(port), func(edge inventory.Edge) bool { return edge.Other.Kind == inventory.LoadBalancer })
}

// MayDieWithServer reports whether r is a port that Nova may have made, and would then delete. No API says which those are.
func MayDieWithServer(r *inventory.Resource) bool {
	return r.Kind == inventory.Port && !strings.HasPrefix(r.Description, capoDescription)
}
