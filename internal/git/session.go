package git

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"

	"unmoor.dev/unmoor/internal/retry"
	"unmoor.dev/unmoor/internal/words"
)

const (
	greetingTimeout = 20 * time.Second
	pushTimeout     = 2 * time.Minute
	fetchTimeout    = 10 * time.Minute
	maxTries        = 4
)

// server is a repository behind HTTP or SSH.
type server struct {
	name     string
	endpoint transport.Endpoint
	auth     *credentials
	cache    *cache
	recent   listing

	// What has been learnt of the server.
	modern                  atomic.Pointer[stateless]
	classicOnly, unfiltered atomic.Bool
}

func newServer(endpoint transport.Endpoint, token string, expected []string) *server {
	s := &server{auth: newCredentials(endpoint, token), recent: listing{prefixes: expected, used: map[string]bool{}}}
	if endpoint.Protocol != "ssh" {
		endpoint.User = ""
		endpoint.Path = strings.TrimRight(endpoint.Path, "/")
	}
	endpoint.Password = ""
	s.endpoint, s.name = endpoint, endpoint.String()
	return s
}

// greet opens a session and reads the refs, which are none in an empty
// repository. The caller closes the session.
func greet[S transport.Session](ctx context.Context, s *server,
	open func(transport.Transport, *transport.Endpoint, transport.AuthMethod) (S, error),
) (S, *packp.AdvRefs, error) {
	ctx, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	type greeting struct {
		session S
		refs    *packp.AdvRefs
		err     error
	}
	// go-git's SSH handshake takes no context, so it is abandoned at the deadline.
	done := make(chan greeting)
	go func() {
		var g greeting
		client, auth, hangUp := s.client(ctx)
		defer hangUp()
		endpoint := s.endpoint // a redirect changes it
		g.session, g.err = open(client, &endpoint, auth)
		if g.err == nil {
			g.refs, g.err = g.session.AdvertisedReferencesContext(ctx)
			if errors.Is(g.err, transport.ErrEmptyRemoteRepository) {
				g.refs, g.err = packp.NewAdvRefs(), nil
			}
			if g.err != nil {
				_ = g.session.Close()
			}
		}
		select {
		case done <- g:
		case <-ctx.Done():
			if g.err == nil {
				_ = g.session.Close()
			}
		}
	}()
	select {
	case g := <-done:
		return g.session, g.refs, g.err
	case <-ctx.Done():
		var none S
		return none, nil, fmt.Errorf("the server did not answer: %w", ctx.Err())
	}
}

func (s *server) client(ctx context.Context) (_ transport.Transport, _ transport.AuthMethod, hangUp func()) {
	if s.endpoint.Protocol == "ssh" {
		auth, hangUp := sshAuth(ctx, s.endpoint)
		return gitssh.DefaultClient, auth, hangUp
	}
	if auth := s.auth.current.Load(); auth != nil {
		return githttp.DefaultClient, auth, func() {}
	}
	return githttp.DefaultClient, nil, func() {}
}

// retry repeats an attempt while its fault may pass.
func (s *server) retry(ctx context.Context, timeout time.Duration, attempt func(context.Context) error) error {
	return retry.Policy{Wait: 200 * time.Millisecond, Tries: maxTries}.Do(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		sent := s.auth.current.Load()
		err := attempt(ctx)
		if errors.Is(err, transport.ErrAuthenticationRequired) && s.auth.askHelper(ctx, sent) {
			err = attempt(ctx)
		}
		if err == nil {
			return nil
		}
		return s.explain(err)
	})
}

// explain words a fault for a person, and marks one that may pass.
func (s *server) explain(err error) error {
	var unexpected *plumbing.UnexpectedError
	if errors.As(err, &unexpected) {
		err = unexpected.Err
	}
	var (
		status      *githttp.Err
		certificate *tls.CertificateVerificationError
	)
	text := err.Error()
	switch {
	case errors.Is(err, ErrMoved), errors.Is(err, ErrRejected):
		return err
	case errors.Is(err, transport.ErrAuthenticationRequired):
		return errors.New("the server wants valid credentials: set UNMOOR_TOKEN to a token for this repository")
	case errors.Is(err, transport.ErrAuthorizationFailed):
		return errors.New("access is denied: give the token the right to read and write this repository")
	case errors.Is(err, transport.ErrRepositoryNotFound):
		return errors.New("there is no such repository, or the credentials may not see it: check the address and UNMOOR_TOKEN")
	case errors.As(err, &certificate):
		return fmt.Errorf("%w: name your CA's file in SSL_CERT_FILE", certificate)
	case errors.As(err, &status):
		code := status.StatusCode()
		worded := fmt.Errorf("the server answered %d %s", code, http.StatusText(code))
		if after := retry.After(status.Response.Header); after > 0 || retry.StatusMayPass(code) {
			return retry.Transient(worded, after)
		}
		return worded
	// go-git and x/crypto give the following no types.
	case strings.Contains(text, "pkt-len"), strings.Contains(text, "http redirect"):
		return retry.Transient(errors.New("the answer is not Git's, but perhaps a login or error page: check the address"), 0)
	case strings.Contains(text, "knownhosts"), strings.Contains(text, "known_hosts"):
		return fmt.Errorf("%s: put the server's key in ~/.ssh/known_hosts, or in the file that SSH_KNOWN_HOSTS names", s.clean(text))
	case strings.Contains(text, "unable to authenticate"):
		return errors.New("the server accepted no SSH key: load one into ssh-agent, or put one without a passphrase in ~/.ssh")
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return retry.Transient(err, 0)
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return retry.Transient(errors.New("the connection was cut"), 0)
	}
	return retry.Transient(errors.New(s.clean(text)), 0)
}

// clean makes a server's words fit for a log: one short line with no secret.
func (s *server) clean(text string) string { return words.OneLine(s.auth.hide(text)) }
