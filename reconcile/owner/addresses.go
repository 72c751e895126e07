package owner

import (
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// ReservedBefore reports whether a floating IP is older than its load balancer, and so was not allocated for it.
func ReservedBefore(address, balancer *inventory.Resource) bool {
	return address.Created.Before(balancer.Created)
}

// claimAddresses claims the floating IPs that lead to the cluster, and the detached ones that its Services allocated.
func claimAddresses(c *Claims, _ spec.ClusterSpec) {
	for _, port := range c.Owned(inventory.Port) {
		for _, address := range c.Subjects(port, inventory.PointsAt, inventory.FloatingIP) {
			c.Add(address, addressClaim(c, address, port))
		}
		for _, forwarding := range c.Subjects(port, inventory.PointsAt, inventory.PortForwarding) {
			for _, address := range c.Objects(forwarding, inventory.Uses, inventory.FloatingIP) {
				c.Add(address, Claim{Relation: Reserved, Why: "forwards to the cluster, but has no marker of its maker"})
			}
		}
	}
	for _, address := range lists.Where(slices.Concat(madeAtRunTime(c, inventory.FloatingIP), c.Recorded(inventory.FloatingIP)), c.Detached) {
		switch svc, marked := ServiceOf(address); {
		case !marked || c.Prior.Actions[address.Ref] == record.ActionDetach:
		case c.Prior.underway[address.Ref]:
			c.own(whyRecorded, address)
		default:
			// keep-floatingip leaves no trace, and the ingress controller describes supplied addresses too.
			c.Add(address, Claim{Relation: Retained, Why: "served " + svc.String() + ", and may have been kept or reserved on purpose"})
		}
	}
}

// describedApart reports whether an address was allocated for a Service that has nothing to do with the load
// balancer that it is on. A rename leaves the descriptions of both, and a shared one has a tag for each Service.
func describedApart(address, balancer *inventory.Resource) bool {
	svc, _ := ServiceOf(address)
	var users []Service
	for _, name := range append([]string{"", balancer.Name}, balancer.Tags...) {
		if user, _ := ServiceOf(&inventory.Resource{Ref: balancer.Ref, Name: name, Description: balancer.Description}); user.Cluster != "" {
			users = append(users, user)
		}
	}
	return svc.Cluster != "" && len(users) > 0 && !slices.Contains(users, svc)
}

// addressClaim is the claim on a floating IP that is on one of the cluster's ports.
func addressClaim(c *Claims, address, port *inventory.Resource) Claim {
	balancer := c.BalancerBehind(port)
	svc, marked := ServiceOf(address)
	switch {
	case !marked || balancer == nil:
		return Claim{Relation: Reserved, Why: "is on the cluster's port, but has no marker of its maker"}
	case !ReservedBefore(address, balancer) && !describedApart(address, balancer):
		claim := Claim{Why: "was allocated for " + balancer.Describe()}
		if c.Owns(balancer) {
			claim.Doubt = c.On(balancer).Doubt
		}
		return claim
	}
	claim := Claim{Relation: Reserved, Why: "is older than the load balancer that it is on, so it was reserved beforehand"}
	if !ReservedBefore(address, balancer) {
		claim.Why = "is on the cluster's load balancer, but was allocated for " + svc.String()
	}
	if !svc.Anonymous() {
		// Once detached, it would look like the own address of the cluster that it names, which may be another.
		claim.Anchors, claim.Mark = []*inventory.Resource{port}, inventory.KeepMark
	}
	return claim
}
