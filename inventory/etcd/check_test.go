package etcd_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	simetcd "unmoor.dev/unmoor/internal/testing/sim/etcd"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/inventory/etcd"
)

func TestALeaderIsCheckedBeforeItHandsOverAndAgainBeforeItLeaves(t *testing.T) {
	reverted := errors.New("the removal was reverted")
	for passes, want := range [][]string{nil, {"b leads"}, {"b leads", "a left"}} {
		sim, err := simetcd.Start(simetcd.Member{Name: "a", PeerHost: "192.0.2.1"}, simetcd.Member{Name: "b", PeerHost: "192.0.2.2"})
		must(t, err)
		t.Cleanup(sim.Close)
		c, err := etcd.Connect(t.Context(), sim.Endpoints(), etcd.Options{ProbeTimeout: time.Minute})
		must(t, err)
		t.Cleanup(func() { must(t, c.Close()) })
		members := c.List(t.Context()).Resources
		leader := members[slices.IndexFunc(members, func(r *inventory.Resource) bool { return r.Name == "a" })]

		checks := 0
		done, err := c.Do(t.Context(), inventory.Operation{Verb: inventory.Delete, Target: leader, Check: func(context.Context) error {
			checks++
			if checks > passes {
				return reverted
			}
			return nil
		}})
		if done != (passes == 2) || errors.Is(err, reverted) == done || !slices.Equal(sim.Changes(), want) {
			t.Errorf("with %d checks that pass: %t, %v, %v", passes, done, err, sim.Changes())
		}
	}
}
