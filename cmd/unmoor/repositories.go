package main

import (
	"context"
	"maps"
	"net/mail"
	"os"
	"slices"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/reconcile"
	"unmoor.dev/unmoor/spec"
)

// gitOptions are for any repository of a pass.
func (a *app) gitOptions(url string) (git.Options, error) {
	options := git.Options{
		URL: url, Token: token(), CacheDir: a.cacheDir, Checkout: ".",
		// The default reports branch, the leases and the bookmarks.
		Expected: []string{"refs/heads/" + spec.DefaultFleet("").Spec.Reports.Branch, "refs/unmoor/"},
	}
	if a.gitAuthor == "" {
		return options, nil
	}
	author, err := mail.ParseAddress(a.gitAuthor)
	if err == nil {
		options.Author, err = git.NewAuthor(author.Name, author.Address)
	}
	if err != nil {
		return options, usagef("--git-author is written as \"Name <name@example.com>\", and not %q", a.gitAuthor)
	}
	return options, nil
}

// readSigners returns nil where no signatures are required.
func (a *app) readSigners() (*git.Signers, error) {
	if a.allowedSigners == "" {
		return nil, nil
	}
	file, err := os.ReadFile(a.allowedSigners)
	if err != nil {
		return nil, usagef("--allowed-signers: %w", err)
	}
	signers, err := git.ParseSigners(file)
	if err != nil {
		return nil, usagef("--allowed-signers %s: %w", a.allowedSigners, err)
	}
	return signers, nil
}

// bookmark spares later runs the history up to here, once no removal is open in it.
func (w *workspace) bookmark(ctx context.Context, result *reconcile.Result) {
	for _, removal := range result.Report.Removals() {
		if !removal.State.Closed() {
			return
		}
	}
	if err := w.source.Bookmark(ctx); err != nil {
		w.log.Warn("the bookmark was not moved, so runs with no cache read more of the history", "error", err)
	}
}

// warningSource logs what does not count for want of a signature.
type warningSource struct {
	reconcile.Source
	app *app
}

func (s warningSource) History(ctx context.Context) (*spec.History, error) {
	history, err := s.Source.History(ctx)
	if err != nil {
		return nil, err
	}
	for _, what := range slices.Sorted(maps.Keys(history.Unsigned)) {
		s.app.log.Warn(history.WhyUnsigned(what))
	}
	return history, nil
}
