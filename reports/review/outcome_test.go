package review

import (
	"context"
	"fmt"
	"testing"

	sim "unmoor.dev/unmoor/internal/testing/sim/forge"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports/forge"
	"unmoor.dev/unmoor/spec"
)

func TestTheOutcomeIsPostedOnceAndSaysWhatDiffers(t *testing.T) {
	onEachForge(t, func(t *testing.T, s *sim.Server, f *forge.Forge) {
		r := removal("prod", record.Waiting)
		check(t, removing(r).Post(t.Context(), f, noEnv, quiet))
		s.With(func(s *sim.State) { s.Requests[0].Merged = []string{"c1"} })
		o := Outcomes{Forge: f, Fleet: "east", Link: func(id string) string { return "https://me:secret@site.example/(" + id + ")" }}
		// pass returns the comments afterwards, and what the pass cost.
		pass := func() (comments []sim.Comment, calls, writes int) {
			t.Helper()
			s.With(func(s *sim.State) { s.Calls, s.Writes = 0, 0 })
			changed, err := o.Post(t.Context(), []record.Removal{r})
			check(t, err)
			for _, c := range changed {
				r.Request = c.Request
			}
			s.With(func(s *sim.State) { comments, calls, writes = s.Requests[0].Comments, s.Calls, s.Writes })
			return comments, calls, writes
		}

		r.Commit.Hash = "c1"
		if _, _, writes := pass(); writes != 0 || r.Request.Number != 1 || r.Request.Told != "" {
			t.Fatalf("while waiting: %d writes, %+v", writes, r.Request)
		}
		r.State, r.Holds = record.Held, []record.Hold{{Reason: "a root is doubled", Token: "hold-1"}}
		comments, _, _ := pass()
		contains(t, comments[1].Body, "`prod` is held", "    - hold-1", "of the reviewed plan", "(https://site.example/%28prod-1%29)")

		r.Holds, r.Resources[0], r.Resources[2].Action = nil, resource(inventory.Port, "late", record.ActionDelete), record.ActionDelete
		r = finished(r, "c1")
		comments, _, _ = pass()
		contains(t, comments[1].Body, "`prod` is deleted", "Deleted 3 resources", "`late` (deleted) was not in the plan", "50 GB (deleted) was to be kept", "1 resource of the plan had gone")
		if _, calls, _ := pass(); calls != 0 {
			t.Errorf("a settled removal cost %d calls", calls)
		}
		r.Request, r.Resources = nil, nil
		if comments, _, writes := pass(); writes != 0 || len(comments) != 2 || r.Request.Told != record.Deleted {
			t.Errorf("after the note was lost: %d writes, %d comments, %+v", writes, len(comments), r.Request)
		}
	})
}

func TestAnOutcomeFollowsAnOutageAndTrustsNoStrangersRecord(t *testing.T) {
	onEachForge(t, func(t *testing.T, s *sim.Server, f *forge.Forge) {
		whole, direct, lost := finished(removal("prod", ""), "c1"), finished(removal("dev", ""), "c2"), finished(removal("a", ""), "c3")
		lost.Request = &record.Request{Number: 99}
		brief := whole
		brief.Resources = nil
		s.With(func(s *sim.State) {
			forged := planMarker("east") + "\n" + hide(reviewedOf([]record.Removal{whole}, unlimited))
			s.Requests[0].Merged, s.Requests[0].Comments = []string{"c1"}, []sim.Comment{{ID: 2, Author: "stranger", Body: forged}}
			s.Outage = 4
		})
		o := Outcomes{Forge: f, Fleet: "east", Load: func(context.Context, string) (record.Removal, error) { return whole, nil }}
		all := []record.Removal{lost, direct, brief}
		if changed, err := o.Post(t.Context(), all); err == nil || len(changed) > 0 {
			t.Fatalf("in an outage: got %v, %v", changed, err)
		}
		changed, err := o.Post(t.Context(), all)
		if err == nil || len(changed) != 2 || changed[0].Request.Number != 0 || len(changed[1].Resources) != 3 {
			t.Fatalf("got %+v, %v; want an error for the lost request alone", changed, err)
		}
		s.With(func(s *sim.State) {
			contains(t, s.Requests[0].Comments[1].Body, "Deleted 2 resources", "no record of a reviewed plan")
		})
	})
}

func TestEachRequestThatReleasedADeletionGetsItsOutcome(t *testing.T) {
	onEachForge(t, func(t *testing.T, s *sim.Server, f *forge.Forge) {
		s.With(func(s *sim.State) {
			s.Requests = []*sim.Request{
				{Merged: []string{"removes"}, Author: "writer", MergedBy: "reviewer", Reviews: []sim.Review{{By: "reviewer", Verdict: sim.Approve}}},
				{Merged: []string{"lifts"}, Author: "owner", MergedBy: "owner"},
				{Merged: []string{"tidies"}},
			}
		})
		approval := func(token, commit string) record.Approval {
			return record.Approval{Hold: record.Hold{Token: token}, Commit: spec.Commit{Hash: commit}}
		}
		r := finished(removal("prod", ""), "removes")
		r.Approvals = []record.Approval{approval("many-1", "removes"), approval("protected-1", "lifts"), approval("slip-1", "pushed")}
		all := []record.Removal{r}
		for i := range 30 {
			all = append(all, record.Removal{
				ID: fmt.Sprint("z", i), State: record.Deleted, Finding: new(leftover(i)), Approvals: []record.Approval{approval(leftover(i).Token, "tidies")},
			})
		}
		all[7].State, all[7].Summary = record.Blocked, "Blocked by a stranger."
		o := Outcomes{Forge: f, Fleet: "east"}
		changed, err := o.Post(t.Context(), all)
		if err != nil || len(changed) != len(all) || r.Approvals[1].Request != nil {
			t.Fatalf("%d changed, %v; what was given now has %+v", len(changed), err, r.Approvals)
		}
		got := changed[0]
		contains(t, fmt.Sprint(*got.Request, *got.Approvals[1].Request), "writer [reviewer] reviewer deleted}", "owner [] owner deleted}")
		s.With(func(s *sim.State) {
			if s.Writes != 3 {
				t.Fatalf("%d writes, want one comment on each request", s.Writes)
			}
			contains(t, s.Requests[0].Comments[0].Body, "`prod` is deleted")
			contains(t, s.Requests[1].Comments[0].Body, "`prod` is deleted")
			contains(t, s.Requests[2].Comments[0].Body, "29 of 30 leftovers deleted", "is blocked. Blocked by a stranger.")
			s.Calls = 0
		})
		again, err := o.Post(t.Context(), changed)
		s.With(func(s *sim.State) {
			if err != nil || len(again) > 0 || s.Calls > 0 {
				t.Errorf("settled removals: %d changed, %d calls, %v", len(again), s.Calls, err)
			}
		})
	})
}
