package openstack_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gophercloud/gophercloud/v2"

	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/sim/fault"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/inventory/openstack"
)

func credentials(sim *cloud.Cloud, project cloud.Project) gophercloud.AuthOptions {
	return gophercloud.AuthOptions{IdentityEndpoint: sim.AuthURL(), Username: project.User, Password: project.Password, DomainName: "Default", TenantID: project.ID}
}

func simulated(t *testing.T, sim *cloud.Cloud, project cloud.Project) *world {
	return enter(t, credentials(sim, project), sim.Transport(), openstack.Options{Transport: sim.Transport(), RetryWait: time.Millisecond, PollWait: time.Millisecond})
}

func simWorld(t *testing.T, options cloud.Options) (*world, *cloud.Cloud) {
	sim := cloud.New(options)
	return simulated(t, sim, sim.AddProject("test")), sim
}

// onFakeClock runs a test in which waits and timeouts take no time.
func onFakeClock(t *testing.T, options cloud.Options, test func(*world, *cloud.Cloud)) {
	synctest.Test(t, func(t *testing.T) { test(simWorld(t, options)) })
}

func (w *world) unknown(kinds ...inventory.Kind) []inventory.Kind {
	listing := w.project.List(w.Context(), kinds...)
	for _, r := range listing.Resources {
		if listing.Unknown[r.Kind] != nil {
			w.Errorf("%s is listed though its kind is unknown", w.show(r))
		}
	}
	return slices.Sorted(maps.Keys(listing.Unknown))
}

func TestATransientFaultAtAnyRequestChangesNoListing(t *testing.T) {
	t.Parallel()
	onFakeClock(t, cloud.Options{PageLimit: 3}, func(w *world, sim *cloud.Cloud) {
		w.stage.Kops("prod.example", stage.Small)
		var want []string
		requests := len(w.sent(func() { want = w.linksOf(w.expanded()) }))
		faults := []fault.Fault{fault.ServerError, fault.Unavailable, fault.RateLimited, fault.Hang, fault.Cut, fault.LostReply}
		for n := 1; n <= requests; n++ {
			f := faults[n%len(faults)]
			sim.Inject(fault.On(fault.Request("", "").Nth(n), f))
			sent := w.sent(func() { w.same(fmt.Sprint("links after ", f, " at request ", n), want, w.linksOf(w.expanded())) })
			w.same("requests", requests+1, len(sent))
		}
	})
}

func TestALastingFaultMakesUnknownOnlyWhatDependsOnIt(t *testing.T) {
	t.Parallel()
	onFakeClock(t, cloud.Options{PageLimit: 2}, func(w *world, sim *cloud.Cloud) {
		w.stage.Kops("prod.example", stage.Small)
		for _, f := range []fault.Fault{fault.ServerError, fault.RateLimited, fault.Hang, fault.Cut, fault.Forbidden} {
			for path, want := range map[string][]inventory.Kind{
				"/secrets":         {inventory.Secret},
				"/security-groups": {inventory.SecurityGroup},
				"/volumes":         {inventory.Server, inventory.Volume, inventory.Attachment},
				"/loadbalancers":   {inventory.LoadBalancer, inventory.Port},
			} {
				sim.Inject(fault.On(fault.Request("", path), f))
				w.same(fmt.Sprint(f, " at ", path), want, w.unknown())
			}
		}

		sim.Inject(fault.Plan{})
		sim.SetFaults(cloud.Faults{FailSecondPage: []cloud.Service{cloud.Neutron}})
		w.same("after a failed second page", []inventory.Kind{inventory.Port}, w.unknown(inventory.Port, inventory.Router))
	})
}

func TestAFailedExpansionLeavesItsResourceShallowAndSaysWhy(t *testing.T) {
	t.Parallel()
	w, sim := simWorld(t, cloud.Options{})
	w.stage.Kops("prod.example", stage.Small)
	g := w.list()
	sim.Inject(fault.On(fault.Request("", "/members"), fault.ServerError))
	listing := w.project.Expand(t.Context(), g, g.OfKind(inventory.LoadBalancer))
	if len(listing.Resources) > 0 || listing.Unknown[inventory.LoadBalancer] == nil {
		t.Errorf("Expand = %+v", listing)
	}
}

func TestWhatTheCloudLacksIsEmpty(t *testing.T) {
	t.Parallel()
	w, _ := simWorld(t, cloud.Options{
		Without:           []cloud.Service{cloud.Octavia, cloud.Cinder, cloud.Designate, cloud.Barbican, cloud.Heat, cloud.Magnum, cloud.Manila, cloud.Swift},
		WithoutExtensions: []string{"trunk", "floating-ip-port-forwarding"},
	})
	w.servers(1)
	w.same("the project", []string{"network lan", "port", "server s0", "subnet lan"}, w.remaining())
	var has []string
	for _, service := range w.project.Services() {
		if service.URL != "" {
			has = append(has, service.Name)
		}
	}
	w.same("services", []string{"compute", "identity", "image", "network"}, has)
	w.same("absent", []inventory.Kind{inventory.Container, inventory.Share}, w.project.List(t.Context(), inventory.Share, inventory.Container, inventory.Port).Absent)
}

func TestAMissingExtensionIsNotTakenForSuccess(t *testing.T) {
	t.Parallel()
	w, sim := simWorld(t, cloud.Options{})
	lan, router := w.build.LAN("lan", "10.0.0.0/24"), w.build.Router(stage.TagLabel("out", "old"))
	w.build.Interface(router, lan)
	w.build.Route(router, "100.64.0.0/24", "10.0.0.9")
	g := w.list()
	w.options.Transport = fault.Transport(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if fault.Write(r) {
			http.NotFound(rw, r)
			return
		}
		sim.ServeHTTP(rw, r)
	}))
	w.reconnect()
	for _, op := range []inventory.Operation{
		deletion(g.OfKind(inventory.Route)[0]),
		deletion(w.get(g, lan.Network)),
		{Verb: inventory.Mark, Target: w.get(g, router), Tag: "new"},
		{Verb: inventory.Untag, Target: w.get(g, router), Tag: "old"},
	} {
		if done, err := w.project.Do(t.Context(), op); done || err == nil {
			t.Errorf("%s %s = %v, %v after a 404 that changed nothing", op.Verb, w.show(op.Target), done, err)
		}
	}
}

func TestIgnoredFiltersLetNothingOfAnotherProjectIn(t *testing.T) {
	t.Parallel()
	sim := cloud.New(cloud.Options{PageLimit: 5})
	project := sim.AddProject("ours")
	project.User, project.Password = project.AdminUser, project.AdminPassword
	w, neighbour := simulated(t, sim, project), simulated(t, sim, sim.AddProject("theirs"))
	w.stage.Kops("prod.example", stage.Small)
	want := w.linksOf(w.expanded())
	neighbour.stage.Kops("prod.example", stage.Small)
	neighbour.stage.Magnum("magnum", stage.Layout{})
	sim.SetFaults(cloud.Faults{IgnoreFilters: true, LinksDropFilters: true})
	w.same("links", want, w.linksOf(w.expanded()))
}

func TestADeleteSurvivesALostReplyAndAnExpiredToken(t *testing.T) {
	t.Parallel()
	onFakeClock(t, cloud.Options{}, func(w *world, sim *cloud.Cloud) {
		lan := w.build.LAN("lan", "10.0.0.0/24")
		refs := []inventory.Ref{
			w.build.Volume(stage.Named("v")), w.build.LoadBalancer(stage.BalancerSpec{Subnet: lan}).Ref, lan.Network, w.stage.Stack("s", stage.StackLayout{}).Root,
		}
		g := w.list()
		sim.SetTiming(cloud.Realistic)
		for _, ref := range refs {
			// The first DELETE may only find the token expired, so two replies are lost.
			sim.Inject(fault.On(fault.Request(http.MethodDelete, "").First(2), fault.LostReply))
			sim.ExpireTokens()
			w.do(deletion(w.get(g, ref)))
			sim.Settle()
			w.same("what is left of the "+string(ref.Kind), 0, len(w.poll(w.get(g, ref))))
		}
	})
}

func TestALostReplyNeitherFailsAListenersDeleteNorLosesATag(t *testing.T) {
	t.Parallel()
	onFakeClock(t, cloud.Options{}, func(w *world, sim *cloud.Cloud) {
		lb := w.build.LoadBalancer(stage.BalancerSpec{Label: stage.TagLabel("lb", "ours"), Subnet: w.build.LAN("lan", "10.0.0.0/24")})
		w.build.Listen(lb, stage.Listener{Name: "a", Port: 80})
		g := w.expanded()
		w.build.TagBalancer(lb, "added since the listing")
		sim.SetTiming(cloud.Timing{LoadBalancerUpdate: 50 * time.Millisecond})
		for _, op := range []inventory.Operation{deletion(g.OfKind(inventory.Listener)[0]), {Verb: inventory.Untag, Target: w.get(g, lb.Ref), Tag: "ours"}} {
			sim.Inject(fault.On(fault.Match(fault.Write).First(1), fault.LostReply))
			w.same("done", true, w.do(op))
		}
		g = w.expanded()
		w.same("listeners", 0, len(g.OfKind(inventory.Listener)))
		w.same("tags", []string{"added since the listing"}, w.get(g, lb.Ref).Tags)
	})
}

func TestAnExpiredTokenIsRenewedOnceForAll(t *testing.T) {
	t.Parallel()
	w, sim := simWorld(t, cloud.Options{})
	sim.ExpireTokens()
	sent := w.sent(func() { w.list() })
	w.same("logins", []string{"identity POST 201"}, slices.DeleteFunc(sent, func(s string) bool { return !strings.HasPrefix(s, "identity POST") }))
}

func TestAWriteGetsANewTokenOnceTheOldOneIsHalfSpent(t *testing.T) {
	t.Parallel()
	onFakeClock(t, cloud.Options{TokenLife: time.Hour}, func(w *world, _ *cloud.Cloud) {
		volumes := []inventory.Ref{w.build.Volume(stage.Named("a")), w.build.Volume(stage.Named("b")), w.build.Volume(stage.Named("c"))}
		g := w.list()
		const login, remove = "identity POST 201", "block-storage DELETE 202"
		for i, want := range [][]string{{remove}, {login, remove}, {remove}} {
			time.Sleep(20 * time.Minute)
			w.same(fmt.Sprint("the requests of delete ", i), want, w.sent(func() { w.do(deletion(w.get(g, volumes[i]))) }))
		}
	})
}

func TestAForbiddenDeleteIsAskedOnce(t *testing.T) {
	t.Parallel()
	w, sim := simWorld(t, cloud.Options{})
	volume := w.build.Volume(stage.Named("v"))
	g := w.list()
	sim.SetFaults(cloud.Faults{Forbidden: []string{volume.ID}})
	w.same("requests", []string{"block-storage DELETE 403"}, w.sent(func() { w.refused(inventory.ErrForbidden, deletion(w.get(g, volume))) }))
}

func TestAnOperationThatWouldHitSomethingElseIsNotSent(t *testing.T) {
	t.Parallel()
	w, _ := simWorld(t, cloud.Options{})
	made := w.build.Network(stage.TagLabel("n", "a"))
	network := w.get(w.list(), made)
	bare := func(kind inventory.Kind, id string) *inventory.Resource {
		return &inventory.Resource{Ref: inventory.Ref{Kind: kind, ID: id}}
	}
	for _, op := range []inventory.Operation{
		{Verb: inventory.Untag, Target: network}, // would remove every tag
		{Verb: inventory.Untag, Target: network, Tag: ".."},
		{Verb: inventory.Taint, Target: network},
		deletion(bare(inventory.Port, "")),
		deletion(bare(inventory.Port, "../networks/"+network.ID)),
		deletion(bare(inventory.KeyPair, "another-user/key")),
		deletion(bare(inventory.Member, "without-a-pool")),
		deletion(bare(inventory.Namespace, "uid")),
	} {
		w.same("requests", []string{}, w.sent(func() {
			if done, err := w.project.Do(t.Context(), op); done || err == nil {
				t.Errorf("%s %v %q = %v, %v", op.Verb, op.Target.Ref, op.Tag, done, err)
			}
		}))
	}
}

func TestRetryAfterHoldsBackEveryRequestToThatService(t *testing.T) {
	t.Parallel()
	onFakeClock(t, cloud.Options{}, func(w *world, sim *cloud.Cloud) {
		plan := fault.On(fault.Request("", "/routers").First(1), fault.RateLimited)
		plan.RetryAfter = 20 * time.Second
		sim.Inject(plan)
		start := time.Now()
		go w.project.List(w.Context(), inventory.Router)
		synctest.Wait()
		w.list(inventory.Image)
		w.same("another service's wait", time.Duration(0), time.Since(start))
		w.list(inventory.Network)
		w.same("the same service's wait", plan.RetryAfter, time.Since(start))
		synctest.Wait()
	})
}

func TestProjectsShareOneLimitPerService(t *testing.T) {
	t.Parallel()
	onFakeClock(t, cloud.Options{}, func(w *world, sim *cloud.Cloud) {
		sim.AddProject("second")
		w.options.CloudsFile = writeFile(w, w.options.CloudsFile, string(sim.CloudsYAML()))
		connector := openstack.NewConnector(w.options)
		ctx, cancel := context.WithCancel(w.Context())
		defer cancel()
		var waiting atomic.Int32
		sim.Inject(fault.Plan{Choose: func(r *http.Request) fault.Fault {
			if r.Method != http.MethodGet {
				return fault.None
			}
			waiting.Add(1)
			return fault.Hang
		}})
		for i := range 40 {
			project := must(connector.Connect(ctx, []string{"test", "second"}[i%2], ""))(w)
			go project.List(ctx, inventory.Network)
		}
		synctest.Wait()
		w.same("requests in flight", int32(16), waiting.Load())
	})
}
