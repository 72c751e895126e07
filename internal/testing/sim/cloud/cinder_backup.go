package cloud

import (
	"cmp"
	"net/http"
)

type backup struct {
	stored
	VolumeID    string `json:"volume_id"`
	Incremental bool   `json:"is_incremental"`
	Taken       string `json:"data_timestamp"`
	HasChildren bool   `json:"has_dependent_backups"`
	parent      *backup
	children    int
}

func (c *Cloud) installBackups(a api) {
	c.backups = newTable[*backup]("Backup", "backup", "backups")
	c.backups.render = func(r *call, b *backup) any {
		seen := *b
		seen.HasChildren = b.children > 0
		if r.minor < 43 {
			seen.Metadata = nil
		}
		return &seen
	}
	a.on("GET /backups/detail", http.StatusOK, listing(c, dialect{newestFirst: true, staleMarker: http.StatusNotFound, envelope: linksEnvelope}, c.backups))
	a.on("GET /backups/{id}", http.StatusOK, c.backups.show)
	a.on("POST /backups", http.StatusAccepted, c.backups.creating(c.createBackup))
	a.on("DELETE /backups/{id}", http.StatusAccepted, c.backups.doing(c.deleteBackup))
}

func (c *Cloud) createBackup(r *call) (*backup, error) {
	b := &backup{}
	var how struct{ Incremental bool }
	if err := cmp.Or(r.decode("backup", b), r.decode("backup", &how)); err != nil {
		return nil, err
	}
	v, err := c.volumes.findOwn(r.actor, b.VolumeID)
	if err != nil {
		return nil, err
	}
	if how.Incremental {
		earlier := c.backups.where(r.project, func(other *backup) bool { return other.VolumeID == v.ID })
		if len(earlier) == 0 {
			return nil, badRequest("Invalid backup: No backups available to do an incremental backup.")
		}
		b.Incremental, b.parent = true, earlier[len(earlier)-1]
		b.parent.children++
	}
	c.initStored(&b.stored, r.project)
	b.Size, b.Taken = v.Size, b.Created
	c.backups.put(b)
	c.pendCreate(b.ID, &b.Status, creating, available)
	return b, nil
}

func (c *Cloud) deleteBackup(_ *call, b *backup) error {
	switch {
	case b.Status != available && b.Status != "error":
		return badRequest("Invalid backup: Backup status must be available or error")
	case b.children > 0:
		return badRequest("Invalid backup: Incremental backups exist for this backup.")
	}
	c.pend(b.ID, &b.Status, deleting, c.timeline.timing.SnapshotDelete, func() {
		if b.parent != nil {
			b.parent.children--
		}
		c.backups.remove(b)
	})
	return nil
}
