package hub

import (
	"context"
	"io"
	"net/http"
)

// inProcess calls a handler without a socket. Unlike httptest's recorder it
// streams, which watches need. The handler must call WriteHeader exactly once.
type inProcess http.HandlerFunc

func (handle inProcess) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	ctx, hangUp := context.WithCancel(req.Context())
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	w := &pipedResponse{Writer: writer, header: http.Header{}, status: make(chan int, 1)}
	go func() {
		defer hangUp()
		handle(w, req.WithContext(ctx))
		_ = writer.Close()
		if req.Body != nil {
			_ = req.Body.Close()
		}
	}()
	status := <-w.status
	return &http.Response{
		StatusCode: status, Status: http.StatusText(status), Header: w.header,
		Body: pipedBody{reader, hangUp}, ContentLength: -1, Request: req,
	}, nil
}

type pipedResponse struct {
	io.Writer
	header http.Header
	status chan int
}

func (w *pipedResponse) Header() http.Header    { return w.header }
func (w *pipedResponse) WriteHeader(status int) { w.status <- status }

type pipedBody struct {
	io.Reader
	hangUp context.CancelFunc
}

func (b pipedBody) Close() error {
	b.hangUp()
	return nil
}
