package gitrepo_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/inventory/gitrepo"
	"unmoor.dev/unmoor/spec"
)

type files = gittest.Files

const (
	gone      = gittest.Gone
	fleetFile = "apiVersion: unmoor.dev/v1\nkind: Fleet\nmetadata: {name: east}\n"
)

// cluster is a declaration with further lines of its spec.
func cluster(name string, lines ...string) string {
	return clusterAt(name, name, lines...)
}

func clusterAt(name, id string, lines ...string) string {
	text := fmt.Sprintf("apiVersion: unmoor.dev/v1\nkind: Cluster\nmetadata: {name: %s}\nspec:\n  openstack: {cloud: lab, provisioner: kops, id: %s}\n", name, id)
	for _, line := range lines {
		text += "  " + line + "\n"
	}
	return text
}

// start is a fleet of the clusters a and b.
func start() files {
	return files{"unmoor.yaml": fleetFile, "clusters/a.yaml": cluster("a"), "clusters/b.yaml": cluster("b")}
}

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

func watch(t testing.TB, url string) *gitrepo.Source {
	t.Helper()
	return gitrepo.NewSource(open(t, git.Options{URL: url}), "", "")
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

// summary puts a history in one line, naming commits by their subjects.
func summary(h *spec.History, err error) string {
	if err != nil {
		return err.Error()
	}
	var parts []string
	for _, d := range h.Declared {
		parts = append(parts, d.Name())
	}
	note := func(label, value string) {
		if value != "" {
			parts[len(parts)-1] += " " + label + "=" + value
		}
	}
	for _, r := range h.Removed {
		parts = append(parts, "-"+r.Last.Name()+"@"+r.Commit.Subject)
		if onRemove := r.Last.Cluster.Spec.OnRemove; onRemove != spec.OnRemoveDelete {
			note("onRemove", string(onRemove))
		}
		note("added", strings.Join(r.Added, "+"))
		note("stillIn", r.StillIn)
		note("successor", r.Successor)
		if r.WasProtected {
			note("was", "protected")
		}
	}
	for _, r := range h.RemovedNodes {
		parts = append(parts, "-"+r.Cluster+"/"+r.Node.Name+"@"+r.Commit.Subject)
		note("added", strings.Join(r.Added, "+"))
	}
	return strings.Join(parts, ", ")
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
