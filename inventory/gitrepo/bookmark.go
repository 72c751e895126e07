package gitrepo

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/spec"
)

// A bookmark spares a run with no cache all but the latest commits. It is kept
// under a ref of its own, and only saves time: one that does not fit is passed over.

const (
	// BookmarkPrefix begins the refs of bookmarks.
	BookmarkPrefix = "refs/unmoor/bookmarks/"
	// longHistory is the number of commits from which a bookmark pays.
	longHistory = 2 * git.RecentDepth
	// bookmarkEvery leaves room in the first fetch for the commits since, and for branches that began before.
	bookmarkEvery = git.RecentDepth / 3

	labelFile, foldFile = "bookmark.json", "fold.json"
)

type bookmarkLabel struct {
	// Release is that of the program, whose rules may differ from another's.
	Release string
	Commit  string
	Count   int
}

type bookmark struct {
	label bookmarkLabel
	files *git.Snapshot
}

func (s *Source) bookmarkRef() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", s.Branch(), s.dir))
	return fmt.Sprintf("%s%x", BookmarkPrefix, sum[:12])
}

// fetchBookmark gives a zero label if there is none of this release.
func (s *Source) fetchBookmark(ctx context.Context) (b bookmark, err error) {
	b.files, err = s.Bookmarks.Fetch(ctx, s.bookmarkRef())
	if err != nil {
		return b, err
	}
	data, _ := b.files.Read(labelFile)
	if json.Unmarshal(data, &b.label) != nil || b.label.Release != s.Release {
		b.label = bookmarkLabel{}
	}
	return b, nil
}

// mayRecall is false where signatures must be checked, since that takes the commits themselves.
func (s *Source) mayRecall() bool { return s.Bookmarks != nil && s.Signers == nil && !s.whole.Load() }

// usableBookmark returns nil if there is none to go by.
func (s *Source) usableBookmark(ctx context.Context) *bookmark {
	if !s.mayRecall() {
		return nil
	}
	if known := s.bookmark.Load(); known != nil {
		return known
	}
	b, err := s.fetchBookmark(ctx)
	if err != nil || b.label.Commit == "" {
		return nil
	}
	s.bookmark.Store(&b)
	return &b
}

// ReadWhole makes later readings prove every removal from the watched branch, so that none is Recalled.
func (s *Source) ReadWhole() { s.whole.Store(true) }

// recall returns a Fold at the bookmark's commit, which must be among the fetched ones.
func (s *Source) recall(ctx context.Context, objects *git.Objects) (folded, error) {
	b := s.usableBookmark(ctx)
	if b == nil || !objects.Has(git.ParseHash(b.label.Commit)) {
		return folded{}, git.ErrTooShallow
	}
	w := &walk{objects: objects, recalled: true}
	at, err := w.takeFetched(git.ParseHash(b.label.Commit))
	if err != nil {
		return folded{}, err
	}
	files, err := objects.Diff(git.Hash{}, at.Tree)
	saved, errRead := b.files.Read(foldFile)
	var fold *spec.Fold
	if err == nil && errRead == nil {
		fold, err = spec.RecallFold(s.dir, reader(objects), saved, spec.Step{Commit: describe(at), Changes: entries(files)})
	}
	if errors.Join(err, errRead) != nil {
		s.ReadWhole()
		return folded{}, git.ErrTooShallow
	}
	return folded{fold, w, true}, nil
}

// Bookmark moves the bookmark to the last History, if the history is long and the
// bookmark well behind. Call it only when no removal is open: one that lies before
// the bookmark takes a reading of the whole history.
func (s *Source) Bookmark(ctx context.Context) error {
	last := s.last.Load()
	if s.Bookmarks == nil || s.Signers != nil || last == nil || last.fold.Count < longHistory {
		return nil
	}
	b, err := s.fetchBookmark(ctx)
	if err != nil {
		return err
	}
	label := bookmarkLabel{s.Release, last.fold.At(), last.fold.Count}
	if behind := label.Count - b.label.Count; 0 <= behind && behind < bookmarkEvery && !s.whole.Load() && last.fold.walk.has(git.ParseHash(b.label.Commit)) {
		return nil
	}
	saved, err := last.fold.Bookmark()
	if err != nil {
		return err
	}
	text, _ := json.Marshal(label) // it is plain data
	_, err = s.Bookmarks.Push(ctx, s.bookmarkRef(), b.files, git.Change{
		Message: "Bookmark " + label.Commit, Orphan: true, Write: map[string][]byte{labelFile: text, foldFile: saved},
	})
	if errors.Is(err, git.ErrMoved) {
		return nil // another run has done it
	}
	return err
}
