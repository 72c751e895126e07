package hub

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"unmoor.dev/unmoor/internal/parallel"
	"unmoor.dev/unmoor/inventory"
)

// watchLife bounds how long a watch that has stalled can delay a wait.
const watchLife = time.Minute

// watches keeps what Poll has listed up to date, so that a long wait costs no more requests than a short one.
type watches struct {
	mu    sync.Mutex
	views map[query]*view
	// refused has the APIs that may not be watched. They are listed for every Poll.
	refused map[api]bool
}

// view is the answer to a query, for as long as its watch lasts.
type view struct {
	byID map[string]*inventory.Resource // nil for one that has gone
	stop context.CancelFunc
}

// Poll returns those of the resources whose UIDs still exist, with their phase,
// status and finalizers, but without what only List works out from other
// objects. It may lag by a moment, but never takes one for gone that is not.
func (s *server) Poll(ctx context.Context, resources []*inventory.Resource) ([]*inventory.Resource, error) {
	wanted, err := queriesFor(resources)
	if err != nil {
		return nil, err
	}
	var (
		wg        parallel.Group
		mu        sync.Mutex
		remaining []*inventory.Resource
		errs      []error
	)
	for q, group := range wanted {
		wg.Go(func() {
			left, err := s.poll(ctx, q, group)
			mu.Lock()
			defer mu.Unlock()
			remaining, errs = append(remaining, left...), append(errs, err)
		})
	}
	wg.Wait()
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return remaining, nil
}

// queriesFor groups resources under the fewest and narrowest queries that cover them.
func queriesFor(resources []*inventory.Resource) (map[query][]*inventory.Resource, error) {
	byAPI := map[api][]*inventory.Resource{}
	for _, r := range resources {
		a, err := apiOf(r)
		if err != nil {
			return nil, err
		}
		byAPI[a] = append(byAPI[a], r)
	}
	wanted := map[query][]*inventory.Resource{}
	for a, group := range byAPI {
		byNamespace := map[string][]*inventory.Resource{}
		for _, r := range group {
			byNamespace[r.Object.Namespace] = append(byNamespace[r.Object.Namespace], r)
		}
		switch {
		case !a.namespaced && len(group) == 1:
			wanted[query{api: a, name: group[0].Name}] = group
		case len(byNamespace) > fewNamespaces:
			wanted[query{api: a}] = group
		default:
			for namespace, in := range byNamespace {
				wanted[query{api: a, namespace: namespace}] = in
			}
		}
	}
	return wanted, nil
}

func (s *server) poll(ctx context.Context, q query, resources []*inventory.Resource) ([]*inventory.Resource, error) {
	if left, known := s.watches.recall(q, resources); known {
		return left, nil
	}
	items, version, err := s.readVersioned(ctx, q)
	if err != nil {
		return nil, err
	}
	v := &view{byID: make(map[string]*inventory.Resource, len(items))}
	for _, r := range resources {
		v.byID[r.ID] = nil
	}
	for _, it := range items {
		v.byID[it.ID] = it.Resource
	}
	left := v.left(resources)
	if len(left) > 0 {
		watching, stop := context.WithTimeout(context.WithoutCancel(ctx), watchLife)
		v.stop = stop
		if s.watches.keep(q, v) {
			go func() {
				var err error
				panicked := parallel.Recover(func() { err = s.follow(watching, q, version, v) })
				s.watches.drop(q, v, cmp.Or(panicked, err))
			}()
		}
	}
	return left, nil
}

func (v *view) left(resources []*inventory.Resource) (left []*inventory.Resource) {
	for _, r := range resources {
		if now := v.byID[r.ID]; now != nil {
			left = append(left, now)
		}
	}
	return left
}

// follow applies changes to a view until its watch ends.
func (s *server) follow(ctx context.Context, q query, version string, v *view) error {
	options := q.options()
	options.ResourceVersion = version
	open := s.metadata.Resource(q.api.GroupVersionResource).Namespace(q.namespace).Watch
	if q.whole() {
		open = s.dynamic.Resource(q.api.GroupVersionResource).Namespace(q.namespace).Watch
	}
	w, err := open(ctx, options)
	if err != nil {
		return err
	}
	defer w.Stop()
	for event := range w.ResultChan() {
		if event.Type == watch.Error {
			return apierrors.FromObject(event.Object)
		}
		it, err := s.decode(q.api, event.Object)
		if err != nil {
			return err
		}
		s.watches.mu.Lock()
		v.byID[it.ID] = it.Resource
		if event.Type == watch.Deleted {
			v.byID[it.ID] = nil
		}
		s.watches.mu.Unlock()
	}
	return nil
}

// recall answers from a view, unless a resource is so new that its watch has not shown it yet.
func (w *watches) recall(q query, resources []*inventory.Resource) (left []*inventory.Resource, known bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	v := w.views[q]
	if v == nil || slices.ContainsFunc(resources, func(r *inventory.Resource) bool {
		_, seen := v.byID[r.ID]
		return !seen
	}) {
		return nil, false
	}
	return v.left(resources), true
}

// keep files a view in place of any earlier one, and reports whether it is to be watched.
func (w *watches) keep(q query, v *view) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.refused[q.api] {
		v.stop()
		return false
	}
	if earlier := w.views[q]; earlier != nil {
		earlier.stop()
	}
	w.views[q] = v
	return true
}

func (w *watches) drop(q query, v *view, cause error) {
	v.stop()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.views[q] == v {
		delete(w.views, q)
	}
	if apierrors.IsForbidden(cause) {
		w.refused[q.api] = true
	}
}

// Close ends the watches.
func (s *server) Close() error {
	s.watches.mu.Lock()
	defer s.watches.mu.Unlock()
	for _, v := range s.watches.views {
		v.stop()
	}
	return nil
}
