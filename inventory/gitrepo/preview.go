package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/spec"
)

// Preview returns the history of the branch, and that history as it would be if
// head had just been merged into it. head is a branch, a tag, a full ref or a
// hash, or any revision of the local checkout.
//
// Invalid files in the merge are spec.Errors. Where the tip is invalid and the
// merge repairs it, base is the last valid commit's history.
func (s *Source) Preview(ctx context.Context, head string) (base, merged *spec.History, err error) {
	err = s.fetch(ctx, func(branch git.Head) error {
		other, err := s.branch.Find(ctx, branch, head)
		if err != nil {
			return err
		}
		m := git.NewMerger(other.Objects, spec.MaxFileSize)
		branch.Objects = m.Objects // the Fold goes on to read the merge's files
		var fold *spec.Fold
		fold, base, err = s.fold(ctx, branch)
		if _, invalid := errors.AsType[spec.Errors](err); invalid {
			base, err = fold.LastValid()
		}
		if err != nil {
			return err
		}
		merged, err = land(m, fold, branch.Tip, other.Tip)
		if _, invalid := errors.AsType[spec.Errors](err); err != nil && !invalid {
			return fmt.Errorf("merge %q into %s: %w", head, s.Branch(), err)
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	base.Branch, merged.Branch = s.Branch(), s.Branch()
	return base, merged, nil
}

// land applies the merge of head to a Fold that is at tip.
func land(m *git.Merger, fold *spec.Fold, tip, head git.Hash) (*spec.History, error) {
	ours, err := m.Objects.Commit(tip)
	if err != nil {
		return nil, err
	}
	theirs, err := m.Objects.Commit(head)
	if err != nil {
		return nil, err
	}
	ancestors, err := m.Objects.MergeBases(tip, head)
	switch {
	case err != nil:
		return nil, fmt.Errorf("its history is incomplete: push it, or run git fetch --unshallow (%w)", err)
	case len(ancestors) == 0:
		return nil, errors.New("they have no commit in common")
	case ancestors[0].Hash == head:
		return fold.History()
	}
	changed, doubtful, err := m.Merge(ancestors, ours.Tree, theirs.Tree)
	if err != nil {
		return nil, err
	}
	commit := describe(theirs)
	commit.Date = time.Now().UTC().Truncate(time.Second)
	if err := fold.Apply(commit, entries(changed)); err != nil {
		return nil, err
	}
	// Other files' conflicts are the forge's business.
	if doubtful = slices.DeleteFunc(doubtful, func(name string) bool { return !fold.Reads(name) }); len(doubtful) > 0 {
		return nil, fmt.Errorf("the changes to %q conflict: update or rebase the head, and try again", slices.Min(doubtful))
	}
	return fold.History()
}
