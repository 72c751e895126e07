package adopt

import (
	"context"
	"fmt"
	"time"

	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/live"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// Examination is what the systems that a fleet names show to these credentials.
type Examination struct {
	Systems []Examined
	// Matched counts the declarations of which every part was found.
	Matched    int
	Mismatches []Mismatch
}

// Examined is one system. Err is set if it was not reached, and Gaps says which listings failed.
type Examined struct {
	Address record.Address
	Err     error
	Gaps    []string
}

// Mismatch is a part of a declaration that matches nothing live.
type Mismatch struct {
	Declaration spec.Declaration
	Reason      string
}

// Examine reads every system that the declarations name, and looks for each cluster. It changes nothing.
func Examine(ctx context.Context, connector live.Connector, declared []spec.Declaration) Examination {
	systems := live.NewSystems(connector, time.Now)
	defer systems.Close()
	var addresses []record.Address
	for _, d := range declared {
		addresses = append(addresses, owner.EveryAddress(d.Cluster.Spec)...)
	}
	systems.Connect(ctx, addresses)
	addresses = systems.Snapshots().Addresses()
	systems.List(ctx, addresses, func(*owner.Snapshot) []*inventory.Resource { return nil })
	snapshots := systems.Snapshots()

	var x Examination
	for _, address := range addresses {
		snapshot := snapshots[address]
		system := Examined{Address: address, Err: snapshot.Err}
		if snapshot.Listed() {
			system.Gaps = snapshot.Gaps(snapshot.UnknownKinds())
		}
		x.Systems = append(x.Systems, system)
	}
	for _, d := range declared {
		reasons, seen := mismatches(snapshots, d.Cluster.Spec)
		for _, reason := range reasons {
			x.Mismatches = append(x.Mismatches, Mismatch{d, reason})
		}
		if seen && len(reasons) == 0 {
			x.Matched++
		}
	}
	return x
}

// mismatches says which parts of a cluster are not there, and whether all could be looked for.
func mismatches(snapshots owner.Snapshots, c spec.ClusterSpec) (reasons []string, seen bool) {
	seen = true
	for _, s := range owner.Sides {
		address, has := s.Address(c)
		if !has {
			continue
		}
		snapshot := snapshots[address]
		if len(snapshot.Gaps(s.RootNeeds(c))) > 0 {
			seen = false
			continue
		}
		switch claims := s.Claims(snapshot, c, owner.Prior{}); {
		case s == owner.OCMSide && len(claims.Roots()) == 0:
			reasons = append(reasons, fmt.Sprintf("%s has no ManagedCluster %s. Check hub.context and hub.managedCluster.", words.Capitalise(address.String()), c.Hub.ManagedCluster))
		case s == owner.CAPISide && len(claims.Roots()) == 0:
			reasons = append(reasons, fmt.Sprintf("%s has no Cluster %s/%s. Check hub.capi.", words.Capitalise(address.String()), c.Hub.CAPI.Namespace, c.Hub.CAPI.Name))
		case s == owner.CloudSide && !claims.Alive():
			reasons = append(reasons, fmt.Sprintf("Nothing in %s has the markers of the %s cluster %s. Check openstack's cloud, region, provisioner and id or tags; unmoor import shows what runs there.",
				address, c.OpenStack.Provisioner, c.OpenStack.ID))
		case s == owner.CloudSide:
			for _, node := range c.Nodes {
				if len(snapshot.Named(inventory.Server, node.Name)) == 0 {
					reasons = append(reasons, fmt.Sprintf("No server in %s is called %s. Check nodes.", address, node.Name))
				}
			}
		}
	}
	return reasons, seen
}
