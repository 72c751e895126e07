package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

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

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// shelf is a System in which a delete simply takes the resource.
type shelf struct {
	System
	name      string
	mu        sync.Mutex
	resources []*inventory.Resource
	unknown   map[inventory.Kind]error
	deleted   []string
}

func (s *shelf) Identity() string { return s.name }

func (s *shelf) List(context.Context, ...inventory.Kind) inventory.Listing {
	s.mu.Lock()
	defer s.mu.Unlock()
	return inventory.Listing{Resources: slices.Clone(s.resources), Unknown: s.unknown}
}

func (s *shelf) Do(_ context.Context, op inventory.Operation) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.resources = where(s.resources, func(r *inventory.Resource) bool { return r.Ref != op.Target.Ref })
	s.deleted = append(s.deleted, op.Target.ID)
	return true, nil
}

// yard is everything that a pass needs, around one declared cluster with an etcd.
type yard struct {
	Connector
	history     spec.History
	ledger      Ledger
	cloud, etcd *shelf
	etcdDown    bool
}

func newYard(members ...*inventory.Resource) *yard {
	y := &yard{cloud: &shelf{name: "project"}, etcd: &shelf{name: "etcd", resources: members}}
	y.ledger = Ledger{Removals: map[string]Removal{}, Projects: map[string]ProjectRecord{}}
	y.history = spec.History{Fleet: spec.DefaultFleet("east"), Declared: []spec.Declaration{{Cluster: spec.Cluster{
		Metadata: spec.Metadata{Name: "prod"},
		Spec: spec.ClusterSpec{
			OpenStack: &spec.OpenStack{Cloud: "lab", Provisioner: spec.Kops, ID: "prod"}, Etcd: &spec.Etcd{Endpoints: []string{"https://etcd.example"}},
		},
	}}}}
	y.addServer("prod", "10.0.0.1")
	return y
}

func (y *yard) addServer(cluster, address string) {
	y.cloud.resources = append(y.cloud.resources, &inventory.Resource{
		Ref: inventory.Ref{Kind: inventory.Server, ID: address}, Metadata: map[string]string{kopsClusterKey: cluster},
		Addresses: []inventory.Address{{IP: netip.MustParseAddr(address)}},
	})
}

func memberAt(address string, healthy bool) *inventory.Resource {
	return &inventory.Resource{
		Ref: inventory.Ref{Kind: inventory.EtcdMember, ID: address}, Addresses: []inventory.Address{{IP: netip.MustParseAddr(address)}},
		Etcd: &inventory.EtcdDetail{PeerHosts: []string{address}, Started: true, Healthy: healthy},
	}
}

func (y *yard) History(context.Context) (*spec.History, error)        { return &y.history, nil }
func (y *yard) Tip(context.Context) (string, error)                   { return "", nil }
func (y *yard) Cloud(context.Context, string, string) (System, error) { return y.cloud, nil }
func (y *yard) Acquire(context.Context, string) (Lease, error)        { return y, nil }
func (y *yard) Held() error                                           { return nil }
func (y *yard) Release(context.Context) error                         { return nil }
func (y *yard) Load(context.Context) (*Ledger, error)                 { return &y.ledger, nil }

func (y *yard) Etcd(context.Context, []string) (System, error) {
	if y.etcdDown {
		return nil, context.DeadlineExceeded
	}
	return y.etcd, nil
}

func (y *yard) Save(_ context.Context, u Update) error {
	for _, project := range u.Projects {
		y.ledger.Projects[project.Identity] = project
	}
	return nil
}

func (y *yard) pass() *Pass {
	return &Pass{Source: y, Connector: y, Leases: y, Log: slog.New(slog.DiscardHandler), Journal: func(spec.Fleet) (Journal, error) { return y, nil }}
}

func (y *yard) apply(t *testing.T, approve ...string) *Report {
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
	y := newYard(memberAt("10.0.0.1", false), memberAt("10.0.0.2", false), memberAt("10.0.0.3", true), memberAt("10.0.0.4", true))
	report := y.apply(t)
	if f := report.Findings; len(f) != 1 || f[0].Type != StaleMember || f[0].ID != "10.0.0.2" || f[0].Proposable || report.Failed() {
		t.Fatalf("got %+v", report)
	}
	y.etcdDown = true
	if again := y.apply(t); !sameJSON(report.Findings, again.Findings) {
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
	y := newYard()
	y.addServer("stray", "10.0.0.8")
	y.addServer("precious", "10.0.0.9")
	network := &inventory.Resource{Ref: inventory.Ref{Kind: inventory.Network, ID: "office"}}
	y.cloud.resources = append(y.cloud.resources, network)
	findings := y.apply(t).Findings
	precious, stray := findings[0], findings[1]
	home := Memory{System: Address{Type: CloudSystem, Name: "lab"}}

	// The record of an approved finding names another cluster, and that of a made-up one is old enough for the policy.
	y.history.Fleet.Spec.Drift.Delete = []spec.LeftoverKind{"network"}
	madeUp := Finding{Type: Leftover, Ref: network.Ref, Token: findingToken(Leftover, "project", network), Proposable: true, FirstSeen: time.Unix(1, 0)}
	id := newID(&y.ledger, true, "east", stray.Token)
	y.ledger.Removals[id] = Removal{ID: id, Finding: &stray, Declaration: spec.Declaration{Cluster: *precious.Adopt}, Memory: home}
	y.ledger.Removals["made-up"] = Removal{ID: "made-up", Finding: &madeUp, Memory: home}
	y.ledger.Projects["project"] = ProjectRecord{Identity: "project", Address: home.System, Findings: []Finding{madeUp}}
	if report := y.apply(t, stray.Token); len(y.cloud.deleted) > 0 || len(report.Cleanups) != 2 {
		t.Errorf("deleted %v: %+v", y.cloud.deleted, report.Cleanups)
	}
}

func TestAFailedListingNeitherMakesNorDeletesAFinding(t *testing.T) {
	y := newYard()
	y.cloud.resources = append(y.cloud.resources, &inventory.Resource{
		Ref: inventory.Ref{Kind: inventory.FloatingIP, ID: "orphan"}, Description: "Floating IP for Kubernetes external service default/web from cluster gone",
	})
	findings := y.apply(t).Findings
	y.cloud.unknown = map[inventory.Kind]error{inventory.LoadBalancer: context.DeadlineExceeded}
	y.history.Fleet.Spec.Drift = spec.Drift{Delete: []spec.LeftoverKind{"floating-ip"}}
	// The ledger is read from JSON, which has nothing of what a pass saw for itself.
	y.ledger.Projects["project"].Findings[0].Sighted = false
	if report := y.apply(t); report.Failed() || !sameJSON(findings, report.Findings) {
		t.Errorf("the policy acted, or the findings changed: %+v", report)
	}
	if report := y.apply(t, findings[0].Token); !report.Failed() || len(y.cloud.deleted) > 0 {
		t.Errorf("deleted %v on a partial picture: %+v", y.cloud.deleted, report)
	}
	y.cloud.unknown = nil
	if y.apply(t); !slices.Equal(y.cloud.deleted, []string{"orphan"}) {
		t.Errorf("with a whole picture, deleted %v", y.cloud.deleted)
	}
}

func TestAPanicEndsOnePassAndNotTheNext(t *testing.T) {
	y := newYard()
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
