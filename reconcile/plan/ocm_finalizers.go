package plan

import (
	"fmt"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
)

// cleanupFinalizer is on the ManagedClusters of a hub that deletes their add-ons and works by itself.
const cleanupFinalizer = "cluster." + owner.OCMDomain + "/resource-cleanup"

// ocmFinalizers are the only finalizers that unmoor ever removes.
var ocmFinalizers = []string{
	"cluster." + owner.OCMDomain + "/manifest-work-cleanup",
	"cluster." + owner.OCMDomain + "/api-resource-cleanup",
	cleanupFinalizer,
	"addon." + owner.OCMDomain + "/addon-pre-delete",
	"addon." + owner.OCMDomain + "/hosting-addon-pre-delete",
	"addon." + owner.OCMDomain + "/hosting-manifests-cleanup",
	"cluster." + owner.OCMDomain + "/addon-pre-delete",
	"cluster." + owner.OCMDomain + "/hosting-addon-pre-delete",
	"cluster." + owner.OCMDomain + "/hosting-manifests-cleanup",
}

// holdIfUnfinished decides whether to wait for the agent, and holds the removal if nobody will finish its objects.
func (t *detach) holdIfUnfinished(machines machineState) {
	d := t.draft
	d.removal.Memory.Agent = t.judgeAgent(machines)
	t.forced = d.approved(d.token(record.HoldHook))
	t.machinesFirst = t.forced || d.removal.Memory.Agent == record.AgentDead
	unproven := machines == machinesUndeclared || d.neverFound && d.lookalike != ""
	if t.machinesFirst && !t.forced && unproven && len(t.awaitingAgent()) > 0 {
		d.hold(record.HoldAgent, "Its agent is dead, and with no machines declared or matched nothing proves that the cluster has gone. Approving removes the agent's finalizers, and leaves whatever runs there.")
	}
	stuck := t.stuckObjects()
	reason := fmt.Sprintf("The hub has not finished with %s. Approving deletes the machines, then removes Open Cluster Management's own finalizers.", words.Some(stuck))
	if len(stuck) > 0 && d.hold(record.HoldHook, reason) {
		d.stuck = append(d.stuck, stuck...)
	}
}

// awaitingAgent returns what cannot go without the cluster's own agent.
func (t *detach) awaitingAgent() []*inventory.Resource {
	return lists.Where(t.claims.Owned(inventory.AddOn, inventory.Work), func(r *inventory.Resource) bool {
		return len(t.agentsFinalizers(r)) > 0 && !t.hookCannotStart(r)
	})
}

func (t *detach) namespaceTerminating() bool {
	return slices.ContainsFunc(t.claims.Owned(inventory.Namespace), inventory.IsDeleting)
}

// stuckObjects names those whose deletion is overdue, and whose finalizers unmoor will not remove.
func (t *detach) stuckObjects() []string {
	d := t.draft
	// A ManagedCluster waits for its add-ons and works, so it is not to blame while they exist or have only just gone.
	recent := !d.removal.Begun() || d.now.Sub(d.removal.Started) <= d.patience()
	clusterExcused := recent || len(t.claims.Owned(inventory.AddOn, inventory.Work)) > 0
	var stuck []string
	for _, r := range t.claims.Owned(inventory.ManagedCluster, inventory.AddOn, inventory.Work) {
		if d.overdue(r, d.patience()) && len(t.strippable(r)) == 0 && (r.Kind != inventory.ManagedCluster || !clusterExcused) {
			stuck = append(stuck, r.DescribeStuck())
		}
	}
	return stuck
}

// hookCannotStart is true of an add-on whose hook lacks the ManagedCluster or an active namespace.
func (t *detach) hookCannotStart(r *inventory.Resource) bool {
	return r.Kind == inventory.AddOn && (t.cluster == nil || t.namespaceTerminating())
}

func knownFinalizers(r *inventory.Resource) []string {
	return lists.Where(r.Object.Finalizers, func(name string) bool { return slices.Contains(ocmFinalizers, name) })
}

// agentsFinalizers returns those that wait for the cluster's own agent, as against its host's.
func (t *detach) agentsFinalizers(r *inventory.Resource) []string {
	return lists.Where(knownFinalizers(r), func(name string) bool { return r.Object.Namespace == t.name && !strings.Contains(name, "/hosting-") })
}

// strippable returns the finalizers of r that nobody else will remove.
func (t *detach) strippable(r *inventory.Resource) []string {
	switch {
	case t.forced || t.hookCannotStart(r) || r.Kind == inventory.RoleBinding:
		return knownFinalizers(r)
	case t.machinesFirst:
		return t.agentsFinalizers(r)
	}
	return nil
}
