package owner

import (
	"slices"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

const openShiftKey = "openshiftClusterID"

func init() {
	makers[spec.OpenShift] = maker{
		claim: claimOpenShift,
		discover: func(s *Snapshot) []string {
			return markerValues(s, openShiftKey, inventory.Server, inventory.Network, inventory.Port)
		},
		needs:         []inventory.Kind{inventory.Image},
		restoresNodes: "OpenShift's machine API",
	}
}

func claimOpenShift(c *Claims, cluster spec.ClusterSpec) {
	infraID := cluster.OpenStack.ID
	c.Names = []string{infraID}
	c.ownMarked(openShiftKey+"="+infraID, slices.Concat(markableKinds, []inventory.Kind{inventory.Image})...)
	c.rootAll(inventory.Network)
	claimSubnets(c)
	claimServerGroups(c, infraID+"-", []string{"master", "worker"})
	c.borrow(infraID+"-primaryClusterNetwork", inventory.Network)
	c.borrow(infraID+"-dual-stack-vips-port", inventory.Port)
}
