package adopt

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/live"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan"
	"unmoor.dev/unmoor/reconcile/record"
)

// ListToSearch lists every cloud project and hub that is connected, with all that shows whose a thing is. It returns one address of each.
func ListToSearch(ctx context.Context, systems *live.Systems) []record.Address {
	snapshots := systems.Snapshots()
	addresses := snapshots.Distinct(lists.Where(snapshots.Addresses(), func(a record.Address) bool {
		return a.Type == record.CloudSystem || a.Type == record.HubSystem
	}))
	systems.List(ctx, addresses, func(s *owner.Snapshot) []*inventory.Resource {
		return append(shallowManagers(s), lists.Where(s.OfKind(inventory.LoadBalancer), inventory.IsShallow)...)
	})
	return addresses
}

// Search returns the resources at an address that have that ID, name or IP address, and what could not be searched.
func Search(planner *plan.Planner, address record.Address, query string) (found []record.LiveResource, gaps []string) {
	s := planner.Input().Snapshots[address]
	gaps = s.Gaps(discoveryKinds(address.Type))
	if !s.Listed() {
		return nil, gaps
	}
	project, _ := planner.Findings(address)
	for _, r := range s.All() {
		if r.ID == query || r.Name == query || r.Label() == query || slices.Contains(r.IPs(), query) {
			found = append(found, describeLive(planner, s, r, project.Findings))
		}
	}
	return found, gaps
}

func describeLive(planner *plan.Planner, s *owner.Snapshot, r *inventory.Resource, findings []record.Finding) record.LiveResource {
	described := record.LiveResource{
		Ref: r.Ref, Name: r.Label(), Where: s.Address.String(), Addresses: r.IPs(), Owners: ownersOf(planner, s, r), UsedBy: []record.User{},
	}
	if i := slices.IndexFunc(findings, func(f record.Finding) bool { return f.Ref == r.Ref }); i >= 0 {
		described.Finding = &findings[i]
	}
	var users []inventory.Ref
	for _, edge := range s.In(r) {
		if edge.Rel == inventory.Uses || edge.Rel == inventory.BootsFrom || edge.Rel == inventory.Refers {
			users = append(users, edge.Other.Ref)
		}
	}
	for _, ref := range inventory.SortedRefs(users) {
		user := record.User{Ref: ref, Name: s.Get(ref).Label(), Clusters: []string{}}
		for _, o := range ownersOf(planner, s, s.Get(ref)) {
			user.Clusters = append(user.Clusters, o.Cluster)
		}
		described.UsedBy = append(described.UsedBy, user)
	}
	return described
}

func ownersOf(planner *plan.Planner, s *owner.Snapshot, r *inventory.Resource) []record.Owner {
	byName := map[string]record.Owner{}
	add := func(standing string, group *owner.Group) {
		for _, by := range group.On(s).Of(r) {
			byName[by.Cluster.Name] = record.Owner{Cluster: by.Cluster.Name, Standing: standing, Tenure: by.Claim.Relation.String(), Why: by.Claim.Why}
		}
	}
	// A released cluster is among the removed until a pass has closed its removal, so the later word counts.
	add("removed", planner.Removed())
	add(string(record.Released), planner.Released())
	add(string(record.Declared), planner.Declared())
	return append([]record.Owner{}, slices.SortedFunc(maps.Values(byName), func(a, b record.Owner) int { return cmp.Compare(a.Cluster, b.Cluster) })...)
}
