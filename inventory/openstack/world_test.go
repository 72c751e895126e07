package openstack_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/gophercloud/gophercloud/v2"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/inventory/openstack"
)

// world is an empty project. The scenarios get one from newWorld: on the
// simulator or, with the build tag lab, on a real OpenStack.
type world struct {
	// forbidden is the kinds that the user may not list.
	forbidden []inventory.Kind

	*testing.T
	stage   *stage.Project
	build   stage.Builder
	project *openstack.Project
	options openstack.Options
	// labels name in expectations what has no name of its own.
	labels map[string]string

	mu       sync.Mutex
	requests []string // "service METHOD status"
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func writeFile(t testing.TB, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// cloudsYAML has one entry, "test".
func cloudsYAML(t testing.TB, auth gophercloud.AuthOptions) string {
	fields := map[string]string{
		"auth_url": auth.IdentityEndpoint, "username": auth.Username, "password": auth.Password,
		"project_id": auth.TenantID, "project_name": auth.TenantName,
	}
	return fmt.Sprintf("clouds:\n  test:\n    auth: %s\n", must(json.Marshal(fields))(t))
}

// enter stages through transport, and connects with options.
func enter(t *testing.T, auth gophercloud.AuthOptions, transport http.RoundTripper, options openstack.Options) *world {
	w := &world{T: t, labels: map[string]string{}, options: options}
	w.stage = must(stage.Connect(t.Context(), auth, transport))(t)
	w.build = w.stage.As("test")
	w.options.CloudsFile = writeFile(t, filepath.Join(t.TempDir(), "clouds.yaml"), cloudsYAML(t, auth))
	w.options.Observe = func(service, method string, status int, _ time.Duration) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.requests = append(w.requests, fmt.Sprint(service, " ", method, " ", status))
	}
	w.reconnect()
	return w
}

func (w *world) reconnect() {
	w.project = must(openstack.NewConnector(w.options).Connect(w.Context(), "test", ""))(w)
}

// sent returns, sorted, the requests that f makes.
func (w *world) sent(f func()) []string {
	w.mu.Lock()
	w.requests = nil
	w.mu.Unlock()
	f()
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(slices.Values(w.requests))
}

func (w *world) whole(listing inventory.Listing) inventory.Listing {
	w.Helper()
	if err := w.stage.Err(); err != nil {
		w.Fatal(err)
	}
	if len(listing.Unknown) > 0 {
		w.Fatalf("unknown: %v", listing.Unknown)
	}
	return listing
}

func (w *world) list(kinds ...inventory.Kind) *inventory.Graph {
	w.Helper()
	listing := w.project.List(w.Context(), kinds...)
	for _, kind := range w.forbidden {
		if !errors.Is(listing.Unknown[kind], inventory.ErrForbidden) {
			w.Errorf("listing kind %s gave %v, want it forbidden", kind, listing.Unknown[kind])
		}
		delete(listing.Unknown, kind)
	}
	return inventory.NewGraph(w.whole(listing))
}

// expanded lists everything, with the contents of all that is shallow.
func (w *world) expanded() *inventory.Graph {
	w.Helper()
	g := w.list()
	shallow := slices.DeleteFunc(slices.Clone(g.All()), func(r *inventory.Resource) bool { return !r.Shallow })
	return g.With(w.whole(w.project.Expand(w.Context(), g, shallow)))
}

func (w *world) get(g *inventory.Graph, ref inventory.Ref) *inventory.Resource {
	w.Helper()
	r := g.Get(ref)
	if r == nil {
		w.Fatalf("%v is not listed", ref)
	}
	return r
}

func (w *world) show(r *inventory.Resource) string {
	name := w.labels[r.ID]
	if name == "" {
		name = r.Name
	}
	if name == "" {
		return string(r.Kind)
	}
	return string(r.Kind) + " " + name
}

// linksOf returns, as sentences, the links whose subject is of one of those kinds, or of any.
func (w *world) linksOf(g *inventory.Graph, kinds ...inventory.Kind) []string {
	var all []string
	for _, r := range g.All() {
		if r.Foreign || len(kinds) > 0 && !slices.Contains(kinds, r.Kind) {
			continue
		}
		for _, e := range g.Out(r) {
			all = append(all, fmt.Sprint(w.show(r), " ", e.Rel, " ", w.show(e.Other)))
		}
	}
	return all
}

func (w *world) same(what string, want, got any) {
	w.Helper()
	inAnyOrder := cmpopts.SortSlices(func(a, b string) bool { return a < b })
	if diff := cmp.Diff(want, got, inAnyOrder, cmpopts.EquateEmpty(), cmpopts.EquateComparable(inventory.Address{})); diff != "" {
		w.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (w *world) do(op inventory.Operation) (done bool) {
	w.Helper()
	done, err := w.project.Do(w.Context(), op)
	if err != nil {
		w.Fatalf("%s %s: %v", op.Verb, w.show(op.Target), err)
	}
	return done
}

func (w *world) poll(resources ...*inventory.Resource) []*inventory.Resource {
	w.Helper()
	return must(w.project.Poll(w.Context(), resources))(w)
}

// pollUntil polls until none of the resources is left for which waiting is true.
func (w *world) pollUntil(waiting func(*inventory.Resource) bool, resources ...*inventory.Resource) {
	w.Helper()
	for start := time.Now(); ; time.Sleep(w.options.PollWait) {
		left := w.poll(resources...)
		if !slices.ContainsFunc(left, waiting) {
			return
		}
		if time.Since(start) > 1000*w.options.PollWait+time.Minute || slices.ContainsFunc(left, func(r *inventory.Resource) bool { return r.Phase == inventory.Broken }) {
			w.Fatalf("%s is still %s", w.show(left[0]), left[0].Status)
		}
	}
}

// remove deletes resources of one kind, and checks that Poll tells the truth
// before and after, and that a second delete does no harm.
func (w *world) remove(resources ...*inventory.Resource) {
	w.Helper()
	if seen := w.poll(resources...); len(seen) != len(resources) || len(seen) == 0 {
		w.Fatalf("Poll sees %d of %d resources", len(seen), len(resources))
	}
	for _, r := range resources {
		op := inventory.Operation{Verb: inventory.Delete, Target: r}
		if w.do(op) && len(w.poll(r)) > 0 {
			w.Errorf("%s is there after a delete that was done", w.show(r))
		}
		w.do(op)
	}
	w.pollUntil(func(*inventory.Resource) bool { return true }, resources...)
}

func ownOfKind(g *inventory.Graph, kind inventory.Kind) []*inventory.Resource {
	return slices.DeleteFunc(slices.Clone(g.OfKind(kind)), func(r *inventory.Resource) bool { return r.Foreign || r.Name == "default" })
}

// remaining names what the project holds, but for its default security group and its credentials.
func (w *world) remaining() []string {
	var names []string
	for _, r := range w.list().All() {
		if !r.Foreign && r.Name != "default" && r.Kind != inventory.ApplicationCredential {
			names = append(names, w.show(r))
		}
	}
	return names
}
