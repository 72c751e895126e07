package owner

import (
	"regexp"
	"strings"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

const gardenerKeyPrefix = "kubernetes.io-cluster-"

// gardenerGroupName is the newer form of a server group's name, which begins with part of the shoot's UID.
var gardenerGroupName = regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-`)

func init() {
	makers[spec.Gardener] = maker{
		claim:         claimGardener,
		discover:      discoverGardener,
		namesKeyPair:  func(id, name string) bool { return id == name },
		restoresNodes: "Gardener's machine controller",
	}
}

func claimGardener(c *Claims, cluster spec.ClusterSpec) {
	shoot := cluster.OpenStack.ID
	c.Names = []string{shoot}
	c.ownMarked(gardenerKeyPrefix+shoot+"=1", inventory.Server)
	c.ownMarked(gardenerKeyPrefix+shoot, inventory.Port)
	for _, kind := range []inventory.Kind{inventory.Network, inventory.Subnet, inventory.Router, inventory.SecurityGroup, inventory.KeyPair} {
		c.ownNamed(kind, shoot, "Gardener")
	}
	c.ownNamed(inventory.Subnet, shoot+"-ipv6", "Gardener")
	c.rootAll(inventory.Network)
	claimSubnets(c)
	claimServerGroups(c, shoot+"-", nil)
	for _, server := range c.Owned(inventory.Server) {
		for _, group := range c.Objects(server, inventory.Refers, inventory.ServerGroup) {
			if prefix := gardenerGroupName.FindString(group.Name); prefix != "" && !c.Owns(group) {
				claimServerGroups(c, prefix, nil)
			}
		}
	}
}

func discoverGardener(s *Snapshot) []string {
	var shoots []string
	for _, server := range s.OfKind(inventory.Server) {
		for key, value := range server.Metadata {
			if shoot, ok := strings.CutPrefix(key, gardenerKeyPrefix); ok && value == "1" {
				shoots = append(shoots, shoot)
			}
		}
	}
	return shoots
}
