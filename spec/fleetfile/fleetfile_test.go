package fleetfile

import (
	"strings"
	"testing"

	"unmoor.dev/unmoor/spec"
)

func TestApprovingChangesNoOtherByte(t *testing.T) {
	for _, c := range [][2]string{
		{"kind: Fleet\n", "kind: Fleet\nspec:\n  approve:\n    - new\n"},
		{"kind: Cluster\nspec: {}\n---\nkind: Fleet\n", "kind: Cluster\nspec: {}\n---\nkind: Fleet\nspec:\n  approve:\n    - new\n"},
		{"kind: Fleet", "kind: Fleet\nspec:\n  approve:\n    - new"},
		{"# é\n---\nkind: Fleet\n...\n", "# é\n---\nkind: Fleet\nspec:\n  approve:\n    - new\n...\n"},
		{"spec: # soon\nkind: Fleet\n", "spec: # soon\n  approve:\n    - new\nkind: Fleet\n"},
		{"spec: null # x\n", "spec: {\"approve\": [\"new\"]} # x\n"},
		{"spec: {}\n", "spec: {\"approve\": [\"new\"]}\n"},
		{"spec: {suspend: true}\n", "spec: {\"approve\": [\"new\"],suspend: true}\n"},
		{"spec: {approve: , suspend: true}\n", "spec: {approve: [\"new\"] , suspend: true}\n"},
		{"spec:\n    # why\n    suspend:   true\n", "spec:\n    approve:\n      - new\n    # why\n    suspend:   true\n"},
		{"spec:\n  approve:\n  timeout: 1m\n", "spec:\n  approve:\n    - new\n  timeout: 1m\n"},
		{"spec:\n  approve: ~\n", "spec:\n  approve: [\"new\"]\n"},
		{"spec:\n  approve: []   # tokens\n", "spec:\n  approve: [\"new\"]   # tokens\n"},
		{"spec: {paths: [é], approve: [old, 'a', \"old\",]}\n", "spec: {paths: [é], approve: ['a', \"new\",]}\n"},
		{"spec:\n  approve: [\n    a, # x, y\n    old # z\n  ]\n", "spec:\n  approve: [\n    a, # x, y\n    \"new\" # z\n  ]\n"},
		{"spec:\n  approve:\n  - old\n  - a # why\n  - 'old' # note\n\n  # end\n", "spec:\n  approve:\n  - a # why\n  # note\n  - new\n\n  # end\n"},
		{"spec:\n  approve:\n    -   old", "spec:\n  approve:\n    - new"},
		{"\uFEFFspec: {approve: [old]}\n", "\uFEFFspec: {approve: [\"new\"]}\n"},
		{`{"kind":"Fleet"}`, `{"spec": {"approve": ["new"]},"kind":"Fleet"}`},
		{"{\n\t\"spec\": {\n\t\t\"approve\": [\n\t\t\t\"old\",\n\t\t\t\"a\"\n\t\t]\n\t}\n}\n", "{\n\t\"spec\": {\n\t\t\"approve\": [\n\t\t\t\"a\", \"new\"\n\t\t]\n\t}\n}\n"},
	} {
		for _, newline := range []string{"\n", "\r\n"} {
			if !strings.Contains(c[0], "\n") {
				newline = "\n"
			}
			in, want := strings.ReplaceAll(c[0], "\n", newline), strings.ReplaceAll(c[1], "\n", newline)
			if got, err := Approve([]byte(in), []string{"new"}, []string{"old"}); err != nil || string(got) != want {
				t.Errorf("%q:\n got %q, %v\nwant %q", in, got, err, want)
			}
		}
	}
}

func TestAnEditThatWouldChangeMoreIsRefused(t *testing.T) {
	for _, in := range []string{
		"spec:\n  approve: &list [a]\n  drift: {ignore: *list}\n",
		"spec:\n  drift: {ignore: &list [a]}\n  approve: *list\n",
		"spec:\n  approve: a\n",
		"\xff\xfes\x00",
		"",
	} {
		if got, err := Approve([]byte(in), []string{"new"}, nil); err == nil {
			t.Errorf("%q became %q", in, got)
		}
	}
}

func TestAddingASourceChangesNoOtherByte(t *testing.T) {
	source := spec.Source{Match: "{name}/", Cluster: spec.Template{"spec": map[string]any{"context": "010"}}}
	const flow = `{"match":"{name}/","cluster":{"spec":{"context":"010"}}}`
	for in, want := range map[string]string{
		"spec:\n  suspend: true # why\n":                         "spec:\n  sources:\n    - match: '{name}/'\n      cluster:\n        spec:\n          context: \"010\"\n  suspend: true # why\n",
		"spec:\n  sources:\n  # ours\n  - manifests:\n    - a\n": "spec:\n  sources:\n  - match: '{name}/'\n    cluster:\n      spec:\n        context: \"010\"\n  # ours\n  - manifests:\n    - a\n",
		"spec: {sources: [{manifests: [a]}]}":                    "spec: {sources: [" + flow + ", {manifests: [a]}]}",
		`{"spec": {}}`:                                           `{"spec": {"sources": [` + flow + `]}}`,
	} {
		if got, err := AddSource([]byte(in), source); err != nil || string(got) != want {
			t.Errorf("%q:\n got %q, %v\nwant %q", in, got, err, want)
		}
	}
}
