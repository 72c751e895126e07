package e2e

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gophercloud/gophercloud/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// capiCluster is a cluster of Cluster API's, in the cloud and on the hub.
type capiCluster struct {
	*stage.Cluster
	world *World
	tree  hubstage.CAPI
	// service is a load balancer that the provider knows nothing of, and cannot finish past.
	service stage.LoadBalancer
	// While stuck is set, the provider fails to delete the first worker.
	stuck atomic.Bool
	// beforeDeletion, if set, runs whenever the provider sets about a server.
	beforeDeletion func()
}

// newCAPICluster stages the cloud's side. Change the tree, then call play.
func (w *World) newCAPICluster(name string, layout stage.Layout) *capiCluster {
	return w.capiClusterIn(name, lab.Unique("fleet"), name, layout)
}

// capiClusterIn is newCAPICluster for the Cluster namespace/name, which Git and the stage's record call owner.
func (w *World) capiClusterIn(owner, namespace, name string, layout stage.Layout) *capiCluster {
	c := &capiCluster{Cluster: w.As(owner).CAPO(namespace, name, layout), world: w, tree: hubstage.CAPI{Namespace: namespace, Name: name}}
	for _, server := range c.ControlPlane {
		c.tree.ControlPlane = append(c.tree.ControlPlane, hubstage.Machine{Name: server.Name, ServerID: server.ID})
	}
	for _, server := range c.Workers {
		c.tree.Workers = append(c.tree.Workers, hubstage.Machine{Name: server.Name, ServerID: server.ID})
	}
	return c
}

var errProviderWaits = errors.New("it is still there")

// play stages the hub's side and plays its controllers. The provider deletes only the servers and the API's address.
func (c *capiCluster) play(hasty bool) *capiCluster {
	w := c.world
	w.t.Helper()
	gone := func(ctx context.Context, api stage.API, path ...string) error {
		client := w.Client(api)
		_, err := client.Get(ctx, client.ServiceURL(path...), new(struct{}), nil)
		if gophercloud.ResponseCodeIs(err, http.StatusNotFound) {
			return nil
		}
		return errors.Join(errProviderWaits, err)
	}
	w.check(w.Hub.AddCAPI(w.t.Context(), c.tree))
	w.check(w.Hub.PlayCAPI(c.tree, hubstage.Provider{
		Hasty: hasty,
		DeleteServer: func(ctx context.Context, m hubstage.Machine) error {
			if c.beforeDeletion != nil {
				c.beforeDeletion()
			}
			if c.stuck.Load() && m.ServerID == c.Workers[0].ID {
				return errProviderWaits
			}
			nova := w.Client(stage.Nova)
			_, _ = nova.Delete(ctx, nova.ServiceURL("servers", m.ServerID), nil) // the reading below tells
			return gone(ctx, stage.Nova, "servers", m.ServerID)
		},
		DeleteInfrastructure: func(ctx context.Context) error {
			if err := c.deleteAPIAddress(ctx); err != nil || c.service.ID == "" {
				return err
			}
			return gone(ctx, stage.Octavia, "lbaas", "loadbalancers", c.service.ID)
		},
	}))
	return c
}

// deleteAPIAddress spares only an address that the OpenStackCluster names, whoever allocated it.
func (c *capiCluster) deleteAPIAddress(ctx context.Context) error {
	infrastructure, err := c.world.Hub.Get(ctx, c.key(hubstage.OpenStackCluster, ""))
	if infrastructure == nil || c.API.Address.ID == "" {
		return err
	}
	if named, _, _ := unstructured.NestedString(infrastructure.Object, "spec", "apiServerFloatingIP"); named == c.API.Address.Address {
		return nil
	}
	neutron := c.world.Client(stage.Neutron)
	_, err = neutron.Delete(ctx, neutron.ServiceURL("floatingips", c.API.Address.ID), &gophercloud.RequestOpts{OkCodes: []int{http.StatusNoContent, http.StatusNotFound}})
	return err
}

func (c *capiCluster) declaration() spec.Cluster {
	d := Declaration(c.Cluster)
	d.Spec.OpenStack.ID = ""
	d.Spec.Hub = &spec.Hub{Context: HubContext, CAPI: &spec.CAPI{Namespace: c.tree.Namespace, Name: c.tree.Name}}
	return d
}

func (c *capiCluster) key(kind hubstage.Kind, suffix string) hubstage.Key {
	return hubstage.Key{Kind: kind, Namespace: c.tree.Namespace, Name: c.tree.Name + suffix}
}

// expectTreeGone checks that the hub has only what the Cluster never owned.
func (c *capiCluster) expectTreeGone() {
	c.world.t.Helper()
	c.world.expectOnHub(c.tree.Namespace, "Namespace "+c.tree.Namespace, c.key(hubstage.Secret, "-cloud-config").String())
}

func TestTheSweepWaitsForAMachineThatOutlivesItsCluster(t *testing.T) {
	w := New(t)
	c := w.newCAPICluster("prod", stage.Layout{ControlPlane: 1, Workers: 1})
	c.service = c.Service(stage.Service{Name: "web"})
	c.stuck.Store(true)
	w.declareAndRemove(c.play(true).declaration())
	before, worker := w.State(), c.Workers[0]

	run := w.Start("apply")
	w.awaitOnHub(c.tree.Namespace, "gone Cluster @/prod")
	listings := func() int {
		return len(slices.DeleteFunc(w.Requests(), func(r Request) bool { return !strings.HasSuffix(r.Path, "/routers") }))
	}
	// The second listing from now follows a plan that was made without the Cluster.
	goal := listings() + 2
	w.Eventually("unmoor has planned again", func() bool { return listings() >= goal })
	report := run.interrupt().Expect(1, record.Deleting, "prod").Cluster("prod")
	if !slices.ContainsFunc(report.Resources, func(e record.Entry) bool {
		return e.Kind == inventory.CAPIObject && strings.HasSuffix(e.Name, worker.Name) && e.Outcome == record.OutcomeUnfinished
	}) {
		t.Errorf("the report does not show the Machine as unfinished: %v", report.Resources)
	}
	for _, write := range w.Writes() {
		if !strings.Contains(write.Path, c.service.ID) && !strings.Contains(write.Path, c.service.Address.ID) {
			t.Errorf("while a Machine lingered, unmoor asked for %v", write)
		}
	}

	c.stuck.Store(false)
	w.Run("apply").Expect(0, record.Deleted, "prod").ExpectListed("prod")
	w.ExpectRemoved(before, "prod")
	w.ExpectNoWritesTo(worker.Ref, c.ControlPlane[0].Ref)
	c.expectTreeGone()
}
