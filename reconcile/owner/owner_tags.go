package owner

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// ownerKey is one by which people say whose a thing is. With a prefix, cluster is a driver's key.
var ownerKey = regexp.MustCompile(`(?i)^cluster$|(^|/)(team|owner)$`)

// stageKeys tell clusters of one name apart, where the servers have another value for them.
var stageKeys = []string{"env", "environment", "stage"}

// taggedForAnother returns the evidence if r has no marker, and says that it is someone else's.
func (c *Claims) taggedForAnother(r *inventory.Resource) string {
	if c.On(r) != nil {
		return ""
	}
	if tag := c.anothersTag(r); tag != "" {
		return "it carries " + tag
	}
	return ""
}

// AnothersTag returns a tag by which something claimed says that it is someone else's, or "". A list of IDs yields
// only to a running cluster's marker. A stack is exact, and a claim's volume bears the tags of the tenant that asked for it.
func (c *Claims) AnothersTag(r *inventory.Resource) string {
	if slices.Contains(c.declared.IDs, r.ID) {
		return c.anothersMarker(r)
	}
	tag := c.anothersTag(r)
	if tag == "" || namesItsClaim(r) ||
		slices.ContainsFunc(c.Managers, func(m Manager) bool { return m.Resource == r || slices.Contains(m.Takes, r) }) {
		return ""
	}
	return tag
}

// anothersTag returns a tag that says whose r is, if neither the declaration nor most of the servers say the same.
func (c *Claims) anothersTag(r *inventory.Resource) string {
	if c.Prior.underway[r.Ref] {
		return ""
	}
	for _, tag := range TagsOf(r) {
		key, value := SplitTag(tag)
		telling := ownerKey.MatchString(key) || slices.Contains(stageKeys, strings.ToLower(key)) && c.serversDiffer(key, value) ||
			slices.ContainsFunc(c.declared.Tags, func(declared string) bool {
				return strings.HasPrefix(declared, key+"=") || strings.HasPrefix(declared, key+":")
			})
		declared := value == c.declared.ID || slices.Contains(c.Names, value) ||
			slices.ContainsFunc(c.declared.Tags, func(declared string) bool {
				return declared == tag || declared == key+"="+value || declared == key+":"+value
			})
		if telling && value != "" && !declared && !c.mostServersCarry(tag) {
			return tag
		}
	}
	return ""
}

// anothersMarker names the marker by which r is part of another cluster that runs, or returns "".
func (c *Claims) anothersMarker(r *inventory.Resource) string {
	for _, other := range c.Snapshot.markedFor()[r] {
		if id := other.Cluster.Spec.OpenStack.ID; !c.Prior.underway[r.Ref] && id != c.declared.ID && !lists.Every(other.Claims.Owned(inventory.Server), c.Owns) {
			return "the marker of cluster " + id
		}
	}
	return ""
}

// TagsOf returns the tags and the metadata of r, as key=value.
func TagsOf(r *inventory.Resource) []string {
	tags := slices.Clone(r.Tags)
	for _, key := range slices.Sorted(maps.Keys(r.Metadata)) {
		tags = append(tags, key+"="+r.Metadata[key])
	}
	return tags
}

// SplitTag parts a tag that is written key=value or, failing that, key:value. Any other has no value.
func SplitTag(tag string) (key, value string) {
	key, value, found := strings.Cut(tag, "=")
	if !found {
		key, value, _ = strings.Cut(tag, ":")
	}
	return strings.TrimSpace(key), strings.TrimSpace(value)
}

// serversDiffer reports whether one of the servers has another value for a key.
func (c *Claims) serversDiffer(key, value string) bool {
	return slices.ContainsFunc(c.Owned(inventory.Server), func(server *inventory.Resource) bool {
		return server.Metadata[key] != "" && server.Metadata[key] != value
	})
}

func (c *Claims) mostServersCarry(tag string) bool {
	most, known := c.commonTags[tag]
	if !known {
		servers := c.Owned(inventory.Server)
		carriers := len(lists.Where(servers, func(server *inventory.Resource) bool { return server.Carries(tag) }))
		// Where tags are the only marker, another team's servers may well outnumber the cluster's.
		most = 2*carriers > len(servers) && (c.declared.Provisioner != spec.Tags || carriers == len(servers))
		c.commonTags[tag] = most
	}
	return most
}
