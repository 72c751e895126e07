package reports_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/reports/internal/sample"
	"unmoor.dev/unmoor/spec"
)

func TestTextFitsTheTerminalAndCutsNoWord(t *testing.T) {
	report := reportOf(sample.Update(sample.Now).Removals...)
	report.Findings = sample.Findings(sample.Now)
	long := &report.Clusters[0].Removals[0].Resources[5]
	long.Name = "kube_service_" + strings.Repeat("long_", 9)
	long.Why = "is a Service's load balancer beside " + long.Name + ", which " + strings.Repeat("goes on and ", 12) + "ends"
	t.Setenv("COLUMNS", "1000")
	want := strings.Fields(written(t, report, reports.Text, false))
	for _, columns := range []int{60, 80, 120} {
		t.Setenv("COLUMNS", fmt.Sprint(columns))
		got := written(t, report, reports.Text, false)
		for line := range strings.SplitSeq(got, "\n") {
			if utf8.RuneCountInString(line) > columns {
				t.Errorf("wider than %d columns: %q", columns, line)
			}
		}
		if diff := cmp.Diff(want, strings.Fields(got)); diff != "" {
			t.Errorf("at %d columns the words differ:\n%s", columns, diff)
		}
	}
}

func TestOnlyMinorPartsThatShareTheirParentsFateAreFolded(t *testing.T) {
	stack := inventory.Ref{Kind: inventory.Stack, ID: "stack"}
	part := func(kind inventory.Kind, id string, outcome record.Outcome) record.Entry {
		return record.Entry{Ref: inventory.Ref{Kind: kind, ID: id}, With: stack, Action: record.ActionDelete, Outcome: outcome, Why: "is listed"}
	}
	t.Setenv("COLUMNS", "")
	got := written(t, reportOf(record.Removal{State: record.Failed, Resources: []record.Entry{
		part(inventory.Port, "p1", record.OutcomeDeleted), part(inventory.Port, "p2", record.OutcomeDeleted), part(inventory.Port, "p3", record.OutcomeFailed),
		part(inventory.Volume, "v", record.OutcomeDeleted), {Ref: stack, Action: record.ActionDelete, Outcome: record.OutcomeDeleted, Why: "is declared"},
	}}), reports.Text, false)
	const want = `
  1 port failed
    p3     is listed
  1 stack deleted
    stack  is declared; with 2 ports
  1 volume deleted
    v      is listed
  In all: 1 failed, 4 deleted
`
	if !strings.Contains(got, want) {
		t.Errorf("got:\n%s", got)
	}
}

func TestAPlanSaysFirstThatItWillFail(t *testing.T) {
	r := sample.Waiting("a", 0, sample.Now)
	r.Resources[17].Outcome, r.Resources[17].Detail = record.OutcomeUnfinished, "it is locked: unlock it"
	t.Setenv("COLUMNS", "")
	got := written(t, reportOf(r), reports.Text, false)
	for _, want := range []string{"WAITING a\n  As things stand it will fail: 1 server cannot be deleted.\n", "\n\n  1 server unfinished\n"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}

func TestAnUndeclaredClusterIsOneFindingUnlessItsPartsConflict(t *testing.T) {
	found := func(name string, body spec.ClusterSpec) record.Finding {
		return record.Finding{Type: record.Undeclared, Name: name, Adopt: &spec.Cluster{Metadata: spec.Metadata{Name: name}, Spec: body}}
	}
	cloud := func(maker spec.Provisioner, id string) record.Finding {
		return found(id, spec.ClusterSpec{OpenStack: &spec.OpenStack{Provisioner: maker, ID: id}})
	}
	managed := func(context, name string) record.Finding {
		return found(name, spec.ClusterSpec{Hub: &spec.Hub{Context: context, ManagedCluster: name}})
	}
	capi := func(namespace, name string) record.Finding {
		return found(name, spec.ClusterSpec{Hub: &spec.Hub{CAPI: &spec.CAPI{Namespace: namespace, Name: name}}})
	}
	for name, c := range map[string]struct {
		findings []record.Finding
		want     string
	}{
		"a cloud and a hub":        {[]record.Finding{cloud(spec.Kops, "a"), cloud(spec.Kops, "b"), managed("", "a")}, "a: cloud ocm; b: cloud"},
		"Cluster API":              {[]record.Finding{capi("ns", "a"), managed("", "a"), cloud(spec.CAPO, "ns-a")}, "a: cloud ocm capi"},
		"a marker that two fit":    {[]record.Finding{capi("x-y", "z"), capi("x", "y-z"), cloud(spec.CAPO, "x-y-z")}, "z: capi; y-z: capi; x-y-z: cloud"},
		"namesakes in two clouds":  {[]record.Finding{cloud(spec.Kops, "a"), cloud(spec.Kops, "a"), managed("", "a")}, "a: cloud; a: cloud; a: ocm"},
		"namesakes on two hubs":    {[]record.Finding{managed("east", "a"), capi("ns", "a")}, "a: ocm; a: capi"},
		"namesakes in one cluster": {[]record.Finding{capi("x", "a"), capi("y", "a")}, "a: capi; a: capi"},
	} {
		for i := range c.findings {
			c.findings[i].Token = fmt.Sprint("drift-", i)
		}
		var got []string
		tokens := 0
		for _, d := range reports.GroupFindings(c.findings) {
			text, body := d.Adopt.Metadata.Name+":", d.Adopt.Spec
			if body.OpenStack != nil {
				text += " cloud"
			}
			if body.Hub != nil && body.Hub.ManagedCluster != "" {
				text += " ocm"
			}
			if body.Hub != nil && body.Hub.CAPI != nil {
				text += " capi"
			}
			got, tokens = append(got, text), tokens+len(d.Tokens())
		}
		if strings.Join(got, "; ") != c.want || tokens != len(c.findings) {
			t.Errorf("%s: got %q with %d tokens, want %q", name, got, tokens, c.want)
		}
	}
}
