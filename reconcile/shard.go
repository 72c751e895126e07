package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import "hash/fnv"

// Shard is one of Count parts of a fleet, counted from 0. The zero value is the whole fleet.
type Shard struct{ Index, Count int }

func (s Shard) has(identity string) bool {
	if s.Count <= 1 {
		return true
	}
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(digest(identity)))
	return hash.Sum64()%uint64(s.Count) == uint64(s.Index) //nolint:gosec // neither is negative
}

func (s *session) looksAfter(cluster string, home Address) bool {
	return (s.Cluster == "" || s.Cluster == cluster) && s.Shard.has(s.identityOf(home))
}

// home is the identity of the system whose lease and shard a removal falls under.
func (s *session) home(t *target) string { return s.identityOf(t.addresses()[0]) }

func (s *session) identityOf(address Address) string {
	if system := s.survey.sites[address].system; system != nil {
		return system.Identity()
	}
	return address.String()
}
