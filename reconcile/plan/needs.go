package plan

import (
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/drift"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// Needs is the kinds to list at each address.
type Needs map[record.Address][]inventory.Kind

// Add asks for more kinds at an address.
func (n Needs) Add(address record.Address, kinds ...inventory.Kind) {
	n[address] = lists.SortedSet(slices.Concat(n[address], kinds))
}

// NeedsToRemove returns what must be listed to plan those targets.
func (p *Planner) NeedsToRemove(targets []*Target) Needs {
	needs := Needs{}
	for _, t := range targets {
		for _, address := range t.Addresses() {
			needs.Add(address, p.kindsAt(t, address)...)
		}
	}
	return needs
}

func (p *Planner) kindsAt(t *Target, address record.Address) []inventory.Kind {
	var kinds []inventory.Kind
	switch address.Type {
	case record.NodesSystem:
		if t.Removal.Kind() == record.OfCluster {
			return []inventory.Kind{inventory.LiveService}
		}
		return []inventory.Kind{inventory.Node}
	case record.EtcdSystem:
		return []inventory.Kind{inventory.EtcdMember}
	case record.HubSystem:
		for _, side := range []owner.Side{owner.OCMSide, owner.CAPISide} {
			if at, has := side.Address(t.spec()); has && at == address {
				kinds = append(kinds, side.Needs(t.spec())...)
			}
		}
	case record.CloudSystem:
		kinds = append(owner.AlwaysListed(), p.groups().Needs(p.in.Snapshots[address])...)
		if owner.CloudSide.In(t.spec()) {
			kinds = append(kinds, kindsToRemove(owner.CloudSide, t.Removal)...)
		}
		if asksStacks(t.Removal) {
			kinds = append(kinds, inventory.Stack)
		}
	}
	if f := t.Removal.Finding; t.Removal.Kind() == record.OfFinding && f.Type == record.Leftover {
		kinds = slices.Concat(kinds, drift.Kinds(address.Type), []inventory.Kind{f.Kind})
	}
	return kinds
}

// NeedsToFindDrift returns the kinds that Findings reads at an address.
func (p *Planner) NeedsToFindDrift(address record.Address) []inventory.Kind {
	kinds := p.drift.Needs(p.in.Snapshots[address])
	if address.Type == record.CloudSystem {
		// Secrets are findings where they may be listed.
		kinds = slices.Concat(kinds, []inventory.Kind{inventory.Secret}, p.drift.RemnantKinds(p.in.Snapshots.Identity(address)))
	}
	return kinds
}

// NeedsToFindClusters returns what must be listed, once, to find the Cluster of a target that declares only what that made in the cloud.
func (p *Planner) NeedsToFindClusters(targets []*Target) Needs {
	needs := Needs{}
	if !slices.ContainsFunc(targets, func(t *Target) bool { return lacksItsCluster(t.spec()) }) {
		return needs
	}
	for _, cluster := range slices.Concat(p.declared.Clusters, p.removed.Clusters) {
		for _, side := range []owner.Side{owner.OCMSide, owner.CAPISide} {
			if address, has := side.Address(cluster.Spec); has {
				needs.Add(address, inventory.CAPICluster, inventory.CAPIObject)
			}
		}
	}
	return needs
}

func lacksItsCluster(cluster spec.ClusterSpec) bool {
	return owner.IsCAPO(cluster) && !owner.CAPISide.In(cluster)
}

// Compared returns the clusters whose roots the plans of those targets look at, wherever they are: those that came with
// the removing commits; if a Cluster goes that names no cloud, all in whose projects its machines may be; and if
// machines go, those whose hub objects may name them or their network, and one on each hub that may have them undeclared.
func (p *Planner) Compared(targets []*Target) []*owner.Cluster {
	var added []*owner.Cluster
	if slices.ContainsFunc(targets, func(t *Target) bool { return owner.CAPISide.In(t.spec()) && !owner.CloudSide.In(t.spec()) }) {
		added = lists.Where(p.declared.Clusters, func(c *owner.Cluster) bool { return owner.CloudSide.In(c.Spec) })
	}
	projects := map[string]bool{}
	for _, t := range targets {
		for _, address := range t.Addresses() {
			if address.Type == record.CloudSystem && t.Removal.Kind() != record.OfNode {
				projects[p.in.Snapshots.Identity(address)] = true
			}
		}
	}
	for identity := range projects {
		for _, at := range slices.Concat(p.declared.In(identity), p.released.In(identity), p.removed.In(identity)) {
			if owner.CAPISide.In(at.Cluster.Spec) {
				added = append(added, at.Cluster)
			}
		}
	}
	if len(projects) > 0 {
		added = append(added, lists.Where(p.declared.Clusters, onlyManaged)...)
	}
	if slices.ContainsFunc(targets, func(t *Target) bool {
		return t.Removal.Kind() != record.OfNode && owner.CloudSide.In(t.spec()) && !owner.OCMSide.In(t.spec())
	}) {
		added = append(added, onePerHub(p.declared.Clusters)...)
	}
	for _, t := range targets {
		if t.git == nil {
			continue
		}
		for _, name := range t.git.Added {
			if cluster := p.declared.Named(name); cluster != nil {
				added = append(added, cluster)
			}
		}
	}
	return added
}

func onePerHub(clusters []*owner.Cluster) (some []*owner.Cluster) {
	taken := map[record.Address]bool{}
	for _, cluster := range clusters {
		if address, has := owner.OCMSide.Address(cluster.Spec); has && !taken[address] {
			some, taken[address] = append(some, cluster), true
		}
	}
	return some
}

// Unread returns the shallow resources whose contents matter, so that a quiet
// project costs no request per cluster.
func (p *Planner) Unread(s *owner.Snapshot) []*inventory.Resource {
	here := p.targetsIn(s)
	if s.Address.Type == record.HubSystem {
		return slices.Concat(unreadNamespaces(s, here, false), unreadClusters(s, here), p.drift.UnreadNamespaces(s))
	}
	var unread []*inventory.Resource
	// What looks like a leftover may be on the subnet of a declared stack.
	suspect := func(balancer *inventory.Resource) bool {
		_, marked := owner.ServiceOf(balancer)
		return marked && !s.MayServe(balancer) && len(p.declared.On(s).Of(balancer)) == 0
	}
	hasStacks := len(s.OfKind(inventory.Stack))+len(s.OfKind(inventory.MagnumCluster)) > 0
	if hasStacks && (len(here) > 0 || slices.ContainsFunc(s.OfKind(inventory.LoadBalancer), suspect)) {
		for _, group := range p.groups() {
			for claims := range group.On(s).All() {
				unread = append(unread, claims.Unread...)
			}
		}
	}
	return slices.Concat(unread, p.unreadContainers(s), lists.Where(p.drift.ApprovedRemnants(s), inventory.IsShallow), p.unreadBalancers(s, here))
}

// unreadContainers returns those whose marks a removal must know.
func (p *Planner) unreadContainers(s *owner.Snapshot) []*inventory.Resource {
	if len(s.OfKind(inventory.Container)) == 0 {
		return nil
	}
	var unread []*inventory.Resource
	for claims := range p.removed.On(s).All() {
		unread = append(unread, inventory.Only(claims.Unread, inventory.Container)...)
	}
	return unread
}

// UnreadUnderWay is Unread for the listings between the stages of teardowns.
func (p *Planner) UnreadUnderWay(s *owner.Snapshot) []*inventory.Resource {
	if s.Address.Type == record.HubSystem {
		here := p.targetsIn(s)
		return append(unreadNamespaces(s, here, true), unreadClusters(s, here)...)
	}
	return p.Unread(s)
}

// unreadClusters returns the Clusters of Cluster API that those targets have yet to delete, or to take a machine from.
func unreadClusters(s *owner.Snapshot, here []*Target) (unread []*inventory.Resource) {
	for _, t := range here {
		if owner.CAPISide.In(t.spec()) && !t.Cancelled() {
			unread = append(unread, lists.Where(s.Named(inventory.CAPICluster, t.spec().Hub.CAPI.Name), func(r *inventory.Resource) bool {
				return r.Shallow && r.Phase != inventory.Deleting && r.Object.Namespace == t.spec().Hub.CAPI.Namespace
			})...)
		}
	}
	return unread
}

func (p *Planner) targetsIn(s *owner.Snapshot) []*Target {
	return lists.Where(p.in.Targets, func(t *Target) bool {
		return slices.ContainsFunc(t.Addresses(), func(a record.Address) bool {
			return a.Type == s.Address.Type && p.in.Snapshots.Identity(a) == s.Identity
		})
	})
}

func (p *Planner) unreadBalancers(s *owner.Snapshot, here []*Target) []*inventory.Resource {
	losingNodes, onRecord := map[string]bool{}, map[inventory.Ref]bool{}
	for _, t := range here {
		if t.Removal.Kind() == record.OfNode {
			losingNodes[t.Removal.Cluster] = true
		}
		for _, entry := range t.Removal.Resources {
			onRecord[entry.Ref] = true
		}
	}
	contested, anyMayMatter := p.subnetsOfRemoved(s), p.takesSharableSecret(s)
	return lists.Where(s.OfKind(inventory.LoadBalancer), func(balancer *inventory.Resource) bool {
		if !balancer.Shallow {
			return false
		}
		owners := p.declared.On(s).Of(balancer)
		if len(here) == 0 {
			_, marked := owner.ServiceOf(balancer)
			return marked && len(owners) == 0
		}
		return anyMayMatter || len(owners) == 0 || len(owner.ServiceTags(balancer)) > 1 || onRecord[balancer.Ref] ||
			slices.ContainsFunc(s.Objects(balancer, inventory.Uses, inventory.Subnet), func(subnet *inventory.Resource) bool { return contested[subnet.Ref] }) ||
			slices.ContainsFunc(owners, func(by owner.Claimant) bool { return losingNodes[by.Cluster.Name] })
	})
}

// takesSharableSecret reports whether a removed cluster has a secret that was not made for one Service, so that any listener may use it.
func (p *Planner) takesSharableSecret(s *owner.Snapshot) bool {
	for claims := range p.removed.On(s).All() {
		for _, secret := range claims.Owned(inventory.Secret) {
			if _, marked := owner.ServiceOf(secret); !marked {
				return true
			}
		}
	}
	return false
}

// subnetsOfRemoved returns the removed clusters' own subnets, and the declared ones' on
// which they have ports. There, only its members tell whose a load balancer is.
func (p *Planner) subnetsOfRemoved(s *owner.Snapshot) map[inventory.Ref]bool {
	subnets := map[inventory.Ref]bool{}
	for claims := range p.removed.On(s).All() {
		for _, port := range claims.Owned(inventory.Port) {
			for _, subnet := range lists.Where(s.Objects(port, inventory.Uses, inventory.Subnet), p.declared.On(s).Own) {
				subnets[subnet.Ref] = true
			}
		}
		for _, subnet := range claims.Owned(inventory.Subnet) {
			subnets[subnet.Ref] = true
		}
	}
	return subnets
}
