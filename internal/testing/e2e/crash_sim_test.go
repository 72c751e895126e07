//go:build !lab

package e2e

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/sim/fault"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

var everyCrash = flag.Bool("every-crash", false, "kill a run before and after each of its writes, and not only a sample")

// intercept calls before and after around each of unmoor's writes to the cloud,
// the hub and Git. A write that is not to go on is dropped.
func (d *drill) intercept(before func(*http.Request) (goOn bool), after func(*http.Request)) {
	ours := func(r *http.Request) bool { return fault.Write(r) && strings.HasPrefix(r.UserAgent(), "unmoor") }
	plan := fault.Plan{
		Choose: func(r *http.Request) fault.Fault {
			if ours(r) && !before(r) {
				return fault.Cut
			}
			return fault.None
		},
		After: func(r *http.Request, _ int) {
			if ours(r) {
				after(r)
			}
		},
	}
	d.SimCloud.Inject(plan)
	d.HubFaults.Set(plan)
	d.GitServer.Inject(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if !gittest.IsPush(r) {
			git.ServeHTTP(w, r)
			return
		}
		if !before(r) {
			panic(http.ErrAbortHandler)
		}
		reply := httptest.NewRecorder()
		git.ServeHTTP(reply, r)
		after(r)
		w.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
		_, _ = reply.Body.WriteTo(w)
	})
}

// recorded returns the cluster's one removal, as the reports branch has it.
func (d *drill) recorded(cluster string) record.Removal {
	d.t.Helper()
	var found []record.Removal
	for _, path := range strings.Fields(d.Remote.Git("ls-tree", "-r", "--name-only", reportsBranch, "ledger/removals")) {
		var file struct{ Record record.Removal }
		d.check(json.Unmarshal([]byte(d.Remote.Git("show", reportsBranch+":"+path)), &file))
		if file.Record.Cluster == cluster {
			found = append(found, file.Record)
		}
	}
	if len(found) != 1 {
		d.t.Fatalf("the ledger has %d removals of %s, want one", len(found), cluster)
	}
	return found[0]
}

// expectOnRecord checks that the ledger has the cluster as deleted, with all that it had, and returns how much that is.
func (d *drill) expectOnRecord(cluster string) int {
	d.t.Helper()
	r := d.recorded(cluster)
	ledger := Result{world: d.World, Report: record.Report{Clusters: []record.ClusterReport{{Name: cluster, State: r.State, Summary: r.Summary, Resources: r.Resources}}}}
	ledger.Expect(0, record.Deleted, cluster).ExpectListed(cluster)
	for _, e := range r.Resources {
		if e.Outcome == record.OutcomePending || e.Outcome == record.OutcomeUnfinished {
			d.t.Errorf("the ledger leaves %s %s %s", e.Kind, e.Name, e.Outcome)
		}
	}
	return len(r.Resources)
}

func (d *drill) expectLeaseFree() {
	d.t.Helper()
	ref := d.Remote.Git("for-each-ref", "--format=%(refname)", "refs/unmoor/leases")
	if ref != "" && !strings.Contains(d.Remote.Git("show", ref+":lease.json"), `"released": true`) {
		d.t.Error("the lease is still taken")
	}
}

// runUntil makes a pass, and sends it a signal at a point: 2n-1 is just
// before its nth write, and 2n just after. It reports whether the point was reached.
func (d *drill) runUntil(point int, signal os.Signal) (run Result, reached bool) {
	d.t.Helper()
	var asked, done atomic.Int64
	var signalled atomic.Bool
	var process *Process
	started := make(chan struct{})
	strike := func(now bool) {
		if now {
			<-started
			signalled.Store(true)
			process.Signal(signal)
		}
	}
	d.intercept(func(*http.Request) bool {
		strike(2*asked.Add(1)-1 == int64(point))
		return signal != os.Kill || !signalled.Load()
	}, func(*http.Request) { strike(2*done.Add(1) == int64(point)) })
	process = d.Start("apply")
	close(started)
	run = process.Wait()
	d.SimCloud.Inject(fault.Plan{})
	d.HubFaults.Set(fault.Plan{})
	d.GitServer.Inject(nil)
	return run, signalled.Load()
}

func TestARunKilledAtAnyWriteIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	var writes atomic.Int64
	var listed int
	t.Run("undisturbed", func(t *testing.T) {
		t.Run("run", func(t *testing.T) {
			d := newTeardown(t, cloud.Options{})
			d.intercept(func(*http.Request) bool { return true }, func(*http.Request) { writes.Add(1) })
			d.Run("apply").Expect(0, record.Deleted, "prod")
			d.expectFinished()
			listed = d.expectOnRecord("prod")
		})
	})
	const sample = 11 // odd, so that both sides of a write get their turn
	for point := 1; point <= 2*int(writes.Load()); point++ {
		if !*everyCrash && point%sample != 9 {
			continue
		}
		t.Run(fmt.Sprintf("%s write %d", [2]string{"after", "before"}[point%2], (point+1)/2), func(t *testing.T) {
			d := newTeardown(t, cloud.Options{})
			// The hub's own controllers may spare a run a few of its writes.
			if run, reached := d.runUntil(point, os.Kill); reached && run.Code != -1 || !reached && point <= int(writes.Load()) {
				t.Fatalf("the run was not killed, and ended with %d", run.Code)
			}
			d.ForgetCache()
			d.Run("apply").Expect(0, record.Declared)
			d.expectFinished()
			if got := d.expectOnRecord("prod"); got != listed {
				t.Errorf("the ledger lists %d resources, and %d after an undisturbed run", got, listed)
			}
		})
	}
}

func TestASignalEndsARunInGoodOrder(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		signal os.Signal
		point  int
	}{"while it takes the lease": {syscall.SIGTERM, 1}, "while it deletes": {os.Interrupt, 7}} {
		t.Run(name, func(t *testing.T) {
			d := newDrill(t).overHTTP()
			prod := d.Kops("prod", stage.Layout{Workers: 1})
			d.Declare(prod)
			d.before = d.State()
			d.Remove("prod")
			d.SimCloud.SetFaults(cloud.Faults{Stalled: []string{prod.Workers[0].ID}})
			// The call in flight outlasts the signal.
			d.SimCloud.SetTiming(cloud.Timing{Write: 100 * time.Millisecond})

			run, _ := d.runUntil(c.point, c.signal)
			d.expectSays(run.Expect(1, record.Deleting, "prod"), 1, "told to stop")
			d.expectLeaseFree()
			if got, want := d.recorded("prod").Summary, run.Cluster("prod").Summary; got != want {
				t.Errorf("the ledger says %q, want %q", got, want)
			}
			if slices.ContainsFunc(d.Writes(), func(r Request) bool { return r.Status == 0 }) {
				t.Errorf("a call in flight was dropped: %v", d.Writes())
			}

			d.SimCloud.SetTiming(cloud.Timing{})
			d.SimCloud.SetFaults(cloud.Faults{})
			d.expectDeletes("prod")
		})
	}
}

func TestOfEightRunsAtOnceOneDeletesAndNoRecordIsLost(t *testing.T) {
	d := newDrill(t, "prod", "let-go").overHTTP()
	d.put(Path("let-go"), kopsFile("let-go", spec.OnRemoveRelease))
	d.Remove("prod", "let-go")
	// The first to take the lease keeps it until all the others wait.
	allWait := make(chan struct{})
	d.GitServer.Inject(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		body, _ := io.ReadAll(r.Body)
		if gittest.IsPush(r) && bytes.Contains(body, []byte(reportsBranch)) {
			select {
			case <-allWait:
			case <-t.Context().Done():
			}
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		git.ServeHTTP(w, r)
	})
	var processes []*Process
	for range 8 {
		d.ForgetCache()
		processes = append(processes, d.Start("apply"))
	}
	d.Eventually("seven runs wait", func() bool {
		return len(slices.DeleteFunc(slices.Clone(processes), func(p *Process) bool { return strings.Contains(p.Stderr(), "waiting for the lease") })) <= 1
	})
	close(allWait)
	for _, p := range processes {
		p.Wait().Expect(0, record.Declared, "bystander")
	}
	d.ExpectRemoved(d.before, "prod")
	if writes := d.Writes(); len(slices.Compact(slices.SortedFunc(slices.Values(writes), func(a, b Request) int { return strings.Compare(a.Path, b.Path) }))) != len(writes) ||
		slices.ContainsFunc(writes, func(r Request) bool { return r.Status >= 400 }) {
		t.Errorf("something was asked for twice: %v", writes)
	}
	d.expectOnRecord("prod")
	d.expectLeaseFree()
	if r := d.recorded("let-go"); r.State != record.Released {
		t.Errorf("the other removal is on record as %s, want released", r.State)
	}
	if log := d.Remote.Git("log", "--format=%s", reportsBranch); strings.Count(log, "\n") != 1 {
		t.Errorf("the reports branch has these commits, want the plan and the outcome:\n%s", log)
	}
	d.expectQuiet(0)
}

// pauseAt starts a pass, and keeps the first request that matches waiting until resume is called.
func (d *drill) pauseAt(match fault.Match) (process *Process, resume func()) {
	d.t.Helper()
	var arrived atomic.Bool
	gate := make(chan struct{})
	resume = sync.OnceFunc(func() { close(gate) })
	d.t.Cleanup(resume)
	plan := fault.Plan{Before: func(r *http.Request) {
		if match(r) && arrived.CompareAndSwap(false, true) {
			<-gate
		}
	}}
	d.SimCloud.Inject(plan)
	d.HubFaults.Set(plan)
	process = d.Start("apply")
	d.Eventually("the run gets that far", arrived.Load)
	return process, resume
}

// A look at the watched branch vouches for writes for this long.
const tipLife = time.Second

func TestARevertHalfwayStopsTheTeardownLiftsTheTaintAndReportsTheDamage(t *testing.T) {
	d := newTeardown(t, cloud.Options{})
	process, resume := d.pauseAt(fault.Request(http.MethodDelete, "/managedclusteraddons/"))
	d.Write(d.declared)
	time.Sleep(tipLife)
	resume()

	run := process.Wait().Expect(1, record.Declared, "prod")
	d.expectSays(run, 1, "declared again", "already deleted")
	d.expectUntouched()
	r := d.recorded("prod")
	if lost := slices.IndexFunc(r.Resources, func(e record.Entry) bool { return e.Name == "prod/metrics" }); r.State != record.Cancelled || lost < 0 || r.Resources[lost].Outcome != record.OutcomeDeleted {
		t.Errorf("the removal is on record as %s with %v, want cancelled and the add-on deleted", r.State, r.Resources)
	}
	cluster, err := d.Hub.Get(t.Context(), hubstage.Key{Kind: hubstage.ManagedCluster, Name: "prod"})
	d.check(err)
	if cluster == nil || cluster.GetDeletionTimestamp() != nil || strings.Contains(fmt.Sprint(cluster.Object["spec"]), "unmoor") {
		t.Errorf("the ManagedCluster is %v, want it there and untainted", cluster)
	}
	d.expectQuiet(0)
}

func TestARevertIsNotWedgedByACloudThatCanNoLongerBeAsked(t *testing.T) {
	d := newDrill(t, "prod")
	d.Remove("prod")
	d.SimCloud.SetFaults(cloud.Faults{Forbidden: []string{d.clusters["prod"].Subnet.Network.ID}})
	d.Run("apply").Expect(1, record.Failed, "prod")

	// The entry in clouds.yaml gets another name, under which the cluster is declared again.
	text, err := os.ReadFile(d.Env["OS_CLIENT_CONFIG_FILE"])
	d.check(err)
	d.writeFile("clouds.yaml", []byte(strings.Replace(string(text), "  lab:", "  east:", 1)))
	d.Commit("Declare it again", gittest.Files{
		Path("prod"):      strings.Replace(kopsFile("prod", ""), "lab", "east", 1),
		Path("bystander"): strings.Replace(kopsFile("bystander", ""), "lab", "east", 1),
	})
	d.approve(d.tokensOf(d.Run("apply"), "prod", record.HoldCredentials)...)
	if r := d.removalOf(d.Run("apply"), "prod"); r.State != record.Cancelled {
		t.Errorf("the removal is %s, want cancelled: %s", r.State, r.Summary)
	}
	d.expectQuiet(0)
}

func TestAHolderThatLostItsLeaseStops(t *testing.T) {
	d := newDrill(t).overHTTP()
	prod := d.Kops("prod", stage.Layout{Workers: 1})
	d.Declare(prod)
	d.Remove("prod")
	process, resume := d.pauseAt(fault.Request(http.MethodDelete, "/servers/"))

	ref := d.Remote.Git("for-each-ref", "--format=%(refname)", "refs/unmoor/leases")
	usurper := gittest.New(t)
	theirs := usurper.Commit("Take the lease", gittest.Files{"lease.json": "{}"})
	// A renewal finds the ref moved, and then fetches it to see who has it.
	var fetched atomic.Bool
	d.GitServer.Inject(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		git.ServeHTTP(w, r)
		fetched.CompareAndSwap(false, strings.HasSuffix(r.URL.Path, "/git-upload-pack"))
	})
	usurper.Git("push", "--quiet", "--force", d.Remote.Dir, "HEAD:"+ref)
	d.Eventually("the holder looks at the lease", fetched.Load)
	d.SimCloud.SetTiming(cloud.Timing{ServerDelete: 2 * time.Second})
	resume()

	d.expectSays(process.Wait().Expect(1, record.Deleting, "prod"), 1, "lease was lost")
	d.ExpectNoWritesTo(prod.Subnet.Ref, prod.Subnet.Network)
	if now := d.Remote.Git("rev-parse", ref); now != theirs {
		t.Error("the run wrote to a lease that is another's")
	}
}
