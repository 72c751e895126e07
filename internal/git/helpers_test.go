package git_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/internal/testing/gittest"
)

type files = gittest.Files

func open(t testing.TB, o git.Options) *git.Repo {
	t.Helper()
	if o.CacheDir == "" {
		o.CacheDir = t.TempDir()
	}
	repo, err := git.Open(t.Context(), o)
	check(t, err)
	t.Cleanup(repo.Close)
	return repo
}

// eachTransport runs a test against a local path and against Git's own server, in both protocols.
func eachTransport(t *testing.T, test func(t *testing.T, address func(*gittest.Repo) string)) {
	t.Parallel()
	t.Run("path", func(t *testing.T) { test(t, func(r *gittest.Repo) string { return r.Dir }) })
	t.Run("http", func(t *testing.T) { test(t, func(r *gittest.Repo) string { return r.Serve("").URL }) })
	t.Run("classic", func(t *testing.T) {
		test(t, func(r *gittest.Repo) string {
			server := r.Serve("")
			server.Inject(gittest.Classic)
			return server.URL
		})
	})
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t testing.TB, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func fails(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

// subjects lists the default branch's first-parent commits, newest first.
func subjects(t testing.TB, repo *git.Repo) string {
	t.Helper()
	var all []string
	check(t, repo.Watch("").Fetch(t.Context(), func(head git.Head) error {
		for next := []git.Hash{head.Tip}; len(next) > 0; {
			c, err := head.Objects.Commit(next[0])
			if err != nil {
				return err
			}
			all, next = append(all, c.Subject), c.Parents
		}
		return nil
	}))
	return strings.Join(all, " ")
}
