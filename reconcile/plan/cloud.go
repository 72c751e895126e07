package plan

import (
	"cmp"
	"fmt"
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/decide"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/record"
)

// planCloud plans the provisioner's own delete and the sweep. It blocks Cluster API's deletion if that would take too much.
func planCloud(d *draft, claims *owner.Claims, policy decide.Policy, capi *capiDeletion) []*order.Step {
	policy.Keep = append(policy.Keep, capi.suppliedAddresses...)
	managers := claims.Managers
	if capi.lead != nil {
		supplied := decide.Policy{Keep: capi.suppliedAddresses}
		takes := lists.Where(claims.TakenByProvisioner(), func(r *inventory.Resource) bool { return !supplied.Lists(r) })
		managers = []owner.Manager{{Resource: capi.lead.Target, Takes: takes}}
	}
	decisions := decideWithManagers(d, claims, policy, managers)

	var deletes []order.ManagerDelete
	for _, m := range managers {
		_, obstacle := decisions.Obstacles(m.Takes)
		switch {
		case capi.lead != nil:
			if capi.lead.Verb != order.Await {
				capi.blocked = cmp.Or(capi.blocked, obstacle)
			}
			deletes = append(deletes, order.ManagerDelete{Step: capi.lead, Takes: m.Takes, Retries: true})
		case obstacle.Stays() && m.Phase != inventory.Deleting:
			decisions.Overrule(obstacle, append(inventory.Only(m.Takes, inventory.Stack, inventory.NodeGroup), m.Resource)...)
		case decisions.Goes(m.Resource):
			deletes = append(deletes, order.ManagerDelete{Step: order.NewStep(claims.Snapshot, inventory.Delete, m.Resource), Takes: m.Takes})
		}
	}
	if capi.blocked.Stays() {
		// Its controllers would make again whatever was taken from a Cluster that stays.
		decisions.Overrule(decide.Decision{Keep: capi.blocked.Keep, Why: "the Cluster API Cluster cannot go yet", By: capi.blocked.By}, decisions.Going()...)
	}
	steps := sweep(d, decisions, deletes)
	// The lead may end before other descendants do.
	order.Postpone(lists.Where(steps, func(step *order.Step) bool { return slices.Contains(step.After, capi.lead) }))
	for _, own := range deletes {
		if own.Step != capi.lead {
			steps = append(steps, own.Step)
		}
	}
	return steps
}

// decideWithManagers holds the removal if a manager's delete would take a keepsake.
func decideWithManagers(d *draft, claims *owner.Claims, policy decide.Policy, managers []owner.Manager) *decide.Decisions {
	decisions := decide.All(claims, policy)
	var names []string
	policy.Waived = map[inventory.Ref]bool{}
	for _, m := range managers {
		if decisions.For(m.Resource).Stays() || m.Phase == inventory.Deleting {
			continue
		}
		keepsakes, _ := decisions.Obstacles(m.Takes)
		for _, r := range keepsakes {
			names, policy.Waived[r.Ref] = append(names, r.Describe()), true
		}
	}
	if len(names) == 0 {
		return decisions
	}
	reason := fmt.Sprintf("The provisioner's own delete would take %s, which unmoor would keep. Approving gives them up.", words.Some(lists.SortedSet(names)))
	if d.hold(record.HoldKeepsake, reason) {
		return decide.All(claims, policy)
	}
	return decisions
}

// sweep returns the steps for some decisions, and adds their entries and obstacles to the draft.
func sweep(d *draft, decisions *decide.Decisions, deletes []order.ManagerDelete) []*order.Step {
	s := order.NewSweep(decisions, deletes)
	d.entries = append(d.entries, s.Entries()...)
	for _, claim := range decisions.Claims.List {
		d.addObstacle(decisions.For(claim.Resource))
	}
	for _, r := range lists.Where(decisions.Going(), inventory.IsShallow) {
		d.problems = append(d.problems, "the contents of "+r.Describe()+" could not be read")
	}
	return s.Steps
}

// rememberPortAddresses notes where the cluster's ports are, to recognise a load
// balancer that a dying controller makes after they have gone.
func rememberPortAddresses(d *draft, claims *owner.Claims) {
	addresses := slices.Clone(d.removal.Memory.Addresses)
	for _, port := range claims.Owned(inventory.Port) {
		if !claims.OnOwnNetwork(port) {
			addresses = append(addresses, port.Addresses...)
		}
	}
	slices.SortFunc(addresses, func(a, b inventory.Address) int { return cmp.Or(a.IP.Compare(b.IP), cmp.Compare(a.Subnet, b.Subnet)) })
	d.removal.Memory.Addresses = slices.Compact(addresses)
}
