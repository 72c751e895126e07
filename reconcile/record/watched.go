package record

// Watched is the branch that a ledger belongs to. It is zero until an apply has stored it.
type Watched struct {
	// Repository is its path on the forge, such as team/fleet. It is empty if the ledger is in the same repository.
	Repository string `json:"repository,omitempty"`
	Branch     string `json:"branch"`
	// FirstCommit is what the ledger's very first pass read, where that is known.
	FirstCommit string `json:"firstCommit,omitempty"`
}

// Excludes reports whether a ledger that belongs to w is not other's.
func (w Watched) Excludes(other Watched) bool {
	return w.Branch != "" && (w.Branch != other.Branch || w.Repository != "" && other.Repository != "" && w.Repository != other.Repository)
}

func (w Watched) String() string {
	if w.Repository == "" {
		return "branch " + w.Branch
	}
	return "branch " + w.Branch + " of " + w.Repository
}
