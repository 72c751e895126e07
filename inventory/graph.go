package inventory

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Listing is what one reading of a system found.
type Listing struct {
	Resources []*Resource
	// Unknown holds the reason for each kind whose listing failed. A kind that
	// the system does not have is not unknown; it is empty.
	Unknown map[Kind]error
	// Absent is the kinds that were asked for, and whose service the system does not have.
	Absent []Kind
}

// Graph is a listing, indexed. It never changes once built, and every slice
// that it returns is shared and ordered by kind and ID.
type Graph struct {
	all     []*Resource
	unknown map[Kind]error
	absent  []Kind
	nodes   map[Ref]*node
	byKind  map[Kind][]*Resource
	byName  map[kindAndText][]*Resource
	byMark  map[string][]*Resource
}

// Edge is one end of a link between two listed resources.
type Edge struct {
	Rel   Rel
	Other *Resource
}

type node struct {
	resource *Resource
	out, in  []Edge
}

type kindAndText struct {
	kind Kind
	text string
}

// NewGraph indexes a listing. Of two resources with one Ref, the later counts.
func NewGraph(l Listing) *Graph {
	g := &Graph{
		unknown: l.Unknown,
		absent:  l.Absent,
		nodes:   make(map[Ref]*node, len(l.Resources)),
		byKind:  map[Kind][]*Resource{},
		byName:  make(map[kindAndText][]*Resource, len(l.Resources)),
		byMark:  map[string][]*Resource{},
	}
	nodes := make([]node, len(l.Resources))
	for i, r := range l.Resources {
		nodes[i].resource = r
		g.nodes[r.Ref] = &nodes[i]
	}
	g.all = make([]*Resource, 0, len(g.nodes))
	for _, n := range g.nodes {
		g.all = append(g.all, n.resource)
	}
	slices.SortFunc(g.all, func(a, b *Resource) int { return a.Compare(b.Ref) })
	for _, r := range g.all {
		g.index(r)
	}
	return g
}

// Compare orders refs by kind and ID.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(strings.Compare(string(r.Kind), string(other.Kind)), strings.Compare(r.ID, other.ID))
}

func (g *Graph) index(r *Resource) {
	g.byKind[r.Kind] = append(g.byKind[r.Kind], r)
	if r.Name != "" {
		key := kindAndText{r.Kind, r.Name}
		g.byName[key] = append(g.byName[key], r)
	}
	for _, tag := range r.Tags {
		g.byMark[tag] = append(g.byMark[tag], r)
	}
	for key, value := range r.Metadata {
		if mark := key + "=" + value; !r.HasTag(mark) {
			g.byMark[mark] = append(g.byMark[mark], r)
		}
	}
	own := g.nodes[r.Ref]
	for _, link := range r.Links {
		subject, object := own, g.nodes[link.Ref]
		if object == nil {
			continue
		}
		if link.Inbound {
			subject, object = object, subject
		}
		subject.out = append(subject.out, Edge{link.Rel, object.resource})
		object.in = append(object.in, Edge{link.Rel, subject.resource})
	}
}

// With returns a graph that also holds more, whose resources replace their namesakes.
func (g *Graph) With(more Listing) *Graph {
	unknown := map[Kind]error{}
	maps.Copy(unknown, g.unknown)
	maps.Copy(unknown, more.Unknown)
	return NewGraph(Listing{Resources: slices.Concat(g.all, more.Resources), Unknown: unknown, Absent: g.absent})
}

// All returns every resource.
func (g *Graph) All() []*Resource { return g.all }

// Unknown returns why a kind could not be listed, or nil if it was.
func (g *Graph) Unknown(kind Kind) error { return g.unknown[kind] }

// Absent reports whether a kind was asked for, and the system lacks its service.
func (g *Graph) Absent(kind Kind) bool { return slices.Contains(g.absent, kind) }

// UnknownKinds returns the kinds that could not be listed.
func (g *Graph) UnknownKinds() []Kind { return slices.Sorted(maps.Keys(g.unknown)) }

// Get returns a resource, or nil if it was not listed.
func (g *Graph) Get(ref Ref) *Resource {
	if n := g.nodes[ref]; n != nil {
		return n.resource
	}
	return nil
}

// OfKind returns the resources of a kind.
func (g *Graph) OfKind(kind Kind) []*Resource { return g.byKind[kind] }

// Named returns the resources of a kind with exactly that name.
func (g *Graph) Named(kind Kind, name string) []*Resource { return g.byName[kindAndText{kind, name}] }

// Marked returns what has exactly that tag or, for a mark k=v, that metadata entry.
func (g *Graph) Marked(mark string) []*Resource { return g.byMark[mark] }

// Out returns the links of which r, a resource of this graph, is the subject.
func (g *Graph) Out(r *Resource) []Edge { return g.nodes[r.Ref].out }

// In returns the links of which r, a resource of this graph, is the object.
func (g *Graph) In(r *Resource) []Edge { return g.nodes[r.Ref].in }

// Objects returns the resources of a kind that r has that relation to.
func (g *Graph) Objects(r *Resource, rel Rel, kind Kind) []*Resource {
	return ends(g.Out(r), rel, kind)
}

// Subjects returns the resources of a kind that have that relation to r.
func (g *Graph) Subjects(r *Resource, rel Rel, kind Kind) []*Resource {
	return ends(g.In(r), rel, kind)
}

func ends(edges []Edge, rel Rel, kind Kind) []*Resource {
	var found []*Resource
	for _, e := range edges {
		if e.Rel == rel && e.Other.Kind == kind {
			found = append(found, e.Other)
		}
	}
	return found
}
