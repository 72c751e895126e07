package plan

import (
	"fmt"
	"slices"

	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/decide"
	"unmoor.dev/unmoor/reconcile/record"
)

// holdIfKeepMisses holds a removal while an entry of its keep list names nothing, is the cluster's name, or names none of its data
// while it is part of the name of data that goes. The claims on a hub may be nil.
func holdIfKeepMisses(d *draft, cloud *owner.Claims, onHubs ...*owner.Claims) {
	if d.removal.Begun() || len(d.spec().OpenStack.Keep) == 0 {
		return
	}
	changes := toChange(d)
	if len(changes) == 0 {
		return
	}
	var all []*inventory.Resource
	for _, side := range append(onHubs, cloud) {
		if side != nil {
			all = append(all, side.All()...)
		}
	}
	going := map[inventory.Ref]bool{}
	for _, entry := range changes {
		going[entry.Ref] = true
	}
	stores := cloud.Where(func(claim *owner.Claim) bool { return claim.Kind.Traits().Data })
	data := cloud.Where(func(claim *owner.Claim) bool { return claim.Relation == owner.Data && going[claim.Ref] })
	var missing, faults []string
	for _, entry := range d.spec().OpenStack.Keep {
		var fault string
		switch {
		case entry == d.removal.Cluster && hasServers(cloud):
			fault = "keeps only what is called so, and not the cluster"
		case decide.NamesNothing(entry, all):
			fault = "names nothing"
		case slices.ContainsFunc(data, func(r *inventory.Resource) bool { return decide.Hints(entry, r) }) && decide.NamesNothing(entry, stores):
			fault = "is only a part of the name of data that would go"
		default:
			continue
		}
		missing, faults = append(missing, entry), append(faults, entry+", which "+fault)
	}
	if len(missing) > 0 {
		d.hold(record.HoldKeepsake, fmt.Sprintf("Its keep list has %s, so the plan may delete what it meant. Declare it again with that mended. Approving deletes all that the plan shows.",
			words.Some(faults)), missing...)
	}
}
