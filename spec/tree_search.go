package spec

import (
	"maps"
	"slices"
)

// This file looks beyond the files that the fleet reads.

// anyFile reads our documents in a file, whether or not the fleet takes them from there.
func (t *tree) anyFile(name string) (*File, error) {
	if file := t.files[name]; file != nil {
		return file, nil
	}
	if e, found := t.Entries[name]; found && t.selection.mayHoldStray(name, e) {
		return t.Library.file(name, e, false)
	}
	return &File{}, nil
}

// anyManifests is anyFile for the makers' documents.
func (t *tree) anyManifests(name string, e Entry) (*manifestFile, error) {
	if e.Content == "" || isFolder(name) || !t.selection.mayHoldStray(name, e) {
		return &manifestFile{}, nil
	}
	return t.Library.manifests(name, e, false)
}

// mentioned has the first file that names each cluster, and the cloud's IDs of those clusters.
// The whole repository is searched: a file may have moved to another fleet's folder.
func (t *tree) mentioned() (namedIn map[string]string, ids []string, _ error) {
	namedIn = map[string]string{}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(t.Entries))) {
		file, err := t.anyFile(name)
		if err != nil {
			return nil, nil, err
		}
		for _, cluster := range file.Mentions {
			namedIn[cluster] = name
		}
		ids = append(ids, file.CloudIDs...)
	}
	return namedIn, ids, nil
}

// namesForSources returns the names that a source may have been meant to declare, as far as a drift policy may cover
// them: those of overrides, of manifests anywhere, and of files and folders.
func (t *tree) namesForSources() ([]string, error) {
	sources := t.fleet.Spec.Sources
	if len(sources) == 0 {
		return nil, nil
	}
	names := overridden(sources)
	manifests := readsManifests(sources)
	for name := range t.Entries {
		for _, word := range wordsIn(name) {
			names.put(word, true)
		}
		if !manifests {
			continue
		}
		file, err := t.anyManifests(name, t.Entries[name])
		if err != nil {
			return nil, err
		}
		for _, m := range file.Manifests {
			names.put(m.Name, true)
			names.put(m.Namespace+"-"+m.Name, true)
		}
	}
	drift := t.fleet.Spec.Drift
	return slices.DeleteFunc(names.sorted(), func(name string) bool {
		return len(drift.Delete) == 0 && !slices.ContainsFunc(drift.Expire, func(rule ExpireRule) bool { return rule.Matches(name) })
	}), nil
}
