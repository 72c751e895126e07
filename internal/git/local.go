package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"

	"unmoor.dev/unmoor/internal/retry"
)

// local is a repository on this disk. It is read in place and needs no cache.
type local struct{ path string }

func (l *local) list(ctx context.Context, _ ...string) (found *refs, err error) {
	// For a moment git's lock on a ref is an empty file, which go-git takes for a ref.
	err = retry.Policy{Wait: 50 * time.Millisecond, MaxWait: 50 * time.Millisecond, Tries: 20}.Do(ctx, func() (err error) {
		found, err = l.readRefs()
		if errors.Is(err, dotgit.ErrEmptyRefFile) {
			return retry.Transient(fmt.Errorf("%w: if no git process is running, remove the empty file under refs", err), 0)
		}
		return err
	})
	return found, err
}

func (l *local) readRefs() (*refs, error) {
	g, err := openGitDir(l.path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = g.Close() }()
	found := &refs{hashes: map[string]plumbing.Hash{}, head: g.head()}
	all, err := g.IterReferences()
	if err != nil {
		return nil, err
	}
	return found, all.ForEach(func(r *plumbing.Reference) (err error) {
		name := r.Name().String()
		found.hashes[name] = r.Hash()
		if r.Type() == plumbing.SymbolicReference || r.Name().IsTag() {
			found.hashes[name], err = g.resolve(name)
		}
		return err
	})
}

func (l *local) fetch(_ context.Context, ref string) (*Objects, plumbing.Hash, error) {
	g, err := openGitDir(l.path)
	if err != nil {
		return nil, plumbing.ZeroHash, err
	}
	tip, err := g.resolve(ref)
	return &Objects{store: g}, tip, err
}

func (l *local) fetchHistory(ctx context.Context, _ string, pick picker, _ func() int) (Head, error) {
	found, err := l.list(ctx)
	if err != nil {
		return Head{}, err
	}
	// Opened after the refs were read, so that it knows every pack they need.
	g, err := openGitDir(l.path)
	return Head{Objects: &Objects{store: g}, Tip: pick.choose(found)}, err
}

func (l *local) canPush(context.Context) error {
	g, err := openGitDir(l.path)
	if err != nil {
		return err
	}
	probe, err := os.CreateTemp(filepath.Join(g.common, "objects"), "tmp_obj_")
	if err != nil {
		return err
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

func (l *local) swap(ctx context.Context, ref string, d *draft) (*Objects, error) {
	g, err := openGitDir(l.path)
	if err != nil {
		return nil, err
	}
	if g.head() == ref && g.config.Section("core").Option("bare") == "false" {
		return nil, fmt.Errorf("%w: that branch is checked out there", ErrRejected)
	}
	for _, o := range d.added.Objects {
		if _, err := g.SetEncodedObject(o); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrRejected, err)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	return &Objects{store: g}, g.moveRef(ctx, ref, d.base.commit, d.commit)
}
