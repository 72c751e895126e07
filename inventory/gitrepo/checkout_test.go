package gitrepo_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/inventory/gitrepo"
	"unmoor.dev/unmoor/spec"
)

func TestOriginOfAnyKindOfCheckout(t *testing.T) {
	t.Parallel()
	r := gittest.New(t)
	r.Commit("1", start())
	_, err := git.Origin(r.Dir)
	fails(t, err, "has no remote called origin")
	_, err = git.Origin(t.TempDir())
	fails(t, err, "is not in a Git checkout")

	linked := filepath.Join(t.TempDir(), "linked")
	r.Git("config", "core.repositoryFormatVersion", "1")
	r.Git("config", "extensions.worktreeConfig", "true")
	r.Git("worktree", "add", "-q", linked)
	r.Git("remote", "add", "origin", "https://git.example/fleet.git")
	for _, dir := range []string{r.Dir, linked, filepath.Join(linked, "clusters")} {
		url, err := git.Origin(dir)
		check(t, err)
		same(t, "https://git.example/fleet.git", url)
	}
	same(t, "a, b => a, b", preview(t, watch(t, linked), "HEAD"))

	r.Git("remote", "set-url", "origin", "../fleet.git")
	url, err := git.Origin(filepath.Join(r.Dir, "clusters"))
	check(t, err)
	same(t, filepath.Join(r.Dir, "../fleet.git"), url)
}

func TestAClonesBorrowedObjectsAreRead(t *testing.T) {
	t.Parallel()
	r := gittest.New(t)
	r.Commit("1", start())
	shared := filepath.Join(t.TempDir(), "shared")
	r.Git("clone", "-q", "--shared", r.Dir, shared)
	same(t, "a, b", summary(watch(t, shared).History(t.Context())))
}

func TestValidateDirWarnsOfSlips(t *testing.T) {
	t.Parallel()
	r := gittest.New(t)
	r.Write(start())
	r.Write(files{
		"unmoor.yaml":            fleetFile + "spec: {paths: [clusters, clsuters], exclude: [charts/]}\n",
		"clusters/typo.yaml":     "apiVersion: unmoor.dev/v1\nkind: Clsuter\nmetadata: {name: typo}\n",
		"clusters/twin.yaml":     clusterAt("twin", "a"),
		"clusters/charts/x.yaml": "",
		"old/c.yaml":             cluster("c"),
		"west/unmoor.yaml":       fleetFile, "west/clusters/d.yaml": cluster("d"),
	})
	folder, err := gitrepo.ValidateDir(r.Dir)
	same(t, "a, b, twin", summary(&spec.History{Declared: folder.Declared}, err))
	same(t, `clusters/twin.yaml:3:18: "twin" points at the same infrastructure as "a": removing either one deletes nothing
clusters/typo.yaml:2:7: this looks like a file of unmoor's, but is passed over: unknown kind "Clsuter": did you mean "Cluster"?
old/c.yaml:1:1: the cluster "c" is passed over: the file is outside paths, or does not end in .yaml, .yml or .json
unmoor.yaml:1:1: spec.paths: there are no files in "clsuters"`, folder.Warnings.Error())
}

func TestValidateDirListsEveryFilesMistakes(t *testing.T) {
	t.Parallel()
	r := gittest.New(t)
	_, err := gitrepo.ValidateDir(r.Dir)
	fails(t, err, "unmoor.yaml:1:1: there is no such file")

	r.Write(files{"unmoor.yaml": fleetFile + "spec: {suspnd: true}\n", "clusters/\x1b.yaml": cluster("a", "onRemove: hodl")})
	check(t, os.Symlink("..", filepath.Join(r.Dir, "clusters/loop")))
	_, err = gitrepo.ValidateDir(r.Dir)
	same(t, `"clusters/\x1b.yaml":6:13: spec.onRemove: unknown value "hodl": did you mean "hold"?
unmoor.yaml:4:8: spec: unknown field "suspnd": did you mean "suspend"?`, fmt.Sprint(err))
}

func TestValidateDirRefusesAnEmptiedFileOnlyIfItDeclaredACluster(t *testing.T) {
	t.Parallel()
	r := gittest.New(t)
	r.Commit("1", start())
	r.Write(files{"clusters/other.yaml": "# soon\n"})
	folder, err := gitrepo.ValidateDir(r.Dir)
	check(t, err)
	fails(t, folder.Warnings, "clusters/other.yaml:1:1: this is passed over")

	r.Write(files{"clusters/a.yaml": "# gone\n"})
	_, err = gitrepo.ValidateDir(r.Dir)
	fails(t, err, "clusters/a.yaml:1:1: there is no document left")
}

func TestValidateDirWarnsWhenARoleLosesItsLastNode(t *testing.T) {
	t.Parallel()
	r := gittest.New(t)
	with := func(lines ...string) files { return files{"east/clusters/a.yaml": cluster("a", lines...)} }
	warnings := func() string {
		folder, err := gitrepo.ValidateDir(filepath.Join(r.Dir, "east"))
		check(t, err)
		return folder.Warnings.Error()
	}
	r.Write(files{"east/unmoor.yaml": fleetFile})
	r.Commit("1", with("nodes: [{name: g, role: gateway}, {name: w}]"))
	same(t, "", warnings())
	r.Write(with())
	same(t, "", warnings())
	r.Write(with("nodes: [{name: w}]", "minimum: {gateway: 0}"))
	same(t, "", warnings())

	const want = "clusters/a.yaml:3:18: spec.nodes: no gateway is left, so the removal will be held: keep one, or set minimum: {gateway: 0}"
	r.Write(with("nodes: [{name: w}]"))
	same(t, want, warnings())
	r.Commit("2", nil)
	same(t, want, warnings())
}

func TestTheExampleFleetIsValid(t *testing.T) {
	t.Parallel()
	folder, err := gitrepo.ValidateDir("../../examples/fleet")
	same(t, "analytics, ci-1234, edge, prod.example", summary(&spec.History{Declared: folder.Declared}, err))
	same(t, "", folder.Warnings.Error())
}

func BenchmarkValidateDir(b *testing.B) {
	r := gittest.New(b)
	r.Write(start())
	for i := range 1000 {
		r.Write(files{fmt.Sprintf("clusters/%d.yaml", i): cluster(fmt.Sprint("c", i), "nodes: [{name: a}, {name: b}]")})
	}
	for b.Loop() {
		_, err := gitrepo.ValidateDir(r.Dir)
		check(b, err)
	}
}
