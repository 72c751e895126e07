package forge

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"unmoor.dev/unmoor/internal/retry"
)

// Errors that callers tell apart. Any other means that the forge is out of order.
var (
	// ErrDenied means that the token is missing, rejected, or may not do that.
	ErrDenied = errors.New("not allowed")
	// ErrNotFound means that it does not exist, or that the token may not see it.
	ErrNotFound = errors.New("not found")
	// ErrInvalid means that the forge will not take this one request.
	ErrInvalid = errors.New("refused")
)

const (
	callTimeout = 45 * time.Second // for a call with its retries
	tries       = 4
	maxAnswer   = 64 << 20
)

var retrying = retry.Transport{Next: http.DefaultTransport, Policy: retry.Policy{Wait: 100 * time.Millisecond, Tries: tries}, Again: mayRepeat}

// mayRepeat spares a POST whose answer was lost: it may have worked, and would comment twice.
func mayRepeat(req *http.Request, resp *http.Response, err error) bool {
	if req.Method == http.MethodPost {
		return err == nil && resp.StatusCode == http.StatusTooManyRequests
	}
	return retry.MayPass(resp, err)
}

// transport keeps the token at the forge's own origin, and gives the three SDKs one set of errors.
type transport struct {
	origin string
	token  string
}

func newHTTPClient(api *url.URL, token string) *http.Client {
	return &http.Client{Timeout: callTimeout, Transport: transport{origin(api), token}}
}

func origin(u *url.URL) string { return u.Scheme + "://" + strings.ToLower(u.Host) }

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if origin(req.URL) != t.origin {
		return nil, fmt.Errorf("not following %s to %s; if that is the forge, give it as --forge-url", t.origin, origin(req.URL))
	}
	resp, err := retrying.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode < http.StatusBadRequest {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxAnswer)
		return resp, nil
	}
	defer func() { _ = resp.Body.Close() }()
	return nil, t.failure(resp)
}

type statusError struct {
	code    int
	class   error
	message string
}

func (e *statusError) Error() string {
	return fmt.Sprintf("%d %s: %.300q", e.code, http.StatusText(e.code), e.message)
}

func (e *statusError) Unwrap() error { return e.class }

func (t transport) failure(resp *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 4096)) // the status alone will do
	e := &statusError{code: resp.StatusCode, message: strings.TrimSpace(string(body))}
	if t.token != "" {
		e.message = strings.ReplaceAll(e.message, t.token, "[token]")
	}
	// GitHub answers 403 to a spent rate limit too.
	limited := e.code == http.StatusTooManyRequests ||
		resp.Header.Get("Retry-After") != "" || resp.Header.Get("X-RateLimit-Remaining") == "0"
	switch {
	case limited || e.code >= http.StatusInternalServerError:
	case e.code == http.StatusUnauthorized || e.code == http.StatusForbidden:
		e.class = ErrDenied
	case e.code == http.StatusNotFound:
		e.class = ErrNotFound
	default:
		e.class = ErrInvalid
	}
	return e
}

// forbidden reports whether the forge knows the token and refuses the call.
func forbidden(err error) bool {
	var e *statusError
	return errors.As(err, &e) && e.code == http.StatusForbidden && errors.Is(err, ErrDenied)
}
