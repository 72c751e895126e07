package record

import (
	"cmp"
	"slices"
	"time"

	"unmoor.dev/unmoor/inventory"
)

// Action is what the plan does with a resource.
type Action string

// The actions.
const (
	ActionDelete Action = "delete"
	ActionDetach Action = "detach" // it stays, and loses its tie to the cluster
	ActionUntag  Action = "untag"  // it stays, and loses the cluster's tag
	ActionKeep   Action = "keep"
)

// Outcome is what came of an action.
type Outcome string

// The outcomes.
const (
	OutcomePending    Outcome = "pending"
	OutcomeDeleted    Outcome = "deleted"
	OutcomeDetached   Outcome = "detached"
	OutcomeUntagged   Outcome = "untagged"
	OutcomeKept       Outcome = "kept"
	OutcomeBlocked    Outcome = "blocked" // kept until a stranger leaves
	OutcomeFailed     Outcome = "failed"
	OutcomeUnfinished Outcome = "unfinished"
	OutcomeLost       Outcome = "lost"       // it was to be kept, and has gone
	OutcomeUnverified Outcome = "unverified" // closed by a token, without a look at the cloud
)

// Entry is one resource of a removal.
type Entry struct {
	inventory.Ref
	Name string `json:"name"`
	// ObjectKind is a Kubernetes object's own kind, and Claim the "namespace/name" of the claim that a volume was made for.
	ObjectKind string  `json:"objectKind,omitempty"`
	Claim      string  `json:"claim,omitempty"`
	Action     Action  `json:"action"`
	Why        string  `json:"why"`
	Outcome    Outcome `json:"outcome"`
	// Detail says why it failed or is unfinished.
	Detail    string         `json:"detail,omitempty"`
	Addresses []string       `json:"addresses,omitempty"`
	Size      inventory.Size `json:"size,omitzero"`
	// LookAgain is set when its tie to the cluster has gone while it is still listed, until one more listing settles it.
	LookAgain bool `json:"lookAgain,omitempty"`
	// AtRisk marks what Cluster API would delete if anything but unmoor deleted the Cluster.
	AtRisk bool `json:"atRisk,omitempty"`
	// After is the resources that must go first, and With the one whose cascade takes it.
	After []inventory.Ref `json:"after,omitempty"`
	With  inventory.Ref   `json:"with,omitzero"`
}

// Label is its name or, if it has none, its ID.
func (e Entry) Label() string { return cmp.Or(e.Name, e.ID) }

// AnswersTo reports whether that is exactly its ID, its name, its claim or one of its addresses.
func (e Entry) AnswersTo(text string) bool {
	return e.ID == text || e.Name == text || e.Claim != "" && e.Claim == text || slices.Contains(e.Addresses, text)
}

// StepTime is one step that was run.
type StepTime struct {
	inventory.Ref
	Name     string         `json:"name"`
	Verb     inventory.Verb `json:"verb"`
	Started  time.Time      `json:"started"`
	Finished time.Time      `json:"finished"`
	Error    string         `json:"error,omitempty"`
}
