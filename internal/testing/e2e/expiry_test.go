package e2e

import (
	"strings"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// proposeTheExpired goes from the warning, through a date that is moved, to the merge of the request.
func proposeTheExpired(t *testing.T, w *World, d desk) {
	trial := Declaration(w.Kops("trial", stage.Layout{}))
	w.Declare(w.Bystander())
	before, chat := w.State(), w.newChat()
	expiresIn := func(length time.Duration) {
		trial.Spec.Expires = &spec.Expires{At: time.Now().Add(length)}
		w.Write(trial)
	}
	apply := func(want record.FindingType, requests int) string {
		t.Helper()
		findings := w.Run("apply", "--propose").Expect(0, record.Declared, "trial").Report.Findings
		if len(findings) != 1 || findings[0].Type != want || len(d.descriptions()) != requests {
			t.Fatalf("got %+v and %d requests, want %s and %d", findings, len(d.descriptions()), want, requests)
		}
		return findings[0].Token
	}

	expiresIn(-time.Hour)
	token := apply(record.Expired, 1)
	expectWords(t, "the request", d.descriptions()[0], "`trial` expired at", "Removes 1 cluster")
	chat.expect("trial expired")
	w.Commit("Approve in vain", Fleet("{gracePeriod: 0s, approve: ["+token+"]}"))
	apply(record.Expired, 1)

	expiresIn(time.Hour)
	apply(record.Expiring, 1)
	chat.expect("trial expiring")
	if branches := w.Checkout.Git("ls-remote", "origin", "refs/heads/unmoor/expire/*"); branches != "" || !strings.HasPrefix(d.descriptions()[0], "Withdrawn") || len(w.Writes()) > 0 {
		t.Errorf("after the date was moved: the branches %q, the request %q and the writes %v", branches, d.descriptions()[0], w.Writes())
	}

	expiresIn(-time.Minute)
	apply(record.Expired, 2)
	d.merge(2)
	w.Run("apply", "--propose").Expect(0, record.Deleted, "trial")
	w.ExpectRemoved(before, "trial")
}

func TestAnUndeclaredClusterExpiresAndTheWantedOnesStay(t *testing.T) {
	w := New(t)
	one := stage.Layout{Workers: 1}
	var released *stage.Cluster
	stage.Together(
		func() { c := w.Kops("pr-17", one); c.Claim("db", c.Workers[0]) },
		func() { w.Kops("prod", one) },
		func() { released = w.Kops("pr-9", one) })
	declaration := Declaration(released)
	declaration.Spec.OnRemove = spec.OnRemoveRelease
	w.Write(declaration)
	w.Remove("pr-9")
	before := w.State()
	apply := func(settings, after string, code int, want ...record.State) {
		t.Helper()
		w.Commit("Expire", Fleet("{"+settings+", drift: {expire: [{cloud: "+CloudName+", name: 'pr-*', after: "+after+"}]}}"))
		run := w.Run("apply").prints(code)
		if cleanups := run.Report.Cleanups; len(cleanups) != len(want) || len(want) > 0 && (cleanups[0].State != want[0] || cleanups[0].Finding.Name != "pr-17") {
			t.Fatalf("with %s after %s: got %+v, want pr-17 to be %v", settings, after, cleanups, want)
		}
	}

	time.Sleep(time.Second) // until it is old enough
	apply("gracePeriod: 1h", "1s", 0, record.Waiting)
	apply("gracePeriod: 0s", "8h", 0, record.Cancelled)
	apply("gracePeriod: 0s, maxRemovals: 0", "1s", 3, record.Held)
	if writes := w.Writes(); len(writes) > 0 {
		t.Fatalf("got the writes %v, want none yet", writes)
	}
	apply("gracePeriod: 0s", "1s", 0, record.Deleted)
	w.ExpectRemoved(before, "pr-17")
}
