package owner

import (
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
)

// claimServerGroups claims the groups whose name begins with prefix, when the
// rest is one of the cluster's pools or every member is the cluster's. A group
// takes no mark, so it goes before the servers that prove it.
func claimServerGroups(c *Claims, prefix string, pools []string) {
	servers := c.Owned(inventory.Server)
	for _, group := range c.Snapshot.index().startingWith(inventory.ServerGroup, prefix) {
		members := c.Subjects(group, inventory.Refers, inventory.Server)
		switch {
		case len(members) > 0 && lists.Every(members, c.Owns):
			c.Add(group, Claim{Why: "is named for the cluster, and holds only its servers", Anchors: members})
		case slices.ContainsFunc(members, c.Owns):
			c.own("is named for the cluster, and holds its servers", group)
		case len(members) > 0:
		case slices.Contains(pools, strings.TrimPrefix(group.Name, prefix)):
			c.Add(group, Claim{Why: "is named for the cluster and one of its groups of servers", Anchors: servers})
		case c.Prior.Planned(group):
			c.own(whyRecorded, group)
		}
	}
}
