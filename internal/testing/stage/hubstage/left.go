package hubstage

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// under lists the namespace, ManagedCluster and Node of each name, what is in
// that namespace, and that cluster's signing requests.
func (s *Stage) under(ctx context.Context, names []string) (objects, error) {
	var selections []selection
	for _, name := range names {
		for kind := range apiVersions {
			switch kind {
			case Namespace, ManagedCluster, KubeNode, Klusterlet:
				selections = append(selections, only(Key{kind, "", name}))
			case SigningRequest:
				selections = append(selections, selection{kind: kind, labels: clusterNameLabel + "=" + name})
			default:
				selections = append(selections, selection{kind: kind, namespace: name})
			}
		}
	}
	found, err := s.list(ctx, selections...)
	return found.where(func(u *unstructured.Unstructured) bool {
		// Whether and when a namespace gets these depends on the server.
		key := keyOf(u)
		return key != Key{ServiceAccount, key.Namespace, "default"} && key != Key{ConfigMap, key.Namespace, "kube-root-ca.crt"}
	}), err
}

// Left describes what exists under names: the namespace, ManagedCluster and Node
// of each name, what is in that namespace, and that cluster's signing requests.
// Its sorted lines read "ManifestWork prod/app" or "Namespace prod (deleting)".
func (s *Stage) Left(ctx context.Context, names ...string) ([]string, error) {
	found, err := s.under(ctx, names)
	var lines []string
	for _, u := range found {
		line := keyOf(u).String()
		if deleting(u) {
			line += " (deleting)"
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines, err
}

// Purge deletes what Left would list, past any finalizer, to tidy a shared server. Call it after Close.
func (s *Stage) Purge(ctx context.Context, names ...string) error {
	found, err := s.under(ctx, names)
	if err != nil {
		return err
	}
	return each(found, func(u *unstructured.Unstructured) error {
		if len(u.GetFinalizers()) > 0 {
			if _, err := s.Patch(ctx, keyOf(u), Fields{"metadata": Fields{"finalizers": nil}}); err != nil && !overtaken(err) {
				return err
			}
		}
		return s.delete(ctx, keyOf(u), *metav1.NewDeleteOptions(0))
	})
}
