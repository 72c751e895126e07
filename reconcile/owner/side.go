package owner

import (
	"cmp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// Side is one of the places where a cluster has things.
type Side int

// The sides.
const (
	CloudSide Side = iota
	OCMSide
	CAPISide
)

// Sides has them all. A cluster's first is its home, whose lease it is deleted under.
var Sides = []Side{CloudSide, OCMSide, CAPISide}

// BySide has a cluster's claims on each side. Those that it lacks, or that were not seen, are nil.
type BySide [3]*Claims

// Address returns where a cluster has that side, if it has.
func (side Side) Address(cluster spec.ClusterSpec) (record.Address, bool) {
	switch hub := cluster.Hub; {
	case side == CloudSide && cluster.OpenStack != nil:
		return record.Address{Type: record.CloudSystem, Name: cluster.OpenStack.Cloud, Region: cluster.OpenStack.Region}, true
	case side == OCMSide && hub != nil && hub.ManagedCluster != "":
		return record.Address{Type: record.HubSystem, Name: hub.Context}, true
	case side == CAPISide && hub != nil && hub.CAPI != nil:
		return record.Address{Type: record.HubSystem, Name: cmp.Or(hub.CAPI.Context, hub.Context)}, true
	}
	return record.Address{}, false
}

// In reports whether a cluster has that side.
func (side Side) In(cluster spec.ClusterSpec) bool {
	_, has := side.Address(cluster)
	return has
}

// Claims finds what a cluster has on that side.
func (side Side) Claims(s *Snapshot, cluster spec.ClusterSpec, prior Prior) *Claims {
	switch side {
	case OCMSide:
		return InOCM(s, cluster.Hub.ManagedCluster, prior)
	case CAPISide:
		return InCAPI(s, *cluster.Hub.CAPI, prior)
	}
	return InCloud(s, cluster, prior)
}

// Needs is the kinds that must have been listed to know all of a cluster's claims on that side.
func (side Side) Needs(cluster spec.ClusterSpec) []inventory.Kind {
	switch side {
	case OCMSide:
		return slices.Clone(ocmKinds)
	case CAPISide:
		return []inventory.Kind{inventory.CAPICluster, inventory.CAPIObject}
	}
	needs := append(AlwaysListed(), makers[cluster.OpenStack.Provisioner].needs...)
	if len(cluster.OpenStack.IDs) > 0 {
		needs = lists.SortedSet(append(needs, listableKinds...))
	}
	return needs
}

// RootNeeds is the part of Needs that it takes to know a cluster's roots.
func (side Side) RootNeeds(cluster spec.ClusterSpec) []inventory.Kind {
	return lists.Where(side.Needs(cluster), func(kind inventory.Kind) bool {
		return slices.Contains([]inventory.Kind{
			inventory.Server, inventory.Network, inventory.Subnet, inventory.Port, inventory.Stack, inventory.MagnumCluster,
			inventory.ManagedCluster, inventory.CAPICluster,
		}, kind)
	})
}

// Identity returns the field of a placement that holds the identity of that side's system.
func (side Side) Identity(p *record.Placement) *string {
	return [...]*string{&p.Project, &p.Hub, &p.CAPI}[side]
}

// SideOfRoot returns the side on which roots of that kind are.
func SideOfRoot(kind inventory.Kind) Side {
	switch kind {
	case inventory.ManagedCluster:
		return OCMSide
	case inventory.CAPICluster:
		return CAPISide
	}
	return CloudSide
}

// Addresses returns those of a cluster's sides, in the order of Sides.
func Addresses(cluster spec.ClusterSpec) []record.Address {
	var addresses []record.Address
	for _, side := range Sides {
		if address, ok := side.Address(cluster); ok {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// DeclaredAddresses returns those of every declaration's sides.
func DeclaredAddresses(declared []spec.Declaration) []record.Address {
	var addresses []record.Address
	for _, declaration := range declared {
		addresses = append(addresses, Addresses(declaration.Cluster.Spec)...)
	}
	return addresses
}

// EtcdAddress returns that of a cluster's etcd, if it declares one.
func EtcdAddress(cluster spec.ClusterSpec) (record.Address, bool) {
	if cluster.Etcd == nil {
		return record.Address{}, false
	}
	return record.Address{Type: record.EtcdSystem, Name: strings.Join(cluster.Etcd.Endpoints, ",")}, true
}

// NodesAddress returns that of a cluster's own API, if it declares one.
func NodesAddress(cluster spec.ClusterSpec) (record.Address, bool) {
	return record.Address{Type: record.NodesSystem, Name: cluster.Context}, cluster.Context != ""
}

// EveryAddress returns every system that a declaration names.
func EveryAddress(cluster spec.ClusterSpec) []record.Address {
	addresses := Addresses(cluster)
	if nodes, ok := NodesAddress(cluster); ok {
		addresses = append(addresses, nodes)
	}
	if etcd, ok := EtcdAddress(cluster); ok {
		addresses = append(addresses, etcd)
	}
	return addresses
}
