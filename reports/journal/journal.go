// Package journal keeps a fleet's ledger, and the pages made from it, on the
// reports branch. Any number of runs may write to one branch at once.
package journal

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"strings"
	"sync"
	"time"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/internal/retry"
	"unmoor.dev/unmoor/reconcile/execute"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports/site"
)

// longestRace is how long a Save goes on losing to other runs before it gives up.
const longestRace = 2 * time.Minute

// Journal is one fleet's part of the reports branch, for one pass: what another
// run records after the first Load is merged with, never replaced. It is safe
// for concurrent use.
type Journal struct {
	repo   *git.Repo
	branch string
	owner  owner

	mu sync.Mutex
	// The branch as it was last seen, or nil.
	snapshot *git.Snapshot
	contents *contents
	// parsed is the commit that the last fetch read, and unclosed its open removals. A push ends that.
	parsed   string
	unclosed []record.Removal
	// What the first Load told the caller, and what the caller has saved since.
	loaded   bool
	views    map[string]view
	lastPass time.Time
	// marked is set if the first Load found no ledger, and its marker.
	marked bool

	wantsOutbox bool
}

var _ execute.Journal = (*Journal)(nil)

// New returns the journal of the fleet that has that name and lives in dir of
// the watched branch. It makes no request.
func New(repo *git.Repo, branch, dir, fleetName string) *Journal {
	dir = strings.TrimPrefix(path.Clean("/"+dir), "/")
	return &Journal{repo: repo, branch: branch, owner: owner{fleetName, dir}, views: map[string]view{}}
}

func (j *Journal) ref() string { return "refs/heads/" + j.branch }

// fetch reads the branch afresh, and returns the open removals.
func (j *Journal) fetch(ctx context.Context) ([]record.Removal, error) {
	j.snapshot = nil
	snapshot, err := j.repo.Fetch(ctx, j.ref())
	if err != nil {
		return nil, err
	}
	if j.parsed != "" && j.parsed == snapshot.Hash() {
		j.snapshot, j.contents.tree = snapshot, snapshot
		return j.unclosed, nil
	}
	h, err := findHome(snapshot, j.owner)
	if err != nil {
		return nil, j.failed(err)
	}
	contents, unclosed, err := readContents(h)
	if err != nil {
		return nil, j.failed(err)
	}
	j.snapshot, j.contents, j.parsed, j.unclosed = snapshot, contents, snapshot.Hash(), unclosed
	return unclosed, nil
}

// current returns the branch as it was last seen, and fetches it only if it never was.
func (j *Journal) current(ctx context.Context) (*contents, error) {
	if j.snapshot == nil {
		if _, err := j.fetch(ctx); err != nil {
			return nil, err
		}
	}
	return j.contents, nil
}

func (j *Journal) failed(err error) error {
	return fmt.Errorf("reports branch %s of %s: %w", j.branch, j.repo, err)
}

// Load fetches the ledger. Closed removals come without their Resources and
// Steps. A record that is damaged is left out, with a warning in the log.
func (j *Journal) Load(ctx context.Context) (*record.Ledger, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	unclosed, err := j.fetch(ctx)
	if err == nil && !j.loaded && j.contents.manifest.Time.IsZero() {
		// Another run may have made both the ledger and the marker since.
		if j.marked, err = j.isMarked(ctx); j.marked {
			unclosed, err = j.fetch(ctx)
		}
	}
	if err != nil {
		return nil, err
	}
	c := j.contents
	ledger := &record.Ledger{
		LastPass: c.manifest.Time,
		Watched:  c.manifest.Watched,
		Clusters: maps.Clone(c.clusters),
		Projects: maps.Clone(c.projects),
		Removals: make(map[string]record.Removal, len(c.summaries)),
	}
	if j.marked && ledger.LastPass.IsZero() {
		ledger.Lost = time.Now().UTC()
	}
	for id, s := range c.summaries {
		ledger.Removals[id] = s.Removal
	}
	for _, r := range unclosed {
		ledger.Removals[r.ID] = r
	}
	// A pass loads again under each lease, but goes on saving what it made of the
	// first reading. A later one must not make that look well informed.
	if !j.loaded {
		j.loaded, j.lastPass = true, ledger.LastPass
		for id, r := range ledger.Removals {
			j.views[id] = loadedView(r)
		}
	}
	return ledger, nil
}

// Save commits an update and the pages that it changes. It fetches only when
// another run has pushed first, and then merges with what that run recorded.
func (j *Journal) Save(ctx context.Context, u record.Update) error {
	var lastSave time.Time
	err := j.commit(ctx, func(before *contents) (edit, git.Change, error) {
		lastSave = before.manifest.Time
		return j.apply(before, u)
	})
	if err == nil {
		j.mark(ctx, lastSave, u.Time)
	}
	return err
}

// editor makes a change to what the branch holds.
type editor func(before *contents) (edit, git.Change, error)

// commit pushes a change, which it makes anew whenever another run has pushed first.
func (j *Journal) commit(ctx context.Context, makeChange editor) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return retry.Policy{Wait: 20 * time.Millisecond, MaxWait: time.Second, Patience: longestRace}.Do(ctx, func() error {
		err := j.push(ctx, makeChange)
		if errors.Is(err, git.ErrMoved) {
			return retry.Transient(err, 0)
		}
		return err
	})
}

func (j *Journal) push(ctx context.Context, makeChange editor) error {
	before, err := j.current(ctx)
	if err != nil {
		return err
	}
	after, change, err := makeChange(before)
	if err != nil {
		return j.failed(err)
	}
	if j.snapshot, err = j.repo.Push(ctx, j.ref(), j.snapshot, change); err != nil {
		return err
	}
	after.tree = j.snapshot
	j.contents, j.parsed = after.contents, ""
	maps.Copy(j.views, after.views)
	return nil
}

// Home is the fleet's folder on the branch, and in the published site. It is
// empty for the top folder. It is known once the ledger has been loaded or saved.
func (j *Journal) Home() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.contents == nil {
		return ""
	}
	return j.contents.folder
}

// PagePath is the path of a removal's Markdown page on the branch. See Home.
func (j *Journal) PagePath(removalID string) string {
	return path.Join(j.Home(), site.RemovalPath(removalID)+".md")
}
