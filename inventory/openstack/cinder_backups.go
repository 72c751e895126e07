package openstack

import (
	"cmp"
	"net/http"
	"slices"

	"unmoor.dev/unmoor/inventory"
)

var backups = at(cinder, "backups")

func init() {
	kinds[inventory.Backup] = kind{
		service: cinder,
		list:    listBackups,
		poll:    pollEach[backup](under(backups), "backup"),
		verbs:   verbs{inventory.Delete: deleteInBackground(under(backups).remove)},
	}
}

type backup struct {
	storage
	ProjectID   string    `json:"os-backup-project-attr:project_id"`
	VolumeID    string    `json:"volume_id"`
	HasChildren bool      `json:"has_dependent_backups"`
	Incremental bool      `json:"is_incremental"`
	Taken       timestamp `json:"data_timestamp"`
}

// resource has no link to the volume, since each can do without the other.
func (b backup) resource() *inventory.Resource {
	r := b.as(inventory.Backup)
	r.Parent = b.VolumeID
	return r
}

// placeInChain orders the backups of one second.
func (b backup) placeInChain() int {
	switch {
	case !b.Incremental:
		return 0
	case b.HasChildren:
		return 1
	}
	return 2
}

// listBackups chains the incremental ones. Cinder does not name their parents: each is the volume's latest good backup before it.
func listBackups(r *reading) ([]*inventory.Resource, error) {
	all, err := listOptional[backup](r.ctx, r.Project, backups.below("detail").version("3.43"), "backups") // which shows their metadata
	if hasStatus(err, http.StatusNotAcceptable) {
		all, err = listOptional[backup](r.ctx, r.Project, backups.below("detail"), "backups")
	}
	all = slices.DeleteFunc(all, func(b backup) bool { return !r.scopedTo(b.ProjectID) })
	slices.SortStableFunc(all, func(a, b backup) int { return cmp.Or(a.Taken.Compare(b.Taken.Time), a.placeInChain()-b.placeInChain()) })
	latest := map[string]string{}
	listed := make([]*inventory.Resource, len(all))
	for i, b := range all {
		listed[i] = b.resource()
		if b.Incremental {
			link(listed[i], inventory.Uses, inventory.Backup, latest[b.VolumeID])
		}
		if b.Status != "error" {
			latest[b.VolumeID] = b.ID
		}
	}
	return listed, err
}
