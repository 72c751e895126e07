package owner

import (
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// claimBalancers claims the load balancers that serve only the cluster, and its share of the others.
func claimBalancers(c *Claims, cluster spec.ClusterSpec) {
	for _, balancer := range nearbyBalancers(c) {
		if c.On(balancer) == nil {
			claimBalancer(c, cluster, balancer)
		}
	}
	for _, balancer := range c.Owned(inventory.LoadBalancer) {
		c.AddParts(balancer, Proved)
		claimPortsOf(c, balancer)
	}
}

// nearbyBalancers returns every load balancer that might be the cluster's.
func nearbyBalancers(c *Claims) []*inventory.Resource {
	nearby := madeAtRunTime(c, inventory.LoadBalancer)
	for _, place := range c.Owned(inventory.Subnet, inventory.Network) {
		nearby = append(nearby, c.Subjects(place, inventory.Uses, inventory.LoadBalancer)...)
	}
	for ref := range c.Prior.Actions {
		if ref.Kind == inventory.LoadBalancer && c.Get(ref) != nil {
			nearby = append(nearby, c.Get(ref))
		}
	}
	var leadingHere []*inventory.Resource
	for _, claim := range c.List {
		for _, edge := range c.In(claim.Resource) {
			if edge.Other.Kind == inventory.Member {
				leadingHere = append(leadingHere, edge.Other)
			}
		}
	}
	for _, address := range c.Prior.addresses {
		leadingHere = append(leadingHere, c.Snapshot.index().byAddress[address.IP]...)
	}
	for _, member := range leadingHere {
		for _, pool := range c.Objects(member, inventory.PartOf, inventory.Pool) {
			nearby = append(nearby, c.Objects(pool, inventory.PartOf, inventory.LoadBalancer)...)
		}
	}
	slices.SortFunc(nearby, func(a, b *inventory.Resource) int { return a.Compare(b.Ref) })
	return slices.Compact(nearby)
}

func claimBalancer(c *Claims, cluster spec.ClusterSpec, balancer *inventory.Resource) {
	svc, marked := ServiceOf(balancer)
	tags := ServiceTags(balancer)
	m := countMembers(c, balancer, c.MembersOf(balancer))
	_, seenBefore := c.Prior.Actions[balancer.Ref]
	taggedForOthers := slices.ContainsFunc(tags, func(tag string) bool {
		user, ok := serviceNamed(serviceName, tag)
		return ok && user.Cluster != svc.Cluster && !slices.Contains(c.Names, user.Cluster) && !listensUnder(c, tag, balancer)
	})
	userMade := !marked && len(tags) > 0
	bare := !balancer.Shallow && len(c.Subjects(balancer, inventory.PartOf, inventory.Listener)) == 0
	// One without listeners serves nobody. It is provably this cluster's only if the teardown has worked on it.
	handled := c.Prior.underway[balancer.Ref] || c.Prior.Actions[balancer.Ref] == record.ActionUntag
	doubt := circumstantialUnless(!bare || handled)
	// The last user to leave takes it along, whichever cluster it was first made for.
	deserted := bare && len(tags) == 0 && c.Prior.Actions[balancer.Ref] == record.ActionUntag
	switch {
	case userMade || marked && m.strangers+m.unseen > 0 || taggedForOthers || hasIdleUser(c, balancer, m):
		claimShareOf(c, balancer)
		if c.On(balancer) == nil && m.strangers == 0 && m.unseen > 0 && namedFor(c, balancer) {
			c.Add(balancer, Claim{Why: "was made for a Service of cluster " + svc.Cluster}.unless(servesUnseen))
		}
	case !marked:
		claimHandMade(c, balancer, m)
	case !deserted && namesAnother(c, cluster, balancer, m):
	case c.OnOwnNetwork(balancer):
		claim := Claim{Why: "is a Service's load balancer on the cluster's own subnet"}
		switch {
		case len(m.anchors) > 0 || namedFor(c, balancer):
		case !slices.ContainsFunc(c.Objects(balancer, inventory.Uses, inventory.Subnet), c.livesOn):
			claim.Doubt = Remote
		case bare:
			claim.Doubt = Circumstantial
		}
		claim.byPlace = len(m.anchors) == 0 && !namedFor(c, balancer) && !c.Prior.underway[balancer.Ref]
		if claim.byPlace && m.vacant > 0 && m.ours == 0 {
			claim = claim.unless("its members were on a subnet that is not the cluster's")
		}
		c.Add(balancer, claim)
	case m.allOurs():
		c.Add(balancer, byMembers(c, balancer, m))
	case namedFor(c, balancer):
		c.Add(balancer, Claim{Why: "was made for a Service of cluster " + svc.Cluster, Doubt: doubt})
	case c.Prior.Planned(balancer) && !balancer.Shallow:
		c.Add(balancer, Claim{Why: whyRecorded, Doubt: doubt})
	case seenBefore && len(tags) == 0 && bare:
		c.Add(balancer, Claim{Why: "was shared, and its last user has left", Doubt: doubt})
	default:
		claimShareOf(c, balancer)
	}
}

// hasIdleUser reports whether a load balancer that serves the cluster also has a Service without members, which may be a neighbour's.
func hasIdleUser(c *Claims, balancer *inventory.Resource, m members) bool {
	if c.Prior.underway[balancer.Ref] || m.ours == 0 && c.Prior.Actions[balancer.Ref] != record.ActionUntag {
		return false
	}
	mayBeAnothers := func(tag string) bool {
		user, _ := serviceNamed(serviceName, tag)
		return !slices.Contains(c.ownNames(), user.Cluster)
	}
	hasMembers := func(pool *inventory.Resource) bool {
		return len(c.Subjects(pool, inventory.PartOf, inventory.Member)) > 0
	}
	return slices.ContainsFunc(c.Subjects(balancer, inventory.PartOf, inventory.Listener), func(listener *inventory.Resource) bool {
		return slices.ContainsFunc(ServiceTags(listener), mayBeAnothers) && !slices.ContainsFunc(c.Objects(listener, inventory.Refers, inventory.Pool), hasMembers)
	}) && strangerBeside(c, balancer) != nil
}

// claimHandMade claims a load balancer that has no marker, if it is there for the cluster alone.
func claimHandMade(c *Claims, balancer *inventory.Resource, m members) {
	// A member at no live port may be anybody's.
	if len(m.anchors) == 0 && (!m.allOurs() || !c.Prior.Planned(balancer)) {
		claimShareOf(c, balancer)
		return
	}
	evidence := againstHandMade(c, balancer, m)
	if _, seenBefore := c.Prior.Actions[balancer.Ref]; evidence == "" && seenBefore && !c.Prior.Planned(balancer) {
		evidence = "an earlier plan found that others use it too"
	}
	if evidence == "" {
		c.Add(balancer, byMembers(c, balancer, m))
		return
	}
	claimShareOf(c, balancer)
	if c.On(balancer) == nil {
		c.Add(balancer, Claim{Why: "has machines of the cluster's as members", Doubt: Remote}.unless(evidence))
	}
}

func byMembers(c *Claims, balancer *inventory.Resource, m members) Claim {
	claim := Claim{Why: "has only the cluster's machines as members"}
	if !c.OnOwnNetwork(balancer) {
		// Once those machines have gone, nothing shows whose it is.
		claim.Anchors = m.anchors
	}
	return claim
}

// listensUnder reports whether the listeners with a Service's tag lead to the cluster.
func listensUnder(c *Claims, tag string, balancer *inventory.Resource) bool {
	var all []*inventory.Resource
	for _, pool := range c.Subjects(balancer, inventory.PartOf, inventory.Pool) {
		if slices.ContainsFunc(c.Subjects(pool, inventory.Refers, inventory.Listener), func(l *inventory.Resource) bool { return l.HasTag(tag) }) {
			all = append(all, c.Subjects(pool, inventory.PartOf, inventory.Member)...)
		}
	}
	return countMembers(c, balancer, all).allOurs()
}

// claimShareOf claims the cluster's pools, listeners and tags on a load balancer that stays.
func claimShareOf(c *Claims, balancer *inventory.Resource) {
	_, marked := ServiceOf(balancer)
	hasShare := false
	for _, pool := range c.Subjects(balancer, inventory.PartOf, inventory.Pool) {
		listeners := c.Subjects(pool, inventory.Refers, inventory.Listener)
		m := countMembers(c, balancer, c.Subjects(pool, inventory.PartOf, inventory.Member))
		madeByController := marked || c.Prior.Planned(pool) || strings.Contains(pool.Name, serviceTagPrefix) ||
			slices.ContainsFunc(listeners, func(l *inventory.Resource) bool { return len(ServiceTags(l)) > 0 })
		if !madeByController || !m.allOurs() {
			continue
		}
		hasShare = true
		c.Add(pool, Claim{Why: "has only the cluster's machines as members", Anchors: m.anchors})
		c.AddParts(pool, Proved)
		for _, listener := range listeners {
			c.Add(listener, Claim{Why: "serves only the cluster, on a shared load balancer", Anchors: []*inventory.Resource{pool}})
		}
	}
	if !hasShare || !marked && len(ServiceTags(balancer)) == 0 {
		return
	}
	var ours, theirs []string
	listeners := c.Subjects(balancer, inventory.PartOf, inventory.Listener)
	for _, listener := range listeners {
		if c.Owns(listener) {
			ours = append(ours, ServiceTags(listener)...)
		} else {
			theirs = append(theirs, ServiceTags(listener)...)
		}
	}
	c.Add(balancer, Claim{
		Relation: Borrowed, Why: "is shared: it only loses the cluster's listeners and tags", Anchors: lists.Where(listeners, c.Owns),
		Untag: lists.Where(ServiceTags(balancer), func(tag string) bool {
			user, _ := serviceNamed(serviceName, tag)
			return (slices.Contains(ours, tag) || slices.Contains(c.ownNames(), user.Cluster)) && !slices.Contains(theirs, tag)
		}),
	})
}
