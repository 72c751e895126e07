package owner

import (
	"cmp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

func init() { makers[spec.Tags] = maker{claim: claimTagged, needs: handMadeKinds} }

// claimTagged claims what carries every one of the declared tags.
func claimTagged(c *Claims, cluster spec.ClusterSpec) {
	tags := cluster.OpenStack.Tags
	if len(tags) == 0 {
		return
	}
	rarest := slices.MinFunc(tags, func(a, b string) int { return len(c.Marked(a)) - len(c.Marked(b)) })
	for _, r := range inventory.Only(c.Marked(rarest), markableKinds...) {
		if lists.Every(tags, r.Carries) {
			c.Add(r, Claim{Why: "carries " + strings.Join(tags, " and "), userDisk: r.Kind == inventory.Volume})
		}
	}
	claimContainers(c, c.OfKind(inventory.Container), tags...)
	c.rootAll(inventory.Network)
	claimSubnets(c)
}

// Unnamed returns what has only common tags, such as env=prod, and a name that has nothing of the cluster.
// It returns nothing if one of the declared tags singles the cluster out. Data counts if it would go.
func (c *Claims) Unnamed(cluster string, withData bool) []*inventory.Resource {
	if !c.hasCommonTags(cluster) {
		return nil
	}
	own, tags := []string{cluster, c.declared.ID}, c.declared.Tags
	namesIt := func(tag string) bool { return hasAnyWord(particular(tag), own) }
	names := append(lists.Map(tags, particular), own...)
	return c.Where(func(claim *Claim) bool {
		r := claim.Resource
		loose := r.Kind == inventory.FloatingIP && !slices.ContainsFunc(c.Objects(r, inventory.PointsAt, inventory.Port), c.Owns)
		inDoubt := claim.Relation == Own && (r.Name != "" || loose) ||
			claim.Relation == Data && withData && !c.onOwnServer(r)
		return inDoubt && !r.MarkedToKeep() && lists.Every(tags, r.Carries) && !slices.Contains(c.declared.IDs, r.ID) &&
			!hasAnyWord(cmp.Or(r.Name, r.Description), names) && !slices.ContainsFunc(TagsOf(r), namesIt)
	})
}

// hasCommonTags reports whether the cluster is known by tags of which none singles it out.
func (c *Claims) hasCommonTags(cluster string) bool {
	return c.declared.Provisioner == spec.Tags && !slices.ContainsFunc(c.declared.Tags, func(tag string) bool {
		key, _ := SplitTag(strings.ToLower(tag))
		return hasAnyWord(particular(tag), []string{cluster, c.declared.ID}) || strings.Contains(key, "cluster")
	})
}

// particular returns what a tag says, or "" if it names a stage or a team, which many things share.
func particular(tag string) string {
	key, value := SplitTag(strings.ToLower(tag))
	if slices.Contains(stageKeys, key) || key == "team" || key == "owner" {
		return ""
	}
	return cmp.Or(value, key)
}

func hasAnyWord(text string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return words.HasFold(text, name) })
}
