//go:build lab

package hub_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"slices"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/inventory/hub"
)

func init() { servers["lab"] = onLab }

func onLab(t *testing.T) *world {
	t.Helper()
	path := os.Getenv("LAB_HUB_KUBECONFIG")
	if path == "" {
		t.Fatal("LAB_HUB_KUBECONFIG is not set; start the hub lab and source its hub.env")
	}
	w := &world{T: t}
	config, err := clientcmd.BuildConfigFromFlags("", path)
	w.must(err)
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		if w.stage != nil {
			w.must(w.stage.Purge(ctx, w.name, w.name+"-host"))
		}
	})
	return w.open(config, path)
}

// as rewrites the user of the lab's kubeconfig.
func (w *world) as(change func(*api.AuthInfo)) hub.Options {
	config, err := clientcmd.LoadFromFile(w.options.Kubeconfig)
	w.must(err)
	w.must(clientcmd.ResolveLocalPaths(config))
	change(config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo])
	content, err := clientcmd.Write(*config)
	w.must(err)
	return hub.Options{Kubeconfig: writeFile(w.T, content)}
}

func TestARealServerRejectsAWrongToken(t *testing.T) {
	w := onLab(t)
	_, err := hub.Connect(w.ctx, "", w.as(func(user *api.AuthInfo) { *user = api.AuthInfo{Token: "hunter2"} }))
	if !errors.Is(err, inventory.ErrCredentials) {
		t.Errorf("got %v", err)
	}
}

func TestRealRBACShowsInListingsAndInTheCheckup(t *testing.T) {
	w := onLab(t)
	w.addCluster(hubstage.Cluster{})
	connected := false
	w.options.Transport = func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) {
			if connected {
				req = req.Clone(req.Context())
				req.Header.Set("Impersonate-User", w.name)
			}
			return next.RoundTrip(req)
		})
	}
	w.connect()
	connected = true

	if err := w.hub.List(w.ctx, inventory.Work).Unknown[inventory.Work]; !errors.Is(err, inventory.ErrForbidden) {
		t.Errorf("listing: %v", err)
	}
	checkup, err := w.hub.Check(w.ctx)
	w.must(err)
	if !slices.ContainsFunc(checkup.Lacking, func(r hub.Right) bool { return r.String() == "delete namespaces" }) {
		t.Errorf("lacking: %v", checkup.Lacking)
	}
}
