package hub

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
)

// largestBody is the real server's limit.
const largestBody = 3 << 20

// call is a request, taken apart.
type call struct {
	Request
	http    *http.Request
	version string
	body    []byte
	kind    *kind
}

// answer is a response. A watch has a watcher instead of a body.
type answer struct {
	status      int
	contentType string
	body        []byte
	watcher     *watcher
}

var (
	statusType = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	noSuchPath = answer{status: http.StatusNotFound, contentType: "text/plain", body: []byte("404 page not found\n")}
)

func reply(status int, body []byte) answer {
	return answer{status: status, contentType: "application/json", body: body}
}

func success(status int) answer {
	return reply(status, encode(metav1.Status{TypeMeta: statusType, Status: metav1.StatusSuccess}))
}

func failure(err *apierrors.StatusError) answer {
	status := err.Status()
	status.TypeMeta = statusType
	return reply(int(status.Code), encode(status))
}

func badRequest(err error) answer { return failure(apierrors.NewBadRequest(err.Error())) }

func (s *Server) serve(w http.ResponseWriter, r *http.Request, administrator bool) {
	c, known := parse(r)
	var err error
	if r.Body != nil {
		c.body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, largestBody))
	}
	var a answer
	s.mu.Lock()
	switch {
	case err != nil:
		a = badRequest(err)
	case !known:
		a = noSuchPath
	default:
		a = s.route(c, administrator)
	}
	if c.Status = a.status; !administrator {
		s.requests = append(s.requests, c.Request)
	}
	s.mu.Unlock()

	w.Header().Set("Content-Type", a.contentType)
	w.WriteHeader(a.status)
	if a.watcher != nil {
		s.stream(w, c, a.watcher)
		return
	}
	_, _ = w.Write(a.body) // the client may have hung up
}

// parse reads /api/VERSION or /apis/GROUP/VERSION, then [namespaces/NAME/]RESOURCE[/NAME[/SUBRESOURCE]].
func parse(r *http.Request) (c *call, known bool) {
	c = &call{http: r}
	parts := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	next := func() (part string) {
		if len(parts) > 0 {
			part, parts = parts[0], parts[1:]
		}
		return part
	}
	root := next()
	if root == "apis" {
		c.Group = next()
	}
	c.version = next()
	if len(parts) > 2 && parts[0] == "namespaces" && parts[2] != "status" {
		c.Namespace, parts = parts[1], parts[2:]
	}
	c.Resource, c.Name, c.Subresource = next(), next(), next()
	c.Verb = map[string]string{
		http.MethodGet: "get", http.MethodPost: "create", http.MethodPut: "update", http.MethodPatch: "patch", http.MethodDelete: "delete",
	}[r.Method]
	if c.Verb == "get" && c.Resource != "" && c.Name == "" {
		if c.Verb = "list"; r.URL.Query().Get("watch") == "true" {
			c.Verb = "watch"
		}
	}
	return c, (root == "api" || root == "apis") && len(parts) == 0
}

func (c *call) groupResource() schema.GroupResource {
	return schema.GroupResource{Group: c.Group, Resource: c.Resource}
}

func (c *call) accepts(format string) bool {
	return strings.Contains(c.http.Header.Get("Accept"), format)
}

func (c *call) render(o *object) []byte {
	if c.accepts("as=PartialObjectMetadata") {
		return o.metadata
	}
	return o.whole
}

func (s *Server) denies(r Request) bool { return s.denied != nil && s.denied(r) }

func (s *Server) route(c *call, administrator bool) answer {
	c.kind = s.find(c.Group, c.Resource)
	switch {
	case s.broken[c.Group] && !administrator:
		return failure(apierrors.NewServiceUnavailable("the server is currently unable to handle the request"))
	case c.Resource == "":
		return s.discover(c, administrator)
	case c.Resource == accessReviews && c.Verb == "create":
		return s.review(c)
	case !administrator && s.denies(c.Request):
		return failure(apierrors.NewForbidden(c.groupResource(), c.Name, fmt.Errorf("the user cannot %s this resource", c.Verb)))
	case c.kind == nil, c.kind.Version != c.version, c.Namespace != "" && !c.kind.namespaced:
		return noSuchPath
	case c.Verb == "list":
		return s.list(c)
	case c.Verb == "watch":
		return s.watch(c)
	case c.Verb == "create" && c.Name == "":
		return s.create(c)
	case c.Name == "":
		return failure(apierrors.NewMethodNotSupported(c.groupResource(), c.http.Method))
	}
	o := c.kind.objects[c.Namespace][c.Name]
	switch {
	case o == nil:
		return failure(apierrors.NewNotFound(c.groupResource(), c.Name))
	case c.Subresource == "eviction" && c.Verb == "create" && c.kind.is("pods"):
		return s.evict(c, o)
	case c.Subresource != "" && c.Subresource != "status":
		return noSuchPath
	case c.Verb == "get":
		return reply(http.StatusOK, c.render(o))
	case c.Verb == "update":
		return s.update(c, o, c.body)
	case c.Verb == "patch":
		return s.patch(c, o)
	case c.Verb == "delete" && c.Group == capi && c.Resource == "clusters" && s.capiDown:
		return failure(webhookDown)
	case c.Verb == "delete" && c.Subresource == "":
		return s.delete(c, o)
	}
	return failure(apierrors.NewMethodNotSupported(c.groupResource(), c.http.Method))
}

func (s *Server) review(c *call) answer {
	var review authorizationv1.SelfSubjectAccessReview
	if err := json.Unmarshal(c.body, &review); err != nil {
		return badRequest(err)
	}
	asked := review.Spec.ResourceAttributes
	if asked == nil {
		return badRequest(errors.New("resourceAttributes is required"))
	}
	review.Status.Allowed = !s.denies(Request{
		Verb: asked.Verb, Group: asked.Group, Resource: asked.Resource, Subresource: asked.Subresource, Namespace: asked.Namespace, Name: asked.Name,
	})
	return reply(http.StatusCreated, encode(review))
}
