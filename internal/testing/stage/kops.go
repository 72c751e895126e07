package stage

import (
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"

	"unmoor.dev/unmoor/spec"
)

// Kops makes a cluster as kops does. Each control-plane server has a server
// group and two etcd volumes; the workers are spread over up to three groups.
func (p *Project) Kops(name string, layout Layout) *Cluster {
	c := &Cluster{
		Builder: p.As(name), Name: name, Declared: spec.OpenStack{Provisioner: spec.Kops},
		ProviderName: name, VolumeOwner: StockName,
	}
	dashed, tags := strings.ReplaceAll(name, ".", "-"), []string{name}
	m := maker{
		network:     Label{Name: name, Tags: tags},
		subnet:      Label{Name: "zone-1." + name, Tags: tags},
		router:      Named(dashed),
		networkTags: tags,
		subnetTags:  tags,
		groups:      [2]Label{controlPlane: Named("masters." + name), worker: Named("nodes." + name)},
		keyPair:     "kubernetes-" + dashed + "-" + strings.ReplaceAll(ssh.FingerprintLegacyMD5(publicKey(name)), ":", "_"),
		node:        func(r role, i int) nodeLabels { return kopsNode(name, r, i) },
		api:         Named("api." + name),
		apiAddress:  Label{Description: "fip-api." + name},
	}
	if layout.API {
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
// Service load balancers. That is 45 resources, not counting their parts.
func (p *Project) Reference(name string) *Cluster {
	c := p.Kops(name, Layout{ControlPlane: 3, Workers: 6, API: true})
	each(3, func(i int) { c.Service(Service{Name: fmt.Sprint("web-", i+1), Cluster: name}) })
	return c
}

func kopsNode(cluster string, r role, i int) nodeLabels {
	const workerGroups, longestTag = 3, 60
	group, index := fmt.Sprint("nodes-", i%workerGroups+1), i/workerGroups+1
	if r == controlPlane {
		group, index = fmt.Sprint("control-plane-", i+1), 1
	}
	kopsName := fmt.Sprintf("%s-%d-%s", group, index, strings.ReplaceAll(cluster, ".", "-"))
	tag := "KubernetesCluster=" + cluster
	if len(tag) > longestTag {
		tag = tag[:longestTag-7] + "-" + hash(tag, 6)
	}

	n := nodeLabels{
		server: Label{Name: group + "-" + hash(kopsName, 6), Metadata: map[string]string{
			"k8s": cluster, "KubernetesCluster": cluster, "KopsName": kopsName, "KopsInstanceGroup": group,
		}},
		port:        Label{Name: "port-" + kopsName, Tags: []string{tag}},
		serverGroup: cluster + "-" + group,
	}
	if r == controlPlane {
		for _, etcd := range []string{"main", "events"} {
			n.volumes = append(n.volumes, Label{
				Name:     fmt.Sprintf("%d.etcd-%s.%s", i+1, etcd, cluster),
				Metadata: map[string]string{"KubernetesCluster": cluster, "k8s.io/etcd/" + etcd: fmt.Sprint(i + 1)},
			})
		}
	}
	return n
}
