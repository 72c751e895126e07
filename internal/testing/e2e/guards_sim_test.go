//go:build !lab

package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/sim/fault"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

func TestTheGracePeriodCountsFromTheFirstReportAndStartsOverAfterASuspension(t *testing.T) {
	d := newDrill(t, "prod")
	d.configure("gracePeriod: 1h")
	d.Remove("prod")
	first := d.removalOf(d.Run("apply").Expect(0, record.Waiting, "prod"), "prod")
	if grace := first.Due.Sub(first.FirstReported); grace != time.Hour {
		t.Errorf("it is due %v after its first report, want an hour", grace)
	}
	d.ForgetCache()
	if again := d.removalOf(d.expectQuiet(0), "prod"); !again.Due.Equal(first.Due) {
		t.Errorf("another run has it due at %v, want %v", again.Due, first.Due)
	}

	d.configure("gracePeriod: 0s, suspend: true")
	d.expectWholePlan(d.Run("apply").Expect(0, record.Waiting, "prod"), "prod")
	d.expectQuiet(0)

	resumed := time.Now()
	d.configure("gracePeriod: 1h")
	second := d.removalOf(d.Run("apply").Expect(0, record.Waiting, "prod"), "prod")
	if second.Due.Before(resumed.Add(time.Hour)) {
		t.Errorf("after the suspension it is due at %v, want an hour after %v", second.Due, resumed)
	}
	d.expectUntouched()

	d.configure("gracePeriod: 1s")
	time.Sleep(time.Until(second.FirstReported.Add(time.Second)))
	d.expectDeletes("prod")
}

func TestARevertCancelsARemovalAndTheNextInheritsNoClockOrApproval(t *testing.T) {
	d := newDrill(t, "prod")
	d.put(Path("prod"), kopsFile("prod", spec.OnRemoveHold))
	d.Remove("prod")
	token := d.expectHeld("prod", record.HoldProtected)[0]
	d.configure("gracePeriod: 1h, approve: [%s]", token)
	first := d.removalOf(d.Run("apply").Expect(0, record.Waiting, "prod"), "prod")

	d.put(Path("prod"), kopsFile("prod", spec.OnRemoveHold))
	if r := d.removalOf(d.Run("apply").Expect(0, record.Declared, "prod"), "prod"); r.State != record.Cancelled {
		t.Errorf("the removal is %s, want cancelled", r.State)
	}
	d.expectQuiet(0)

	d.Remove("prod")
	second := d.removalOf(d.Run("apply").Expect(3, record.Held, "prod"), "prod")
	if !second.FirstReported.After(first.FirstReported) {
		t.Errorf("the second removal counts from %v, as the first did", second.FirstReported)
	}
	d.expectUntouched()
}

func TestOnRemoveReleasesHoldsOrPurges(t *testing.T) {
	d := newDrill(t, "released", "protected", "scratch", "scratch-2")
	d.clusters["scratch"].Claim("data", stage.Server{})
	d.before = d.State()
	d.configure("gracePeriod: 1h, maxRemovals: 1")
	d.Commit("Say what each removal means", gittest.Files{
		Path("released"): kopsFile("released", spec.OnRemoveRelease), Path("protected"): kopsFile("protected", spec.OnRemoveHold),
		Path("scratch"): kopsFile("scratch", spec.OnRemovePurge), Path("scratch-2"): kopsFile("scratch-2", spec.OnRemovePurge),
	})
	d.Remove("released", "protected")
	d.Commit("Replace the throw-away clusters", gittest.Files{Path("scratch"): gittest.Gone, Path("scratch-2"): gittest.Gone, Path("unborn"): kopsFile("unborn", "")})

	run := d.Run("apply").Expect(3, record.Deleted, "scratch", "scratch-2").Expect(3, record.Released, "released")
	d.tokensOf(run, "protected", record.HoldProtected)
	d.expectWholePlan(run, "protected")
	d.ExpectRemoval(d.before, stage.Removal{Owners: []string{"scratch", "scratch-2"}, Volumes: true})
	d.expectQuiet(3)
}

func TestProtectionMustBeLiftedWhereAPassSeesIt(t *testing.T) {
	d := newDrill(t, "hasty", "patient")
	d.Commit("Protect both", gittest.Files{Path("hasty"): kopsFile("hasty", spec.OnRemoveHold), Path("patient"): kopsFile("patient", spec.OnRemoveHold)})
	d.record()
	d.put(Path("patient"), kopsFile("patient", ""))
	d.record()
	d.put(Path("hasty"), kopsFile("hasty", spec.OnRemovePurge))
	d.Remove("hasty", "patient")

	d.tokensOf(d.Run("apply").Expect(3, record.Deleted, "patient"), "hasty", record.HoldProtected)
	d.ExpectRemoved(d.before, "patient")

	d.Remote.Git("branch", "--delete", "--force", reportsBranch)
	d.expectHeld("hasty", record.HoldProtected, record.HoldUnseen)
}

func TestDeletingTheReportsBranchLiftsNoHold(t *testing.T) {
	d := newDrill(t, "other")
	d.SimCloud.SetClockOffset(-time.Hour)
	d.Kops("stranger", stage.Layout{})
	d.SimCloud.SetClockOffset(0)
	d.before = d.State()
	d.record()
	d.put(Path("stranger"), kopsFile("stranger", ""))
	d.Remove("stranger")
	d.expectHeld("stranger", record.HoldUnseen)

	d.Remote.Git("branch", "--delete", "--force", reportsBranch)
	shown := d.tokensOf(d.Run("plan").Expect(0, record.Held, "stranger"), "stranger", record.HoldUnseen)
	for range 2 {
		d.expectHeld("stranger", record.HoldUnseen)
	}

	// What a pass has seen declared since goes as usual.
	d.Remove("other")
	d.Run("apply").Expect(3, record.Deleted, "other")
	d.approve(shown...)
	d.Run("apply").Expect(0, record.Deleted, "stranger")
}

func TestATokenLiftsItsOwnHoldAndNoOther(t *testing.T) {
	d := newDrill(t, "a", "b")
	d.Commit("Protect both", gittest.Files{Path("a"): kopsFile("a", spec.OnRemoveHold), Path("b"): kopsFile("b", spec.OnRemoveHold)})
	d.Commit("Replace both", gittest.Files{Path("a"): gittest.Gone, Path("b"): gittest.Gone, Path("c"): kopsFile("c", "")})

	refs := d.remoteRefs()
	shown := d.tokensOf(d.Run("plan").Expect(0, record.Held, "a", "b"), "a", record.HoldProtected, record.HoldSibling)
	d.expectSays(d.Run("plan", "--exit-code", "-o", "text"), 3, "approve", shown[0], shown[1])
	if d.remoteRefs() != refs {
		t.Error("plan changed the repository")
	}

	d.approve(shown[0])
	d.expectHeld("a", record.HoldSibling)
	d.approve(shown...)
	d.tokensOf(d.Run("apply").Expect(3, record.Deleted, "a"), "b", record.HoldProtected, record.HoldSibling)
	d.ExpectRemoved(d.before, "a")
}

func TestASiblingThatComesAliveLiftsTheHold(t *testing.T) {
	d := newDrill(t, "blue")
	d.Commit("Replace blue", gittest.Files{Path("blue"): gittest.Gone, Path("green"): kopsFile("green", "")})
	d.expectHeld("blue", record.HoldSibling)
	d.Kops("green", stage.Layout{})
	d.before = d.State()
	d.expectDeletes("blue")
}

func TestTooManyRemovalsShareATokenThatReleasesExactlyThose(t *testing.T) {
	t.Parallel()
	many := []string{"a", "b", "c"}
	for name, c := range map[string]struct {
		limit  string
		remove func(d *drill)
	}{
		"in one commit": {"2", func(d *drill) { d.Remove(many...) }},
		"a share, over several passes": {`"40%"`, func(d *drill) {
			d.Remove("a")
			d.Remove("b")
			d.Run("apply").Expect(0, record.Waiting, "a", "b")
			d.Remove("c")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDrill(t, "a", "b", "c", "late")
			d.configure("maxRemovals: %s", c.limit)
			c.remove(d)
			run := d.Run("apply").Expect(3, record.Held, many...)
			token := d.tokensOf(run, "a", record.HoldCap)[0]
			for _, name := range many {
				d.expectWholePlan(run, name)
				if own := d.tokensOf(run, name, record.HoldCap)[0]; own != token {
					t.Errorf("%s has the token %s, want the shared %s", name, own, token)
				}
			}
			d.expectQuiet(3)

			d.configure("gracePeriod: 0s, maxRemovals: %s, approve: [%s]", c.limit, token)
			d.Remove("late")
			d.Run("apply", "--cluster", "late").Expect(3, record.Held, "late")
			d.Run("apply", "--cluster", "a").Expect(0, record.Deleted, "a")
			d.ExpectRemoved(d.before, "a")
			d.tokensOf(d.Run("apply").Expect(3, record.Deleted, "b", "c"), "late", record.HoldCap)
			d.ExpectRemoved(d.before, many...)
		})
	}
}

func TestWhatWasDeletedTodayCountsTowardsTheCap(t *testing.T) {
	d := newDrill(t, "a", "b")
	d.configure("gracePeriod: 0s, maxRemovals: 1")
	d.Remove("a")
	d.expectDeletes("a")
	d.Remove("b")
	d.expectHeld("b", record.HoldCap)
}

func TestAFleetWithNoClusterLeftIsHeld(t *testing.T) {
	d := newDrill(t, "prod")
	d.put("clusters", gittest.Gone)
	d.approve(d.expectHeld("prod", record.HoldCap)...)
	d.expectDeletes("prod", "bystander")
	d.expectQuiet(0)
}

func TestARenameDeletesNothingAndTheNewNameInheritsTheCluster(t *testing.T) {
	d := newDrill(t, "prod")
	d.record()
	d.put(Path("prod"), strings.Replace(kopsFile("live", ""), "kops", "kops, id: prod", 1))
	d.Run("apply").Expect(0, record.Released, "prod").Expect(0, record.Declared, "live")
	d.expectQuiet(0)

	// Only the cloud can tell that these two mean the same network.
	d.put(Path("prod"), strings.Replace(kopsFile("main", ""), "kops", "tags, tags: [prod]", 1))
	d.Run("apply").Expect(0, record.Released, "live")
	d.expectUntouched()
}

// rebuild gives a cluster another network of its name, as a second run of its maker would.
func (d *drill) rebuild(name string) {
	d.As("namesake").Network(stage.Label{Name: name, Tags: []string{name}})
}

// dropNetwork deletes a network by hand.
func (d *drill) dropNetwork(id string) {
	d.t.Helper()
	neutron := d.Client(stage.Neutron)
	reply, err := neutron.Delete(d.t.Context(), neutron.ServiceURL("networks", id), nil)
	d.check(err)
	d.check(reply.Body.Close())
}

func TestARootThatMayBeANamesakesIsHeld(t *testing.T) {
	t.Parallel()
	for why, prepare := range map[string]func(d *drill){
		"has a double": func(d *drill) {
			d.Kops("prod", stage.Layout{})
			d.record()
			d.rebuild("prod")
		},
		"is not the one on record": func(d *drill) {
			d.SimCloud.SetClockOffset(-time.Hour)
			old := d.As("prod").Network(stage.Label{Name: "prod", Tags: []string{"prod"}})
			d.record()
			d.dropNetwork(old.ID)
			d.rebuild("prod")
		},
		"is newer than the removal": func(d *drill) {
			d.SimCloud.SetClockOffset(time.Hour)
			d.rebuild("prod")
		},
	} {
		t.Run(why, func(t *testing.T) {
			d := newDrill(t)
			d.put(Path("prod"), kopsFile("prod", ""))
			prepare(d)
			d.Remove("prod")
			token := d.expectHeld("prod", record.HoldRoot)[0]
			d.expectSays(d.expectQuiet(3), 3, why)

			// A pass that cannot see must not make the next forget its doubt.
			d.SimCloud.Inject(fault.On(fault.Request(http.MethodGet, "/ports"), fault.Forbidden))
			d.Run("apply").Expect(1, record.Failed, "prod")
			d.SimCloud.Inject(fault.Plan{})
			d.expectHeld("prod", record.HoldRoot)

			before := d.State()
			d.approve(token)
			d.Run("apply").Expect(0, record.Deleted, "prod")
			d.ExpectRemoved(before, "prod", "namesake")
		})
	}
}

func TestACloudEntryThatLeadsElsewhereIsHeldAndProvesNothingGone(t *testing.T) {
	d := newDrill(t, "prod")
	network := d.clusters["prod"].Subnet.Network
	d.Remove("prod")
	d.SimCloud.SetFaults(cloud.Faults{Forbidden: []string{network.ID}})
	d.Run("apply").Expect(1, record.Failed, "prod")
	d.SimCloud.SetFaults(cloud.Faults{})

	d.UseCredentials(d.member("elsewhere"))
	run := d.Run("apply").Expect(3, record.Held, "prod")
	tokens := d.tokensOf(run, "prod", record.HoldMoved)
	if e := run.Entry("prod", network); e.Outcome == record.OutcomeDeleted {
		t.Error("the network is reported deleted because another project lacks it")
	}

	d.approve(tokens...)
	if e := d.Run("apply").Expect(0, record.Deleted, "prod").Entry("prod", network); e.Outcome != record.OutcomeUnverified {
		t.Errorf("the network left in the first project is %s, want unverified", e.Outcome)
	}
}

func TestRejectedCredentialsAreHeldAndTheTokenClosesTheRemovalUnverified(t *testing.T) {
	d := newDrill(t, "prod")
	d.put(Path("bystander"), "apiVersion: unmoor.dev/v1\nkind: Cluster\nmetadata: {name: bystander}\nspec: {hub: {managedCluster: bystander}}\n")
	d.record()
	d.Remove("prod")
	wrong := d.member(CloudName)
	wrong.Password = "no-longer-the-password"
	d.UseCredentials(wrong)

	tokens := d.expectHeld("prod", record.HoldCredentials)
	d.expectQuiet(3)
	d.approve(tokens...)
	if e := d.Run("apply").Expect(0, record.Released, "prod").Entry("prod", d.clusters["prod"].Subnet.Network); e.Outcome != record.OutcomeUnverified {
		t.Errorf("the last known root is %q, want unverified", e.Outcome)
	}
	d.UseCredentials(d.member(CloudName))
	d.record()
	d.expectUntouched()
}

func TestWhatComesBackThreeTimesIsHeldAndATokenBuysThreeMoreTries(t *testing.T) {
	d := newDrill(t, "prod")
	var latest atomic.Pointer[string]
	var remade atomic.Int64
	makeGroup := func() { latest.Store(new(d.As("prod").SecurityGroup(stage.Named("bastion.prod")).ID)) }
	makeGroup()
	d.SimCloud.Inject(fault.Plan{After: func(r *http.Request, _ int) {
		if fault.Request(http.MethodDelete, *latest.Load())(r) && remade.Add(1) < 20 {
			makeGroup()
		}
	}})
	d.Remove("prod")

	token := d.tokensOf(d.Run("apply").Expect(3, record.Held, "prod"), "prod", record.HoldRecreated)[0]
	d.expectQuiet(3)
	d.approve(token)
	second := d.tokensOf(d.Run("apply").Expect(3, record.Held, "prod"), "prod", record.HoldRecreated)[0]
	if remade.Load() != 6 {
		t.Errorf("it was made again %d times, want 6", remade.Load())
	}

	d.SimCloud.Inject(fault.Plan{})
	d.approve(second)
	d.expectDeletes("prod")
}

func TestAGuessedVariableForADryRunStopsThePass(t *testing.T) {
	d := newDrill(t, "prod")
	d.Remove("prod")
	d.Env["UNMOOR_DRY_RUN"] = "yes"
	d.Run("apply").prints(2, "UNMOOR_DRY_RUN is no setting")
	d.expectUntouched()

	d.Env["UNMOOR_DRY_RUN"] = "false"
	d.expectDeletes("prod")
}
