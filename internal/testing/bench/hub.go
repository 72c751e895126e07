package main

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"unmoor.dev/unmoor/internal/testing/sim/hub"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/spec"
)

// busyHub spreads n works over ten clusters, of which one goes in each run.
func busyHub(r *rig, n int) {
	const clusters = 10
	sim := hub.New(hub.Options{})
	var mu sync.Mutex
	var asked []request
	// The played controllers use no socket, and so are not counted.
	r.check(sim.Start(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			reply := &statusWriter{w, http.StatusOK}
			next.ServeHTTP(reply, req)
			mu.Lock()
			defer mu.Unlock()
			asked = append(asked, request{time.Now(), "hub", req.Method, req.URL.Path, reply.status})
		})
	}))
	r.requests = func() (since []request) {
		mu.Lock()
		defer mu.Unlock()
		since, asked = asked, nil
		return since
	}
	r.Cleanup(sim.Close)
	r.provide("KUBECONFIG", sim.Kubeconfig("hub"))
	staging, err := hubstage.New(sim.Config())
	r.check(err)
	r.Cleanup(func() { _ = staging.Close() })

	f := &fleet{rig: r, input: fmt.Sprintf("A hub with %s in %d clusters", count(n, "work"), clusters)}
	staged := map[string]hubstage.Cluster{}
	for range clusters {
		c := hubstage.Cluster{Name: fmt.Sprintf("c%08x", r.random.Uint32()), Cleanup: hubstage.CleanupOff}
		for i := range n / clusters {
			c.Works = append(c.Works, hubstage.Work{Name: fmt.Sprint("app-", i)})
		}
		r.check(staging.AddCluster(context.Background(), c))
		staged[c.Name] = c
		f.clusters = append(f.clusters, r.declare(c.Name, spec.ClusterSpec{Hub: &spec.Hub{ManagedCluster: c.Name}}, 0))
	}
	r.host(f.clusters, 0)
	f.deletes(0)
	f.timeNoNews()
	r.table.add("`apply`, one cluster goes", f.input, r.repeat(func(int) sample {
		d := f.take()
		_, err := staging.PlayOCM(staged[d.Metadata.Name])
		r.check(err)
		r.remove("main", d)
		return r.deletes(1)
	}))
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}
