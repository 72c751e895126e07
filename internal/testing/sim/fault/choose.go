package fault

import (
	"net/http"
	"strings"
	"sync/atomic"
)

// Match selects requests.
type Match func(*http.Request) bool

// Request matches a method and a part of the path. An empty one matches all.
func Request(method, pathPart string) Match {
	return func(r *http.Request) bool {
		return (method == "" || r.Method == method) && strings.Contains(r.URL.Path, pathPart)
	}
}

// Write matches requests that change something. Fetching a Keystone token and
// fetching from Git use POST, and change nothing.
func Write(r *http.Request) bool {
	switch r.Method {
	case http.MethodGet, http.MethodHead, http.MethodOptions:
		return false
	}
	return !strings.HasSuffix(r.URL.Path, "/auth/tokens") && !strings.HasSuffix(r.URL.Path, "/git-upload-pack")
}

// Nth matches only the nth request that m matches, counting from 1.
func (m Match) Nth(n int) Match {
	var seen atomic.Int64
	return func(r *http.Request) bool { return m(r) && seen.Add(1) == int64(n) }
}

// First matches only the first n requests that m matches.
func (m Match) First(n int) Match {
	var seen atomic.Int64
	return func(r *http.Request) bool { return m(r) && seen.Add(1) <= int64(n) }
}

// On is the plan that gives f to every request that m matches.
func On(m Match, f Fault) Plan {
	return Plan{Choose: func(r *http.Request) Fault {
		if m(r) {
			return f
		}
		return None
	}}
}
