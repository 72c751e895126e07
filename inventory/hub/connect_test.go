package hub_test

import (
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/testing/sim/fault"
	simhub "unmoor.dev/unmoor/internal/testing/sim/hub"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/inventory/hub"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// answering replaces the network with a handler.
func answering(handler http.HandlerFunc) func(http.RoundTripper) http.RoundTripper {
	return func(http.RoundTripper) http.RoundTripper { return fault.Transport(handler) }
}

func TestAKubeconfigThatLeadsNowhereMakesNoRequest(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	good := string(simhub.New(simhub.Options{}).Kubeconfig("east"))
	for name, c := range map[string]struct{ path, context, says string }{
		"no file":            {filepath.Join(t.TempDir(), "missing"), "", "set KUBECONFIG"},
		"an unknown context": {writeFile(t, []byte(good)), "west", "contexts there: east"},
		"no current context": {writeFile(t, []byte(strings.Replace(good, `current-context: "east"`, "", 1))), "", "no current one"},
		"no cluster":         {writeFile(t, []byte("contexts: [{name: east, context: {}}]")), "east", `context "east"`},
		"no server":          {writeFile(t, []byte("clusters: [{name: c, cluster: {}}]\ncontexts: [{name: east, context: {cluster: c}}]")), "east", `context "east"`},
		"a broken file":      {writeFile(t, []byte("users: [{name: a, user: {token: *hunter2}}]")), "east", "kubectl config view"},
	} {
		t.Setenv("KUBECONFIG", c.path)
		_, err := hub.Connect(t.Context(), c.context, hub.Options{Transport: answering(func(_ http.ResponseWriter, r *http.Request) {
			t.Errorf("%s: asked %s", name, r.URL)
		})})
		if !errors.Is(err, inventory.ErrNotConfigured) || !strings.Contains(err.Error(), c.says) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestIdentityFollowsTheServerAndNotTheContext(t *testing.T) {
	one, other := simhub.New(simhub.Options{}), simhub.New(simhub.Options{})
	identity := func(s *simhub.Server, name string) string {
		t.Setenv("KUBECONFIG", writeFile(t, s.Kubeconfig(name)))
		h, err := hub.Connect(t.Context(), name, hub.Options{Transport: func(http.RoundTripper) http.RoundTripper { return s.Transport() }})
		if err != nil {
			t.Fatal(err)
		}
		return h.Identity()
	}
	if a, b, c := identity(one, "a"), identity(one, "b"), identity(other, "a"); a != b || a == c || !strings.HasPrefix(a, "kubernetes/") {
		t.Errorf("identities: %s, %s, %s", a, b, c)
	}
}

func TestRefusalsAreToldApartAndNotRetried(t *testing.T) {
	kubeconfig := writeFile(t, simhub.New(simhub.Options{}).Kubeconfig("hub"))
	for status, want := range map[int]error{http.StatusUnauthorized: inventory.ErrCredentials, http.StatusForbidden: inventory.ErrForbidden} {
		var observed []int
		_, err := hub.Connect(t.Context(), "", hub.Options{
			Kubeconfig: kubeconfig,
			Transport:  answering(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }),
			Observe:    func(_, _ string, status int, _ time.Duration) { observed = append(observed, status) },
		})
		if !errors.Is(err, want) || len(observed) != 1 || observed[0] != status {
			t.Errorf("%d: got %v after %v", status, err, observed)
		}
	}
}

func TestTransientFaultsAreRetried(t *testing.T) {
	t.Parallel()
	for _, f := range []fault.Fault{fault.ServerError, fault.Unavailable, fault.RateLimited, fault.Hang, fault.Cut, fault.LostReply} {
		t.Run(f.String(), func(t *testing.T) {
			t.Parallel()
			w := simulated(t, simhub.Options{})
			w.addCluster(hubstage.Cluster{Cleanup: hubstage.CleanupLegacy})
			w.options.RequestTimeout = 400 * time.Millisecond
			w.connect()
			w.faults.Set(fault.On(fault.Request(http.MethodGet, "managedclusters").First(1), f))
			cluster := w.find(inventory.ManagedCluster, w.name)
			w.faults.Set(fault.On(fault.Match(fault.Write).First(1), f))
			w.equal(true, w.delete(cluster))
			w.equal(0, len(w.poll(cluster)))
		})
	}
}

func TestALastingFaultEndsAfterSixAttempts(t *testing.T) {
	t.Parallel()
	for _, f := range []fault.Fault{fault.Unavailable, fault.RateLimited, fault.Cut} {
		w := simulated(t, simhub.Options{})
		var failed atomic.Int32
		w.options.Observe = func(_, _ string, status int, _ time.Duration) {
			if status != http.StatusOK {
				failed.Add(1)
			}
		}
		w.connect()
		w.faults.Set(fault.On(fault.Request("", "manifestworks"), f))
		w.equal([]inventory.Kind{inventory.Work}, unknown(w.hub.List(w.ctx, inventory.Work)))
		w.equal(int32(6), failed.Load())
	}
}

func TestRequestsInFlightAreLimited(t *testing.T) {
	t.Parallel()
	w := simulated(t, simhub.Options{})
	var inFlight atomic.Int32
	w.options.Concurrency = 2
	w.connect()
	w.faults.Set(fault.Plan{Before: func(*http.Request) {
		defer inFlight.Add(-1)
		if n := inFlight.Add(1); n > 2 {
			t.Errorf("%d requests at once", n)
		}
		time.Sleep(5 * time.Millisecond)
	}})
	w.list()
}

func TestCheckNamesTheAPIsAndTheRightsThatAreLacking(t *testing.T) {
	onEachServer(t, func(w *world) {
		var want []string
		if w.sim != nil {
			w.sim.Deny(func(r simhub.Request) bool { return r.Verb == "patch" && r.Resource == "manifestworks" })
			want = []string{"patch manifestworks.work.open-cluster-management.io"}
		}
		checkup, err := w.hub.Check(w.ctx)
		w.must(err)
		var lacking []string
		for _, right := range checkup.Lacking {
			lacking = append(lacking, right.String())
		}
		w.equal(want, lacking)
		w.equal("cluster.x-k8s.io/v1beta2", checkup.APIs[inventory.CAPICluster])
		w.must(checkup.Broken)
	})
}

func TestFailuresOfTLSAndCredentialsSayWhatToDoAndHoldNoToken(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "bad token: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
	}))
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	server.StartTLS()
	defer server.Close()
	ca := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	plugin := fmt.Sprintf("exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: %q}", filepath.Join(t.TempDir(), "missing"))
	for says, c := range map[string]struct{ ca, user string }{
		"renew them":        {ca, "token: hunter2"},
		"its certificate":   {"", "token: hunter2"},
		"credential plugin": {ca, plugin},
	} {
		kubeconfig := writeFile(t, fmt.Appendf(nil, `clusters: [{name: c, cluster: {server: %q, certificate-authority-data: %q}}]
users: [{name: u, user: {%s}}]
contexts: [{name: hub, context: {cluster: c, user: u}}]`, server.URL, c.ca, c.user))
		_, err := hub.Connect(t.Context(), "hub", hub.Options{Kubeconfig: kubeconfig, RetryWait: time.Millisecond})
		if err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("want %q, got %v", says, err)
		}
	}
}

func TestAKubeconfigsPathsAreRelativeToItself(t *testing.T) {
	var sent atomic.Value
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent.Store(r.Header.Get("Authorization"))
		w.WriteHeader(http.StatusForbidden)
	}))
	defer server.Close()
	kubeconfig := writeFile(t, fmt.Appendf(nil, `clusters: [{name: c, cluster: {server: %q, certificate-authority: ca.pem}}]
users: [{name: u, user: {tokenFile: token}}]
contexts: [{name: hub, context: {cluster: c, user: u}}]`, server.URL))
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	for name, content := range map[string][]byte{"ca.pem": ca, "token": []byte("hunter2")} {
		if err := os.WriteFile(filepath.Join(filepath.Dir(kubeconfig), name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	_, err := hub.Connect(t.Context(), "hub", hub.Options{Kubeconfig: kubeconfig})
	if !errors.Is(err, inventory.ErrForbidden) || sent.Load() != "Bearer hunter2" {
		t.Errorf("sent %v, and got %v", sent.Load(), err)
	}
}
