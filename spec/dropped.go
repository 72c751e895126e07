package spec

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Dropped is what a merge takes out of other tools' manifests. What only moves to another file is not in it.
type Dropped struct {
	Objects []ObjectName
	// Folders are the names of those that lose their kustomization or their Helm values.
	Folders []string
	// Files are the paths of the deleted files, other than unmoor's own.
	Files []string
}

// ObjectName is what a manifest says of itself. The namespace may be left to the tool.
type ObjectName struct{ Group, Kind, Namespace, Name string }

// DroppedBy reads the files that a merge changes. One that cannot be read says nothing.
func DroppedBy(changes []FileChange) Dropped {
	var dropped Dropped
	remaining, arrivals := map[ObjectName]bool{}, map[string]bool{}
	for _, change := range changes {
		before, _ := objectsIn(change.Before)
		after, readable := objectsIn(change.After)
		for _, object := range after {
			remaining[object] = true
		}
		if readable {
			dropped.Objects = append(dropped.Objects, before...)
		}
		folder, entry := entryPoint(change.Path)
		switch {
		case change.Before == nil && entry:
			arrivals[folder] = true
		case change.After == nil && !slices.ContainsFunc(before, func(o ObjectName) bool { return o.Group == path.Dir(APIVersion) }):
			dropped.Files = append(dropped.Files, change.Path)
			if entry {
				dropped.Folders = append(dropped.Folders, folder)
			}
		}
	}
	dropped.Objects = slices.DeleteFunc(dropped.Objects, func(object ObjectName) bool { return remaining[object] })
	dropped.Folders = slices.DeleteFunc(dropped.Folders, func(folder string) bool { return arrivals[folder] })
	return dropped
}

// entryPoint reports whether a file is what a tool starts from in its folder, and names that folder.
func entryPoint(file string) (folder string, is bool) {
	return path.Base(path.Dir(file)), isKustomization(file) || strings.Contains(path.Base(file), "values")
}

func objectsIn(data []byte) (objects []ObjectName, readable bool) {
	var add func(root *yaml.Node)
	add = func(root *yaml.Node) {
		object := ObjectName{Group: strings.TrimPrefix(path.Dir(child(root, "apiVersion").Value), "."), Kind: child(root, "kind").Value}
		object.Name, _ = literalText(follow(root, ".metadata.name"))
		object.Namespace, _ = literalText(follow(root, ".metadata.namespace"))
		if strings.HasSuffix(object.Kind, "List") {
			for _, item := range child(root, "items").Content {
				add(dealias(item))
			}
		} else if object.Kind != "" && object.Name != "" {
			objects = append(objects, object)
		}
	}
	readable = len(data) == 0 || eachForeignDocument(data, add) == nil
	return objects, readable
}

// Has reports whether the manifest of that object is dropped.
func (d Dropped) Has(object ObjectName) bool {
	return slices.ContainsFunc(d.Objects, func(o ObjectName) bool {
		o.Namespace = cmp.Or(o.Namespace, object.Namespace)
		return o == object
	})
}
