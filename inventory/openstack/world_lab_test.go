//go:build lab

package openstack_test

import (
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/inventory/openstack"
)

// newWorlds returns two projects of one cloud. The first one's user is an administrator.
func newWorlds(t *testing.T) (admin, member *world) { return labWorld(t, "admin"), labWorld(t) }

func newWorld(t *testing.T) *world { return labWorld(t) }

func labWorld(t *testing.T, roles ...string) *world {
	cloud := must(lab.OpenOpenStack(t.Context()))(t)
	account := must(cloud.NewAccount(t.Context(), "inventory"))(t)
	if err := cloud.Grant(t.Context(), account, roles...); err != nil {
		t.Fatal(err)
	}
	return enter(t, account.Auth(), nil, openstack.Options{PollWait: 500 * time.Millisecond})
}
