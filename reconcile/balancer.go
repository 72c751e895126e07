package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"slices"
	"strings"

	"unmoor.dev/unmoor/inventory"
)

// audience is whom the members of a pool or load balancer serve.
type audience struct {
	ours      int
	strangers int // at a live port that is not the cluster's
	unknown   int // at no live port, and not at an address of the cluster's
	anchors   []*inventory.Resource
}

func (a audience) allOurs() bool { return a.ours > 0 && a.strangers+a.unknown == 0 }

func (p *picture) membersOf(balancer *inventory.Resource) []*inventory.Resource {
	var members []*inventory.Resource
	for _, pool := range p.Subjects(balancer, inventory.PartOf, inventory.Pool) {
		members = append(members, p.Subjects(pool, inventory.PartOf, inventory.Member)...)
	}
	return members
}

func (e *estate) audienceOf(balancer *inventory.Resource, members []*inventory.Resource) audience {
	var a audience
	for _, member := range members {
		switch ports := e.Objects(member, inventory.PointsAt, inventory.Port); {
		case len(ports) > 0 && every(ports, e.serves):
			a.ours++
			a.anchors = append(a.anchors, e.holdersOf(ports[0])...)
		case len(ports) > 0:
			a.strangers++
		case e.onOwnNetwork(member) || e.hadAddress(balancer, member):
			a.ours++
		default:
			a.unknown++
		}
	}
	return a
}

// serves reports whether a port is the cluster's, or one of its servers'.
func (e *estate) serves(port *inventory.Resource) bool {
	return e.owns(port) || slices.ContainsFunc(e.Subjects(port, inventory.Uses, inventory.Server), e.owns)
}

// hadAddress reports whether a member points where one of the cluster's ports was.
func (e *estate) hadAddress(balancer, member *inventory.Resource) bool {
	if _, marked := serviceOf(balancer); !marked {
		return false
	}
	subnets := e.Objects(member, inventory.Uses, inventory.Subnet)
	if len(subnets) == 0 {
		subnets = e.Objects(balancer, inventory.Uses, inventory.Subnet)
	}
	return len(subnets) > 0 && len(member.Addresses) > 0 &&
		slices.Contains(e.past.addresses, inventory.Address{IP: member.Addresses[0].IP, Subnet: subnets[0].ID})
}

func (e *estate) claimBalancers() {
	for _, balancer := range e.nearbyBalancers() {
		if e.byRef[balancer.Ref] == nil {
			e.claimBalancer(balancer)
		}
	}
	for _, balancer := range e.owned(inventory.LoadBalancer) {
		e.claimParts(balancer)
		e.claimPortsOf(balancer)
	}
}

// nearbyBalancers returns every load balancer that might be the cluster's.
func (e *estate) nearbyBalancers() []*inventory.Resource {
	nearby := e.madeAtRunTime(inventory.LoadBalancer)
	for _, place := range e.owned(inventory.Subnet, inventory.Network) {
		nearby = append(nearby, e.Subjects(place, inventory.Uses, inventory.LoadBalancer)...)
	}
	for ref := range e.past.actions {
		if ref.Kind == inventory.LoadBalancer && e.Get(ref) != nil {
			nearby = append(nearby, e.Get(ref))
		}
	}
	var members []*inventory.Resource
	for _, c := range e.claims {
		for _, edge := range e.In(c.Resource) {
			if edge.Other.Kind == inventory.Member {
				members = append(members, edge.Other)
			}
		}
	}
	for _, address := range e.past.addresses {
		members = append(members, e.index().byAddress[address.IP]...)
	}
	for _, member := range members {
		for _, pool := range e.Objects(member, inventory.PartOf, inventory.Pool) {
			nearby = append(nearby, e.Objects(pool, inventory.PartOf, inventory.LoadBalancer)...)
		}
	}
	slices.SortFunc(nearby, func(a, b *inventory.Resource) int { return a.Compare(b.Ref) })
	return slices.Compact(nearby)
}

func (e *estate) claimBalancer(balancer *inventory.Resource) {
	svc, marked := serviceOf(balancer)
	tags := serviceTags(balancer)
	a := e.audienceOf(balancer, e.membersOf(balancer))
	_, seenBefore := e.past.actions[balancer.Ref]
	taggedForOthers := slices.ContainsFunc(tags, func(tag string) bool {
		user, ok := serviceNamed(serviceName, tag)
		return ok && user.cluster != svc.cluster && !slices.Contains(e.names, user.cluster) && !e.listensUnder(tag, balancer)
	})
	userMade := !marked && (len(tags) > 0 || seenBefore && !e.past.planned(balancer))
	bare := !balancer.Shallow && len(e.Subjects(balancer, inventory.PartOf, inventory.Listener)) == 0
	// A bare one serves nobody. It is this cluster's rather than its subnet's only if the teardown has had a hand in it.
	handled := e.past.underway[balancer.Ref] || e.past.actions[balancer.Ref] == ActionUntag
	doubt := circumstantialUnless(!bare || handled)
	switch {
	case userMade || a.strangers > 0 || taggedForOthers:
		e.claimShareOf(balancer)
	case marked && e.onOwnNetwork(balancer):
		c := e.claim(balancer, made, "is a Service's load balancer on the cluster's own subnet")
		switch {
		case len(a.anchors) > 0 || e.namedFor(balancer):
		case !slices.ContainsFunc(e.Objects(balancer, inventory.Uses, inventory.Subnet), e.livesOn):
			c.doubt = remote
		case bare:
			c.doubt = circumstantial
		}
	// A member's subnet is only the way to it, so one at no live port may be anybody's, anywhere.
	case a.allOurs() && (marked || len(a.anchors) > 0 || e.past.planned(balancer)):
		c := e.claim(balancer, made, "has only the cluster's machines as members")
		if !e.onOwnNetwork(balancer) {
			// Without them it would pass for a stranger's, or for that of the cluster whose subnet this is.
			c.anchors = a.anchors
		}
	case e.namedFor(balancer):
		e.claim(balancer, made, "was made for a Service of cluster "+svc.cluster).doubt = doubt
	case marked && e.past.planned(balancer) && !balancer.Shallow:
		e.claim(balancer, made, whyRecorded).doubt = doubt
	case marked && seenBefore && len(tags) == 0 && bare:
		e.claim(balancer, made, "was shared, and its last user has left").doubt = doubt
	default:
		e.claimShareOf(balancer)
	}
}

// listensUnder reports whether the listeners with a Service's tag lead to the cluster.
func (e *estate) listensUnder(tag string, balancer *inventory.Resource) bool {
	var members []*inventory.Resource
	for _, pool := range e.Subjects(balancer, inventory.PartOf, inventory.Pool) {
		if slices.ContainsFunc(e.Subjects(pool, inventory.Refers, inventory.Listener), func(l *inventory.Resource) bool { return l.HasTag(tag) }) {
			members = append(members, e.Subjects(pool, inventory.PartOf, inventory.Member)...)
		}
	}
	return e.audienceOf(balancer, members).allOurs()
}

// claimShareOf claims the cluster's pools, listeners and tags on a load balancer that stays.
func (e *estate) claimShareOf(balancer *inventory.Resource) {
	_, marked := serviceOf(balancer)
	forServices := marked || len(serviceTags(balancer)) > 0
	var pools []*inventory.Resource
	for _, pool := range e.Subjects(balancer, inventory.PartOf, inventory.Pool) {
		listeners := e.Subjects(pool, inventory.Refers, inventory.Listener)
		a := e.audienceOf(balancer, e.Subjects(pool, inventory.PartOf, inventory.Member))
		controllers := marked || e.past.planned(pool) || strings.Contains(pool.Name, "kube_service_") ||
			slices.ContainsFunc(listeners, func(l *inventory.Resource) bool { return len(serviceTags(l)) > 0 })
		if !controllers || !a.allOurs() {
			continue
		}
		pools = append(pools, pool)
		e.claim(pool, made, "has only the cluster's machines as members").anchors = a.anchors
		e.claimParts(pool)
		for _, listener := range listeners {
			e.claim(listener, made, "serves only the cluster, on a shared load balancer").anchors = []*inventory.Resource{pool}
		}
	}
	if len(pools) == 0 || !forServices {
		return
	}
	var ours, theirs []string
	listeners := e.Subjects(balancer, inventory.PartOf, inventory.Listener)
	for _, listener := range listeners {
		if e.owns(listener) {
			ours = append(ours, serviceTags(listener)...)
		} else {
			theirs = append(theirs, serviceTags(listener)...)
		}
	}
	c := e.claim(balancer, borrowed, "is shared: it only loses the cluster's listeners and tags")
	c.anchors = where(listeners, e.owns)
	c.tags = where(serviceTags(balancer), func(tag string) bool {
		user, _ := serviceNamed(serviceName, tag)
		return (slices.Contains(ours, tag) || slices.Contains(e.ownNames(), user.cluster)) && !slices.Contains(theirs, tag)
	})
}
