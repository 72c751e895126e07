package spec

import (
	"encoding/json"
	"fmt"
	"slices"
)

// DriftPolicy stands for spec.drift among the tokens in History.Unsigned.
const DriftPolicy = "spec.drift"

// grant is how something that allows deleting came into the fleet file: a token, or the drift policy.
type grant struct {
	Commit Commit
	// Commits are all that may have written it, merged and invalid ones included.
	Commits []string
}

// policyKey changes with any part of the policy.
func policyKey(fleet Fleet) string {
	text, _ := json.Marshal(fleet.Spec.Drift) // it is plain data
	return DriftPolicy + string(text)
}

// noteGrants credits what is new in a valid fleet file to the commits that edited it.
func (f *Fold) noteGrants() {
	if len(f.fleetEdits) == 0 || len(f.tree.fleetErrors) > 0 {
		return
	}
	grants := map[string]grant{}
	for _, key := range append([]string{policyKey(f.tree.fleet)}, f.tree.fleet.Spec.Approve...) {
		known, old := f.Grants[key]
		if !old {
			known = grant{f.Tip, f.fleetEdits}
		}
		grants[key] = known
	}
	f.Grants, f.fleetEdits = grants, nil
}

// unsigned returns the first of the commits that Signed refuses, or "".
func (f *Fold) unsigned(commits []string) string {
	for _, commit := range commits {
		if f.Signed != nil && !f.Signed(commit) {
			return commit
		}
	}
	return ""
}

// approvals tells who added each token, and takes out of the fleet what an unsigned commit allowed.
func (f *Fold) approvals(h *History) {
	fleet := &h.Fleet.Spec
	h.Approvals, h.Unsigned, h.Verified = map[string]Commit{}, map[string]string{}, f.Signed != nil
	for _, token := range fleet.Approve {
		if commit := f.unsigned(f.Grants[token].Commits); commit != "" {
			h.Unsigned[token] = commit
		} else {
			h.Approvals[token] = f.Grants[token].Commit
		}
	}
	fleet.Approve = slices.DeleteFunc(slices.Clone(fleet.Approve), func(token string) bool { return h.Unsigned[token] != "" })

	key, harmless := policyKey(h.Fleet), h.Fleet
	harmless.Spec.Drift = Drift{MinAge: fleet.Drift.MinAge, Ignore: fleet.Drift.Ignore}
	if commit := f.unsigned(f.Grants[key].Commits); commit != "" && key != policyKey(harmless) {
		h.Unsigned[DriftPolicy], fleet.Drift = commit, harmless.Spec.Drift
	}
}

// WhyUnsigned says why one of Unsigned does not count.
func (h *History) WhyUnsigned(what string) string {
	return fmt.Sprintf("%s does not count, since no allowed key signed commit %.12s. Take it out of %s, and put it back in a signed commit.", what, h.Unsigned[what], FleetFile)
}
