package gitrepo_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/inventory/gitrepo"
	"unmoor.dev/unmoor/spec"
)

// The rules are tested in spec. These cases depend on how Git's trees are compared.
// Each is folded at once, and commit by commit from checkpoints, with the same result.
func TestWhatHistorySays(t *testing.T) {
	t.Parallel()
	const a, b = "clusters/a.yaml", "clusters/b.yaml"
	for name, tc := range map[string]struct {
		commits []files
		want    string
	}{
		"removed":              {[]files{{a: gone}}, "b, -a@2"},
		"the folder goes too":  {[]files{{"clusters": gone}}, "-a@2, -b@2"},
		"moved":                {[]files{{a: gone, "clusters/deep/er/x.YML": cluster("a")}}, "a, b"},
		"swapped":              {[]files{{a: cluster("b"), b: cluster("a")}}, "a, b"},
		"file becomes folder":  {[]files{{a: gone}, {a + "/x.yaml": cluster("a")}, {a: cluster("a")}}, "a, b"},
		"removed while broken": {[]files{{a: "", b: gone}, {a: cluster("a")}}, "a, -b@3"},
		"empty":                {[]files{{a: ""}}, a + ":1:1: there is no document left"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			remote := gittest.NewBare(t)
			steps := []gittest.Step{{Subject: "1", Files: start()}}
			for i, c := range tc.commits {
				steps = append(steps, gittest.Step{Subject: strconv.Itoa(i + 2), Files: c})
			}
			remote.Import(steps...)
			whole, err := watch(t, remote.Dir).History(t.Context())
			got := summary(whole, err)
			if _, invalid := errors.AsType[spec.Errors](err); got != tc.want && (!invalid || !strings.HasPrefix(got, tc.want)) {
				t.Errorf("got  %s\nwant %s", got, tc.want)
			}

			source := watch(t, remote.Dir)
			var resumed *spec.History
			for _, hash := range strings.Fields(remote.Git("rev-list", "--reverse", "main")) {
				check(t, os.WriteFile(filepath.Join(remote.Dir, "refs/heads/main"), []byte(hash+"\n"), 0o600))
				resumed, err = source.History(t.Context())
			}
			same(t, got, summary(resumed, err))
			same(t, whole, resumed)
		})
	}
}

func TestCommitsAreNamedAndARebuiltClusterIsNew(t *testing.T) {
	t.Parallel()
	r := gittest.New(t)
	first := r.Commit("Start", start())
	r.Commit("Edit", files{"clusters/b.yaml": cluster("b", "onRemove: purge"), "clusters/a.yaml": gone})
	rebuilt := r.Commit("Rebuild", files{"clusters/a.yaml": cluster("a", "nodes: [{name: n}]")})
	last := r.Commit("Retire \x1b[2Jb\n\nIt is done.", files{"clusters/b.yaml": gone, "clusters/a.yaml": cluster("a", "nodes: []")})
	date, err := time.Parse(time.RFC3339, r.Git("show", "--no-patch", "--format=%cI"))
	check(t, err)

	source := watch(t, r.Dir)
	h, err := source.History(t.Context())
	check(t, err)
	commit := spec.Commit{Hash: last, Author: "Platform team", Date: date, Subject: "Retire [2Jb"}
	same(t, commit, h.Tip)
	same(t, commit, h.Removed[0].Commit)
	same(t, []string{rebuilt, first, rebuilt}, []string{h.Declared[0].Since, h.Removed[0].Last.Since, h.RemovedNodes[0].Since})
	same(t, spec.OnRemovePurge, h.Removed[0].Last.Cluster.Spec.OnRemove)
	tip, err := source.Tip(t.Context())
	check(t, err)
	data, err := source.ReadFile(t.Context(), "unmoor.yaml")
	check(t, err)
	same(t, []string{last, "main", fleetFile}, []string{tip, source.Branch(), string(data)})
}

func TestOnlyFirstParentsCount(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"--no-ff", "--squash"} {
		r := gittest.New(t)
		r.Commit("Start", start())
		r.Commit("Protect", files{"clusters/a.yaml": cluster("a", "onRemove: hold")})
		r.Git("switch", "-qc", "topic")
		r.Commit("Unprotect", files{"clusters/a.yaml": cluster("a"), "clusters/c.yaml": cluster("c")})
		r.Commit("Remove", files{"clusters/a.yaml": gone, "clusters/c.yaml": gone})
		r.Git("switch", "-q", "main")
		r.Git("merge", how, "--no-commit", "topic")
		r.Commit("Merge", nil)
		h, err := watch(t, r.Dir).History(t.Context())
		same(t, "b, -a@Merge onRemove=hold was=protected", summary(h, err))
		same(t, spec.OnRemoveHold, h.Removed[0].Last.Cluster.Spec.OnRemove)
	}
}

func TestRewrittenHistoryRemovesNothing(t *testing.T) {
	eachTransport(t, func(t *testing.T, address func(*gittest.Repo) string) {
		r := gittest.New(t)
		first := r.Commit("1", start())
		r.Commit("2", files{"clusters/c.yaml": cluster("c")})
		r.Commit("3", files{"clusters/a.yaml": gone})
		source := watch(t, address(r))
		same(t, "b, c, -a@3", summary(source.History(t.Context())))

		r.Git("reset", "-q", "--hard", first)
		same(t, "a, b", summary(source.History(t.Context())))

		r.Git("rm", "-q", "clusters/b.yaml")
		r.Git("commit", "-q", "--amend", "-m", "Anew")
		r.Git("gc", "-q", "--prune=now")
		same(t, "a", summary(source.History(t.Context())))
	})
}

func TestAWarmCacheAuthorisesNothing(t *testing.T) {
	t.Parallel()
	for want, fault := range map[string]gittest.Fault{
		"503 Service Unavailable": gittest.Answer(http.StatusServiceUnavailable, ""),
		"the answer is not Git's": gittest.Answer(http.StatusOK, "<!DOCTYPE html><title>Sign in</title>"),
		"has no branches":         gittest.Answer(http.StatusOK, "001e# service=git-upload-pack\n00000000"),
		"empty input":             gittest.Answer(http.StatusOK, ""),
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			r := gittest.NewBare(t)
			r.Import(gittest.Step{Subject: "1", Files: start()})
			server := r.Serve("")
			source := watch(t, server.URL)
			same(t, "a, b", summary(source.History(t.Context())))
			server.Inject(fault)
			_, err := source.History(t.Context())
			fails(t, err, want)
			if _, invalid := errors.AsType[spec.Errors](err); invalid {
				t.Error("an outage passes for invalid files")
			}
		})
	}
}

func TestTheWatchedBranchIsNeverWritten(t *testing.T) {
	t.Parallel()
	r := gittest.NewBare(t)
	r.Import(gittest.Step{Subject: "1", Files: start()})
	repo := open(t, git.Options{URL: r.Dir})
	same(t, "a, b", summary(gitrepo.NewSource(repo, "", "").History(t.Context())))
	base, err := repo.Fetch(t.Context(), "refs/heads/main")
	check(t, err)
	_, err = repo.Push(t.Context(), "refs/heads/main", base, git.Change{Write: map[string][]byte{"ledger.json": nil}})
	fails(t, err, "that is the watched branch")
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	t.Parallel()
	r := gittest.New(t)
	r.Commit("1", start())
	r.Commit("2", files{"clusters/a.yaml": gone})
	_, err := gitrepo.NewSource(open(t, git.Options{URL: r.Dir}), "mian", "").History(t.Context())
	fails(t, err, `there is no branch "mian": pass --branch with one of main`)
	_, err = watch(t, t.TempDir()).History(t.Context())
	fails(t, err, "no Git repository")

	shallow := filepath.Join(t.TempDir(), "shallow")
	r.Git("clone", "-q", "--depth=1", "file://"+r.Dir, shallow)
	_, err = watch(t, shallow).History(t.Context())
	fails(t, err, "git fetch --unshallow")
	origin, err := git.Origin(shallow)
	check(t, err)
	same(t, "b, -a@2", summary(watch(t, origin).History(t.Context())))

	lost := r.Git("rev-parse", "HEAD:clusters")
	check(t, os.Remove(filepath.Join(r.Dir, ".git/objects", lost[:2], lost[2:])))
	_, err = watch(t, r.Dir).History(t.Context())
	fails(t, err, "read tree "+lost)
}

func TestLinksAndSubmodulesAreNamed(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ mode, path, want string }{
		{"120000", "clusters/a.yaml", "symbolic link"}, {"120000", "clusters", "symbolic link"},
		{"120000", "unmoor.yaml", "symbolic link"}, {"160000", "clusters", "submodule"},
	} {
		r := gittest.New(t)
		r.Commit("1", start())
		r.Git("rm", "-rq", "--ignore-unmatch", tc.path)
		r.Git("update-index", "--add", "--cacheinfo", tc.mode+","+r.Pipe("elsewhere", "hash-object", "-w", "--stdin")+","+tc.path)
		r.Git("commit", "-qm", "2")
		_, err := watch(t, r.Dir).History(t.Context())
		fails(t, err, tc.path+":1:1: this is a "+tc.want)
	}
}

func TestFleetsInFoldersAreApartButSeeAMove(t *testing.T) {
	t.Parallel()
	r := gittest.NewBare(t)
	r.Import(
		gittest.Step{Subject: "1", Files: files{
			"east/unmoor.yaml": fleetFile, "east/clusters/a.yaml": cluster("a"), "east/clusters/b.yaml": cluster("b"),
			"eastern/unmoor.yaml": fleetFile, "eastern/clusters/c.yaml": cluster("c"),
		}},
		gittest.Step{Subject: "2", Files: files{"east/clusters/a.yaml": gone, "eastern/clusters/a.yaml": cluster("a")}})
	repo := open(t, git.Options{URL: r.Dir})
	same(t, "b, -a@2 stillIn=eastern/clusters/a.yaml", summary(gitrepo.NewSource(repo, "main", "./east/").History(t.Context())))
	same(t, "a, c", summary(gitrepo.NewSource(repo, "main", "eastern").History(t.Context())))
}

// BenchmarkHistory folds 1,000 clusters in one folder over 10,000 commits.
func BenchmarkHistory(b *testing.B) {
	steps := []gittest.Step{{Subject: "Start", Files: start()}}
	for i := range 10_000 {
		name := fmt.Sprint("c", i*7%1000)
		content := cluster(name, fmt.Sprint("context: v", i))
		if i%97 == 96 && i > 1000 {
			content = gone
		}
		steps = append(steps, gittest.Step{Subject: "Edit", Files: files{"clusters/" + name + ".yaml": content}})
	}
	remote := gittest.NewBare(b)
	remote.Import(steps...)
	for transport, url := range map[string]string{"path": remote.Dir, "http": remote.Serve("").URL} {
		warm := b.TempDir()
		run := func(b *testing.B, cache string) {
			repo := open(b, git.Options{URL: url, CacheDir: cache})
			defer repo.Close()
			_, err := gitrepo.NewSource(repo, "", "").History(b.Context())
			check(b, err)
		}
		b.Run(transport+"/cold", func(b *testing.B) {
			for b.Loop() {
				check(b, os.RemoveAll(warm))
				run(b, warm)
			}
		})
		b.Run(transport+"/warm", func(b *testing.B) {
			run(b, warm)
			for b.Loop() {
				run(b, warm)
			}
		})
	}
}

func TestADamagedCacheHealsItself(t *testing.T) {
	t.Parallel()
	remote := gittest.NewBare(t)
	remote.Import(gittest.Step{Subject: "1", Files: start()}, gittest.Step{Subject: "2", Files: files{"clusters/a.yaml": gone}})
	server := remote.Serve("")
	options := git.Options{URL: server.URL, CacheDir: t.TempDir()}
	pass := func() {
		t.Helper()
		repo := open(t, options)
		defer repo.Close()
		same(t, "b, -a@2", summary(gitrepo.NewSource(repo, "", "").History(t.Context())))
	}
	pass()
	before := server.Requests()
	pass()
	same(t, 2, server.Requests()-before) // the greeting and the refs

	for _, damage := range []func(name string, data []byte) error{
		func(name string, _ []byte) error { return os.Remove(name) },
		func(name string, data []byte) error { return os.WriteFile(name, data[:len(data)/2], 0o600) },
		func(name string, data []byte) error {
			if len(data) > 0 {
				data[len(data)/2] ^= 1
			}
			return os.WriteFile(name, data, 0o600)
		},
	} {
		for i := range gittest.FilesIn(t, options.CacheDir) {
			names := gittest.FilesIn(t, options.CacheDir)
			name := names[i%len(names)]
			data, err := os.ReadFile(name)
			check(t, errors.Join(err, os.Chmod(name, 0o600), damage(name, data)))
			pass()
		}
	}
}
