package stage

import (
	"fmt"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servergroups"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

const capoDescription = "Created by cluster-api-provider-openstack cluster "

// CAPO makes what Cluster API's OpenStack provider does for the Cluster namespace/name.
func (p *Project) CAPO(namespace, name string, layout Layout) *Cluster {
	return p.As(name).CAPO(namespace, name, layout)
}

// CAPO is that of a Project, for an owner that is not called as its Cluster is.
func (b Builder) CAPO(namespace, name string, layout Layout) *Cluster {
	id := namespace + "-" + name
	c := &Cluster{
		Builder: b, Name: b.Owner, Declared: spec.OpenStack{Provisioner: spec.CAPO, ID: id},
		ProviderName: StockName, VolumeOwner: StockName,
	}
	described := func(name string) Label { return Label{Name: name, Description: capoDescription + id} }
	base := "k8s-clusterapi-cluster-" + id
	roles := [2]string{controlPlane: "control-plane", worker: "md-0-" + hash(id, 5)}
	return c.build(maker{
		network: Named(base), subnet: described(base), router: described(base),
		groups: [2]Label{controlPlane: capoGroup(id, "controlplane"), worker: capoGroup(id, "worker")},
		node: func(r role, i int) nodeLabels {
			return capoMachine(name, name+"-"+roles[r]+"-"+hash(fmt.Sprint(i, id, r), 5))
		},
		api: described(base + "-kubeapi"), apiAddress: described(""),
	}, layout)
}

func capoGroup(id, role string) Label {
	return Label{Name: "k8s-cluster-" + id + "-secgroup-" + role, Description: "Cluster API managed group"}
}

// capoMachine marks a machine. Its port names the Cluster without the namespace.
func capoMachine(cluster, machine string) nodeLabels {
	return nodeLabels{
		server: Named(machine),
		port:   Label{Name: machine + "-0", Description: capoDescription + cluster},
		root:   Label{Name: machine + "-root", Description: "Root volume for " + machine},
	}
}

// CAPOBastion adds the provider's bastion, with its group and its address, to the Cluster of that name.
func (c *Cluster) CAPOBastion(name string) Server {
	b, labels := c.Builder, capoMachine(name, name+"-bastion")
	group := b.SecurityGroup(capoGroup(c.Declared.ID, "bastion"))
	port := b.Port(PortSpec{Label: labels.port, Subnet: c.Subnet, Groups: []inventory.Ref{group}})
	b.FloatingIP(Label{Description: capoDescription + c.Declared.ID}, port)
	return b.Server(ServerSpec{Label: labels.server, Port: port})
}

// AntiAffinityGroup makes a server group of which no two servers may share a host.
func (b Builder) AntiAffinityGroup(name string) inventory.Ref {
	group, err := servergroups.Create(b.ctx, b.Client(Nova), servergroups.CreateOpts{Name: name, Policies: []string{"anti-affinity"}}).Extract()
	if b.failed(err, "create server group", name) {
		return inventory.Ref{}
	}
	return b.made(inventory.ServerGroup, group.ID, name)
}
