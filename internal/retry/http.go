package retry

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"
)

// Transport repeats requests. When its policy is spent, it returns the last answer as it came.
type Transport struct {
	Next   http.RoundTripper
	Policy Policy
	// Again says whether to repeat a request, given its answer or its error. MayPass is the usual rule.
	Again func(*http.Request, *http.Response, error) bool
}

var errAnswer = errors.New("the answer may pass")

// RoundTrip implements http.RoundTripper.
func (t Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	var body []byte
	if request.Body != nil {
		var err error
		body, err = io.ReadAll(request.Body)
		_ = request.Body.Close()
		if err != nil {
			return nil, err
		}
	}
	var response *http.Response
	discard := func() {
		if response != nil {
			_ = response.Body.Close()
		}
	}
	var failure error
	err := t.Policy.Do(request.Context(), func() error {
		discard()
		attempt := request.Clone(request.Context())
		attempt.Body = nil
		if len(body) > 0 {
			attempt.Body = io.NopCloser(bytes.NewReader(body))
		}
		response, failure = t.Next.RoundTrip(attempt)
		switch {
		case !t.Again(request, response, failure):
			return nil
		case failure != nil:
			return Transient(failure, 0)
		}
		return Transient(errAnswer, After(response.Header))
	})
	if err != nil && request.Context().Err() != nil {
		discard()
		return nil, request.Context().Err()
	}
	return response, failure
}

// MayPass reports whether an answer, or the lack of one, may be different next time.
func MayPass(response *http.Response, err error) bool {
	if err != nil {
		var untrusted *tls.CertificateVerificationError
		return !errors.As(err, &untrusted)
	}
	return StatusMayPass(response.StatusCode)
}

// StatusMayPass reports whether a status says that the server is busy or out of order.
func StatusMayPass(status int) bool {
	return status >= http.StatusInternalServerError && status != http.StatusNotImplemented ||
		status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
}

// After is the wait that a Retry-After header asks for, or zero.
func After(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseInt(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date)
	}
	return 0
}
