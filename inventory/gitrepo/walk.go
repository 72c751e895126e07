package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/spec"
)

// walk turns commits into a Fold's steps. It takes each commit once.
type walk struct {
	objects *git.Objects
	// taken has every commit that a Fold has had. index is made of it at the first merge.
	taken []git.Hash
	index map[git.Hash]bool
	// recalled is set if the Fold began at a bookmark, so that taken lacks the oldest commits.
	recalled bool
}

func (w *walk) has(commit git.Hash) bool {
	if w.index == nil {
		w.index = make(map[git.Hash]bool, len(w.taken))
		for _, h := range w.taken {
			w.index[h] = true
		}
	}
	return w.index[commit]
}

func (w *walk) take(commit git.Hash) {
	w.taken = append(w.taken, commit)
	if w.index != nil {
		w.index[commit] = true
	}
}

// takeFetched takes a commit and those of its ancestors that are there.
func (w *walk) takeFetched(commit git.Hash) (git.Commit, error) {
	for queue := []git.Hash{commit}; len(queue) > 0; queue = queue[1:] {
		if w.has(queue[0]) || !w.objects.Has(queue[0]) {
			continue
		}
		c, err := w.objects.Commit(queue[0])
		if err != nil {
			return c, err
		}
		w.take(c.Hash)
		queue = append(queue, c.Parents...)
	}
	return w.objects.Commit(commit)
}

// errCutShort is for a local repository. A server is asked for more.
var errCutShort = errors.New("the history ends early, as in a shallow clone: run git fetch --unshallow there, or pass the remote's URL as --repo")

// line is a run of first parents, oldest first.
type line struct {
	// base is the tree before it, or zero if it begins with a first commit.
	base    git.Hash
	commits []git.Commit
}

// lineTo follows first parents from tip, back to a commit that is known.
func (w *walk) lineTo(ctx context.Context, tip git.Hash, known func(git.Hash) bool) (l line, _ error) {
	for next := []git.Hash{tip}; len(next) > 0 && ctx.Err() == nil; {
		c, err := w.objects.Commit(next[0])
		if err != nil {
			return l, fmt.Errorf("%w (%w)", errCutShort, err)
		}
		if known(c.Hash) {
			l.base = c.Tree
			break
		}
		l.commits, next = append(l.commits, c), c.Parents
	}
	if w.recalled && l.base.IsZero() && ctx.Err() == nil {
		return l, errCutShort // it has run past the bookmark
	}
	slices.Reverse(l.commits)
	return l, ctx.Err()
}

// steps reads what each commit of a line changes and merges. A commit that changes
// too much is passed over, as an invalid one is, unless it is the branch's tip.
func (w *walk) steps(ctx context.Context, l line, merged bool) ([]spec.Step, error) {
	steps := make([]spec.Step, 0, len(l.commits))
	tree := l.base
	var passed []git.Commit
	for i, c := range l.commits {
		step, err := w.step(ctx, c, tree, merged)
		switch {
		case errors.Is(err, git.ErrTooManyChanges) && (merged || i < len(l.commits)-1):
			passed = append(passed, c)
		case err != nil:
			return nil, fmt.Errorf("commit %.12s: %w", c.Hash, err)
		default:
			// Any of them may have made the changes, which matters where they must be signed.
			for _, other := range passed {
				step.Merged = append(step.Merged, []spec.Step{{Commit: describe(other), Changes: step.Changes}})
			}
			steps, tree, passed = append(steps, step), c.Tree, nil
		}
		w.take(c.Hash)
	}
	return steps, nil
}

func (w *walk) step(ctx context.Context, c git.Commit, from git.Hash, merged bool) (spec.Step, error) {
	step := spec.Step{Commit: describe(c)}
	changed, err := w.objects.Diff(from, c.Tree)
	if err != nil {
		return step, err
	}
	for _, parent := range c.Parents[min(1, len(c.Parents)):] {
		l, err := w.lineTo(ctx, parent, w.has)
		if err != nil {
			return step, err
		}
		if merged && len(l.commits) == 0 {
			// A branch that catches up only repeats what the Fold has had, and may since have replaced.
			own, err := w.objects.Diff(l.base, c.Tree)
			if err != nil {
				return step, err
			}
			maps.DeleteFunc(changed, func(name string, _ git.Entry) bool {
				_, differs := own[name]
				return !differs
			})
		}
		steps, err := w.steps(ctx, l, true)
		if err != nil {
			return step, err
		}
		step.Merged = append(step.Merged, steps)
	}
	step.Changes = entries(changed)
	return step, ctx.Err()
}

func describe(c git.Commit) spec.Commit {
	return spec.Commit{Hash: c.Hash.String(), Author: c.Author, Date: c.Date, Subject: c.Subject, Reverts: c.Reverts, Warns: spec.WarnsAgainstRemoval(c.Subject) || spec.WarnsAgainstRemoval(c.Body)}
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
