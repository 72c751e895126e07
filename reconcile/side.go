package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"cmp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// side is one of the places where a cluster has things.
type side int

const (
	cloudSide side = iota
	ocmSide
	capiSide
)

var sides = []side{cloudSide, ocmSide, capiSide}

func (s side) address(c spec.ClusterSpec) (Address, bool) {
	switch {
	case s == cloudSide && c.OpenStack != nil:
		return Address{Type: CloudSystem, Name: c.OpenStack.Cloud, Region: c.OpenStack.Region}, true
	case s == ocmSide && c.Hub != nil && c.Hub.ManagedCluster != "":
		return Address{Type: HubSystem, Name: c.Hub.Context}, true
	case s == capiSide && c.Hub != nil && c.Hub.CAPI != nil:
		return Address{Type: HubSystem, Name: cmp.Or(c.Hub.CAPI.Context, c.Hub.Context)}, true
	}
	return Address{}, false
}

func (s side) attribute(p *picture, c spec.ClusterSpec, past past) *estate {
	switch s {
	case ocmSide:
		return attributeOCM(p, c.Hub.ManagedCluster, past)
	case capiSide:
		return attributeCAPI(p, *c.Hub.CAPI, past)
	}
	return attributeCloud(p, c, past)
}

// needs is the kinds that must have been listed to know a cluster's roots and what it would lose.
func (s side) needs(c spec.ClusterSpec) []inventory.Kind {
	switch s {
	case ocmSide:
		return ocmKinds
	case capiSide:
		return []inventory.Kind{inventory.CAPICluster, inventory.CAPIObject}
	}
	return slices.Concat(sweepKinds, provisionerTable[c.OpenStack.Provisioner].needs)
}

// in returns the field of a placement that holds this side's identity.
func (s side) in(p *Placement) *string {
	return [...]*string{&p.Project, &p.Hub, &p.CAPI}[s]
}

// addressesOf returns a cluster's cloud and hubs. The first is its home, whose lease it is deleted under.
func addressesOf(c spec.ClusterSpec) []Address {
	var addresses []Address
	for _, s := range sides {
		if address, ok := s.address(c); ok {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func etcdAddress(c spec.ClusterSpec) (Address, bool) {
	if c.Etcd == nil {
		return Address{}, false
	}
	return Address{Type: EtcdSystem, Name: strings.Join(c.Etcd.Endpoints, ",")}, true
}

func nodesAddress(c spec.ClusterSpec) (Address, bool) {
	return Address{Type: NodesSystem, Name: c.Context}, c.Context != ""
}

// everyAddress returns every system that a declaration names.
func everyAddress(c spec.ClusterSpec) []Address {
	addresses := addressesOf(c)
	if nodes, ok := nodesAddress(c); ok {
		addresses = append(addresses, nodes)
	}
	if etcd, ok := etcdAddress(c); ok {
		addresses = append(addresses, etcd)
	}
	return addresses
}

// rootKinds is the part of needs without which a declared cluster cannot be put on record.
func (s side) rootKinds(c spec.ClusterSpec) []inventory.Kind {
	switch s {
	case ocmSide:
		return []inventory.Kind{inventory.ManagedCluster}
	case capiSide:
		return []inventory.Kind{inventory.CAPICluster}
	}
	return where(s.needs(c), func(kind inventory.Kind) bool {
		return slices.Contains([]inventory.Kind{inventory.Server, inventory.Network, inventory.Subnet, inventory.Port, inventory.Stack, inventory.MagnumCluster}, kind)
	})
}

// has reports whether roots of that kind are on this side.
func (s side) has(kind inventory.Kind) bool {
	switch kind {
	case inventory.ManagedCluster:
		return s == ocmSide
	case inventory.CAPICluster:
		return s == capiSide
	}
	return s == cloudSide
}

// sameTarget reports whether two declarations with the same addresses look for the same thing on this side.
func (s side) sameTarget(a, b spec.ClusterSpec) bool {
	_, inA := s.address(a)
	_, inB := s.address(b)
	switch {
	case !inA || !inB:
		return false
	case s == ocmSide:
		return a.Hub.ManagedCluster == b.Hub.ManagedCluster
	case s == capiSide:
		return *a.Hub.CAPI == *b.Hub.CAPI
	}
	return a.OpenStack.Provisioner == b.OpenStack.Provisioner && a.OpenStack.ID == b.OpenStack.ID && slices.Equal(a.OpenStack.Tags, b.OpenStack.Tags)
}
