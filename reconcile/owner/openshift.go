package owner

import (
	"regexp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

const openShiftKey = "openshiftClusterID"

// openShiftDisk is what follows the infraID in the name of a machine's disk. A machine's name ends in a number,
// or in five characters that Kubernetes draws.
var openShiftDisk = regexp.MustCompile(`^-(bootstrap|master(-[a-z0-9]{5})?-\d{1,2}|worker-\d{1,3}|worker(-.+)?-[bcdfghjklmnpqrstvwxz24-9]{5})(-root|-etcd)?$`)

func init() {
	makers[spec.OpenShift] = maker{
		fixesNames: true,
		claim:      claimOpenShift,
		discover: func(s *Snapshot) []string {
			return markerValues(s, openShiftKey, inventory.Server, inventory.Network, inventory.Port)
		},
		needs:         []inventory.Kind{inventory.Image, inventory.Container, inventory.SubnetPool},
		restoresNodes: "OpenShift's machine API",
	}
}

func claimOpenShift(c *Claims, cluster spec.ClusterSpec) {
	infraID := cluster.OpenStack.ID
	c.Names = []string{infraID}
	c.ownMarked(openShiftKey+"="+infraID, slices.Concat(markableKinds, []inventory.Kind{inventory.Image})...)
	c.doubtVolumes(func(volume *inventory.Resource) bool {
		rest, prefixed := strings.CutPrefix(volume.Name, infraID)
		return prefixed && openShiftDisk.MatchString(rest)
	})
	for _, image := range c.Owned(inventory.Image) {
		// Any other, such as the snapshot of a server, is data.
		c.On(image).userDisk = image.Name != infraID+"-rhcos" && image.Name != infraID+"-ignition"
	}
	// Reading a container costs a request, and the installer and the registry both name theirs so.
	named := lists.Where(c.OfKind(inventory.Container), func(r *inventory.Resource) bool { return strings.HasPrefix(r.Name, infraID) })
	claimContainers(c, named, openShiftKey+"="+infraID)
	c.rootAll(inventory.Network)
	claimSubnets(c)
	claimEgressPorts(c)
	claimServerGroups(c, infraID+"-", []string{"master", "worker"})
	c.borrow(infraID+"-primaryClusterNetwork", inventory.Network)
	c.borrow(infraID+"-dual-stack-vips-port", inventory.Port)
}

// claimEgressPorts claims the ports that hold egress addresses. They have no tag, and name their server in their device.
func claimEgressPorts(c *Claims) {
	for _, port := range c.OfKind(inventory.Port) {
		id, found := strings.CutPrefix(port.Device, "OpenShiftEgressIP_")
		switch server := c.Get(inventory.Ref{Kind: inventory.Server, ID: id}); {
		case !found:
		case server != nil && c.Owns(server):
			c.Add(port, c.through(Own, "holds an egress address of "+server.Describe(), server))
		case server == nil && c.OnOwnNetwork(port):
			c.Add(port, Claim{Why: "held an egress address of a server that has gone, on the cluster's own network", Doubt: Circumstantial})
		}
	}
}
