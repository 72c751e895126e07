package hub_test

import (
	"errors"
	"net/http"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	simhub "unmoor.dev/unmoor/internal/testing/sim/hub"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/inventory/hub"
)

func (w *world) refused(op inventory.Operation) {
	w.Helper()
	if done, err := w.hub.Do(w.ctx, op); done || !errors.Is(err, inventory.ErrInUse) {
		w.Errorf("%s: got %t, %v", op.Verb, done, err)
	}
}

// beforeFirstPatch lets another writer in between a read and the patch that rests on it.
func (w *world) beforeFirstPatch(race func()) {
	var once sync.Once
	w.options.Transport = func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) {
			if req.Method == http.MethodPatch {
				once.Do(race)
			}
			return next.RoundTrip(req)
		})
	}
	w.connect()
}

func TestDeleteIsDoneOnlyWhenTheObjectHasGone(t *testing.T) {
	onEachServer(t, func(w *world) {
		w.addCluster(hubstage.Cluster{AddOns: []hubstage.AddOn{{Name: "logs"}}})
		g := w.list()
		addOn, work, namespace := g.OfKind(inventory.AddOn)[0], g.OfKind(inventory.Work)[0], g.OfKind(inventory.Namespace)[0]
		w.equal([]bool{true, true}, []bool{w.delete(addOn), w.delete(addOn)})
		w.eventually(func() bool { return w.poll(work)[0].Phase == inventory.Deleting }) // by its owner reference
		w.equal("waiting for "+hubstage.WorkFinalizer, w.poll(work)[0].Status)
		w.equal([]bool{false, false, false}, []bool{w.delete(work), w.delete(namespace), w.delete(namespace)})
		w.equal(inventory.Deleting, w.poll(namespace)[0].Phase)
	})
}

func TestANamesakeWithAnotherUIDIsNeverTouched(t *testing.T) {
	onEachServer(t, func(w *world) {
		w.addCluster(hubstage.Cluster{Cleanup: hubstage.CleanupLegacy})
		old := w.find(inventory.ManagedCluster, w.name)
		w.must(w.stage.Delete(w.ctx, w.clusterKey()))
		w.create(hubstage.Object{Key: w.clusterKey(), Finalizers: []string{hubstage.APICleanupFinalizer}, Fields: hubstage.Fields{"spec": hubstage.Fields{}}})
		before := w.find(inventory.ManagedCluster, w.name)
		for _, verb := range []inventory.Verb{inventory.Delete, inventory.Taint, inventory.Unfinalize} {
			w.equal(true, w.do(inventory.Operation{Verb: verb, Target: old, Finalizers: before.Object.Finalizers}))
		}
		w.equal(0, len(w.poll(old)))
		w.equal(before.Object, w.find(inventory.ManagedCluster, w.name).Object)
	})
}

func TestTaintsOfOthersSurviveARace(t *testing.T) {
	onEachServer(t, func(w *world) {
		w.addCluster(hubstage.Cluster{})
		cluster := w.find(inventory.ManagedCluster, w.name)
		theirs := map[string]any{"key": "gpu", "effect": "PreferNoSelect", "timeAdded": "2026-01-01T00:00:00Z"}
		w.beforeFirstPatch(func() { w.patch(w.clusterKey(), hubstage.Fields{"spec": hubstage.Fields{"taints": []any{theirs}}}) })
		for _, step := range []struct {
			verb inventory.Verb
			want []any
		}{
			{inventory.Taint, []any{theirs, map[string]any{"key": hub.TaintKey, "effect": "NoSelect"}}},
			{inventory.Untaint, []any{theirs}},
		} {
			w.do(inventory.Operation{Verb: step.verb, Target: cluster})
			w.do(inventory.Operation{Verb: step.verb, Target: cluster})
			live, err := w.stage.Get(w.ctx, w.clusterKey())
			w.must(err)
			taints, _, _ := unstructured.NestedSlice(live.Object, "spec", "taints")
			w.equal(step.want, taints)
			w.equal(step.verb == inventory.Taint, w.find(inventory.ManagedCluster, w.name).Object.Cluster.Tainted)
		}
	})
}

func TestUnfinalizeTakesOnlyTheNamedAndOnlyFromTheDying(t *testing.T) {
	onEachServer(t, func(w *world) {
		w.addCluster(hubstage.Cluster{})
		cluster := w.find(inventory.ManagedCluster, w.name)
		strip := func(name string) inventory.Operation {
			return inventory.Operation{Verb: inventory.Unfinalize, Target: cluster, Finalizers: []string{name}}
		}
		w.refused(strip(hubstage.APICleanupFinalizer))
		w.delete(cluster)
		w.do(strip(hubstage.APICleanupFinalizer))
		w.do(strip(hubstage.APICleanupFinalizer))
		w.equal([]string{hubstage.ResourceCleanupFinalizer}, w.poll(cluster)[0].Object.Finalizers)
		w.do(strip(hubstage.ResourceCleanupFinalizer))
		w.equal(0, len(w.list(inventory.ManagedCluster).All()))
	})
}

func TestAnIncompleteOperationMakesNoRequest(t *testing.T) {
	t.Parallel()
	w := simulated(t, simhub.Options{})
	w.addCluster(hubstage.Cluster{Works: works(1)})
	work := w.find(inventory.Work, "work-0")
	nameless, anonymous := *work, *work
	nameless.Name, anonymous.ID = "", ""
	w.sim.ResetRequests()
	for _, op := range []inventory.Operation{
		{Verb: inventory.Delete}, {Verb: inventory.Delete, Target: &nameless}, {Verb: inventory.Delete, Target: &anonymous},
		{Verb: inventory.Taint, Target: work}, {Verb: inventory.Shrink, Target: work}, {Verb: inventory.Drain, Target: work},
	} {
		if done, err := w.hub.Do(w.ctx, op); done || err == nil {
			t.Errorf("%+v: got %t, %v", op, done, err)
		}
	}
	w.equal([]simhub.Request{}, w.sim.Requests())
}
