// Package decide applies rules 3 and 4 of docs/safety.md to a cluster's claims:
// each resource goes, unless a rule keeps it or something that stays needs it.
package decide

import (
	"cmp"
	"slices"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
)

// Reason is why a claimed resource stays. Of several, the first in this list counts.
type Reason int

// The reasons.
const (
	None        Reason = iota // it goes
	Keepsake                  // for good, by rule 4 or because it is not the cluster's own
	Shared                    // for good, because a declared cluster claims it too
	Stuck                     // until a person frees it
	UsedByOther               // until that other has left
)

// Decision is what becomes of a claimed resource. The zero value deletes it.
type Decision struct {
	Keep Reason
	// Why explains Keep in the report, and By names what is at the bottom of it, such as a stranger's server.
	Why, By string
}

// Stays reports whether the resource is not deleted.
func (d Decision) Stays() bool { return d.Keep != None }

// Policy is what a removal must leave, whoever owns it.
type Policy struct {
	DeleteData    bool
	KeepAddresses bool
	// Keep is the IDs, names and addresses on keep lists.
	Keep []string
	// Rival, if set, decides on what another cluster claims as well.
	Rival func(*owner.Claim) Decision
	// Waived is the keepsakes that a token lets the provisioner's own delete take.
	Waived map[inventory.Ref]bool
}

// isAnothers reports whether a resource is not the cluster's at all, given the claim on it, which may be nil.
func isAnothers(claim *owner.Claim) bool {
	return claim == nil || claim.Relation == owner.Borrowed || claim.Relation == owner.Disputed
}

// Decisions has one for each of a cluster's claims on one side.
type Decisions struct {
	Claims *owner.Claims
	Policy Policy
	byRef  map[inventory.Ref]Decision
}

// All decides first what stays for its own sake, and then all that this needs.
func All(claims *owner.Claims, policy Policy) *Decisions {
	d := &Decisions{Claims: claims, Policy: policy, byRef: make(map[inventory.Ref]Decision, len(claims.List))}
	for _, claim := range claims.List {
		d.byRef[claim.Ref] = forItself(claim, policy)
	}
	for changed := true; changed; {
		changed = false
		for _, claim := range claims.List {
			if d.Goes(claim.Resource) {
				d.byRef[claim.Ref] = d.forOthers(claim)
				changed = changed || !d.Goes(claim.Resource)
			}
		}
	}
	return d
}

// For returns the decision on a claimed resource.
func (d *Decisions) For(r *inventory.Resource) Decision { return d.byRef[r.Ref] }

// Overrule sets the decision on resources, for a cause that lies outside these claims.
func (d *Decisions) Overrule(decision Decision, resources ...*inventory.Resource) {
	for _, r := range resources {
		d.byRef[r.Ref] = decision
		d.Overrule(decision, d.Claims.Where(func(claim *owner.Claim) bool { return claim.StaysWith == r && d.Goes(claim.Resource) })...)
	}
}

// Goes reports whether r is deleted. What is not claimed stays.
func (d *Decisions) Goes(r *inventory.Resource) bool {
	if r.Foreign {
		// Octavia keeps a load balancer's inner ports in a project of its own.
		return slices.ContainsFunc(d.Claims.Objects(r, inventory.PartOf, inventory.LoadBalancer), d.Goes)
	}
	decision, claimed := d.byRef[r.Ref]
	return claimed && !decision.Stays()
}

// Going returns all that is deleted.
func (d *Decisions) Going() []*inventory.Resource {
	return d.Claims.Where(func(claim *owner.Claim) bool { return d.Goes(claim.Resource) })
}

const dataStays = "data stays, unless volumes is delete"

// forItself decides on a claim without a look at what needs it.
func forItself(claim *owner.Claim, policy Policy) Decision {
	kept := func(why string) Decision { return Decision{Keepsake, why, claim.Describe()} }
	if policy.Rival != nil {
		if decision := policy.Rival(claim); decision.Stays() {
			return decision
		}
	}
	switch {
	case claim.Relation != owner.Own && claim.Relation != owner.Data && !policy.Waived[claim.Ref]:
		return kept("")
	case claim.Phase == inventory.SignedIn:
		return kept("unmoor signs in with it")
	case claim.Phase == inventory.Locked && claim.Kind.Traits().Data:
		// Such as a volume that is being transferred, which is no matter if it is to stay.
		if claim.Relation == owner.Data && !policy.DeleteData {
			return kept(dataStays)
		}
		return Decision{Stuck, "it cannot be deleted while it is " + claim.Status, claim.Describe() + " is " + claim.Status}
	case claim.Phase == inventory.Locked:
		return Decision{Stuck, "it is locked: unlock it", claim.Describe() + " is locked"}
	case claim.Phase == inventory.SoftDeleted:
		return Decision{Stuck, "it is only soft-deleted: force its deletion, or wait until the cloud reclaims it", claim.Describe() + " is only soft-deleted"}
	case policy.Waived[claim.Ref]:
		return Decision{}
	case policy.Lists(claim.Resource):
		return kept("it is listed under keep")
	case claim.MarkedToKeep():
		return kept("it carries a keep marker")
	case claim.Relation == owner.Data && claim.Kind == inventory.StackResource:
		return kept("its type may store data")
	case claim.Relation == owner.Data && !policy.DeleteData:
		return kept(dataStays)
	case claim.Kind == inventory.FloatingIP && policy.KeepAddresses:
		return kept("floatingIPs is keep")
	case claim.Kind == inventory.SecurityGroup && claim.Name == "default":
		return kept("it is the project's default group")
	case claim.Status == "error_deleting":
		// Cinder and Manila refuse a second delete.
		return Decision{Stuck, "its deletion failed: have an administrator reset its state", claim.Describe() + " is in error_deleting"}
	case claim.Status == "error_backing-up":
		return Decision{Stuck, "its backup failed: have an administrator reset its state", claim.Describe() + " is in error_backing-up"}
	}
	return Decision{}
}

// Obstacles sorts what a provisioner's own delete must not take: the keepsakes,
// which a token can give up, and the first of the rest, which nothing can.
func (d *Decisions) Obstacles(takes []*inventory.Resource) (keepsakes []*inventory.Resource, other Decision) {
	for _, r := range takes {
		switch claim, decision := d.Claims.On(r), d.For(r); {
		case isAnothers(claim) || decision.Keep == Shared:
			by := cmp.Or(decision.By, d.nameStranger(r))
			other = cmp.Or(other, Decision{UsedByOther, "its delete would take " + r.Describe() + ", which others need", by})
		case decision.Keep == Keepsake:
			keepsakes = append(keepsakes, r)
		case decision.Stays():
			other = cmp.Or(other, Decision{decision.Keep, "its delete would take " + r.Describe() + ", which must stay for now", decision.By})
		}
	}
	return keepsakes, other
}
