package owner

import (
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

const capiClusterLabel = "cluster.x-k8s.io/cluster-name"

// InCAPI finds a Cluster API Cluster and its descendants, by owner reference and by label.
func InCAPI(s *Snapshot, ref spec.CAPI, prior Prior) *Claims {
	c := NewClaims(s, prior)
	inNamespace := func(r *inventory.Resource) bool { return r.Object.Namespace == ref.Namespace }
	for _, cluster := range lists.Where(s.Named(inventory.CAPICluster, ref.Name), inNamespace) {
		c.Add(cluster, Claim{Why: "is the declared Cluster", Root: true})
		c.own("is named by the Cluster", s.Objects(cluster, inventory.Refers, inventory.CAPIObject)...)
	}
	c.own("carries the Cluster's label", lists.Where(inventory.Only(s.Marked(capiClusterLabel+"="+ref.Name), inventory.CAPIObject), inNamespace)...)
	c.own("descended from the Cluster when that could still be seen", c.Recorded(inventory.CAPIObject)...)
	for i := 0; i < len(c.List); i++ { //nolint:intrange // the list grows meanwhile
		parent := c.List[i].Resource
		c.own("is owned by "+parent.Describe(), s.Objects(parent, inventory.Made, inventory.CAPIObject)...)
	}
	for _, claim := range c.List {
		parents := slices.Concat(s.Subjects(claim.Resource, inventory.Made, inventory.CAPIObject), s.Subjects(claim.Resource, inventory.Made, inventory.CAPICluster))
		orphan := !slices.ContainsFunc(claim.Links, func(link inventory.Link) bool { return link.Rel == inventory.Made })
		if !claim.Root && (!lists.Every(parents, c.Owns) || orphan && strings.HasSuffix(claim.Object.Kind, "Template")) {
			claim.Relation, claim.Why = Retained, claim.Why+", but is shared, and no controller deletes it with the Cluster"
		}
	}
	return c
}
