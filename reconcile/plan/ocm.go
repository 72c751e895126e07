package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/decide"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/record"
)

const (
	priorityAnnotation = owner.OCMDomain + "/cleanup-priority"
	importFinalizer    = "managedcluster-import-controller." + owner.OCMDomain + "/cleanup"
	highestPriority    = 100
	// askAgainTime is how long an agent that waits to be accepted may take to replace its signing request.
	askAgainTime = 2 * time.Second
)

// detach takes a cluster off the hub.
type detach struct {
	draft   *draft
	claims  *owner.Claims
	name    string
	cluster *inventory.Resource // nil once it has gone
	steps   []*order.Step
	// machinesFirst is set when the agent will not answer, so its finalizers are removed for it.
	machinesFirst bool
	// forced is set by the token for a finalizer that does not finish.
	forced bool
}

func planDetach(p *Planner, d *draft, claims *owner.Claims, machines machineState) *detach {
	t := &detach{draft: d, claims: claims, name: d.spec().Hub.ManagedCluster}
	for _, cluster := range claims.Owned(inventory.ManagedCluster) {
		t.cluster = cluster
	}
	guests := t.guests()

	decisions := decide.All(claims, p.policy(d, claims.Snapshot))
	objects := claims.Where(func(claim *owner.Claim) bool { return claim.Kind != inventory.Namespace })
	blocked := detachObstacle(decisions, objects, guests, p.declared.On(claims.Snapshot))
	if blocked.Stays() {
		decisions.Overrule(blocked, lists.Where(objects, decisions.Goes)...)
	}
	for _, r := range objects {
		d.entries = append(d.entries, decisions.Entry(claims.On(r)))
	}
	if blocked.Stays() {
		// The machines of a cluster that hosts a declared one must stay as well.
		d.refuse(record.HoldHost, fmt.Sprintf("Detaching it would take what must stay for %s: %s. Move or release that first.", blocked.By, cmp.Or(blocked.Why, "it is not the cluster's")))
		return t
	}
	t.holdIfHost(guests)
	t.holdIfUnfinished(machines)
	t.steps = t.orderSteps()
	return t
}

// guests returns what other clusters have running on this one.
func (t *detach) guests() []*inventory.Resource {
	hub := t.claims.Snapshot
	hosted := slices.Concat(hub.HostedOn(t.name), inventory.Only(hub.InNamespace(t.name), inventory.Work))
	return lists.Where(hosted, func(r *inventory.Resource) bool { return !t.claims.Owns(r) })
}

func (t *detach) holdIfHost(guests []*inventory.Resource) {
	if t.cluster != nil && t.cluster.Object.Cluster.IsHub {
		t.draft.hold(record.HoldHost, "It is the hub itself.", "hub")
	}
	if len(guests) > 0 {
		names := lists.Map(guests, func(guest *inventory.Resource) string { return cmp.Or(owner.ManagedClusterOf(guest), guest.Name) })
		t.draft.hold(record.HoldHost, "It hosts agents or add-ons of "+words.Some(lists.SortedSet(names))+".")
	}
}

// detachObstacle finds something that must stay, and that the hub would take along with the cluster.
func detachObstacle(decisions *decide.Decisions, objects, guests []*inventory.Resource, declared *owner.Owners) decide.Decision {
	for _, guest := range guests {
		if owners := declared.Of(guest); len(owners) > 0 {
			by := "cluster " + owners[0].Cluster.Name
			return decide.Decision{Keep: decide.UsedByOther, Why: "it hosts " + by, By: by}
		}
	}
	for _, r := range objects {
		if decision := decisions.For(r); decision.Stays() {
			decision.Keep = decide.UsedByOther
			return decision
		}
	}
	return ownedObstacle(decisions, objects)
}

// ownedObstacle finds something that must stay, and that the garbage collector would take with its owner.
func ownedObstacle(decisions *decide.Decisions, owners []*inventory.Resource) decide.Decision {
	queue, seen := slices.Clone(owners), map[*inventory.Resource]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, edge := range decisions.Claims.Out(queue[0]) {
			r := edge.Other
			if edge.Rel != inventory.Made || seen[r] {
				continue
			}
			why := queue[0].Describe() + " owns " + r.Describe()
			if rival := decisions.Policy.Rival(&owner.Claim{Resource: r}); rival.Stays() {
				return decide.Decision{Keep: decide.UsedByOther, Why: why, By: rival.By}
			}
			if decisions.Policy.Keeps(r) {
				return decide.Decision{Keep: decide.UsedByOther, Why: why, By: "a keep mark or list"}
			}
			queue, seen[r] = append(queue, r), true
		}
	}
	return decide.Decision{}
}

// remove returns the steps that delete objects; the last of each waits until it has gone.
func (t *detach) remove(objects []*inventory.Resource, after ...*order.Step) []*order.Step {
	hub := t.claims.Snapshot
	var steps []*order.Step
	for _, r := range objects {
		step := order.NewStep(hub, inventory.Delete, r, after...)
		steps = append(steps, step)
		if finalizers := t.strippable(r); len(finalizers) > 0 {
			step.NoWait = true
			strip := order.NewStep(hub, inventory.Unfinalize, r, step)
			strip.Finalizers = finalizers
			steps = append(steps, strip, order.NewStep(hub, order.Await, r, strip))
		}
	}
	return steps
}

// stands reports whether the ManagedCluster is there, and not being deleted.
func (t *detach) stands() bool { return t.cluster != nil && t.cluster.Phase != inventory.Deleting }

// orderSteps has the taint first, then add-ons, works by priority, the ManagedCluster, and what the hub leaves.
func (t *detach) orderSteps() []*order.Step {
	hub, workloads := t.claims.Snapshot, t.claims.Owned(inventory.AddOn, inventory.Work)
	var first []*order.Step
	if t.stands() && !t.cluster.Object.Cluster.Tainted && len(workloads) > 0 {
		first = append(first, order.NewStep(hub, inventory.Taint, t.cluster))
	}
	// A placement that tolerates the taint brings things back for as long as the cluster stands.
	cameBack := t.cameBack()
	addOns := lists.Where(t.claims.Owned(inventory.AddOn), func(r *inventory.Resource) bool { return !t.stands() || !cameBack(r) })
	first = append(first, t.remove(addOns, first...)...)
	// Only while it stands does the hub say whether the agent lives, so it goes early only if it must.
	early := t.stands() && (t.machinesFirst || t.namespaceTerminating() || slices.ContainsFunc(workloads, cameBack))
	requests := t.claims.Owned(inventory.SigningRequest)
	if t.neverJoined() {
		// Its agent replaces a deleted request under a new name. The next listing must see that.
		for _, step := range t.remove(requests) {
			step.Pause = askAgainTime
			first = append(first, step)
		}
		requests, early = nil, early && len(requests) == 0
	}
	if early {
		first = append(first, t.letGo(first...))
	}
	stages, last := t.workStages()
	switch {
	case t.cluster == nil || early:
	case t.stands() && len(last) > 0:
		stages = append(stages, []*order.Step{t.letGo()})
	default:
		last = append(last, t.remove([]*inventory.Resource{t.cluster})...)
	}
	left := t.remove(append(t.claims.Owned(inventory.RoleBinding), requests...))
	return order.Staged(slices.Concat([][]*order.Step{first}, stages, [][]*order.Step{last, left})...)
}

// letGo deletes the ManagedCluster without waiting: the hub keeps it until its works have gone.
func (t *detach) letGo(after ...*order.Step) *order.Step {
	step := order.NewStep(t.claims.Snapshot, inventory.Delete, t.cluster, after...)
	step.NoWait = true
	return step
}

// workStages has a stage for each priority, and the waits for what an import controller deletes.
func (t *detach) workStages() (stages [][]*order.Step, importers []*order.Step) {
	byPriority := map[int][]*inventory.Resource{}
	for _, work := range t.claims.Owned(inventory.Work) {
		if t.leftToImporter(work) {
			importers = append(importers, order.NewStep(t.claims.Snapshot, order.Await, work))
		} else {
			byPriority[t.priority(work)] = append(byPriority[t.priority(work)], work)
		}
	}
	for _, priority := range slices.Sorted(maps.Keys(byPriority)) {
		stages = append(stages, t.remove(byPriority[priority]))
	}
	return stages, importers
}

// neverJoined reports whether the hub has yet to accept the cluster, and so has made it no namespace.
func (t *detach) neverJoined() bool {
	if t.cluster == nil {
		return len(t.claims.Owned(inventory.Namespace)) == 0
	}
	return !t.cluster.Object.Cluster.Available && t.cluster.Object.Cluster.Since.IsZero()
}

// cameBack returns a test of whether the teardown has seen an earlier object of the same name.
func (t *detach) cameBack() func(*inventory.Resource) bool {
	removal, byName := t.draft.removal, map[string][]inventory.Ref{}
	for _, entry := range removal.Resources {
		byName[entry.Name] = append(byName[entry.Name], entry.Ref)
	}
	return func(r *inventory.Resource) bool {
		return removal.Begun() && slices.ContainsFunc(byName[r.Label()], func(seen inventory.Ref) bool { return seen.Kind == r.Kind && seen.ID != r.ID })
	}
}

// leftToImporter is true of the works that run the agent itself, on a hub that has an import controller.
func (t *detach) leftToImporter(work *inventory.Resource) bool {
	runsAgent := work.Name == t.name+"-klusterlet" || work.Name == t.name+"-klusterlet-crds" || work.Metadata[owner.AgentOfLabel] == t.name
	return runsAgent && !t.forced && t.cluster != nil && slices.Contains(t.cluster.Object.Finalizers, importFinalizer)
}

// priority orders works, lowest first. A hosted agent goes after all that it serves.
func (t *detach) priority(work *inventory.Resource) int {
	switch work.Name {
	case t.name + "-hosted-klusterlet":
		return highestPriority + 1
	case t.name + "-hosted-kubeconfig":
		return highestPriority + 2
	}
	priority, err := strconv.Atoi(work.Object.Annotations[priorityAnnotation])
	if err != nil || priority < 0 || priority > highestPriority {
		return 0
	}
	return priority
}
