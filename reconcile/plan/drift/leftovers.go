package drift

import (
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/decide"
	"unmoor.dev/unmoor/reconcile/record"
)

// dead reports whether no cluster, live or declared, can be the one that a marker names.
func (s *search) dead(name string) bool {
	if name == "" || name == owner.StockName {
		return len(s.OfKind(inventory.Server)) == 0 && len(s.OfKind(inventory.MagnumCluster)) == 0
	}
	return !s.names[name] && !s.finder.known[name]
}

// findServiceLeftovers reports what was made for Services and ingresses that no longer lead anywhere.
func (s *search) findServiceLeftovers() {
	var suspects []*inventory.Resource
	for _, balancer := range s.OfKind(inventory.LoadBalancer) {
		svc, marked := owner.ServiceOf(balancer)
		switch {
		case !marked:
		case s.claimed(balancer) || s.MayServe(balancer):
			s.names[svc.Cluster] = true
		case balancer.Phase != inventory.Busy:
			suspects = append(suspects, balancer)
		}
	}
	for _, balancer := range suspects {
		var f *record.Finding
		svc, _ := owner.ServiceOf(balancer)
		switch {
		case len(s.MembersOf(balancer)) > 0:
			f = s.addLeftover(balancer, "It was made for "+svc.String()+", and all its members have gone.")
		case s.dead(svc.Cluster) || svc.Anonymous() && !s.nearServers(balancer):
			f = s.addLeftover(balancer, "It was made for "+svc.String()+", has no members, and no cluster answers to it.")
		}
		// A cluster whose controller is down, or whose workers were replaced, leaves its pools so too.
		if f != nil && s.mayBeLive(svc, balancer) {
			f.Proposable = false
		}
	}
	for _, kind := range []inventory.Kind{inventory.FloatingIP, inventory.SecurityGroup, inventory.Secret} {
		for _, r := range s.OfKind(kind) {
			if svc, marked := owner.ServiceOf(r); marked {
				s.findServicePart(r, svc)
			}
		}
	}
}

// mayBeLive reports whether a Service could be that of a cluster that still has machines where its load balancer or its members
// are, and that may go by that name; or of a declared one that has never been found, as with a mistyped id.
func (s *search) mayBeLive(svc owner.Service, balancer *inventory.Resource) bool {
	// With no members to tell whose it was, what was known when it was first found counts.
	if earlier, known := s.finder.earlier[balancer.Ref]; known && !earlier.Proposable && len(s.MembersOf(balancer)) == 0 {
		return true
	}
	subnets := slices.Concat(s.Objects(balancer, inventory.Uses, inventory.Subnet), lists.Map(s.MembersOf(balancer), s.SubnetOf))
	mayUseIt := func(server *inventory.Resource) bool { return svc.Anonymous() || !s.named[server] }
	hasMachines := func(subnet *inventory.Resource) bool {
		return subnet != nil && slices.ContainsFunc(s.Subjects(subnet, inventory.Uses, inventory.Port), func(port *inventory.Resource) bool {
			return slices.ContainsFunc(s.Subjects(port, inventory.Uses, inventory.Server), mayUseIt)
		})
	}
	return svc.Anonymous() && len(s.unfound) > 0 || slices.ContainsFunc(subnets, hasMachines)
}

// anyName reports whether a server runs whose cluster, if it has one, may answer to any name.
func (s *search) anyName() bool {
	return slices.ContainsFunc(s.OfKind(inventory.Server), func(server *inventory.Resource) bool { return !s.named[server] })
}

func (s *search) nearServers(balancer *inventory.Resource) bool {
	return slices.ContainsFunc(s.Objects(balancer, inventory.Uses, inventory.Subnet), func(subnet *inventory.Resource) bool {
		return !lists.Every(s.Subjects(subnet, inventory.Uses, inventory.Port), s.Unbound)
	})
}

func (s *search) findServicePart(r *inventory.Resource, svc owner.Service) {
	if ports := s.Objects(r, inventory.PointsAt, inventory.Port); len(ports) > 0 {
		if balancer := s.BalancerBehind(ports[0]); balancer != nil && s.found[balancer.Ref] && !owner.ReservedBefore(r, balancer) {
			if f := s.addLeftover(r, "It was allocated for the leftover "+balancer.Describe()+"."); f != nil && s.mayBeLive(svc, balancer) {
				f.Proposable = false
			}
		}
		return
	}
	users := slices.Concat(s.Subjects(r, inventory.Uses, inventory.Port), s.Subjects(r, inventory.Refers, inventory.Listener))
	left := func(user *inventory.Resource) bool {
		return s.found[user.Ref] || slices.ContainsFunc(s.Objects(user, inventory.PartOf, inventory.LoadBalancer), func(whole *inventory.Resource) bool { return s.found[whole.Ref] })
	}
	inUse := r.Kind == inventory.FloatingIP && (!s.Detached(r) || svc.Ingress) || !lists.Every(users, left)
	balancers := inventory.Only(s.snapshot.MadeFor(svc), inventory.LoadBalancer)
	switch {
	case inUse || !lists.Every(balancers, left):
	case s.dead(svc.Cluster):
		f := s.addLeftover(r, "It was made for "+svc.String()+", is not in use, and no cluster answers to it.")
		// It may be one that a cluster has kept. What was known when it was first found counts.
		earlier, known := s.finder.earlier[r.Ref]
		if f != nil && r.Kind == inventory.FloatingIP && len(balancers) == 0 && !earlier.Proposable && (known || s.anyName()) {
			f.Proposable = false
		}
	case len(balancers) > 0 && (r.Kind != inventory.FloatingIP || !owner.ReservedBefore(r, balancers[0])):
		s.addLeftover(r, "It was made for "+svc.String()+", whose load balancer is a leftover.")
	case r.Kind == inventory.SecurityGroup && svc.Anonymous():
		s.addLeftover(r, "It was made for "+svc.String()+", which has no load balancer, and nothing live uses it.")
	}
}

func (s *search) findClaimVolumes() {
	for _, r := range slices.Concat(s.OfKind(inventory.Volume), s.OfKind(inventory.Snapshot)) {
		if name := r.Metadata[owner.CSIClusterKey]; name != "" && !r.OnServer() && s.dead(name) {
			s.addLeftover(r, "It holds data of a claim in cluster "+name+", is not attached, and no cluster answers to that name.")
		}
	}
}

// findEarlierLeftovers keeps the leftovers whose evidence was another leftover that has
// gone since, such as a load balancer's address, for as long as nothing uses them.
func (s *search) findEarlierLeftovers() {
	var earlier, current []*inventory.Resource
	for _, kind := range owner.AlwaysListed() {
		for _, r := range s.OfKind(kind) {
			f, known := s.finder.earlier[r.Ref]
			switch {
			case s.found[r.Ref]:
				current = append(current, r)
			case known && f.Proposable && f.Token == Token(record.Leftover, s.snapshot.Identity, r) && !s.explained(r) && s.idle(r):
				earlier = append(earlier, r)
			}
		}
	}
	if len(earlier) == 0 {
		return
	}
	for _, r := range lists.Where(earlier, DecideAlone(s.snapshot, append(current, earlier...)).Goes) {
		s.addLeftover(r, s.finder.earlier[r.Ref].Reason)
		_, s.findings[len(s.findings)-1].Sighted = owner.ServiceOf(r)
	}
}

// idle reports whether r serves nothing, as far as its own links tell.
func (s *search) idle(r *inventory.Resource) bool {
	switch r.Kind {
	case inventory.LoadBalancer, inventory.Server:
		return false // These are their own evidence.
	case inventory.FloatingIP:
		return s.Detached(r) || slices.ContainsFunc(s.Objects(r, inventory.PointsAt, inventory.Port), func(port *inventory.Resource) bool {
			balancer := s.BalancerBehind(port)
			return balancer != nil && balancer.Phase == inventory.Deleting
		})
	case inventory.Port:
		return s.Unbound(r)
	}
	return !r.OnServer()
}

// ClaimLeftover claims a leftover with its parts, and the router interfaces that hold it.
func ClaimLeftover(c *owner.Claims, r *inventory.Resource, reason string) {
	c.Add(r, owner.Claim{Why: reason})
	c.AddParts(r, owner.Proved)
	for _, end := range append(c.Subjects(r, inventory.PartOf, inventory.Subnet), r) {
		for _, iface := range c.Subjects(end, inventory.Uses, inventory.RouterInterface) {
			c.Add(iface, owner.Claim{Why: "attaches " + end.Describe()})
		}
	}
}

// DecideAlone says which of some leftovers could go, if nothing else did.
func DecideAlone(s *owner.Snapshot, leftovers []*inventory.Resource) *decide.Decisions {
	c := owner.NewClaims(s, owner.Prior{})
	for _, r := range leftovers {
		ClaimLeftover(c, r, "")
	}
	return decide.All(c, decide.Policy{})
}
