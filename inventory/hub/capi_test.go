package hub_test

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	simhub "unmoor.dev/unmoor/internal/testing/sim/hub"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/inventory"
)

func onEachCAPI(t *testing.T, scenario func(w *world)) {
	onEachServer(t, scenario)
	t.Run("v1beta1", func(t *testing.T) { scenario(simulated(t, simhub.Options{CAPIVersion: "v1beta1"})) })
}

func (w *world) addCAPI(c hubstage.CAPI) hubstage.CAPI {
	w.Helper()
	c.Namespace, c.Name = w.name, "prod"
	c.ControlPlane = []hubstage.Machine{{Name: "cp", ServerID: w.name + "-cp"}}
	c.Workers = []hubstage.Machine{{Name: "a", ServerID: w.name + "-a"}, {Name: "b", ServerID: w.name + "-b"}, {Name: "c", ServerID: w.name + "-c"}}
	w.must(w.stage.AddCAPI(w.ctx, c))
	return c
}

// capiObjects are by "Kind name".
func capiObjects(g *inventory.Graph) map[string]*inventory.Resource {
	found := map[string]*inventory.Resource{}
	for _, r := range g.OfKind(inventory.CAPIObject) {
		found[r.Object.Kind+" "+r.Name] = r
	}
	return found
}

func TestAClusterAPITreeIsListedWithItsLinksAndDetails(t *testing.T) {
	onEachCAPI(t, func(w *world) {
		w.addCAPI(hubstage.CAPI{Paused: true, APIFloatingIP: "203.0.113.9"})
		g := w.list()
		cluster, objects := w.one(g, inventory.CAPICluster, "prod"), capiObjects(g)
		w.equal([]string{"capi-object prod", "capi-object prod-control-plane"}, w.names(g.Objects(cluster, inventory.Refers, inventory.CAPIObject)))
		w.equal([]string{"capi-object prod", "capi-object prod-control-plane", "capi-object prod-md-0", "capi-object prod-md-0"}, w.names(g.Objects(cluster, inventory.Made, inventory.CAPIObject)))
		w.equal([]string{"capi-object a", "capi-object b", "capi-object c"}, w.names(g.Objects(objects["MachineSet prod-md-0-set"], inventory.Made, inventory.CAPIObject)))
		w.equal(&inventory.CAPIDetail{Paused: true}, cluster.Object.CAPI)
		w.equal(&inventory.CAPIDetail{SuppliedAddresses: []string{"203.0.113.9"}, Names: []string{"203.0.113.9"}}, objects["OpenStackCluster prod"].Object.CAPI)
		w.equal(&inventory.CAPIDetail{ServerID: w.name + "-a"}, objects["Machine a"].Object.CAPI)
		w.equal(&inventory.CAPIDetail{ServerID: w.name + "-a"}, objects["OpenStackServer a"].Object.CAPI)

		w.must(w.stage.Delete(w.ctx, w.key(hubstage.Secret, "prod-cloud-config")))
		w.must(w.stage.AddNode(w.ctx, hubstage.Node{Name: w.name, ServerID: w.name + "-cp"}))
		w.patch(w.key(hubstage.MachineDeployment, "prod-md-0"), hubstage.Fields{"metadata": hubstage.Fields{
			"annotations": hubstage.Fields{"cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size": "9"},
		}})
		objects = capiObjects(w.list())
		w.equal("prod-cloud-config", objects["OpenStackCluster prod"].Object.CAPI.MissingSecret)
		w.equal(&inventory.CAPIDetail{Replicas: new(3), Autoscaled: true}, objects["MachineDeployment prod-md-0"].Object.CAPI)
		w.equal(true, w.find(inventory.CAPICluster, "prod").Object.CAPI.SelfHosted)
	})
}

func TestWithoutRightsToNodesAndSecretsOnlyTheEndpointTells(t *testing.T) {
	t.Parallel()
	w := simulated(t, simhub.Options{})
	w.addCAPI(hubstage.CAPI{NoSecret: true})
	w.sim.Deny(func(r simhub.Request) bool { return r.Resource == "nodes" || r.Resource == "secrets" })
	w.equal("", capiObjects(w.list())["OpenStackCluster prod"].Object.CAPI.MissingSecret)

	own, err := url.Parse(w.sim.URL())
	w.must(err)
	port, err := strconv.Atoi(own.Port())
	w.must(err)
	w.patch(w.key(hubstage.CAPICluster, "prod"), hubstage.Fields{"spec": hubstage.Fields{
		"controlPlaneEndpoint": hubstage.Fields{"host": own.Hostname(), "port": port}, "topology": hubstage.Fields{"version": "v1.34.0"},
	}})
	w.equal(&inventory.CAPIDetail{SelfHosted: true, Topology: true}, w.find(inventory.CAPICluster, "prod").Object.CAPI)
}

func TestALingeringMachineStaysInSight(t *testing.T) {
	// The garbage collector takes the template in its own time.
	left := func(g *inventory.Graph) map[string]*inventory.Resource {
		objects := capiObjects(g)
		delete(objects, "OpenStackMachineTemplate prod-md-0")
		return objects
	}
	for name, hasty := range map[string]bool{"and holds its Cluster": false, "after its Cluster has gone": true} {
		t.Run(name, func(t *testing.T) {
			onEachCAPI(t, func(w *world) {
				var freed atomic.Bool
				w.must(w.stage.PlayCAPI(w.addCAPI(hubstage.CAPI{}), hubstage.Provider{Hasty: hasty, DeleteServer: func(_ context.Context, m hubstage.Machine) error {
					if m.ServerID == w.name+"-b" && !freed.Load() {
						return errors.New("the server is locked")
					}
					return nil
				}}))
				cluster := w.find(inventory.CAPICluster, "prod")
				w.equal(false, w.delete(cluster))
				w.await("deleting Machine @/b")
				w.await("gone Machine @/a")
				w.await("gone Machine @/c")
				if hasty {
					w.await("gone Cluster @/prod")
					w.equal([]string{"Machine b", "OpenStackMachine b", "OpenStackServer b"}, slices.Sorted(maps.Keys(left(w.list()))))
				} else {
					w.equal("WaitingForWorkersDeletion", w.poll(cluster)[0].Status)
				}
				freed.Store(true)
				w.await("gone MachineDeployment @/prod-md-0", "gone Machine @/cp", "gone OpenStackCluster @/prod", "gone Cluster @/prod")
				w.await("gone Machine @/b")
				w.equal(0, len(left(w.list(inventory.CAPICluster, inventory.CAPIObject))))
			})
		})
	}
}

func shrink(objects map[string]*inventory.Resource, machine string, count int) inventory.Operation {
	return inventory.Operation{Verb: inventory.Shrink, Target: objects["MachineDeployment prod-md-0"], Other: objects["Machine "+machine], Count: count}
}

func TestShrinkTakesTheNamedMachineOnce(t *testing.T) {
	onEachServer(t, func(w *world) {
		w.must(w.stage.PlayCAPI(w.addCAPI(hubstage.CAPI{}), hubstage.Provider{}))
		before := capiObjects(w.list())
		w.equal([]bool{true, true}, []bool{w.do(shrink(before, "b", 2)), w.do(shrink(before, "b", 2))})
		w.await("gone Machine @/b")
		w.do(shrink(before, "b", 2))
		w.refused(shrink(before, "c", 2))

		g := w.list()
		after := capiObjects(g)
		w.equal(new(2), after["MachineDeployment prod-md-0"].Object.CAPI.Replicas)
		w.equal([]string{"capi-object a", "capi-object c"}, w.names(g.Objects(after["MachineSet prod-md-0-set"], inventory.Made, inventory.CAPIObject)))
	})
}

func TestShrinkLeavesTheCountAloneWhenAnotherMachineCouldGo(t *testing.T) {
	onEachServer(t, func(w *world) {
		w.addCAPI(hubstage.CAPI{})
		objects := capiObjects(w.list())
		if _, err := w.hub.Do(w.ctx, shrink(objects, "a", 1)); err == nil {
			w.Error("it went down by two")
		}
		w.must(w.stage.Delete(w.ctx, w.key(hubstage.CAPIMachine, "a")))
		w.refused(shrink(objects, "a", 2))
		w.beforeFirstPatch(func() {
			w.patch(w.key(hubstage.MachineDeployment, "prod-md-0"), hubstage.Fields{"spec": hubstage.Fields{"replicas": 5}})
		})
		w.refused(shrink(objects, "b", 2))
		w.equal(new(5), w.poll(objects["MachineDeployment prod-md-0"])[0].Object.CAPI.Replicas)
	})
}
