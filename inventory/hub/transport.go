package hub

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"

	"unmoor.dev/unmoor/internal/clock"
	"unmoor.dev/unmoor/internal/retry"
	"unmoor.dev/unmoor/inventory"
)

const tries = 6

// errCut is worded so that client-go, which matches on text, starts no retries of its own.
var errCut = errors.New("the connection was cut")

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// newTransport retries transient faults. Writes can be repeated safely: each
// is guarded by a UID, a resource version or, for an eviction, the budgets.
func newTransport(next http.RoundTripper, service string, options Options, serverClock *clock.Remote) http.RoundTripper {
	retrying := retry.Transport{
		Next:   &attempts{next, service, options, make(chan struct{}, options.Concurrency)},
		Policy: retry.Policy{Wait: options.RetryWait, Tries: tries},
		Again:  transient,
	}
	return roundTripper(func(req *http.Request) (*http.Response, error) {
		if req.URL.Query().Get("watch") == "true" {
			return openWatch(next, req, service, options.Observe)
		}
		resp, err := retrying.RoundTrip(req)
		switch {
		case utilnet.IsProbableEOF(err), utilnet.IsConnectionReset(err), utilnet.IsHTTP2ConnectionLost(err):
			return nil, errCut
		case err != nil:
			return nil, err
		}
		serverClock.Observe(resp.Header)
		resp.Header.Del("Retry-After") // or client-go would repeat all of this ten times
		return resp, nil
	})
}

// openWatch makes one try, whose answer streams. Where it fails, Poll lists instead.
func openWatch(next http.RoundTripper, req *http.Request, service string, observe inventory.RequestObserver) (*http.Response, error) {
	start, status := time.Now(), 0
	resp, err := next.RoundTrip(req)
	if err == nil {
		status = resp.StatusCode
	}
	if observe != nil {
		observe(service, req.Method, status, time.Since(start))
	}
	return resp, err
}

func transient(req *http.Request, resp *http.Response, err error) bool {
	// To an eviction, 429 is a disruption budget's answer, which the drain waits out.
	if err == nil && resp.StatusCode == http.StatusTooManyRequests && strings.HasSuffix(req.URL.Path, "/eviction") {
		return false
	}
	return retry.MayPass(resp, err)
}

// attempts limits, times and observes single requests. It reads each body
// whole, so that an answer which breaks off halfway is retried too.
type attempts struct {
	next    http.RoundTripper
	service string
	options Options
	slots   chan struct{}
}

func (a *attempts) RoundTrip(req *http.Request) (*http.Response, error) {
	select {
	case a.slots <- struct{}{}:
		defer func() { <-a.slots }()
	case <-req.Context().Done():
		return nil, req.Context().Err()
	}
	if req.Method != http.MethodGet {
		if err := inventory.BeforeWrite(req.Context()); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(req.Context(), a.options.RequestTimeout)
	defer cancel()
	start, status := time.Now(), 0
	resp, err := a.exchange(req.WithContext(ctx))
	if err == nil {
		status, resp.Request = resp.StatusCode, req
	} else if ctx.Err() != nil && req.Context().Err() == nil {
		err = fmt.Errorf("no answer within %s", a.options.RequestTimeout)
	}
	if a.options.Observe != nil {
		a.options.Observe(a.service, req.Method, status, time.Since(start))
	}
	return resp, err
}

func (a *attempts) exchange(req *http.Request) (*http.Response, error) {
	resp, err := a.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(resp.Body)
	_ = resp.Body.Close()
	if err != nil {
		return nil, err
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}
