package plan

import (
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// This file lists the clusters whose claims a plan respects.

func declaredClusters(history *spec.History, ledger *record.Ledger, snapshots owner.Snapshots) []*owner.Cluster {
	return lists.Map(history.Declared, func(declaration spec.Declaration) *owner.Cluster {
		cluster := &owner.Cluster{Name: declaration.Name(), Spec: declaration.Cluster.Spec}
		if seen := ledger.Clusters[cluster.Name]; sameAddresses(seen.Declaration.Cluster.Spec, cluster.Spec) {
			cluster.Placement, cluster.Prior.Named = seen.Placement, seen.Named
		}
		if hub := onHub(snapshots, cluster.Spec); hub != nil {
			cluster.Prior.Machines = owner.MachineServers(hub)
			if len(hub.Owned(inventory.CAPIObject)) > 0 {
				cluster.Prior.Named = owner.NamedByObjects(hub)
			}
		}
		return cluster
	})
}

// namedOnHub returns what a cluster's objects of Cluster API name in its cloud, as far as the hub was listed.
func namedOnHub(snapshots owner.Snapshots, cluster spec.ClusterSpec) []string {
	if hub := onHub(snapshots, cluster); hub != nil {
		return owner.NamedByObjects(hub)
	}
	return nil
}

func sameAddresses(a, b spec.ClusterSpec) bool {
	return slices.Equal(owner.Addresses(a), owner.Addresses(b))
}

func neighbour(d spec.Declaration) *owner.Cluster {
	return &owner.Cluster{Name: d.Name() + " of " + d.Path, Spec: d.Cluster.Spec}
}

// releasedClusters returns those that were let go on purpose, and those that the repository's other fleets declare.
// It also has what a declared cluster was last found as, so that a mistyped id does not lay that open.
func releasedClusters(history *spec.History, ledger *record.Ledger, snapshots owner.Snapshots, declared *owner.Group) []*owner.Cluster {
	// Where each was last seen tells it from a namesake once its cloud's entry has gone.
	placements := map[string]record.Placement{}
	for _, removal := range ledger.Removals {
		if removal.State == record.Released {
			placements[removal.Cluster+" "+removal.Declaration.Since] = removal.Placement
		}
	}
	released := lists.Map(history.Neighbours, neighbour)
	add := func(declaration spec.Declaration) {
		if declaration.Cluster.Spec.OnRemove == spec.OnRemoveRelease {
			released = append(released, &owner.Cluster{Name: declaration.Name(), Spec: declaration.Cluster.Spec, Placement: placements[declaration.Name()+" "+declaration.Since]})
		}
	}
	for _, declaration := range history.Declared {
		earlier := ledger.Clusters[declaration.Name()]
		if former := formerSpec(earlier, declaration); former != nil {
			released = append(released, &owner.Cluster{Name: declaration.Name(), Spec: *former, Placement: earlier.Placement})
		}
	}
	inGit := map[string]bool{}
	for _, removal := range history.Removed {
		inGit[removal.Last.Name()] = true
		if removal.Successor == "" {
			add(removal.Last)
		}
	}
	for _, removal := range ledger.Removals {
		if removal.State == record.Released && removal.Memory.Rewritten && !inGit[removal.Cluster] && declared.Named(removal.Cluster) == nil {
			add(removal.Declaration)
		}
	}
	for _, cluster := range released {
		cluster.Prior.Named = namedOnHub(snapshots, cluster.Spec)
	}
	return released
}

// releasedNodes returns, for each cluster, the removals of its nodes that ended by onRemove: release.
func releasedNodes(ledger *record.Ledger) map[string][]record.Removal {
	nodes := map[string][]record.Removal{}
	for _, removal := range ledger.Removals {
		if removal.Node != nil && removal.State == record.Released {
			nodes[removal.Cluster] = append(nodes[removal.Cluster], removal)
		}
	}
	return nodes
}

// keptBefore returns the IDs of what the finished teardowns left on purpose.
func keptBefore(ledger *record.Ledger) map[string]bool {
	kept := map[string]bool{}
	for _, removal := range ledger.Removals {
		for _, id := range removal.Memory.Kept {
			kept[id] = kept[id] || removal.State == record.Deleted && removal.Kind() == record.OfCluster
		}
	}
	return kept
}

// removedGroup returns the whole clusters that those targets remove.
func (p *Planner) removedGroup(targets []*Target) *owner.Group {
	var clusters []*owner.Cluster
	for _, t := range targets {
		if t.Removal.Kind() != record.OfNode && !t.Cancelled() && len(owner.Addresses(t.spec())) > 0 && t.successor() == "" {
			prior := owner.PriorOf(t.Removal)
			if !t.Removal.Begun() { // Until then it may be cancelled, and need its next machine.
				prior.Named = p.named[t.Removal.ID]
			}
			clusters = append(clusters, &owner.Cluster{Name: t.Removal.Subject(), Spec: t.spec(), Prior: prior, Placement: t.Removal.Placement})
		}
	}
	return owner.NewGroup(p.in.Snapshots, clusters)
}

func disksOnRecord(declared []spec.Declaration, ledger *record.Ledger) map[string][]string {
	clusters := map[string][]string{}
	for _, declaration := range declared {
		for _, id := range ledger.Clusters[declaration.Name()].Disks {
			clusters[id] = append(clusters[id], declaration.Name())
		}
	}
	return clusters
}
