//go:build !lab

package e2e

import (
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

func TestANodeGoesWithWhatIsItsOwnAndItsDataFollowsVolumes(t *testing.T) {
	t.Parallel()
	for _, volumes := range []spec.Policy{spec.Keep, spec.Delete} {
		t.Run(string(volumes), func(t *testing.T) {
			w := New(t)
			c := w.newEdge("10.0.0", "gw-1")
			gateway := c.boot("gw-2", "10.0.0.20", stage.SurvivingRoot)
			c.add(gateway)
			c.balance()
			b := c.Builder
			b.Route(c.Router, "100.64.1.0/24", c.servers["gw-1"].Port.Address)
			route := b.Route(c.Router, "100.64.2.0/24", gateway.Port.Address)
			public := c.label("")
			public.Description = "gw-2"
			c.parts["gw-2"] = append(c.parts["gw-2"], route, b.FloatingIP(public, gateway.Port).Ref)
			tagged, unmarked := b.Volume(c.label("logs")), b.Volume(stage.Named("scratch"))
			b.Attach(tagged, gateway)
			b.Attach(unmarked, gateway)
			if c.declared.Spec.OpenStack.Volumes = volumes; volumes == spec.Delete {
				c.parts["gw-2"] = append(c.parts["gw-2"], tagged, unmarked)
			}
			c.list("gw-1", "gw-2")
			before := w.State()

			c.list("gw-1")
			removal := w.Run("apply").Expect(0, record.Declared, "edge").expectNodes("edge", record.Deleted, "gw-2")[0]
			c.expectRetired(before, "gw-2")
			w.ExpectNoRefusals()
			if words := "Deleted gateway gw-2 at 10.0.0.20"; !strings.Contains(removal.Summary, words) || !strings.Contains(w.Reports().Text(".md"), "10.0.0.20") {
				t.Errorf("the summary is %q, want %q there and the address on the reports branch", removal.Summary, words)
			}
			writes := w.Writes()
			position := func(part string) int {
				return slices.IndexFunc(writes, func(r Request) bool { return strings.Contains(r.Path, part) })
			}
			if server := position("/servers/"); position("/members/") > server || position("/routers/") > server {
				t.Errorf("the server went before its traffic: %v", writes)
			}
		})
	}
}

func TestAPreviewAndValidateShowANodesRemovalBeforeTheMerge(t *testing.T) {
	w := New(t)
	c := w.newEdge("10.0.0", "gw-1", "worker-1", "worker-2")
	c.list("gw-1", "worker-1", "worker-2")
	propose := func(d spec.Cluster) {
		text, err := yaml.Marshal(d)
		w.check(err)
		w.Checkout.Commit("Scale down", gittest.Files{Path("edge"): string(text)})
		w.Checkout.Git("push", "--quiet", "origin", "HEAD:refs/heads/scale-down")
	}

	propose(withNodes(c.declared, "worker-1"))
	plan := w.Run("plan", "--head", "scale-down", "--exit-code")
	plan.heldFor("edge", record.HoldMinimum)
	plan.ExpectAction("edge", record.ActionDelete, c.servers["worker-2"].Ref, c.servers["worker-2"].Port.Ref)
	if run := w.Run("validate", w.Checkout.Dir); run.Code != 0 || !strings.Contains(run.Stderr, "no gateway is left") {
		t.Errorf("validate exits %d, and does not warn of the last gateway: %s", run.Code, run.Stderr)
	}

	c.declared.Spec.Minimum = map[spec.Role]int{spec.Worker: 2}
	propose(withNodes(c.declared, "gw-1", "worker-1"))
	if run := w.Run("validate", w.Checkout.Dir); run.Code != 2 || !strings.Contains(run.Stderr, "below the minimum of 2") {
		t.Errorf("validate exits %d, and does not name the minimum: %s", run.Code, run.Stderr)
	}
	if writes := w.Writes(); len(writes) > 0 {
		t.Errorf("a preview asked for %v", writes)
	}
}

func TestANodeWhoseRoleWouldHaveNoWorkingServerStays(t *testing.T) {
	w := New(t)
	c := w.newEdge("10.0.0", "gw-1", "gw-2")
	w.check(w.SimCloud.SetStatus(c.servers["gw-2"].ID, "ERROR"))
	c.list("gw-1", "gw-2", "gw-3")
	before := w.State()

	c.list("gw-2", "gw-3")
	if hold := w.Run("apply").heldFor("edge", record.HoldMinimum, "0 live gateway"); hold.Token != "" {
		t.Errorf("the minimum has the token %s", hold.Token)
	}
	w.ExpectState(before)
}

func TestDroppingTheNodesFieldRemovesNoMachine(t *testing.T) {
	w := New(t)
	c := w.newEdge("10.0.0", "worker-1", "worker-2")
	c.list("worker-1", "worker-2")
	w.Run("apply")
	before := w.State()

	w.Write(c.declared)
	w.Run("apply").Expect(0, record.Declared, "edge").expectNodes("edge", record.Deleted)
	c.list("worker-1")
	w.Run("apply").Expect(0, record.Declared, "edge").expectNodes("edge", record.Deleted)
	w.ExpectState(before)
}

func TestANameThatDoesNotIdentifyOneOfTheClustersServersIsHeld(t *testing.T) {
	w := New(t)
	c := w.newEdge("10.0.0", "worker-1", "twin", "shared")
	c.boot("twin", "10.0.0.20", stage.LocalDisk)
	office := w.As("office").LAN("office", "10.9.0.0/24")
	for _, name := range []string{"shared", "foreign"} {
		w.As("office").Server(stage.ServerSpec{Label: stage.Named(name), Subnet: office})
	}
	c.list("worker-1", "twin", "shared", "foreign")
	before := w.State()

	c.list("worker-1")
	holds := map[string]record.Hold{}
	for _, removal := range w.Run("apply").Expect(3, record.Held, "edge").expectNodes("edge", record.Held, "twin", "shared", "foreign") {
		hold := removal.Holds[0]
		if holds[removal.Node.Name] = hold; hold.Kind != record.HoldAmbiguous || (hold.Token != "") != (removal.Node.Name == "shared") {
			t.Errorf("%s is held by %v; only a namesake of a stranger's may have a token", removal.Subject(), hold)
		}
	}
	w.ExpectState(before)

	w.lift(holds["shared"])
	w.Run("apply").Expect(3, record.Held, "edge")
	c.expectRetired(before, "shared")
}

func TestANodeThatMovesToAnotherClustersListIsHeld(t *testing.T) {
	w := New(t)
	c, core := w.newEdge("10.0.0", "worker-1", "worker-2"), w.newEdgeNamed("core", "10.1.0", "worker-1")
	c.list("worker-1", "worker-2")
	core.list("worker-1", "worker-2")
	before := w.State()

	c.list("worker-1")
	held := w.Run("apply").Expect(3, record.Held, "edge").expectNodes("edge", record.Held, "worker-2")
	expectWords(t, "the hold", held[0].Holds[0].Reason, "Cluster core lists the node worker-2 too")
	w.ExpectState(before)
}

func TestANewMachineUnderARetiredNameStaysAndIsReportedOnce(t *testing.T) {
	w := New(t)
	c := w.newEdge("10.0.0", "gw-1", "gw-2")
	c.list("gw-1", "gw-2")
	c.list("gw-1")
	w.Run("apply").expectNodes("edge", record.Deleted, "gw-2")

	c.add(c.boot("gw-2", c.servers["gw-2"].Port.Address, stage.LocalDisk))
	before := w.State()
	w.Run("apply").Expect(0, record.Declared, "edge")
	c.list("gw-1", "gw-2")
	for _, want := range [][]string{{"Gateway gw-2 has come up at 10.0.0.100."}, nil} {
		if notes := w.Run("apply").Expect(0, record.Declared, "edge").Cluster("edge").Notes; !slices.Equal(notes, want) {
			t.Errorf("the notes are %q, want %q", notes, want)
		}
	}
	w.ExpectState(before)

	c.list("gw-1")
	w.Run("apply").expectNodes("edge", record.Deleted, "gw-2")
	c.expectRetired(before, "gw-2")
}

func TestAMachineThatTakesTheNameDuringTheGracePeriodIsHeld(t *testing.T) {
	w := New(t)
	w.Commit("Wait", Fleet("{gracePeriod: 1h}"))
	c := w.newEdge("10.0.0", "gw-1", "gw-2")
	c.list("gw-1", "gw-2")
	c.list("gw-1")
	w.Run("apply").Expect(0, record.Waiting, "edge")

	w.DeleteServer(c.servers["gw-2"])
	c.boot("gw-2", "10.0.0.20", stage.LocalDisk)
	w.Commit("Hurry", Fleet(Eager))
	w.Run("apply").heldFor("edge", record.HoldRoot)
	if writes := w.Writes(); len(writes) > 0 {
		t.Errorf("unmoor asked for %v", writes)
	}
}

func TestDeclaringANodeAgainUncordonsIt(t *testing.T) {
	w := New(t)
	c := w.newEdge("10.0.0", "worker-1", "worker-2")
	c.guardedPod("worker-2")
	c.list("worker-1", "worker-2")
	before := w.State()
	c.list("worker-1")
	run := w.Start("apply")
	w.Eventually("the node is cordoned", func() bool { return w.cordoned("worker-2") })
	run.interrupt()

	c.list("worker-1", "worker-2")
	w.Run("apply").Expect(0, record.Declared, "edge").expectNodes("edge", record.Cancelled, "worker-2")
	w.ExpectState(before)
	if w.cordoned("worker-2") {
		t.Error("the node is still cordoned")
	}
}

func TestANodeIsFoundByItsHostNameButNotInAnotherCluster(t *testing.T) {
	w := New(t)
	c := w.newEdge("10.0.0", "worker-1", "worker-2", "worker-3")
	c.declared.Spec.Context = HubContext
	w.check(w.Hub.AddNode(t.Context(), hubstage.Node{Name: "worker-2.novalocal", Address: c.servers["worker-2"].Port.Address}))
	w.check(w.Hub.AddNode(t.Context(), hubstage.Node{Name: "worker-3", Address: "10.9.0.3"}))
	c.list("worker-1", "worker-2", "worker-3")
	before := w.State()

	c.list("worker-1")
	w.Run("apply").heldFor("edge", record.HoldDrain, "Node worker-3 is another machine")
	c.expectRetired(before, "worker-2")
	w.expectHubWrites("patch nodes worker-2.novalocal", "delete nodes worker-2.novalocal")
}
