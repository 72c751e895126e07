package review

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"sigs.k8s.io/yaml"

	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/spec"
)

// edit is a declaration that a request adds, changes or takes away.
type edit struct {
	name     string
	old, now string // as YAML; empty where there is none
}

// edits compares what two histories declare, so a file that only moves or is reformatted is no edit.
func edits(base, merged *spec.History) []edit {
	if merged == nil {
		return nil
	}
	var all []edit
	old := map[string]spec.Cluster{}
	if base == nil {
		all = append(all, edit{name: spec.FleetFile, now: asYAML(merged.Fleet)})
	} else {
		if was, is := asYAML(base.Fleet), asYAML(merged.Fleet); was != is {
			all = append(all, edit{spec.FleetFile, was, is})
		}
		for _, d := range base.Declared {
			old[d.Name()] = d.Cluster
		}
	}
	for _, d := range merged.Declared {
		was, known := old[d.Name()]
		delete(old, d.Name())
		if !known {
			all = append(all, edit{name: d.Name(), now: asYAML(d.Cluster)})
		} else if !reflect.DeepEqual(was, d.Cluster) {
			all = append(all, edit{d.Name(), asYAML(was), asYAML(d.Cluster)})
		}
	}
	for name, was := range old {
		all = append(all, edit{name: name, old: asYAML(was)})
	}
	all = slices.DeleteFunc(all, func(e edit) bool { return e.old == e.now })
	slices.SortStableFunc(all, func(a, b edit) int { return strings.Compare(a.name, b.name) })
	return all
}

// asYAML spells out the defaults too, so that going back to one shows what it is.
func asYAML[T spec.Fleet | spec.Cluster](declaration T) string {
	out, _ := yaml.Marshal(declaration) // both hold only plain data
	return string(out)
}

// diff shows the changed lines among their neighbours. go-cmp would vary its
// output from build to build on purpose, and each variation would edit the comment.
func (e edit) diff() string {
	const around, most = 3, 80
	signs := map[udiff.OpKind]string{udiff.Delete: "- ", udiff.Insert: "+ ", udiff.Equal: "  "}
	unified, _ := udiff.ToUnifiedDiff("", "", e.old, udiff.Lines(e.old, e.now), around) // the edits fit the text
	var lines []string
	end := 0
	for _, hunk := range unified.Hunks {
		if hunk.FromLine > 1 {
			lines = append(lines, "  …")
		}
		end = hunk.FromLine - 1
		for _, line := range hunk.Lines {
			lines = append(lines, signs[line.Kind]+reports.Clip(strings.TrimSuffix(line.Content, "\n"), 160))
			if line.Kind != udiff.Insert {
				end++
			}
		}
	}
	if end < strings.Count(e.old, "\n") {
		lines = append(lines, "  …")
	}
	if len(lines) > most {
		lines = append(lines[:most], fmt.Sprintf("  … and %d more lines", len(lines)-most))
	}
	return code(e.name) + "\n\n" + reports.Fenced("diff", strings.Join(lines, "\n"))
}
