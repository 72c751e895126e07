package plan

import (
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/drift"
	"unmoor.dev/unmoor/reconcile/record"
)

// Findings returns the record of a watched system. If that was not listed completely, its findings stay as they were, and gaps says why.
func (p *Planner) Findings(address record.Address) (project record.ProjectRecord, gaps []string) {
	s := p.in.Snapshots[address]
	project = record.ProjectRecord{Identity: s.Identity, Address: address}
	earlier := p.in.Ledger.Projects[s.Identity].Findings
	findings, complete := p.drift.In(s)
	if complete {
		findings = slices.Concat(findings, p.findingsOnDeclared(s, earlier))
	} else {
		for _, kind := range slices.DeleteFunc(s.UnknownKinds(), s.NotLookedAt) {
			project.Problems = append(project.Problems, "cannot list kind "+string(kind))
		}
		findings, gaps = earlier, s.Gaps(p.drift.Needs(s))
	}
	project.Ignored, project.Lapsed = p.drift.Ignored(s), p.in.Ledger.Projects[s.Identity].Lapsed
	if complete {
		project.Lapsed = p.drift.Lapsed(s, findings, project.Lapsed)
	}
	project.Undeclared = p.drift.OnHub(s, p.in.Ledger.Projects[s.Identity].Undeclared)
	project.Remains = p.drift.Remains(s)
	project.Spared = p.spared(s.Identity, findings, complete)
	findings = lists.Where(findings, func(f record.Finding) bool {
		return !slices.ContainsFunc(project.Spared, func(one record.Spared) bool { return one.Token != "" && one.ID == cloudIDOf(f) })
	})
	project.Findings = drift.Dated(findings, earlier, p.fleet().Drift.Ignore, p.in.Now)
	for i, f := range project.Findings {
		if !f.Lapsed && slices.Contains(project.Lapsed, f.Token) {
			project.Findings[i].Lapsed = true
			project.Findings[i].Reason += " It has been in use since its token was approved: take that out for one pass, and add it again."
		}
	}
	p.markOutlived(s.Identity, project.Findings)
	return project, gaps
}

// findingsOnDeclared returns the findings about the declared clusters that have their home in a system.
func (p *Planner) findingsOnDeclared(s *owner.Snapshot, earlier []record.Finding) []record.Finding {
	var findings []record.Finding
	for _, at := range p.declared.In(s.Identity) {
		if home := slices.IndexFunc(owner.Sides, func(side owner.Side) bool { return side.In(at.Cluster.Spec) }); at.Side != owner.Sides[home] {
			continue
		}
		add := func(sort record.FindingType, find func(owner.Snapshots, *owner.Group, *owner.Cluster) ([]record.Finding, bool)) {
			found, known := find(p.in.Snapshots, p.declared, at.Cluster)
			if !known {
				found = lists.Where(earlier, func(f record.Finding) bool { return f.Type == sort && f.Cluster == at.Cluster.Name })
			}
			findings = append(findings, found...)
		}
		add(record.Missing, drift.Missing)
		add(record.StaleMember, drift.StaleMembers)
		if i, expires := slices.BinarySearchFunc(p.in.History.Expiries, at.Cluster.Name, byCluster); expires {
			findings = append(findings, drift.Expiry(s, p.in.History.Expiries[i], p.in.Now)...)
		}
	}
	return findings
}
