package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports/journal"
	"unmoor.dev/unmoor/spec"
)

func validate(r *rig, n int) {
	for _, depth := range []int{0, 8} {
		clusters := make([]*declared, n)
		for i := range clusters {
			name := r.name()
			clusters[i] = r.declare(name, spec.ClusterSpec{
				OpenStack: &spec.OpenStack{Cloud: fmt.Sprint("project-", r.random.IntN(50)), Provisioner: spec.Kops},
				Hub:       &spec.Hub{ManagedCluster: fmt.Sprint("managed-", i)},
				Nodes:     []spec.Node{{Name: "gateway-1." + name, Role: "gateway"}, {Name: "worker-1." + name}},
			}, depth)
		}
		checkout := gittest.New(r)
		checkout.Write(r.fleetFiles())
		checkout.Commit("Declare the fleet", r.files(clusters...))
		work := "`validate`"
		if depth > 0 {
			work += fmt.Sprintf(", %d folders deep", depth)
		}
		r.table.add(work, count(n, "file"), r.repeat(func(int) sample { return r.unmoor("validate", checkout.Dir) }),
			at(n, 1000, under(500*time.Millisecond))...)
	}
}

// otherFiles times validate where a source must look into n manifests that are no clusters.
func otherFiles(r *rig, n int) {
	checkout := gittest.New(r)
	files := gittest.Files{spec.FleetFile: "apiVersion: " + spec.APIVersion + "\nkind: Fleet\nmetadata: {name: " + fleetName + "}\n" +
		"spec: {sources: [{manifests: [.], cluster: {spec: {hub: {context: hub}}}}]}\n",
		"fleet/prod.yaml": "apiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster\nmetadata: {name: prod, namespace: fleet}\n",
	}
	for i := range n {
		name := r.name()
		files[fmt.Sprintf("apps/team-%d/%s.yaml", i%50, name)] = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: " + name +
			"\nspec:\n  template:\n    spec:\n      containers:\n" + strings.Repeat("      - name: web\n        image: example.org/web:1\n        args: [--cluster, prod]\n", 20)
	}
	checkout.Commit("Add the applications", files)
	r.table.add("`validate`, with a source", count(n, "other YAML file"), r.repeat(func(int) sample { return r.unmoor("validate", checkout.Dir) }),
		at(n, 3000, under(time.Second))...)
}

// longLedger times a whole teardown on a cloud that takes no time, so that the report is what is left.
func longLedger(r *rig, n int) {
	sim := r.simulate()
	staged := r.stageAll(sim.project(teardownCloud), r.runs+2, func(p *stage.Project, name string) *stage.Cluster { return p.Kops(name, stage.Small) })
	sim.open(cloud.Instant)
	f := &fleet{rig: r, input: count(n, "report")}
	for _, c := range staged.clusters {
		f.clusters = append(f.clusters, r.declareStaged(c, teardownCloud, 0))
	}
	r.host(f.clusters, 0)
	r.remove("main", f.take())
	_, first := r.expect(1, record.Deleted, "apply")
	r.copyReport(first[0], n-1)
	r.unmoor("plan") // fills the cache

	changed := 0
	all := r.repeat(func(int) sample {
		before := r.reportsTip()
		r.remove("main", f.take())
		s := r.deletes(1)
		changed = max(changed, r.changedSince(before))
		return s
	})
	// A report, its shard's two indexes, and the fleet's own few pages.
	const mostChanged = 20
	touchesLittle := func(sample) (string, bool) {
		return fmt.Sprintf("%d files changed (%d)", mostChanged, changed), changed <= mostChanged
	}
	r.table.add("`apply`, adding a report", f.input, all, append(at(n, 5000, under(2*time.Second)), touchesLittle)...)
	r.table.add("`site`", f.input, r.repeat(func(int) sample {
		out := &scope{outer: r.scope}
		defer out.close()
		return r.unmoor("site", out.TempDir())
	}), at(n, 5000, under(3*time.Second))...)
}

// copyReport puts n older reports like that one on the reports branch, three hours apart.
func (r *rig) copyReport(model record.Removal, n int) {
	ctx := context.Background()
	repo, err := git.Open(ctx, git.Options{URL: r.env["UNMOOR_REPO"], CacheDir: r.TempDir()})
	r.check(err)
	defer repo.Close()
	update := record.Update{Time: time.Now(), Fleet: spec.DefaultFleet(fleetName), Commit: model.Commit}
	for range n {
		model.ID, model.Cluster = fmt.Sprintf("%012x", r.random.Uint64()>>16), r.name()
		model.Declaration.Cluster.Metadata.Name = model.Cluster
		for _, when := range []*time.Time{&model.FirstReported, &model.Due, &model.Started, &model.Finished, &model.Memory.Noticed} {
			*when = when.Add(-3 * time.Hour)
		}
		update.Removals = append(update.Removals, model)
	}
	r.check(journal.New(repo, reportsBranch, "", fleetName).Save(ctx, update))
}
