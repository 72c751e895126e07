package plan_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	f "unmoor.dev/unmoor/internal/testing/fixture"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// edited returns the declaration of the small cluster a, with a change.
func edited(change func(*spec.ClusterSpec)) spec.ClusterSpec {
	cluster := f.ByTags("a")
	change(&cluster)
	return cluster
}

func TestWhatChangedSinceAPassSawItMayOnlyDeleteLess(t *testing.T) {
	type cluster = spec.ClusterSpec
	plain := f.ByTags("a")
	deletesData := edited(func(c *cluster) { c.OpenStack.Volumes = spec.Delete })
	for name, c := range map[string]struct {
		seen, last cluster
		// says is in the hold's reason. It is empty if there is no hold.
		says string
	}{
		"nothing changed":             {plain, plain, ""},
		"data is now kept":            {deletesData, plain, ""},
		"something is now kept":       {plain, edited(func(c *cluster) { c.OpenStack.Keep = []string{"a-net"} }), ""},
		"other tags match the same":   {plain, f.ByTags("a", "prod"), ""},
		"data is now deleted":         {plain, deletesData, `openstack.volumes was "keep", and is "delete"`},
		"it is now purged":            {plain, edited(func(c *cluster) { c.OnRemove = spec.OnRemovePurge }), "also deletes volume db"},
		"a keep entry has gone":       {edited(func(c *cluster) { c.OpenStack.Keep = []string{"a-net"} }), plain, "also deletes network a-net"},
		"it was released":             {edited(func(c *cluster) { c.OnRemove = spec.OnRemoveRelease }), plain, "server a-vm"},
		"the tags are broader":        {f.ByTags("a", "prod"), f.ByTags("prod"), "also deletes security-group office"},
		"the tag is mistyped":         {plain, f.ByTags("aa"), "no longer matches network a-net"},
		"the provisioner is mistyped": {plain, f.Made(spec.OpenShift, "a"), "no longer matches network a-net"},
	} {
		t.Run(name, func(t *testing.T) {
			fl := newFleet(t, append(small("a", f.Tagged("prod")), f.New(inventory.Volume, "db", f.OnServer("a-vm")), f.New(inventory.SecurityGroup, "office", f.Tagged("prod")))...)
			fl.declare("a", c.seen)
			fl.pass()
			fl.declare("a", c.last)
			fl.remove("a")
			if c.says == "" {
				fl.expect(fl.pass()["a"], record.Deleting)
				return
			}
			fl.pass()
			// The second pass has the first one's plan on record, which vouches for nothing.
			held := fl.expect(fl.pass()["a"], record.Held, record.HoldChanged)
			if reason := held.Target.Removal.Holds[0].Reason; !strings.Contains(reason, c.says) {
				t.Errorf("the reason %q does not say %q", reason, c.says)
			}
			fl.approve(tokenOf(held))
			if strings.Contains(c.says, "no longer matches") {
				fl.expect(fl.pass()["a"], record.Released) // and never deleted, while its root is alive
			} else {
				fl.expect(fl.pass()["a"], record.Deleting)
			}
		})
	}
}

func TestAPassThatSeesAMistypedTagDoesNotForgetTheRoot(t *testing.T) {
	fl := newFleet(t, small("a")...)
	fl.declare("a", f.ByTags("a"))
	fl.pass()
	fl.declare("a", f.ByTags("aa"))
	fl.pass()
	fl.remove("a")
	fl.expect(fl.pass()["a"], record.Held, record.HoldChanged)
}

func TestHistoryCanNarrowAReportedRemovalButNotWidenIt(t *testing.T) {
	deletesData := edited(func(c *spec.ClusterSpec) { c.OpenStack.Volumes = spec.Delete })
	fl := newFleet(t, append(small("a"), f.New(inventory.Volume, "db", f.OnServer("a-vm")))...)
	fl.declare("a", deletesData)
	fl.pass()
	removal := fl.remove("a")
	fl.pass()
	removal.Last.Cluster.Spec = f.ByTags("a")
	fl.expectActions(fl.expect(fl.pass()["a"], record.Deleting), allOf("a", actions{"db": keep}))
	removal.Last.Cluster.Spec = deletesData
	fl.expect(fl.pass()["a"], record.Held, record.HoldChanged)
}

func TestOnlyWhatAPassSawShortensAGracePeriod(t *testing.T) {
	for name, hurry := range map[string]func(*spec.ClusterSpec){
		"purge":       func(c *spec.ClusterSpec) { c.OnRemove = spec.OnRemovePurge },
		"gracePeriod": func(c *spec.ClusterSpec) { c.GracePeriod = &spec.Duration{} },
	} {
		for seen, want := range map[bool]record.State{true: record.Deleting, false: record.Waiting} {
			t.Run(fmt.Sprint(name, " seen ", seen), func(t *testing.T) {
				fl := newFleet(t, small("a")...)
				fl.history.Fleet.Spec.GracePeriod.Duration = time.Hour
				fl.declare("a", f.ByTags("a"))
				fl.pass()
				fl.declare("a", edited(hurry))
				if seen {
					fl.pass()
				}
				fl.remove("a")
				fl.expect(fl.pass()["a"], want)
			})
		}
	}
}

func TestWhatCameAndWentBetweenTwoPassesDeletesOnlyWhatIsNewer(t *testing.T) {
	for name, c := range map[string]struct {
		passBefore, builtAfter bool
		holds                  []record.HoldKind
	}{
		"it ran before the last pass": {true, false, []record.HoldKind{record.HoldUnseen}},
		"it was built since":          {true, true, nil},
		"there has never been a pass": {false, false, nil},
	} {
		t.Run(name, func(t *testing.T) {
			fl := newFleet(t, small("a")...)
			fl.history.Tip.Hash = "tip"
			if c.passBefore {
				fl.pass()
			}
			fl.declare("a", f.ByTags("a"))
			if c.builtAfter {
				fl.cloud = small("a", f.Created(fl.now.Sub(f.Epoch)))
			}
			fl.remove("a")
			if c.holds != nil {
				fl.pass()
				fl.approve(tokenOf(fl.expect(fl.pass()["a"], record.Held, c.holds...)))
			}
			fl.expect(fl.pass()["a"], record.Deleting)
		})
	}
}

func TestAnEmptiedFleetStaysHeldUntilOneOfItsClustersIsBack(t *testing.T) {
	emptied := func(t *testing.T) *fleet {
		fl := newFleet(t, slices.Concat(small("a"), small("spare"))...)
		fl.history.Fleet.Spec.GracePeriod.Duration = time.Hour
		fl.declare("a", f.ByTags("a"))
		fl.pass()
		fl.remove("spare")
		fl.remove("a")
		return fl
	}
	t.Run("an unrelated cluster is added", func(t *testing.T) {
		fl := emptied(t)
		token := tokenOf(fl.expect(fl.pass()["a"], record.Held, record.HoldCap))
		fl.declare("new", f.ByTags("new"))
		fl.wait(48 * time.Hour)
		fl.pass()
		fl.expect(fl.pass()["spare"], record.Held, record.HoldCap)
		fl.approve(token)
		fl.expect(fl.pass()["a"], record.Deleting)
	})
	t.Run("it is added before any pass", func(t *testing.T) {
		fl := emptied(t)
		fl.declare("new", f.ByTags("new"))
		fl.pass()
		fl.expect(fl.pass()["a"], record.Held, record.HoldCap)
	})
	t.Run("one is declared again, and the grace period starts over", func(t *testing.T) {
		fl := emptied(t)
		fl.pass()
		fl.wait(48 * time.Hour)
		fl.declare("spare", f.ByTags("spare"))
		fl.expect(fl.pass()["a"], record.Waiting)
		fl.wait(time.Hour)
		fl.expect(fl.pass()["a"], record.Deleting)
	})
	t.Run("allowEmpty", func(t *testing.T) {
		fl := emptied(t)
		fl.history.Fleet.Spec.AllowEmpty = true
		fl.expect(fl.pass()["a"], record.Waiting)
	})
}

func TestAFailedPassBetweenAHoldAndItsEndStillRestartsTheGracePeriod(t *testing.T) {
	fl := newFleet(t, small("a")...)
	fl.history.Fleet.Spec.GracePeriod.Duration = time.Hour
	fl.declare("a", f.ByTags("a"))
	removal := fl.remove("a")
	removal.StillIn = "attic/a.yaml"
	fl.pass()
	fl.wait(2 * time.Hour)
	fl.unknown = map[inventory.Kind]error{inventory.Port: errors.New("down")}
	fl.expect(fl.pass()["a"], record.Failed)
	fl.unknown, removal.StillIn = nil, ""
	fl.expect(fl.pass()["a"], record.Waiting)
}

func TestWhatWasBuiltAfterTheRemovalIsHeld(t *testing.T) {
	later := f.Created(1000 * time.Hour)
	t.Run("servers on the network that a blocked removal left", func(t *testing.T) {
		fl := newFleet(t, append(small("a"), f.New(inventory.Server, "pc"), f.Port("pc-port", "a-net", "a-sub", f.OnServer("pc")))...)
		fl.declare("a", f.ByTags("a"))
		fl.pass()
		fl.remove("a")
		fl.begin(fl.expect(fl.pass()["a"], record.Blocked), "a-vm", "a-port")
		fl.pass()
		fl.cloud = append(fl.cloud, f.New(inventory.Server, "again", f.Tagged("a"), later))
		fl.pass()
		fl.approve(tokenOf(fl.expect(fl.pass()["a"], record.Held, record.HoldRoot)))
		fl.expect(fl.pass()["a"], record.Blocked)
	})
	t.Run("but not a server beside the old ones", func(t *testing.T) {
		fl := newFleet(t, append(small("a"), f.New(inventory.Server, "a-scaled", f.Tagged("a"), later))...)
		fl.declare("a", f.ByTags("a"))
		fl.remove("a")
		fl.expect(fl.pass()["a"], record.Deleting)
	})
	t.Run("anything, where there is no root", func(t *testing.T) {
		fl := newFleet(t, f.New(inventory.SecurityGroup, "group", f.Tagged("a"), later))
		fl.declare("a", f.ByTags("a"))
		fl.remove("a")
		fl.pass()
		fl.expect(fl.pass()["a"], record.Held, record.HoldRoot)
	})
	t.Run("whatever date in the future the commit has", func(t *testing.T) {
		fl := newFleet(t)
		fl.declare("a", f.ByTags("a"))
		fl.remove("a").Commit.Date = fl.now.Add(48 * time.Hour)
		fl.wait(time.Hour)
		fl.cloud = small("a", f.Created(fl.now.Sub(f.Epoch)))
		fl.expect(fl.pass()["a"], record.Held, record.HoldRoot)
		fl.wait(100 * time.Hour)
		fl.expect(fl.pass()["a"], record.Held, record.HoldRoot)
	})
}

func TestAClusterThatThisFleetLeavesAloneProtectsWhatItShares(t *testing.T) {
	elsewhere := edited(func(c *spec.ClusterSpec) { c.OpenStack.Cloud, c.OnRemove = "gone", spec.OnRemoveRelease })
	removed := func(t *testing.T) *fleet {
		fl := newFleet(t, small("a")...)
		fl.declare("a", f.ByTags("a"))
		fl.remove("a")
		return fl
	}
	t.Run("another fleet declares it", func(t *testing.T) {
		fl := removed(t)
		fl.history.Neighbours = []spec.Declaration{{Cluster: spec.Cluster{Metadata: spec.Metadata{Name: "a"}, Spec: f.ByTags("a")}, Path: "west/a.yaml"}}
		fl.expectActions(fl.expect(fl.pass()["a"], record.Released), nil)
	})
	t.Run("another fleet has removed it under hold", func(t *testing.T) {
		fl := removed(t)
		protected := edited(func(c *spec.ClusterSpec) { c.OnRemove = spec.OnRemoveHold })
		fl.history.NeighboursRemoved = []spec.Declaration{{Cluster: spec.Cluster{Metadata: spec.Metadata{Name: "a"}, Spec: protected}, Path: "west/a.yaml"}}
		fl.approve(tokenOf(fl.expect(fl.pass()["a"], record.Held, record.HoldShared)))
		fl.expectActions(fl.expect(fl.pass()["a"], record.Deleting), allOf("a", nil))
	})
	t.Run("a namesake's cloud cannot be reached", func(t *testing.T) {
		fl := removed(t)
		fl.history.Neighbours = []spec.Declaration{{Cluster: spec.Cluster{Metadata: spec.Metadata{Name: "a"}, Spec: elsewhere}, Path: "west/a.yaml"}}
		fl.approve(tokenOf(fl.expect(fl.pass()["a"], record.Held, record.HoldShared)))
		fl.expectActions(fl.expect(fl.pass()["a"], record.Deleting), allOf("a", nil))
	})
	t.Run("a released namesake was seen in another project", func(t *testing.T) {
		fl := removed(t)
		fl.declare("old", elsewhere)
		last := fl.remove("old").Last
		id := record.Digest("east", "", "old", last.Since)
		fl.ledger.Removals[id] = record.Removal{ID: id, Cluster: "old", State: record.Released, Declaration: last, Placement: record.Placement{Project: "another"}}
		fl.expectActions(fl.expect(fl.pass()["a"], record.Deleting), allOf("a", nil))
	})
}

func TestWhatWasProtectedUnderAnotherNameIsHeld(t *testing.T) {
	for _, policy := range []spec.OnRemove{spec.OnRemoveRelease, spec.OnRemoveHold} {
		fl, original := newFleet(t, small("a")...), f.ByTags("a")
		original.OnRemove = policy
		fl.declare("a", original)
		fl.declare("copy", f.ByTags("a"))
		fl.pass()
		fl.remove("a").Successor = "copy"
		fl.pass()
		fl.remove("copy")
		fl.approve(tokenOf(fl.expect(fl.pass()["copy"], record.Held, record.HoldShared)))
		fl.expect(fl.pass()["copy"], record.Deleting)
	}
}

func TestALiveClusterInTheFileOfAnotherIsASlip(t *testing.T) {
	fl := newFleet(t, append(small("a"), small("b")...)...)
	fl.declare("a", f.ByTags("a"))
	fl.pass()
	fl.declare("b", f.ByTags("b"))
	removal := fl.remove("a")
	removal.Added, removal.Replaced = []string{"b"}, "b"
	fl.expect(fl.pass()["a"], record.Held, record.HoldSlip)
}

func TestAMistypedDeclarationStillProtectsWhatItWasFoundAs(t *testing.T) {
	for passes := range 3 {
		fl := newFleet(t, small("a")...)
		fl.declare("a", f.ByTags("a"))
		fl.declare("copy", f.ByTags("a"))
		fl.pass()
		fl.declare("a", f.ByTags("typo"))
		for range passes {
			fl.pass()
		}
		fl.remove("copy")
		fl.expect(fl.pass()["copy"], record.Released)
	}
}

func TestAClusterThatCameUnderAStaleDeclarationIsHeld(t *testing.T) {
	const day = 24 * time.Hour
	for name, c := range map[string]struct {
		idle   time.Duration
		edited bool
		holds  []record.HoldKind
	}{
		"after weeks":         {20 * day, false, []record.HoldKind{record.HoldRoot}},
		"after days":          {3 * day, false, nil},
		"with an edit, later": {20 * day, true, nil},
	} {
		t.Run(name, func(t *testing.T) {
			fl := newFleet(t)
			fl.declare("a", f.ByTags("a"))
			fl.pass()
			fl.wait(c.idle)
			fl.pass()
			fl.cloud = small("a", f.Created(fl.now.Sub(f.Epoch)))
			fl.pass()
			if c.edited {
				edited := f.ByTags("a")
				edited.OpenStack.Volumes = spec.Delete
				fl.declare("a", edited)
			}
			fl.pass()

			fl.remove("a")
			fl.expect(fl.pass()["a"], map[bool]record.State{true: record.Deleting, false: record.Held}[c.holds == nil], c.holds...)
		})
	}
}
