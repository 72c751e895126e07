package reports_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/reports/internal/sample"
	"unmoor.dev/unmoor/spec"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func reportOf(removals ...record.Removal) *record.Report {
	report := &record.Report{Fleet: "east", Commit: sample.Commit("Tip", sample.Now), Time: sample.Now, Applied: true}
	for _, r := range removals {
		report.Clusters = append(report.Clusters, record.ClusterReport{
			Name: r.Cluster, State: r.State, Summary: r.Summary, Holds: r.Holds, Resources: r.Resources, Removals: []record.Removal{r},
		})
	}
	return report
}

// brief keeps a few resources of different kinds, so that a golden file can be read.
func brief(r record.Removal) record.Removal {
	n := len(r.Resources)
	r.Resources = []record.Entry{r.Resources[0], r.Resources[5], r.Resources[6], r.Resources[7], r.Resources[8], r.Resources[17], r.Resources[n-6], r.Resources[n-2]}
	return r
}

func busyReport() *record.Report {
	node := brief(sample.Waiting("edge.example", 0, sample.Now.Add(-10*time.Minute)))
	node.Node, node.Resources = &spec.Node{Name: "control-plane-1", Role: spec.ControlPlane}, node.Resources[5:6]
	report := reportOf(
		brief(sample.Deleted("a.example", 0, sample.Now.Add(-61*time.Minute))), node,
		brief(sample.Blocked("y.example", sample.Now.Add(-61*time.Minute))), brief(sample.Held("z.example", sample.Now)),
	)
	report.Clusters = append(report.Clusters,
		record.ClusterReport{Name: "quiet.example", State: record.Declared},
		record.ClusterReport{Name: "grown.example", State: record.Declared, Notes: []string{"node gw-2 has come up"}})
	report.Findings, report.Problems = sample.Findings(sample.Now), []string{"cloud west: listing servers: 503"}
	return report
}

func hostileReport() *record.Report {
	report := reportOf(sample.HostileRemoval())
	report.Fleet, report.Problems, report.Clusters[0].Notes = sample.Hostile, []string{sample.Hostile}, []string{sample.Hostile}
	report.Findings = []record.Finding{sample.HostileFinding()}
	return report
}

func written(t *testing.T, report *record.Report, format reports.Format, color bool) string {
	t.Helper()
	var out strings.Builder
	if err := reports.Write(&out, report, format, color); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestReportsReadAsTheGoldenFiles(t *testing.T) {
	plan := reportOf(brief(sample.Waiting("a.example", 0, sample.Now.Add(-2*time.Hour))))
	plan.Applied, plan.Clusters[0].Removals[0].State, plan.Clusters[0].Removals[0].Summary = false, record.Deleting, "The next apply deletes it."
	suspended := reportOf()
	suspended.Suspended = true
	t.Setenv("COLUMNS", "80")
	narrow := written(t, busyReport(), reports.Text, false)
	t.Setenv("COLUMNS", "")
	for name, got := range map[string]string{
		"busy-80.txt":   narrow,
		"busy.txt":      written(t, busyReport(), reports.Text, false),
		"busy.md":       written(t, busyReport(), reports.Markdown, false),
		"plan.txt":      written(t, plan, reports.Text, false),
		"suspended.txt": written(t, suspended, reports.Text, false),
	} {
		if *update {
			if err := os.WriteFile("testdata/"+name, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile("testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(string(want), got); diff != "" {
			t.Errorf("%s (-want +got; -update rewrites it):\n%s", name, diff)
		}
	}
}

var sgr = regexp.MustCompile("\x1b\\[\\d+m")

func TestColourAddsNothingButColour(t *testing.T) {
	t.Setenv("COLUMNS", "80")
	coloured, plain := written(t, busyReport(), reports.Text, true), written(t, busyReport(), reports.Text, false)
	if coloured == plain {
		t.Error("no colour")
	}
	if diff := cmp.Diff(plain, sgr.ReplaceAllString(coloured, "")); diff != "" {
		t.Error(diff)
	}
}

func TestNoFormatLetsANameControlTheTerminal(t *testing.T) {
	for _, format := range []reports.Format{reports.Text, reports.Markdown, reports.JSON} {
		out := written(t, hostileReport(), format, false)
		if i := strings.IndexFunc(out, func(r rune) bool { return r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Cf, r)) }); i >= 0 {
			t.Errorf("%s holds %q", format, out[i:i+3])
		}
		if strings.Contains(out, "\n/close") {
			t.Errorf("%s lets a name start a line", format)
		}
	}
}

func TestJSONKeepsTheContractAndEveryName(t *testing.T) {
	var empty map[string]json.RawMessage
	out := written(t, &record.Report{Clusters: []record.ClusterReport{{Name: "a"}}}, reports.JSON, false)
	if err := json.Unmarshal([]byte(out), &empty); err != nil || strings.Contains(out, "null") || string(empty["findings"]) != "[]" {
		t.Errorf("empty lists must be []: %v\n%s", err, out)
	}
	type resource struct{ Kind, ID, Name, Action, Why, Outcome string }
	var got struct {
		Clusters []struct {
			Name, State string
			Holds       []struct{ Reason, Token string }
			Resources   []resource
		}
		Findings []struct{ Kind, ID, Reason, Token string }
	}
	report := hostileReport()
	if err := json.Unmarshal([]byte(written(t, report, reports.JSON, true)), &got); err != nil {
		t.Fatal(err)
	}
	c, f, first := got.Clusters[0], got.Findings[0], report.Clusters[0].Resources[0]
	const h = sample.Hostile
	if diff := cmp.Diff([]string{h, "held", h, h, "network", h + "id", h, h}, []string{c.Name, c.State, c.Holds[0].Reason, c.Holds[0].Token, f.Kind, f.ID, f.Reason, f.Token}); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(resource{"add-on", first.ID, first.Name, "delete", h, "deleted"}, c.Resources[0]); diff != "" {
		t.Error(diff)
	}
}

func TestAnUnknownFormatIsRefused(t *testing.T) {
	if err := reports.Write(io.Discard, reportOf(), "yaml", false); err == nil || !strings.Contains(err.Error(), "text, json or markdown") {
		t.Errorf("got %v", err)
	}
}

// parse returns the kinds of node that a forge would see, and the text outside code.
func parse(markdown string) (kinds []string, prose string) {
	source := []byte(markdown)
	var outside bytes.Buffer
	_ = ast.Walk(goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(text.NewReader(source)), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		switch n := n.(type) {
		case *ast.CodeSpan:
			return ast.WalkSkipChildren, nil
		case *ast.Text:
			outside.Write(n.Value(source))
		default:
			if entering {
				kinds = append(kinds, n.Kind().String())
			}
		}
		return ast.WalkContinue, nil
	})
	return kinds, outside.String()
}

func TestHostileNamesLeaveTheMarkdownsShapeAlone(t *testing.T) {
	kinds, prose := parse(written(t, hostileReport(), reports.Markdown, false))
	for _, kind := range []string{"RawHTML", "HTMLBlock", "Link", "AutoLink", "Image"} {
		if slices.Contains(kinds, kind) {
			t.Errorf("a name became %s", kind)
		}
	}
	if strings.ContainsAny(prose, "@#<`*|") {
		t.Errorf("active text outside code: %s", prose)
	}
}

func TestEscapedTextStaysTextInACellAndOnALineOfItsOwn(t *testing.T) {
	pieces := []string{"a", "1", " ", ".", ")", "(", "`", "``", "|", `\`, "\n", "*", "_", "~", "@", "#", "/", "-", ">", "<b>", "[", "]", ":", "!", "&amp;", "www.", "http://", "GH-", "=", "+", `"`}
	rapid.Check(t, func(t *rapid.T) {
		name := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 8).Draw(t, "pieces"), "") + " z"
		shape := func(s string) string { return s + "\n\n" + reports.Header("x", "y") + reports.Row(s, "**last**") }
		want, _ := parse(shape("z"))
		for _, escaped := range []string{reports.Code(name), reports.Prose(name)} {
			got, prose := parse(shape(escaped))
			if !slices.Equal(want, got) || strings.ContainsAny(prose, "@#/`") || strings.Contains(prose, "GH-1") {
				t.Fatalf("%q gave %q: %v, with %q outside code", name, escaped, got, prose)
			}
		}
	})
}

func TestProseKeepsOrdinaryWords(t *testing.T) {
	got := reports.Prose("on the cluster's subnet (10.0.0.0/24), tagged a=b; ask @ops.")
	if want := "on the cluster's subnet (`10.0.0.0/24`), tagged `a=b`; ask `@ops`."; got != want {
		t.Errorf("got %s", got)
	}
}

func TestApprovalLinesGiveBackTheExactTokens(t *testing.T) {
	tokens := []string{"protected-1a2b", "12e45678", "00000010", "no", "2026-01-01"}
	holds := []record.Hold{{Reason: "no token lifts this"}, {Token: tokens[0]}}
	for _, token := range tokens {
		holds = append(holds, record.Hold{Token: token})
	}
	var got struct{ Spec struct{ Approve []string } }
	if err := yaml.UnmarshalStrict([]byte(reports.ApproveLines(reports.Tokens(holds)...)), &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(tokens, got.Spec.Approve); diff != "" {
		t.Error(diff)
	}
}

func TestAShellGivesTheApproveCommandTheExactTokens(t *testing.T) {
	tokens := []string{"protected-1a2b", "it's; echo no", "$HOME `echo no`"}
	out, err := exec.Command("sh", "-c", `unmoor() { printf '%s\n' "$@"; }; `+reports.ApproveCommand(tokens...)).Output()
	if want := "approve\n" + strings.Join(tokens, "\n") + "\n"; err != nil || string(out) != want {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestOnlyWebAddressesBecomeLinks(t *testing.T) {
	for address, want := range map[string]string{
		"javascript:alert(1)":                 "",
		"//forge.example/x":                   "",
		"https://bot:secret@forge.example/1":  "https://forge.example/1",
		"https://forge.example/1?a=) <b>|[x]": "https://forge.example/1?a=%29%20%3Cb%3E%7C[x]",
	} {
		if got := reports.WebAddress(address); got != want {
			t.Errorf("%s gave %q, want %q", address, got, want)
		}
	}
}
