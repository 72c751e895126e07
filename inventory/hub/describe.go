package hub

import (
	"errors"
	"net/netip"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"unmoor.dev/unmoor/inventory"
)

// TaintKey is the key of unmoor's taint on a ManagedCluster.
const TaintKey = "unmoor.dev/removing"

// cordonAnnotation tells unmoor's cordon on a Node from anybody else's.
const cordonAnnotation = "unmoor.dev/cordoned"

// droppedAnnotations are bulky, and on a Secret they hold its data.
var droppedAnnotations = []string{
	"kubectl.kubernetes.io/last-applied-configuration",
	"kapp.k14s.io/original",
	"openshift.io/token-secret.value",
}

// content is an object's JSON. A field that is missing or of another type reads as zero.
type content map[string]any

func field[T any](c content, path ...string) T {
	value, _, _ := unstructured.NestedFieldNoCopy(c, path...)
	typed, _ := value.(T)
	return typed
}

func (c content) text(path ...string) string { return field[string](c, path...) }

func (c content) list(path ...string) []content {
	var entries []content
	for _, entry := range field[[]any](c, path...) {
		if object, ok := entry.(map[string]any); ok {
			entries = append(entries, object)
		}
	}
	return entries
}

// condition returns the condition of that type if it is true. Cluster API's
// v1beta1 keeps the newer conditions under status.v1beta2.
func (c content) condition(name string) content {
	for _, condition := range slices.Concat(c.list("status", "conditions"), c.list("status", "v1beta2", "conditions")) {
		if condition.text("type") == name && condition.text("status") == "True" {
			return condition
		}
	}
	return nil
}

func (c content) addresses() []inventory.Address {
	var addresses []inventory.Address
	for _, entry := range c.list("status", "addresses") {
		ip, err := netip.ParseAddr(entry.text("address"))
		if address := (inventory.Address{IP: ip}); err == nil && !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// serverID reads a provider ID of the form openstack://[region]/ID.
func (c content) serverID() string {
	location, ok := strings.CutPrefix(c.text("spec", "providerID"), "openstack://")
	if !ok {
		return ""
	}
	return location[strings.LastIndex(location, "/")+1:]
}

func (s *server) describe(a api, object metav1.Object, body content) item {
	r := &inventory.Resource{
		Ref:      inventory.Ref{Kind: kindOf(a.groupKind(), object.GetNamespace(), object.GetName()), ID: string(object.GetUID())},
		Name:     object.GetName(),
		Created:  object.GetCreationTimestamp().UTC(),
		Metadata: object.GetLabels(),
		Object: &inventory.ObjectDetail{
			Group: a.Group, Version: a.Version, Resource: a.Resource, Kind: a.kind,
			Namespace:       object.GetNamespace(),
			ResourceVersion: object.GetResourceVersion(),
			Annotations:     object.GetAnnotations(),
			Finalizers:      object.GetFinalizers(),
		},
	}
	for _, key := range droppedAnnotations {
		delete(r.Object.Annotations, key)
	}
	r.Links = ownerLinks(object)
	if at := object.GetDeletionTimestamp(); at != nil {
		r.Phase, r.Object.DeletedAt, r.Status = inventory.Deleting, at.UTC(), deletionStatus(r, body)
	}
	switch r.Kind {
	case inventory.ManagedCluster:
		r.Object.Cluster = s.managedClusterDetail(r, body)
	case inventory.Namespace:
		r.Shallow = true
	case inventory.CAPICluster, inventory.CAPIObject:
		describeCAPI(r, body)
	case inventory.Node:
		r.Parent, r.Addresses = body.serverID(), body.addresses()
		for _, used := range field[[]any](body, "status", "volumesInUse") {
			// The driver's name, and the volume's ID after a caret or a slash.
			name, _ := used.(string)
			volume := inventory.Ref{Kind: inventory.Volume, ID: name[strings.LastIndexAny(name, "^/")+1:]}
			r.Links = append(r.Links, inventory.Link{Rel: inventory.Refers, Ref: volume})
		}
		if field[bool](body, "spec", "unschedulable") {
			r.Status = "unschedulable"
			if r.Object.Annotations[cordonAnnotation] != "" {
				r.Status = inventory.Cordoned
			}
		}
	default:
	}
	return item{r, body}
}

// deletionStatus says what a deletion is waiting for.
func deletionStatus(r *inventory.Resource, body content) string {
	for _, name := range []string{"Deleting", "NamespaceDeletionDiscoveryFailure", "NamespaceFinalizersRemaining", "NamespaceContentRemaining"} {
		if condition := body.condition(name); condition != nil {
			words := strings.Join(strings.Fields(condition.text("reason")+": "+condition.text("message")), " ")
			return strings.Trim(words, ": ")
		}
	}
	if len(r.Object.Finalizers) > 0 {
		return "waiting for " + strings.Join(r.Object.Finalizers, ", ")
	}
	return "terminating"
}

// apiOf is where a listed resource came from. It refuses one that lacks a name
// or a UID, since a request for it would reach other objects.
func apiOf(r *inventory.Resource) (api, error) {
	if r == nil || r.Object == nil || r.Object.Resource == "" || r.Name == "" || r.ID == "" {
		return api{}, errors.New("the resource is not a listed Kubernetes object")
	}
	o := r.Object
	return api{schema.GroupVersionResource{Group: o.Group, Version: o.Version, Resource: o.Resource}, o.Kind, o.Namespace != ""}, nil
}

func ownerLinks(object metav1.Object) (links []inventory.Link) {
	for _, owner := range object.GetOwnerReferences() {
		kind := kindOf(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind(), object.GetNamespace(), owner.Name)
		links = append(links, inventory.Link{Rel: inventory.Made, Ref: inventory.Ref{Kind: kind, ID: string(owner.UID)}, Inbound: true})
	}
	return links
}
