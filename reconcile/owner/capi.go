package owner

import (
	"net/netip"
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
	wanted := func(r *inventory.Resource) bool {
		return r.MarkedToKeep() || !lists.Every(s.Subjects(r, inventory.Refers, inventory.CAPIObject), c.Owns)
	}
	for _, parent := range c.Owned(inventory.CAPICluster, inventory.CAPIObject) {
		c.own("is owned by "+parent.Describe(), lists.Where(s.Objects(parent, inventory.Made, inventory.Object), wanted)...)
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

// NamedByObjects returns what a Cluster's objects, and the templates that they refer to, name in the cloud.
func NamedByObjects(hub *Claims) (names []string) {
	for _, claim := range hub.List {
		for _, r := range append([]*inventory.Resource{claim.Resource}, hub.Objects(claim.Resource, inventory.Refers, inventory.CAPIObject)...) {
			if detail := r.Object.CAPI; detail != nil {
				names = append(names, detail.Names...)
			}
		}
	}
	return lists.SortedSet(names)
}

// claimNamed claims what a declared Cluster's objects name. Its next machine needs that, though none may use it now.
func claimNamed(c *Claims, _ spec.ClusterSpec) {
	const why = "is named by the Cluster's objects"
	find := func(name string, kinds ...inventory.Kind) (found []*inventory.Resource) {
		if list, filters := strings.CutPrefix(name, inventory.TagFilter); filters {
			tags := strings.Split(list, ",")
			return lists.Where(inventory.Only(c.Marked(tags[0]), kinds...), func(r *inventory.Resource) bool { return lists.Every(tags, r.HasTag) })
		}
		for _, kind := range kinds {
			found = append(found, byNameOrID(c.Graph, kind, name)...)
		}
		return found
	}
	for _, name := range c.Prior.Named {
		needed := find(name, inventory.Network, inventory.Subnet, inventory.Router, inventory.SecurityGroup)
		for _, network := range inventory.Only(needed, inventory.Network) {
			needed = append(needed, c.Subjects(network, inventory.PartOf, inventory.Subnet)...)
		}
		for _, r := range needed {
			c.Add(r, Claim{Relation: Borrowed, Why: why})
		}
		supplied := find(name, inventory.ServerGroup, inventory.KeyPair, inventory.Image)
		if ip, err := netip.ParseAddr(name); err == nil {
			supplied = inventory.Only(c.Snapshot.index().holders()[ip], inventory.FloatingIP)
		}
		for _, r := range supplied {
			c.Add(r, Claim{Relation: Retained, Why: why})
		}
	}
}
