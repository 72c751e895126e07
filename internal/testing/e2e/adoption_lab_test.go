//go:build lab

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"code.gitea.io/sdk/gitea"

	"unmoor.dev/unmoor/internal/testing/stage"
)

// trialForge is a real pull request.
type trialForge struct {
	*World
	api         *gitea.Client
	owner, repo string
	number      int64
}

func newTrialForge(w *World) *trialForge {
	w.Env["UNMOOR_FORGE"] = "gitea"
	return &trialForge{World: w, api: w.Gitea.API, owner: w.Gitea.Owner, repo: w.Gitea.Name}
}

func (f *trialForge) review(branch string) string {
	f.Eventually("Gitea opens the request", func() bool {
		request, _, err := f.api.CreatePullRequest(f.owner, f.repo, gitea.CreatePullRequestOption{Head: branch, Base: "main", Title: branch})
		if err == nil {
			f.number = request.Index
		}
		return err == nil
	})
	f.Run("plan", "--pr", strconv.FormatInt(f.number, 10)).prints(0)
	return f.lastComment(1)
}

func (f *trialForge) merge() {
	f.Eventually("Gitea merges the request", func() bool {
		merged, _, _ := f.api.MergePullRequest(f.owner, f.repo, f.number, gitea.MergePullRequestOption{Style: gitea.MergeStyleMerge})
		return merged
	})
}

func (f *trialForge) expectOutcome() {
	if outcome := f.lastComment(2); !strings.Contains(outcome, "is deleted") {
		f.t.Errorf("the outcome does not say that it is deleted:\n%s", outcome)
	}
}

func (f *trialForge) lastComment(of int) string {
	comments, _, err := f.api.ListIssueComments(f.owner, f.repo, f.number, gitea.ListIssueCommentOptions{})
	if f.check(err); len(comments) != of {
		f.t.Fatalf("the request has %d comments, want %d", len(comments), of)
	}
	return comments[of-1].Body
}

func TestTheArchiveWorksWithNoOtherProgram(t *testing.T) {
	w := New(t)
	dist, unpacked := t.TempDir(), t.TempDir()
	run := func(dir string, env []string, program string, args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Env = dir, env
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s %v: %v\n%s", program, args, err, out)
		}
		return string(out)
	}
	run(filepath.Join("..", "..", ".."), os.Environ(), "make", "dist", "DIST="+dist, "VERSION=v0.0.0-test", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
	run(dist, os.Environ(), "sha256sum", "--check", "checksums.txt")
	run(unpacked, os.Environ(), "tar", "-xzf", filepath.Join(dist, "unmoor_v0.0.0-test_"+runtime.GOOS+"_"+runtime.GOARCH+".tar.gz"))

	env := []string{"PATH=" + unpacked}
	for name, value := range w.Env {
		env = append(env, name+"="+value)
	}
	unmoor := func(want string, args ...string) {
		t.Helper()
		if out := run(unpacked, env, filepath.Join(unpacked, "unmoor"), args...); !strings.Contains(out, want) {
			t.Errorf("unmoor %v does not say %q:\n%s", args, want, out)
		}
	}
	unmoor("v0.0.0-test", "version")
	unmoor("nothing else has changed", "demo", t.TempDir())

	w.Declare(w.Kops("prod.example", stage.Layout{Workers: 1}), w.Bystander())
	before := w.State()
	w.Remove("prod.example")
	unmoor("1 removal: 1 deleted", "apply")
	w.ExpectRemoved(before, "prod.example")
}
