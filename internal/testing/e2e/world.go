// Package e2e tests unmoor through its built binary. A scenario gets a World:
// without a build tag a simulated cloud and hub, and with the tag lab the real
// services of package lab. See docs/testing.md.
package e2e

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/gophercloud/gophercloud/v2"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
)

// The names by which declarations reach a World's cloud and hub.
const (
	CloudName  = "lab"
	HubContext = "lab-hub"
)

// World is one test's project, hub and fleet repository. Its methods end the test when they cannot do their job.
type World struct {
	// Project stages things in the cloud.
	*stage.Project
	// Hub stages things on the hub. On the lab all tests share it, so take names from lab.Unique.
	Hub       *hubstage.Stage
	HubConfig *rest.Config
	// Checkout is a person's clone of the fleet repository, and RepoURL is its remote.
	Checkout *gittest.Repo
	RepoURL  string
	// Dir and Env are the working folder and the whole environment of later runs.
	// There is no PATH, as the binary needs no other program.
	Dir string
	Env map[string]string

	// Backend is the simulators or the labs.
	Backend

	t       testing.TB
	home    string
	secrets []string
}

// places is where a backend has put a World.
type places struct {
	auth       gophercloud.AuthOptions
	transport  http.RoundTripper // for staging; may be nil
	kubeconfig []byte
	hub        *rest.Config
	// The remote is empty, and takes token as gitUser's password.
	repoURL, gitUser, token string
}

func newWorld(t testing.TB) *World {
	t.Helper()
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	w := &World{t: t, home: t.TempDir(), Dir: t.TempDir()}
	w.check(readSources())
	return w
}

// settle connects to the places, and commits the Eager fleet.
func (w *World) settle(at places) {
	w.t.Helper()
	w.RepoURL, w.HubConfig, w.secrets = at.repoURL, at.hub, []string{at.token}
	w.Env = map[string]string{
		"HOME":             w.home,
		"GORACE":           "atexit_sleep_ms=0", // or each run under the race detector would linger for a second
		"UNMOOR_CACHE_DIR": filepath.Join(w.home, "cache"),
		"UNMOOR_REPO":      at.repoURL,
		"UNMOOR_TOKEN":     at.token,
		"KUBECONFIG":       w.writeFile("kubeconfig", at.kubeconfig),
	}
	w.UseCredentials(at.auth)
	w.Project = w.connect(at.auth, at.transport)

	var err error
	w.Hub, err = hubstage.New(at.hub)
	w.check(err)
	w.t.Cleanup(func() {
		if err := w.Hub.Close(); err != nil {
			w.t.Errorf("the played controllers: %v", err)
		}
	})

	remote, err := url.Parse(at.repoURL)
	w.check(err)
	remote.User = url.UserPassword(at.gitUser, at.token)
	w.Checkout = gittest.New(w.t)
	w.Checkout.Git("remote", "add", "origin", remote.String())
	w.Commit("Start the fleet", Fleet(Eager))
}

func (w *World) connect(auth gophercloud.AuthOptions, transport http.RoundTripper) *stage.Project {
	w.t.Helper()
	project, err := stage.Connect(w.t.Context(), auth, transport)
	w.check(err)
	return project
}

// UseCredentials writes the clouds.yaml of later runs.
func (w *World) UseCredentials(auth gophercloud.AuthOptions) {
	w.t.Helper()
	w.UseEntries(map[string]gophercloud.AuthOptions{CloudName: auth})
}

// UseEntries gives later runs a clouds.yaml with those entries.
func (w *World) UseEntries(logins map[string]gophercloud.AuthOptions) {
	w.t.Helper()
	type entry struct {
		Auth map[string]string `json:"auth"`
	}
	entries := map[string]entry{}
	for name, auth := range logins {
		entries[name] = entry{map[string]string{
			"auth_url": auth.IdentityEndpoint, "username": auth.Username, "password": auth.Password,
			"user_domain_name": auth.DomainName, "project_id": auth.TenantID,
		}}
		w.secrets = append(w.secrets, auth.Password)
	}
	text, err := yaml.Marshal(map[string]map[string]entry{"clouds": entries})
	w.check(err)
	w.Env["OS_CLIENT_CONFIG_FILE"] = w.writeFile("clouds.yaml", text)
}

// ForgetCache makes the next run start as on another machine.
func (w *World) ForgetCache() { w.Env["UNMOOR_CACHE_DIR"] = w.t.TempDir() }

// ManagedCluster stages a cluster on the hub, and plays its controllers until the test ends.
func (w *World) ManagedCluster(c hubstage.Cluster) *hubstage.OCM {
	w.t.Helper()
	w.check(w.Hub.AddCluster(w.t.Context(), c))
	controllers, err := w.Hub.PlayOCM(c)
	w.check(err)
	return controllers
}

// OnHub lists what the hub has under those names; see hubstage's Left.
func (w *World) OnHub(names ...string) []string {
	w.t.Helper()
	left, err := w.Hub.Left(w.t.Context(), names...)
	w.check(err)
	return left
}

func (w *World) writeFile(name string, content []byte) string {
	w.t.Helper()
	path := filepath.Join(w.home, name)
	w.check(os.WriteFile(path, content, 0o600))
	return path
}

func (w *World) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}
