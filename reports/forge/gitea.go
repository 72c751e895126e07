package forge

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"slices"
	"strings"
	"time"

	"code.gitea.io/sdk/gitea"
)

// actionsUserID is the built-in account of Gitea's and Forgejo's workflows.
const actionsUserID = -2

type giteaAPI struct {
	http           *http.Client
	address, token string
	owner, name    string
}

func newGitea(client *http.Client, address, repo, token string) api {
	owner, name, _ := strings.Cut(repo, "/")
	return giteaAPI{client, address, token, owner, name}
}

// with returns a client for one call, because the SDK keeps the context in the client.
func (g giteaAPI) with(ctx context.Context) *gitea.Client {
	// Only the version check can fail, and it is off: Forgejo numbers its versions differently.
	c, _ := gitea.NewClient(g.address, gitea.SetHTTPClient(g.http), gitea.SetToken(g.token), gitea.SetContext(ctx), gitea.SetGiteaVersion(""))
	return c
}

// giteaPages joins the pages of a listing, which the SDK does not do.
func giteaPages[T any](list func(gitea.ListOptions) ([]*T, *gitea.Response, error)) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		for page := 1; page != 0; {
			items, resp, err := list(gitea.ListOptions{Page: page, PageSize: 50})
			if err != nil {
				yield(nil, err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			if page = resp.NextPage; len(items) == 0 {
				return
			}
		}
	}
}

func (g giteaAPI) user(ctx context.Context) (string, error) {
	u, _, err := g.with(ctx).GetMyUserInfo()
	switch {
	// A person's token that lacks read:user is no bot: it would never find its own comment.
	case forbidden(err) && !strings.Contains(err.Error(), "scope"):
		return "", nil
	case err != nil:
		return "", err
	}
	return u.UserName, nil
}

func (g giteaAPI) readRepo(ctx context.Context) error {
	_, _, err := g.with(ctx).GetRepo(g.owner, g.name)
	return err
}

func (g giteaAPI) comments(ctx context.Context, number int) ([]comment, error) {
	// This route is not paged.
	listed, _, err := g.with(ctx).ListIssueComments(g.owner, g.name, int64(number), gitea.ListIssueCommentOptions{ListOptions: gitea.ListOptions{Page: -1}})
	var all []comment
	for _, c := range listed {
		if c.Poster != nil {
			all = append(all, comment{c.ID, c.Poster.UserName, c.Poster.ID == actionsUserID, c.Body})
		}
	}
	return all, err
}

func (g giteaAPI) addComment(ctx context.Context, number int, body string) (int64, error) {
	c, _, err := g.with(ctx).CreateIssueComment(g.owner, g.name, int64(number), gitea.CreateIssueCommentOption{Body: body})
	if err != nil {
		return 0, err
	}
	return c.ID, nil
}

func (g giteaAPI) editComment(ctx context.Context, _ int, id int64, body string) error {
	_, _, err := g.with(ctx).EditIssueComment(g.owner, g.name, id, gitea.EditIssueCommentOption{Body: body})
	return err
}

func (g giteaAPI) status(ctx context.Context, commit, name string) (Status, error) {
	// The order of statuses set within one second is not defined.
	latest := &gitea.Status{}
	err := each(giteaPages(func(page gitea.ListOptions) ([]*gitea.Status, *gitea.Response, error) {
		return g.with(ctx).ListStatuses(g.owner, g.name, commit, gitea.ListStatusesOption{ListOptions: page})
	}), func(s *gitea.Status) {
		if s.Context == name && s.ID > latest.ID {
			latest = s
		}
	})
	return verdict(name, string(latest.State), "failure", latest.Description), err
}

func (g giteaAPI) setStatus(ctx context.Context, commit string, s Status) error {
	_, _, err := g.with(ctx).CreateStatus(g.owner, g.name, commit,
		gitea.CreateStatusOption{State: gitea.StatusState(s.state("failure")), Context: s.Name, Description: s.Description})
	return err
}

func (g giteaAPI) pulls(ctx context.Context, state gitea.StateType, order string) iter.Seq2[*gitea.PullRequest, error] {
	return giteaPages(func(page gitea.ListOptions) ([]*gitea.PullRequest, *gitea.Response, error) {
		return g.with(ctx).ListRepoPullRequests(g.owner, g.name, gitea.ListPullRequestsOptions{ListOptions: page, State: state, Sort: order})
	})
}

func (g giteaAPI) mergedBy(ctx context.Context, commit string) (Request, error) {
	p, _, err := g.with(ctx).GetCommitPullRequest(g.owner, g.name, commit)
	if errors.Is(err, ErrNotFound) {
		p, err = g.rebasedBy(ctx, commit)
	}
	return fromGitea(p), err
}

// rebasedBy finds the request of a commit that was not the last of a rebase or a
// fast-forward, which is the only one that Gitea records. A rebase changes a
// commit's hash but keeps its author, its date and its message.
func (g giteaAPI) rebasedBy(ctx context.Context, hash string) (*gitea.PullRequest, error) {
	commit, _, err := g.with(ctx).GetSingleCommit(g.owner, g.name, hash)
	if err != nil {
		return nil, err
	}
	since := commit.Created.Add(-time.Minute)
	var merged []*gitea.PullRequest
	if _, err := first(g.pulls(ctx, gitea.StateClosed, "recentupdate"), func(p *gitea.PullRequest) bool {
		if p.Merged != nil && p.Merged.After(since) {
			merged = append(merged, p)
		}
		return p.Updated != nil && p.Updated.Before(since)
	}); err != nil {
		return nil, err
	}
	slices.SortFunc(merged, func(a, b *gitea.PullRequest) int { return a.Merged.Compare(*b.Merged) })
	const candidates = 20 // each costs a request, and a rebase is merged the moment it is made
	for _, p := range merged[:min(len(merged), candidates)] {
		original, err := first(giteaPages(func(page gitea.ListOptions) ([]*gitea.Commit, *gitea.Response, error) {
			return g.with(ctx).ListPullRequestCommits(g.owner, g.name, p.Index, gitea.ListPullRequestCommitsOptions{ListOptions: page})
		}), func(c *gitea.Commit) bool { return sameWork(c.RepoCommit, commit.RepoCommit) })
		if err != nil || original != nil {
			return p, err
		}
	}
	return nil, nil
}

func sameWork(a, b *gitea.RepoCommit) bool {
	return a != nil && b != nil && a.Author != nil && b.Author != nil && *a.Author == *b.Author && a.Message == b.Message
}

func (g giteaAPI) people(ctx context.Context, number int) (People, error) {
	p, _, err := g.with(ctx).GetPullRequest(g.owner, g.name, int64(number))
	if err != nil || p.Merged == nil {
		return People{}, err
	}
	var reviews []review
	err = each(giteaPages(func(page gitea.ListOptions) ([]*gitea.PullReview, *gitea.Response, error) {
		return g.with(ctx).ListPullReviews(g.owner, g.name, p.Index, gitea.ListPullReviewsOptions{ListOptions: page})
	}), func(r *gitea.PullReview) {
		if r.State == gitea.ReviewStateApproved || r.State == gitea.ReviewStateRequestChanges {
			reviews = append(reviews, review{giteaLogin(r.Reviewer), r.State == gitea.ReviewStateApproved && !r.Dismissed, r.Submitted})
		}
	})
	return People{giteaLogin(p.Poster), giteaLogin(p.MergedBy), approvers(reviews, *p.Merged)}, err
}

func giteaLogin(u *gitea.User) string {
	if u == nil {
		return ""
	}
	return u.UserName
}

func (g giteaAPI) latestFrom(ctx context.Context, branch string, openOnly bool) (Request, error) {
	state := gitea.StateAll
	if openOnly {
		state = gitea.StateOpen
	}
	// The head's label outlives its branch; its ref does not.
	p, err := first(g.pulls(ctx, state, ""), func(p *gitea.PullRequest) bool {
		return p.Head != nil && p.Base != nil && p.Head.Name == branch && p.Head.RepoID == p.Base.RepoID
	})
	return fromGitea(p), err
}

func (g giteaAPI) open(ctx context.Context, from, into, title, body string) (Request, error) {
	p, _, err := g.with(ctx).CreatePullRequest(g.owner, g.name, gitea.CreatePullRequestOption{Head: from, Base: into, Title: title, Body: body})
	return fromGitea(p), err
}

func (g giteaAPI) edit(ctx context.Context, r Request) error {
	change := gitea.EditPullRequestOption{Title: r.Title, Body: &r.Body}
	if !r.Open {
		change.State = new(gitea.StateClosed)
	}
	_, _, err := g.with(ctx).EditPullRequest(g.owner, g.name, int64(r.Number), change)
	return err
}

func fromGitea(p *gitea.PullRequest) Request {
	if p == nil {
		return Request{}
	}
	return Request{Number: int(p.Index), URL: p.HTMLURL, Title: p.Title, Body: p.Body, Open: p.State == gitea.StateOpen}
}
