package hub

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// object is one version of an object. It never changes, so it is encoded once.
type object struct {
	*unstructured.Unstructured
	kind            *kind
	key             string
	whole, metadata []byte
}

func named(namespace, name string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	u.SetNamespace(namespace)
	u.SetName(name)
	return u
}

func text(u *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(u.Object, path...)
	return value
}

// encode is for values that came from JSON or from API types, which always encode.
func encode(value any) []byte {
	encoded, _ := json.Marshal(value)
	return encoded
}

func (s *Server) stamp(k *kind, u *unstructured.Unstructured) *object {
	s.revision++
	u.SetResourceVersion(strconv.Itoa(s.revision))
	u.SetGroupVersionKind(k.GroupVersion().WithKind(k.name))
	return &object{
		Unstructured: u, kind: k, key: u.GetNamespace() + "/" + u.GetName(), whole: encode(u.Object),
		metadata: encode(map[string]any{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata", "metadata": u.Object["metadata"]}),
	}
}

// insert stores a new object, with what a real server's controllers would add.
func (s *Server) insert(k *kind, u *unstructured.Unstructured) *object {
	u.SetUID(types.UID(uuid.NewString()))
	u.SetCreationTimestamp(metav1.Now())
	u.SetDeletionTimestamp(nil)
	switch {
	case k.is("namespaces"):
		u.Object["status"] = map[string]any{"phase": "Active"}
		defer s.insert(s.core("serviceaccounts"), named(u.GetName(), "default"))
		defer s.insert(s.core("configmaps"), named(u.GetName(), "kube-root-ca.crt"))
	case k.is("pods"):
		u.Object["status"] = map[string]any{"phase": "Pending"}
	case !k.is("nodes"):
		delete(u.Object, "status")
	}
	if k.objects[u.GetNamespace()] == nil {
		k.objects[u.GetNamespace()] = map[string]*object{}
	}
	s.population[u.GetNamespace()]++
	return s.put(k, u, watch.Added)
}

// put stores a version and lets the garbage collector look at it.
func (s *Server) put(k *kind, u *unstructured.Unstructured, event watch.EventType) *object {
	o := s.stamp(k, u)
	k.objects[o.GetNamespace()][o.GetName()], s.byUID[o.GetUID()] = o, o
	for _, owner := range o.GetOwnerReferences() {
		if s.dependents[owner.UID] == nil {
			s.dependents[owner.UID] = map[types.UID]bool{}
		}
		s.dependents[owner.UID][o.GetUID()] = true
	}
	k.notify(event, o)
	s.collect(o.GetUID())
	s.finish(o.GetUID())
	return o
}

// terminate starts a deletion. It returns the object as it is then, or nil if nothing held it back.
func (s *Server) terminate(o *object, graceSeconds *int64) *object {
	grace := gracePeriod(o, graceSeconds)
	if o.GetDeletionTimestamp() != nil && (grace > 0 || !inGrace(o)) {
		return o
	}
	if grace == 0 && len(o.GetFinalizers()) == 0 && !o.kind.is("namespaces") {
		s.remove(o)
		return nil
	}
	u := o.DeepCopy()
	u.SetDeletionTimestamp(&metav1.Time{Time: time.Now().Add(time.Duration(grace) * time.Second)})
	u.SetDeletionGracePeriodSeconds(&grace)
	if !o.kind.is("namespaces") {
		return s.put(o.kind, u, watch.Modified)
	}
	u.Object["status"] = map[string]any{"phase": "Terminating"}
	terminating := s.put(o.kind, u, watch.Modified)
	for _, k := range s.kinds {
		for _, content := range k.in(o.GetName()) {
			if live := s.byUID[content.GetUID()]; live != nil {
				s.terminate(live, nil)
			}
		}
	}
	return terminating
}

// gracePeriod is zero for all but running pods, which stay until their kubelet deletes them with none.
func gracePeriod(o *object, asked *int64) int64 {
	phase := text(o.Unstructured, "status", "phase")
	if !o.kind.is("pods") || text(o.Unstructured, "spec", "nodeName") == "" || phase == "Succeeded" || phase == "Failed" {
		return 0
	}
	if asked != nil {
		return *asked
	}
	if own, found, _ := unstructured.NestedInt64(o.Object, "spec", "terminationGracePeriodSeconds"); found {
		return own
	}
	return 30
}

func inGrace(o *object) bool {
	seconds := o.GetDeletionGracePeriodSeconds()
	return seconds != nil && *seconds > 0
}

// finish removes an object that is being deleted once nothing holds it back.
func (s *Server) finish(uid types.UID) {
	o := s.byUID[uid]
	if o == nil || o.GetDeletionTimestamp() == nil || len(o.GetFinalizers()) > 0 || inGrace(o) {
		return
	}
	if !o.kind.is("namespaces") || s.population[o.GetName()] == 0 {
		s.remove(o)
	}
}

func (s *Server) remove(o *object) {
	uid, namespace := o.GetUID(), o.GetNamespace()
	if s.byUID[uid] == nil {
		return
	}
	delete(o.kind.objects[namespace], o.GetName())
	delete(s.byUID, uid)
	s.population[namespace]--
	o.kind.notify(watch.Deleted, s.stamp(o.kind, o.DeepCopy()))
	for dependent := range s.dependents[uid] {
		s.collect(dependent)
	}
	delete(s.dependents, uid)
	if home := s.core("namespaces").objects[""][namespace]; home != nil {
		s.finish(home.GetUID())
	}
}

// collect deletes an object whose owners have all gone, and otherwise forgets those that have.
func (s *Server) collect(uid types.UID) {
	o := s.byUID[uid]
	if o == nil {
		return
	}
	owners := o.GetOwnerReferences()
	living := slices.DeleteFunc(slices.Clone(owners), func(owner metav1.OwnerReference) bool { return s.byUID[owner.UID] == nil })
	switch len(living) {
	case len(owners):
	case 0:
		s.terminate(o, nil)
	default:
		u := o.DeepCopy()
		u.SetOwnerReferences(living)
		s.put(o.kind, u, watch.Modified)
	}
}
