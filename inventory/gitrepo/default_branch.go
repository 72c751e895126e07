package gitrepo

import (
	"context"
	"errors"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/spec"
)

// DefaultBranch returns the fleet as the default branch last had it without a mistake. It is nil if that branch
// has no fleet, or is at the commit given.
func (s *Source) DefaultBranch(ctx context.Context, tip string) (history *spec.History, err error) {
	other := &Source{Signers: s.Signers, repo: s.repo, branch: s.repo.WatchDefault(), dir: s.dir}
	err = other.fetch(ctx, func(head git.Head) error {
		if head.Tip.String() == tip {
			return nil
		}
		f, err := other.fold(ctx, head)
		if err == nil {
			history, err = other.named(f.LastValid())
		}
		return err
	})
	if isInvalid(err) || errors.Is(err, git.ErrNoDefault) {
		return nil, nil //nolint:nilnil // No fleet is an answer.
	}
	return history, err
}
