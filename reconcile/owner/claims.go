package owner

import (
	"slices"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// Claims is everything in one snapshot that is tied to one cluster.
type Claims struct {
	// Graph is the snapshot's.
	*inventory.Graph
	Snapshot *Snapshot
	Prior    Prior
	// List has the claims in the order in which they were found.
	List []*Claim
	// Names are the cluster's names for its cloud controller and volume driver.
	Names []string
	// Managers have a delete of their own, which takes other resources.
	Managers []Manager
	// Unread is the shallow resources that must be expanded before all claims are known.
	Unread []*inventory.Resource

	// declared is set for claims in a cloud.
	declared spec.OpenStack
	// sharedNames are those of Names that another cluster has too.
	sharedNames []string
	fixedNames  bool
	// asksStacks is set if a claim would not hold against another's stack.
	asksStacks bool
	// mainGroup is set by makers that go by plain names. It is the name of a security group that each of their clusters has from the start.
	mainGroup string
	// commonTags remembers the answers of mostServersCarry.
	commonTags map[string]bool
	byRef      map[inventory.Ref]*Claim
	rule       int // the one that is running
}

// Manager is a stack, a Magnum cluster or the like, with what its delete takes.
type Manager struct {
	*inventory.Resource
	Takes []*inventory.Resource
	// Besides is what a provider or a janitor deletes in its turn. It need not be the cluster's, and is not left to them.
	Besides []*inventory.Resource
}

// NewClaims starts with none.
func NewClaims(s *Snapshot, prior Prior) *Claims {
	return &Claims{Graph: s.Graph, Snapshot: s, Prior: prior, commonTags: map[string]bool{}, byRef: map[inventory.Ref]*Claim{}}
}

// Add ties r to the cluster, unless it is another project's or has a claim that beats this one.
func (c *Claims) Add(r *inventory.Resource, claim Claim) {
	claim = c.unlessLent(r, claim)
	claim.Resource, claim.rule = r, c.rule
	switch earlier := c.byRef[r.Ref]; {
	case r.Foreign:
	case earlier == nil:
		c.byRef[r.Ref] = &claim
		c.List = append(c.List, &claim)
	case claim.beats(*earlier):
		claim.Root = claim.Root || earlier.Root
		*earlier = claim
	default:
		earlier.Root = earlier.Root || claim.Root
	}
}

// own claims resources as the cluster's own, beyond doubt.
func (c *Claims) own(why string, resources ...*inventory.Resource) {
	for _, r := range resources {
		c.Add(r, Claim{Why: why})
	}
}

// ownNamed claims by an exact name that the maker gives.
func (c *Claims) ownNamed(kind inventory.Kind, name, maker string) {
	c.own("has the name that "+maker+" gives it", c.namedSince(kind, name)...)
}

// ownMarked claims by an exact tag or metadata entry.
func (c *Claims) ownMarked(mark string, kinds ...inventory.Kind) {
	c.own("carries "+mark, inventory.Only(c.Marked(mark), kinds...)...)
}

// through is a claim on something that outlasts its only link to the cluster, and so is marked before that link goes.
func (c *Claims) through(relation Relation, why string, anchor *inventory.Resource) Claim {
	return Claim{Relation: relation, Why: why, Anchors: []*inventory.Resource{anchor}, Mark: c.Prior.mark}
}

// borrow notes the cluster's tag on whatever of those kinds is not its own.
func (c *Claims) borrow(tag string, kinds ...inventory.Kind) {
	for _, r := range inventory.Only(c.Marked(tag), kinds...) {
		c.Add(r, Claim{Relation: Borrowed, Why: "borrowed: it only loses the tag " + tag, Untag: []string{tag}})
	}
}

// AddParts claims what goes with whole. They are as doubtful as it is, and at least as doubtful as given.
func (c *Claims) AddParts(whole *inventory.Resource, doubt Doubt) {
	if c.Owns(whole) {
		doubt = max(doubt, c.On(whole).Doubt)
	}
	for _, edge := range c.In(whole) {
		if edge.Rel == inventory.PartOf {
			c.Add(edge.Other, Claim{Why: "is part of " + whole.Describe(), Part: true, Doubt: doubt})
			c.AddParts(edge.Other, doubt)
		}
	}
}

// rootAll makes roots of the cluster's own resources of those kinds.
func (c *Claims) rootAll(kinds ...inventory.Kind) {
	for _, r := range c.Owned(kinds...) {
		c.On(r).Root = true
	}
}

// On returns the claim on r, or nil.
func (c *Claims) On(r *inventory.Resource) *Claim { return c.byRef[r.Ref] }

// Owns reports whether r is the cluster's own.
func (c *Claims) Owns(r *inventory.Resource) bool {
	claim := c.On(r)
	return claim != nil && claim.Relation == Own
}

// proves reports whether r is the cluster's own beyond doubt.
func (c *Claims) proves(r *inventory.Resource) bool { return c.Owns(r) && c.On(r).Doubt == Proved }

// Where returns the resources whose claim passes a test.
func (c *Claims) Where(test func(*Claim) bool) []*inventory.Resource {
	var found []*inventory.Resource
	for _, claim := range c.List {
		if test(claim) {
			found = append(found, claim.Resource)
		}
	}
	return found
}

// Owned returns the cluster's own resources of those kinds.
func (c *Claims) Owned(kinds ...inventory.Kind) []*inventory.Resource {
	return c.Where(func(claim *Claim) bool { return claim.Relation == Own && slices.Contains(kinds, claim.Kind) })
}

// Roots returns what the cluster is known by.
func (c *Claims) Roots() []*inventory.Resource {
	return c.Where(func(claim *Claim) bool { return claim.Root })
}

// Alive reports whether anything of the cluster's own exists.
func (c *Claims) Alive() bool {
	return slices.ContainsFunc(c.List, func(claim *Claim) bool { return claim.Relation == Own })
}

// TakenByProvisioner returns what goes when a controller deletes all that it provisioned of these claims.
// Members are left out, since traffic is turned away before the controller is asked.
func (c *Claims) TakenByProvisioner() []*inventory.Resource {
	return c.Where(func(claim *Claim) bool {
		return claim.Provisioned && claim.Relation != Retained && claim.Kind != inventory.Member || claim.Kind == inventory.RouterInterface
	})
}
