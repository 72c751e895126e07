package soak

import (
	"fmt"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// An addition makes something in or near a cluster, and records what should
// become of it. It does nothing where it does not fit.
type addition func(*world, *cluster)

// belongings are what a cluster makes as it runs, and what its owners ask to keep.
var belongings = []addition{
	(*world).service, (*world).service, (*world).service, (*world).ingress, (*world).claim, (*world).claim, (*world).rootSnapshot,
	(*world).podRoutes, (*world).forwarding, (*world).trunk, (*world).strayPort, (*world).keep,
}

// company is what others have nearby.
var company = []addition{
	(*world).visitor, (*world).visitor, (*world).neighbour, (*world).lookalikes, (*world).groupUser,
	(*world).strangersBalancer, (*world).sharedBalancer, (*world).sharedBalancer, (*world).sharedBalancer,
}

func (w *world) service(c *cluster) {
	s := stage.Service{Name: "web", Cluster: pick(w.dice, stage.StockName, c.ProviderName), Internal: w.oneIn(4), Editable: true}
	if len(c.services) > 0 {
		s.Name = w.name("web")
	}
	s.NoMembers = len(c.Servers()) == 0 || w.oneIn(6)
	// Under the stock name, any cluster behind a borrowed router could have made it.
	alone := c.place.exclusive() && c.place != officeRouter && c.place != hostRouter
	if provable := alone || s.Cluster != stage.StockName && c.place != hostSubnet && c.place != hostNetwork; s.NoMembers && !provable {
		return
	}
	s.Group = !s.NoMembers && w.oneIn(2)
	if !s.Internal && w.oneIn(4) {
		// It was kept from an earlier life of the Service, or set aside by hand.
		earlier := fmt.Sprintf("Floating IP for Kubernetes external service default/%s from cluster %s", s.Name, s.Cluster)
		s.Address = w.reserve(c.Builder, pick(w.dice, earlier, ""))
	}
	w.tell("  %s has Service %s, as cluster %s: members %t, group %t, address %t, reserved %t", c.Name, s.Name, s.Cluster, !s.NoMembers, s.Group, !s.Internal, s.Address.ID != "")
	before := w.things()
	if lb := c.Service(s); !s.NoMembers {
		c.services = append(c.services, service{lb, s.Cluster})
	} else if s.Cluster == stage.StockName {
		for ref, thing := range w.things() {
			if _, old := before[ref]; !old && thing.Fate == stage.Goes {
				c.anybodys = append(c.anybodys, ref)
			}
		}
	}
}

func (w *world) ingress(c *cluster) {
	if len(c.Servers()) > 0 {
		s := stage.Service{Name: w.name("shop"), Cluster: pick(w.dice, stage.StockName, c.ProviderName), Group: w.oneIn(2)}
		w.tell("  %s has Ingress %s, as cluster %s: group %t", c.Name, s.Name, s.Cluster, s.Group)
		c.Ingress(s, "tls")
	}
}

func (w *world) claim(c *cluster) {
	volume := c.Claim(w.name("data"), stage.Server{})
	things, how := []inventory.Ref{volume}, "unattached"
	if w.oneIn(2) {
		things = append(things, c.ClaimSnapshot(volume, w.oneIn(2)))
	}
	if len(c.Servers()) > 0 && !w.oneIn(3) {
		doomed := w.oneIn(3) && !c.managed()
		how = fmt.Sprint("attached, delete_on_termination ", doomed)
		w.attach(volume, pick(w.dice, c.Servers()...), doomed)
	} else if c.VolumeOwner == stage.StockName {
		w.Expect(stage.Stays, things...)
	}
	w.tell("  %s has a claim with %d snapshots, %s", c.Name, len(things)-1, how)
}

func (w *world) rootSnapshot(c *cluster) {
	if len(c.Workers) > 0 && c.Workers[0].Root.ID != "" {
		root := c.Workers[0].Root
		c.rootSnapshots = append(c.rootSnapshots, c.Builder.Fated(stage.Data).VolumeSnapshot(stage.Named("before the upgrade"), root))
		if !c.deletesData() {
			w.Expect(stage.Stays, root)
		}
		w.tell("  %s has a snapshot of a root volume", c.Name)
	}
}

func (w *world) podRoutes(c *cluster) {
	if c.Router.ID != "" {
		c.PodRoutes(64 + w.next())
		w.tell("  %s has routes", c.Name)
	}
}

func (w *world) forwarding(c *cluster) {
	if len(c.Workers) > 0 && c.Declared.Provisioner != spec.Magnum { // whose nodes have floating IPs
		c.Builder.PortForwarding(w.reserve(w.operator, "bastion"), c.Workers[0].Port, 2200+w.next())
		w.tell("  %s has a port forwarding on the operator's address", c.Name)
	}
}

func (w *world) trunk(c *cluster) {
	if c.Declared.Provisioner == spec.Tags {
		b, label := c.Builder, stage.TagLabel(w.name("gateway"), c.Declared.Tags...)
		parent := b.Port(stage.PortSpec{Label: label, Subnet: c.Subnet})
		b.Trunk(stage.Label{}, parent, b.Port(stage.PortSpec{Subnet: c.Subnet}))
		b.Server(stage.ServerSpec{Label: label, Port: parent})
		w.tell("  %s has an unmarked trunk with a nameless subport", c.Name)
	}
}

func (w *world) strayPort(c *cluster) {
	if c.place.exclusive() {
		c.Builder.Port(stage.PortSpec{Subnet: c.Subnet})
		w.tell("  %s has a nameless port", c.Name)
	}
}

func (w *world) keep(c *cluster) {
	var entry string
	var stays []inventory.Ref
	switch choice := w.IntN(3); {
	case c.managed():
	case choice == 0 && c.API.Address.ID != "":
		entry, stays = c.API.Address.Address, []inventory.Ref{c.API.Address.Ref}
	case choice == 1 && len(c.Workers) > 0 && c.Workers[0].Root.ID != "":
		entry, stays = c.Workers[0].Root.ID, []inventory.Ref{c.Workers[0].Root}
	case c.place == ownNetwork:
		entry, stays = c.Subnet.Network.ID, c.wayOut
	}
	if entry != "" && !slices.Contains(c.Declared.Keep, entry) {
		c.Declared.Keep = append(c.Declared.Keep, entry)
		w.Expect(stage.Stays, stays...)
		w.tell("  %s keeps its %s", c.Name, stays[0].Kind)
	}
}

func (w *world) visitor(c *cluster) {
	if c.place == hostNetwork {
		return // Nova would pick the host's subnet
	}
	b := w.As(w.name("visitor"))
	server := b.Server(stage.ServerSpec{Label: stage.Named(c.Name + "-db"), Subnet: c.Subnet})
	if w.oneIn(2) {
		b.Fated(stage.Stays).FloatingIP(stage.Label{}, server.Port)
	}
	b.DependOn(append(slices.Clip(c.wayOut), c.anybodys...)...)
	w.visitors = append(w.visitors, visitor{b.Owner, server})
	w.tell("%s has a server on the subnet of %s", b.Owner, c.Name)
}

// neighbour gives the operator things on its own subnet, which clusters may borrow.
func (w *world) neighbour(*cluster) {
	printer := w.operator.Port(stage.PortSpec{Label: stage.Named("printer"), Subnet: w.office})
	w.operator.Trunk(stage.Label{}, printer, w.operator.Port(stage.PortSpec{Subnet: w.office}))
	w.operator.Port(stage.PortSpec{Subnet: w.office})
	w.operator.Route(w.gateway, fmt.Sprintf("192.0.2.%d/32", w.next()), printer.Address)
	w.tell("the operator has ports, a trunk and a route")
}

// lookalikes bear a part of a cluster's markers, but never a whole one.
func (w *world) lookalikes(c *cluster) {
	b, other := w.operator, c.Name+"-x"
	b.SecurityGroup(stage.Named("nodes.x." + c.Name))
	b.ServerGroup(other + "-nodes-1")
	b.KeyPair(w.name("kubernetes-" + strings.ReplaceAll(c.Name, ".", "-")))
	b.Network(stage.TagLabel(other, "fleet=east"))
	b.Secret("kube_ingress_" + other + "_default_shop_tls")
	b.Volume(stage.Label{Name: c.Name, Metadata: map[string]string{"KubernetesCluster": other, "cinder.csi.openstack.org/cluster": stage.StockName}})
	b.FloatingIP(stage.Label{Description: "Floating IP for Kubernetes external service default/web from cluster " + pick(w.dice, stage.StockName, other)}, stage.Port{})
	b.LoadBalancer(stage.BalancerSpec{Label: stage.Named("kube_service_kubernetes_default_" + w.name("web")), Subnet: w.office})
	w.tell("the operator has lookalikes of %s", c.Name)
}

// groupUser puts one of the operator's ports in a cluster's security group.
func (w *world) groupUser(c *cluster) {
	if c.Declared.Provisioner == spec.Kops {
		group := c.Builder.SecurityGroup(stage.Named("bastion." + c.Name))
		w.operator.Port(stage.PortSpec{Label: stage.Named("probe"), Subnet: w.office, Groups: []inventory.Ref{group}})
		w.operator.DependOn(group)
		w.tell("the operator has a port in a group of %s", c.Name)
	}
}

// strangersBalancer is on a cluster's subnet, and serves nothing yet or something far away.
func (w *world) strangersBalancer(c *cluster) {
	members := pick(w.dice, nil, []stage.Port{{Address: "192.0.2.7", Subnet: c.Subnet}})
	w.operator.LoadBalancer(stage.BalancerSpec{Label: stage.Named("orders-db"), Subnet: c.Subnet, Listeners: []stage.Listener{{Name: "sql", Port: 5432, Members: members}}})
	w.operator.DependOn(c.wayOut...)
	w.tell("the operator has a load balancer with %d members on the subnet of %s", len(members), c.Name)
}

func (w *world) sharedBalancer(guest *cluster) {
	if len(guest.Servers()) == 0 {
		return
	}
	// Whichever goes last takes the address along, so both must agree on that.
	for _, c := range w.clusters {
		if c != guest && c.Subnet == guest.Subnet && len(c.services) > 0 && c.Declared.FloatingIPs == guest.Declared.FloatingIPs {
			s := stage.Service{Name: w.name("mail"), Cluster: pick(w.dice, stage.StockName, guest.ProviderName), Port: 1000 + w.next()}
			guest.Share(c.services[0].LoadBalancer, s)
			if c.Declared.Provisioner == spec.Magnum && c.services[0].cluster == c.ProviderName {
				// Magnum's own delete takes every load balancer that names the cluster.
				guest.Builder.DependOn(w.made(c, inventory.Stack, inventory.MagnumCluster)...)
			}
			w.tell("%s shares a load balancer of %s, as cluster %s", guest.Name, c.Name, s.Cluster)
			return
		}
	}
}
