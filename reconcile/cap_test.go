package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"testing"
	"time"

	"unmoor.dev/unmoor/spec"
)

func TestTheCapCountsWhatWasFirstReportedWithinADay(t *testing.T) {
	now := time.Now()
	for age, held := range map[time.Duration]bool{23 * time.Hour: true, 25 * time.Hour: false} {
		ledger := &Ledger{Removals: map[string]Removal{}}
		for _, id := range []string{"a", "b", "c"} {
			ledger.Removals[id] = Removal{ID: id, State: Deleted, Memory: Memory{Noticed: now.Add(-age)}}
		}
		pl := &planner{
			history: &spec.History{Fleet: spec.DefaultFleet("east"), Declared: make([]spec.Declaration, 10)},
			ledger:  ledger, now: now, targets: []*target{{record: Removal{ID: "fourth"}}},
		}
		if _, got := pl.overCap(nil)["fourth"]; got != held {
			t.Errorf("with three removals %v earlier, held is %t, want %t", age, got, held)
		}
	}
}
