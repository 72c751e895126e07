package hub_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	simhub "unmoor.dev/unmoor/internal/testing/sim/hub"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/inventory/hub"
)

// nodeWorld is a world with one Node.
type nodeWorld struct {
	*world
	nodes *hub.Nodes
}

func (w *world) withNode(dead bool, pods ...hubstage.Pod) nodeWorld {
	w.Helper()
	w.must(w.stage.AddNode(w.ctx, hubstage.Node{Name: w.name, ServerID: w.name + "-server", Address: "192.0.2.7", Dead: dead}))
	for _, pod := range pods {
		pod.Namespace, pod.Node, pod.App = w.name, w.name+pod.Node, pod.Name
		w.must(w.stage.AddPod(w.ctx, pod))
	}
	if !dead {
		w.must(w.stage.PlayKubelet(w.name))
	}
	w.options.RetryWait = 10 * time.Millisecond
	nodes, err := hub.ConnectNodes(w.ctx, "", w.options)
	w.must(err)
	return nodeWorld{w, nodes}
}

func (w nodeWorld) node() *inventory.Resource {
	w.Helper()
	listing := w.nodes.List(w.ctx)
	w.must(listing.Unknown[inventory.Node])
	return w.one(inventory.NewGraph(listing), inventory.Node, w.name)
}

func (w nodeWorld) apply(ctx context.Context, verb inventory.Verb) error {
	done, err := w.nodes.Do(ctx, inventory.Operation{Verb: verb, Target: w.node()})
	w.equal(err == nil, done)
	return err
}

func (w nodeWorld) pods() []string {
	w.Helper()
	left, err := w.stage.Left(w.ctx, w.name)
	w.must(err)
	var pods []string
	for _, line := range left {
		if name, ok := strings.CutPrefix(line, "Pod "+w.name+"/"); ok {
			pods = append(pods, name)
		}
	}
	return pods
}

func TestDrainEvictsAllButDaemonAndMirrorPods(t *testing.T) {
	onEachServer(t, func(base *world) {
		w := base.withNode(false,
			hubstage.Pod{Name: "web", Controller: hubstage.ReplicaSet, EmptyDir: true},
			hubstage.Pod{Name: "elsewhere", Node: "-2", Controller: hubstage.ReplicaSet},
			hubstage.Pod{Name: "logs", Controller: hubstage.DaemonSet},
			hubstage.Pod{Name: "static", Controller: hubstage.KubeNode})
		node := w.node()
		w.equal([]string{w.name + "-server", "192.0.2.7", ""}, []string{node.Parent, node.Addresses[0].IP.String(), node.Status})
		w.must(w.apply(w.ctx, inventory.Drain))
		w.equal([]string{"elsewhere", "logs", "static"}, w.pods())
		w.equal("cordoned", w.node().Status)
		w.must(w.apply(w.ctx, inventory.Uncordon))
		w.equal("", w.node().Status)
		w.must(w.apply(w.ctx, inventory.Delete))
		left, err := w.nodes.Poll(w.ctx, []*inventory.Resource{node})
		w.must(err)
		w.equal(0, len(left))
	})
}

func TestACordonThatWasThereBeforeTheDrainIsNotLifted(t *testing.T) {
	onEachServer(t, func(base *world) {
		w := base.withNode(false)
		// A cordon of ours that was lifted gives no title to a later one.
		w.must(w.apply(w.ctx, inventory.Drain))
		w.must(w.apply(w.ctx, inventory.Uncordon))
		w.patch(hubstage.Key{Kind: hubstage.KubeNode, Name: w.name}, hubstage.Fields{"spec": hubstage.Fields{"unschedulable": true}})
		for _, verb := range []inventory.Verb{inventory.Drain, inventory.Uncordon} {
			w.must(w.apply(w.ctx, verb))
			w.equal("unschedulable", w.node().Status)
		}
	})
}

func TestABudgetBlocksTheDrainAndItsPodIsNamed(t *testing.T) {
	onEachServer(t, func(base *world) {
		ctx, timeUp := context.WithCancel(base.ctx)
		defer timeUp()
		var refusals atomic.Int32
		base.options.Observe = func(_, _ string, status int, _ time.Duration) {
			if status == http.StatusTooManyRequests && refusals.Add(1) > 1 && base.happened("gone Pod "+base.name+"/web") {
				timeUp()
			}
		}
		w := base.withNode(false, hubstage.Pod{Name: "web", Controller: hubstage.ReplicaSet}, hubstage.Pod{Name: "db", Controller: hubstage.ReplicaSet})
		w.must(w.stage.SetBudget(w.ctx, w.name, "db", 0))
		if err := w.apply(ctx, inventory.Drain); !errors.Is(err, inventory.ErrInUse) || !strings.Contains(err.Error(), "in the way: "+w.name+"/db;") {
			w.Errorf("got %v", err)
		}
		w.equal([]string{"db"}, w.pods())
		w.must(w.stage.SetBudget(w.ctx, w.name, "db", 1))
		w.must(w.apply(w.ctx, inventory.Drain))
		w.equal([]string{}, w.pods())
	})
}

func TestAPodWithNoControllerStopsTheDrainBeforeItChangesAnything(t *testing.T) {
	onEachServer(t, func(base *world) {
		w := base.withNode(false, hubstage.Pod{Name: "web", Controller: hubstage.ReplicaSet}, hubstage.Pod{Name: "pet"})
		err := w.apply(w.ctx, inventory.Drain)
		if !errors.Is(err, inventory.ErrInUse) || !strings.Contains(err.Error(), w.name+"/pet") || strings.Contains(err.Error(), "--force") {
			w.Errorf("got %v", err)
		}
		w.equal([]string{"pet", "web"}, w.pods())
		w.equal("", w.node().Status)
	})
}

func TestAFinishedPodGoesAndAnOrphanedDaemonPodStopsTheDrain(t *testing.T) {
	t.Parallel()
	w := simulated(t, simhub.Options{}).withNode(false, hubstage.Pod{Name: "job"}, hubstage.Pod{Name: "logs", Controller: hubstage.DaemonSet})
	_, err := w.stage.Patch(w.ctx, hubstage.Key{Kind: hubstage.KubePod, Namespace: w.name, Name: "job"},
		hubstage.Fields{"status": hubstage.Fields{"phase": "Succeeded"}}, "status")
	w.must(err)
	w.must(w.apply(w.ctx, inventory.Drain))
	w.equal([]string{"logs"}, w.pods())

	orphaned := []hubstage.Fields{{"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "gone", "uid": "gone", "controller": true}}
	_, err = w.stage.Patch(w.ctx, hubstage.Key{Kind: hubstage.KubePod, Namespace: w.name, Name: "logs"},
		hubstage.Fields{"metadata": hubstage.Fields{"ownerReferences": orphaned, "finalizers": []string{"test/outlast-the-collector"}}})
	w.must(err)
	if err := w.apply(w.ctx, inventory.Drain); !errors.Is(err, inventory.ErrInUse) || !strings.Contains(err.Error(), w.name+"/logs") {
		t.Errorf("got %v", err)
	}
}

func TestPodsOnADeadNodeAreNotWaitedForForEver(t *testing.T) {
	onEachServer(t, func(base *world) {
		w := base.withNode(true, hubstage.Pod{Name: "web", Controller: hubstage.ReplicaSet})
		w.must(w.apply(w.ctx, inventory.Drain))
		w.equal([]string{"web (deleting)"}, w.pods())
	})
}

func TestWhereEvictionIsRefusedOrHiddenNoPodIsDeleted(t *testing.T) {
	t.Parallel()
	w := simulated(t, simhub.Options{}).withNode(false, hubstage.Pod{Name: "web", Controller: hubstage.ReplicaSet})
	w.sim.Deny(func(r simhub.Request) bool { return r.Subresource == "eviction" })
	if err := w.apply(w.ctx, inventory.Drain); !errors.Is(err, inventory.ErrForbidden) {
		t.Errorf("refused: got %v", err)
	}
	w.sim.Deny(nil)
	w.options.Transport = answering(func(out http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/eviction") {
			http.NotFound(out, r)
			return
		}
		w.sim.ServeHTTP(out, r)
	})
	hidden, err := hub.ConnectNodes(w.ctx, "", w.options)
	w.must(err)
	if err := (nodeWorld{w.world, hidden}).apply(w.ctx, inventory.Drain); err == nil {
		t.Error("hidden: the drain succeeded")
	}
	w.equal([]string{"web"}, w.pods())
}
