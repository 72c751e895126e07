package plan

import (
	"fmt"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/decide"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// This file holds a declaration that what is live contradicts, as a copied or mistyped line does.

// holdIfSidesDiffer holds a declaration whose hub object is plainly another cluster's than the one that it names in the cloud.
func holdIfSidesDiffer(p *Planner, d *draft, claims owner.BySide) {
	cloud, ocm := claims[owner.CloudSide], claims[owner.OCMSide]
	if cloud == nil {
		return
	}
	if named := (spec.ClusterSpec{OpenStack: d.spec().OpenStack}); owner.IsCAPO(named) && owner.CAPOIDOf(named).Full != owner.CAPOIDOf(d.spec()).Full &&
		!lists.Every(owner.InCloud(cloud.Snapshot, named, owner.Prior{}).Owned(inventory.Server), cloud.Owns) {
		d.hold(record.HoldRoot, fmt.Sprintf("Its id names the live cluster %s, and hub.capi names another. Approving deletes the one of hub.capi.", named.OpenStack.ID), "id")
	}
	if ocm == nil || !ocm.Alive() || d.removal.Begun() || owner.KnownAt(ocm, owner.APIHosts(cloud, d.spec())) {
		return
	}
	managed := d.spec().Hub.ManagedCluster
	namedSo := func(name string) bool { return strings.HasPrefix(name+".", managed+".") }
	if i := slices.IndexFunc(p.declared.Clusters, func(c *owner.Cluster) bool { return namedSo(c.Name) && !owner.OCMSide.In(c.Spec) }); i >= 0 && !namedSo(d.spec().OpenStack.ID) && !namedSo(d.removal.Cluster) {
		d.hold(record.HoldRoot, fmt.Sprintf("Its ManagedCluster has the name of cluster %s. Declare it there. Approving detaches it.", p.declared.Clusters[i].Name), "name")
	}
	for _, at := range p.declared.In(cloud.Snapshot.Identity) {
		if theirs := p.declared.On(cloud.Snapshot).Claims(at.Cluster.Name, owner.CloudSide); theirs != nil && owner.KnownAt(ocm, owner.APIHosts(theirs, at.Cluster.Spec)) {
			d.hold(record.HoldRoot, fmt.Sprintf("Its ManagedCluster has the API address of cluster %s. Declare it there. Approving detaches it.", at.Cluster.Name), "api")
			return
		}
	}
}

// holdIfKeepMisses holds a removal while an entry of its keep list names nothing. The claims on a hub may be nil.
func holdIfKeepMisses(d *draft, cloud *owner.Claims, onHubs ...*owner.Claims) {
	if d.removal.Begun() || len(toChange(d)) == 0 {
		return
	}
	missing := lists.Where(d.spec().OpenStack.Keep, func(entry string) bool {
		return !slices.ContainsFunc(append(onHubs, cloud), func(side *owner.Claims) bool {
			return side != nil && slices.ContainsFunc(side.All(), decide.Policy{Keep: []string{entry}}.Lists)
		})
	})
	if len(missing) > 0 {
		d.hold(record.HoldKeepsake, fmt.Sprintf("Its keep list has %s, which names nothing, so the plan may delete what it meant. Declare it again with that mended. Approving deletes all that the plan shows.",
			words.Some(missing)), missing...)
	}
}
