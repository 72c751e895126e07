package main

import (
	"maps"
	"time"

	"k8s.io/kops/pkg/apis/kops"
	"k8s.io/kops/pkg/resources"
	"k8s.io/kops/pkg/resources/ops"
	"k8s.io/kops/upup/pkg/fi"
)

// deleteCluster is the cloud's part of `kops delete cluster --yes`, with that command's defaults.
func deleteCluster(cloud fi.Cloud, cluster *kops.Cluster) error {
	const attempts, pause, patience = 0, 10 * time.Second, 10 * time.Minute
	found, err := ops.ListResources(cloud, cluster)
	if err != nil {
		return err
	}
	maps.DeleteFunc(found, func(_ string, r *resources.Resource) bool { return r.Shared })
	return ops.DeleteResources(cloud, found, attempts, pause, patience)
}
