//go:build !lab

package e2e

import (
	"crypto/rand"

	"github.com/gophercloud/gophercloud/v2"

	"unmoor.dev/unmoor/internal/testing/stage"
)

func (w *World) projectWithCredentials() (*stage.Project, gophercloud.AuthOptions) {
	auth := w.member(rand.Text())
	return w.connect(auth, w.SimCloud.Transport()), auth
}
