//go:build !lab

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
)

func TestOnlySignedRemovalsAndTokensCount(t *testing.T) {
	d := newDrill(t, "ssh", "pgp", "unsigned", "stranger")
	ssh, pgp := gittest.NewSSHKey(t, "ed25519"), gittest.NewOpenPGPKey(t)
	d.Env["UNMOOR_ALLOWED_SIGNERS"] = d.writeFile("signers", []byte("no key\n"))
	d.expectSays(d.Run("apply"), 2, "--allowed-signers", "line 1")
	d.writeFile("signers", []byte(ssh.Public+"\n"+pgp.Public))
	d.record()

	for name, key := range map[string]gittest.Key{"ssh": ssh, "pgp": pgp, "unsigned": {}, "stranger": gittest.NewSSHKey(t, "ed25519")} {
		d.Checkout.SignWith(key)
		d.Remove(name)
	}
	run := d.Run("apply").Expect(3, record.Deleted, "ssh", "pgp")
	d.tokensOf(run, "stranger", record.HoldUnsigned)
	token := d.tokensOf(run, "unsigned", record.HoldUnsigned)[0]
	d.ExpectRemoved(d.before, "ssh", "pgp")

	const settings = "gracePeriod: 0s, maxRemovals: 100, approve: [%s]"
	d.Checkout.SignWith(gittest.Key{})
	d.configure(settings, token)
	d.expectSays(d.Run("apply").Expect(3, record.Held, "unsigned"), 3, token+" does not count")

	d.Checkout.SignWith(ssh)
	d.configure(settings, "")
	d.configure(settings, token)
	d.Run("apply").Expect(3, record.Deleted, "unsigned").Expect(3, record.Held, "stranger")
	d.ExpectRemoved(d.before, "ssh", "pgp", "unsigned")

	d.Env["UNMOOR_ALLOWED_SIGNERS"] = ""
	d.expectSays(d.Run("apply"), 2, "is empty")
	delete(d.Env, "UNMOOR_ALLOWED_SIGNERS")
	d.Run("apply").expectHold("stranger", record.HoldUnsigned)
}

func TestTheAuthorOfReportsAndLeasesCanBeSet(t *testing.T) {
	d := newDrill(t, "prod").overHTTP()
	d.Remove("prod")
	d.Remote.Hook("pre-receive", `while read old new ref; do [ "$(git log -1 --format='%an %ce' $new)" = "Fleet job job@example.com" ] || exit 1; done`)
	d.expectSays(d.Run("apply", "--git-author", "Fleet job"), 2, "--git-author")
	d.Env["UNMOOR_GIT_AUTHOR"] = "Fleet job <job@example.com>"
	d.expectDeletes("prod")
}

func TestATeardownMakesNineGitRequests(t *testing.T) {
	d := newDrill(t, "first", "second").overHTTP()
	// A fleet's very first pass also looks for the ledger's marker, and pushes it.
	limits := map[string]int{"first": 11, "second": 9}
	for _, name := range []string{"first", "second"} {
		var mu sync.Mutex
		var asked []string
		d.Remove(name)
		d.GitServer.Inject(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
			// A slow teardown asks for the branch once a second, and renews its lease.
			body := gittest.Body(r)
			kind := "other"
			switch {
			case gittest.IsPush(r) && strings.Contains(body, " refs/unmoor/leases/"):
				kind = "lease"
			case strings.Contains(body, "ref-prefix HEAD"):
				kind = "branch"
			}
			mu.Lock()
			if kind == "other" || strings.Count(strings.Join(asked, " "), kind) < 2 {
				asked = append(asked, kind)
			}
			mu.Unlock()
			git.ServeHTTP(w, r)
		})
		d.Run("apply").Expect(0, record.Deleted, name)
		d.GitServer.Inject(nil)
		if len(asked) > limits[name] {
			t.Errorf("the teardown of %s made %d Git requests: %v", name, len(asked), asked)
		}
	}
}

func TestATeardownFinishesWhileUnrelatedCommitsLand(t *testing.T) {
	d := newDrill(t).overHTTP()
	d.Declare(d.Kops("prod", stage.Small))
	before := d.State()
	d.Remove("prod")
	var mu sync.Mutex
	landed := 0
	d.GitServer.Inject(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if strings.Contains(gittest.Body(r), "command=ls-refs") {
			mu.Lock()
			landed++
			d.put("apps/web.yaml", fmt.Sprint("replicas: ", landed))
			mu.Unlock()
		}
		git.ServeHTTP(w, r)
	})
	run := d.Run("apply").Expect(0, record.Deleted, "prod")
	d.ExpectRemoved(before, "prod")
	if strings.Contains(run.Stderr, "starting over") || landed < 3 {
		t.Errorf("%d commits landed, and the log is:\n%s", landed, run.Stderr)
	}
}

func TestARunWithNoCacheProvesItsRemovalsFromTheBranch(t *testing.T) {
	d := newDrill(t, "old", "new").overHTTP()
	var steps []gittest.Step
	for i := range 700 {
		steps = append(steps, gittest.Step{Subject: "Scale", Files: gittest.Files{"apps/web.yaml": fmt.Sprint("replicas: ", i)}})
	}
	d.Remove("old")
	d.Checkout.Import(steps...)
	d.Checkout.Git("reset", "--quiet", "--hard")
	d.Commit("Go on", nil)
	d.expectDeletes("old")

	var mu sync.Mutex
	var whole int
	d.GitServer.Inject(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if body := gittest.Body(r); strings.Contains(body, "filter ") && !strings.Contains(body, "deepen ") {
			mu.Lock()
			whole++
			mu.Unlock()
		}
		git.ServeHTTP(w, r)
	})
	d.ForgetCache()
	d.Remove("new")
	d.Run("apply").Expect(0, record.Deleted, "new")
	d.ExpectRemoved(d.before, "old", "new")
	if whole != 0 {
		t.Error("a removal after the bookmark took the whole history")
	}

	// With the ledger gone, the old removal is open again, and only the bookmark tells of it.
	d.Remote.Git("branch", "--delete", "--force", reportsBranch)
	d.ForgetCache()
	d.Run("apply").Expect(0, record.Declared, "bystander")
	if whole != 1 {
		t.Errorf("the whole history was read %d times", whole)
	}
}
