package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/spec"
)

// Preview returns the history of the branch, and that history as it would be if
// head had just been squashed into it. The latter tells where a merge commit or
// a rebase would differ. head is a branch, a tag, a full ref or a hash, or any
// revision of the local checkout.
//
// Invalid files in the merge are spec.Errors. Where the tip is invalid and the
// merge repairs it, base is the last valid commit's history.
func (s *Source) Preview(ctx context.Context, head string) (base, merged *spec.History, err error) {
	err = s.fetch(ctx, func(branch git.Head) error {
		other, err := s.branch.Find(ctx, branch, head)
		if err != nil {
			return err
		}
		r := request{source: s, merger: git.NewMerger(other.Objects, spec.MaxFileSize)}
		r.branch = git.Head{Objects: r.merger.Objects, Tip: branch.Tip, Shallow: branch.Shallow} // a Fold goes on to read the merge's files
		f, err := s.fold(ctx, r.branch)
		if err != nil {
			return err
		}
		base, err = s.named(f.History())
		if isInvalid(err) {
			base, err = s.named(f.LastValid())
		}
		if err != nil {
			return err
		}
		merged, err = s.named(r.land(ctx, f, other.Tip))
		if err != nil && !isInvalid(err) {
			return fmt.Errorf("merge %q into %s: %w", head, s.Branch(), err)
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return base, merged, nil
}

// request is a head that is to land on the branch.
type request struct {
	source *Source
	merger *git.Merger
	branch git.Head
}

// land squashes head into a Fold that is at the branch's tip.
func (r request) land(ctx context.Context, f folded, head git.Hash) (*spec.History, error) {
	objects := r.merger.Objects
	ours, err := objects.Commit(r.branch.Tip)
	if err != nil {
		return nil, err
	}
	news, ancestors, err := objects.Since(head, f.walk.has)
	switch {
	case r.branch.Shallow && (err != nil || slices.ContainsFunc(news, func(c git.Commit) bool { return len(c.Parents) == 0 })):
		return nil, git.ErrTooShallow
	case err != nil:
		return nil, fmt.Errorf("its history is incomplete: push it, or run git fetch --unshallow (%w)", err)
	case len(ancestors) == 0:
		return nil, errors.New("they have no commit in common")
	case len(news) == 0:
		return f.History()
	}
	theirs := news[len(news)-1]
	changed, doubtful, err := r.merger.Merge(ancestors, ours.Tree, theirs.Tree)
	if err != nil {
		return nil, err
	}
	squash := spec.Step{Commit: landing(theirs), Changes: entries(changed)}
	if err := f.apply(ctx, squash); err != nil {
		return nil, err
	}
	// Other files' conflicts are the forge's business.
	doubtful = slices.DeleteFunc(doubtful, func(name string) bool { return !f.Reads(name) })
	if len(doubtful) > 0 {
		return nil, fmt.Errorf("the changes to %q conflict: update or rebase the head, and try again", slices.Min(doubtful))
	}
	history, err := f.History()
	if err != nil {
		return nil, err
	}
	history.Changed, err = r.documents(changed)
	if err == nil && len(news) > 1 {
		history.Landings, err = r.differences(ctx, history, squash, news)
	}
	return history, err
}

// landing describes a commit as if it reached the branch now.
func landing(c git.Commit) spec.Commit {
	commit := describe(c)
	commit.Date = time.Now().UTC().Truncate(time.Second)
	return commit
}

// differences lands the new commits in the other two ways.
func (r request) differences(ctx context.Context, squashed *spec.History, squash spec.Step, news []git.Commit) (all []spec.Difference, _ error) {
	for _, way := range []spec.Landing{spec.ByMerge, spec.ByRebase} {
		f, err := r.source.fold(ctx, r.branch)
		if err != nil {
			return nil, err
		}
		var steps []spec.Step
		if way == spec.ByMerge {
			steps, err = asMerge(ctx, f.walk, squash)
		} else {
			steps, err = r.asRebase(news)
		}
		if err == nil {
			err = f.apply(ctx, steps...)
		}
		if err != nil {
			return nil, err
		}
		other, err := f.LastValid()
		if err != nil {
			return nil, err
		}
		all = append(all, squashed.Differences(other, way)...)
	}
	return all, nil
}

func asMerge(ctx context.Context, w *walk, squash spec.Step) ([]spec.Step, error) {
	l, err := w.lineTo(ctx, git.ParseHash(squash.Commit.Hash), w.has)
	if err != nil {
		return nil, err
	}
	merged, err := w.steps(ctx, l, true)
	squash.Merged = [][]spec.Step{merged}
	return []spec.Step{squash}, err
}

func (r request) asRebase(news []git.Commit) (steps []spec.Step, _ error) {
	picked := slices.DeleteFunc(slices.Clone(news), func(c git.Commit) bool { return len(c.Parents) > 1 })
	replayed, err := r.merger.Replay(r.branch.Tip, picked)
	for i, changed := range replayed {
		steps = append(steps, spec.Step{Commit: landing(picked[i]), Changes: entries(changed)})
	}
	return steps, err
}

// documents reads both sides of the YAML and JSON files that change.
func (r request) documents(changed git.Changes) (all []spec.FileChange, _ error) {
	before, err := r.branch.Objects.Snapshot(r.branch.Tip)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		e := changed[name]
		if e.Special != "" || !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name))) {
			continue
		}
		change := spec.FileChange{Path: name}
		change.Before, err = before.ReadAtMost(name, spec.MaxFileSize+1)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, git.ErrNotPlain) {
			return nil, err
		}
		if e.Content != "" {
			change.After, err = r.branch.Objects.ReadBlob(e.Content, spec.MaxFileSize+1)
			if err != nil {
				return nil, err
			}
		}
		all = append(all, change)
	}
	return all, nil
}
