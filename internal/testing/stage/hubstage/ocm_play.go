package hubstage

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// hookRanAnnotation stands in for the status by which an agent reports a hook's success.
const hookRanAnnotation = "stage.unmoor.dev/hook-ran"

// OCM is the played controllers of one cluster.
type OCM struct {
	cluster Cluster
	player  *player
	dead    atomic.Bool

	// Only the player's goroutine uses the rest.
	renewed, cleaned time.Time
	hookStarts       map[types.UID]time.Time
}

// PlayOCM plays, for a cluster that AddCluster built, the hub's registration
// controllers, the add-on managers with their placements, the work agent, and
// for its hosted works, the hosts' agents, which never die. The import
// controller of ACM is not played.
func (s *Stage) PlayOCM(c Cluster) (*OCM, error) {
	o := &OCM{cluster: c, renewed: time.Now(), hookStarts: map[types.UID]time.Time{}}
	o.dead.Store(c.AgentDead)
	// The cluster is read last, so that a placement never misses a taint that came before a delete.
	selections := []selection{{kind: ManagedClusterAddOn, namespace: c.Name}, {kind: ManifestWork, namespace: c.Name}, {kind: RoleBinding, namespace: c.Name}}
	selections = append(selections, only(c.namespace().Key))
	if slices.ContainsFunc(c.AddOns, func(a AddOn) bool { return a.Token }) {
		selections = append(selections, selection{kind: ServiceAccount, namespace: c.Name}, selection{kind: Role, namespace: c.Name})
	}
	roles := []role{o.watchLease, o.place, o.manageAddOns, o.runAgents, o.furnish, o.register}
	if c.Unaccepted {
		selections, roles = []selection{{kind: SigningRequest, labels: clusterNameLabel + "=" + c.Name}}, []role{o.askToJoin}
	}
	for _, host := range c.hosts() {
		selections = append(selections,
			selection{kind: ManifestWork, namespace: host, labels: addOnNamespaceLabel + "=" + c.Name},
			selection{kind: ManifestWork, namespace: host, labels: hostedClusterLabel + "=" + c.Name})
	}
	var err error
	o.player, err = s.play("OCM for "+c.Name, append(selections, only(c.key())), roles...)
	return o, err
}

// SetAgent kills or revives the agent. The hub learns of a death from the lease; see also SetAvailable.
func (o *OCM) SetAgent(alive bool) {
	o.dead.Store(!alive)
	o.player.nudge()
}

// watchLease has the lease run out. An agent may not renew it once its ManagedCluster is being deleted.
func (o *OCM) watchLease(t *turn) {
	const periods = 5
	cluster := t.all.get(o.cluster.key())
	if living(cluster) && !o.dead.Load() {
		o.renewed = time.Now()
	}
	if cluster != nil && available(cluster) && time.Since(o.renewed) > periods*o.cluster.lease() {
		t.patch(cluster, Fields{"status": availability(false, 0)}, "status")
	}
}

func available(cluster *unstructured.Unstructured) bool {
	conditions, _, _ := unstructured.NestedSlice(cluster.Object, "status", "conditions")
	return slices.ContainsFunc(conditions, func(entry any) bool {
		condition, _ := entry.(Fields)
		return condition["status"] == "True"
	})
}

// askToJoin replaces a deleted signing request, under a new name.
func (o *OCM) askToJoin(t *turn) {
	if o.dead.Load() || len(t.all.of(SigningRequest)) > 0 {
		return
	}
	t.plan(func(ctx context.Context) error {
		request, err := o.cluster.signingRequest(o.cluster.Name + "-" + strings.ToLower(rand.Text()[:5]))
		if err == nil {
			_, err = t.stage.Create(ctx, request)
		}
		return err
	})
}

// furnish makes the namespace and the bindings again for as long as the cluster is accepted.
func (o *OCM) furnish(t *turn) {
	if !living(t.all.get(o.cluster.key())) {
		return
	}
	if t.ensure(o.cluster.namespace()); living(t.all.get(o.cluster.namespace().Key)) {
		for _, binding := range o.cluster.bindings() {
			t.ensure(binding)
		}
	}
}

// repels reports whether a ManagedCluster has a NoSelect taint.
func repels(cluster *unstructured.Unstructured) bool {
	taints, _, _ := unstructured.NestedSlice(cluster.Object, "spec", "taints")
	return slices.ContainsFunc(taints, func(entry any) bool {
		taint, _ := entry.(Fields)
		return taint["effect"] == "NoSelect"
	})
}

func (o *OCM) place(t *turn) {
	cluster := t.all.get(o.cluster.key())
	for _, a := range o.cluster.AddOns {
		switch addOn := o.cluster.addOn(a); {
		case !a.Placed:
		case living(cluster) && (a.Tolerant || !repels(cluster)):
			t.ensure(addOn)
		default:
			t.remove(t.all.get(addOn.Key))
		}
	}
}

// manageAddOns does nothing once the ManagedCluster has gone, so hooks then never start.
func (o *OCM) manageAddOns(t *turn) {
	for _, a := range o.cluster.AddOns {
		if a.Token && !living(t.all.get(o.cluster.addOn(a).Key)) {
			for _, object := range o.cluster.tokenObjects(a) {
				t.remove(t.all.get(object.Key))
			}
		}
	}
	if t.all.get(o.cluster.key()) == nil {
		return
	}
	for _, a := range o.cluster.AddOns {
		addOn := t.all.get(o.cluster.addOn(a).Key)
		deploy, hook := o.cluster.addOnWork(a, "deploy-0", addOn), o.cluster.addOnWork(a, "pre-delete", addOn)
		switch {
		case living(addOn):
			t.ensure(deploy)
		case held(addOn, a.hookFinalizer()) && ran(t.all.get(hook.Key)):
			t.release(addOn, a.hookFinalizer())
		case held(addOn, a.hookFinalizer()):
			t.ensure(deploy)
			t.ensure(hook)
		case held(addOn, HostedWorksFinalizer):
			if t.remove(t.all.get(deploy.Key), t.all.get(hook.Key)); !living(t.all.get(deploy.Key)) && !living(t.all.get(hook.Key)) {
				t.release(addOn, HostedWorksFinalizer)
			}
		}
	}
}

func ran(hook *unstructured.Unstructured) bool {
	return hook != nil && hook.GetAnnotations()[hookRanAnnotation] != ""
}

func (o *OCM) runAgents(t *turn) {
	// The agent's access to the hub lasts as long as its role binding does.
	working := !o.dead.Load() && t.all.get(o.cluster.binding("work")) != nil
	served := t.all.of(ManifestWork).where(func(w *unstructured.Unstructured) bool { return working || w.GetNamespace() != o.cluster.Name })
	for _, w := range served {
		if living(w) && len(w.GetFinalizers()) == 0 {
			t.patch(w, Fields{"metadata": Fields{"finalizers": []string{WorkFinalizer}, "resourceVersion": w.GetResourceVersion()}})
		}
		t.release(w, WorkFinalizer, func(context.Context) error {
			t.stage.note("uninstalled", w)
			return nil
		})
	}
	for _, a := range o.cluster.AddOns {
		if hook := served.get(o.cluster.addOnWork(a, "pre-delete", nil).Key); living(hook) && !ran(hook) && !a.HookHangs && o.reports(hook) {
			t.plan(func(ctx context.Context) error {
				done, err := t.stage.Patch(ctx, keyOf(hook), Fields{"metadata": Fields{"annotations": Fields{hookRanAnnotation: "true"}}})
				if err == nil {
					t.stage.note("ran", done)
				}
				return err
			})
		}
	}
}

// reports is true of a hook that the agent took up long enough ago.
func (o *OCM) reports(hook *unstructured.Unstructured) bool {
	if len(hook.GetFinalizers()) == 0 {
		return false
	}
	if o.hookStarts[hook.GetUID()].IsZero() {
		o.hookStarts[hook.GetUID()] = time.Now()
	}
	return time.Since(o.hookStarts[hook.GetUID()]) >= o.cluster.StatusLag
}

func (o *OCM) register(t *turn) {
	cluster, binding := t.all.get(o.cluster.key()), t.all.get(o.cluster.binding("work"))
	if living(cluster) {
		return
	}
	addOns := t.all.of(ManagedClusterAddOn)
	works := t.all.of(ManifestWork).where(func(w *unstructured.Unstructured) bool { return w.GetNamespace() == o.cluster.Name })
	t.remove(t.all.get(o.cluster.binding("registration")), binding)
	// The cleanup goes on after the ManagedCluster has gone.
	if o.cluster.Cleanup == CleanupOn && time.Since(o.cleaned) >= o.cluster.Tick {
		o.cleaned = time.Now()
		if t.remove(addOns...); len(addOns) == 0 {
			t.remove(lowestPriority(works)...)
		}
	}
	if len(works) > 0 {
		return
	}
	t.release(binding, WorkFinalizer)
	if t.release(cluster, APICleanupFinalizer); len(addOns) == 0 && !held(cluster, APICleanupFinalizer) {
		t.release(cluster, ResourceCleanupFinalizer)
	}
}

func lowestPriority(works objects) objects {
	const highest = 100
	priority := func(w *unstructured.Unstructured) int {
		if n, err := strconv.Atoi(w.GetAnnotations()[priorityAnnotation]); err == nil && n >= 0 && n <= highest {
			return n
		}
		return 0
	}
	lowest := highest
	for _, w := range works {
		lowest = min(lowest, priority(w))
	}
	return works.where(func(w *unstructured.Unstructured) bool { return priority(w) == lowest })
}
