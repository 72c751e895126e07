package plan

import (
	"maps"
	"slices"
	"time"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/decide"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// draft is one plan in the making. It sees its own target, the fleet's settings and the
// snapshots. What depends on other clusters takes the Planner as well.
type draft struct {
	target *Target
	fleet  spec.FleetSpec
	// approvedIn has the commit that added each token.
	approvedIn map[string]spec.Commit
	snapshots  owner.Snapshots
	began, now time.Time

	// removal is the target's record, as it will be.
	removal   record.Removal
	entries   []record.Entry
	steps     []*order.Step
	exclusive bool
	// blockers keep the removal blocked. Stuck things and problems make it fail, and with problems nothing is done.
	blockers, stuck, problems []string
	// complete is set once every listing that it needs has proved complete.
	complete bool
	// moved has each type of system that is not the one on record, and whether a token accepts that.
	moved map[record.SystemType]bool
	// missedRoots names the roots on record that may live on, and that the declaration does not match.
	missedRoots []string
	// neverFound is set if the cluster has machines declared, and no pass has found anything of them.
	neverFound bool
	// lookalike describes a server or a ManagedCluster that may be the cluster's, though the declaration misses it.
	lookalike string
	// unreachable names the released clusters that share a root with it, and whose system cannot be reached.
	unreachable []string
	// waitingHalf is the removal of the same cluster under another name, if that does not go ahead now.
	waitingHalf *owner.Cluster
	// lifted is the kinds of hold that a token lifted.
	lifted []record.HoldKind
	// planned is worked out by wasPlanned.
	planned map[inventory.Ref]bool
}

func newDraft(t *Target, in Input) *draft {
	d := &draft{
		target: t, fleet: in.History.Fleet.Spec, approvedIn: in.History.Approvals, snapshots: in.Snapshots, began: in.Began, now: in.Now,
		removal: t.Removal, moved: map[record.SystemType]bool{},
	}
	d.removal.State, d.removal.Holds, d.removal.Problems = "", nil, nil
	d.removal.Memory.Recreated = maps.Clone(t.Removal.Memory.Recreated)
	// Some holds are not raised again once their token is there.
	for _, hold := range t.Removal.Holds {
		d.accept(hold)
	}
	if f := t.Removal.Finding; f != nil {
		d.accept(record.Hold{Token: f.Token})
	}
	return d
}

func (d *draft) spec() spec.ClusterSpec { return d.target.spec() }

func (d *draft) isNode(r *inventory.Resource) bool { return d.spec().HasNode(r.Name) }

func (d *draft) setState(state record.State, summary string) {
	d.removal.State, d.removal.Summary = state, summary
}

func (d *draft) addEntry(r *inventory.Resource, action record.Action, why string) {
	d.entries = append(d.entries, decide.NewEntry(r, action, why))
}

// addObstacle notes a decision that keeps the removal from ending.
func (d *draft) addObstacle(decision decide.Decision) {
	switch decision.Keep {
	case decide.UsedByOther:
		d.blockers = append(d.blockers, decision.By)
	case decide.Stuck:
		d.stuck = append(d.stuck, decision.By)
	}
}

// patience is how long a finalizer may take before a person is asked.
func (d *draft) patience() time.Duration { return d.fleet.Timeout.Duration / 2 }

// overdue reports whether an object has outlived its deletion by too long. The hub rounds that time down to a second.
func (d *draft) overdue(r *inventory.Resource, patience time.Duration) bool {
	return !r.Object.DeletedAt.IsZero() && d.now.Sub(r.Object.DeletedAt) > patience+time.Second
}

func (d *draft) token(kind record.HoldKind, bound ...string) string {
	return d.removal.Token(kind, bound...)
}

func (d *draft) heldFor(kind record.HoldKind) bool {
	return slices.ContainsFunc(d.removal.Holds, func(h record.Hold) bool { return h.Kind == kind })
}

func (d *draft) approved(token string) bool { return slices.Contains(d.fleet.Approve, token) }

// accept reports whether a token is approved and, if it is, puts on record who added it.
func (d *draft) accept(lifted record.Hold) bool {
	if !d.approved(lifted.Token) {
		d.removal.Approvals = slices.DeleteFunc(slices.Clone(d.removal.Approvals), func(a record.Approval) bool { return a.Token == lifted.Token })
		return false
	}
	d.removal.Approvals = record.WithApproval(d.removal.Approvals, record.Approval{Hold: lifted, Commit: d.approvedIn[lifted.Token]})
	d.lifted = append(d.lifted, lifted.Kind)
	return true
}

// hold stops the removal unless the hold's token is approved, and reports whether it is.
func (d *draft) hold(kind record.HoldKind, reason string, bound ...string) (approved bool) {
	if record.HoldRules[kind].Binding == record.NoToken {
		d.refuse(kind, reason)
		return false
	}
	return d.raise(record.Hold{Kind: kind, Reason: reason, Token: d.token(kind, bound...)})
}

// holdFor binds a hold's token to the IDs of some resources, so that it gives up no later ones.
// The IDs are remembered in bound, since some of them go before the others.
func (d *draft) holdFor(resources []*inventory.Resource, bound *[]string, kind record.HoldKind, reason string) (approved bool) {
	ids := lists.SortedSet(lists.Map(resources, func(r *inventory.Resource) string { return r.ID }))
	covered := lists.Every(ids, func(id string) bool { return slices.Contains(*bound, id) })
	if !covered || !d.approved(d.token(kind, *bound...)) {
		*bound = ids
	}
	return d.hold(kind, reason, *bound...)
}

// raise adds a hold unless its token is approved, and reports whether it is.
func (d *draft) raise(hold record.Hold) (approved bool) {
	if d.accept(hold) {
		return true
	}
	d.removal.Holds = append(d.removal.Holds, hold)
	return false
}

// refuse is a hold that no token lifts in this case.
func (d *draft) refuse(kind record.HoldKind, reason string) {
	d.removal.Holds = append(d.removal.Holds, record.Hold{Kind: kind, Reason: reason})
}

// plan ends the draft. Only a removal that is due gets its steps.
func (d *draft) plan() *Plan {
	plan := &Plan{Target: d.target.With(d.removal), Exclusive: d.exclusive, Snapshots: d.snapshots, Made: d.now}
	if d.removal.State == record.Deleting || d.removal.State == record.Blocked {
		plan.Steps = d.steps
	}
	return plan
}
