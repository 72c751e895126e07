package fault_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"unmoor.dev/unmoor/internal/testing/sim/fault"
)

type outcome struct {
	Status         int // 0: no reply
	RetryAfter     string
	Served, Afters int32
}

func TestEachFaultLooksTheSameOverASocketAndInProcess(t *testing.T) {
	for f, want := range map[fault.Fault]outcome{
		fault.None:        {Status: 201, Served: 1, Afters: 1},
		fault.ServerError: {Status: 500},
		fault.Unavailable: {Status: 503},
		fault.RateLimited: {Status: 429, RetryAfter: "2"},
		fault.Forbidden:   {Status: 403},
		fault.Hang:        {},
		fault.Cut:         {},
		fault.LostReply:   {Served: 1, Afters: 1},
	} {
		t.Run(f.String(), func(t *testing.T) {
			var served, afters atomic.Int32
			plan := fault.On(fault.Write, f)
			plan.RetryAfter = 2 * time.Second
			plan.After = func(*http.Request, int) { afters.Add(1) }
			handler := fault.Wrap(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				served.Add(1)
				w.WriteHeader(http.StatusCreated)
			}), plan)
			server := httptest.NewServer(handler)
			defer server.Close()
			patience := time.Minute
			if f == fault.Hang {
				patience = 50 * time.Millisecond
			}
			for _, transport := range []http.RoundTripper{server.Client().Transport, fault.Transport(handler)} {
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				request, _ := http.NewRequestWithContext(ctx, http.MethodPost, server.URL, strings.NewReader("x"))
				var got outcome
				if reply, err := transport.RoundTrip(request); err == nil {
					got.Status, got.RetryAfter = reply.StatusCode, reply.Header.Get("Retry-After")
					_ = reply.Body.Close()
				}
				cancel()
				got.Served, got.Afters = served.Swap(0), afters.Swap(0)
				if diff := cmp.Diff(want, got); diff != "" {
					t.Errorf("%T (-want +got):\n%s", transport, diff)
				}
			}
		})
	}
}

func TestNthAndFirstCountOnlyMatchingRequests(t *testing.T) {
	second, firstTwo := fault.Match(fault.Write).Nth(2), fault.Request("DELETE", "/ports").First(2)
	var got [][2]bool
	for _, line := range []string{"DELETE /ports/a", "GET /ports", "POST /v3/auth/tokens", "DELETE /ports/b", "DELETE /ports/c"} {
		method, path, _ := strings.Cut(line, " ")
		r := httptest.NewRequest(method, path, nil)
		got = append(got, [2]bool{second(r), firstTwo(r)})
	}
	if diff := cmp.Diff([][2]bool{{false, true}, {}, {}, {true, true}, {}}, got); diff != "" {
		t.Error(diff)
	}
}
