package plan_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"unmoor.dev/unmoor/internal/lists"
	f "unmoor.dev/unmoor/internal/testing/fixture"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// fleet is the planner's input, for a test to change between passes. It begins with one
// declared cluster that has nothing, no grace period, and no ledger.
type fleet struct {
	t          *testing.T
	history    spec.History
	ledger     record.Ledger
	cloud, hub []*inventory.Resource
	// elsewhere is what another project of the fleet has.
	elsewhere []*inventory.Resource
	unknown   map[inventory.Kind]error
	now       time.Time
}

func newFleet(t *testing.T, cloud ...*inventory.Resource) *fleet {
	fl := &fleet{t: t, cloud: cloud, now: f.Epoch.Add(24 * time.Hour)}
	fl.history = spec.History{Branch: "main", Fleet: spec.DefaultFleet("east"), Beginnings: map[string]bool{}}
	fl.history.Fleet.Spec.GracePeriod.Duration = 0
	fl.ledger = record.Ledger{Clusters: map[string]record.ClusterRecord{}, Removals: map[string]record.Removal{}}
	fl.declare("spare", f.ByTags("spare"))
	return fl
}

func (fl *fleet) wait(d time.Duration) { fl.now = fl.now.Add(d) }

// declare commits a cluster, or a change to it.
func (fl *fleet) declare(name string, cluster spec.ClusterSpec) {
	fl.wait(time.Minute)
	if i := slices.IndexFunc(fl.history.Declared, func(d spec.Declaration) bool { return d.Name() == name }); i >= 0 {
		fl.history.Declared[i].Cluster.Spec = cluster
		return
	}
	since := fl.now.Format(time.RFC3339)
	fl.history.Beginnings[since] = true
	fl.history.Removed = lists.Where(fl.history.Removed, func(r spec.Removal) bool { return r.Last.Name() != name })
	fl.history.Declared = append(fl.history.Declared, spec.Declaration{Cluster: spec.Cluster{Metadata: spec.Metadata{Name: name}, Spec: cluster}, Since: since})
}

// remove commits a cluster's removal, which the test may then add to.
func (fl *fleet) remove(name string) *spec.Removal {
	fl.wait(time.Minute)
	i := slices.IndexFunc(fl.history.Declared, func(d spec.Declaration) bool { return d.Name() == name })
	last := fl.history.Declared[i]
	declared, _ := time.Parse(time.RFC3339, last.Since)
	fl.history.Declared = slices.Delete(slices.Clone(fl.history.Declared), i, i+1)
	fl.history.Removed = append(fl.history.Removed, spec.Removal{
		Last: last, Commit: spec.Commit{Hash: fl.now.Format(time.RFC3339), Date: fl.now}, Declared: declared, Emptied: len(fl.history.Declared) == 0,
	})
	return &fl.history.Removed[len(fl.history.Removed)-1]
}

func (fl *fleet) approve(tokens ...string) {
	fl.history.Fleet.Spec.Approve = append(fl.history.Fleet.Spec.Approve, tokens...)
}

func (fl *fleet) input() plan.Input {
	cloud := owner.NewSnapshot(f.CloudAddress, "project", inventory.NewGraph(inventory.Listing{Resources: fl.cloud, Unknown: fl.unknown}), fl.now)
	other := f.CloudAddress
	other.Name = "other"
	snapshots := owner.Snapshots{f.CloudAddress: cloud, f.HubAddress: f.Hub(fl.hub...)}
	if len(fl.elsewhere) > 0 {
		snapshots[other] = owner.NewSnapshot(other, "other project", inventory.NewGraph(inventory.Listing{Resources: fl.elsewhere}), fl.now)
	}
	return plan.Input{
		History: &fl.history, Ledger: &fl.ledger, Targets: plan.Targets(&fl.history, &fl.ledger, ""),
		Snapshots: snapshots, Began: fl.now, Now: fl.now,
	}
}

// pass plans, and stores what an apply would before its first write. It returns the plans by subject.
func (fl *fleet) pass() map[string]*plan.Plan {
	fl.wait(time.Minute)
	in := fl.input()
	plans, planner := plan.New(in).Plans(in.Targets)
	seen := map[string]record.ClusterRecord{}
	for _, declaration := range fl.history.Declared {
		seen[declaration.Name()] = planner.Seen(declaration)
	}
	bySubject := map[string]*plan.Plan{}
	for _, one := range plans {
		fl.ledger.Removals[one.Target.Removal.ID], bySubject[one.Target.Removal.Subject()] = one.Target.Removal, one
	}
	fl.ledger.Clusters, fl.ledger.LastPass = seen, fl.now
	return bySubject
}

// begin puts a plan on record as begun, and takes those resources out of the cloud.
func (fl *fleet) begin(p *plan.Plan, gone ...string) {
	removal := p.Target.Removal
	removal.Started = fl.now
	fl.ledger.Removals[removal.ID] = removal
	fl.cloud = lists.Where(fl.cloud, func(r *inventory.Resource) bool { return !slices.Contains(gone, r.ID) })
}

// expect checks a plan's state and the kinds of its holds, and that only a removal that is due has steps.
func (fl *fleet) expect(p *plan.Plan, state record.State, holds ...record.HoldKind) *plan.Plan {
	fl.t.Helper()
	if p == nil {
		fl.t.Fatalf("there is no plan, want one that is %s", state)
	}
	r := p.Target.Removal
	if got := lists.Map(r.Holds, func(h record.Hold) record.HoldKind { return h.Kind }); r.State != state || !slices.Equal(got, holds) {
		fl.t.Fatalf("%s is %s with holds %v (%s), want %s with %v", r.Subject(), r.State, r.Holds, r.Summary, state, holds)
	}
	if state != record.Deleting && state != record.Blocked && len(p.Steps) > 0 {
		fl.t.Errorf("it is %s, and has %d steps", state, len(p.Steps))
	}
	return p
}

// actions is what a plan does with each resource, by its ID.
type actions map[string]record.Action

func (fl *fleet) expectActions(p *plan.Plan, want actions) {
	fl.t.Helper()
	got := actions{}
	for _, entry := range p.Target.Removal.Resources {
		got[entry.ID] = entry.Action
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		fl.t.Errorf("actions (-want +got):\n%s", diff)
	}
}

func tokenOf(p *plan.Plan) string { return p.Target.Removal.Holds[0].Token }

// small is a cluster that carries its name as a tag: NAME-net, NAME-sub, NAME-vm and NAME-port.
func small(name string, options ...f.Option) []*inventory.Resource {
	tagged := append(slices.Clone(options), f.Tagged(name))
	return []*inventory.Resource{
		f.New(inventory.Network, name+"-net", tagged...), f.Subnet(name+"-sub", name+"-net", slices.Clone(options)...),
		f.New(inventory.Server, name+"-vm", tagged...),
		f.Port(name+"-port", name+"-net", name+"-sub", append(slices.Clone(options), f.OnServer(name+"-vm"))...),
	}
}

// allOf is the actions for a small cluster that goes whole, with those changes.
func allOf(name string, changes actions) actions {
	all := actions{name + "-net": record.ActionDelete, name + "-sub": record.ActionDelete, name + "-vm": record.ActionDelete, name + "-port": record.ActionDelete}
	maps.Copy(all, changes)
	return all
}
