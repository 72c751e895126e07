//go:build !lab

package e2e

import (
	"slices"
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/testing/sim/etcd"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// What a hub object owns or names, and what a copied file points at.

const everyKindByPolicy = "minAge: 0s, delete: [load-balancer, floating-ip, security-group, port, network, subnet, router, add-on, work]"

func (w *World) patchOnHub(key hubstage.Key, fields hubstage.Fields) {
	_, err := w.Hub.Patch(w.t.Context(), key, fields)
	w.check(err)
}

func (w *World) markOnHub(key hubstage.Key) {
	w.patchOnHub(key, hubstage.Fields{"metadata": hubstage.Fields{"labels": hubstage.Fields{inventory.KeepMark: "true"}}})
}

func (w *World) setOwner(key, owner hubstage.Key) {
	o, err := w.Hub.Get(w.t.Context(), owner)
	w.check(err)
	w.patchOnHub(key, hubstage.Fields{"metadata": hubstage.Fields{"ownerReferences": []hubstage.Fields{
		{"apiVersion": o.GetAPIVersion(), "kind": o.GetKind(), "name": o.GetName(), "uid": o.GetUID()},
	}}})
}

func (w *World) createOnHub(kind hubstage.Kind, namespace, name string) hubstage.Key {
	key := hubstage.Key{Kind: kind, Namespace: namespace, Name: name}
	_, err := w.Hub.Create(w.t.Context(), hubstage.Object{Key: key})
	w.check(err)
	return key
}

func (w *World) expectUndeleted(key hubstage.Key) {
	w.t.Helper()
	live, err := w.Hub.Get(w.t.Context(), key)
	w.check(err)
	if live == nil || live.GetDeletionTimestamp() != nil {
		w.t.Errorf("%v has been deleted", key)
	}
}

func (w *World) inFleet(name string, layout stage.Layout) *capiCluster {
	return w.capiClusterIn(name, "fleet", name, layout).play(false)
}

func (w *World) nameInTemplate(c *capiCluster, fields hubstage.Fields) {
	w.patchOnHub(c.key(hubstage.OpenStackTemplate, "-md-0"), hubstage.Fields{"spec": hubstage.Fields{"template": hubstage.Fields{"spec": fields}}})
}

// tokenOfFinding runs a pass, which must report a finding that matches.
func (w *World) tokenOfFinding(match func(record.Finding) bool) string {
	r := w.Run("apply")
	i := slices.IndexFunc(r.Report.Findings, match)
	if i < 0 {
		w.t.Fatalf("no such finding among %+v", r.Report.Findings)
	}
	return r.Report.Findings[i].Token
}

func TestThePolicyLeavesWhatAClusterOnTheHubMade(t *testing.T) {
	w := New(t)
	w.inFleet("new", stage.Layout{API: true})
	w.Write(hubOnly("edge"), Declaration(w.Bystander()))
	before := w.State()
	w.Commit("Policy", Fleet("{drift: {"+everyKindByPolicy+"}}"))
	w.Run("apply")
	w.Run("apply")
	w.ExpectState(before)
}

func TestAClusterThatIsWantedOnTheHubDoesNotExpire(t *testing.T) {
	for _, how := range []string{"marked", "ignored"} {
		t.Run(how, func(t *testing.T) {
			w := New(t)
			c, ignore := w.inFleet("pr-7", stage.Layout{Workers: 1}), ""
			w.Write(hubOnly("edge"), Declaration(w.Bystander()))
			if how == "marked" {
				w.markOnHub(c.key(hubstage.CAPICluster, ""))
			} else {
				ignore = w.tokenOfFinding(func(f record.Finding) bool { return f.Kind == inventory.CAPICluster })
			}
			before := w.State()
			w.Commit("Expire", Fleet("{gracePeriod: 0s, drift: {ignore: ["+ignore+"], expire: [{cloud: "+CloudName+", name: 'fleet-pr-*', after: 1ms}]}}"))
			w.Run("apply")
			w.Run("apply")
			w.ExpectState(before)
		})
	}
}

func TestACleanupLeavesWhatADeclaredClustersTemplateNames(t *testing.T) {
	w := New(t)
	other := w.inFleet("other", stage.Layout{Workers: 1})
	w.remains("dead.example")
	var group inventory.Ref
	for ref, item := range w.State() {
		if item.Name == "masters.dead.example" {
			group = ref
		}
	}
	w.nameInTemplate(other, hubstage.Fields{"securityGroups": []hubstage.Fields{{"id": group.ID}}})
	w.Write(other.declaration())
	w.Commit("Policy", Fleet("{drift: {"+everyKindByPolicy+"}}"))
	before := w.State()
	w.Run("apply")
	w.Run("apply")
	after := w.State()
	if _, left := after[group]; !left || len(after) == len(before) {
		t.Errorf("the group is left: %v; %d of %d resources are", left, len(after), len(before))
	}
}

func TestANetworkThatANeighbourSelectsByTagsBlocks(t *testing.T) {
	w := New(t)
	prod, other := w.Tagged("prod", stage.Layout{Workers: 1}), w.inFleet("other", stage.Layout{Workers: 1})
	w.nameInTemplate(other, hubstage.Fields{"ports": []hubstage.Fields{{"network": hubstage.Fields{"filter": hubstage.Fields{"tags": []string{"cluster=prod"}}}}}})
	w.Write(Declaration(prod), other.declaration())
	w.Remove("prod")
	w.Run("apply").Expect(3, record.Blocked, "prod")
	w.ExpectLeft(prod.Subnet.Network)
}

func TestThePolicyLeavesAnIgnoredWorkAndAMarkedNamespacesWorks(t *testing.T) {
	for _, how := range []string{"ignored", "in a marked namespace"} {
		t.Run(how, func(t *testing.T) {
			w := New(t)
			w.Write(hubOnly("edge"))
			w.check(w.Hub.AddCluster(t.Context(), hubstage.Cluster{Name: "prod", AddOns: []hubstage.AddOn{{Name: "metrics"}}}))
			w.patchOnHub(spokeKey("prod"), hubstage.Fields{"metadata": hubstage.Fields{"finalizers": nil}})
			w.check(w.Hub.Delete(t.Context(), spokeKey("prod")))
			work, ignore := hubstage.Key{Kind: hubstage.ManifestWork, Namespace: "prod", Name: "addon-metrics-deploy-0"}, ""
			if how == "ignored" {
				ignore = w.tokenOfFinding(func(f record.Finding) bool { return strings.HasSuffix(f.Name, work.Name) })
			} else {
				w.markOnHub(hubstage.Key{Kind: hubstage.Namespace, Name: "prod"})
			}
			w.Commit("Policy", Fleet("{drift: {ignore: ["+ignore+"], "+everyKindByPolicy+"}}"))
			w.Run("apply")
			w.Run("apply")
			w.expectUndeleted(work)
		})
	}
}

func TestWhatAManagedClusterOwnsAndMustStayHoldsIt(t *testing.T) {
	for _, what := range []string{"a declared Cluster", "a marked ConfigMap"} {
		t.Run(what, func(t *testing.T) {
			w := New(t)
			w.ManagedCluster(busySpoke("prod", hubstage.CleanupOn))
			other := w.inFleet("other", stage.Layout{Workers: 1})
			owned := other.key(hubstage.CAPICluster, "")
			if what == "a marked ConfigMap" {
				owned = w.createOnHub(hubstage.ConfigMap, "prod", "audit")
				w.markOnHub(owned)
			}
			w.setOwner(owned, spokeKey("prod"))
			w.Write(hubOnly("prod"), other.declaration())
			w.Remove("prod")
			w.Run("apply").Expect(3, record.Held, "prod").expectHold("prod", record.HoldHost)
			w.expectUndeleted(owned)
		})
	}
}

func TestWhatAClusterOwnsAndANeighbourNeedsBlocksIt(t *testing.T) {
	for _, what := range []string{"its Cluster", "a Secret"} {
		t.Run(what, func(t *testing.T) {
			w := New(t)
			prod, other := w.inFleet("prod", stage.Layout{Workers: 1}), w.inFleet("other", stage.Layout{ControlPlane: 1})
			owned := other.key(hubstage.CAPICluster, "")
			if what == "a Secret" {
				owned = w.createOnHub(hubstage.Secret, "fleet", "registry-ca")
				w.patchOnHub(other.key(hubstage.KubeadmControlPlane, "-control-plane"), hubstage.Fields{"spec": hubstage.Fields{"kubeadmConfigSpec": hubstage.Fields{
					"files": []hubstage.Fields{{"contentFrom": hubstage.Fields{"secret": hubstage.Fields{"name": owned.Name}}}},
				}}})
			}
			w.setOwner(owned, prod.key(hubstage.CAPICluster, ""))
			w.Write(prod.declaration(), other.declaration())
			w.Remove("prod")
			w.Run("apply").Expect(3, record.Blocked, "prod")
			w.expectUndeleted(owned)
		})
	}
}

func TestANamespaceInWhichAClusterIsDeclaredStays(t *testing.T) {
	w := New(t)
	w.ManagedCluster(busySpoke("prod", hubstage.CleanupOn))
	unbuilt := hubOnly("payments")
	unbuilt.Spec.Hub = &spec.Hub{Context: HubContext, CAPI: &spec.CAPI{Namespace: "prod", Name: "payments"}}
	w.Write(hubOnly("prod"), unbuilt)
	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.expectUndeleted(hubstage.Key{Kind: hubstage.Namespace, Name: "prod"})
}

func TestANodeLeavesAnEtcdAndANodeThatAnotherClusterDeclaresToo(t *testing.T) {
	w := New(t)
	prod, copied := w.newEdgeNamed("prod", "10.0.0", "a", "b", "c"), w.newEdgeNamed("staging", "10.0.0", "x", "y", "z")
	members := prod.runEtcd(etcd.Member{Name: "a"}, etcd.Member{Name: "b"}, etcd.Member{Name: "c"})
	node := hubstage.Key{Kind: hubstage.KubeNode, Name: "z"}
	w.check(w.Hub.AddNode(t.Context(), hubstage.Node{Name: node.Name, Address: prod.servers["c"].Port.Address}))
	prod.declared.Spec.Context, copied.declared.Spec.Context, copied.declared.Spec.Etcd = HubContext, HubContext, prod.declared.Spec.Etcd
	prod.list("a", "b", "c")
	copied.list("x", "y", "z")
	w.Run("apply")

	copied.list("x", "y")
	holds := w.Run("apply").Expect(3, record.Held, "staging").Cluster("staging").Holds
	if len(holds) != 2 || holds[0].Kind != record.HoldDrain || holds[1].Kind != record.HoldEtcd {
		t.Fatalf("the holds are %v, want drain and etcd", holds)
	}
	w.Commit("Approve", Fleet("{gracePeriod: 0s, approve: ["+holds[0].Token+", "+holds[1].Token+"]}"))
	w.Run("apply")
	if _, left := w.State()[copied.servers["z"].Ref]; left || len(members.Changes()) > 0 {
		t.Errorf("the server is left: %v; etcd's changes: %v", left, members.Changes())
	}
	w.expectUndeleted(node)
}

func TestAMarkOnItsNodeOrOnWhatItsMachineOwnsHoldsANode(t *testing.T) {
	for kind, hold := range map[hubstage.Kind]record.HoldKind{hubstage.KubeNode: record.HoldDrain, hubstage.ConfigMap: record.HoldManaged} {
		t.Run(string(kind), func(t *testing.T) {
			w := New(t)
			prod := w.inFleet("prod", stage.Layout{ControlPlane: 1, Workers: 2})
			declared, server := prod.declaration(), prod.Workers[1]
			if kind == hubstage.KubeNode {
				declared.Spec.Context = HubContext
				w.check(w.Hub.AddNode(t.Context(), hubstage.Node{Name: server.Name, ServerID: server.ID}))
				w.markOnHub(hubstage.Key{Kind: kind, Name: server.Name})
			} else {
				owned := w.createOnHub(kind, "fleet", "audit")
				w.setOwner(owned, hubstage.Key{Kind: hubstage.CAPIMachine, Namespace: "fleet", Name: server.Name})
				w.markOnHub(owned)
			}
			w.Write(withNodes(declared, serverNames(prod.Workers...)...))
			before := w.State()
			w.Write(withNodes(declared, prod.Workers[0].Name))
			w.Run("apply").Expect(3, record.Held, "prod").expectHold("prod", hold)
			w.ExpectState(before)
		})
	}
}

func TestKopsControlPlaneIsHeldThoughItIsListedAsAWorker(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{ControlPlane: 1, Workers: 1})
	w.Write(withNodes(Declaration(prod), prod.ControlPlane[0].Name, prod.Workers[0].Name))
	w.Write(withNodes(Declaration(prod), prod.Workers[0].Name))
	w.Run("apply").Expect(3, record.Held, "prod").expectHold("prod", record.HoldEtcd)
}

func TestARenamedNodeEndsAsReleased(t *testing.T) {
	w := New(t)
	edge := w.newEdge("10.0.0", "w-1", "w-2")
	edge.list("w-1", "w-2")
	w.Run("apply")
	w.byHand(stage.Nova, "PUT", map[string]any{"server": map[string]string{"name": "ingress"}}, "servers", edge.servers["w-2"].ID)
	before := w.State()
	edge.list("w-1", "ingress")
	if removals := w.Run("apply").Cluster(edge.Name).Removals; len(removals) != 1 || removals[0].State != record.Released {
		t.Errorf("the removals are %+v, want one that is released", removals)
	}
	w.ExpectState(before)
}

func TestTheTokenOfKeptDataLapsesOnceItIsInUse(t *testing.T) {
	w := New(t)
	prod, next := w.Kops("prod", stage.Layout{Workers: 1}), w.Kops("next", stage.Layout{Workers: 1})
	volume := prod.Claim("db", prod.Workers[0])
	w.Declare(prod, next)
	w.Remove("prod")
	token := w.Run("apply").Expect(0, record.Deleted, "prod").Cluster("prod").KeptData[0].Token
	w.Attach(volume, next.Workers[0])
	w.Commit("Approve", Fleet("{approve: ["+token+"]}"))
	w.Run("apply")

	w.byHand(stage.Nova, "DELETE", nil, "servers", next.Workers[0].ID, "os-volume_attachments", volume.ID)
	w.SimCloud.Settle()
	w.tokenOfFinding(func(f record.Finding) bool { return f.Ref == volume && f.Lapsed })
	w.ExpectLeft(volume)
}

func TestWhatAHeldOrReleasedClustersTemplateNamesStays(t *testing.T) {
	for _, onRemove := range []spec.OnRemove{spec.OnRemoveHold, spec.OnRemoveRelease} {
		t.Run(string(onRemove), func(t *testing.T) {
			w := New(t)
			prod, other := w.Kops("prod", stage.Layout{Workers: 1}), w.inFleet("other", stage.Layout{Workers: 1})
			w.nameInTemplate(other, hubstage.Fields{"ports": []hubstage.Fields{{"network": hubstage.Fields{"id": prod.Subnet.Network.ID}}}})
			declared := other.declaration()
			declared.Spec.OnRemove = onRemove
			w.Write(declared, Declaration(prod), Declaration(w.Bystander()))
			w.Remove("other", "prod")
			w.Run("apply").Expect(3, record.Blocked, "prod")
			w.ExpectNoWritesTo(prod.Subnet.Network, prod.Router)
		})
	}
}

func TestANodeLeavesAVolumeThatItsPodsUse(t *testing.T) {
	w := New(t)
	prod := w.Tagged("prod", stage.Layout{Workers: 2})
	server, volume, declared := prod.Workers[1], prod.Builder.Volume(stage.Named("restored")), Declaration(prod)
	declared.Spec.Context, declared.Spec.OpenStack.Volumes = HubContext, spec.Delete
	w.Attach(volume, server)
	w.check(w.Hub.AddNode(t.Context(), hubstage.Node{Name: server.Name, ServerID: server.ID}))
	_, err := w.Hub.Patch(t.Context(), hubstage.Key{Kind: hubstage.KubeNode, Name: server.Name},
		hubstage.Fields{"status": hubstage.Fields{"volumesInUse": []string{"kubernetes.io/csi/cinder.csi.openstack.org^" + volume.ID}}}, "status")
	w.check(err)
	w.Write(withNodes(declared, serverNames(prod.Workers...)...))
	w.Write(withNodes(declared, prod.Workers[0].Name))
	w.Run("apply")
	after := w.State()
	_, dataLeft := after[volume]
	if _, serverLeft := after[server.Ref]; serverLeft || !dataLeft {
		t.Errorf("the server is left: %v, and the volume: %v", serverLeft, dataLeft)
	}
}
