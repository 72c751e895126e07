package record

import (
	"time"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// Ledger is what earlier passes put on record. It cannot authorise a deletion alone.
type Ledger struct {
	// LastPass is when an update was last saved.
	LastPass time.Time
	// Lost is set, to the time of the reading, if the fleet has had a ledger and that has gone.
	Lost     time.Time
	Watched  Watched
	Clusters map[string]ClusterRecord // by name
	// Removals is by ID. Closed ones may lack their Resources and Steps.
	Removals map[string]Removal
	Projects map[string]ProjectRecord // by identity
}

// Update is the news of a pass.
type Update struct {
	Time     time.Time
	Fleet    spec.Fleet
	Commit   spec.Commit // the watched branch's tip
	Watched  Watched
	Summary  string // for the commit's subject
	Clusters []ClusterRecord
	Forget   []string // names of ClusterRecords to drop
	Removals []Removal
	Projects []ProjectRecord
}

// Placement is where a cluster was seen to live.
type Placement struct {
	Project string          `json:"project,omitempty"` // identities, as System gives them
	Hub     string          `json:"hub,omitempty"`
	CAPI    string          `json:"capi,omitempty"`
	Roots   []inventory.Ref `json:"roots,omitempty"`
	// Server is the name of the root, if that is a server. One that replaces it keeps the name.
	Server string `json:"server,omitempty"`
	// Cloud is Project for people. Only a removal has it, and nothing is decided by it.
	Cloud inventory.Project `json:"cloud,omitzero"`
}

// ClusterRecord is a declared cluster, as the last pass saw it.
type ClusterRecord struct {
	Declaration spec.Declaration `json:"declaration"`
	Placement   Placement        `json:"placement"`
	// FoundBy is the earlier declaration by which those roots were found, while the present one finds none.
	FoundBy *spec.ClusterSpec `json:"foundBy,omitempty"`
	// TakenFrom names the clusters that had those roots and protected more, when an edit pointed this one at them.
	TakenFrom []string `json:"takenFrom,omitempty"`
	// Doubles is the IDs of the roots that came as the namesakes of others.
	Doubles []string `json:"doubles,omitempty"`
	// Absent is since when passes have found nothing of it under this declaration.
	Absent time.Time `json:"absent,omitzero"`
	// Latecomers is the IDs of the roots that came long after that, with no edit to the declaration.
	Latecomers []string `json:"latecomers,omitempty"`
	// Lent is the IDs of the volumes and addresses with its marker that served another when they were last seen in use.
	Lent []string `json:"lent,omitempty"`
	// Disks is the IDs of the hand-made data volumes that passes have seen on its servers.
	Disks []string `json:"disks,omitempty"`
	// Named is what its objects of Cluster API name in the cloud. It stands in for a hub that was not listed.
	Named []string `json:"named,omitempty"`
	// Nodes is the declared nodes that have come up.
	Nodes []NodeRecord `json:"nodes,omitempty"`
}

// NodeRecord is the server behind a declared node.
type NodeRecord struct {
	Name    string    `json:"name"`
	Role    spec.Role `json:"role"`
	Server  string    `json:"server"`
	Address string    `json:"address,omitempty"`
	// Ports is the IDs of the server's. Another machine's may take their addresses once it has gone.
	Ports []string `json:"ports,omitempty"`
}

// ProjectRecord keeps a cloud project or a hub watched, with its open findings.
type ProjectRecord struct {
	Identity string    `json:"identity"`
	Address  Address   `json:"address"`
	Findings []Finding `json:"findings,omitempty"`
	// Remains is what removals have left there, as far as it still exists.
	Remains []Remains `json:"remains,omitempty"`
	// Spared is the clusters that are ignored, and those that drift.expire matches and somebody has declared.
	Spared []Spared `json:"spared,omitempty"`
	// Ignored is the leftovers whose tokens are under drift.ignore.
	Ignored []Ignored `json:"ignored,omitempty"`
	// Lapsed is the approved tokens whose resources have been in use since.
	Lapsed []string `json:"lapsed,omitempty"`
	// Undeclared is a hub's Clusters of Cluster API that Git does not account for or that are marked to keep, whether or not they are findings.
	Undeclared []HubCluster `json:"undeclared,omitempty"`
	// Problems is what kept the last pass from seeing all of it.
	Problems []string `json:"problems,omitempty"`
}

// HubCluster is a Cluster of Cluster API.
type HubCluster struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Wanted is set if it is marked to keep, or ignored.
	Wanted bool `json:"wanted,omitempty"`
}

// Ignored is a leftover, and the token by which it was ignored.
type Ignored struct {
	inventory.Ref
	Token string `json:"token"`
}

// Spared is a cluster that a pass saw declared or, if it has a token, ignored.
type Spared struct {
	ID    string `json:"id"`
	Token string `json:"token,omitempty"`
}
