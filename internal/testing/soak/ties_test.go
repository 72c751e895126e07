package soak

import (
	"fmt"

	"unmoor.dev/unmoor/internal/testing/stage"
)

// ties are strangers that nothing but a route, an address pair or a member joins to a cluster.
var ties = []addition{(*world).uplink, (*world).virtualAddress, (*world).hybridBalancer, (*world).markedNetwork}

// uplink has the operator's router reach out through a cluster's subnet and router.
func (w *world) uplink(c *cluster) {
	if c.place != ownNetwork || c.Router.ID == "" || c.managed() {
		return
	}
	router := w.operator.Router(stage.Named(w.name("branch")))
	uplink := w.operator.Uplink(router, c.Subnet)
	w.operator.Route(c.Router, fmt.Sprintf("192.0.2.%d/32", w.next()), uplink.Address)
	w.operator.DependOn(c.wayOut...)
	w.tell("the operator has a router with its uplink on the subnet of %s", c.Name)
}

// virtualAddress is a nameless port on a cluster's subnet, whose address a stranger's port may take.
func (w *world) virtualAddress(c *cluster) {
	virtual := w.operator.Port(stage.PortSpec{Subnet: c.Subnet})
	w.Pair(w.operator.Port(stage.PortSpec{Label: stage.Named("db"), Subnet: c.Subnet}), virtual.Address)
	w.operator.DependOn(c.wayOut...)
	w.tell("the operator has a virtual address on the subnet of %s", c.Name)
}

// hybridBalancer is made by hand on the operator's subnet, and serves a node and something else.
func (w *world) hybridBalancer(c *cluster) {
	if len(c.Workers) == 0 || c.Subnet != w.office {
		return
	}
	node, outside := c.Workers[0].Port, stage.Port{Address: "192.0.2.8", Subnet: w.office}
	listeners := pick(w.dice,
		[]stage.Listener{{Name: "web", Port: 80, Members: []stage.Port{node, outside}}},
		[]stage.Listener{{Name: "blue", Port: 80, Members: []stage.Port{node}}, {Name: "green", Port: 81}})
	w.operator.LoadBalancer(stage.BalancerSpec{Label: stage.Named("front"), Subnet: w.office, Listeners: listeners})
	w.tell("the operator has a load balancer with %d pools and a member on a node of %s", len(listeners), c.Name)
}

func (w *world) markedNetwork(c *cluster) {
	if c.place == ownNetwork && !c.managed() {
		w.operator.Tag(c.Subnet.Network, "unmoor-keep=true")
		w.Expect(stage.Stays, c.wayOut...)
		w.tell("the network of %s is marked to keep", c.Name)
	}
}
