package stage

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"golang.org/x/crypto/ssh"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// Kops makes a cluster as kops does. Each control-plane server has a server
// group and two etcd volumes; the workers are spread over up to three groups.
func (p *Project) Kops(name string, layout Layout) *Cluster {
	c := &Cluster{
		Builder: p.As(name), Name: name, Declared: spec.OpenStack{Provisioner: spec.Kops},
		ProviderName: name, VolumeOwner: name,
	}
	dashed, tags := strings.ReplaceAll(name, ".", "-"), []string{name}
	network := name
	if borrowed := cmp.Or(layout.Subnet.Network, layout.Network); borrowed.ID != "" {
		network = p.nameOf(borrowed)
	}
	m := maker{
		network:     Label{Name: name, Tags: tags},
		subnet:      Label{Name: "nova." + name, Tags: tags},
		router:      Named(dashed),
		networkTags: tags,
		subnetTags:  tags,
		groups:      [2]Label{controlPlane: Named("masters." + name), worker: Named("nodes." + name)},
		keyPair:     "kubernetes-" + dashed + "-" + strings.ReplaceAll(ssh.FingerprintLegacyMD5(publicKey(name)), ":", "_"),
		node:        func(r role, i int) nodeLabels { return kopsNode(name, network, layout.Disk, r, i) },
		api:         Named("api." + name),
		apiAddress:  Label{Description: "fip-api." + name},
		showsImage:  true,
	}
	if !layout.API && layout.ControlPlane > 0 {
		m.apiGroup = Named("api." + name)
	}
	c.build(m, layout)

	if layout.Zone != "" && layout.API {
		c.Builder.RecordSet(layout.Zone, "api."+name, c.API.Address.Address)
	}
	if layout.Zone != "" && layout.ControlPlane > 0 {
		c.Builder.RecordSet(layout.Zone, "api.internal."+name, c.ControlPlane[0].Port.Address)
	}
	return c
}

// Reference makes the cluster that teardowns are timed on: kops, with 3
// control-plane servers, 6 workers, 6 etcd volumes, an API load balancer and 3
// Service load balancers, one with a security group. That is 45 resources, not counting their parts.
func (p *Project) Reference(name string) *Cluster {
	c := p.Kops(name, Layout{ControlPlane: 3, Workers: 6, API: true})
	each(3, func(i int) { c.Service(Service{Name: fmt.Sprint("web-", i+1), Cluster: name, Group: i == 0}) })
	return c
}

func kopsNode(cluster, network string, disk Disk, r role, i int) nodeLabels {
	const workerGroups = 3
	group, index := fmt.Sprint("nodes-", i%workerGroups+1), i/workerGroups+1
	const label = "k8s.io_cluster-autoscaler_node-template_label_"
	metadata := map[string]string{"KopsRole": "Node", "k8s.io_role_node": "1", label + "node-role.kubernetes.io_node": ""}
	if r == controlPlane {
		group, index = fmt.Sprint("control-plane-", i+1), 1
		metadata = map[string]string{
			"KopsRole": "ControlPlane", "k8s.io_role_control-plane": "1", "k8s.io_role_master": "1",
			label + "kops.k8s.io_kops-controller-pki": "", label + "node-role.kubernetes.io_control-plane": "",
			label + "node.kubernetes.io_exclude-from-external-load-balancers": "",
		}
	}
	kopsName := fmt.Sprintf("%s-%d-%s", group, index, strings.ReplaceAll(cluster, ".", "-"))
	maps.Copy(metadata, map[string]string{
		"k8s": cluster, "KubernetesCluster": cluster, "KopsName": kopsName, "KopsInstanceGroup": group, "KopsNetwork": network,
		"cluster_generation": "0", "ig_generation": "0", "kops.k8s.io_instancegroup": group, label + "kops.k8s.io_instancegroup": group,
	})
	if disk != LocalDisk {
		metadata["osVolumeBoot"], metadata["osVolumeSize"] = "true", "1"
	}

	n := nodeLabels{
		server: Label{Name: group + "-" + hash(kopsName, 6), Metadata: metadata},
		port: Label{Name: "port-" + kopsName, Tags: []string{
			kopsTag("KubernetesCluster", cluster), kopsTag("KopsInstanceGroup", group), kopsTag("KopsName", fmt.Sprint("port-", group, "-", index)),
		}},
		serverGroup: cluster + "-" + group,
	}
	if r == controlPlane {
		member := string(rune('a' + i))
		for _, etcd := range []string{"main", "events"} {
			n.volumes = append(n.volumes, Label{
				Name: member + ".etcd-" + etcd + "." + cluster,
				Metadata: map[string]string{
					"KubernetesCluster": cluster, "k8s.io/etcd/" + etcd: member + "/" + member, "k8s.io/role/control-plane": "1", "k8s.io/role/master": "1",
				},
			})
		}
	}
	return n
}

// kopsTag is a tag, shortened as kops does to fit Neutron.
func kopsTag(key, value string) string {
	const longest = 60
	tag := key + "=" + value
	if len(tag) > longest {
		return tag[:longest-7] + "-" + hash(tag, 6)
	}
	return tag
}

// nameOf returns the name of something on record.
func (p *Project) nameOf(ref inventory.Ref) string {
	p.record.mu.Lock()
	defer p.record.mu.Unlock()
	return p.record.things[ref].Name
}
