package gitrepo_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/inventory/gitrepo"
	"unmoor.dev/unmoor/spec"
)

// noise is text that does not compress.
func noise(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text())
	}
	return text.String()
}

// cost returns the requests and bytes that some work takes.
func cost(server *gittest.Server, work func()) (requests, bytes int) {
	requests, bytes = server.Requests(), server.Sent()
	work()
	return server.Requests() - requests, server.Sent() - bytes
}

// crowded has large files of the fleet and of others, in many versions.
func crowded(t *testing.T) *gittest.Repo {
	t.Helper()
	steps := []gittest.Step{{Subject: "Start", Files: start()}}
	for i := range 20 {
		steps = append(steps, gittest.Step{Subject: "Edit", Files: files{
			fmt.Sprint("images/", i, ".png"): noise(200_000), "clusters/b.yaml": cluster("b", "# "+strings.Repeat("long ", 2000+i)),
		}})
	}
	remote := gittest.NewBare(t)
	remote.Import(append(steps, gittest.Step{Subject: "Remove", Files: files{"clusters/a.yaml": gone, "old/a.yml": cluster("a", "# "+noise(9000))}})...)
	return remote
}

func TestOtherThingsAndOtherRefsAreNotFetched(t *testing.T) {
	t.Parallel()
	remote := crowded(t)
	var refs strings.Builder
	tip := remote.Git("rev-parse", "main")
	for i := range 20_000 {
		fmt.Fprintf(&refs, "%s refs/pull/%d/head\n", tip, i)
	}
	check(t, os.WriteFile(filepath.Join(remote.Dir, "packed-refs"), []byte(refs.String()), 0o600))
	server := remote.Serve("")
	repo := open(t, git.Options{URL: server.URL})

	requests, bytes := cost(server, func() {
		same(t, "b, -a@Remove stillIn=old/a.yml", summary(gitrepo.NewSource(repo, "", "").History(t.Context())))
		_, err := repo.Push(t.Context(), "refs/heads/unmoor/reports", nil, git.Change{Write: map[string][]byte{"f": nil}})
		check(t, err)
	})
	// The greeting, the refs, the commits, the large .yaml files, the .yml files and the push.
	same(t, 6, requests)
	if bytes > 50_000 {
		t.Errorf("the server sent %d bytes", bytes)
	}
}

func TestAServerThatRefusesSingleFilesIsAskedForAll(t *testing.T) {
	t.Parallel()
	server := crowded(t).Serve("")
	server.Inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if body := gittest.Body(r); strings.Count(body, "want ") > 1 {
			http.Error(w, "no", http.StatusBadRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
	same(t, "b, -a@Remove stillIn=old/a.yml", summary(watch(t, server.URL).History(t.Context())))
}

func TestARedirectIsFollowed(t *testing.T) {
	t.Parallel()
	server := crowded(t).Serve("")
	server.Inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if moved := strings.Replace(r.URL.String(), "-old", "", 1); moved != r.URL.String() {
			http.Redirect(w, r, moved, http.StatusMovedPermanently)
			return
		}
		next.ServeHTTP(w, r)
	})
	repo := open(t, git.Options{URL: server.URL + "-old"})
	same(t, "b, -a@Remove stillIn=old/a.yml", summary(gitrepo.NewSource(repo, "", "").History(t.Context())))
	_, err := repo.Push(t.Context(), "refs/heads/unmoor/reports", nil, git.Change{Write: map[string][]byte{"f": nil}})
	check(t, err)
}

// bookmarked is a long history, in which c was removed early, with a bookmark at its end.
type bookmarked struct {
	t *testing.T
	*gittest.Repo
	server *gittest.Server
}

func newBookmarked(t *testing.T) bookmarked {
	t.Helper()
	steps := []gittest.Step{
		{Subject: "Start", Files: start()},
		{Subject: "Add", Files: files{"clusters/c.yaml": cluster("c"), "clusters/a.yaml": cluster("a", "onRemove: hold")}},
		{Subject: "Early", Files: files{"clusters/c.yaml": gone, "clusters/a.yaml": cluster("a")}},
	}
	for i := range 1500 {
		steps = append(steps, gittest.Step{Subject: "Edit", Files: files{"clusters/b.yaml": cluster("b", fmt.Sprint("context: v", i))}})
	}
	b := bookmarked{t: t, Repo: gittest.New(t)}
	b.Import(steps...)
	b.Git("reset", "-q", "--hard")
	b.server = b.Serve("")
	source := b.cold()
	same(t, "a, b, -c@Early", summary(source.History(t.Context())))
	check(t, source.Bookmark(t.Context()))
	return b
}

func (b bookmarked) cold() *gitrepo.Source {
	repo := open(b.t, git.Options{URL: b.server.URL, Expected: []string{gitrepo.BookmarkPrefix}})
	source := gitrepo.NewSource(repo, "", "")
	source.Bookmarks, source.Release = repo, "1"
	return source
}

// read checks that a source says what the whole history does, and returns the removals that it only recalls.
func (b bookmarked) read(source *gitrepo.Source) (recalled string) {
	b.t.Helper()
	h, err := source.History(b.t.Context())
	check(b.t, err)
	whole, err := watch(b.t, b.Dir).History(b.t.Context())
	check(b.t, err)
	got := *h
	got.Removed = nil
	for _, r := range h.Removed {
		if r.Recalled {
			recalled += r.Last.Name()
		}
		r.Recalled = false
		got.Removed = append(got.Removed, r)
	}
	same(b.t, *whole, got)
	return recalled
}

func TestARunWithNoCacheReadsOnFromTheBookmark(t *testing.T) {
	t.Parallel()
	b := newBookmarked(t)
	_, all := cost(b.server, func() { b.read(watch(t, b.server.URL)) })
	b.Commit("Remove", files{"clusters/a.yaml": gone})
	source := b.cold()
	requests, bytes := cost(b.server, func() { same(t, "c", b.read(source)) })
	// The greeting, the refs, the bookmark's ref and its files, and the commits.
	if requests != 5 || bytes > all/3 {
		t.Errorf("it took %d requests and %d bytes, and the whole history %d bytes", requests, bytes, all)
	}
	same(t, "c", b.read(source))
	onTopic(b.Repo, files{"clusters/b.yaml": gone})
	same(t, "b, -c@Early, -a@Remove was=protected => -c@Early, -a@Remove was=protected, -b@topic", preview(t, b.cold(), "topic"))

	before := b.Git("for-each-ref", gitrepo.BookmarkPrefix)
	check(t, source.Bookmark(t.Context()))
	same(t, before, b.Git("for-each-ref", gitrepo.BookmarkPrefix))

	source.ReadWhole()
	same(t, "", b.read(source))
	other := b.cold()
	other.Release = "2"
	same(t, "", b.read(other))
}

func TestWhatReachesBehindTheBookmarkIsReadWhole(t *testing.T) {
	t.Parallel()
	b := newBookmarked(t)
	warm := b.cold()
	same(t, "c", b.read(warm))
	b.Git("branch", "topic", "main~1000")
	onTopic(b.Repo, files{"clusters/a.yaml": cluster("a", "onRemove: release")}, files{"clusters/a.yaml": gone})
	same(t, "a, b, -c@Early => b, -c@Early, -a@topic was=protected", preview(t, b.cold(), "topic"))
	b.Git("merge", "-q", "--no-ff", "--no-edit", "topic")
	same(t, "", b.read(warm))
	same(t, "", b.read(b.cold()))

	b.Git("reset", "-q", "--hard", "main~50")
	same(t, "", b.read(b.cold()))
}

func TestAnEditedBookmarkChangesNoDeclarationAndProvesNoRemoval(t *testing.T) {
	t.Parallel()
	b := newBookmarked(t)
	b.Commit("Remove", files{"clusters/a.yaml": gone})
	repo, ref := open(t, git.Options{URL: b.Dir}), b.Git("for-each-ref", "--format=%(refname)", gitrepo.BookmarkPrefix)
	original := b.Git("show", ref+":fold.json")
	edited := func(replacements ...string) *spec.History {
		at, err := repo.Fetch(t.Context(), ref)
		check(t, err)
		text := strings.NewReplacer(replacements...).Replace(original)
		same(t, false, text == original)
		_, err = repo.Push(t.Context(), ref, at, git.Change{Write: map[string][]byte{"fold.json": []byte(text)}})
		check(t, err)
		h, err := b.cold().History(t.Context())
		check(t, err)
		return h
	}
	h := edited(`"id":"a"`, `"id":"victim"`, `"id":"c"`, `"id":"victim"`)
	same(t, []any{"victim", true, "a", false}, []any{
		h.Removed[0].Last.Cluster.Spec.OpenStack.ID, h.Removed[0].Recalled, h.Removed[1].Last.Cluster.Spec.OpenStack.ID, h.Removed[1].Recalled,
	})
	for _, h := range []*spec.History{edited(`"Declared":{"a":`, `"Declared":{"victim":`), edited(`{`, `[`)} {
		same(t, "b, -c@Early, -a@Remove was=protected", summary(h, nil))
		same(t, false, h.Removed[0].Recalled)
	}
}
