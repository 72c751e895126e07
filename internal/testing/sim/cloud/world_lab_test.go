//go:build lab

package cloud_test

import (
	"net/http"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/testing/lab"
)

const patience = 5 * time.Minute

// newWorld returns a function that makes members of new projects in the lab.
func newWorld(t *testing.T) func(project string) *session {
	t.Parallel()
	openStack, err := lab.OpenOpenStack(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return func(project string) *session {
		account, err := openStack.NewAccount(t.Context(), project)
		if err != nil {
			t.Fatal(err)
		}
		return signIn(t, account.Auth(), http.DefaultTransport)
	}
}
