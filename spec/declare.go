package spec

import (
	"cmp"
	"slices"
)

// placeOf makes the Cluster that one matched path declares, or one source's manifests of a name.
// It goes through the same decoding as a Cluster that was written by hand.
func placeOf(group []*sighting) (place, *Error) {
	first := group[0]
	r := first.rule
	fields, _ := r.Cluster.filled(first.values) // the finder has seen that none is missing
	override, _ := Template(r.Overrides[first.name]).filled(first.values)
	body := merge(mappingAt(fields, "spec"), override)
	if r.pattern == nil {
		var fault *Error
		body, fault = withManifests(mappingAt(fields, "spec"), override, group)
		if fault != nil {
			return place{}, fault
		}
	}
	fields = merge(fields, map[string]any{"apiVersion": APIVersion, "kind": KindCluster, "metadata": map[string]any{"name": first.name}})
	fields["spec"] = body
	c, d := decodeCluster(asNode(map[string]any(fields)))
	if len(d.errors) > 0 {
		return place{}, new(first.mistake("the source makes no valid cluster %s of this: %s", quote(first.name), d.errors[0].Message))
	}
	if slices.ContainsFunc(group, func(s *sighting) bool { return s.markedToKeep }) {
		c.Spec = held(c.Spec)
	}
	at := first.mistake("")
	p := place{path: first.path, cluster: &Located[Cluster]{c, at.Line, at.Column}, source: r.Source.String(), word: first.word, manifests: r.pattern == nil}
	for _, s := range group {
		p.paths = append(p.paths, s.path)
	}
	p.paths = slices.Compact(p.paths)
	return p, nil
}

// withManifests returns a spec: the template's, then what the documents say, then the override.
// What the template says of a side that the cluster does not have is left out.
func withManifests(template, override map[string]any, group []*sighting) (map[string]any, *Error) {
	byKind, fault := joinManifests(group)
	if fault != nil {
		return nil, fault
	}
	body := merge(nil, template)
	cloud, hub := mappingAt(body, "openstack"), merge(nil, mappingAt(body, "hub"))
	if m, found := byKind[managedCluster]; found {
		hub["managedCluster"] = m.Name
	}
	capi, hasCAPI := byKind[capiCluster]
	if hasCAPI {
		namespace := cmp.Or(textAt(override, "hub", "capi", "namespace"), capi.Namespace, textAt(hub, "capi", "namespace"))
		if namespace == "" {
			return nil, new(group[0].mistake("the %s %s has no namespace: give the source one, as cluster.spec.hub.capi.namespace", capiCluster, quote(capi.Name)))
		}
		hub["capi"] = merge(mappingAt(hub, "capi"), map[string]any{"namespace": namespace, "name": capi.Name})
	}
	body["hub"] = hub

	switch kops, hasKops := byKind[kopsCluster]; {
	case capi.Elsewhere || kops.Elsewhere:
		delete(body, "openstack")
	case hasKops:
		body["openstack"] = merge(cloud, map[string]any{"provisioner": string(Kops), "id": kops.Name})
	case capi.OpenStack:
		body["openstack"] = merge(map[string]any{"provisioner": string(CAPO)}, cloud)
	}

	body = merge(body, override)
	hub = mappingAt(body, "hub")
	if textAt(hub, "capi", "name") == "" {
		delete(hub, "capi")
	}
	if hub["capi"] == nil && hub["managedCluster"] == nil {
		delete(body, "hub")
	}
	if override["openstack"] == nil && (textAt(body, "openstack", "cloud") == "" || textAt(body, "openstack", "provisioner") == "") {
		delete(body, "openstack")
	}
	if body["hub"] == nil && body["openstack"] == nil {
		return nil, new(group[0].mistake("the %s %s is not on OpenStack, or the source names no cloud, so it declares nothing", kopsCluster, quote(group[0].word)))
	}
	return body, nil
}

// joinManifests makes one of each kind's documents, such as those of a base and of its overlay.
func joinManifests(group []*sighting) (map[manifestKind]manifest, *Error) {
	joined := map[manifestKind]manifest{}
	for i, s := range group {
		m, earlier := s.manifest, joined[s.manifest.Kind]
		m.OpenStack, m.Elsewhere = m.OpenStack || earlier.OpenStack, m.Elsewhere || earlier.Elsewhere
		m.Namespace = cmp.Or(m.Namespace, earlier.Namespace)
		joined[m.Kind] = m
		twoMakers := joined[capiCluster].Kind != "" && joined[kopsCluster].Kind != ""
		if twoMakers || m.OpenStack && m.Elsewhere || m.Kind == capiCluster && m.Namespace != cmp.Or(earlier.Namespace, m.Namespace) {
			return nil, new(s.mistake("this and %s are two clusters called %s: list one under the source's exclude, and give it a source with another cluster.metadata.name",
				group[i-1].mistake("").position(), quote(s.name)))
		}
	}
	return joined, nil
}
