package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/execute"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// runShards runs a process for each I/N at once.
func (w *World) runShards(shards ...string) []Result {
	var processes []*Process
	for _, shard := range shards {
		w.ForgetCache()
		processes = append(processes, w.Start("apply", "--shard", shard))
	}
	var results []Result
	for i, p := range processes {
		results = append(results, w.pastLapses(p.Wait(), "apply", "--shard", shards[i])...)
	}
	return results
}

// pastLapses returns a run and, where a slow Git server cost it a lease, the runs that go on from there.
func (w *World) pastLapses(first Result, args ...string) []Result {
	runs := []Result{first}
	for last := first; len(runs) < 4 && last.lapsed(); runs = append(runs, last) {
		last = w.Run(args...)
	}
	return runs
}

func (r Result) lapsed() bool {
	return r.Code == 1 && (strings.Contains(r.Stdout, "could not be renewed in time") || strings.Contains(r.Stdout, execute.ErrLeaseTaken.Error()))
}

// gist is what reports say of clusters and findings, without times and outcomes.
func gist(results ...Result) []string {
	var lines []string
	for _, r := range results {
		lines = append(lines, r.Report.Problems...)
		for _, c := range r.Report.Clusters {
			if r.lapsed() && c.State == record.Deleting {
				continue
			}
			lines = append(lines, fmt.Sprint(c.Name, " ", c.State, c.Holds))
			for _, e := range c.Resources {
				lines = append(lines, fmt.Sprint(c.Name, " ", e.Ref, " ", e.Action))
			}
		}
		for _, f := range r.Report.Findings {
			lines = append(lines, f.Token+" "+f.Reason)
		}
	}
	slices.Sort(lines)
	return lines
}

func TestFourShardsOverEightProjectsDoWhatOneProcessWould(t *testing.T) {
	w := New(t)
	four := []string{"0/4", "1/4", "2/4", "3/4"}
	projects, entries := make([]*stage.Project, 8), map[string]map[string]map[string]string{}
	declarations := make([]spec.Cluster, len(projects))
	var names []string
	var staging []func()
	for i := range projects {
		project, auth := w.projectWithCredentials()
		name, cloud := fmt.Sprint("old-", i), fmt.Sprint("cloud-", i)
		projects[i], names = project, append(names, name)
		entries[cloud] = map[string]map[string]string{"auth": {
			"auth_url": auth.IdentityEndpoint, "username": auth.Username, "password": auth.Password, "user_domain_name": auth.DomainName, "project_id": auth.TenantID,
		}}
		staging = append(staging, func() {
			b := project.As(name)
			b.Port(stage.PortSpec{Label: stage.TagLabel(name, "cluster="+name), Subnet: b.Subnet(stage.TagLabel(name, "cluster="+name), b.Network(stage.TagLabel(name, "cluster="+name)), "10.1.0.0/24")})
			project.As("orphan").FloatingIP(stage.Label{Description: "Floating IP for Kubernetes external service default/web from cluster gone"}, stage.Port{})
			declarations[i] = Declaration(&stage.Cluster{Name: name, Declared: spec.OpenStack{Provisioner: spec.Tags, Tags: []string{"cluster=" + name}}})
			declarations[i].Spec.OpenStack.Cloud = cloud
		})
	}
	stage.Together(staging...)
	// A declared cluster reaches the first project by another name, and shares a group with the one that goes.
	entries["alias"] = entries["cloud-0"]
	projects[0].As("people").SecurityGroup(stage.TagLabel("shared", "cluster=old-0", "cluster=heir"))
	heir := Declaration(&stage.Cluster{Name: "heir", Declared: spec.OpenStack{Provisioner: spec.Tags, Tags: []string{"cluster=heir"}}})
	heir.Spec.OpenStack.Cloud = "alias"
	clouds, err := yaml.Marshal(map[string]any{"clouds": entries})
	w.check(err)
	w.writeFile("clouds.yaml", clouds)
	want := make([]stage.State, len(projects))
	for i, p := range projects {
		want[i] = p.Without(p.Snapshot(), stage.Removal{Owners: names})
		w.check(p.Err())
	}
	w.Write(slices.Concat(declarations, []spec.Cluster{heir})...)
	w.Commit("Allow seven", Fleet("{gracePeriod: 0s, maxRemovals: 7}"))
	w.Remove(names...)

	whole := w.Run("plan").Expect(0, record.Held, names...)
	if diff := cmp.Diff(gist(whole), gist(w.runShards(four...)...)); diff != "" {
		t.Fatalf("over the cap, shards differ from one process (-one, +shards):\n%s", diff)
	}
	w.Commit("Approve", Fleet("{gracePeriod: 0s, maxRemovals: 7, approve: ["+whole.Cluster("old-0").Holds[0].Token+"]}"))
	alone := strings.ReplaceAll(strings.Join(gist(w.Run("plan").Expect(0, record.Deleting, names...)), "\n"), " deleting[", " deleted[")

	// A job of two shards has not ended when the one of four starts.
	results := w.runShards(append(four, "1/2")...)
	for _, r := range slices.DeleteFunc(slices.Clone(results), Result.lapsed) {
		r.Expect(0, "")
	}
	if diff := cmp.Diff(strings.Split(alone, "\n"), slices.Compact(gist(results...))); diff != "" {
		t.Errorf("shards report otherwise than one process (-one, +shards):\n%s", diff)
	}
	for i, p := range projects {
		if diff := cmp.Diff(want[i], p.Snapshot()); diff != "" {
			t.Errorf("project %d differs (-wrongly deleted, +left behind):\n%s", i, diff)
		}
	}
	tip := w.onReportsBranch("rev-parse", "", "")
	after := w.Run("apply").Expect(0, record.Declared, "heir")
	if len(after.Report.Clusters) != 1 || len(after.Report.Findings) != len(projects) || tip != w.onReportsBranch("rev-parse", "", "") {
		t.Errorf("one process finds that the shards left something off the record: %v", gist(after))
	}
}
