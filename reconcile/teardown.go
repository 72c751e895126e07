package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"cmp"
	"fmt"
	"slices"

	"unmoor.dev/unmoor/inventory"
)

// planCluster plans the removal of a whole cluster.
func (d *draft) planCluster() {
	if git := d.target.git; git != nil && git.Successor != "" {
		d.closeAsRename(git.Successor)
		return
	}
	if !d.whole(sides...) {
		return
	}
	estates := d.estates()
	var roots []*inventory.Resource
	alive := false
	for _, e := range estates {
		if e != nil {
			roots, alive = append(roots, e.roots()...), alive || len(e.claims) > 0
			d.checkRivals(e)
		}
	}
	switch {
	case d.record.State.Closed() || len(d.problems) > 0:
		d.pictured = false
		return
	case !alive && d.predatesRecords():
		d.close(Deleted, "It was removed before unmoor kept a record, and nothing of it is left.")
		return
	}
	d.checkRoots(roots)
	if d.record.Finding == nil {
		d.holdForGit()
	}
	d.planTeardown(estates[cloudSide], estates[ocmSide], estates[capiSide])
	d.holdIfRecreated()
}

func (d *draft) predatesRecords() bool {
	return !d.target.known && d.record.Memory.Noticed.IsZero() && d.record.Finding == nil && d.now.Sub(d.record.Commit.Date) > capWindow
}

// estates attributes each side that the cluster has; the others are nil.
func (d *draft) estates() [3]*estate {
	var estates [3]*estate
	past := pastOf(d.record)
	for _, s := range sides {
		if address, ok := s.address(d.target.spec()); ok {
			estates[s] = s.attribute(d.world[address], d.target.spec(), past)
		}
	}
	return estates
}

// planTeardown puts the three sides in order. Any of them may be nil.
func (d *draft) planTeardown(cloud, ocm, capi *estate) {
	var descent descent
	if capi != nil {
		descent = d.planDescent(capi)
	}
	machines := descent.steps
	machinesRemain := capi != nil && capi.alive()
	if cloud != nil {
		d.rememberAddresses(cloud)
		machines = append(machines, d.planCloud(cloud, &descent)...)
		machinesRemain = machinesRemain || len(cloud.owned(inventory.Server, inventory.Stack, inventory.MagnumCluster)) > 0
	}
	if capi != nil {
		d.entries = append(d.entries, descent.entries()...)
		d.holdIfLingering(descent, machines)
		if descent.blocked.cause != goes {
			machines = nil
		}
	}
	if ocm == nil {
		d.steps = machines
		return
	}
	detach := d.planDetach(ocm, cloud != nil || capi != nil, machinesLost(capi))
	if detach.machinesFirst {
		if machinesRemain {
			postpone(detach.steps)
			if len(machines) == 0 && len(detach.steps) > 0 && len(d.strangers) == 0 {
				d.stuck = append(d.stuck, "the hub's objects wait until every machine has gone")
			}
		}
		d.steps = slices.Concat(machines, detach.steps)
	} else {
		d.steps = staged(detach.steps, machines)
	}
	d.steps = staged(d.steps, d.planNamespace(ocm, capi))
}

// planCloud plans the provisioner's own delete and the sweep.
func (d *draft) planCloud(e *estate, descent *descent) []*Step {
	policy := d.policy(e.picture)
	policy.keep = append(policy.keep, descent.suppliedAddresses...)
	managers := e.managers
	if descent.lead != nil {
		provided := manager{Resource: descent.lead.Target}
		for _, c := range e.claims {
			supplied := keepPolicy{keep: descent.suppliedAddresses}.lists(c.Resource)
			if c.provided && !supplied || c.Kind == inventory.RouterInterface {
				provided.takes = append(provided.takes, c.Resource)
			}
		}
		managers = []manager{provided}
	}
	v := d.judgeWithManagers(e, policy, managers)

	var deletes []ownDelete
	for _, m := range managers {
		_, obstacle := v.obstacles(m.takes)
		switch {
		case descent.lead != nil:
			if descent.lead.Verb != Await {
				descent.blocked = cmp.Or(descent.blocked, obstacle)
			}
			deletes = append(deletes, ownDelete{step: descent.lead, takes: m.takes, retries: true})
		case obstacle.cause != goes && m.Phase != inventory.Deleting:
			for _, r := range append(only(m.takes, inventory.Stack, inventory.NodeGroup), m.Resource) {
				v.fates[r.Ref] = obstacle
			}
		case v.going(m.Resource):
			deletes = append(deletes, ownDelete{step: newStep(e.picture, inventory.Delete, m.Resource), takes: m.takes})
		}
	}
	if descent.blocked.cause != goes {
		// Its controllers would make again whatever was taken from a Cluster that stays.
		for _, c := range where(e.claims, func(c *claim) bool { return v.going(c.Resource) }) {
			v.fates[c.Ref] = fate{descent.blocked.cause, "the Cluster API Cluster cannot go yet", descent.blocked.by}
		}
	}
	s := d.sweep(v, deletes)
	// The lead may end before other descendants do.
	postpone(where(s.steps, func(step *Step) bool { return slices.Contains(step.After, descent.lead) }))
	for _, own := range deletes {
		if own.step != descent.lead {
			s.steps = append(s.steps, own.step)
		}
	}
	return s.steps
}

// judgeWithManagers holds the removal if a manager's delete would take a keepsake.
func (d *draft) judgeWithManagers(e *estate, policy keepPolicy, managers []manager) *verdict {
	v := judge(e, policy)
	var names []string
	policy.waived = map[inventory.Ref]bool{}
	for _, m := range managers {
		if _, claimed := v.fates[m.Ref]; claimed && !v.going(m.Resource) || m.Phase == inventory.Deleting {
			continue
		}
		keepsakes, _ := v.obstacles(m.takes)
		for _, r := range keepsakes {
			names, policy.waived[r.Ref] = append(names, describe(r)), true
		}
	}
	if len(names) == 0 {
		return v
	}
	reason := fmt.Sprintf("The provisioner's own delete would take %s, which unmoor would keep. Approving gives them up.", some(sortedSet(names)))
	if d.hold(HoldKeepsake, reason) {
		return judge(e, policy)
	}
	return v
}

// sweep orders a verdict's steps and files its entries.
func (d *draft) sweep(v *verdict, deletes []ownDelete) *sweep {
	s := newSweep(v, deletes)
	d.entries = append(d.entries, s.entries()...)
	d.note(v)
	for _, c := range v.claims {
		if c.Shallow && v.going(c.Resource) {
			d.problems = append(d.problems, "the contents of "+describe(c.Resource)+" could not be read")
		}
	}
	return s
}
