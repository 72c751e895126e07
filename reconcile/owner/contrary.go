package owner

import (
	"cmp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// A marker or a name is only a claim. This file has the evidence that beats one: the thing serves, leads to
// or is named for someone else, or was there before the cluster. A tie that cannot be seen is someone else's.

const (
	servesStranger = "it serves a machine that is not the cluster's"
	servesUnseen   = "it has a member outside the project's sight"
	isOlder        = "it is older than the cluster"
	keptEarlier    = "an earlier removal kept it"
	whyPlainName   = "has a name that the cluster's maker gives"
)

// unless returns the claim, or a disputed one if there is evidence against it.
func (claim Claim) unless(evidence string) Claim {
	if evidence == "" {
		return claim
	}
	return Claim{Resource: claim.Resource, Relation: Disputed, Why: claim.Why + ", but " + evidence, Doubt: claim.Doubt, Provisioned: claim.Provisioned, rule: claim.rule}
}

// disputeBalancers takes back each load balancer that a maker claimed and that serves others.
func disputeBalancers(c *Claims, cluster spec.ClusterSpec) {
	for _, balancer := range c.Owned(inventory.LoadBalancer) {
		claim, all := c.On(balancer), c.MembersOf(balancer)
		// A stack's own members may lead anywhere.
		unlisted := lists.Where(all, func(member *inventory.Resource) bool {
			return len(c.Subjects(member, inventory.Made, inventory.Stack)) == 0
		})
		switch {
		case countMembers(c, balancer, all).strangers > 0:
			*claim = claim.unless(servesStranger)
		case countMembers(c, balancer, unlisted).unseen > 0 && !slices.Contains(cluster.OpenStack.IDs, balancer.ID):
			*claim = claim.unless(servesUnseen)
		}
	}
}

// disputeNames looks for a Service's load balancer that has the cluster's name and is another's, as when a cloud controller's
// settings were copied. That name then proves nothing. Only a removal asks, since only it reads the members.
func disputeNames(c *Claims, _ spec.ClusterSpec) {
	if c.Prior.mark == "" {
		return
	}
	seen := len(c.List)+len(c.Prior.Roots) > 0
	for _, balancer := range madeAtRunTime(c, inventory.LoadBalancer) {
		m := countMembers(c, balancer, c.MembersOf(balancer))
		if m.ours > 0 || c.On(balancer) != nil || c.Prior.underway[balancer.Ref] {
			continue
		}
		// A cluster that has lost its servers may have had them there, unless the members or the record say otherwise.
		mayHaveLivedThere := seen && len(c.Owned(inventory.Server)) == 0 && m.strangers == 0 && c.Prior.Actions[balancer.Ref] != record.ActionKeep
		livesApart := !mayHaveLivedThere && !slices.ContainsFunc(c.Objects(balancer, inventory.Uses, inventory.Subnet), c.livesOn)
		if svc, _ := ServiceOf(balancer); livesApart && (m.strangers > 0 || strangerBeside(c, balancer) != nil) {
			c.sharedNames = append(c.sharedNames, svc.Cluster)
			c.Add(balancer, Claim{Why: "was made for a Service of cluster " + svc.Cluster, Doubt: Remote}.unless("it is among another's servers, where the cluster has none"))
		}
	}
}

// madeApart returns the evidence against what has only a name of kops's, and no link to the cluster. kops writes no descriptions.
func (c *Claims) madeApart(r *inventory.Resource, linked bool) string {
	switch born := c.Born(); {
	case linked || c.Prior.Planned(r):
	case r.Description != "":
		return "nothing links it to the cluster, and somebody has described it"
	case !born.IsZero() && longBefore(born, r.Created):
		return "nothing links it to the cluster, and it was made later"
	}
	return ""
}

// inAnothersStack returns the evidence if a stack that has none of the cluster's servers lists r, which has no marker.
// Reading a stack costs requests, so they are read only once there is such a thing.
func (c *Claims) inAnothersStack(r *inventory.Resource) string {
	if c.On(r) != nil || c.Prior.underway[r.Ref] {
		return ""
	}
	c.asksStacks = true
	for _, stack := range slices.Concat(c.Subjects(r, inventory.Made, inventory.Stack), c.Subjects(r, inventory.Retains, inventory.Stack)) {
		if !c.Owns(stack) && !slices.ContainsFunc(c.Objects(stack, inventory.Made, inventory.Server), c.Owns) {
			return "stack " + stack.Name + " lists it"
		}
	}
	return ""
}

// againstHandMade returns the evidence against a load balancer that only its members tie to the cluster.
func againstHandMade(c *Claims, balancer *inventory.Resource, m members) string {
	empty := func(pool *inventory.Resource) bool {
		return len(c.Subjects(pool, inventory.PartOf, inventory.Member)) == 0
	}
	switch {
	case m.strangers > 0:
		return servesStranger
	case m.unseen+m.vacant > 0:
		return "it has other members too"
	case slices.ContainsFunc(c.Subjects(balancer, inventory.PartOf, inventory.Pool), empty):
		return "it has an empty pool, which may be another's"
	}
	return cmp.Or(c.older(balancer), c.taggedForAnother(balancer), c.inAnothersStack(balancer))
}

// namesAnother reports whether a Service's load balancer bears the name of a cluster other than this one. A
// cluster's controller may be given any name, so one that nobody else has is its own if it is seen to use it.
func namesAnother(c *Claims, cluster spec.ClusterSpec, balancer *inventory.Resource, m members) bool {
	svc, _ := ServiceOf(balancer)
	switch {
	case svc.Anonymous() || slices.Contains(c.Names, svc.Cluster) || svc.Cluster == cluster.OpenStack.ID:
		return false
	case !lists.Every(c.Snapshot.serversOf(svc.Cluster), c.Owns):
		return true
	case balancer.Shallow || c.Prior.Planned(balancer) || m.ours > 0 && len(c.ownNames()) == 0:
		return false
	}
	namesakes := inventory.Only(c.Snapshot.index().byClusterName[svc.Cluster], inventory.LoadBalancer)
	return !slices.ContainsFunc(namesakes, func(other *inventory.Resource) bool {
		return len(countMembers(c, other, c.MembersOf(other)).anchors) > 0
	})
}

// onLoan returns the evidence that an attached volume is not the cluster's, as during a restore: its age, or another's marker, stack or
// volume driver. A driver may be given any name, so a cluster that has none of its own, or whose Services bear this one, may be its maker.
func onLoan(c *Claims, volume *inventory.Resource) string {
	for _, key := range []string{KopsClusterKey, openShiftKey} {
		if other := volume.Metadata[key]; other != "" && !slices.Contains(c.Names, other) && !lists.Every(c.Snapshot.serversOf(other), c.Owns) {
			return "it carries the marker of the running cluster " + other
		}
	}
	if diskOf := c.Prior.DiskOf; diskOf != nil && diskOf(volume.ID) != "" && !c.Prior.underway[volume.Ref] {
		return "a pass has seen it on a server of cluster " + diskOf(volume.ID)
	}
	maker := volume.Metadata[CSIClusterKey]
	switch {
	case slices.Contains(c.Names, maker):
		return ""
	case c.muchOlder(volume) != "":
		return isOlder
	case c.Prior.KeptBefore[volume.ID]:
		return keptEarlier
	case c.taggedForAnother(volume) != "":
		return c.taggedForAnother(volume)
	case !IsClaimVolume(volume):
		return c.inAnothersStack(volume)
	case maker == "" || maker == StockName:
		return ""
	}
	servesUs := func(balancer *inventory.Resource) bool {
		return len(countMembers(c, balancer, c.MembersOf(balancer)).anchors) > 0
	}
	goesByIt := len(c.ownNames()) == 0 || c.Prior.underway[volume.Ref] ||
		slices.ContainsFunc(inventory.Only(c.Snapshot.index().byClusterName[maker], inventory.LoadBalancer), servesUs)
	if goesByIt && lists.Every(c.Snapshot.serversOf(maker), c.Owns) && !c.othersUseDriverName(maker) {
		return ""
	}
	return "the volume driver of cluster " + maker + " made it"
}

// recordClaim is the claim on a DNS record that has a name of the cluster's. It goes before what it leads
// to, which is its proof. The placeholder is what the maker writes until it knows the address.
func recordClaim(c *Claims, set *inventory.Resource, why, placeholder string) Claim {
	claim := Claim{Why: why}
	for _, registry := range slices.Concat(c.Named(inventory.RecordSet, set.Name), c.Named(inventory.RecordSet, "a-"+set.Name)) {
		// kops calls its own external-dns kops-ID.
		if by := registry.Metadata[registryOwnerKey]; by != "" && by != registryStockOwner && !slices.Contains(c.Names, strings.TrimPrefix(by, "kops-")) {
			return claim.unless("external-dns has registered it to " + by)
		}
	}
	for _, address := range set.Addresses {
		holders := c.Snapshot.index().holders()[address.IP]
		ours := lists.Where(holders, c.leadsHere)
		for _, holder := range ours {
			claim.Anchors = append(claim.Anchors, c.HoldersOf(holder)...)
		}
		vacated := len(holders) == 0 && (c.Prior.underway[set.Ref] || address.IP.String() == placeholder) ||
			slices.ContainsFunc(c.Owned(inventory.Subnet), func(subnet *inventory.Resource) bool {
				return len(holders) == 0 && subnet.Range.Contains(address.IP)
			})
		if len(ours) == 0 && !vacated {
			return claim.unless("it leads to " + address.IP.String() + ", which is not the cluster's")
		}
	}
	return claim.unless(c.older(set))
}

// leadsHere reports whether a port or a floating IP is the cluster's, or leads to it.
func (c *Claims) leadsHere(r *inventory.Resource) bool {
	return c.servedBy(r) || slices.ContainsFunc(c.Objects(r, inventory.PointsAt, inventory.Port), c.servedBy)
}

// strangersUplink reports whether an interface is how another router's own subnets reach one of the
// cluster's, and not a way out that the cluster was given.
func strangersUplink(c *Claims, iface *inventory.Resource) bool {
	routers := c.Objects(iface, inventory.Uses, inventory.Router)
	if len(routers) == 0 || c.Owns(routers[0]) || slices.ContainsFunc(c.Objects(iface, inventory.Uses, inventory.Subnet), iface.IsNextHopOf) {
		return false
	}
	hasRoutes := len(c.Subjects(iface, inventory.PointsAt, inventory.Route))+len(c.Subjects(iface, inventory.Uses, inventory.Route)) > 0
	return hasRoutes || slices.ContainsFunc(c.Subjects(routers[0], inventory.Uses, inventory.RouterInterface), func(other *inventory.Resource) bool {
		return !c.OnOwnNetwork(other)
	})
}
