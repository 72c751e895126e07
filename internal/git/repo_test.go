package git_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/internal/testing/gittest"
)

const reports = "refs/heads/unmoor/reports"

func write(name, content string) git.Change {
	return git.Change{Message: "Write " + name, Write: map[string][]byte{name: []byte(content)}}
}

func fetch(t testing.TB, repo *git.Repo) *git.Snapshot {
	t.Helper()
	s, err := repo.Fetch(t.Context(), reports)
	check(t, err)
	return s
}

func push(t testing.TB, repo *git.Repo, c git.Change) *git.Snapshot {
	t.Helper()
	s, err := repo.Push(t.Context(), reports, fetch(t, repo), c)
	check(t, err)
	return s
}

func read(t testing.TB, s *git.Snapshot, name string) string {
	t.Helper()
	data, err := s.Read(name)
	check(t, err)
	return string(data)
}

func TestPushesAreWhatGitReads(t *testing.T) {
	eachTransport(t, func(t *testing.T, address func(*gittest.Repo) string) {
		remote := gittest.NewBare(t)
		repo := open(t, git.Options{URL: address(remote)})
		same(t, "", fetch(t, repo).Hash())

		first := push(t, repo, git.Change{Message: "First", Write: map[string][]byte{
			"a/b/c": []byte("1"), "a.txt": []byte("2"), "a-b": {}, "old/x": []byte("3"), "lone/y": []byte("4"),
		}})
		next := write("a/d", "5")
		next.Remove = []string{"old", "lone/y", "never/there", "a.txt/below"}
		second := push(t, repo, next)
		same(t, second.Hash(), push(t, repo, next).Hash())

		remote.Git("fsck", "--strict")
		same(t, "a-b\na.txt\na/b/c\na/d", remote.Git("ls-tree", "-r", "--name-only", reports))
		same(t, second.Hash()+"\n"+first.Hash(), remote.Git("rev-list", reports))
		same(t, "3", read(t, first, "old/x"))
		cold := fetch(t, open(t, git.Options{URL: repo.String()}))
		names, err := cold.List("a")
		check(t, err)
		same(t, []string{"b", "d"}, names)
		if _, err := cold.Read("old/x"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a removed file reads as %v", err)
		}
		for _, name := range []string{"../x", "/x", ".git/config", "a//b", ""} {
			_, err := repo.Push(t.Context(), reports, second, write(name, "x"))
			fails(t, err, "is not a path")
		}
	})
}

func TestAStalePushIsRefused(t *testing.T) {
	eachTransport(t, func(t *testing.T, address func(*gittest.Repo) string) {
		repo := open(t, git.Options{URL: address(gittest.NewBare(t))})
		absent := fetch(t, repo)
		first := push(t, repo, write("f", "1"))
		push(t, repo, write("f", "2"))
		for _, base := range []*git.Snapshot{absent, first} {
			for _, content := range []string{"1", "3"} {
				if _, err := repo.Push(t.Context(), reports, base, write("f", content)); !errors.Is(err, git.ErrMoved) {
					t.Errorf("writing %s on %q: got %v, want ErrMoved", content, base.Hash(), err)
				}
			}
		}
	})
}

func TestRacingWritersWithOneCacheLoseNothing(t *testing.T) {
	eachTransport(t, func(t *testing.T, address func(*gittest.Repo) string) {
		remote := gittest.NewBare(t)
		options := git.Options{URL: address(remote), CacheDir: t.TempDir()}
		var writers sync.WaitGroup
		for range 8 {
			repo := open(t, options)
			writers.Go(func() {
				for err := git.ErrMoved; err != nil; {
					if !errors.Is(err, git.ErrMoved) {
						t.Error(err)
						return
					}
					var base *git.Snapshot
					if base, err = repo.Fetch(t.Context(), reports); err == nil {
						// Racers make identical commits, and only one may count as having pushed.
						tally, _ := base.Read("tally")
						_, err = repo.Push(t.Context(), reports, base, write("tally", string(tally)+"x"))
					}
				}
			})
		}
		writers.Wait()
		same(t, "xxxxxxxx", remote.Git("show", reports+":tally"))
	})
}

func TestALostReplyIsSettledByReadingAgain(t *testing.T) {
	t.Parallel()
	remote := gittest.NewBare(t)
	server := remote.Serve("")
	repo, rival := open(t, git.Options{URL: server.URL}), open(t, git.Options{URL: remote.Dir})

	server.Inject(gittest.Times(1, gittest.IsPush, gittest.LoseReply))
	same(t, "1", read(t, push(t, repo, write("f", "1")), "f"))

	server.Inject(gittest.Times(1, gittest.IsPush, func(_ http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(httptest.NewRecorder(), r)
		push(t, rival, write("g", "on top"))
		panic(http.ErrAbortHandler)
	}))
	same(t, "2", read(t, push(t, repo, write("f", "2")), "f"))
	same(t, "3", remote.Git("rev-list", "--count", reports))

	server.Inject(gittest.Times(1, gittest.IsPush, func(http.ResponseWriter, *http.Request, http.Handler) {
		push(t, rival, write("g", "instead"))
		panic(http.ErrAbortHandler)
	}))
	if _, err := repo.Push(t.Context(), reports, fetch(t, repo), write("f", "3")); !errors.Is(err, git.ErrMoved) {
		t.Errorf("got %v, want ErrMoved", err)
	}

	server.Inject(gittest.Times(1, gittest.IsPush, gittest.Answer(http.StatusOK, "")))
	same(t, push(t, repo, write("f", "4")).Hash(), remote.Git("rev-parse", reports))
}

func TestARejectedPushSaysWhy(t *testing.T) {
	t.Parallel()
	remote := gittest.NewBare(t)
	remote.Hook("pre-receive", `printf 'the branch is \033[31mprotected\n'; exit 1`)
	repo := open(t, git.Options{URL: remote.Serve("").URL})
	_, err := repo.Push(t.Context(), reports, fetch(t, repo), write("f", "1"))
	fails(t, err, "the branch is [31mprotected")
	same(t, true, errors.Is(err, git.ErrRejected))

	checkout := gittest.New(t)
	_, err = open(t, git.Options{URL: "file://" + checkout.Dir}).Push(t.Context(), "refs/heads/main", nil, write("f", "1"))
	fails(t, err, "checked out")
}

func TestCredentialsWorkAndNeverShow(t *testing.T) {
	t.Parallel()
	server := gittest.NewBare(t).Serve("right-secret")
	with := func(user string) string { return strings.Replace(server.URL, "//", "//"+user+"@", 1) }
	push(t, open(t, git.Options{URL: with("ci:right-secret")}), write("f", "1"))
	check(t, open(t, git.Options{URL: with("ci:wrong-secret"), Token: "right-secret"}).CanPush(t.Context()))

	server.Inject(gittest.Answer(http.StatusNotFound, "no repository for right-secret"))
	for _, o := range []git.Options{
		{URL: server.URL, Token: "wrong-secret"}, {URL: server.URL, Token: "right-secret"},
		{URL: with("ci:wrong-secret")}, {URL: with("wrong-secret")}, {URL: with("ci:wrong-secret%zz")},
	} {
		o.CacheDir = t.TempDir()
		repo, err := git.Open(t.Context(), o)
		if err == nil {
			_, err = repo.Fetch(t.Context(), reports)
			repo.Close()
		}
		if err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got the error %v", o.URL, err)
		}
	}
}

func TestTransientFaultsAreRetriedAndHangsEnd(t *testing.T) {
	t.Parallel()
	remote := gittest.NewBare(t)
	server := remote.Serve("")
	push(t, open(t, git.Options{URL: remote.Dir}), write("f", "1"))
	isPost := func(r *http.Request) bool { return r.Method == http.MethodPost }
	half := func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		whole := httptest.NewRecorder()
		next.ServeHTTP(whole, r)
		_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()-40])
	}
	for _, fault := range []gittest.Fault{
		gittest.Times(2, nil, gittest.Answer(http.StatusServiceUnavailable, "")),
		gittest.Times(1, isPost, gittest.Answer(http.StatusTooManyRequests, "")),
		gittest.Times(1, isPost, gittest.LoseReply),
		gittest.Times(1, isPost, half),
	} {
		server.Inject(fault)
		same(t, "1", read(t, fetch(t, open(t, git.Options{URL: server.URL})), "f"))
	}

	server.Inject(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() })
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := open(t, git.Options{URL: server.URL}).Fetch(ctx, reports); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the deadline", err)
	}
}

func TestARewoundOrDeletedBranchIsFollowed(t *testing.T) {
	t.Parallel()
	remote := gittest.NewBare(t)
	writer, repo := open(t, git.Options{URL: remote.Dir}), open(t, git.Options{URL: remote.Serve("").URL})
	var versions []string
	for i := range 5 {
		versions = append(versions, push(t, writer, write("f", strconv.Itoa(i))).Hash())
	}
	for _, i := range []int{2, 4, 3, 0, 1} {
		remote.Git("update-ref", reports, versions[i])
		same(t, strconv.Itoa(i), read(t, fetch(t, repo), "f"))
	}
	remote.Git("update-ref", "-d", reports)
	same(t, "", fetch(t, repo).Hash())
	same(t, "anew", read(t, push(t, repo, write("f", "anew")), "f"))
}

func TestTheCacheStopsGrowing(t *testing.T) {
	t.Parallel()
	options := git.Options{URL: gittest.NewBare(t).Serve("").URL, CacheDir: t.TempDir()}
	repo := open(t, options)
	git.SetMaxPacks(repo, 3)
	most := 0
	for i := range 16 {
		before := fetch(t, repo)
		same(t, fmt.Sprint(i), read(t, push(t, repo, write("f", fmt.Sprint(i))), "f"))
		if i > 0 {
			same(t, fmt.Sprint(i-1), read(t, before, "f"))
		}
		most = max(most, len(gittest.FilesIn(t, options.CacheDir)))
	}
	// Two generations of three packs with their indexes, the state and the lock.
	if most > 14 {
		t.Errorf("the cache grew to %d files", most)
	}
}

func TestALockLeftByAKilledPushIsCleared(t *testing.T) {
	t.Parallel()
	remote := gittest.NewBare(t)
	repo := open(t, git.Options{URL: remote.Dir})
	first := push(t, repo, write("f", "1"))
	staged, lock := filepath.Join(remote.Dir, "unmoor.ref"), filepath.Join(remote.Dir, reports+".lock")
	check(t, errors.Join(os.WriteFile(staged, []byte(first.Hash()+"\n"), 0o600), os.Link(staged, lock)))
	second := push(t, repo, write("f", "2"))

	check(t, os.WriteFile(lock, nil, 0o600)) // as git holds it
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err := repo.Push(ctx, reports, second, write("f", "3"))
	if err == nil {
		t.Error("the push went past git's own lock")
	}
	same(t, second.Hash(), remote.Git("rev-parse", reports))
}
