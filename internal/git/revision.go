package git

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// Find resolves a revision, first among the repository's refs and then in
// the local checkout. Its objects include the branch's.
func (w *Watched) Find(ctx context.Context, branch Head, revision string) (Head, error) {
	fetch := func(pick picker) (Head, error) {
		store, hash, err := w.repo.backend.fetchHistory(ctx, w.branch, pick)
		if err != nil || store == branch.Objects {
			return Head{store, hash}, err
		}
		return Head{store.over(branch.Objects), hash}, nil
	}
	exactly := func(h plumbing.Hash) picker { return func(*refs) plumbing.Hash { return h } }

	head, err := fetch(func(r *refs) plumbing.Hash { return r.named(revision) })
	if err != nil || !head.Tip.IsZero() {
		return head, err
	}
	for _, g := range w.repo.checkouts() {
		hash, err := g.revision(revision)
		if err != nil {
			continue
		}
		// What a shallow checkout lacks, the remote may have. If not, the merge says so.
		store := branch.Objects
		cut, _ := g.Shallow()
		for _, boundary := range cut {
			if store.has(boundary) {
				continue
			}
			if more, err := fetch(exactly(boundary)); err == nil {
				store = more.Objects
			}
		}
		return Head{(&Objects{store: g}).over(store), hash}, nil
	}
	if hash := plumbing.NewHash(revision); plumbing.IsHash(revision) {
		if branch.Objects.has(hash) {
			return Head{branch.Objects, hash}, nil
		}
		if head, err := fetch(exactly(hash)); err == nil && head.Objects.has(hash) {
			return head, nil
		}
	}
	if err := ctx.Err(); err != nil {
		return Head{}, err
	}
	return Head{}, fmt.Errorf("there is no revision %q, there or in this checkout: give a branch, a tag, a full ref or a full hash", revision)
}

// named returns the commit of a full ref, a branch, a tag, or a ref whose hash starts so.
func (r *refs) named(revision string) plumbing.Hash {
	for _, prefix := range []string{"", "refs/", branchPrefix, "refs/tags/"} {
		if hash := r.hashes[prefix+revision]; !hash.IsZero() && strings.HasPrefix(prefix+revision, "refs/") {
			return hash
		}
	}
	const shortestHash = 7
	var match plumbing.Hash
	for _, hash := range r.hashes {
		if len(revision) < shortestHash || !strings.HasPrefix(hash.String(), revision) {
			continue
		}
		if !match.IsZero() && match != hash {
			return plumbing.ZeroHash
		}
		match = hash
	}
	return match
}

// checkouts are the repositories on this disk in which to look for a revision.
func (r *Repo) checkouts() (found []*gitDir) {
	var paths []string
	if top, err := Top(r.checkout); r.checkout != "" && err == nil {
		paths = append(paths, top)
	}
	if l, ok := r.backend.(*local); ok {
		paths = append(paths, l.path)
	}
	for _, path := range paths {
		if g, err := openGitDir(path); err == nil {
			found = append(found, g)
		}
	}
	return found
}
