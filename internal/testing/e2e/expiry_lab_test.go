//go:build lab

package e2e

import "testing"

func TestOnGiteaAnExpiredClusterGetsARequestThatRemovesIt(t *testing.T) {
	w := New(t)
	proposeTheExpired(t, w, newGiteaDesk(w))
}
