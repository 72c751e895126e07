// Package hub simulates the Kubernetes API server of a hub: storage, finalizers,
// garbage collection, namespace deletion and evictions. It speaks JSON only and
// validates no schemas. The controllers of OCM and Cluster API are played
// against it by package hubstage, as they are against a real server.
package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// unstartedURL is the address of a server that is reached only in process. It never resolves.
const unstartedURL = "http://hub.invalid"

// Options say what kind of hub it is. The zero value has OCM and Cluster API v1beta2.
type Options struct {
	// CAPIVersion is "v1beta1" or "v1beta2".
	CAPIVersion string
	// Without names API groups that are not installed, such as OCMGroups.
	Without []string
	// LegacyDiscovery answers as servers before Kubernetes 1.27 do, with a request per group.
	LegacyDiscovery bool
}

// Request is one request, in the terms of Kubernetes authorization. Discovery has no Resource.
type Request struct {
	Verb                         string // get, list, watch, create, update, patch or delete
	Group, Resource, Subresource string
	Namespace, Name              string
	Status                       int
}

// Writes reports whether the request asks for a change.
func (r Request) Writes() bool {
	return !slices.Contains([]string{"get", "list", "watch"}, r.Verb) && r.Resource != accessReviews
}

// Server is a simulated API server. It is safe for concurrent use.
type Server struct {
	options Options
	closed  chan struct{}
	stop    sync.Once
	http    *http.Server
	url     string

	mu         sync.Mutex
	kinds      []*kind
	broken     map[string]bool
	capiDown   bool
	denied     func(Request) bool
	requests   []Request
	revision   int
	byUID      map[types.UID]*object
	dependents map[types.UID]map[types.UID]bool
	population map[string]int // objects in each namespace
}

// New returns a server that holds the namespaces default and kube-system.
func New(options Options) *Server {
	s := &Server{
		options: options, closed: make(chan struct{}), url: unstartedURL,
		broken: map[string]bool{}, byUID: map[types.UID]*object{},
		dependents: map[types.UID]map[types.UID]bool{}, population: map[string]int{},
	}
	s.kinds = slices.DeleteFunc(allKinds(cmp.Or(options.CAPIVersion, "v1beta2")), func(k *kind) bool {
		return slices.Contains(options.Without, k.Group)
	})
	for _, name := range []string{"default", "kube-system"} {
		s.insert(s.core("namespaces"), named("", name))
	}
	return s
}

// Start listens on a free loopback port, behind the middleware, outermost first.
func (s *Server) Start(middleware ...func(http.Handler) http.Handler) error {
	if s.http != nil {
		return errors.New("the simulated hub is already started")
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("start the simulated hub: %w", err)
	}
	var handler http.Handler = s
	for _, wrap := range slices.Backward(middleware) {
		handler = wrap(handler)
	}
	s.url = "http://" + listener.Addr().String()
	s.http = &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }() // it returns on Close
	return nil
}

// Close ends the watches and stops listening.
func (s *Server) Close() {
	s.stop.Do(func() {
		close(s.closed)
		if s.http != nil {
			_ = s.http.Close()
		}
	})
}

// URL is where the server listens, once it is started.
func (s *Server) URL() string { return s.url }

// Kubeconfig is a file whose only and current context leads here. Before Start, it works only with Transport.
func (s *Server) Kubeconfig(contextName string) []byte {
	return fmt.Appendf(nil, `apiVersion: v1
kind: Config
current-context: %[1]q
clusters: [{name: %[1]q, cluster: {server: %[2]q}}]
users: [{name: %[1]q, user: {}}]
contexts: [{name: %[1]q, context: {cluster: %[1]q, user: %[1]q}}]
`, contextName, s.url)
}

// ServeHTTP answers a request, which is logged and subject to Deny.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.serve(w, r, false) }

// Transport reaches ServeHTTP in process, whatever the request's host.
func (s *Server) Transport() http.RoundTripper { return inProcess(s.ServeHTTP) }

// Config is an administrator's way in, for staging. It works in process, and
// bypasses the middleware, Deny and the request log.
func (s *Server) Config() *rest.Config {
	return &rest.Config{Host: unstartedURL, QPS: -1, Transport: inProcess(func(w http.ResponseWriter, r *http.Request) {
		s.serve(w, r, true)
	})}
}

// Requests returns the log, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// ResetRequests empties the log.
func (s *Server) ResetRequests() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = nil
}

// Deny stands in for RBAC: requests that match get 403, and access reviews say
// so. Nil allows all. The function must not call the server.
func (s *Server) Deny(matches func(Request) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.denied = matches
}

// SetBroken makes a group, installed or not, behave as an aggregated API whose server is down.
func (s *Server) SetBroken(group string, broken bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if delete(s.broken, group); broken {
		s.broken[group] = true
	}
}

// RemoveGroups leaves the hub as it is after those groups' CRDs have been deleted, and their objects with them.
func (s *Server) RemoveGroups(groups ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	removed := func(k *kind) bool { return slices.Contains(groups, k.Group) }
	for _, k := range s.kinds {
		if removed(k) {
			for _, o := range k.in("") {
				s.remove(o)
			}
		}
	}
	s.kinds = slices.DeleteFunc(s.kinds, removed)
}
