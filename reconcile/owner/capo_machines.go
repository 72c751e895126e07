package owner

import (
	"regexp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
)

// claimCAPOMachines claims a cluster's ports, the servers behind them, and their disks. Neither carries a marker of its own.
func claimCAPOMachines(c *Claims, id CAPOID, found *capoCluster) {
	for _, port := range capoPorts(c, id, found) {
		c.own("is the port of one of the cluster's machines", port)
		for _, server := range c.Subjects(port, inventory.Uses, inventory.Server) {
			if port.Name == "" || strings.HasPrefix(port.Name, server.Name+"-") {
				c.own("is the machine behind port "+port.Label(), server)
			}
		}
	}
	for _, named := range c.Prior.Machines {
		claimNamedMachine(c, id, c.Get(named))
	}
	for _, port := range lists.Where(c.Owned(inventory.Port), c.Unbound) {
		claimHalfMade(c, port)
	}
	for _, server := range c.Owned(inventory.Server) {
		for _, volume := range capoDisks(c, server.Name) {
			if slices.ContainsFunc(c.In(volume), func(edge inventory.Edge) bool { return edge.Other == server }) {
				c.Add(volume, c.through(Own, "was made for machine "+server.Name, server))
			}
		}
	}
	noteUnprovedMachines(c, id)
}

// generatedName ends as the names that Kubernetes makes up do, which have no vowels and so spell nothing.
var generatedName = regexp.MustCompile(`-[bcdfghjklmnpqrstvwxz2456789]{5}$`)

// capoPorts returns the ports that the project's markers prove to be the cluster's.
func capoPorts(c *Claims, id CAPOID, found *capoCluster) []*inventory.Resource {
	ports := lists.Where(found.ports, id.describes)
	ports = append(ports, lists.Where(c.Recorded(inventory.Port), func(port *inventory.Resource) bool {
		name, described := strings.CutPrefix(port.Description, capoDescription)
		return described && (name == id.Full || id.mayBeCalled(name)) && mayBeTiedTo(c, port, id) && c.Prior.underway[port.Ref]
	})...)
	names := []string{id.Name}
	if id.Name == "" {
		names = tails(id.Full)
	}
	for _, group := range c.Owned(inventory.SecurityGroup) {
		// A port's description can be overridden; then its group, its network, its name and its server's must agree.
		ports = append(ports, lists.Where(c.Subjects(group, inventory.Uses, inventory.Port), func(port *inventory.Resource) bool {
			ofMachine := func(server *inventory.Resource) bool {
				return port.Name == server.Name+"-0" && generatedName.MatchString(server.Name)
			}
			return port.Description != "" && !strings.HasPrefix(port.Description, capoDescription) && c.OnOwnNetwork(port) && beginsWithAny(port.Name, names) &&
				slices.ContainsFunc(c.Subjects(port, inventory.Uses, inventory.Server), ofMachine)
		})...)
	}
	return ports
}

// describes reports whether a port has the description of any version of the provider.
func (id CAPOID) describes(port *inventory.Resource) bool {
	return port.Description == capoDescription+id.Full || port.Description == capoDescription+id.Name
}

// mayBeTiedTo is false of a port that is tied only to other clusters.
func mayBeTiedTo(c *Claims, port *inventory.Resource, id CAPOID) bool {
	ties := c.Snapshot.index().capo.ties[port.Ref]
	return len(ties) == 0 || slices.ContainsFunc(ties, func(tie *capoCluster) bool { return tie.full == id.Full })
}

// claimNamedMachine claims a server that the hub names, if it exists. The provider finds servers by name, so
// it may have taken over a namesake's, such as its bastion.
func claimNamedMachine(c *Claims, id CAPOID, server *inventory.Resource) {
	if server == nil {
		return
	}
	ports := c.Objects(server, inventory.Uses, inventory.Port)
	if lists.Every(ports, func(port *inventory.Resource) bool { return mayBeTiedTo(c, port, id) }) {
		c.own("is the server of one of the Cluster's machines", server)
		c.own("is the port of one of the cluster's machines", lists.Where(ports, id.describes)...)
	}
}

// capoDisks leaves out what a person has renamed, and a later copy.
func capoDisks(c *Claims, machine string) []*inventory.Resource {
	described := c.Snapshot.index().byDescription
	roots := inventory.Only(described["Root volume for "+machine], inventory.Volume)
	all := slices.Concat(roots, inventory.Only(described["Additional block device for "+machine], inventory.Volume))
	return lists.Where(all, func(disk *inventory.Resource) bool {
		named := disk.Name == machine+"-root" || !slices.Contains(roots, disk) && strings.HasPrefix(disk.Name, machine+"-")
		return named && !slices.ContainsFunc(all, func(first *inventory.Resource) bool {
			return first.Name == disk.Name && longBefore(first.Created, disk.Created)
		})
	})
}

// claimHalfMade claims what was made for a machine that never got its port, as when Nova found no host. The
// provider makes the port, then the disks, then the server, and only their names link them. So the port goes last.
func claimHalfMade(c *Claims, port *inventory.Resource) {
	dash := strings.LastIndex(port.Name, "-")
	if dash < 0 || !lists.Every(c.Named(inventory.Port, port.Name), c.Owns) {
		return
	}
	machine := port.Name[:dash]
	servers := c.Named(inventory.Server, machine)
	later := func(r *inventory.Resource) bool { return !r.Created.Before(port.Created) }
	if len(servers) > 1 || !lists.Every(servers, func(server *inventory.Resource) bool {
		return c.Owns(server) || later(server) && len(c.Objects(server, inventory.Uses, inventory.Port)) == 0
	}) {
		return
	}
	disks := lists.Where(capoDisks(c, machine), func(volume *inventory.Resource) bool { return later(volume) && !volume.OnServer() })
	for _, r := range slices.Concat(servers, disks) {
		c.Add(r, Claim{Why: "was made for the unfinished machine of port " + port.Name, Anchors: []*inventory.Resource{port}})
	}
}

// noteUnprovedMachines keeps in sight the machines on a borrowed network that only the Cluster's name ties to it.
func noteUnprovedMachines(c *Claims, id CAPOID) {
	if id.Name == "" || len(c.Owned(inventory.Network)) > 0 {
		return
	}
	for _, port := range inventory.Only(c.Snapshot.index().byDescription[capoDescription+id.Name], inventory.Port) {
		if c.On(port) == nil && mayBeTiedTo(c, port, id) {
			for _, r := range c.HoldersOf(port) {
				if c.On(r) == nil {
					c.Add(r, Claim{Relation: Retained, Doubt: Remote, Why: "was made for a Cluster called " + id.Name + ", but perhaps in another namespace"})
				}
			}
		}
	}
}
