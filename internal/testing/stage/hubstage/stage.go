// Package hubstage builds objects on a hub and plays the controllers of OCM,
// Cluster API and the kubelet against them. It needs only a *rest.Config, so one
// scenario runs on both the simulator and a real API server. Everything is
// scoped to the names that it is given, so that scenarios can share a server.
package hubstage

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// Kind is a kind of object, as Kubernetes spells it.
type Kind string

// The kinds that can be staged.
const (
	Namespace           Kind = "Namespace"
	ConfigMap           Kind = "ConfigMap"
	Secret              Kind = "Secret"
	ServiceAccount      Kind = "ServiceAccount"
	Lease               Kind = "Lease"
	Role                Kind = "Role"
	Klusterlet          Kind = "Klusterlet"
	RoleBinding         Kind = "RoleBinding"
	SigningRequest      Kind = "CertificateSigningRequest"
	ManagedCluster      Kind = "ManagedCluster"
	ManagedClusterAddOn Kind = "ManagedClusterAddOn"
	ManifestWork        Kind = "ManifestWork"
	CAPICluster         Kind = "Cluster"
	MachineDeployment   Kind = "MachineDeployment"
	MachineSet          Kind = "MachineSet"
	CAPIMachine         Kind = "Machine"
	KubeadmControlPlane Kind = "KubeadmControlPlane"
	OpenStackCluster    Kind = "OpenStackCluster"
	OpenStackMachine    Kind = "OpenStackMachine"
	OpenStackServer     Kind = "OpenStackServer"
	OpenStackTemplate   Kind = "OpenStackMachineTemplate"
	KubeNode            Kind = "Node"
	KubePod             Kind = "Pod"
	KubeService         Kind = "Service"
	ReplicaSet          Kind = "ReplicaSet"
	DaemonSet           Kind = "DaemonSet"
	Budget              Kind = "PodDisruptionBudget"
)

const (
	ocm                 = "open-cluster-management.io"
	capiGroup           = "cluster.x-k8s.io"
	infrastructureGroup = "infrastructure." + capiGroup
	// writers is how many objects are written at once.
	writers = 8
)

// apiVersions has each kind's version. A group alone stands for the server's version of Cluster API.
var apiVersions = map[Kind]string{
	Namespace: "v1", ConfigMap: "v1", Secret: "v1", ServiceAccount: "v1", KubeNode: "v1", KubePod: "v1", KubeService: "v1",
	ReplicaSet: "apps/v1", DaemonSet: "apps/v1", Budget: "policy/v1", Lease: "coordination.k8s.io/v1",
	Klusterlet: "operator." + ocm + "/v1", Role: "rbac.authorization.k8s.io/v1",
	RoleBinding: "rbac.authorization.k8s.io/v1", SigningRequest: "certificates.k8s.io/v1",
	ManagedCluster: "cluster." + ocm + "/v1", ManagedClusterAddOn: "addon." + ocm + "/v1alpha1", ManifestWork: "work." + ocm + "/v1",
	CAPICluster: capiGroup + "/", MachineDeployment: capiGroup + "/", MachineSet: capiGroup + "/", CAPIMachine: capiGroup + "/",
	KubeadmControlPlane: "controlplane." + capiGroup + "/",
	OpenStackCluster:    infrastructureGroup + "/v1beta1", OpenStackMachine: infrastructureGroup + "/v1beta1",
	OpenStackTemplate: infrastructureGroup + "/v1beta1", OpenStackServer: infrastructureGroup + "/v1alpha1",
}

// Fields is a piece of an object's JSON.
type Fields = map[string]any

// Key names an object.
type Key struct {
	Kind            Kind
	Namespace, Name string
}

// String is "Kind namespace/name", or "Kind name".
func (k Key) String() string {
	return string(k.Kind) + " " + strings.TrimPrefix(k.Namespace+"/"+k.Name, "/")
}

func keyOf(u *unstructured.Unstructured) Key {
	return Key{Kind(u.GetKind()), u.GetNamespace(), u.GetName()}
}

// Object is an object to create.
type Object struct {
	Key
	Labels, Annotations map[string]string
	Finalizers          []string
	// Owner becomes its controller.
	Owner *unstructured.Unstructured
	// Fields are those beside the metadata, such as spec.
	Fields Fields
	Status Fields
}

// Stage is a hub to stage things on. It is safe for concurrent use.
type Stage struct {
	// Resync replaces the usual time between idle looks. Set it before any controller is played.
	Resync time.Duration

	client      dynamic.Interface
	capiVersion string

	playing context.Context
	stop    context.CancelFunc
	players sync.WaitGroup

	mu     sync.Mutex
	events map[eventID]event
	faults map[string]error
}

// New connects as an administrator. Close it to stop what it plays.
func New(config *rest.Config) (*Stage, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	if err != nil {
		return nil, err
	}
	var groups metav1.APIGroupList
	body, err := client.Get().AbsPath("/apis").SetHeader("Accept", "application/json").DoRaw(context.Background())
	if err == nil {
		err = json.Unmarshal(body, &groups)
	}
	if err != nil {
		return nil, fmt.Errorf("discover the hub's APIs: %w", err)
	}
	s := &Stage{client: dynamic.New(client), capiVersion: "v1beta2", events: map[eventID]event{}, faults: map[string]error{}}
	for _, group := range groups.Groups {
		if group.Name == capiGroup {
			s.capiVersion = group.PreferredVersion.Version
		}
	}
	s.playing, s.stop = context.WithCancel(context.Background())
	return s, nil
}

func (s *Stage) groupVersion(kind Kind) schema.GroupVersion {
	version := apiVersions[kind]
	if strings.HasSuffix(version, "/") {
		version += s.capiVersion
	}
	return schema.FromAPIVersionAndKind(version, "").GroupVersion()
}

func (k Kind) plural() string { return strings.ToLower(string(k)) + "s" }

func (s *Stage) api(kind Kind, namespace string) dynamic.ResourceInterface {
	return s.client.Resource(s.groupVersion(kind).WithResource(kind.plural())).Namespace(namespace)
}

// Create makes one object, with its status.
func (s *Stage) Create(ctx context.Context, o Object) (*unstructured.Unstructured, error) {
	u := &unstructured.Unstructured{Object: Fields{}}
	for name, value := range o.Fields {
		u.Object[name] = value
	}
	u.SetGroupVersionKind(s.groupVersion(o.Kind).WithKind(string(o.Kind)))
	u.SetName(o.Name)
	u.SetLabels(o.Labels)
	u.SetAnnotations(o.Annotations)
	u.SetFinalizers(o.Finalizers)
	if o.Owner != nil {
		u.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(o.Owner, o.Owner.GroupVersionKind())})
	}
	created, err := s.api(o.Kind, o.Namespace).Create(ctx, u, metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("create %s: %w", o.Key, err)
	}
	if o.Status != nil {
		return s.Patch(ctx, o.Key, Fields{"status": o.Status}, "status")
	}
	return created, nil
}

// AddNamespace makes a namespace unless it is there.
func (s *Stage) AddNamespace(ctx context.Context, name string) error {
	_, err := s.Create(ctx, Object{Key: Key{Namespace, "", name}})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// Get reads an object, which is nil if it or its API does not exist.
func (s *Stage) Get(ctx context.Context, key Key) (*unstructured.Unstructured, error) {
	u, err := s.api(key.Kind, key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return u, err
}

// Patch applies a JSON merge patch.
func (s *Stage) Patch(ctx context.Context, key Key, patch Fields, subresource ...string) (*unstructured.Unstructured, error) {
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	u, err := s.api(key.Kind, key.Namespace).Patch(ctx, key.Name, types.MergePatchType, body, metav1.PatchOptions{}, subresource...)
	if err != nil {
		return nil, fmt.Errorf("patch %s: %w", key, err)
	}
	return u, nil
}

// Delete starts an object's deletion, as a person or Argo CD would. One that has gone is no error.
func (s *Stage) Delete(ctx context.Context, key Key) error {
	return s.delete(ctx, key, metav1.DeleteOptions{})
}

func (s *Stage) delete(ctx context.Context, key Key, options metav1.DeleteOptions) error {
	if err := s.api(key.Kind, key.Namespace).Delete(ctx, key.Name, options); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete %s: %w", key, err)
	}
	return nil
}

// selection is the objects of a kind that match selectors.
type selection struct {
	kind           Kind
	namespace      string
	labels, fields string
}

func only(key Key) selection {
	return selection{kind: key.Kind, namespace: key.Namespace, fields: "metadata.name=" + key.Name}
}

func (q selection) options() metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: q.labels, FieldSelector: q.fields}
}

type objects []*unstructured.Unstructured

// list reads selections in turn. An API that does not exist has no objects.
func (s *Stage) list(ctx context.Context, selections ...selection) (objects, error) {
	var found objects
	for _, q := range selections {
		list, err := s.api(q.kind, q.namespace).List(ctx, q.options())
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("list %s: %w", q.kind.plural(), err)
		}
		for i := range list.Items {
			found = append(found, &list.Items[i])
		}
	}
	return found, nil
}

func (all objects) where(matches func(*unstructured.Unstructured) bool) objects {
	var found objects
	for _, u := range all {
		if matches(u) {
			found = append(found, u)
		}
	}
	return found
}

func (all objects) of(kind Kind) objects {
	return all.where(func(u *unstructured.Unstructured) bool { return Kind(u.GetKind()) == kind })
}

func (all objects) ownedBy(owner *unstructured.Unstructured) objects {
	return all.where(func(u *unstructured.Unstructured) bool { return metav1.IsControlledBy(u, owner) })
}

func (all objects) get(key Key) *unstructured.Unstructured {
	for _, u := range all {
		if keyOf(u) == key {
			return u
		}
	}
	return nil
}

func deleting(u *unstructured.Unstructured) bool { return u.GetDeletionTimestamp() != nil }
func living(u *unstructured.Unstructured) bool   { return u != nil && !deleting(u) }

func each[T any](items []T, do func(T) error) error {
	var group errgroup.Group
	group.SetLimit(writers)
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}

// builder creates objects until one fails.
type builder struct {
	stage *Stage
	err   error
}

func (b *builder) add(ctx context.Context, o Object) (created *unstructured.Unstructured) {
	if b.err == nil {
		created, b.err = b.stage.Create(ctx, o)
	}
	return created
}

func conditions(name, status, reason string) Fields {
	return Fields{"conditions": []Fields{{"type": name, "status": status, "reason": reason, "message": "", "lastTransitionTime": metav1.Now()}}}
}
