package hub

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"unmoor.dev/unmoor/internal/parallel"
	"unmoor.dev/unmoor/inventory"
)

// Hub is an API server that holds objects of OCM or Cluster API. It is safe for concurrent use.
type Hub struct {
	*server

	mu sync.Mutex
	// catalog is the latest that was discovered, and discovered is when.
	catalog    *catalog
	discovered time.Time
	// klusterlets were read while klusterletsOf was the catalog.
	klusterlets   []item
	klusterletsOf *catalog
}

// catalogLife is how long a listing goes by an earlier discovery.
const catalogLife = time.Minute

// Connect opens a context of the kubeconfig that kubectl would use. An empty
// context is the current one or, where there is none, the pod's service account.
func Connect(ctx context.Context, kubeContext string, options Options) (*Hub, error) {
	s, err := connect(ctx, "hub", kubeContext, options)
	if err != nil {
		return nil, err
	}
	return &Hub{server: s}, nil
}

// reading is what was found of one kind, and why that may not be all.
type reading struct {
	items []item
	err   error
}

// List reads those kinds in all namespaces, or with none given every kind but Object.
func (h *Hub) List(ctx context.Context, kinds ...inventory.Kind) inventory.Listing {
	wanted := func(kind inventory.Kind) bool { return len(kinds) == 0 || slices.Contains(kinds, kind) }
	found := map[inventory.Kind]*reading{}
	c, err := h.catalogFor(ctx, wanted)
	var wg parallel.Group
	for _, kind := range hubKinds {
		r := &reading{err: err}
		found[kind] = r
		// A Cluster cannot be described without its Machines and the objects that it names.
		if err == nil && (wanted(kind) || kind == inventory.CAPIObject && wanted(inventory.CAPICluster)) {
			wg.Go(func() { *r = h.readKind(ctx, c, kind) })
		}
	}
	wg.Wait()

	managed := found[inventory.ManagedCluster]
	managed.err = errors.Join(managed.err, h.markOwnAgents(ctx, c, managed.items))
	clusters, objects := found[inventory.CAPICluster], found[inventory.CAPIObject]
	linkReferences(clusters.items, objects.items)
	clusters.err = errors.Join(clusters.err, h.markSelfHosted(ctx, clusters.items, objects.items))
	if wanted(inventory.CAPIObject) {
		h.noteSecrets(ctx, objects.items)
	} else if len(clusters.items) > 0 {
		clusters.err = errors.Join(clusters.err, objects.err)
	}

	homes := map[string]*inventory.Resource{}
	for _, namespace := range found[inventory.Namespace].items {
		homes[namespace.Name] = namespace.Resource
	}
	listing := inventory.Listing{Unknown: map[inventory.Kind]error{}}
	for _, kind := range hubKinds {
		if !wanted(kind) {
			continue
		}
		if err := found[kind].err; err != nil {
			listing.Unknown[kind] = err
		}
		for _, it := range found[kind].items {
			listing.Resources = append(listing.Resources, placed(it.Resource, homes))
		}
	}
	return listing
}

// catalogFor reuses a catalog that has every kind wanted. That a kind is missing takes a fresh one to show.
func (h *Hub) catalogFor(ctx context.Context, wanted func(inventory.Kind) bool) (*catalog, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	lacking := func(kind inventory.Kind) bool {
		apis, err := h.catalog.serving(kind)
		return wanted(kind) && (len(apis) == 0 || err != nil)
	}
	if h.catalog == nil || time.Since(h.discovered) > catalogLife || slices.ContainsFunc(hubKinds, lacking) {
		c, err := h.discover(ctx)
		if err != nil {
			return nil, err
		}
		h.catalog, h.discovered = c, time.Now()
	}
	return h.catalog, nil
}

func (h *Hub) readKind(ctx context.Context, c *catalog, kind inventory.Kind) reading {
	apis, undiscovered := c.serving(kind)
	queries := make([]query, len(apis))
	for i, a := range apis {
		queries[i] = query{api: a}
	}
	items, err := h.readAll(ctx, queries)
	items = slices.DeleteFunc(items, func(it item) bool {
		_, labelled := it.Metadata[clusterNameLabel]
		return it.Kind != kind || kind == inventory.SigningRequest && !labelled
	})
	return reading{items, errors.Join(undiscovered, err)}
}

// placed makes a resource part of its namespace, if that is among homes.
func placed(r *inventory.Resource, homes map[string]*inventory.Resource) *inventory.Resource {
	if home := homes[r.Object.Namespace]; home != nil {
		r.Links = append(r.Links, inventory.Link{Rel: inventory.PartOf, Ref: home.Ref})
	}
	return r
}

func byName(resources []*inventory.Resource) map[string]*inventory.Resource {
	all := make(map[string]*inventory.Resource, len(resources))
	for _, r := range resources {
		all[r.Name] = r
	}
	return all
}

// Expand reads what goes with namespaces and with Clusters.
func (h *Hub) Expand(ctx context.Context, g *inventory.Graph, shallow []*inventory.Resource) inventory.Listing {
	owned := h.expandClusters(ctx, g, inventory.Only(shallow, inventory.CAPICluster))
	listing := h.expandNamespaces(ctx, g, byName(inventory.Only(shallow, inventory.Namespace)))
	listing.Resources = append(listing.Resources, owned.Resources...)
	if owned.Unknown != nil {
		maps.Copy(owned.Unknown, listing.Unknown)
		listing.Unknown = owned.Unknown
	}
	return listing
}

// expandNamespaces lists what else lives in them: all but events, add-ons, works and
// what g has already. If any API cannot be listed, they stay shallow.
func (h *Hub) expandNamespaces(ctx context.Context, g *inventory.Graph, homes map[string]*inventory.Resource) inventory.Listing {
	if len(homes) == 0 {
		return inventory.Listing{}
	}
	names := slices.Sorted(maps.Keys(homes))
	items, err := h.readContents(ctx, names)
	var listing inventory.Listing
	if err != nil {
		listing.Unknown = map[inventory.Kind]error{inventory.Object: err}
	}
	for _, name := range names {
		namespace := *homes[name]
		namespace.Shallow = err != nil
		listing.Resources = append(listing.Resources, &namespace)
	}
	seen := map[string]bool{}
	for _, it := range items {
		// OpenShift serves some objects, role bindings among them, under two groups.
		alias := seen[it.ID] || g.Get(inventory.Ref{Kind: inventory.RoleBinding, ID: it.ID}) != nil
		if g.Get(it.Ref) == nil && it.Kind != inventory.RoleBinding && homes[it.Object.Namespace] != nil && !alias {
			seen[it.ID] = true
			listing.Resources = append(listing.Resources, placed(it.Resource, homes))
		}
	}
	return listing
}

func (h *Hub) readContents(ctx context.Context, inNamespaces []string) ([]item, error) {
	c, err := h.discover(ctx)
	if err != nil {
		return nil, err
	}
	var queries []query
	for _, a := range c.contents() {
		queries = append(queries, scopes(a, inNamespaces)...)
	}
	items, err := h.readAll(ctx, queries)
	// The metrics APIs store nothing, and are the ones most often down.
	mayStore := func(group string) bool { return !strings.HasSuffix("."+group, ".metrics.k8s.io") }
	return items, errors.Join(c.failure(mayStore), err)
}

// contents are the APIs that Expand reads.
func (c *catalog) contents() []api {
	return slices.DeleteFunc(slices.Clone(c.apis), func(a api) bool {
		kind := kindOfAPI(a.groupKind())
		events := a.Resource == "events" && (a.Group == "" || a.Group == "events.k8s.io")
		return !a.namespaced || events || kind == inventory.AddOn || kind == inventory.Work
	})
}
