package owner

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// This file reads which cluster a server is named for, where no maker fixes the names.

// nodeRole is what follows a cluster's name in those of its servers. The group is for the control plane.
var nodeRole = regexp.MustCompile(`[-_.](?:(master|control|cp(?:$|\PL))|worker|node|md-)`)

// IsNamedAsNodeOf reports whether a server is called like prod-worker-2 or prod-gpu-1, where the cluster is prod.
func IsNamedAsNodeOf(server *inventory.Resource, cluster string) bool {
	rest, prefixed := strings.CutPrefix(strings.ToLower(server.Name), cluster)
	at := nodeRole.FindStringIndex(rest)
	return prefixed && (at != nil && at[0] == 0 || poolMember.MatchString(rest))
}

// nodeWords are what people put around a cluster's name to call a node, with any numbers and separators.
const nodeWords = `(k[38]s|kube(rnetes)?|rke|master|control|plane|cp|worker|node|agent|pool|md)s?[-_.\d]*`

var (
	beforeName = regexp.MustCompile(`^(` + nodeWords + `)*$`)
	// A node's name may end in a generated suffix and a domain. A number right after the cluster's name makes it another's.
	afterName = regexp.MustCompile(`^([-_.]?(` + nodeWords + `)+([-_][a-z\d]{1,5})?)?(\..+)?$`)
)

// IsUnmarkedNodeOf reports whether a server has no maker's marker, and a name that says only that it is a node of the cluster,
// such as k8s-prod-master-1, prodnode01 or master-1.prod.example.
func IsUnmarkedNodeOf(server *inventory.Resource, cluster string) bool {
	before, after, found := strings.Cut(strings.ToLower(server.Name), shortName(cluster))
	return found && cluster != "" && (before != "" || after != "" && after[0] != '.') && beforeName.MatchString(before) && afterName.MatchString(after) &&
		server.Metadata[KopsClusterKey] == "" && server.Metadata[openShiftKey] == ""
}

// IsNamedAsPoolOf reports whether a server is called like prod-gpu-worker-1, where the cluster is prod.
func IsNamedAsPoolOf(server *inventory.Resource, cluster string) bool {
	pool, controlPlane := beforeRole(server.Name)
	return !controlPlane && strings.HasPrefix(pool, cluster+"-")
}

var poolMember = regexp.MustCompile(`^[-_.][a-z]+\d*-(\d+|[a-z])$`)

// PoolOf returns a server's name without the number at its end, or "" if it has none.
func PoolOf(name string) string {
	if pool := strings.TrimRight(name, "0123456789"); pool != name {
		return pool
	}
	return ""
}

// StemOf returns what comes before the role in a server's name, or "".
func StemOf(name string) string {
	stem, _ := beforeRole(name)
	return stem
}

// beforeRole returns what comes before the first role in a server's name, or "".
func beforeRole(name string) (cluster string, controlPlane bool) {
	name = strings.ToLower(name)
	at := nodeRole.FindStringSubmatchIndex(name)
	if at == nil {
		return "", false
	}
	return name[:at[0]], at[2] >= 0
}

// Namings returns the cluster names in the names of the servers that only tags or ids give to a cluster. Workers whose
// names add to another, as prod-gpu-worker-1 does to prod, are a pool of that one. Declared nodes are left out.
func (c *Claims) Namings(cluster string, isNode func(*inventory.Resource) bool) map[string][]*inventory.Resource {
	byHand := c.declared.Provisioner == spec.Tags || c.declared.Provisioner == spec.IDs
	own := shortName(cluster)
	byName, controlPlanes := map[string][]*inventory.Resource{}, map[string]bool{}
	for _, server := range c.Owned(inventory.Server) {
		name, controlPlane := beforeRole(server.Name)
		switch {
		case !byHand && !c.On(server).listed:
			byName[own] = append(byName[own], server)
		case name != "" && !isNode(server) && !server.MarkedToKeep():
			byName[name], controlPlanes[name] = append(byName[name], server), controlPlanes[name] || controlPlane
		}
	}
	// Longer names go first, so that a pool of a pool ends with the whole.
	names := slices.SortedFunc(maps.Keys(byName), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	for _, pool := range names {
		wholes := lists.Where(append(slices.Clip(names), own), func(name string) bool { return name != pool && words.Has(pool, name) })
		if len(wholes) > 0 && !controlPlanes[pool] {
			byName[wholes[0]] = append(byName[wholes[0]], byName[pool]...)
			delete(byName, pool)
		}
	}
	return byName
}
