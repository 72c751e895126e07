package spec

import (
	"fmt"
	"maps"
	"slices"
)

func (t *tree) valid() bool {
	return len(t.fleetErrors)+len(t.broken)+len(t.obscured)+len(t.doubled)+len(t.faulty) == 0 && len(t.fleetCopies()) == 0 && len(t.places) <= MaxClusters
}

// errors lists every mistake.
func (t *tree) errors() Errors {
	all := slices.Clone(t.fleetErrors)
	if _, found := t.Entries[t.fleetPath()]; !found {
		return all
	}
	for _, name := range t.fleetCopies() {
		all = append(all, aboutFile(name, "only %s is read: move the settings of this Fleet there, and delete it", printable(t.fleetPath())))
	}
	for name := range t.broken {
		all = append(all, t.files[name].Errors.in(name)...)
	}
	all = slices.AppendSeq(all, maps.Values(t.obscured))
	for cluster := range t.faulty {
		all = append(all, t.faults[cluster]...)
	}
	for cluster := range t.doubled {
		var spots Errors
		for _, p := range t.places[cluster] {
			spots = append(spots, Error{File: p.path, Line: p.cluster.Line, Column: p.cluster.Column})
		}
		spots = spots.sorted()
		for _, spot := range spots[min(1, len(spots)-1):] {
			spot.Message = fmt.Sprintf("the cluster %s is declared twice, here and at %s", quote(cluster), spots[0].position())
			all = append(all, spot)
		}
	}
	if len(t.places) > MaxClusters {
		all = append(all, aboutFile(t.fleetPath(), "the fleet has more than %d clusters: split it", MaxClusters))
	}
	return all.sorted()
}
