package e2e

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// The main job. The two clusters differ only in two characters of their names,
// and their Services' load balancers not even in those.
func TestRemovingAFileRemovesThatClusterAndNothingElse(t *testing.T) {
	w := New(t)
	w.disposableHub() // On a shared one, other tests' clusters would be news to the second apply.
	const gone, kept = "prod.example", "prod.example-2"
	const goneOnHub = "prod"
	const keptOnHub = goneOnHub + "-2"
	build := func(name, onHub string) spec.Cluster {
		c := w.Kops(name, stage.Small)
		stage.Together(func() { c.Service(stage.Service{Name: "web", Group: true}) }, func() { c.Service(stage.Service{Name: "mail"}) })
		d := Declaration(c)
		d.Spec.Hub = &spec.Hub{Context: HubContext, ManagedCluster: onHub}
		return d
	}
	var first, second spec.Cluster
	stage.Together(func() { first = build(gone, goneOnHub) }, func() { second = build(kept, keptOnHub) })
	for _, name := range []string{goneOnHub, keptOnHub} {
		w.ManagedCluster(hubstage.Cluster{
			Name:   name,
			AddOns: []hubstage.AddOn{{Name: "metrics", Hook: true}, {Name: "policy"}},
			Works:  []hubstage.Work{{Name: "app"}, {Name: "ingress", Priority: 50}},
		})
	}
	w.Write(first, second)
	before, keptBefore := w.State(), w.OnHub(keptOnHub)
	w.Remove(gone)

	plan := w.Run("plan").Expect(0, record.Deleting, gone)
	if writes, reports := w.Writes(), w.Reports(); len(writes) > 0 || reports.Commits > 0 {
		t.Errorf("plan made %d commits and the requests %v, want none", reports.Commits, writes)
	}

	run := w.Run("apply").Expect(0, record.Deleted, gone).Expect(0, record.Declared, kept)
	w.ExpectRemoved(before, gone)
	w.ExpectNoRefusals()
	if diff := cmp.Diff(keptBefore, w.OnHub(goneOnHub, keptOnHub)); diff != "" {
		t.Errorf("the hub differs (-wrongly deleted, +left behind):\n%s", diff)
	}

	run.ExpectListed(gone)
	reports := w.Reports()
	w.ExpectNoSecret("the reports branch", reports.Text(""))
	ledger, pages := reports.Text(".json"), reports.Text(".md")
	for _, thing := range w.Doomed(gone) {
		plan.ExpectAction(gone, record.ActionDelete, thing.Ref)
		if !strings.Contains(ledger, thing.ID) || thing.Kind != inventory.KeyPair && !strings.Contains(pages, thing.ID) {
			t.Errorf("the ledger or the pages lack %s %s (%s)", thing.Kind, thing.Name, thing.ID)
		}
	}
	deleted := map[string]bool{}
	for _, e := range run.Cluster(gone).Resources {
		deleted[string(e.Kind)+" "+strings.TrimPrefix(e.Name, goneOnHub+"/")] = e.Outcome == record.OutcomeDeleted
	}
	for _, object := range []string{"managed-cluster " + goneOnHub, "namespace " + goneOnHub, "add-on metrics", "add-on policy", "work app", "work ingress"} {
		if !deleted[object] {
			t.Errorf("the report does not list %s as deleted", object)
		}
	}

	writes := len(w.Writes())
	w.Run("apply").Expect(0, record.Declared, kept)
	if again, commits := w.Writes()[writes:], w.Reports().Commits-reports.Commits; len(again) > 0 || commits > 0 {
		t.Errorf("a second apply made %d commits and the requests %v, want none", commits, again)
	}
}
