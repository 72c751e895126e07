package recording

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// AddHub records what is in the namespaces of these names, and what is in no namespace and has one of them in its
// own name. Events and webhooks are left out, and so is the content of Secrets.
func (r *Recording) AddHub(ctx context.Context, config *rest.Config, names ...string) error {
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	apis, err := storedAPIs(config)
	if err != nil {
		return err
	}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	for _, api := range apis {
		list, err := client.Resource(api).List(ctx, metav1.ListOptions{})
		if err != nil {
			return fmt.Errorf("list %s: %w", api.GroupResource(), err)
		}
		for _, u := range list.Items {
			if !slices.ContainsFunc(names, func(name string) bool {
				return u.GetNamespace() == name || u.GetNamespace() == "" && strings.Contains(u.GetName(), name)
			}) {
				continue
			}
			object, err := withoutSecrets(&u).MarshalJSON()
			if err != nil {
				return err
			}
			r.Answers = append(r.Answers, Answer{fromHub, object})
		}
	}
	return nil
}

func storedAPIs(config *rest.Config) ([]schema.GroupVersionResource, error) {
	explorer, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	lists, err := explorer.ServerPreferredResources()
	if err != nil {
		return nil, err
	}
	found, err := discovery.GroupVersionResources(discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, lists))
	var apis []schema.GroupVersionResource
	for api := range found {
		if api.Resource != "events" && api.Group != "admissionregistration.k8s.io" {
			apis = append(apis, api)
		}
	}
	slices.SortFunc(apis, func(a, b schema.GroupVersionResource) int { return strings.Compare(a.String(), b.String()) })
	return apis, err
}

func withoutSecrets(u *unstructured.Unstructured) *unstructured.Unstructured {
	u.SetManagedFields(nil)
	unstructured.RemoveNestedField(u.Object, "metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration")
	if u.GetKind() == "Secret" {
		delete(u.Object, "data")
	}
	return u
}
