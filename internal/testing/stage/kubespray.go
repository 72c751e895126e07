package stage

import (
	"fmt"

	"unmoor.dev/unmoor/spec"
)

// Kubespray makes a cluster as kubespray's Terraform does. Its network, its server groups and its addresses have nothing of its name.
func (p *Project) Kubespray(name string, layout Layout) *Cluster {
	c := &Cluster{
		Builder: p.As(name), Name: name, Declared: spec.OpenStack{Provisioner: spec.Kubespray},
		ProviderName: StockName, VolumeOwner: StockName,
	}
	group := func(ending, about string) Label { return Label{Name: name + ending, Description: name + " - " + about} }
	roles := [2]struct{ machine, group, inventory string }{
		controlPlane: {"master", "master", "etcd,kube_control_plane,k8s_cluster"},
		worker:       {"node-nf", "node", "kube_node,k8s_cluster,no_floating"},
	}
	return c.build(maker{
		network: Named("internal"), subnet: Named(name + "-internal-network"), router: Named(name + "-router"),
		groups:      [2]Label{controlPlane: group("-k8s-master", "Kubernetes Master"), worker: group("-k8s-worker", "Kubernetes worker nodes")},
		commonGroup: group("-k8s", "Kubernetes"),
		keyPair:     "kubernetes-" + name,
		node: func(r role, i int) nodeLabels {
			machine := fmt.Sprint(name, "-k8s-", roles[r].machine, "-", i+1)
			return nodeLabels{
				server:      Label{Name: machine, Metadata: map[string]string{"ssh_user": "ubuntu", "kubespray_groups": roles[r].inventory}},
				port:        Named(machine),
				serverGroup: "k8s-" + roles[r].group + "-srvgrp",
			}
		},
		api: Named(name + "-api-loadbalancer"),
	}, layout)
}
