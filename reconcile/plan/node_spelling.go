package plan

import (
	"slices"
	"strings"
	"unicode"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// This file tells which server a mistyped node may mean.

var noSeparators = strings.NewReplacer("-", "", "_", "")

// plainSpelling ends with a dot, so that a name begins the same name with a domain and no other.
func plainSpelling(name string) string { return noSeparators.Replace(strings.ToLower(name)) + "." }

func sameNumbers(a, b string) bool {
	notDigit := func(r rune) bool { return !unicode.IsDigit(r) }
	return slices.Equal(strings.FieldsFunc(a, notDigit), strings.FieldsFunc(b, notDigit))
}

// spells reports whether a name is a server's ID or address, or its name with a domain, other case or other separators.
// With the same numbers, a typo or a part of the name counts too.
func spells(name string, server *inventory.Resource) bool {
	own, other := plainSpelling(server.Name), plainSpelling(name)
	near := sameNumbers(own, other) && (spec.NearlyNamed(own, other) || strings.HasSuffix(own, other) || strings.HasSuffix(other, own))
	return near || name == server.ID || slices.Contains(server.IPs(), name) || strings.HasPrefix(other, own) || strings.HasPrefix(own, other)
}

// otherSpellings returns the declared nodes that may mean the server. In another cluster of the project, only
// case and separators count, and a typo that is no server's name.
func (n *nodeRemoval) otherSpellings() []string {
	own := plainSpelling(n.node.Name)
	names := lists.Map(n.draft.spec().Nodes, func(node spec.Node) string { return node.Name })
	for _, at := range n.declared.In(n.cluster.Snapshot.Identity) {
		for _, node := range at.Cluster.Spec.Nodes {
			other := plainSpelling(node.Name)
			mistyped := len(n.cluster.Named(inventory.Server, node.Name)) == 0 && sameNumbers(own, other) && spec.NearlyNamed(own, other)
			if at.Cluster.Name != n.draft.removal.Cluster && node.Name != n.node.Name && (other == own || mistyped) {
				names = append(names, node.Name)
			}
		}
	}
	return lists.Where(names, func(name string) bool { return spells(name, n.server) })
}

// lookalike describes an unlisted server of the cluster that a node may have meant, if no pass has found one of its name. Otherwise it is "".
func (n *nodeRemoval) lookalike() string {
	if n.serverID() != "" {
		return ""
	}
	for _, server := range n.cluster.Owned(inventory.Server) {
		if spells(n.node.Name, server) && !n.draft.spec().HasNode(server.Name) {
			return server.Describe()
		}
	}
	return ""
}

// holdIfOverwritten holds a node whose line now names a server that is too old to have been made as its replacement.
func (n *nodeRemoval) holdIfOverwritten() {
	d := n.draft
	if d.removal.Begun() || d.heldFor(record.HoldSlip) {
		return
	}
	for _, name := range d.target.gitNode.Added {
		if servers := n.serversNamed(name); len(servers) > 0 && !madeAfter(servers[0], n.server.Created.Add(clockSkew)) {
			d.hold(record.HoldSlip, "It looks like a slip: the same commit added node "+name+", which is no newer, and so may have been meant as a further one. Declare the node again to keep it.", name)
			return
		}
	}
}
