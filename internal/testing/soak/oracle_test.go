package soak

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile"
	"unmoor.dev/unmoor/reconcile/record"
)

// The expectations here come from the record that package stage keeps, and never from what unmoor claims.

func (w *world) hasGone(owner string) bool { return slices.Contains(w.gone, owner) }

func (w *world) wanted() stage.State { return w.Without(w.before, stage.Removal{Owners: w.gone}) }

func (w *world) things() map[inventory.Ref]stage.Thing {
	things := map[inventory.Ref]stage.Thing{}
	for _, thing := range w.Record() {
		things[thing.Ref] = thing
	}
	return things
}

func (w *world) describe(ref inventory.Ref) string {
	thing := w.things()[ref]
	text := fmt.Sprintf("%s %q (%s) of %v", ref.Kind, w.before[ref].Name+w.before[ref].Description, ref.ID, thing.Owners)
	for _, removal := range w.removals() {
		for _, entry := range removal.Resources {
			if staged(entry) == ref {
				text += fmt.Sprintf("\n      %s: %s, %s: %s", removal.Subject(), entry.Action, entry.Outcome, entry.Why)
			}
		}
	}
	return text
}

func (w *world) removals() []record.Removal {
	ledger, err := w.journal.whole()
	w.check(err)
	return slices.Collect(maps.Values(ledger.Removals))
}

// staged returns the ref by which package stage knows an entry's resource.
func staged(entry record.Entry) inventory.Ref {
	switch entry.Kind {
	case inventory.KeyPair:
		entry.ID = entry.Name
	case inventory.Route:
		router, _, _ := strings.Cut(entry.ID, "/")
		entry.ID = router + " " + entry.Name
	}
	return entry.Ref
}

// unmarked leaves out the marks that unmoor may write on a removed cluster's things.
func (w *world) unmarked(item stage.Item, thing stage.Thing) stage.Item {
	if len(thing.Owners) > 0 && w.hasGone(thing.Owners[0]) {
		ours := func(mark string) bool {
			return strings.HasPrefix(mark, "unmoor-") && !slices.Contains(w.before[thing.Ref].Tags, mark)
		}
		if item.Status == "" && w.before[thing.Ref].Status == "reserved" {
			item.Status = "reserved" // The attachment goes with its server.
		}
		item.Tags = where(item.Tags, func(tag string) bool { return !ours(tag) })
		item.Metadata = maps.Clone(item.Metadata)
		if maps.DeleteFunc(item.Metadata, func(key, _ string) bool { return ours(key) }); len(item.Metadata) == 0 {
			item.Metadata = nil
		}
	}
	return item
}

// expectNoHarm checks that whatever must outlast the removals is as it was, but for its ties to what may go.
func (w *world) expectNoHarm() {
	w.t.Helper()
	var harm []string
	things := w.things()
	for ref, want := range w.wanted() {
		got, exists := w.state[ref]
		if !exists {
			harm = append(harm, "deleted: "+w.describe(ref))
			continue
		}
		got, was := w.unmarked(got, things[ref]), w.before[ref]
		got.Links = lessPassing(got.Links, was.Links, want.Links)
		got.Tags = lessPassing(got.Tags, was.Tags, want.Tags)
		got.Rules = lessPassing(got.Rules, was.Rules, want.Rules)
		if strings.HasPrefix(got.Status, "PENDING_UPDATE") || got.Status == "detaching" {
			got.Status = want.Status
		}
		if !same(want, got) {
			harm = append(harm, "changed: "+w.describe(ref)+"\n"+cmp.Diff(want, got))
		}
	}
	if len(harm) > 0 {
		w.fail("nothing of another owner may be deleted or changed", harm...)
	}
}

// same is far quicker than cmp.Equal, which would be most of a case's cost.
func same(a, b stage.Item) bool {
	return a.Name == b.Name && a.Description == b.Description && a.Status == b.Status && maps.Equal(a.Metadata, b.Metadata) &&
		slices.Equal(a.Tags, b.Tags) && slices.Equal(a.Addresses, b.Addresses) && slices.Equal(a.Links, b.Links) && slices.Equal(a.Rules, b.Rules)
}

// lessPassing drops the values that were there and are meant to go.
func lessPassing[T comparable](got, was, want []T) []T {
	return where(got, func(v T) bool { return slices.Contains(want, v) || !slices.Contains(was, v) })
}

// expectNothingLeft checks that the project is exactly as the removals should leave it.
func (w *world) expectNothingLeft() {
	w.t.Helper()
	w.state = w.look()
	w.expectNoHarm()
	w.expectHub(true)
	var left []string
	wanted, things := w.wanted(), w.things()
	for ref, got := range w.state {
		if want, stays := wanted[ref]; !stays {
			left = append(left, w.describe(ref))
		} else if got = w.unmarked(got, things[ref]); !same(want, got) {
			left = append(left, w.describe(ref)+"\n"+cmp.Diff(want, got))
		}
	}
	if len(left) > 0 {
		w.fail("once faults end, everything removable must be gone", left...)
	}
}

// expectOnRecord checks that the ledger calls deleted just what has been.
func (w *world) expectOnRecord() {
	w.t.Helper()
	var wrong []string
	listed := map[inventory.Ref]bool{}
	for _, removal := range w.removals() {
		for _, entry := range removal.Resources {
			if entry.Outcome == record.OutcomeDeleted {
				listed[staged(entry)] = true
			}
		}
	}
	for _, thing := range w.Record() {
		_, was := w.before[thing.Ref]
		_, is := w.state[thing.Ref]
		if is && listed[thing.Ref] || was && !is && !listed[thing.Ref] && !thing.Part && !strings.HasPrefix(thing.Owners[0], "visitor") {
			wrong = append(wrong, w.describe(thing.Ref))
		}
	}
	if len(wrong) > 0 {
		w.fail("the record must list what was deleted, and nothing else", wrong...)
	}
}

// expectNamed checks that whatever a removed cluster made, and is still there, is in a report.
func (w *world) expectNamed() {
	w.t.Helper()
	named := map[inventory.Ref]bool{}
	for _, removal := range w.removals() {
		for _, entry := range removal.Resources {
			named[staged(entry)] = true
		}
		for _, remnant := range removal.Remnants() {
			named[staged(record.Entry{Ref: remnant.Ref, Name: remnant.Name})] = true
		}
	}
	var silent []string
	stays := func(owner string) bool { return !w.hasGone(owner) || strings.HasPrefix(owner, "visitor") }
	for _, thing := range w.Record() {
		if _, exists := w.state[thing.Ref]; exists && !slices.ContainsFunc(thing.Owners, stays) && !thing.Part && !named[thing.Ref] {
			silent = append(silent, w.describe(thing.Ref))
		}
	}
	if len(silent) > 0 {
		w.fail("what a removed cluster leaves must be named", silent...)
	}
}

// applyAsPlanned makes an undisturbed pass, and holds it to its plan.
func (w *world) applyAsPlanned() *run {
	w.t.Helper()
	w.sim.Settle()
	before, saves := w.look(), len(w.journal.saves)
	plan := w.pass(disturbance{}, (*reconcile.Pass).Plan)
	w.check(plan.err)
	if len(plan.writes) > 0 || len(w.journal.saves) > saves {
		w.fail("a plan must write nothing", plan.writes...)
	}
	planned := map[inventory.Ref]bool{}
	for _, removal := range plan.report.Removals() {
		for _, entry := range removal.Resources {
			if removal.State == record.Deleting || removal.State == record.Blocked {
				planned[staged(entry)] = planned[staged(entry)] || entry.Action == record.ActionDelete
			}
		}
	}

	w.state = before
	r := w.apply(disturbance{})
	w.check(r.err)
	if len(r.refusals) > 0 {
		w.fail("an undisturbed run must be refused nothing", r.refusals...)
	}
	if r.report.Failed() {
		w.fail("an undisturbed run must not fail")
	}
	var surprises []string
	for ref, thing := range w.things() {
		_, was := before[ref]
		_, is := w.state[ref]
		// Each plan shows what two removed clusters both need as staying. It goes with the second.
		unforeseen := !planned[ref] && !thing.Part && len(thing.Owners) == 1
		if was && (is && planned[ref] || !is && unforeseen) {
			surprises = append(surprises, fmt.Sprintf("planned %t, deleted %t: %s", planned[ref], !is, w.describe(ref)))
		}
	}
	if len(surprises) > 0 {
		w.fail("apply must do what plan showed", surprises...)
	}
	return r
}

// expectRest checks that a further pass does nothing.
func (w *world) expectRest() {
	w.t.Helper()
	before := w.removals()
	news := w.news()
	if len(news) == 1 && (w.uncovered() || w.onlyRemnantsChanged(before)) {
		news = w.news()
	}
	if len(news) > 0 {
		w.fail("a second pass must do nothing", news...)
	}
}

// onlyRemnantsChanged reports whether the last save had only open removals, with other possible leftovers.
// What is possibly theirs depends on what the removals that ended beside them took and kept.
func (w *world) onlyRemnantsChanged(before []record.Removal) bool {
	last := w.journal.saves[len(w.journal.saves)-1]
	return len(last.Removals) > 0 && lists.Every(last.Removals, func(now record.Removal) bool {
		was := before[slices.IndexFunc(before, func(r record.Removal) bool { return r.ID == now.ID })]
		return !now.State.Closed() && slices.Equal(entryLines(was), entryLines(now)) && !slices.Equal(was.PossibleLeftovers, now.PossibleLeftovers)
	})
}

// news makes a pass, and returns what it wrote to the cloud and the journal.
func (w *world) news() []string {
	saves := len(w.journal.saves)
	before, err := w.journal.whole()
	w.check(err)
	r := w.apply(disturbance{})
	w.check(r.err)
	news := r.writes
	for _, update := range w.journal.saves[saves:] {
		text := update.Summary
		for _, removal := range update.Removals {
			was := before.Removals[removal.ID]
			text += "\n" + cmp.Diff(entryLines(was), entryLines(removal)) + cmp.Diff(was.Remnants(), removal.Remnants())
		}
		for _, project := range update.Projects {
			was := before.Projects[project.Identity]
			text += "\n" + cmp.Diff(was, project, cmpopts.IgnoreFields(record.Finding{}, "Sighted"))
		}
		news = append(news, text)
	}
	return news
}

func entryLines(r record.Removal) []string {
	lines := []string{r.Summary}
	for _, e := range r.Resources {
		lines = append(lines, fmt.Sprintf("%s %s: %s, %s: %s; after %d, with %s", e.Kind, e.Name, e.Action, e.Outcome, e.Why, len(e.After), e.With.Kind))
	}
	return lines
}

// uncovered reports whether the last save only added findings under the stock
// name. Drift is looked for before a teardown, when the cluster may have been their owner.
func (w *world) uncovered() bool {
	var known, found []record.Finding
	for _, update := range w.journal.saves {
		for _, project := range where(update.Projects, func(p record.ProjectRecord) bool { return p.Address.Type == record.CloudSystem }) {
			known, found = found, project.Findings
		}
	}
	fresh := where(found, func(f record.Finding) bool {
		return !slices.ContainsFunc(known, func(k record.Finding) bool { return k.Token == f.Token })
	})
	last := w.journal.saves[len(w.journal.saves)-1]
	return len(last.Removals)+len(last.Clusters) == 0 && len(last.Projects) == 1 && len(fresh) > 0 && len(found) == len(known)+len(fresh) &&
		!slices.ContainsFunc(fresh, func(f record.Finding) bool { return !strings.Contains(f.Reason, "cluster "+stage.StockName) })
}
