package owner

import (
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

const (
	shareClusterKey = "manila.csi.openstack.org/cluster"
	// shareDriverMark is the description that Manila's volume driver gives to its shares.
	shareDriverMark = "provisioned-by=manila.csi.openstack.org"
)

// claimShares claims what Manila's volume driver made, with its snapshots, and the ports of the cluster's share networks.
func claimShares(c *Claims, cluster spec.ClusterSpec) {
	for _, name := range c.ownNames() {
		for _, share := range inventory.Only(c.Marked(shareClusterKey+"="+name), inventory.Share) {
			c.Add(share, driverClaim(c, cluster, name)(share))
		}
	}
	for _, network := range c.Owned(inventory.ShareNetwork) {
		c.AddParts(network, Proved)
		for _, share := range c.Subjects(network, inventory.Uses, inventory.Share) {
			if share.Description == shareDriverMark && share.Metadata[shareClusterKey] == "" {
				c.Add(share, Claim{Relation: Data, Why: "was made by a volume driver, on the cluster's share network", Doubt: Circumstantial})
			}
		}
	}
	for _, share := range c.stores(inventory.Share) {
		for _, snapshot := range c.Subjects(share, inventory.Uses, inventory.ShareSnapshot) {
			c.Add(snapshot, Claim{Relation: Data, Why: "is a snapshot of " + share.Describe(), Doubt: c.On(share).Doubt})
		}
	}
}

// stores returns the cluster's resources of a kind, whether they count as its data or as its machines' own.
func (c *Claims) stores(kind inventory.Kind) []*inventory.Resource {
	return c.Where(func(claim *Claim) bool {
		return claim.Kind == kind && (claim.Relation == Own || claim.Relation == Data)
	})
}

// claimBackups claims the backups of the cluster's volumes, and those that its volume driver made.
func claimBackups(c *Claims, cluster spec.ClusterSpec) {
	for _, backup := range c.OfKind(inventory.Backup) {
		volume := c.Get(inventory.Ref{Kind: inventory.Volume, ID: backup.Parent})
		switch maker := backup.Metadata[CSIClusterKey]; {
		case slices.Contains(c.ownNames(), maker):
			c.Add(backup, driverClaim(c, cluster, maker)(backup))
		case maker != "" && maker != StockName: // The volume was another cluster's then.
		case volume != nil && c.On(volume) != nil && (c.Owns(volume) || c.On(volume).Relation == Data):
			// A backup takes no mark, so it goes before the volume that proves it.
			c.Add(backup, Claim{
				Relation: Data, Why: "is a backup of " + volume.Describe(), Doubt: c.On(volume).Doubt,
				Anchors: append([]*inventory.Resource{volume}, c.On(volume).Anchors...),
			})
		}
	}
}

// claimAttachments claims the attachments that Nova has forgotten, which would hold a volume for ever.
func claimAttachments(c *Claims, _ spec.ClusterSpec) {
	for _, attachment := range c.OfKind(inventory.Attachment) {
		ref := inventory.Ref{Kind: inventory.Server, ID: attachment.Device}
		server, volumes := c.Get(ref), c.Objects(attachment, inventory.Uses, inventory.Volume)
		ofOurVolume := slices.ContainsFunc(volumes, func(v *inventory.Resource) bool { return slices.Contains(c.stores(inventory.Volume), v) })
		switch {
		case server != nil && c.Owns(server):
			c.own("ties a volume to "+server.Describe()+", and Nova has forgotten it", attachment)
		case server == nil && c.Prior.Planned(&inventory.Resource{Ref: ref}):
			c.own("ties a volume to a server of the cluster's that has gone", attachment)
		// A complete one may be that of a host outside Nova.
		case server == nil && attachment.Device != "" && attachment.Status == "reserved" && ofOurVolume:
			c.Add(attachment, Claim{Relation: Data, Why: "reserves a volume of the cluster's for a server that does not exist"})
		}
	}
}

// claimContainers claims those of some containers that have every one of some k=v marks. Swift does not keep the case of keys.
func claimContainers(c *Claims, containers []*inventory.Resource, marks ...string) {
	for _, container := range containers {
		if container.Shallow {
			c.Unread = append(c.Unread, container)
		}
		if lists.Every(marks, func(mark string) bool {
			key, value, _ := strings.Cut(mark, "=")
			return value != "" && container.Metadata[strings.ToLower(key)] == value
		}) {
			c.Add(container, Claim{Relation: Data, Why: "carries " + strings.Join(marks, " and ")})
		}
	}
}
