package spec

import (
	"fmt"
	"path"
	"slices"

	"go.yaml.in/yaml/v3"
)

var kustomizationNames = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}

func isKustomization(name string) bool { return slices.Contains(kustomizationNames, path.Base(name)) }

// kustomization is what kustomize changes in every object of a folder.
type kustomization struct {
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

// renamedByKustomize says so if a kustomization above a manifest gave its objects another name or namespace than the
// declaration has. The declaration may then be a namesake's.
func (c *change) renamedByKustomize(was place, hub *Hub) (doubt string, _ error) {
	if !was.manifests || hub == nil {
		return "", nil
	}
	asWritten := hub.ManagedCluster == was.word || hub.CAPI != nil && hub.CAPI.Name == was.word
	inNamespace := hub.CAPI == nil
	for _, folder := range slices.Insert(slices.Collect(foldersOf(was.path)), 0, "") {
		for _, base := range kustomizationNames {
			name := folder + base
			k, err := c.kustomization(name, c.former(name))
			switch {
			case err != nil:
				return "", err
			case asWritten && k.NamePrefix+k.NameSuffix != "":
				return fmt.Sprintf("%s calls it %s, and its source does not", name, quote(k.NamePrefix+was.word+k.NameSuffix)), nil
			case k.Namespace == "" || inNamespace:
			case k.Namespace == hub.CAPI.Namespace:
				inNamespace, doubt = true, ""
			default:
				doubt = fmt.Sprintf("%s puts it in the namespace %s, and its source in %s", name, quote(k.Namespace), quote(hub.CAPI.Namespace))
			}
		}
	}
	return doubt, nil
}
