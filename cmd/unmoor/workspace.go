package main

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"strings"

	"unmoor.dev/unmoor/internal/connect"
	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/inventory/gitrepo"
	"unmoor.dev/unmoor/reconcile"
	"unmoor.dev/unmoor/reconcile/execute"
	"unmoor.dev/unmoor/reports/forge"
	"unmoor.dev/unmoor/reports/journal"
	"unmoor.dev/unmoor/reports/lease"
	"unmoor.dev/unmoor/spec"
)

// workspace is the repositories of one pass.
type workspace struct {
	*app
	url              string
	watched, reports *git.Repo
	source           *gitrepo.Source
	// journal is that of the fleet last read.
	journal *journal.Journal
}

func token() string { return strings.TrimSpace(os.Getenv("UNMOOR_TOKEN")) }

func (a *app) cleanDir() error {
	if a.dir = strings.TrimPrefix(path.Clean(filepath.ToSlash(a.dir)), "."+"/"); a.dir == "." {
		a.dir = ""
	} else if !filepath.IsLocal(a.dir) {
		return usagef("--dir is a folder inside the repository, such as fleets/east, and not %q", a.dir)
	}
	return nil
}

// open makes no request. The caller closes the workspace.
func (a *app) open(ctx context.Context) (*workspace, error) {
	if err := a.cleanDir(); err != nil {
		return nil, err
	}
	w := &workspace{app: a, url: a.repo}
	var err error
	if w.url == "" {
		if w.url, err = git.Origin("."); err != nil {
			return nil, usageError{err}
		}
	}
	options, err := a.gitOptions(w.url)
	if err != nil {
		return nil, err
	}
	signers, err := a.readSigners()
	if err != nil {
		return nil, err
	}
	if w.watched, err = git.Open(ctx, options); err != nil {
		return nil, err
	}
	w.reports, w.source = w.watched, gitrepo.NewSource(w.watched, a.branch, a.dir)
	if options.URL = cmp.Or(a.reportsRepo, w.url); options.URL != w.url {
		if w.reports, err = git.Open(ctx, options); err != nil {
			w.watched.Close()
			return nil, err
		}
	}
	w.source.Signers, w.source.Bookmarks, w.source.Release = signers, w.reports, buildVersion()
	return w, nil
}

func (w *workspace) close() {
	if w.reports != w.watched {
		w.reports.Close()
	}
	w.watched.Close()
}

func (w *workspace) openJournal(fleet spec.Fleet) (execute.Journal, error) {
	branch := fleet.Spec.Reports.Branch
	if w.reports == w.watched && branch == w.source.Branch() {
		return nil, usagef("reports.branch is %q, the watched branch, which unmoor never writes to: name another", branch)
	}
	w.journal = journal.New(w.reports, branch, w.dir, fleet.Metadata.Name)
	if webhookAddress() != "" {
		w.journal.StartOutbox()
	}
	return w.journal, nil
}

func (w *workspace) pass() *reconcile.Pass {
	repository := ""
	if w.reports != w.watched {
		repository = w.watched.Path()
	}
	return &reconcile.Pass{
		Source: warningSource{w.source, w.app}, ReadWhole: w.source.ReadWhole, DefaultBranch: w.source.DefaultBranch,
		Connector: connect.New(w.clients), Journal: w.openJournal, Leases: lease.New(w.reports), Log: w.log,
		Repository: repository, Dir: w.dir, Cluster: w.cluster, Shard: w.shard.Shard, Progress: w.progress,
	}
}

// detectForge returns nil where there is none.
func (w *workspace) detectForge(request int) (*forge.Forge, error) {
	f, err := forge.Detect(forge.Options{Kind: w.forge, URL: w.forgeURL, RepoURL: w.url, Token: token(), Number: request}, os.Getenv)
	if err != nil {
		return nil, usageError{err}
	}
	return f, nil
}
