package hub

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	discoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const aggregatedFormat = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"

var verbs = []string{"create", "delete", "get", "list", "patch", "update", "watch"}

func (s *Server) discover(c *call, administrator bool) answer {
	core := !strings.HasPrefix(c.http.URL.Path, "/apis")
	groups := slices.DeleteFunc(s.groupVersions(), func(gv schema.GroupVersion) bool { return (gv.Group == "") != core })
	switch {
	case c.version != "":
		return s.legacyResources(schema.GroupVersion{Group: c.Group, Version: c.version})
	case c.Group != "":
		return noSuchPath
	case c.accepts(aggregatedFormat) && !s.options.LegacyDiscovery:
		return s.aggregated(groups, administrator)
	case core:
		return reply(http.StatusOK, encode(metav1.APIVersions{TypeMeta: metav1.TypeMeta{Kind: "APIVersions"}, Versions: []string{"v1"}}))
	}
	list := metav1.APIGroupList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIGroupList"}}
	for _, gv := range groups {
		version := metav1.GroupVersionForDiscovery{GroupVersion: gv.String(), Version: gv.Version}
		if i := slices.IndexFunc(list.Groups, func(g metav1.APIGroup) bool { return g.Name == gv.Group }); i >= 0 {
			list.Groups[i].Versions = append(list.Groups[i].Versions, version)
			continue
		}
		list.Groups = append(list.Groups, metav1.APIGroup{Name: gv.Group, Versions: []metav1.GroupVersionForDiscovery{version}, PreferredVersion: version})
	}
	return reply(http.StatusOK, encode(list))
}

// groupVersions has each group's preferred version before its others.
func (s *Server) groupVersions() []schema.GroupVersion {
	var all []schema.GroupVersion
	for _, k := range s.kinds {
		if !slices.Contains(all, k.GroupVersion()) {
			all = append(all, k.GroupVersion())
		}
	}
	for _, group := range slices.Sorted(maps.Keys(s.broken)) {
		if !slices.ContainsFunc(all, func(known schema.GroupVersion) bool { return known.Group == group }) {
			all = append(all, schema.GroupVersion{Group: group, Version: "v1"})
		}
	}
	return all
}

func (s *Server) aggregated(groups []schema.GroupVersion, administrator bool) answer {
	list := discoveryv2.APIGroupDiscoveryList{TypeMeta: metav1.TypeMeta{APIVersion: "apidiscovery.k8s.io/v2", Kind: "APIGroupDiscoveryList"}}
	for _, gv := range groups {
		version := discoveryv2.APIVersionDiscovery{Version: gv.Version, Freshness: discoveryv2.DiscoveryFreshnessCurrent}
		if s.broken[gv.Group] && !administrator {
			version.Freshness = discoveryv2.DiscoveryFreshnessStale
		}
		for _, k := range s.kinds {
			if k.GroupVersion() != gv {
				continue
			}
			scope := discoveryv2.ScopeCluster
			if k.namespaced {
				scope = discoveryv2.ScopeNamespace
			}
			version.Resources = append(version.Resources, discoveryv2.APIResourceDiscovery{
				Resource: k.Resource, Scope: scope, Verbs: verbs,
				ResponseKind: &metav1.GroupVersionKind{Group: k.Group, Version: k.Version, Kind: k.name},
			})
		}
		if i := slices.IndexFunc(list.Items, func(g discoveryv2.APIGroupDiscovery) bool { return g.Name == gv.Group }); i >= 0 {
			list.Items[i].Versions = append(list.Items[i].Versions, version)
			continue
		}
		list.Items = append(list.Items, discoveryv2.APIGroupDiscovery{
			ObjectMeta: metav1.ObjectMeta{Name: gv.Group}, Versions: []discoveryv2.APIVersionDiscovery{version},
		})
	}
	return answer{status: http.StatusOK, contentType: aggregatedFormat, body: encode(list)}
}

func (s *Server) legacyResources(gv schema.GroupVersion) answer {
	list := metav1.APIResourceList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: gv.String()}
	for _, k := range s.kinds {
		if k.GroupVersion() != gv {
			continue
		}
		list.APIResources = append(list.APIResources, metav1.APIResource{Name: k.Resource, Kind: k.name, Namespaced: k.namespaced, Verbs: verbs})
		if k.is("pods") {
			list.APIResources = append(list.APIResources, metav1.APIResource{
				Name: "pods/eviction", Group: "policy", Version: "v1", Kind: "Eviction", Namespaced: true, Verbs: []string{"create"},
			})
		}
	}
	if len(list.APIResources) == 0 {
		return noSuchPath
	}
	return reply(http.StatusOK, encode(list))
}
