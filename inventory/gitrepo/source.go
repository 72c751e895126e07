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
	// Signers is set before first use, if at all. Removals and tokens then count
	// only from commits that they signed.
	Signers *git.Signers

	repo   *git.Repo
	branch *git.Watched
	dir    string
	last   atomic.Pointer[reading]
}

// reading is a History, and the latest commit that is known to say the same.
type reading struct {
	history spec.History
	through git.Hash
}

// NewSource watches a branch, or with none the repository's default. dir is the
// fleet's folder, or empty for the top.
func NewSource(repo *git.Repo, branch, dir string) *Source {
	return &Source{repo: repo, branch: repo.Watch(branch), dir: path.Clean(strings.TrimLeft(filepath.ToSlash(dir), "/"))}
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
			now, err := s.history(ctx, head)
			if isInvalid(err) || err == nil && !saysTheSame(last.history, *now) {
				return nil
			}
			if err != nil {
				return err
			}
			s.last.CompareAndSwap(last, &reading{last.history, head.Tip})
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
	err := s.branch.Fetch(ctx, use)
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
	err = s.fetch(ctx, func(head git.Head) (err error) {
		history, err = s.history(ctx, head)
		if err == nil {
			s.last.Store(&reading{*history, head.Tip})
		}
		return err
	})
	return history, err
}

func (s *Source) history(ctx context.Context, head git.Head) (*spec.History, error) {
	f, err := s.fold(ctx, head)
	if err != nil {
		return nil, err
	}
	return s.named(f.History())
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
}

func reader(objects *git.Objects) spec.Reader {
	return func(content string) ([]byte, error) { return objects.ReadBlob(content, spec.MaxFileSize+1) }
}

// fold goes on from the checkpoint if that lies on the tip's first-parent
// line, and otherwise from the first commit.
func (s *Source) fold(ctx context.Context, head git.Head) (folded, error) {
	fresh := folded{spec.NewFold(s.dir, reader(head.Objects)), &walk{objects: head.Objects}}
	f, resumed := s.loadCheckpoint(head.Objects)
	at := git.Hash{}
	if resumed {
		at = git.ParseHash(f.At())
	}
	l, err := fresh.walk.lineTo(ctx, head.Tip, func(commit git.Hash) bool { return commit == at })
	if err != nil {
		return f, err
	}
	if l.base.IsZero() {
		f = fresh
	}
	if s.Signers != nil {
		f.Signed = func(commit string) bool { return s.Signers.Signed(head.Objects, git.ParseHash(commit)) }
	}
	steps, err := f.walk.steps(ctx, l, false)
	if err == nil {
		err = f.apply(ctx, steps...)
	}
	if err == nil && len(steps) > 0 {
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
