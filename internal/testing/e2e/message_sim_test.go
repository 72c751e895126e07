//go:build !lab

package e2e

import (
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// What the message of the removing commit says.

func TestARevertIsHeldIfItOnlyUndoesTheDeclaration(t *testing.T) {
	for name, c := range map[string]struct {
		subject    string
		builtAfter bool
		want       record.State
	}{
		"an adoption":               {`Revert "Adopt prod"`, false, record.Held},
		"in other words":            {"chore: roll back #12", false, record.Held},
		"in another tense":          {"Reverting the import of prod", false, record.Held},
		"its merge":                 {"Merge pull request #2 from org/revert-1-adopt", false, record.Held},
		"with a subject of its own": {"Back that out\n\nThis reverts commit 1234abc.", false, record.Held},
		"as Git undoes one":         {"Reapply \"Remove prod\"\n\nThis reverts commit 1234abc.", false, record.Deleted},
		"a revert of one":           {`Revert "Revert "Remove prod""`, false, record.Deleted},
		"a cluster it made":         {`Revert "Add prod"`, true, record.Deleted},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			if !c.builtAfter {
				w.SimCloud.SetClockOffset(-time.Hour)
				w.Kops("prod", stage.Layout{Workers: 1})
				w.SimCloud.SetClockOffset(0)
			}
			w.Declare(&stage.Cluster{Name: "prod", Declared: spec.OpenStack{Provisioner: spec.Kops}}, w.Bystander())
			if c.builtAfter {
				time.Sleep(time.Second) // A commit's date has whole seconds.
				w.Kops("prod", stage.Layout{Workers: 1})
			}
			w.Run("apply")

			w.Commit(c.subject, gittest.Files{Path("prod"): gittest.Gone})
			w.Run("apply").Expect(map[record.State]int{record.Held: 3}[c.want], c.want, "prod")
		})
	}
}

func TestANodeThatARevertTakesFromTheListIsHeld(t *testing.T) {
	w := New(t)
	prod := Declaration(w.Tagged("prod", stage.Layout{Workers: 2}))
	w.Write(withNodes(prod, "prod-worker-1", "prod-worker-2"))
	w.Run("apply")

	w.Commit(`Revert "List the second node"`, gittest.Files{Path("prod"): string(spec.Marshal(withNodes(prod, "prod-worker-1")))})
	w.Run("apply").expectHold("prod", record.HoldSlip)
}

func TestARemovalWhoseCommitSaysSomethingElseIsHeld(t *testing.T) {
	for subject, want := range map[string]record.State{
		"Remove staging": record.Held, "Move prod to live/": record.Held, "Remove prod, which staging replaces": record.Deleted, "Tidy up": record.Deleted,
		"chore(staging): scale up": record.Held, "Stop managing prod": record.Held, "Remove prod from unmoor": record.Held,
		"Remove prod\n\nIt has moved. Do not delete the cluster.": record.Held, "Remove prod, do not delete the servers": record.Held,
		"Remove prod (it keeps running)": record.Held, "Tidy up\n\n* Set onRemove: release for prod\n* Remove prod": record.Held,
		"Remove prod\n\nMoved to the platform repository.": record.Held, "DO NOT MERGE: try the plan": record.Held, "Remove prod; its volumes stay": record.Deleted,
		"Remove prod\n\nPlease do not\ndelete the cluster.": record.Held, "Remove staging now that prod is live": record.Held, "Remove all except prod": record.Held,
		"Remove prod\n\nThe cluster must stay.": record.Held, "Remove prod, but keep the servers": record.Held, "Remove prod from Git only": record.Held,
		"Move clusters/prod.yaml to eu/": record.Held, "chore: moved prod to eu/": record.Held, "chore(prod): move to eu/": record.Held, "chore(prod): retire": record.Deleted,
		"Remove prod\n\nIt is managed by Terraform now.": record.Held,
		"Decommission Lab US":                            record.Held, "Remove staging and prod": record.Deleted,
		"Handing prod over to the data team": record.Held, "prod: handover": record.Held, "Stopped managing prod": record.Held,
		"Transferring ownership of prod": record.Held, "No longer manage prod here": record.Held, "Handle prod's end": record.Deleted,
		"Merge branch 'staging'": record.Deleted, "Remove what was replaced by staging": record.Deleted,
	} {
		t.Run(subject, func(t *testing.T) {
			w := New(t)
			w.Declare(w.Kops("prod", stage.Layout{Workers: 1}), w.Kops("staging.example", stage.Layout{}), w.Kops("k8s.lab-us.example", stage.Layout{}))
			w.Run("apply")

			w.Commit(subject, gittest.Files{Path("prod"): gittest.Gone})
			w.Run("apply").Expect(map[record.State]int{record.Held: 3}[want], want, "prod")
		})
	}
}

func TestAClusterThatGoesWithTheOneThatItsCommitNamesIsHeld(t *testing.T) {
	for subject, want := range map[string]record.State{
		"Remove dev, no longer needed": record.Held, "chore(clusters): remove dev": record.Held, "Remove the old dev cluster": record.Held,
		"Tear down dev": record.Held, "dev: remove": record.Held, "Remove the dev clusters": record.Deleted, "Tidy up": record.Deleted,
	} {
		t.Run(subject, func(t *testing.T) {
			w := New(t)
			w.Declare(w.Kops("dev", stage.Layout{}), w.Kops("devtools", stage.Layout{}), w.Bystander())
			w.Run("apply")

			w.Commit(subject, gittest.Files{Path("dev"): gittest.Gone, Path("devtools"): gittest.Gone})
			code := map[record.State]int{record.Held: 3}[want]
			w.Run("apply").Expect(code, record.Deleted, "dev").Expect(code, want, "devtools")
		})
	}
}

func TestANodeIsHeldWhereItsCommitNamesOnlyAnother(t *testing.T) {
	for subject, held := range map[string]bool{"Remove edge-worker-3": true, "Retire worker-3": true, "Remove worker-2": false, "Scale edge down": false, "Stop managing the autoscaled workers": true} {
		t.Run(subject, func(t *testing.T) {
			w := New(t)
			edge := w.Tagged("edge", stage.Layout{Workers: 3})
			w.Write(withNodes(Declaration(edge), "edge-worker-1", "edge-worker-2", "edge-worker-3"))
			w.Run("apply")

			w.WriteAs(subject, withNodes(Declaration(edge), "edge-worker-1", "edge-worker-3"))
			if run := w.Run("apply"); held {
				run.expectHold("edge", record.HoldSlip)
			} else {
				w.ExpectGone(edge.Workers[1].Ref)
			}
		})
	}
}

func TestANodeThatGoesWithTheOneThatItsCommitNamesIsHeld(t *testing.T) {
	w := New(t)
	edge := w.Tagged("edge", stage.Layout{Workers: 4})
	w.Write(withNodes(Declaration(edge), "edge-worker-1", "edge-worker-2", "edge-worker-3", "edge-worker-4"))
	w.Run("apply")

	w.WriteAs("Remove edge-worker-2", withNodes(Declaration(edge), "edge-worker-1", "edge-worker-4"))
	w.Run("apply").expectHold("edge", record.HoldSlip)
	w.ExpectGone(edge.Workers[1].Ref)
	w.ExpectLeft(edge.Workers[2].Ref)
}

func TestTheSubjectOfAMergedCommitCounts(t *testing.T) {
	for subject, want := range map[string]record.State{"Remove staging": record.Held, "Move prod to live/": record.Held, "Remove prod": record.Deleted} {
		t.Run(subject, func(t *testing.T) {
			w := New(t)
			w.Declare(w.Kops("prod", stage.Layout{Workers: 1}), w.Kops("staging", stage.Layout{}))
			w.Run("apply")

			w.Checkout.Git("checkout", "-q", "-b", "topic")
			w.Checkout.Commit(subject, gittest.Files{Path("prod"): gittest.Gone})
			w.Checkout.Commit("Mention staging", gittest.Files{"README.md": "staging\n"})
			w.Checkout.Git("checkout", "-q", "main")
			w.Checkout.Git("merge", "-q", "--no-ff", "-m", "Merge pull request #12 from org/topic", "topic")
			w.Checkout.Git("push", "-q", "origin", "HEAD:main")
			w.Run("apply").Expect(map[record.State]int{record.Held: 3}[want], want, "prod")
		})
	}
}

func TestASubjectThatSparesDataHoldsARemovalThatWouldTakeIt(t *testing.T) {
	for subject, want := range map[string]record.State{
		"Remove prod; its volumes stay": record.Held, "Remove prod but keep its data": record.Held, "Remove prod with its volumes": record.Deleted,
	} {
		t.Run(subject, func(t *testing.T) {
			w := New(t)
			prod := Declaration(w.Kops("prod", stage.Layout{Workers: 1}))
			prod.Spec.OpenStack.Volumes = spec.Delete
			w.Write(prod, Declaration(w.Bystander()))
			w.Run("apply")

			w.Commit(subject, gittest.Files{Path("prod"): gittest.Gone})
			w.Run("apply").Expect(map[record.State]int{record.Held: 3}[want], want, "prod")
		})
	}
}
