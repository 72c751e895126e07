package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/spec"
)

// coldRunner times passes with no cache over a long history that is on record.
func coldRunner(r *rig, n int) {
	f := r.stageFleet(shape{clusters: 20, projects: 1, commits: n, workers: 3})
	f.deletes(0)
	pass := func(cold bool) samples {
		return f.repeat(func(run int) sample {
			f.checkout.Commit("Scale an app", gittest.Files{"apps/web.yaml": fmt.Sprint("replicas: ", run, cold)})
			f.push("main")
			if cold {
				f.forgetCache()
			}
			return f.deletes(0)
		})
	}
	warm := f.table.add("`apply`, one commit on, warm", f.input, pass(false))
	f.table.add("`apply`, one commit on, no cache", f.input, pass(true), atMost(2, "warm", warm.wall))
}

// oldRemovals times the first apply ever, in a history that has removed n clusters of which nothing is left.
func oldRemovals(r *rig, n int) {
	sim := r.simulate()
	sim.project(teardownCloud)
	sim.open(latencies)
	declare := func() *declared {
		return r.declare(r.name(), spec.ClusterSpec{OpenStack: &spec.OpenStack{Cloud: teardownCloud, Provisioner: spec.Kops}}, 0)
	}
	steps := r.history([]*declared{declare()}, 0)
	for range n {
		d := declare()
		steps = append(steps, gittest.Step{Subject: "Declare a cluster", Files: r.files(d)}, gittest.Step{Subject: "Remove it", Files: gittest.Files{d.path: gittest.Gone}})
	}
	r.hostHistory(steps)
	(&fleet{rig: r, input: count(n, "old removal")}).timeFirstPass()
}

func firstRead(r *rig, n int) { r.readFirst(n, n*5/3) }

func wideFirstRead(r *rig, n int) { r.readFirst(n, n+1) }

// readFirst times the first plan ever over n files in one folder.
func (r *rig) readFirst(n, commits int) {
	sim := r.simulate()
	sim.project(teardownCloud)
	sim.open(latencies)
	clusters := make([]*declared, n)
	for i := range clusters {
		clusters[i] = r.declare(r.name(), spec.ClusterSpec{OpenStack: &spec.OpenStack{Cloud: teardownCloud, Provisioner: spec.Kops}}, 0)
	}
	r.host(clusters, commits)
	input := count(n, "file") + ", " + count(commits, "commit")
	const baseline = "`git log --first-parent --raw`"
	delete(r.table.smaller, baseline) // its growth is not ours to judge
	log := r.table.add(baseline, input, r.repeat(func(int) sample {
		s, _ := r.measure(context.Background(), nil, "/usr/bin/env", "git", "-C", r.remote.Dir, "log", "--first-parent", "--raw")
		return s
	}))
	var targets []target
	if n >= 3000 { // below that, signing in to the cloud takes longer than reading
		targets = append(targets, atMost(1.5, "`git log`", log.wall))
	}
	r.table.add("`plan --cluster`, the first ever, by path", input, r.repeat(func(int) sample {
		r.forgetCache()
		return r.unmoor("plan", "--repo", r.remote.Dir, "--cluster", clusters[0].Metadata.Name)
	}), targets...)
}

// crowded times teardowns with no cache beside that many megabytes of other files, and 200 refs for each.
func crowded(r *rig, megabytes int) {
	f := r.stageFleet(shape{clusters: r.runs + 2, projects: 1, workers: 3})
	for i := range megabytes {
		image := make([]byte, megabyte)
		for at := range image {
			image[at] = byte(r.random.Uint32())
		}
		f.checkout.Write(gittest.Files{fmt.Sprintf("images/%d.img", i): string(image)})
	}
	tip := f.checkout.Commit("Add images", nil)
	f.push("main")
	var refs strings.Builder
	for i := range 200 * megabytes {
		fmt.Fprintf(&refs, "%s refs/pull/%d/head\n", tip, i)
	}
	r.check(os.WriteFile(filepath.Join(f.remote.Dir, "packed-refs"), []byte(refs.String()), 0o600))
	f.remote.Git("pack-refs", "--all")

	most := 0
	all := f.repeat(func(int) sample {
		f.remove("main", f.take())
		f.forgetCache()
		before := f.server.Sent()
		s := f.deletes(1)
		most = max(most, f.server.Sent()-before)
		return s
	})
	input := fmt.Sprintf("%d MB of other files, %s", megabytes, count(200*megabytes, "ref"))
	f.table.add("`apply`, one cluster goes, no cache", input, all, func(sample) (string, bool) {
		return fmt.Sprintf("10 MB from Git (%.2f MB)", float64(most)/megabyte), most < 10*megabyte
	})
}

// slowGit times teardowns while each answer of Git takes 2 s, and an unrelated commit lands every 5 s.
func slowGit(r *rig, _ int) {
	f := r.stageFleet(shape{clusters: r.runs + 2, projects: 1, workers: 3})
	var mu sync.Mutex
	last := time.Now()
	f.server.Inject(func(w http.ResponseWriter, request *http.Request, git http.Handler) {
		time.Sleep(2 * time.Second)
		mu.Lock()
		if time.Since(last) > 5*time.Second {
			last = time.Now()
			f.checkout.Commit("Scale an app", gittest.Files{"apps/web.yaml": fmt.Sprint("replicas: ", last.Unix())})
			f.push("main")
		}
		mu.Unlock()
		git.ServeHTTP(w, request)
	})
	f.table.add("`apply`, one cluster goes", "Git answers in 2 s, and gets a commit every 5 s", f.repeat(func(int) sample {
		f.remove("main", f.take())
		return f.deletes(1)
	}))
}
