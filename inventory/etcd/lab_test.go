//go:build lab

package etcd_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"unmoor.dev/unmoor/internal/testing/stage/etcdstage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/inventory/etcd"
	"unmoor.dev/unmoor/reconcile/live"
)

var _ live.System = (*etcd.Cluster)(nil)

func memberAt(n int) etcdstage.Member {
	return etcdstage.Member{Name: fmt.Sprint("m", n), Address: fmt.Sprint("127.0.7.", n)}
}

func start(t *testing.T, size int) *etcdstage.Cluster {
	t.Helper()
	var members []etcdstage.Member
	for n := range size {
		members = append(members, memberAt(n+1))
	}
	staged, err := etcdstage.Start(t.Context(), t.TempDir(), members...)
	must(t, err)
	t.Cleanup(staged.Close)
	return staged
}

func connect(t *testing.T, options etcd.Options, endpoints ...string) *etcd.Cluster {
	t.Helper()
	c, err := etcd.Connect(t.Context(), endpoints, options)
	must(t, err)
	t.Cleanup(func() { must(t, c.Close()) })
	return c
}

// members are by peer address.
func members(t *testing.T, c *etcd.Cluster) map[string]*inventory.Resource {
	t.Helper()
	listing := c.List(t.Context())
	must(t, listing.Unknown[inventory.EtcdMember])
	found := map[string]*inventory.Resource{}
	for _, r := range listing.Resources {
		found[r.Addresses[0].IP.String()] = r
	}
	return found
}

func remove(ctx context.Context, c *etcd.Cluster, target, successor *inventory.Resource) error {
	done, err := c.Do(ctx, inventory.Operation{Verb: inventory.Delete, Target: target, Other: successor})
	if done != (err == nil) {
		return errors.New("done and the error disagree")
	}
	return err
}

func leaderAndFollowers(t *testing.T, staged *etcdstage.Cluster) (*etcdstage.Member, []*etcdstage.Member) {
	t.Helper()
	leader, err := staged.Leader(t.Context())
	must(t, err)
	return leader, slices.DeleteFunc(slices.Clone(staged.Members), func(m *etcdstage.Member) bool { return m == leader })
}

func TestTheLeaderHandsOverAndLeavesThoughItIsTheOnlyDeclaredEndpoint(t *testing.T) {
	t.Parallel()
	staged := start(t, 3)
	leader, followers := leaderAndFollowers(t, staged)
	c := connect(t, etcd.Options{}, leader.ClientURL)
	before := members(t, c)
	leaving, successor := before[leader.Address], before[followers[1].Address]
	want := &inventory.EtcdDetail{PeerHosts: []string{leader.Address}, Leader: true, Started: true, Healthy: true}
	if diff := cmp.Diff(want, leaving.Etcd); diff != "" || leaving.Name != leader.Name {
		t.Fatalf("%s: %s", leaving.Name, diff)
	}

	must(t, remove(t.Context(), c, leaving, successor))
	must(t, remove(t.Context(), c, leaving, successor))

	after := members(t, c)
	if len(after) != 2 || after[leader.Address] != nil || !after[followers[1].Address].Etcd.Leader {
		t.Errorf("members: %v", after)
	}
	left, err := c.Poll(t.Context(), []*inventory.Resource{leaving, successor})
	if err != nil || len(left) != 1 || left[0].Ref != successor.Ref {
		t.Errorf("Poll = %v, %v", left, err)
	}
}

func TestWithOneOfThreeDownOnlyTheDeadOneMayGo(t *testing.T) {
	t.Parallel()
	staged := start(t, 3)
	leader, followers := leaderAndFollowers(t, staged)
	followers[0].Kill()
	c := connect(t, etcd.Options{}, staged.Endpoints()...)
	found := members(t, c)
	dead := found[followers[0].Address]
	if dead.Etcd.Healthy || !dead.Etcd.Started || !found[followers[1].Address].Etcd.Healthy {
		t.Fatalf("dead: %+v", dead.Etcd)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
	defer cancel()
	if err := remove(ctx, c, found[leader.Address], nil); !errors.Is(err, inventory.ErrInUse) {
		t.Fatalf("removing a live member: %v", err)
	}
	if !members(t, c)[leader.Address].Etcd.Leader {
		t.Error("a refused removal moved leadership")
	}
	must(t, remove(t.Context(), c, dead, nil))
	names, err := staged.Names(t.Context())
	if err != nil || len(names) != 2 || slices.Contains(names, dead.Name) {
		t.Errorf("members: %v, %v", names, err)
	}
}

func TestLearnersAndUnstartedMembersAreListedAndRemoved(t *testing.T) {
	t.Parallel()
	staged := start(t, 2)
	must(t, staged.AddLearner(t.Context(), memberAt(3)))
	must(t, staged.AddUnstarted(t.Context(), memberAt(10)))
	c := connect(t, etcd.Options{}, staged.Members[2].ClientURL, staged.Members[0].ClientURL)
	found := members(t, c)
	learner, unstarted := found["127.0.7.3"], found["127.0.7.10"]
	want := []*inventory.EtcdDetail{
		{PeerHosts: []string{"127.0.7.3"}, Learner: true, Started: true, Healthy: true},
		{PeerHosts: []string{"127.0.7.10"}},
	}
	if diff := cmp.Diff(want, []*inventory.EtcdDetail{learner.Etcd, unstarted.Etcd}); diff != "" {
		t.Fatal(diff)
	}
	must(t, remove(t.Context(), c, learner, nil))
	must(t, remove(t.Context(), c, unstarted, nil))
	if left := members(t, c); len(left) != 2 || left["127.0.7.1"] == nil || left["127.0.7.2"] == nil {
		t.Errorf("members: %v", left)
	}
}

func TestOneMemberClusters(t *testing.T) {
	t.Parallel()
	one, other := start(t, 1).Endpoints()[0], start(t, 1).Endpoints()[0]

	t.Run("a hung endpoint is not waited for", func(t *testing.T) {
		c := connect(t, etcd.Options{ProbeTimeout: time.Hour}, silentEndpoint(t), one)
		if found := members(t, c); !found["127.0.7.1"].Etcd.Healthy {
			t.Errorf("members: %v", found)
		}
	})
	t.Run("the last member stays", func(t *testing.T) {
		c := connect(t, etcd.Options{}, one)
		if err := remove(t.Context(), c, members(t, c)["127.0.7.1"], nil); !errors.Is(err, inventory.ErrInUse) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("two clusters are told apart", func(t *testing.T) {
		if a, b := connect(t, etcd.Options{}, one).Identity(), connect(t, etcd.Options{}, other).Identity(); a == b || !strings.HasPrefix(a, "etcd/") {
			t.Errorf("identities %s and %s", a, b)
		}
		c, err := etcd.Connect(t.Context(), []string{one, other}, etcd.Options{})
		if err == nil { // the second was slow to answer
			err = errors.Join(c.List(t.Context()).Unknown[inventory.EtcdMember], c.Close())
		}
		if err == nil || !strings.Contains(err.Error(), "different clusters") {
			t.Errorf("got %v", err)
		}
	})
}
