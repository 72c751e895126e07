package soak

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// families are names that a prefix, a suffix, a dash or a cut would confuse.
var families = [][]string{
	{"prod", "prod-2", "eu.prod", "prod-nodes", "api.prod"},
	{"a.b", "a-b", "a", "b", "a-b-c"},
	{long + "1.example", long + "2.example", long + "1", "example"},
}

const long = "a-name-that-is-too-long-for-one-of-neutrons-tags-"

// place is what a cluster borrows.
type place string

const (
	ownNetwork    place = "on its own network"
	officeSubnet  place = "on the operator's subnet"
	officeNetwork place = "with its own subnet in the operator's network"
	officeRouter  place = "behind the operator's router"
	spareSubnet   place = "with its own router on a spare subnet"
	hostSubnet    place = "on another cluster's subnet"
	hostNetwork   place = "with its own subnet in another cluster's network"
	hostRouter    place = "behind another cluster's router"
)

func (p place) ownsSubnet() bool { return p != officeSubnet && p != spareSubnet && p != hostSubnet }

// exclusive reports whether something unmarked on its subnet can only be the cluster's.
func (p place) exclusive() bool { return p.ownsSubnet() && p != hostNetwork }

func (p place) hosted() bool { return p == hostSubnet || p == hostRouter || p == hostNetwork }

func placesFor(provisioner spec.Provisioner) []place {
	switch provisioner {
	case spec.Heat:
		return []place{ownNetwork}
	case spec.Magnum:
		return []place{ownNetwork, ownNetwork, officeSubnet, hostSubnet}
	case spec.Gardener:
		return []place{ownNetwork, officeNetwork, officeRouter, hostRouter, hostNetwork}
	}
	return []place{ownNetwork, ownNetwork, ownNetwork, officeSubnet, officeSubnet, officeNetwork, officeRouter, spareSubnet, hostSubnet, hostSubnet, hostRouter, hostNetwork}
}

// buildProject makes two to four clusters, and company for them.
func (w *world) buildProject() {
	w.buildOffice()
	names := slices.Clone(pick(w.dice, families...))
	w.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	for _, name := range names[:2+w.IntN(3)] {
		provisioners := []spec.Provisioner{spec.Kops, spec.Kops, spec.Kops, spec.Kops, spec.Tags, spec.CAPO, spec.OpenShift, spec.Heat, spec.Magnum}
		if !strings.Contains(name, ".") { // a shoot's name has none
			provisioners = append(provisioners, spec.Gardener, spec.Gardener)
		}
		c := w.buildCluster(name, pick(w.dice, provisioners...))
		w.choosePolicies(c)
		for range w.IntN(4) {
			pick(w.dice, belongings...)(w, c)
		}
	}
	for range w.IntN(4) {
		pick(w.dice, company...)(w, pick(w.dice, w.clusters...))
	}
	if !w.narrow {
		for range 2 {
			pick(w.dice, oddities...)(w, pick(w.dice, w.clusters...))
		}
		pick(w.dice, ties...)(w, pick(w.dice, w.clusters...))
		if w.oneIn(4) {
			w.register(w.clusters[0])
			w.register(w.clusters[1])
		}
	}
	for _, c := range w.clusters {
		w.expectPolicies(c)
	}
}

func (w *world) buildOffice() {
	w.office, w.gateway = w.operator.LAN("office", w.freshRange()), w.operator.Router(stage.Named("office"))
	w.operator.Interface(w.gateway, w.office)
}

func (w *world) buildCluster(name string, provisioner spec.Provisioner) *cluster {
	c := &cluster{place: pick(w.dice, placesFor(provisioner)...)}
	layout := stage.Layout{ControlPlane: w.IntN(2), Workers: w.IntN(3), API: w.oneIn(2), Disk: pick(w.dice, stage.LocalDisk, stage.RootVolume, stage.SurvivingRoot)}
	host := w.borrow(c, &layout)
	twin := name == "a.b" || name == "a-b"
	if (host != nil || twin) && layout.Workers == 0 {
		layout.Workers = 1 // without a machine, nothing shows what it depends on or which key is its own
	}
	if layout.API && w.oneIn(4) {
		layout.APIAddress = w.reserve(w.operator, "in the customers' firewall rules")
	}
	switch provisioner {
	case spec.Kops:
		c.Cluster = w.Kops(name, layout)
	case spec.Tags:
		c.Cluster = w.Tagged(name, layout, "cluster="+strings.TrimPrefix(name, long), "fleet=east")
	case spec.CAPO:
		c.Cluster = w.CAPO("fleet", name, layout)
	case spec.OpenShift:
		c.Cluster = w.OpenShift(name, layout)
	case spec.Gardener:
		c.Cluster = w.Gardener("garden", name, layout)
	case spec.Heat:
		c.Cluster = w.Stack(name, stage.StackLayout{Workers: layout.Workers, API: layout.API, Volume: w.oneIn(2), Retained: w.oneIn(3)})
	case spec.Magnum:
		c.Cluster = w.Magnum(name, layout)
		if w.oneIn(3) {
			c.NodeGroup("gpu", 1)
		}
	}
	w.tell("%s: %s, %s; %d servers, API %t, reserved address %t, disk %d", name, provisioner, c.place, len(c.Servers()), layout.API, layout.APIAddress.ID != "", layout.Disk)
	c.wayOut = append(c.WayOut(), w.managers(c)...)
	switch c.place {
	case hostSubnet:
		c.wayOut, c.anybodys = host.wayOut, host.anybodys
		c.Builder.DependOn(slices.Concat(c.wayOut, c.anybodys)...)
	case hostRouter, hostNetwork:
		needs := append(w.managers(host), cmp.Or(layout.Router, layout.Network))
		c.wayOut = append(c.wayOut, needs...)
		c.Builder.DependOn(needs...)
		if len(host.anybodys) > 0 && c.place == hostRouter {
			c.anybodys = slices.Concat(host.wayOut, host.anybodys)
		}
		if len(c.Servers()) > 0 {
			c.Builder.DependOn(c.anybodys...)
		}
	}
	if host != nil {
		w.tell("  that of %s", host.Name)
	}
	w.clusters = append(w.clusters, c)
	return c
}

// borrow fills in the layout for the cluster's place, and returns the cluster that it borrows from, if any.
func (w *world) borrow(c *cluster, layout *stage.Layout) (host *cluster) {
	if c.place.hosted() {
		if hosts := where(w.clusters, func(h *cluster) bool { return h.place == ownNetwork }); len(hosts) > 0 {
			host = pick(w.dice, hosts...)
		} else {
			c.place = ownNetwork
		}
	}
	switch c.place {
	case officeSubnet:
		layout.Subnet, layout.Router = w.office, w.gateway
	case officeNetwork:
		layout.Network, layout.CIDR = w.operator.Network(stage.Named("lent")), w.freshRange()
	case officeRouter:
		layout.Router, layout.CIDR = w.gateway, w.freshRange()
	case spareSubnet:
		layout.Subnet, layout.OwnRouter = w.operator.LAN("spare", w.freshRange()), true
	case hostSubnet:
		layout.Subnet, layout.Router = host.Subnet, host.Router
	case hostNetwork:
		layout.Network, layout.CIDR = host.Subnet.Network, w.freshRange()
	case hostRouter:
		layout.Router, layout.CIDR = host.Router, w.freshRange()
	}
	return host
}

// reserve allocates an address some time before it is used.
func (w *world) reserve(b stage.Builder, description string) stage.FloatingIP {
	defer time.Sleep(time.Minute)
	return b.Fated(stage.Stays).FloatingIP(stage.Label{Description: description}, stage.Port{})
}

// made returns the things of those kinds that a cluster made.
func (w *world) made(c *cluster, kinds ...inventory.Kind) (refs []inventory.Ref) {
	for _, thing := range w.Record() {
		if thing.Owners[0] == c.Builder.Owner && slices.Contains(kinds, thing.Kind) {
			refs = append(refs, thing.Ref)
		}
	}
	return refs
}

// managers is a cluster's stacks and Magnum record, which stay while any of their parts must.
func (w *world) managers(c *cluster) []inventory.Ref {
	if !c.place.ownsSubnet() {
		return nil
	}
	return w.made(c, inventory.Stack, inventory.MagnumCluster)
}

func (c *cluster) managed() bool { return c.Root.ID != "" }

func (c *cluster) deletesData() bool {
	return c.Declared.Volumes == spec.Delete || c.onRemove == spec.OnRemovePurge
}

func (w *world) choosePolicies(c *cluster) {
	c.onRemove = pick(w.dice, "", "", "", "", "", spec.OnRemovePurge, spec.OnRemoveHold, spec.OnRemoveRelease)
	c.Declared.Volumes = pick(w.dice, "", spec.Delete)
	if c.Declared.Provisioner == spec.Heat && slices.ContainsFunc(w.Record(), func(t stage.Thing) bool {
		return t.Owners[0] == c.Builder.Owner && t.Kind == inventory.Volume && t.Fate == stage.Goes
	}) {
		c.Declared.Volumes = spec.Delete // or the stack's delete is held for its volume
	}
	if !c.managed() && w.oneIn(8) {
		c.Declared.FloatingIPs = spec.Keep
	}
	w.tell("  onRemove %q, volumes %q, floatingIPs %q", c.onRemove, c.Declared.Volumes, c.Declared.FloatingIPs)
}

// expectPolicies settles the fates that depend on a cluster's declaration.
func (w *world) expectPolicies(c *cluster) {
	for _, thing := range w.Record() {
		switch {
		case thing.Owners[0] != c.Builder.Owner:
		case slices.Contains(c.rootSnapshots, thing.Ref) && slices.Contains(c.Declared.Keep, c.Workers[0].Root.ID):
			w.Expect(stage.Stays, thing.Ref)
		case thing.Fate == stage.Data && c.deletesData():
			w.Expect(stage.Goes, thing.Ref)
		case thing.Kind == inventory.FloatingIP && c.Declared.FloatingIPs == spec.Keep:
			w.Expect(stage.Stays, thing.Ref)
		}
	}
}

func (w *world) name(stem string) string { return fmt.Sprint(stem, "-", w.next()) }
