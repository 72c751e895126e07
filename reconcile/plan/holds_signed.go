package plan

import (
	"fmt"

	"unmoor.dev/unmoor/reconcile/record"
)

func holdIfUnsigned(d *draft) {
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
