package hub

import (
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/watch"
)

func decode(body []byte) (*unstructured.Unstructured, error) {
	u := &unstructured.Unstructured{}
	if err := json.Unmarshal(body, &u.Object); err != nil {
		return nil, err
	}
	if u.GetName() == "" {
		return nil, errors.New("metadata.name is required")
	}
	return u, nil
}

func (s *Server) create(c *call) answer {
	u, err := decode(c.body)
	if err != nil {
		return badRequest(err)
	}
	if c.kind.namespaced {
		namespaces := s.core("namespaces")
		home := namespaces.objects[""][c.Namespace]
		if home == nil {
			return failure(apierrors.NewNotFound(namespaces.GroupResource(), c.Namespace))
		}
		if home.GetDeletionTimestamp() != nil {
			refusal := apierrors.NewForbidden(c.groupResource(), u.GetName(),
				fmt.Errorf("unable to create new content in namespace %s because it is being terminated", c.Namespace))
			refusal.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: "NamespaceTerminating"}}
			return failure(refusal)
		}
	}
	if c.kind.objects[c.Namespace][u.GetName()] != nil {
		return failure(apierrors.NewAlreadyExists(c.groupResource(), u.GetName()))
	}
	u.SetNamespace(c.Namespace)
	return reply(http.StatusCreated, c.render(s.insert(c.kind, u)))
}

func (s *Server) patch(c *call, old *object) answer {
	var (
		patched []byte
		err     error
	)
	switch contentType := c.http.Header.Get("Content-Type"); types.PatchType(contentType) {
	case types.MergePatchType:
		patched, err = jsonpatch.MergePatch(old.whole, c.body)
	case types.JSONPatchType:
		var operations jsonpatch.Patch
		if operations, err = jsonpatch.DecodePatch(c.body); err == nil {
			patched, err = operations.Apply(old.whole)
		}
	default:
		err = fmt.Errorf("patches of type %q are not simulated", contentType)
	}
	if err != nil {
		return badRequest(err)
	}
	return s.update(c, old, patched)
}

func (s *Server) update(c *call, old *object, body []byte) answer {
	u, err := decode(body)
	if err != nil {
		return badRequest(err)
	}
	if uid := u.GetUID(); uid != "" && uid != old.GetUID() {
		return c.conflict("the UID has changed")
	}
	if version := u.GetResourceVersion(); version != "" && version != old.GetResourceVersion() {
		return c.conflict("the object has been modified; please apply your changes to the latest version and try again")
	}
	status := old.Object["status"]
	if c.Subresource == "status" {
		status, u = u.Object["status"], old.DeepCopy()
	}
	if delete(u.Object, "status"); status != nil {
		u.Object["status"] = status
	}
	isNew := func(finalizer string) bool { return !slices.Contains(old.GetFinalizers(), finalizer) }
	if old.GetDeletionTimestamp() != nil && slices.ContainsFunc(u.GetFinalizers(), isNew) {
		return failure(apierrors.NewInvalid(old.GroupVersionKind().GroupKind(), c.Name, field.ErrorList{
			field.Forbidden(field.NewPath("metadata", "finalizers"), "no new finalizers can be added if the object is being deleted"),
		}))
	}
	u.SetName(c.Name)
	u.SetNamespace(c.Namespace)
	u.SetUID(old.GetUID())
	u.SetResourceVersion(old.GetResourceVersion())
	u.SetCreationTimestamp(old.GetCreationTimestamp())
	u.SetDeletionTimestamp(old.GetDeletionTimestamp())
	u.SetDeletionGracePeriodSeconds(old.GetDeletionGracePeriodSeconds())
	if reflect.DeepEqual(u.Object, old.Object) {
		return reply(http.StatusOK, c.render(old))
	}
	return reply(http.StatusOK, c.render(s.put(c.kind, u, watch.Modified)))
}

func (c *call) conflict(why string) answer {
	return failure(apierrors.NewConflict(c.groupResource(), c.Name, errors.New(why)))
}

func (s *Server) delete(c *call, o *object) answer {
	var options metav1.DeleteOptions
	if len(c.body) > 0 {
		if err := json.Unmarshal(c.body, &options); err != nil {
			return badRequest(err)
		}
	}
	if p := options.Preconditions; p != nil &&
		(p.UID != nil && *p.UID != o.GetUID() || p.ResourceVersion != nil && *p.ResourceVersion != o.GetResourceVersion()) {
		return c.conflict("Precondition failed: the object might have been deleted and then recreated")
	}
	if policy := options.PropagationPolicy; policy != nil && *policy != metav1.DeletePropagationBackground {
		return badRequest(errors.New("only background propagation is simulated"))
	}
	if terminating := s.terminate(o, options.GracePeriodSeconds); terminating != nil {
		return reply(http.StatusOK, c.render(terminating))
	}
	return success(http.StatusOK)
}

// evict spends one of the disruptions that a budget's status allows, as the
// real server does. Nothing here gives them back.
func (s *Server) evict(c *call, pod *object) answer {
	var eviction policyv1.Eviction
	if err := json.Unmarshal(c.body, &eviction); err != nil {
		return badRequest(err)
	}
	if text(pod.Unstructured, "status", "phase") == "Running" && pod.GetDeletionTimestamp() == nil {
		for _, o := range s.find("policy", "poddisruptionbudgets").in(c.Namespace) {
			var budget policyv1.PodDisruptionBudget
			if err := json.Unmarshal(o.whole, &budget); err != nil {
				return failure(apierrors.NewInternalError(err))
			}
			selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
			if err != nil || !selector.Matches(labels.Set(pod.GetLabels())) {
				continue
			}
			if budget.Status.DisruptionsAllowed <= 0 {
				return failure(apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 0))
			}
			spent := o.DeepCopy()
			if err := unstructured.SetNestedField(spent.Object, int64(budget.Status.DisruptionsAllowed-1), "status", "disruptionsAllowed"); err != nil {
				return failure(apierrors.NewInternalError(err))
			}
			s.put(o.kind, spent, watch.Modified)
		}
	}
	var grace *int64
	if eviction.DeleteOptions != nil {
		grace = eviction.DeleteOptions.GracePeriodSeconds
	}
	s.terminate(pod, grace)
	return success(http.StatusCreated)
}
