package cloud

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"unmoor.dev/unmoor/internal/testing/sim/fault"
)

// actor is who a call acts as.
type actor struct {
	user, userName, project string
	admin                   bool
}

// call is one request and its reply so far.
type call struct {
	actor
	request *http.Request
	service Service
	query   url.Values
	body    []byte
	// minor is the N of the microversion.
	minor  int
	status int
	header http.Header
}

// object is a JSON object in a reply, usually the envelope of a typed value.
type object = map[string]any

// handler returns a reply's body, which may be nil, or a refusal.
type handler func(*call) (any, error)

// refusal is an error reply.
type refusal struct {
	status        int
	kind, message string
}

func (r *refusal) Error() string { return r.message }

func refuse(status int, kind, format string, args ...any) error {
	return &refusal{status, kind, fmt.Sprintf(format, args...)}
}

func badRequest(format string, args ...any) error {
	return refuse(http.StatusBadRequest, "BadRequest", format, args...)
}

func conflict(kind, format string, args ...any) error {
	return refuse(http.StatusConflict, kind, format, args...)
}

func notFound(noun, id string) error {
	return refuse(http.StatusNotFound, strings.ReplaceAll(noun, " ", "")+"NotFound", "%s %s could not be found.", noun, id)
}

func forbidden() error {
	return refuse(http.StatusForbidden, "PolicyNotAuthorized", "Policy does not allow this request to be performed.")
}

func statusOfError(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.status
	}
	return 0
}

// api registers the routes under one path.
type api struct {
	cloud  *Cloud
	prefix string
	// public routes need no token.
	public bool
	// absent routes answer 404.
	absent bool
}

func (c *Cloud) api(service Service, prefix string) api {
	return api{cloud: c, prefix: "/" + string(service) + prefix, absent: !c.offers(service)}
}

// on serves a route such as "GET /ports/{id}", whose success has the given status.
func (a api) on(route string, status int, handle handler) {
	if a.absent {
		return
	}
	method, pattern, _ := strings.Cut(route, " ")
	a.cloud.mux.HandleFunc(method+" "+a.prefix+pattern, func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		call := &call{request: r, service: serviceOf(r), query: r.URL.Query(), body: body, status: status, header: w.Header()}
		reply := a.answer(call, handle)
		if reply != nil {
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Content-Length", strconv.Itoa(len(reply)))
		}
		w.WriteHeader(call.status)
		_, _ = w.Write(reply) // The client may be gone.
	})
}

// answer encodes under the lock, because replies point into live resources.
func (a api) answer(call *call, handle handler) []byte {
	c := a.cloud
	var err error
	if who, ok := call.request.Context().Value(actingAs{}).(actor); ok {
		call.actor = who
	} else {
		defer c.enter(call.request)()
		if !a.public {
			err = c.authenticate(call)
		}
	}
	var reply any
	if err = cmp.Or(err, c.admit(call)); err == nil {
		reply, err = handle(call)
	}
	if err != nil {
		r := &refusal{http.StatusInternalServerError, "InternalServerError", err.Error()}
		errors.As(err, &r)
		call.status, reply = r.status, errorBody(call.service, r)
	}
	if reply == nil {
		return nil
	}
	return mustMarshal(reply)
}

// enter waits out the latency and takes the lock. Reads share it.
func (c *Cloud) enter(r *http.Request) (leave func()) {
	c.mu.RLock()
	timing := c.timeline.timing
	c.mu.RUnlock()
	if r.Method != http.MethodGet {
		time.Sleep(timing.Write)
		c.mu.Lock()
		c.timeline.catchUp()
		return func() {
			defer c.mu.Unlock()
			c.timeline.wake()
		}
	}
	time.Sleep(timing.Read)
	c.mu.RLock()
	if c.timeline.dueBy(time.Now()) {
		c.mu.RUnlock()
		c.locked(func() {})
		c.mu.RLock()
	}
	return c.mu.RUnlock
}

// admit applies the checks that every route shares.
func (c *Cloud) admit(call *call) error {
	r := call.request
	if project := r.PathValue("project"); project != "" && project != call.project {
		return badRequest("Malformed request URL: its project is not the token's.")
	}
	if slices.Contains(c.faults.ForbiddenServices, call.service) || r.Method == http.MethodDelete && slices.Contains(c.faults.Forbidden, path.Base(r.URL.Path)) {
		return forbidden()
	}
	return c.negotiateVersion(call)
}

func errorBody(service Service, r *refusal) object {
	switch service {
	case Neutron:
		return object{"NeutronError": object{"type": r.kind, "message": r.message, "detail": ""}}
	case Octavia:
		return object{"faultcode": "Client", "faultstring": r.message, "debuginfo": nil}
	case Nova, Cinder, Manila:
		names := map[int]string{400: "badRequest", 403: "forbidden", 404: "itemNotFound", 409: "conflictingRequest"}
		return object{cmp.Or(names[r.status], "computeFault"): object{"code": r.status, "message": r.message}}
	case Magnum:
		return object{"errors": []object{{"code": "client", "status": r.status, "title": r.message, "detail": r.message}}}
	case Designate, Glance:
		return object{"code": r.status, "type": r.kind, "message": r.message}
	case Barbican:
		return object{"code": r.status, "title": http.StatusText(r.status), "description": r.message}
	default:
		return object{"error": object{"code": r.status, "title": http.StatusText(r.status), "type": r.kind, "message": r.message}}
	}
}

func (r *call) id() string { return r.request.PathValue("id") }

// flag reads a boolean query parameter.
func (r *call) flag(name string) bool {
	value, _ := strconv.ParseBool(r.query.Get(name))
	return value
}

// origin is the cloud's address as the client knows it.
func (r *call) origin() string {
	if r.request.TLS != nil || r.request.URL.Scheme == "https" {
		return "https://" + r.request.Host
	}
	return "http://" + r.request.Host
}

// decode reads the body, or its member under key if key is not empty.
func (r *call) decode(key string, into any) error {
	body := r.body
	if key != "" {
		var envelope map[string]json.RawMessage
		if err := json.Unmarshal(body, &envelope); err != nil || envelope[key] == nil {
			return badRequest("Unable to find '%s' in request body", key)
		}
		body = envelope[key]
	}
	if err := json.Unmarshal(body, into); err != nil {
		return badRequest("Invalid input: %v", err)
	}
	return nil
}

// ownerFor returns the project of a new resource, given the one asked for.
func (a actor) ownerFor(asked string) (string, error) {
	if asked != "" && asked != a.project && !a.admin {
		return "", forbidden()
	}
	return cmp.Or(asked, a.project), nil
}

type actingAs struct{}

// invoke is a call from one service to another, made under the lock. The route
// is a method and a path.
func (c *Cloud) invoke(who actor, route string, body any) (object, error) {
	method, target, _ := strings.Cut(route, " ")
	ctx := context.WithValue(context.Background(), actingAs{}, who)
	request, err := http.NewRequestWithContext(ctx, method, unstartedURL+target, bytes.NewReader(mustMarshal(body)))
	if err != nil {
		return nil, badRequest("%v", err)
	}
	request.Header.Set(versionHeader, "compute latest")
	response, err := fault.Transport(c.mux).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode >= http.StatusBadRequest {
		return nil, refuse(response.StatusCode, "", "%s: %s", http.StatusText(response.StatusCode), text)
	}
	var reply object
	if len(text) > 0 {
		err = json.Unmarshal(text, &reply)
	}
	return reply, err
}

func mustMarshal(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err) // Only a reply type that JSON cannot hold.
	}
	return encoded
}
