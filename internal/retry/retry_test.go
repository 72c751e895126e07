package retry_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"unmoor.dev/unmoor/internal/retry"
	"unmoor.dev/unmoor/internal/testing/sim/fault"
)

func TestAPolicyStopsWhereItShould(t *testing.T) {
	busy := errors.New("busy")
	for name, c := range map[string]struct {
		policy   retry.Policy
		fault    error
		deadline time.Duration
		tries    int
		timedOut bool
	}{
		"a lasting fault":      {retry.Policy{Wait: time.Second, Tries: 4}, busy, time.Hour, 1, false},
		"tries are spent":      {retry.Policy{Wait: time.Second, Tries: 4}, retry.Transient(busy, 0), time.Hour, 4, false},
		"patience is spent":    {retry.Policy{Patience: 25 * time.Second}, retry.Transient(busy, 10*time.Second), time.Hour, 3, false},
		"a long wait is cut":   {retry.Policy{Tries: 2}, retry.Transient(busy, 24*time.Hour), time.Minute, 2, false},
		"time ends in a pause": {retry.Policy{}, retry.Transient(busy, 10*time.Second), 15 * time.Second, 2, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), c.deadline)
			defer cancel()
			tries := 0
			err := c.policy.Do(ctx, func() error { tries++; return c.fault })
			if tries != c.tries || !errors.Is(err, busy) || errors.Is(err, context.DeadlineExceeded) != c.timedOut {
				t.Errorf("%s: %v after %d tries", name, err, tries)
			}
		})
	}
}

func TestARequestIsRepeatedWholeAndItsLastAnswerReturned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var bodies []string
		client := http.Client{Transport: retry.Transport{
			Policy: retry.Policy{Tries: 3},
			Again:  func(_ *http.Request, response *http.Response, err error) bool { return retry.MayPass(response, err) },
			Next: fault.Transport(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				bodies = append(bodies, string(body))
				w.Header().Set("Retry-After", "7")
				http.Error(w, "later", http.StatusTooManyRequests)
			})),
		}}
		start := time.Now()
		response, err := client.Post("http://server.invalid", "text/plain", strings.NewReader("body"))
		if err != nil {
			t.Fatal(err)
		}
		answer, _ := io.ReadAll(response.Body)
		if got := strings.Join(bodies, " "); got != "body body body" || string(answer) != "later\n" || time.Since(start) != 14*time.Second {
			t.Errorf("sent %q in %s, and got %q", got, time.Since(start), answer)
		}
	})
}
