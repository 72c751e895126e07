package spec

import (
	"bytes"
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// manifestKind is a maker's kind of document that stands for a cluster.
type manifestKind string

const (
	capiCluster    manifestKind = "Cluster API Cluster"
	managedCluster manifestKind = "ManagedCluster"
	kopsCluster    manifestKind = "kops Cluster"
)

// manifestKinds is by group and kind.
var manifestKinds = map[string]manifestKind{
	"cluster.x-k8s.io/Cluster":                          capiCluster,
	"cluster.open-cluster-management.io/ManagedCluster": managedCluster,
	"kops.k8s.io/Cluster":                               kopsCluster,
	"kops/Cluster":                                      kopsCluster,
}

// manifest is what one such document says.
type manifest struct {
	Kind         manifestKind
	Name         string
	Namespace    string `json:",omitempty"`
	Line, Column int
	// OpenStack and Elsewhere are both unset where it does not say what it runs on.
	OpenStack, Elsewhere bool `json:",omitempty"`
}

// manifestFile is what a file holds for a source of manifests. It depends on the content alone.
type manifestFile struct {
	Manifests []manifest `json:",omitempty"`
	// Embedded names the manifests inside other documents, which declare nothing.
	Embedded []string `json:",omitempty"`
	// Syncs are Flux's Kustomizations and Argo CD's Applications that change namespaces or names.
	Syncs []renaming `json:",omitempty"`
	// Skipped says why each document that looks like a cluster declares none.
	Skipped Errors `json:",omitempty"`
	// MarkedToKeep has the names in those documents that carry the keep mark, patches included.
	MarkedToKeep []string `json:",omitempty"`
	// Unnamed is set if one of those has a placeholder for its name.
	Unnamed bool `json:",omitempty"`
	// Patches are the files that a kustomization applies as patches, relative to it.
	Patches    []string `json:",omitempty"`
	Unreadable *Error   `json:",omitempty"`
}

var clusterKind = regexp.MustCompile(`kind["']?\s*:\s*["']?(Managed)?Cluster\b`)

// mayHoldManifests is a quick test that spares the parser most files.
func mayHoldManifests(text []byte) bool {
	has := func(word string) bool { return bytes.Contains(text, []byte(word)) }
	return has("patches") && has("path") || has("patchesStrategicMerge") ||
		has(fluxGroup) && (has("targetNamespace") || has("namePrefix") || has("nameSuffix")) || has(argoGroup) && has("destination") ||
		has("cluster.x-k8s.io/") || has("cluster.open-cluster-management.io/") || has("apiVersion: kops") || mentionsCluster(text)
}

func mentionsCluster(text []byte) bool {
	has := func(word string) bool { return bytes.Contains(text, []byte(word)) }
	return (has("cluster.x-k8s.io/") || has("open-cluster-management.io/") || has("kops")) && clusterKind.Match(text)
}

func parseManifests(data []byte) *manifestFile {
	f := &manifestFile{}
	if stop := eachForeignDocument(data, f.add); stop != nil {
		f = &manifestFile{Unreadable: stop}
		if text := toUTF8(data); mentionsCluster(text) && !isBlank(text) {
			f.Unnamed, f.Skipped = true, Errors{{Line: stop.Line, Column: stop.Column, Message: "this declares nothing, and templates are not rendered: " + stop.Message}}
		}
	}
	return f
}

func (f *manifestFile) add(root *yaml.Node) {
	group, kindName := path.Dir(child(root, "apiVersion").Value), child(root, "kind").Value
	if strings.HasSuffix(kindName, "List") {
		for _, item := range child(root, "items").Content {
			f.add(dealias(item))
		}
	} else {
		f.addEmbedded(root)
	}
	if r := fluxRenaming(child(root, "spec")); group == fluxGroup && r.changesSomething() {
		f.Syncs = append(f.Syncs, r)
	}
	if group == argoGroup {
		f.Syncs = append(f.Syncs, argoRenamings(child(root, "spec"))...)
	}
	for _, patch := range slices.Concat(child(root, "patches").Content, child(root, "patchesStrategicMerge").Content) {
		if name := cmp.Or(child(dealias(patch), "path").Value, patch.Value); name != "" && !strings.Contains(name, "\n") {
			f.Patches = append(f.Patches, name)
		}
	}

	kind, known := manifestKinds[group+"/"+kindName]
	if !known && !nearlyAManifest(group, kindName) {
		return
	}
	at := orElse(follow(root, ".metadata.name"), root)
	name, literal := literalText(at)
	m := manifest{Kind: kind, Name: name, Line: at.Line, Column: at.Column}
	if documentProtects(root) {
		f.MarkedToKeep = append(f.MarkedToKeep, name)
	}
	m.Namespace, _ = literalText(follow(root, ".metadata.namespace"))
	whole := m.place(child(root, "spec")) && child(root, "$patch").Kind == 0
	switch {
	case !known:
		f.skip(at, name, "this declares nothing: its apiVersion or kind looks mistyped")
	case !literal:
		f.skip(at, name, "this %s declares nothing: its name is a placeholder, and nothing is rendered", kind)
	case !whole:
		f.skip(at, name, "this %s declares nothing: it does not say what it runs on, and is taken for a patch", kind)
	default:
		f.Manifests = append(f.Manifests, m)
	}
}

// addEmbedded looks at any depth, as in a chart's extra objects or a ManifestWork.
func (f *manifestFile) addEmbedded(n *yaml.Node) {
	for _, inner := range n.Content {
		if inner.Kind == yaml.MappingNode {
			kind, known := manifestKinds[path.Dir(child(inner, "apiVersion").Value)+"/"+child(inner, "kind").Value]
			if name, literal := literalText(follow(inner, ".metadata.name")); known && literal && (&manifest{Kind: kind}).place(child(inner, "spec")) {
				f.Embedded = append(f.Embedded, name)
			}
		}
		f.addEmbedded(inner)
	}
}

func (f *manifestFile) skip(at *yaml.Node, name, format string, args ...any) {
	f.Unnamed = f.Unnamed || name == ""
	if len(f.Skipped) < MaxErrors {
		f.Skipped = append(f.Skipped, errorAt(at, format, args...))
	}
}

// place notes what the cluster runs on. It reports false for a body that no whole document has.
func (m *manifest) place(body *yaml.Node) (whole bool) {
	switch m.Kind {
	case capiCluster:
		kind, literal := literalText(follow(body, ".infrastructureRef.kind"))
		m.OpenStack, m.Elsewhere = kind == "OpenStackCluster", literal && kind != "OpenStackCluster"
		return follow(body, ".infrastructureRef.kind").Kind != 0 || follow(body, ".topology.class").Kind != 0 || follow(body, ".topology.classRef").Kind != 0
	case kopsCluster:
		provider := child(body, "cloudProvider")
		m.OpenStack = provider.Value == "openstack" || child(provider, "openstack").Kind != 0
		m.Elsewhere = !m.OpenStack
		return provider.Kind != 0
	}
	return true
}

var wellFormedKind = regexp.MustCompile(`^[A-Z]+[a-z][A-Za-z0-9]*$`)

// nearlyAManifest allows for two wrong letters, for a lost apiVersion, and for a kind that no API has.
func nearlyAManifest(group, kind string) bool {
	for written := range manifestKinds {
		wantGroup, wantKind := path.Split(written)
		if group == "." && kind == wantKind || group+"/" == wantGroup && !wellFormedKind.MatchString(kind) ||
			len(group+kind) < MaxNameLength && levenshtein.ComputeDistance(group+"/"+kind, written) <= 2 {
			return true
		}
	}
	return false
}
