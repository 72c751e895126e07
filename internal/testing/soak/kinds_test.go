package soak

import (
	"fmt"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// oddities are the rarer kinds, the states that keep a delete waiting, and things that carry no marker.
var oddities = []addition{
	(*world).share, (*world).backups, (*world).container, (*world).subnetPool,
	(*world).shelvedServer, (*world).forgottenAttachment, (*world).unmarkedGroup,
}

func (w *world) share(c *cluster) {
	if c.VolumeOwner != stage.StockName {
		c.Builder.Fated(stage.Data).ShareSnapshot("nightly", c.ShareClaim(w.name("files"), inventory.Ref{}))
		w.tell("%s has a share with a snapshot", c.Name)
	}
}

func (w *world) backups(c *cluster) {
	if c.VolumeOwner != stage.StockName {
		volume, data := c.Claim(w.name("orders"), stage.Server{}), c.Builder.Fated(stage.Data)
		data.Backup(stage.Named("full"), volume, false)
		w.tell("%s has a claim with a backup", c.Name)
	}
}

func (w *world) container(c *cluster) {
	name := w.name(c.Declared.ID + "-registry")
	switch c.Declared.Provisioner {
	case spec.Tags:
		c.Builder.Fated(stage.Data).Container(stage.TagLabel(name, c.Declared.Tags...), "blobs/a")
	case spec.OpenShift:
		c.Builder.Fated(stage.Data).Container(stage.TagLabel(name, "openshiftClusterID="+c.Declared.ID), "blobs/a")
	}
	w.operator.Container(stage.Named(w.name(c.Name)), "notes")
	w.tell("%s may have a container, and the operator has one that is named like it", c.Name)
}

func (w *world) subnetPool(c *cluster) {
	if c.Declared.Provisioner == spec.Tags {
		c.Builder.SubnetPool(stage.TagLabel("pods", c.Declared.Tags...), fmt.Sprintf("172.%d.0.0/16", 16+w.next()%16))
		w.tell("%s has a subnet pool", c.Name)
	}
}

func (w *world) shelvedServer(c *cluster) {
	if len(c.Workers) > 0 && !c.managed() && !c.shelved {
		c.shelved = true
		c.Claim(w.name("shelved"), c.Workers[0])
		w.Shelve(c.Workers[0])
		w.tell("%s has a shelved server with a claim", c.Name)
	}
}

func (w *world) forgottenAttachment(c *cluster) {
	if len(c.Workers) > 0 && !c.managed() {
		c.Builder.Reserve(c.Claim(w.name("forgotten"), stage.Server{}), c.Workers[0].ID)
		w.tell("%s has a claim that is reserved for a server", c.Name)
	}
}

// unmarkedGroup is worn by one of the cluster's ports alone. That is no proof, so it stays and must be named.
func (w *world) unmarkedGroup(c *cluster) {
	if c.Declared.Provisioner == spec.Tags {
		label := stage.TagLabel(w.name("extra"), c.Declared.Tags...)
		group := c.Builder.Fated(stage.Stays).SecurityGroup(stage.Named(w.name("ssh")))
		c.Builder.Server(stage.ServerSpec{Label: label, Port: c.Builder.Port(stage.PortSpec{Label: label, Subnet: c.Subnet, Groups: []inventory.Ref{group}})})
		w.tell("%s has a server in a group with no marker", c.Name)
	}
}
