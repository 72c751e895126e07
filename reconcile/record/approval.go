package record

import (
	"slices"

	"unmoor.dev/unmoor/spec"
)

// Request is the pull request that brought a commit. Number is 0 when the commit came by none.
type Request struct {
	Number int    `json:"number"`
	URL    string `json:"url,omitempty"`
	// Author, Approvers and MergedBy are accounts on the forge.
	Author    string   `json:"author,omitempty"`
	Approvers []string `json:"approvers,omitempty"`
	MergedBy  string   `json:"mergedBy,omitempty"`
	// Told is the state that was last posted there.
	Told State `json:"told,omitempty"`
}

// Approval is a token under approve that a removal made use of.
type Approval struct {
	// Hold is what the token lifted. A token that lifts no hold, such as a finding's, has no Kind or Reason.
	Hold
	// Commit added the token, and Request brought that commit, once that has been looked for.
	Commit  spec.Commit `json:"commit,omitzero"`
	Request *Request    `json:"request,omitempty"`
}

// WithApproval returns the approvals with one more, which replaces one for the
// same token from another commit. It leaves the given slice as it is.
func WithApproval(approvals []Approval, a Approval) []Approval {
	at := slices.IndexFunc(approvals, func(old Approval) bool { return old.Token == a.Token })
	switch {
	case at < 0:
		return append(slices.Clip(approvals), a)
	case approvals[at].Commit.Hash == a.Commit.Hash:
		return approvals
	}
	return slices.Replace(slices.Clone(approvals), at, at+1, a)
}

// NoteRequests gives the report's removals the requests that were found for them after the pass.
func (r *Report) NoteRequests(found []Removal) {
	byID := make(map[string]Removal, len(found))
	for _, removal := range found {
		byID[removal.ID] = removal
	}
	note := func(removals []Removal) {
		for i, removal := range removals {
			if latest, changed := byID[removal.ID]; changed {
				removals[i].Request, removals[i].Approvals = latest.Request, latest.Approvals
			}
		}
	}
	note(r.Cleanups)
	for _, cluster := range r.Clusters {
		note(cluster.Removals)
	}
}
