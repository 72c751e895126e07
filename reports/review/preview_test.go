package review

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	sim "unmoor.dev/unmoor/internal/testing/sim/forge"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports/forge"
	"unmoor.dev/unmoor/spec"
)

func TestThePlanReadsVerdictFirst(t *testing.T) {
	old := removal("old", record.Held, "t-old")
	p := Preview{
		Base: report(old), Merged: report(old, removal("dev", record.Waiting), removal("prod", record.Held, "1234e56")),
		BaseHistory: history("dev", "prod", "stage"), MergedHistory: history("stage", "new"),
	}
	p.MergedHistory.Declared[0].Cluster.Spec.OpenStack.Volumes = spec.Delete
	want, err := os.ReadFile("testdata/plan.md")
	check(t, err)
	if diff := cmp.Diff(string(want), p.Markdown()); diff != "" {
		t.Error(diff)
	}
}

func TestThePlanAndTheOutcomeListWhatIsLeftWithItsCommand(t *testing.T) {
	r := removal("prod", record.Waiting)
	r.Resources[2].Outcome = record.OutcomeKept
	data := r.Resources[2]
	r.KeptData = []record.Remnant{{Ref: data.Ref, Name: data.Name, Claim: "shop/db", Why: data.Why, Size: data.Size, Token: "leftover-1"}}
	r.PossibleLeftovers = []record.Remnant{{Ref: inventory.Ref{Kind: inventory.Router, ID: "r"}, Name: "out", Why: "only its servers used it", Token: "leftover-2"}}
	r.NotLookedAt = []inventory.Kind{inventory.Share}
	for _, text := range []string{removing(r).Markdown(), Outcomes{}.document(finished(r, "c1"), nil).render(unlimited)} {
		contains(t, text, "**Possible leftovers** (1)\n\n- router `out`: only its servers used it. To delete it, run `unmoor approve leftover-2`.",
			"**Kept data** (1)\n\n- volume `shop/db`, 50 GB: it holds data. To delete it, run `unmoor approve leftover-1`.", "forbids them: share.")
		if strings.Contains(text, "**Kept** (") {
			t.Errorf("the data is listed twice:\n%s", text)
		}
	}
}

func TestTheVerdictJudgesOnlyWhatTheRequestCauses(t *testing.T) {
	waiting, due, held := removal("a", record.Waiting), removal("a", record.Deleting), removal("a", record.Held, "hold-1")
	stuck := removal("a", record.Waiting)
	stuck.Resources[0].Outcome = record.OutcomeBlocked
	locked := removal("a", record.Waiting)
	locked.Resources[0].Outcome, locked.Resources[0].Detail = record.OutcomeUnfinished, "it is locked: unlock it"
	lockedAndDue := locked
	lockedAndDue.State = record.Failed
	sooner, hasty, hurried := waiting, waiting, due
	sooner.Due, hasty.NowToken, hurried.Due = waiting.FirstReported.Add(10*time.Minute), "now-1", due.FirstReported
	node, finding := waiting, due
	node.Node, finding.Finding = &spec.Node{Name: "gw-1"}, new(leftover(1))
	broken := report()
	broken.Problems = []string{"the cloud is down"}
	approve := func(s *spec.FleetSpec) { s.Approve = []string{"hold-1"} }
	for name, c := range map[string]struct {
		base, merged *record.Report
		edit         func(*spec.FleetSpec)
		want         Verdict
		says         string
	}{
		"nothing":           {report(), report(), nil, Verdict{false, "Deletes nothing"}, "`east`"},
		"a first fleet":     {nil, report(), nil, Verdict{false, "Deletes nothing"}, "`east`"},
		"a node":            {report(), report(node), nil, Verdict{false, "Removes 1 node"}, "Node `a/gw-1` is **deleted 1h after the merge**"},
		"a finding":         {report(), &record.Report{Cleanups: []record.Removal{finding}}, approve, Verdict{false, "Deletes 1 finding"}, "first pass after"},
		"a hold":            {report(), report(held), nil, Verdict{true, "Removes 1 cluster, 1 removal held for approval"}, "    - hold-1\n"},
		"a block to come":   {report(), report(stuck), nil, Verdict{true, "1 removal blocked. Removes 1 cluster"}, "will be **blocked**: 1 server"},
		"a failure to come": {report(), report(removal("0", record.Waiting), locked), nil, Verdict{true, "1 removal will fail. Removes 2 clusters"}, "clusters\n\n- Cluster `a` **will fail**: 1 server"},
		"a failure at once": {report(), report(lockedAndDue), nil, Verdict{true, "1 removal will fail. Removes 1 cluster"}, "things stand** (1)\n\n- server `a-node`: it has the marker; it is locked: unlock it\n"},
		"an old lock":       {report(locked), report(locked), nil, Verdict{false, "Deletes nothing"}, "Already pending"},
		"an old hold":       {report(held), report(held), nil, Verdict{false, "Deletes nothing"}, "Cluster `a` (held)"},
		"the clock":         {report(waiting), report(due), approve, Verdict{false, "Deletes nothing"}, "Already pending"},
		"only a token":      {report(held), report(due), approve, Verdict{false, "Removes 1 cluster"}, "lifts its hold"},
		"one token of two":  {report(removal("a", record.Held, "hold-1", "hold-2")), report(held), approve, Verdict{false, "Changes 1 pending removal"}, "**held**"},
		"a lower cap":       {report(waiting), report(held), approve, Verdict{true, "Changes 1 pending removal, 1 removal held for approval"}, "**held**"},
		"a shorter grace":   {report(waiting), report(sooner), func(s *spec.FleetSpec) { s.GracePeriod.Duration = 10 * time.Minute }, Verdict{false, "Changes 1 pending removal"}, "10m after it was first"},
		"a token to come":   {report(), report(hasty), nil, Verdict{false, "Removes 1 cluster"}, "skip the wait, run `unmoor approve now-1`"},
		"a now token":       {report(hasty), report(hurried), approve, Verdict{false, "Removes 1 cluster"}, "first pass after the merge"},
		"a window":          {report(), report(waiting), func(s *spec.FleetSpec) { s.Windows = make(spec.Windows, 1) }, Verdict{false, "Removes 1 cluster"}, "from 2026-03-12 10:30 UTC"},
		"a cancellation":    {report(waiting), report(removal("a", record.Cancelled)), nil, Verdict{false, "Deletes nothing, cancels 1 pending removal"}, "no longer removed"},
		"a rename":          {report(), report(removal("a", record.Released)), nil, Verdict{false, "Deletes nothing, releases 1 cluster"}, "is released"},
		"a new failure":     {report(), broken, nil, Verdict{true, "1 failure in planning"}, "the cloud is down"},
		"an older failure":  {broken, broken, nil, Verdict{false, "Deletes nothing"}, "Failing with or without"},
		"a failing removal": {report(), report(removal("a", record.Failed)), nil, Verdict{true, "1 failure in planning. Removes 1 cluster"}, "It is failed."},
	} {
		t.Run(name, func(t *testing.T) {
			p := Preview{Base: c.base, Merged: c.merged, BaseHistory: history(), MergedHistory: history()}
			if c.base == nil {
				p.BaseHistory = nil
			}
			if c.edit != nil {
				c.edit(&p.MergedHistory.Fleet.Spec)
			}
			if got := p.Verdict(); got != c.want {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
			contains(t, p.Markdown(), c.says)
		})
	}
}

func TestAnUnchangedPlanMakesNoEditAndAChangedOneNoSecondComment(t *testing.T) {
	onEachForge(t, func(t *testing.T, s *sim.Server, f *forge.Forge) {
		for i := range 3 {
			r := removal("prod", record.Waiting)
			r.FirstReported = time.Now()
			r.Due, r.Summary, r.Commit.Hash = r.FirstReported.Add(time.Hour), fmt.Sprint("It waits until ", i), fmt.Sprint(i)
			if i == 1 {
				slices.Reverse(r.Resources)
			}
			check(t, removing(r).Post(t.Context(), f, noEnv, quiet))
		}
		s.With(func(s *sim.State) {
			if s.Writes != 2 {
				t.Errorf("%d writes, want a comment and a status", s.Writes)
			}
		})
		invalid := Preview{BaseHistory: history(), Head: "def", Invalid: errors.New("clusters/a.yaml:3: unknown field")}
		check(t, invalid.Post(t.Context(), f, noEnv, quiet))
		s.With(func(s *sim.State) {
			if len(s.Requests[0].Comments) != 1 || s.Statuses[0].State != "success" || s.Statuses[1].State == "success" || s.Statuses[1].Name != "unmoor/east" {
				t.Fatalf("got %+v and %+v", s.Requests[0].Comments, s.Statuses)
			}
			contains(t, s.Requests[0].Comments[0].Body, "Cannot be planned", "clusters/a.yaml:3")
		})
	})
}

func TestALongPlanIsCutCleanlyWithItsTotals(t *testing.T) {
	r := removal("prod", record.Held, "hold-1")
	for i := range 6000 {
		r.Resources = append(r.Resources, resource(inventory.Volume, fmt.Sprint(strings.Repeat("é", 20), i), record.ActionDelete))
	}
	onEachForge(t, func(t *testing.T, s *sim.Server, f *forge.Forge) {
		check(t, removing(r).Post(t.Context(), f, noEnv, quiet))
		s.With(func(s *sim.State) {
			body := s.Requests[0].Comments[0].Body
			contains(t, body, "Deletes 6002 resources", "6000 volumes", "    - hold-1\n```", "prod-data", "with its reason (6003)", "more did not fit")
			if len(body) > f.Limit() || len(body) < f.Limit()*9/10 || strings.Count(body, "<details>") != strings.Count(body, "</details>") {
				t.Errorf("%d bytes for a limit of %d, or a fold is left open", len(body), f.Limit())
			}
		})
	})
}

func TestATokenThatMayNotCommentStillGetsTheJobSummary(t *testing.T) {
	onEachForge(t, func(t *testing.T, s *sim.Server, _ *forge.Forge) {
		f, err := forge.Detect(forge.Options{Kind: s.Kind, RepoURL: s.RepoURL(), Token: sim.ReadToken, Number: 1}, noEnv)
		check(t, err)
		path, p := filepath.Join(t.TempDir(), "summary"), removing(removal("prod", record.Waiting))
		check(t, p.Post(t.Context(), f, func(string) string { return path }, quiet))
		if got, err := os.ReadFile(path); err != nil || string(got) != p.Markdown() {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

// hostilePreview has hostile text in every place that outside text can reach.
func hostilePreview() Preview {
	r := removal(hostile, record.Held, hostile)
	r.ID, r.Holds[0].Reason, r.Problems = hostile, hostile, []string{hostile}
	for i := range r.Resources {
		r.Resources[i].Why, r.Resources[i].Addresses = hostile, []string{hostile}
	}
	p := removing(r)
	p.BaseHistory, p.MergedHistory = history("a"), history("a", hostile)
	p.MergedHistory.Declared[0].Cluster.Spec.OpenStack.Tags = []string{hostile, "a\n/close\n```\n/merge"}
	return p
}

func TestHostileNamesStartNoLineAndEndNoRecord(t *testing.T) {
	onEachForge(t, func(t *testing.T, s *sim.Server, f *forge.Forge) {
		check(t, hostilePreview().Post(t.Context(), f, noEnv, quiet))
		s.With(func(s *sim.State) {
			lines := strings.Split(s.Requests[0].Comments[0].Body, "\n")
			fences := 0
			for _, line := range lines {
				if strings.HasPrefix(line, "/") || strings.ContainsAny(line, "\r\x1b") {
					t.Errorf("unsafe line %q", line)
				}
				if strings.HasPrefix(strings.TrimSpace(line), "```") {
					fences++
				}
			}
			if strings.Count(lines[1], ">") != 1 || fences != 4 {
				t.Errorf("%d fences, want those of the approval and the diff; the record is %q", fences, lines[1])
			}
		})
	})
}
