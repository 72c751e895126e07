package adopt

import (
	"fmt"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/spec"
)

// pairing is one way to tell that a hub object is a cluster's: the two have a key in common.
type pairing struct {
	side                owner.Side
	clusterKeys, ownKey func(*candidate) []string
	// contradicts, if set, overrules a common key.
	contradicts func(cluster, object *candidate) bool
	why         string
}

// pairings has the strongest evidence first.
var pairings = []pairing{
	{side: owner.CAPISide, clusterKeys: capoServers, ownKey: machineServers, why: "its Machines are the cluster's servers"},
	{side: owner.CAPISide, clusterKeys: capoNames, ownKey: capiNames, why: "the cloud's markers name it",
		contradicts: func(_, object *candidate) bool { return len(machineServers(object)) > 0 }},
	{side: owner.OCMSide, clusterKeys: publicHosts, ownKey: apiHosts, why: "its API address is the cluster's"},
	{side: owner.OCMSide, clusterKeys: clusterNames, ownKey: managedNames, why: "it has the same name, and no other cluster does", contradicts: apiIsElsewhere},
}

// pairAll merges each hub object into its cluster, where neither could be another's.
func pairAll(candidates []*candidate) []*candidate {
	for _, rule := range pairings {
		merged := map[*candidate]bool{}
		for cluster, object := range rule.match(candidates) {
			merged[object] = cluster.merge(object, rule)
		}
		candidates = lists.Where(candidates, func(c *candidate) bool { return !merged[c] })
	}
	return candidates
}

// match returns the object of each cluster that has exactly one, which no other cluster has.
func (rule pairing) match(candidates []*candidate) map[*candidate]*candidate {
	byKey := map[string][]*candidate{}
	for _, c := range candidates {
		if c.claims[rule.side] != nil && !c.has(owner.CloudSide) && (rule.side == owner.CAPISide || !c.has(owner.CAPISide)) {
			for _, key := range rule.ownKey(c) {
				byKey[key] = append(byKey[key], c)
			}
		}
	}
	partners := map[*candidate][]*candidate{}
	clusters := lists.Where(candidates, func(c *candidate) bool { return !c.has(rule.side) })
	for _, cluster := range clusters {
		for _, key := range rule.clusterKeys(cluster) {
			for _, object := range byKey[key] {
				if !slices.Contains(partners[cluster], object) && (rule.contradicts == nil || !rule.contradicts(cluster, object)) {
					partners[cluster], partners[object] = append(partners[cluster], object), append(partners[object], cluster)
				}
			}
		}
	}
	pairs := map[*candidate]*candidate{}
	for _, cluster := range clusters {
		if objects := partners[cluster]; len(objects) == 1 && len(partners[objects[0]]) == 1 {
			pairs[cluster] = objects[0]
		}
	}
	return pairs
}

// merge makes one cluster of the two, and reports whether one declaration can say that.
func (c *candidate) merge(object *candidate, rule pairing) bool {
	hub := *object.spec().Hub
	if own := c.spec().Hub; own != nil && rule.side == owner.OCMSide {
		capi := *own.CAPI
		address, _ := owner.CAPISide.Address(*c.spec())
		capi.Context = ""
		if c.claims[owner.CAPISide] == nil || c.claims[owner.CAPISide].Snapshot.Identity != object.claims[owner.OCMSide].Snapshot.Identity {
			capi.Context = address.Name
			if capi.Context == "" {
				return false // "the current context" cannot be written there
			}
		}
		hub.CAPI = &capi
	} else if own != nil {
		address, _ := owner.CAPISide.Address(*object.spec())
		if hub.ManagedCluster != "" || address.Name == "" && own.Context != "" {
			return false
		}
		capi := *hub.CAPI
		capi.Context = address.Name
		if capi.Context == own.Context {
			capi.Context = ""
		}
		hub = spec.Hub{Context: own.Context, ManagedCluster: own.ManagedCluster, CAPI: &capi}
	}
	cloud := c.spec().OpenStack
	switch {
	case c.Declared != nil && object.Declared != nil:
		return false
	case object.Declared != nil:
		c.Cluster, c.Declared = object.Cluster, object.Declared
	case c.Declared == nil && rule.side == owner.CAPISide:
		c.Cluster.Metadata = object.Cluster.Metadata
	}
	c.spec().OpenStack, c.spec().Hub, c.Extended = cloud, &hub, c.Declared != nil
	for s, claims := range object.claims {
		if claims != nil {
			c.claims[s] = claims
		}
	}
	name := "ManagedCluster " + hub.ManagedCluster
	if rule.side == owner.CAPISide {
		name = "Cluster API's Cluster " + hub.CAPI.Namespace + "/" + hub.CAPI.Name
	}
	c.Notes = append(c.Notes, fmt.Sprintf("Paired with %s: %s.", name, rule.why))
	return true
}

func unpairedNotes(c *candidate) []string {
	if c.Declared != nil || c.has(owner.CloudSide) {
		return nil
	}
	return []string{"No cluster in a cloud is certainly this one, so the file covers only the hub. If you know which it is, merge the two files."}
}

// inCloud returns what a candidate has of those kinds in its cloud.
func (c *candidate) inCloud(kinds ...inventory.Kind) []*inventory.Resource {
	if c.claims[owner.CloudSide] == nil {
		return nil
	}
	// A reserved address is not the cluster's to delete, but it leads there.
	return c.claims[owner.CloudSide].Where(func(claim *owner.Claim) bool {
		return (claim.Relation == owner.Own || claim.Relation == owner.Reserved) && slices.Contains(kinds, claim.Kind)
	})
}

func (c *candidate) madeBy(maker spec.Provisioner) bool {
	return c.claims[owner.CloudSide] != nil && c.spec().OpenStack.Provisioner == maker
}

func capoServers(c *candidate) (ids []string) {
	if c.madeBy(spec.CAPO) {
		for _, server := range c.inCloud(inventory.Server) {
			ids = append(ids, server.ID)
		}
	}
	return ids
}

func machineServers(c *candidate) (ids []string) {
	for _, object := range c.claims[owner.CAPISide].Owned(inventory.CAPIObject) {
		if detail := object.Object.CAPI; detail != nil && detail.ServerID != "" && object.Object.Kind == "Machine" {
			ids = append(ids, detail.ServerID)
		}
	}
	return ids
}

func capoNames(c *candidate) []string {
	if !c.madeBy(spec.CAPO) {
		return nil
	}
	return []string{owner.CAPOIDOf(*c.spec()).Full}
}

func capiNames(c *candidate) []string { return []string{owner.CAPOIDOf(*c.spec()).Full} }

func addressesIn(resources []*inventory.Resource) (addresses []string) {
	for _, r := range resources {
		addresses = append(addresses, r.IPs()...)
	}
	return addresses
}

func publicHosts(c *candidate) []string {
	if c.claims[owner.CloudSide] == nil {
		return nil
	}
	return owner.APIHosts(c.claims[owner.CloudSide], *c.spec())
}

func apiHosts(c *candidate) (hosts []string) {
	for _, cluster := range c.claims[owner.OCMSide].Owned(inventory.ManagedCluster) {
		hosts = append(hosts, cluster.Object.Cluster.APIHosts...)
	}
	return hosts
}

func clusterNames(c *candidate) []string {
	var names []string
	if c.claims[owner.CloudSide] != nil {
		names = append(names, c.spec().OpenStack.ID)
	}
	if c.claims[owner.CAPISide] != nil {
		names = append(names, c.spec().Hub.CAPI.Name)
	}
	return names
}

func managedNames(c *candidate) []string { return []string{c.spec().Hub.ManagedCluster} }

// apiIsElsewhere reports whether the hub knows the cluster only by hosts that are not its addresses, and do not have its name in them.
func apiIsElsewhere(cluster, object *candidate) bool {
	known, name := apiHosts(object), object.spec().Hub.ManagedCluster
	own := addressesIn(cluster.inCloud(inventory.FloatingIP, inventory.Port, inventory.LoadBalancer))
	return cluster.has(owner.CloudSide) && len(known) > 0 && !slices.ContainsFunc(known, func(host string) bool {
		return slices.Contains(own, host) || strings.Contains("."+host+".", "."+name+".")
	})
}
