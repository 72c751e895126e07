package gitrepo_test

import (
	"fmt"
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/spec"
)

// onTopic commits to the branch topic, and goes back to main.
func onTopic(r *gittest.Repo, commits ...files) {
	if r.Git("branch", "--list", "topic") == "" {
		r.Git("branch", "topic")
	}
	r.Git("switch", "-q", "topic")
	for _, c := range commits {
		r.Commit("topic", c)
	}
	r.Git("switch", "-q", "main")
}

func TestABranchThatCaughtUpRepeatsNoOldProtection(t *testing.T) {
	t.Parallel()
	r := gittest.New(t)
	r.Commit("Start", start())
	onTopic(r, files{"notes": "1"})
	r.Commit("Release", files{"clusters/a.yaml": cluster("a", "onRemove: release")})
	r.Git("switch", "-q", "topic")
	r.Git("merge", "-q", "--no-edit", "main")
	r.Git("switch", "-q", "main")
	r.Commit("Think again", files{"clusters/a.yaml": cluster("a")})
	r.Commit("Remove", files{"clusters/a.yaml": gone})
	warm := watch(t, r.Dir)
	same(t, "b, -a@Remove", summary(warm.History(t.Context())))

	r.Git("merge", "-q", "--no-ff", "--no-edit", "topic")
	same(t, "b, -a@Remove", summary(warm.History(t.Context())))
	same(t, "b, -a@Remove", summary(watch(t, r.Dir).History(t.Context())))
}

// Each branch is previewed, and then landed in each way by Git itself.
func TestAPreviewSaysWhereTheWaysToLandDiffer(t *testing.T) {
	t.Parallel()
	const a, c = "clusters/a.yaml", "clusters/c.yaml"
	with := func(lines ...string) files { return files{a: cluster("a", lines...)} }
	for name, tc := range map[string]struct {
		branch                      []files
		says, squash, merge, rebase string
	}{
		"nowhere": {[]files{{"notes": "1"}, {a: gone}}, "", "b, -a@", "b, -a@", "b, -a@"},
		"came and went": {
			[]files{{c: cluster("c")}, {c: gone}},
			"a rebase or fast-forward: c is removed, worse", "a, b", "a, b", "a, b, -c@",
		},
		"purge": {
			[]files{with("onRemove: purge"), {a: gone}},
			"a rebase or fast-forward: a is removed with its data, worse", "b, -a@", "b, -a@", "b, -a@ onRemove=purge",
		},
		"release": {
			[]files{with("onRemove: release"), {a: gone}},
			"a merge commit: a is released; a rebase or fast-forward: a is released", "b, -a@", "b, -a@ onRemove=release", "b, -a@ onRemove=release",
		},
		"a hold came and went": {
			[]files{with("onRemove: hold"), with(), {a: gone}},
			"a merge commit: a is held; a rebase or fast-forward: a is held", "b, -a@", "b, -a@ was=protected", "b, -a@ was=protected",
		},
		"a node came and went": {
			[]files{with("nodes: [{name: n}]"), with("nodes: []")},
			"a rebase or fast-forward: a/n is removed, worse", "a, b", "a, b", "a, b, -a/n@",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := gittest.New(t)
			r.Commit("Start", start())
			onTopic(r, tc.branch...)
			tip := r.Commit("Meanwhile", files{"elsewhere": "1"})
			source := watch(t, r.Dir)
			outcome := func(h *spec.History, err error) string { return strings.ReplaceAll(summary(h, err), "topic", "") }

			_, merged, err := source.Preview(t.Context(), "topic")
			check(t, err)
			var says []string
			for _, d := range merged.Landings {
				says = append(says, fmt.Sprintf("%s: %s is %s%s", d.Landing, d.Subject, d.Outcome, map[bool]string{true: ", worse"}[d.Worse]))
			}
			same(t, tc.says, strings.Join(says, "; "))
			same(t, tc.squash, outcome(merged, nil))

			for how, want := range map[string]string{"--squash": tc.squash, "--no-ff": tc.merge} {
				r.Git("merge", "-q", how, "--no-commit", "topic")
				r.Commit("topic", nil)
				same(t, want, outcome(source.History(t.Context())))
				r.Git("reset", "-q", "--hard", tip)
			}
			r.Git("cherry-pick", "main..topic")
			same(t, tc.rebase, outcome(source.History(t.Context())))
		})
	}
}

func TestAPreviewHasTheDocumentsThatChange(t *testing.T) {
	t.Parallel()
	r := diverge(t, start(), files{"clusters/a.yaml": gone, "apps/x.yml": "x: 1\n", "notes": "1"}, files{"apps/y.yml": "y: 1\n"})
	_, merged, err := watch(t, r.Dir).Preview(t.Context(), "topic")
	check(t, err)
	same(t, []spec.FileChange{{Path: "apps/x.yml", After: []byte("x: 1\n")}, {Path: "clusters/a.yaml", Before: []byte(cluster("a"))}}, merged.Changed)
}

func TestWhatIsPastALimitStopsNoLaterRun(t *testing.T) {
	t.Parallel()
	r := gittest.New(t)
	deep := strings.Repeat("d/", 101) + "file.yaml"
	r.Commit("Start", start())
	r.Commit("Deep", files{"vendor/" + deep: "x", "clusters/" + deep: "x"})
	r.Commit("Shallower", files{"clusters/d": gone})
	source := watch(t, r.Dir)
	same(t, "a, b", summary(source.History(t.Context())))

	// Three folders of 101 entries, each the next one, make a million files.
	entry := "100644 blob " + r.Pipe("x", "hash-object", "-w", "--stdin")
	for range 3 {
		var listing strings.Builder
		for i := range 101 {
			fmt.Fprintf(&listing, "%s\t%d\n", entry, i)
		}
		entry = "040000 tree " + r.Pipe(listing.String(), "mktree")
	}
	tree := r.Pipe(r.Git("ls-tree", "HEAD")+"\n"+entry+"\thuge\n", "mktree")
	r.Git("update-ref", "HEAD", r.Git("commit-tree", "-p", "HEAD", "-m", "Huge", tree))
	_, err := source.History(t.Context())
	fails(t, err, "changes more than 1000000 files")

	huge, key := r.Git("rev-parse", "HEAD"), gittest.NewSSHKey(t, "ed25519")
	r.SignWith(key)
	r.Commit("Remove", files{"clusters/a.yaml": gone})
	source.Signers, err = git.ParseSigners([]byte(key.Public))
	check(t, err)
	h, err := source.History(t.Context())
	same(t, "b, -a@Remove", summary(h, err))
	same(t, huge, h.Removed[0].Unsigned)
}

func TestTheTipMovesOnlyWithWhatHistorySays(t *testing.T) {
	eachTransport(t, func(t *testing.T, address func(*gittest.Repo) string) {
		r := gittest.New(t)
		r.Commit("Start", start())
		r.Commit("Remove", files{"clusters/a.yaml": gone})
		source := watch(t, address(r))
		h, err := source.History(t.Context())
		check(t, err)
		for name, tc := range map[string]struct {
			files files
			moves bool
		}{
			"another tool's file": {files{"apps/x.yaml": "x: 1\n"}, false},
			"a comment":           {files{"clusters/b.yaml": cluster("b", "# ours")}, false},
			"a revert":            {files{"clusters/a.yaml": cluster("a")}, true},
			"a suspension":        {files{"unmoor.yaml": fleetFile + "spec: {suspend: true}\n"}, true},
			"a broken file":       {files{"clusters/b.yaml": ""}, true},
			"a copy elsewhere":    {files{"old/a.yaml": cluster("a")}, true},
			"a neighbour":         {files{"west/unmoor.yaml": fleetFile, "west/clusters/w.yaml": clusterAt("w", "a")}, true},
		} {
			r.Git("reset", "-q", "--hard", h.Tip.Hash)
			r.Commit(name, tc.files)
			tip, err := source.Tip(t.Context())
			check(t, err)
			if moved := tip != h.Tip.Hash; moved != tc.moves {
				t.Errorf("after %s the tip has moved: %v", name, moved)
			}
		}
	})
}
