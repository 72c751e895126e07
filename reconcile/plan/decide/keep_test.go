package decide_test

import (
	"testing"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/plan/decide"
)

func TestEntriesOfAKeepListThatRanTogether(t *testing.T) {
	volume := func(name string) *inventory.Resource {
		return &inventory.Resource{Ref: inventory.Ref{Kind: inventory.Volume, ID: "id-" + name}, Name: name}
	}
	all := []*inventory.Resource{volume("postgres"), volume("uploads"), volume("old logs")}
	for entry, want := range map[string]struct{ keepsPostgres, misses bool }{
		"postgres": {true, false}, "postgres, uploads": {true, false}, "postgres,uploads": {true, false}, "uploads; postgres": {true, false},
		"postgres - uploads": {true, false}, "['postgres']": {true, false}, "old logs": {false, false},
		"postgres upolads": {true, true}, "postgers, uploads": {false, true}, "postgers": {false, true}, "-": {false, true},
	} {
		keeps, misses := decide.Policy{Keep: []string{entry}}.Lists(all[0]), decide.NamesNothing(entry, all)
		if keeps != want.keepsPostgres || misses != want.misses {
			t.Errorf("%q keeps postgres: %v, and misses: %v; want %v", entry, keeps, misses, want)
		}
	}
}
