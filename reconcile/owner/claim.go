package owner

import (
	"cmp"
	"slices"

	"unmoor.dev/unmoor/inventory"
)

// Relation is how a resource stands to the cluster that claims it.
type Relation int

// The relations.
const (
	Own      Relation = iota // the cluster's own, which goes with it
	Data                     // the cluster's, but it holds what users stored
	Reserved                 // an address that the cluster uses and did not allocate
	Borrowed                 // another's, carrying the cluster's tags
	Retained                 // tied to the cluster, but not provably its own or not meant to go
	Disputed                 // it has the cluster's marker or name, but the evidence says that it is someone else's
)

func (r Relation) String() string {
	return [...]string{Own: "own", Data: "data", Reserved: "reserved", Borrowed: "borrowed", Retained: "retained", Disputed: "disputed"}[r]
}

// Doubt is how weak the tie is. When two clusters claim a resource, the claim with less doubt wins.
type Doubt int

// The degrees of doubt.
const (
	Proved         Doubt = iota
	Circumstantial       // it lies on the cluster's network, or has a name that another's could have
	Remote               // it only hangs off the cluster's router, or off something circumstantial
)

func circumstantialUnless(proof bool) Doubt {
	if proof {
		return Proved
	}
	return Circumstantial
}

// Claim ties one resource to a cluster.
type Claim struct {
	*inventory.Resource
	Relation Relation
	// Why is the proof, as the end of a sentence that begins with the resource.
	Why   string
	Doubt Doubt
	// Root is set on what the cluster is known by.
	Root bool
	// Part is set when it is claimed only as a part of something, and so stays if that does.
	Part bool
	// Provisioned is set on what the provisioner made, as against what the running cluster made.
	Provisioned bool
	// Untag is the cluster's tags on something borrowed.
	Untag []string
	// StaysWith keeps it for as long as that resource stays, although no link says so.
	StaysWith *inventory.Resource
	// Anchors are the resources that prove the claim. They are deleted after it
	// or, if Mark is set because it cannot go first, after that mark is written on it.
	Anchors []*inventory.Resource
	Mark    string

	// rule is the position, in cloudRules, of the rule that made the claim.
	rule int
	// userDisk is set where the marker is one that people give their databases too. Such a volume is data unless a server boots from it.
	userDisk bool
	// listed is set on what only ids gives to the cluster.
	listed bool
	// byPlace is set on a Service's load balancer that only its subnet ties to the cluster.
	byPlace bool
}

// precedence orders relations from the one that wins a tie. What keeps a resource beats what would delete it.
var precedence = []Relation{Disputed, Retained, Reserved, Data, Own, Borrowed}

// beats settles two claims of one cluster on one resource, whichever was made first. An earlier rule has
// better evidence than a later one. Claims of which neither wins say the same in other words.
func (c Claim) beats(other Claim) bool {
	return cmp.Or(
		cmp.Compare(c.rule, other.rule),
		cmp.Compare(slices.Index(precedence, c.Relation), slices.Index(precedence, other.Relation)),
		cmp.Compare(c.Doubt, other.Doubt),
	) < 0
}
