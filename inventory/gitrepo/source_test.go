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

// Each case starts from the clusters a and b in commit 1. It is folded at once,
// and commit by commit from checkpoints, with the same result.
func TestWhatHistorySays(t *testing.T) {
	t.Parallel()
	const a, b = "clusters/a.yaml", "clusters/b.yaml"
	slip := func(old, typo string) files { return files{a: strings.Replace(cluster("a"), old, typo, 1)} }
	settings := func(s string) files { return files{"unmoor.yaml": fleetFile + "spec: {" + s + "}\n"} }
	nodes := func(list string) files { return files{a: cluster("a", "nodes: "+list)} }
	for name, tc := range map[string]struct {
		commits []files
		want    string
	}{
		"removed":              {[]files{{a: gone}}, "b, -a@2"},
		"oldest first":         {[]files{{b: gone}, {a: gone}}, "-b@2, -a@3"},
		"the folder goes too":  {[]files{{"clusters": gone}}, "-a@2, -b@2"},
		"reverted":             {[]files{{a: gone}, {a: cluster("a")}}, "a, b"},
		"removed twice":        {[]files{{a: gone}, {a: cluster("a")}, {a: gone}}, "b, -a@4"},
		"moved":                {[]files{{a: gone, "clusters/deep/er/x.YML": cluster("a")}}, "a, b"},
		"copied then removed":  {[]files{{"clusters/x.yaml": cluster("a")}, {a: gone}}, "a, b"},
		"merged then split":    {[]files{{a: cluster("a") + "---\n" + cluster("b"), b: gone}, {a: cluster("a"), b: cluster("b")}}, "a, b"},
		"swapped":              {[]files{{a: cluster("b"), b: cluster("a")}}, "a, b"},
		"file becomes folder":  {[]files{{a: gone}, {a + "/x.yaml": cluster("a")}, {a: cluster("a")}}, "a, b"},
		"one of two documents": {[]files{{a: cluster("a") + "---\n" + cluster("c")}, {a: cluster("a")}}, "a, b, -c@3"},

		"broken, repaired":         {[]files{{a: "<<<<<<< HEAD\n"}, {a: cluster("a")}, {b: gone}}, "a, -b@4"},
		"removed while broken":     {[]files{{a: "", b: gone}, {a: cluster("a")}}, "a, -b@3"},
		"lived only while broken":  {[]files{{a: "", "clusters/c.yaml": cluster("c")}, {a: cluster("a"), "clusters/c.yaml": gone}}, "a, b"},
		"lived without fleet file": {[]files{{"unmoor.yaml": gone, "clusters/c.yaml": cluster("c")}, {"unmoor.yaml": fleetFile, "clusters/c.yaml": gone}}, "a, b"},

		"renamed":                   {[]files{{a: clusterAt("z", "a")}}, "b, z, -a@2 added=z successor=z"},
		"renamed in two":            {[]files{{a: gone}, {a: clusterAt("z", "a")}}, "b, z, -a@2 successor=z"},
		"successor has gone":        {[]files{{a: clusterAt("z", "a")}, {a: gone}}, "b, -a@2 added=z successor=z, -z@3"},
		"twins go together":         {[]files{{b: clusterAt("b", "a")}, {a: gone, b: gone}}, "-a@3, -b@3"},
		"same hub object":           {[]files{{a: cluster("a", "hub: {managedCluster: m}"), b: cluster("b", "hub: {managedCluster: m}")}, {a: gone}}, "b, -a@3 successor=b"},
		"protection dropped":        {[]files{{a: cluster("a", "onRemove: hold")}, {a: cluster("a")}, {a: gone}}, "b, -a@4 was=protected"},
		"namesake is not protected": {[]files{{a: cluster("a", "onRemove: hold")}, {a: gone}, {a: cluster("a")}, {a: gone}}, "b, -a@5"},

		"typo in the name":   {[]files{{a: cluster("aa")}}, "aa, b, -a@2 added=aa"},
		"typo in kind":       {[]files{slip("Cluster", "Clsuter")}, "b, -a@2 stillIn=" + a},
		"typo in apiVersion": {[]files{slip("unmoor.dev/v1", "v1")}, "b, -a@2 stillIn=" + a},
		"typo in its key":    {[]files{slip("apiVersion", "apiversion")}, "b, -a@2 stillIn=" + a},
		"typo, then deleted": {[]files{slip("Cluster", "cluster"), {a: gone}}, "b, -a@2"},
		"overwritten":        {[]files{{a: "oops\n"}}, "b, -a@2 stillIn=" + a},
		"outside paths":      {[]files{{a: gone, "old/a.yaml": cluster("a")}}, "b, -a@2 stillIn=old/a.yaml"},
		"outside and broken": {[]files{{a: gone, "old/a.yaml": cluster("a") + "\t}"}}, "b, -a@2 stillIn=old/a.yaml"},
		"another extension":  {[]files{{a: gone, "clusters/a.ymal": cluster("a")}}, "b, -a@2 stillIn=clusters/a.ymal"},
		"into a template":    {[]files{{a: gone, "clusters/t.yaml": "{{ range .all }}\nx: y\n"}}, "b, -a@2 stillIn=clusters/t.yaml"},
		"paths changed":      {[]files{settings("paths: [other]")}, "-a@2 stillIn=" + a + ", -b@2 stillIn=" + b},
		"exclude changed":    {[]files{settings("exclude: [a.*]")}, "b, -a@2 stillIn=" + a},
		"paths widened":      {[]files{{"more/c.yaml": cluster("c")}, settings("paths: [.]")}, "a, b, c"},
		"others' files": {[]files{{
			"clusters/capi.yaml": "apiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster\nmetadata: {name: a}\nspec: {}\n",
			"clusters/helm.yaml": "{{ if .on }}\nname: a\n{{ end }}\n", "clusters/README.md": cluster("a"),
		}, {a: gone}}, "b, -a@3"},

		"node removed":       {[]files{nodes("[{name: m}, {name: n}]"), nodes("[{name: m}]")}, "a, b, -a/n@3"},
		"node replaced":      {[]files{nodes("[{name: n}]"), nodes("[{name: o}]")}, "a, b, -a/n@3 added=o"},
		"node changes role":  {[]files{nodes("[{name: n}]"), nodes("[{name: n, role: gateway}]")}, "a, b"},
		"nodes emptied":      {[]files{nodes("[{name: n}]"), nodes("[]")}, "a, b, -a/n@3"},
		"nodes left blank":   {[]files{nodes("[{name: n}]"), nodes("")}, "a, b"},
		"nodes dropped":      {[]files{nodes("[{name: n}]"), {a: cluster("a")}, nodes("[]")}, "a, b"},
		"node back":          {[]files{nodes("[{name: n}]"), nodes("[]"), nodes("[{name: n}]")}, "a, b"},
		"node, then cluster": {[]files{nodes("[{name: n}]"), nodes("[]"), {a: gone}}, "b, -a@4"},
		"rebuilt smaller":    {[]files{nodes("[{name: n}]"), {a: gone}, nodes("[]")}, "a, b"},

		"empty":         {[]files{{a: ""}}, a + ":1:1: there is no document left"},
		"only comments": {[]files{{a: "# kind: Cluster\n---\n"}}, a + ":1:1: there is no document left"},
		"conflict":      {[]files{{a: cluster("a") + "<<<<<<< HEAD\n"}}, a + ":6:1: there is a conflict marker"},
		"twice":         {[]files{{"clusters/c.yaml": cluster("a")}}, `clusters/c.yaml:3:18: the cluster "a" is declared twice, here and at ` + a + ":3:18"},
		"LFS":           {[]files{{a: "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"}}, a + ":1:1: this is a Git LFS pointer"},
		"encrypted":     {[]files{{a: "\x00GITCRYPT\x00"}}, a + ":1:1: this is not valid YAML"},
		"templated":     {[]files{{a: "{{ template }}\nx: y\n"}, {b: gone}}, a + `:1:1: this is not valid YAML`},
		"no fleet file": {[]files{{"unmoor.yaml": gone}}, "unmoor.yaml:1:1: there is no such file"},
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
		same(t, "b, -a@Merge was=protected", summary(h, err))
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
	same(t, 1, server.Requests()-before)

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
