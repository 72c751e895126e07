//go:build !lab

package e2e

import (
	"testing"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

func TestADeadNodeLeavesThePortThatHasTakenItsAddress(t *testing.T) {
	w := New(t)
	c := w.newEdge("10.0.0", "w-1", "w-2")
	c.list("w-1", "w-2")
	w.Run("apply")
	dead, neutron := c.servers["w-2"], w.Client(stage.Neutron)
	w.DeleteServer(dead)
	_, err := neutron.Delete(t.Context(), neutron.ServiceURL("ports", dead.Port.ID), nil)
	w.check(err)
	w.As("next").Port(stage.PortSpec{Label: c.label("w-3"), Subnet: c.Subnet, Address: dead.Port.Address})
	before := w.State()

	c.list("w-1")
	w.Run("apply").expectNodes("edge", record.Deleted, "w-2")
	w.ExpectState(before)
}

func TestANodeLeavesTheRouteOfAStrangersRouter(t *testing.T) {
	w := New(t)
	c, stranger := w.newEdge("10.0.0", "w-1", "w-2"), w.As("stranger")
	vpn := stranger.Router(stage.Named("vpn"))
	stranger.Uplink(vpn, c.Subnet)
	stranger.Route(vpn, "192.168.0.0/24", c.servers["w-2"].Port.Address)
	c.list("w-1", "w-2")
	w.Run("apply")

	c.list("w-1")
	w.Run("apply").expectNodes("edge", record.Deleted, "w-2")
	w.ExpectNoWritesTo(vpn)
}

func TestANodesDataStaysWhileTheKeepListIsInDoubt(t *testing.T) {
	w := New(t)
	c := w.newEdge("10.0.0", "w-1", "w-2")
	w.Attach(c.Builder.Fated(stage.Data).Volume(c.label("postgres")), c.servers["w-2"])
	c.declared.Spec.OpenStack.Volumes, c.declared.Spec.OpenStack.Keep = spec.Delete, []string{"postgers"}
	c.list("w-1", "w-2")
	w.Run("apply")
	before := w.State()

	c.list("w-1")
	w.Run("apply").expectNodes("edge", record.Held, "w-2")
	w.ExpectState(before)
}

func TestANodeKeepsTheProtectionsOfTheCommitThatRemovedIt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		protect func(*spec.ClusterSpec)
		state   record.State
	}{
		"release": {func(s *spec.ClusterSpec) { s.OnRemove = spec.OnRemoveRelease }, record.Released},
		"hold":    {func(s *spec.ClusterSpec) { s.OnRemove = spec.OnRemoveHold }, record.Held},
		"keep":    {func(s *spec.ClusterSpec) { s.OpenStack.Keep = []string{"w-2"} }, record.Released},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			edge := w.newEdge("10.0.0", "w-1", "w-2")
			edge.list("w-1", "w-2")
			w.Run("apply")
			before, plain := w.State(), edge.declared

			edge.declared.Spec.OpenStack = new(*plain.Spec.OpenStack)
			c.protect(&edge.declared.Spec)
			edge.list("w-1")
			edge.declared = plain
			edge.list("w-1")
			w.Run("apply").expectNodes("edge", c.state, "w-2")
			w.ExpectState(before)
		})
	}
}

func TestPurgeLeavesTheDataOfANode(t *testing.T) {
	w := New(t)
	edge := w.newEdge("10.0.0", "w-1", "w-2")
	volume := w.As("operator").Volume(stage.Named("postgres"))
	w.Attach(volume, edge.servers["w-2"])
	edge.declared.Spec.OnRemove = spec.OnRemovePurge
	edge.list("w-1", "w-2")
	w.Run("apply")
	edge.list("w-1")
	w.Run("apply")
	w.ExpectLeft(volume)
	w.ExpectGone(edge.servers["w-2"].Ref)
}

func TestANodeLeavesAnotherTeamsAddressAndAnotherNodes(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 3})
	names, operator := serverNames(prod.Workers...), w.As("operator")
	moved := operator.FloatingIP(stage.Label{Description: "fip-" + names[0]}, prod.Workers[1].Port)
	operator.FloatingIP(stage.Label{Description: "fip-" + names[2], Tags: []string{"team=dba"}}, prod.Workers[2].Port)
	w.Write(withNodes(Declaration(prod), names...))
	w.Write(withNodes(Declaration(prod), names[0]))
	w.Run("apply").expectHold("prod", record.HoldBroad)
	w.ExpectLeft(moved.Ref, prod.Workers[2].Ref)
	w.ExpectGone(prod.Workers[1].Ref)
}

func TestANodeLeavesAVirtualAddressThatIsPluggedIntoIt(t *testing.T) {
	w := New(t)
	edge := w.newEdge("10.0.0", "gw-1", "gw-2")
	virtual := edge.Builder.Port(stage.PortSpec{Label: edge.label("ingress"), Subnet: edge.Subnet})
	address := edge.Builder.FloatingIP(edge.label(""), virtual)
	w.byHand(stage.Nova, "POST", map[string]any{"interfaceAttachment": map[string]string{"port_id": virtual.ID}}, "servers", edge.servers["gw-2"].ID, "os-interface")
	w.Pair(edge.servers["gw-1"].Port, virtual.Address)
	edge.list("gw-1", "gw-2")
	edge.list("gw-1")
	w.Run("apply").Expect(0, record.Declared, edge.Name)
	w.ExpectLeft(virtual.Ref, address.Ref)
	w.ExpectGone(edge.servers["gw-2"].Ref)
}

func TestANodeThatIsTaggedForAnotherClusterIsHeld(t *testing.T) {
	w := New(t)
	edge := w.Tagged("edge", stage.Layout{Workers: 3})
	w.Write(withNodes(Declaration(edge), "edge-worker-1", "edge-worker-2", "edge-worker-3"))
	w.Run("apply")
	_, err := servers.UpdateMetadata(t.Context(), w.Client(stage.Nova), edge.Workers[2].ID, servers.MetadataOpts{"cluster": "core"}).Extract()
	w.check(err)
	before := w.State()

	w.Write(withNodes(Declaration(edge), "edge-worker-1", "edge-worker-2"))
	w.Run("apply").expectHold("edge", record.HoldBroad)
	w.ExpectState(before)
}
