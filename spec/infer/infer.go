// Package infer proposes sources: those that explain some live clusters, for
// `unmoor import`, and those that a repository's layout suggests. It does no I/O.
package infer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/spec"
)

// Proposal is a source, and the evidence for it.
type Proposal struct {
	Source spec.Source
	// Found is all that it declares.
	Found []spec.Found
	// Live has, for those of Found that run, the name under which each was given.
	Live map[string]string
	// Unclear is the paths that it excludes because each could stand for several live clusters.
	Unclear []string

	// common is the fields of its template.
	common fields
	// likely ranks the pattern's own words: see likelihood.
	likely int
	// loose counts the words in its names that no path accounts for.
	loose int
}

// Sources returns sources that declare as many of the live clusters as the files
// explain, each with onRemove: hold. None declares a name that is taken, and no file declares a cluster for two of them.
func Sources(files spec.Files, live []spec.Cluster, takenNames []string) ([]Proposal, error) {
	var chosen []Proposal
	taken := spoken{names: slices.Clone(takenNames)}
	for len(live) > 0 {
		all, err := proposals(files, live, taken)
		if err != nil || len(all) == 0 {
			return chosen, err
		}
		best := slices.MinFunc(all, bestFirst)
		if paths := best.contested(all); len(paths) > 0 {
			taken.unclear = append(taken.unclear, paths...)
			continue
		}
		chosen = append(chosen, best)
		explained := slices.Collect(maps.Values(best.Live))
		live = slices.DeleteFunc(slices.Clone(live), func(c spec.Cluster) bool { return slices.Contains(explained, c.Metadata.Name) })
		for _, found := range best.Found {
			taken.names, taken.paths = append(taken.names, found.Cluster.Metadata.Name), append(taken.paths, found.Paths...)
		}
	}
	return chosen, nil
}

// spoken is the names and the paths that already stand for a cluster.
type spoken struct {
	names, paths []string
	// unclear is the paths that could stand for several.
	unclear []string
}

func (s spoken) has(f spec.Found) bool {
	return slices.Contains(s.names, f.Cluster.Metadata.Name) || overlap(f.Paths, s.paths)
}

func overlap(some, others []string) bool {
	return slices.ContainsFunc(some, func(path string) bool {
		return slices.ContainsFunc(others, func(other string) bool { return covers(path, other) || covers(other, path) })
	})
}

// covers reports whether a path is the other, or a folder that holds it.
func covers(path, other string) bool {
	return path == other || strings.HasSuffix(path, "/") && strings.HasPrefix(other, path)
}

// contested returns the paths that a proposal with as much evidence gives to another live cluster.
func (p *Proposal) contested(all []Proposal) []string {
	meant := map[string]string{}
	for _, found := range p.Found {
		for _, path := range found.Paths {
			meant[path] = p.Live[found.Cluster.Metadata.Name]
		}
	}
	var paths []string
	for _, rival := range all {
		if byEvidence(*p, rival) != 0 {
			continue
		}
		for _, found := range rival.Found {
			theirs := rival.Live[found.Cluster.Metadata.Name]
			paths = append(paths, lists.Where(found.Paths, func(path string) bool { return theirs != "" && meant[path] != "" && meant[path] != theirs })...)
		}
	}
	return paths
}

func byEvidence(a, b Proposal) int {
	return cmp.Or(len(b.Live)-len(a.Live), b.likely-a.likely, a.loose-b.loose)
}

func bestFirst(a, b Proposal) int {
	return cmp.Or(byEvidence(a, b), len(a.Found)-len(b.Found), len(a.Source.Overrides)-len(b.Source.Overrides),
		strings.Count(a.Source.Match, "/")-strings.Count(b.Source.Match, "/"), cmp.Compare(a.Source.Match, b.Source.Match))
}

func proposals(files spec.Files, live []spec.Cluster, taken spoken) ([]Proposal, error) {
	byField, err := fieldLayouts(files, live)
	if err != nil {
		return nil, err
	}
	candidates, err := manifestCandidates(files, live)
	if err != nil {
		return nil, err
	}
	for _, l := range widest(slices.Concat(pathLayouts(files.Paths(), live), byField)) {
		candidates = append(candidates, l.candidate())
	}
	var all []Proposal
	for _, p := range candidates {
		if err := p.complete(files, live, taken); err != nil {
			return nil, err
		}
		// One name in a path that speaks of no cluster is as likely chance.
		if len(p.Live) > 0 && (p.likely > 0 || len(p.Live) > 1 && len(p.Found) < 2*len(p.Live)) {
			all = append(all, p)
		}
	}
	return all, nil
}

// manifestCandidates has a source for the top folders in which live clusters have manifests.
func manifestCandidates(files spec.Files, live []spec.Cluster) ([]Proposal, error) {
	var all []Proposal
	for _, keys := range [][]string{placeKeys, append([]string{namespaceKey}, placeKeys...)} {
		common := commonest(live, keys)
		source := spec.Source{Manifests: []string{"."}, Cluster: template(common)}
		found, err := files.Try(source)
		if err != nil {
			return nil, err
		}
		source.Manifests = topFolders(slices.DeleteFunc(found, func(f spec.Found) bool { return partner(live, f.Cluster) < 0 }))
		if len(source.Manifests) > 0 {
			all = append(all, Proposal{Source: source, common: common, likely: certain})
		}
	}
	return all, nil
}

func topFolders(found []spec.Found) []string {
	var folders []string
	for _, f := range found {
		for _, name := range f.Paths {
			top, _, nested := strings.Cut(name, "/")
			if !nested {
				return []string{"."}
			}
			folders = append(folders, top)
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// complete tries the source, keeps it off the names that are taken or unclear, and gives each
// live cluster an override for what the source gets wrong.
func (p *Proposal) complete(files spec.Files, live []spec.Cluster, taken spoken) error {
	found, err := files.Try(p.Source)
	if err != nil {
		return err
	}
	p.Live = map[string]string{}
	unexplained, excluded := slices.Clone(live), 0
	for i, f := range found {
		name := f.Cluster.Metadata.Name
		if i > 0 && found[i-1].Cluster.Metadata.Name == name {
			p.Live = nil
			return nil
		}
		at, sure := p.meant(f.Cluster, unexplained)
		sure = sure && !overlap(f.Paths, taken.unclear)
		if !sure && !taken.has(f) {
			p.Unclear = append(p.Unclear, f.Paths...)
		}
		if !sure || taken.has(f) {
			excluded++
			for _, path := range f.Paths {
				p.Source.Exclude = append(p.Source.Exclude, "/"+strings.TrimSuffix(path, "/"))
			}
			continue
		}
		if at < 0 {
			continue
		}
		p.Live[name] = unexplained[at].Metadata.Name
		if override := difference(f.Cluster, unexplained[at]); len(override) > 0 {
			if p.Source.Overrides == nil {
				p.Source.Overrides = map[string]spec.Override{}
			}
			p.Source.Overrides[name] = nest(override)
		}
		unexplained = slices.Delete(unexplained, at, at+1)
	}
	p.Found, err = files.Try(p.Source)
	if len(p.Found) != len(found)-excluded {
		p.Live = nil // an override or an exclusion did more than was meant
	}
	return err
}

// meant returns the index of the live cluster that a file stands for, or -1. Among namesakes,
// only the file and its path may choose: the rest of the template is a guess, made from those very clusters.
func (p *Proposal) meant(found spec.Cluster, live []spec.Cluster) (at int, sure bool) {
	at = partner(live, found)
	if at < 0 && p.Source.Match != "" {
		at = slices.IndexFunc(live, func(c spec.Cluster) bool { return nameOf(c) == found.Metadata.Name })
	}
	if at < 0 {
		return at, true
	}
	stated := fieldsOf(found)
	maps.DeleteFunc(stated, func(key, value string) bool {
		return p.common[key] == value || strings.Contains(p.common[key], "{name}")
	})
	var namesakes, fitting []int
	for i, c := range live {
		if nameOf(c) != nameOf(live[at]) {
			continue
		}
		namesakes = append(namesakes, i)
		if fieldsOf(c).include(stated) {
			fitting = append(fitting, i)
		}
	}
	if len(namesakes) > 1 && len(fitting) == 1 {
		return fitting[0], true
	}
	return at, len(namesakes) == 1
}
