package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"unmoor.dev/unmoor/internal/lists"
	f "unmoor.dev/unmoor/internal/testing/fixture"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/plan"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

type hubObjects = []*inventory.Resource

// hubFleet has removed cluster a, whose ManagedCluster is called so too. Its clock stands at the next pass.
type hubFleet struct{ *fleet }

func newHubFleet(t *testing.T, cloud []*inventory.Resource, change ...func(*spec.ClusterSpec)) hubFleet {
	fl, cluster := newFleet(t, cloud...), f.ByTags("a")
	cluster.Hub = &spec.Hub{Context: f.HubAddress.Name, ManagedCluster: "a"}
	for _, apply := range change {
		apply(&cluster)
	}
	fl.declare("a", cluster)
	fl.remove("a")
	return hubFleet{fl}
}

func (fl hubFleet) plan(objects ...*inventory.Resource) *plan.Plan {
	fl.hub = objects
	return fl.pass()["a"]
}

// ago is a time before the next pass.
func (fl hubFleet) ago(d time.Duration) time.Time { return fl.now.Add(time.Minute - d) }

func (fl hubFleet) deleted(ago time.Duration) f.Option {
	return func(r *inventory.Resource) { r.Phase, r.Object.DeletedAt = inventory.Deleting, fl.ago(ago) }
}

func (fl hubFleet) unknown(ago time.Duration) f.Option {
	return func(r *inventory.Resource) { r.Object.Cluster.Available, r.Object.Cluster.Since = false, fl.ago(ago) }
}

func finalizer(name string) f.Option {
	return func(r *inventory.Resource) { r.Object.Finalizers = append(r.Object.Finalizers, name) }
}

var (
	applied = finalizer("cluster.open-cluster-management.io/manifest-work-cleanup")
	hooked  = finalizer("addon.open-cluster-management.io/addon-pre-delete")
)

func managedCluster(options ...f.Option) *inventory.Resource {
	return f.Object(inventory.ManagedCluster, "ManagedCluster", "", "cluster", append(options, f.Named("a"))...)
}

func hubNamespace(options ...f.Option) *inventory.Resource {
	return f.Object(inventory.Namespace, "Namespace", "", "namespace", append(options, f.Named("a"), f.Meta("open-cluster-management.io/cluster-name", "a"))...)
}

func hubAddOn(options ...f.Option) *inventory.Resource {
	return f.Object(inventory.AddOn, "ManagedClusterAddOn", "a", "backup", options...)
}

func hubWork(name string, options ...f.Option) *inventory.Resource {
	return f.Object(inventory.Work, "ManifestWork", "a", name, options...)
}

// next names the steps that may run on a plan's snapshot.
func next(p *plan.Plan) []string {
	now := lists.Where(p.Steps, func(s *order.Step) bool { return !s.Later })
	return lists.Map(now, func(s *order.Step) string { return fmt.Sprint(s.Verb, " ", s.Target.ID) })
}

func TestWhetherAnAgentLives(t *testing.T) {
	const second, minute = time.Second, time.Minute
	machines, leftovers := small("a"), small("a")[:2]
	hook := func(fl hubFleet, ago time.Duration, options ...f.Option) hubObjects {
		made := func(r *inventory.Resource) { r.Created = fl.ago(ago) }
		return hubObjects{hubAddOn(hooked, fl.deleted(ago)), hubWork("addon-backup-pre-delete", append(options, made)...)}
	}
	for name, c := range map[string]struct {
		cloud []*inventory.Resource
		hub   func(fl hubFleet) hubObjects
		want  record.Agent
	}{
		"the hub says so": {machines, func(fl hubFleet) hubObjects { return append(hook(fl, 4*minute), managedCluster()) }, record.AgentAlive},
		"the hub says no": {machines, func(fl hubFleet) hubObjects {
			return append(hook(fl, minute, applied), managedCluster(fl.unknown(second)))
		}, record.AgentDead},
		"pruned, and its hook runs on": {machines, func(fl hubFleet) hubObjects {
			return append(hook(fl, 7*minute, applied), managedCluster(fl.deleted(7*minute), fl.unknown(2*minute)))
		}, record.AgentAlive},
		"pruned, and it renewed until then": {machines, func(fl hubFleet) hubObjects {
			return hubObjects{managedCluster(fl.deleted(7*minute), fl.unknown(3*minute)), hubWork("app", applied, fl.deleted(7*minute))}
		}, record.AgentAlive},
		"pruned when it was Unknown already": {machines, func(fl hubFleet) hubObjects {
			return hubObjects{managedCluster(fl.deleted(second), fl.unknown(minute)), hubWork("app", applied, fl.deleted(second))}
		}, record.AgentDead},
		"pruned, and Unknown too soon": {machines, func(fl hubFleet) hubObjects {
			return hubObjects{managedCluster(fl.deleted(2*minute), fl.unknown(minute)), hubWork("app", applied, fl.deleted(2*minute))}
		}, record.AgentUnknown},
		"Unknown too soon, and nothing has moved since": {machines, func(fl hubFleet) hubObjects {
			return hubObjects{managedCluster(fl.deleted(6*minute), fl.unknown(5*minute)), hubWork("app", applied, fl.deleted(6*minute))}
		}, record.AgentDead},
		"pruned, and its hook is new": {machines, func(fl hubFleet) hubObjects {
			return append(hook(fl, minute), managedCluster(fl.deleted(minute)))
		}, record.AgentAlive},
		"pruned, and its hook was never taken up": {machines, func(fl hubFleet) hubObjects {
			return append(hook(fl, 6*minute), managedCluster(fl.deleted(6*minute), fl.unknown(minute)))
		}, record.AgentDead},
		"its lease went with the namespace": {machines, func(fl hubFleet) hubObjects {
			return hubObjects{managedCluster(fl.deleted(minute), fl.unknown(minute)), hubNamespace(fl.deleted(minute)), hubWork("app", applied, fl.deleted(minute))}
		}, record.AgentUnknown},
		"the ManagedCluster has just gone": {machines, func(fl hubFleet) hubObjects {
			return hubObjects{hubWork("app", applied, fl.deleted(4*minute))}
		}, record.AgentUnknown},
		"it has gone, and nothing has moved since": {machines, func(fl hubFleet) hubObjects {
			return hubObjects{hubWork("app", applied, fl.deleted(6*minute))}
		}, record.AgentDead},
		"its machines have gone": {leftovers, func(fl hubFleet) hubObjects { return append(hook(fl, 40*second), managedCluster()) }, record.AgentDead},
		"they have gone, but it answers": {leftovers, func(fl hubFleet) hubObjects {
			return append(hook(fl, 2*minute, applied), managedCluster())
		}, record.AgentAlive},
		"they went under its hook": {leftovers, func(fl hubFleet) hubObjects {
			return append(hook(fl, 6*minute, applied), managedCluster(fl.deleted(6*minute), fl.unknown(minute)))
		}, record.AgentDead},
		"no machine was ever seen": {nil, func(fl hubFleet) hubObjects { return append(hook(fl, 2*minute), managedCluster()) }, record.AgentAlive},
	} {
		t.Run(name, func(t *testing.T) {
			fl := newHubFleet(t, c.cloud)
			state, holds := record.Deleting, []record.HoldKind(nil)
			if c.cloud == nil {
				state, holds = record.Held, []record.HoldKind{record.HoldRoot}
			}
			p := fl.expect(fl.plan(c.hub(fl)...), state, holds...)
			if got := p.Target.Removal.Memory.Agent; got != c.want {
				t.Errorf("the agent is %q, want %q", got, c.want)
			}
			if steps := next(p); slices.Contains(steps, "delete a-vm") != (c.want == record.AgentDead && len(c.cloud) == len(machines)) {
				t.Errorf("the next steps are %q", steps)
			}
		})
	}
}

func TestTheManagedClusterStandsUntilTheAgentHasDoneItsWork(t *testing.T) {
	fl := newHubFleet(t, small("a"))
	tainted := managedCluster(func(r *inventory.Resource) { r.Object.Cluster.Tainted = true })
	late := hubWork("late", applied, func(r *inventory.Resource) {
		r.Object.Annotations["open-cluster-management.io/cleanup-priority"] = "50"
	})
	for _, step := range []struct {
		hub  hubObjects
		want []string
	}{
		{hubObjects{managedCluster(), hubAddOn(hooked), hubWork("app", applied), late}, []string{"taint cluster", "delete backup"}},
		{hubObjects{tainted, hubWork("app", applied), late}, []string{"delete app"}},
		// A placement that tolerates the taint lets go only of a cluster that is being deleted.
		{hubObjects{tainted, hubWork("app-again", f.Named("app")), late}, []string{"delete cluster"}},
		{hubObjects{tainted, late}, []string{"delete late"}},
		{hubObjects{tainted}, []string{"delete cluster"}},
	} {
		p := fl.expect(fl.plan(step.hub...), record.Deleting)
		if diff := cmp.Diff(step.want, next(p)); diff != "" {
			t.Fatalf("the next steps (-want +got):\n%s", diff)
		}
		fl.begin(p)
	}
}

func TestANamespaceGoesOnlyIfAllThatItTakesMay(t *testing.T) {
	object := func(kind, name string, options ...f.Option) *inventory.Resource {
		return f.Object(inventory.Object, kind, "a", name, options...)
	}
	token := f.Meta("addon.open-cluster-management.io/token-infrastructure", "true")
	marked := f.Meta(inventory.KeepMark, "true")
	for name, c := range map[string]struct {
		hub  hubObjects
		want actions
	}{
		"its contents are listed": {
			hubObjects{hubNamespace(), object("Lease", "managed-cluster-lease"), object("ServiceAccount", "agent", token), object("Role", "role", token)},
			actions{"namespace": del, "managed-cluster-lease": del, "agent": del, "role": del},
		},
		"a stranger lives there": {hubObjects{hubNamespace(), object("Lease", "managed-cluster-lease"), object("Secret", "key", token)}, actions{"namespace": keep}},
		"a team's account":       {hubObjects{hubNamespace(), object("ServiceAccount", "deployer")}, actions{"namespace": keep}},
		"OpenShift's account": {
			hubObjects{hubNamespace(func(r *inventory.Resource) {
				r.Object.Annotations = map[string]string{"openshift.io/sa.scc.uid-range": "1000/10000"}
			}), object("ServiceAccount", "deployer")},
			actions{"namespace": del, "deployer": del},
		},
		"it is marked": {
			hubObjects{hubNamespace(marked), managedCluster(), hubWork("app")}, actions{"namespace": keep, "cluster": del, "app": del},
		},
		"something in it is marked": {hubObjects{hubNamespace(), object("Lease", "managed-cluster-lease", marked)}, actions{"namespace": keep}},
		"it was not read":           {hubObjects{hubNamespace(func(r *inventory.Resource) { r.Shallow = true })}, actions{"namespace": keep}},
	} {
		t.Run(name, func(t *testing.T) {
			fl := newHubFleet(t, small("a"))
			p := fl.expect(fl.plan(c.hub...), record.Deleting)
			fl.expectActions(p, allOf("a", c.want))
			deleted := slices.ContainsFunc(p.Steps, func(s *order.Step) bool { return s.Target.Kind == inventory.Namespace })
			if deleted != (c.want["namespace"] == del) {
				t.Errorf("there is a step for the namespace: %t", deleted)
			}
		})
	}
}

func TestWhatAPlanListedInANamespaceStaysListedUntilItIsReadAgain(t *testing.T) {
	fl := newHubFleet(t, nil)
	lease, shallow := f.Object(inventory.Object, "Lease", "a", "managed-cluster-lease"), func(r *inventory.Resource) { r.Shallow = true }
	fl.begin(fl.plan(managedCluster(), hubNamespace(), lease))

	p := fl.plan(managedCluster(), hubNamespace(shallow))
	fl.expectActions(p, actions{"cluster": del, "namespace": del, "managed-cluster-lease": del})
	if slices.ContainsFunc(p.Target.Removal.Resources, func(e record.Entry) bool { return e.Outcome != record.OutcomePending }) || len(p.Steps) != 1 {
		t.Errorf("without a reading, the entries are %v and the steps %q", p.Target.Removal.Resources, next(p))
	}

	p = fl.expect(fl.plan(hubNamespace(), lease, f.Object(inventory.Object, "Secret", "a", "new")), record.Deleted)
	fl.expectActions(p, actions{"cluster": del, "namespace": keep, "managed-cluster-lease": keep})
}

func withCAPI(c *spec.ClusterSpec) {
	c.OpenStack, c.Hub.CAPI = nil, &spec.CAPI{Namespace: "a", Name: "a"}
}

func capiObject(kind, name, parent string, options ...f.Option) *inventory.Resource {
	options = append(options, f.Meta("cluster.x-k8s.io/cluster-name", "a"))
	switch parent {
	case "":
	case "capi":
		options = append(options, f.LinkFrom(inventory.Made, inventory.CAPICluster, parent))
	default:
		options = append(options, f.LinkFrom(inventory.Made, inventory.CAPIObject, parent))
	}
	return f.Object(inventory.CAPIObject, kind, "a", name, options...)
}

func capiRoot(options ...f.Option) *inventory.Resource {
	return f.Object(inventory.CAPICluster, "Cluster", "a", "capi", append(options, f.Named("a"))...)
}

func TestAHoldNamesTheObjectThatTheOthersWaitFor(t *testing.T) {
	for want, tree := range map[string]func(late f.Option) hubObjects{
		// Its children are deleted only after its hooks.
		"Machine a/vm": func(late f.Option) hubObjects {
			return hubObjects{
				capiObject("MachineSet", "set", "capi", late), capiObject("Machine", "vm", "set", late), capiObject("OpenStackMachine", "os", "vm"),
				capiObject("OpenStackCluster", "infra", "capi"), capiObject("HelmChartProxy", "chart", ""),
			}
		},
		"Cluster a/a":                  func(f.Option) hubObjects { return hubObjects{capiObject("Machine", "vm", "capi")} },
		"Cluster a/a, Machine a/stray": func(f.Option) hubObjects { return hubObjects{capiObject("Machine", "stray", "")} },
	} {
		fl := newHubFleet(t, nil, withCAPI)
		p := fl.expect(fl.plan(append(tree(fl.deleted(time.Hour)), capiRoot(fl.deleted(time.Hour)))...), record.Held, record.HoldProvider)
		if reason := p.Target.Removal.Holds[0].Reason; !strings.Contains(reason, "with "+want+".") {
			t.Errorf("the hold does not name just %s: %s", want, reason)
		}
	}
}

func TestARevertListsWhatIsAboutToGoAsDeleted(t *testing.T) {
	cleansUp := finalizer("cluster.open-cluster-management.io/resource-cleanup")
	deploy := hubWork("deploy", f.LinkFrom(inventory.Made, inventory.AddOn, "backup"))
	for name, c := range map[string]struct {
		hub  func(dying f.Option) hubObjects
		gone []string
	}{
		"an add-on takes its works": {func(dying f.Option) hubObjects { return hubObjects{managedCluster(), hubAddOn(dying)} }, []string{"backup", "deploy"}},
		"a hub that cleans up takes all": {
			func(dying f.Option) hubObjects { return hubObjects{managedCluster(dying, cleansUp), hubAddOn()} }, []string{"app", "backup", "cluster", "deploy"},
		},
		"another takes nothing": {func(dying f.Option) hubObjects { return hubObjects{managedCluster(dying), hubAddOn()} }, []string{"cluster"}},
	} {
		t.Run(name, func(t *testing.T) {
			fl := newHubFleet(t, nil)
			fl.begin(fl.plan(managedCluster(), hubAddOn(), deploy, hubWork("app")))
			fl.declare("a", fl.history.Removed[0].Last.Cluster.Spec)
			p := fl.expect(fl.plan(append(c.hub(fl.deleted(time.Second)), deploy, hubWork("app"))...), record.Cancelled)
			gone := lists.Where(p.Target.Removal.Resources, func(e record.Entry) bool { return e.Outcome == record.OutcomeDeleted })
			if diff := cmp.Diff(c.gone, lists.SortedSet(lists.Map(gone, func(e record.Entry) string { return e.ID }))); diff != "" {
				t.Errorf("listed as deleted (-want +got):\n%s", diff)
			}
		})
	}
}
