// Package fault makes any HTTP handler fail in the ways that real servers and
// networks do, at requests of the caller's choosing.
package fault

import (
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"
)

// Fault is one way for a request to go wrong.
type Fault int

// The faults. Only None and LostReply let the request reach the handler.
const (
	None Fault = iota
	// ServerError answers 500.
	ServerError
	// Unavailable answers 503.
	Unavailable
	// RateLimited answers 429 with Retry-After.
	RateLimited
	// Forbidden answers 403.
	Forbidden
	// Hang answers nothing until the client gives up.
	Hang
	// Cut closes the connection.
	Cut
	// LostReply carries the request out, then closes the connection.
	LostReply
)

func (f Fault) String() string {
	return [...]string{"none", "500", "503", "429", "403", "hang", "cut", "lost reply"}[f]
}

// Plan says which requests fail. Every field is optional, and its functions
// are called concurrently.
type Plan struct {
	// Before runs first, for every request.
	Before func(*http.Request)
	// Choose picks the request's fault.
	Choose func(*http.Request) Fault
	// After runs once the handler has carried a request out, and before the
	// client hears of it. Replies are buffered while it is set, so leave it
	// nil in front of a handler that streams; watches are exempt.
	After func(r *http.Request, status int)
	// RetryAfter is what RateLimited asks for, in whole seconds.
	RetryAfter time.Duration
}

// Injector applies a Plan that can be replaced while it serves. The zero value
// injects nothing.
type Injector struct {
	plan atomic.Pointer[Plan]
}

// Set replaces the plan. The zero Plan ends all faults.
func (in *Injector) Set(plan Plan) { in.plan.Store(&plan) }

// Wrap puts the injector in front of next.
func (in *Injector) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if plan := in.plan.Load(); plan != nil {
			plan.serve(w, r, next)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// Wrap puts a fixed plan in front of next.
func Wrap(next http.Handler, plan Plan) http.Handler {
	var in Injector
	in.Set(plan)
	return in.Wrap(next)
}

func (p *Plan) serve(w http.ResponseWriter, r *http.Request, next http.Handler) {
	if p.Before != nil {
		p.Before(r)
	}
	fault := None
	if p.Choose != nil {
		fault = p.Choose(r)
	}
	switch fault {
	case None:
		if p.After == nil || isWatch(r) {
			next.ServeHTTP(w, r)
			return
		}
		reply := p.carryOut(r, next)
		for name, values := range reply.Header() {
			w.Header()[name] = values
		}
		w.WriteHeader(reply.status)
		_, _ = reply.body.WriteTo(w) // The client may be gone; After may have seen to that.
	case ServerError:
		refuse(w, http.StatusInternalServerError)
	case Unavailable:
		refuse(w, http.StatusServiceUnavailable)
	case RateLimited:
		w.Header().Set("Retry-After", strconv.Itoa(int(p.RetryAfter/time.Second)))
		refuse(w, http.StatusTooManyRequests)
	case Forbidden:
		refuse(w, http.StatusForbidden)
	case Hang:
		// net/http notices a closed connection only after the body is read.
		if r.Body != nil {
			_, _ = io.Copy(io.Discard, r.Body)
		}
		<-r.Context().Done()
		panic(http.ErrAbortHandler)
	case Cut:
		panic(http.ErrAbortHandler)
	case LostReply:
		if !isWatch(r) {
			p.carryOut(r, next)
		}
		panic(http.ErrAbortHandler)
	}
}

func (p *Plan) carryOut(r *http.Request, next http.Handler) *recorder {
	reply := newRecorder()
	next.ServeHTTP(reply, r)
	if p.After != nil {
		p.After(r, reply.status)
	}
	return reply
}

func refuse(w http.ResponseWriter, status int) {
	http.Error(w, http.StatusText(status), status)
}

// isWatch reports whether r opens a Kubernetes watch, whose reply never ends.
func isWatch(r *http.Request) bool {
	watch, _ := strconv.ParseBool(r.URL.Query().Get("watch"))
	return watch
}
