package spec

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"go.yaml.in/yaml/v3"
)

var kustomizationNames = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}

func isKustomization(name string) bool { return slices.Contains(kustomizationNames, path.Base(name)) }

// kustomization is what kustomize builds from a folder, and changes in every object.
type kustomization struct {
	Resources         []string          `yaml:"resources"`
	Namespace         string            `yaml:"namespace"`
	NamePrefix        string            `yaml:"namePrefix"`
	NameSuffix        string            `yaml:"nameSuffix"`
	CommonLabels      map[string]string `yaml:"commonLabels"`
	CommonAnnotations map[string]string `yaml:"commonAnnotations"`
	Labels            []struct {
		Pairs map[string]string `yaml:"pairs"`
	} `yaml:"labels"`

	unreadable bool
}

// kustomization returns a zero one where there is no such file.
func (t *tree) kustomization(name string, e Entry) (k kustomization, _ error) {
	if e.Content == "" || e.Special != "" {
		return k, nil
	}
	data, err := t.Library.data(name, e)
	k.unreadable = yaml.Unmarshal(toUTF8(data), &k) != nil
	return k, err
}

// marksAll reports whether a keep mark that it has is for every object. In an unreadable one, it may be.
func (k kustomization) marksAll() bool {
	marked := k.unreadable || HasKeepEntry(k.CommonLabels) || HasKeepEntry(k.CommonAnnotations)
	for _, labels := range k.Labels {
		marked = marked || HasKeepEntry(labels.Pairs)
	}
	return marked
}

// rebased says so if a kustomization above a file has gained a resource that may have the cluster now: any in the
// cluster's own folder, and elsewhere one that is not in the repository, as when git add was forgotten.
func (c *change) rebased(file, ownFolder string) (string, error) {
	for _, name := range kustomizationsAbove(file) {
		if c.entry(name) == c.former(name) {
			continue
		}
		before, errBefore := c.kustomization(name, c.former(name))
		now, errNow := c.kustomization(name, c.entry(name))
		if err := errors.Join(errBefore, errNow); err != nil {
			return "", err
		}
		for _, resource := range now.Resources {
			target := path.Join(path.Dir(name), resource)
			missing := c.entry(target).Content == "" && c.entry(target+"/").Content == ""
			if !slices.Contains(before.Resources, resource) && (missing || path.Dir(name)+"/" == ownFolder) {
				return "the same commit made " + name + " build from " + quote(resource), nil
			}
		}
	}
	return "", nil
}

// stillBuilt returns the kustomization beside a removed cluster's manifest, if it lists that file though it has gone. Those in read are not read again.
func (t *tree) stillBuilt(e *ending, read map[string]kustomization) (string, error) {
	file := e.Last.Path
	if e.Trace == nil || !e.Trace.Manifests || t.entry(file).Content != "" {
		return "", nil
	}
	for _, base := range kustomizationNames {
		name := path.Join(path.Dir(file), base)
		k, known := read[name]
		if !known {
			var err error
			if k, err = t.kustomization(name, t.entry(name)); err != nil {
				return "", err
			}
			read[name] = k
		}
		if slices.Contains(k.Resources, path.Base(file)) || slices.Contains(k.Resources, "./"+path.Base(file)) {
			return name, nil
		}
	}
	return "", nil
}

// kustomizationsAbove returns the paths at which a kustomization may stand in the folders of a file.
func kustomizationsAbove(file string) (names []string) {
	for _, folder := range append(slices.Collect(foldersOf(file)), "") {
		for _, base := range kustomizationNames {
			names = append(names, folder+base)
		}
	}
	return names
}

const fluxGroup, argoGroup = "kustomize.toolkit.fluxcd.io", "argoproj.io"

// renaming is what a kustomization, Flux or Argo CD does to the names of the objects in a folder.
type renaming struct {
	Folder                    string
	Namespace, Prefix, Suffix string `json:",omitempty"`
	// Default is set if the namespace is only for objects that have none.
	Default bool `json:",omitempty"`
}

func (r renaming) changesSomething() bool { return r.Namespace+r.Prefix+r.Suffix != "" }

func fluxRenaming(body *yaml.Node) renaming {
	return renaming{
		Folder: path.Join(".", child(body, "path").Value), Namespace: child(body, "targetNamespace").Value,
		Prefix: child(body, "namePrefix").Value, Suffix: child(body, "nameSuffix").Value,
	}
}

func argoRenamings(body *yaml.Node) (all []renaming) {
	namespace, _ := literalText(follow(body, ".destination.namespace"))
	for _, source := range append([]*yaml.Node{child(body, "source")}, child(body, "sources").Content...) {
		if folder := child(source, "path").Value; folder != "" && namespace != "" {
			all = append(all, renaming{Folder: path.Join(".", folder), Namespace: namespace, Default: true})
		}
	}
	return all
}

// renamingsOf returns those that a file was under before the change, by the files that make them.
func (c *change) renamingsOf(file string) (map[string]renaming, error) {
	found := map[string]renaming{}
	for _, folder := range append(slices.Collect(foldersOf(file)), "") {
		for _, base := range kustomizationNames {
			k, err := c.kustomization(folder+base, c.former(folder+base))
			if err != nil {
				return nil, err
			}
			if r := (renaming{Folder: folder, Namespace: k.Namespace, Prefix: k.NamePrefix, Suffix: k.NameSuffix}); r.changesSomething() {
				found[folder+base] = r
			}
		}
	}
	if c.maySync == nil {
		c.maySync = set{}
		for _, entries := range []map[string]Entry{c.Entries, c.settled.entries} {
			for name := range entries {
				c.maySync.put(name, true)
			}
		}
	}
	for name := range c.maySync {
		before, err := c.anyManifests(name, c.former(name))
		if err != nil {
			return nil, err
		}
		for _, r := range before.Syncs {
			// The path may be another repository's, which the top of one tells nothing about.
			if r.Folder != "." && within(file, r.Folder) {
				found[name] = r
			}
		}
		if len(before.Syncs) == 0 && c.former(name) == c.entry(name) {
			delete(c.maySync, name)
		}
	}
	return found, nil
}

// renamed says so if kustomize, Flux or Argo CD gave a manifest's objects another name or namespace than the
// declaration has. The declaration may then be a namesake's.
func (c *change) renamed(was place, hub *Hub) (doubt string, _ error) {
	if !was.manifests || hub == nil {
		return "", nil
	}
	all, err := c.renamingsOf(was.path)
	if err != nil {
		return "", err
	}
	file, err := c.anyManifests(was.path, c.former(was.path))
	if err != nil {
		return "", err
	}
	hasNone := slices.ContainsFunc(file.Manifests, func(m manifest) bool { return m.Kind == capiCluster && m.Name == was.word && m.Namespace == "" })
	asWritten := hub.ManagedCluster == was.word || hub.CAPI != nil && hub.CAPI.Name == was.word
	inNamespace := hub.CAPI == nil
	for _, name := range slices.Sorted(maps.Keys(all)) {
		switch r := all[name]; {
		case asWritten && r.Prefix+r.Suffix != "":
			return fmt.Sprintf("%s calls it %s, and its source does not", name, quote(r.Prefix+was.word+r.Suffix)), nil
		case r.Namespace == "" || inNamespace || r.Default && !hasNone:
		case r.Namespace == hub.CAPI.Namespace:
			inNamespace, doubt = true, ""
		default:
			doubt = fmt.Sprintf("%s puts it in the namespace %s, and its source in %s", name, quote(r.Namespace), quote(hub.CAPI.Namespace))
		}
	}
	return doubt, nil
}
