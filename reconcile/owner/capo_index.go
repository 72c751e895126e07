package owner

import (
	"regexp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
)

// Cluster API's provider knows a cluster by its full name, NAMESPACE-NAME. Since v0.11 it describes ports by NAME
// alone, so the ports of namesakes look alike. This file tells them apart by what they are tied to.

const (
	capoPrefix      = "k8s-clusterapi-cluster-"
	capoDescription = "Created by cluster-api-provider-openstack cluster "
)

var capoGroupName = regexp.MustCompile(`^k8s-cluster-(.+)-secgroup-(?:controlplane|worker|bastion)$`)

// capoFullName returns the full name that a resource is marked with. No port or trunk has one that can be trusted.
func capoFullName(r *inventory.Resource) (string, bool) {
	switch r.Kind {
	case inventory.SecurityGroup:
		if m := capoGroupName.FindStringSubmatch(r.Name); m != nil {
			return m[1], true
		}
	case inventory.Network, inventory.Subnet, inventory.Router:
		if full, ok := strings.CutPrefix(r.Name, capoPrefix); ok {
			return full, true
		}
	case inventory.LoadBalancer:
		if rest, ok := strings.CutPrefix(r.Name, capoPrefix); ok && strings.HasSuffix(rest, "-kubeapi") {
			return strings.TrimSuffix(rest, "-kubeapi"), true
		}
	case inventory.FloatingIP:
	default:
		return "", false
	}
	return strings.CutPrefix(r.Description, capoDescription)
}

// tails returns what a Cluster with that full name might be called.
func tails(full string) []string {
	_, tail, more := strings.Cut(full, "-")
	if !more {
		return nil
	}
	return append([]string{tail}, tails(tail)...)
}

// capoCluster is what a project holds under one full name.
type capoCluster struct {
	full string
	// marked is what carries that name, and ports is those that are proved to be its machines'.
	marked, ports []*inventory.Resource
	// names is what its ports call the Cluster. There are two where a-b/c and a/b-c have met.
	names []string
}

func (c *capoCluster) has(kind inventory.Kind) bool { return len(inventory.Only(c.marked, kind)) > 0 }

// capoIndex is the provider's clusters in a project.
type capoIndex struct {
	byFullName map[string]*capoCluster
	// byTail has each cluster under every name that it might have.
	byTail map[string][]*capoCluster
	// ties has the clusters to which each described port may belong. It is empty for a port that is tied to none.
	ties map[inventory.Ref][]*capoCluster
}

func newCAPOIndex(g *inventory.Graph) *capoIndex {
	x := &capoIndex{byFullName: map[string]*capoCluster{}, byTail: map[string][]*capoCluster{}, ties: map[inventory.Ref][]*capoCluster{}}
	for _, r := range g.All() {
		if full, ok := capoFullName(r); ok && !r.Foreign {
			c := x.cluster(full)
			c.marked = append(c.marked, r)
		}
	}
	for _, port := range g.OfKind(inventory.Port) {
		name, ok := strings.CutPrefix(port.Description, capoDescription)
		if !ok || port.Foreign {
			continue
		}
		x.ties[port.Ref] = x.tiesOf(g, port, name)
		if ties := x.ties[port.Ref]; len(ties) == 1 {
			ties[0].ports = append(ties[0].ports, port)
			if name != ties[0].full && !slices.Contains(ties[0].names, name) {
				ties[0].names = append(ties[0].names, name)
			}
		}
	}
	return x
}

// cluster returns the cluster of a full name, and adds it if need be.
func (x *capoIndex) cluster(full string) *capoCluster {
	if x.byFullName[full] == nil {
		x.byFullName[full] = &capoCluster{full: full}
		for _, tail := range tails(full) {
			x.byTail[tail] = append(x.byTail[tail], x.byFullName[full])
		}
	}
	return x.byFullName[full]
}

// tiesOf returns the clusters to which a port that is described for that name may belong.
func (x *capoIndex) tiesOf(g *inventory.Graph, port *inventory.Resource, name string) []*capoCluster {
	strong, byNetwork := x.neighbours(g, port, name)
	if len(strong) > 0 {
		// A cluster that has groups puts them on its machines, so this one only borrows the network.
		return append(strong, lists.Where(byNetwork, func(c *capoCluster) bool { return !c.has(inventory.SecurityGroup) })...)
	}
	if len(byNetwork) > 0 {
		// A namesake with neither network nor groups could be borrowing this network.
		return append(byNetwork, lists.Where(x.byTail[name], func(c *capoCluster) bool {
			return !c.has(inventory.Network) && !c.has(inventory.SecurityGroup)
		})...)
	}
	if beginsWithAny(port.Name, tails(name)) && !beginsWithAny(port.Name, []string{name}) {
		// A machine's name begins with its Cluster's, so this description is from before v0.11, and holds a full name.
		return []*capoCluster{x.cluster(name)}
	}
	return nil
}

// neighbours returns the clusters of that name whose groups or API a port's machine has, and the others on whose networks it is.
func (x *capoIndex) neighbours(g *inventory.Graph, port *inventory.Resource, name string) (strong, byNetwork []*capoCluster) {
	ports := []*inventory.Resource{port}
	for _, server := range g.Subjects(port, inventory.Uses, inventory.Server) {
		ports = append(ports, g.Objects(server, inventory.Uses, inventory.Port)...)
	}
	var links, networks []*inventory.Resource
	for _, p := range ports {
		links = slices.Concat(links, g.Objects(p, inventory.Uses, inventory.SecurityGroup), g.Subjects(p, inventory.PointsAt, inventory.FloatingIP))
		for _, member := range g.Subjects(p, inventory.PointsAt, inventory.Member) {
			for _, pool := range g.Objects(member, inventory.PartOf, inventory.Pool) {
				links = append(links, g.Objects(pool, inventory.PartOf, inventory.LoadBalancer)...)
			}
		}
		networks = append(networks, g.Objects(p, inventory.Uses, inventory.Network)...)
	}
	add := func(to []*capoCluster, r *inventory.Resource) []*capoCluster {
		full, _ := capoFullName(r)
		c := x.byFullName[full]
		if c == nil || full != name && !strings.HasSuffix(full, "-"+name) || slices.Contains(strong, c) || slices.Contains(to, c) {
			return to
		}
		return append(to, c)
	}
	for _, r := range links {
		strong = add(strong, r)
	}
	for _, r := range networks {
		byNetwork = add(byNetwork, r)
	}
	return strong, byNetwork
}

// beginsWithAny reports whether text begins with one of the names and a dash.
func beginsWithAny(text string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(text, name+"-") })
}

// hasNamesake reports whether another cluster in the project is, or may be, called so.
func (x *capoIndex) hasNamesake(full, name string) bool {
	return slices.ContainsFunc(x.byTail[name], func(c *capoCluster) bool {
		return c.full != full && (len(c.names) == 0 || slices.Contains(c.names, name))
	})
}
