package plan

import (
	"cmp"
	"slices"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/record"
)

// planCluster plans the removal of a whole cluster.
func planCluster(p *Planner, d *draft) {
	if successor := d.target.successor(); successor != "" {
		closeAsRename(d, successor)
		return
	}
	if !requireCompleteListings(d, p.groups(), owner.Sides...) {
		return
	}
	var claims owner.BySide
	var roots, own []*inventory.Resource
	found, prior := false, p.priorOf(d)
	for _, side := range owner.Sides {
		if address, has := side.Address(d.spec()); has {
			claims[side] = side.Claims(d.snapshots[address], d.spec(), prior)
			roots, found = append(roots, claims[side].Roots()...), found || len(claims[side].List) > 0
			own = append(own, claims[side].Where(func(claim *owner.Claim) bool { return claim.Relation == owner.Own || claim.Relation == owner.Data })...)
			checkRename(d, claims[side], p.declared)
			checkReleased(d, claims[side], p.released)
			checkDropped(d, claims[side], p.dropped)
			checkTwins(d, claims[side], p.removed)
		}
	}
	checkOtherHalf(p, d, claims[owner.CAPISide])
	d.missedRoots = append(missedRoots(d.removal, claims), missedServers(p, d, claims[owner.CloudSide])...)
	switch {
	case d.removal.State.Closed() || len(d.problems) > 0:
		d.complete = false
		return
	case !found && predatesRecords(d):
		d.setState(record.Deleted, "It was removed before unmoor kept a record, and nothing of it is left.")
		return
	}
	d.neverFound = neverFound(d.removal, claims)
	d.lookalike = cmp.Or(lookalikeServer(p, d, claims[owner.CloudSide]), lookalikeOnHub(p, d, claims[owner.OCMSide]))
	checkRoots(d, roots, own)
	checkHandedOver(p, d, roots)
	holdIfShared(d)
	if d.removal.Kind() == record.OfCluster {
		holdForGit(p, d)
		holdIfTakenOver(p, d, roots)
		holdIfWantedOnHub(p, d)
		holdIfClusterLives(p, d, claims[owner.CloudSide])
		holdIfMachinesMissed(d, claims)
		holdIfIDDiffers(d, claims[owner.CloudSide])
		holdIfNameDiffers(p, d, claims[owner.CloudSide])
		holdIfMachinesElsewhere(d, claims[owner.CloudSide], claims[owner.CAPISide])
		holdIfOnlyNamed(d, claims[owner.CloudSide])
		holdIfManagedForAnother(p, d, claims)
		holdIfHubNameDiffers(p, d, claims[owner.OCMSide], claims[owner.CAPISide])
	}
	holdIfHubNeedsIt(d, claims[owner.CloudSide])
	holdIfStillManaged(p, d, claims[owner.CloudSide])
	planTeardown(p, d, claims)
	holdIfServersKept(p, d, claims[owner.CloudSide])
	holdIfNodeReleased(p, d, claims[owner.CloudSide])
	holdIfRecreated(d)
}

// neverRegistered reports whether a cluster declares only a ManagedCluster, and no pass has found anything of that.
func neverRegistered(d *draft) bool {
	return d.removal.Kind() == record.OfCluster && !hasMachines(d.spec()) && len(d.removal.Placement.Roots)+len(d.removal.Resources) == 0
}

// neverFound reports whether a cluster has machines declared, and neither this pass nor an earlier one has found anything of them.
func neverFound(r record.Removal, claims owner.BySide) bool {
	cloud, capi := claims[owner.CloudSide], claims[owner.CAPISide]
	ofMachines := func(ref inventory.Ref) bool {
		return record.SystemOf(ref.Kind) == record.CloudSystem || ref.Kind == inventory.CAPICluster || ref.Kind == inventory.CAPIObject
	}
	hasSome := func(c *owner.Claims) bool {
		return c != nil && slices.ContainsFunc(c.List, func(claim *owner.Claim) bool { return claim.Relation != owner.Disputed })
	}
	return r.Kind() == record.OfCluster && (cloud != nil || capi != nil) && !hasSome(cloud) && !hasSome(capi) && !slices.ContainsFunc(r.Placement.Roots, ofMachines) &&
		!slices.ContainsFunc(r.Resources, func(e record.Entry) bool { return ofMachines(e.Ref) && e.Action != record.ActionKeep })
}

// predatesRecords reports whether Git removed it long before any pass saw it.
func predatesRecords(d *draft) bool {
	return !d.target.known && d.removal.Memory.Noticed.IsZero() && d.removal.Kind() != record.OfFinding && d.now.Sub(d.removal.Commit.Date) > capWindow
}

// planTeardown puts the three sides in order: the detach from the hub, then the machines, then the
// namespace. If the agent will not answer, the machines go first.
func planTeardown(p *Planner, d *draft, claims owner.BySide) {
	cloud, ocm, capi := claims[owner.CloudSide], claims[owner.OCMSide], claims[owner.CAPISide]
	var deletion capiDeletion
	if capi != nil {
		deletion = planCAPI(d, capi, p.policy(d, capi.Snapshot))
	}
	machines := deletion.steps
	machinesRemain := capi != nil && capi.Alive()
	if cloud != nil {
		d.removal.Memory.Born, d.removal.Memory.Founded = cloud.Born(), cloud.Founded()
		d.removal.Memory.Lent = cloud.Lent(d.removal.Memory.Lent)
		rememberPortAddresses(d, cloud)
		spareKeptAddresses(d, cloud)
		holdIfBroad(p, d, cloud)
		machines = append(machines, planCloud(p, d, cloud, &deletion)...)
		holdIfKeepMisses(d, cloud, ocm, capi)
		listRemnants(p, d, cloud)
		machinesRemain = machinesRemain || hasServers(cloud)
	}
	if capi != nil && cloud == nil && hasLiveCluster(capi) {
		holdIfProviderTakesKeepsakes(p, d, capi, deletion.suppliedAddresses)
	}
	if capi != nil {
		d.entries = append(d.entries, deletion.entries()...)
		holdIfCAPIStalled(d, deletion, machines)
		machines = append(machines, nudges(d, deletion, machines)...)
		if deletion.blocked.Stays() {
			machines = nil
		}
	}
	if ocm == nil {
		d.steps = machines
		return
	}
	detach := planDetach(p, d, ocm, machinesOf(cloud, capi))
	if detach.machinesFirst {
		if machinesRemain {
			order.Postpone(detach.steps)
			if len(machines) == 0 && len(detach.steps) > 0 && len(d.blockers) == 0 {
				d.stuck = append(d.stuck, "the hub's objects wait until every machine has gone")
			}
		}
		d.steps = slices.Concat(machines, detach.steps)
	} else {
		d.steps = order.Staged(detach.steps, machines)
	}
	d.steps = order.Staged(d.steps, planNamespace(d, p.policy(d, ocm.Snapshot), ocm, capi))
}
