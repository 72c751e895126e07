package soak

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"unmoor.dev/unmoor/internal/connect"
	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/sim/fault"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/inventory/hub"
	"unmoor.dev/unmoor/inventory/openstack"
	"unmoor.dev/unmoor/reconcile"
	"unmoor.dev/unmoor/reconcile/execute"
	"unmoor.dev/unmoor/reconcile/plan/verify"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// brisk keeps the order of a real cloud's delays, and is short enough to need few polls.
var brisk = cloud.Timing{
	LoadBalancerUpdate: 15 * time.Millisecond, ServerDelete: 25 * time.Millisecond, LoadBalancerDelete: 35 * time.Millisecond,
	VolumeDetach: 15 * time.Millisecond, StackDelete: 15 * time.Millisecond, ClusterDelete: 25 * time.Millisecond,
}

// disturbance is what goes wrong in one run.
type disturbance struct {
	about string
	// killAt counts writes. The run dies just before that one or, with killAfter, before it hears the answer.
	killAt    int
	killAfter bool
	// flaky is the odds against a request meeting a transient fault.
	flaky int
	// outage is a part of a path whose every request fails.
	outage      string
	cloud       cloud.Faults
	refusedPush bool
	// meanwhile is called before each request.
	meanwhile func()
	// clock is how far the runner's is off.
	clock time.Duration
	// blind is set where the run cannot have complete listings.
	blind bool
}

var listings = []string{"/servers", "/ports", "/volumes", "/snapshots", "/loadbalancers", "/floatingips", "/routers", "/subnets", "/security-groups", "/trunks", "/os-keypairs"}

func (w *world) disturbance() disturbance {
	some := func(kinds ...inventory.Kind) (ids []string) {
		for _, thing := range w.Record() {
			for _, kind := range kinds {
				// By name, since IDs differ from one run of a case to the next.
				if thing.Kind == kind && len(thing.Name)%2 == w.serial%2 {
					ids = append(ids, thing.ID)
				}
			}
		}
		return ids
	}
	slow := []inventory.Kind{inventory.Server, inventory.LoadBalancer, inventory.Volume}
	if !w.narrow && w.oneIn(4) {
		off := pick(w.dice, -2*time.Hour, 2*time.Hour, 3*365*24*time.Hour)
		return disturbance{about: fmt.Sprint("a clock that is off by ", off), clock: off}
	}
	switch w.IntN(16) {
	case 0, 1:
		return disturbance{about: "transient faults", flaky: pick(w.dice, 3, 10, 30)}
	case 2:
		path := pick(w.dice, listings...)
		return disturbance{about: "an outage of " + path, outage: path, blind: true}
	case 3:
		return disturbance{about: "stalled deletes", cloud: cloud.Faults{Stalled: some(pick(w.dice, slow...))}}
	case 4:
		return disturbance{about: "deletes that end in an error", cloud: cloud.Faults{FailedDeletes: some(slow...), SurvivingVolumes: some(inventory.Volume)}}
	case 5:
		kind := pick(w.dice, append(slow, inventory.Port, inventory.FloatingIP, inventory.SecurityGroup, inventory.Router, inventory.KeyPair)...)
		return disturbance{about: "a policy against deleting a " + string(kind), cloud: cloud.Faults{Forbidden: some(kind)}}
	case 6:
		return disturbance{about: "ignored filters", cloud: cloud.Faults{IgnoreFilters: w.oneIn(2), LinksDropFilters: true}}
	case 7:
		return disturbance{about: "a cell that is down", cloud: cloud.Faults{DownCell: some(inventory.Server)}}
	case 8:
		return disturbance{about: "refused pushes", refusedPush: true}
	}
	d := disturbance{killAt: 1 + w.IntN(pick(w.dice, 6, 30)), killAfter: w.oneIn(2)}
	d.about = fmt.Sprintf("a kill at write %d (after it: %t)", d.killAt, d.killAfter)
	return d
}

// run is one pass, and stands between it and the cloud.
type run struct {
	disturbance
	sim  *cloud.Cloud
	kill func()

	mu   sync.Mutex
	dice dice
	dead bool
	sent int
	// writes is those that the cloud saw, and refusals every request that it turned down.
	writes, refusals []string

	report *record.Report
	err    error
}

var errDead = errors.New("the run was killed")

func (r *run) RoundTrip(request *http.Request) (*http.Response, error) {
	r.mu.Lock()
	latency := time.Duration(r.dice.IntN(4)) * time.Millisecond
	r.mu.Unlock()
	if time.Sleep(latency); r.meanwhile != nil {
		r.meanwhile()
	}

	chosen, last := r.fate(request)
	if last && !r.killAfter || chosen == dead {
		return nil, errDead
	}
	plan := fault.On(fault.Request("", ""), chosen)
	plan.RetryAfter = time.Second
	response, err := fault.Transport(fault.Wrap(r.sim, plan)).RoundTrip(request)
	if last {
		r.kill()
	}
	if err == nil {
		response.Header.Set("Date", time.Now().UTC().Format(http.TimeFormat))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	line := request.Method + " " + request.URL.Path
	if fault.Write(request) {
		r.writes = append(r.writes, line)
	}
	// A page's marker may be deleted before the page is asked for, and the listing starts over.
	if err == nil && !request.URL.Query().Has("marker") && (response.StatusCode == http.StatusBadRequest || response.StatusCode == http.StatusConflict) {
		r.refusals = append(r.refusals, line)
	}
	return response, err
}

// dead is the fault of every request that comes after a kill.
const dead fault.Fault = -1

// fate picks a request's fault, and reports whether it is the run's last.
func (r *run) fate(request *http.Request) (_ fault.Fault, last bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.dead {
		return dead, false
	}
	if fault.Write(request) {
		r.sent++
		if r.dead = r.sent == r.killAt; r.dead && !r.killAfter {
			r.kill()
		}
	}
	switch {
	case r.outage != "" && strings.Contains(request.URL.Path, r.outage):
		return fault.Unavailable, false
	case r.flaky > 0 && r.dice.oneIn(r.flaky):
		return pick(r.dice, fault.ServerError, fault.Unavailable, fault.RateLimited, fault.Cut, fault.Hang, fault.LostReply, fault.LostReply), false
	case r.flaky > 0 && r.dice.oneIn(100):
		r.sim.ExpireTokens()
	}
	return fault.None, r.dead
}

func (w *world) pass(d disturbance, do func(*reconcile.Pass, context.Context) (*reconcile.Result, error)) *run {
	ctx, cancel := context.WithCancel(w.t.Context())
	defer cancel()
	r := &run{disturbance: d, sim: w.sim, dice: newDice(w.Uint64()), kill: func() {
		w.journal.refuse(true)
		cancel()
	}}
	w.sim.SetTiming(brisk)
	w.sim.SetFaults(d.cloud)
	defer w.sim.SetFaults(cloud.Faults{})
	w.journal.refuse(d.refusedPush)
	var result *reconcile.Result
	result, r.err = do(&reconcile.Pass{
		Source: w.branch, Leases: soleRun{}, Log: slog.New(slog.DiscardHandler),
		Journal: func(spec.Fleet) (execute.Journal, error) { return w.journal, nil },
		Connector: connect.New(connect.Options{
			OpenStack: openstack.Options{CloudsFile: w.cloudsFile, Transport: r},
			Hub:       hub.Options{Kubeconfig: w.kubeconfig, Transport: func(http.RoundTripper) http.RoundTripper { return w.hubServer.Transport() }},
		}),
		Now: func() time.Time { return time.Now().Add(d.clock) },
	}, ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.dead = true; result != nil {
		r.report = result.Report
	}
	return r
}

// apply makes a pass, and checks that it did no harm.
func (w *world) apply(d disturbance) *run {
	r := w.pass(d, (*reconcile.Pass).Apply)
	w.tell("apply, with %s: %d writes; %s", cmp.Or(d.about, "no fault"), len(r.writes), r.summary())
	for _, c := range w.clusters {
		if c.due() && !w.hasGone(c.Name) {
			w.gone = append(w.gone, c.Name)
		}
	}
	if len(r.writes) > 0 {
		if d.blind {
			w.fail("nothing may change on an incomplete listing", r.writes...)
		}
		w.state = w.look()
		w.expectNoHarm()
	}
	w.expectHub(false)
	for _, removal := range r.report.Removals() {
		if slices.ContainsFunc(removal.Problems, func(problem string) bool { return strings.Contains(problem, verify.ErrRefused.Error()) }) {
			w.fail("the last check must never have to refuse a plan", removal.Problems...)
		}
	}
	if len(d.cloud.FailedDeletes) > 0 {
		w.resetVolumes()
	}
	return r
}

// resetVolumes does what only an administrator can for a volume whose delete has failed.
func (w *world) resetVolumes() {
	for ref, item := range w.state {
		if item.Status == "error_deleting" {
			w.check(w.sim.SetStatus(ref.ID, "error"))
		}
	}
}

func (r *run) summary() string {
	if r.err != nil {
		return r.err.Error()
	}
	var lines []string
	for _, removal := range r.report.Removals() {
		lines = append(lines, fmt.Sprintf("\n    %s is %s: %s", removal.Subject(), removal.State, removal.Summary))
	}
	return strings.Join(r.report.Problems, "; ") + strings.Join(lines, "")
}
