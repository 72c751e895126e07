package git

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
)

const helperTimeout = 30 * time.Second

// credentials are those for a server over HTTP.
type credentials struct {
	current atomic.Pointer[githttp.BasicAuth]
	// helperURL is what to ask Git's credential helper for. It is empty when a password was given.
	helperURL string
	helper    sync.Once
}

// newCredentials prefers the token to a password in the URL.
func newCredentials(endpoint transport.Endpoint, token string) *credentials {
	c := &credentials{}
	switch {
	case endpoint.Protocol == "ssh":
	case token != "" && endpoint.User != "" && endpoint.Password == "":
		c.current.Store(&githttp.BasicAuth{Username: endpoint.User, Password: token})
	case token != "":
		c.current.Store(&githttp.BasicAuth{Username: "x-access-token", Password: token})
	case endpoint.Password != "":
		c.current.Store(&githttp.BasicAuth{Username: endpoint.User, Password: endpoint.Password})
	default:
		if endpoint.User != "" { // some forges take a token in its place
			c.current.Store(&githttp.BasicAuth{Username: endpoint.User})
		}
		if address, err := url.Parse(endpoint.String()); err == nil {
			c.helperURL = address.String()
		}
	}
	return c
}

// askHelper runs the user's credential helper, once, and reports whether the
// credentials are now others than those that the server has refused.
func (c *credentials) askHelper(ctx context.Context, refused *githttp.BasicAuth) bool {
	if c.helperURL == "" {
		return false
	}
	c.helper.Do(func() {
		ctx, cancel := context.WithTimeout(ctx, helperTimeout)
		defer cancel()
		// Nobody may be there to answer a prompt.
		fill := exec.CommandContext(ctx, "git", "-c", "credential.interactive=false", "credential", "fill")
		fill.Env = append(os.Environ(), "GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "GCM_INTERACTIVE=never")
		fill.Stdin, fill.WaitDelay = strings.NewReader(fmt.Sprintf("url=%s\n\n", c.helperURL)), time.Second
		answer, _ := fill.Output() // without git or a helper, the server's refusal stands
		found := map[string]string{}
		for line := range strings.Lines(string(answer)) {
			key, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "=")
			found[key] = value
		}
		if found["password"] != "" {
			c.current.Store(&githttp.BasicAuth{Username: found["username"], Password: found["password"]})
		}
	})
	return c.current.Load() != refused
}

// hide takes the secret out of a server's words.
func (c *credentials) hide(text string) string {
	switch auth := c.current.Load(); {
	case auth == nil:
		return text
	case auth.Password == "":
		return strings.ReplaceAll(text, auth.Username, "***")
	default:
		return strings.ReplaceAll(text, auth.Password, "***")
	}
}
