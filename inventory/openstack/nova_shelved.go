package openstack

import (
	"context"
	"slices"
	"strings"
)

// withShelvedDevices asks Nova for the devices of shelved servers' volumes, which Cinder shows as attached to nothing.
func (r *reading) withShelvedDevices(all []server) ([]server, error) {
	var shelved []*server
	for i, s := range all {
		if strings.HasPrefix(s.Status, "SHELVED") && len(s.Volumes) > 0 {
			shelved = append(shelved, &all[i])
		}
	}
	_, err := gather(r.ctx, shelved, func(ctx context.Context, s *server) (_ []struct{}, err error) {
		s.devices, err = listOptional[device](ctx, r.Project, servers.below(s.ID, "os-volume_attachments"), "volumeAttachments")
		return nil, err
	})
	return all, err
}

type device struct{ VolumeID, Device string }

// sees reports whether the server has a volume as one of those disks.
func (s server) sees(v volume, disks []string) bool {
	is := func(name string) bool { return slices.Contains(disks, strings.TrimPrefix(name, "/dev/")) }
	return slices.ContainsFunc(v.Attachments, func(a attachment) bool { return a.ServerID == s.ID && is(a.Device) }) ||
		slices.ContainsFunc(s.devices, func(d device) bool { return d.VolumeID == v.ID && is(d.Device) })
}
