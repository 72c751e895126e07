package owner

import (
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// CSIClusterKey is the metadata in which Cinder's volume driver names its cluster.
const CSIClusterKey = "cinder.csi.openstack.org/cluster"

// IsClaimVolume reports whether a volume driver made r for a PersistentVolumeClaim.
func IsClaimVolume(r *inventory.Resource) bool {
	return r.Metadata[CSIClusterKey] != "" || namesItsClaim(r)
}

// namesItsClaim is IsClaimVolume without the cluster's name, which a copy of the volume may have too.
func namesItsClaim(r *inventory.Resource) bool {
	return r.Description == "Created by OpenStack Cinder CSI driver" || r.Metadata["csi.storage.k8s.io/pv/name"] != "" || r.Metadata["kubernetes.io/created-for/pv/name"] != "" ||
		r.Metadata[CSIClusterKey] != "" && strings.HasPrefix(r.Name, "pvc-")
}

// HoldsData reports whether r is users' data, whatever marker it carries. Of the kinds that
// may be, only a volume can be a machine's own disk. Volume drivers copy the cluster's marker onto theirs.
func HoldsData(r *inventory.Resource) bool {
	if r.Kind == inventory.StackResource {
		return mayStoreData(r.Status)
	}
	return r.Kind.Traits().Data && (r.Kind != inventory.Volume || IsClaimVolume(r))
}

// doubtVolumes is for a maker whose marker people give their own volumes too. It spares those that are surely the maker's.
func (c *Claims) doubtVolumes(byMaker func(*inventory.Resource) bool) {
	for _, volume := range c.Owned(inventory.Volume) {
		c.On(volume).userDisk = !byMaker(volume) || c.mayBeCopy(volume)
	}
}

// mayBeCopy reports whether a detached volume has the name of an older or attached one. A teardown takes
// that one, so what an earlier plan kept counts too.
func (c *Claims) mayBeCopy(volume *inventory.Resource) bool {
	return !volume.OnServer() && (c.Prior.Actions[volume.Ref] == record.ActionKeep ||
		slices.ContainsFunc(c.Named(inventory.Volume, volume.Name), func(other *inventory.Resource) bool {
			return other != volume && (other.OnServer() || !other.Created.After(volume.Created))
		}))
}

// copiedByHand returns the evidence if a detached volume's metadata is that of a claim or an etcd member whose volume has another name.
func copiedByHand(r *inventory.Resource) string {
	if r.Kind != inventory.Volume || r.OnServer() {
		return ""
	}
	if original := r.Metadata["csi.storage.k8s.io/pv/name"]; original != "" && original != r.Name {
		return "it is a copy of " + original
	}
	for key := range r.Metadata {
		if strings.HasPrefix(key, etcdMemberKey) && !isEtcdVolume(r, r.Metadata[KopsClusterKey]) {
			return "it is a copy of an etcd member's volume"
		}
	}
	return ""
}

// tellDataFromDisks sorts what is claimed already.
func tellDataFromDisks(c *Claims, _ spec.ClusterSpec) {
	for _, claim := range c.List {
		// Once a teardown has taken a server, only its record says that the volume was a boot disk.
		boots := len(c.Subjects(claim.Resource, inventory.BootsFrom, inventory.Server)) > 0 || c.Prior.underway[claim.Ref] && !claim.OnServer()
		if claim.Relation == Own && (HoldsData(claim.Resource) || claim.userDisk && !boots) {
			claim.Relation, claim.Provisioned = Data, false
		}
	}
}

// retainImageData keeps the snapshots in which Nova stores the image of a server that boots from a volume.
func retainImageData(c *Claims, _ spec.ClusterSpec) {
	for _, snapshot := range c.stores(inventory.Snapshot) {
		if image, forImage := strings.CutPrefix(snapshot.Name, "snapshot for "); forImage {
			claim := c.On(snapshot)
			claim.Relation, claim.Why = Retained, claim.Why+", but holds the data of image "+image
		}
	}
}

// claimStorage claims the servers' and the volume driver's volumes.
func claimStorage(c *Claims, cluster spec.ClusterSpec) {
	claimAttached := func(volume *inventory.Resource, why string, server *inventory.Resource) {
		c.Add(volume, c.through(Data, why+server.Describe(), server).unless(onLoan(c, volume)))
	}
	for _, server := range c.Owned(inventory.Server) {
		for _, volume := range c.Objects(server, inventory.BootsFrom, inventory.Volume) {
			claim := c.through(Own, "is the root volume of "+server.Describe(), server)
			if !madeAround(volume.Created, server.Created) {
				claim = claim.unless(c.muchOlder(volume))
			}
			c.Add(volume, claim)
		}
		for _, volume := range c.Objects(server, inventory.Uses, inventory.Volume) {
			claimAttached(volume, "is a data volume attached to ", server)
		}
		for _, attachment := range c.Objects(server, inventory.Uses, inventory.Attachment) {
			for _, volume := range c.Objects(attachment, inventory.Uses, inventory.Volume) {
				claimAttached(volume, "is a data volume that is held for ", server)
			}
		}
	}
	for _, name := range c.ownNames() {
		byDriver := driverClaim(c, cluster, name)
		for _, r := range inventory.Only(c.Marked(CSIClusterKey+"="+name), inventory.Volume, inventory.Snapshot) {
			// One that is attached elsewhere has moved to another cluster.
			if !r.OnServer() {
				c.Add(r, byDriver(r))
			}
		}
	}
	for _, volume := range c.List {
		if volume.Kind == inventory.Volume && (volume.Relation == Own || volume.Relation == Data) {
			for _, snapshot := range c.Subjects(volume.Resource, inventory.Uses, inventory.Snapshot) {
				// A volume that stays gets no mark, so its snapshots need their own.
				c.Add(snapshot, Claim{Relation: Data, Why: "is a snapshot of " + volume.Describe(), Anchors: volume.Anchors, Mark: volume.Mark})
			}
		}
	}
}

// driverClaim returns what makes the claim on data that only bears one of the cluster's names. Drivers' settings get
// copied from cluster to cluster, and a cluster that is built again has the name of the one whose data was kept.
func driverClaim(c *Claims, cluster spec.ClusterSpec, name string) func(*inventory.Resource) Claim {
	claim, shared := Claim{Relation: Data, Why: "was made by the cluster's volume driver"}, c.othersUseDriverName(name)
	return func(r *inventory.Resource) Claim {
		switch {
		case shared:
			return claim.unless("another's server has a volume under that name too")
		case cluster.DeletesData():
			return claim.unless(c.notMadeForIt(r))
		}
		return claim
	}
}

func (c *Claims) othersUseDriverName(name string) bool {
	return slices.ContainsFunc(c.Marked(CSIClusterKey+"="+name), func(r *inventory.Resource) bool {
		return !lists.Every(c.Subjects(r, inventory.Uses, inventory.Server), c.Owns)
	})
}
