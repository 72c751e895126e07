package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"time"

	"unmoor.dev/unmoor/internal/retry"
)

// postTimeout bounds a POST with its retries.
const postTimeout = 10 * time.Second

// Receiver is an address that takes messages. The address is a secret, so no error repeats any part of it.
type Receiver struct {
	address string
}

// NewReceiver checks the address, and makes no request.
func NewReceiver(address string) (*Receiver, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, errors.New("it must be an address that begins with https:// or http://")
	}
	return &Receiver{address}, nil
}

var client = &http.Client{
	// After any other failure the message may have been shown, and a retry would show it twice.
	Transport: retry.Transport{
		Next: http.DefaultTransport, Policy: retry.Policy{Wait: time.Second, Tries: 4},
		Again: func(_ *http.Request, resp *http.Response, err error) bool {
			return err == nil && resp.StatusCode == http.StatusTooManyRequests
		},
	},
	// A redirect turns a POST into a GET, whose 200 would pass for a delivery.
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (r *Receiver) post(ctx context.Context, m Message) error {
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.address, bytes.NewReader(body))
	if err != nil {
		return errors.New("the address is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "unmoor")
	resp, err := client.Do(request)
	if err != nil {
		return withoutAddress(err)
	}
	_ = resp.Body.Close() // the status says it all
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("the receiver answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	return nil
}

// withoutAddress keeps the cause. Go's own errors name the host, and some the path.
func withoutAddress(err error) error {
	if call, failed := errors.AsType[*os.SyscallError](err); failed {
		return fmt.Errorf("the receiver cannot be reached: %w", call)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the receiver did not take it within %s", postTimeout)
	}
	return errors.New("the receiver cannot be reached: check its name and its certificate")
}
