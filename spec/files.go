package spec

import (
	"maps"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// Files is the last commit that a Fold took, for trying sources on it.
type Files struct{ tree *tree }

// Files is good until the Fold takes another commit.
func (f *Fold) Files() Files { return Files{f.tree} }

// Paths lists the plain files, in order.
func (f Files) Paths() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.tree.Entries)), func(name string) bool { return f.tree.Entries[name].Special != "" })
}

// Found is a cluster that a source finds, and the paths that declare it.
type Found struct {
	Cluster Cluster
	Paths   []string
}

// Try returns what a source alone would declare, by name. A name that it would declare twice is there twice.
func (f Files) Try(s Source) ([]Found, error) {
	if _, err := compilePattern(s.Match); err != nil && s.Match != "" {
		return nil, err
	}
	t := f.tree
	probe := newFinder(t.Library, t.selection.dir, []Source{s})
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(t.Entries)), maps.Keys(t.Folders)) {
		if _, err := probe.index(name, t.entry(name), false); err != nil {
			return nil, err
		}
	}
	var all []Found
	for _, name := range slices.Sorted(maps.Keys(probe.byName)) {
		places, _ := probe.declare(name)
		for _, p := range places {
			all = append(all, Found{p.cluster.Value, p.paths})
		}
	}
	return all, nil
}

// Fields returns the plain text in a file, by the field that a template would name.
// It has none for a file that cannot be parsed, or is not worth it.
func (f Files) Fields(name string, worth func(text []byte) bool) (map[string]string, error) {
	data, err := f.tree.Library.data(name, f.tree.Entries[name])
	if err != nil || !worth(data) {
		return nil, err
	}
	fields := map[string]string{}
	var collect func(at string, n *yaml.Node)
	collect = func(at string, n *yaml.Node) {
		if text, literal := literalText(n); literal && placeholder.MatchString("{"+at+"}") {
			fields[at] = text
		}
		for _, p := range pairs(n) {
			collect(at+"."+p.key.Value, p.value)
		}
		for i := 0; n.Kind == yaml.SequenceNode && i < len(n.Content); i++ {
			collect(at+"["+strconv.Itoa(i)+"]", dealias(n.Content[i]))
		}
	}
	if eachForeignDocument(data, func(root *yaml.Node) { collect("", root) }) != nil {
		clear(fields)
	}
	return fields, nil
}
