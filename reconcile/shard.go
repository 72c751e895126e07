package reconcile

import (
	"hash/fnv"
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/reconcile/plan"
	"unmoor.dev/unmoor/reconcile/record"
)

// This file says which part of the fleet a run looks after.

// Shard is one of Count parts of a fleet, counted from 0. The zero value is the whole fleet.
type Shard struct{ Index, Count int }

func (s Shard) has(identity string) bool {
	if s.Count <= 1 {
		return true
	}
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(record.Digest(identity)))
	return hash.Sum64()%uint64(s.Count) == uint64(s.Index)
}

func (p *Pass) covers(cluster, homeIdentity string) bool {
	return (p.Cluster == "" || p.Cluster == cluster) && p.Shard.has(homeIdentity)
}

func (s *session) looksAfter(cluster string, home record.Address) bool {
	return (s.ahead == nil || s.ahead[cluster]) && s.pass.covers(cluster, s.systems.At(home).Identity())
}

// narrowed reports whether the run looks only at some clusters, and so not for drift.
func (s *session) narrowed() bool { return s.pass.Cluster != "" || s.ahead != nil }

func (s *session) selected(targets []*plan.Target) []*plan.Target {
	return lists.Where(targets, func(t *plan.Target) bool { return s.looksAfter(t.Removal.Cluster, t.Addresses()[0]) })
}

// watched returns one address for each cloud project and hub in which this run looks for drift.
func (s *session) watched() []record.Address {
	if s.narrowed() {
		return nil
	}
	snapshots := s.systems.Snapshots()
	return snapshots.Distinct(lists.Where(snapshots.Addresses(), func(address record.Address) bool {
		system := s.systems.At(address)
		return (address.Type == record.CloudSystem || address.Type == record.HubSystem) && system.Reached() &&
			!slices.Contains(s.neighbours, address) && s.pass.Shard.has(system.Identity())
	}))
}
