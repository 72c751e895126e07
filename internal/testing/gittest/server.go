package gittest

import (
	"bytes"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
)

// Server serves one repository on loopback, through git http-backend.
type Server struct {
	// URL is the repository's address.
	URL            string
	fault          atomic.Pointer[Fault]
	requests, sent atomic.Int64
}

// Fault stands between the client and Git. It may answer itself, or call git.
type Fault func(w http.ResponseWriter, r *http.Request, git http.Handler)

// Serve serves the repository until the test ends. A token that is not empty
// is required as the password.
func (r *Repo) Serve(token string) *Server {
	r.t.Helper()
	program, err := exec.LookPath("git")
	r.check(err)
	git := &cgi.Handler{
		Path: program, Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: append(environment(), "GIT_PROJECT_ROOT="+filepath.Dir(r.Dir), "GIT_HTTP_EXPORT_ALL=1"),
	}
	s := &Server{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		s.requests.Add(1)
		w = counter{w, &s.sent}
		if _, password, _ := req.BasicAuth(); token != "" && password != token {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			http.Error(w, "wrong token", http.StatusUnauthorized)
			return
		}
		// CGI takes no chunked body.
		body, err := io.ReadAll(req.Body)
		if err != nil {
			return
		}
		req.Body, req.ContentLength, req.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		if fault := s.fault.Load(); fault != nil && *fault != nil {
			(*fault)(w, req, git)
			return
		}
		git.ServeHTTP(w, req)
	}))
	r.t.Cleanup(server.Close)
	s.URL = server.URL + "/" + filepath.Base(r.Dir)
	return s
}

// Inject sends every later request through the fault. Nil ends that.
func (s *Server) Inject(f Fault) { s.fault.Store(&f) }

// Requests counts the requests so far.
func (s *Server) Requests() int { return int(s.requests.Load()) }

// Sent counts the bytes of all answers so far.
func (s *Server) Sent() int { return int(s.sent.Load()) }

type counter struct {
	http.ResponseWriter
	total *atomic.Int64
}

func (c counter) Write(p []byte) (int, error) {
	c.total.Add(int64(len(p)))
	return c.ResponseWriter.Write(p)
}

// Classic answers as a server that knows only Git's first protocol.
func Classic(w http.ResponseWriter, r *http.Request, git http.Handler) {
	r.Header.Del("Git-Protocol")
	git.ServeHTTP(w, r)
}

// IsPush tells the request that changes a ref.
func IsPush(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/git-receive-pack") }

// Answer replies to every request in Git's place.
func Answer(status int, body string) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// LoseReply lets Git do the work, and then cuts the connection.
func LoseReply(_ http.ResponseWriter, r *http.Request, git http.Handler) {
	git.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// Times applies a fault to the first n requests that match. Nil matches all.
func Times(n int, match func(*http.Request) bool, f Fault) Fault {
	var seen atomic.Int64
	return func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if (match == nil || match(r)) && seen.Add(1) <= int64(n) {
			f(w, r, git)
			return
		}
		git.ServeHTTP(w, r)
	}
}

// Body returns a request's body, and leaves it to be read again.
func Body(r *http.Request) string {
	body, _ := io.ReadAll(r.Body) // a Server holds it in memory
	r.Body = io.NopCloser(bytes.NewReader(body))
	return string(body)
}
