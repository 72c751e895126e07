package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"unmoor.dev/unmoor/inventory"
)

// conflicts is how often an edit starts over when another writer came first.
var conflicts = wait.Backoff{Steps: 10, Duration: 5 * time.Millisecond, Factor: 1.5, Jitter: 1}

// Do carries out Delete, Taint, Untaint, Unfinalize, Nudge or Shrink.
func (h *Hub) Do(ctx context.Context, op inventory.Operation) (done bool, err error) {
	return h.carryOut(ctx, op, func(ctx context.Context) (bool, error) {
		switch {
		case op.Verb == inventory.Delete:
			return h.delete(ctx, op.Target)
		case op.Verb == inventory.Unfinalize:
			return true, h.unfinalize(ctx, op.Target, op.Finalizers)
		case op.Verb == inventory.Nudge:
			return true, h.nudge(ctx, op.Target)
		case op.Verb == inventory.Shrink:
			return true, h.shrink(ctx, op.Target, op.Other, op.Count)
		case op.Target.Kind == inventory.ManagedCluster && (op.Verb == inventory.Taint || op.Verb == inventory.Untaint):
			return true, h.setTaint(ctx, op.Target, op.Verb == inventory.Taint)
		}
		return false, errors.ErrUnsupported
	})
}

// carryOut checks an operation's target, runs it, and explains its failure.
func (s *server) carryOut(ctx context.Context, op inventory.Operation, run func(context.Context) (done bool, err error)) (bool, error) {
	if _, err := apiOf(op.Target); err != nil {
		return false, s.explain(string(op.Verb), err)
	}
	return op.Run(ctx, func(ctx context.Context) (bool, error) {
		done, err := run(ctx)
		return done && err == nil, s.explain(fmt.Sprintf("%s %s %s", op.Verb, op.Target.Object.Kind, op.Target.Label()), err)
	})
}

func (s *server) delete(ctx context.Context, r *inventory.Resource) (gone bool, err error) {
	a, err := apiOf(r)
	if err != nil {
		return false, err
	}
	options, err := json.Marshal(metav1.DeleteOptions{
		TypeMeta:          metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"},
		Preconditions:     metav1.NewUIDPreconditions(r.ID),
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	if err != nil {
		return false, err
	}
	root := "/apis"
	if a.Group == "" {
		root = "/api"
	}
	// The dynamic client discards the answer, which alone tells gone from terminating.
	result := s.rest.Delete().AbsPath(root, a.Group, a.Version).
		NamespaceIfScoped(r.Object.Namespace, a.namespaced).Resource(a.Resource).Name(r.Name).
		SetHeader("Content-Type", runtime.ContentTypeJSON).Body(options).Do(ctx)
	if err := result.Error(); apierrors.IsConflict(err) {
		live, readErr := s.current(ctx, r)
		if readErr != nil || live == nil || live.GetDeletionTimestamp() != nil {
			return live == nil, readErr
		}
		return false, err
	} else if err != nil {
		return true, s.unlessGone(ctx, a, r.Name, err)
	}
	body, _ := result.Raw()
	var answer metav1.Status
	return json.Unmarshal(body, &answer) == nil && answer.Kind == "Status" && answer.Status == metav1.StatusSuccess, nil
}

// post sends an object to a path, and decodes the answer into answer unless that is nil.
func (s *server) post(ctx context.Context, object, answer any, path ...string) error {
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	result := s.rest.Post().AbsPath(path...).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Do(ctx)
	if err := result.Error(); err != nil || answer == nil {
		return err
	}
	body, _ = result.Raw()
	return json.Unmarshal(body, answer)
}

// unlessGone drops an error that proves that the object, or its whole API, has gone.
func (s *server) unlessGone(ctx context.Context, a api, name string, err error) error {
	if saysGone(err, name) {
		return nil
	}
	return s.unlessRemoved(ctx, a, err)
}

// current reads an object afresh. It is nil when its name is free or taken by another UID.
func (s *server) current(ctx context.Context, r *inventory.Resource) (*unstructured.Unstructured, error) {
	a, err := apiOf(r)
	if err != nil {
		return nil, err
	}
	live, err := s.dynamic.Resource(a.GroupVersionResource).Namespace(r.Object.Namespace).Get(ctx, r.Name, metav1.GetOptions{})
	if err != nil {
		return nil, s.unlessGone(ctx, a, r.Name, err)
	}
	if string(live.GetUID()) != r.ID {
		return nil, nil
	}
	return live, nil
}

// patch is a JSON merge patch.
type patch struct {
	Metadata struct {
		ResourceVersion string    `json:"resourceVersion"`
		Annotations     content   `json:"annotations,omitempty"`
		Finalizers      *[]string `json:"finalizers,omitempty"`
	} `json:"metadata"`
	Spec content `json:"spec,omitempty"`
}

// edit applies the patch that change makes, if any, to the very version that
// change saw. It reports whether the object was there to be edited.
func (s *server) edit(ctx context.Context, r *inventory.Resource, change func(live *unstructured.Unstructured) (*patch, error)) (exists bool, err error) {
	a, err := apiOf(r)
	if err != nil {
		return false, err
	}
	err = retry.RetryOnConflict(conflicts, func() error {
		live, err := s.current(ctx, r)
		if exists = live != nil; !exists {
			return err
		}
		p, err := change(live)
		if p == nil {
			return err
		}
		p.Metadata.ResourceVersion = live.GetResourceVersion()
		body, err := json.Marshal(p)
		if err != nil {
			return err
		}
		_, err = s.dynamic.Resource(a.GroupVersionResource).Namespace(r.Object.Namespace).
			Patch(ctx, r.Name, types.MergePatchType, body, metav1.PatchOptions{})
		exists = err == nil
		return s.unlessGone(ctx, a, r.Name, err)
	})
	return exists, err
}

func (h *Hub) setTaint(ctx context.Context, cluster *inventory.Resource, tainted bool) error {
	_, err := h.edit(ctx, cluster, func(live *unstructured.Unstructured) (*patch, error) {
		taints := content(live.Object).list("spec", "taints")
		switch {
		case slices.ContainsFunc(taints, isOurTaint) == tainted:
			return nil, nil
		case tainted:
			// OCM's webhook rejects a new taint that has timeAdded.
			taints = append(taints, content{"key": TaintKey, "effect": "NoSelect"})
		default:
			taints = slices.DeleteFunc(taints, isOurTaint)
		}
		return &patch{Spec: content{"taints": taints}}, nil
	})
	return err
}

func (h *Hub) unfinalize(ctx context.Context, r *inventory.Resource, names []string) error {
	_, err := h.edit(ctx, r, func(live *unstructured.Unstructured) (*patch, error) {
		if live.GetDeletionTimestamp() == nil {
			return nil, refusal("it is not being deleted")
		}
		kept := slices.DeleteFunc(live.GetFinalizers(), func(name string) bool { return slices.Contains(names, name) })
		if len(kept) == len(live.GetFinalizers()) {
			return nil, nil
		}
		var p patch
		p.Metadata.Finalizers = &kept
		return &p, nil
	})
	return err
}
