package forge

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"
)

// People is the accounts that had a hand in a merged request.
type People struct {
	Author, MergedBy string
	// Approvers is those whose approval stood at the merge, sorted.
	Approvers []string
}

// People returns who opened, approved and merged a request.
func (f *Forge) People(ctx context.Context, number int) (People, error) {
	people, err := f.api.people(ctx, number)
	if err != nil {
		return people, fmt.Errorf("read who agreed to request %d: %w", number, err)
	}
	return people, nil
}

// review is a reviewer's verdict. A mere comment is none, and leaves an approval standing.
type review struct {
	account  string
	approves bool
	at       time.Time
}

// approvers returns those whose last verdict up to the merge was an approval.
func approvers(reviews []review, merged time.Time) []string {
	slices.SortStableFunc(reviews, func(a, b review) int { return a.at.Compare(b.at) })
	approved := map[string]bool{}
	for _, r := range reviews {
		switch {
		case r.at.After(merged):
		case r.approves:
			approved[r.account] = true
		default:
			delete(approved, r.account)
		}
	}
	return slices.Sorted(maps.Keys(approved))
}
