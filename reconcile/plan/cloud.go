package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/decide"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/record"
)

// planCloud plans the provisioner's own delete and the sweep. It blocks Cluster API's deletion if that would take too much.
func planCloud(p *Planner, d *draft, claims *owner.Claims, capi *capiDeletion) []*order.Step {
	policy := p.policy(d, claims.Snapshot)
	policy.Keep = append(policy.Keep, capi.suppliedAddresses...)
	managers := claims.Managers
	if capi.lead != nil {
		supplied := decide.Policy{Keep: capi.suppliedAddresses}
		m := owner.CAPIManager(claims, capi.decisions.Claims, d.spec().Hub.CAPI.Name, capi.lead.Target)
		m.Takes = slices.DeleteFunc(m.Takes, supplied.Lists)
		// The janitor knows nothing of what was supplied.
		m.Besides = slices.DeleteFunc(m.Besides, func(r *inventory.Resource) bool {
			_, forService := owner.ServiceOf(r)
			return supplied.Lists(r) && !forService
		})
		managers = []owner.Manager{m}
	}
	decisions := decideWithManagers(d, claims, policy, managers)
	for _, m := range claims.Managers {
		// A stack or a Magnum cluster that is kept goes on running.
		if policy.Keeps(m.Resource) {
			decisions.Overrule(decide.Decision{Keep: decide.Keepsake, Why: m.Describe() + " stays, and needs it", By: m.Describe()}, decisions.Going()...)
		}
	}

	var deletes []order.ManagerDelete
	for _, m := range managers {
		atRisk, spared := splitTakes(decisions, m)
		_, obstacle := decisions.Obstacles(atRisk)
		switch {
		case capi.lead != nil:
			if capi.lead.Verb != order.Await {
				capi.blocked = cmp.Or(capi.blocked, obstacle)
			}
			deletes = append(deletes, order.ManagerDelete{Step: capi.lead, Takes: m.Takes, Spares: spared, Retries: true})
		case obstacle.Stays() && m.Phase != inventory.Deleting:
			decisions.Overrule(obstacle, append(inventory.Only(m.Takes, inventory.Stack, inventory.NodeGroup), m.Resource)...)
		case decisions.Goes(m.Resource):
			deletes = append(deletes, order.ManagerDelete{Step: order.NewStep(claims.Snapshot, inventory.Delete, m.Resource), Takes: m.Takes, Spares: spared})
		}
	}
	if capi.blocked.Stays() {
		// Its controllers would make again whatever was taken from a Cluster that stays.
		decisions.Overrule(decide.Decision{Keep: capi.blocked.Keep, Why: "the Cluster API Cluster cannot go yet", By: capi.blocked.By}, decisions.Going()...)
	}
	// What another removed cluster has too may well have that one's tags.
	holdIfTaggedForOthers(d, claims, lists.Where(decisions.Going(), func(r *inventory.Resource) bool {
		return !slices.ContainsFunc(p.removed.On(claims.Snapshot).Of(r), func(by owner.Claimant) bool {
			return by.Cluster.Name != d.removal.Subject() && by.Claim.Relation == owner.Own && by.Claim.Doubt == owner.Proved
		})
	}), nil)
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

// splitTakes sorts all that goes with a manager's delete into the kept volumes, which a mark makes the janitor spare, and the rest.
func splitTakes(decisions *decide.Decisions, m owner.Manager) (atRisk, spared []*inventory.Resource) {
	atRisk = slices.Clone(m.Takes)
	for _, r := range m.Besides {
		if r.Kind == inventory.Volume && decisions.For(r).Keep == decide.Keepsake && decisions.Claims.On(r).Relation == owner.Data {
			spared = append(spared, r)
		} else {
			atRisk = append(atRisk, r)
		}
	}
	return atRisk, spared
}

// decideWithManagers holds the removal if a manager's delete would take a keepsake.
func decideWithManagers(d *draft, claims *owner.Claims, policy decide.Policy, managers []owner.Manager) *decide.Decisions {
	decisions := decide.All(claims, policy)
	listed := lists.Map(claims.Where(func(claim *owner.Claim) bool { return policy.Lists(claim.Resource) }), func(r *inventory.Resource) string { return r.ID })
	d.removal.Memory.Listed = lists.SortedSet(slices.Concat(d.removal.Memory.Listed, listed))
	var asked []*inventory.Resource
	var advice []string
	policy.Waived = map[inventory.Ref]bool{}
	for _, m := range managers {
		atRisk, _ := splitTakes(decisions, m)
		keepsakes, _ := decisions.Obstacles(atRisk)
		for _, r := range keepsakes {
			switch {
			case decisions.For(m.Resource).Stays():
			case m.Phase != inventory.Deleting:
				asked, advice, policy.Waived[r.Ref] = append(asked, r), append(advice, howToSpare(m, r)), true
			case d.removal.Begun() && claims.Prior.Planned(r) && slices.Contains(m.Besides, r) && !policy.Lists(r) && !r.MarkedToKeep():
				policy.Waived[r.Ref] = true // It was given up when the delete began.
			}
		}
	}
	reason := fmt.Sprintf("The provisioner's own delete would take %s, which unmoor would keep.%s Approving gives them up.",
		words.Some(lists.SortedSet(lists.Map(asked, (*inventory.Resource).Describe))), strings.Join(lists.SortedSet(advice), ""))
	if len(policy.Waived) == 0 || len(asked) > 0 && !holdForKeepsakes(d, asked, reason) {
		return decisions
	}
	return decide.All(claims, policy)
}

// howToSpare says how to keep a Cluster's controllers from deleting a keepsake, where there is a way.
func howToSpare(m owner.Manager, r *inventory.Resource) string {
	_, forService := owner.ServiceOf(r)
	switch {
	case m.Kind != inventory.CAPICluster:
	case r.Kind == inventory.FloatingIP && !forService:
		return " The provider spares an address that the OpenStackCluster names as apiServerFloatingIP or as the bastion's floatingIP."
	case r.Kind == inventory.Snapshot:
		return " The janitor spares snapshots if the OpenStackCluster is annotated janitor.capi.stackhpc.com/volumes-policy: keep."
	}
	return ""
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

// holdForKeepsakes reports whether giving them up is approved.
func holdForKeepsakes(d *draft, keepsakes []*inventory.Resource, reason string) bool {
	return d.holdFor(keepsakes, &d.removal.Memory.GivenUp, record.HoldKeepsake, reason)
}
