package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// result reports on the session, and on what an earlier one of the same pass closed.
func (s *session) result(earlier *Result) *Result {
	report := &Report{
		Fleet: s.history.Fleet.Metadata.Name, Commit: s.history.Tip, Time: s.now(), Suspended: s.history.Fleet.Spec.Suspend,
		Clusters: []ClusterReport{}, Findings: []Finding{}, Cleanups: []Removal{},
	}
	result := &Result{Report: report, History: s.history, NextDue: s.nextDue, Removals: map[string]Removal{}}
	for id, r := range s.ledger.Removals {
		if r.State.Closed() && (s.Cluster == "" || s.Cluster == r.Cluster) && s.Shard.has(cmp.Or(r.Placement.Project, r.Placement.Hub, r.Placement.CAPI)) {
			result.Removals[id] = r
		}
	}

	byCluster := map[string][]Removal{}
	for _, r := range s.removals(earlier) {
		result.Removals[r.ID] = r
		if r.Finding != nil {
			report.Cleanups = append(report.Cleanups, r)
		} else {
			byCluster[r.Cluster] = append(byCluster[r.Cluster], r)
		}
		if r.State == Cancelled && r.Finding == nil && s.planner.byName[r.Cluster] != nil && slices.ContainsFunc(r.Resources, func(e Entry) bool { return e.Outcome == OutcomeDeleted }) {
			report.Problems = append(report.Problems, r.Subject()+": "+r.Summary)
		}
	}
	for _, res := range s.residents {
		report.Clusters = append(report.Clusters, s.declaredReport(res, byCluster[res.name]))
		report.Problems = append(report.Problems, s.problemsOf(res)...)
		delete(byCluster, res.name)
	}
	for name, removals := range byCluster {
		report.Clusters = append(report.Clusters, removedReport(name, removals))
	}
	slices.SortFunc(report.Clusters, func(a, b ClusterReport) int { return strings.Compare(a.Name, b.Name) })
	for _, project := range s.projects {
		report.Findings = append(report.Findings, project.Findings...)
	}
	sortFindings(report.Findings)
	report.Problems = append([]string{}, sortedSet(report.Problems)...)
	return result
}

func (s *session) removals(earlier *Result) []Removal {
	var removals []Removal
	current := map[string]bool{}
	for _, j := range s.jobs {
		current[j.record().ID] = true
		if j.lease == nil && j.reason == "" {
			removals = append(removals, *j.record())
		} else {
			removals = append(removals, j.outcome())
		}
	}
	if earlier != nil {
		for _, r := range earlier.Report.Removals() {
			// Closed since: by this pass, which has the whole record, or by another run.
			if stored := s.ledger.Removals[r.ID]; !current[r.ID] && !r.State.Closed() && stored.State.Closed() {
				removals = append(removals, stored)
			} else if !current[r.ID] && r.State.Closed() {
				removals = append(removals, r)
			}
		}
	}
	return removals
}

func byUrgency(a, b Removal) int {
	return cmp.Or(CompareUrgency(a.State, b.State), strings.Compare(a.Subject(), b.Subject()))
}

func clusterReport(name string, removals []Removal) ClusterReport {
	slices.SortStableFunc(removals, byUrgency)
	report := ClusterReport{Name: name, Holds: []Hold{}, Resources: []Entry{}, Removals: removals}
	for _, r := range removals {
		report.Holds, report.Resources = append(report.Holds, r.Holds...), append(report.Resources, r.Resources...)
	}
	return report
}

func removedReport(name string, removals []Removal) ClusterReport {
	report := clusterReport(name, removals)
	report.State, report.Summary = removals[0].State, removals[0].Summary
	if report.State == Cancelled {
		report.State = Released
	}
	return report
}

func (s *session) declaredReport(res *resident, removals []Removal) ClusterReport {
	report := clusterReport(res.name, removals)
	report.State = Declared
	if len(removals) > 0 {
		report.Summary = removals[0].Summary
		if !removals[0].State.Closed() {
			report.State = removals[0].State
		}
	}
	earlier, recorded := s.ledger.Clusters[res.name]
	if e := s.planner.estateOf(res, cloudSide); e != nil && recorded {
		for _, node := range liveNodes(e.picture, res.spec) {
			if !slices.ContainsFunc(earlier.Nodes, func(n NodeRecord) bool { return n.Server == node.Server }) {
				report.Notes = append(report.Notes, fmt.Sprintf("%s %s has come up at %s.", capitalised(string(node.Role)), node.Name, cmp.Or(node.Address, "no address yet")))
			}
		}
	}
	return report
}

// problemsOf says what keeps a declared cluster from being put on record.
func (s *session) problemsOf(res *resident) []string {
	var problems []string
	for _, side := range sides {
		if address, has := side.address(res.spec); has {
			if p := s.planner.world[address]; !errors.Is(p.err, errNewAddress) {
				problems = append(problems, p.gaps(side.rootKinds(res.spec))...)
			}
		}
	}
	return problems
}

// TokensInUse returns the approved tokens that may still do something.
func (r *Result) TokensInUse() map[string]bool {
	live := map[string]bool{}
	for _, f := range r.Report.Findings {
		live[f.Token] = true
	}
	// A hold's token does not say whose it is, and what was not seen may yet need one.
	unsure, removing := len(r.Report.Problems) > 0, false
	for _, removal := range where(r.Report.Removals(), func(removal Removal) bool { return !removal.State.Closed() }) {
		if removing = true; removal.Finding != nil {
			live[removal.Finding.Token] = true
		}
	}
	inUse := map[string]bool{}
	for _, token := range r.History.Fleet.Spec.Approve {
		if live[token] || unsure || removing && !strings.HasPrefix(token, driftTokenPrefix) {
			inUse[token] = true
		}
	}
	return inUse
}
