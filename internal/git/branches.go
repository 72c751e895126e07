package git

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
)

// Refs lists the full names of the refs that begin with a prefix.
func (r *Repo) Refs(ctx context.Context, prefix string) ([]string, error) {
	found, err := r.backend.list(ctx, prefix)
	if err != nil {
		return nil, fmt.Errorf("list the refs of %s: %w", r, err)
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(found.hashes)), func(ref string) bool { return !strings.HasPrefix(ref, prefix) }), nil
}

// DeleteRef deletes a ref, if it is there. A branch that this Repo watches is refused.
func (r *Repo) DeleteRef(ctx context.Context, ref string) error {
	if err := checkRef(ref); err != nil {
		return err
	}
	if _, watched := r.watched.Load(ref); watched {
		return fmt.Errorf("%s is the watched branch, which unmoor never writes to", ref)
	}
	now, err := r.backend.list(ctx, ref)
	if err == nil && !now.hashes[ref].IsZero() {
		err = r.deleteRef(ctx, plumbing.ReferenceName(ref), now.hashes[ref])
	}
	if err != nil {
		return fmt.Errorf("delete %s from %s: %w", ref, r, err)
	}
	return nil
}

func (r *Repo) deleteRef(ctx context.Context, ref plumbing.ReferenceName, at plumbing.Hash) error {
	if s, remote := r.backend.(*server); remote {
		p := push{server: s, command: packp.Command{Name: ref, Old: at}}
		return p.send(ctx)
	}
	g, err := openGitDir(r.backend.(*local).path)
	if err != nil {
		return err
	}
	defer func() { _ = g.Close() }()
	return g.RemoveReference(ref)
}
