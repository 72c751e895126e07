//go:build lab

package e2e

import (
	"github.com/gophercloud/gophercloud/v2"

	"unmoor.dev/unmoor/internal/testing/stage"
)

func (w *World) projectWithCredentials() (*stage.Project, gophercloud.AuthOptions) {
	auth := w.newAccount().Auth()
	return w.connect(auth, nil), auth
}
