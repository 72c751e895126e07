package soak

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/spec"
)

const gracePeriod = time.Hour

// standing is what the generator has done with a cluster in Git.
type standing struct {
	// alias is its metadata.name, path its file and entry its cloud in clouds.yaml.
	alias, path, entry string
	declared           bool
	// removed is when its file went; zero if it is declared or never was.
	removed time.Time
	// approved is set once the hold of a protected cluster is lifted.
	approved bool
}

func (c *cluster) file() string { return string(spec.Marshal(c.declaration())) }

func (c *cluster) declaration() spec.Cluster {
	location := c.Declared
	location.Cloud, location.ID = c.entry, cmp.Or(location.ID, c.Name)
	if location.Provisioner == spec.Tags {
		location.ID = ""
	}
	var onHub *spec.Hub
	if c.onHub != nil {
		onHub = &spec.Hub{Context: hubContext, ManagedCluster: c.onHub.name}
	}
	return spec.Cluster{
		APIVersion: spec.APIVersion, Kind: spec.KindCluster, Metadata: spec.Metadata{Name: c.alias},
		Spec: spec.ClusterSpec{OnRemove: c.onRemove, OpenStack: &location, Hub: onHub},
	}.WithDefaults()
}

// due reports whether Git lets the cluster's things be deleted by now.
func (c *cluster) due() bool {
	switch {
	case c.removed.IsZero(), c.onRemove == spec.OnRemoveRelease, c.onRemove == spec.OnRemoveHold && !c.approved:
		return false
	case c.onRemove == spec.OnRemovePurge:
		return true
	}
	return time.Since(c.removed) >= gracePeriod
}

func fleetFile(approve ...string) files {
	return files{spec.FleetFile: fmt.Sprintf("apiVersion: %s\nkind: Fleet\nmetadata: {name: east}\nspec: {gracePeriod: %s, maxRemovals: 100, timeout: 2m, approve: [%s]}\n",
		spec.APIVersion, gracePeriod, strings.Join(approve, ", "))}
}

func (w *world) commit(changed files, format string, args ...any) {
	time.Sleep(time.Second)
	subject := fmt.Sprintf(format, args...)
	w.tell("commit: %s", subject)
	w.check(w.branch.commit(subject, changed))
}

// begin ends the building, and declares those clusters.
func (w *world) begin(declared ...*cluster) {
	w.before = w.look()
	w.state = w.before
	first := fleetFile()
	// Removing a fleet's last cluster is held, so one that has nothing stays.
	first["clusters/spare.yaml"] = "apiVersion: " + spec.APIVersion + "\nkind: Cluster\nmetadata: {name: spare}\nspec: {openstack: {cloud: lab, provisioner: tags, tags: [spare]}}\n"
	var names []string
	for _, c := range declared {
		c.standing = standing{alias: c.Name, path: "clusters/" + c.Name + ".yaml", entry: cloudName, declared: true}
		first[c.path], names = c.file(), append(names, c.Name)
	}
	w.commit(first, "declare %v", names)
	w.branch.settle()
}

// events are what may happen between passes. Each is given a declared cluster.
var events = []func(*world, *cluster){
	(*world).removeSome, (*world).removeSome, (*world).move, (*world).rename, (*world).repoint,
	(*world).revert, (*world).breakAndRepair, (*world).misplace, (*world).wait,
}

func (w *world) declared() []*cluster {
	return where(w.clusters, func(c *cluster) bool { return c.declared && c.entry == cloudName })
}

func (w *world) remove(clusters ...*cluster) {
	changed := files{}
	var names []string
	for _, c := range clusters {
		c.declared, c.removed = false, time.Now()
		changed[c.path], names = "", append(names, c.alias)
	}
	w.commit(changed, "remove %v", names)
	for _, c := range clusters {
		if c.onHub != nil && !c.onHub.pruned && w.oneIn(4) {
			w.prune(c)
		}
	}
}

func (w *world) removeSome(first *cluster) {
	w.remove(where(w.declared(), func(c *cluster) bool { return c == first || w.oneIn(2) })...)
}

// refile writes a cluster's file under a new path, in one commit or two.
func (w *world) refile(c *cluster, what string) {
	changed := files{c.path: ""}
	if w.oneIn(2) {
		w.commit(changed, "take away the file of %s", c.Name)
		changed = files{}
	}
	c.path = "clusters/" + w.name("team") + "/cluster" + pick(w.dice, ".yaml", ".yml")
	changed[c.path] = c.file()
	w.commit(changed, "%s %s", what, c.Name)
	w.branch.settle()
}

func (w *world) move(c *cluster) { w.refile(c, "move") }

func (w *world) rename(c *cluster) {
	c.alias = w.name("renamed")
	w.refile(c, "rename, as "+c.alias+",")
}

// repoint renames a cluster and reaches its project by another entry, so that only the cloud shows it to be the same.
func (w *world) repoint(c *cluster) {
	c.alias, c.entry = w.name("renamed"), cloudName+cloud.ApplicationCredentialSuffix
	w.refile(c, "rename and repoint, as "+c.alias+",")
}

func (w *world) revert(*cluster) {
	for _, c := range w.clusters {
		if !c.removed.IsZero() && !slices.Contains(w.gone, c.Name) && (c.onHub == nil || !c.onHub.pruned) {
			c.declared, c.removed = true, time.Time{}
			w.commit(files{c.path: c.file()}, "declare %s again", c.Name)
			w.branch.settle()
			return
		}
	}
}

func (w *world) breakAndRepair(c *cluster) {
	w.commit(files{c.path: pick(w.dice, "\n", "# to do\n", "<<<<<<< HEAD\n"+c.file()+"=======\n>>>>>>> topic\n")}, "break the file of %s", c.Name)
	w.wait(c)
	if run := w.apply(disturbance{}); run.err == nil || len(run.writes) > 0 {
		w.fail("a broken commit must stop the run", run.writes...)
	}
	w.commit(files{c.path: c.file()}, "repair it")
	w.branch.settle() // A removal that seems to follow the mistake directly is held.
}

// misplace moves a file out of the fleet's paths for good, which removes nothing.
func (w *world) misplace(c *cluster) {
	c.declared = false
	w.commit(files{c.path: "", w.name("attic") + "/cluster.yaml": c.file()}, "move %s out of the paths", c.Name)
}

func (w *world) wait(*cluster) {
	w.tell("the grace period passes")
	time.Sleep(gracePeriod + time.Minute)
}
