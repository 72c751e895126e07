package site

import (
	"cmp"
	"slices"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
)

// remnantTable is a list of remnants on a page. On the fleet's page each has the removal that left it.
type remnantTable struct {
	reports.RemnantList
	LeftBy map[inventory.Ref]*record.Remains
}

// Storage spells what they take of the quota, or gives "".
func (t remnantTable) Storage() string {
	var total inventory.Size
	for _, r := range t.Remnants {
		total.StorageGB += r.Size.StorageGB
	}
	return reports.Size(total)
}

func remnantTables(possibleLeftovers, keptData []record.Remnant, leftBy map[inventory.Ref]*record.Remains) []remnantTable {
	var tables []remnantTable
	for _, list := range reports.RemnantLists(possibleLeftovers, keptData) {
		tables = append(tables, remnantTable{list, leftBy})
	}
	return tables
}

// remains returns what removals have left that still exists, by cluster.
func (f *Fleet) remains() []record.Remains {
	all := []record.Remains{}
	for _, project := range f.sortedProjects() {
		all = append(all, project.Remains...)
	}
	slices.SortStableFunc(all, func(a, b record.Remains) int { return cmp.Compare(a.Cluster, b.Cluster) })
	return all
}

func fleetRemnantTables(all []record.Remains) []remnantTable {
	var possibleLeftovers, keptData []record.Remnant
	leftBy := map[inventory.Ref]*record.Remains{}
	for i, remains := range all {
		possibleLeftovers, keptData = append(possibleLeftovers, remains.PossibleLeftovers...), append(keptData, remains.KeptData...)
		for _, r := range slices.Concat(remains.PossibleLeftovers, remains.KeptData) {
			leftBy[r.Ref] = &all[i]
		}
	}
	return remnantTables(possibleLeftovers, keptData, leftBy)
}
