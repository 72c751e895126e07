package plan

import (
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/spec"
)

// priorOf is the removal's record, with what the hub and Git add to the markers of Cluster API's provider.
func (p *Planner) priorOf(d *draft) owner.Prior {
	prior := owner.PriorOf(d.removal)
	prior.KeptBefore = p.keptBefore
	prior.DiskOf = func(id string) string {
		for _, name := range p.disks[id] {
			if name != d.removal.Cluster {
				return name
			}
		}
		return ""
	}
	if !owner.IsCAPO(d.spec()) {
		return prior
	}
	if hub := onHub(d.snapshots, d.spec()); hub != nil {
		prior.Machines = owner.MachineServers(hub)
	}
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

// onHub returns a cluster's objects of Cluster API, or nil if its hub has not been listed.
func onHub(snapshots owner.Snapshots, cluster spec.ClusterSpec) *owner.Claims {
	address, has := owner.CAPISide.Address(cluster)
	if !has || !snapshots[address].Listed() {
		return nil
	}
	return owner.InCAPI(snapshots[address], *cluster.Hub.CAPI, owner.Prior{})
}
