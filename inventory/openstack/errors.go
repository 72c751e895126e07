package openstack

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/gophercloud/gophercloud/v2"

	"unmoor.dev/unmoor/internal/retry"
	"unmoor.dev/unmoor/inventory"
)

// requestError is a failed request, in words that are safe to publish.
type requestError struct {
	text       string
	status     int   // 0 when no answer came
	class      error // one of inventory's errors, or the cause, or nil
	transient  bool
	timedOut   bool
	retryAfter time.Duration
}

func (e *requestError) Error() string { return e.text }
func (e *requestError) Unwrap() error { return e.class }

func hasStatus(err error, statuses ...int) bool {
	var failed *requestError
	return errors.As(err, &failed) && slices.Contains(statuses, failed.status)
}

func isNotFound(err error) bool { return hasStatus(err, http.StatusNotFound) }

func unlessNotFound(err error) error {
	if isNotFound(err) {
		return nil
	}
	return err
}

// statusRateLimited is what Swift's and some proxies' rate limiters answer.
const statusRateLimited = 498

// explain classifies gophercloud's error for the request that what describes.
// Without quote, the answer's body is left out.
func explain(s *service, what string, err error, quote func([]byte) string) error {
	var noToken *gophercloud.ErrUnableToReauthenticate
	var afterLogin *gophercloud.ErrErrorAfterReauthentication
	switch {
	case err == nil:
		return nil
	case errors.As(err, &noToken):
		return noToken.ErrReauth
	case errors.As(err, &afterLogin):
		err = afterLogin.ErrOriginal
	}
	var answer gophercloud.ErrUnexpectedResponseCode
	if !errors.As(err, &answer) {
		return unanswered(s, what, err)
	}
	failed := &requestError{status: answer.Actual, retryAfter: retry.After(answer.ResponseHeader)}
	failed.text = fmt.Sprintf("the %s service answered %s with %d %s", s.name, what, answer.Actual, http.StatusText(answer.Actual))
	if quote != nil {
		failed.text += quote(answer.Body)
	}
	switch status := answer.Actual; {
	case status == http.StatusUnauthorized:
		// A new token can expire at once, or reach a service before its key does.
		failed.class, failed.transient = inventory.ErrCredentials, s != identity
		failed.text += "; check the credentials in clouds.yaml, and that they have a role in the project"
	case status == http.StatusForbidden:
		failed.class = inventory.ErrForbidden
	case status == http.StatusConflict, status == http.StatusBadRequest && (s == cinder || s == octavia) && answer.Method != http.MethodGet:
		failed.class = inventory.ErrInUse
	case status == http.StatusBadRequest && s == magnum && answer.Method == http.MethodGet:
		// Magnum drops a cluster's node groups before its record, and can show no list that holds it in between.
		failed.transient = true
	case retry.StatusMayPass(status), status == statusRateLimited, status == http.StatusRequestEntityTooLarge && failed.retryAfter > 0:
		failed.transient = true
		failed.text += "; try again later"
	}
	return failed
}

func unanswered(s *service, what string, err error) error {
	failed := &requestError{class: err, transient: true, timedOut: errors.Is(err, context.DeadlineExceeded)}
	where, advice := "", "check that it is up and can be reached from here"
	var transport *url.Error
	if errors.As(err, &transport) {
		if address, bad := url.Parse(transport.URL); bad == nil {
			where = " at " + address.Host
		}
		err = transport.Err
	}
	var untrusted *tls.CertificateVerificationError
	if errors.As(err, &untrusted) {
		failed.transient, advice = false, "set cacert in clouds.yaml to the cloud's CA"
	}
	failed.text = fmt.Sprintf("the %s service%s gave no usable answer to %s (%v); %s", s.name, where, what, err, advice)
	return failed
}

// loginError never quotes Keystone, which can echo what it was sent.
func loginError(err error) error {
	var transport *url.Error
	var answer gophercloud.ErrUnexpectedResponseCode
	if !errors.As(err, &transport) && !errors.As(err, &answer) && !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("cannot log in (%w); check auth_url and the credentials in clouds.yaml", err)
	}
	err = explain(identity, "the login", err, nil)
	if answer.Actual >= 300 && answer.Actual < 500 && !hasStatus(err, http.StatusUnauthorized, http.StatusTooManyRequests) {
		return fmt.Errorf("%w; check auth_url and the credentials in clouds.yaml", err)
	}
	return err
}

// faultMessage finds the sentence for people in an error's body. Each service
// has its own key for it, at the top or one level down.
func faultMessage(body []byte) string {
	type fault struct {
		Message, Faultstring, Description string
		Errors                            []struct{ Detail string }
	}
	// Bodies of another shape, such as a proxy's page, leave these empty.
	var top fault
	var nested map[string]fault
	_, _ = json.Unmarshal(body, &top), json.Unmarshal(body, &nested)
	message := cmp.Or(top.Message, top.Faultstring, top.Description)
	for _, e := range top.Errors {
		message = cmp.Or(message, e.Detail)
	}
	for _, f := range nested {
		message = cmp.Or(message, f.Message)
	}
	return message
}
