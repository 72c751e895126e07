//go:build !lab

package openstack_test

import (
	"testing"

	"unmoor.dev/unmoor/internal/testing/sim/cloud"
)

// The scenarios run with pages of two, so that every listing is paged.
var scenarioCloud = cloud.Options{PageLimit: 2, DHCPPorts: true}

// newWorlds returns two projects of one cloud. The first one's user is an administrator.
func newWorlds(t *testing.T) (admin, member *world) {
	sim := cloud.New(scenarioCloud)
	project := sim.AddProject("first")
	project.User, project.Password = project.AdminUser, project.AdminPassword
	return simulated(t, sim, project), simulated(t, sim, sim.AddProject("second"))
}

func newWorld(t *testing.T) *world {
	w, _ := simWorld(t, scenarioCloud)
	return w
}
