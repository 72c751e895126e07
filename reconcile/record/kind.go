package record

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
