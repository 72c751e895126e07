//go:build !lab

package e2e

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/testing/sim/etcd"
	"unmoor.dev/unmoor/internal/testing/sim/fault"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// runEtcd declares a simulated etcd whose members are at the addresses of the machines that they are named after.
func (c *edgeCluster) runEtcd(members ...etcd.Member) *etcd.Cluster {
	c.world.t.Helper()
	for i, m := range members {
		if m.PeerHost == "" {
			members[i].PeerHost = c.servers[m.Name].Port.Address
		}
	}
	cluster, err := etcd.Start(members...)
	c.world.check(err)
	c.world.t.Cleanup(cluster.Close)
	c.declared.Spec.Etcd = &spec.Etcd{Endpoints: cluster.Endpoints()}
	return cluster
}

// Each row is a cluster, in which an @ stands for its name. One commit scales them all down.
func TestEtcdLosesOnlyWhatItsQuorumAllows(t *testing.T) {
	w := New(t)
	one, two, three := etcd.Member{Name: "cp-1-@"}, etcd.Member{Name: "cp-2-@"}, etcd.Member{Name: "cp-3-@"}
	dead, learner := etcd.Member{Name: three.Name, Down: true}, etcd.Member{Name: two.Name, Learner: true}
	rows := map[string]struct {
		members []etcd.Member
		remove  []string
		changes string
		hold    record.HoldKind
	}{
		"leader-and-dead":   {members: []etcd.Member{one, two, dead}, remove: []string{one.Name, three.Name}, changes: "cp-3-@ left, cp-2-@ leads, cp-1-@ left"},
		"prefix-of-others":  {members: []etcd.Member{two, one, three}, remove: []string{one.Name}, changes: "cp-1-@ left"},
		"dead-of-three":     {members: []etcd.Member{one, two, dead}, remove: []string{three.Name}, changes: "cp-3-@ left"},
		"live-beside-dead":  {members: []etcd.Member{one, two, dead}, remove: []string{two.Name}, hold: record.HoldQuorum},
		"learner":           {members: []etcd.Member{one, learner, three}, remove: []string{two.Name}, changes: "cp-2-@ left"},
		"last-voter":        {members: []etcd.Member{one, learner}, remove: []string{one.Name}, hold: record.HoldQuorum},
		"never-started":     {members: []etcd.Member{one, two, {Name: three.Name, Unstarted: true}}, remove: []string{three.Name}, changes: "cp-3-@ left"},
		"known-by-host":     {members: []etcd.Member{one, two, {Name: "c", PeerHost: "cp-3-@.example"}}, remove: []string{three.Name}, changes: "c left"},
		"two-at-an-address": {members: []etcd.Member{one, two, three, dead}, remove: []string{three.Name}, hold: record.HoldAmbiguous},
		"nobodys-member":    {members: []etcd.Member{one, two, {Name: "c", PeerHost: "192.0.2.3"}}, remove: []string{three.Name}, hold: record.HoldEtcd},
		"no-answer":         {members: []etcd.Member{dead}, remove: []string{three.Name}, hold: record.HoldEtcd},
	}
	var full, reduced []spec.Cluster
	var gone []inventory.Ref
	clusters := map[string]*etcd.Cluster{}
	for name, row := range rows {
		fill := strings.NewReplacer("@", name).Replace
		names := []string{fill(one.Name), fill(two.Name), fill(three.Name)}
		c := w.newEdgeNamed(name, "10.0.0", names...)
		for i, m := range row.members {
			row.members[i].Name, row.members[i].PeerHost = fill(m.Name), fill(m.PeerHost)
		}
		clusters[name] = c.runEtcd(row.members...)
		full = append(full, withNodes(c.declared, names...))
		for i, node := range row.remove {
			if row.remove[i] = fill(node); row.hold == "" {
				gone = append(gone, c.parts[fill(node)]...)
			}
		}
		reduced = append(reduced, withNodes(c.declared, slices.DeleteFunc(names, func(node string) bool { return slices.Contains(row.remove, node) })...))
	}
	w.Write(full...)
	before := w.State()

	w.Write(reduced...)
	run := w.Run("apply")
	w.ExpectState(stateWithout(before, gone...))
	for name, row := range rows {
		if row.hold != "" {
			run.heldFor(name, row.hold)
		} else {
			run.expectNodes(name, record.Deleted, row.remove...)
		}
		if got, want := strings.Join(clusters[name].Changes(), ", "), strings.ReplaceAll(row.changes, "@", name); got != want {
			t.Errorf("%s: etcd saw %q, want %q", name, got, want)
		}
	}
}

func TestAControlPlaneNodeIsHeldWithoutEtcdOrItsAPI(t *testing.T) {
	w := New(t)
	c := w.newEdge("10.0.0", "cp-1", "cp-2")
	c.declared.Spec.Context = "not-in-the-kubeconfig"
	c.list("cp-1", "cp-2")
	c.list("cp-1")

	var kinds []record.HoldKind
	for _, hold := range w.Run("apply").Expect(3, record.Held, "edge").Cluster("edge").Holds {
		kinds = append(kinds, hold.Kind)
	}
	if want := []record.HoldKind{record.HoldDrain, record.HoldEtcd}; !slices.Equal(kinds, want) || len(w.Writes()) > 0 {
		t.Errorf("the holds are %q and the writes %v, want %q and none", kinds, w.Writes(), want)
	}
}

func TestARunKilledAfterLeavingEtcdIsFinishedByTheNext(t *testing.T) {
	w := New(t)
	c := w.newEdge("10.0.0", "cp-1", "cp-2", "cp-3")
	c.balance()
	cluster := c.runEtcd(etcd.Member{Name: "cp-1"}, etcd.Member{Name: "cp-2"}, etcd.Member{Name: "cp-3"})
	c.list("cp-1", "cp-2", "cp-3")
	before := w.State()
	c.list("cp-1", "cp-2")

	reached := make(chan struct{})
	deletesServer := fault.Request(http.MethodDelete, "/servers/").Nth(1)
	w.SimCloud.Inject(fault.On(func(r *http.Request) bool {
		first := deletesServer(r)
		if first {
			close(reached)
		}
		return first
	}, fault.Hang))
	run := w.Start("apply")
	w.Eventually("the server is about to go", func() bool {
		select {
		case <-reached:
			return true
		default:
			return false
		}
	})
	run.Signal(os.Kill)
	run.Wait()
	if _, exists := w.State()[c.servers["cp-3"].Ref]; !exists || !slices.Equal(cluster.Changes(), []string{"cp-3 left"}) {
		t.Fatalf("at the kill etcd had seen %q, and the server existed: %t", cluster.Changes(), exists)
	}
	// Instead of waiting for the lease to lapse.
	for ref := range strings.FieldsSeq(w.Remote.Git("for-each-ref", "--format=%(refname)", "refs/unmoor/leases")) {
		w.Remote.Git("update-ref", "-d", ref)
	}

	w.ForgetCache()
	w.Run("apply").Expect(0, record.Declared, "edge").expectNodes("edge", record.Deleted, "cp-3")
	c.expectRetired(before, "cp-3")
}

// A pass saw the machine alive, and another saw it gone, before Git removed it.
func TestANodeWhoseServerDiedStillLeavesEtcdAndItsPool(t *testing.T) {
	w := New(t)
	c := w.newEdge("10.0.0", "gw-1", "gw-2", "gw-3")
	c.balance()
	cluster := c.runEtcd(etcd.Member{Name: "gw-1"}, etcd.Member{Name: "gw-2"}, etcd.Member{Name: "gw-3", Down: true})
	c.list("gw-1", "gw-2", "gw-3")
	before := w.State()
	w.Run("apply")
	w.DeleteServer(c.servers["gw-3"])
	w.Run("apply")

	c.list("gw-1", "gw-2")
	w.Run("apply").Expect(0, record.Declared, "edge").expectNodes("edge", record.Deleted, "gw-3")
	c.expectRetired(before, "gw-3")
	if got := cluster.Changes(); !slices.Equal(got, []string{"gw-3 left"}) {
		t.Errorf("etcd saw %q, want the dead member gone", got)
	}
}
