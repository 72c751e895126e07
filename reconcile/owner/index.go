package owner

import (
	"net/netip"
	"slices"
	"strings"
	"sync"

	"unmoor.dev/unmoor/inventory"
)

// index finds markers that are not plain names or tags, so that no cluster has to scan its project.
type index struct {
	byDescription map[string][]*inventory.Resource
	// byClusterName is what the cloud controller or ingress controller made, by its --cluster-name.
	byClusterName    map[string][]*inventory.Resource
	byService        map[Service][]*inventory.Resource
	byDomain         map[string][]*inventory.Resource // record sets, by all but their first label
	byNamespace      map[string][]*inventory.Resource
	byHost           map[string][]*inventory.Resource     // hub objects, by the cluster that hosts them
	byAddress        map[netip.Addr][]*inventory.Resource // members of pools
	recordsByAddress map[netip.Addr][]*inventory.Resource
	// kopsByDashed is the kops clusters that security groups name, by their names with dashes for dots.
	kopsByDashed map[string][]string
	sortedByName map[inventory.Kind][]*inventory.Resource
	capo         *capoIndex
	// nodeAddresses is the detached floating IPs that kops may have made for a node.
	nodeAddresses []*inventory.Resource
	// holders is the ports and floating IPs, by address. Few projects need it.
	holders func() map[netip.Addr][]*inventory.Resource
}

func newIndex(g *inventory.Graph) *index {
	x := &index{
		capo:             newCAPOIndex(g),
		byDescription:    map[string][]*inventory.Resource{},
		byClusterName:    map[string][]*inventory.Resource{},
		byService:        map[Service][]*inventory.Resource{},
		byDomain:         map[string][]*inventory.Resource{},
		byNamespace:      map[string][]*inventory.Resource{},
		byHost:           map[string][]*inventory.Resource{},
		byAddress:        map[netip.Addr][]*inventory.Resource{},
		recordsByAddress: map[netip.Addr][]*inventory.Resource{},
		kopsByDashed:     map[string][]string{},
		sortedByName:     map[inventory.Kind][]*inventory.Resource{},
		holders:          sync.OnceValue(func() map[netip.Addr][]*inventory.Resource { return holdersByAddress(g) }),
	}
	for _, r := range g.All() {
		if r.Description != "" {
			file(x.byDescription, r.Description, r)
		}
		if svc, ok := ServiceOf(r); ok {
			file(x.byClusterName, svc.Cluster, r)
			file(x.byService, svc, r)
		}
		if id, ok := strings.CutPrefix(r.Name, "nodes."); ok && r.Kind == inventory.SecurityGroup {
			x.kopsByDashed[dashed(id)] = append(x.kopsByDashed[dashed(id)], id)
		}
		if r.Kind == inventory.FloatingIP && strings.HasPrefix(r.Description, "fip-") && g.Detached(r) {
			x.nodeAddresses = append(x.nodeAddresses, r)
		}
		if r.Kind == inventory.Member && len(r.Addresses) > 0 {
			file(x.byAddress, r.Addresses[0].IP, r)
		}
		if r.Kind == inventory.RecordSet {
			_, domain, _ := strings.Cut(strings.ToLower(r.Name), ".")
			file(x.byDomain, domain, r)
			for _, address := range r.Addresses {
				file(x.recordsByAddress, address.IP, r)
			}
		}
		if r.Object != nil {
			file(x.byNamespace, r.Object.Namespace, r)
			if host := hostOf(r); host != "" {
				file(x.byHost, host, r)
			}
		}
	}
	for _, kind := range []inventory.Kind{inventory.KeyPair, inventory.ServerGroup} {
		x.sortedByName[kind] = slices.SortedStableFunc(slices.Values(g.OfKind(kind)),
			func(a, b *inventory.Resource) int { return strings.Compare(a.Name, b.Name) })
	}
	return x
}

func holdersByAddress(g *inventory.Graph) map[netip.Addr][]*inventory.Resource {
	holders := map[netip.Addr][]*inventory.Resource{}
	for _, r := range slices.Concat(g.OfKind(inventory.Port), g.OfKind(inventory.FloatingIP)) {
		for _, address := range r.Addresses {
			file(holders, address.IP, r)
		}
	}
	return holders
}

func file[K comparable](index map[K][]*inventory.Resource, key K, r *inventory.Resource) {
	index[key] = append(index[key], r)
}

// startingWith narrows a search for key pairs or server groups. A prefix proves nothing by itself.
func (x *index) startingWith(kind inventory.Kind, prefix string) []*inventory.Resource {
	sorted := x.sortedByName[kind]
	from, _ := slices.BinarySearchFunc(sorted, prefix,
		func(r *inventory.Resource, name string) int { return strings.Compare(r.Name, name) })
	to := from
	for to < len(sorted) && strings.HasPrefix(sorted[to].Name, prefix) {
		to++
	}
	return sorted[from:to]
}

// InNamespace returns the objects in a namespace.
func (s *Snapshot) InNamespace(name string) []*inventory.Resource { return s.index().byNamespace[name] }

// HostedOn returns the objects whose agent or add-on runs on that managed cluster.
func (s *Snapshot) HostedOn(cluster string) []*inventory.Resource { return s.index().byHost[cluster] }

// MadeFor returns what carries the marker of that Service.
func (s *Snapshot) MadeFor(svc Service) []*inventory.Resource { return s.index().byService[svc] }
