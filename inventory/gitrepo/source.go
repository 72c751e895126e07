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
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/spec"
)

// Source is a fleet's folder on the watched branch. It is safe for concurrent use.
type Source struct {
	repo   *git.Repo
	branch *git.Watched
	dir    string
}

// NewSource watches a branch, or with none the repository's default. dir is the
// fleet's folder, or empty for the top.
func NewSource(repo *git.Repo, branch, dir string) *Source {
	return &Source{repo: repo, branch: repo.Watch(branch), dir: path.Clean(strings.TrimLeft(filepath.ToSlash(dir), "/"))}
}

// Branch is the branch's short name. That of a default branch is empty until
// the repository has been asked, as by Tip or History.
func (s *Source) Branch() string { return s.branch.Name() }

// Tip asks the repository for the branch's commit, and fetches nothing.
func (s *Source) Tip(ctx context.Context) (string, error) {
	tip, err := s.branch.Tip(ctx)
	if err != nil {
		return "", s.failed(err)
	}
	return tip.String(), nil
}

// failed names the repository in an error. Mistakes in files speak for themselves.
func (s *Source) failed(err error) error {
	if _, invalid := errors.AsType[spec.Errors](err); invalid || err == nil {
		return err
	}
	return fmt.Errorf("read %s: %w", s.repo, err)
}

func (s *Source) fetch(ctx context.Context, use func(git.Head) error) error {
	if !fs.ValidPath(s.dir) {
		return fmt.Errorf("--dir %q is outside the repository", s.dir)
	}
	return s.failed(s.branch.Fetch(ctx, use))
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
		_, history, err = s.fold(ctx, head)
		return err
	})
	return history, err
}

func reader(objects *git.Objects) spec.Reader {
	return func(content string) ([]byte, error) { return objects.ReadBlob(content, spec.MaxFileSize+1) }
}

// changes are the files that a commit changes, as a Fold takes them.
type changes = map[string]spec.Entry

func entries(changed git.Changes) changes {
	all := make(changes, len(changed))
	for name, e := range changed {
		all[name] = spec.Entry(e)
	}
	return all
}

// fold goes on from the checkpoint if that lies on the tip's first-parent
// line, and otherwise from the first commit. With invalid files it returns the
// Fold as well as the error.
func (s *Source) fold(ctx context.Context, head git.Head) (*spec.Fold, *spec.History, error) {
	fold := s.loadCheckpoint(reader(head.Objects))
	commits, tree, err := firstParents(ctx, head, fold.At())
	if err != nil {
		return nil, nil, err
	}
	if tree.IsZero() {
		fold = spec.NewFold(s.dir, reader(head.Objects))
	}
	for _, next := range slices.Backward(commits) {
		changed, err := head.Objects.Diff(tree, next.Tree)
		if err == nil {
			err = fold.Apply(describe(next), entries(changed))
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, nil, fmt.Errorf("commit %.12s: %w", next.Hash, err)
		}
		tree = next.Tree
	}
	history, err := fold.History()
	if err != nil {
		return fold, nil, err
	}
	if len(commits) > 0 {
		s.saveCheckpoint(fold)
	}
	history.Branch = s.Branch()
	return fold, history, nil
}

// firstParents lists the commits after known, newest first, and returns the tree
// of known. That is zero if the line reached its first commit without meeting it.
func firstParents(ctx context.Context, head git.Head, known string) (commits []git.Commit, _ git.Hash, _ error) {
	for at := head.Tip; ctx.Err() == nil; {
		c, err := head.Objects.Commit(at)
		if err != nil && len(commits) > 0 {
			err = fmt.Errorf("the history ends early, as in a shallow clone: run git fetch --unshallow there, or pass the remote's URL as --repo (%w)", err)
		}
		if err != nil {
			return nil, git.Hash{}, err
		}
		if at.String() == known {
			return commits, c.Tree, nil
		}
		commits = append(commits, c)
		if len(c.Parents) == 0 {
			return commits, git.Hash{}, nil
		}
		at = c.Parents[0]
	}
	return nil, git.Hash{}, ctx.Err()
}

func describe(c git.Commit) spec.Commit {
	return spec.Commit{Hash: c.Hash.String(), Author: c.Author, Date: c.Date, Subject: c.Subject}
}
