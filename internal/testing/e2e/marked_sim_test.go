//go:build !lab

package e2e

import (
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// What has the cluster's exact marker, and shows in some other way that it is not to go.

func TestAMarkedThingThatMayBeAnothersHoldsTheRemoval(t *testing.T) {
	for name, build := range map[string]func(w *World, team stage.Builder, lan stage.Subnet) (*stage.Cluster, inventory.Ref){
		"another team's server": func(w *World, team stage.Builder, lan stage.Subnet) (*stage.Cluster, inventory.Ref) {
			return w.Tagged("prod", stage.Layout{Workers: 2, Subnet: lan}),
				team.Server(stage.ServerSpec{Label: stage.TagLabel("galera", "cluster=prod", "team=dba"), Subnet: lan}).Ref
		},
		"a group of two clusters": func(w *World, team stage.Builder, _ stage.Subnet) (*stage.Cluster, inventory.Ref) {
			return w.Tagged("prod", stage.Layout{Workers: 1}), team.SecurityGroup(stage.Label{Name: "ssh", Tags: []string{"cluster=prod", "cluster=shop"}})
		},
		"a restored disk": func(w *World, team stage.Builder, _ stage.Subnet) (*stage.Cluster, inventory.Ref) {
			return w.Kops("prod", stage.Layout{Workers: 1}),
				team.Volume(stage.Label{Name: "a.etcd-main.prod", Metadata: map[string]string{"KubernetesCluster": "prod", "owner": "audit"}})
		},
		"a node's clone on another network": func(w *World, team stage.Builder, lan stage.Subnet) (*stage.Cluster, inventory.Ref) {
			return w.Kops("prod", stage.Layout{Workers: 1}),
				team.Server(stage.ServerSpec{Label: stage.Label{Name: "forensics", Metadata: map[string]string{"KubernetesCluster": "prod"}}, Subnet: lan}).Ref
		},
		"another team's listener": func(w *World, team stage.Builder, _ stage.Subnet) (*stage.Cluster, inventory.Ref) {
			prod := w.Kops("prod", stage.Layout{Workers: 1})
			balancer := prod.Service(stage.Service{Name: "web", Cluster: "prod", Editable: true})
			team.Listen(balancer, stage.Listener{Name: "mail", Port: 25, Tags: []string{"team=mail"}})
			return prod, balancer.Ref
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			team, lan, _ := office(w)
			prod, doubtful := build(w, team, lan)
			w.Declare(prod, w.Bystander())
			before := w.State()

			w.Remove("prod")
			token := w.Run("apply").Expect(3, record.Held, "prod").expectHold("prod", record.HoldBroad)
			w.ExpectState(before)

			w.Commit("Approve", Fleet("{gracePeriod: 0s, approve: ["+token+"]}"))
			w.Run("apply").Expect(0, record.Deleted, "prod")
			if _, left := w.State()[doubtful]; left {
				t.Errorf("%v is left after the approval", doubtful)
			}
		})
	}
}

func TestATagThatMostServersHaveIsTheClusters(t *testing.T) {
	w := New(t)
	prod := w.Tagged("prod", stage.Layout{Workers: 1})
	for _, name := range []string{"a", "b"} {
		prod.Builder.Server(stage.ServerSpec{Label: stage.TagLabel(name, "cluster=prod", "team=platform"), Subnet: prod.Subnet})
	}
	prod.Builder.SecurityGroup(stage.TagLabel("nodes", "cluster=prod", "team=platform"))
	w.Declare(prod, w.Bystander())
	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod")
}

func TestASnapshotOfAnOpenShiftNodeAndAServerKeptByAddressStay(t *testing.T) {
	w := New(t)
	prod := w.OpenShift("prod", stage.Layout{Workers: 2})
	image := w.As("operator").Image(stage.Label{Name: "master-0-backup", Tags: []string{"openshiftClusterID=" + prod.Declared.ID}})
	prod.Declared.Keep = []string{prod.Workers[0].Port.Address}
	w.Declare(prod, w.Bystander())
	w.Remove("prod")
	w.Run("apply")
	after := w.State()
	for ref, want := range map[inventory.Ref]bool{image: true, prod.Workers[0].Ref: true, prod.Workers[1].Ref: false} {
		if _, left := after[ref]; left != want {
			t.Errorf("%v is left: %v, want %v", ref, left, want)
		}
	}
}

func TestAClustersFileThatWasSavedOverOrConvertedIsASlip(t *testing.T) {
	for name, files := range map[string]gittest.Files{
		"kops's manifest": {Path("prod"): "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nmetadata:\n  name: prod\n"},
		"a kubeconfig":    {Path("prod"): "apiVersion: v1\nkind: Config\ncurrent-context: admin\n"},
		"encrypted":       {Path("prod"): gittest.Gone, "clusters/prod.enc.yaml": "apiVersion: ENC[AES256_GCM,data:eA==]\nkind: ENC[AES256_GCM,data:eA==]\n"},
		"a template":      {Path("prod"): gittest.Gone, Path("prod") + ".j2": "metadata:\n  name: {{ name }}\n"},
		"Jsonnet":         {Path("prod"): gittest.Gone, "clusters/all.jsonnet": "local c = import 'c.libsonnet';\nc.kops('prod')\n"},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			w.Declare(w.Kops("prod", stage.Layout{Workers: 1}), w.Bystander())
			before := w.State()
			w.Commit("Edit", files)
			w.Run("apply").Expect(3, record.Held, "prod").expectHold("prod", record.HoldSlip)
			w.ExpectState(before)
		})
	}
}

func TestANodeThatIsCommentedOutIsHeldUntilItsLineGoes(t *testing.T) {
	const first = "apiVersion: unmoor.dev/v1\nkind: Cluster\nmetadata: {name: prod}\nspec:\n" +
		"  openstack: {cloud: " + CloudName + ", provisioner: tags, tags: [cluster=prod]}\n  nodes:\n  - name: prod-worker-1\n"
	w := New(t)
	prod := w.Tagged("prod", stage.Layout{Workers: 2})
	w.Commit("Declare", gittest.Files{Path("prod"): first + "  - name: prod-worker-2\n"})
	w.Run("apply")
	before := w.State()

	w.Commit("Comment", gittest.Files{Path("prod"): first + "  # - name: prod-worker-2\n"})
	if run := w.Run("apply"); run.Code != 3 {
		t.Errorf("apply exits with %d, want 3", run.Code)
	}
	w.ExpectState(before)

	w.Commit("Remove", gittest.Files{Path("prod"): first + "  # prod-worker-2 is retired\n"})
	w.Run("apply")
	if _, left := w.State()[prod.Workers[1].Ref]; left {
		t.Error("the node is left")
	}
}

func TestWhatIsKeptKeepsWhatItWouldGoWith(t *testing.T) {
	for name, build := range map[string]func(w *World, prod *stage.Cluster) []inventory.Ref{
		"a DNS record": func(w *World, prod *stage.Cluster) []inventory.Ref {
			address := prod.Service(stage.Service{Name: "web"}).Address
			prod.Declared.Keep = []string{"shop.example.org"}
			return []inventory.Ref{prod.Builder.RegisteredRecord(w.Zone("example.org"), "shop.example.org", address.Address, prod.Name), address.Ref}
		},
		"a load balancer with a DNS name": func(w *World, prod *stage.Cluster) []inventory.Ref {
			balancer := prod.Service(stage.Service{Name: "web"})
			prod.Declared.Keep = []string{balancer.ID}
			return []inventory.Ref{prod.Builder.RegisteredRecord(w.Zone("example.org"), "shop.example.org", balancer.Address.Address, prod.Name)}
		},
		"an address with a DNS name": func(w *World, prod *stage.Cluster) []inventory.Ref {
			address := prod.Service(stage.Service{Name: "web"}).Address
			prod.Declared.Keep = []string{address.Address}
			return []inventory.Ref{prod.Builder.RegisteredRecord(w.Zone("example.org"), "shop.example.org", address.Address, prod.Name)}
		},
		"a port forwarding": func(w *World, prod *stage.Cluster) []inventory.Ref {
			operator := w.As("operator")
			forwarding := operator.PortForwarding(operator.FloatingIP(stage.Label{}, stage.Port{}), prod.Workers[0].Port, 22)
			prod.Declared.Keep = []string{forwarding.ID}
			return []inventory.Ref{forwarding, prod.Workers[0].Port.Ref}
		},
		"a port with a route": func(_ *World, prod *stage.Cluster) []inventory.Ref {
			prod.Declared.Keep = []string{prod.Workers[0].Port.ID}
			return []inventory.Ref{prod.Builder.Route(prod.Router, "192.168.0.0/24", prod.Workers[0].Port.Address)}
		},
		"a group's rule": func(w *World, _ *stage.Cluster) []inventory.Ref {
			group := w.staged("prod", inventory.SecurityGroup)
			w.byHand(stage.Neutron, "POST", map[string]any{"security_group_rule": map[string]string{
				"security_group_id": w.As("operator").SecurityGroup(stage.Named("db")).ID, "direction": "ingress", "remote_group_id": group.ID, "description": "unmoor-keep",
			}}, "security-group-rules")
			return []inventory.Ref{group}
		},
		"a stranger's route to beyond the cluster": func(w *World, prod *stage.Cluster) []inventory.Ref {
			operator, lan, router := office(w)
			operator.Route(router, "192.0.2.0/24", operator.Uplink(prod.Router, lan).Address)
			return []inventory.Ref{prod.Router}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			prod := w.Kops("prod", stage.Layout{Workers: 1})
			stay := build(w, prod)
			w.Declare(prod, w.Bystander())
			w.Remove("prod")
			w.Run("apply")
			after := w.State()
			for _, ref := range append(stay, prod.Workers[0].Ref) {
				if _, left := after[ref]; left == (ref.Kind == inventory.Server) {
					t.Errorf("%v is left: %v", ref, left)
				}
			}
		})
	}
}

func TestPurgeLeavesTheDataOfANode(t *testing.T) {
	w := New(t)
	edge := w.newEdge("10.0.0", "w-1", "w-2")
	volume := w.As("operator").Volume(stage.Named("postgres"))
	w.Attach(volume, edge.servers["w-2"])
	edge.declared.Spec.OnRemove = spec.OnRemovePurge
	edge.list("w-1", "w-2")
	w.Run("apply")
	edge.list("w-1")
	w.Run("apply")
	after := w.State()
	_, dataLeft := after[volume]
	if _, serverLeft := after[edge.servers["w-2"].Ref]; serverLeft || !dataLeft {
		t.Errorf("the server is left: %v, and the volume: %v", serverLeft, dataLeft)
	}
}

func TestAKeepMarkCountsWhenItsFolderGoesInTwoCommits(t *testing.T) {
	w := New(t)
	w.Kops("prod", stage.Layout{Workers: 1})
	w.Declare(w.Bystander())
	files := Fleet(`{gracePeriod: 0s, sources: [{match: "k/{name}/", cluster: {spec: {openstack: {cloud: ` + CloudName + `, provisioner: kops}}}}]}`)
	files["k/prod/cluster.yaml"], files["k/prod/README.md"] = "metadata:\n  annotations: {unmoor-keep: 'true'}\n", "prod\n"
	w.Commit("Add", files)
	w.Run("apply")
	w.Commit("Remove", gittest.Files{"k/prod/cluster.yaml": gittest.Gone})
	w.Commit("Remove the rest", gittest.Files{"k/prod/README.md": gittest.Gone})
	w.Run("apply").expectHold("prod", record.HoldProtected)
}

func TestANodeLeavesAnotherTeamsAddressAndAnotherNodes(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 3})
	names, operator := serverNames(prod.Workers...), w.As("operator")
	moved := operator.FloatingIP(stage.Label{Description: "fip-" + names[0]}, prod.Workers[1].Port)
	operator.FloatingIP(stage.Label{Description: "fip-" + names[2], Tags: []string{"team=dba"}}, prod.Workers[2].Port)
	w.Write(withNodes(Declaration(prod), names...))
	w.Write(withNodes(Declaration(prod), names[0]))
	w.Run("apply").expectHold("prod", record.HoldBroad)
	after := w.State()
	for ref, want := range map[inventory.Ref]bool{moved.Ref: true, prod.Workers[1].Ref: false, prod.Workers[2].Ref: true} {
		if _, left := after[ref]; left != want {
			t.Errorf("%v is left: %v, want %v", ref, left, want)
		}
	}
}

func TestAnAdoptionWithASlipHoldsAnApprovedCluster(t *testing.T) {
	for path, id := range map[string]string{"elsewhere/lab.yaml": "lab.example", Path("lab.example"): "lab.exmaple"} {
		t.Run(id, func(t *testing.T) {
			w := New(t)
			adopted := Declaration(w.Kops("lab.example", stage.Layout{Workers: 1}))
			adopted.Spec.OpenStack.ID = id
			w.Declare(w.Bystander())
			token := w.tokenOfFinding(func(f record.Finding) bool { return f.Type == record.Undeclared })
			before := w.State()
			files := Fleet("{approve: [" + token + "]}")
			files[path] = string(spec.Marshal(adopted))
			w.Commit("Approve, and adopt after all", files)
			if run := w.Run("apply"); run.Code != 3 {
				t.Errorf("apply exits with %d, want 3", run.Code)
			}
			w.ExpectState(before)
		})
	}
}

func TestARemovalThatKeepsEverythingEndsAsReleased(t *testing.T) {
	w := New(t)
	_, lan, _ := office(w)
	prod := w.Tagged("prod", stage.Layout{Workers: 1, Subnet: lan})
	prod.Declared.Keep = []string{prod.Workers[0].ID}
	w.Declare(prod, w.Bystander())
	before := w.State()
	w.Remove("prod")
	w.Run("apply").Expect(0, record.Released, "prod")
	w.ExpectState(before)
}

func TestAKeptStackOrMagnumClusterStaysWhole(t *testing.T) {
	for name, build := range map[string]func(*World) *stage.Cluster{
		"Magnum": func(w *World) *stage.Cluster { return w.Magnum("prod", stage.Small) },
		"Heat":   func(w *World) *stage.Cluster { return w.Stack("prod", stage.StackLayout{Workers: 1, API: true}) },
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			prod := build(w)
			prod.Service(stage.Service{Name: "web"})
			prod.Declared.Keep = []string{prod.Root.ID}
			w.Declare(prod, w.Bystander())
			before := w.State()
			w.Remove("prod")
			w.Run("apply").Expect(0, record.Released, "prod")
			w.ExpectState(before)
		})
	}
}

func TestANeighboursServiceWithNoMembersKeepsASharedLoadBalancer(t *testing.T) {
	for _, maker := range []string{"prod", "green"} {
		t.Run(maker, func(t *testing.T) {
			w := New(t)
			_, lan, _ := office(w)
			prod, green := w.Tagged("prod", stage.Layout{Workers: 1, Subnet: lan}), w.Tagged("green", stage.Layout{Workers: 1, Subnet: lan})
			web, mail := stage.Service{Name: "web", Editable: true}, stage.Service{Name: "mail", Port: 25, NoMembers: true, Editable: true}
			var balancer stage.LoadBalancer
			if maker == "prod" {
				balancer = prod.Service(web)
				green.Share(balancer, mail)
			} else {
				balancer = green.Service(mail)
				prod.Share(balancer, web)
			}
			w.Declare(prod, green)
			w.Remove("prod")
			w.Run("apply").Expect(0, record.Deleted, "prod")
			after, listeners := w.State(), 0
			for ref := range after {
				if ref.Kind == inventory.Listener {
					listeners++
				}
			}
			if _, left := after[balancer.Address.Ref]; !left || listeners != 1 {
				t.Errorf("the address is left: %v, and %d listeners", left, listeners)
			}
		})
	}
}

func TestANodeLeavesAVirtualAddressThatIsPluggedIntoIt(t *testing.T) {
	w := New(t)
	edge := w.newEdge("10.0.0", "gw-1", "gw-2")
	virtual := edge.Builder.Port(stage.PortSpec{Label: edge.label("ingress"), Subnet: edge.Subnet})
	address := edge.Builder.FloatingIP(edge.label(""), virtual)
	w.byHand(stage.Nova, "POST", map[string]any{"interfaceAttachment": map[string]string{"port_id": virtual.ID}}, "servers", edge.servers["gw-2"].ID, "os-interface")
	w.Pair(edge.servers["gw-1"].Port, virtual.Address)
	edge.list("gw-1", "gw-2")
	edge.list("gw-1")
	w.Run("apply").Expect(0, record.Declared, edge.Name)
	after := w.State()
	for ref, want := range map[inventory.Ref]bool{virtual.Ref: true, address.Ref: true, edge.servers["gw-2"].Ref: false} {
		if _, left := after[ref]; left != want {
			t.Errorf("%v is left: %v, want %v", ref, left, want)
		}
	}
}

func TestASourcesClusterThatIsFoldedIntoAFileOrStillMarkedIsHeld(t *testing.T) {
	for hold, files := range map[record.HoldKind]gittest.Files{
		record.HoldSlip:      {"envs/all.yaml": "clusters:\n  shop: {size: 3}\n"},
		record.HoldProtected: {"envs/shop/kustomization.yaml": "commonLabels: {unmoor-keep: 'true'}\n"},
	} {
		t.Run(string(hold), func(t *testing.T) {
			w := New(t)
			w.Kops("shop-cluster", stage.Layout{Workers: 1})
			w.Declare(w.Bystander())
			first := Fleet(`{gracePeriod: 0s, sources: [{match: "envs/{name}/values.yaml", cluster: {metadata: {name: "{name}-cluster"}, ` +
				`spec: {openstack: {cloud: ` + CloudName + `, provisioner: kops}}}}]}`)
			first["envs/shop/values.yaml"], first["envs/shop/kustomization.yaml"] = "size: 3\n", files["envs/shop/kustomization.yaml"]+"resources: []\n"
			w.Commit("Add", first)
			w.Commit("Refactor", gittest.Files{"envs/shop/values.yaml": gittest.Gone, "envs/all.yaml": files["envs/all.yaml"] + "region: east\n"})
			w.Run("apply").expectHold("shop-cluster", hold)
		})
	}
}

func TestASourcesFolderThatIsRewrittenElsewhereFirstIsHeld(t *testing.T) {
	w := New(t)
	w.Kops("dev-shop", stage.Layout{Workers: 1})
	w.Declare(w.Bystander())
	files := Fleet(`{gracePeriod: 0s, sources: [{match: "envs/{env}/{name}/", cluster: {metadata: {name: "{env}-{name}"}, spec: {openstack: {cloud: ` + CloudName + `, provisioner: kops}}}}]}`)
	files["envs/dev/shop/values.yaml"] = "size: 3\n"
	w.Commit("Add", files)
	w.Commit("Copy", gittest.Files{"envs/sandbox/shop/values.yaml": "workers: 4\n"})
	w.Commit("Remove", gittest.Files{"envs/dev/shop/values.yaml": gittest.Gone})
	w.Run("apply").expectHold("dev-shop", record.HoldSibling)
}

func TestAKeepMarkInAnotherDocumentOfAClusterWithItsOwnFile(t *testing.T) {
	const mark = "metadata:\n  name: prod\n  annotations: {unmoor-keep: 'true'}\n"
	for name, c := range map[string]struct {
		path, text string
		goes       bool
		want       record.State
	}{
		"its manifest goes with it":  {"kops/cluster.yaml", mark, true, record.Held},
		"its kustomization stays":    {"clusters/east/kustomization.yaml", "commonAnnotations: {unmoor-keep: 'true'}\n", false, record.Held},
		"its overlay stays":          {"overlays/prod/keep.yaml", mark, false, record.Held},
		"another's overlay stays":    {"overlays/test/keep.yaml", mark, false, record.Deleted},
		"a comment speaks of it":     {"kops/cluster.yaml", "name: prod # see unmoor-keep\n", true, record.Deleted},
		"another's manifest has one": {"kops/cluster.yaml", strings.Replace(mark, "prod", "test", 1), true, record.Deleted},
	} {
		t.Run(name, func(t *testing.T) {
			const own = "clusters/east/cluster.yaml"
			w := New(t)
			w.Declare(w.Bystander())
			w.Commit("Add", gittest.Files{own: string(spec.Marshal(Declaration(w.Kops("prod", stage.Layout{Workers: 1})))), c.path: c.text})
			removal := gittest.Files{own: gittest.Gone}
			if c.goes {
				removal[c.path] = gittest.Gone
			}
			w.Commit("Remove", removal)
			if got := w.Run("apply").Cluster("prod").State; got != c.want {
				t.Errorf("prod is %s, want %s", got, c.want)
			}
		})
	}
}

func TestAnAddressThatOneRemovalKeptOutlivesTheNextCluster(t *testing.T) {
	w := New(t)
	blue, green := w.Kops("blue", stage.Layout{Workers: 1}), w.Kops("green", stage.Layout{Workers: 1})
	next := green.Service(stage.Service{Name: "web", Editable: true})
	w.byHand(stage.Neutron, "DELETE", nil, "floatingips", next.Address.ID)
	address := blue.Service(stage.Service{Name: "web"}).Address
	blue.Declared.FloatingIPs = spec.Keep
	w.Declare(blue, green, w.Bystander())
	w.Remove("blue")
	w.Run("apply").Expect(0, record.Deleted, "blue")

	w.Associate(address, next.VIP)
	w.Remove("green")
	w.Run("apply").Expect(0, record.Deleted, "green")
	if _, left := w.State()[address.Ref]; !left {
		t.Error("the address has gone")
	}
}

func TestAKeepMarkCountsWhenItGoesBeforeTheManifest(t *testing.T) {
	w := New(t)
	w.Kops("prod", stage.Layout{Workers: 1})
	w.Declare(w.Bystander())
	files := Fleet("{gracePeriod: 0s, sources: [{manifests: [fleet], cluster: {spec: {openstack: {cloud: " + CloudName + "}}}}]}")
	files["fleet/east/cluster.yaml"] = "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nmetadata: {name: prod}\nspec: {cloudProvider: openstack}\n"
	files["fleet/east/kustomization.yaml"] = "commonAnnotations: {unmoor-keep: 'true'}\n"
	w.Commit("Add", files)
	w.Run("apply")
	w.Commit("Remove", gittest.Files{"fleet/east/kustomization.yaml": gittest.Gone})
	w.Commit("Remove the rest", gittest.Files{"fleet/east/cluster.yaml": gittest.Gone})
	w.Run("apply").expectHold("prod", record.HoldProtected)
}

func TestANeighboursKeepListOutlastsItsOwnRemoval(t *testing.T) {
	w := New(t)
	blue, green := w.Kops("blue", stage.Layout{Workers: 1}), w.Kops("green", stage.Layout{Workers: 1})
	volume := blue.Claim("pg", blue.Workers[0])
	blue.Declared.Volumes, green.Declared.Keep = spec.Delete, []string{volume.ID}
	w.As("operator").Server(stage.ServerSpec{Label: stage.Named("stranger"), Subnet: blue.Subnet})
	w.Declare(blue, green, w.Bystander())
	w.Remove("blue", "green")
	w.Run("apply").Expect(3, record.Deleted, "green")
	w.Run("apply").Expect(3, record.Blocked, "blue")
	if _, left := w.State()[volume]; !left {
		t.Error("the volume has gone")
	}
}

func TestTheGatewayOfASubnetThatADeclaredClusterBorrowsBlocks(t *testing.T) {
	w := New(t)
	prod, operator := w.Kops("prod", stage.Layout{Workers: 1}), w.As("operator")
	annex := operator.LAN("annex", "10.9.0.0/24")
	operator.Interface(prod.Router, annex)
	w.Declare(prod, w.Kops("parked", stage.Layout{Subnet: annex}))
	w.Remove("prod")
	w.Run("apply").Expect(3, record.Blocked, "prod")
	if _, left := w.State()[prod.Router]; !left {
		t.Error("the router has gone")
	}
}

func TestTheSnapshotsOfANeighboursVolumeAndOfAnImageStay(t *testing.T) {
	w := New(t)
	blue, green := w.Tagged("blue", stage.Layout{Workers: 1, Disk: stage.RootVolume}), w.Tagged("green", stage.Layout{Workers: 1, CIDR: "10.4.0.0/24"})
	moved := blue.Builder.Volume(stage.TagLabel("postgres", "cluster=blue"))
	w.Attach(moved, green.Workers[0])
	copies := []inventory.Ref{
		green.Builder.VolumeSnapshot(stage.Named("nightly"), moved), green.Builder.Backup(stage.Named("weekly"), moved, false),
		green.Builder.VolumeSnapshot(stage.Named("snapshot for golden"), blue.Workers[0].Root),
	}
	blue.Declared.Volumes = spec.Delete
	w.Declare(blue, green)
	w.Remove("blue")
	w.Run("apply").Expect(0, record.Deleted, "blue")
	w.ExpectNoWritesTo(copies...)
}
