package git

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
)

// Branch points a ref at one new commit on top of from, a snapshot of another
// ref. Whatever the ref held before is lost.
func (r *Repo) Branch(ctx context.Context, ref string, from *Snapshot, c Change) error {
	if err := checkRef(ref); err != nil {
		return err
	}
	if err := r.branch(ctx, ref, from, c); err != nil {
		return fmt.Errorf("push %s to %s: %w", ref, r, err)
	}
	return nil
}

func (r *Repo) branch(ctx context.Context, ref string, from *Snapshot, c Change) error {
	d, err := newDraft(from, c, r.author)
	if err != nil {
		return err
	}
	if d.commit.IsZero() {
		return errors.New("the change changes nothing")
	}
	now, err := r.backend.list(ctx, ref)
	if err != nil {
		return err
	}
	old := now.hashes[ref]
	s, remote := r.backend.(*server)
	if !remote {
		_, err := r.backend.swap(ctx, ref, &draft{base: &Snapshot{commit: old}, added: d.added, commit: d.commit})
		return err
	}
	// Not by swap, which would put the commit in the ref's cache, where its parent's files are not.
	pack, err := d.pack()
	if err != nil {
		return err
	}
	p := push{server: s, pack: pack, command: packp.Command{Name: plumbing.ReferenceName(ref), Old: old, New: d.commit}}
	return p.send(ctx)
}
