package gitrepo_test

import (
	"errors"
	"path/filepath"
	"testing"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/inventory/gitrepo"
	"unmoor.dev/unmoor/spec"
)

func preview(t *testing.T, source *gitrepo.Source, head string) string {
	t.Helper()
	base, merged, err := source.Preview(t.Context(), head)
	if err != nil {
		return err.Error()
	}
	return summary(base, nil) + " => " + summary(merged, nil)
}

// diverge makes a branch topic, and then a commit on main.
func diverge(t *testing.T, first, topic, main files) *gittest.Repo {
	t.Helper()
	r := gittest.New(t)
	r.Commit("start", first)
	r.Git("switch", "-qc", "topic")
	r.Commit("topic", topic)
	r.Git("switch", "-q", "main")
	r.Commit("main", main)
	return r
}

func TestABranchThatIsBehindRemovesOnlyWhatItRemoved(t *testing.T) {
	eachTransport(t, func(t *testing.T, address func(*gittest.Repo) string) {
		r := diverge(t, start(), files{"clusters/a.yaml": gone, "notes": "ours"}, files{"clusters/c.yaml": cluster("c"), "notes": "theirs"})
		hash := r.Git("rev-parse", "topic")
		r.Git("update-ref", "refs/pull/7/head", hash)
		r.Git("tag", "-am", "Release", "v1", hash)
		source := watch(t, address(r))
		for _, head := range []string{hash, hash[:10], "topic", "v1", "refs/pull/7/head"} {
			same(t, "a, b, c => b, c, -a@topic", preview(t, source, head))
		}
		same(t, "a, b, c => a, b, c", preview(t, source, r.Git("rev-parse", "main~")))
		same(t, "a, b, c", summary(source.History(t.Context())))
		_, _, err := source.Preview(t.Context(), "tpoic")
		fails(t, err, `there is no revision "tpoic"`)
	})
}

func TestPreviewMergesAFileThatBothChanged(t *testing.T) {
	t.Parallel()
	all := func(documents ...string) files {
		text := ""
		for _, d := range documents {
			text += "---\n" + d
		}
		return files{"unmoor.yaml": fleetFile, "clusters/all.yaml": text}
	}
	a, b, c := cluster("a"), cluster("b"), cluster("c")
	r := diverge(t, all(a, b, c), all(b, c), all(a, b, c, cluster("d")))
	source := watch(t, r.Dir)
	same(t, "a, b, c, d => b, c, d, -a@topic", preview(t, source, "topic"))

	r.Commit("clash", all(clusterAt("a", "other"), b, c))
	_, _, err := source.Preview(t.Context(), "topic")
	fails(t, err, `the changes to "clusters/all.yaml" conflict`)
}

func TestPreviewOfBrokenFiles(t *testing.T) {
	t.Parallel()
	r := diverge(t, start(), files{"clusters/x.yaml": cluster("c")}, files{"clusters/y.yaml": cluster("c")})
	source := watch(t, r.Dir)
	_, _, err := source.Preview(t.Context(), "topic")
	if _, invalid := errors.AsType[spec.Errors](err); !invalid {
		t.Errorf("a name that the merge doubles: got %v", err)
	}

	r.Commit("break", files{"clusters/a.yaml": ""})
	r.Git("switch", "-qc", "repair")
	r.Commit("repair", files{"clusters/a.yaml": gone})
	r.Git("switch", "-q", "main")
	same(t, "a, b, c => b, c, -a@repair", preview(t, source, "repair"))
}

func TestPreviewOfUnpushedWorkInAShallowCheckout(t *testing.T) {
	t.Parallel()
	r := diverge(t, start(), files{"clusters/a.yaml": gone}, files{"clusters/c.yaml": cluster("c")})
	r.Git("switch", "-q", "topic")
	r.Commit("more", nil)
	r.Commit("and more", nil)
	r.Git("switch", "-q", "main")
	checkout := filepath.Join(t.TempDir(), "checkout")
	r.Git("clone", "-q", "--depth=1", "--branch=topic", "file://"+r.Dir, checkout)
	r.Git("-C", checkout, "rm", "-q", "clusters/b.yaml")
	r.Git("-C", checkout, "commit", "-qm", "local")

	source := gitrepo.NewSource(open(t, git.Options{URL: r.Serve("").URL, Checkout: checkout}), "", "")
	same(t, "a, b, c => c, -a@local, -b@local", preview(t, source, "HEAD"))
	same(t, "a, b, c => b, c, -a@and more", preview(t, source, "HEAD~1"))
}
