package reports

import (
	"strings"

	"unmoor.dev/unmoor/reconcile/record"
)

// People says who had a hand in a request, or gives "".
func People(r *record.Request) string {
	var parts []string
	for _, role := range [][2]string{{"opened", r.Author}, {"approved", strings.Join(r.Approvers, " and ")}, {"merged", r.MergedBy}} {
		if role[1] != "" {
			parts = append(parts, role[0]+" by "+role[1])
		}
	}
	return strings.Join(parts, ", ")
}

// Agreement says what a token allowed, and whose commit added it.
func Agreement(a record.Approval) string {
	text := "Approved"
	if a.Kind != "" {
		text = "Its hold (" + string(a.Kind) + ") was lifted"
	}
	if c := a.Commit; c.Hash != "" {
		text += " by " + c.Author + " in " + ShortHash(c.Hash) + ", " + When(c.Date) + ","
	}
	return text + " with the token " + a.Token
}
