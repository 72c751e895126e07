package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"fmt"
	"slices"

	"unmoor.dev/unmoor/inventory"
)

// findRemains reports what carries the marker of a cluster that no longer has a machine.
func (in *inspection) findRemains(s sighting) {
	cloud := s.declaration.Spec.OpenStack
	if in.rules.known[cloud.ID] {
		return
	}
	for _, c := range s.estate.claims {
		// Run-time things have findings of their own, and the rest goes with what it is part of.
		_, runTime := serviceOf(c.Resource)
		incidental := c.part || c.Kind == inventory.RouterInterface || c.Kind == inventory.Route || c.Kind == inventory.Subnet && s.estate.onOwnedWhole(c.Resource)
		// Other kinds are listed only for the sake of some cluster, so their findings would come and go with it.
		if c.tenure == made && !runTime && !incidental && slices.Contains(driftKinds(CloudSystem), c.Kind) {
			in.leftover(c.Resource, fmt.Sprintf("It %s, and the %s cluster %s has no server and no declaration.", c.why, cloud.Provisioner, cloud.ID))
		}
	}
}

func (e *estate) onOwnedWhole(r *inventory.Resource) bool {
	return slices.ContainsFunc(e.Out(r), func(edge inventory.Edge) bool { return edge.Rel == inventory.PartOf && e.owns(edge.Other) })
}

// dead reports whether no cluster, live or declared, can be the one that a marker names.
func (in *inspection) dead(name string) bool {
	if name == "" || name == stockName {
		return len(in.OfKind(inventory.Server)) == 0 && len(in.OfKind(inventory.MagnumCluster)) == 0
	}
	return !in.names[name] && !in.rules.known[name]
}

func (in *inspection) findServiceLeftovers() {
	var suspects []*inventory.Resource
	for _, balancer := range in.OfKind(inventory.LoadBalancer) {
		svc, marked := serviceOf(balancer)
		switch {
		case !marked:
		case in.claimed(balancer) || in.mayServe(balancer):
			in.names[svc.cluster] = true
		case balancer.Phase != inventory.Busy:
			suspects = append(suspects, balancer)
		}
	}
	for _, balancer := range suspects {
		switch svc, _ := serviceOf(balancer); {
		case len(in.membersOf(balancer)) > 0:
			in.leftover(balancer, "It was made for "+svc.String()+", and all its members have gone.")
		case in.dead(svc.cluster) || svc.anonymous() && !in.nearServers(balancer):
			in.leftover(balancer, "It was made for "+svc.String()+", has no members, and no cluster answers to it.")
		}
	}
	for _, kind := range []inventory.Kind{inventory.FloatingIP, inventory.SecurityGroup, inventory.Secret} {
		for _, r := range in.OfKind(kind) {
			if svc, marked := serviceOf(r); marked {
				in.findServicePart(r, svc)
			}
		}
	}
}

// mayServe reports whether a load balancer has a member that reaches something, or members that were not read.
func (p *picture) mayServe(balancer *inventory.Resource) bool {
	return balancer.Shallow || slices.ContainsFunc(p.membersOf(balancer), func(member *inventory.Resource) bool {
		return slices.ContainsFunc(p.Objects(member, inventory.PointsAt, inventory.Port), func(port *inventory.Resource) bool { return !p.unbound(port) })
	})
}

func (in *inspection) nearServers(balancer *inventory.Resource) bool {
	return slices.ContainsFunc(in.Objects(balancer, inventory.Uses, inventory.Subnet), func(subnet *inventory.Resource) bool {
		return slices.ContainsFunc(in.Subjects(subnet, inventory.Uses, inventory.Port), func(port *inventory.Resource) bool { return !in.unbound(port) })
	})
}

func (in *inspection) findServicePart(r *inventory.Resource, svc service) {
	if ports := in.Objects(r, inventory.PointsAt, inventory.Port); len(ports) > 0 {
		if balancer := in.balancerBehind(ports[0]); balancer != nil && in.found[balancer.Ref] && !olderThan(r, balancer) {
			in.leftover(r, "It was allocated for the leftover "+describe(balancer)+".")
		}
		return
	}
	users := slices.Concat(in.Subjects(r, inventory.Uses, inventory.Port), in.Subjects(r, inventory.Refers, inventory.Listener))
	left := func(user *inventory.Resource) bool {
		return in.found[user.Ref] || slices.ContainsFunc(in.Objects(user, inventory.PartOf, inventory.LoadBalancer), func(whole *inventory.Resource) bool { return in.found[whole.Ref] })
	}
	inUse := r.Kind == inventory.FloatingIP && (!in.detached(r) || svc.ingress) || !every(users, left)
	balancers := only(in.index().byService[svc], inventory.LoadBalancer)
	switch {
	case inUse || !every(balancers, left):
	case in.dead(svc.cluster):
		in.leftover(r, "It was made for "+svc.String()+", is not in use, and no cluster answers to it.")
	case len(balancers) > 0 && (r.Kind != inventory.FloatingIP || !olderThan(r, balancers[0])):
		in.leftover(r, "It was made for "+svc.String()+", whose load balancer is a leftover.")
	case r.Kind == inventory.SecurityGroup && svc.anonymous():
		in.leftover(r, "It was made for "+svc.String()+", which has no load balancer, and nothing live uses it.")
	}
}

func (s service) String() string {
	what := "Service"
	if s.ingress {
		what = "ingress"
	}
	if s.name == "" {
		return "a " + what
	}
	if s.cluster == "" {
		return fmt.Sprintf("%s %s/%s", what, s.namespace, s.name)
	}
	return fmt.Sprintf("%s %s/%s of cluster %s", what, s.namespace, s.name, s.cluster)
}

func (in *inspection) findClaimVolumes() {
	for _, r := range slices.Concat(in.OfKind(inventory.Volume), in.OfKind(inventory.Snapshot)) {
		if name := r.Metadata[csiClusterKey]; name != "" && !onServer(r) && in.dead(name) {
			in.leftover(r, "It holds data of a claim in cluster "+name+", is not attached, and no cluster answers to that name.")
		}
	}
}

func onServer(volume *inventory.Resource) bool {
	return slices.ContainsFunc(volume.Links, func(link inventory.Link) bool { return link.Kind == inventory.Server })
}

// findLingering keeps the leftovers whose evidence was another leftover that has
// gone since, such as a load balancer's address, for as long as nothing uses them.
func (in *inspection) findLingering() {
	var lingering, all []*inventory.Resource
	for _, kind := range sweepKinds {
		for _, r := range in.OfKind(kind) {
			f, before := in.rules.earlier[r.Ref]
			if before && !in.found[r.Ref] && f.Proposable && f.Token == findingToken(Leftover, in.identity, r) && !in.explained(r) && in.idle(r) {
				lingering = append(lingering, r)
			} else if in.found[r.Ref] {
				all = append(all, r)
			}
		}
	}
	if len(lingering) == 0 {
		return
	}
	for _, r := range where(lingering, judgeAlone(in.picture, append(all, lingering...)).going) {
		in.leftover(r, in.rules.earlier[r.Ref].Reason)
		_, in.findings[len(in.findings)-1].Sighted = serviceOf(r)
	}
}

// idle reports whether r serves nothing, as far as its own links tell.
func (in *inspection) idle(r *inventory.Resource) bool {
	switch r.Kind {
	case inventory.LoadBalancer, inventory.Server:
		return false // these are their own evidence
	case inventory.FloatingIP:
		return in.detached(r) || slices.ContainsFunc(in.Objects(r, inventory.PointsAt, inventory.Port), func(port *inventory.Resource) bool {
			balancer := in.balancerBehind(port)
			return balancer != nil && balancer.Phase == inventory.Deleting
		})
	case inventory.Port:
		return in.unbound(r)
	}
	return !onServer(r)
}

func (in *inspection) findHubLeftovers() {
	for _, r := range slices.Concat(in.OfKind(inventory.AddOn), in.OfKind(inventory.Work)) {
		if name := clusterOf(r); len(in.Named(inventory.ManagedCluster, name)) == 0 {
			in.leftover(r, "It is for ManagedCluster "+name+", which does not exist.")
		}
	}
}
