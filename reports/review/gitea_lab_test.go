//go:build lab

package review

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"code.gitea.io/sdk/gitea"
	"k8s.io/apimachinery/pkg/util/wait"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports/forge"
)

// hosted is a new repository on a real Gitea, with a working copy.
type hosted struct {
	checkout
	lab.Repository
	forge *forge.Forge
}

func newHosted(t *testing.T) hosted {
	remote, err := lab.NewRepository(t.Context(), "review")
	check(t, err)
	l := hosted{checkout: newCheckout(t), Repository: remote}
	l.forge, err = forge.Detect(forge.Options{Kind: "gitea", RepoURL: l.URL, Token: l.Token}, noEnv)
	check(t, err)
	l.git("remote", "add", "origin", strings.Replace(l.URL, "://", "://"+url.UserPassword(l.Owner, l.Token).String()+"@", 1))
	l.commit("unmoor.yaml", "spec:\r\n  approve: [spent] # why\r\n")
	l.git("push", "-q", "origin", "main")
	eventually(t, func() bool { r, _, err := l.API.GetRepo(l.Owner, l.Name); return err == nil && !r.Empty })
	return l
}

// eventually waits for Gitea's background queues.
func eventually(t *testing.T, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(500 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("Gitea did not get there")
		}
	}
}

func (l hosted) merge(number int, style gitea.MergeStyle) {
	eventually(l.t, func() bool {
		merged, _, _ := l.API.MergePullRequest(l.Owner, l.Name, int64(number), gitea.MergePullRequestOption{Style: style})
		return merged
	})
	l.git("checkout", "-q", "main")
	l.git("pull", "-q", "--ff-only", "origin", "main")
}

func (l hosted) comments(number int) []*gitea.Comment {
	comments, _, err := l.API.ListIssueComments(l.Owner, l.Name, int64(number), gitea.ListIssueCommentOptions{})
	check(l.t, err)
	return comments
}

func TestOnGiteaThePlanAndTheOutcomeReachTheRequest(t *testing.T) {
	l := newHosted(t)
	if account, err := l.forge.Check(t.Context()); err != nil || account != l.Owner {
		t.Fatalf("got %q, %v", account, err)
	}
	for _, style := range []gitea.MergeStyle{gitea.MergeStyleMerge, gitea.MergeStyleSquash, gitea.MergeStyleRebase} {
		name := string(style)
		l.git("checkout", "-qb", name)
		l.commit(name, "the removal")
		head := l.commit(name+"-more", "a later commit")
		l.git("checkout", "-q", "main")
		direct := l.commit(name+"-direct", "main moves on")
		l.git("push", "-q", "origin", "main", name)
		var request forge.Request
		eventually(t, func() bool {
			request, _ = l.forge.OpenRequest(t.Context(), name, "main", "Remove "+name, "")
			return request.Number != 0
		})
		l.forge.Number = request.Number

		r := removal(name, record.Waiting)
		for _, p := range []Preview{hostilePreview(), removing(r), removing(r)} {
			p.Head = head
			check(t, p.Post(t.Context(), l.forge, noEnv, quiet))
		}
		statuses, _, err := l.API.ListStatuses(l.Owner, l.Name, head, gitea.ListStatusesOption{})
		if n := len(l.comments(request.Number)); err != nil || n != 1 || len(statuses) != 2 {
			t.Fatalf("%s: %d comments and %d statuses, want 1 and 2: %v", style, n, len(statuses), err)
		}

		l.merge(request.Number, style)
		commit := l.git("log", "--first-parent", "-1", "--format=%H", "--", name)
		for range 2 { // as if the first pass's note had been lost
			changed, err := Outcomes{Forge: l.forge, Fleet: "east"}.Post(t.Context(), []record.Removal{finished(removal("a", ""), direct), finished(r, commit)})
			if err != nil || len(changed) != 2 || changed[0].Request.Number != 0 || changed[1].Request.Number != request.Number {
				t.Fatalf("%s: got %+v, %v", style, changed, err)
			}
		}
		comments := l.comments(request.Number)
		if len(comments) != 2 {
			t.Fatalf("%s: %d comments, want the plan and the outcome", style, len(comments))
		}
		contains(t, comments[1].Body, "is deleted", "These are the resources and actions of the reviewed plan")
	}

	t.Run("hostile names are rendered as code", func(t *testing.T) {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, strings.TrimSuffix(l.URL, "/"+l.Owner+"/"+l.Name+".git")+"/api/v1/markdown/raw", strings.NewReader(hostilePreview().Markdown()))
		check(t, err)
		req.Header.Set("Authorization", "token "+l.Token)
		resp, err := (&http.Client{Timeout: time.Minute}).Do(req)
		check(t, err)
		defer func() { _ = resp.Body.Close() }()
		html, err := io.ReadAll(resp.Body)
		check(t, err)
		contains(t, string(html), "@everyone", "<details>")
		outside := regexp.MustCompile(`(?s)<code.*?</code>`).ReplaceAllString(string(html), "")
		if found := regexp.MustCompile(`<a |<img|@everyone|evil|/close`).FindString(outside); found != "" || strings.Count(outside, "</details>") != 1 {
			t.Errorf("%q is outside code in:\n%s", found, html)
		}
	})
}

func TestOnGiteaAProposalIsUpdatedRefusedAndMerged(t *testing.T) {
	l := newHosted(t)
	repo, err := git.Open(t.Context(), git.Options{URL: l.URL, Token: l.Token, CacheDir: t.TempDir()})
	check(t, err)
	defer repo.Close()
	submit := func(want int, leftovers ...int) {
		t.Helper()
		p := Proposal{Forge: l.forge, Repo: repo, Branch: "main", Path: "unmoor.yaml"}
		if got, err := p.Submit(t.Context(), found(l.git("rev-parse", "main"), leftovers...)); err != nil || got.Number != want {
			t.Fatalf("for %v: got request %d, %v, want %d", leftovers, got.Number, err, want)
		}
	}
	submit(1, 1)
	l.commit("other", "main moves on")
	l.git("push", "-q", "origin", "main")
	submit(1, 1, 2)
	// Some time after a branch is deleted, Gitea closes whatever request is then open from it.
	l.git("push", "-q", "origin", ":"+proposalBranch)
	check(t, wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) {
		request, _, err := l.API.GetPullRequest(l.Owner, l.Name, 1)
		return err == nil && request.State == gitea.StateClosed, err
	}))
	submit(0, 1, 2)
	submit(2, 1, 2, 3)
	submit(0, 1, 2)
	submit(3, 1, 2, 3)
	l.merge(3, gitea.MergeStyleMerge)
	contains(t, l.git("show", "main:unmoor.yaml"), "spec:\r\n  approve: [\"token-3\"] # why")
	submit(0, 1, 2, 3)
}
