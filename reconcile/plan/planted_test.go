package plan_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/lists"
	f "unmoor.dev/unmoor/internal/testing/fixture"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/plan"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// Each case takes a sound plan, and plants in it what a faulty planner would have.
func TestTheLastCheckRefusesAPlantedFault(t *testing.T) {
	type resources = []*inventory.Resource
	// deletes has the plan delete a resource, and list it so.
	deletes := func(id string) func(*plan.Plan) {
		return func(p *plan.Plan) {
			for _, s := range p.Snapshots {
				for _, r := range lists.Where(s.All(), func(r *inventory.Resource) bool { return r.ID == id }) {
					p.Steps = append(p.Steps, order.NewStep(s, inventory.Delete, r))
					entries := lists.Where(p.Target.Removal.Resources, func(e record.Entry) bool { return e.ID != id })
					p.Target.Removal.Resources = append(entries, record.Entry{Ref: r.Ref, Action: record.ActionDelete})
				}
			}
		}
	}
	forgetsToSpare := func(p *plan.Plan) {
		for _, step := range p.Steps {
			step.After = nil
		}
	}
	guest := resources{f.New(inventory.Server, "pc"), f.Port("pc-port", "a-net", "a-sub", f.OnServer("pc"))}
	capi := func(finalizers ...string) resources {
		infrastructure := f.Object(inventory.CAPIObject, "OpenStackCluster", "ns", "infrastructure", f.LinkFrom(inventory.Made, inventory.CAPICluster, "app"))
		infrastructure.Object.Finalizers = finalizers
		return resources{f.Object(inventory.CAPICluster, "Cluster", "ns", "app"), infrastructure}
	}
	for name, c := range map[string]struct {
		cloud, hub resources
		plant      func(*plan.Plan)
		says       string
	}{
		"a kept volume dies with its server": {
			cloud: resources{f.New(inventory.Volume, "db", f.OnServer("a-vm"), f.Link(inventory.DiesWith, inventory.Server, "a-vm"))},
			plant: forgetsToSpare, says: "volume db, which the plan keeps",
		},
		"a kept port dies with its server": {
			cloud: resources{f.Port("fixed", "a-net", "a-sub", f.OnServer("a-vm"), f.Tagged(inventory.KeepMark))},
			plant: forgetsToSpare, says: "port fixed, which the plan keeps",
		},
		"a blocked subnet goes with its network": {cloud: guest, plant: deletes("a-net"), says: "subnet a-sub, which the plan keeps"},
		"a stack takes what is not listed": {
			cloud: resources{f.New(inventory.Stack, "stack", f.Link(inventory.Made, inventory.Server, "pc")), f.New(inventory.Server, "pc")},
			plant: deletes("stack"), says: "server pc, which the plan does not list",
		},
		"data":                      {cloud: resources{f.New(inventory.Snapshot, "backup", f.Tagged("a"))}, plant: deletes("backup"), says: "which is data"},
		"a keep marker":             {cloud: resources{f.New(inventory.Port, "vip", f.Tagged("a", inventory.KeepMark))}, plant: deletes("vip"), says: "marked to keep"},
		"another's keep list":       {cloud: resources{f.New(inventory.FloatingIP, "ip", f.At("192.0.2.1", ""))}, plant: deletes("ip"), says: "listed under keep"},
		"another fleet's keep list": {cloud: resources{f.New(inventory.FloatingIP, "ip", f.At("192.0.2.2", ""))}, plant: deletes("ip"), says: "listed under keep"},
		"another project's":         {cloud: resources{f.New(inventory.Server, "theirs", f.Foreign)}, plant: deletes("theirs"), says: "in another project"},
		"its subnet in a cascade":   {cloud: resources{f.New(inventory.Network, "net"), f.Subnet("theirs", "net", f.Foreign)}, plant: deletes("net"), says: "subnet theirs, which is in another project"},
		"a declared cluster's":      {plant: deletes("declared-vm"), says: "cluster declared claims"},
		"a released cluster's":      {plant: deletes("released-vm"), says: "cluster released claims"},
		"a held removal's":          {plant: deletes("held-vm"), says: "cluster held claims"},
		"a Cluster in a namespace": {
			hub:   resources{f.Object(inventory.Namespace, "Namespace", "", "ns"), f.Object(inventory.CAPICluster, "Cluster", "ns", "workload")},
			plant: deletes("ns"), says: "Cluster ns/workload, which the plan does not list",
		},
		"the works of a ManagedCluster": {
			hub:   resources{f.Object(inventory.ManagedCluster, "ManagedCluster", "", "edge"), f.Object(inventory.Work, "ManifestWork", "edge", "app")},
			plant: deletes("edge"), says: "edge/app, which the plan does not list",
		},
		"what the provider takes": {
			cloud: resources{f.New(inventory.Router, "router", f.Named("k8s-clusterapi-cluster-ns-app"))}, hub: capi(),
			plant: deletes("app"), says: "router k8s-clusterapi-cluster-ns-app, which the plan does not list",
		},
		"what the janitor takes": {
			cloud: resources{f.New(inventory.Volume, "db", f.Tagged("a"), f.Meta("cinder.csi.openstack.org/cluster", "app"))}, hub: capi("janitor.capi.stackhpc.com"),
			plant: deletes("app"), says: "volume db, which the plan keeps",
		},
		"steps in spite of a hold": {plant: func(p *plan.Plan) { p.Target.Removal.Holds = []record.Hold{{Kind: record.HoldSlip}} }, says: "is held"},
		"steps before it is due":   {plant: func(p *plan.Plan) { p.Target.Removal.Due = p.Made.Add(time.Minute) }, says: "grace period"},
	} {
		t.Run(name, func(t *testing.T) {
			fl := newFleet(t, slices.Concat(small("a"), small("declared"), small("released"), small("held"), c.cloud)...)
			fl.hub = c.hub
			for name, onRemove := range map[string]spec.OnRemove{"a": spec.OnRemoveDelete, "released": spec.OnRemoveRelease, "held": spec.OnRemoveHold} {
				cluster := f.ByTags(name)
				cluster.OnRemove = onRemove
				fl.declare(name, cluster)
				fl.remove(name)
			}
			declared := f.ByTags("declared")
			declared.OpenStack.Keep = []string{"192.0.2.1"}
			fl.declare("declared", declared)
			dropped := f.ByTags("west")
			dropped.OpenStack.Keep = []string{"192.0.2.2"}
			fl.history.NeighboursRemoved = []spec.Declaration{{Cluster: spec.Cluster{Spec: dropped}, Path: "west/a.yaml"}}
			p := fl.pass()["a"]
			if removal, steps := p.Verify(); removal.State == record.Failed || len(steps.All()) == 0 {
				t.Fatalf("the sound plan is %s: %v", removal.State, removal.Problems)
			}
			c.plant(p)
			removal, steps := p.Verify()
			if removal.State != record.Failed || len(steps.All()) > 0 || !strings.Contains(strings.Join(removal.Problems, ""), c.says) {
				t.Errorf("it is %s with %d steps and the problems %q, want a refusal that says %q", removal.State, len(steps.All()), removal.Problems, c.says)
			}
		})
	}
}

func TestAKeepsakeTokenGivesUpOnlyWhatItNamed(t *testing.T) {
	inStack, marked := f.LinkFrom(inventory.Made, inventory.Stack, "a"), f.Tagged(inventory.KeepMark)
	fl := newFleet(t, f.New(inventory.Stack, "a"), f.New(inventory.Router, "first", inStack, marked), f.New(inventory.Router, "second", inStack))
	fl.declare("a", f.Made(spec.Heat, "a"))
	fl.remove("a")
	fl.approve(tokenOf(fl.expect(fl.pass()["a"], record.Held, record.HoldKeepsake)))
	if removal, _ := fl.expect(fl.pass()["a"], record.Deleting).Verify(); removal.State != record.Deleting {
		t.Fatalf("the last check refuses what the token gave up: %v", removal.Problems)
	}
	marked(fl.cloud[2])
	fl.expect(fl.pass()["a"], record.Held, record.HoldKeepsake)
}

func TestAnUnreachableStackStillClaimsItsServer(t *testing.T) {
	fl := newFleet(t, small("a")...)
	stack := f.Made(spec.Heat, "b")
	stack.OpenStack.Cloud = "unreachable"
	fl.declare("b", stack)
	fl.declare("a", f.ByTags("a"))
	fl.remove("a")
	in := fl.input()
	if needs := plan.New(in).NeedsToRemove(in.Targets)[f.CloudAddress]; !slices.Contains(needs, inventory.Stack) {
		t.Errorf("stacks are not among %v", needs)
	}
}
