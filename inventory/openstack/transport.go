package openstack

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"unmoor.dev/unmoor/internal/parallel"
	"unmoor.dev/unmoor/internal/retry"
	"unmoor.dev/unmoor/inventory"
)

const (
	userAgent = "unmoor"
	// concurrency is how many requests one service is sent at a time, over all projects.
	concurrency  = 16
	maxTries     = 6
	maxRedirects = 5
)

func (c *Connector) httpClient(tlsConfig *tls.Config) http.Client {
	transport := c.options.Transport
	if transport == nil {
		transport = &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			TLSClientConfig:     tlsConfig,
			MaxIdleConnsPerHost: concurrency * len(services), // they often share a host
			IdleConnTimeout:     30 * time.Second,
		}
	}
	return http.Client{Transport: attempts{transport, c.options.Observe}, CheckRedirect: checkRedirect}
}

// checkRedirect keeps credentials at their host, and keeps a write from turning
// into a GET whose success would pass for the write's.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	if len(via) > maxRedirects || next.Method != first.Method || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
		return http.ErrUseLastResponse
	}
	return nil
}

type serviceKey struct{}

func withService(ctx context.Context, s *service) context.Context {
	return context.WithValue(ctx, serviceKey{}, s.name)
}

// attempts checks and observes single requests, also those that gophercloud repeats with a new token.
type attempts struct {
	next    http.RoundTripper
	observe inventory.RequestObserver // may be nil
}

func (a attempts) RoundTrip(request *http.Request) (*http.Response, error) {
	name, _ := request.Context().Value(serviceKey{}).(string)
	if login := name == identity.name && request.Method == http.MethodPost; !login && request.Method != http.MethodGet && request.Method != http.MethodHead {
		if err := inventory.BeforeWrite(request.Context()); err != nil {
			return nil, err
		}
	}
	start, status := time.Now(), 0
	response, err := a.next.RoundTrip(request)
	if err == nil {
		status = response.StatusCode
	}
	if a.observe != nil {
		a.observe(name, request.Method, status, time.Since(start))
	}
	return response, err
}

// CloseIdleConnections is what http.Client looks for.
func (a attempts) CloseIdleConnections() { (&http.Client{Transport: a.next}).CloseIdleConnections() }

// Close drops the connections that are not in use. The project can still be used.
func (p *Project) Close() error {
	p.provider.HTTPClient.CloseIdleConnections()
	return nil
}

// gate limits the load on one service of one cloud.
type gate struct {
	slots     chan struct{}
	notBefore atomic.Pointer[time.Time] // from the last Retry-After, which holds for every caller
}

func (c *Connector) gate(s *service, address string) *gate {
	if parsed, err := url.Parse(address); err == nil {
		address = parsed.Host // the path may name a project
	}
	return c.gates.Get(s.name+" "+address, func() *gate { return &gate{slots: make(chan struct{}, concurrency)} })
}

// pass runs attempt in its turn, with a deadline that starts then.
func (g *gate) pass(ctx context.Context, timeout time.Duration, attempt func(context.Context) error) error {
	return holding(ctx, g.slots, func() error {
		if until := g.notBefore.Load(); until != nil {
			parallel.Sleep(ctx, time.Until(*until))
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		return attempt(ctx)
	})
}

// retry repeats attempt while its faults are transient.
func (c *Connector) retry(ctx context.Context, g *gate, attempt func(context.Context) error) error {
	timeouts := 0
	return retry.Policy{Wait: c.options.RetryWait, Tries: maxTries}.Do(ctx, func() error {
		err := g.pass(ctx, c.options.RequestTimeout, attempt)
		var failed *requestError
		if !errors.As(err, &failed) || !failed.transient {
			return err
		}
		if failed.timedOut {
			timeouts++
		}
		// A service that hangs, or asks for a long pause, is left to the next pass.
		if timeouts == 3 || failed.retryAfter > time.Minute {
			return err
		}
		if failed.retryAfter > 0 {
			g.notBefore.Store(new(time.Now().Add(failed.retryAfter)))
		}
		return retry.Transient(err, 0) // the gate keeps the pause
	})
}
