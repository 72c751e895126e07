package fault

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
)

// Transport calls a handler in this process, with no socket. A handler that
// aborts, as Cut does, gives the client an error. Replies are buffered.
func Transport(handler http.Handler) http.RoundTripper { return transport{handler} }

type transport struct{ handler http.Handler }

func (t transport) RoundTrip(sent *http.Request) (response *http.Response, err error) {
	received := sent.Clone(sent.Context())
	if received.Body == nil {
		received.Body = http.NoBody
	}
	if received.Host == "" {
		received.Host = received.URL.Host
	}
	defer func() {
		_ = received.Body.Close()
		switch cause := recover(); {
		case cause != nil && cause != http.ErrAbortHandler: //nolint:errorlint // net/http compares it in the same way.
			panic(cause)
		case sent.Context().Err() != nil:
			response, err = nil, sent.Context().Err()
		case cause != nil:
			response, err = nil, fmt.Errorf("connection closed: %w", io.ErrUnexpectedEOF)
		}
	}()
	if err := sent.Context().Err(); err != nil {
		return nil, err
	}
	reply := newRecorder()
	t.handler.ServeHTTP(reply, received)
	return &http.Response{
		Status:        fmt.Sprintf("%d %s", reply.status, http.StatusText(reply.status)),
		StatusCode:    reply.status,
		Proto:         "HTTP/1.1",
		ProtoMajor:    1,
		ProtoMinor:    1,
		Header:        reply.header,
		Body:          io.NopCloser(&reply.body),
		ContentLength: int64(reply.body.Len()),
		Request:       sent,
	}, nil
}

// recorder holds a reply, and keeps test packages out of the binary.
type recorder struct {
	header http.Header
	status int
	body   bytes.Buffer
}

func newRecorder() *recorder { return &recorder{header: http.Header{}, status: http.StatusOK} }

func (r *recorder) Header() http.Header         { return r.header }
func (r *recorder) WriteHeader(status int)      { r.status = status }
func (r *recorder) Write(p []byte) (int, error) { return r.body.Write(p) }
func (r *recorder) Flush()                      {}
