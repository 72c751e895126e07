package record

import (
	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/spec"
)

// RemovalKind says what a removal removes.
type RemovalKind int

// The kinds of removal.
const (
	OfCluster RemovalKind = iota
	OfNode
	OfFinding
)

// Kind says what is being removed.
func (r Removal) Kind() RemovalKind {
	switch {
	case r.Node != nil:
		return OfNode
	case r.Finding != nil:
		return OfFinding
	}
	return OfCluster
}

// Begun reports whether the teardown's plan was put on record, which comes before its first write.
func (r Removal) Begun() bool { return !r.Started.IsZero() }

// Declarations returns Git's last declaration of the cluster, and those on record that differ from it.
func (r Removal) Declarations() []spec.ClusterSpec {
	return append([]spec.ClusterSpec{r.Declaration.Cluster.Spec}, r.Memory.Seen...)
}

// Purges reports whether all of them say onRemove: purge.
func (r Removal) Purges() bool {
	return lists.Every(r.Declarations(), func(cluster spec.ClusterSpec) bool { return cluster.OnRemove == spec.OnRemovePurge })
}
