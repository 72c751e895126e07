package stage

import (
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/snapshots"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/volumeattach"
	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/images"

	"unmoor.dev/unmoor/inventory"
)

// Volume makes an empty volume of 1 GB.
func (b Builder) Volume(label Label) inventory.Ref { return b.volume(label, "") }

func (b Builder) volume(label Label, image string) inventory.Ref {
	volume, err := volumes.Create(b.ctx, b.Client(Cinder), volumes.CreateOpts{
		Name: label.Name, Description: label.Description, Metadata: label.Metadata, Size: 1, ImageID: image,
	}, nil).Extract()
	if b.failed(err, "create volume", label.Name) {
		return inventory.Ref{}
	}
	b.awaitVolume(volume.ID, "available")
	return b.made(inventory.Volume, volume.ID, label.Name)
}

// Attach attaches a volume to a server, which leaves it behind when it goes.
func (p *Project) Attach(volume inventory.Ref, server Server) {
	err := volumeattach.Create(p.ctx, p.Client(Nova), server.ID, volumeattach.CreateOpts{VolumeID: volume.ID}).Err
	p.failed(err, "attach a volume to", server.Name)
	p.awaitVolume(volume.ID, "in-use")
}

func (p *Project) awaitVolume(id, goal string) {
	p.await("volume "+id, goal, func() (string, error) {
		var volume volumes.Volume
		err := volumes.Get(p.ctx, p.Client(Cinder), id).ExtractInto(&volume)
		return volume.Status, err
	})
}

// VolumeSnapshot takes a snapshot of a volume, attached or not.
func (b Builder) VolumeSnapshot(label Label, volume inventory.Ref) inventory.Ref {
	snapshot, err := snapshots.Create(b.ctx, b.Client(Cinder), snapshots.CreateOpts{
		Name: label.Name, Description: label.Description, Metadata: label.Metadata, VolumeID: volume.ID, Force: true,
	}).Extract()
	if b.failed(err, "create snapshot", label.Name) {
		return inventory.Ref{}
	}
	b.await("snapshot "+label.Name, "available", func() (string, error) {
		live, err := snapshots.Get(b.ctx, b.Client(Cinder), snapshot.ID).Extract()
		if err != nil {
			return "", err
		}
		return live.Status, nil
	})
	return b.made(inventory.Snapshot, snapshot.ID, label.Name)
}

// Image registers an image, and uploads nothing.
func (b Builder) Image(label Label) inventory.Ref {
	image, err := images.Create(b.ctx, b.Client(Glance), images.CreateOpts{
		Name: label.Name, Tags: label.Tags, Properties: label.Metadata, DiskFormat: "raw", ContainerFormat: "bare",
	}).Extract()
	if b.failed(err, "create image", label.Name) {
		return inventory.Ref{}
	}
	return b.made(inventory.Image, image.ID, label.Name)
}
