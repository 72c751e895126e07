package spec_test

import (
	"bytes"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"unmoor.dev/unmoor/spec"
)

// TestTheManualsRecipes runs each recipe on the files that the page lists with it.
func TestTheManualsRecipes(t *testing.T) {
	page, err := os.ReadFile("../docs/sources.md")
	same(t, nil, err)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(spec.Schema()))
	same(t, nil, err)
	compiler := jsonschema.NewCompiler()
	same(t, nil, compiler.AddResource("unmoor.json", document))
	schema := compiler.MustCompile("unmoor.json")

	parse(t, regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(string(page))[1])
	recipes := regexp.MustCompile("(?s)### (.*?)\n.*?```text\n(.*?)```\n\n```yaml\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	same(t, strings.Count(string(page), "\n### "), len(recipes))
	for _, recipe := range recipes {
		t.Run(recipe[1], func(t *testing.T) {
			files := edit{"unmoor.yaml": fleetHead + "spec:\n  sources:\n  " + strings.ReplaceAll(recipe[3], "\n", "\n  ")}
			var fleet any
			same(t, nil, yaml.Unmarshal([]byte(files["unmoor.yaml"]), &fleet))
			same(t, nil, schema.Validate(fleet))

			declaring := map[string]string{}
			for _, line := range regexp.MustCompile(`(?m)^(\S+) *(?:declares (\S+))? *(.*)$`).FindAllStringSubmatch(recipe[2], -1) {
				files[line[1]] = line[3] + "\n# " + line[1]
				if line[2] != "" {
					declaring[line[2]] = line[1]
				}
			}
			h, err := replay(t, files).History()
			if err != nil {
				t.Fatal(err)
			}
			same(t, len(declaring), len(h.Declared))
			for name, file := range declaring {
				if got := verdict(replay(t, files, edit{file: gone})); !strings.HasPrefix(got+" ", name+" delete ") {
					t.Errorf("without %s: got %q", file, got)
				}
			}
		})
	}
}
