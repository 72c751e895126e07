package owner

import (
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

const capoMaker = "Cluster API's provider"

func init() {
	makers[spec.CAPO] = maker{claim: claimCAPO, discover: discoverCAPO, restoresNodes: "Cluster API"}
}

// CAPOID says which cluster of Cluster API's provider a declaration means.
type CAPOID struct {
	// Full is NAMESPACE-NAME. Name is the Cluster's, and is empty if the declaration does not tell.
	Full, Name string
}

// CAPOIDOf reads hub.capi or else the id, which is NAMESPACE-NAME or NAMESPACE/NAME.
func CAPOIDOf(cluster spec.ClusterSpec) CAPOID {
	if cluster.Hub != nil && cluster.Hub.CAPI != nil {
		return CAPOID{cluster.Hub.CAPI.Namespace + "-" + cluster.Hub.CAPI.Name, cluster.Hub.CAPI.Name}
	}
	_, name, _ := strings.Cut(cluster.OpenStack.ID, "/")
	return CAPOID{strings.Replace(cluster.OpenStack.ID, "/", "-", 1), name}
}

// Collides reports whether two Clusters differ, though the provider has one name for them.
func (id CAPOID) Collides(other CAPOID) bool {
	return id.Full == other.Full && id.Name != other.Name && id.Name != "" && other.Name != ""
}

// mayBeCalled reports whether the Cluster has that name, or could have.
func (id CAPOID) mayBeCalled(name string) bool {
	return id.Name == name || id.Name == "" && strings.HasSuffix(id.Full, "-"+name)
}

// IsCAPO reports whether Cluster API's provider made a cluster's resources in the cloud.
func IsCAPO(cluster spec.ClusterSpec) bool {
	return cluster.OpenStack != nil && cluster.OpenStack.Provisioner == spec.CAPO
}

func claimCAPO(c *Claims, cluster spec.ClusterSpec) {
	claimCAPOCluster(c, CAPOIDOf(cluster))
	claimSubnets(c)
}

func claimCAPOCluster(c *Claims, id CAPOID) {
	found := c.Snapshot.index().capo.byFullName[id.Full]
	if found == nil {
		found = &capoCluster{full: id.Full}
	}
	if id.Name == "" {
		id.Name = capoNameIn(c, id, found)
	}
	shared := slices.ContainsFunc(found.names, func(name string) bool { return name != id.Name })
	for _, r := range found.marked {
		switch {
		case shared && (r.Kind == inventory.LoadBalancer || r.Kind == inventory.FloatingIP):
			c.Add(r, Claim{Relation: Retained, Why: "serves two Clusters, whose namespaces and names both join to " + id.Full})
		case r.Description == capoDescription+id.Full && !strings.HasPrefix(r.Name, capoPrefix):
			c.own("has the description that "+capoMaker+" gives it", r)
		default:
			c.own("has the name that "+capoMaker+" gives it", r)
		}
	}
	c.rootAll(inventory.Network)
	for _, subnet := range c.Owned(inventory.Subnet) {
		for _, iface := range c.Subjects(subnet, inventory.Uses, inventory.RouterInterface) {
			if !strangersUplink(c, iface) {
				c.own("attaches the cluster's "+subnet.Describe(), iface)
			}
		}
	}
	claimCAPOMachines(c, id, found)
	if id.Name != "" {
		claimCAPOName(c, id)
	}
}

// capoNameIn tells the Cluster's name from its ports or, once those have gone, from the claims that are on record.
func capoNameIn(c *Claims, id CAPOID, found *capoCluster) string {
	names := found.names
	if len(names) == 0 {
		for _, r := range slices.Concat(c.Recorded(inventory.Volume), c.Recorded(inventory.Snapshot)) {
			names = append(names, r.Metadata[CSIClusterKey])
		}
		names = lists.SortedSet(lists.Where(names, id.mayBeCalled))
	}
	if len(names) != 1 {
		return ""
	}
	return names[0]
}

// claimCAPOName makes the Cluster's name one that its cloud controller and volume driver may go by. It
// proves something only if no other cluster has it, by the project's markers or by Git.
func claimCAPOName(c *Claims, id CAPOID) {
	c.Names = append(c.Names, id.Name)
	inGit := slices.ContainsFunc(c.Prior.OtherCAPOs, func(other CAPOID) bool { return other.Full != id.Full && other.mayBeCalled(id.Name) })
	onOthers := slices.ContainsFunc(c.Snapshot.index().byDescription[capoDescription+id.Name], func(r *inventory.Resource) bool {
		return r.Kind == inventory.Port && !c.Owns(r)
	}) || c.othersUseDriverName(id.Name)
	if inGit || onOthers || c.Snapshot.index().capo.hasNamesake(id.Full, id.Name) {
		c.sharedNames = append(c.sharedNames, id.Name)
	}
}

// discoverCAPO gives a full name for each cluster, or NAMESPACE/NAME for each of those that share one.
func discoverCAPO(s *Snapshot) []string {
	var ids []string
	for full, found := range s.index().capo.byFullName {
		switch {
		case isMagnums(s, full):
		case len(found.names) < 2:
			ids = append(ids, full)
		default:
			for _, name := range found.names {
				ids = append(ids, strings.TrimSuffix(full, "-"+name)+"/"+name)
			}
		}
	}
	return ids
}
