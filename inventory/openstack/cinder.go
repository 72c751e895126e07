package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"unmoor.dev/unmoor/inventory"
)

var (
	volumes   = at(cinder, "volumes")
	snapshots = at(cinder, "snapshots")
)

func init() {
	kinds[inventory.Volume] = kind{
		list: listVolumes,
		poll: oneOrMany(pollEach[volume](under(volumes), "volume"), pollByListing(listVolumes)),
		verbs: verbs{
			inventory.Delete: deleteInBackground(under(volumes).remove),
			inventory.Mark:   markInMetadata(volumes),
			inventory.Spare:  spareVolume,
		},
	}
	kinds[inventory.Snapshot] = kind{
		list:  listSnapshots,
		poll:  oneOrMany(pollEach[snapshot](under(snapshots), "snapshot"), pollByListing(listSnapshots)),
		verbs: verbs{inventory.Delete: deleteInBackground(under(snapshots).remove), inventory.Mark: markInMetadata(snapshots)},
	}
}

// storage holds what volumes, shares and their copies have in common.
type storage struct {
	ID, Name, Description, Status string
	CreatedAt                     timestamp `json:"created_at"`
	Size                          int
	Metadata                      map[string]string
}

func (s storage) id() string { return s.ID }

func (s storage) as(name inventory.Kind) *inventory.Resource {
	r := &inventory.Resource{
		Ref: ref(name, s.ID), Name: s.Name, Description: s.Description, Status: s.Status, Created: s.CreatedAt.Time,
		Metadata: s.Metadata, Size: inventory.Size{StorageGB: s.Size},
	}
	switch {
	case s.Status == "available", s.Status == "in-use":
	case s.Status == "reserved": // for as long as its server is shelved
	case s.Status == "awaiting-transfer", s.Status == "awaiting_transfer", s.Status == "maintenance":
		r.Phase = inventory.Locked
	case s.Status == "deleting":
		r.Phase = inventory.Deleting
	case strings.HasPrefix(s.Status, "error"):
		r.Phase = inventory.Broken
	default:
		r.Phase = inventory.Busy
	}
	return r
}

type volume struct {
	storage
	ProjectID   string `json:"os-vol-tenant-attr:tenant_id"`
	Bootable    string
	Attachments []attachment
	Source      struct {
		Image string `json:"image_id"`
	} `json:"volume_image_metadata"`
}

type attachment struct {
	ID       string `json:"attachment_id"`
	ServerID string `json:"server_id"`
	Device   string
}

func (v volume) resource() *inventory.Resource { return v.as(inventory.Volume) }

func (r *reading) volumes() ([]volume, error) {
	return once(r, "volumes", func() ([]volume, error) {
		all, err := list[volume](r.ctx, r.Project, volumes.below("detail"), "volumes")
		return slices.DeleteFunc(all, func(v volume) bool { return !r.scopedTo(v.ProjectID) }), err
	})
}

func (v volume) isAttachedTo(serverID string) bool {
	return slices.ContainsFunc(v.Attachments, func(a attachment) bool { return a.ServerID == serverID })
}

// listVolumes tells root volumes from others only when servers are listed too.
func listVolumes(r *reading) ([]*inventory.Resource, error) {
	all, err := r.volumes()
	rootOf := map[string]string{}
	if slices.Contains(r.wanted, inventory.Server) {
		listedServers, _ := r.servers() // its failure makes the servers unknown
		volumeByID := indexBy(all, func(v volume) string { return v.ID })
		for _, s := range listedServers {
			rootOf[s.ID] = s.rootVolume(volumeByID)
		}
	}
	listed := make([]*inventory.Resource, len(all))
	for i, v := range all {
		listed[i] = v.resource()
		for _, a := range v.Attachments {
			rel := inventory.Uses
			if rootOf[a.ServerID] == v.ID {
				rel = inventory.BootsFrom
			}
			// A host outside Nova has no server ID, but uses the volume all the same.
			linkFrom(listed[i], rel, inventory.Server, cmp.Or(a.ServerID, a.ID))
		}
	}
	return listed, err
}

type snapshot struct {
	storage
	ProjectID string `json:"os-extended-snapshot-attributes:project_id"`
	VolumeID  string `json:"volume_id"`
}

func (s snapshot) resource() *inventory.Resource {
	r := s.as(inventory.Snapshot)
	link(r, inventory.Uses, inventory.Volume, s.VolumeID)
	return r
}

func listSnapshots(r *reading) ([]*inventory.Resource, error) {
	all, err := list[snapshot](r.ctx, r.Project, snapshots.below("detail"), "snapshots")
	return resources(slices.DeleteFunc(all, func(s snapshot) bool { return !r.scopedTo(s.ProjectID) }), err)
}

// markInMetadata sets one key. A POST leaves the others alone, where a PUT would not.
func markInMetadata(collection request) verb {
	return func(ctx context.Context, p *Project, op inventory.Operation) (bool, error) {
		key, value, _ := strings.Cut(op.Tag, "=")
		body := map[string]map[string]string{"metadata": {key: value}}
		return finished(unlessNotFound(p.write(ctx, http.MethodPost, collection.below(op.Target.ID, "metadata"), body)))
	}
}

func spareVolume(ctx context.Context, p *Project, op inventory.Operation) (bool, error) {
	if op.Other == nil {
		return false, errors.New("sparing a volume needs its server")
	}
	type update struct {
		VolumeID            string `json:"volumeId"`
		DeleteOnTermination bool   `json:"delete_on_termination"`
	}
	err := p.write(ctx, http.MethodPut, servers.below(op.Other.ID, "os-volume_attachments", op.Target.ID).version("2.85"),
		map[string]update{"volumeAttachment": {VolumeID: op.Target.ID}})
	if hasStatus(err, http.StatusNotAcceptable) {
		return false, fmt.Errorf("%w; before Ussuri, Nova cannot keep a volume that dies with its server, so detach it yourself", err)
	}
	if !isNotFound(err) {
		return finished(err)
	}
	// The server's delete comes next, so the 404 must be shown to mean that they have parted.
	holders, failed := p.findServers(ctx, []string{op.Other.ID})
	for _, s := range holders {
		for _, attached := range s.Volumes {
			if attached.ID == op.Target.ID && attached.DeleteOnTermination {
				return false, err
			}
		}
	}
	return finished(failed)
}
