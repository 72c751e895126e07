package journal_test

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports/internal/sample"
	"unmoor.dev/unmoor/reports/journal"
)

// twoRuns returns two runs that have both loaded a ledger with those removals.
func twoRuns(t *testing.T, removals ...record.Removal) (url string, a, b *journal.Journal) {
	t.Helper()
	t.Parallel()
	url = gittest.NewBare(t).Dir
	save(t, run(t, url), removals...)
	a, b = run(t, url), run(t, url)
	load(t, a)
	load(t, b)
	return url, a, b
}

// finished is a deleted removal with its steps in the order in which the ledger merges them.
func finished() record.Removal {
	r := sample.Deleted("a", 0, sample.Now)
	slices.SortStableFunc(r.Steps, func(a, b record.StepTime) int { return a.Started.Compare(b.Started) })
	return r
}

func TestAStaleRunNeverReopensARemoval(t *testing.T) {
	waiting := sample.Waiting("a", 0, sample.Now)
	url, a, stale := twoRuns(t, waiting)
	save(t, a, finished())
	cancelled := waiting
	cancelled.State = record.Cancelled
	for _, late := range []record.Removal{waiting, waiting, cancelled} {
		save(t, stale, late)
		same(t, finished(), whole(t, url, waiting.ID))
		load(t, stale) // as under another project's lease
	}
}

func TestARunThatSawARemovalClosedMayReopenIt(t *testing.T) {
	waiting := sample.Waiting("a", 0, sample.Now.Add(time.Hour))
	cancelled := waiting
	cancelled.State, cancelled.FirstReported, cancelled.Finished = record.Cancelled, sample.Now, sample.Now
	url, a, _ := twoRuns(t, cancelled)
	save(t, a, waiting)
	same(t, waiting, load(t, run(t, url)).Removals[waiting.ID])
}

func TestAStaleRunDoesNotUndoATeardownUnderWay(t *testing.T) {
	waiting := sample.Waiting("a", 0, sample.Now)
	waiting.Memory.Agent = record.AgentUnknown
	url, a, stale := twoRuns(t, waiting)
	underWay := finished()
	underWay.State, underWay.Finished = record.Deleting, time.Time{}
	save(t, a, underWay)
	waiting.Memory.Agent, waiting.Resources = record.AgentDead, waiting.Resources[5:]
	save(t, stale, waiting)
	got := whole(t, url, waiting.ID)
	got.Resources = slices.Concat(got.Resources[len(got.Resources)-5:], got.Resources[:len(got.Resources)-5])
	same(t, underWay, got)
}

func TestARunThatMissedTheStartOfATeardownCannotCloseIt(t *testing.T) {
	late := sample.Waiting("a", 0, sample.Now)
	url, a, stale := twoRuns(t, late)
	underWay := finished()
	underWay.State, underWay.Finished, underWay.Memory.Doubted = record.Deleting, time.Time{}, []string{"a-namesake"}
	save(t, a, underWay)
	late.State, late.Summary, late.Resources = record.Deleted, "Nothing of it was left to delete.", nil
	save(t, stale, late)
	same(t, underWay, whole(t, url, late.ID))
}

func TestWhatTwoRunsDidIsAllOnRecord(t *testing.T) {
	url, a, b := twoRuns(t, sample.Waiting("a", 0, sample.Now))
	all := finished()
	first, second := all, all
	first.State, first.Resources, first.Steps = record.Failed, all.Resources[9:], all.Steps[9:]
	second.Resources, second.Steps = all.Resources[:9], all.Steps[:9]
	addresses := []inventory.Address{{IP: netip.MustParseAddr("10.0.0.1")}, {IP: netip.MustParseAddr("10.0.0.2")}}
	first.Memory.Addresses, second.Memory.Addresses, all.Memory.Addresses = addresses[:1], addresses[1:], addresses
	first.Memory.Recreated, second.Memory.Recreated, all.Memory.Recreated = map[string]int{"a": 2}, map[string]int{"a": 1, "b": 1}, map[string]int{"a": 2, "b": 1}
	save(t, a, first)
	save(t, b, second)
	same(t, all, whole(t, url, all.ID))
}

func TestTheEarliestFirstReportOutlastsLaterSaves(t *testing.T) {
	url, a, b := twoRuns(t)
	early, late := sample.Waiting("a", 0, sample.Now), sample.Waiting("a", 0, sample.Now.Add(time.Minute))
	save(t, a, early)
	save(t, b, late)
	load(t, b)
	save(t, b, late)
	got := whole(t, url, early.ID)
	same(t, []time.Time{early.FirstReported, early.Due, early.Memory.Noticed}, []time.Time{got.FirstReported, got.Due, got.Memory.Noticed})
}

func TestAGracePeriodThatStartsOverStaysThatWay(t *testing.T) {
	before := sample.Waiting("a", 0, sample.Now)
	url, a, stale := twoRuns(t, before)
	restarted := before
	restarted.FirstReported, restarted.Due = sample.Now.Add(5*time.Hour), sample.Now.Add(6*time.Hour)
	save(t, a, restarted)
	save(t, stale, before)
	same(t, restarted, whole(t, url, before.ID))
}

func TestANewPlanReplacesOneThatNobodyActedOn(t *testing.T) {
	url, a, _ := twoRuns(t, sample.Held("a", sample.Now))
	smaller := sample.Waiting("a", 0, sample.Now)
	save(t, a, smaller)
	same(t, smaller, whole(t, url, smaller.ID))
}

func TestSavingASummaryKeepsItsResourcesAndSteps(t *testing.T) {
	want := finished()
	want.Request = nil
	url, a, stale := twoRuns(t, want)
	summary := load(t, a).Removals[want.ID]
	want.Request = &record.Request{Number: 7, Told: record.Deleted}
	save(t, stale, summary)
	summary.Request = want.Request
	save(t, a, summary)
	same(t, want, whole(t, url, want.ID))

	summary.Request = &record.Request{Number: 7}
	save(t, stale, summary)
	same(t, want, whole(t, url, want.ID))
}

func TestTheRunThatClosedARemovalCanAddItsRequest(t *testing.T) {
	url, a, _ := twoRuns(t, sample.Waiting("a", 0, sample.Now))
	want := finished()
	closed := want
	closed.Request = &record.Request{Number: want.Request.Number, Told: record.Held}
	save(t, a, closed)
	closed.Request, closed.Resources, closed.Steps = want.Request, nil, nil
	save(t, a, closed)
	same(t, want, whole(t, url, want.ID))
}

func TestALoneRunCanSayThatSomethingDeletedCameBack(t *testing.T) {
	url, a, _ := twoRuns(t, sample.Waiting("a", 0, sample.Now))
	r := sample.Deleted("a", 0, sample.Now)
	r.State = record.Deleting
	save(t, a, r)
	r.State, r.Resources[0].Outcome = record.Held, record.OutcomeUnfinished
	save(t, a, r)
	same(t, r.Resources, whole(t, url, r.ID).Resources)
}

func TestARunMayRestartAClockThatOnlyALaterLoadShowed(t *testing.T) {
	url, a, b := twoRuns(t)
	r := sample.Waiting("a", 0, sample.Now)
	save(t, a, r)
	restarted := load(t, b).Removals[r.ID]
	restarted.FirstReported, restarted.Due = sample.Now.Add(5*time.Hour), sample.Now.Add(6*time.Hour)
	save(t, b, restarted)
	same(t, restarted, whole(t, url, r.ID))
}
