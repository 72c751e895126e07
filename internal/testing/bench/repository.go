package main

import (
	"fmt"
	"path"
	"strings"

	"sigs.k8s.io/yaml"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/spec"
)

const (
	fleetName     = "bench"
	reportsBranch = "unmoor/reports"
)

// fleetFiles is a fleet whose removals are due at once, however many.
func (r *rig) fleetFiles() gittest.Files {
	sources := ""
	if r.fromSource {
		sources = `{match: "envs/{cloud}/{name}/values.yaml", cluster: {spec: {openstack: {cloud: "{cloud}", provisioner: kops}}}}`
	}
	return gittest.Files{spec.FleetFile: "apiVersion: " + spec.APIVersion + "\nkind: Fleet\nmetadata: {name: " + fleetName + "}\n" +
		"spec: {gracePeriod: 0s, maxRemovals: 100000, sources: [" + sources + "]}\n"}
}

// declared is a cluster's file.
type declared struct {
	path string
	spec.Cluster
}

func (r *rig) name() string { return fmt.Sprintf("c%010x.example", r.random.Uint64()>>24) }

// declare puts a cluster's file that many folders below clusters.
func (r *rig) declare(name string, body spec.ClusterSpec, depth int) *declared {
	folder := "clusters"
	for range depth {
		folder = path.Join(folder, fmt.Sprint("part-", r.random.IntN(3)))
	}
	file := path.Join(folder, name+".yaml")
	if r.fromSource {
		file = path.Join("envs", body.OpenStack.Cloud, name, "values.yaml")
	}
	return &declared{
		path:    file,
		Cluster: spec.Cluster{APIVersion: spec.APIVersion, Kind: "Cluster", Metadata: spec.Metadata{Name: name}, Spec: body},
	}
}

func (r *rig) declareStaged(c *stage.Cluster, cloudName string, depth int) *declared {
	cloud := c.Declared
	cloud.Cloud = cloudName
	return r.declare(c.Name, spec.ClusterSpec{OpenStack: &cloud}, depth)
}

func (r *rig) files(clusters ...*declared) gittest.Files {
	files := gittest.Files{}
	for _, d := range clusters {
		text, err := yaml.Marshal(d.Cluster)
		r.check(err)
		files[d.path] = string(text)
		if r.fromSource {
			files[d.path] = "machines: 30\n"
		}
	}
	return files
}

// history declares the clusters one by one, over that many commits if there are
// as many. Of the other commits, one in fifty declares or removes a short-lived
// cluster that never came up, and the rest edit a file.
func (r *rig) history(clusters []*declared, commits int) []gittest.Step {
	steps := []gittest.Step{{Subject: "Start the fleet", Files: r.fleetFiles()}}
	add := func(subject string, files gittest.Files) {
		steps = append(steps, gittest.Step{Subject: subject, Files: files})
	}
	var passing *declared
	for added := 0; added < len(clusters) || len(steps) < commits || passing != nil; {
		switch {
		case added < len(clusters) && added*commits < len(steps)*len(clusters):
			add("Declare a cluster", r.files(clusters[added]))
			added++
		case passing != nil && (r.random.IntN(10) == 0 || len(steps) >= commits-1):
			add("Remove a test cluster", gittest.Files{passing.path: gittest.Gone})
			passing = nil
		case passing == nil && r.random.IntN(100) == 0 && len(steps) < commits-1:
			passing = r.declare(r.name(), clusters[r.random.IntN(added)].Spec, 1)
			add("Declare a test cluster", r.files(passing))
		default:
			files := r.files(clusters[r.random.IntN(added)])
			for name := range files {
				files[name] += fmt.Sprintf("# revision %d\n", len(steps))
			}
			add("Edit a cluster", files)
		}
	}
	return steps
}

// host serves a new repository that declares the clusters, over HTTP on loopback.
func (r *rig) host(clusters []*declared, commits int) {
	r.hostHistory(r.history(clusters, commits))
}

func (r *rig) hostHistory(steps []gittest.Step) {
	r.checkout, r.remote = gittest.New(r), gittest.NewBare(r)
	r.checkout.Import(steps...)
	r.checkout.Git("reset", "--quiet", "--hard")
	r.push("main")
	r.server = r.remote.Serve("")
	r.env["UNMOOR_REPO"] = r.server.URL
}

func (r *rig) push(branch string) {
	r.checkout.Git("push", "--quiet", r.remote.Dir, "HEAD:refs/heads/"+branch)
}

// remove pushes the removal of the clusters' files to a branch.
func (r *rig) remove(branch string, clusters ...*declared) {
	files := gittest.Files{}
	for _, d := range clusters {
		files[d.path] = gittest.Gone
	}
	r.checkout.Commit("Remove clusters", files)
	r.push(branch)
}

func (r *rig) reportsTip() string { return r.remote.Git("rev-parse", reportsBranch) }

// changedSince counts the files of the reports branch that differ from a commit's.
func (r *rig) changedSince(commit string) int {
	return len(strings.Fields(r.remote.Git("diff", "--name-only", "--no-renames", commit, reportsBranch)))
}
