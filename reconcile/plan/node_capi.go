package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/record"
)

// throughCAPI deletes the node's Machine, by scaling down its owner if it has one.
func (n *nodeRemoval) throughCAPI(own, hub *owner.Claims) managedNode {
	d, id := n.draft, n.serverID()
	all := lists.Where(hub.Owned(inventory.CAPIObject), isMachine)
	machines := lists.Where(all, func(m *inventory.Resource) bool {
		return id != "" && namesServer(hub, m, id)
	})
	if len(machines) != 1 {
		// Nothing brings back a server that has outlived the Machine which this removal took.
		leaked := len(machines) == 0 && d.removal.Begun() && hasKind(d.removal.Resources, inventory.CAPIObject)
		if n.server != nil && !leaked {
			d.refuse(record.HoldManaged, fmt.Sprintf("Cluster API manages the cluster, but %d of its Machines name this server. Declare the node again.", len(machines)))
		}
		// The member left etcd before its Machine went. A declared etcd is checked all the same.
		return managedNode{leavesEtcd: leaked && d.spec().Etcd == nil}
	}
	machine := machines[0]
	if marked := lists.Where(withDescendants(hub, machine), (*inventory.Resource).MarkedToKeep); len(marked) > 0 {
		d.refuse(record.HoldManaged, words.Capitalise(marked[0].Describe())+" carries a keep marker. Take that off, or declare the node again.")
	}
	d.addEntry(machine, record.ActionDelete, "is the server's Machine")
	scaler := scalerOf(hub, machine)
	above := append(hub.Owned(inventory.CAPICluster), cmp.Or(scaler, machine))
	if marked := lists.Where(above, (*inventory.Resource).Wanted); len(marked) > 0 && len(d.removal.Holds) == 0 {
		d.hold(record.HoldProtected, words.Capitalise(marked[0].Describe())+" has a keep mark or a note not to delete it. Take that off, or declare the node again to keep it.", "hub")
	}
	steps := []*order.Step{order.NewStep(hub.Snapshot, inventory.Delete, machine)}
	if scaler != nil && machine.Phase != inventory.Deleting {
		siblings := lists.Where(all, func(m *inventory.Resource) bool { return scalerOf(hub, m) == scaler })
		if reason := whyNotScale(hub, scaler, machine, siblings); reason != "" {
			d.refuse(record.HoldManaged, reason)
		}
		steps = scaleDown(hub.Snapshot, scaler, machine, len(siblings)-1)
	}
	result := byManager(own, steps...)
	if n.server != nil {
		result.besides = owner.AddressesTakenWith(n.cluster, hub, n.server)
	}
	result.leavesEtcd = scaler != nil && isControlPlane(scaler)
	return result
}

// namesServer reports whether a Machine or its OpenStackServer has that server. A Machine gets its provider ID only once that is active.
func namesServer(hub *owner.Claims, r *inventory.Resource, id string) bool {
	names := func(r *inventory.Resource) bool { return r.Object.CAPI != nil && r.Object.CAPI.ServerID == id }
	return slices.ContainsFunc(withDescendants(hub, r), names)
}

// withDescendants returns a Machine, what it owns, and what that owns, such as an OpenStackServer.
func withDescendants(hub *owner.Claims, machine *inventory.Resource) []*inventory.Resource {
	all := []*inventory.Resource{machine}
	for _, child := range hub.Objects(machine, inventory.Made, inventory.CAPIObject) {
		all = append(append(all, child), hub.Objects(child, inventory.Made, inventory.CAPIObject)...)
	}
	for _, parent := range slices.Clone(all) {
		all = append(all, hub.Objects(parent, inventory.Made, inventory.Object)...)
	}
	return all
}

func scaleDown(hub *owner.Snapshot, scaler, machine *inventory.Resource, count int) []*order.Step {
	if *scaler.Object.CAPI.Replicas == count {
		return []*order.Step{order.NewStep(hub, order.Await, machine)}
	}
	shrink := order.NewStep(hub, inventory.Shrink, scaler)
	shrink.Other, shrink.Count = machine, count
	return []*order.Step{shrink, order.NewStep(hub, order.Await, machine, shrink)}
}

func isControlPlane(r *inventory.Resource) bool {
	return strings.HasSuffix(r.Object.Kind, "ControlPlane")
}

// scalerOf returns the topmost owner whose replica count keeps a Machine alive.
func scalerOf(hub *owner.Claims, machine *inventory.Resource) (scaler *inventory.Resource) {
	const deepest = 2 // a MachineSet, then its MachineDeployment
	child := machine
	for range deepest {
		for _, parent := range hub.Subjects(child, inventory.Made, inventory.CAPIObject) {
			if parent.Object.CAPI != nil && parent.Object.CAPI.Replicas != nil {
				scaler, child = parent, parent
			}
		}
	}
	return scaler
}

// whyNotScale says why lowering the count might take another Machine, or not last.
func whyNotScale(hub *owner.Claims, scaler, machine *inventory.Resource, siblings []*inventory.Resource) string {
	chosen := func(m *inventory.Resource) bool {
		_, annotated := m.Object.Annotations[inventory.DeleteMachineAnnotation]
		return annotated
	}
	parents := func(m *inventory.Resource) []*inventory.Resource {
		return hub.Subjects(m, inventory.Made, inventory.CAPIObject)
	}
	cluster := hub.Owned(inventory.CAPICluster)
	replicas, remaining, name := *scaler.Object.CAPI.Replicas, len(siblings)-1, scaler.Describe()
	switch {
	case len(cluster) != 1 || cluster[0].Object.CAPI.Paused || scaler.Object.CAPI.Paused:
		return "The Cluster is paused or missing, so no controller would act. Unpause it."
	case cluster[0].Object.CAPI.Topology:
		return "The Cluster's topology sets the replica counts, and would restore this one. Annotate the Machine and lower the count there."
	case scaler.Object.CAPI.Autoscaled:
		return "The autoscaler sets the size of " + name + ", and would restore it. Lower its bounds instead."
	case scaler.Object.Kind == "MachinePool":
		return "A MachinePool's provider chooses which machine goes. Scale it down there."
	case isControlPlane(scaler) && remaining%2 == 0:
		return fmt.Sprintf("%s must keep an odd number of replicas, and would have %d. Scale it down there.", name, remaining)
	case replicas != len(siblings) && (replicas != remaining || !chosen(machine)),
		slices.ContainsFunc(siblings, func(m *inventory.Resource) bool {
			return m != machine && (chosen(m) || m.Phase == inventory.Deleting || !slices.Equal(parents(m), parents(machine)))
		}):
		return name + " is rolling out or scaling, so a lower count might take another Machine. It goes on when that is over."
	}
	return ""
}
