//go:build !lab

package e2e

import "testing"

func TestAnExpiredClusterGetsARequestThatRemovesIt(t *testing.T) {
	w := New(t)
	proposeTheExpired(t, w, newFakeDesk(w, "github"))
}
