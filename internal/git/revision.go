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
		head, err := w.repo.backend.fetchHistory(ctx, w.branch, pick, func() int { return 0 })
		if err == nil && head.Objects.own() != branch.Objects.own() {
			head.Objects = head.Objects.over(branch.Objects)
		}
		return head, err
	}
	exactly := func(h plumbing.Hash) picker {
		return picker{[]string{"HEAD"}, func(*refs) plumbing.Hash { return h }}
	}

	head, err := fetch(picker{spellings(revision), func(r *refs) plumbing.Hash { return r.named(revision) }})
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
			if store.Has(boundary) {
				continue
			}
			if more, err := fetch(exactly(boundary)); err == nil {
				store = more.Objects
			}
		}
		return Head{Objects: (&Objects{store: g}).over(store), Tip: hash}, nil
	}
	if hash := plumbing.NewHash(revision); plumbing.IsHash(revision) {
		if branch.Objects.Has(hash) {
			return Head{Objects: branch.Objects, Tip: hash}, nil
		}
		if head, err := fetch(exactly(hash)); err == nil && head.Objects.Has(hash) {
			return head, nil
		}
	}
	// Only this needs every ref.
	head, err = fetch(picker{[]string{"refs/"}, func(r *refs) plumbing.Hash { return r.beginning(revision) }})
	if err != nil || !head.Tip.IsZero() {
		return head, err
	}
	return Head{}, fmt.Errorf("there is no revision %q, there or in this checkout: give a branch, a tag, a full ref or a full hash", revision)
}

// spellings are the refs that a name may mean: a full ref, a branch or a tag.
func spellings(revision string) []string {
	all := []string{"refs/" + revision, branchPrefix + revision, "refs/tags/" + revision}
	if strings.HasPrefix(revision, "refs/") {
		return append([]string{revision}, all...)
	}
	return all
}

func (r *refs) named(revision string) plumbing.Hash {
	for _, ref := range spellings(revision) {
		if hash := r.hashes[ref]; !hash.IsZero() {
			return hash
		}
	}
	return plumbing.ZeroHash
}

// beginning returns the commit of the refs whose hash starts so, if that is one.
func (r *refs) beginning(revision string) plumbing.Hash {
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
