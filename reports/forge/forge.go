// Package forge talks to GitHub, GitLab and Gitea (and so Forgejo) about pull
// requests: their comments, their commit statuses, and which one brought a commit.
package forge

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"strings"
)

// Kind is a make of forge.
type Kind string

// The forges.
const (
	GitHub Kind = "github"
	GitLab Kind = "gitlab"
	Gitea  Kind = "gitea"
)

// Forge is one repository on one forge.
type Forge struct {
	Kind Kind
	URL  string // of the API; for Gitea, of the site
	Repo string // owner/name, or a GitLab project's full path
	// Number is the request under review, or 0. Head is its last commit, where CI says.
	Number int
	Head   string

	site     *url.URL
	api      api
	hasToken bool
	pipeline pipeline
}

// Request is a pull request or, on GitLab, a merge request.
type Request struct {
	Number      int
	URL         string
	Title, Body string
	Open        bool
}

// Status is a commit status.
type Status struct {
	Name        string
	Failed      bool
	Description string
}

// verdict reads a forge's state, given its word for failure. Any other state is no verdict.
func verdict(name, state, failure, description string) Status {
	if state != "success" && state != failure {
		return Status{}
	}
	return Status{Name: name, Failed: state == failure, Description: description}
}

// state is the reverse of verdict.
func (s Status) state(failure string) string {
	if s.Failed {
		return failure
	}
	return "success"
}

// api is what differs between forges.
type api interface {
	// user returns the token's account, or "" for a bot's token that may not ask.
	user(ctx context.Context) (string, error)
	readRepo(ctx context.Context) error
	comments(ctx context.Context, number int) ([]comment, error)
	addComment(ctx context.Context, number int, body string) (id int64, err error)
	editComment(ctx context.Context, number int, id int64, body string) error
	// status returns the latest status of that name, or the zero Status if it is not a verdict.
	status(ctx context.Context, commit, name string) (Status, error)
	setStatus(ctx context.Context, commit string, s Status) error
	mergedBy(ctx context.Context, commit string) (Request, error)
	people(ctx context.Context, number int) (People, error)
	// latestFrom returns the newest request from a branch of this repository, not of a fork.
	latestFrom(ctx context.Context, branch string, openOnly bool) (Request, error)
	open(ctx context.Context, from, into, title, body string) (Request, error)
	edit(ctx context.Context, r Request) error
}

const (
	pageSize          = 100
	statusDescription = 140 // GitHub's limit, and the lowest
)

// Limit is how many bytes a comment or a description may have.
func (f *Forge) Limit() int {
	if f.Kind == GitLab {
		return 1_000_000
	}
	return 65_535 // Gitea states no limit, so it gets GitHub's
}

// HeadRef is the ref under which the forge serves the last commit of request Number, even a fork's.
func (f *Forge) HeadRef() string {
	if f.Kind == GitLab {
		return fmt.Sprintf("refs/merge-requests/%d/head", f.Number)
	}
	return fmt.Sprintf("refs/pull/%d/head", f.Number)
}

// HasToken reports whether calls carry a token.
func (f *Forge) HasToken() bool { return f.hasToken }

// FileURL is the address of the page that shows a file on a branch.
func (f *Forge) FileURL(branch, file string) string {
	view := map[Kind]string{GitHub: "blob", GitLab: "-/blob", Gitea: "src/branch"}[f.Kind]
	page := *f.site
	page.Path = strings.Join([]string{page.Path, f.Repo, view, branch, file}, "/")
	return page.String()
}

// Check proves, without changing anything, that the token is accepted and can read
// the repository. It returns the account that comments will come from.
func (f *Forge) Check(ctx context.Context) (account string, err error) {
	if account, err = f.user(ctx); err != nil {
		return "", err
	}
	if err := f.api.readRepo(ctx); err != nil {
		return "", fmt.Errorf("read %s on %s; give the token's account access to it: %w", f.Repo, f.URL, err)
	}
	if account == "" {
		account = "the CI job's bot"
	}
	return account, nil
}

func (f *Forge) user(ctx context.Context) (string, error) {
	if !f.hasToken {
		return "", fmt.Errorf("%w: there is no token; set UNMOOR_TOKEN", ErrDenied)
	}
	name, err := f.api.user(ctx)
	if err != nil {
		return "", fmt.Errorf("ask %s whose token UNMOOR_TOKEN is: %w", f.URL, err)
	}
	return name, nil
}

// SetStatus sets a commit status, unless it already stands: GitHub allows a commit only so many.
func (f *Forge) SetStatus(ctx context.Context, commit string, s Status) error {
	if runes := []rune(s.Description); len(runes) > statusDescription {
		s.Description = string(runes[:statusDescription-1]) + "…"
	}
	current, err := f.api.status(ctx, commit, s.Name)
	if err == nil && current != s {
		err = f.api.setStatus(ctx, commit, s)
	}
	if err != nil {
		return fmt.Errorf("set the status of commit %.12s: %w", commit, err)
	}
	return nil
}

// MergedBy returns the request whose merge, squash or rebase brought a commit to
// its branch. The Number is 0 when it was pushed directly.
func (f *Forge) MergedBy(ctx context.Context, commit string) (Request, error) {
	r, err := f.api.mergedBy(ctx, commit)
	if err != nil {
		return Request{}, fmt.Errorf("find the request of commit %.12s: %w", commit, err)
	}
	return r, nil
}

// RequestFrom returns the open request from a branch, or else the newest that was
// closed or merged. The Number is 0 when there never was one.
func (f *Forge) RequestFrom(ctx context.Context, branch string) (Request, error) {
	r, err := f.api.latestFrom(ctx, branch, true)
	if err == nil && r.Number == 0 {
		r, err = f.api.latestFrom(ctx, branch, false)
	}
	if err != nil {
		return Request{}, fmt.Errorf("find the request from %s: %w", branch, err)
	}
	return r, nil
}

// OpenRequest asks for one branch to be merged into another.
func (f *Forge) OpenRequest(ctx context.Context, from, into, title, body string) (Request, error) {
	r, err := f.api.open(ctx, from, into, title, body)
	if err != nil {
		return Request{}, fmt.Errorf("open a request from %s: %w", from, err)
	}
	return r, nil
}

// EditRequest sets a request's title and body, and closes it unless it is Open. It never reopens one.
func (f *Forge) EditRequest(ctx context.Context, r Request) error {
	if err := f.api.edit(ctx, r); err != nil {
		return fmt.Errorf("edit request %d: %w", r.Number, err)
	}
	return nil
}

// SameText reports whether two bodies are equal once a forge has stored them.
func SameText(a, b string) bool {
	stored := func(s string) string { return strings.TrimSpace(strings.ReplaceAll(s, "\r\n", "\n")) }
	return stored(a) == stored(b)
}

// maxItems ends a listing whose pages never do.
const maxItems = 20_000

var errEndless = errors.New("the forge's listing does not end")

// first returns the first item of a paged listing that matches, or nil.
func first[T any](items iter.Seq2[*T, error], match func(*T) bool) (*T, error) {
	seen := 0
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		if item != nil && match(item) {
			return item, nil
		}
		if seen++; seen > maxItems {
			return nil, errEndless
		}
	}
	return nil, nil
}

// each visits every item of a paged listing.
func each[T any](items iter.Seq2[*T, error], visit func(*T)) error {
	_, err := first(items, func(item *T) bool { visit(item); return false })
	return err
}
