package plan_test

import (
	"testing"
	"time"

	f "unmoor.dev/unmoor/internal/testing/fixture"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/plan"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

func TestWhatStopsAnUndeclaredClusterThatHasExpired(t *testing.T) {
	kops := func(name, suffix string, options ...f.Option) []*inventory.Resource {
		return []*inventory.Resource{
			f.New(inventory.Network, name+"-net"+suffix, append(options, f.Named(name), f.Tagged(name))...),
			f.New(inventory.Server, name+"-vm"+suffix, append(options, f.Named("nodes-abc123"), f.Meta("KubernetesCluster", name), f.Meta("k8s", name), f.Meta("KopsInstanceGroup", "nodes"))...),
		}
	}
	for name, c := range map[string]struct {
		meanwhile func(fl *fleet, stored *record.Removal)
		want      record.State
	}{
		"nothing":             {func(*fleet, *record.Removal) {}, record.Deleting},
		"the rule is dropped": {func(fl *fleet, _ *record.Removal) { fl.history.Fleet.Spec.Drift.Expire = nil }, record.Cancelled},
		"it is ignored":       {func(fl *fleet, r *record.Removal) { fl.history.Fleet.Spec.Drift.Ignore = []string{r.Finding.Token} }, record.Cancelled},
		"it is declared":      {func(fl *fleet, _ *record.Removal) { fl.declare("kept", f.Made(spec.Kops, "pr-1")) }, record.Cancelled},
		"it is released": {func(fl *fleet, _ *record.Removal) {
			fl.declare("kept", f.Made(spec.Kops, "pr-1"))
			fl.remove("kept").Last.Cluster.Spec.OnRemove = spec.OnRemoveRelease
		}, record.Cancelled},
		"it is declared with a mistyped id": {func(fl *fleet, _ *record.Removal) { fl.declare("pr-1", f.Made(spec.Kops, "pr1")) }, record.Cancelled},
		"it is declared on the hub alone": {func(fl *fleet, _ *record.Removal) {
			fl.declare("preview", spec.ClusterSpec{Hub: &spec.Hub{Context: f.HubAddress.Name, ManagedCluster: "pr"}})
		}, record.Cancelled},
		"it is declared by a part of its id": {func(fl *fleet, _ *record.Removal) { fl.declare("pr", f.Made(spec.Kops, "pr")) }, record.Cancelled},
		"its file is mistyped":               {func(fl *fleet, _ *record.Removal) { fl.history.Mentioned = []string{"pr-1", "spare"} }, record.Cancelled},
		"a pass saw it declared": {func(fl *fleet, r *record.Removal) {
			identity := r.Placement.Project
			fl.ledger.Projects = map[string]record.ProjectRecord{identity: {Identity: identity, Spared: []record.Spared{{ID: "pr-1"}}}}
		}, record.Cancelled},
		"another fleet has removed it": {func(fl *fleet, _ *record.Removal) {
			fl.history.NeighboursRemoved = []spec.Declaration{{Cluster: spec.Cluster{Spec: f.Made(spec.Kops, "pr-1")}, Path: "west/a.yaml"}}
		}, record.Cancelled},
		"its entry once led elsewhere": {func(fl *fleet, _ *record.Removal) {
			fl.ledger.Projects = map[string]record.ProjectRecord{"another": {Identity: "another", Address: f.CloudAddress}}
		}, record.Held},
		"it is marked":             {func(fl *fleet, _ *record.Removal) { fl.cloud = kops("pr-1", "", f.Tagged("unmoor-keep")) }, record.Cancelled},
		"it is built again":        {func(fl *fleet, _ *record.Removal) { fl.cloud = kops("pr-1", "-2", f.Created(25*time.Hour)) }, record.Cancelled},
		"the ledger names another": {func(_ *fleet, r *record.Removal) { r.Declaration.Cluster.Spec = f.Made(spec.Kops, "prod") }, record.Cancelled},
		"the ledger takes its data": {func(_ *fleet, r *record.Removal) {
			r.Declaration.Cluster.Spec = f.Made(spec.Kops, "pr-1")
			r.Declaration.Cluster.Spec.OpenStack.Volumes = spec.Delete
		}, record.Cancelled},
		"the ledger purges it": {func(_ *fleet, r *record.Removal) { r.Declaration.Cluster.Spec.OnRemove = spec.OnRemovePurge }, record.Cancelled},
	} {
		t.Run(name, func(t *testing.T) {
			fl := newFleet(t, append(kops("pr-1", ""), kops("prod", "")...)...)
			settings := &fl.history.Fleet.Spec
			settings.GracePeriod.Duration = time.Hour
			settings.Drift.Expire = []spec.ExpireRule{{Cloud: f.CloudAddress.Name, Name: "pr-*", After: spec.Duration{Duration: 8 * time.Hour}}}
			in := fl.input()
			planner := plan.New(in)
			project, _ := planner.Findings(f.CloudAddress)
			in.Targets = planner.WithCleanups([]record.ProjectRecord{project})
			plans, _ := plan.New(in).Plans(in.Targets)
			if len(plans) != 1 {
				t.Fatalf("got %d plans for the findings %+v, want one", len(plans), project.Findings)
			}
			stored := fl.expect(plans[0], record.Waiting).Target.Removal

			c.meanwhile(fl, &stored)
			fl.ledger.Removals[stored.ID] = stored
			fl.wait(2 * time.Hour)
			var holds []record.HoldKind
			if c.want == record.Held {
				holds = append(holds, record.HoldMoved)
			}
			fl.expect(fl.pass()[stored.Subject()], c.want, holds...)
		})
	}
}
