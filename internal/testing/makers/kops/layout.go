package main

import (
	"k8s.io/kops/pkg/apis/kops"
	"k8s.io/kops/pkg/client/simple"
	"k8s.io/kops/upup/pkg/fi/cloudup"
)

// The lab's only zone, and the name of its image and its flavor.
const zone, tiny = "nova", "tiny"

// layout is what the flags ask for.
type layout struct {
	name, cidr, network, subnet   string
	subnetName, publicName        string
	emptyGroup, formerGroup       string
	private, bastion, bootVolumes bool
	delete                        bool
}

// manifests returns what `kops create cluster --dry-run` prints, with the edits that a user would then make.
func (l layout) manifests(store simple.Clientset, files string) (*kops.Cluster, []*kops.InstanceGroup, error) {
	made, err := cloudup.NewCluster(l.options(), store)
	if err != nil {
		return nil, nil, err
	}
	cluster, groups := made.Cluster, made.InstanceGroups
	cluster.Spec.Assets = &kops.AssetsSpec{FileRepository: &files}
	cluster.Spec.API.PublicName = l.publicName
	cluster.Spec.Networking.NetworkCIDR = l.cidr
	for _, etcd := range cluster.Spec.EtcdClusters {
		for i := range etcd.Members {
			etcd.Members[i].VolumeSize = new(int32(1))
		}
	}

	if l.bastion {
		groups = append(groups, group("bastions", kops.InstanceGroupRoleBastion, "utility-"+zone, 1))
	}
	if l.emptyGroup != "" {
		groups = append(groups, group(l.emptyGroup, kops.InstanceGroupRoleNode, zone, 0))
	}
	if l.formerGroup != "" {
		groups = append(groups, group(l.formerGroup, kops.InstanceGroupRoleNode, zone, 1))
	}
	if l.subnetName != "" {
		cluster.Spec.Networking.Subnets[0].Name = l.subnetName
	}
	for _, g := range groups {
		// The lab has one host.
		g.Annotations = map[string]string{"openstack.kops.io/serverGroupAffinity": "soft-anti-affinity"}
		if l.bootVolumes {
			g.Annotations["openstack.kops.io/osVolumeBoot"] = "true"
			g.Annotations["openstack.kops.io/osVolumeSize"] = "1"
		}
		if l.subnetName != "" && g.Spec.Subnets[0] == zone {
			g.Spec.Subnets, g.Spec.Zones = []string{l.subnetName}, []string{zone}
		}
	}
	return cluster, groups, nil
}

func (l layout) options() *cloudup.NewClusterOptions {
	o := new(cloudup.NewClusterOptions)
	o.InitDefaults()
	o.ClusterName, o.CloudProvider, o.Zones = l.name, "openstack", []string{zone}
	o.Channel, o.DNSType, o.KubernetesVersion, o.Networking = "none", "none", "1.36.0", "calico"
	o.Image, o.ControlPlaneSizes, o.NodeSizes = tiny, []string{tiny}, []string{tiny}
	o.EtcdStorageType, o.OpenstackExternalNet, o.NetworkID = "__DEFAULT__", "public", l.network
	if l.subnet != "" {
		o.SubnetIDs = []string{l.subnet}
	}
	if l.private {
		o.Topology, o.APILoadBalancerType = kops.TopologyPrivate, "public"
		o.OpenstackLBOctavia, o.OpenstackOctaviaProvider = true, "amphora"
	}
	return o
}

func group(name string, role kops.InstanceGroupRole, subnet string, size int32) *kops.InstanceGroup {
	g := &kops.InstanceGroup{Spec: kops.InstanceGroupSpec{
		Role: role, Image: tiny, MachineType: tiny, MinSize: &size, MaxSize: &size, Subnets: []string{subnet},
	}}
	g.Name = name
	return g
}
