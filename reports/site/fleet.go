// Package site turns a fleet's ledger into everything that people read on the
// reports branch: Markdown for a forge, and a static site with JSON and an Atom
// feed. It does no I/O, and the same ledger always gives the same bytes.
package site

import (
	"cmp"
	"slices"
	"time"

	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/spec"
)

// Files maps paths to contents. Nil contents mean that the file is to go.
type Files map[string][]byte

// Pass is the last pass that was put on record.
type Pass struct {
	Fleet     string      `json:"fleet"`
	Time      time.Time   `json:"time"`
	Commit    spec.Commit `json:"commit"`
	Schedule  string      `json:"schedule,omitempty"`
	Suspended bool        `json:"suspended,omitempty"`
}

// quietAfter is when the lack of a newer pass means trouble. A job with no news
// commits once a day, at the first tick after that day is up.
func (p Pass) quietAfter() time.Time {
	const lateness = 2 * time.Hour // of a CI scheduler, a long pass and publishing
	next := p.Time.Add(24 * time.Hour)
	if schedule, err := spec.ParseSchedule(p.Schedule); err == nil {
		next = cmp.Or(schedule.Next(next), next)
	}
	return next.Add(lateness).UTC()
}

// Fleet is all that the pages about a whole fleet are made from, in any order.
type Fleet struct {
	Pass
	Clusters []record.ClusterRecord
	Projects []record.ProjectRecord
	Removals []Summary
}

// Summary is a removal without its Resources and Steps, and what they came to.
type Summary struct {
	record.Removal
	Freed reports.Freed `json:"freed,omitzero"`
	Tally string        `json:"tally,omitempty"`
}

// Summarize makes a removal's Summary.
func Summarize(r record.Removal) Summary {
	s := Summary{Removal: r, Freed: reports.FreedBy(r.Resources), Tally: reports.Tally(r.Resources)}
	s.Resources, s.Steps = nil, nil
	return s
}

// open returns the removals that are not closed, the most urgent first.
func (f *Fleet) open() []Summary {
	var open []Summary
	for _, s := range f.Removals {
		if !s.State.Closed() {
			open = append(open, s)
		}
	}
	slices.SortFunc(open, func(a, b Summary) int {
		return cmp.Or(record.CompareUrgency(a.State, b.State), a.Due.Compare(b.Due), cmp.Compare(a.Subject(), b.Subject()), cmp.Compare(a.ID, b.ID))
	})
	return open
}

// findings returns the open findings, those seen longest first.
func (f *Fleet) findings() []record.Finding {
	findings := []record.Finding{}
	for _, project := range f.sortedProjects() {
		findings = append(findings, project.Findings...)
	}
	slices.SortStableFunc(findings, func(a, b record.Finding) int { return a.FirstSeen.Compare(b.FirstSeen) })
	return findings
}

// problems returns what kept the last pass from seeing each project whole.
func (f *Fleet) problems() []string {
	problems := []string{}
	for _, project := range f.sortedProjects() {
		for _, problem := range project.Problems {
			problems = append(problems, describeAddress(project.Address)+": "+problem)
		}
	}
	return problems
}

func (f *Fleet) sortedProjects() []record.ProjectRecord {
	return slices.SortedFunc(slices.Values(f.Projects), func(a, b record.ProjectRecord) int { return cmp.Compare(a.Identity, b.Identity) })
}

func describeAddress(a record.Address) string {
	return join(" ", string(a.Type), a.Name, a.Region)
}

// clusterRow is a cluster that is declared, or whose removal is open.
type clusterRow struct {
	Name        string            `json:"name"`
	State       record.State      `json:"state"`
	Provisioner spec.Provisioner  `json:"provisioner,omitempty"`
	Cloud       string            `json:"cloud,omitempty"`
	Hub         string            `json:"hub,omitempty"`
	OnRemove    spec.OnRemove     `json:"onRemove,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Path        string            `json:"path,omitempty"`
	Removal     string            `json:"removal,omitempty"` // the ID of its most urgent open removal, or a node's
}

func (f *Fleet) clusters(open []Summary) []clusterRow {
	byName := map[string]clusterRow{}
	for _, record := range f.Clusters {
		byName[record.Declaration.Name()] = declared(record.Declaration.Name(), record.Declaration)
	}
	for _, s := range slices.Backward(open) {
		if s.Finding != nil {
			continue
		}
		row, ok := byName[s.Cluster]
		if !ok {
			row = declared(s.Cluster, s.Declaration)
		}
		row.State, row.Removal = s.State, s.ID
		byName[s.Cluster] = row
	}
	rows := make([]clusterRow, 0, len(byName))
	for _, row := range byName {
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b clusterRow) int { return cmp.Compare(a.Name, b.Name) })
	return rows
}

func declared(name string, d spec.Declaration) clusterRow {
	body := d.Cluster.Spec
	row := clusterRow{Name: name, State: record.Declared, OnRemove: body.OnRemove, Labels: d.Cluster.Metadata.Labels, Path: d.Path}
	if cloud := body.OpenStack; cloud != nil {
		row.Provisioner, row.Cloud = cloud.Provisioner, join(" / ", cloud.Cloud, cloud.Region)
	}
	if hub := body.Hub; hub != nil {
		capi := ""
		if hub.CAPI != nil {
			capi = hub.CAPI.Namespace + "/" + hub.CAPI.Name
		}
		row.Hub = join(", ", hub.ManagedCluster, capi)
	}
	return row
}

// pastRow is a closed removal in the history.
type pastRow struct {
	ID       string            `json:"id"`
	Title    string            `json:"title"`
	State    record.State      `json:"state"`
	Finished time.Time         `json:"finished"`
	Author   string            `json:"author,omitempty"`
	Commit   string            `json:"commit,omitempty"`
	Tally    string            `json:"tally,omitempty"`
	Freed    reports.Freed     `json:"freed"`
	Labels   map[string]string `json:"labels,omitempty"`
}

// history returns the closed removals, oldest first.
func (f *Fleet) history() []pastRow {
	var rows []pastRow
	for _, s := range f.Removals {
		if s.State.Closed() {
			rows = append(rows, pastRow{s.ID, reports.Title(s.Removal), s.State, lastChange(&s.Removal), s.Commit.Author, s.Commit.Hash, s.Tally, s.Freed, s.Declaration.Cluster.Metadata.Labels})
		}
	}
	slices.SortFunc(rows, func(a, b pastRow) int { return cmp.Or(a.Finished.Compare(b.Finished), cmp.Compare(a.ID, b.ID)) })
	return rows
}

func lastChange(r *record.Removal) time.Time {
	return cmp.Or(r.Finished.UTC(), r.Started.UTC(), r.FirstReported.UTC(), r.Memory.Noticed.UTC())
}
