package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
)

// startFromNothing leaves the checkout with no file and no commit, and has later runs work in it.
// The remote keeps its one commit until the checkout's first replaces it.
func (w *World) startFromNothing() {
	w.Checkout.Git("update-ref", "-d", "HEAD")
	w.Checkout.Git("rm", "-r", "--force", "--quiet", ".")
	w.Dir = w.Checkout.Dir
	delete(w.Env, "UNMOOR_REPO")
}

func (w *World) pushAll(subject string) {
	w.Checkout.Commit(subject, nil)
	w.Checkout.Git("push", "--quiet", "--force", "origin", "HEAD")
}

func (w *World) checkedOut(name string) string {
	w.t.Helper()
	text, err := os.ReadFile(filepath.Join(w.Checkout.Dir, name))
	w.check(err)
	return string(text)
}

func (w *World) editByHand(name, old, replacement string) {
	w.t.Helper()
	text := w.checkedOut(name)
	if !strings.Contains(text, old) {
		w.t.Fatalf("%s has no %q:\n%s", name, old, text)
	}
	w.Checkout.Write(gittest.Files{name: strings.Replace(text, old, replacement, 1)})
}

// proposeRemoval pushes a branch that deletes a cluster's file and lets the fleet act at once.
func (w *World) proposeRemoval(branch, cluster string) {
	w.Checkout.Git("checkout", "--quiet", "-b", branch)
	w.Checkout.Git("rm", "--quiet", Path(cluster))
	w.editByHand("unmoor.yaml", "suspend: true", "suspend: false")
	w.editByHand("unmoor.yaml", "gracePeriod: 1h", "gracePeriod: 0s")
	w.pushAll("Remove " + cluster)
}

// prints checks the exit code, and that the output has each of the texts.
func (r Result) prints(code int, texts ...string) Result {
	t := r.world.t
	t.Helper()
	if r.Code != code {
		t.Errorf("exit code %d, want %d\n%s", r.Code, code, r.Stdout)
	}
	for _, text := range texts {
		if !strings.Contains(r.Stdout+r.Stderr, text) {
			t.Errorf("the output lacks %q:\n%s%s", text, r.Stdout, r.Stderr)
		}
	}
	return r
}

// The README's five steps.
func TestTheFirstRemovalWorksWithOneCluster(t *testing.T) {
	w := New(t)
	w.Kops("only", stage.Layout{Workers: 1})
	before := w.State()
	w.startFromNothing()
	forge := newTrialForge(w)

	w.Run("init").prints(0, "created  unmoor.yaml")
	w.Run("import", "--cloud", CloudName).prints(0, "Declared 1 cluster")
	w.editByHand(Path("only"), "onRemove: hold", "onRemove: delete")
	w.pushAll("Declare the cluster")
	w.editByHand("unmoor.yaml", "allowEmpty: false", "allowEmpty: true")
	w.proposeRemoval("remove-only", "only")
	expectWords(t, "the comment", forge.review("remove-only"), "deleted by the first pass after the merge")
	forge.merge()
	w.Run("apply").Expect(0, record.Deleted, "only")
	w.ExpectRemoved(before, "only")
}

func TestFiveCommandsLeadFromAnEmptyFolderToAReviewedRemoval(t *testing.T) {
	w := New(t)
	var old *stage.Cluster
	stage.Together(
		func() {
			old = w.Magnum("analytics", stage.Layout{})
			old.Service(stage.Service{Name: "web"})
		},
		func() { w.Kops("prod.example", stage.Layout{Workers: 1}) })
	before := w.State()
	w.startFromNothing()
	forge := newTrialForge(w)

	w.Run("init").prints(0, "created  unmoor.yaml")
	w.Run("import", "--cloud", CloudName).prints(0, "created  "+Path("analytics"), "created  "+Path("prod.example"), "Declared 2 clusters")
	w.editByHand(Path("analytics"), "onRemove: hold", "onRemove: delete")
	w.pushAll("Declare the clusters")
	w.Run("doctor").prints(0, "Found live, as declared: 2 of 2.", " 0 failed")

	w.proposeRemoval("remove-analytics", "analytics")
	comment := forge.review("remove-analytics")
	for _, want := range []string{"Removes 1 cluster", "deleted by the first pass after the merge", old.Root.ID} {
		if !strings.Contains(comment, want) {
			t.Errorf("the comment lacks %q:\n%s", want, comment)
		}
	}
	if writes := w.Writes(); len(writes) > 0 {
		t.Errorf("before the merge there were the requests %v, want none", writes)
	}

	forge.merge()
	run := w.Run("apply").Expect(0, record.Deleted, "analytics").Expect(0, record.Declared, "prod.example")
	w.ExpectRemoved(before, "analytics")
	if len(run.Report.Findings) > 0 {
		t.Errorf("findings: %+v, want none", run.Report.Findings)
	}
	if !strings.Contains(w.Reports().Text(".html"), old.Root.ID) {
		t.Error("the site does not list the Magnum cluster")
	}
	forge.expectOutcome()
}
