package forge

import (
	"context"
	"log/slog"
	"net/http"
	"slices"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"
)

type gitLab struct {
	client   *gitlab.Client
	project  string
	pipeline pipeline
}

func newGitLab(client *http.Client, address, repo, token string, p pipeline) (api, error) {
	c, err := gitlab.NewClient(token, gitlab.WithBaseURL(address), gitlab.WithHTTPClient(client),
		gitlab.WithoutRetries(), gitlab.WithURLWarningLogger(slog.New(slog.DiscardHandler)))
	return gitLab{c, repo, p}, err
}

func (g gitLab) user(ctx context.Context) (string, error) {
	u, _, err := g.client.Users.CurrentUser(gitlab.WithContext(ctx))
	if err != nil {
		return "", err
	}
	return u.Username, nil
}

func (g gitLab) readRepo(ctx context.Context) error {
	_, _, err := g.client.Projects.GetProject(g.project, nil, gitlab.WithContext(ctx))
	return err
}

func (g gitLab) comments(ctx context.Context, number int) ([]comment, error) {
	options := &gitlab.ListMergeRequestNotesOptions{ListOptions: gitlab.ListOptions{PerPage: pageSize}, Sort: new("asc")}
	notes := gitlab.Scan2(func(page gitlab.PaginationOptionFunc) ([]*gitlab.Note, *gitlab.Response, error) {
		return g.client.Notes.ListMergeRequestNotes(g.project, int64(number), options, page, gitlab.WithContext(ctx))
	})
	var all []comment
	err := each(notes, func(n *gitlab.Note) {
		if !n.System {
			all = append(all, comment{id: n.ID, author: n.Author.Username, body: n.Body})
		}
	})
	return all, err
}

func (g gitLab) addComment(ctx context.Context, number int, body string) (int64, error) {
	n, _, err := g.client.Notes.CreateMergeRequestNote(g.project, int64(number),
		&gitlab.CreateMergeRequestNoteOptions{Body: &body}, gitlab.WithContext(ctx))
	if err != nil {
		return 0, err
	}
	return n.ID, nil
}

func (g gitLab) editComment(ctx context.Context, number int, id int64, body string) error {
	_, _, err := g.client.Notes.UpdateMergeRequestNote(g.project, int64(number), id,
		&gitlab.UpdateMergeRequestNoteOptions{Body: &body}, gitlab.WithContext(ctx))
	return err
}

// place is where the status of a commit belongs: in the running pipeline, if that is
// the commit's. A status that names no pipeline can start one of its own.
func (g gitLab) place(commit string) (sha string, pipelineID *int64) {
	if commit == g.pipeline.head {
		return g.pipeline.commit, &g.pipeline.id
	}
	return commit, nil
}

func (g gitLab) status(ctx context.Context, commit, name string) (Status, error) {
	commit, pipelineID := g.place(commit)
	// There is one for each pipeline of the commit.
	statuses, _, err := g.client.Commits.GetCommitStatuses(g.project, commit,
		&gitlab.GetCommitStatusesOptions{ListOptions: gitlab.ListOptions{PerPage: pageSize}, Name: &name}, gitlab.WithContext(ctx))
	latest := &gitlab.CommitStatus{}
	for _, s := range statuses {
		if s.ID > latest.ID && (pipelineID == nil || s.PipelineID == *pipelineID) {
			latest = s
		}
	}
	return verdict(name, latest.Status, "failed", latest.Description), err
}

func (g gitLab) setStatus(ctx context.Context, commit string, s Status) error {
	commit, pipelineID := g.place(commit)
	_, _, err := g.client.Commits.SetCommitStatus(g.project, commit, &gitlab.SetCommitStatusOptions{
		State: gitlab.BuildStateValue(s.state("failed")), Name: &s.Name, Description: &s.Description, PipelineID: pipelineID,
	}, gitlab.WithContext(ctx))
	return err
}

func (g gitLab) mergedBy(ctx context.Context, commit string) (Request, error) {
	requests, _, err := g.client.Commits.ListMergeRequestsByCommit(g.project, commit, gitlab.WithContext(ctx))
	var found *gitlab.BasicMergeRequest
	for _, r := range requests {
		if r.State == "merged" && (found == nil || r.MergeCommitSHA == commit || r.SquashCommitSHA == commit) {
			found = r
		}
	}
	return fromGitLab(found), err
}

func (g gitLab) people(ctx context.Context, number int) (People, error) {
	r, _, err := g.client.MergeRequests.GetMergeRequest(g.project, int64(number), nil, gitlab.WithContext(ctx))
	if err != nil {
		return People{}, err
	}
	people := People{Author: gitLabLogin(r.Author), MergedBy: gitLabLogin(r.MergeUser)}
	// This lists only the approvals that stand, and none can be given after the merge.
	approvals, _, err := g.client.MergeRequestApprovals.GetConfiguration(g.project, int64(number), gitlab.WithContext(ctx))
	if err != nil {
		return people, err
	}
	for _, approval := range approvals.ApprovedBy {
		people.Approvers = append(people.Approvers, gitLabLogin(approval.User))
	}
	slices.Sort(people.Approvers)
	return people, nil
}

func gitLabLogin(u *gitlab.BasicUser) string {
	if u == nil {
		return ""
	}
	return u.Username
}

func (g gitLab) latestFrom(ctx context.Context, branch string, openOnly bool) (Request, error) {
	options := &gitlab.ListProjectMergeRequestsOptions{SourceBranch: &branch, State: new("all"), OrderBy: new("created_at"), Sort: new("desc")}
	if openOnly {
		options.State = new("opened")
	}
	requests := gitlab.Scan2(func(page gitlab.PaginationOptionFunc) ([]*gitlab.BasicMergeRequest, *gitlab.Response, error) {
		return g.client.MergeRequests.ListProjectMergeRequests(g.project, options, page, gitlab.WithContext(ctx))
	})
	r, err := first(requests, func(r *gitlab.BasicMergeRequest) bool { return r.SourceProjectID == r.TargetProjectID })
	return fromGitLab(r), err
}

func (g gitLab) open(ctx context.Context, from, into, title, body string) (Request, error) {
	r, _, err := g.client.MergeRequests.CreateMergeRequest(g.project, &gitlab.CreateMergeRequestOptions{
		SourceBranch: &from, TargetBranch: &into, Title: &title, Description: &body,
	}, gitlab.WithContext(ctx))
	if err != nil {
		return Request{}, err
	}
	return fromGitLab(&r.BasicMergeRequest), nil
}

func (g gitLab) edit(ctx context.Context, r Request) error {
	change := &gitlab.UpdateMergeRequestOptions{Title: &r.Title, Description: &r.Body}
	if !r.Open {
		change.StateEvent = new("close")
	}
	_, _, err := g.client.MergeRequests.UpdateMergeRequest(g.project, int64(r.Number), change, gitlab.WithContext(ctx))
	return err
}

func fromGitLab(r *gitlab.BasicMergeRequest) Request {
	if r == nil {
		return Request{}
	}
	return Request{Number: int(r.IID), URL: r.WebURL, Title: r.Title, Body: r.Description, Open: r.State == "opened"}
}
