package owner

import (
	"net/netip"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

const (
	registryOwnerKey   = "external-dns/owner"
	registryStockOwner = "default"
)

// claimRecords claims the records that external-dns keeps for the cluster, and keeps each floating IP that
// another record points at: whoever got that address next could answer for the name.
func claimRecords(c *Claims, cluster spec.ClusterSpec) {
	if len(c.OfKind(inventory.RecordSet)) == 0 {
		return
	}
	held := map[netip.Addr]*inventory.Resource{}
	for _, claim := range c.List {
		if claim.Relation != Borrowed && !pointsAtAnother(c, claim.Resource) && slices.Contains([]inventory.Kind{inventory.FloatingIP, inventory.Port, inventory.LoadBalancer}, claim.Kind) {
			for _, address := range claim.Addresses {
				held[address.IP] = claim.Resource
			}
		}
	}
	for _, name := range lists.SortedSet(append(c.ownNames(), cluster.OpenStack.ID)) {
		if name != "" && name != StockName && name != registryStockOwner {
			for _, registry := range inventory.Only(c.Marked(registryOwnerKey+"="+name), inventory.RecordSet) {
				claimRegistered(c, registry, held)
			}
		}
	}
	for _, record := range c.Owned(inventory.RecordSet) {
		if claim := c.On(record); claim.listed && (len(record.Addresses) > 0 || record.Status == "CNAME") {
			holders, leadsHere := holdersOf(record, held)
			claim.Anchors = append(claim.Anchors, holders...)
			if !leadsHere {
				claim.Relation, claim.Why = Retained, claim.Why+", but does not lead only to the cluster"
			}
		}
	}
	for _, address := range c.Owned(inventory.FloatingIP) {
		if strangers := lists.Where(c.Snapshot.RecordsAt(address), func(r *inventory.Resource) bool { return !c.Owns(r) }); len(strangers) > 0 {
			claim := c.On(address)
			claim.Relation, claim.Why = Reserved, claim.Why+", but the DNS record "+strangers[0].Name+" points at it"
		}
	}
}

// pointsAtAnother reports whether r is a floating IP that has been moved to a port of someone else's.
func pointsAtAnother(c *Claims, r *inventory.Resource) bool {
	return r.Kind == inventory.FloatingIP && slices.ContainsFunc(c.Objects(r, inventory.PointsAt, inventory.Port), func(port *inventory.Resource) bool { return c.On(port) == nil })
}

// holdersOf returns what the cluster has at a record's addresses, and whether the record leads to that alone.
func holdersOf(record *inventory.Resource, held map[netip.Addr]*inventory.Resource) (holders []*inventory.Resource, only bool) {
	for _, address := range record.Addresses {
		if holder := held[address.IP]; holder != nil {
			holders = append(holders, holder)
		}
	}
	return holders, len(holders) > 0 && len(holders) == len(record.Addresses)
}

// claimRegistered claims the records that one registry record gives to the cluster, unless they lead elsewhere,
// as when a successor has taken over the owner's name. The registry record is their proof, and goes after them.
func claimRegistered(c *Claims, registry *inventory.Resource, held map[netip.Addr]*inventory.Resource) {
	why := "is registered to " + registry.Metadata[registryOwnerKey] + " by external-dns"
	records, ours := Registered(c.Graph, registry), 0
	for _, record := range records {
		if holders, leadsHere := holdersOf(record, held); leadsHere {
			c.Add(record, Claim{Why: why + ", and leads to the cluster", Anchors: append([]*inventory.Resource{registry}, holders...)})
			ours++
		} else {
			c.Add(record, Claim{Relation: Retained, Why: why + ", but does not lead only to the cluster"})
		}
	}
	if ours == len(records) && (ours > 0 || c.Prior.Planned(registry)) {
		c.own("is external-dns's record that a name is the cluster's", registry)
	} else {
		c.Add(registry, Claim{Relation: Retained, Why: "is external-dns's record for " + registry.Metadata[registryOwnerKey] + ", of a name that does not lead only to the cluster"})
	}
}

// Registered returns the records that a registry record speaks for: those of the type that
// begins its name or, in the older form, those of the very same name.
func Registered(g *inventory.Graph, registry *inventory.Resource) []*inventory.Resource {
	if registry.Metadata[registryOwnerKey] == "" {
		return nil
	}
	inZone := func(name string, types ...string) []*inventory.Resource {
		return lists.Where(g.Named(inventory.RecordSet, name), func(r *inventory.Resource) bool {
			return r.Parent == registry.Parent && slices.Contains(types, r.Status)
		})
	}
	if prefix, name, found := strings.Cut(registry.Name, "-"); found && slices.Contains([]string{"a", "aaaa", "cname"}, prefix) {
		if records := inZone(name, strings.ToUpper(prefix)); len(records) > 0 {
			return records
		}
	}
	return inZone(registry.Name, "A", "AAAA", "CNAME")
}

// RecordsAt returns the DNS records that point at a floating IP.
func (s *Snapshot) RecordsAt(address *inventory.Resource) []*inventory.Resource {
	if address.Kind != inventory.FloatingIP || len(address.Addresses) == 0 {
		return nil
	}
	return s.index().recordsByAddress[address.Addresses[0].IP]
}
