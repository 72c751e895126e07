//go:build !lab

package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

func TestMovingSplittingMergingOrResavingFilesDeletesNothing(t *testing.T) {
	d := newDrill(t, "a", "b")
	a, b := kopsFile("a", ""), kopsFile("b", "")
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(b)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, commits := range [][]gittest.Files{
		{{Path("a"): gittest.Gone, Path("b"): gittest.Gone, "clusters/all/both.yml": a + "---\n" + b}},
		{{"clusters/all": gittest.Gone, "clusters/x.YAML": "\ufeff---\r\n" + strings.ReplaceAll(a, "\n", " \r\n"), "clusters/y.yaml": string(wide)}},
		{{Path("a"): a}, {"clusters/x.YAML": gittest.Gone}},
		{{"clusters/y.yaml": gittest.Gone}, {Path("b"): b}},
	} {
		for _, files := range commits {
			d.Commit("Tidy up", files)
		}
		d.Run("apply").Expect(0, record.Declared, "a", "b")
	}
	d.expectUntouched()
}

func TestAnInvalidTipStopsTheRunAndARepairedOneSaysNothing(t *testing.T) {
	d := newDrill(t, "prod", "old")
	prod := kopsFile("prod", "")
	d.Remove("old")
	for _, c := range []struct {
		path, text string
		says       []string
	}{
		{Path("prod"), "", []string{"clusters/prod.yaml:1:1", "delete"}},
		{Path("prod"), "# gone for now\n", []string{"clusters/prod.yaml:1:1", "delete"}},
		{Path("prod"), "<<<<<<< ours\n" + prod + "=======\n>>>>>>> theirs\n", []string{"clusters/prod.yaml:1:1", "conflict"}},
		{Path("prod"), strings.Replace(prod, "provisioner", "provisoner", 1), []string{"clusters/prod.yaml:5:", `"provisioner"`}},
		{Path("prod"), "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("0", 64) + "\nsize 120\n", []string{"clusters/prod.yaml", "LFS"}},
		{Path("prod"), kopsFile("bystander", ""), []string{"clusters/prod.yaml:3:", "clusters/bystander.yaml:3:"}},
	} {
		d.put(c.path, c.text)
		d.expectSays(d.Run("apply"), 2, c.says...)
	}

	d.Checkout.Write(gittest.Files{Path("prod"): gittest.Gone})
	d.check(os.Symlink("../elsewhere.yaml", filepath.Join(d.Checkout.Dir, Path("prod"))))
	tip := d.Commit("Link it", nil)
	d.expectSays(d.Run("apply"), 2, "clusters/prod.yaml", "symbolic link")

	d.Checkout.Git("rm", "-r", "--quiet", "clusters")
	d.Checkout.Git("update-index", "--add", "--cacheinfo", "160000,"+tip+",clusters")
	d.Checkout.Git("commit", "--quiet", "--message", "Make it a submodule")
	d.Checkout.Git("push", "--quiet", "origin", "main")
	d.expectSays(d.Run("apply"), 2, "clusters", "submodule")

	d.expectUntouched()
	if d.Reports().Commits > 0 {
		t.Error("an invalid tip started a clock")
	}
	d.Checkout.Git("rm", "--quiet", "--cached", "clusters")
	d.Commit("Repair it", gittest.Files{Path("prod"): prod, Path("bystander"): kopsFile("bystander", "")})
	d.expectDeletes("old")
}

func TestWhatLooksLikeASlipIsHeld(t *testing.T) {
	names := []string{"name", "kind", "version", "moved", "excluded", "unlisted"}
	d := newDrill(t, names...)
	const settings = "gracePeriod: 0s, maxRemovals: 100, exclude: [clusters/excluded.yaml], approve: [%s]"
	d.configure("gracePeriod: 0s, maxRemovals: 100, paths: [clusters, more]")
	d.Commit("Move one", gittest.Files{Path("unlisted"): gittest.Gone, "more/unlisted.yaml": kopsFile("unlisted", "")})
	d.put(Path("name"), kopsFile("name-typo", ""))
	d.Commit("Slip", gittest.Files{
		Path("kind"):    strings.Replace(kopsFile("kind", ""), "Cluster", "Clutser", 1),
		Path("version"): strings.Replace(kopsFile("version", ""), "unmoor.dev", "unmor.dev", 1),
		Path("moved"):   gittest.Gone, "archive/moved.yaml": kopsFile("moved", ""),
	})
	d.configure(settings, "")

	run := d.Run("apply").Expect(3, record.Held, names...)
	d.tokensOf(run, "name", record.HoldSibling)
	for _, name := range names[1:] {
		d.tokensOf(run, name, record.HoldSlip)
	}
	d.expectUntouched()

	d.configure(settings, d.tokensOf(run, "moved", record.HoldSlip)[0])
	d.put(Path("kind"), gittest.Gone)
	d.Run("apply").Expect(3, record.Deleted, "moved", "kind")
	d.ExpectRemoved(d.before, "moved", "kind")
}

func TestWhatVanishesInAForcePushIsHeld(t *testing.T) {
	d := newDrill(t, "vanished", "waiting", "later")
	d.configure("gracePeriod: 1h")
	d.Remove("waiting")
	d.Run("apply").Expect(0, record.Waiting, "waiting")

	d.Checkout.Git("checkout", "--quiet", "--orphan", "anew")
	d.Checkout.Write(Fleet(Eager))
	d.Checkout.Commit("Start over", gittest.Files{Path("vanished"): gittest.Gone})
	d.Checkout.Git("push", "--quiet", "--force", "origin", "HEAD:main")
	tokens := d.expectHeld("vanished", record.HoldRewritten)
	d.tokensOf(d.expectQuiet(3), "waiting", record.HoldRewritten)

	d.approve(tokens...)
	d.Remove("later")
	d.Run("apply").Expect(3, record.Deleted, "vanished", "later").Expect(3, record.Held, "waiting")
	d.ExpectRemoved(d.before, "vanished", "later")
	d.expectQuiet(3)
}

func TestAShallowCheckoutsOriginIsTheDefaultAndASquashMergeIsOneRemoval(t *testing.T) {
	d := newDrill(t, "prod")
	d.Checkout.Git("checkout", "--quiet", "-b", "topic")
	d.Checkout.Commit("Remove too much", gittest.Files{"clusters": gittest.Gone})
	d.Checkout.Commit("Keep the bystander", gittest.Files{Path("bystander"): kopsFile("bystander", "")})
	d.Checkout.Git("checkout", "--quiet", "main")
	d.Checkout.Git("merge", "--quiet", "--squash", "topic")
	d.Commit("Remove prod", nil)

	d.Checkout.Git("clone", "--quiet", "--depth=1", "file://"+d.Remote.Dir, d.Dir)
	d.Checkout.Git("-C", d.Dir, "remote", "set-url", "origin", d.RepoURL)
	// What is only in the checkout counts for nothing.
	d.Checkout.Git("-C", d.Dir, "rm", "--quiet", Path("bystander"))
	d.Checkout.Git("-C", d.Dir, "commit", "--quiet", "--message", "Not pushed")
	delete(d.Env, "UNMOOR_REPO")
	d.expectDeletes("prod")
}

func TestAWarmCacheAuthorisesNothingWhileTheRemoteIsUnwell(t *testing.T) {
	d := newDrill(t, "prod").overHTTP()
	d.Remove("prod")
	d.Run("plan").Expect(0, record.Deleting, "prod")
	for says, f := range map[string]gittest.Fault{
		"503":         gittest.Answer(http.StatusServiceUnavailable, "down"),
		"not Git":     gittest.Answer(http.StatusOK, "<html><body>Please sign in</body></html>"),
		"no branches": gittest.Answer(http.StatusOK, "001e# service=git-upload-pack\n00000000"),
	} {
		d.GitServer.Inject(f)
		d.expectSays(d.Run("apply"), 1, says)
	}
	d.expectUntouched()
}

func TestNoDeletionFollowsFromADamagedReportsBranch(t *testing.T) {
	d := newDrill(t, "prod")
	d.configure("gracePeriod: 1h")
	d.Remove("prod")
	d.Run("apply").Expect(0, record.Waiting, "prod")

	year := regexp.MustCompile(`"\d{4}(-\d\d-\d\dT)`)
	d.editReports(func(_, text string) string { return year.ReplaceAllString(text, `"2001$1`) })
	d.expectSays(d.Run("apply").Expect(3, record.Held, "prod"), 3, "by hand")

	d.editReports(func(_, text string) string {
		return strings.Replace(text, `"schemaVersion": 1`, `"schemaVersion": 99`, 1)
	})
	d.expectSays(d.expectQuiet(1), 1, "upgrade")

	d.Remote.Git("branch", "--delete", "--force", reportsBranch)
	d.expectHeld("prod", record.HoldUnseen)
	d.expectUntouched()
}

func TestARebuiltClusterInheritsNoApprovalAndAnUndeclaredNamesakeIsLeftAlone(t *testing.T) {
	d := newDrill(t, "prod")
	d.put(Path("prod"), kopsFile("prod", spec.OnRemoveHold))
	d.Remove("prod")
	d.approve(d.expectHeld("prod", record.HoldProtected)...)
	d.expectDeletes("prod")

	d.Kops("prod", stage.Layout{})
	rebuilt := d.State()
	d.record()
	d.put(Path("prod"), kopsFile("prod", spec.OnRemoveHold))
	d.Run("apply").Expect(0, record.Declared, "prod")
	d.Remove("prod")
	d.expectHeld("prod", record.HoldProtected)
	d.ExpectState(rebuilt)
}

func TestASecondFleetInAFolderSharesNoApproval(t *testing.T) {
	d := newDrill(t, "prod")
	protected := kopsFile("prod", spec.OnRemoveHold)
	d.Commit("Add a fleet of the same name", gittest.Files{
		Path("prod"): protected, "west/unmoor.yaml": Fleet(Eager)["unmoor.yaml"], "west/" + Path("prod"): protected, "west/" + Path("bystander"): kopsFile("bystander", ""),
	})
	d.Commit("Remove prod from both", gittest.Files{Path("prod"): gittest.Gone, "west/" + Path("prod"): gittest.Gone})
	east := d.expectHeld("prod", record.HoldShared, record.HoldProtected)

	d.Env["UNMOOR_DIR"] = "west"
	approving := func(tokens []string) string {
		return Fleet("{gracePeriod: 0s, approve: [" + strings.Join(tokens, ", ") + "]}")["unmoor.yaml"]
	}
	d.put("west/unmoor.yaml", approving(east))
	d.put("west/unmoor.yaml", approving(d.expectHeld("prod", record.HoldShared, record.HoldProtected)))
	d.Run("apply", "--dir", "./west/").Expect(0, record.Deleted, "prod")
	d.ExpectRemoved(d.before, "prod")
}

func TestWithAReportsRepositoryTheWatchedOneIsOnlyRead(t *testing.T) {
	d := newDrill(t, "prod")
	d.Remove("prod")
	reports, refs := gittest.NewBare(t), d.remoteRefs()
	d.Run("apply", "--reports-repo", reports.Dir).Expect(0, record.Deleted, "prod")
	d.ExpectRemoved(d.before, "prod")
	if d.remoteRefs() != refs {
		t.Errorf("the watched repository changed:\n%s", d.remoteRefs())
	}
	if got := reports.Git("for-each-ref"); !strings.Contains(got, reportsBranch) || !strings.Contains(got, "refs/unmoor/leases/") {
		t.Errorf("the reports repository lacks the branch or the lease:\n%s", got)
	}
}

func TestEachMistakeInTheSetupSaysWhatToDo(t *testing.T) {
	d := newDrill(t, "prod").overHTTP()
	d.Remove("prod")
	for _, c := range []struct {
		args []string
		code int
		says []string
	}{
		{[]string{"--repo", d.RepoURL + "-typo"}, 1, []string{"-typo", "no such repository", "check the address"}},
		{[]string{"--repo", filepath.Join(d.Dir, "nowhere")}, 1, []string{"nowhere"}},
		{[]string{"--repo", ""}, 2, []string{"--repo"}},
		{[]string{"--branch", "mian"}, 1, []string{"mian", "--branch"}},
		{[]string{"--dir", "west"}, 2, []string{"west/unmoor.yaml"}},
		{[]string{"--cluster", "pord"}, 2, []string{"pord"}},
		{[]string{"--cluster", ""}, 2, []string{"--cluster is empty"}},
		{[]string{"--cluster", "prod", "--cluster", "dev"}, 2, []string{"--cluster", "once"}},
		{[]string{"--allowed-signers", ""}, 2, []string{"--allowed-signers", "is empty"}},
		{[]string{"--force"}, 2, []string{"--force", "--help"}},
	} {
		d.expectSays(d.Run(append([]string{"apply"}, c.args...)...), c.code, c.says...)
	}

	token := d.Env["UNMOOR_TOKEN"]
	d.Env["UNMOOR_TOKEN"] = "a-revoked-token"
	d.secrets = append(d.secrets, "a-revoked-token")
	d.expectSays(d.Run("apply"), 1, "UNMOOR_TOKEN")
	d.Env["UNMOOR_TOKEN"] = token

	wrong := d.member(CloudName)
	wrong.Password = "a-mistyped-password"
	d.UseCredentials(wrong)
	d.expectSays(d.Run("apply", "-o", "text"), 1, "cloud", "lab", "check the credentials in clouds.yaml")

	d.writeFile("clouds.yaml", []byte("clouds: {labs: {}}\n"))
	d.expectSays(d.Run("apply", "-o", "text"), 1, "clouds.yaml", "labs")
	d.expectUntouched()
}
