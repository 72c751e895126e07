package plan_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/lists"
	f "unmoor.dev/unmoor/internal/testing/fixture"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

const (
	del  = record.ActionDelete
	keep = record.ActionKeep
)

func TestAbsenceFromGitRemovesNothing(t *testing.T) {
	if plans := newFleet(t, small("a")...).pass(); len(plans) > 0 {
		t.Errorf("got plans for %v", slices.Collect(maps.Keys(plans)))
	}
}

func TestWhatStaysAndWhatThatNeeds(t *testing.T) {
	type resources = []*inventory.Resource
	const uuid = "3f0c1d9e-5b1a-4c57-9d0e-6a2f8b7c4e11"
	data, byB := f.New(inventory.Volume, "db", f.OnServer("a-vm")), f.Meta("cinder.csi.openstack.org/cluster", "a-b")
	for name, c := range map[string]struct {
		more    resources
		declare func(*spec.ClusterSpec)
		state   record.State
		changes actions
	}{
		"all of its own goes":      {state: record.Deleting},
		"data stays":               {resources{data}, nil, record.Deleting, actions{"db": keep}},
		"unless volumes is delete": {resources{data}, func(c *spec.ClusterSpec) { c.OpenStack.Volumes = spec.Delete }, record.Deleting, actions{"db": del}},
		"or it is purged":          {resources{data}, func(c *spec.ClusterSpec) { c.OnRemove = spec.OnRemovePurge }, record.Deleting, actions{"db": del}},
		"keep takes a name": {
			resources{f.New(inventory.Volume, "db", f.Named("orders"), f.OnServer("a-vm"))},
			func(c *spec.ClusterSpec) { c.OpenStack.Volumes, c.OpenStack.Keep = spec.Delete, []string{"orders"} }, record.Deleting, actions{"db": keep},
		},
		"and an ID that is cut short": {
			resources{f.New(inventory.Volume, uuid, f.OnServer("a-vm"))},
			func(c *spec.ClusterSpec) { c.OpenStack.Volumes, c.OpenStack.Keep = spec.Delete, []string{uuid[:35]} }, record.Deleting, actions{uuid: keep},
		},
		"or has lost its first letter": {
			resources{f.New(inventory.Volume, uuid, f.OnServer("a-vm"))},
			func(c *spec.ClusterSpec) { c.OpenStack.Volumes, c.OpenStack.Keep = spec.Delete, []string{uuid[1:]} }, record.Deleting, actions{uuid: keep},
		},
		"another cluster's claim is only on loan": {
			resources{f.New(inventory.Volume, "db", f.OnServer("a-vm"), byB), f.New(inventory.Volume, "other", f.OnServer("a-b-vm"), byB)},
			func(c *spec.ClusterSpec) { c.OnRemove = spec.OnRemovePurge }, record.Deleting, actions{"db": keep},
		},
		"so is a volume that is older than the cluster": {
			resources{f.New(inventory.Volume, "db", f.OnServer("a-vm"), f.Created(-time.Hour))},
			func(c *spec.ClusterSpec) { c.OnRemove = spec.OnRemovePurge }, record.Deleting, actions{"db": keep},
		},
		"keep takes a claim's name": {
			resources{f.New(inventory.Volume, "db", f.OnServer("a-vm"), f.Meta("csi.storage.k8s.io/pvc/namespace", "shop"), f.Meta("csi.storage.k8s.io/pvc/name", "orders"))},
			func(c *spec.ClusterSpec) { c.OpenStack.Volumes, c.OpenStack.Keep = spec.Delete, []string{"orders"} }, record.Deleting, actions{"db": keep},
		},
		"a kept volume keeps its copies": {
			resources{data, f.New(inventory.Snapshot, "monday", f.Link(inventory.Uses, inventory.Volume, "db"))},
			func(c *spec.ClusterSpec) { c.OpenStack.Volumes, c.OpenStack.Keep = spec.Delete, []string{"db"} }, record.Deleting, actions{"db": keep, "monday": keep},
		},
		"a keep marker beats both":       {resources{f.New(inventory.Volume, "db", f.OnServer("a-vm"), f.Meta(inventory.KeepMark, ""))}, func(c *spec.ClusterSpec) { c.OnRemove = spec.OnRemovePurge }, record.Deleting, actions{"db": keep}},
		"a reserved address is detached": {resources{f.New(inventory.FloatingIP, "ip", f.Link(inventory.PointsAt, inventory.Port, "a-port"))}, nil, record.Deleting, actions{"ip": record.ActionDetach}},
		"a kept network keeps its subnet": {
			nil, func(c *spec.ClusterSpec) { c.OpenStack.Keep = []string{"a-net"} }, record.Deleting, actions{"a-net": keep, "a-sub": keep},
		},
		"a kept server keeps all that it stands on": {
			resources{f.New(inventory.Server, "a-2", f.Tagged("a"))}, func(c *spec.ClusterSpec) { c.OpenStack.Keep = []string{"a-vm"} },
			record.Deleting, actions{"a-net": keep, "a-sub": keep, "a-vm": keep, "a-port": keep, "a-2": del},
		},
		"a stranger blocks the network, and the rest goes": {
			resources{f.New(inventory.Server, "pc"), f.Port("pc-port", "a-net", "a-sub", f.OnServer("pc"))}, nil, record.Blocked, actions{"a-net": keep, "a-sub": keep},
		},
	} {
		t.Run(name, func(t *testing.T) {
			fl, cluster := newFleet(t, slices.Concat(small("a"), small("a-b"), c.more)...), f.ByTags("a")
			if c.declare != nil {
				c.declare(&cluster)
			}
			fl.declare("a", cluster)
			fl.pass()
			fl.remove("a")
			fl.expectActions(fl.expect(fl.pass()["a"], c.state), allOf("a", c.changes))
		})
	}
}

func TestAUserGoesBeforeWhatItUses(t *testing.T) {
	fl := newFleet(t, small("a")...)
	fl.declare("a", f.ByTags("a"))
	fl.remove("a")
	after := map[string][]string{}
	for _, step := range fl.pass()["a"].Steps {
		after[step.Target.ID] = lists.Map(step.After, func(s *order.Step) string { return s.Target.ID })
	}
	// The subnet goes with its network.
	if len(after) != 3 || len(after["a-vm"]) > 0 || !slices.Equal(after["a-port"], []string{"a-vm"}) || !slices.Equal(after["a-net"], []string{"a-port"}) {
		t.Errorf("the steps come after %v", after)
	}
}

func TestWhatADeclaredClusterAlsoClaimsStays(t *testing.T) {
	fl := newFleet(t, slices.Concat(small("a"), small("b"), []*inventory.Resource{f.New(inventory.SecurityGroup, "both", f.Tagged("a", "b"))})...)
	fl.declare("a", f.ByTags("a"))
	fl.declare("b", f.ByTags("b"))
	fl.remove("a")
	fl.expectActions(fl.expect(fl.pass()["a"], record.Deleting), allOf("a", actions{"both": keep}))
}

func TestARootThatADeclaredClusterHasMakesItARename(t *testing.T) {
	fl := newFleet(t, small("a", f.Tagged("b"))...)
	fl.declare("a", f.ByTags("a"))
	fl.declare("b", f.ByTags("b"))
	fl.remove("a")
	fl.expectActions(fl.expect(fl.pass()["a"], record.Released), nil)
}

func TestAFailedListingIsUnknownAndStartsNoClock(t *testing.T) {
	fl := newFleet(t, small("a")...)
	fl.declare("a", f.ByTags("a"))
	fl.remove("a")
	fl.unknown = map[inventory.Kind]error{inventory.Volume: errors.New("Cinder is down")}
	if p := fl.expect(fl.pass()["a"], record.Failed); !p.Target.Removal.FirstReported.IsZero() {
		t.Error("the grace period has started")
	}
}

func TestTheGracePeriodCountsFromTheFirstReport(t *testing.T) {
	fl := newFleet(t, small("a")...)
	fl.history.Fleet.Spec.GracePeriod.Duration = time.Hour
	fl.declare("a", f.ByTags("a"))
	fl.remove("a")
	fl.wait(2 * time.Hour)
	fl.expect(fl.pass()["a"], record.Waiting)
	fl.wait(50 * time.Minute)
	fl.expect(fl.pass()["a"], record.Waiting)

	fl.history.Fleet.Spec.Suspend = true
	fl.wait(time.Hour)
	fl.expect(fl.pass()["a"], record.Waiting)
	fl.history.Fleet.Spec.Suspend = false
	fl.expect(fl.pass()["a"], record.Waiting)
	fl.wait(time.Hour)
	fl.expect(fl.pass()["a"], record.Deleting)
}

func TestDeclaringItAgainCancelsItsRemoval(t *testing.T) {
	fl := newFleet(t, small("a")...)
	fl.declare("a", f.ByTags("a"))
	fl.remove("a")
	fl.pass()
	fl.declare("a", f.ByTags("a"))
	fl.expect(fl.pass()["a"], record.Cancelled)
}

func TestEachHoldHasItsCauseAndItsToken(t *testing.T) {
	for name, c := range map[string]struct {
		hold  record.HoldKind
		cause func(*fleet)
	}{
		"onRemove: hold": {record.HoldProtected, func(fl *fleet) {
			protected := f.ByTags("a")
			protected.OnRemove = spec.OnRemoveHold
			fl.declare("a", protected)
			fl.remove("a")
		}},
		"a protection that no pass saw lifted": {record.HoldProtected, func(fl *fleet) {
			protected := f.ByTags("a")
			protected.OnRemove = spec.OnRemoveHold
			fl.declare("a", protected)
			fl.pass()
			fl.declare("a", f.ByTags("a"))
			fl.remove("a")
		}},
		"its name is still in the repository": {record.HoldSlip, func(fl *fleet) { fl.remove("a").StillIn = "attic/a.yaml" }},
		"the same commit added a cluster that does not exist": {record.HoldSibling, func(fl *fleet) {
			fl.declare("aa", f.ByTags("aa"))
			fl.remove("a").Added = []string{"aa"}
		}},
		"no commit accounts for it": {record.HoldRewritten, func(fl *fleet) {
			fl.remove("a")
			fl.history.Removed = nil
		}},
		"no cluster is left": {record.HoldCap, func(fl *fleet) {
			fl.remove("spare").Successor = "a"
			fl.remove("a")
		}},
		"its root has a double": {record.HoldRoot, func(fl *fleet) {
			fl.cloud = append(fl.cloud, f.New(inventory.Network, "other", f.Named("a-net"), f.Tagged("a")))
			fl.remove("a")
		}},
		"its root is not the one on record": {record.HoldRoot, func(fl *fleet) {
			fl.cloud = []*inventory.Resource{f.New(inventory.Network, "other", f.Tagged("a"))}
			fl.remove("a")
		}},
		"its cloud leads to another project": {record.HoldMoved, func(fl *fleet) {
			seen := fl.ledger.Clusters["a"]
			seen.Placement.Project = "elsewhere"
			fl.ledger.Clusters["a"] = seen
			fl.remove("a")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			fl := newFleet(t, small("a")...)
			fl.declare("a", f.ByTags("a"))
			fl.pass()
			c.cause(fl)
			held := fl.expect(fl.pass()["a"], record.Held, c.hold)
			fl.approve(string(c.hold) + "-000000000000")
			fl.expect(fl.pass()["a"], record.Held, c.hold)
			fl.approve(tokenOf(held))
			fl.expect(fl.pass()["a"], record.Deleting)
		})
	}
}

func TestTheCapCountsWhatWasFirstReportedWithinADay(t *testing.T) {
	for age, holds := range map[time.Duration][]record.HoldKind{23 * time.Hour: {record.HoldCap}, 25 * time.Hour: nil} {
		fl := newFleet(t, small("a")...)
		for i := range 10 {
			fl.declare(fmt.Sprint("other-", i), f.ByTags(fmt.Sprint("other-", i)))
		}
		for _, id := range []string{"x", "y", "z"} {
			fl.ledger.Removals[id] = record.Removal{ID: id, State: record.Deleted, Memory: record.Memory{Noticed: fl.now.Add(-age)}}
		}
		fl.declare("a", f.ByTags("a"))
		fl.remove("a")
		if holds != nil {
			fl.expect(fl.pass()["a"], record.Held, holds...)
		} else {
			fl.expect(fl.pass()["a"], record.Deleting)
		}
	}
}

func TestABegunTeardownListsWhatHasGoneAndEnds(t *testing.T) {
	fl := newFleet(t, small("a")...)
	fl.declare("a", f.ByTags("a"))
	fl.remove("a")
	fl.begin(fl.pass()["a"], "a-vm", "a-port")
	halfway := fl.expect(fl.pass()["a"], record.Deleting)
	fl.expectActions(halfway, allOf("a", nil))
	fl.begin(halfway, "a-net", "a-sub")
	fl.expectActions(fl.expect(fl.pass()["a"], record.Deleted), allOf("a", nil))
}
