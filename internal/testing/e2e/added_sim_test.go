//go:build !lab

package e2e

import (
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// What people add to a cluster, or to the repository, before it is removed.

func TestAnIdleNeighboursSubnetOnTheClustersRouterStays(t *testing.T) {
	w := New(t)
	prod, team := w.Kops("prod", stage.Layout{Workers: 1}), w.As("team")
	subnet := team.Subnet(stage.Named("shoot--garden--dev"), prod.Subnet.Network, "10.7.0.0/24")
	iface := team.Interface(prod.Router, subnet)
	w.Declare(prod, w.Bystander())

	w.Remove("prod")
	for range 2 {
		w.Run("apply").Expect(3, record.Blocked, "prod")
	}
	w.ExpectNoWritesTo(subnet.Ref, subnet.Network, iface)
}

func TestALaterIdleThingWithACopiedTagHoldsTheRemoval(t *testing.T) {
	copied := stage.TagLabel("staging", "cluster=prod")
	for name, c := range map[string]struct {
		add  func(team stage.Builder, prod *stage.Cluster)
		held bool
	}{
		"a network": {func(team stage.Builder, _ *stage.Cluster) { team.Network(copied) }, true},
		"a router":  {func(team stage.Builder, _ *stage.Cluster) { team.Router(copied) }, true},
		"a group":   {func(team stage.Builder, _ *stage.Cluster) { team.SecurityGroup(copied) }, true},
		"a load balancer": {func(team stage.Builder, prod *stage.Cluster) {
			team.LoadBalancer(stage.BalancerSpec{Label: copied, Subnet: prod.Subnet})
		}, true},
		"a port elsewhere": {func(team stage.Builder, _ *stage.Cluster) {
			team.Port(stage.PortSpec{Label: copied, Subnet: team.LAN("office", "10.9.0.0/24")})
		}, true},
		"a group that is named for it": {func(team stage.Builder, _ *stage.Cluster) {
			team.SecurityGroup(stage.TagLabel("prod-extra", "cluster=prod"))
		}, false},
		"a load balancer that leads to it": {func(team stage.Builder, prod *stage.Cluster) {
			balancer := team.LoadBalancer(stage.BalancerSpec{Label: copied, Subnet: prod.Subnet})
			team.Listen(balancer, stage.Listener{Name: "web", Port: 80, Members: []stage.Port{prod.Workers[0].Port}})
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			w.SimCloud.SetClockOffset(-48 * time.Hour)
			prod := w.Tagged("prod", stage.Layout{Workers: 1})
			w.SimCloud.SetClockOffset(0)
			c.add(w.As("team"), prod)
			w.Declare(prod, w.Bystander())
			w.Run("apply")

			w.Remove("prod")
			if run := w.Run("apply"); c.held {
				run.expectHold("prod", record.HoldBroad)
			} else {
				run.Expect(0, record.Deleted, "prod")
			}
		})
	}
}

func TestAListedThingThatIsOlderThanTheClusterHoldsTheRemoval(t *testing.T) {
	w := New(t)
	w.SimCloud.SetClockOffset(-48 * time.Hour)
	team := w.As("team")
	shared := []inventory.Ref{team.Router(stage.Named("office")), team.SecurityGroup(stage.Named("ssh")), team.FloatingIP(stage.Label{}, stage.Port{}).Ref}
	w.SimCloud.SetClockOffset(0)
	own := w.As("prod")
	group := own.SecurityGroup(stage.Named("prod"))
	node := own.Server(stage.ServerSpec{Label: stage.Named("prod-1"), Subnet: own.LAN("prod", "10.4.0.0/24")})
	ids := []string{group.ID, node.ID, shared[0].ID, shared[1].ID, shared[2].ID}
	w.Declare(w.Bystander(), &stage.Cluster{Name: "prod", Declared: spec.OpenStack{Provisioner: spec.IDs, IDs: ids}})

	w.Remove("prod")
	hold := w.Run("apply").heldFor("prod", record.HoldBroad)
	for _, kind := range []string{"router office", "security group ssh", "floating ip"} {
		if !strings.Contains(hold.Reason, kind) {
			t.Errorf("the hold does not name the %s: %s", kind, hold.Reason)
		}
	}
	w.ExpectNoWritesTo(shared...)
}

func TestAListedServerOnAnotherNetworkHoldsTheRemoval(t *testing.T) {
	w := New(t)
	team, lan, _ := office(w)
	node, vpn := w.Tagged("prod", stage.Layout{Workers: 1}).Workers[0], team.Server(stage.ServerSpec{Label: stage.Named("vpn"), Subnet: lan})
	w.Declare(w.Bystander(), &stage.Cluster{Name: "prod", Declared: spec.OpenStack{Provisioner: spec.IDs, IDs: []string{node.ID, vpn.ID}}})

	w.Remove("prod")
	w.Run("apply").expectHold("prod", record.HoldBroad)
}

func TestAMoveThatAddsBeforeItDeletesIsHeldUntilTheNewFileGoes(t *testing.T) {
	for _, added := range []string{"live/prod/terragrunt.hcl", "tofu/prod.tfvars", "infra/main.ymal"} {
		t.Run(added, func(t *testing.T) {
			w := New(t)
			prod := Declaration(w.Kops("prod", stage.Layout{Workers: 1}))
			w.Write(prod, Declaration(w.Bystander()))
			text := "size = 3\n"
			if added == "infra/main.ymal" {
				text = string(spec.Marshal(prod))
			}
			w.Commit("Prepare", gittest.Files{added: text})
			w.Commit("Something else", gittest.Files{"README.md": "hello\n"})
			w.Run("apply")

			w.Remove("prod")
			w.Run("apply").expectHold("prod", record.HoldSlip)
			w.Commit("Remove that too", gittest.Files{added: gittest.Gone})
			w.Run("apply").Expect(0, record.Deleted, "prod")
		})
	}
}

func TestLosingMostOfAClustersNodesIsHeld(t *testing.T) {
	w := New(t)
	prod := w.Tagged("prod", stage.Layout{Workers: 5})
	var names []string
	for _, server := range prod.Workers {
		names = append(names, server.Name)
	}
	w.Write(withNodes(Declaration(prod), names...))
	w.Commit("Use the default limit", Fleet("{gracePeriod: 0s}"))
	w.Run("apply")
	before := w.State()

	w.Write(withNodes(Declaration(prod), names[0]))
	token := w.Run("apply").Expect(3, record.Held, "prod").Cluster("prod").Holds[0].Token
	w.ExpectState(before)
	w.Commit("Approve", Fleet("{gracePeriod: 0s, approve: ["+token+"]}"))
	w.Run("apply")
	w.ExpectGone(prod.Workers[1].Ref, prod.Workers[4].Ref)
}

func TestWhatWasMadeLaterUnderANameOfKopssStays(t *testing.T) {
	w := New(t)
	w.SimCloud.SetClockOffset(-48 * time.Hour)
	prod := w.Kops("prod.example", stage.Layout{ControlPlane: 1, API: true})
	w.SimCloud.SetClockOffset(0)
	team, lan, _ := office(w)
	theirs := []inventory.Ref{
		team.LoadBalancer(stage.BalancerSpec{Label: stage.Named("api.prod.example"), Subnet: lan}).Ref,
		team.Router(stage.Named("prod-example")), team.SecurityGroup(stage.Named("bastion.prod.example")),
	}
	w.Declare(prod, w.Bystander())

	w.Remove("prod.example")
	w.Run("apply").Expect(0, record.Deleted, "prod.example")
	w.ExpectNoWritesTo(theirs...)
	w.ExpectGone(prod.API.Ref, prod.Router)
}

func TestANodeThatMovesToAnotherFileIsHeld(t *testing.T) {
	gpu := func(node string) string {
		return string(spec.Marshal(withNodes(Declaration(&stage.Cluster{Name: "gpu", Declared: spec.OpenStack{Provisioner: spec.Kops}}), node)))
	}
	for name, c := range map[string]struct {
		files gittest.Files
		want  record.HoldKind
	}{
		"outside paths":   {gittest.Files{"cluster/gpu.yaml": gpu("edge-worker-2")}, record.HoldSlip},
		"a bare list":     {gittest.Files{"clusters/pool.yaml": "nodes: [edge-worker-2]\n"}, record.HoldSlip},
		"with a typo":     {gittest.Files{Path("gpu"): gpu("edge-wroker-2")}, record.HoldSibling},
		"another fleet's": {gittest.Files{"west/unmoor.yaml": strings.Replace(Fleet("{}")["unmoor.yaml"], "name: ", "name: west-", 1), "west/clusters/gpu.yaml": gpu("edge-worker-2")}, record.HoldAmbiguous},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			edge := Declaration(w.Tagged("edge", stage.Layout{Workers: 2}))
			w.Write(withNodes(edge, "edge-worker-1", "edge-worker-2"))
			w.Run("apply")

			shrunk := gittest.Files{Path("edge"): string(spec.Marshal(withNodes(edge, "edge-worker-1")))}
			if c.want == record.HoldAmbiguous {
				w.Commit("Take the node over", c.files)
			} else {
				maps.Copy(shrunk, c.files)
			}
			w.Commit("Hand it over", shrunk)
			w.Run("apply").expectHold("edge", c.want)
		})
	}
}

func TestACopyOfAClaimStaysWhenTheDataGoes(t *testing.T) {
	for maker, build := range map[string]func(w *World) *stage.Cluster{
		"kops":      func(w *World) *stage.Cluster { return w.Kops("prod", stage.Layout{Workers: 1}) },
		"openshift": func(w *World) *stage.Cluster { return w.OpenShift("prod", stage.Layout{Workers: 1}) },
	} {
		t.Run(maker, func(t *testing.T) {
			w := New(t)
			prod := build(w)
			prod.Declared.Volumes = spec.Delete
			claim := prod.Claim("db", prod.Workers[0])
			metadata := maps.Clone(w.State()[claim].Metadata)
			metadata["openshiftClusterID"] = prod.Declared.ID
			audit := w.As("audit").Volume(stage.Label{Name: "db-for-audit", Metadata: metadata})
			w.Declare(prod, w.Bystander())

			w.Remove("prod")
			w.Run("apply").Expect(0, record.Deleted, "prod")
			w.ExpectGone(claim)
			w.ExpectNoWritesTo(audit)
		})
	}
}

func TestKeepTakesAServicesName(t *testing.T) {
	w := New(t)
	_, lan, _ := office(w)
	prod := w.Kops("prod", stage.Layout{Workers: 1, Subnet: lan})
	web := prod.Service(stage.Service{Name: "web", Cluster: "prod"})
	prod.Declared.Keep = []string{"default/web"}
	w.Declare(prod, w.Bystander())

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectNoWritesTo(web.Ref, web.Address.Ref)
}

func TestWorkersThatCouldBeANamesakesEndTheRemovalAsReleased(t *testing.T) {
	const about = "Created by cluster-api-provider-openstack cluster "
	w := New(t)
	_, lan, _ := office(w)
	b := w.As("prod")
	machine := func(name string) stage.Server {
		port := b.Port(stage.PortSpec{Label: stage.Label{Name: name + "-0", Description: about + "prod"}, Subnet: lan})
		return b.Server(stage.ServerSpec{Label: stage.Named(name), Port: port})
	}
	control, worker := machine("prod-control-plane-b7k2p"), machine("prod-md-0-x7k2p")
	b.LoadBalancer(stage.BalancerSpec{
		Label: stage.Label{Name: "k8s-clusterapi-cluster-ns-prod-kubeapi", Description: about + "ns-prod"}, Subnet: lan,
		Listeners: []stage.Listener{{Name: "k8s-clusterapi-cluster-ns-prod-kubeapi-6443", Port: 6443, Members: []stage.Port{control.Port}}},
	})
	w.Declare(w.Bystander(), &stage.Cluster{Name: "prod", Declared: spec.OpenStack{Provisioner: spec.CAPO, ID: "ns-prod"}})

	w.Remove("prod")
	if left := w.Run("apply").Expect(0, record.Released, "prod").Cluster("prod").PossibleLeftovers; len(left) > 0 {
		t.Errorf("what the worker needs is offered for deletion: %v", left)
	}
	w.ExpectNoWritesTo(worker.Ref)
}

func TestADeclarationThatMatchesOnlyPlainNamesIsHeld(t *testing.T) {
	for name, c := range map[string]struct {
		provisioner spec.Provisioner
		build       func(team stage.Builder, lan stage.Subnet)
	}{
		"a key pair": {spec.Gardener, func(team stage.Builder, _ stage.Subnet) { team.KeyPair("dev") }},
		"a network": {spec.Gardener, func(team stage.Builder, _ stage.Subnet) {
			team.Interface(team.Router(stage.Named("dev")), team.LAN("dev", "10.3.0.0/24"))
		}},
		"a router": {spec.Kops, func(team stage.Builder, _ stage.Subnet) { team.Router(stage.Named("dev")) }},
		"a load balancer": {spec.Kops, func(team stage.Builder, lan stage.Subnet) {
			team.LoadBalancer(stage.BalancerSpec{Label: stage.Named("api.dev"), Subnet: lan})
		}},
		"a routed subnet": {spec.Kubespray, func(team stage.Builder, _ stage.Subnet) {
			team.Interface(team.Router(stage.Named("dev-router")), team.LAN("dev-internal-network", "10.3.0.0/24"))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			team, lan, _ := office(w)
			c.build(team, lan)
			w.Declare(w.Bystander(), &stage.Cluster{Name: "dev", Declared: spec.OpenStack{Provisioner: c.provisioner}})
			w.Run("apply")

			w.Remove("dev")
			w.Run("apply").expectHold("dev", record.HoldRoot)
		})
	}
}

func TestAManagedClusterThatNeverExistedIsNotCalledDeleted(t *testing.T) {
	w := New(t)
	w.ManagedCluster(hubstage.Cluster{Name: "monitoring-1"})
	w.declareAndRemove(hubOnly("monitoring"))

	w.Run("apply").Expect(0, record.Released, "monitoring")
}

func TestALaterDatabaseWithTheClustersTagHoldsTheRemoval(t *testing.T) {
	w := New(t)
	w.SimCloud.SetClockOffset(-2 * time.Hour)
	prod := w.Tagged("prod", stage.Layout{Workers: 1})
	w.SimCloud.SetClockOffset(0)
	w.As("dba").Server(stage.ServerSpec{Label: stage.TagLabel("galera-1", "cluster=prod"), Subnet: prod.Subnet})
	w.Declare(prod, w.Bystander())

	w.Remove("prod")
	w.Run("apply").expectHold("prod", record.HoldBroad)
}

func TestAKeepEntryThatNamesOnlyAServiceHoldsTheDataThatIsNamedLikeIt(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 1})
	prod.Service(stage.Service{Name: "postgres", Cluster: "prod"})
	prod.Claim("data-postgres-0", prod.Workers[0])
	prod.Declared.Volumes, prod.Declared.Keep = spec.Delete, []string{"postgres"}
	w.Declare(prod, w.Bystander())

	w.Remove("prod")
	w.Run("apply").expectHold("prod", record.HoldKeepsake)
}

func TestAManifestInAnotherLiveClustersFileIsHeld(t *testing.T) {
	const manifest = "{apiVersion: kops.k8s.io/v1alpha2, kind: Cluster, metadata: {name: prod.example}, spec: {cloudProvider: openstack}}\n"
	for _, file := range []string{"fleet/scratch.example.yaml", "fleet/scratch/cluster.yaml"} {
		t.Run(file, func(t *testing.T) {
			w := New(t)
			w.Kops("prod.example", stage.Layout{Workers: 1})
			w.Kops("scratch.example", stage.Layout{Workers: 1})
			w.Declare(w.Bystander())
			files := Fleet(`{gracePeriod: 0s, sources: [{manifests: [fleet], cluster: {spec: {openstack: {cloud: ` + CloudName + `}}}}]}`)
			files[file] = manifest
			w.Commit("Add", files)

			w.Commit("Remove", gittest.Files{file: gittest.Gone})
			w.Run("apply").expectHold("prod.example", record.HoldRoot)
		})
	}
}

func TestATaggedThingThatIsNamedForADeclaredNeighbourHoldsTheRemoval(t *testing.T) {
	w := New(t)
	prod, staging := w.Tagged("prod", stage.Layout{Workers: 1}), w.Tagged("staging", stage.Layout{Workers: 1})
	staging.Builder.SecurityGroup(stage.TagLabel("staging-ingress", "cluster=prod"))
	w.Declare(prod, staging)

	w.Remove("prod")
	w.Run("apply").expectHold("prod", record.HoldBroad)
}

func TestALaterServerWithOnlyKopssMarkerHoldsTheRemoval(t *testing.T) {
	w := New(t)
	w.SimCloud.SetClockOffset(-24 * time.Hour)
	prod := w.Kops("prod", stage.Layout{Workers: 1})
	w.SimCloud.SetClockOffset(0)
	w.As("dba").Server(stage.ServerSpec{Label: stage.TagLabel("postgres", "KubernetesCluster=prod"), Subnet: prod.Subnet})
	w.Declare(prod, w.Bystander())

	w.Remove("prod")
	w.Run("apply").expectHold("prod", record.HoldBroad)
}

func TestAMoveThatDeletesBeforeItAddsIsHeld(t *testing.T) {
	w := New(t)
	w.declareShop("")
	w.Commit("Move", gittest.Files{"k/shop/values.yaml": gittest.Gone})
	w.Commit("Add what was forgotten", gittest.Files{"all/main.yaml": shopsValues})

	w.Run("apply").expectHold("shop", record.HoldSlip)
}

func TestAMistypedManagedClusterEndsTheRemovalAsReleased(t *testing.T) {
	w := New(t)
	mistyped := Declaration(w.Kops("k8s-1", stage.Layout{Workers: 1}))
	w.ManagedCluster(hubstage.Cluster{Name: "payments"})
	mistyped.Spec.Hub = &spec.Hub{Context: HubContext, ManagedCluster: "paymnets"}
	w.declareAndRemove(mistyped)

	w.Run("apply").Expect(0, record.Released, "k8s-1")
}

func TestAClusterWhoseMachinesAreInAnotherProjectIsHeld(t *testing.T) {
	for name, namesake := range map[string]bool{"beside a namesake": true, "with nothing there": false} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			if namesake {
				w.CAPO("fleet", "apps", stage.Layout{Workers: 1})
			}
			w.check(w.Hub.AddCAPI(t.Context(), hubstage.CAPI{Namespace: "fleet", Name: "apps", Workers: []hubstage.Machine{{Name: "apps-1", ServerID: "3f0c1d9e-5b1a-4c57-9d0e-6a2f8b7c4e11"}}}))
			apps := Declaration(&stage.Cluster{Name: "apps", Declared: spec.OpenStack{Provisioner: spec.CAPO}})
			apps.Spec.Hub = &spec.Hub{Context: HubContext, CAPI: &spec.CAPI{Namespace: "fleet", Name: "apps"}}
			w.declareAndRemove(apps)

			w.Run("apply").expectHold("apps", record.HoldRoot)
		})
	}
}

func TestAMistypedNodeWhoseServerRunsIsNotCalledDeleted(t *testing.T) {
	w := New(t)
	edge := Declaration(w.Tagged("edge", stage.Layout{Workers: 2}))
	w.Write(withNodes(edge, "edge-worker-1", "edge-wroker-2"))
	w.Run("apply")

	w.Write(withNodes(edge, "edge-worker-1"))
	if summary := w.Run("apply").Cluster("edge").Summary; !strings.Contains(summary, "does not match server edge-worker-2") {
		t.Errorf("the summary is %q", summary)
	}
}

func TestDataThatIsNamedForADeclaredNeighbourHoldsTheRemoval(t *testing.T) {
	w := New(t)
	edge, billing := w.Tagged("edge", stage.Layout{Workers: 1}), w.Tagged("billing", stage.Layout{Workers: 1})
	billing.Builder.Volume(stage.TagLabel("billing-postgres", "cluster=edge"))
	edge.Declared.Volumes = spec.Delete
	w.Declare(edge, billing)

	w.Remove("edge")
	w.Run("apply").expectHold("edge", record.HoldBroad)
}

func TestAFolderThatWasFoldedIntoAListBeforehandIsHeld(t *testing.T) {
	w := New(t)
	w.Kops("edge", stage.Layout{Workers: 1})
	files := Fleet(`{gracePeriod: 0s, sources: [{match: "tofu/k8s-{name}/", cluster: {spec: {openstack: {cloud: ` + CloudName + `, provisioner: kops}}}}]}`)
	files["tofu/k8s-edge/main.tf"], files["tofu/k8s-dev/main.tf"] = "size = 1\n", "size = 2\n"
	w.Commit("Add a source", files)
	w.Commit("One root module", gittest.Files{"tofu/all/terraform.tfvars": "clusters = [\"edge\"]\n"})

	w.Commit("Drop the old folder", gittest.Files{"tofu/k8s-edge": gittest.Gone})
	w.Run("apply").expectHold("edge", record.HoldSlip)
}

func TestASecretThatAnothersListenerUsesStays(t *testing.T) {
	for field, asList := range map[string]bool{"default_tls_container_ref": false, "client_ca_tls_container_ref": false, "sni_container_refs": true} {
		t.Run(field, func(t *testing.T) {
			w := New(t)
			prod := w.Kops("prod", stage.Layout{Workers: 1})
			prod.Ingress(stage.Service{Name: "shop", Cluster: prod.ProviderName})
			used, idle := prod.Builder.Secret("kube_ingress_prod_default_shop_used"), prod.Builder.Secret("kube_ingress_prod_default_shop_idle")
			team, lan, _ := office(w)
			address := w.Client(stage.Barbican).ServiceURL("secrets", used.ID)
			listener := map[string]any{
				"loadbalancer_id": team.LoadBalancer(stage.BalancerSpec{Label: stage.Named("theirs"), Subnet: lan}).ID,
				"protocol":        "TERMINATED_HTTPS", "protocol_port": 443, field: address,
			}
			if asList {
				listener[field] = []string{address}
			}
			w.byHand(stage.Octavia, http.MethodPost, map[string]any{"listener": listener}, "lbaas", "listeners")
			w.Declare(prod, w.Bystander())

			w.Remove("prod")
			w.Run("apply")
			w.ExpectLeft(used)
			w.ExpectGone(idle)
		})
	}
}

func TestCommonTagsHoldAStrangersDataAndAddress(t *testing.T) {
	theirs := stage.TagLabel("payroll", "env=prod")
	for name, add := range map[string]func(stage.Builder){
		"a volume":    func(team stage.Builder) { team.Volume(theirs) },
		"a container": func(team stage.Builder) { team.Container(theirs) },
		"an address":  func(team stage.Builder) { team.FloatingIP(stage.Label{Tags: theirs.Tags}, stage.Port{}) },
		"nothing":     func(stage.Builder) {},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			web := w.Tagged("web", stage.Layout{Workers: 1}, "env=prod")
			web.Declared.Volumes = spec.Delete
			add(w.As("team"))
			w.declareAndRemove(Declaration(web))

			if run := w.Run("apply"); name == "nothing" {
				run.Expect(0, record.Deleted, "web")
			} else {
				run.expectHold("web", record.HoldBroad)
			}
		})
	}
}

func TestAnAttachedVolumeThatIsNamedForANeighbourHoldsTheRemoval(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 1})
	prod.Declared.Volumes = spec.Delete
	w.Attach(w.As("billing").Volume(stage.Named("billing-postgres")), prod.Workers[0])
	w.Declare(prod, w.Kops("billing", stage.Layout{Workers: 1}))
	w.Run("apply")

	w.Remove("prod")
	w.Approve(w.Run("apply").expectHold("prod", record.HoldBroad))
	w.Run("apply").Expect(0, record.Deleted, "prod")
}

func TestAClustersNameUnderDriftIgnoreHoldsItsRemoval(t *testing.T) {
	w := New(t)
	w.declareAndRemove(Declaration(w.Kops("prod", stage.Layout{Workers: 1})))
	w.Commit("Stop watching it", Fleet("{gracePeriod: 0s, drift: {ignore: [prod]}}"))
	w.Run("apply").expectHold("prod", record.HoldProtected)
}
