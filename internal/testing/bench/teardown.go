package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

const teardownCloud = "teardown"

// doomed is staged clusters that are about to go.
type doomed struct {
	project  *stage.Project
	clusters []*stage.Cluster
}

// stageAll makes n clusters side by side.
func (r *rig) stageAll(project *stage.Project, n int, build func(p *stage.Project, name string) *stage.Cluster) doomed {
	d := doomed{project, make([]*stage.Cluster, n)}
	steps := make([]func(), n)
	for i := range steps {
		name := r.name()
		steps[i] = func() { d.clusters[i] = build(project, name) }
	}
	stage.Together(steps...)
	r.check(project.Err())
	return d
}

// byUnmoor times the apply that follows the clusters' removal from Git. An earlier pass has seen them declared.
func (r *rig) byUnmoor(d doomed) sample {
	// Removing a fleet's last cluster is held.
	all := []*declared{r.declare("stays", spec.ClusterSpec{OpenStack: &spec.OpenStack{Cloud: teardownCloud, Provisioner: spec.Kops}}, 0)}
	for _, c := range d.clusters {
		all = append(all, r.declareStaged(c, teardownCloud, 0))
	}
	r.host(all, 0)
	r.unmoor("apply")
	r.remove("main", all[1:]...)
	defer r.expectGone(d)
	return r.deletes(len(d.clusters))
}

func (r *rig) byBaseline(d doomed, flags ...string) sample {
	byOwner := map[string]map[inventory.Kind][]string{}
	var told []map[inventory.Kind][]string
	for _, c := range d.clusters {
		byOwner[c.Name] = map[inventory.Kind][]string{}
		if c.Root.ID != "" {
			told = append(told, map[inventory.Kind][]string{c.Root.Kind: {c.Root.ID}})
		} else {
			told = append(told, byOwner[c.Name])
		}
	}
	for _, thing := range d.project.Record() {
		if ids := byOwner[thing.Owners[0]]; !thing.Part || thing.Kind == inventory.RouterInterface {
			ids[thing.Kind] = append(ids[thing.Kind], thing.ID)
		}
	}
	input, err := json.Marshal(told)
	r.check(err)
	defer r.expectGone(d)
	s, _ := r.measure(context.Background(), func(cmd *exec.Cmd) { cmd.Stdin = bytes.NewReader(input) },
		append([]string{r.baseline, "-cloud", teardownCloud}, flags...)...)
	return s
}

func (r *rig) expectGone(d doomed) {
	left := d.project.Snapshot()
	r.check(d.project.Err())
	for _, thing := range d.project.Record() {
		if _, live := left[thing.Ref]; live {
			r.Fatalf("the teardown left %s %s (%s)", thing.Kind, thing.Name, thing.ID)
		}
	}
}

// race stages the same input afresh for each run, and lets the two take turns.
func (r *rig) race(prepare func() doomed, flags ...string) (ours, theirs samples) {
	for range r.runs {
		theirs = append(theirs, r.byBaseline(prepare(), flags...))
		ours = append(ours, r.byUnmoor(prepare()))
		log.Printf("baseline %v, unmoor %v", theirs[len(theirs)-1].wall, ours[len(ours)-1].wall)
	}
	return ours, theirs
}

func (r *rig) onLab(n int, build func(p *stage.Project, name string) *stage.Cluster) func() doomed {
	return func() doomed { return r.stageAll(r.labProject(teardownCloud), n, build) }
}

func (r *rig) againstBaseline(input string, prepare func() doomed, targets ...target) {
	ours, theirs := r.race(prepare)
	baseline := r.table.add("Baseline", input, theirs)
	r.table.add("`apply`", input, ours, append([]target{atMost(1.05, "the baseline", baseline.wall)}, targets...)...)
}

func labReference(r *rig, _ int) {
	r.againstBaseline("Lab: the reference cluster", r.onLab(1, (*stage.Project).Reference), asksAtMost(130), noneRefused)
}

func labFive(r *rig, _ int) {
	r.againstBaseline("Lab: five clusters, each of 2 servers and 2 load balancers", r.onLab(5, func(p *stage.Project, name string) *stage.Cluster {
		c := p.Kops(name, stage.Small)
		c.Service(stage.Service{Name: "web", Cluster: name})
		return c
	}))
}

func labSlowBalancers(r *rig, _ int) {
	delay := filepath.Join(r.openStack().Dir, "lb-delay")
	hasten := func() { _ = os.Remove(delay) }
	r.Cleanup(hasten)
	r.againstBaseline("Lab: the reference cluster, with `lb-delay` at 20", func() doomed {
		hasten()
		d := r.onLab(1, (*stage.Project).Reference)()
		r.check(os.WriteFile(delay, []byte("20\n"), 0o644))
		return d
	})
}

func labMagnum(r *rig, _ int) {
	const input = "Lab: a Magnum cluster of 2 servers"
	ours, theirs := r.race(r.onLab(1, func(p *stage.Project, name string) *stage.Cluster { return p.Magnum(name, stage.Layout{}) }))
	own := r.table.add("Magnum's own delete", input, theirs)
	r.table.add("`apply`", input, ours, atMost(1, "Magnum's own", own.wall))
}

// labKops gives kops and unmoor each a cluster that kops made. What kops leaves does not count against it.
func labKops(r *rig, _ int) {
	const input = "Lab: a cluster that kops made, with a load balancer and a bastion"
	program, err := lab.Maker("kops")
	r.check(err)
	var ours, theirs samples
	for range r.runs {
		for _, byKops := range []bool{true, false} {
			project, name := r.labProject(teardownCloud), r.name()
			kops := func(flags ...string) sample {
				s, _ := r.measure(context.Background(), func(cmd *exec.Cmd) { cmd.Env = append(cmd.Env, r.account.Environment()...) },
					append([]string{program, "-name", name, "-private", "-bastion"}, flags...)...)
				return s
			}
			project.As(name).Observe(func() { kops() })
			if byKops {
				theirs = append(theirs, kops("-delete"))
			} else {
				ours = append(ours, r.byUnmoor(doomed{project, []*stage.Cluster{{Name: name, Declared: spec.OpenStack{Provisioner: spec.Kops}}}}))
			}
		}
	}
	own := r.table.add("`kops delete cluster`", input, theirs)
	r.table.add("`apply`", input, ours, fasterBy(3, "kops", own.wall), noneRefused)
}

func (r *rig) onSimulator(n int) func() doomed {
	return func() doomed {
		sim := r.simulate()
		d := r.stageAll(sim.project(teardownCloud), n, (*stage.Project).Reference)
		sim.open(cloud.Realistic)
		return d
	}
}

// oneCluster takes the critical path from the baseline, when that polls without a pause.
func oneCluster(r *rig, _ int) {
	const input = "The reference cluster"
	ours, theirs := r.race(r.onSimulator(1), "-poll", "0")
	path := r.table.add("Critical path", input, theirs)
	r.table.add("`apply`", input, ours, atMost(1.1, "the critical path", path.wall), asksAtMost(130), noneRefused)
}

func manyClusters(r *rig, n int) {
	const callsPerService = 16
	all := r.repeat(func(int) sample { return r.byUnmoor(r.onSimulator(n)()) })
	floor := time.Duration(all.median().busiest) * cloud.Realistic.Write / callsPerService
	r.table.add("`apply`", count(n, "reference cluster")+" at once", all,
		at(n, 100, atMost(1.1, fmt.Sprintf("the %.1f s that the limits allow", floor.Seconds()), floor), noneRefused)...)
}
