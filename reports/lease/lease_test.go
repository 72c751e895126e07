package lease_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/reconcile/execute"
	"unmoor.dev/unmoor/reports/lease"
)

const project = "https://cloud.example project 1"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, o git.Options) *git.Repo {
	t.Helper()
	o.CacheDir = t.TempDir()
	repo, err := git.Open(t.Context(), o)
	check(t, err)
	t.Cleanup(repo.Close)
	return repo
}

func leases(t *testing.T, url string, term time.Duration) *lease.Leases {
	t.Helper()
	l := lease.New(open(t, git.Options{URL: url}))
	l.Term = term
	return l
}

func acquire(t *testing.T, l *lease.Leases, identity string) execute.Lease {
	t.Helper()
	held, err := l.Acquire(t.Context(), identity)
	check(t, err)
	t.Cleanup(func() { _ = held.Release(context.Background()) })
	return held
}

func refused(t *testing.T, l *lease.Leases) {
	t.Helper()
	if _, err := l.Acquire(t.Context(), project); !errors.Is(err, execute.ErrLeaseTaken) {
		t.Fatalf("got %v, want ErrLeaseTaken", err)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting until " + what)
		}
	}
}

// plant writes the lease of a holder on another machine, whose clock is off by skew.
func plant(t *testing.T, repo *git.Repo, term, skew time.Duration) {
	t.Helper()
	base, err := repo.Fetch(t.Context(), lease.Ref(project))
	check(t, err)
	record := fmt.Appendf(nil, `{"host": "elsewhere", "term": %q, "renewed": %q}`, term, time.Now().Add(skew).Format(time.RFC3339Nano))
	_, err = repo.Push(t.Context(), lease.Ref(project), base, git.Change{Orphan: true, Write: map[string][]byte{"lease.json": record}})
	check(t, err)
}

func TestOneOfEightGetsTheLease(t *testing.T) {
	t.Parallel()
	remote := gittest.NewBare(t)
	for _, url := range []string{remote.Dir, remote.Serve("").URL} {
		for range 2 { // first the ref is absent, then released
			winners := make(chan execute.Lease, 8)
			var racers sync.WaitGroup
			for range 8 {
				l := leases(t, url, lease.DefaultTerm)
				racers.Go(func() {
					if held, err := l.Acquire(t.Context(), url); err == nil {
						winners <- held
					} else if !errors.Is(err, execute.ErrLeaseTaken) {
						t.Error(err)
					}
				})
			}
			racers.Wait()
			if len(winners) != 1 {
				t.Fatalf("%s: %d got the lease", url, len(winners))
			}
			held := <-winners
			check(t, errors.Join(held.Held(), held.Release(t.Context())))
			if held.Held() == nil {
				t.Error("the lease is held after its release")
			}
		}
		if commits := remote.Git("rev-list", "--count", lease.Ref(url)); commits != "1" {
			t.Errorf("the lease has %s commits", commits)
		}
	}
}

func TestALeaseRenewsItselfThroughLostRepliesUntilItIsTaken(t *testing.T) {
	t.Parallel()
	remote := gittest.NewBare(t)
	server := remote.Serve("")
	ctx, cancel := context.WithCancel(t.Context())
	held, err := leases(t, server.URL, 5*time.Second).Acquire(ctx, project)
	check(t, err)
	cancel()
	server.Inject(gittest.Times(1, gittest.IsPush, gittest.LoseReply))
	repo := open(t, git.Options{URL: remote.Dir})
	seen := map[string]bool{}
	eventually(t, "it is renewed twice", func() bool {
		now, err := repo.Fetch(t.Context(), lease.Ref(project))
		check(t, err)
		seen[now.Hash()] = true
		return len(seen) > 2
	})
	check(t, held.Held())
	refused(t, leases(t, remote.Dir, time.Millisecond))
	acquire(t, leases(t, remote.Dir, lease.DefaultTerm), "another project")

	plant(t, repo, time.Minute, 0)
	eventually(t, "the loss is noticed", func() bool { return held.Held() != nil })
	check(t, held.Release(t.Context()))
	refused(t, leases(t, remote.Dir, lease.DefaultTerm))
}

func TestAHolderThatIsCutOffStopsBeforeAnotherStarts(t *testing.T) {
	t.Parallel()
	remote := gittest.NewBare(t)
	server := remote.Serve("")
	held := acquire(t, leases(t, server.URL, 2*time.Second), project)
	server.Inject(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() })

	rival := leases(t, remote.Dir, time.Millisecond) // the holder's term counts
	eventually(t, "the lease lapses", func() bool {
		next, err := rival.Acquire(t.Context(), project)
		if err != nil {
			return false
		}
		if held.Held() == nil {
			t.Error("two runs hold the lease")
		}
		return next.Release(t.Context()) == nil
	})
	server.Inject(nil)
}

func TestClocksDecideNothing(t *testing.T) {
	t.Parallel()
	for _, skew := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		remote := gittest.NewBare(t)
		server := remote.Serve("")
		repo := open(t, git.Options{URL: remote.Dir})
		const term = 300 * time.Millisecond
		// This holder is alive: it renews between any two looks.
		server.Inject(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
			if !gittest.IsPush(r) {
				plant(t, repo, term, skew)
			}
			git.ServeHTTP(w, r)
		})
		refused(t, leases(t, server.URL, lease.DefaultTerm))

		start := time.Now()
		acquire(t, leases(t, remote.Dir, lease.DefaultTerm), project)
		if waited := time.Since(start); waited < term {
			t.Errorf("the lease was taken over after %v", waited)
		}
	}
}

func TestARejectedPushIsNoLease(t *testing.T) {
	t.Parallel()
	remote := gittest.NewBare(t)
	remote.Hook("pre-receive", "echo read-only; exit 1")
	_, err := leases(t, remote.Serve("").URL, lease.DefaultTerm).Acquire(t.Context(), project)
	if !errors.Is(err, git.ErrRejected) || !strings.Contains(err.Error(), "read-only") {
		t.Errorf("got %v, want the rejection", err)
	}
}

func TestAKilledHolderOnThisMachineIsSucceededAtOnce(t *testing.T) {
	t.Parallel()
	const variable = "LEASE_TEST_HOLD"
	if url := os.Getenv(variable); url != "" {
		repo, err := git.Open(t.Context(), git.Options{URL: url})
		check(t, err)
		acquire(t, lease.New(repo), project)
		fmt.Println("held")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	remote := gittest.NewBare(t)
	holder := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	holder.Env = append(os.Environ(), variable+"="+remote.Dir)
	_, err := holder.StdinPipe()
	check(t, err)
	out, err := holder.StdoutPipe()
	check(t, errors.Join(err, holder.Start()))
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "held\n" {
		t.Fatalf("the holder said %q", line)
	}
	successor := leases(t, remote.Dir, lease.DefaultTerm)
	refused(t, successor)
	check(t, holder.Process.Kill())
	_ = holder.Wait()
	check(t, acquire(t, successor, project).Held())
}

func TestALeaseHeldForAMinuteTakesAtMostSixPushes(t *testing.T) {
	remote := gittest.NewBare(t)
	synctest.Test(t, func(t *testing.T) {
		held := acquire(t, leases(t, remote.Dir, lease.DefaultTerm), project)
		time.Sleep(time.Minute - time.Second)
		check(t, held.Held())
		check(t, held.Release(t.Context()))
	})
	var last struct{ Renewal int }
	check(t, json.Unmarshal([]byte(remote.Git("show", lease.Ref(project)+":lease.json")), &last))
	if last.Renewal < 3 || last.Renewal > 6 {
		t.Errorf("%d pushes, with the taking and the release", last.Renewal)
	}
}
