package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"context"
	"errors"
	"fmt"
	"time"

	"unmoor.dev/unmoor/inventory"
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
	Address Address
	Err     error
	Gaps    []string
}

// Mismatch is a part of a declaration that matches nothing live.
type Mismatch struct {
	Declaration spec.Declaration
	Reason      string
}

// Examine reads every system that the declarations name, and looks for each cluster. It changes nothing.
func Examine(ctx context.Context, connector Connector, declared []spec.Declaration) Examination {
	sv := newSurvey(connector, time.Now)
	defer sv.close()
	var addresses []Address
	for _, d := range declared {
		addresses = append(addresses, everyAddress(d.Cluster.Spec)...)
	}
	sv.connect(ctx, addresses)
	addresses = sortedAddresses(sv.sites)
	sv.listWhole(ctx, addresses, func(*picture) []*inventory.Resource { return nil })
	w := sv.world()

	var x Examination
	for _, address := range addresses {
		p := w[address]
		system := Examined{Address: address, Err: p.err}
		if p.listed() {
			system.Gaps = p.gaps(where(p.UnknownKinds(), func(kind inventory.Kind) bool {
				return kind != inventory.Secret || !errors.Is(p.Unknown(kind), inventory.ErrForbidden)
			}))
		}
		x.Systems = append(x.Systems, system)
	}
	for _, d := range declared {
		reasons, seen := mismatches(w, d.Cluster.Spec)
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
func mismatches(w world, c spec.ClusterSpec) (reasons []string, seen bool) {
	seen = true
	for _, s := range sides {
		address, has := s.address(c)
		if !has {
			continue
		}
		p := w[address]
		if len(p.gaps(s.rootKinds(c))) > 0 {
			seen = false
			continue
		}
		switch e := s.attribute(p, c, past{}); {
		case s == ocmSide && len(e.roots()) == 0:
			reasons = append(reasons, fmt.Sprintf("%s has no ManagedCluster %s. Check hub.context and hub.managedCluster.", capitalised(address.String()), c.Hub.ManagedCluster))
		case s == capiSide && len(e.roots()) == 0:
			reasons = append(reasons, fmt.Sprintf("%s has no Cluster %s/%s. Check hub.capi.", capitalised(address.String()), c.Hub.CAPI.Namespace, c.Hub.CAPI.Name))
		case s == cloudSide && !e.alive():
			reasons = append(reasons, fmt.Sprintf("Nothing in %s has the markers of the %s cluster %s. Check openstack's cloud, region, provisioner and id or tags; unmoor import shows what runs there.",
				address, c.OpenStack.Provisioner, c.OpenStack.ID))
		case s == cloudSide:
			for _, node := range c.Nodes {
				if len(p.Named(inventory.Server, node.Name)) == 0 {
					reasons = append(reasons, fmt.Sprintf("No server in %s is called %s. Check nodes.", address, node.Name))
				}
			}
		}
	}
	return reasons, seen
}
