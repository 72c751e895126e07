package reconcile

import (
	"context"
	"log/slog"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/execute"
	"unmoor.dev/unmoor/reconcile/live"
	"unmoor.dev/unmoor/reconcile/plan/drift"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// fakeSystem is a System in which a delete simply takes the resource.
type fakeSystem struct {
	live.System
	name      string
	mu        sync.Mutex
	resources []*inventory.Resource
	unknown   map[inventory.Kind]error
	deleted   []string
}

func (s *fakeSystem) Identity() string { return s.name }

func (s *fakeSystem) List(context.Context, ...inventory.Kind) inventory.Listing {
	s.mu.Lock()
	defer s.mu.Unlock()
	return inventory.Listing{Resources: slices.Clone(s.resources), Unknown: s.unknown}
}

func (s *fakeSystem) Do(_ context.Context, op inventory.Operation) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.resources = lists.Where(s.resources, func(r *inventory.Resource) bool { return r.Ref != op.Target.Ref })
	s.deleted = append(s.deleted, op.Target.ID)
	return true, nil
}

// fakes is everything that a pass needs, around one declared cluster with an etcd.
type fakes struct {
	live.Connector
	history     spec.History
	ledger      record.Ledger
	cloud, etcd *fakeSystem
	etcdDown    bool
}

func newFakes(members ...*inventory.Resource) *fakes {
	y := &fakes{cloud: &fakeSystem{name: "project"}, etcd: &fakeSystem{name: "etcd", resources: members}}
	y.ledger = record.Ledger{Removals: map[string]record.Removal{}, Projects: map[string]record.ProjectRecord{}}
	y.history = spec.History{Fleet: spec.DefaultFleet("east"), Declared: []spec.Declaration{{Cluster: spec.Cluster{
		Metadata: spec.Metadata{Name: "prod"},
		Spec: spec.ClusterSpec{
			OpenStack: &spec.OpenStack{Cloud: "lab", Provisioner: spec.Kops, ID: "prod"}, Etcd: &spec.Etcd{Endpoints: []string{"https://etcd.example"}},
		},
	}}}}
	y.addServer("prod", "10.0.0.1")
	return y
}

func (y *fakes) addServer(cluster, address string) {
	y.cloud.resources = append(y.cloud.resources, &inventory.Resource{
		Ref: inventory.Ref{Kind: inventory.Server, ID: address}, Metadata: map[string]string{"KubernetesCluster": cluster},
		Addresses: []inventory.Address{{IP: netip.MustParseAddr(address)}},
	})
}

func memberAt(address string, healthy bool) *inventory.Resource {
	return &inventory.Resource{
		Ref: inventory.Ref{Kind: inventory.EtcdMember, ID: address}, Addresses: []inventory.Address{{IP: netip.MustParseAddr(address)}},
		Etcd: &inventory.EtcdDetail{PeerHosts: []string{address}, Started: true, Healthy: healthy},
	}
}

func (y *fakes) History(context.Context) (*spec.History, error)             { return &y.history, nil }
func (y *fakes) Tip(context.Context) (string, error)                        { return "", nil }
func (y *fakes) Cloud(context.Context, string, string) (live.System, error) { return y.cloud, nil }
func (y *fakes) Acquire(context.Context, string) (execute.Lease, error)     { return y, nil }
func (y *fakes) Held() error                                                { return nil }
func (y *fakes) Release(context.Context) error                              { return nil }
func (y *fakes) Load(context.Context) (*record.Ledger, error)               { return &y.ledger, nil }

func (y *fakes) Etcd(context.Context, []string) (live.System, error) {
	if y.etcdDown {
		return nil, context.DeadlineExceeded
	}
	return y.etcd, nil
}

func (y *fakes) Save(_ context.Context, u record.Update) error {
	for _, project := range u.Projects {
		y.ledger.Projects[project.Identity] = project
	}
	return nil
}

func (y *fakes) pass() *Pass {
	return &Pass{Source: y, Connector: y, Leases: y, Log: slog.New(slog.DiscardHandler), Journal: func(spec.Fleet) (execute.Journal, error) { return y, nil }}
}

func (y *fakes) apply(t *testing.T, approve ...string) *record.Report {
	t.Helper()
	y.history.Fleet.Spec.Approve = approve
	result, err := y.pass().Apply(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return result.Report
}

func TestAStaleMemberIsFoundRememberedAndRemovedByItsToken(t *testing.T) {
	// One is only down, and those that answer have machines somewhere else.
	y := newFakes(memberAt("10.0.0.1", false), memberAt("10.0.0.2", false), memberAt("10.0.0.3", true), memberAt("10.0.0.4", true))
	report := y.apply(t)
	if f := report.Findings; len(f) != 1 || f[0].Type != record.StaleMember || f[0].ID != "10.0.0.2" || f[0].Proposable || report.Failed() {
		t.Fatalf("got %+v", report)
	}
	y.etcdDown = true
	if again := y.apply(t); !sameFindings(report.Findings, again.Findings) {
		t.Errorf("an etcd that does not answer changed the findings to %+v", again.Findings)
	}
	y.etcdDown = false

	y.etcd.resources[3].Etcd.Healthy = false
	if held := y.apply(t, report.Findings[0].Token); !held.NeedsPerson() || len(y.etcd.deleted) > 0 {
		t.Fatalf("with no quorum, deleted %v: %+v", y.etcd.deleted, held.Cleanups)
	}
	y.etcd.resources[3].Etcd.Healthy = true
	report = y.apply(t, report.Findings[0].Token)
	if diff := cmp.Diff([]string{"10.0.0.2"}, slices.Concat(y.etcd.deleted, y.cloud.deleted)); diff != "" || len(report.Findings) > 0 || report.Failed() {
		t.Errorf("%s%+v", diff, report)
	}
}

func TestAFindingOnTheLedgerAloneDeletesNothing(t *testing.T) {
	y := newFakes()
	y.addServer("stray", "10.0.0.8")
	y.addServer("precious", "10.0.0.9")
	network := &inventory.Resource{Ref: inventory.Ref{Kind: inventory.Network, ID: "office"}}
	y.cloud.resources = append(y.cloud.resources, network)
	findings := y.apply(t).Findings
	precious, stray := findings[0], findings[1]
	home := record.Memory{System: record.Address{Type: record.CloudSystem, Name: "lab"}}

	// The record of an approved finding names another cluster, and that of a made-up one is old enough for the policy.
	y.history.Fleet.Spec.Drift.Delete = []spec.LeftoverKind{"network"}
	madeUp := record.Finding{Type: record.Leftover, Ref: network.Ref, Token: drift.Token(record.Leftover, "project", network), Proposable: true, FirstSeen: time.Unix(1, 0)}
	id := record.Digest("east", stray.Token)
	y.ledger.Removals[id] = record.Removal{ID: id, Finding: &stray, Declaration: spec.Declaration{Cluster: *precious.Adopt}, Memory: home}
	y.ledger.Removals["made-up"] = record.Removal{ID: "made-up", Finding: &madeUp, Memory: home}
	y.ledger.Projects["project"] = record.ProjectRecord{Identity: "project", Address: home.System, Findings: []record.Finding{madeUp}}
	if report := y.apply(t, stray.Token); len(y.cloud.deleted) > 0 || len(report.Cleanups) != 2 {
		t.Errorf("deleted %v: %+v", y.cloud.deleted, report.Cleanups)
	}
}

func TestAFailedListingNeitherMakesNorDeletesAFinding(t *testing.T) {
	y := newFakes()
	y.cloud.resources = append(y.cloud.resources, &inventory.Resource{
		Ref: inventory.Ref{Kind: inventory.FloatingIP, ID: "orphan"}, Description: "Floating IP for Kubernetes external service default/web from cluster gone",
	})
	findings := y.apply(t).Findings
	y.cloud.unknown = map[inventory.Kind]error{inventory.LoadBalancer: context.DeadlineExceeded}
	y.history.Fleet.Spec.Drift = spec.Drift{Delete: []spec.LeftoverKind{"floating-ip"}}
	// The ledger is read from JSON, which has nothing of what a pass saw for itself.
	y.ledger.Projects["project"].Findings[0].Sighted = false
	if report := y.apply(t); report.Failed() || !sameFindings(findings, report.Findings) {
		t.Errorf("the policy acted, or the findings changed: %+v", report)
	}
	if report := y.apply(t, findings[0].Token); !report.Failed() || len(y.cloud.deleted) > 0 {
		t.Errorf("deleted %v on an incomplete listing: %+v", y.cloud.deleted, report)
	}
	y.cloud.unknown = nil
	if y.apply(t); !slices.Equal(y.cloud.deleted, []string{"orphan"}) {
		t.Errorf("with complete listings, deleted %v", y.cloud.deleted)
	}
}

func TestAPanicEndsOnePassAndNotTheNext(t *testing.T) {
	y := newFakes()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var log strings.Builder
	passes := 0
	Serve(ctx, slog.New(slog.NewTextHandler(&log, nil)), func(ctx context.Context) (*Result, error) {
		pass := y.pass()
		switch passes++; passes {
		case 2:
			pass.Connector = nil // panics on another goroutine
		case 3:
			defer stop()
		}
		y.history.Fleet.Spec.Schedule = "@every 1s"
		return pass.Apply(ctx)
	})
	if passes != 3 || strings.Count(log.String(), "the pass failed") != 1 {
		t.Errorf("%d passes, and the log:\n%s", passes, &log)
	}
}

// sameFindings leaves out what the ledger does not store.
func sameFindings(a, b []record.Finding) bool {
	return cmp.Equal(a, b, cmpopts.IgnoreFields(record.Finding{}, "Sighted"))
}
