package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// expectHold checks that a run holds a cluster for exactly that reason, and returns the token.
func (r Result) expectHold(cluster string, kind record.HoldKind) string {
	r.world.t.Helper()
	holds := r.Expect(3, record.Held, cluster).Cluster(cluster).Holds
	if len(holds) != 1 || holds[0].Kind != kind {
		r.world.t.Fatalf("%s has the holds %v, want only %s", cluster, holds, kind)
	}
	return holds[0].Token
}

// One pass sees every cluster. Each is then edited and removed before the next, as a rebase would have it.
func TestWhatNoPassSawIsNotDeleted(t *testing.T) {
	w := New(t)
	wide, other := w.Tagged("wide", stage.Layout{}, "cluster=wide", "env=prod"), w.As("operator").SecurityGroup(stage.TagLabel("shared", "env=prod"))
	purged, mistyped, undeclared := w.Kops("purged", stage.Layout{}), w.Kops("mistyped", stage.Layout{}), w.Kops("undeclared", stage.Layout{})
	data := purged.Builder.Fated(stage.Data).Volume(stage.Label{Name: "pvc", Metadata: map[string]string{"cinder.csi.openstack.org/cluster": "purged"}})
	w.Declare(wide, purged, mistyped, w.Bystander())
	before := w.State()
	w.Run("apply").Expect(0, record.Declared)

	edits := []spec.Cluster{Declaration(wide), Declaration(purged), Declaration(mistyped), Declaration(undeclared)}
	edits[0].Spec.OpenStack.Tags, edits[1].Spec.OnRemove, edits[2].Spec.OpenStack.ID = []string{"env=prod"}, spec.OnRemovePurge, "mistypde"
	w.Write(edits...)
	w.Remove("wide", "purged", "mistyped", "undeclared")
	run := w.Run("apply")
	run.expectHold("wide", record.HoldChanged)
	run.ExpectAction("wide", record.ActionDelete, other)
	run.expectHold("purged", record.HoldChanged)
	run.ExpectAction("purged", record.ActionDelete, data)
	tokens := run.expectHold("mistyped", record.HoldChanged) + ", " + run.expectHold("undeclared", record.HoldUnseen)
	w.ExpectState(before)

	w.Commit("Approve two", Fleet("{gracePeriod: 0s, maxRemovals: 100, approve: ["+tokens+"]}"))
	w.Run("apply").Expect(3, record.Deleted, "undeclared").Expect(3, record.Released, "mistyped").Expect(3, record.Held, "wide", "purged")
	w.ExpectRemoved(before, "undeclared")
}

func TestAnotherBranchCanPlanWithTheLedgerButNotApply(t *testing.T) {
	w := New(t)
	w.Declare(w.Kops("prod", stage.Layout{}), w.Bystander())
	before := w.State()
	w.Run("apply").Expect(0, record.Declared)
	commits := w.Reports().Commits
	push := func(files gittest.Files) {
		w.Checkout.Commit("Try something", files)
		w.Checkout.Git("push", "--quiet", "origin", "HEAD:refs/heads/try")
	}

	push(gittest.Files{Path("prod"): gittest.Gone})
	w.Run("plan", "--branch", "try").Expect(0, record.Deleting, "prod")
	token := w.Run("apply", "--branch", "try").expectHold("prod", record.HoldBranch)
	w.Run("apply").Expect(0, record.Declared, "prod")
	w.ExpectState(before)
	if now := w.Reports().Commits; now != commits {
		t.Errorf("the ledger has %d new commits", now-commits)
	}

	push(Fleet("{gracePeriod: 0s, approve: [" + token + "]}"))
	w.Run("apply", "--branch", "try").Expect(0, record.Deleted, "prod")
	w.ExpectRemoved(before, "prod")
	if run := w.Run("apply"); run.Code != 1 || !strings.Contains(run.Stdout, "belongs to branch try") {
		t.Errorf("the ledger has moved, and the old branch exits with %d:\n%s", run.Code, run.Stdout)
	}
}

func TestWhatAnotherFleetDeclaresStays(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{})
	w.Declare(prod, w.Bystander())
	theirs := Declaration(prod)
	theirs.Metadata.Name = "their-name"
	theirs.Spec.OpenStack.ID = "prod"
	w.Commit("Start another fleet", gittest.Files{"west/unmoor.yaml": Fleet(Eager)["unmoor.yaml"], "west/clusters/prod.yaml": string(spec.Marshal(theirs))})
	before := w.State()

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Released, "prod")
	w.ExpectState(before)
}

func TestAClusterThatIsBuiltAgainOnWhatABlockedRemovalLeftIsHeld(t *testing.T) {
	w := New(t)
	prod := w.Tagged("prod", stage.Layout{}, "cluster=prod")
	w.As("operator").Port(stage.PortSpec{Label: stage.Named("vpn"), Subnet: prod.Subnet})
	w.Declare(prod, w.Bystander())
	w.Remove("prod")
	w.Run("apply").Expect(3, record.Blocked, "prod")

	time.Sleep(1100 * time.Millisecond) // Clouds tell the time in seconds.
	w.As("successor").Server(stage.ServerSpec{Label: stage.TagLabel("node", "cluster=prod"), Subnet: prod.Subnet})
	before := w.State()
	w.Run("apply").expectHold("prod", record.HoldRoot)
	w.ExpectState(before)
}

func TestATeardownWaitsForItsWindowUntilItsNowTokenIsApproved(t *testing.T) {
	w := New(t)
	w.Declare(w.Kops("urgent", stage.Layout{}), w.Kops("patient", stage.Layout{}), w.Bystander())
	opens := time.Now().UTC().Add(5 * time.Hour).Truncate(time.Hour)
	settings := fmt.Sprintf(`gracePeriod: 0s, windows: [{schedule: "0 %d * * *", duration: 1h}]`, opens.Hour())
	w.Commit("Add a window", Fleet("{"+settings+"}"))
	before := w.State()

	w.Remove("urgent", "patient")
	waiting := w.Run("apply").Expect(0, record.Waiting, "urgent", "patient").Cluster("urgent")
	if due := waiting.Removals[0].Due; !due.Equal(opens) {
		t.Errorf("it is due at %v, want %v", due, opens)
	}
	w.ExpectState(before)
	w.Commit("Hurry one", Fleet("{"+settings+", approve: ["+waiting.Now+"]}"))
	w.Run("apply").Expect(0, record.Deleted, "urgent").Expect(0, record.Waiting, "patient")
	w.ExpectRemoved(before, "urgent")
}
