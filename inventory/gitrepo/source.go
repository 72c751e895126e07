// Package gitrepo reads a fleet from the history of the watched branch, or from
// a working folder.
package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/spec"
)

// Source is a fleet's folder on the watched branch. It is safe for concurrent use.
type Source struct {
	// These are set before first use, if at all. With Signers, removals and tokens
	// count only from commits that they signed.
	Signers *git.Signers
	// Bookmarks is the repository that keeps them, and Release the program's.
	Bookmarks *git.Repo
	Release   string

	repo   *git.Repo
	branch *git.Watched
	dir    string

	last     atomic.Pointer[reading]
	bookmark atomic.Pointer[bookmark]
	whole    atomic.Bool
}

// reading is a History, and the latest commit that is known to say the same.
type reading struct {
	history spec.History
	through git.Hash
	fold    folded
}

// NewSource watches a branch, or with none the repository's default. dir is the
// fleet's folder, or empty for the top.
func NewSource(repo *git.Repo, branch, dir string) *Source {
	s := &Source{repo: repo, branch: repo.Watch(branch), dir: path.Clean(strings.TrimLeft(filepath.ToSlash(dir), "/"))}
	s.branch.Recent = func(ctx context.Context) bool { return s.usableBookmark(ctx) != nil }
	return s
}

// Branch is the branch's short name. That of a default branch is empty until
// the repository has been asked, as by Tip or History.
func (s *Source) Branch() string { return s.branch.Name() }

// Tip asks the repository for the branch's commit. While the commits since the
// last History change nothing that it says, the answer is that History's.
func (s *Source) Tip(ctx context.Context) (tip string, err error) {
	err = s.fetch(ctx, func(head git.Head) error {
		tip = head.Tip.String()
		last := s.last.Load()
		if last == nil {
			return nil
		}
		if last.through != head.Tip {
			now, err := s.read(ctx, head)
			if isInvalid(err) || err == nil && !saysTheSame(last.history, now.history) {
				return nil
			}
			if err != nil {
				return err
			}
			s.last.CompareAndSwap(last, &reading{last.history, head.Tip, now.fold})
		}
		tip = last.history.Tip.Hash
		return nil
	})
	return tip, err
}

func saysTheSame(a, b spec.History) bool {
	b.Tip = a.Tip
	return reflect.DeepEqual(a, b)
}

func isInvalid(err error) bool { return errors.As(err, new(spec.Errors)) }

// fetch names the repository in an error. Mistakes in files speak for themselves.
func (s *Source) fetch(ctx context.Context, use func(git.Head) error) error {
	if !fs.ValidPath(s.dir) {
		return fmt.Errorf("--dir %q is outside the repository", s.dir)
	}
	err := s.branch.Fetch(ctx, func(head git.Head) error {
		err := use(head)
		if head.Shallow && errors.Is(err, errCutShort) {
			return git.ErrTooShallow
		}
		return err
	})
	if err == nil || isInvalid(err) {
		return err
	}
	return fmt.Errorf("read %s: %w", s.repo, err)
}

// ReadFile returns a file at the tip. The path is from the top of the
// repository, as that of a Declaration is.
func (s *Source) ReadFile(ctx context.Context, name string) (data []byte, err error) {
	err = s.fetch(ctx, func(head git.Head) error {
		snapshot, err := head.Objects.Snapshot(head.Tip)
		if err == nil {
			data, err = snapshot.Read(name)
		}
		return err
	})
	return data, err
}

// History fetches the branch and folds it. Invalid files at the tip are spec.Errors.
func (s *Source) History(ctx context.Context) (history *spec.History, err error) {
	err = s.fetch(ctx, func(head git.Head) error {
		now, err := s.read(ctx, head)
		if err == nil {
			s.last.Store(now)
			history = new(now.history)
		}
		return err
	})
	return history, err
}

func (s *Source) read(ctx context.Context, head git.Head) (*reading, error) {
	f, err := s.fold(ctx, head)
	if err != nil {
		return nil, err
	}
	history, err := s.named(f.History())
	if err != nil {
		return nil, err
	}
	return &reading{*history, head.Tip, f}, nil
}

func (s *Source) named(history *spec.History, err error) (*spec.History, error) {
	if err == nil {
		history.Branch = s.Branch()
	}
	return history, err
}

// folded is a Fold, and the walk that has fed it.
type folded struct {
	*spec.Fold
	walk *walk
	// fresh is set unless it comes from a checkpoint.
	fresh bool
}

func reader(objects *git.Objects) spec.Reader {
	return func(content string) ([]byte, error) { return objects.ReadBlob(content, spec.MaxFileSize+1) }
}

// resume returns the furthest Fold that lies on the tip's first-parent line, and the rest of that line.
// It is the checkpoint's, the bookmark's if only the latest commits were fetched, or a new one.
func (s *Source) resume(ctx context.Context, head git.Head) (folded, line, error) {
	from := func(f folded) (line, error) {
		at := git.ParseHash(f.At())
		return f.walk.lineTo(ctx, head.Tip, func(commit git.Hash) bool { return commit == at })
	}
	f, found := s.loadCheckpoint(head.Objects)
	if found && (!f.walk.recalled || head.Shallow) && head.Objects.Has(git.ParseHash(f.At())) {
		if l, err := from(f); err == nil && !l.base.IsZero() {
			return f, l, nil
		}
	}
	f = folded{spec.NewFold(s.dir, reader(head.Objects)), &walk{objects: head.Objects}, true}
	if head.Shallow {
		var err error
		f, err = s.recall(ctx, head.Objects)
		if err != nil {
			return f, line{}, err
		}
	}
	l, err := from(f)
	return f, l, err
}

// fold brings a Fold to the tip.
func (s *Source) fold(ctx context.Context, head git.Head) (folded, error) {
	if head.Shallow && !s.mayRecall() {
		return folded{}, git.ErrTooShallow
	}
	f, l, err := s.resume(ctx, head)
	if err != nil {
		return f, err
	}
	if s.Signers != nil {
		f.Signed = func(commit string) bool { return s.Signers.Signed(head.Objects, git.ParseHash(commit)) }
	}
	steps, err := f.walk.steps(ctx, l, false)
	if err == nil {
		err = f.apply(ctx, steps...)
	}
	if err == nil && (len(steps) > 0 || f.fresh) {
		s.saveCheckpoint(f)
	}
	return f, err
}

func (f folded) apply(ctx context.Context, steps ...spec.Step) error {
	for _, step := range steps {
		if err := errors.Join(f.Apply(step.Commit, step.Changes, step.Merged...), ctx.Err()); err != nil {
			return fmt.Errorf("commit %.12s: %w", step.Commit.Hash, err)
		}
	}
	return nil
}
