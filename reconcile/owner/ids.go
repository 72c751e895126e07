package owner

import (
	"slices"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

func init() { makers[spec.IDs] = maker{claim: func(*Claims, spec.ClusterSpec) {}} }

// listableKinds are those that a declaration may name. A stack or a Magnum cluster has a provisioner of
// its own, which knows what its delete takes.
var listableKinds = inventory.KindsWhere(func(t inventory.Traits) bool {
	return t.Always || t.Markable || t.Optional || t.Kind == inventory.Image
})

// claimListed claims what the declaration itself names: by its ID or, being a key pair or a container, by its name.
func claimListed(c *Claims, ids []string) {
	for _, id := range ids {
		listed := append(slices.Clone(c.Named(inventory.KeyPair, id)), c.Named(inventory.Container, id)...)
		for _, kind := range listableKinds {
			if r := c.Get(inventory.Ref{Kind: kind, ID: id}); r != nil {
				listed = append(listed, r)
			}
		}
		for _, r := range listed {
			claim := Claim{Resource: r, Why: "is listed under ids", listed: true, Root: r.Kind == inventory.Network, userDisk: r.Kind == inventory.Volume}
			if earlier := c.On(r); earlier != nil && earlier.Relation == Disputed {
				*earlier = claim // What was in doubt was only whether the name is meant.
			}
			c.Add(r, claim)
		}
	}
	if len(ids) > 0 {
		claimSubnets(c)
	}
}
