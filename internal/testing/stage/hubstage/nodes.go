package hubstage

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// appLabel ties pods to their budget.
const appLabel = "app"

// Node is a Kubernetes Node.
type Node struct {
	Name     string
	ServerID string
	Address  string
	Labels   map[string]string
	// Dead makes it not ready.
	Dead bool
}

// Pod is a running, ready Pod with a grace period of one second.
type Pod struct {
	Namespace, Name, Node string
	// App is the name of the budget that covers it, if there is one.
	App string
	// Controller is ReplicaSet or DaemonSet, which is made under the pod's name;
	// KubeNode for a mirror pod; or empty for none.
	Controller Kind
	EmptyDir   bool
}

// AddNode builds a Node.
func (s *Stage) AddNode(ctx context.Context, n Node) error {
	spec, status := Fields{}, conditions("Ready", "True", "KubeletReady")
	if n.Dead {
		status = conditions("Ready", "Unknown", "NodeStatusUnknown")
	}
	if n.ServerID != "" {
		spec["providerID"] = "openstack:///" + n.ServerID
	}
	if n.Address != "" {
		status["addresses"] = []Fields{{"type": "InternalIP", "address": n.Address}, {"type": "Hostname", "address": n.Name}}
	}
	_, err := s.Create(ctx, Object{Key: Key{KubeNode, "", n.Name}, Labels: n.Labels, Fields: Fields{"spec": spec, "status": status}})
	return err
}

// AddPod builds a Pod with its controller, and its namespace if need be.
func (s *Stage) AddPod(ctx context.Context, p Pod) error {
	b := &builder{s, s.AddNamespace(ctx, p.Namespace)}
	labels := map[string]string{appLabel: p.App}
	containers := []Fields{{"name": "main", "image": "example.invalid/app"}}
	spec := Fields{"nodeName": p.Node, "containers": containers, "terminationGracePeriodSeconds": 1, "automountServiceAccountToken": false}
	if p.EmptyDir {
		spec["volumes"] = []Fields{{"name": "scratch", "emptyDir": Fields{}}}
	}
	pod := Object{Key: Key{KubePod, p.Namespace, p.Name}, Labels: labels, Fields: Fields{"spec": spec}, Status: conditions("Ready", "True", "Started")}
	pod.Status["phase"] = "Running"
	switch p.Controller {
	case "":
	case KubeNode:
		pod.Annotations = map[string]string{"kubernetes.io/config.mirror": p.Name}
	default:
		pod.Owner = b.add(ctx, Object{Key: Key{p.Controller, p.Namespace, p.Name}, Fields: Fields{"spec": Fields{
			"selector": Fields{"matchLabels": labels},
			"template": Fields{"metadata": Fields{"labels": labels}, "spec": Fields{"containers": containers}},
		}}})
	}
	// A real server admits no pod before its service account is there.
	if _, err := s.Create(ctx, Object{Key: Key{ServiceAccount, p.Namespace, "default"}}); err != nil && !overtaken(err) {
		return err
	}
	b.add(ctx, pod)
	return b.err
}

// SetBudget makes or changes the PodDisruptionBudget of an app, so that it
// allows that many evictions. No controller gives them back.
func (s *Stage) SetBudget(ctx context.Context, namespace, app string, allowed int) error {
	key := Key{Budget, namespace, app}
	spec := Fields{"minAvailable": 1, "selector": Fields{"matchLabels": Fields{appLabel: app}}}
	if _, err := s.Create(ctx, Object{Key: key, Fields: Fields{"spec": spec}}); err != nil && !overtaken(err) {
		return err
	}
	_, err := s.Patch(ctx, key, Fields{"status": Fields{
		"observedGeneration": 1, "disruptionsAllowed": allowed, "desiredHealthy": 1, "currentHealthy": 1 + allowed, "expectedPods": 1 + allowed,
	}}, "status")
	return err
}

// PlayKubelet finishes the deletion of the pods on a node.
func (s *Stage) PlayKubelet(node string) error {
	_, err := s.play("the kubelet of "+node, []selection{{kind: KubePod, fields: "spec.nodeName=" + node}, only(Key{KubeNode, "", node})}, func(t *turn) {
		for _, pod := range t.all.of(KubePod).where(deleting) {
			t.plan(func(ctx context.Context) error { return s.delete(ctx, keyOf(pod), *metav1.NewDeleteOptions(0)) })
		}
	})
	return err
}
