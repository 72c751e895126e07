package owner

import (
	"slices"
	"strings"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// maker is what is particular to one provisioner.
type maker struct {
	// claim claims what carries the maker's markers, and sets the roots and names. If the
	// maker has a delete of its own, it adds a Manager that says what that delete takes.
	claim func(*Claims, spec.ClusterSpec)
	// claimLinked, if set, runs once the cluster's ports and load balancers are known.
	claimLinked func(*Claims, spec.ClusterSpec)
	// discover, if set, returns the IDs of the clusters that markers in a project name.
	discover func(*Snapshot) []string
	// namesKeyPair, if set, reports whether a key pair has the name that the maker gives it.
	namesKeyPair func(id, name string) bool
	// needs is the kinds that it reads, beyond those that are always listed.
	needs []inventory.Kind
	// fixesNames is set if the maker, and not the user, names the cluster to its cloud controller.
	fixesNames bool
	// restoresNodes, if set, names what brings back a server that somebody else deleted.
	restoresNodes string
	// plainName is for a maker that goes by names. It is true of those that a person might choose as well.
	plainName func(id string, r *inventory.Resource) bool
}

// makers is filled in by each maker's file.
var makers = map[spec.Provisioner]maker{}

// RestoresNodes names what would bring back a server of that provisioner's, or returns nothing.
func RestoresNodes(provisioner spec.Provisioner) string { return makers[provisioner].restoresNodes }

// AlwaysListed is the kinds that every teardown in a cloud must see completely.
func AlwaysListed() []inventory.Kind {
	return inventory.KindsWhere(func(t inventory.Traits) bool { return t.Always })
}

// handMadeKinds are those that only a cluster of somebody's own design is likely to have.
var handMadeKinds = append(inventory.KindsWhere(func(t inventory.Traits) bool { return t.Markable && !t.Always }),
	inventory.ShareNetwork, inventory.Container, inventory.RBACPolicy)

var markableKinds = inventory.KindsWhere(func(t inventory.Traits) bool { return t.Markable })

// markerValues returns the values that resources of those kinds have for a key, in metadata or in a tag.
func markerValues(s *Snapshot, key string, kinds ...inventory.Kind) []string {
	var values []string
	for _, kind := range kinds {
		for _, r := range s.OfKind(kind) {
			if value := r.Metadata[key]; value != "" {
				values = append(values, value)
			}
			for _, tag := range r.Tags {
				if value, ok := strings.CutPrefix(tag, key+"="); ok {
					values = append(values, value)
				}
			}
		}
	}
	return values
}

func byNameOrID(g *inventory.Graph, kind inventory.Kind, id string) []*inventory.Resource {
	if r := g.Get(inventory.Ref{Kind: kind, ID: id}); r != nil {
		return []*inventory.Resource{r}
	}
	return g.Named(kind, id)
}

// OnlyPlainNames returns what is the cluster's by a name that a person might choose, if nothing else shows that its maker has been here.
func (c *Claims) OnlyPlainNames() (named []*inventory.Resource) {
	plain := makers[c.declared.Provisioner].plainName
	if plain == nil {
		return nil
	}
	follows := []inventory.Kind{inventory.Subnet, inventory.RouterInterface, inventory.Route, inventory.Port}
	for _, claim := range c.List {
		switch {
		case claim.Relation != Own && claim.Relation != Data || claim.Part:
		case !claim.listed && plain(c.declared.ID, claim.Resource):
			named = append(named, claim.Resource)
		case claim.Provisioned || !slices.Contains(follows, claim.Kind):
			return nil
		}
	}
	return named
}
