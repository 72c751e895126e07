// Package demo sets the scene for `unmoor demo`: three clusters in a simulated
// cloud and hub, and a repository that declares them. It opens no socket.
package demo

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/gophercloud/gophercloud/v2"

	"unmoor.dev/unmoor/internal/connect"
	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/sim/hub"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/spec"
)

// Doomed is the cluster that the demo removes, and Lookalike the one that a match by prefix would take with it.
const (
	Doomed    = "prod.example"
	Lookalike = "prod.example-2"
)

const (
	cloudName, hubContext = "demo", "demo-hub"
	// The clusters' names on the hub.
	doomedOnHub, lookalikeOnHub = "prod", "prod-2"
)

// watchable is slow enough to follow on a terminal.
var watchable = cloud.Timing{
	Write: 80 * time.Millisecond, ServerDelete: 700 * time.Millisecond, LoadBalancerDelete: 900 * time.Millisecond,
	VolumeDelete: 200 * time.Millisecond, VolumeDetach: 200 * time.Millisecond,
}

// World is the simulated cloud and hub, with the clusters in them.
type World struct {
	// Clients leads a pass to the simulators, and nowhere else.
	Clients connect.Options
	// Clusters are those that have no manifest of their maker's.
	Clusters []spec.Cluster

	project     *stage.Project
	hub         *hubstage.Stage
	hubServer   *hub.Server
	cloudBefore stage.State
	hubToStay   []string
}

// NewWorld stages the clusters, and keeps the credentials for them in dir. Close it afterwards.
func NewWorld(ctx context.Context, dir string) (*World, error) {
	sim := cloud.New(cloud.Options{Timing: cloud.Instant})
	sim.SetClockOffset(-90 * 24 * time.Hour)
	account := sim.AddProject(cloudName)
	w := &World{hubServer: hub.New(hub.Options{})}
	var err error
	w.project, err = stage.Connect(ctx, gophercloud.AuthOptions{
		IdentityEndpoint: sim.AuthURL(), Username: account.User, Password: account.Password, DomainName: "Default", TenantID: account.ID,
	}, sim.Transport())
	if err != nil {
		return nil, err
	}
	if w.hub, err = hubstage.New(w.hubServer.Config()); err != nil {
		return nil, err
	}
	w.Clients.OpenStack.CloudsFile, w.Clients.OpenStack.Transport = filepath.Join(dir, "clouds.yaml"), sim.Transport()
	w.Clients.Hub.Kubeconfig = filepath.Join(dir, "kubeconfig")
	w.Clients.Hub.Transport = func(http.RoundTripper) http.RoundTripper { return w.hubServer.Transport() }
	if err := errors.Join(
		w.stageCloud(), w.stageHub(ctx),
		os.WriteFile(w.Clients.OpenStack.CloudsFile, sim.CloudsYAML(), 0o600),
		os.WriteFile(w.Clients.Hub.Kubeconfig, w.hubServer.Kubeconfig(hubContext), 0o600),
	); err != nil {
		w.Close()
		return nil, err
	}
	sim.SetClockOffset(0)
	sim.SetTiming(watchable)
	return w, nil
}

func (w *World) stageCloud() error {
	for _, name := range []string{Doomed, Lookalike} {
		c := w.project.Kops(name, stage.Layout{ControlPlane: 1, Workers: 1})
		if err := w.project.Err(); err != nil {
			return err
		}
		c.Service(stage.Service{Name: "web"})
		c.Claim("postgres", c.Workers[0])
	}
	analytics := w.project.Magnum("analytics", stage.Layout{Workers: 1})
	inCloud := analytics.Declared
	inCloud.Cloud = cloudName
	w.Clusters = []spec.Cluster{{Metadata: spec.Metadata{Name: analytics.Name}, Spec: spec.ClusterSpec{OpenStack: &inCloud}}}
	w.cloudBefore = w.project.Snapshot()
	return w.project.Err()
}

func (w *World) stageHub(ctx context.Context) (err error) {
	for _, name := range []string{doomedOnHub, lookalikeOnHub} {
		c := hubstage.Cluster{Name: name, AddOns: []hubstage.AddOn{{Name: "metrics"}}}
		if err := w.hub.AddCluster(ctx, c); err != nil {
			return err
		}
		if _, err := w.hub.PlayOCM(c); err != nil {
			return err
		}
	}
	w.hubToStay, err = w.hub.Left(ctx, lookalikeOnHub)
	return err
}

// Verify lists the cloud and the hub with code that is not unmoor's. It fails
// unless Doomed has gone, but for its data, and all else is as it was.
func (w *World) Verify(ctx context.Context) error {
	want := w.project.Without(w.cloudBefore, stage.Removal{Owners: []string{Doomed}})
	diff := cmp.Diff(want, w.project.Snapshot())
	onHub, err := w.hub.Left(ctx, doomedOnHub, lookalikeOnHub)
	switch err := errors.Join(err, w.project.Err()); {
	case err != nil:
		return err
	case diff != "":
		return fmt.Errorf("the simulated cloud is not as it should be (-wrongly deleted, +left behind):\n%s", diff)
	case !slices.Equal(onHub, w.hubToStay):
		return fmt.Errorf("the simulated hub has %v, and should have %v", onHub, w.hubToStay)
	}
	return nil
}

// Close stops the hub and its controllers.
func (w *World) Close() {
	_ = w.hub.Close() // What they failed to do shows in Verify.
	w.hubServer.Close()
}
