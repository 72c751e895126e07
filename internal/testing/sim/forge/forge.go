// Package forge fakes the parts of GitHub's, GitLab's and Gitea's HTTP APIs that
// unmoor uses, for one repository. It keeps their routes, field names, paging,
// limits and ways of refusing, and knows nothing of Git.
package forge

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// The repository, and the tokens that the fake accepts.
const (
	Repo = "platform/fleet"
	// Token belongs to the account User.
	Token = "token-of-an-account"
	User  = "unmoor-bot"
	// JobToken is a workflow's, on GitHub and Gitea: it may write, but not ask who it is.
	JobToken = "token-of-a-job"
	// ReadToken is a JobToken that may not write, as on a fork.
	ReadToken = "token-that-only-reads"
	// Bot is the author of what a JobToken writes.
	Bot = "actions[bot]"
)

// Request is a pull request.
type Request struct {
	From, Into, Title, Body string
	Fork, Closed            bool
	// Merged is the commits that its merge brought, or nil.
	Merged           []string
	Comments         []Comment
	Author, MergedBy string
	Reviews          []Review
}

// Review is one account's review of a request.
type Review struct {
	By         string
	Verdict    Verdict
	AfterMerge bool
}

// Verdict is what a review says.
type Verdict int

// The verdicts.
const (
	Remark Verdict = iota
	Approve
	Reject
)

// Comment is a comment on a request.
type Comment struct {
	ID           int
	Author, Body string
}

// Status is a commit status, with the state in the forge's own word.
type Status struct{ Commit, Name, State, Description string }

// State is all that the fake knows. A request's number is its index plus one.
type State struct {
	Requests []*Request
	Statuses []Status
	// Calls counts all HTTP requests, and Writes those that changed something.
	Calls, Writes int
	// Outage is how many of the next calls are answered with 503.
	Outage int
}

// Server is a running fake.
type Server struct {
	URL  string
	Kind string

	server *httptest.Server
	mux    *http.ServeMux
	mu     sync.Mutex
	state  State
	lastID int
}

// Start serves a fake of kind github, gitlab or gitea on loopback.
func Start(kind string) *Server {
	s := &Server{Kind: kind, mux: http.NewServeMux(), lastID: 1000}
	if kind == "gitlab" {
		s.routeGitLab()
	} else {
		s.routeGitHub()
	}
	s.server = httptest.NewServer(s)
	s.URL = s.server.URL
	return s
}

// Close stops the server.
func (s *Server) Close() { s.server.Close() }

// RepoURL is the repository's address, from which a client works out the API's.
func (s *Server) RepoURL() string { return s.URL + "/" + Repo + ".git" }

// With reads or changes the state between calls.
func (s *Server) With(f func(*State)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f(&s.state)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.Calls++
	c := &call{w: w, r: r}
	switch token := c.token(); {
	case s.state.Outage > 0:
		s.state.Outage--
		c.refuse(http.StatusServiceUnavailable, "Service Unavailable")
	case token != Token && (s.Kind == "gitlab" || (token != JobToken && token != ReadToken)):
		c.refuse(http.StatusUnauthorized, "Bad credentials: "+token)
	case token != Token && strings.HasSuffix(r.URL.Path, "/user"), token == ReadToken && r.Method != http.MethodGet:
		c.refuse(http.StatusForbidden, "Resource not accessible by integration")
	default:
		s.mux.ServeHTTP(w, r)
	}
}

type object = map[string]any

// call is one HTTP request, with its JSON body and the pull request in its path.
type call struct {
	w       http.ResponseWriter
	r       *http.Request
	body    object
	request *Request
}

func (s *Server) handle(method, path string, serve func(*call)) {
	s.mux.HandleFunc(method+" "+path, func(w http.ResponseWriter, r *http.Request) {
		c := &call{w: w, r: r}
		if r.PathValue("number") != "" {
			n := c.number("number")
			if n < 1 || n > len(s.state.Requests) {
				c.refuse(http.StatusNotFound, "Not Found")
				return
			}
			c.request = s.state.Requests[n-1]
		}
		if method != http.MethodGet {
			if err := json.NewDecoder(r.Body).Decode(&c.body); err != nil {
				c.refuse(http.StatusBadRequest, "Problems parsing JSON")
				return
			}
			limit := 65_536
			if s.Kind == "gitlab" {
				limit = 1_000_000
			}
			if utf8.RuneCountInString(c.text("body")+c.text("description")) > limit {
				c.refuse(http.StatusUnprocessableEntity, "Body is too long")
				return
			}
			s.state.Writes++
		}
		serve(c)
	})
}

func (c *call) token() string {
	_, token, _ := strings.Cut(c.r.Header.Get("Authorization"), " ")
	return token + c.r.Header.Get("Private-Token")
}

func (c *call) text(field string) string {
	text, _ := c.body[field].(string)
	return text
}

func (c *call) number(name string) int {
	n, _ := strconv.Atoi(c.r.PathValue(name))
	return n
}

func (c *call) query(name string) string { return c.r.URL.Query().Get(name) }

func (c *call) answer(status int, body any) {
	c.w.Header().Set("Content-Type", "application/json")
	c.w.WriteHeader(status)
	_ = json.NewEncoder(c.w).Encode(body) // the client has gone
}

func (c *call) refuse(status int, message string) { c.answer(status, object{"message": message}) }

// page answers with one page of a list, and the headers that lead to the next.
func (c *call) page(items []object) {
	size, _ := strconv.Atoi(c.query("per_page") + c.query("limit"))
	if size <= 0 {
		size = 20
	}
	size = min(size, 100)
	page, _ := strconv.Atoi(c.query("page"))
	page = max(page, 1)
	if page*size < len(items) {
		query := c.r.URL.Query()
		query.Set("page", strconv.Itoa(page+1))
		c.w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, c.r.Host, c.r.URL.EscapedPath(), query.Encode()))
		c.w.Header().Set("X-Next-Page", strconv.Itoa(page+1))
	}
	c.answer(http.StatusOK, append([]object{}, items[min((page-1)*size, len(items)):min(page*size, len(items))]...))
}

func (s *Server) addComment(c *call) Comment {
	s.lastID++
	comment := Comment{ID: s.lastID, Author: Bot, Body: strings.TrimSpace(c.text("body"))}
	if c.token() == Token {
		comment.Author = User
	}
	c.request.Comments = append(c.request.Comments, comment)
	return comment
}

func (s *Server) editComment(c *call, show func(Comment) object) {
	for _, r := range s.state.Requests {
		if i := slices.IndexFunc(r.Comments, func(one Comment) bool { return one.ID == c.number("id") }); i >= 0 {
			r.Comments[i].Body = strings.TrimSpace(c.text("body"))
			c.answer(http.StatusOK, show(r.Comments[i]))
			return
		}
	}
	c.refuse(http.StatusNotFound, "Not Found")
}

// requests shows those that match, newest first.
func (s *Server) requests(show func(*Request) object, match func(*Request) bool) []object {
	var found []object
	for _, r := range slices.Backward(s.state.Requests) {
		if match(r) {
			found = append(found, show(r))
		}
	}
	return found
}

func (s *Server) open(c *call, r *Request, show func(*Request) object) {
	if slices.ContainsFunc(s.state.Requests, func(old *Request) bool { return old.isOpen() && !old.Fork && old.From == r.From }) {
		c.refuse(http.StatusConflict, "A request from this branch already exists")
		return
	}
	s.state.Requests = append(s.state.Requests, r)
	c.answer(http.StatusCreated, show(r))
}

func (s *Server) numberOf(r *Request) int { return slices.Index(s.state.Requests, r) + 1 }

func (r *Request) isOpen() bool { return !r.Closed && r.Merged == nil }

// sourceID is the ID of the repository that a request comes from. The fake's own is 1.
func (r *Request) sourceID() int {
	if r.Fork {
		return 2
	}
	return 1
}

func (s *Server) setStatus(c *call, name, failure string) {
	state := c.text("state")
	if !slices.Contains([]string{"pending", "success", failure}, state) || utf8.RuneCountInString(c.text("description")) > 140 {
		c.refuse(http.StatusUnprocessableEntity, "Validation Failed")
		return
	}
	s.state.Statuses = append(s.state.Statuses, Status{c.r.PathValue("sha"), name, state, c.text("description")})
	c.answer(http.StatusCreated, object{"id": len(s.state.Statuses)})
}
