package record

import (
	"time"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// FindingType is a sort of drift.
type FindingType string

// The sorts of drift.
const (
	Leftover    FindingType = "leftover"
	Undeclared  FindingType = "undeclared-cluster"
	Missing     FindingType = "missing"
	Expiring    FindingType = "expiring"
	Expired     FindingType = "expired"
	StaleMember FindingType = "stale-etcd-member"
)

// InGit reports whether only a change to the declaration or its cluster answers such a finding. No token deletes one.
func (t FindingType) InGit() bool { return t == Missing || t == Expiring || t == Expired }

// Finding is something that Git does not explain.
type Finding struct {
	Type FindingType `json:"type"`
	// Ref is the resource, or an undeclared cluster's root. What is missing has
	// the kind cluster or node, and its name as the ID.
	inventory.Ref
	Name   string `json:"name"`
	Reason string `json:"reason"` // the evidence
	Token  string `json:"token"`
	// Proposable marks a leftover whose token may be offered in a pull request.
	Proposable bool           `json:"proposable,omitempty"`
	Where      string         `json:"where"`
	Addresses  []string       `json:"addresses,omitempty"`
	Size       inventory.Size `json:"size,omitzero"`
	Created    time.Time      `json:"created,omitzero"`
	FirstSeen  time.Time      `json:"firstSeen"`
	// Adopt is the declaration that would adopt an undeclared cluster.
	Adopt *spec.Cluster `json:"adopt,omitempty"`
	// Lapsed marks a leftover that has been in use since its token was approved.
	Lapsed bool `json:"lapsed,omitempty"`
	// Outlived marks an undeclared cluster that drift.expire covers.
	Outlived bool `json:"outlived,omitempty"`
	// Cluster is the declared cluster that expires, lacks something, or has a stale member.
	Cluster string `json:"cluster,omitempty"`
	// Labels are those of a cluster that expires.
	Labels spec.Labels `json:"labels,omitempty"`

	// Sighted is set when this pass saw the evidence itself. The ledger's word is not enough for a policy.
	Sighted bool `json:"-"`
}
