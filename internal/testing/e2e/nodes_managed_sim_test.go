//go:build !lab

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/gophercloud/gophercloud/v2/openstack/containerinfra/v1/clusters"

	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/sim/hub"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// expectMagnumLoses declares all of the project's servers as nodes of prod, and then removes those.
func (w *World) expectMagnumLoses(leaving ...string) (staying []string) {
	w.t.Helper()
	d := Declaration(&stage.Cluster{Name: "prod", Declared: spec.OpenStack{Provisioner: spec.Magnum}})
	_, names := serversNamed(w.State(), "")
	w.Write(withNodes(d, names...))
	staying = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(leaving, name) })
	w.Write(withNodes(d, staying...))

	w.Run("apply").Expect(0, record.Declared, "prod").expectNodes("prod", record.Deleted, leaving...)
	if _, left := serversNamed(w.State(), ""); !slices.Equal(left, staying) {
		w.t.Errorf("the servers left are %q, want %q", left, staying)
	}
	if writes := w.Writes(); len(writes) != len(leaving) {
		w.t.Errorf("the writes are %v, want a resize for each node", writes)
	}
	return staying
}

func TestMagnumsGroupsLoseWorkersInTurnAndNeverTheControlPlane(t *testing.T) {
	w := New(t)
	c := w.Magnum("prod", stage.Layout{Workers: 3})
	_, workers := serversNamed(w.State(), "-node-")
	c.NodeGroup("gpu", 2)
	_, gpus := serversNamed(w.State(), "-gpu-")
	staying := w.expectMagnumLoses(workers[0], workers[1], gpus[0])

	d := Declaration(c)
	d.Spec.Minimum = map[spec.Role]int{spec.ControlPlane: 0}
	w.Write(withNodes(d, slices.DeleteFunc(staying, func(name string) bool { return strings.Contains(name, "-master-") })...))
	if hold := w.Run("apply").Expect(3, record.Held, "prod").Cluster("prod").Holds[0]; hold.Kind != record.HoldManaged || hold.Token != "" {
		t.Errorf("the control plane is held by %v, want Magnum and no token", hold)
	}
}

func TestMagnumsClusterAPIDriverLosesExactlyTheNamedWorker(t *testing.T) {
	w := NewSimulated(t, cloud.Options{MagnumClusterAPI: true}, hub.Options{})
	w.check(clusters.Create(t.Context(), w.Client(stage.Magnum), clusters.CreateOpts{
		Name: "prod", ClusterTemplateID: "kubernetes", MasterCount: new(1), NodeCount: new(2),
	}).Err)
	w.SimCloud.Settle()
	_, workers := serversNamed(w.State(), "-default-worker-")
	w.expectMagnumLoses(workers[0])
}

func TestANodeOfAStackGoesOnlyWithAToken(t *testing.T) {
	w := New(t)
	d := Declaration(w.Stack("prod", stage.StackLayout{Workers: 2}))
	servers, names := serversNamed(w.State(), "")
	w.Write(withNodes(d, names...))
	w.Write(withNodes(d, names[1:]...))

	w.lift(w.Run("apply").heldFor("prod", record.HoldManaged, "Heat stack"))
	w.Run("apply").Expect(0, record.Declared, "prod").expectNodes("prod", record.Deleted, names[0])
	if left, names := serversNamed(w.State(), ""); !slices.Equal(left, servers[1:]) {
		t.Errorf("the servers left are %q", names)
	}
}

// The played provider deletes no server, so this one outlives its Machine.
func TestAControlPlaneShrinksOnlyToAnOddSizeAndLeavesNoServer(t *testing.T) {
	w := New(t)
	c := w.newCAPICluster("prod", stage.Layout{ControlPlane: 4})
	w.check(w.Hub.AddCAPI(t.Context(), c.tree))
	w.check(w.Hub.PlayCAPI(c.tree, hubstage.Provider{}))
	names := serverNames(c.ControlPlane...)
	w.Write(withNodes(c.declaration(), names...))
	before := w.State()

	w.Write(withNodes(c.declaration(), names[1:]...))
	w.Run("apply").Expect(0, record.Declared, "prod").expectNodes("prod", record.Deleted, names[0])
	w.Write(withNodes(c.declaration(), names[2:]...))
	w.Run("apply").heldFor("prod", record.HoldManaged, "odd number")
	w.ExpectState(stateWithout(before, c.ControlPlane[0].Ref, c.ControlPlane[0].Port.Ref))
	w.expectHubWrites("patch machines "+names[0], "patch kubeadmcontrolplanes prod-control-plane")
}

func serverNames(servers ...stage.Server) (names []string) {
	for _, server := range servers {
		names = append(names, server.Name)
	}
	return names
}

func TestClusterAPILosesExactlyTheNamedMachines(t *testing.T) {
	w := New(t)
	c := w.newCAPICluster("prod", stage.Layout{ControlPlane: 1, Workers: 3, Disk: stage.SurvivingRoot})
	c.Service(stage.Service{Name: "web", Editable: true})
	// Left to themselves, the played controllers take the first by name.
	workers := slices.SortedFunc(slices.Values(c.Workers), func(a, b stage.Server) int { return strings.Compare(a.Name, b.Name) })
	disk := c.Builder.Volume(stage.Label{Name: workers[1].Name + "-etcd", Description: "Additional block device for " + workers[1].Name})
	w.Attach(disk, workers[1])
	gone := []inventory.Ref{disk}
	for _, worker := range workers[1:] {
		gone = append(append(gone, worker.Ref, worker.Port.Ref, worker.Root), w.membersAt(worker.Port.Address)...)
	}
	d := c.play(false).declaration()
	w.Write(withNodes(d, serverNames(workers...)...))
	before, tree := w.State(), w.OnHub(c.tree.Namespace)

	w.Write(withNodes(d, workers[0].Name))
	w.Run("apply").Expect(0, record.Declared, "prod").expectNodes("prod", record.Deleted, serverNames(workers[1:]...)...)
	w.ExpectState(stateWithout(before, gone...))
	w.ExpectNoWritesTo(workers[1].Ref, workers[2].Ref)
	w.expectOnHub(c.tree.Namespace, slices.DeleteFunc(tree, func(line string) bool {
		return strings.HasSuffix(line, workers[1].Name) || strings.HasSuffix(line, workers[2].Name)
	})...)
}

func TestANodeThatItsManagerWouldBringBackIsHeld(t *testing.T) {
	w := New(t)
	type fields = hubstage.Fields
	rows := map[string]struct {
		kind   hubstage.Kind
		suffix string
		patch  fields
		reason string
	}{
		"topology": {hubstage.CAPICluster, "", fields{"spec": fields{"topology": fields{"version": "v1.34.0"}}}, "topology sets"},
		"autoscaled": {hubstage.MachineDeployment, "-md-0", fields{"metadata": fields{"annotations": fields{
			"cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size": "1",
		}}}, "autoscaler sets"},
		"paused":  {hubstage.CAPICluster, "", fields{"spec": fields{"paused": true}}, "is paused"},
		"scaling": {hubstage.MachineDeployment, "-md-0", fields{"spec": fields{"replicas": 1}}, "rolling out or scaling"},
	}
	var full, reduced []spec.Cluster
	for name, row := range rows {
		c := w.newCAPICluster(name, stage.Layout{Workers: 2})
		w.check(w.Hub.AddCAPI(t.Context(), c.tree))
		_, err := w.Hub.Patch(t.Context(), c.key(row.kind, row.suffix), row.patch)
		w.check(err)
		full, reduced = append(full, withNodes(c.declaration(), serverNames(c.Workers...)...)), append(reduced, withNodes(c.declaration(), c.Workers[0].Name))
	}
	w.Write(full...)

	w.Write(reduced...)
	run := w.Run("apply")
	for name, row := range rows {
		run.heldFor(name, record.HoldManaged, row.reason)
	}
	w.expectHubWrites()
}
