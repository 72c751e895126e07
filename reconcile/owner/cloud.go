package owner

import (
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// cloudRules claim a cluster's resources in a project. Each builds on those above it, which have the better evidence.
var cloudRules = []func(*Claims, spec.ClusterSpec){
	claimByMaker,
	claimByRemovalMark,
	claimPorts,
	claimResidualPorts,
	disputeNames,
	disputeBalancers,
	claimBalancers,
	claimLinkedByMaker,
	doubtIdleBalancers,
	claimAddresses,
	claimRouting,
	claimServiceParts,
	tellDataFromDisks,
	disputeOlder,
	claimStorage,
	retainImageData,
	claimAttachments,
	claimBackups,
	claimShares,
	claimPermissions,
	claimRecords,
	claimNamed,
}

// InCloud finds everything in a project that is tied to a cluster.
func InCloud(s *Snapshot, cluster spec.ClusterSpec, prior Prior) *Claims {
	c := NewClaims(s, prior)
	if _, known := makers[cluster.OpenStack.Provisioner]; !known {
		return c
	}
	c.declared = *cluster.OpenStack
	for i, rule := range cloudRules {
		c.rule = i
		rule(c, cluster)
	}
	c.Unread = append(c.Unread, c.Where(func(claim *Claim) bool { return claim.Kind == inventory.Container && claim.Shallow })...)
	if c.asksStacks {
		c.Unread = append(c.Unread, lists.Where(c.OfKind(inventory.Stack), inventory.IsShallow)...)
	}
	if len(c.Roots()) == 0 && (cluster.Hub == nil || cluster.Hub.CAPI == nil) {
		rootOldestServer(c)
	}
	return c
}

func claimByMaker(c *Claims, cluster spec.ClusterSpec) {
	maker := makers[cluster.OpenStack.Provisioner]
	maker.claim(c, cluster)
	c.fixedNames = maker.fixesNames
	for _, claim := range c.List {
		claim.Provisioned = claim.Relation == Own
	}
	claimListed(c, cluster.OpenStack.IDs)
	for _, name := range c.ownNames() {
		if c.othersGoBy(name, cluster.OpenStack.Provisioner) {
			c.sharedNames = append(c.sharedNames, name)
		}
	}
}

func claimLinkedByMaker(c *Claims, cluster spec.ClusterSpec) {
	if claim := makers[cluster.OpenStack.Provisioner].claimLinked; claim != nil {
		claim(c, cluster)
	}
}

func claimByRemovalMark(c *Claims, _ spec.ClusterSpec) {
	if c.Prior.mark != "" {
		c.own("was marked by this removal while its tie to the cluster could be seen", c.Marked(c.Prior.mark)...)
	}
}

func rootOldestServer(c *Claims) {
	if servers := c.Owned(inventory.Server); len(servers) > 0 {
		c.On(slices.MinFunc(servers, byAge)).Root = true
	}
}
