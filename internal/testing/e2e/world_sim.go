//go:build !lab

package e2e

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/gophercloud/gophercloud/v2"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/sim/fault"
	"unmoor.dev/unmoor/internal/testing/sim/hub"
	"unmoor.dev/unmoor/internal/testing/stage"
)

// Backend is the simulators, for scenarios that the lab cannot stage.
type Backend struct {
	SimCloud *cloud.Cloud
	SimHub   *hub.Server
	// HubFaults stands between unmoor and the hub.
	HubFaults fault.Injector
	// Remote is the bare fleet repository, and GitServer what serves it.
	Remote    *gittest.Repo
	GitServer *gittest.Server
}

// New returns a World of the test's own, and marks the test as parallel.
func New(t *testing.T) *World {
	t.Helper()
	return NewSimulated(t, cloud.Options{}, hub.Options{})
}

// NewSimulated is New with a particular kind of cloud and hub.
func NewSimulated(t *testing.T, cloudOptions cloud.Options, hubOptions hub.Options) *World {
	t.Helper()
	w, token := newWorld(t), rand.Text()
	w.SimCloud, w.SimHub, w.Remote = cloud.New(cloudOptions), hub.New(hubOptions), gittest.NewBare(t)
	w.GitServer = w.Remote.Serve(token)
	w.check(w.SimCloud.Start())
	t.Cleanup(w.SimCloud.Close)
	w.check(w.SimHub.Start(w.HubFaults.Wrap))
	t.Cleanup(w.SimHub.Close)

	w.settle(places{
		auth: w.member(CloudName), transport: w.SimCloud.Transport(),
		kubeconfig: w.SimHub.Kubeconfig(HubContext), hub: w.SimHub.Config(),
		repoURL: w.GitServer.URL, gitUser: "git", token: token,
	})
	return w
}

func (w *World) member(project string) gophercloud.AuthOptions {
	p := w.SimCloud.AddProject(project)
	return gophercloud.AuthOptions{IdentityEndpoint: w.SimCloud.AuthURL(), Username: p.User, Password: p.Password, DomainName: "Default", TenantID: p.ID}
}

// OtherProject returns a new project in the same cloud.
func (w *World) OtherProject() *stage.Project {
	w.t.Helper()
	return w.connect(w.member(rand.Text()), w.SimCloud.Transport())
}

// BecomeAdministrator gives later runs credentials that see and may change every project.
func (w *World) BecomeAdministrator() {
	w.t.Helper()
	auth, p := w.member(CloudName), w.SimCloud.AddProject(CloudName)
	auth.Username, auth.Password = p.AdminUser, p.AdminPassword
	w.UseCredentials(auth)
}

// Requests returns what unmoor has asked of the cloud since signing in, oldest first.
func (w *World) Requests() []Request {
	var own []Request
	for _, r := range w.SimCloud.Requests() {
		if strings.HasPrefix(r.UserAgent, "unmoor") && r.Service != cloud.Keystone {
			own = append(own, Request{r.Method, r.Path, r.Status})
		}
	}
	return own
}
