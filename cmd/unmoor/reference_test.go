package main

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/spec"
)

// referenceTable maps the first cell of each row of the table with that heading to another of its cells.
func referenceTable(t *testing.T, heading string, column int) map[string]string {
	t.Helper()
	page, err := os.ReadFile("../../docs/reference.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "\n| "+heading+" |")
	table, _, _ = strings.Cut(table, "\n\n")
	rows := map[string]string{}
	for _, row := range strings.Split(table, "\n")[2:] {
		cells := strings.Split(strings.NewReplacer("`", "", `\|`, "|").Replace(strings.Trim(row, "| ")), " | ")
		rows[cells[0]] = cells[column]
	}
	return rows
}

func TestEachCommandHasAnExampleAndIsInTheReference(t *testing.T) {
	want := map[string]string{}
	for _, cmd := range new(app).root().Commands() {
		want["unmoor "+cmd.Use] = "unmoor " + cmd.Use
		if !strings.Contains(cmd.Example, "unmoor "+cmd.Name()) {
			t.Errorf("%s has no example", cmd.Name())
		}
	}
	if diff := cmp.Diff(want, referenceTable(t, "Command", 0)); diff != "" {
		t.Errorf("docs/reference.md (-lacks, +has too):\n%s", diff)
	}
}

func TestTheReferenceHasEachFlagWithItsCommands(t *testing.T) {
	root, want := new(app).root(), map[string]string{}
	root.PersistentFlags().VisitAll(func(f *pflag.Flag) { want["--"+f.Name] = "all" })
	for _, cmd := range root.Commands() {
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			want["--"+f.Name] = strings.TrimPrefix(want["--"+f.Name]+", "+cmd.Name(), ", ")
		})
	}
	if diff := cmp.Diff(want, referenceTable(t, "Flag", 1)); diff != "" {
		t.Errorf("docs/reference.md (-lacks, +has too):\n%s", diff)
	}
}

func TestTheReferenceHasEachFieldOfTheJSON(t *testing.T) {
	want := map[string]string{}
	for _, object := range []any{
		record.Report{}, record.ClusterReport{}, record.Hold{}, record.Entry{}, record.Finding{}, record.Removal{}, record.Request{}, record.Approval{}, spec.Commit{},
		record.Remnant{}, record.Synced{}, record.Explanation{}, record.LiveResource{}, record.Owner{}, record.User{},
		reports.Checkup{}, reports.Check{}, reports.Changes{}, reports.FileChange{}, reports.Validation{}, reports.DeclaredCluster{}, spec.Error{},
	} {
		var names []string
		for _, field := range reflect.VisibleFields(reflect.TypeOf(object)) {
			name, _, optional := strings.Cut(field.Tag.Get("json"), ",omit")
			if optional {
				name = "(" + name + ")"
			}
			names = append(names, name)
		}
		want[reflect.TypeOf(object).Name()] = strings.Join(slices.DeleteFunc(names, func(name string) bool { return name == "" || name == "-" }), ", ")
	}
	if diff := cmp.Diff(want, referenceTable(t, "Object", 2)); diff != "" {
		t.Errorf("docs/reference.md (-lacks, +has too):\n%s", diff)
	}
}
