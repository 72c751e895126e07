package e2e

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// chat receives the webhook of later runs.
type chat struct {
	t        testing.TB
	mu       sync.Mutex
	down     bool
	messages []chatMessage
	read     int
}

type chatMessage struct {
	ID, Text, Cluster, State, URL string
	Labels                        map[string]string
}

func (w *World) newChat() *chat {
	c, secret := &chat{t: w.t}, rand.Text()
	server := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		defer c.mu.Unlock()
		var m chatMessage
		if err := json.NewDecoder(r.Body).Decode(&m); err != nil || r.Method != http.MethodPost || r.URL.Path != "/"+secret || r.Header.Get("Authorization") != "" {
			w.t.Errorf("the webhook got %s %s with %v: %v", r.Method, r.URL, r.Header, err)
		}
		if c.down {
			answer.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		c.messages = append(c.messages, m)
	}))
	w.t.Cleanup(server.Close)
	w.Env["UNMOOR_WEBHOOK"], w.secrets = server.URL+"/"+secret+"\n", append(w.secrets, secret)
	return c
}

// expect checks the cluster and state of each message since the last call, and returns them.
func (c *chat) expect(want ...string) []chatMessage {
	c.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	fresh := c.messages[c.read:]
	c.read = len(c.messages)
	var got []string
	for _, m := range fresh {
		got = append(got, strings.TrimSpace(m.Cluster+" "+m.State))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		c.t.Fatalf("messages (-want +got):\n%s", diff)
	}
	return fresh
}
