package main

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/spec"
)

// shape describes a fleet.
type shape struct {
	clusters, projects, commits int
	// workers is the mean. With 30, a listing shows 100 resources for each cluster.
	workers int
	// depth is how many folders lie between clusters and a file.
	depth int
}

// fleet is a staged shape.
type fleet struct {
	*rig
	input string
	// clusters is those that are still declared.
	clusters []*declared
}

func (r *rig) stageFleet(s shape) *fleet {
	sim := r.simulate()
	projects := make([]*stage.Project, s.projects)
	for i := range projects {
		projects[i] = sim.project(fmt.Sprint("project-", i))
	}
	f := &fleet{rig: r, clusters: make([]*declared, s.clusters)}
	var staging errgroup.Group
	staging.SetLimit(4)
	spread := 0
	for i := range f.clusters {
		// Pairs differ from the mean by the same amount, so the total is exact.
		if spread = -spread; i%2 == 0 {
			spread = r.random.IntN(s.workers/2 + 1)
		}
		name, project, layout := r.name(), projects[i%s.projects], stage.Layout{ControlPlane: 3, Workers: s.workers + spread, API: true}
		losesNode := i >= s.clusters-r.runs
		d := r.declare(name, spec.ClusterSpec{OpenStack: &spec.OpenStack{Cloud: fmt.Sprint("project-", i%s.projects), Provisioner: spec.Kops}}, s.depth)
		f.clusters[i] = d
		staging.Go(func() error {
			c := project.Kops(name, layout)
			for n := range 3 {
				c.Service(stage.Service{Name: fmt.Sprint("web-", n), Cluster: name, Editable: losesNode})
			}
			for n, server := range c.Workers[:2] {
				c.Claim(fmt.Sprint("data-", n), server)
				d.Spec.Nodes = append(d.Spec.Nodes, spec.Node{Name: server.Name})
			}
			return project.Err()
		})
	}
	r.check(staging.Wait())
	sim.open(latencies)
	r.host(f.clusters, s.commits)
	const besideWorkers = 40
	f.input = fmt.Sprintf("%s, %s, %s, %s", count(s.clusters, "cluster"), count(s.projects, "project"),
		count(s.clusters*(besideWorkers+2*s.workers), "resource"), count(max(s.commits, s.clusters+1), "commit"))
	if s.depth > 0 {
		f.input += fmt.Sprintf(", %d folders deep", s.depth)
	}
	return f
}

// take returns a cluster, for it to be removed.
func (f *fleet) take() *declared {
	if len(f.clusters) < 2 {
		f.Fatalf("the fleet has too few clusters for %d runs", f.runs)
	}
	d := f.clusters[0]
	f.clusters = f.clusters[1:]
	return d
}

func (f *fleet) timeFirstPass() {
	f.table.add("`apply`, the first ever", f.input, f.repeat(func(int) sample {
		f.remote.Git("update-ref", "-d", "refs/heads/"+reportsBranch)
		f.forgetCache()
		return f.deletes(0)
	}))
}

func (f *fleet) timeNoNews(targets ...target) {
	before := f.reportsTip()
	f.table.add("`apply`, no news", f.input, f.repeat(func(int) sample { return f.deletes(0) }), targets...)
	if f.reportsTip() != before {
		f.Fatalf("a pass with no news made a commit")
	}
}

// lookout calls found once a text has been written to it.
type lookout struct {
	text  string
	found func()
	seen  strings.Builder
}

func (l *lookout) Write(p []byte) (int, error) {
	if l.seen.Write(p); strings.Contains(l.seen.String(), l.text) {
		l.found()
	}
	return len(p), nil
}

func (f *fleet) timeServe() {
	f.table.add("`serve`, start to the end of a pass", f.input, f.repeat(func(int) sample {
		ctx, stop := context.WithTimeout(context.Background(), 10*time.Minute)
		defer stop()
		s, _ := f.measure(ctx, func(cmd *exec.Cmd) {
			cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
			cmd.Stderr = io.MultiWriter(cmd.Stderr, &lookout{text: "the pass is over", found: stop})
		}, f.binary, "serve")
		return s
	}))
}

// timePlans removes a cluster, first on a branch, and leaves it for the next apply.
func (f *fleet) timePlans(warm ...target) {
	f.remove("proposal", f.take())
	f.table.add("`plan --head`", f.input, f.repeat(func(int) sample { return f.plans("--head", "proposal") }))
	f.push("main")
	f.table.add("`plan`, cold", f.input, f.repeat(func(int) sample {
		f.forgetCache()
		return f.plans()
	}))
	f.table.add("`plan`, warm", f.input, f.repeat(func(int) sample { return f.plans() }), warm...)
}

// timeRemovals follows timePlans.
func (f *fleet) timeRemovals(targets ...target) {
	f.table.add("`apply`, one cluster goes", f.input, f.repeat(func(run int) sample {
		if run > 0 {
			f.remove("main", f.take())
		}
		return f.deletes(1)
	}), targets...)
	f.table.add("`apply`, one node goes", f.input, f.repeat(func(run int) sample {
		d := f.clusters[len(f.clusters)-1-run]
		d.Spec.Nodes = d.Spec.Nodes[1:]
		f.checkout.Commit("Remove a node", f.files(d))
		f.push("main")
		return f.deletes(1)
	}))
}

// firstDeleteAlone times the first delete of such a cluster where it is all but alone. Removing a fleet's last is held.
func (b *bench) firstDeleteAlone() time.Duration {
	r := b.newRig()
	defer r.close()
	f := r.stageFleet(shape{clusters: r.runs + 1, projects: 1, workers: 30})
	f.deletes(0)
	return f.repeat(func(int) sample {
		f.remove("main", f.take())
		return f.deletes(1)
	}).median().firstDelete
}

func warmPlanTargets(clusters int) []target {
	return at(clusters, 1000, under(2*time.Second), fitsIn(250))
}

func sourcedFleet(r *rig, n int) {
	r.fromSource = true
	f := r.stageFleet(shape{clusters: n, projects: n / 20, commits: 10 * n, workers: 30})
	f.input += ", from a source"
	f.deletes(0)
	f.timePlans(warmPlanTargets(n)...)
}

func largeFleet(r *rig, n int) {
	alone := r.firstDeleteAlone()
	f := r.stageFleet(shape{clusters: n, projects: n / 20, commits: 10 * n, workers: 30})
	f.timeFirstPass()
	f.timeNoNews()
	f.timeServe()
	f.timePlans(warmPlanTargets(n)...)
	f.timeRemovals(beginsWithin(1.2, "a fleet of one", alone))
}

func quietFleet(r *rig, n int) {
	f := r.stageFleet(shape{clusters: n, projects: n / 5, commits: 10 * n, workers: 6})
	f.deletes(0)
	f.timeNoNews(at(n, 50, under(time.Second))...)
}

func (r *rig) planOn(s shape) {
	f := r.stageFleet(s)
	f.deletes(0)
	f.timePlans()
}

func oneProject(r *rig, n int) { r.planOn(shape{clusters: n, projects: 1, workers: 6}) }

func smallProjects(r *rig, n int) { r.planOn(shape{clusters: n, projects: n, workers: 3, depth: 8}) }

func longHistory(r *rig, n int) { r.planOn(shape{clusters: 20, projects: 1, commits: n, workers: 3}) }
