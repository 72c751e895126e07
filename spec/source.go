package spec

import (
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Source finds clusters among the files that a team has already. It has Match or Manifests.
type Source struct {
	// Match is a pattern. Each path that matches is a cluster.
	Match string `json:"match,omitempty"`
	// Manifests are folders. Each name among the makers' own documents there is a cluster.
	Manifests []string            `json:"manifests,omitempty"`
	Exclude   []string            `json:"exclude,omitempty"`
	Cluster   Template            `json:"cluster,omitempty"`
	Overrides map[string]Override `json:"overrides,omitempty"`
}

// String is what reports call the source.
func (s Source) String() string {
	if s.Match != "" {
		return "match: " + s.Match
	}
	return "manifests: [" + strings.Join(s.Manifests, ", ") + "]"
}

// sameRules reports whether two lists of sources differ at most in their overrides.
func sameRules(a, b []Source) bool {
	return slices.EqualFunc(a, b, func(a, b Source) bool {
		a.Overrides, b.Overrides = nil, nil
		return reflect.DeepEqual(a, b)
	})
}

// overridden returns the names that have an override.
func overridden(sources []Source) set {
	names := set{}
	for _, s := range sources {
		for name := range s.Overrides {
			names.put(name, true)
		}
	}
	return names
}

func readsManifests(sources []Source) bool {
	return slices.ContainsFunc(sources, func(s Source) bool { return len(s.Manifests) > 0 })
}

func overridesNodes(sources []Source, name string) bool {
	return slices.ContainsFunc(sources, func(s Source) bool { return s.Overrides[name]["nodes"] != nil })
}

// checkSources drops the faulty sources, so that the clusters of the others can still be checked.
func (d *document) checkSources(s *FleetSpec) {
	if len(s.Sources) > MaxSources {
		d.fault("spec.sources", "a fleet may have %d sources at most: cover more clusters with each", MaxSources)
		s.Sources = nil
	}
	var sound []Source
	for i, source := range s.Sources {
		at := index("spec.sources", i)
		d.checkSource(at, &source)
		if !slices.ContainsFunc(d.errors, func(e Error) bool { return strings.HasPrefix(e.Message, at) }) {
			sound = append(sound, source)
		}
	}
	s.Sources = sound
}

func (d *document) checkSource(at string, s *Source) {
	s.Exclude = d.checkGlobs(at+".exclude", s.Exclude)
	known := placeholders{captures: []string{nameCapture}}
	switch matches := d.has(at + ".match"); {
	case matches == d.has(at+".manifests"):
		d.fault(at, "a source has either match or manifests")
		return
	case d.faulted[at+".match"]:
		return
	case matches:
		p, err := compilePattern(s.Match)
		if err != nil {
			d.fault(at+".match", "%s %v", quote(s.Match), err)
			return
		}
		known = placeholders{captures: p.captures, fields: !p.folder}
		if !d.has(at + ".cluster") {
			d.fault(at+".cluster", "say where these clusters are, with spec.openstack, spec.hub or both")
		} else if !slices.Contains(p.captures, nameCapture) && s.Cluster != nil && mappingAt(s.Cluster, "metadata")["name"] == nil {
			d.fault(at+".match", "nothing names the clusters: capture {name}, or set cluster.metadata.name")
		}
	default:
		s.Manifests = d.checkFolders(at+".manifests", s.Manifests)
	}
	if s.Cluster != nil {
		d.checkTemplate(at+".cluster", known, s.Match != "")
	}
	known.fields = false
	for _, name := range slices.Sorted(maps.Keys(s.Overrides)) {
		override := at + ".overrides." + name
		d.checkName(override, name)
		if s.Overrides[name] != nil {
			part := d.part(override, known)
			part.partial = true
			part.decode(&ClusterSpec{})
			d.errors = append(d.errors, part.errors...)
		}
	}
}

// part starts on a template or an override, whose placeholders pass for any value.
func (d *document) part(at string, known placeholders) *document {
	part := newDocument(d.nodes[at])
	part.prefix, part.placeholders = at, &known
	return part
}

// checkTemplate checks all that does not depend on the files. Without whole, manifests may give the rest.
func (d *document) checkTemplate(at string, known placeholders, whole bool) {
	part := d.part(at, known)
	part.partial = !whole
	part.implied = []string{"apiVersion", "kind", "metadata", "metadata.name"}
	var c Cluster
	part.decode(&c)
	if whole {
		part.checkCluster(&c)
	} else if part.has("spec.openstack") && !part.has("spec.openstack.cloud") {
		part.fault("spec.openstack.cloud", "the field is required")
	}
	d.errors, d.warnings = append(d.errors, part.errors...), append(d.warnings, part.warnings...)
}
