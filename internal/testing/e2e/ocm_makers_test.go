//go:build lab && makers

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"

	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/internal/testing/lab/ocmlab"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// realOCM is a World on a real hub, with a cluster to join and a declared neighbour whose name begins with that one's.
type realOCM struct {
	*World
	ocm             *ocmlab.Lab
	name, neighbour string
	// before is the whole hub before the cluster joined.
	before []string

	mu       sync.Mutex
	requests []string
}

func TestRealOCM(t *testing.T) {
	tools, err := lab.OpenHub(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	ocm := ocmlab.Start(t, tools.Bin)
	// Whole listings of the hub judge each scenario, so they take turns.
	var turn sync.Mutex
	for name, scenario := range map[string]func(*realOCM){
		"healthy":    (*realOCM).detachHealthy,
		"slow hook":  (*realOCM).detachPrunedWithSlowHook,
		"just died":  (*realOCM).detachJustDied,
		"by hand":    (*realOCM).cleanUpAfterPlainDelete,
		"unaccepted": (*realOCM).detachUnaccepted,
	} {
		t.Run(name, func(t *testing.T) {
			w := &realOCM{World: New(t), ocm: ocm, name: lab.Unique("prod")}
			turn.Lock()
			t.Cleanup(turn.Unlock)
			w.useHub()
			w.neighbour = w.name + "-2"
			w.join(ocmlab.Agent{Cluster: w.neighbour})
			w.Write(hubOnly(w.neighbour))
			w.before = ocm.Hub.Everything(t)
			scenario(w)
		})
	}
}

// useHub puts a proxy that logs requests between unmoor and the real hub.
func (w *realOCM) useHub() {
	w.HubConfig = w.ocm.Hub.Config
	target, err := url.Parse(w.HubConfig.Host)
	w.check(err)
	transport, err := rest.TransportFor(w.HubConfig)
	w.check(err)
	front := httptest.NewServer(&httputil.ReverseProxy{Transport: transport, FlushInterval: -1, Rewrite: func(r *httputil.ProxyRequest) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.requests = append(w.requests, r.In.Method+" "+r.In.URL.RequestURI())
		r.SetURL(target)
	}})
	w.t.Cleanup(front.Close)
	w.Env["KUBECONFIG"] = w.writeFile("kubeconfig", fmt.Appendf(nil,
		"{clusters: [{name: hub, cluster: {server: %q}}], contexts: [{name: %s, context: {cluster: hub}}]}", front.URL, HubContext))
	w.check(w.Hub.Close())
	w.Hub, err = hubstage.New(w.HubConfig)
	w.check(err)
}

// takeRequests returns unmoor's requests of the hub since the last call.
func (w *realOCM) takeRequests() (requests []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	requests, w.requests = w.requests, nil
	return requests
}

func (w *realOCM) join(a ocmlab.Agent) *ocmlab.Agent {
	agent := w.ocm.Register(w.t, a)
	agent.Accept(w.t)
	agent.Deploy(w.t)
	return agent
}

// withMachines declares the cluster with a server, beside one of the neighbour's.
func (w *realOCM) withMachines() spec.Cluster {
	var declarations []spec.Cluster
	for _, name := range []string{w.name, w.neighbour} {
		d := Declaration(w.Tagged(name, stage.Layout{Workers: 1}))
		d.Spec.Hub = hubOnly(name).Spec.Hub
		declarations = append(declarations, d)
	}
	w.Write(declarations...)
	return declarations[0]
}

// drift runs a pass, and returns its findings about the two clusters. Earlier scenarios leave their neighbours.
func (w *realOCM) drift() []record.Finding {
	return slices.DeleteFunc(w.Run("apply").Expect(0, record.Declared, w.neighbour).Report.Findings, func(f record.Finding) bool {
		return strings.HasPrefix(f.Where, "hub") && !strings.Contains(f.Name, w.name)
	})
}

func (w *realOCM) expectNoDrift() {
	if findings := w.drift(); len(findings) > 0 {
		w.t.Errorf("drift while all is healthy and declared: %v", findings)
	}
}

// expectHubAsBefore allows only for the add-on's definition, which is the hub's and no cluster's.
func (w *realOCM) expectHubAsBefore() {
	w.t.Helper()
	after := slices.DeleteFunc(w.ocm.Hub.Everything(w.t), func(line string) bool {
		return strings.HasPrefix(line, "AddOnTemplate /backup-"+w.name+" ") || strings.HasPrefix(line, "ClusterManagementAddOn /backup-"+w.name+" ")
	})
	if diff := cmp.Diff(w.before, after); diff != "" {
		w.t.Errorf("the hub differs (-wrongly deleted, +left behind):\n%s", diff)
	}
}

// expectUninstalled checks that the agent has taken its workloads off the spoke, and the neighbour's has not.
func (w *realOCM) expectUninstalled() {
	w.t.Helper()
	left := slices.DeleteFunc(strings.Fields(w.ocm.Spoke.Kubectl(w.t, "get", "configmaps,jobs", "-o", "name")), func(name string) bool {
		return !strings.Contains(name, w.name)
	})
	want := []string{"configmap/app-" + w.neighbour, "configmap/backup-" + w.neighbour, "configmap/ingress-" + w.neighbour}
	if diff := cmp.Diff(want, left); diff != "" {
		w.t.Errorf("the spoke differs (-wrongly deleted, +left behind):\n%s", diff)
	}
}

func (w *realOCM) detachHealthy() {
	agent := w.join(ocmlab.Agent{Cluster: w.name, Tokens: true})
	w.Write(hubOnly(w.name))
	w.expectNoDrift()
	w.SaveRecording(Scene{
		Name: "ocm", Makers: []string{"Open Cluster Management, " + w.ocm.Version(w.t)},
		Clusters: []spec.Cluster{hubOnly(w.name), hubOnly(w.neighbour)}, OnHub: []string{w.name, w.neighbour},
	})
	w.Remove(w.name)
	for _, e := range w.Run("plan").Cluster(w.name).Resources {
		if e.Action != record.ActionDelete {
			w.t.Errorf("the plan says %s %s %s: %s", e.Action, e.Kind, e.Name, e.Why)
		}
	}

	w.takeRequests()
	run := w.Start("apply")
	agent.FinishHook(w.t)
	run.Wait().Expect(0, record.Deleted, w.name)
	requests := w.takeRequests()
	w.t.Logf("%d requests", len(requests))
	if len(requests) > 150 {
		w.t.Errorf("more than 150 requests:\n%s", strings.Join(requests, "\n"))
	}
	if i := slices.IndexFunc(requests, func(r string) bool {
		return strings.HasPrefix(r, http.MethodPatch) && !strings.Contains(r, "/managedclusters/")
	}); i >= 0 {
		w.t.Errorf("a live agent's finalizer was removed: %s", requests[i])
	}
	w.expectHubAsBefore()
	w.expectUninstalled()
}

func (w *realOCM) awaitUnknown() {
	w.ocm.Hub.Kubectl(w.t, "wait", "managedcluster/"+w.name, "--for=condition=ManagedClusterConditionAvailable=Unknown", "--timeout=5m")
}

// The hub calls this agent Unknown, since it may no longer renew its lease.
func (w *realOCM) detachPrunedWithSlowHook() {
	agent := w.join(ocmlab.Agent{Cluster: w.name, Lease: 8 * time.Second, StatusSync: time.Minute})
	w.withMachines()
	w.expectNoDrift()
	before := w.State()
	w.Remove(w.name)
	w.check(w.Hub.Delete(w.t.Context(), spokeKey(w.name)))
	agent.AwaitHook(w.t)
	w.awaitUnknown()

	run := w.Start("apply")
	time.Sleep(50 * time.Second) // the hook runs
	w.ExpectState(before)
	agent.FinishHook(w.t)
	run.Wait().Expect(0, record.Deleted, w.name)
	w.ExpectRemoved(before, w.name)
	w.expectHubAsBefore()
	w.expectUninstalled()
}

func (w *realOCM) detachJustDied() {
	agent := w.join(ocmlab.Agent{Cluster: w.name, Lease: 15 * time.Second})
	w.withMachines()
	w.expectNoDrift()
	before := w.State()
	w.Remove(w.name)
	agent.Kill()

	w.takeRequests()
	w.Run("apply").Expect(0, record.Deleted, w.name)
	if requests := w.takeRequests(); !slices.ContainsFunc(requests, func(r string) bool {
		return strings.HasPrefix(r, http.MethodPatch) && strings.Contains(r, "/manifestworks/")
	}) {
		w.t.Error("no finalizer had to be removed, so the agent was not dead")
	}
	w.ExpectRemoved(before, w.name)
	w.expectHubAsBefore()
}

func (w *realOCM) cleanUpAfterPlainDelete() {
	agent := w.join(ocmlab.Agent{Cluster: w.name})
	w.check(w.Hub.Delete(w.t.Context(), spokeKey(w.name)))
	agent.FinishHook(w.t)
	w.ocm.Hub.Kubectl(w.t, "wait", "managedcluster/"+w.name, "--for=delete", "--timeout=5m")

	var tokens []string
	kinds := map[inventory.Kind]bool{}
	for _, f := range w.drift() {
		tokens, kinds[f.Kind] = append(tokens, f.Token), true
	}
	if diff := cmp.Diff(map[inventory.Kind]bool{inventory.Namespace: true, inventory.SigningRequest: true}, kinds); diff != "" {
		w.t.Errorf("the kinds of findings (-want +got):\n%s", diff)
	}
	w.lift(record.Hold{Token: strings.Join(tokens, ", ")})
	w.Run("apply").Expect(0, record.Declared, w.neighbour)
	w.expectHubAsBefore()
}

// Nothing that unmoor can delete stops this agent from asking again.
func (w *realOCM) detachUnaccepted() {
	agent := w.ocm.Register(w.t, ocmlab.Agent{Cluster: w.name})
	w.Write(hubOnly(w.name))
	w.Remove(w.name)
	hold := w.Run("apply").heldFor(w.name, record.HoldRecreated, "signing-request")

	agent.Kill()
	w.lift(hold)
	w.Run("apply").Expect(0, record.Deleted, w.name)
	w.expectHubAsBefore()
}
