package plan

import (
	"fmt"

	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// OtherBranch returns the hold for an apply on another branch or repository than the ledger's, or a zero one.
func OtherBranch(ledger *record.Ledger, here record.Watched) record.Hold {
	if !ledger.Watched.Excludes(here) {
		return record.Hold{}
	}
	reason := fmt.Sprintf("The ledger belongs to %s, and this is %s. Run apply there. Approving moves the ledger here for good.", ledger.Watched, here)
	return branchHold(reason, ledger.Watched, here)
}

// Unmerged returns the hold for a first apply that would remove what the default branch still declares, or a zero one.
func Unmerged(targets []*Target, main *spec.History, here record.Watched) record.Hold {
	declared := map[string]spec.ClusterSpec{}
	for _, d := range main.Declared {
		declared[d.Name()] = d.Cluster.Spec
	}
	var names []string
	for _, t := range targets {
		r := t.Removal
		cluster, stays := declared[r.Cluster]
		if stays && (r.Node == nil || cluster.HasNode(r.Node.Name)) {
			names = append(names, r.Subject())
		}
	}
	if len(names) == 0 {
		return record.Hold{}
	}
	reason := fmt.Sprintf("There is no ledger here, and the default branch still declares %s. Push or merge this first. Approving starts a ledger for %s.", words.Some(names), here)
	return branchHold(reason, record.Watched{}, here)
}

func branchHold(reason string, from, to record.Watched) record.Hold {
	return record.Hold{Kind: record.HoldBranch, Reason: reason, Token: string(record.HoldBranch) + "-" + record.Digest(from.String(), to.String())}
}
