package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"slices"

	"unmoor.dev/unmoor/inventory"
)

// tenure is how a cluster holds a resource.
type tenure int

const (
	made     tenure = iota // the cluster's own: it goes
	data                   // a volume or snapshot that the provisioner did not make
	reserved               // an address that the cluster did not allocate
	borrowed               // another's, carrying the cluster's tags
	retained               // tied to the cluster, but not provably or not meant to go
)

// doubt is how little a tie shows that the cluster needs a resource. Of two claims, the less doubtful wins.
type doubt int

const (
	proved         doubt = iota
	circumstantial       // it lies in the cluster's place, or has a name that another's could have
	remote               // it only hangs off the cluster's router, or off something circumstantial
)

func circumstantialUnless(proof bool) doubt {
	if proof {
		return proved
	}
	return circumstantial
}

// claim is one resource tied to a cluster, with the proof.
type claim struct {
	*inventory.Resource
	tenure tenure
	why    string
	root   bool
	// part is set when it is claimed only as a part of something, whose fate it shares.
	part  bool
	doubt doubt
	// provided is set on what the provisioner made, as against the running cluster.
	provided bool
	tags     []string // the cluster's tags on something borrowed
	// anchors are the only link to it. They outlast it or, where it cannot go
	// first, they outlast the writing of mark on it.
	anchors []*inventory.Resource
	mark    string
}

// past is what is on record about a removal. It only ever decides between
// resources that carry a marker.
type past struct {
	mark      string
	actions   map[inventory.Ref]Action
	roots     []inventory.Ref
	addresses []inventory.Address
	// underway is what a teardown that has begun set out to delete, against no rival.
	underway map[inventory.Ref]bool
}

func pastOf(record Removal) past {
	p := past{
		mark:      removalMark + "=" + record.ID,
		underway:  map[inventory.Ref]bool{},
		actions:   make(map[inventory.Ref]Action, len(record.Resources)),
		roots:     record.Placement.Roots,
		addresses: record.Memory.Addresses,
	}
	for _, entry := range record.Resources {
		p.actions[entry.Ref] = entry.Action
		p.underway[entry.Ref] = entry.Action == ActionDelete && !record.Started.IsZero()
		if entry.Outcome == OutcomeBlocked {
			p.actions[entry.Ref] = ActionDelete
		}
	}
	return p
}

// planned reports whether an earlier pass proved r to be the cluster's.
func (p past) planned(r *inventory.Resource) bool {
	return p.actions[r.Ref] == ActionDelete || slices.Contains(p.roots, r.Ref)
}

// Marks that unmoor writes. Neutron takes no slash in a tag.
const (
	removalMark = "unmoor-removal"
	keepMark    = "unmoor-keep"
)

// estate is everything in one system that is tied to one cluster.
type estate struct {
	*picture
	past   past
	claims []*claim
	byRef  map[inventory.Ref]*claim
	// names are the cluster's own names for its cloud controller and volume driver.
	names []string
	// managers have a delete of their own, which takes other resources.
	managers []manager
	// unread is shallow resources that must be expanded before the estate is known.
	unread []*inventory.Resource
}

type manager struct {
	*inventory.Resource
	takes []*inventory.Resource
}

func newEstate(p *picture, past past) *estate {
	return &estate{picture: p, past: past, byRef: map[inventory.Ref]*claim{}}
}

// claim ties r to the cluster. The first claim on a resource stands; a later
// one, or one on another project's resource, returns a claim that is not kept.
func (e *estate) claim(r *inventory.Resource, t tenure, why string) *claim {
	c := &claim{Resource: r, tenure: t, why: why}
	if e.byRef[r.Ref] == nil && !r.Foreign {
		e.byRef[r.Ref] = c
		e.claims = append(e.claims, c)
	}
	return c
}

func (e *estate) claimAll(resources []*inventory.Resource, why string) {
	for _, r := range resources {
		e.claim(r, made, why)
	}
}

// claimNamed claims by an exact name that the maker gives.
func (e *estate) claimNamed(kind inventory.Kind, name, maker string) {
	e.claimAll(e.Named(kind, name), "has the name that "+maker+" gives it")
}

// claimMarked claims by an exact tag or metadata entry.
func (e *estate) claimMarked(mark string, kinds ...inventory.Kind) {
	e.claimAll(only(e.Marked(mark), kinds...), "carries "+mark)
}

// borrow notes the cluster's tag on whatever of those kinds is not its own.
func (e *estate) borrow(tag string, kinds ...inventory.Kind) {
	for _, r := range only(e.Marked(tag), kinds...) {
		e.claim(r, borrowed, "borrowed: it only loses the tag "+tag).tags = []string{tag}
	}
}

func (e *estate) owns(r *inventory.Resource) bool {
	c := e.byRef[r.Ref]
	return c != nil && c.tenure == made
}

// proves reports whether r is the cluster's beyond doubt.
func (e *estate) proves(r *inventory.Resource) bool {
	return e.owns(r) && e.byRef[r.Ref].doubt == proved
}

func (e *estate) owned(kinds ...inventory.Kind) []*inventory.Resource {
	var owned []*inventory.Resource
	for _, c := range e.claims {
		if c.tenure == made && slices.Contains(kinds, c.Kind) {
			owned = append(owned, c.Resource)
		}
	}
	return owned
}

// recorded returns the live resources of a kind that an earlier pass proved.
func (e *estate) recorded(kind inventory.Kind) []*inventory.Resource {
	refs := slices.Clone(e.past.roots)
	for ref, action := range e.past.actions {
		if action == ActionDelete {
			refs = append(refs, ref)
		}
	}
	slices.SortFunc(refs, inventory.Ref.Compare)
	var live []*inventory.Resource
	for _, ref := range slices.Compact(refs) {
		if r := e.Get(ref); r != nil && ref.Kind == kind {
			live = append(live, r)
		}
	}
	return live
}

const whyRecorded = "carries its maker's marker, and was tied to the cluster when that could still be seen"

// rootAll makes roots of the claimed resources of those kinds.
func (e *estate) rootAll(kinds ...inventory.Kind) {
	for _, r := range e.owned(kinds...) {
		e.byRef[r.Ref].root = true
	}
}

func (e *estate) roots() []*inventory.Resource {
	var roots []*inventory.Resource
	for _, c := range e.claims {
		if c.root {
			roots = append(roots, c.Resource)
		}
	}
	return roots
}

// alive reports whether anything of the cluster's own exists.
func (e *estate) alive() bool {
	return slices.ContainsFunc(e.claims, func(c *claim) bool { return c.tenure == made })
}
