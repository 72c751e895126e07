//go:build lab

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"code.gitea.io/sdk/gitea"
)

type giteaDesk struct {
	*World
	api        *gitea.Client
	user, repo string
}

func newGiteaDesk(w *World) giteaDesk {
	w.Env["UNMOOR_FORGE"] = "gitea"
	return giteaDesk{w, w.Gitea.API, w.Gitea.Owner, w.Gitea.Name}
}

func (d giteaDesk) open(branch string) (number int) {
	d.Eventually("Gitea knows the branch", func() bool {
		request, _, err := d.api.CreatePullRequest(d.user, d.repo, gitea.CreatePullRequestOption{Head: branch, Base: "main", Title: branch})
		if err == nil {
			number = int(request.Index)
		}
		return err == nil
	})
	return number
}

func (d giteaDesk) pushed(request int) {
	head := d.Checkout.Git("rev-parse", "HEAD")
	d.Eventually("the request has the push", func() bool {
		return strings.HasPrefix(d.Checkout.Git("ls-remote", "origin", fmt.Sprintf("refs/pull/%d/head", request)), head)
	})
}

func (d giteaDesk) merge(request int) {
	d.Eventually("Gitea merges", func() bool {
		merged, _, _ := d.api.MergePullRequest(d.user, d.repo, int64(request), gitea.MergePullRequestOption{Style: gitea.MergeStyleSquash})
		return merged
	})
	d.Checkout.Git("checkout", "--quiet", "main")
	d.Checkout.Git("pull", "--quiet", "--ff-only", "origin", "main")
}

func (d giteaDesk) comments(request int) (remarks []remark) {
	comments, _, err := d.api.ListIssueComments(d.user, d.repo, int64(request), gitea.ListIssueCommentOptions{})
	d.check(err)
	for _, c := range comments {
		remarks = append(remarks, remark{c.Body, fmt.Sprint(c.ID, c.Updated)})
	}
	return remarks
}

func (d giteaDesk) status(commit string) string {
	status, _, err := d.api.GetCombinedStatus(d.user, d.repo, commit)
	d.check(err)
	return string(status.State)
}

func (d giteaDesk) descriptions() (bodies []string) {
	requests, _, err := d.api.ListRepoPullRequests(d.user, d.repo, gitea.ListPullRequestsOptions{State: gitea.StateAll, Sort: "oldest"})
	d.check(err)
	for _, r := range requests {
		bodies = append(bodies, r.Body)
	}
	return bodies
}

func TestOnGiteaARequestGetsOnePlanAndOneOutcome(t *testing.T) {
	w := New(t)
	reviewARemoval(t, w, newGiteaDesk(w), func(request string) []string { return []string{"plan", "--pr", request} })
}

func TestOnGiteaServeRemovesAClusterAndProposesTheOrphans(t *testing.T) {
	w := New(t)
	serveAndPropose(t, w, newGiteaDesk(w))
}
