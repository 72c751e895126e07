package webhook

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestOnlyAnAcceptedPostCountsAndNoErrorShowsTheAddress(t *testing.T) {
	for name, c := range map[string]struct {
		answers   []int // 0 cuts the connection
		delivered bool
	}{
		"accepted":          {[]int{http.StatusNoContent}, true},
		"too fast at first": {[]int{http.StatusTooManyRequests, http.StatusOK}, true},
		"out of order":      {[]int{http.StatusBadGateway}, false},
		"sent to a login":   {[]int{http.StatusFound}, false},
		"cut off":           {[]int{0}, false},
		"not listening":     {nil, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			answers := make(chan int, len(c.answers))
			for _, status := range c.answers {
				answers <- status
			}
			close(answers)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				status, expected := <-answers
				if !expected {
					t.Errorf("one request too many: %s %s", r.Method, r.URL)
				}
				if status == 0 {
					panic(http.ErrAbortHandler)
				}
				w.Header().Set("Location", "/login")
				w.WriteHeader(status)
			}))
			defer server.Close()
			if c.answers == nil {
				server.Close()
			}
			receiver, err := NewReceiver(server.URL + "/hooks/s3cret")
			if err != nil {
				t.Fatal(err)
			}
			err = receiver.post(t.Context(), Message{})
			if (err == nil) != c.delivered || err != nil && (strings.Contains(err.Error(), "s3cret") || strings.Contains(err.Error(), "127.0.0.1")) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAMistypedAddressIsRefusedAndNotRepeated(t *testing.T) {
	for _, address := range []string{"chat.example/hooks/s3cret", "ftp://chat.example/s3cret", "https://chat.example/%s3cret", `"https://chat.example/s3cret"`} {
		if _, err := NewReceiver(address); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s gave %v", address, err)
		}
	}
}
