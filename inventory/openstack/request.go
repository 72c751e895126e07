package openstack

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"

	"unmoor.dev/unmoor/internal/words"
)

// request is one call to a service. Its method defaults to GET.
type request struct {
	service      *service
	method       string
	path         []string // segments below the service's version, not yet escaped
	object       string   // a last segment, which may hold any slashes: a Swift object's name
	query        url.Values
	microversion string
	revision     *int // of Neutron's object, if the write is to fail on another
	body         any
	answered     *http.Header // is set to the answer's headers, if it is not nil
}

func at(s *service, path ...string) request { return request{service: s, path: path} }

func (r request) below(path ...string) request {
	r.path = slices.Concat(r.path, path)
	return r
}

func (r request) where(key string, values ...string) request {
	query := url.Values{key: values}
	for other, kept := range r.query {
		if other != key {
			query[other] = kept
		}
	}
	r.query = query
	return r
}

func (r request) version(microversion string) request {
	r.microversion = microversion
	return r
}

func (r request) String() string {
	return cmp.Or(r.method, http.MethodGet) + " " + words.OneLine(strings.Join(r.path, "/"))
}

func (r request) url(base string) (string, error) {
	var segments []string
	for _, segment := range r.path {
		// Such a segment would turn a call on one thing into a call on its collection or parent.
		if slices.ContainsFunc(strings.Split(segment, "/"), func(part string) bool { return part == "" || part == "." || part == ".." }) {
			return "", fmt.Errorf("%q cannot be an ID, name or tag in a request to the %s service", segment, r.service.name)
		}
		segments = append(segments, url.PathEscape(segment))
	}
	if r.object != "" {
		// A proxy that tidies paths could lead it into another container.
		if slices.Contains(strings.Split(r.object, "/"), "..") {
			return "", fmt.Errorf("object %q has .. in its name; delete it yourself", r.object)
		}
		segments = append(segments, url.PathEscape(r.object))
	}
	return strings.TrimSuffix(base+strings.Join(segments, "/")+"?"+r.query.Encode(), "?"), nil
}

func (r request) headers() map[string]string {
	const common = "OpenStack-API-Version"
	switch {
	case r.revision != nil:
		return map[string]string{"If-Match": fmt.Sprint("revision_number=", *r.revision)}
	case r.microversion == "":
		return nil
	case r.service == manila:
		return map[string]string{"X-OpenStack-Manila-API-Version": r.microversion}
	case r.service == cinder:
		return map[string]string{common: "volume " + r.microversion}
	case r.service == nova: // before 2.27 it knows only its own header
		return map[string]string{common: "compute " + r.microversion, "X-OpenStack-Nova-API-Version": r.microversion}
	}
	return map[string]string{common: r.service.name + " " + r.microversion}
}

var success = []int{http.StatusOK, http.StatusCreated, http.StatusAccepted, http.StatusNoContent}

// send makes a request and has read take in the answer, both again after a transient fault.
func (p *Project) send(ctx context.Context, r request, read func(decoder) error) error {
	located, found := p.endpoints[r.service]
	if !found {
		return fmt.Errorf("%w: %s", errNoService, r.service.name)
	}
	address, err := r.url(located.url)
	if err = cmp.Or(located.err, err); err != nil {
		return err
	}
	options := &gophercloud.RequestOpts{JSONBody: r.body, OkCodes: success, KeepResponseBody: true, MoreHeaders: r.headers()}
	return p.connector.retry(withService(ctx, r.service), p.connector.gate(r.service, located.url), func(ctx context.Context) error {
		if r.method != "" && r.method != http.MethodHead {
			p.freshen(ctx)
		}
		response, err := p.provider.Request(ctx, cmp.Or(r.method, http.MethodGet), address, options)
		if err == nil {
			if r.answered != nil {
				*r.answered = response.Header
			}
			if read != nil {
				err = read(newDecoder(response.Body))
			}
			// Reading to the end frees the connection for the next request.
			_, _ = io.Copy(io.Discard, response.Body)
			_ = response.Body.Close()
		}
		err = explain(r.service, r.String(), err, p.quote)
		if hasStatus(err, http.StatusForbidden) {
			return fmt.Errorf("%w; %s", err, missingRole(r, p.roles))
		}
		return err
	})
}

func (p *Project) quote(body []byte) string {
	message := words.OneLine(strings.ReplaceAll(faultMessage(body), p.provider.Token(), "[token]"))
	if message == "" {
		return ""
	}
	return " (" + message + ")"
}

func (p *Project) write(ctx context.Context, method string, r request, body any) error {
	r.method, r.body = method, body
	return p.send(ctx, r, nil)
}

// remove deletes one thing. That it has already gone is no error.
func (p *Project) remove(ctx context.Context, r request) error {
	return unlessNotFound(p.write(ctx, http.MethodDelete, r, nil))
}

// get reads one object, from under key unless that is empty.
func get[T any](ctx context.Context, p *Project, r request, key string) (*T, error) {
	var found *T
	err := p.send(ctx, r, func(d decoder) error {
		found = new(T)
		if key == "" {
			return d.value(found)
		}
		return d.members(key, map[string]any{key: found})
	})
	if err != nil {
		return nil, err
	}
	return found, nil
}

// timestamp reads the services' times, which are in UTC when they name no zone.
// One that cannot be read stays zero, as if the service had not said.
type timestamp struct{ time.Time }

func (t *timestamp) UnmarshalJSON(quoted []byte) error {
	for _, layout := range []string{`"` + time.RFC3339 + `"`, `"2006-01-02T15:04:05"`} {
		if parsed, err := time.Parse(layout, string(quoted)); err == nil {
			t.Time = parsed.UTC()
			break
		}
	}
	return nil
}
