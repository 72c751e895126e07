// Package sample makes lifelike records for the tests of reports and its sub-packages.
package sample

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// Now is the time of the samples' pass.
var Now = time.Date(2026, 3, 12, 9, 30, 0, 0, time.UTC)

func hash(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))[:40] }

// Commit is a commit with that subject.
func Commit(subject string, at time.Time) spec.Commit {
	return spec.Commit{Hash: hash(subject), Author: "Platform team", Date: at, Subject: subject}
}

// Cluster is a declared kops cluster.
func Cluster(name string) record.ClusterRecord {
	team := "platform"
	if strings.HasPrefix(name, "p") {
		team = "shop"
	}
	return record.ClusterRecord{
		Placement: record.Placement{Project: "project-1"},
		Declaration: spec.Declaration{Path: "clusters/" + name + ".yaml", Since: hash(name), Cluster: spec.Cluster{
			APIVersion: spec.APIVersion, Kind: "Cluster", Metadata: spec.Metadata{Name: name, Labels: map[string]string{"team": team}},
			Spec: spec.ClusterSpec{
				OnRemove:  spec.OnRemoveDelete,
				OpenStack: &spec.OpenStack{Cloud: "east", Provisioner: spec.Kops, ID: name, Volumes: spec.Keep, FloatingIPs: spec.Delete},
				Hub:       &spec.Hub{ManagedCluster: name},
			},
		}},
	}
}

// Waiting is the plan for a kops cluster with that many workers, each with a port and two volumes.
func Waiting(name string, workers int, reported time.Time) record.Removal {
	r := teardown(name, workers, reported)
	r.State, r.Summary, r.Steps = record.Waiting, "It is deleted when its grace period ends. To cancel, declare it again.", nil
	r.NowToken = "now-" + hash(name)[:12]
	for i, e := range r.Resources {
		if e.Action != record.ActionKeep {
			r.Resources[i].Outcome = record.OutcomePending
		}
	}
	return r
}

// Held is Waiting, for a protected cluster.
func Held(name string, reported time.Time) record.Removal {
	r := Waiting(name, 2, reported)
	r.State, r.Summary = record.Held, "Held: Its last declaration said onRemove: hold."
	r.Holds = []record.Hold{{Kind: "protected", Reason: "Its last declaration said onRemove: hold.", Token: "protected-" + hash(name)[:8]}}
	return r
}

// Deleted is Waiting, carried out an hour later.
func Deleted(name string, workers int, reported time.Time) record.Removal {
	r := teardown(name, workers, reported)
	r.State, r.Summary, r.Started = record.Deleted, fmt.Sprintf("Deleted %d resources, kept 1.", len(r.Resources)-1), r.Due
	r.Finished = r.Steps[len(r.Steps)-1].Finished
	r.PossibleLeftovers = []record.Remnant{{
		Ref: inventory.Ref{Kind: inventory.SecurityGroup, ID: uuid.NewSHA1(uuid.Nil, []byte(name)).String()}, Name: "allow-monitoring",
		Why: "only the cluster's ports wore it", Token: "leftover-" + hash(name)[:12],
	}}
	r.NotLookedAt = []inventory.Kind{inventory.Share}
	r.Request = &record.Request{
		Number: 214, URL: "https://forge.example/platform/fleet/pulls/214", Told: record.Deleted,
		Author: "shop-team", Approvers: []string{"on-call", "security"}, MergedBy: "on-call",
	}
	r.Approvals = []record.Approval{{
		Hold:    record.Hold{Kind: record.HoldProtected, Reason: "Its last declaration said onRemove: hold.", Token: "protected-" + hash(name)[:8]},
		Commit:  Commit("Approve "+name, reported.Add(20*time.Minute)),
		Request: &record.Request{Number: 215, URL: "https://forge.example/platform/fleet/pulls/215", Told: record.Deleted, Author: "security", MergedBy: "on-call"},
	}}
	return r
}

// StrangerID is the ID of the server that blocks Blocked.
const StrangerID = "5d41c0de-7a3b-4c1e-8f2a-90b7e6d3a114"

// Blocked is Deleted, with a stranger on its network.
func Blocked(name string, reported time.Time) record.Removal {
	r := Deleted(name, 1, reported)
	r.State, r.Finished = record.Blocked, time.Time{}
	r.Summary = "Server build-runner-2 is not the cluster's and still uses its network. Move or delete it, and the next pass finishes."
	for i, e := range r.Resources {
		if e.Kind == inventory.Network || e.Kind == inventory.Subnet || e.Kind == inventory.Router || e.Kind == inventory.RouterInterface {
			r.Resources[i].Outcome, r.Resources[i].Detail = record.OutcomeBlocked, "server build-runner-2 ("+StrangerID+") still needs it"
		}
	}
	return r
}

type builder struct {
	record.Removal
	ended map[inventory.Ref]time.Time
}

// add appends an entry, and the step that takes it once all that it comes after have gone.
func (b *builder) add(kind inventory.Kind, name, why string, seconds float64, after ...inventory.Ref) *record.Entry {
	id := uuid.NewSHA1(uuid.Nil, fmt.Appendf(nil, "%s %d", b.Cluster, len(b.Resources)))
	e := record.Entry{Ref: inventory.Ref{Kind: kind, ID: id.String()}, Name: name, Why: why, After: after, Action: record.ActionDelete, Outcome: record.OutcomeDeleted}
	start := b.Due
	for _, ref := range after {
		if b.ended[ref].After(start) {
			start = b.ended[ref]
		}
	}
	if seconds > 0 {
		b.ended[e.Ref] = start.Add(time.Duration(seconds*float64(1000+int(id[0]))) * time.Millisecond)
		b.Steps = append(b.Steps, record.StepTime{Ref: e.Ref, Name: name, Verb: inventory.Delete, Started: start, Finished: b.ended[e.Ref]})
	}
	b.Resources = append(b.Resources, e)
	return &b.Resources[len(b.Resources)-1]
}

func teardown(name string, workers int, reported time.Time) record.Removal {
	cluster := Cluster(name)
	b := &builder{ended: map[inventory.Ref]time.Time{}, Removal: record.Removal{
		ID: "r-" + hash(name)[:12], Cluster: name, Commit: Commit("Retire "+name, reported.Add(-2*time.Minute)),
		Declaration: cluster.Declaration, Placement: cluster.Placement,
		FirstReported: reported, Due: reported.Add(time.Hour), Memory: record.Memory{Noticed: reported, Agent: record.AgentAlive},
	}}
	tagged := "tagged KubernetesCluster=" + name
	var addOns, onSubnet, servers []inventory.Ref
	for _, addOn := range []string{"work-manager", "cluster-proxy", "policy-controller"} {
		e := b.add(inventory.AddOn, name+"/"+addOn, "in the cluster's hub namespace", 1.4)
		e.ObjectKind, addOns = "ManagedClusterAddOn", append(addOns, e.Ref)
	}
	managed := b.add(inventory.ManagedCluster, name, "named by the declaration", 1.2, addOns...).Ref
	work := b.add(inventory.Work, name+"/monitoring", "in the cluster's hub namespace", 0.6, managed).Ref
	for i, service := range []string{"api", "ingress", "registry"} {
		balancer := b.add(inventory.LoadBalancer, service+"."+name, "on the cluster's own subnet", 6, work).Ref
		onSubnet = append(onSubnet, balancer)
		for _, kind := range []inventory.Kind{inventory.Listener, inventory.Pool} {
			b.add(kind, service+"-443", "part of load balancer "+service+"."+name, 0).With = balancer
		}
		address := fmt.Sprintf("203.0.113.%d", int(sha256.Sum256([]byte(name))[0])%80*3+i+1)
		b.add(inventory.FloatingIP, address, "allocated for a Service of the cluster", 0.7, work).Addresses = []string{address}
	}
	for i := range 3 + workers {
		node := fmt.Sprintf("control-plane-%d", i+1)
		if i >= 3 {
			node = fmt.Sprintf("nodes-%d", i-2)
		}
		server := b.add(inventory.Server, node, tagged, 3.5, work)
		server.Size = inventory.Size{Cores: 4, MemoryMB: 16384}
		ref := server.Ref
		port := b.add(inventory.Port, "port-"+node, tagged, 0.6, ref)
		port.Addresses = []string{fmt.Sprintf("10.0.32.%d", i+10)}
		servers, onSubnet = append(servers, ref), append(onSubnet, port.Ref)
		for _, disk := range []string{"root", "local"} {
			b.add(inventory.Volume, disk+"-"+node, tagged, 1.5, ref).Size = inventory.Size{StorageGB: 40}
		}
	}
	b.add(inventory.ServerGroup, "control-plane."+name, "holds only the cluster's servers", 0.2, servers...)
	b.add(inventory.KeyPair, "kubernetes-"+name, "named as kops names the cluster's key", 0.1)
	for _, role := range []string{"masters.", "nodes."} {
		b.add(inventory.SecurityGroup, role+name, "used only by the cluster's ports", 0.5, onSubnet[3:]...)
	}
	data := b.add(inventory.Volume, "pvc-postgres-0", "a data volume; they stay unless volumes: delete", 0)
	data.Claim = "shop/postgres-0"
	data.Action, data.Outcome, data.Size = record.ActionKeep, record.OutcomeKept, inventory.Size{StorageGB: 200}
	b.KeptData = []record.Remnant{{
		Ref: data.Ref, Name: data.Name, Claim: data.Claim, Why: data.Why, Size: data.Size, Created: reported.AddDate(0, 0, -90), Token: "leftover-" + hash(data.ID)[:12],
	}}
	link := b.add(inventory.RouterInterface, name, "joins the cluster's router and subnet", 1.8, onSubnet...).Ref
	b.add(inventory.Router, name, tagged, 1.1, link)
	subnet := b.add(inventory.Subnet, "nova."+name, tagged, 0.8, append(onSubnet, link)...).Ref
	network := b.add(inventory.Network, name, tagged, 0.9, subnet).Ref
	b.add(inventory.Namespace, name, "the cluster's hub namespace, with no stranger in it", 0.7, network, work)
	return b.Removal
}

// Findings is a leftover, an undeclared cluster in a cloud and on a hub, and a missing one.
func Findings(now time.Time) []record.Finding {
	adopt := Cluster("scratch.example").Declaration.Cluster
	adopt.Metadata.Labels, adopt.Spec.OnRemove = nil, spec.OnRemoveHold
	onHub := adopt
	adopt.Spec.Hub, onHub.Spec.OpenStack = nil, nil
	return []record.Finding{{
		Type: record.Leftover, Ref: inventory.Ref{Kind: inventory.LoadBalancer, ID: "7c1d0a52-4be1-4f0e-9d38-2f6a51c0e9b7"},
		Name: "kube_service_kubernetes_shop_web", Reason: "It was made for Service shop/web, and all its members are gone.", Token: "leftover-3f9a61c2",
		Where: "cloud east", Addresses: []string{"198.51.100.23"}, Created: now.Add(-41 * 24 * time.Hour), FirstSeen: now.Add(-50 * time.Hour),
	}, {
		Type: record.Undeclared, Ref: inventory.Ref{Kind: inventory.Network, ID: "e02b7f64-91c3-4a77-b5d0-6c8e13f4a290"},
		Name: "scratch.example", Reason: "A live kops cluster that Git never declared.", Token: "undeclared-b81d07e4",
		Where: "cloud east", Size: inventory.Size{Cores: 12, MemoryMB: 49152, StorageGB: 240}, FirstSeen: now.Add(-3 * time.Hour), Adopt: &adopt,
	}, {
		Type: record.Undeclared, Ref: inventory.Ref{Kind: inventory.ManagedCluster, ID: "91b3c7aa-02de-4f55-8c1b-5be0a4d7f3c6"},
		Name: "scratch.example", Reason: "A ManagedCluster that Git never declared.", Token: "undeclared-40c2aa19",
		Where: "the hub", FirstSeen: now.Add(-3 * time.Hour), Adopt: &onHub,
	}, {
		Type: record.Missing, Ref: inventory.Ref{Kind: "cluster", ID: "edge-2.example"}, Cluster: "edge-2.example",
		Name: "edge-2.example", Reason: "Git declares it, and nothing of it is live.", Token: "missing-77e1f0b3",
		Where: "cloud east", FirstSeen: now.Add(-time.Hour),
	}}
}

// Update is the first news of a fleet that has something in every state.
func Update(now time.Time) record.Update {
	u := record.Update{
		Time: now, Commit: Commit("Retire staging.example", now), Summary: "Record the fleet",
		Fleet: spec.Fleet{Metadata: spec.Metadata{Name: "east"}, Spec: spec.FleetSpec{Schedule: "*/15 * * * *"}},
		Projects: []record.ProjectRecord{{
			Identity: "https://keystone.example/v3#project-1", Address: record.Address{Type: record.CloudSystem, Name: "east"}, Findings: Findings(now),
		}},
		Removals: []record.Removal{
			Held("payments.example", now.Add(-5*time.Hour)), Blocked("ci-runners.example", now.Add(-26*time.Hour)),
			Waiting("staging.example", 2, now.Add(-10*time.Minute)), Deleted("prod.example", 15, now.Add(-3*time.Hour)),
		},
	}
	gone := u.Removals[3]
	u.Projects[0].Remains = []record.Remains{{Removal: gone.ID, Cluster: gone.Cluster, PossibleLeftovers: gone.PossibleLeftovers, KeptData: gone.KeptData}}
	for _, name := range []string{"analytics.example", "edge-1.example", "edge-2.example", "prod.example-2"} {
		u.Clusters = append(u.Clusters, Cluster(name))
	}
	return u
}

// Hostile is text that tries to be markup, a mention, a quick action and a terminal escape.
const Hostile = "<img src=x onerror=alert(1)></script>\"'`` ` | [a](javascript:x) **b** @all #1 www.evil.example \\|\n/close\r\n```\n# h\x1b[2J\u009b1m\u202e\x00"

// HostileRemoval has Hostile in every text that comes from outside.
func HostileRemoval() record.Removal {
	r := Deleted(Hostile, 0, Now)
	r.ID, r.State, r.Summary, r.Problems = "../"+Hostile, record.Held, Hostile, []string{Hostile}
	r.Commit.Author = Hostile
	r.Holds = []record.Hold{{Reason: Hostile, Token: Hostile}}
	r.Request.URL, r.Request.Author, r.Request.Approvers = "javascript:alert(1)", Hostile, []string{Hostile}
	r.Approvals[0].Request.URL = r.Request.URL
	r.Approvals[0].Kind, r.Approvals[0].Reason, r.Approvals[0].Token, r.Approvals[0].Commit.Author = Hostile, Hostile, Hostile+"2", Hostile
	r.Declaration.Cluster.Metadata.Labels = map[string]string{Hostile: Hostile}
	r.Resources[1].ObjectKind, r.Resources[2].Claim = Hostile, Hostile
	r.Resources[0].Why, r.Resources[0].Detail, r.Resources[0].Addresses = Hostile, Hostile, []string{Hostile}
	r.Resources[len(r.Resources)-1].ID = Hostile
	r.Steps[0].Error = Hostile
	r.PossibleLeftovers[0] = record.Remnant{Ref: inventory.Ref{Kind: Hostile, ID: Hostile}, Name: Hostile, Why: Hostile, Token: Hostile}
	return r
}

// HostileFinding has Hostile in every text that comes from outside.
func HostileFinding() record.Finding {
	f := Findings(Now)[1]
	f.ID, f.Name, f.Reason, f.Where, f.Token, f.Adopt.Metadata.Name = Hostile+"id", Hostile, Hostile, Hostile, Hostile, Hostile
	return f
}

// WithHistory adds n removals that closed over the year before the update.
func WithHistory(u record.Update, n, workers int) record.Update {
	for i := range n {
		ago := time.Duration((i*i+n)*330*24/(n*n+n)) * time.Hour
		u.Removals = append(u.Removals, Deleted(fmt.Sprintf("preview-%d.example", 900-i), i%(workers+1), u.Time.Add(-ago)))
	}
	return u
}

// WithHostile adds an open and a closed removal, a cluster, a finding and a problem that are all Hostile.
func WithHostile(u record.Update) record.Update {
	closed := HostileRemoval()
	closed.ID, closed.State = closed.ID+"closed", record.Deleted
	u.Removals = append(u.Removals, HostileRemoval(), closed)
	u.Clusters = append(u.Clusters, Cluster(Hostile))
	u.Projects = append(u.Projects, record.ProjectRecord{Findings: []record.Finding{HostileFinding()}, Problems: []string{Hostile}})
	return u
}
