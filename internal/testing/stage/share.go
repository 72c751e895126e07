package stage

import (
	"fmt"

	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"

	"unmoor.dev/unmoor/inventory"
)

// ShareNetwork makes a Manila share network on a subnet.
func (b Builder) ShareNetwork(name string, subnet Subnet) inventory.Ref {
	id := b.create(Manila, "share-networks", "share_network", fields{"name": name, "neutron_net_id": subnet.Network.ID, "neutron_subnet_id": subnet.ID})
	return b.made(inventory.ShareNetwork, id, name)
}

// FileShare makes a Manila share of 1 GB. On a share network, which may be zero, it gets a share server with a port.
func (b Builder) FileShare(label Label, network inventory.Ref) inventory.Ref {
	body := label.withMetadata(fields{"share_proto": "NFS", "size": 1})
	if network.ID != "" {
		body["share_network_id"], body["share_type"] = network.ID, "servers"
	}
	share := b.made(inventory.Share, b.createStored(Manila, "shares", "share", body), label.Name)
	if network.ID != "" {
		for _, port := range list[ports.Port](b.Project, Neutron, "ports?device_owner=manila:share", "ports") {
			b.madePart(inventory.Port, port.ID)
		}
	}
	return share
}

// ShareSnapshot takes a snapshot of a share.
func (b Builder) ShareSnapshot(name string, share inventory.Ref) inventory.Ref {
	return b.made(inventory.ShareSnapshot, b.createStored(Manila, "snapshots", "snapshot", fields{"name": name, "share_id": share.ID}), name)
}

// ShareClaim makes the share of a PersistentVolumeClaim, as Manila's CSI driver does. Its fate is Data.
func (c *Cluster) ShareClaim(name string, network inventory.Ref) inventory.Ref {
	label := Label{Name: "pvc-" + c.uid("share", name), Description: "provisioned-by=manila.csi.openstack.org"}
	if c.VolumeOwner != StockName {
		label.Metadata = map[string]string{"manila.csi.openstack.org/cluster": c.VolumeOwner}
	}
	return c.Builder.Fated(Data).FileShare(label, network)
}

func (c *census) shares() {
	for kind, at := range map[inventory.Kind]struct{ path, key string }{
		inventory.Share:         {"shares", "shares"},
		inventory.ShareSnapshot: {"snapshots", "snapshots"},
		inventory.ShareNetwork:  {"share-networks", "share_networks"},
	} {
		// Manila gives no link to the next page, and ignores an offset without a limit.
		for offset, more := 0, true; more; {
			page := list[stored](c.Project, Manila, fmt.Sprint(at.path, "/detail?limit=1000&offset=", offset), at.key)
			for _, s := range page {
				c.add(kind, s.ID, s.item())
			}
			offset, more = offset+len(page), len(page) > 0
		}
	}
}
