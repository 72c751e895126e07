package record

import (
	"slices"
	"time"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// Report is the result of a pass. Its JSON is the public format; no slice in it is nil.
type Report struct {
	Fleet     string      `json:"fleet"`
	Commit    spec.Commit `json:"commit"`
	Time      time.Time   `json:"time"`
	Applied   bool        `json:"applied"` // false for a plan
	Suspended bool        `json:"suspended"`
	// Clusters has every declared cluster, every open removal and those that this pass closed, by name.
	Clusters []ClusterReport `json:"clusters"`
	Findings []Finding       `json:"findings"`
	// Cleanups is the removals of findings that a token or the drift policy allowed.
	Cleanups []Removal `json:"cleanups"`
	// Problems is what failed, other than a removal.
	Problems []string `json:"problems"`
}

// ClusterReport is one cluster in a report. For a declared cluster that is
// losing nodes, State, Holds and Resources sum up those removals.
type ClusterReport struct {
	Name    string            `json:"name"`
	Labels  map[string]string `json:"labels,omitempty"`
	State   State             `json:"state"`
	Summary string            `json:"summary"`
	// Now, while a removal waits, is the token that ends its grace period and ignores the windows.
	Now       string  `json:"now,omitempty"`
	Holds     []Hold  `json:"holds"`
	Resources []Entry `json:"resources"`
	// These three are its removal's.
	PossibleLeftovers []Remnant        `json:"possibleLeftovers,omitempty"`
	KeptData          []Remnant        `json:"keptData,omitempty"`
	NotLookedAt       []inventory.Kind `json:"notLookedAt,omitempty"`
	// Synced is its hub objects that Flux or Argo CD manages.
	Synced []Synced `json:"synced,omitempty"`
	// Notes is news in words, such as a node that has come up.
	Notes []string `json:"notes,omitempty"`
	// Removals is its own removal, one that was cancelled, or those of its nodes.
	Removals []Removal `json:"removals,omitempty"`
}

// Removals returns every removal in the report: of clusters, nodes and findings. A nil report has none.
func (r *Report) Removals() []Removal {
	if r == nil {
		return nil
	}
	removals := slices.Clone(r.Cleanups)
	for _, cluster := range r.Clusters {
		removals = append(removals, cluster.Removals...)
	}
	return removals
}

// Failed reports whether something failed or, after an apply, is unfinished.
func (r *Report) Failed() bool {
	return len(r.Problems) > 0 || slices.ContainsFunc(r.Removals(), func(removal Removal) bool {
		return removal.State == Failed || r.Applied && removal.State == Deleting
	})
}

// NeedsPerson reports whether something is held or blocked.
func (r *Report) NeedsPerson() bool {
	return slices.ContainsFunc(r.Removals(), func(removal Removal) bool { return removal.State == Held || removal.State == Blocked })
}
