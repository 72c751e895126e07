//go:build !lab

package e2e

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/sim/fault"
	"unmoor.dev/unmoor/internal/testing/sim/hub"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// teardown is a drill whose cluster "prod" has been removed. It has what is
// hardest to finish after an interruption: an unmarked root volume, a Service's
// load balancer on a borrowed network, a reserved address and a side on the hub.
type teardown struct {
	*drill
	prod     *stage.Cluster
	balancer stage.LoadBalancer
	declared spec.Cluster
}

func newTeardown(t *testing.T, options cloud.Options) *teardown {
	t.Helper()
	d := &teardown{drill: &drill{World: NewSimulated(t, options, hub.Options{})}}
	d.Checkout.Git("remote", "set-url", "origin", d.Remote.Dir)
	landlord := d.As("landlord")
	lan := landlord.LAN("shared", "10.9.0.0/24")
	landlord.Interface(landlord.Router(stage.Named("shared")), lan)
	reserved := landlord.FloatingIP(stage.Label{Description: "reserved"}, stage.Port{})
	d.prod = d.Kops("prod", stage.Layout{Workers: 1, Disk: stage.SurvivingRoot, Subnet: lan})
	d.balancer = d.prod.Service(stage.Service{Name: "web", Address: reserved, Group: true})
	d.ManagedCluster(hubstage.Cluster{Name: "prod", AddOns: []hubstage.AddOn{{Name: "metrics"}}, Works: []hubstage.Work{{Name: "app"}}})
	d.declared = Declaration(d.prod)
	d.declared.Spec.Hub = &spec.Hub{ManagedCluster: "prod"}
	d.Write(d.declared, Declaration(d.Bystander()))
	d.before = d.State()
	d.Remove("prod")
	return d
}

// expectFinished checks that the cluster has gone, from the cloud and from the hub, and nothing else has.
func (d *teardown) expectFinished() {
	d.t.Helper()
	d.ExpectRemoved(d.before, "prod")
	if left := d.OnHub("prod"); len(left) > 0 {
		d.t.Errorf("the hub still has %v", left)
	}
}

// addHubOnly removes a cluster "edge", which depends on nothing in the cloud.
func (d *drill) addHubOnly() {
	d.t.Helper()
	d.ManagedCluster(hubstage.Cluster{Name: "edge"})
	d.put(Path("edge"), "apiVersion: unmoor.dev/v1\nkind: Cluster\nmetadata: {name: edge}\nspec: {hub: {managedCluster: edge}}\n")
	d.Remove("edge")
}

// firstTries gives every third distinct request one of the transient faults, once.
func firstTries() (choose func(*http.Request) fault.Fault, injected *atomic.Int64) {
	faults := []fault.Fault{fault.LostReply, fault.ServerError, fault.Unavailable, fault.RateLimited, fault.Cut}
	var seen sync.Map
	var distinct atomic.Int64
	injected = new(atomic.Int64)
	return func(r *http.Request) fault.Fault {
		if _, again := seen.LoadOrStore(r.Method+r.URL.Path, true); again || !strings.HasPrefix(r.UserAgent(), "unmoor") {
			return fault.None
		}
		if distinct.Add(1)%3 != 0 && !fault.Write(r) {
			return fault.None
		}
		return faults[int(injected.Add(1))%len(faults)]
	}, injected
}

func TestTransientFaultsEverywhereChangeNothingAndLeakNoSecret(t *testing.T) {
	d := newTeardown(t, cloud.Options{PageLimit: 2})
	inCloud, cloudFaults := firstTries()
	onHub, hubFaults := firstTries()
	expire := fault.Match(fault.Write).Nth(2)
	d.SimCloud.Inject(fault.Plan{Choose: inCloud, Before: func(r *http.Request) {
		if expire(r) {
			d.SimCloud.ExpireTokens()
		}
	}})
	d.SimCloud.SetFaults(cloud.Faults{IgnoreFilters: true, LinksDropFilters: true})
	d.HubFaults.Set(fault.Plan{Choose: onHub})
	var pushes atomic.Int64
	refuseOnce := gittest.Times(1, nil, gittest.Answer(http.StatusServiceUnavailable, ""))
	d.GitServer.Inject(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if gittest.IsPush(r) && pushes.Add(1) <= 3 {
			gittest.LoseReply(w, r, git)
		}
		refuseOnce(w, r, git)
	})

	run := d.Run("apply").Expect(0, record.Deleted, "prod")
	d.SimCloud.SetFaults(cloud.Faults{})
	run.ExpectListed("prod")
	d.expectFinished()
	if cloudFaults.Load() < 5 || hubFaults.Load() < 5 {
		t.Errorf("only %d faults in the cloud and %d on the hub, too few for each kind", cloudFaults.Load(), hubFaults.Load())
	}

	d.ExpectNoSecret("the repository", d.Remote.Git("cat-file", "--batch-all-objects", "--batch"))
	d.check(filepath.WalkDir(d.Env["UNMOOR_CACHE_DIR"], func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		d.ExpectNoSecret("the cache", path+string(content))
		return err
	}))
}

func TestAFailingSecondPageStopsOnlyWhatIsInThatCloud(t *testing.T) {
	d := newTeardown(t, cloud.Options{PageLimit: 2})
	d.addHubOnly()
	d.SimCloud.SetFaults(cloud.Faults{FailSecondPage: []cloud.Service{cloud.Neutron}})
	onHub := d.OnHub("prod")
	d.expectSays(d.Run("apply").Expect(1, record.Failed, "prod").Expect(1, record.Deleted, "edge"), 1, "network service", "500")
	d.expectUntouched()
	if left := d.OnHub("prod"); len(left) != len(onHub) {
		t.Errorf("the hub has %v of a cluster that was not seen whole, want %v", left, onHub)
	}
}

func TestAnUnreachableHubStopsOnlyItsOwnClusters(t *testing.T) {
	d := newDrill(t, "prod")
	d.addHubOnly()
	d.Remove("prod")
	d.HubFaults.Set(fault.On(fault.Request("", ""), fault.Cut))
	run := d.Run("apply").Expect(1, record.Failed, "edge").Expect(1, record.Deleted, "prod")
	d.expectSays(run, 1, "cannot reach "+strings.TrimPrefix(d.SimHub.URL(), "http://"), "kubeconfig")
	d.ExpectRemoved(d.before, "prod")
}

func TestAServerInACellThatIsDownIsNotTakenForGone(t *testing.T) {
	d := newTeardown(t, cloud.Options{})
	d.SimCloud.SetFaults(cloud.Faults{DownCell: []string{d.prod.Workers[0].ID}})
	d.expectSays(d.Run("apply").Expect(1, record.Failed, "prod"), 1, "cell")
	d.expectUntouched()
}

func TestADeleteThatEndsInErrorFailsOnlyItsCluster(t *testing.T) {
	d := newDrill(t, "other")
	prod := d.Kops("prod", stage.Layout{Workers: 1})
	d.Declare(prod)
	d.before = d.State()
	d.Remove("prod", "other")
	server := prod.Workers[0]
	d.SimCloud.SetFaults(cloud.Faults{FailedDeletes: []string{server.ID}})
	d.runOutOfTime(func(run Result) bool {
		return strings.Contains(run.Stdout, "deletion failed") && len(d.State()) < len(d.Without(d.before, stage.Removal{Owners: []string{"other"}}))
	})
	d.ExpectNoWritesTo(prod.Subnet.Ref, prod.Subnet.Network)

	d.SimCloud.SetFaults(cloud.Faults{})
	d.Commit("Allow time", Fleet(Eager))
	d.Run("apply").Expect(0, record.Deleted, "prod").ExpectListed("prod")
	d.ExpectRemoved(d.before, "prod", "other")
}

// runOutOfTime makes passes that must each fail, with timeouts that double until
// one was long enough, on this machine, to get as far as wanted.
func (d *drill) runOutOfTime(gotThere func(Result) bool) Result {
	d.t.Helper()
	for timeout := time.Second; ; timeout *= 2 {
		d.configure("gracePeriod: 0s, timeout: %s", timeout)
		process, began := d.Start("apply"), time.Now()
		run := process.Wait().Expect(1, record.Declared)
		if took := time.Since(began); took > timeout+90*time.Second {
			d.t.Errorf("a pass with a timeout of %v took %v", timeout, took)
		}
		if gotThere(run) {
			return run
		}
		if timeout > time.Minute {
			d.t.Fatalf("the report does not say what it should:\n%s%s", run.digest(), run.Stderr)
		}
	}
}

func TestWhatStaysPendingIsNamedAtTheTimeoutAndFinishedLater(t *testing.T) {
	d := newTeardown(t, cloud.Options{})
	d.Env["UNMOOR_REPO"] = d.Remote.Dir
	d.SimCloud.SetFaults(cloud.Faults{Stalled: []string{d.balancer.ID}})
	run := d.runOutOfTime(func(run Result) bool { return strings.Contains(run.Stdout, "is still PENDING_DELETE") })
	run.Expect(1, record.Deleting, "prod")

	d.SimCloud.SetFaults(cloud.Faults{})
	d.Commit("Allow time", Fleet(Eager))
	d.Run("apply").Expect(0, record.Deleted, "prod").ExpectListed("prod")
	d.expectFinished()
}

func TestAHangingListingEndsAtTheTimeout(t *testing.T) {
	d := newDrill(t, "prod")
	d.Remove("prod")
	d.SimCloud.Inject(fault.On(fault.Request(http.MethodGet, "/lbaas/"), fault.Hang))
	run := d.runOutOfTime(func(run Result) bool { return strings.Contains(run.Stdout, "load-balancer") })
	d.expectSays(run.Expect(1, record.Failed, "prod"), 1, "timeout")
	d.expectUntouched()
}

func TestARejectedPushMeansNoDelete(t *testing.T) {
	d := newDrill(t, "prod").overHTTP()
	d.Remove("prod")
	for _, protected := range []string{"refs/unmoor/leases/", reportsBranch} {
		d.Remote.Hook("pre-receive", "if grep -q "+protected+"; then echo this ref is protected; exit 1; fi")
		d.expectSays(d.Run("apply"), 1, "nothing is deleted", "this ref is protected")
		d.expectUntouched()
	}
	d.Remote.Hook("pre-receive", "exit 0")
	d.expectDeletes("prod")
}
