package review

import (
	"testing"

	"unmoor.dev/unmoor/internal/git"
	sim "unmoor.dev/unmoor/internal/testing/sim/forge"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports/forge"
	"unmoor.dev/unmoor/spec"
)

const proposalBranch = "unmoor/propose/east"

func found(tip string, leftovers ...int) *record.Report {
	r := &record.Report{Fleet: "east", Commit: spec.Commit{Hash: tip}, Findings: []record.Finding{{Type: record.Undeclared, Token: "live"}}}
	for _, n := range leftovers {
		r.Findings = append(r.Findings, leftover(n))
	}
	return r
}

func TestOneProposalFollowsTheFindingsAndRespectsARefusal(t *testing.T) {
	onEachForge(t, func(t *testing.T, s *sim.Server, f *forge.Forge) {
		c := newCheckout(t)
		tip := c.commit("unmoor.yaml", "spec:\n  approve: [used, spent] # why\n")
		repo, err := git.Open(t.Context(), git.Options{URL: c.dir, CacheDir: t.TempDir()})
		check(t, err)
		defer repo.Close()
		p := Proposal{Forge: f, Repo: repo, Branch: "main", Path: "unmoor.yaml", InUse: map[string]bool{"used": true}}
		step := func(what string, r *record.Report, number, writes int, list string) {
			t.Helper()
			s.With(func(s *sim.State) { s.Writes = 0 })
			request, err := p.Submit(t.Context(), r)
			check(t, err)
			s.With(func(s *sim.State) {
				if request.Number != number || s.Writes != writes {
					t.Fatalf("%s: request %d with %d writes, want %d with %d", what, request.Number, s.Writes, number, writes)
				}
			})
			if list != "" {
				contains(t, c.git("show", proposalBranch+":unmoor.yaml"), "spec:\n  approve: ["+list+"] # why")
			}
		}

		step("no findings", found(tip), 0, 0, "")
		step("a stale report", found("older", 1), 0, 0, "")
		step("a finding", found(tip, 1), 2, 1, `used, "token-1"`)
		pushed := c.git("rev-parse", proposalBranch)
		tip = c.commit("other", "x")
		step("no news", found(tip, 1), 2, 0, "")
		if c.git("rev-parse", proposalBranch) != pushed {
			t.Error("pushed though nothing had changed")
		}
		step("another", found(tip, 2, 1), 2, 1, `used, "token-1", "token-2"`)
		if c.git("rev-parse", proposalBranch+"^") != tip || c.git("rev-parse", "main") != tip {
			t.Error("the proposal is not one commit on the untouched tip")
		}
		s.With(func(s *sim.State) {
			contains(t, s.Requests[1].Body, "2 leftovers", "`lb-2`", "its members have gone", "`spent`")
			s.Requests[1].Closed = true
		})
		step("refused", found(tip, 1, 2), 0, 0, "")
		step("some of those refused", found(tip, 2), 0, 0, "")
		step("a new one", found(tip, 1, 2, 3), 3, 1, `used, "token-3"`)
		blind := found(tip)
		blind.Problems = []string{"the cloud is down"}
		step("unseen", blind, 0, 0, "")
		step("gone", found(tip, 1), 0, 1, "")
		step("back after a withdrawal", found(tip, 1, 3), 4, 1, `used, "token-3"`)
	})
}
