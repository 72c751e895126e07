package owner

import (
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
)

// members counts whom the members of a pool or load balancer lead to.
type members struct {
	ours      int
	strangers int // at a live port that is not the cluster's
	vacant    int // at an address that nobody has, on a subnet that is not the cluster's
	unseen    int // at an address whose holder the project could not see
	// anchors are the cluster's ports and servers that they lead to.
	anchors []*inventory.Resource
}

func (m members) allOurs() bool { return m.ours > 0 && m.strangers+m.vacant+m.unseen == 0 }

func countMembers(c *Claims, balancer *inventory.Resource, all []*inventory.Resource) members {
	// A Service's members are nodes, and so in the project, whoever has the subnet.
	_, forService := ServiceOf(balancer)
	var m members
	for _, member := range all {
		ports, subnet := c.Objects(member, inventory.PointsAt, inventory.Port), c.SubnetOf(member)
		switch {
		case len(ports) > 0 && lists.Every(ports, c.servedBy):
			m.ours++
			m.anchors = append(m.anchors, c.HoldersOf(ports[0])...)
		case len(ports) > 0:
			m.strangers++
		case subnet != nil && c.Owns(subnet), (forService || c.Prior.underway[balancer.Ref]) && hadAddress(c, member):
			m.ours++
		case subnet == nil || subnet.Foreign && !forService:
			m.unseen++
		default:
			m.vacant++
		}
	}
	return m
}

// servedBy reports whether a port is the cluster's, or one of its servers'.
func (c *Claims) servedBy(port *inventory.Resource) bool {
	return c.Owns(port) || c.onOwnServer(port)
}

// onOwnServer reports whether one of the cluster's servers uses a port or a volume.
func (c *Claims) onOwnServer(r *inventory.Resource) bool {
	return slices.ContainsFunc(c.Subjects(r, inventory.Uses, inventory.Server), c.Owns)
}

// hadAddress reports whether a member points where one of the cluster's ports was, even if that subnet has gone since.
func hadAddress(c *Claims, member *inventory.Resource) bool {
	return len(member.Addresses) > 0 && slices.ContainsFunc(c.Prior.addresses, func(had inventory.Address) bool {
		at := member.Addresses[0]
		return had == at || had.IP == at.IP && at.Subnet == "" && c.Get(inventory.Ref{Kind: inventory.Subnet, ID: had.Subnet}) == nil
	})
}
