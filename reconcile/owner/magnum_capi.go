package owner

import (
	"regexp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
)

// Two of Magnum's drivers have Cluster API make the cluster. Its stack ID is then the name of a Cluster.

// magnumNamespace is where the driver magnum-cluster-api keeps its Clusters.
const magnumNamespace = "magnum-system"

// helmName matches NAMESPACE-NAME under the driver magnum-capi-helm, whose namespaces end in a project's ID.
var helmName = regexp.MustCompile(`^.+-[0-9a-f]{32}-(.*-[a-z2-7]{12})$`)

// magnumsCAPOID reads a full name that one of the drivers gives.
func magnumsCAPOID(full string) (CAPOID, bool) {
	if m := helmName.FindStringSubmatch(full); m != nil {
		return CAPOID{full, m[1]}, true
	}
	name, ok := strings.CutPrefix(full, magnumNamespace+"-")
	return CAPOID{full, name}, ok
}

// inMagnumsNamespace reports whether a Cluster is one that a driver of Magnum's keeps.
func inMagnumsNamespace(cluster *inventory.Resource) bool {
	return cluster.Object.Namespace == magnumNamespace || helmName.MatchString(cluster.Object.Namespace+"-"+cluster.Name)
}

// isMagnums reports whether a full name is a Magnum cluster's, so that it is no cluster of its own.
func isMagnums(s *Snapshot, full string) bool {
	id, ok := magnumsCAPOID(full)
	return ok && (!helmName.MatchString(full) || slices.ContainsFunc(s.OfKind(inventory.MagnumCluster), func(cluster *inventory.Resource) bool {
		return cluster.Magnum.StackID == id.Name
	}))
}

// claimMagnumsCAPI claims what Cluster API made for a Magnum cluster that has no stack. It returns what a janitor may delete
// with it. Only the operator can see whether there is one, and the Helm driver's manual has it installed.
func claimMagnumsCAPI(c *Claims, cluster *inventory.Resource, groups []*inventory.Resource) (besides []*inventory.Resource) {
	name := cluster.Magnum.StackID
	for _, found := range c.Snapshot.index().capo.byTail[name] {
		if id, ok := magnumsCAPOID(found.full); ok && id.Name == name {
			claimCAPOCluster(c, id)
		}
	}
	helm := magnumStackName.MatchString(name)
	if helm || strings.HasPrefix(name, "kube-") {
		c.ownNamed(inventory.ServerGroup, name, "Magnum")
		claimServerGroups(c, name+"-", lists.Map(groups, func(group *inventory.Resource) string { return group.Name }))
	}
	if helm {
		return takenByJanitor(c.Snapshot, name, true)
	}
	return nil
}

// claimMagnumsCAPIRemains goes on with what is on record of a cluster that Magnum no longer lists.
func claimMagnumsCAPIRemains(c *Claims) {
	var names []string
	for _, kind := range []inventory.Kind{inventory.Network, inventory.Router, inventory.SecurityGroup, inventory.LoadBalancer, inventory.FloatingIP} {
		for _, r := range c.Recorded(kind) {
			if full, ok := capoFullName(r); ok {
				names = append(names, full)
			}
		}
	}
	for _, full := range lists.SortedSet(names) {
		if id, ok := magnumsCAPOID(full); ok {
			claimCAPOCluster(c, id)
		}
	}
}
