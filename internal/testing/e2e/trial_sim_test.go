//go:build !lab

package e2e

import (
	"testing"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

func TestATrialWithNoLedgerLeavesWhatTheDefaultBranchDeclares(t *testing.T) {
	push := func(w *World) { w.Checkout.Git("push", "--quiet", "origin", "HEAD:refs/heads/try") }
	for name, try := range map[string]func(w *World) []string{
		"a clone": func(w *World) []string { return []string{"--repo", w.Checkout.Dir} },
		"its own reports branch": func(w *World) []string {
			w.Checkout.Commit("Report elsewhere", Fleet("{gracePeriod: 0s, reports: {branch: unmoor/try}}"))
			push(w)
			return []string{"--branch", "try"}
		},
		"its own reports repository": func(w *World) []string {
			push(w)
			return []string{"--branch", "try", "--reports-repo", gittest.NewBare(w.t).Dir}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			w.Declare(w.Kops("prod", stage.Layout{Workers: 1}), w.Bystander())
			w.Run("apply")
			before := w.State()

			w.Checkout.Git("fetch", "--quiet", "origin")
			w.Checkout.Commit("Try", gittest.Files{Path("prod"): gittest.Gone})
			apply := append([]string{"apply"}, try(w)...)
			w.Run(apply...)
			// A new reports branch may bring the hold unseen too.
			hold := w.Run(apply...).Expect(3, record.Held, "prod").Cluster("prod").Holds[0]
			if hold.Kind != record.HoldBranch {
				t.Fatalf("the first hold is %v", hold)
			}
			w.ExpectState(before)

			w.Checkout.Commit("Approve", Fleet("{gracePeriod: 0s, reports: {branch: unmoor/try}, approve: ["+hold.Token+"]}"))
			push(w)
			if holds := w.Run(apply...).Cluster("prod").Holds; len(holds) > 0 && holds[0].Kind == record.HoldBranch {
				t.Errorf("the token did not lift %v", holds[0])
			}
		})
	}
}

func TestAFleetThatOnlyAnotherBranchHasBeginsThere(t *testing.T) {
	w := New(t)
	w.Declare(w.Bystander())
	w.Checkout.Git("checkout", "--quiet", "-b", "live")
	w.Checkout.Commit("Add", gittest.Files{Path("prod"): string(spec.Marshal(Declaration(w.Kops("prod", stage.Layout{Workers: 1}))))})
	w.Checkout.Commit("Remove", gittest.Files{Path("prod"): gittest.Gone})
	w.Checkout.Git("push", "--quiet", "origin", "live")
	w.Run("apply", "--branch", "live").Expect(0, record.Deleted, "prod")
}
