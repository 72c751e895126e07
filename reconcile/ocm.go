package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"unmoor.dev/unmoor/inventory"
)

const (
	ocmDomain          = "open-cluster-management.io"
	priorityAnnotation = ocmDomain + "/cleanup-priority"
	clusterNameLabel   = ocmDomain + "/cluster-name"
	addOnOfLabel       = ocmDomain + "/addon-namespace"
	agentOfLabel       = "import." + ocmDomain + "/hosted-cluster"
	importFinalizer    = "managedcluster-import-controller." + ocmDomain + "/cleanup"
	highestPriority    = 100
	// doubtfulAgentPatience is how long an agent gets when nobody saw whether it lived.
	doubtfulAgentPatience = 30 * time.Second
)

var ocmKinds = []inventory.Kind{
	inventory.ManagedCluster, inventory.AddOn, inventory.Work, inventory.Namespace, inventory.RoleBinding, inventory.SigningRequest,
}

// ocmFinalizers are the only finalizers that unmoor ever removes.
var ocmFinalizers = []string{
	"cluster." + ocmDomain + "/manifest-work-cleanup",
	"cluster." + ocmDomain + "/api-resource-cleanup",
	"cluster." + ocmDomain + "/resource-cleanup",
	"addon." + ocmDomain + "/addon-pre-delete",
	"addon." + ocmDomain + "/hosting-addon-pre-delete",
	"addon." + ocmDomain + "/hosting-manifests-cleanup",
	"cluster." + ocmDomain + "/addon-pre-delete",
	"cluster." + ocmDomain + "/hosting-addon-pre-delete",
	"cluster." + ocmDomain + "/hosting-manifests-cleanup",
}

func hostOf(r *inventory.Resource) string {
	return cmp.Or(r.Object.Annotations["addon."+ocmDomain+"/hosting-cluster-name"], r.Object.Annotations["import."+ocmDomain+"/hosting-cluster-name"])
}

// clusterOf names the managed cluster that an add-on or work is for.
func clusterOf(r *inventory.Resource) string {
	if r.Kind == inventory.Work {
		return cmp.Or(r.Metadata[addOnOfLabel], r.Metadata[agentOfLabel], r.Object.Namespace)
	}
	return r.Object.Namespace
}

func attributeOCM(p *picture, name string, past past) *estate {
	e := newEstate(p, past)
	for _, cluster := range p.Named(inventory.ManagedCluster, name) {
		e.claim(cluster, made, "is the declared ManagedCluster").root = true
	}
	for _, r := range only(p.index().byNamespace[name], inventory.AddOn, inventory.Work, inventory.RoleBinding) {
		if clusterOf(r) == name {
			e.claim(r, made, "is in the cluster's namespace")
		}
	}
	for _, work := range only(slices.Concat(p.Marked(addOnOfLabel+"="+name), p.Marked(agentOfLabel+"="+name)), inventory.Work) {
		e.claim(work, made, "is hosted for the cluster, and labelled so")
	}
	for _, namespace := range p.Named(inventory.Namespace, name) {
		labelled := namespace.Metadata[clusterNameLabel] == name || namespace.Metadata["cluster."+ocmDomain+"/managedCluster"] == name
		registered := slices.ContainsFunc(past.roots, func(root inventory.Ref) bool { return root.Kind == inventory.ManagedCluster })
		if labelled || registered || len(e.claims) > 0 || past.planned(namespace) {
			e.claim(namespace, made, "is the cluster's namespace")
		}
	}
	e.claimAll(only(p.Marked(clusterNameLabel+"="+name), inventory.SigningRequest), "was made by the cluster's agent")
	return e
}

// detachment is the steps that take a cluster off the hub.
type detachment struct {
	*draft
	hub     *estate
	name    string
	cluster *inventory.Resource // nil once it has gone
	steps   []*Step
	// machinesFirst is set when the agent will not answer, so its finalizers are removed for it.
	machinesFirst bool
	// forced is set by the token for a finalizer that does not finish.
	forced bool
}

// planDetach is told whether machines are declared, and whether Cluster API has deleted them already.
func (d *draft) planDetach(e *estate, hasMachines, machinesLost bool) *detachment {
	t := &detachment{draft: d, hub: e, name: d.target.spec().Hub.ManagedCluster}
	for _, cluster := range e.owned(inventory.ManagedCluster) {
		t.cluster = cluster
	}
	t.recordAgent()
	guests := t.guests()

	v := judge(e, d.policy(e.picture))
	objects := where(e.claims, func(c *claim) bool { return c.Kind != inventory.Namespace })
	blocked := t.obstacle(v, objects, guests)
	for _, c := range objects {
		if blocked.cause != goes && v.going(c.Resource) {
			v.fates[c.Ref] = blocked
		}
		d.entries = append(d.entries, v.entry(c))
	}
	if blocked.cause != goes {
		// The machines of a cluster that hosts a declared one must stay as well.
		d.refuse(HoldHost, fmt.Sprintf("Detaching it would take what %s needs. Move that first.", blocked.by))
		return t
	}
	t.holdIfHost(guests)
	t.judgeAgent(hasMachines, machinesLost)
	t.steps = t.order()
	return t
}

// recordAgent notes whether the agent lives. That can be told only before the
// first delete, since a deleted cluster's agent cannot renew its lease.
func (t *detachment) recordAgent() {
	switch {
	case t.started() || t.cluster == nil:
	case t.cluster.Object.Cluster.Available:
		t.record.Memory.Agent = AgentAlive
	case t.cluster.Phase != inventory.Deleting:
		t.record.Memory.Agent = AgentDead
	}
}

// guests returns what other clusters have running on this one.
func (t *detachment) guests() []*inventory.Resource {
	hosted := slices.Concat(t.hub.index().byHost[t.name], only(t.hub.index().byNamespace[t.name], inventory.Work))
	return where(hosted, func(r *inventory.Resource) bool { return !t.hub.owns(r) })
}

func (t *detachment) holdIfHost(guests []*inventory.Resource) {
	if t.cluster != nil && t.cluster.Object.Cluster.IsHub {
		t.hold(HoldHost, "It is the hub itself.", "hub")
	}
	var names []string
	for _, guest := range guests {
		names = append(names, cmp.Or(clusterOf(guest), guest.Name))
	}
	if len(names) > 0 {
		t.hold(HoldHost, "It hosts agents or add-ons of "+some(sortedSet(names))+".")
	}
}

// obstacle finds something of a declared cluster that the hub would take along with this one.
func (t *detachment) obstacle(v *verdict, objects []*claim, guests []*inventory.Resource) fate {
	for _, guest := range guests {
		for _, other := range t.declared.on(t.hub.picture).byRef[guest.Ref] {
			return fate{stranger, "it hosts cluster " + other.name, "cluster " + other.name}
		}
	}
	for _, c := range objects {
		if f := v.fates[c.Ref]; f.cause != goes {
			return fate{stranger, f.reason, f.by}
		}
	}
	return fate{}
}

func (t *detachment) judgeAgent(hasMachines, machinesLost bool) {
	awaitingAgent := where(t.hub.owned(inventory.AddOn, inventory.Work), func(r *inventory.Resource) bool {
		return len(t.agentsFinalizers(r)) > 0 && !t.hookIsMoot(r)
	})
	doubtful := t.record.Memory.Agent == AgentUnknown || machinesLost
	if doubtful && slices.ContainsFunc(awaitingAgent, func(r *inventory.Resource) bool {
		return t.overdue(r, min(doubtfulAgentPatience, t.patience()))
	}) {
		t.record.Memory.Agent = AgentDead
	}
	t.forced = t.approves(t.token(HoldHook))
	t.machinesFirst = t.forced || t.record.Memory.Agent == AgentDead
	if t.machinesFirst && !t.forced && !hasMachines && len(awaitingAgent) > 0 {
		t.hold(HoldAgent, "Its agent is dead, and with no machines declared nothing proves that the cluster has gone. Approving removes the agent's finalizers, and leaves whatever runs there.")
	}
	var stuck []string
	for _, r := range t.hub.owned(inventory.ManagedCluster, inventory.AddOn, inventory.Work) {
		// A ManagedCluster waits for its add-ons and works; only they are to blame while they exist.
		blameless := r.Kind == inventory.ManagedCluster && len(t.hub.owned(inventory.AddOn, inventory.Work)) > 0
		recent := t.now.Sub(cmp.Or(t.record.Started, t.now)) <= t.patience()
		if t.overdue(r, t.patience()) && len(t.strippable(r)) == 0 && !blameless && (r.Kind != inventory.ManagedCluster || !recent) {
			stuck = append(stuck, describeStuck(r))
		}
	}
	reason := fmt.Sprintf("The hub has not finished with %s. Approving deletes the machines, then removes Open Cluster Management's own finalizers.", some(stuck))
	if len(stuck) > 0 && t.hold(HoldHook, reason) {
		t.stuck = append(t.stuck, stuck...)
	}
}

// hookIsMoot is true of an add-on whose hook never starts: that takes the ManagedCluster and an active namespace.
func (t *detachment) hookIsMoot(r *inventory.Resource) bool {
	terminating := func(namespace *inventory.Resource) bool { return namespace.Phase == inventory.Deleting }
	return r.Kind == inventory.AddOn && (t.cluster == nil || slices.ContainsFunc(t.hub.owned(inventory.Namespace), terminating))
}

func knownFinalizers(r *inventory.Resource) []string {
	return where(r.Object.Finalizers, func(name string) bool { return slices.Contains(ocmFinalizers, name) })
}

// agentsFinalizers returns those that wait for the cluster's own agent, as against its host's.
func (t *detachment) agentsFinalizers(r *inventory.Resource) []string {
	return where(knownFinalizers(r), func(name string) bool { return r.Object.Namespace == t.name && !strings.Contains(name, "/hosting-") })
}

// strippable returns the finalizers of r that nobody else will remove.
func (t *detachment) strippable(r *inventory.Resource) []string {
	switch {
	case t.forced || t.hookIsMoot(r) || r.Kind == inventory.RoleBinding:
		return knownFinalizers(r)
	case t.machinesFirst:
		return t.agentsFinalizers(r)
	}
	return nil
}

// remove returns the steps that delete objects; the last of each waits until it has gone.
func (t *detachment) remove(objects []*inventory.Resource, after ...*Step) []*Step {
	var steps []*Step
	for _, r := range objects {
		step := newStep(t.hub.picture, inventory.Delete, r, after...)
		steps = append(steps, step)
		if finalizers := t.strippable(r); len(finalizers) > 0 {
			step.NoWait = true
			strip := newStep(t.hub.picture, inventory.Unfinalize, r, step)
			strip.Finalizers = finalizers
			steps = append(steps, strip, newStep(t.hub.picture, Await, r, strip))
		}
	}
	return steps
}

func (t *detachment) order() []*Step {
	var first []*Step
	live := t.cluster != nil && t.cluster.Phase != inventory.Deleting
	if live && !t.cluster.Object.Cluster.Tainted && len(t.hub.owned(inventory.AddOn, inventory.Work)) > 0 {
		first = append(first, newStep(t.hub.picture, inventory.Taint, t.cluster))
	}
	// A placement that tolerates the taint brings its add-on back for as long as the cluster lives.
	addOns := where(t.hub.owned(inventory.AddOn), func(r *inventory.Resource) bool { return !live || !t.cameBack(r) })
	first = append(first, t.remove(addOns, first...)...)
	if live {
		// The hub may not let go of it until its works have gone.
		deletion := newStep(t.hub.picture, inventory.Delete, t.cluster, first...)
		deletion.NoWait = true
		first = append(first, deletion)
	}
	stages := [][]*Step{first}
	levels := map[int][]*inventory.Resource{}
	var importers []*Step
	for _, work := range t.hub.owned(inventory.Work) {
		if t.leftToImporter(work) {
			importers = append(importers, newStep(t.hub.picture, Await, work))
		} else {
			file(levels, t.priority(work), work)
		}
	}
	for _, priority := range slices.Sorted(maps.Keys(levels)) {
		stages = append(stages, t.remove(levels[priority]))
	}
	if t.cluster != nil && !live {
		importers = append(importers, t.remove([]*inventory.Resource{t.cluster})...)
	}
	return staged(append(stages, importers, t.remove(t.hub.owned(inventory.RoleBinding, inventory.SigningRequest)))...)
}

// cameBack reports whether the teardown has seen an earlier object of the same name.
func (t *detachment) cameBack(r *inventory.Resource) bool {
	return t.started() && slices.ContainsFunc(t.record.Resources, func(e Entry) bool { return e.Kind == r.Kind && e.Name == r.Label() && e.ID != r.ID })
}

// leftToImporter is true of the works that run the agent itself, on a hub that has an import controller.
func (t *detachment) leftToImporter(work *inventory.Resource) bool {
	agents := work.Name == t.name+"-klusterlet" || work.Name == t.name+"-klusterlet-crds" || work.Metadata[agentOfLabel] == t.name
	return agents && !t.forced && t.cluster != nil && slices.Contains(t.cluster.Object.Finalizers, importFinalizer)
}

// priority orders works, lowest first. A hosted agent goes after all that it serves.
func (t *detachment) priority(work *inventory.Resource) int {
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
