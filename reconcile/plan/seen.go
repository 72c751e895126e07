package plan

import (
	"cmp"
	"slices"
	"time"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// Seen returns the record of a declared cluster as it is now. Roots are remembered for as long as none
// are found in their system, so that no outage, mistyped id or swapped login makes a pass forget them.
func (p *Planner) Seen(declaration spec.Declaration) record.ClusterRecord {
	cluster := p.declared.Named(declaration.Name())
	earlier := p.in.Ledger.Clusters[cluster.Name]
	seen := record.ClusterRecord{Declaration: declaration, Named: cluster.Prior.Named}
	samePlace := inSamePlace(earlier, declaration)
	for _, side := range owner.Sides {
		claims := p.declared.ClaimsOf(p.in.Snapshots, cluster, side)
		var roots []inventory.Ref
		if claims != nil {
			*side.Identity(&seen.Placement), roots = claims.Snapshot.Identity, inventory.Refs(claims.Roots())
			for _, server := range inventory.Only(claims.Roots(), inventory.Server) {
				seen.Placement.Server = server.Name
			}
		}
		remembered := lists.Where(earlier.Placement.Roots, func(root inventory.Ref) bool { return owner.SideOfRoot(root.Kind) == side })
		moved := *side.Identity(&seen.Placement) != *side.Identity(&earlier.Placement)
		if (samePlace || lostItsPlace(earlier, declaration, side)) && side.In(cluster.Spec) && (claims == nil || (len(roots) == 0 || moved) && len(remembered) > 0) {
			*side.Identity(&seen.Placement), roots = *side.Identity(&earlier.Placement), remembered
			seen.Placement.Server = cmp.Or(seen.Placement.Server, earlier.Placement.Server)
			seen.FoundBy = formerSpec(earlier, declaration)
		}
		seen.Placement.Roots = append(seen.Placement.Roots, roots...)
	}
	seen.Lent, seen.Disks = earlier.Lent, earlier.Disks
	if cloud := p.declared.ClaimsOf(p.in.Snapshots, cluster, owner.CloudSide); cloud != nil {
		seen.Lent, seen.Disks = cloud.Lent(earlier.Lent), cloud.Disks(earlier.Disks)
	}
	seen.Doubles = p.doubles(earlier, seen)
	seen.Absent, seen.Latecomers = p.latecomers(earlier, declaration)
	seen.TakenFrom = p.takenFrom(earlier, seen)
	if live, known := p.LiveNodes(cluster); known {
		seen.Nodes = withLostNodes(live, cluster.Spec.Nodes, earlier.Nodes)
	} else if samePlace {
		seen.Nodes = earlier.Nodes
	}
	return seen
}

// doubles returns the roots that came while another of their name was there. Outliving that one does not make them the cluster.
func (p *Planner) doubles(earlier, seen record.ClusterRecord) []string {
	var ids []string
	if earlier.Declaration.Since == seen.Declaration.Since && seen.Declaration.Cluster.SameTargets(earlier.Declaration.Cluster) {
		ids = lists.Where(earlier.Doubles, func(id string) bool {
			return slices.ContainsFunc(seen.Placement.Roots, func(root inventory.Ref) bool { return root.ID == id })
		})
	}
	if cloud := p.declared.ClaimsOf(p.in.Snapshots, p.declared.Named(seen.Declaration.Name()), owner.CloudSide); cloud != nil {
		roots := cloud.Roots()
		for _, root := range roots {
			if hasDouble(root, roots) && !slices.Contains(earlier.Placement.Roots, root.Ref) {
				ids = append(ids, root.ID)
			}
		}
	}
	return lists.SortedSet(ids)
}

// staleAfter is how long a declaration may match nothing before somebody else may have taken its name.
const staleAfter = 14 * 24 * time.Hour

// latecomers returns since when nothing of a cluster has been found, and the roots that came long after that. An edit shows that the file is still in use.
func (p *Planner) latecomers(earlier record.ClusterRecord, declaration spec.Declaration) (absent time.Time, ids []string) {
	cluster := p.declared.Named(declaration.Name())
	if earlier.Declaration.Since == declaration.Since && earlier.Declaration.Cluster.Spec.Fingerprint() == declaration.Cluster.Spec.Fingerprint() {
		absent, ids = earlier.Absent, earlier.Latecomers
	}
	var roots []*inventory.Resource
	for _, side := range owner.Sides {
		if claims := p.declared.ClaimsOf(p.in.Snapshots, cluster, side); claims != nil {
			roots = append(roots, claims.Roots()...)
		} else if side.In(cluster.Spec) {
			return absent, ids
		}
	}
	if len(roots) == 0 {
		return cmp.Or(absent, p.in.Now), nil
	}
	for _, root := range roots {
		if !absent.IsZero() && root.Created.Sub(absent) > staleAfter {
			ids = append(slices.Clip(ids), root.ID)
		}
	}
	return time.Time{}, ids
}

// takenFrom names the better protected clusters at whose roots a declaration has been pointed, as when two ids are swapped.
func (p *Planner) takenFrom(earlier, seen record.ClusterRecord) []string {
	if earlier.Declaration.Since != seen.Declaration.Since {
		return nil
	}
	isNew := func(root inventory.Ref) bool {
		return slices.Contains(seen.Placement.Roots, root) && !slices.Contains(earlier.Placement.Roots, root)
	}
	names := earlier.TakenFrom
	if !slices.ContainsFunc(seen.Placement.Roots, isNew) {
		return names
	}
	if !slices.ContainsFunc(earlier.Placement.Roots, func(root inventory.Ref) bool { return slices.Contains(seen.Placement.Roots, root) }) {
		names = nil
	}
	for name, other := range p.in.Ledger.Clusters {
		if slices.ContainsFunc(other.Placement.Roots, isNew) && other.Declaration.Cluster.Spec.ProtectsMore(seen.Declaration.Cluster.Spec) {
			names = append(slices.Clip(names), name)
		}
	}
	return lists.SortedSet(names)
}

func inSamePlace(earlier record.ClusterRecord, declaration spec.Declaration) bool {
	return earlier.Declaration.Since == declaration.Since && sameAddresses(earlier.Declaration.Cluster.Spec, declaration.Cluster.Spec)
}

// lostItsPlace reports whether an edit took the region or the context off a side. Falling back to a default is no move that anybody chose.
func lostItsPlace(earlier record.ClusterRecord, declaration spec.Declaration, side owner.Side) bool {
	was, had := side.Address(earlier.Declaration.Cluster.Spec)
	now, has := side.Address(declaration.Cluster.Spec)
	return had && has && earlier.Declaration.Since == declaration.Since && was != now && (now.Name == "" || now.Name == was.Name && now.Region == "")
}

// formerSpec returns the spec by which a pass last found a declared cluster, if that pointed elsewhere than it does now.
func formerSpec(earlier record.ClusterRecord, declaration spec.Declaration) *spec.ClusterSpec {
	former := cmp.Or(earlier.FoundBy, &earlier.Declaration.Cluster.Spec)
	if len(earlier.Placement.Roots) == 0 || !inSamePlace(earlier, declaration) || declaration.Cluster.SameTargets(spec.Cluster{Spec: *former}) {
		return nil
	}
	return former
}

// withLostNodes adds the last known server of each declared node that has none now.
func withLostNodes(live []record.NodeRecord, declared []spec.Node, earlier []record.NodeRecord) []record.NodeRecord {
	lost := map[string]bool{}
	for _, node := range declared {
		lost[node.Name] = true
	}
	for _, node := range live {
		delete(lost, node.Name)
	}
	return append(live, lists.Where(earlier, func(node record.NodeRecord) bool { return lost[node.Name] })...)
}

// LiveNodes returns the servers behind a declared cluster's nodes, and whether its cloud could be seen.
func (p *Planner) LiveNodes(cluster *owner.Cluster) (nodes []record.NodeRecord, known bool) {
	cloud := p.declared.ClaimsOf(p.in.Snapshots, cluster, owner.CloudSide)
	if cloud == nil {
		return nil, false
	}
	for _, node := range cluster.Spec.Nodes {
		if servers := cloud.Named(inventory.Server, node.Name); len(servers) == 1 {
			live := record.NodeRecord{Name: node.Name, Role: cmp.Or(node.Role, spec.Worker), Server: servers[0].ID}
			if ips := servers[0].IPs(); len(ips) > 0 {
				live.Address = ips[0]
			}
			for _, port := range cloud.Objects(servers[0], inventory.Uses, inventory.Port) {
				live.Ports = append(live.Ports, port.ID)
			}
			live.Ports = lists.SortedSet(live.Ports)
			nodes = append(nodes, live)
		}
	}
	return nodes, true
}
