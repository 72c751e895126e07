package hub

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/watch"
)

// filter reads a request's namespace and selectors.
func (c *call) filter() (func(*object) bool, error) {
	query := c.http.URL.Query()
	byLabel, labelErr := labels.Parse(query.Get("labelSelector"))
	byField, fieldErr := fields.ParseSelector(query.Get("fieldSelector"))
	if err := errors.Join(labelErr, fieldErr); err != nil {
		return nil, err
	}
	return func(o *object) bool {
		return (c.Namespace == "" || c.Namespace == o.GetNamespace()) &&
			(byLabel.Empty() || byLabel.Matches(labels.Set(o.GetLabels()))) &&
			(byField.Empty() || byField.Matches(fields.Set{
				"metadata.name": o.GetName(), "metadata.namespace": o.GetNamespace(), "spec.nodeName": text(o.Unstructured, "spec", "nodeName"),
			}))
	}, nil
}

// list pages by key. Unlike a real server's, its later pages show changes made since the first.
func (s *Server) list(c *call) answer {
	query := c.http.URL.Query()
	matches, filterErr := c.filter()
	limit, limitErr := strconv.Atoi(cmp.Or(query.Get("limit"), "0"))
	if err := errors.Join(filterErr, limitErr); err != nil {
		return badRequest(err)
	}
	var items [][]byte
	page, after := metav1.ListMeta{ResourceVersion: strconv.Itoa(s.revision)}, query.Get("continue")
	for _, o := range c.kind.in(c.Namespace) {
		if o.key <= after || !matches(o) {
			continue
		}
		if limit > 0 && len(items) == limit {
			page.Continue = after
			break
		}
		items, after = append(items, c.render(o)), o.key
	}
	version, name := c.kind.GroupVersion().String(), c.kind.name
	if c.accepts("as=PartialObjectMetadata") {
		version, name = "meta.k8s.io/v1", "PartialObjectMetadata"
	}
	return reply(http.StatusOK, fmt.Appendf(nil, `{"apiVersion":%q,"kind":"%sList","metadata":%s,"items":[%s]}`,
		version, name, encode(page), bytes.Join(items, []byte(","))))
}

// watcher queues events until its client takes them.
type watcher struct {
	matches func(*object) bool
	pending []event
	wake    chan struct{}
}

type event struct {
	what   watch.EventType
	object *object
}

func (w *watcher) offer(what watch.EventType, o *object) {
	if !w.matches(o) {
		return
	}
	w.pending = append(w.pending, event{what, o})
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (k *kind) notify(what watch.EventType, o *object) {
	for w := range k.watchers {
		w.offer(what, o)
	}
}

// watch starts from the present state, or from the present version. No history is kept.
func (s *Server) watch(c *call) answer {
	matches, err := c.filter()
	if err != nil {
		return badRequest(err)
	}
	w := &watcher{matches: matches, wake: make(chan struct{}, 1)}
	switch c.http.URL.Query().Get("resourceVersion") {
	case "", "0":
		for _, o := range c.kind.in(c.Namespace) {
			w.offer(watch.Added, o)
		}
	case strconv.Itoa(s.revision):
	default:
		return failure(apierrors.NewResourceExpired("too old resource version"))
	}
	c.kind.watchers[w] = true
	return answer{status: http.StatusOK, contentType: "application/json", watcher: w}
}

func (s *Server) stream(out http.ResponseWriter, c *call, w *watcher) {
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(c.kind.watchers, w)
	}()
	for {
		_ = http.NewResponseController(out).Flush() // in process, nothing is buffered
		select {
		case <-w.wake:
		case <-c.http.Context().Done():
			return
		case <-s.closed:
			return
		}
		s.mu.Lock()
		events := w.pending
		w.pending = nil
		s.mu.Unlock()
		for _, e := range events {
			if _, err := fmt.Fprintf(out, `{"type":%q,"object":%s}`+"\n", e.what, c.render(e.object)); err != nil {
				return
			}
		}
	}
}
