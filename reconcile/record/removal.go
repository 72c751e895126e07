package record

import (
	"slices"
	"time"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// State is where a cluster or a removal stands.
type State string

// The states. Cancelled is only ever a removal's: its cluster is declared again.
const (
	Declared  State = "declared"
	Waiting   State = "waiting"
	Held      State = "held"
	Blocked   State = "blocked"
	Deleting  State = "deleting" // in a plan: due now
	Failed    State = "failed"
	Deleted   State = "deleted"
	Released  State = "released"
	Cancelled State = "cancelled"
)

// Closed reports whether nothing more will happen to a removal in this state.
func (s State) Closed() bool { return s == Deleted || s == Released || s == Cancelled }

// States returns every state, those that need a person first.
func States() []State {
	return []State{Failed, Held, Blocked, Deleting, Waiting, Deleted, Released, Cancelled, Declared}
}

// CompareUrgency orders states as States does.
func CompareUrgency(a, b State) int { return slices.Index(States(), a) - slices.Index(States(), b) }

// Removal is the record of one cluster, node or finding going: its plan, and
// what came of it. The ledger stores it and the report shows it.
type Removal struct {
	// ID is safe in a path, and the same before and after the merge that removes.
	ID      string `json:"id"`
	Cluster string `json:"cluster,omitempty"`
	// Node is set when one node goes, and Finding when a finding does.
	Node    *spec.Node `json:"node,omitempty"`
	Finding *Finding   `json:"finding,omitempty"`

	State State `json:"state"`
	// Summary says in one sentence what the state means and, if a person must act, what to do.
	Summary  string   `json:"summary"`
	Holds    []Hold   `json:"holds,omitempty"`
	Problems []string `json:"problems,omitempty"`

	Commit      spec.Commit      `json:"commit,omitzero"` // zero for findings and after rewritten history
	Declaration spec.Declaration `json:"declaration,omitzero"`
	Placement   Placement        `json:"placement,omitzero"`

	FirstReported time.Time `json:"firstReported,omitzero"`
	Due           time.Time `json:"due,omitzero"` // when the grace period ends and a window is open; zero while suspended
	// NowToken, while it waits, is the token that ends the grace period and ignores the windows.
	NowToken string    `json:"now,omitempty"`
	Started  time.Time `json:"started,omitzero"`
	Finished time.Time `json:"finished,omitzero"`

	Memory    Memory     `json:"memory,omitzero"`
	Resources []Entry    `json:"resources,omitempty"`
	Steps     []StepTime `json:"steps,omitempty"`
	// PossibleLeftovers may be the cluster's, but nothing proves it. KeptData stays because volumes is not delete.
	PossibleLeftovers []Remnant `json:"possibleLeftovers,omitempty"`
	KeptData          []Remnant `json:"keptData,omitempty"`
	// NotLookedAt is the kinds that the cloud lacks, or forbids these credentials to list.
	NotLookedAt []inventory.Kind `json:"notLookedAt,omitempty"`
	// Request is the pull request that removed it, once that has been looked for.
	Request *Request `json:"request,omitempty"`
	// Approvals is each token that let it go on.
	Approvals []Approval `json:"approvals,omitempty"`
}

// Subject names what is being removed.
func (r Removal) Subject() string {
	switch {
	case r.Node != nil:
		return r.Cluster + "/" + r.Node.Name
	case r.Finding != nil:
		return string(r.Finding.Kind) + " " + r.Finding.Name
	}
	return r.Cluster
}

// AnswersTo reports whether that is exactly its ID, or its cluster's or node's name.
func (r Removal) AnswersTo(text string) bool {
	return r.ID == text || r.Cluster == text || r.Node != nil && r.Node.Name == text
}

// Memory is what later passes must know and can no longer see.
type Memory struct {
	// Protected is set when the last pass that saw it declared saw onRemove: hold.
	Protected bool `json:"protected,omitempty"`
	// Noticed is when it was first reported; a suspension does not reset it.
	Noticed time.Time `json:"noticed,omitzero"`
	Agent   Agent     `json:"agent,omitempty"`
	// CapTokens is each token that it has shared with others over maxRemovals.
	CapTokens []string `json:"capTokens,omitempty"`
	// Kept is the IDs of what it left on purpose, which is no drift.
	Kept []string `json:"kept,omitempty"`
	// Listed is the IDs of what a plan has found on a keep list, which may go with its cluster before this removal ends.
	Listed []string `json:"listed,omitempty"`
	// Unfinished is what a teardown of this cluster had yet to delete when Git stopped it. The proof may have gone with the rest.
	Unfinished []inventory.Ref `json:"unfinished,omitempty"`
	// Born is when the security group was made by which things that only have the cluster's name are dated.
	Born time.Time `json:"born,omitzero"`
	// Founded is when the first of its networks and security groups was made. What is much older is not its own.
	Founded time.Time `json:"founded,omitzero"`
	// Rewritten is set when no commit accounts for the declaration on record.
	Rewritten bool `json:"rewritten,omitempty"`
	// Doubted is the IDs of roots that may be a namesake's. Having been in a plan does not vouch for them.
	Doubted []string `json:"doubted,omitempty"`
	// Doubles and Latecomers are as the last pass that saw it declared left them.
	Doubles    []string `json:"doubles,omitempty"`
	Latecomers []string `json:"latecomers,omitempty"`
	// Lent begins as in ClusterRecord, and each plan brings it up to date.
	Lent []string `json:"lent,omitempty"`
	// Evidence is the kinds that may be forbidden, that can only keep things, and of which a plan has seen some.
	Evidence []inventory.Kind `json:"evidence,omitempty"`
	// Addresses is those that the cluster's ports have had.
	Addresses []inventory.Address `json:"addresses,omitempty"`
	// Recreated counts how often something came back during the teardown.
	Recreated map[string]int `json:"recreated,omitempty"`
	// Seen is the declarations that passes saw, where they differ from Git's last one. It may delete no more than each of them.
	Seen []spec.ClusterSpec `json:"seen,omitempty"`
	// UnseenSince is the time of the pass before, if no pass saw it declared.
	UnseenSince time.Time `json:"unseenSince,omitzero"`
	// Emptied is set when it is one of the removals that left the fleet with no cluster.
	Emptied bool `json:"emptied,omitempty"`
	// Held is the kinds of hold that the last pass could not look for.
	Held []HoldKind `json:"held,omitempty"`
	// GivenUp is the IDs of the keepsakes that its token for them is bound to.
	GivenUp []string `json:"givenUp,omitempty"`
	// Noted is the IDs of what says "do not delete", to which its token for that is bound.
	Noted []string `json:"noted,omitempty"`
	// Elsewhere names the clusters that its token for the hold shared is bound to.
	Elsewhere []string `json:"elsewhere,omitempty"`
	// System is where a finding is.
	System Address `json:"system,omitzero"`
}

// Agent is what was known of a cluster's hub agent before the first delete.
type Agent string

// What may be known of an agent.
const (
	AgentUnknown Agent = ""
	AgentAlive   Agent = "alive"
	AgentDead    Agent = "dead"
)
