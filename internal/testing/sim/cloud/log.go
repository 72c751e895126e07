package cloud

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// Request is a line of the access log. The calls that Heat and Magnum make to
// other services are not logged.
type Request struct {
	Time    time.Time
	Service Service
	Method  string
	// Path begins with the service's name.
	Path  string
	Query string
	// Status is 0 if no reply was sent.
	Status int
	// Project is the ID of the token's project.
	Project   string
	UserAgent string
}

// Requests returns the finished requests, in the order in which they finished.
func (c *Cloud) Requests() []Request {
	c.log.mu.Lock()
	defer c.log.mu.Unlock()
	return slices.Clone(c.log.entries)
}

// ResetRequests empties the log.
func (c *Cloud) ResetRequests() {
	c.log.mu.Lock()
	defer c.log.mu.Unlock()
	c.log.entries = nil
}

type requestLog struct {
	mu      sync.Mutex
	entries []Request
}

func (l *requestLog) add(entry Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = append(l.entries, entry)
}

func (c *Cloud) logEntry(r *http.Request) Request {
	entry := Request{
		Time: time.Now(), Service: serviceOf(r), Method: r.Method,
		Path: r.URL.Path, Query: r.URL.RawQuery, UserAgent: r.UserAgent(),
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	if token, ok := c.tokens[r.Header.Get("X-Auth-Token")]; ok {
		entry.Project = token.project
	}
	return entry
}

func serviceOf(r *http.Request) Service {
	name, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	return Service(name)
}

type statusWriter struct {
	http.ResponseWriter
	status *int
}

func (w statusWriter) WriteHeader(status int) {
	*w.status = status
	w.ResponseWriter.WriteHeader(status)
}
