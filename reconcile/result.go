package reconcile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan"
	"unmoor.dev/unmoor/reconcile/plan/drift"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// Result is a report, with what it was made from.
type Result struct {
	Report  *record.Report
	History *spec.History
	// Removals is this pass's removals, and the closed ones that fall to this run, by ID.
	Removals map[string]record.Removal
	// NextDue is when the next waiting removal comes due, by the runner's clock, or zero.
	NextDue time.Time
	// Elsewhere is set when the ledger belongs to another branch, so that the pass wrote nothing.
	Elsewhere bool
}

// result reports on some plans, whose removals now stand as given.
func (s *session) result(planned *planned, removals []record.Removal) *Result {
	history, declared := planned.planner.Input().History, planned.planner.Declared()
	report := &record.Report{
		Fleet: history.Fleet.Metadata.Name, Commit: history.Tip, Time: s.systems.Now(), Suspended: history.Fleet.Spec.Suspend,
		Clusters: []record.ClusterReport{}, Findings: []record.Finding{}, Cleanups: []record.Removal{},
	}
	result := &Result{Report: report, History: history, Removals: map[string]record.Removal{}}
	if due := planned.nextDue(); !due.IsZero() {
		result.NextDue = due.Add(-s.systems.Offset())
	}
	for id, r := range s.ledger.Removals {
		if r.State.Closed() && s.pass.covers(r.Cluster, cmp.Or(r.Placement.Project, r.Placement.Hub, r.Placement.CAPI)) {
			result.Removals[id] = r
		}
	}

	byCluster := map[string][]record.Removal{}
	for _, r := range removals {
		result.Removals[r.ID] = r
		if r.Kind() == record.OfFinding {
			report.Cleanups = append(report.Cleanups, r)
			continue
		}
		byCluster[r.Cluster] = append(byCluster[r.Cluster], r)
		damaged := slices.ContainsFunc(r.Resources, func(e record.Entry) bool { return e.Outcome == record.OutcomeDeleted })
		if r.State == record.Cancelled && damaged && declared.Named(r.Cluster) != nil {
			report.Problems = append(report.Problems, r.Subject()+": "+r.Summary)
		}
	}
	for _, declaration := range planned.declared {
		cluster := declared.Named(declaration.Name())
		one := declaredReport(planned.planner, cluster, byCluster[cluster.Name])
		one.Labels = declaration.Cluster.Metadata.Labels
		report.Clusters = append(report.Clusters, one)
		report.Problems = append(report.Problems, whyNotOnRecord(planned.planner.Input().Snapshots, cluster.Spec)...)
		delete(byCluster, cluster.Name)
	}
	for name, removals := range byCluster {
		report.Clusters = append(report.Clusters, removedReport(name, removals))
	}
	for i, c := range report.Clusters {
		report.Clusters[i].Synced = owner.Synced(planned.planner.Input().Snapshots, specOf(c, declared))
	}
	slices.SortFunc(report.Clusters, func(a, b record.ClusterReport) int { return strings.Compare(a.Name, b.Name) })
	for _, project := range planned.projects {
		report.Findings = append(report.Findings, project.Findings...)
	}
	drift.Sort(report.Findings)
	report.Problems = append([]string{}, lists.SortedSet(report.Problems)...)
	return result
}

// specOf returns a cluster's declaration or, if it was removed, its last one.
func specOf(c record.ClusterReport, declared *owner.Group) spec.ClusterSpec {
	if cluster := declared.Named(c.Name); cluster != nil {
		return cluster.Spec
	}
	if c.State == record.Deleted {
		return spec.ClusterSpec{}
	}
	return c.Removals[0].Declaration.Cluster.Spec
}

// withEarlier adds the removals that have closed since an earlier reading of the same pass, by its hand or another run's.
func withEarlier(removals []record.Removal, earlier *Result, ledger *record.Ledger) []record.Removal {
	if earlier == nil {
		return removals
	}
	current := map[string]bool{}
	for _, r := range removals {
		current[r.ID] = true
	}
	for _, r := range earlier.Report.Removals() {
		if !r.State.Closed() {
			r = ledger.Removals[r.ID]
		}
		if r.State.Closed() && !current[r.ID] {
			removals = append(removals, r)
		}
	}
	return removals
}

func clusterReport(name string, removals []record.Removal) record.ClusterReport {
	slices.SortStableFunc(removals, func(a, b record.Removal) int {
		return cmp.Or(record.CompareUrgency(a.State, b.State), strings.Compare(a.Subject(), b.Subject()))
	})
	report := record.ClusterReport{Name: name, Holds: []record.Hold{}, Resources: []record.Entry{}, Removals: removals}
	for _, r := range removals {
		report.Now = cmp.Or(report.Now, r.NowToken)
		report.Holds, report.Resources = append(report.Holds, r.Holds...), append(report.Resources, r.Resources...)
	}
	return report
}

func removedReport(name string, removals []record.Removal) record.ClusterReport {
	report := clusterReport(name, removals)
	report.State, report.Summary, report.Labels = removals[0].State, removals[0].Summary, removals[0].Declaration.Cluster.Metadata.Labels
	report.PossibleLeftovers, report.KeptData, report.NotLookedAt = removals[0].PossibleLeftovers, removals[0].KeptData, removals[0].NotLookedAt
	if report.State == record.Cancelled {
		report.State = record.Released
	}
	return report
}

func declaredReport(planner *plan.Planner, cluster *owner.Cluster, removals []record.Removal) record.ClusterReport {
	report := clusterReport(cluster.Name, removals)
	report.State = record.Declared
	if len(removals) > 0 {
		report.Summary = removals[0].Summary
		if !removals[0].State.Closed() {
			report.State = removals[0].State
		}
	}
	earlier, recorded := planner.Input().Ledger.Clusters[cluster.Name]
	nodes, _ := planner.LiveNodes(cluster)
	for _, node := range nodes {
		if recorded && !slices.ContainsFunc(earlier.Nodes, func(n record.NodeRecord) bool { return n.Server == node.Server }) {
			report.Notes = append(report.Notes, fmt.Sprintf("%s %s has come up at %s.", words.Capitalise(string(node.Role)), node.Name, cmp.Or(node.Address, "no address yet")))
		}
	}
	return report
}

// whyNotOnRecord says what keeps a declared cluster's roots from being seen.
func whyNotOnRecord(snapshots owner.Snapshots, cluster spec.ClusterSpec) []string {
	var problems []string
	for _, side := range owner.Sides {
		if address, has := side.Address(cluster); has && !errors.Is(snapshots[address].Err, errNewAddress) {
			problems = append(problems, snapshots[address].Gaps(side.RootNeeds(cluster))...)
		}
	}
	return problems
}

// TokensInUse returns the approved tokens that may still do something.
func (r *Result) TokensInUse() map[string]bool {
	current := map[string]bool{}
	for _, f := range r.Report.Findings {
		current[f.Token] = true
	}
	for _, removal := range r.Report.Removals() {
		for _, remnant := range removal.Remnants() {
			current[remnant.Token] = true
		}
	}
	open := lists.Where(r.Report.Removals(), func(removal record.Removal) bool { return !removal.State.Closed() })
	for _, removal := range open {
		if removal.Kind() == record.OfFinding {
			current[removal.Finding.Token] = true
		}
	}
	inUse := map[string]bool{}
	for _, token := range r.History.Fleet.Spec.Approve {
		// What was not seen may yet need its token, and a hold's token does not say whose it is.
		if current[token] || len(r.Report.Problems) > 0 || len(open) > 0 && !strings.HasPrefix(token, record.DriftTokenPrefix) {
			inUse[token] = true
		}
	}
	return inUse
}
