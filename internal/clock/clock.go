// Package clock tells a server's time, which a runner's wrong clock does not affect.
package clock

import (
	"net/http"
	"sync/atomic"
	"time"
)

// Remote is a server's clock. Its zero value knows no time. It is safe for concurrent use.
type Remote struct{ first atomic.Pointer[reading] }

type reading struct{ theirs, ours time.Time }

// Observe takes the time from an answer's Date header. Only the first counts, so Now never goes back.
func (r *Remote) Observe(header http.Header) {
	if r.first.Load() != nil {
		return
	}
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		r.first.CompareAndSwap(nil, &reading{date, time.Now()})
	}
}

// Now is the server's time, or zero if no answer has told it. It is up to a second,
// and that answer's time in transit, behind.
func (r *Remote) Now() time.Time {
	first := r.first.Load()
	if first == nil {
		return time.Time{}
	}
	return first.theirs.Add(time.Since(first.ours))
}
