package record

// Hold is a reason to wait for a person.
type Hold struct {
	Kind   HoldKind `json:"kind"`
	Reason string   `json:"reason"`
	// Token lifts it when listed under approve. It is empty where nothing may: the reason says what to do.
	Token string `json:"token"`
}

// HoldKind is a short, fixed name for a kind of hold.
type HoldKind string

// The kinds of hold. Each begins its tokens.
const (
	HoldProtected   HoldKind = "protected"
	HoldCap         HoldKind = "many"
	HoldSlip        HoldKind = "slip"
	HoldSibling     HoldKind = "sibling"
	HoldRewritten   HoldKind = "rewritten"
	HoldUnsigned    HoldKind = "unsigned"
	HoldChanged     HoldKind = "changed"
	HoldUnseen      HoldKind = "unseen"
	HoldBranch      HoldKind = "branch"
	HoldShared      HoldKind = "shared"
	HoldRoot        HoldKind = "root"
	HoldBroad       HoldKind = "broad"
	HoldMoved       HoldKind = "moved"
	HoldKeepsake    HoldKind = "keepsake"
	HoldHost        HoldKind = "host"
	HoldAgent       HoldKind = "agent"
	HoldHook        HoldKind = "hook"
	HoldProvider    HoldKind = "provider"
	HoldPaused      HoldKind = "paused"
	HoldRecreated   HoldKind = "recreated"
	HoldCredentials HoldKind = "credentials"
	HoldAmbiguous   HoldKind = "ambiguous"
	HoldMinimum     HoldKind = "minimum"
	HoldQuorum      HoldKind = "quorum"
	HoldEtcd        HoldKind = "etcd"
	HoldDrain       HoldKind = "drain"
	HoldManaged     HoldKind = "managed"
)
