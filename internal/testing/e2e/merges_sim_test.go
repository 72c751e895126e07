//go:build !lab

package e2e

import (
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// pullInto merges main into a commit on top of an old one and pushes that, as git pull does. It swaps the first parents.
func (d *drill) pullInto(old string) {
	d.t.Helper()
	d.Checkout.Git("reset", "--quiet", "--hard", old)
	d.Checkout.Commit("Take notes", gittest.Files{"notes.md": "Later.\n"})
	d.Checkout.Git("pull", "--quiet", "--no-rebase", "--no-edit", "origin", "main")
	d.Checkout.Git("push", "--quiet", "origin", "HEAD:main")
}

// branch pushes commits to the branch topic, and leaves main as it is.
func (d *drill) branch(commits ...gittest.Files) {
	d.t.Helper()
	d.Checkout.Git("switch", "--quiet", "--create", "topic")
	for _, files := range commits {
		d.Checkout.Commit("Work on it", files)
	}
	d.Checkout.Git("push", "--quiet", "origin", "topic")
	d.Checkout.Git("switch", "--quiet", "main")
}

func TestSwappedFirstParentsDropNoProtection(t *testing.T) {
	d := newDrill(t, "held", "released")
	prod := d.Kops("prod", stage.Small)
	prod.Claim("data", prod.Workers[0])
	before := d.State()
	old := d.Commit("Let the data go", gittest.Files{Path("prod"): strings.Replace(kopsFile("prod", ""), "kops}", "kops, volumes: delete}", 1)})
	d.Commit("Protect them", gittest.Files{
		Path("held"): kopsFile("held", spec.OnRemoveHold), Path("released"): kopsFile("released", spec.OnRemoveRelease), Path("prod"): kopsFile("prod", ""),
	})
	d.Remove("held", "released", "prod")
	d.pullInto(old)

	run := d.Run("apply").Expect(3, record.Deleted, "prod").Expect(3, record.Released, "released")
	d.tokensOf(run, "held", record.HoldProtected)
	d.ExpectRemoved(before, "prod")
}

func TestAReleaseCountsBesideABrokenFileAndOnAMergedBranch(t *testing.T) {
	d := newDrill(t, "beside", "merged")
	d.record()
	d.put(Path("bystander"), strings.Replace(kopsFile("bystander", ""), "provisioner", "provisoner", 1))
	d.put(Path("beside"), kopsFile("beside", spec.OnRemoveRelease))
	d.Remove("beside")
	d.put(Path("bystander"), kopsFile("bystander", ""))

	d.branch(gittest.Files{Path("merged"): kopsFile("merged", spec.OnRemoveRelease)}, gittest.Files{Path("merged"): gittest.Gone})
	d.Checkout.Git("merge", "--quiet", "--no-ff", "--no-commit", "topic")
	d.Commit("Merge", nil)

	d.Run("apply").Expect(0, record.Released, "beside", "merged")
	d.expectUntouched()
}

func TestAPreviewSaysWhatARebaseWouldAlsoDelete(t *testing.T) {
	d := newDrill(t, "prod")
	d.Kops("undeclared", stage.Layout{})
	d.branch(
		gittest.Files{Path("prod"): kopsFile("prod", spec.OnRemovePurge), Path("undeclared"): kopsFile("undeclared", "")},
		gittest.Files{Path("prod"): gittest.Gone, Path("undeclared"): gittest.Gone},
	)
	for _, format := range []string{"text", "markdown"} {
		d.expectSays(d.Run("plan", "--head", "topic", "-o", format), 0, "rebase", "is removed with its data", "undeclared", "squash the branch")
	}
}

func TestAVeryDeepFolderStopsNothing(t *testing.T) {
	d := newDrill(t, "prod")
	d.put(strings.Repeat("d/", 101)+"file", "deep")
	d.put("d", gittest.Gone)
	d.record()
	d.Remove("prod")
	d.expectDeletes("prod")
}
