package record

// Binding is what a hold's token is computed from.
type Binding int

// The bindings.
const (
	// ToRemoval binds the token to the removal, its roots, and whatever else the hold names.
	ToRemoval Binding = iota
	// ToSet shares one token among exactly the removals that are held together.
	ToSet
	// NoToken is for a hold that only the end of its cause lifts.
	NoToken
)

// Remedy is what ends a hold without its token.
type Remedy int

// The remedies.
const (
	// ByEdit is a change in Git.
	ByEdit Remedy = iota
	// ByRepair is a change in the cloud, on the hub or in the credentials.
	ByRepair
	// ByOtherRemoval may be the end of another removal, so the same pass looks at it again.
	ByOtherRemoval
)

// HoldRule is how a kind of hold is lifted.
type HoldRule struct {
	Binding Binding
	Remedy  Remedy
}

// HoldRules has every kind of hold. docs/safety.md explains each, and a test checks that it does.
var HoldRules = map[HoldKind]HoldRule{
	HoldProtected:   {ToRemoval, ByEdit},
	HoldCap:         {ToSet, ByEdit},
	HoldSlip:        {ToRemoval, ByEdit},
	HoldSibling:     {ToRemoval, ByEdit},
	HoldRewritten:   {ToRemoval, ByEdit},
	HoldUnsigned:    {ToRemoval, ByEdit},
	HoldChanged:     {ToRemoval, ByEdit},
	HoldUnseen:      {ToRemoval, ByEdit},
	HoldBranch:      {ToSet, ByEdit},
	HoldShared:      {ToRemoval, ByRepair},
	HoldRoot:        {ToRemoval, ByRepair},
	HoldBroad:       {ToRemoval, ByRepair},
	HoldMoved:       {ToRemoval, ByRepair},
	HoldKeepsake:    {ToRemoval, ByRepair},
	HoldHost:        {ToRemoval, ByOtherRemoval},
	HoldAgent:       {ToRemoval, ByRepair},
	HoldHook:        {ToRemoval, ByRepair},
	HoldProvider:    {ToRemoval, ByRepair},
	HoldPaused:      {ToRemoval, ByRepair},
	HoldRecreated:   {ToRemoval, ByRepair},
	HoldCredentials: {ToRemoval, ByRepair},
	HoldAmbiguous:   {ToRemoval, ByOtherRemoval},
	HoldMinimum:     {NoToken, ByOtherRemoval},
	HoldQuorum:      {NoToken, ByOtherRemoval},
	HoldEtcd:        {ToRemoval, ByOtherRemoval},
	HoldDrain:       {ToRemoval, ByOtherRemoval},
	HoldManaged:     {ToRemoval, ByOtherRemoval},
}
