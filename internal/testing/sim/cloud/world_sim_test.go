//go:build !lab

package cloud_test

import (
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2"

	"unmoor.dev/unmoor/internal/testing/sim/cloud"
)

const patience = 30 * time.Second

// newWorld returns a function that makes members of new projects in one cloud.
func newWorld(t *testing.T) func(project string) *session {
	t.Parallel()
	sim := cloud.New(cloud.Options{})
	return func(project string) *session { return member(t, sim, project) }
}

func member(t testing.TB, sim *cloud.Cloud, project string) *session {
	t.Helper()
	p := sim.AddProject(project)
	return signIn(t, gophercloud.AuthOptions{
		IdentityEndpoint: sim.AuthURL(), Username: p.User, Password: p.Password, DomainName: "Default", TenantID: p.ID,
	}, sim.Transport())
}
