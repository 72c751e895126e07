package plan

import (
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/spec"
)

// priorOf is the removal's record, with what the hub and Git add to the markers of Cluster API's provider.
func (p *Planner) priorOf(d *draft) owner.Prior {
	prior := owner.PriorOf(d.removal)
	if !owner.IsCAPO(d.spec()) {
		return prior
	}
	prior.Machines = serversOnHub(d.snapshots, d.spec())
	here, _ := owner.CloudSide.Address(d.spec())
	add := func(other spec.ClusterSpec) {
		// A project that cannot be reached may be this one.
		address, _ := owner.CloudSide.Address(other)
		if identity := d.snapshots.Identity(address); owner.IsCAPO(other) && (identity == "" || identity == d.snapshots.Identity(here)) {
			prior.OtherCAPOs = append(prior.OtherCAPOs, owner.CAPOIDOf(other))
		}
	}
	for _, declared := range p.in.History.Declared {
		add(declared.Cluster.Spec)
	}
	for _, removed := range p.in.History.Removed {
		add(removed.Last.Cluster.Spec)
	}
	return prior
}

// serversOnHub returns the servers that a cluster's objects name, if its hub has been listed.
func serversOnHub(snapshots owner.Snapshots, cluster spec.ClusterSpec) []inventory.Ref {
	address, has := owner.CAPISide.Address(cluster)
	if !has || !snapshots[address].Listed() {
		return nil
	}
	return owner.MachineServers(owner.InCAPI(snapshots[address], *cluster.Hub.CAPI, owner.Prior{}))
}
