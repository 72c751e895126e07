package spec

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

// This file searches the tip for what is left of the removed clusters.

// traces is what the tip still has of the removed clusters.
type traces struct {
	// manifests has a file with a manifest of each name, and copies the files with each content.
	manifests map[string]string
	copies    map[string][]string
	// declaring has the files with each content that do declare a cluster.
	declaring map[string][]string
	// left is by folder.
	left map[string][]string
}

// search looks through the whole repository once.
func (t *tree) search(removed map[string]*ending) (traces, error) {
	found := traces{map[string]string{}, map[string][]string{}, map[string][]string{}, map[string][]string{}}
	contents, folders, manifests := set{}, set{}, false
	for _, e := range removed {
		if tr := e.Trace; tr != nil {
			manifests = manifests || tr.Manifests
			folders.put(tr.Folder, true)
			for _, content := range tr.Contents {
				contents.put(content, true)
			}
		} else if e.Content != "" {
			contents.put(e.Content, true)
		}
	}
	if len(folders)+len(contents) == 0 {
		return found, nil
	}
	for _, name := range slices.Sorted(maps.Keys(t.Entries)) {
		e, declaring := t.Entries[name], t.settled.declaring[name] > 0
		for folder := range foldersOf(name) {
			declaring = declaring || t.settled.declaring[folder] > 0
			if _, isWanted := folders[folder]; isWanted {
				found.left[folder] = append(found.left[folder], name)
			}
		}
		if _, isWanted := contents[e.Content]; isWanted && !declaring {
			found.copies[e.Content] = append(found.copies[e.Content], name)
		} else if isWanted {
			found.declaring[e.Content] = append(found.declaring[e.Content], name)
		}
		if !manifests {
			continue
		}
		file, err := t.anyManifests(name, e)
		if err != nil {
			return found, err
		}
		for _, embedded := range file.Embedded {
			found.manifests[embedded] = cmp.Or(found.manifests[embedded], name)
		}
		for _, m := range file.Manifests {
			if !declaring && found.manifests[m.Name] == "" {
				found.manifests[m.Name] = name
			}
		}
	}
	return found, nil
}

// converted returns a file in the cluster's folder that declares nothing, and differs from its own in the ending.
func (t *tree) converted(e *ending, left []string) string {
	base, _, _ := strings.Cut(path.Base(e.Last.Path), ".")
	for _, name := range left {
		if name != e.Last.Path && strings.HasPrefix(name, path.Join(path.Dir(e.Last.Path), base)+".") && isDocument(name) && !t.declares(name) {
			return name
		}
	}
	return ""
}

// copyOf returns a file of any name that declares nothing, and is the same as a removed cluster's own.
func (found traces) copyOf(e *ending) string {
	if copies := found.copies[e.Content]; len(copies) > 0 {
		return copies[0]
	}
	return ""
}

// stillIn returns a file that has the cluster's manifest, or that is named for it and is a copy of its file.
func (found traces) stillIn(tr *trace) string {
	if tr.Manifests {
		return found.manifests[tr.Word]
	}
	for _, content := range tr.Contents {
		for _, name := range found.copies[content] {
			if slices.Contains(wordsIn(name), tr.Word) {
				return name
			}
		}
	}
	return ""
}

// beside counts the files that do not declare it in the folder of each cluster of a source.
func (t *tree) beside() map[string]int {
	var counts map[string]int
	for name, p := range t.settled.places {
		if folder := folderFor(p.path, p.word); p.source != "" && folder != "" && !isFolder(p.path) {
			if counts == nil {
				counts = map[string]int{}
			}
			counts[name] = t.Folders[folder] - len(p.paths)
		}
	}
	return counts
}
