package plan

import (
	"fmt"
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// holdIfBroad holds a removal whose tags, or kubespray's names, may cover more than one cluster. A teardown can cut its own servers
// apart, so those that it has set out to delete do not count.
func holdIfBroad(d *draft, claims *owner.Claims, declared *owner.Group) {
	if provisioner := d.spec().OpenStack.Provisioner; provisioner != spec.Tags && provisioner != spec.Kubespray {
		return
	}
	for _, server := range claims.Owned(inventory.Server) {
		by := lists.Where(declared.On(claims.Snapshot).Of(server), func(by owner.Claimant) bool { return by.Claim.Relation == owner.Own })
		if len(by) > 0 && !d.removal.Begun() {
			d.hold(record.HoldBroad, fmt.Sprintf("It may be more than one cluster: its markers also match %s of cluster %s. Approving deletes all that the plan shows.",
				server.Describe(), by[0].Cluster.Name), "declared")
			return
		}
	}
	islands := claims.Islands()
	if len(islands) < 2 || d.removal.Begun() && lists.Every(slices.Concat(islands...), claims.Prior.Planned) {
		return
	}
	var examples, networks []string
	for _, island := range islands {
		examples = append(examples, island[0].Label())
		for _, server := range island {
			for _, port := range claims.Objects(server, inventory.Uses, inventory.Port) {
				for _, network := range claims.Objects(port, inventory.Uses, inventory.Network) {
					networks = append(networks, network.ID)
				}
			}
		}
	}
	d.hold(record.HoldBroad, fmt.Sprintf(
		"It may be more than one cluster: the servers form %d groups with no network in common, those of %s. Take the markers off those that are to stay. Approving deletes all that the plan shows.",
		len(islands), words.Some(examples)), lists.SortedSet(networks)...)
}
