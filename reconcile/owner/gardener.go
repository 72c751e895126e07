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
		fixesNames:   true,
		claim:        claimGardener,
		discover:     discoverGardener,
		namesKeyPair: func(id, name string) bool { return id == name },
		plainName: func(id string, r *inventory.Resource) bool {
			return !strings.HasPrefix(id, "shoot-") && (r.Name == id || r.Kind == inventory.Subnet)
		},
		needs:         []inventory.Kind{inventory.ShareNetwork},
		restoresNodes: "Gardener's machine controller",
	}
}

func claimGardener(c *Claims, cluster spec.ClusterSpec) {
	shoot := cluster.OpenStack.ID
	c.Names, c.mainGroup = []string{shoot}, shoot
	c.ownMarked(gardenerKeyPrefix+shoot+"=1", inventory.Server)
	c.ownMarked(gardenerKeyPrefix+shoot, inventory.Port)
	for _, kind := range []inventory.Kind{inventory.Network, inventory.Subnet, inventory.Router, inventory.SecurityGroup, inventory.KeyPair, inventory.ShareNetwork} {
		c.ownNamed(kind, shoot, "Gardener")
	}
	for _, suffix := range []string{"-ipv6", "-ipv6-pod", "-ipv6-svc"} {
		// Another shoot may have that very name.
		if name := shoot + suffix; len(c.Named(inventory.Network, name))+len(c.Named(inventory.SecurityGroup, name)) == 0 {
			c.ownNamed(inventory.Subnet, name, "Gardener")
		}
	}
	c.rootAll(inventory.Network)
	claimSubnets(c)
	claimBastions(c, shoot)
	claimServerGroups(c, shoot+"-", nil)
	for _, server := range c.Owned(inventory.Server) {
		for _, group := range c.Objects(server, inventory.Refers, inventory.ServerGroup) {
			if prefix := gardenerGroupName.FindString(group.Name); prefix != "" && !c.Owns(group) {
				claimServerGroups(c, prefix, nil)
			}
		}
	}
}

var gardenerBastionName = regexp.MustCompile(`^(.+)-bastion-[0-9a-f]{5}$`)

// claimBastions claims each bastion with its group and addresses. Its name is SHOOT-NAME, which may be cut
// short and which another shoot's could be too, so it must also be on the shoot's own subnet.
func claimBastions(c *Claims, shoot string) {
	for _, subnet := range c.Named(inventory.Subnet, shoot) {
		for _, port := range c.Subjects(subnet, inventory.Uses, inventory.Port) {
			for _, server := range c.Subjects(port, inventory.Uses, inventory.Server) {
				m := gardenerBastionName.FindStringSubmatch(server.Name)
				if m == nil || !strings.HasPrefix(m[1], shoot+"-") && !strings.HasPrefix(shoot+"-", m[1]) || !strings.HasPrefix(m[1], "shoot--") {
					continue
				}
				c.own("has the name of a bastion, on the shoot's subnet", server)
				addresses := inventory.Only(c.Snapshot.index().byDescription[server.Name], inventory.FloatingIP)
				for _, r := range append(addresses, c.Named(inventory.SecurityGroup, server.Name+"-sg")...) {
					c.Add(r, c.through(Own, "is named for the bastion "+server.Name, server))
				}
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
