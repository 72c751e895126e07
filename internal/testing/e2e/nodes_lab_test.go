//go:build lab

package e2e

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"unmoor.dev/unmoor/internal/testing/stage/etcdstage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// keepWriting puts new keys until stop is called, which returns those that etcd acknowledged.
func keepWriting(t *testing.T, client *clientv3.Client) (stop func() []string) {
	ctx, cancel := context.WithCancel(t.Context())
	var acknowledged []string
	var writer sync.WaitGroup
	writer.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			key := fmt.Sprintf("write/%08d", i)
			attempt, done := context.WithTimeout(ctx, 2*time.Second)
			if _, err := client.Put(attempt, key, ""); err == nil {
				acknowledged = append(acknowledged, key)
			}
			done()
			time.Sleep(20 * time.Millisecond)
		}
	})
	return func() []string {
		cancel()
		writer.Wait()
		return acknowledged
	}
}

func TestGatewaysLeaveARealEtcdThatTakesWritesThroughout(t *testing.T) {
	w := New(t)
	names := []string{"gw-1", "gw-2", "gw-3", "gw-4", "gw-5"}
	c := w.newEdge("127.0.55", names...)
	c.balance()
	var members []etcdstage.Member
	for _, name := range names {
		members = append(members, etcdstage.Member{Name: name, Address: c.servers[name].Port.Address})
	}
	etcd, err := etcdstage.Start(t.Context(), t.TempDir(), members...)
	w.check(err)
	t.Cleanup(etcd.Close)
	expectMembers := func(want []string) {
		t.Helper()
		if got, err := etcd.Names(t.Context()); err != nil || !slices.Equal(got, want) {
			t.Errorf("etcd's members are %q (%v), want %q", got, err, want)
		}
	}
	c.declared.Spec.Etcd = &spec.Etcd{Endpoints: etcd.Endpoints()}
	c.list(names...)
	before := w.State()

	leader, err := etcd.Leader(t.Context())
	w.check(err)
	others := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == leader.Name })
	leaving, staying := []string{leader.Name, others[0]}, others[1:]
	c.list(staying...)
	stop := keepWriting(t, etcd.Client)
	run := w.Run("apply")
	acknowledged := stop()
	run.Expect(0, record.Declared, "edge").expectNodes("edge", record.Deleted, leaving...)
	c.expectRetired(before, leaving...)
	expectMembers(staying)

	var stored *clientv3.GetResponse
	w.Eventually("etcd answers", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		stored, err = etcd.Client.Get(ctx, "write/", clientv3.WithPrefix(), clientv3.WithKeysOnly())
		return err == nil
	})
	kept := map[string]bool{}
	for _, kv := range stored.Kvs {
		kept[string(kv.Key)] = true
	}
	total := len(acknowledged)
	if lost := slices.DeleteFunc(acknowledged, func(key string) bool { return kept[key] }); len(lost) > 0 || total == 0 {
		t.Errorf("of %d acknowledged writes, these are lost: %q", total, lost)
	}

	writes := len(w.Writes())
	c.list()
	for _, removal := range w.Run("apply").Expect(3, record.Held, "edge").expectNodes("edge", record.Held, staying...) {
		if hold := removal.Holds[0]; hold.Kind != record.HoldMinimum || hold.Token != "" {
			t.Errorf("%s is held by %v, want the minimum and no token", removal.Subject(), hold)
		}
	}

	c.list(staying...)
	w.Run("apply").Expect(0, record.Declared, "edge")
	etcd.Members[slices.Index(names, staying[0])].Kill()
	_, err = etcd.Leader(t.Context())
	w.check(err)
	c.list(staying[:2]...)
	w.Run("apply").heldFor("edge", record.HoldQuorum, staying[2])
	if more := w.Writes()[writes:]; len(more) > 0 {
		t.Errorf("the refused removals asked for %v", more)
	}
	expectMembers(staying)
}
