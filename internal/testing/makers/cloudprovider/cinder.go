package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"github.com/google/uuid"
	"k8s.io/cloud-provider-openstack/pkg/csi/cinder"
	"k8s.io/cloud-provider-openstack/pkg/csi/cinder/openstack"
)

func runCinder(ctx context.Context, r Request, result Result) error {
	if len(r.Claims) == 0 {
		return nil
	}
	cloud, err := openCinder()
	if err != nil {
		return err
	}
	driver := cinder.NewDriver(&cinder.DriverOpts{ClusterID: r.Cluster})
	controller := cinder.NewControllerServer(driver, map[string]openstack.IOpenStack{"": cloud})
	access := &csi.VolumeCapability{AccessMode: cinder.NewVolumeCapabilityAccessMode(csi.VolumeCapability_AccessMode_SINGLE_NODE_WRITER)}
	for _, claim := range r.Claims {
		name := "pvc-" + uuid.NewString()
		made, err := controller.CreateVolume(ctx, &csi.CreateVolumeRequest{
			Name: name, VolumeCapabilities: []*csi.VolumeCapability{access},
			// What the provisioner sidecar adds with --extra-create-metadata.
			Parameters: map[string]string{
				"csi.storage.k8s.io/pv/name": name, "csi.storage.k8s.io/pvc/name": claim.Name, "csi.storage.k8s.io/pvc/namespace": "default",
			},
		})
		if err != nil {
			return fmt.Errorf("make claim %s: %w", claim.Name, err)
		}
		id := made.GetVolume().GetVolumeId()
		result.Volumes[claim.Name] = id
		if err := cloud.WaitVolumeTargetStatus(ctx, id, []string{openstack.VolumeAvailableStatus}); err != nil {
			return err
		}
		if claim.Server == "" {
			continue
		}
		_, err = controller.ControllerPublishVolume(ctx, &csi.ControllerPublishVolumeRequest{VolumeId: id, NodeId: claim.Server, VolumeCapability: access})
		if err != nil {
			return fmt.Errorf("attach claim %s: %w", claim.Name, err)
		}
	}
	return nil
}

// openCinder signs in. The driver reads its configuration only from files.
func openCinder() (openstack.IOpenStack, error) {
	file, err := os.CreateTemp("", "cloud.conf")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(commonConfig())
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	openstack.InitOpenStackProvider([]string{file.Name()}, "")
	return openstack.GetOpenStackProvider("")
}
