package hub

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/pager"

	"unmoor.dev/unmoor/inventory"
)

// How long a drain waits for a pod after its grace period has ended. On a dead
// node, no kubelet will ever confirm that it has stopped.
const (
	overdueOnLiveNode = 5 * time.Minute
	overdueOnDeadNode = time.Second
)

// lastLook bounds the request that names the pods in the way once time is up.
const lastLook = 5 * time.Second

var (
	pods       = coreAPI("pods", "Pod", true)
	daemonSets = schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "daemonsets"}
)

type pod = *unstructured.Unstructured

// drain follows the rules of `kubectl drain --ignore-daemonsets --delete-emptydir-data`.
// kubectl's own package would link every Kubernetes API, a third of the binary.
func (n *Nodes) drain(ctx context.Context, node *inventory.Resource) error {
	live, err := n.current(ctx, node)
	if live == nil {
		return err
	}
	// A drain that cannot finish is refused before it changes anything.
	if _, err := n.podsToEvict(ctx, live); err != nil {
		return err
	}
	if exists, err := n.cordon(ctx, node, true); !exists {
		return err
	}
	left, err := n.podsToEvict(ctx, live)
	if err != nil {
		return err
	}
	err = wait.PollUntilContextCancel(ctx, 4*n.options.RetryWait, true, func(ctx context.Context) (bool, error) {
		if err := n.evictAll(ctx, left); err != nil {
			return false, err
		}
		remaining, err := n.remaining(ctx, live, left)
		if err == nil {
			left = remaining
		}
		return len(left) == 0, err
	})
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%w (%w)", n.inTheWay(ctx, live, left), ctx.Err())
	}
	return err
}

// podsOn lists a node's pods, without those that it is no use to wait for.
func (n *Nodes) podsOn(ctx context.Context, node *unstructured.Unstructured) ([]pod, error) {
	overdue := overdueOnLiveNode
	if content(node.Object).condition("Ready") == nil {
		overdue = overdueOnDeadNode
	}
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return n.page(ctx, query{api: pods}, options)
	})
	pages.PageSize = int64(n.options.PageSize)
	var found []pod
	onNode := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node.GetName()).String()}
	err := pages.EachListItem(ctx, onNode, func(o runtime.Object) error {
		p, ok := o.(pod)
		if !ok || content(p.Object).text("spec", "nodeName") != node.GetName() {
			return errors.New("the answer is not a list of its pods")
		}
		if due := p.GetDeletionTimestamp(); due == nil || time.Since(due.Time) <= overdue {
			found = append(found, p)
		}
		return nil
	})
	return found, err
}

// podsToEvict leaves out the pods that belong on the node, and refuses if one would be lost for good.
func (n *Nodes) podsToEvict(ctx context.Context, node *unstructured.Unstructured) ([]pod, error) {
	all, err := n.podsOn(ctx, node)
	if err != nil {
		return nil, err
	}
	var evict, unmanaged []pod
	for _, p := range all {
		_, mirror := p.GetAnnotations()["kubernetes.io/config.mirror"]
		phase, controller := content(p.Object).text("status", "phase"), metav1.GetControllerOf(p)
		switch {
		case mirror:
		case phase == "Succeeded" || phase == "Failed":
			evict = append(evict, p)
		case controller == nil:
			unmanaged = append(unmanaged, p)
		case controller.APIVersion == daemonSets.GroupVersion().String() && controller.Kind == "DaemonSet":
			_, err := n.metadata.Resource(daemonSets).Namespace(p.GetNamespace()).Get(ctx, controller.Name, metav1.GetOptions{})
			if saysGone(err, controller.Name) {
				unmanaged = append(unmanaged, p)
			} else if err != nil {
				return nil, err
			}
		default:
			evict = append(evict, p)
		}
	}
	if len(unmanaged) > 0 {
		return nil, refusal("pods have no controller that would make them again: %s; move or delete them first", podNames(unmanaged))
	}
	return evict, nil
}

// remaining reads those pods afresh. One that has come since tolerates the cordon, and would come again.
func (n *Nodes) remaining(ctx context.Context, node *unstructured.Unstructured, before []pod) ([]pod, error) {
	now, err := n.podsOn(ctx, node)
	return slices.DeleteFunc(now, func(p pod) bool {
		return !slices.ContainsFunc(before, func(b pod) bool { return b.GetUID() == p.GetUID() })
	}), err
}

func (n *Nodes) evictAll(ctx context.Context, all []pod) error {
	var group errgroup.Group
	for _, p := range all {
		if p.GetDeletionTimestamp() == nil {
			group.Go(func() error { return n.evict(ctx, p) })
		}
	}
	return group.Wait()
}

// evict asks once. A budget's refusal is no error, since the drain asks again.
func (n *Nodes) evict(ctx context.Context, p pod) error {
	// With no apiVersion, each server takes it for the version of Eviction that it has.
	eviction := content{
		"metadata":      metav1.ObjectMeta{Name: p.GetName(), Namespace: p.GetNamespace()},
		"deleteOptions": metav1.NewPreconditionDeleteOptions(string(p.GetUID())),
	}
	err := n.post(ctx, eviction, nil, "/api/v1/namespaces", p.GetNamespace(), "pods", p.GetName(), "eviction")
	if saysGone(err, p.GetName()) || apierrors.IsConflict(err) || apierrors.IsTooManyRequests(err) || apierrors.HasStatusCause(err, "NamespaceTerminating") {
		return nil
	}
	return err
}

func (n *Nodes) inTheWay(ctx context.Context, node *unstructured.Unstructured, left []pod) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastLook)
	defer cancel()
	if now, err := n.remaining(ctx, node, left); err == nil && len(now) > 0 {
		left = now
	}
	return refusal("pods are in the way: %s; check their disruption budgets", podNames(left))
}

func podNames(all []pod) string {
	names := make([]string, len(all))
	for i, p := range all {
		names[i] = p.GetNamespace() + "/" + p.GetName()
		if p.GetDeletionTimestamp() != nil {
			names[i] += " (terminating)"
		}
	}
	return strings.Join(names, ", ")
}
