package spec

import (
	"path"
	"slices"
	"strings"
)

// This file reads a tree's fleet file.

func (t *tree) fleetPath() string { return path.Join(t.selection.dir, FleetFile) }

// isLookalike reports whether a path is one where people save the fleet file by mistake, such as unmoor.yml or .Unmoor.yaml.
func (t *tree) isLookalike(name string) bool {
	base := strings.TrimPrefix(path.Base(name), ".")
	return (strings.EqualFold(base, FleetFile) || strings.EqualFold(base, "unmoor.yml")) && path.Dir(name) == t.selection.dir && name != t.fleetPath()
}

func (t *tree) readFleet() (found bool, err error) {
	name := t.fleetPath()
	e, found := t.Entries[name]
	if !found {
		t.fleetFile, t.fleetErrors = nil, Errors{t.missingFleet()}
		return false, nil
	}
	file, err := t.Library.file(name, e, true)
	if err != nil || file == t.fleetFile {
		return true, err
	}
	fleet, mistakes := file.Fleet(name)
	t.fleetFile, t.fleetErrors = file, mistakes
	if len(file.Fleets) > 0 || t.fleet.Kind == "" {
		t.setFleet(fleet)
	}
	return true, nil
}

// setFleet makes every path stale if the fleet now reads others, or reads them differently.
func (t *tree) setFleet(fleet Fleet) {
	now := selection{t.selection.dir, fleet.Spec.Paths, fleet.Spec.Exclude}
	unchanged := now.equal(t.selection) && sameRules(fleet.Spec.Sources, t.fleet.Spec.Sources)
	t.fleet, t.selection = fleet, now
	if unchanged {
		t.finder.setOverrides(fleet.Spec.Sources)
		return
	}
	earlier := t.finder
	t.finder = newFinder(t.Library, now.dir, fleet.Spec.Sources)
	for name := range earlier.byName {
		t.finder.changed.put(name, true)
	}
	for name := range t.Entries {
		t.stale.put(name, true)
	}
	for name := range t.Folders {
		t.stale.put(name, true)
	}
}

func (t *tree) missingFleet() Error {
	if dir, e := t.specialAbove(t.fleetPath()); dir != "" {
		return Errors{*notFollowed(e)}.in(dir)[0]
	}
	return aboutFile(t.fleetPath(), "there is no such file: create it with unmoor init, or name the fleet's folder with --dir")
}

// specialAbove finds the link or submodule that stands in place of a file's folder.
func (t *tree) specialAbove(name string) (string, Entry) {
	for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if e := t.Entries[dir]; e.Special != "" {
			return dir, e
		}
	}
	return "", Entry{}
}

// fleetCopies returns the other files whose Fleet was probably meant as this one. A suspension there would be missed.
func (t *tree) fleetCopies() []string {
	return slices.DeleteFunc(t.otherFleets.sorted(), func(name string) bool {
		return !t.isLookalike(name) && t.files[name].Fleets[0].Value.Metadata.Name != t.fleet.Metadata.Name
	})
}
