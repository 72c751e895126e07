package stage

import (
	"cmp"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/containerinfra/v1/clusters"
	"github.com/gophercloud/gophercloud/v2/openstack/containerinfra/v1/nodegroups"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// Magnum has Magnum make a cluster from the template "kubernetes", with one
// control-plane server. Of the layout, only Workers and a borrowed Subnet count.
func (p *Project) Magnum(name string, layout Layout) *Cluster {
	c := &Cluster{
		Builder: p.As(name), Name: name, Declared: spec.OpenStack{Provisioner: spec.Magnum},
		VolumeOwner: StockName, Subnet: layout.Subnet,
	}
	id, err := clusters.Create(p.ctx, p.Client(Magnum), clusters.CreateOpts{
		Name: name, ClusterTemplateID: "kubernetes", MasterCount: new(1), NodeCount: new(cmp.Or(layout.Workers, 1)), CreateTimeout: new(60),
		FixedNetwork: layout.Subnet.Network.ID, FixedSubnet: layout.Subnet.ID,
	}).Extract()
	if p.failed(err, "create Magnum cluster", name) {
		return c
	}
	c.Root, c.ProviderName = c.Builder.made(inventory.MagnumCluster, id, name), id
	if live := c.awaitMagnum("CREATE_COMPLETE"); p.Err() == nil {
		c.adoptStack(live.StackID)
	}
	return c
}

// NodeGroup adds a group of workers, which has a stack of its own, to a Magnum cluster.
func (c *Cluster) NodeGroup(name string, workers int) {
	b := c.Builder
	group, err := nodegroups.Create(b.ctx, b.Client(Magnum), c.Root.ID, nodegroups.CreateOpts{Name: name, NodeCount: &workers}).Extract()
	if b.failed(err, "create node group", name) {
		return
	}
	var live nodegroups.NodeGroup
	b.await("node group "+name, "CREATE_COMPLETE", func() (string, error) {
		err := nodegroups.Get(b.ctx, b.Client(Magnum), c.Root.ID, group.UUID).ExtractInto(&live)
		return live.Status, err
	})
	b.await("Magnum cluster "+c.Name, "COMPLETE", func() (string, error) {
		cluster, err := c.readMagnum()
		_, result, _ := strings.Cut(cluster.Status, "_")
		return result, err
	})
	c.adoptStack(live.StackID)
}

// FailMagnumDelete asks Magnum alone to delete the cluster, and waits until it
// has given up. That it should succeed is an error.
func (c *Cluster) FailMagnumDelete() {
	b := c.Builder
	b.failed(clusters.Delete(b.ctx, b.Client(Magnum), c.Root.ID).Err, "delete Magnum cluster", c.Name)
	c.awaitMagnum("DELETE_FAILED")
}

func (c *Cluster) readMagnum() (live clusters.Cluster, err error) {
	err = clusters.Get(c.Builder.ctx, c.Builder.Client(Magnum), c.Root.ID).ExtractInto(&live)
	return live, err
}

func (c *Cluster) awaitMagnum(goal string) (last clusters.Cluster) {
	c.Builder.await("Magnum cluster "+c.Name, goal, func() (status string, err error) {
		last, err = c.readMagnum()
		return last.Status, err
	})
	return last
}
