package plan

import (
	"fmt"

	"unmoor.dev/unmoor/reconcile/record"
)

func holdIfUnsigned(p *Planner, d *draft) {
	// A run that was given no keys cannot clear what one with keys has found.
	for _, earlier := range d.target.Removal.Holds {
		if earlier.Kind == record.HoldUnsigned && !p.in.History.Verified {
			d.hold(record.HoldUnsigned, earlier.Reason)
		}
	}
	var commit string
	switch t := d.target; {
	case t.git != nil:
		commit = t.git.Unsigned
	case t.gitNode != nil:
		commit = t.gitNode.Unsigned
	}
	if commit != "" {
		d.hold(record.HoldUnsigned, fmt.Sprintf("Commit %.12s had a part in the removal, and no allowed key signed it. Declare it again, or add the token in a signed commit.", commit))
	}
}
