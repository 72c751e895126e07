package stage

import (
	"fmt"
	"strings"

	"unmoor.dev/unmoor/spec"
)

// TagLabel is how a home-made provisioner marks a thing: with the tags, and with each k=v among them as metadata.
func TagLabel(name string, tags ...string) Label {
	label := Label{Name: name, Tags: tags, Metadata: map[string]string{}}
	for _, tag := range tags {
		if key, value, ok := strings.Cut(tag, "="); ok {
			label.Metadata[key] = value
		}
	}
	return label
}

// Tagged makes a cluster whose only markers are tags; with none given, cluster=NAME.
func (p *Project) Tagged(name string, layout Layout, tags ...string) *Cluster {
	if len(tags) == 0 {
		tags = []string{"cluster=" + name}
	}
	c := &Cluster{
		Builder: p.As(name), Name: name, Declared: spec.OpenStack{Provisioner: spec.Tags, Tags: tags},
		ProviderName: StockName, VolumeOwner: StockName,
	}
	label := func(part string) Label { return TagLabel(name+"-"+part, tags...) }
	roles := [2]string{controlPlane: "control", worker: "worker"}
	return c.build(maker{
		network: label("network"), subnet: label("subnet"), router: label("router"),
		groups: [2]Label{controlPlane: label("control"), worker: label("worker")},
		node: func(r role, i int) nodeLabels {
			node := label(fmt.Sprint(roles[r], "-", i+1))
			return nodeLabels{server: node, port: node}
		},
		api: label("api"), apiAddress: label("api"),
	}, layout)
}

// OpenShift makes a cluster as OpenShift's installer does, with its image and a trunk on each node.
func (p *Project) OpenShift(name string, layout Layout) *Cluster {
	id := strings.ReplaceAll(cut(name, 21), ".", "-") + "-" + hash(name, 5)
	c := &Cluster{
		Builder: p.As(name), Name: name, Declared: spec.OpenStack{Provisioner: spec.OpenShift, ID: id},
		ProviderName: id, VolumeOwner: id,
	}
	label := func(part string) Label { return TagLabel(id+"-"+part, "openshiftClusterID="+id) }
	primary, network := id+"-primaryClusterNetwork", label("openshift")
	network.Tags = append(network.Tags, primary)
	roles := [2]string{controlPlane: "master", worker: "worker"}

	c.Builder.Image(Label{Name: id + "-rhcos", Tags: label("").Tags})
	return c.build(maker{
		network: network, subnet: label("nodes"), router: label("external-router"), networkTags: []string{primary},
		groups: [2]Label{controlPlane: label("master"), worker: label("worker")},
		node: func(r role, i int) nodeLabels {
			node := label(fmt.Sprint(roles[r], "-", i))
			return nodeLabels{server: node, port: node, trunk: node, root: node, serverGroup: id + "-" + roles[r]}
		},
		api: label("api-port"), apiAddress: label("api"), apiIsPort: true,
	}, layout)
}

// Gardener makes the infrastructure and workers of the shoot project/name. Its
// control plane and API live in a seed, so the layout's are ignored.
func (p *Project) Gardener(project, name string, layout Layout) *Cluster {
	id := "shoot--" + project + "--" + name
	c := &Cluster{
		Builder: p.As(name), Name: name, Declared: spec.OpenStack{Provisioner: spec.Gardener, ID: id},
		ProviderName: id, VolumeOwner: id,
	}
	layout.ControlPlane = 0
	return c.build(maker{
		network: Named(id), subnet: Named(id), router: Named(id), groups: [2]Label{worker: Named(id)}, keyPair: id,
		node: func(_ role, i int) nodeLabels {
			machine := id + "-pool-z1-" + hash(fmt.Sprint(i, id), 5)
			return nodeLabels{
				server:      Label{Name: machine, Metadata: map[string]string{"kubernetes.io-cluster-" + id: "1", "kubernetes.io-role-node": "1"}},
				port:        Named(machine),
				serverGroup: id + "-pool-" + hash(id, 6),
			}
		},
	}, layout)
}
