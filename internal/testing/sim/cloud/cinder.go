package cloud

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

type volumeState struct {
	volumes      *table[*volume]
	snapshots    *table[*snapshot]
	backups      *table[*backup]
	reservations *table[*reservation]
}

// States of volumes and snapshots.
const (
	creating      = "creating"
	available     = "available"
	inUse         = "in-use"
	deleting      = "deleting"
	errorDeleting = "error_deleting"
)

// stored has what volumes, shares and their copies have in common.
type stored struct {
	base
	Description nullable `json:"description"`
	Status      string   `json:"status"`
	Size        int      `json:"size"`
	Metadata    metadata `json:"metadata"`
	Created     string   `json:"created_at"`
	Updated     string   `json:"updated_at"`
}

func (s *stored) attributes() *stored { return s }

type cinderEntity interface {
	entity
	attributes() *stored
}

type volume struct {
	stored
	ProjectID   string        `json:"os-vol-tenant-attr:tenant_id"`
	UserID      string        `json:"user_id"`
	Zone        string        `json:"availability_zone"`
	Type        string        `json:"volume_type"`
	SnapshotID  nullable      `json:"snapshot_id"`
	SourceID    nullable      `json:"source_volid"`
	Bootable    string        `json:"bootable"`
	Multiattach bool          `json:"multiattach"`
	Attachments []*attachment `json:"attachments"`
	Image       *sourceImage  `json:"volume_image_metadata,omitempty"`
	snapshots   []*snapshot
}

type sourceImage struct {
	ID string `json:"image_id"`
}

type snapshot struct {
	stored
	ProjectID string `json:"os-extended-snapshot-attributes:project_id"`
	VolumeID  string `json:"volume_id"`
	volume    *volume
}

// attachment joins a volume to a server. Its JSON is Cinder's.
type attachment struct {
	ID                  string `json:"id"`
	AttachmentID        string `json:"attachment_id"`
	VolumeID            string `json:"volume_id"`
	ServerID            string `json:"server_id"`
	Device              string `json:"device"`
	Attached            string `json:"attached_at"`
	volume              *volume
	server              *server
	deleteOnTermination bool
	reservation         *reservation // while its server is shelved
}

func (c *Cloud) installCinder() {
	a := c.api(Cinder, "/v3/{project}")
	c.volumes = newTable[*volume]("Volume", "volume", "volumes")
	c.snapshots = newTable[*snapshot]("Snapshot", "snapshot", "snapshots")
	c.volumes.filters["bootable"] = fieldFilter[*volume]("bootable")
	c.snapshots.filters["volume_id"] = fieldFilter[*snapshot]("volume_id")
	serveCinder(a, c.volumes, c.createVolume, c.deleteVolume, "id", "name")
	serveCinder(a, c.snapshots, c.createSnapshot, c.deleteSnapshot,
		"id", "name", "description", "status", "size", "metadata", "created_at", "updated_at", "volume_id")
	c.installBackups(a)
	c.installReservations(a)
	a.on("POST /volumes/{id}/action", http.StatusAccepted, c.volumes.doing(func(r *call, v *volume) error {
		var reset struct{ Status string }
		if err := r.decode("os-reset_status", &reset); err != nil {
			return err
		}
		if !r.admin {
			return forbidden()
		}
		v.Status = reset.Status
		return nil
	}))
}

func serveCinder[T cinderEntity](a api, t *table[T], create func(*call) (T, error), remove func(*call, T) error, summary ...string) {
	t.filters["name"], t.filters["status"] = fieldFilter[T]("name"), fieldFilter[T]("status")
	t.filters["project_id"] = func(T, string) bool { return true } // It picks the audience.
	t.filters["metadata"] = func(item T, literal string) bool {
		var want metadata
		_ = json.Unmarshal([]byte(strings.ReplaceAll(literal, "'", `"`)), &want) // Cinder ignores one that does not parse.
		for key, value := range want {
			if item.attributes().Metadata[key] != value {
				return false
			}
		}
		return true
	}
	detailed := func(r *call) (any, error) {
		return list(a.cloud, r, dialect{newestFirst: true, strict: r.minor >= 31, staleMarker: http.StatusNotFound, envelope: linksEnvelope}, t, nil)
	}
	path := "/" + t.many
	a.on("GET "+path, http.StatusOK, summarised(t.many, detailed, summary...))
	a.on("GET "+path+"/detail", http.StatusOK, detailed)
	a.on("GET "+path+"/{id}", http.StatusOK, t.show)
	a.on("POST "+path, http.StatusAccepted, t.creating(create))
	a.on("DELETE "+path+"/{id}", http.StatusAccepted, t.doing(remove))
	a.on("PUT "+path+"/{id}", http.StatusOK, t.updating(func(r *call, item T) error {
		var patch struct {
			Name        optional[string]
			Description optional[nullable]
			Metadata    optional[metadata]
		}
		if err := r.decode(t.one, &patch); err != nil {
			return err
		}
		s := item.attributes()
		patch.Name.apply(&s.Name)
		patch.Description.apply(&s.Description)
		patch.Metadata.apply(&s.Metadata)
		s.Metadata = s.Metadata.orEmpty()
		return nil
	}))
	serveMetadata(a, path, t, func(item T) metadata { return item.attributes().Metadata }, func(*call, T) error { return nil })
}

func (c *Cloud) initStored(s *stored, project string) {
	s.init(project)
	s.Metadata, s.Created = s.Metadata.orEmpty(), c.timeline.stamp(zonelessTime)+".000000"
	s.Updated = s.Created
}

func (c *Cloud) createVolume(r *call) (*volume, error) {
	v := &volume{}
	var from struct{ ImageRef string }
	if err := cmp.Or(r.decode("volume", v), r.decode("volume", &from)); err != nil {
		return nil, err
	}
	if v.SnapshotID != "" {
		source, err := c.snapshots.find(r.actor, string(v.SnapshotID))
		if err != nil {
			return nil, err
		}
		v.Size = cmp.Or(v.Size, source.Size)
	}
	if v.Size <= 0 {
		return nil, badRequest("Invalid input for field/attribute size.")
	}
	c.addVolume(r.actor, v, from.ImageRef)
	c.pendCreate(v.ID, &v.Status, creating, available)
	return v, nil
}

func (c *Cloud) addVolume(who actor, v *volume, image string) {
	c.initStored(&v.stored, who.project)
	v.ProjectID, v.UserID, v.Status, v.Attachments = who.project, who.user, available, []*attachment{}
	v.Zone, v.Type, v.Bootable = cmp.Or(v.Zone, "nova"), cmp.Or(v.Type, "__DEFAULT__"), strconv.FormatBool(image != "")
	if image != "" {
		v.Image = &sourceImage{image}
	}
	c.volumes.put(v)
}

func (c *Cloud) deleteVolume(r *call, v *volume) error {
	force := r.minor >= 23 && r.flag("force")
	if force && !r.admin {
		return forbidden()
	}
	return c.startVolumeDelete(v, r.flag("cascade"), force)
}

func (c *Cloud) startVolumeDelete(v *volume, cascade, force bool) error {
	deletable := force || slices.Contains([]string{available, "error", "error_restoring", "error_extending", "error_managing"}, v.Status)
	if !deletable || len(v.Attachments) > 0 || (len(v.snapshots) > 0 && !cascade) {
		return badRequest("Invalid volume: Volume status must be available or error or error_restoring or error_extending or " +
			"error_managing and must not be migrating, attached, belong to a group, have snapshots, awaiting a transfer, " +
			"or be disassociated from snapshots after volume transfer.")
	}
	c.pend(v.ID, &v.Status, deleting, c.timeline.timing.VolumeDelete, func() {
		if c.deleteFails(v.ID) {
			v.Status = errorDeleting
			return
		}
		for _, s := range v.snapshots {
			c.snapshots.remove(s)
		}
		c.volumes.remove(v)
	})
	return nil
}

func (c *Cloud) createSnapshot(r *call) (*snapshot, error) {
	s := &snapshot{}
	var how struct{ Force bool }
	if err := cmp.Or(r.decode("snapshot", s), r.decode("snapshot", &how)); err != nil {
		return nil, err
	}
	v, err := c.volumes.findOwn(r.actor, s.VolumeID)
	if err != nil {
		return nil, err
	}
	if forced := how.Force || r.minor >= 66; v.Status != available && (v.Status != inUse || !forced) {
		return nil, badRequest("Invalid volume: Volume %s status must be available, but current status is: %s.", v.ID, v.Status)
	}
	c.initStored(&s.stored, r.project)
	s.ProjectID, s.Size, s.volume = r.project, v.Size, v
	v.snapshots = append(v.snapshots, s)
	c.snapshots.put(s)
	c.pendCreate(s.ID, &s.Status, creating, available)
	return s, nil
}

func (c *Cloud) deleteSnapshot(_ *call, s *snapshot) error {
	if s.Status != available && s.Status != "error" {
		return badRequest("Invalid snapshot: Snapshot status must be available or error and must not be part of a consistency group.")
	}
	c.pend(s.ID, &s.Status, deleting, c.timeline.timing.SnapshotDelete, func() {
		if c.deleteFails(s.ID) {
			s.Status = errorDeleting
			return
		}
		s.volume.snapshots = without(s.volume.snapshots, s)
		c.snapshots.remove(s)
	})
	return nil
}
