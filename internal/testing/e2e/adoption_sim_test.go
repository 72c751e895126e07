//go:build !lab

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
)

// trialForge is no forge: the comment is printed, and Git merges.
type trialForge struct{ *World }

func newTrialForge(w *World) trialForge { return trialForge{w} }

func (f trialForge) review(branch string) string {
	return f.Run("plan", "--head", branch, "-o", "markdown").prints(0).Stdout
}

func (f trialForge) merge() { f.Checkout.Git("push", "--quiet", "origin", "HEAD:main") }

func (trialForge) expectOutcome() {}

func TestCommittedProtectionIsLiftedByAPassInBetweenOrByTheToken(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"pass", "token"} {
		t.Run(way, func(t *testing.T) {
			w := New(t)
			w.Kops("old.example", stage.Layout{Workers: 1})
			w.Kops("prod.example", stage.Layout{Workers: 1})
			before := w.State()
			w.startFromNothing()
			forge := newTrialForge(w)
			w.Run("init").prints(0)
			w.Run("import", "--cloud", CloudName).prints(0)
			w.pushAll("Declare the clusters")
			w.editByHand(Path("old.example"), "onRemove: hold", "onRemove: delete")
			w.pushAll("Lift the protection")
			if way == "pass" {
				w.Run("apply").Expect(0, record.Declared, "old.example")
			}

			w.proposeRemoval("remove", "old.example")
			token := regexp.MustCompile(`protected-[0-9a-f]+`).FindString(forge.review("remove"))
			if held := token != ""; held != (way == "token") {
				t.Fatalf("the comment's token is %q", token)
			} else if held {
				w.editByHand("unmoor.yaml", "spec:\n", "spec:\n  approve: ["+token+"]\n")
				w.pushAll("Approve")
			}
			forge.merge()
			w.Run("apply").Expect(0, record.Deleted, "old.example")
			w.ExpectRemoved(before, "old.example")
		})
	}
}

func TestInitWritesAValidSuspendedFleetAndOverwritesNothing(t *testing.T) {
	w := New(t)
	w.startFromNothing()
	w.Checkout.Git("remote", "set-url", "origin", "git@gitlab.com:platform/fleet.git")
	w.Checkout.Git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk")
	const pipeline = "build: {script: [make]}\n"
	w.Checkout.Write(gittest.Files{".gitlab-ci.yml": pipeline, "docs/index.md": "Ours"})
	w.Dir = filepath.Join(w.Dir, "docs")

	w.Run("init", "--dir", "../outside").prints(2, "--dir is a folder inside")
	w.Run("init", "--name", "two words").prints(2, "try two-words")
	w.Run("init", "--forge", "sourcehut").prints(2, "unknown forge")
	w.Run("init", "--dir", "fleets/east").prints(0, "created  fleets/east/unmoor.yaml", ".gitlab-ci.yml has other jobs")
	workflow := w.checkedOut("fleets/east/.unmoor/gitlab-workflow.yaml")
	if w.checkedOut(".gitlab-ci.yml") != pipeline || !strings.Contains(workflow, `UNMOOR_BRANCH: "trunk"`) || !strings.Contains(workflow, `UNMOOR_DIR: "fleets/east"`) {
		t.Errorf("the pipeline was changed, or the workflow is not this fleet's:\n%s", workflow)
	}
	if w.checkedOut("fleets/east/.unmoor/schema.json") != w.Run("schema").Stdout {
		t.Error("the copy of the schema is not what unmoor schema prints")
	}

	// Even where paths takes in everything, neither the schema nor a workflow is a cluster or a mistake.
	w.Dir = w.Checkout.Dir
	w.Run("init", "--forge", "github", "--name", "top").prints(0, "created  .github/workflows/unmoor.yaml")
	w.Checkout.Write(gittest.Files{"fleets/east/unmoor.yaml": gittest.Gone})
	w.editByHand("unmoor.yaml", "spec:\n", "spec:\n  paths: [.]\n")
	if run := w.Run("validate").prints(0, "Fleet top is valid, with 0 clusters."); run.Stderr != "" {
		t.Errorf("warnings: %s", run.Stderr)
	}
	w.Checkout.Commit("Start", nil)
	w.Run("init", "--forge", "github").prints(0, "kept     unmoor.yaml", "kept     .github/workflows/unmoor.yaml")
	w.expectCleanCheckout()

	w.editByHand("unmoor.yaml", "suspend:", "suspended:")
	w.Run("validate", "--output=json").prints(2, `"file": "unmoor.yaml"`, `"warnings": []`)
}

func (w *World) expectCleanCheckout() {
	w.t.Helper()
	if changed := w.Checkout.Git("status", "--porcelain"); changed != "" {
		w.t.Errorf("files have changed:\n%s", changed)
	}
}

func TestTheDemoIgnoresTheUsersSettings(t *testing.T) {
	w := New(t)
	missing := filepath.Join(w.Dir, "missing")
	for name, value := range map[string]string{
		"UNMOOR_OUTPUT": "json", "UNMOOR_LOG_FORMAT": "wrong", "UNMOOR_DIR": "elsewhere", "UNMOOR_REPORTS_REPO": w.RepoURL, "UNMOOR_FORGE": "github",
		"OS_CLIENT_SECURE_FILE": missing, "OS_CACERT": missing, "OS_CLOUD": CloudName, "HTTP_PROXY": w.SimCloud.URL(), "HTTPS_PROXY": w.SimCloud.URL(),
		"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": missing,
	} {
		w.Env[name] = value
	}
	requests := func() int { return len(w.SimCloud.Requests()) + len(w.SimHub.Requests()) + w.GitServer.Requests() }
	before := requests()
	run := w.Run("demo", "out").prints(0, "DUE prod.example", "### unmoor plan for `demo`", "1 removal: 1 deleted", "nothing else has changed")
	if n := requests() - before; n > 0 || strings.Contains(run.Stdout+run.Stderr, "\x1b") {
		t.Errorf("the demo made %d requests of the user's systems, or sent escapes down a pipe", n)
	}
	for _, name := range []string{"site/index.html", "comment.md", "fleet/clusters/analytics.yaml"} {
		if _, err := os.Stat(filepath.Join(w.Dir, "out", name)); err != nil {
			t.Error(err)
		}
	}
	if _, err := os.Stat(missing); err == nil {
		t.Error("the demo wrote the CI job's summary")
	}
	w.Run("demo", "out").prints(2, "is not empty")
}
