package plan

import (
	"errors"
	"fmt"
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/decide"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/record"
)

// planNamespace deletes a managed cluster's namespace, if all that this takes may go.
// The draft has the cluster's other entries and steps by then. Capi may be nil.
func planNamespace(d *draft, policy decide.Policy, ocm, capi *owner.Claims) []*order.Step {
	var steps []*order.Step
	for _, namespace := range ocm.Owned(inventory.Namespace) {
		claim := ocm.On(namespace)
		if namespace.Phase == inventory.Deleting {
			addNamespace(d, ocm.Snapshot, namespace, claim.Why+", and is being deleted")
			if d.overdue(namespace, d.patience()) && len(d.steps) == 0 {
				d.stuck = append(d.stuck, namespace.Describe()+" is still terminating")
			} else {
				steps = append(steps, order.NewStep(ocm.Snapshot, order.Await, namespace))
			}
			continue
		}
		decision := decideNamespace(d, policy, claim, ocm, capi)
		kept := slices.IndexFunc(d.target.Removal.Resources, func(e record.Entry) bool { return e.Ref == namespace.Ref && e.Outcome == record.OutcomeKept })
		switch {
		case decision.Stays():
			keepNamespace(d, ocm.Snapshot, claim, decision)
		case namespace.Shallow && kept >= 0:
			// It could not go when it was last read.
			d.entries = append(append(d.entries, d.target.Removal.Resources[kept]), earlierContents(d, namespace)...)
		default:
			addNamespace(d, ocm.Snapshot, namespace, claim.Why+", and goes if nothing else lives there")
			// Unread contents are read once the cluster's other objects have gone.
			if !namespace.Shallow {
				steps = append(steps, order.NewStep(ocm.Snapshot, inventory.Delete, namespace))
			}
		}
	}
	return steps
}

// decideNamespace applies rules 3 and 4 to a namespace, and to its contents as far as they are known.
func decideNamespace(d *draft, policy decide.Policy, claim *owner.Claim, ocm, capi *owner.Claims) decide.Decision {
	namespace := claim.Resource
	kept := func(why string) decide.Decision { return decide.Decision{Keep: decide.Keepsake, Why: why} }
	if why := owner.WhyNamespaceIsWanted(namespace); why != "" {
		return kept(why)
	}
	if policy.Lists(namespace) {
		return kept("it is listed under keep")
	}
	contents := ocm.Snapshot.InNamespace(namespace.Name)
	for _, r := range append([]*inventory.Resource{namespace}, contents...) {
		if rival := policy.Rival(&owner.Claim{Resource: r}); rival.Stays() {
			return kept(rival.By + " has " + r.Describe())
		}
	}
	for _, kind := range []inventory.Kind{inventory.Object, inventory.CAPICluster, inventory.CAPIObject} {
		if err := ocm.Unknown(kind); errors.Is(err, inventory.ErrForbidden) {
			return kept(fmt.Sprintf("unmoor may not see what else lives there: %v", err))
		} else if err != nil {
			// That may pass, so the removal stays open for it.
			d.stuck = append(d.stuck, fmt.Sprintf("what else lives in %s is unknown: %v", namespace.Describe(), err))
			return kept("what else lives there is unknown")
		}
	}
	if others := owner.Strangers(namespace, ocm, capi); len(others) > 0 {
		return kept("it also holds " + describeSome(others))
	}
	// The cluster's own objects must go by their own steps: the namespace would take them past what holds them up.
	stays := refsOf(lists.Where(d.entries, func(e record.Entry) bool {
		return e.Action != record.ActionDelete || len(d.steps) == 0 && len(d.blockers)+len(d.stuck) > 0
	}))
	for _, r := range contents {
		if stays[r.Ref] {
			return decide.Decision{Keep: decide.UsedByOther, Why: r.Describe() + " lives there, and cannot go yet"}
		}
	}
	if namespace.Shallow && !busyOnHub(ocm, capi) {
		return kept("what else lives there is unknown")
	}
	return decide.Decision{}
}

// busyOnHub reports whether a cluster has objects that must go before its namespace. Capi may be nil.
func busyOnHub(ocm, capi *owner.Claims) bool {
	return capi != nil && capi.Alive() || len(ocm.List) > len(ocm.Owned(inventory.Namespace))
}

// earlierContents returns what an earlier plan listed as going with a namespace.
func earlierContents(d *draft, namespace *inventory.Resource) []record.Entry {
	listed := refsOf(d.entries)
	return lists.Where(d.target.Removal.Resources, func(e record.Entry) bool { return e.With == namespace.Ref && !listed[e.Ref] })
}

// addNamespace lists a namespace that goes, with all that goes with it.
func addNamespace(d *draft, s *owner.Snapshot, namespace *inventory.Resource, why string) {
	d.addEntry(namespace, record.ActionDelete, why)
	if namespace.Shallow {
		d.entries = append(d.entries, earlierContents(d, namespace)...)
		return
	}
	listed := refsOf(d.entries)
	for _, r := range s.InNamespace(namespace.Name) {
		if !listed[r.Ref] {
			d.addEntry(r, record.ActionDelete, "lives in the cluster's namespace")
			d.entries[len(d.entries)-1].With = namespace.Ref
		}
	}
}

// keepNamespace lists a namespace that stays, and takes back what an earlier plan said would go with it.
func keepNamespace(d *draft, s *owner.Snapshot, claim *owner.Claim, decision decide.Decision) {
	d.addEntry(claim.Resource, record.ActionKeep, claim.Why+"; "+decision.Why)
	outcome := record.OutcomeKept
	if decision.Keep == decide.UsedByOther {
		outcome = record.OutcomeBlocked
	}
	d.entries[len(d.entries)-1].Outcome = outcome
	for _, entry := range earlierContents(d, claim.Resource) {
		if d.removal.Begun() && entry.Outcome != record.OutcomeDeleted && (claim.Shallow || s.Get(entry.Ref) != nil) {
			entry.Action, entry.Outcome, entry.Why = record.ActionKeep, outcome, "stays with its namespace"
			d.entries = append(d.entries, entry)
		}
	}
}

// unreadNamespaces returns those of the targets' clusters and findings. A teardown that is under way
// needs them only when the namespace is next, and each costs a request for every kind that the hub has.
func unreadNamespaces(s *owner.Snapshot, here []*Target, underWay bool) []*inventory.Resource {
	var unread []*inventory.Resource
	for _, t := range here {
		if f := t.Removal.Finding; f != nil && f.Kind == inventory.Namespace && s.Get(f.Ref) != nil {
			unread = append(unread, s.Get(f.Ref))
		}
		if !owner.OCMSide.In(t.spec()) || t.Removal.Kind() == record.OfNode || t.Cancelled() && !hasKind(t.Removal.Resources, inventory.Object) {
			continue
		}
		var capi *owner.Claims
		if owner.CAPISide.In(t.spec()) {
			capi = owner.CAPISide.Claims(s, t.spec(), owner.Prior{})
		}
		if t.Cancelled() || !underWay || !busyOnHub(owner.OCMSide.Claims(s, t.spec(), owner.Prior{}), capi) {
			unread = append(unread, s.Named(inventory.Namespace, t.spec().Hub.ManagedCluster)...)
		}
	}
	return lists.Where(unread, func(namespace *inventory.Resource) bool {
		return namespace.Shallow && (!underWay || namespace.Phase != inventory.Deleting)
	})
}
