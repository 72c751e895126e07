package stage

import (
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	"unmoor.dev/unmoor/inventory"
)

// Backup backs up a volume, attached or not.
func (b Builder) Backup(label Label, volume inventory.Ref, incremental bool) inventory.Ref {
	body := label.withMetadata(fields{"volume_id": volume.ID, "incremental": incremental, "force": true})
	return b.made(inventory.Backup, b.createStored(Cinder, "backups", "backup", body), label.Name)
}

// Reserve begins to attach a volume to a server, and never tells Nova.
func (b Builder) Reserve(volume inventory.Ref, serverID string) inventory.Ref {
	return b.madePart(inventory.Attachment, b.create(Cinder, "attachments", "attachment", fields{"volume_uuid": volume.ID, "instance_uuid": serverID}))
}

// Shelve shelves a server, and waits until it has left its host.
func (p *Project) Shelve(server Server) {
	p.failed(servers.Shelve(p.ctx, p.Client(Nova), server.ID).Err, "shelve server", server.Name)
	p.awaitServer(server, "SHELVED_OFFLOADED")
}
