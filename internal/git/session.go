package git

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"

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
	password *githttp.BasicAuth
	cache    *cache
}

func newServer(endpoint transport.Endpoint, token string) *server {
	s := &server{}
	if endpoint.Protocol != "ssh" {
		switch {
		case token != "":
			s.password = &githttp.BasicAuth{Username: "x-access-token", Password: token}
			if endpoint.User != "" && endpoint.Password == "" {
				s.password.Username = endpoint.User
			}
		case endpoint.User != "" || endpoint.Password != "":
			s.password = &githttp.BasicAuth{Username: endpoint.User, Password: endpoint.Password}
		}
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
		if g.session, g.err = open(client, &endpoint, auth); g.err == nil {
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
	switch {
	case s.endpoint.Protocol == "ssh":
		auth, hangUp := sshAuth(ctx, s.endpoint)
		return gitssh.DefaultClient, auth, hangUp
	case s.password != nil:
		return githttp.DefaultClient, s.password, func() {}
	}
	return githttp.DefaultClient, nil, func() {}
}

// retry repeats an attempt while its fault may pass.
func (s *server) retry(ctx context.Context, timeout time.Duration, attempt func(context.Context) error) error {
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval, pause.Multiplier = 100*time.Millisecond, 3
	var last error
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		err := attempt(ctx)
		if err == nil {
			return struct{}{}, nil
		}
		var next error
		last, next = s.explain(err)
		return struct{}{}, next
	}, backoff.WithBackOff(pause), backoff.WithMaxTries(maxTries), backoff.WithMaxElapsedTime(0))
	if err == nil {
		return nil
	}
	if ctx.Err() != nil && !errors.Is(last, ctx.Err()) {
		return fmt.Errorf("%w (%w)", last, ctx.Err())
	}
	return last
}

// explain words a fault for a person, and tells backoff whether to try again.
func (s *server) explain(err error) (worded, next error) {
	stop := backoff.Permanent(err)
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
		return err, stop
	case errors.Is(err, transport.ErrAuthenticationRequired):
		return errors.New("the server wants valid credentials: set UNMOOR_TOKEN to a token for this repository"), stop
	case errors.Is(err, transport.ErrAuthorizationFailed):
		return errors.New("access is denied: give the token the right to read and write this repository"), stop
	case errors.Is(err, transport.ErrRepositoryNotFound):
		return errors.New("there is no such repository, or the credentials may not see it: check the address and UNMOOR_TOKEN"), stop
	case errors.As(err, &certificate):
		return fmt.Errorf("%w: name your CA's file in SSL_CERT_FILE", certificate), stop
	case errors.As(err, &status):
		code := status.StatusCode()
		worded = fmt.Errorf("the server answered %d %s", code, http.StatusText(code))
		if seconds, err := strconv.Atoi(status.Response.Header.Get("Retry-After")); err == nil {
			return worded, backoff.RetryAfter(min(seconds, 30))
		}
		if code < 500 && code != http.StatusTooManyRequests && code != http.StatusRequestTimeout {
			return worded, stop
		}
		return worded, err
	// go-git and x/crypto give the following no types.
	case strings.Contains(text, "pkt-len"), strings.Contains(text, "http redirect"):
		return errors.New("the answer is not Git's, but perhaps a login or error page: check the address"), err
	case strings.Contains(text, "knownhosts"), strings.Contains(text, "known_hosts"):
		return fmt.Errorf("%s: put the server's key in ~/.ssh/known_hosts, or in the file that SSH_KNOWN_HOSTS names", s.clean(text)), stop
	case strings.Contains(text, "unable to authenticate"):
		return errors.New("the server accepted no SSH key: load one into ssh-agent, or put one without a passphrase in ~/.ssh"), stop
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err, err
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return errors.New("the connection was cut"), err
	}
	return errors.New(s.clean(text)), err
}

// clean makes a server's words fit for a log: one short line with no secret.
func (s *server) clean(text string) string {
	if s.password != nil {
		secret := s.password.Password
		if secret == "" {
			secret = s.password.Username
		}
		text = strings.ReplaceAll(text, secret, "***")
	}
	return words.OneLine(text)
}
