package owner

import (
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

func init() { makers[spec.Tags] = maker{claim: claimTagged, needs: handMadeKinds} }

// claimTagged claims what carries every one of the declared tags.
func claimTagged(c *Claims, cluster spec.ClusterSpec) {
	tags := cluster.OpenStack.Tags
	if len(tags) == 0 {
		return
	}
	rarest := slices.MinFunc(tags, func(a, b string) int { return len(c.Marked(a)) - len(c.Marked(b)) })
	for _, r := range inventory.Only(c.Marked(rarest), markableKinds...) {
		if lists.Every(tags, r.Carries) {
			c.Add(r, Claim{Why: "carries " + strings.Join(tags, " and "), userDisk: r.Kind == inventory.Volume})
		}
	}
	claimContainers(c, c.OfKind(inventory.Container), tags...)
	c.rootAll(inventory.Network)
	claimSubnets(c)
}
