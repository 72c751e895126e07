package plan

import (
	"cmp"
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/decide"
	"unmoor.dev/unmoor/reconcile/plan/drift"
	"unmoor.dev/unmoor/reconcile/record"
)

// listRemnants notes the possible leftovers and the kept data of a teardown, whose entries the draft has.
// Deleting destroys what tied them to the cluster, so those that a begun teardown has listed are carried on.
func listRemnants(p *Planner, d *draft, claims *owner.Claims) {
	s, policy := claims.Snapshot, p.policy(d, claims.Snapshot)
	var earlier record.Removal
	if d.removal.Begun() {
		earlier = d.target.Removal
	}
	names := append([]string{d.removal.Cluster, d.spec().OpenStack.ID}, claims.Names...)
	suspects := owner.Suspects(claims, names, p.namesIn(s), stillThere(s, earlier.PossibleLeftovers))
	suspects = lists.Where(suspects, func(one owner.Suspect) bool { return !p.drift.KeptByAnother(s, one.Ref, d.removal.ID) })
	d.removal.PossibleLeftovers = remnants(d, s, usedByNobodyElse(claims, suspects, policy), earlier.PossibleLeftovers)

	var kept []owner.Suspect
	for _, entry := range d.entries {
		if r := s.Get(entry.Ref); r != nil && entry.Outcome == record.OutcomeKept && r.Kind.Traits().Data {
			if claim := claims.On(r); claim.Relation != owner.Retained && !policy.Rival(claim).Stays() {
				kept = append(kept, owner.Suspect{Resource: r, Why: claim.Why})
			}
		}
	}
	kept = append(kept, lists.Where(stillThere(s, earlier.KeptData), func(one owner.Suspect) bool { return claims.On(one.Resource) == nil })...)
	kept = lists.Where(kept, func(one owner.Suspect) bool { return !policy.Lists(one.Resource) && !one.MarkedToKeep() })
	d.removal.KeptData = remnants(d, s, kept, earlier.KeptData)
	// What has lost its tie may look like a stranger's that is named like the cluster.
	d.removal.PossibleLeftovers = lists.Where(d.removal.PossibleLeftovers, func(possible record.Remnant) bool {
		return !slices.ContainsFunc(kept, func(one owner.Suspect) bool { return one.Ref == possible.Ref })
	})
}

// namesIn returns what the clusters in a system are called.
func (p *Planner) namesIn(s *owner.Snapshot) []string {
	var names []string
	for _, group := range p.groups() {
		for _, at := range group.MaybeIn(s) {
			if at.Side == owner.CloudSide {
				names = append(names, at.Cluster.Name, at.Cluster.Spec.OpenStack.ID)
			}
		}
	}
	return names
}

func stillThere(s *owner.Snapshot, earlier []record.Remnant) []owner.Suspect {
	var live []owner.Suspect
	for _, remnant := range earlier {
		if r := s.Get(remnant.Ref); r != nil {
			live = append(live, owner.Suspect{Resource: r, Why: remnant.Why})
		}
	}
	return live
}

// usedByNobodyElse returns the suspects that could be deleted if all of them and the cluster were.
func usedByNobodyElse(cluster *owner.Claims, suspects []owner.Suspect, policy decide.Policy) []owner.Suspect {
	policy.DeleteData = true
	for len(suspects) > 0 {
		all := owner.NewClaims(cluster.Snapshot, cluster.Prior)
		for _, claim := range cluster.List {
			if claim.Relation == owner.Own || claim.Relation == owner.Data {
				all.Add(claim.Resource, *claim)
			}
		}
		for _, one := range suspects {
			drift.ClaimLeftover(all, one.Resource, "")
		}
		decisions := decide.All(all, withoutDoubt(policy))
		left := lists.Where(suspects, func(one owner.Suspect) bool {
			return decisions.Goes(one.Resource) && !leadsElsewhere(decisions, one.Resource)
		})
		if len(left) == len(suspects) {
			return lists.Where(left, func(one owner.Suspect) bool { return !goesWithItsNetwork(decisions, one.Resource) })
		}
		suspects = left
	}
	return nil
}

// withoutDoubt makes a policy by which any claim of another cluster's wins, however weak.
func withoutDoubt(policy decide.Policy) decide.Policy {
	rival := policy.Rival
	policy.Rival = func(claim *owner.Claim) decide.Decision {
		weakest := *claim
		if claim.Why == "" { // Only a suspect has no proof.
			weakest.Doubt = owner.Remote
		}
		return rival(&weakest)
	}
	return policy
}

// leadsElsewhere is true of a router with a leg in a subnet that stays, even an empty one.
func leadsElsewhere(decisions *decide.Decisions, r *inventory.Resource) bool {
	g := decisions.Claims.Graph
	return r.Kind == inventory.Router && slices.ContainsFunc(g.Subjects(r, inventory.Uses, inventory.RouterInterface), func(iface *inventory.Resource) bool {
		return !lists.Every(g.Objects(iface, inventory.Uses, inventory.Subnet), decisions.Goes)
	})
}

func goesWithItsNetwork(decisions *decide.Decisions, r *inventory.Resource) bool {
	return slices.ContainsFunc(decisions.Claims.Objects(r, inventory.PartOf, inventory.Network), decisions.Goes)
}

// remnants describes some suspects, with the earlier remnants that could not be looked for.
func remnants(d *draft, s *owner.Snapshot, suspects []owner.Suspect, earlier []record.Remnant) []record.Remnant {
	all := lists.Where(earlier, func(remnant record.Remnant) bool { return s.Unknown(remnant.Kind) != nil })
	for _, one := range suspects {
		if i := slices.IndexFunc(earlier, func(remnant record.Remnant) bool { return remnant.Ref == one.Ref }); i >= 0 && one.Shallow {
			all = append(all, earlier[i]) // It has the size and the age, which this listing lacks.
			continue
		}
		all = append(all, record.Remnant{
			Ref: one.Ref, Name: one.Label(), Why: one.Why, Size: one.Size, Created: one.Created,
			Claim: decide.NewEntry(one.Resource, record.ActionKeep, "").Claim,
			Token: record.RemnantTokenPrefix + record.Digest(d.removal.ID, string(one.Kind), one.ID),
		})
	}
	slices.SortFunc(all, func(a, b record.Remnant) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	return all
}
