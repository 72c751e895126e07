//go:build lab

package e2e

import (
	"context"
	"os"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/internal/testing/stage"
)

// Backend is the labs.
type Backend struct {
	LabCloud *lab.OpenStack
	LabHub   *lab.Hub
	// Account is the World's project and user.
	Account lab.Account
	// Gitea is its repository.
	Gitea lab.Repository
}

var openStack = sync.OnceValues(func() (*lab.OpenStack, error) { return lab.OpenOpenStack(context.Background()) })

// New returns a World of the test's own, and marks the test as parallel.
func New(t testing.TB) *World {
	t.Helper()
	w := newWorld(t)
	var err error
	w.LabCloud, err = openStack()
	w.check(err)
	w.Account = w.newAccount()
	w.LabHub, err = lab.OpenHub(t.Context())
	w.check(err)

	at := places{auth: w.Account.Auth(), gitUser: w.LabHub.GiteaUser, token: w.LabHub.GiteaToken}
	at.kubeconfig, err = os.ReadFile(w.LabHub.Kubeconfig)
	w.check(err)
	at.hub, err = clientcmd.RESTConfigFromKubeConfig(at.kubeconfig)
	w.check(err)
	w.Gitea, err = w.LabHub.NewRepository(t.Context(), "fleet")
	w.check(err)
	at.repoURL = w.Gitea.URL
	t.Logf("project %s, repository %s", w.Account.Name, at.repoURL)
	w.settle(at)
	return w
}

func (w *World) newAccount() lab.Account {
	w.t.Helper()
	account, err := w.LabCloud.NewAccount(w.t.Context(), "e2e")
	w.check(err)
	return account
}

// OtherProject returns a new project in the same cloud.
func (w *World) OtherProject() *stage.Project {
	w.t.Helper()
	return w.connect(w.newAccount().Auth(), nil)
}

// BecomeAdministrator gives later runs credentials that see and may change every project.
func (w *World) BecomeAdministrator() {
	w.t.Helper()
	admin, err := w.LabCloud.NewAdministrator(w.t.Context(), w.Account)
	w.check(err)
	w.UseCredentials(admin.Auth())
}

// Requests returns what unmoor has asked of the cloud since signing in, oldest first.
func (w *World) Requests() []Request {
	w.t.Helper()
	logged, err := w.LabCloud.Requests(w.Account, "unmoor")
	w.check(err)
	own := make([]Request, len(logged))
	for i, r := range logged {
		path, _, _ := strings.Cut(r.Path, "?")
		own[i] = Request{r.Method, path, r.Status}
	}
	return own
}
