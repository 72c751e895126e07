//go:build lab

package lease_test

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/reconcile/execute"
	"unmoor.dev/unmoor/reports/lease"
)

func TestGiteaKeepsALeaseOutsideItsBranches(t *testing.T) {
	remote, err := lab.NewRepository(t.Context(), "lease")
	check(t, err)

	for range 2 {
		var (
			racers sync.WaitGroup
			winner atomic.Pointer[execute.Lease]
		)
		for range 8 {
			l := lease.New(open(t, git.Options{URL: remote.URL, Token: remote.Token}))
			racers.Go(func() {
				held, err := l.Acquire(t.Context(), project)
				if err == nil && winner.Swap(&held) != nil {
					t.Error("two runs hold the lease")
				} else if err != nil && !errors.Is(err, execute.ErrLeaseTaken) {
					t.Error(err)
				}
			})
		}
		racers.Wait()
		if winner.Load() == nil {
			t.Fatal("nobody got the lease")
		}
		check(t, (*winner.Load()).Release(t.Context()))
	}
}
