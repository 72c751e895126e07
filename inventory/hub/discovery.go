package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	discoveryv2 "k8s.io/api/apidiscovery/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"unmoor.dev/unmoor/internal/parallel"
)

// api is one kind of object, in one version.
type api struct {
	schema.GroupVersionResource
	kind       string
	namespaced bool
}

func (a api) String() string { return a.GroupResource().String() }

func (a api) groupKind() schema.GroupKind { return schema.GroupKind{Group: a.Group, Kind: a.kind} }

func coreAPI(resource, kind string, namespaced bool) api {
	return api{schema.GroupVersionResource{Version: "v1", Resource: resource}, kind, namespaced}
}

var (
	namespaces = coreAPI("namespaces", "Namespace", false)
	nodes      = coreAPI("nodes", "Node", false)
	secrets    = coreAPI("secrets", "Secret", true)
	configMaps = coreAPI("configmaps", "ConfigMap", true)
)

// catalog is what a server says that it stores. Views that cannot be deleted,
// such as metrics, are left out.
type catalog struct {
	apis   []api            // each in its preferred version
	broken map[string]error // by group
}

// aggregatedFirst asks for every group's resources in one answer, which servers give since Kubernetes 1.27.
const aggregatedFirst = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList," +
	"application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json"

// groupVersion is what a server says of one version of a group.
type groupVersion struct {
	schema.GroupVersion
	resources []metav1.APIResource
	err       error
}

// discover does without client-go's discovery client, which links every Kubernetes API and takes no context.
func (s *server) discover(ctx context.Context) (*catalog, error) {
	core, err := s.groupVersions(ctx, "/api")
	if err != nil {
		return nil, s.explain("discover its APIs", err)
	}
	named, err := s.groupVersions(ctx, "/apis")
	if err != nil {
		return nil, s.explain("discover its APIs", err)
	}
	c := &catalog{broken: map[string]error{}}
	seen := map[schema.GroupResource]bool{}
	for _, v := range slices.Concat(core, named) {
		if v.err != nil {
			c.broken[v.Group] = s.explain("discover "+v.String(), v.err)
		}
		for _, r := range v.resources {
			a := api{v.WithResource(r.Name), r.Kind, r.Namespaced}
			stored := slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "delete")
			if stored && !seen[a.GroupResource()] && !strings.Contains(r.Name, "/") {
				seen[a.GroupResource()] = true
				c.apis = append(c.apis, a)
			}
		}
	}
	// Every server has both a core API and named groups. Without them, a missing CRD would prove nothing.
	if hasCore := slices.Contains(c.apis, namespaces) || c.broken[""] != nil; !hasCore || len(named) == 0 {
		return nil, s.explain("discover its APIs", errors.New("the answer lacks the built-in ones"))
	}
	return c, nil
}

// groupVersions reads what is served under /api or /apis, with each group's preferred version first.
func (s *server) groupVersions(ctx context.Context, root string) ([]groupVersion, error) {
	var answer struct {
		Items    []discoveryv2.APIGroupDiscovery // aggregated
		Versions []string                        // an older server's /api
		Groups   []metav1.APIGroup               // an older server's /apis
	}
	if err := s.getJSON(ctx, &answer, aggregatedFirst, root); err != nil {
		return nil, err
	}
	if len(answer.Items) > 0 {
		return aggregated(answer.Items), nil
	}
	names := answer.Versions
	for _, group := range answer.Groups {
		for _, version := range append([]metav1.GroupVersionForDiscovery{group.PreferredVersion}, group.Versions...) {
			if version.GroupVersion != "" && !slices.Contains(names, version.GroupVersion) {
				names = append(names, version.GroupVersion)
			}
		}
	}
	versions := make([]groupVersion, len(names))
	var wg parallel.Group
	for i, name := range names {
		wg.Go(func() {
			var list metav1.APIResourceList
			err := s.getJSON(ctx, &list, "application/json", root, name)
			versions[i] = groupVersion{schema.FromAPIVersionAndKind(name, "").GroupVersion(), list.APIResources, err}
		})
	}
	wg.Wait()
	return versions, nil
}

func aggregated(groups []discoveryv2.APIGroupDiscovery) []groupVersion {
	var versions []groupVersion
	for _, group := range groups {
		for _, served := range group.Versions {
			v := groupVersion{GroupVersion: schema.GroupVersion{Group: group.Name, Version: served.Version}}
			if served.Freshness == discoveryv2.DiscoveryFreshnessStale {
				v.err, served.Resources = errors.New("the server behind it does not answer"), nil
			}
			for _, r := range served.Resources {
				if r.ResponseKind != nil {
					v.resources = append(v.resources, metav1.APIResource{
						Name: r.Resource, Kind: r.ResponseKind.Kind, Namespaced: r.Scope == discoveryv2.ScopeNamespace, Verbs: r.Verbs,
					})
				}
			}
			versions = append(versions, v)
		}
	}
	return versions
}

func (s *server) getJSON(ctx context.Context, into any, accept string, path ...string) error {
	body, err := s.rest.Get().AbsPath(path...).SetHeader("Accept", accept).Do(ctx).Raw()
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}

// failure says why those of the groups that matter could not be discovered.
func (c *catalog) failure(matters func(group string) bool) error {
	var errs []error
	for _, group := range slices.Sorted(maps.Keys(c.broken)) {
		if matters(group) {
			errs = append(errs, c.broken[group])
		}
	}
	return errors.Join(errs...)
}

// unlessRemoved drops a 404 once discovery confirms that the API has gone, and its objects with it.
func (s *server) unlessRemoved(ctx context.Context, a api, err error) error {
	if !apierrors.IsNotFound(err) {
		return err
	}
	c, failure := s.discover(ctx)
	if failure != nil || c.broken[a.Group] != nil || slices.ContainsFunc(c.apis, func(b api) bool { return b.GroupResource() == a.GroupResource() }) {
		return fmt.Errorf("404 from version %s of an API that has not been removed: %w", a.Version, err)
	}
	return nil
}
