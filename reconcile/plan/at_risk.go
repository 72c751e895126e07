package plan

import (
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
)

// markAtRisk notes what stays only because a step spares it before a Cluster API Cluster is deleted.
// Flux and Argo CD take no such step.
func markAtRisk(d *draft) {
	spared := map[inventory.Ref]bool{}
	for _, step := range d.steps {
		if step.Target.Kind == inventory.CAPICluster {
			for _, before := range step.After {
				spared[before.Target.Ref] = true
			}
		}
	}
	for i, entry := range d.entries {
		d.entries[i].AtRisk = spared[entry.Ref] && entry.Action != record.ActionDelete
	}
}
