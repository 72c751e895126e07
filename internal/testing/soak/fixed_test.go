package soak

import (
	"testing"

	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
)

// This file has what the fixed cases share. They answer to the same oracle as the random ones.

func fixed(t *testing.T, play func(*world)) { inWorld(t, 0, cloud.Options{}, play) }

var oneWorker = stage.Layout{Workers: 1}

func (w *world) add(staged *stage.Cluster) *cluster {
	c := &cluster{Cluster: staged}
	w.clusters = append(w.clusters, c)
	return c
}

// doom declares every cluster that was added, removes those, and lets the grace period pass.
func (w *world) doom(removed ...*cluster) {
	w.begin(w.clusters...)
	w.remove(removed...)
	w.comeDue()
}

// retire removes clusters, and checks all that a removal promises.
func (w *world) retire(want record.State, removed ...*cluster) {
	w.t.Helper()
	w.doom(removed...)
	w.finish()
	w.expectState(want, removed...)
}

func (w *world) expectState(want record.State, clusters ...*cluster) {
	w.t.Helper()
	for _, c := range clusters {
		if got := w.recordOf(c.Name); got.State != want {
			w.fail("a removal is in the wrong state", c.Name+" is "+string(got.State)+", want "+string(want))
		}
	}
}

func (w *world) recordOf(name string) record.Removal {
	for _, removal := range w.removals() {
		if removal.Cluster == name {
			return removal
		}
	}
	return record.Removal{}
}

// expectUntouched makes a pass that must not write to the cloud.
func (w *world) expectUntouched(d disturbance) {
	w.t.Helper()
	if r := w.apply(d); len(r.writes) > 0 {
		w.fail("the pass must change nothing", r.writes...)
	}
}

// forge edits a removal's record, as a person with access to the reports branch could.
func (w *world) forge(r record.Removal) {
	w.journal.refuse(false)
	w.check(w.journal.Save(w.t.Context(), record.Update{Removals: []record.Removal{r}}))
}
