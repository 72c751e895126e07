package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"cmp"
	"fmt"
	"slices"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// checkRivals looks for a declared cluster that has one of the same roots.
func (d *draft) checkRivals(e *estate) {
	for _, c := range e.claims {
		for _, rival := range d.declared.on(e.picture).byRef[c.Ref] {
			switch {
			case rival.name == d.record.Cluster || rival.claim.tenure != made || c.tenure != made:
			case rival.unsure:
				d.problems = append(d.problems, fmt.Sprintf("%s may be cluster %s's, whose %s cannot be reached", describe(c.Resource), rival.name, e.address.Type))
				return
			case c.root:
				d.closeAsRename(rival.name)
				return
			}
		}
	}
}

func (d *draft) closeAsRename(successor string) {
	d.close(Released, fmt.Sprintf("A rename: %s declares the same infrastructure, so nothing is deleted.", successor))
	d.record.Resources = where(d.record.Resources, func(e Entry) bool { return e.Outcome == OutcomeDeleted })
}

// policy is what the removal must leave in one system.
func (d *draft) policy(p *picture) keepPolicy {
	c := d.target.spec()
	policy := keepPolicy{rival: func(own *claim) fate { return d.rival(p, own) }}
	for _, r := range d.rosters() {
		policy.keep = append(policy.keep, r.keptIn(p)...)
	}
	if cloud := c.OpenStack; cloud != nil {
		policy.keep = append(policy.keep, cloud.Keep...)
		policy.deleteData = cloud.Volumes == spec.Delete || c.OnRemove == spec.OnRemovePurge
		policy.keepAddresses = cloud.FloatingIPs == spec.Keep
	}
	return policy
}

// rival is the fate of something that another cluster claims too.
func (d *draft) rival(p *picture, own *claim) fate {
	self := cmp.Or(d.record.Cluster, d.record.Subject())
	for _, r := range []*roster{d.declared, d.released, d.resting} {
		for _, other := range r.on(p).byRef[own.Ref] {
			by := "cluster " + other.name
			sameTags := slices.ContainsFunc(other.claim.tags, func(tag string) bool { return slices.Contains(own.tags, tag) })
			switch {
			case other.name == self || own.tenure == borrowed && !sameTags:
			case other.claim.doubt > own.doubt:
			case own.tenure == made && (other.claim.tenure == borrowed || r == d.resting):
				return fate{stranger, by + " still needs it", by}
			default:
				return fate{shared, by + " claims it too", by}
			}
		}
		if own.Kind == inventory.KeyPair {
			if name := r.keyPairUser(p, own.Resource, self, d.target.spec()); name != "" {
				return fate{shared, "cluster " + name + " has a key pair of this name too", "cluster " + name}
			}
		}
	}
	return fate{}
}
