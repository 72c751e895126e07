package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"slices"

	"unmoor.dev/unmoor/inventory"
)

// unread returns the shallow resources whose contents matter, so that a quiet
// project costs no request per cluster.
func (pl *planner) unread(p *picture) []*inventory.Resource {
	var here []*target
	for _, t := range pl.targets {
		if slices.ContainsFunc(t.addresses(), func(a Address) bool { return a.Type == p.address.Type && pl.world.identity(a) == p.identity }) {
			here = append(here, t)
		}
	}
	if p.address.Type == HubSystem {
		return unreadNamespaces(p, here)
	}
	var unread []*inventory.Resource
	// What looks like a leftover may be on the subnet of a declared stack.
	suspect := func(balancer *inventory.Resource) bool {
		_, marked := serviceOf(balancer)
		return marked && !p.mayServe(balancer) && len(pl.declared.on(p).byRef[balancer.Ref]) == 0
	}
	hasStacks := len(p.OfKind(inventory.Stack))+len(p.OfKind(inventory.MagnumCluster)) > 0
	if hasStacks && (len(here) > 0 || slices.ContainsFunc(p.OfKind(inventory.LoadBalancer), suspect)) {
		for _, r := range pl.rosters() {
			for _, e := range r.on(p).estates {
				unread = append(unread, e.unread...)
			}
		}
	}
	return append(unread, pl.unreadBalancers(p, here)...)
}

func (pl *planner) unreadBalancers(p *picture, here []*target) []*inventory.Resource {
	losingNodes, onRecord := map[string]bool{}, map[inventory.Ref]bool{}
	for _, t := range here {
		losingNodes[t.record.Cluster] = t.record.Node != nil
		for _, entry := range t.record.Resources {
			onRecord[entry.Ref] = true
		}
	}
	lodged := pl.lodgings(p)
	return where(p.OfKind(inventory.LoadBalancer), func(balancer *inventory.Resource) bool {
		if !balancer.Shallow {
			return false
		}
		owners := pl.declared.on(p).byRef[balancer.Ref]
		if len(here) == 0 {
			_, marked := serviceOf(balancer)
			return marked && len(owners) == 0
		}
		return len(owners) == 0 || len(serviceTags(balancer)) > 1 || onRecord[balancer.Ref] ||
			slices.ContainsFunc(p.Objects(balancer, inventory.Uses, inventory.Subnet), func(subnet *inventory.Resource) bool { return lodged[subnet.Ref] }) ||
			slices.ContainsFunc(owners, func(o owner) bool { return losingNodes[o.name] })
	})
}

// lodgings returns the removed clusters' own subnets, and the declared ones' on
// which they have ports. There, only its members tell whose a load balancer is.
func (pl *planner) lodgings(p *picture) map[inventory.Ref]bool {
	lodged := map[inventory.Ref]bool{}
	for _, e := range pl.removing.on(p).estates {
		for _, port := range e.owned(inventory.Port) {
			for _, subnet := range p.Objects(port, inventory.Uses, inventory.Subnet) {
				lodged[subnet.Ref] = lodged[subnet.Ref] ||
					slices.ContainsFunc(pl.declared.on(p).byRef[subnet.Ref], func(o owner) bool { return o.claim.tenure == made })
			}
		}
		for _, subnet := range e.owned(inventory.Subnet) {
			lodged[subnet.Ref] = true
		}
	}
	return lodged
}

func unreadNamespaces(p *picture, here []*target) []*inventory.Resource {
	var unread []*inventory.Resource
	for _, t := range here {
		if _, managed := ocmSide.address(t.spec()); managed && t.record.Node == nil && t.cancelled == "" {
			unread = append(unread, p.Named(inventory.Namespace, t.spec().Hub.ManagedCluster)...)
		}
	}
	return where(unread, func(namespace *inventory.Resource) bool { return namespace.Shallow })
}

// kindsAt returns what must be listed at one of a target's addresses.
func (pl *planner) kindsAt(t *target, address Address) []inventory.Kind {
	var kinds []inventory.Kind
	switch address.Type {
	case NodesSystem:
		return []inventory.Kind{inventory.Node}
	case EtcdSystem:
		return []inventory.Kind{inventory.EtcdMember}
	case HubSystem:
		kinds = slices.Concat(ocmKinds, capiSide.needs(t.spec()))
	case CloudSystem:
		kinds = slices.Concat(sweepKinds, neighboursNeeds(pl.rosters(), pl.world.identity(address)))
		if t.spec().OpenStack != nil {
			kinds = append(kinds, cloudSide.needs(t.spec())...)
		}
	}
	if f := t.record.Finding; f != nil && f.Type == Leftover {
		kinds = slices.Concat(kinds, driftKinds(address.Type), []inventory.Kind{f.Kind})
	}
	return kinds
}

// neighboursNeeds is what it takes to know the claims of the clusters in a project.
func neighboursNeeds(rosters []*roster, identity string) []inventory.Kind {
	var kinds []inventory.Kind
	for _, r := range rosters {
		for _, t := range where(r.byIdentity[identity], func(t tenancy) bool { return t.side == cloudSide }) {
			if needs := provisionerTable[t.spec.OpenStack.Provisioner].needs; slices.Contains(needs, inventory.Stack) && !slices.Contains(kinds, needs[0]) {
				kinds = append(kinds, needs...)
			}
		}
	}
	return kinds
}
