package hub

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	"unmoor.dev/unmoor/internal/parallel"
	"unmoor.dev/unmoor/inventory"
)

// fewNamespaces is the most that are read one by one; more are read cluster-wide.
const fewNamespaces = 3

// query is one paged list request. Its filters only save work: callers check what comes back.
type query struct {
	api       api
	namespace string
	name      string
}

func (q query) options() metav1.ListOptions {
	switch {
	case q.name != "":
		return metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, q.name).String()}
	case kindOfAPI(q.api.groupKind()) == inventory.SigningRequest:
		return metav1.ListOptions{LabelSelector: clusterNameLabel}
	}
	return metav1.ListOptions{}
}

// whole reports whether more than the metadata is read.
func (q query) whole() bool {
	return readWhole(kindOfAPI(q.api.groupKind())) || q.api == pods || q.api == services || q.api.groupKind() == klusterletKind
}

// item is a resource that is still being put together, with the content it came from.
type item struct {
	*inventory.Resource
	content content // nil where only the metadata was read
}

// scopes are the queries that cover an API in those namespaces.
func scopes(a api, inNamespaces []string) []query {
	if len(inNamespaces) > fewNamespaces {
		return []query{{api: a}}
	}
	queries := make([]query, len(inNamespaces))
	for i, namespace := range inNamespaces {
		queries[i] = query{api: a, namespace: namespace}
	}
	return queries
}

func (s *server) read(ctx context.Context, q query) ([]item, error) {
	items, _, err := s.readVersioned(ctx, q)
	return items, err
}

// readVersioned also returns the resource version of the list, from which a watch can go on.
func (s *server) readVersioned(ctx context.Context, q query) (items []item, version string, err error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return s.page(ctx, q, options)
	})
	pages.PageSize = int64(s.options.PageSize)
	list, _, err := pages.List(ctx, q.options())
	if err != nil {
		return nil, "", s.explain("list "+q.api.String(), s.unlessRemoved(ctx, q.api, err))
	}
	header, err := meta.ListAccessor(list)
	if err != nil {
		return nil, "", err
	}
	items = make([]item, 0, meta.LenList(list))
	err = meta.EachListItem(list, func(o runtime.Object) error {
		it, err := s.decode(q.api, o)
		if err == nil {
			items = append(items, it)
		}
		return err
	})
	return items, header.GetResourceVersion(), err
}

func (s *server) decode(a api, o runtime.Object) (item, error) {
	object, err := meta.Accessor(o)
	if err != nil {
		return item{}, err
	}
	var body content
	if whole, ok := o.(*unstructured.Unstructured); ok {
		body = whole.Object
	}
	return s.describe(a, object, body), nil
}

func (s *server) page(ctx context.Context, q query, options metav1.ListOptions) (runtime.Object, error) {
	var (
		list interface {
			runtime.Object
			GetResourceVersion() string
		}
		err error
	)
	if q.whole() {
		list, err = s.dynamic.Resource(q.api.GroupVersionResource).Namespace(q.namespace).List(ctx, options)
	} else {
		list, err = s.metadata.Resource(q.api.GroupVersionResource).Namespace(q.namespace).List(ctx, options)
	}
	if err != nil {
		return nil, err
	}
	// Any JSON object decodes as an empty list. Aggregated APIs alone may leave the version out.
	if list.GetResourceVersion() == "" && kindOfAPI(q.api.groupKind()) != inventory.Object {
		return nil, errors.New("the answer is not a list")
	}
	return list, nil
}

// readAll runs queries side by side. It returns what it could read, and why not the rest.
func (s *server) readAll(ctx context.Context, queries []query) ([]item, error) {
	found, errs := make([][]item, len(queries)), make([]error, len(queries))
	var wg parallel.Group
	for i, q := range queries {
		wg.Go(func() { found[i], errs[i] = s.read(ctx, q) })
	}
	wg.Wait()
	return slices.Concat(found...), errors.Join(errs...)
}
