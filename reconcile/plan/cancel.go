package plan

import (
	"fmt"
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/record"
)

// cancellation is why a removal no longer stands.
type cancellation int

const (
	notCancelled cancellation = iota
	declaredAgain
	replaced
	nodeDeclaredAgain
	nodeRemovalGone
)

func (c cancellation) String() string {
	return [...]string{
		declaredAgain:     "The cluster is declared again",
		replaced:          "A later removal of the same name replaces it",
		nodeDeclaredAgain: "The node is declared again",
		nodeRemovalGone:   "Git no longer has this removal of the node",
	}[c]
}

// planCancellation closes a removal that Git took back, once what it did to
// things that live on is undone.
func planCancellation(d *draft, capped map[string]capHold) *Plan {
	cause := d.target.cancelled.String()
	if !d.removal.Begun() {
		d.removal.Resources = nil
		d.setState(record.Cancelled, cause+", so the removal is cancelled.")
		return conclude(d, capped)
	}
	if why := whyUnreachable(d); why != "" {
		if holdUnverified(d, why, record.Cancelled) {
			return conclude(d, capped)
		}
		d.setState(record.Held, cause+", so the teardown was stopped, but the damage is not known.")
		d.removal.Problems = []string{d.removal.Summary}
		return d.plan()
	}
	prior := owner.PriorOf(d.removal)
	d.removal.Resources, d.removal.Memory.Kept = lists.Map(d.removal.Resources, func(e record.Entry) record.Entry { return afterStop(d, e) }), nil
	unfinished := slices.Clone(d.removal.Memory.Unfinished)
	for _, entry := range withOutcome(d.removal.Resources, record.OutcomeKept) {
		if prior.Actions[entry.Ref] == record.ActionDelete && d.removal.Kind() == record.OfCluster {
			unfinished = append(unfinished, entry.Ref)
		}
	}
	d.removal.Memory.Unfinished = inventory.SortedRefs(unfinished)
	lost := len(withOutcome(d.removal.Resources, record.OutcomeDeleted))
	summary := fmt.Sprintf("%s, so the teardown was stopped. It had already deleted %s.", cause, words.Count(lost, "resource"))
	switch {
	case len(d.problems) > 0:
		d.removal.Problems = d.problems[:1]
		d.setState(record.Failed, summary)
	case len(d.steps) > 0 && d.fleet.Suspend:
		d.setState(record.Waiting, summary)
	case len(d.steps) > 0:
		d.setState(record.Deleting, summary)
	default:
		d.removal.Finished = d.now
		d.setState(record.Cancelled, summary)
	}
	return d.plan()
}

// afterStop says what a stopped teardown has left of one entry, and plans to undo what can be.
func afterStop(d *draft, entry record.Entry) record.Entry {
	live, in, known := lookup(d, entry.Ref)
	switch {
	case !known && entry.Outcome != record.OutcomeDeleted:
		d.problems = append(d.problems, fmt.Sprintf("the removal was stopped halfway, and %s %s cannot be looked for", entry.Kind, entry.Name))
	case entry.Action == record.ActionDelete && (live == nil || aboutToGo(d, in, live) || beingDeleted(d, entry.With)):
		entry.Outcome, entry.Detail = record.OutcomeDeleted, ""
	case entry.Outcome != record.OutcomeDetached && entry.Outcome != record.OutcomeUntagged:
		entry.Outcome, entry.Detail = record.OutcomeKept, ""
		if live != nil && live.Object != nil {
			undo(d, in, live)
		}
	}
	return entry
}

func beingDeleted(d *draft, ref inventory.Ref) bool {
	live, _, _ := lookup(d, ref)
	return live != nil && live.Phase == inventory.Deleting
}

// aboutToGo reports whether a resource is being deleted, or a hub will delete it after something that is.
func aboutToGo(d *draft, in *owner.Snapshot, r *inventory.Resource) bool {
	if r.Phase == inventory.Deleting || r.Object == nil {
		return r.Phase == inventory.Deleting
	}
	owners := lists.Where(r.Links, func(link inventory.Link) bool { return link.Rel == inventory.Made && link.Inbound })
	collected := len(owners) > 0 && lists.Every(owners, func(link inventory.Link) bool {
		live := in.Get(link.Ref)
		return live == nil && hasEntry(d.removal.Resources, link.Ref) || live != nil && live.Phase == inventory.Deleting
	})
	cleanedUp := slices.ContainsFunc(in.Named(inventory.ManagedCluster, r.Object.Namespace), func(cluster *inventory.Resource) bool {
		workload := r.Kind == inventory.AddOn || r.Kind == inventory.Work
		return cluster.Phase == inventory.Deleting &&
			(r.Kind == inventory.RoleBinding || workload && slices.Contains(cluster.Object.Finalizers, cleanupFinalizer))
	})
	return collected || cleanedUp || slices.ContainsFunc(in.Named(inventory.Namespace, r.Object.Namespace), inventory.IsDeleting)
}

func undo(d *draft, in *owner.Snapshot, live *inventory.Resource) {
	switch {
	case live.Object.Cluster != nil && live.Object.Cluster.Tainted:
		d.steps = append(d.steps, order.NewStep(in, inventory.Untaint, live))
	case live.Kind == inventory.Node && live.Status == inventory.Cordoned:
		d.steps = append(d.steps, order.NewStep(in, inventory.Uncordon, live))
	}
}

// whyUnreachable says why a system that the removal acted in cannot be asked, now or later.
func whyUnreachable(d *draft) string {
	for _, side := range owner.Sides {
		address, has := side.Address(d.spec())
		if !has {
			continue
		}
		if s := d.snapshots[address]; lockedOut(s) {
			return s.Err.Error()
		}
		if move := describeMove(d, side, address); move != "" {
			return move
		}
	}
	return ""
}
