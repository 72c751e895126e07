package infer

import (
	"maps"
	"slices"
	"strings"

	"unmoor.dev/unmoor/spec"
)

// Lookalike is a source that would find something, without the cluster that it also needs.
type Lookalike struct {
	Source spec.Source
	Paths  []string
}

// Lookalikes goes by the files alone: makers' manifests, and what is in a folder called clusters.
func Lookalikes(files spec.Files) ([]Lookalike, error) {
	found, err := files.Try(spec.Source{Manifests: []string{"."}, Cluster: template(fields{cloudKey: "any", namespaceKey: "any"})})
	if err != nil {
		return nil, err
	}
	if len(found) > 0 {
		manifests := Lookalike{Source: spec.Source{Manifests: topFolders(found)}}
		for _, f := range found {
			manifests.Paths = append(manifests.Paths, f.Paths[0])
		}
		return []Lookalike{manifests}, nil
	}

	// A cluster's folder is the first one below clusters that has files of its own.
	byMatch, taken := map[string][]string{}, map[string]bool{}
	paths := slices.DeleteFunc(files.Paths(), isIncidental)
	for _, below := range []string{"{name}/", "{env}/{name}/"} {
		for _, name := range paths {
			above, rest, inside := strings.Cut("/"+name, "/clusters/")
			top := (above + "/clusters/")[1:]
			first, _, _ := strings.Cut(rest, "/")
			folder := name[:strings.LastIndex(name, "/")+1]
			if inside && strings.Count(rest, "/") == strings.Count(below, "/") && spec.ValidName(first) && !taken[folder] && !taken[top+first+"/"] {
				byMatch[top+below], taken[folder] = append(byMatch[top+below], folder), true
			}
		}
	}
	var all []Lookalike
	for _, match := range slices.Sorted(maps.Keys(byMatch)) {
		all = append(all, Lookalike{spec.Source{Match: match}, byMatch[match]})
	}
	return all, nil
}
