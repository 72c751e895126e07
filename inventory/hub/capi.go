package hub

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/parallel"
	"unmoor.dev/unmoor/inventory"
)

// fewSecrets is the most that are asked for one by one without trying a list first.
const fewSecrets = 8

func isMachine(r *inventory.Resource) bool {
	return r.Object.Group == capiGroup && r.Object.Kind == "Machine"
}

func isInfrastructureCluster(r *inventory.Resource) bool {
	return r.Object.Group == "infrastructure."+capiGroup && strings.HasSuffix(r.Object.Kind, "Cluster")
}

func replicas(body content) *int {
	count, ok := field[any](body, "spec", "replicas").(int64)
	if !ok {
		return nil
	}
	return new(int(count))
}

func describeCAPI(r *inventory.Resource, body content) {
	annotated := func(name string) bool {
		_, ok := r.Object.Annotations[capiGroup+"/"+name]
		return ok
	}
	detail := &inventory.CAPIDetail{
		Paused:   field[bool](body, "spec", "paused") || annotated("paused"),
		Topology: r.Kind == inventory.CAPICluster && len(field[map[string]any](body, "spec", "topology")) > 0,
		Replicas: replicas(body),
		Autoscaled: annotated("replicas-managed-by") ||
			annotated("cluster-api-autoscaler-node-group-min-size") || annotated("cluster-api-autoscaler-node-group-max-size"),
	}
	r.Object.CAPI = detail
	if isInfrastructureCluster(r) || r.Object.Kind == "OpenStackMachineTemplate" {
		detail.Names = lists.SortedSet(namesIn("spec", body["spec"]))
	}
	detail.Secrets = lists.SortedSet(secretsIn("spec", body["spec"]))
	r.Shallow = r.Kind == inventory.CAPICluster
	switch {
	case isMachine(r):
		detail.ServerID, r.Addresses = body.serverID(), body.addresses()
	case r.Object.Kind == "OpenStackServer":
		detail.ServerID = body.text("status", "instanceID")
	case isInfrastructureCluster(r):
		for _, address := range []string{
			body.text("spec", "apiServerFloatingIP"), body.text("spec", "apiServer", "floatingIP"),
			body.text("spec", "bastion", "floatingIP"), body.text("spec", "bastion", "instance", "floatingIP"),
		} {
			if address != "" {
				detail.SuppliedAddresses = append(detail.SuppliedAddresses, address)
			}
		}
	}
}

// namesIn returns the texts under a key that may name something in the cloud. The provider's versions differ in all but those endings.
func namesIn(key string, value any) (names []string) {
	switch value := value.(type) {
	case string:
		ends := func(ending string) bool { return strings.HasSuffix(strings.ToLower(key), ending) }
		if value != "" && slices.ContainsFunc([]string{"id", "ip", "name", "host"}, ends) {
			names = append(names, value)
		}
	case []any:
		for _, entry := range value {
			names = append(names, namesIn(key, entry)...)
		}
	case map[string]any:
		if tags, _, _ := unstructured.NestedStringSlice(value, "tags"); key == "filter" && len(tags) > 0 {
			names = append(names, inventory.TagFilter+strings.Join(tags, ","))
		}
		for key, entry := range value {
			if key != "identityRef" {
				names = append(names, namesIn(key, entry)...)
			}
		}
	}
	return names
}

// secretsIn returns the Secrets that are named under a key, as those of a machine's files are.
func secretsIn(key string, value any) (names []string) {
	switch value := value.(type) {
	case []any:
		for _, entry := range value {
			names = append(names, secretsIn(key, entry)...)
		}
	case map[string]any:
		if name, named := value["name"].(string); named && (key == "secret" || key == "secretRef") {
			names = append(names, name)
		}
		for key, entry := range value {
			names = append(names, secretsIn(key, entry)...)
		}
	}
	return names
}

// references are the places under spec where an object names another that it needs.
var (
	clusterReferences  = [][]string{{"controlPlaneRef"}, {"infrastructureRef"}}
	templateReferences = [][]string{
		{"template", "spec", "infrastructureRef"}, {"template", "spec", "bootstrap", "configRef"},
		{"machineTemplate", "infrastructureRef"}, {"machineTemplate", "spec", "infrastructureRef"},
	}
)

// linkReferences has each Cluster refer to its control plane and its infrastructure, and what makes machines to its templates.
func linkReferences(clusters, objects []item) {
	type key struct{ group, kind, namespace, name string }
	refs := make(map[key]inventory.Ref, len(objects))
	for _, o := range objects {
		refs[key{o.Object.Group, o.Object.Kind, o.Object.Namespace, o.Name}] = o.Ref
	}
	link := func(from item, references [][]string) {
		body := field[map[string]any](from.content, "spec")
		for _, at := range references {
			to := content(field[map[string]any](body, at...))
			group := cmp.Or(to.text("apiGroup"), schema.FromAPIVersionAndKind(to.text("apiVersion"), "").Group)
			namespace := cmp.Or(to.text("namespace"), from.Object.Namespace)
			if ref, ok := refs[key{group, to.text("kind"), namespace, to.text("name")}]; ok {
				from.Links = append(from.Links, inventory.Link{Rel: inventory.Refers, Ref: ref})
			}
		}
	}
	for _, cluster := range clusters {
		link(cluster, clusterReferences)
	}
	for _, o := range objects {
		link(o, templateReferences)
	}
}

// markSelfHosted finds the Clusters that run this API server. Without the right
// to list Nodes, only their endpoints tell.
func (h *Hub) markSelfHosted(ctx context.Context, clusters, objects []item) error {
	if len(clusters) == 0 {
		return nil
	}
	own, err := h.read(ctx, query{api: nodes})
	if err != nil && !errors.Is(err, inventory.ErrForbidden) {
		return err
	}
	// A provider ID may be written with or without its region.
	machineID := func(it item) string { return cmp.Or(it.content.serverID(), it.content.text("spec", "providerID")) }
	ownMachines := map[string]bool{}
	for _, node := range own {
		ownMachines[machineID(node)] = true
	}
	hosting := map[types.NamespacedName]bool{}
	for _, o := range objects {
		if id := machineID(o); isMachine(o.Resource) && id != "" && ownMachines[id] {
			hosting[types.NamespacedName{Namespace: o.Object.Namespace, Name: o.content.text("spec", "clusterName")}] = true
		}
	}
	for _, c := range clusters {
		port := strconv.FormatInt(field[int64](c.content, "spec", "controlPlaneEndpoint", "port"), 10)
		endpoint := net.JoinHostPort(c.content.text("spec", "controlPlaneEndpoint", "host"), port)
		c.Object.CAPI.SelfHosted = hostPort(endpoint) == h.address || hosting[types.NamespacedName{Namespace: c.Object.Namespace, Name: c.Name}]
	}
	return nil
}

// noteSecrets reads only the metadata of the credentials Secrets. One that cannot be read is not missing.
func (h *Hub) noteSecrets(ctx context.Context, objects []item) {
	users := map[types.NamespacedName][]item{}
	for _, o := range objects {
		ref := content(field[map[string]any](o.content, "spec", "identityRef"))
		if isInfrastructureCluster(o.Resource) && ref.text("name") != "" && cmp.Or(ref.text("type"), ref.text("kind"), "Secret") == "Secret" {
			secret := types.NamespacedName{Namespace: o.Object.Namespace, Name: ref.text("name")}
			users[secret] = append(users[secret], o)
		}
	}
	if len(users) > fewSecrets {
		present, _ := h.read(ctx, query{api: secrets}) // the gets below do without it
		for _, secret := range present {
			name := types.NamespacedName{Namespace: secret.Object.Namespace, Name: secret.Name}
			dependOnOwner(users[name], secret.Links)
			delete(users, name)
		}
	}
	var wg parallel.Group
	for secret, clusters := range users {
		wg.Go(func() {
			found, err := h.metadata.Resource(secrets.GroupVersionResource).Namespace(secret.Namespace).Get(ctx, secret.Name, metav1.GetOptions{})
			if err == nil {
				dependOnOwner(clusters, ownerLinks(found))
			} else if saysGone(err, secret.Name) {
				for _, cluster := range clusters {
					cluster.Object.CAPI.MissingSecret = secret.Name
				}
			}
		})
	}
	wg.Wait()
}

// expandClusters adds the Secrets and ConfigMaps in their namespaces that have an owner, and are marked to keep or named by an object.
// Listing those is a right that unmoor can do without.
func (h *Hub) expandClusters(ctx context.Context, g *inventory.Graph, clusters []*inventory.Resource) inventory.Listing {
	namespaces := lists.SortedSet(lists.Map(clusters, func(r *inventory.Resource) string { return r.Object.Namespace }))
	users := map[types.NamespacedName][]inventory.Link{}
	for _, r := range g.OfKind(inventory.CAPIObject) {
		for _, name := range r.Object.CAPI.Secrets {
			secret := types.NamespacedName{Namespace: r.Object.Namespace, Name: name}
			users[secret] = append(users[secret], inventory.Link{Rel: inventory.Refers, Ref: r.Ref, Inbound: true})
		}
	}
	var listing inventory.Listing
	for _, a := range []api{secrets, configMaps} {
		items, err := h.readAll(ctx, scopes(a, namespaces))
		if err != nil && !errors.Is(err, inventory.ErrForbidden) {
			return inventory.Listing{Unknown: map[inventory.Kind]error{inventory.CAPIObject: err}}
		}
		for _, it := range items {
			var named []inventory.Link
			if a == secrets {
				named = users[types.NamespacedName{Namespace: it.Object.Namespace, Name: it.Name}]
			}
			if len(it.Links) > 0 && (it.Wanted() || len(named) > 0) && g.Get(it.Ref) == nil {
				it.Links = append(it.Links, named...)
				listing.Resources = append(listing.Resources, placed(it.Resource, byName(g.Named(inventory.Namespace, it.Object.Namespace))))
			}
		}
	}
	for _, r := range clusters {
		cluster := *r
		cluster.Shallow = false
		listing.Resources = append(listing.Resources, &cluster)
	}
	return listing
}

// dependOnOwner has the users of a Secret need its only owner, with which the hub would delete it.
func dependOnOwner(users []item, owners []inventory.Link) {
	for _, user := range users {
		if len(owners) == 1 && owners[0].Ref != user.Ref {
			user.Links = append(user.Links, inventory.Link{Rel: inventory.Refers, Ref: owners[0].Ref})
		}
	}
}

// nudge changes an annotation, on which a controller that has backed off tries again at once.
func (h *Hub) nudge(ctx context.Context, r *inventory.Resource) error {
	_, err := h.edit(ctx, r, func(*unstructured.Unstructured) (*patch, error) {
		var p patch
		p.Metadata.Annotations = content{"unmoor.dev/nudged": time.Now().UTC().Format(time.RFC3339Nano)}
		return &p, nil
	})
	return err
}
