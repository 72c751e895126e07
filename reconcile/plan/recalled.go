package plan

import (
	"slices"

	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// Recalled reports whether a plan may rest on a removal that only a bookmark tells of.
// A finding may, since what a removed cluster left is a leftover.
func (p *Planner) Recalled(plans []*Plan) bool {
	anyRecalled := slices.ContainsFunc(p.in.History.Removed, func(r spec.Removal) bool { return r.Recalled })
	return slices.ContainsFunc(plans, func(one *Plan) bool {
		t := one.Target
		return t.git != nil && t.git.Recalled || t.gitNode != nil && t.gitNode.Recalled || t.Removal.Kind() == record.OfFinding && anyRecalled
	})
}
