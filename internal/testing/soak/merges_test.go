package soak

import (
	"cmp"
	"fmt"
	"maps"
	"time"

	"unmoor.dev/unmoor/spec"
)

// mergeEvents come by a side branch, or rearrange the history.
var mergeEvents = []func(*world, *cluster){
	(*world).protectAndRemove, (*world).widenAndRemove, (*world).widenAndRemove, (*world).mistypeAndRemove, (*world).declareAndDrop, (*world).swapParents,
}

// landing is a way to merge a branch.
type landing string

const (
	byMerge  landing = "a merge"
	bySquash landing = "a squash"
	byRebase landing = "a rebase"
)

func (w *world) landing() landing { return pick(w.dice, byMerge, bySquash, byRebase) }

// land brings a side branch's commits onto the watched one.
func (w *world) land(how landing, about string, commits ...files) {
	w.tell("by %s: %s", how, about)
	if how == byRebase {
		for _, changed := range commits {
			w.commit(changed, "a commit of that branch")
		}
		return
	}
	time.Sleep(time.Second)
	all := files{}
	var side []spec.Step
	for i, changed := range commits {
		maps.Copy(all, changed)
		side = append(side, w.branch.step(fmt.Sprint(about, i), changed))
	}
	step := w.branch.step(about, all)
	if how == byMerge {
		step.Merged = [][]spec.Step{side}
	}
	w.check(w.branch.apply(step))
}

// editAndRemove lands a branch that rewrites a cluster's file and then removes it. The generator's own record keeps the cluster as it was.
func (w *world) editAndRemove(c *cluster, how landing, about string, edit func(*spec.ClusterSpec)) {
	declaration := c.declaration()
	edit(&declaration.Spec)
	c.declared, c.removed = false, time.Now()
	w.land(how, about+" and remove "+c.alias, files{c.path: string(spec.Marshal(declaration))}, files{c.path: ""})
}

// protectAndRemove releases a cluster on the branch that removes it. Only a squash loses that.
func (w *world) protectAndRemove(c *cluster) {
	how := w.landing()
	w.editAndRemove(c, how, "release", func(s *spec.ClusterSpec) { s.OnRemove = spec.OnRemoveRelease })
	if how != bySquash {
		c.removed = time.Time{}
	}
}

// widenAndRemove makes a declaration delete more, where no pass sees it.
func (w *world) widenAndRemove(c *cluster) {
	w.unseenEdit(c, "widen", pick(w.dice,
		func(s *spec.ClusterSpec) {
			s.OpenStack.Volumes, s.OpenStack.FloatingIPs, s.OpenStack.Keep = spec.Delete, spec.Delete, nil
		},
		func(s *spec.ClusterSpec) { s.OnRemove, s.OpenStack.Volumes = spec.OnRemovePurge, spec.Delete },
		func(s *spec.ClusterSpec) {
			s.OpenStack.Provisioner, s.OpenStack.ID, s.OpenStack.Tags = spec.Tags, "", []string{"fleet=east"}
		}))
}

// mistypeAndRemove points a declaration at nothing, or at a cluster that Git does not have.
func (w *world) mistypeAndRemove(c *cluster) {
	id := "no-such-cluster"
	for _, other := range w.clusters {
		if other.path == "" && other.Declared.Provisioner == c.Declared.Provisioner {
			id = cmp.Or(other.Declared.ID, other.Name)
		}
	}
	if c.Declared.Provisioner != spec.Tags {
		w.unseenEdit(c, "mistype", func(s *spec.ClusterSpec) { s.OpenStack.ID = id })
	}
}

// unseenEdit lands an edit and a removal just after a pass. Unless a squash lost the edit, the team
// declares the cluster as it was once that has had time to do harm, and removes it properly.
func (w *world) unseenEdit(c *cluster, about string, edit func(*spec.ClusterSpec)) {
	w.apply(disturbance{})
	how := w.landing()
	w.editAndRemove(c, how, about, edit)
	if how == bySquash {
		return
	}
	w.apply(disturbance{})
	w.wait(c)
	w.apply(disturbance{})
	w.commit(files{c.path: c.file()}, "declare %s as it was", c.Name)
	w.apply(disturbance{})
	w.remove(c)
	w.branch.settle()
}

// declareAndDrop lands a branch whose diff is empty: it adds a file for a live, undeclared cluster and drops it again.
func (w *world) declareAndDrop(*cluster) {
	for _, c := range w.clusters {
		if c.path == "" {
			w.apply(disturbance{})
			passing := *c
			passing.standing = standing{alias: w.name("passing"), entry: cloudName}
			path := "clusters/" + passing.alias + ".yaml"
			w.land(w.landing(), "declare and drop "+c.Name, files{path: passing.file()}, files{path: ""})
			return
		}
	}
}

// swapParents merges the branch into one of its older commits, as git pull does.
func (w *world) swapParents(*cluster) {
	time.Sleep(time.Second)
	kept := w.branch.settled + w.IntN(len(w.branch.steps)-w.branch.settled+1)
	w.tell("the last %d commits are merged into an older one", len(w.branch.steps)-kept)
	w.check(w.branch.swap(kept))
}
