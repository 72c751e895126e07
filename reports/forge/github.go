package forge

import (
	"context"
	"net/http"
	"strings"

	"github.com/google/go-github/v93/github"
)

type gitHub struct {
	client      *github.Client
	owner, name string
}

func newGitHub(client *http.Client, address, repo, token string) (api, error) {
	options := []github.ClientOptionsFunc{github.WithHTTPClient(client), github.WithURLs(&address, nil)}
	if token != "" {
		options = append(options, github.WithAuthToken(token))
	}
	c, err := github.NewClient(options...)
	owner, name, _ := strings.Cut(repo, "/")
	return gitHub{c, owner, name}, err
}

func (g gitHub) user(ctx context.Context) (string, error) {
	u, _, err := g.client.Users.Get(ctx, "")
	if forbidden(err) { // a workflow's or an app's token
		return "", nil
	}
	return u.GetLogin(), err
}

func (g gitHub) readRepo(ctx context.Context) error {
	_, _, err := g.client.Repositories.Get(ctx, g.owner, g.name)
	return err
}

func (g gitHub) comments(ctx context.Context, number int) ([]comment, error) {
	var all []comment
	options := &github.IssueListCommentsOptions{ListOptions: github.ListOptions{PerPage: pageSize}}
	err := each(g.client.Issues.ListCommentsIter(ctx, g.owner, g.name, number, options), func(c *github.IssueComment) {
		all = append(all, comment{c.GetID(), c.GetUser().GetLogin(), c.GetUser().GetType() == "Bot", c.GetBody()})
	})
	return all, err
}

func (g gitHub) addComment(ctx context.Context, number int, body string) (int64, error) {
	c, _, err := g.client.Issues.CreateComment(ctx, g.owner, g.name, number, github.IssueCommentRequest{Body: body})
	return c.GetID(), err
}

func (g gitHub) editComment(ctx context.Context, _ int, id int64, body string) error {
	_, _, err := g.client.Issues.UpdateComment(ctx, g.owner, g.name, id, github.IssueCommentRequest{Body: body})
	return err
}

func (g gitHub) status(ctx context.Context, commit, name string) (Status, error) {
	newestFirst := g.client.Repositories.ListStatusesIter(ctx, g.owner, g.name, commit, &github.ListOptions{PerPage: pageSize})
	s, err := first(newestFirst, func(s *github.RepoStatus) bool { return s.GetContext() == name })
	return verdict(name, s.GetState(), "failure", s.GetDescription()), err
}

func (g gitHub) setStatus(ctx context.Context, commit string, s Status) error {
	_, _, err := g.client.Repositories.CreateStatus(ctx, g.owner, g.name, commit,
		github.RepoStatus{State: new(s.state("failure")), Context: &s.Name, Description: &s.Description})
	return err
}

func (g gitHub) mergedBy(ctx context.Context, commit string) (Request, error) {
	pulls, _, err := g.client.PullRequests.ListPullRequestsWithCommit(ctx, g.owner, g.name, commit, &github.ListOptions{PerPage: pageSize})
	var found *github.PullRequest
	for _, p := range pulls {
		// The list has open requests too, and those of the repository that this one was forked from.
		base := p.GetBase().GetRepo().GetFullName()
		if p.MergedAt != nil && strings.EqualFold(base, g.owner+"/"+g.name) && (found == nil || p.GetMergeCommitSHA() == commit) {
			found = p
		}
	}
	return fromGitHub(found), err
}

func (g gitHub) people(ctx context.Context, number int) (People, error) {
	p, _, err := g.client.PullRequests.Get(ctx, g.owner, g.name, number)
	if err != nil {
		return People{}, err
	}
	var reviews []review
	err = each(g.client.PullRequests.ListReviewsIter(ctx, g.owner, g.name, number, &github.ListOptions{PerPage: pageSize}), func(r *github.PullRequestReview) {
		if state := r.GetState(); state != "COMMENTED" && state != "PENDING" {
			reviews = append(reviews, review{r.GetUser().GetLogin(), state == "APPROVED", r.GetSubmittedAt().Time})
		}
	})
	return People{p.GetUser().GetLogin(), p.GetMergedBy().GetLogin(), approvers(reviews, p.GetMergedAt().Time)}, err
}

func (g gitHub) latestFrom(ctx context.Context, branch string, openOnly bool) (Request, error) {
	options := &github.PullRequestListOptions{State: "all", Head: g.owner + ":" + branch, Sort: "created", Direction: "desc"}
	if openOnly {
		options.State = "open"
	}
	p, err := first(g.client.PullRequests.ListIter(ctx, g.owner, g.name, options), func(p *github.PullRequest) bool {
		return p.GetHead().GetRef() == branch && p.GetHead().GetRepo().GetID() == p.GetBase().GetRepo().GetID()
	})
	return fromGitHub(p), err
}

func (g gitHub) open(ctx context.Context, from, into, title, body string) (Request, error) {
	p, _, err := g.client.PullRequests.Create(ctx, g.owner, g.name, github.CreatePullRequest{Head: from, Base: into, Title: &title, Body: &body})
	return fromGitHub(p), err
}

func (g gitHub) edit(ctx context.Context, r Request) error {
	change := &github.PullRequest{Title: &r.Title, Body: &r.Body}
	if !r.Open {
		change.State = new("closed")
	}
	_, _, err := g.client.PullRequests.Edit(ctx, g.owner, g.name, r.Number, change)
	return err
}

func fromGitHub(p *github.PullRequest) Request {
	return Request{Number: p.GetNumber(), URL: p.GetHTMLURL(), Title: p.GetTitle(), Body: p.GetBody(), Open: p.GetState() == "open"}
}
