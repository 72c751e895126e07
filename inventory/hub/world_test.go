package hub_test

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/google/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"unmoor.dev/unmoor/internal/testing/sim/fault"
	simhub "unmoor.dev/unmoor/internal/testing/sim/hub"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/inventory/hub"
	"unmoor.dev/unmoor/reconcile/live"
)

var (
	_ live.System = (*hub.Hub)(nil)
	_ live.System = (*hub.Nodes)(nil)
)

// world is an API server with a name that is one test's own, for its cluster, namespace and node.
type world struct {
	*testing.T
	ctx     context.Context
	name    string
	stage   *hubstage.Stage
	config  *rest.Config
	options hub.Options
	hub     *hub.Hub

	sim    *simhub.Server // nil on a real server
	faults *fault.Injector
}

// servers gains the real one under the tag lab.
var servers = map[string]func(*testing.T) *world{
	"simulator": func(t *testing.T) *world { return simulated(t, simhub.Options{}) },
}

func onEachServer(t *testing.T, scenario func(w *world)) {
	t.Parallel()
	for name, open := range servers {
		t.Run(name, func(t *testing.T) { scenario(open(t)) })
	}
}

func simulated(t *testing.T, options simhub.Options) *world {
	t.Helper()
	w := &world{T: t, sim: simhub.New(options), faults: &fault.Injector{}}
	w.must(w.sim.Start(w.faults.Wrap))
	t.Cleanup(w.sim.Close)
	return w.open(w.sim.Config(), writeFile(t, w.sim.Kubeconfig("hub")))
}

func (w *world) open(config *rest.Config, kubeconfig string) *world {
	ctx, cancel := context.WithTimeout(w.Context(), 90*time.Second)
	w.Cleanup(cancel)
	w.ctx, w.name, w.config = ctx, "t-"+uuid.NewString()[:8], config
	w.options = hub.Options{Kubeconfig: kubeconfig, RetryWait: time.Millisecond}
	var err error
	w.stage, err = hubstage.New(config)
	w.must(err)
	w.Cleanup(func() { w.must(w.stage.Close()) })
	w.connect()
	return w
}

func (w *world) connect() {
	w.Helper()
	var err error
	w.hub, err = hub.Connect(w.ctx, "", w.options)
	w.must(err)
	opened := w.hub
	w.Cleanup(func() { w.must(opened.Close()) })
}

func writeFile(t testing.TB, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) equal(want, got any) {
	w.Helper()
	if diff := gocmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		w.Errorf("(-want +got)\n%s", diff)
	}
}

func (w *world) key(kind hubstage.Kind, name string) hubstage.Key {
	return hubstage.Key{Kind: kind, Namespace: w.name, Name: name}
}

func (w *world) clusterKey() hubstage.Key {
	return hubstage.Key{Kind: hubstage.ManagedCluster, Name: w.name}
}

func (w *world) create(o hubstage.Object) {
	w.Helper()
	_, err := w.stage.Create(w.ctx, o)
	w.must(err)
}

func (w *world) patch(key hubstage.Key, patch hubstage.Fields, subresource ...string) {
	w.Helper()
	_, err := w.stage.Patch(w.ctx, key, patch, subresource...)
	w.must(err)
}

func (w *world) addCluster(c hubstage.Cluster) hubstage.Cluster {
	w.Helper()
	c.Name = w.name
	w.must(w.stage.AddCluster(w.ctx, c))
	return c
}

func (w *world) play(c hubstage.Cluster) *hubstage.OCM {
	w.Helper()
	ocm, err := w.stage.PlayOCM(w.addCluster(c))
	w.must(err)
	return ocm
}

// mine keeps what bears the world's name, or is in a namespace that does.
func (w *world) mine(resources []*inventory.Resource) []*inventory.Resource {
	return slices.DeleteFunc(slices.Clone(resources), func(r *inventory.Resource) bool {
		return !strings.HasPrefix(cmp.Or(r.Object.Namespace, r.Name), w.name)
	})
}

func (w *world) list(kinds ...inventory.Kind) *inventory.Graph {
	w.Helper()
	listing := w.hub.List(w.ctx, kinds...)
	for _, err := range listing.Unknown {
		w.must(err)
	}
	return inventory.NewGraph(inventory.Listing{Resources: w.mine(listing.Resources)})
}

func (w *world) one(g *inventory.Graph, kind inventory.Kind, name string) *inventory.Resource {
	w.Helper()
	found := g.Named(kind, name)
	if len(found) != 1 {
		w.Fatalf("%d of kind %s are called %s", len(found), kind, name)
	}
	return found[0]
}

func (w *world) find(kind inventory.Kind, name string) *inventory.Resource {
	w.Helper()
	return w.one(w.list(kind), kind, name)
}

func (w *world) do(op inventory.Operation) (done bool) {
	w.Helper()
	done, err := w.hub.Do(w.ctx, op)
	w.must(err)
	return done
}

func (w *world) delete(r *inventory.Resource) (done bool) {
	w.Helper()
	return w.do(inventory.Operation{Verb: inventory.Delete, Target: r})
}

func (w *world) poll(resources ...*inventory.Resource) []*inventory.Resource {
	w.Helper()
	left, err := w.hub.Poll(w.ctx, resources)
	w.must(err)
	return left
}

func (w *world) eventually(holds func() bool) {
	w.Helper()
	w.must(wait.PollUntilContextCancel(w.ctx, 20*time.Millisecond, true, func(context.Context) (bool, error) { return holds(), nil }))
}

// await takes events in which @ stands for the world's name.
func (w *world) await(events ...string) {
	w.Helper()
	for i, event := range events {
		events[i] = strings.ReplaceAll(event, "@", w.name)
	}
	w.must(w.stage.Await(w.ctx, events...))
}

// names are sorted "kind name" pairs, in which @ stands for the world's name.
func (w *world) names(resources []*inventory.Resource) []string {
	var names []string
	for _, r := range resources {
		names = append(names, strings.ReplaceAll(string(r.Kind)+" "+r.Name, w.name, "@"))
	}
	slices.Sort(names)
	return names
}

// unknown are the kinds that a listing could not read.
func unknown(l inventory.Listing) []inventory.Kind { return inventory.NewGraph(l).UnknownKinds() }
