package openstack_test

import (
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/sim/fault"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/inventory/openstack"
)

func TestNoWriteIsRepeatedOnceItsCheckFails(t *testing.T) {
	t.Parallel()
	reverted := errors.New("the removal was reverted")
	onFakeClock(t, cloud.Options{}, func(w *world, sim *cloud.Cloud) {
		w.stage.Kops("prod.example", stage.Small)
		all := w.list().All()
		// After a 401 it is gophercloud that repeats the request, with a new token.
		for _, status := range []int{http.StatusServiceUnavailable, http.StatusTooManyRequests, http.StatusUnauthorized} {
			var writes atomic.Int32
			w.options.Transport = fault.Transport(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
				if fault.Write(r) {
					writes.Add(1)
					out.WriteHeader(status)
					return
				}
				sim.ServeHTTP(out, r)
			}))
			w.reconnect()
			for _, r := range all {
				if r.Kind != inventory.Server && r.Kind != inventory.Network && r.Kind != inventory.LoadBalancer || r.Foreign {
					continue
				}
				writes.Store(0)
				done, err := w.project.Do(w.Context(), inventory.Operation{Verb: inventory.Delete, Target: r, Check: func(context.Context) error {
					if writes.Load() > 0 {
						return reverted
					}
					return nil
				}})
				if done || !errors.Is(err, reverted) || writes.Load() != 1 {
					t.Errorf("%s after %d: %t, %v, with %d writes", w.show(r), status, done, err, writes.Load())
				}
			}
		}
	})
}

func TestNowIsTheCloudsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim := cloud.New(cloud.Options{})
		file := writeFile(t, filepath.Join(t.TempDir(), "clouds.yaml"), cloudsYAML(t, credentials(sim, sim.AddProject("p"))))
		theirs := time.Date(2031, 2, 3, 4, 5, 6, 0, time.UTC)
		for date, want := range map[string]time.Time{theirs.Format(http.TimeFormat): theirs.Add(time.Minute), "": {}} {
			dated := fault.Transport(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
				out.Header().Set("Date", date)
				sim.ServeHTTP(out, r)
			}))
			project := must(openstack.NewConnector(openstack.Options{CloudsFile: file, Transport: dated}).Connect(t.Context(), "test", ""))(t)
			time.Sleep(time.Minute)
			if now := project.Now(); !now.Equal(want) {
				t.Errorf("a minute after the date %q, it is %s", date, now)
			}
		}
	})
}
