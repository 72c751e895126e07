package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"cmp"
	"slices"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// noteRecords queues what this pass saw of the declared clusters, and the removals that do not act.
func (s *session) noteRecords(c *clerk) {
	looked := map[string]bool{}
	for _, res := range s.residents {
		looked[res.name] = true
	}
	for _, declaration := range s.history.Declared {
		if looked[declaration.Name()] {
			c.noteCluster(s.clusterRecord(declaration))
		}
	}
	for _, j := range s.jobs {
		r := j.record()
		if len(j.runnable()) == 0 {
			c.note(*r)
		}
		if _, recorded := s.ledger.Clusters[r.Cluster]; recorded && s.planner.byName[r.Cluster] == nil && j.target.cancelled == "" {
			c.succeed(*r)
		}
	}
}

// clusterRecord is a declared cluster as it is now. What cannot be seen, or has
// vanished while the declaration stayed the same, is remembered as it was.
func (s *session) clusterRecord(declaration spec.Declaration) ClusterRecord {
	res := s.planner.byName[declaration.Name()]
	earlier := s.ledger.Clusters[res.name]
	record := ClusterRecord{Declaration: declaration}
	samePlace := earlier.Declaration.Since == declaration.Since && slices.Equal(addressesOf(earlier.Declaration.Cluster.Spec), addressesOf(res.spec))
	for _, side := range sides {
		e := s.planner.estateOf(res, side)
		var roots []inventory.Ref
		if e != nil {
			*side.in(&record.Placement), roots = e.identity, refsOf(e.roots())
		}
		remembered := where(earlier.Placement.Roots, func(ref inventory.Ref) bool { return side.has(ref.Kind) })
		if samePlace && side.sameTarget(earlier.Declaration.Cluster.Spec, res.spec) && (e == nil || len(roots) == 0 && len(remembered) > 0) {
			*side.in(&record.Placement), roots = *side.in(&earlier.Placement), remembered
		}
		record.Placement.Roots = append(record.Placement.Roots, roots...)
	}
	if e := s.planner.estateOf(res, cloudSide); e != nil {
		record.Nodes = nodesOnRecord(e.picture, res.spec, earlier.Nodes)
	} else if samePlace {
		record.Nodes = earlier.Nodes
	}
	return record
}

// noteProjects queues each watched system's findings, but for those that this pass deleted.
func (s *session) noteProjects(c *clerk) {
	cleaned := map[string]bool{}
	for _, j := range s.jobs {
		if r := j.record(); r.Finding != nil && r.State == Deleted {
			cleaned[r.Finding.Token] = true
		}
	}
	for i := range s.projects {
		s.projects[i].Findings = where(s.projects[i].Findings, func(f Finding) bool { return !cleaned[f.Token] })
		c.noteProject(s.projects[i])
	}
}

// nodesOnRecord is liveNodes, with the last known server of each declared node that has none now.
func nodesOnRecord(p *picture, c spec.ClusterSpec, earlier []NodeRecord) []NodeRecord {
	live := liveNodes(p, c)
	lost := map[string]bool{}
	for _, node := range c.Nodes {
		lost[node.Name] = true
	}
	for _, node := range live {
		delete(lost, node.Name)
	}
	return append(live, where(earlier, func(node NodeRecord) bool { return lost[node.Name] })...)
}

// liveNodes returns the servers behind a declared cluster's nodes.
func liveNodes(p *picture, c spec.ClusterSpec) []NodeRecord {
	var records []NodeRecord
	for _, node := range c.Nodes {
		if servers := p.Named(inventory.Server, node.Name); len(servers) == 1 {
			record := NodeRecord{Name: node.Name, Role: cmp.Or(node.Role, spec.Worker), Server: servers[0].ID}
			if addresses := servers[0].Addresses; len(addresses) > 0 {
				record.Address = addresses[0].IP.String()
			}
			records = append(records, record)
		}
	}
	return records
}
