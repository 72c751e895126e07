package spec

import (
	"fmt"
	"maps"
	"path"
	"slices"
)

// Warnings lists what is valid but probably not meant, in the last commit applied.
func (f *Fold) Warnings() Errors {
	t := f.tree
	var all Errors
	for name, file := range t.files {
		all = append(all, file.Warnings.in(name)...)
		// Where there are sources, other tools' files are expected.
		if why := file.Unreadable; why != nil && len(t.fleet.Spec.Sources) == 0 && t.obscured[name] == (Error{}) {
			all = append(all, Error{name, why.Line, why.Column, "this is passed over as another tool's file: " + why.Message})
		}
		if len(file.Fleets) > 0 && name != t.fleetPath() {
			all = append(all, aboutFile(name, "this Fleet is passed over: only %s counts", printable(t.fleetPath())))
		}
	}
	return slices.Concat(all, t.strayWarnings(), t.emptyPathWarnings(), t.overlapWarnings(), t.sourceWarnings()).sorted()
}

// Unreadable lists the files that the last commit's fleet looks at and cannot read. Each
// would be an error after a commit in which it declared a cluster.
func (f *Fold) Unreadable() []string { return f.tree.unreadable.sorted() }

func (t *tree) strayWarnings() (all Errors) {
	for name := range t.Entries {
		if t.files[name] != nil || !within(name, t.selection.dir) || t.selection.excludes(name) || t.inAnotherFleet(name) {
			continue
		}
		file, err := t.anyFile(name)
		if err != nil {
			continue // A stray that cannot be read is not worth a warning.
		}
		for _, cluster := range file.Mentions {
			if cluster != "" && (t.places[cluster] == nil || slices.Contains(file.Protected, cluster)) {
				all = append(all, aboutFile(name, "the cluster %s is passed over: the file is outside paths, or does not end in .yaml, .yml or .json", quote(cluster)))
				break
			}
		}
	}
	return all
}

func (t *tree) inAnotherFleet(name string) bool {
	for dir := path.Dir(name); dir != t.selection.dir && dir != "."; dir = path.Dir(dir) {
		if _, found := t.Entries[path.Join(dir, FleetFile)]; found {
			return true
		}
	}
	return false
}

func (t *tree) sourceWarnings() Errors {
	all := t.finder.warnings()
	for name, faults := range t.faults {
		if _, isError := t.faulty[name]; !isError {
			all = append(all, faults...)
		}
	}
	for i, r := range t.finder.rules {
		at := index("spec.sources", i)
		var found []string
		for name, sightings := range t.finder.byName {
			if slices.ContainsFunc(sightings, func(s *sighting) bool { return s.rule == r }) {
				found = append(found, name)
			}
		}
		slices.Sort(found)
		if len(found) == 0 {
			all = append(all, aboutFile(t.fleetPath(), "%s: %s finds no cluster%s", at, printable(r.Source.String()), t.slashHint(r)))
		}
		for name, override := range r.Overrides {
			// An override that releases is meant to outlive its cluster.
			if _, has := slices.BinarySearch(found, name); !has && textAt(override, "onRemove") != string(OnRemoveRelease) {
				hint := ""
				if meant := nearest(name, found); meant != "" {
					hint = fmt.Sprintf(": did you mean %q?", meant)
				}
				all = append(all, aboutFile(t.fleetPath(), "%s.overrides: the source finds no cluster %s%s", at, quote(name), hint))
			}
		}
	}
	return all
}

// slashHint is for a match for files that was meant for folders.
func (t *tree) slashHint(r *rule) string {
	if r.pattern == nil || r.pattern.folder {
		return ""
	}
	forFolders := newFinder(t.Library, t.selection.dir, []Source{{Match: r.Match + "/"}})
	if slices.ContainsFunc(slices.Collect(maps.Keys(t.Folders)), forFolders.reads) {
		return ": to match folders, end it with /"
	}
	return ""
}

func (t *tree) emptyPathWarnings() (all Errors) {
	if len(t.fleet.Spec.Sources) > 0 {
		return nil
	}
	for _, p := range t.selection.paths {
		if folder := path.Join(t.selection.dir, p); folder != "." && t.entry(folder+"/").Content == "" && t.entry(folder).Content == "" {
			all = append(all, aboutFile(t.fleetPath(), "spec.paths: there are no files in %s", quote(p)))
		}
	}
	return all
}

func (t *tree) overlapWarnings() (all Errors) {
	first := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(t.places)) {
		p := t.places[name][0]
		for _, target := range targets(p.cluster.Value) {
			if other, taken := first[target]; taken {
				all = append(all, Error{p.path, p.cluster.Line, p.cluster.Column,
					fmt.Sprintf("%s points at the same infrastructure as %s: removing either one deletes nothing", quote(name), quote(other))})
				break
			}
			first[target] = name
		}
	}
	return all
}

// MinimumWarnings compares the clusters that list nodes with earlier versions of
// their files, and warns where a role loses its last node. The default minimum
// of one forbids that, and no single version shows it.
func (f *Fold) MinimumWarnings(earlier func(name string) [][]byte) (all Errors) {
	listsNodes := func(c Located[Cluster]) bool { return c.Value.Spec.Nodes != nil }
	for name, file := range f.tree.files {
		if !slices.ContainsFunc(file.Clusters, listsNodes) {
			continue
		}
		for _, data := range earlier(name) {
			for _, before := range Parse(data).Clusters {
				for _, now := range f.tree.places[before.Value.Metadata.Name] {
					for _, role := range emptiedRoles(before.Value.Spec, now.cluster.Value.Spec) {
						all = append(all, Error{now.path, now.cluster.Line, now.cluster.Column,
							fmt.Sprintf("spec.nodes: no %s is left, so the removal will be held: keep one, or set minimum: {%[1]s: 0}", role)})
					}
				}
			}
		}
	}
	return all.sorted()
}

func emptiedRoles(before, after ClusterSpec) (roles []Role) {
	stays, filled := map[string]bool{}, map[Role]bool{}
	for _, n := range after.Nodes {
		stays[n.Name], filled[n.Role] = true, true
	}
	for _, n := range before.Nodes {
		if _, explicit := after.Minimum[n.Role]; after.Nodes != nil && !explicit && !stays[n.Name] && !filled[n.Role] {
			roles, filled[n.Role] = append(roles, n.Role), true
		}
	}
	return roles
}
