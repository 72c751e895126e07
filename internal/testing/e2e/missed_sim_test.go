//go:build !lab

package e2e

import (
	"cmp"
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// Declarations that miss all or part of what runs.

func TestADeclarationThatNeverMatchedLeavesANamesakesThingsAndIsNotCalledDeleted(t *testing.T) {
	w := New(t)
	running := w.Tagged("rke", stage.Layout{Workers: 1})
	running.VolumeOwner = "prod"
	running.Service(stage.Service{Name: "web", Cluster: "prod"})
	running.Service(stage.Service{Name: "idle", Cluster: "prod", NoMembers: true})
	running.Claim("postgres", stage.Server{})
	w.Declare(w.Bystander(), &stage.Cluster{Name: "prod", Declared: spec.OpenStack{Provisioner: spec.Kops, Volumes: spec.Delete}})
	w.Run("apply")
	before := w.State()

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Released, "prod")
	w.ExpectState(before)
}

func TestALiveAgentHoldsADeclarationThatMissesItsMachines(t *testing.T) {
	w := New(t)
	mistyped := Declaration(w.Kops("prod", stage.Layout{Workers: 1}))
	w.ManagedCluster(hubstage.Cluster{Name: "prod"})
	mistyped.Spec.OpenStack.ID, mistyped.Spec.Hub = "pord", &spec.Hub{Context: HubContext, ManagedCluster: "prod"}
	w.Write(mistyped, Declaration(w.Bystander()))
	w.Run("apply")

	w.Remove("prod")
	w.Run("apply").expectHold("prod", record.HoldRoot)
}

func TestAPastedIDIsHeldWhileAClusterRunsUnderTheDeclaredName(t *testing.T) {
	for maker, build := range map[string]func(w *World, name string) *stage.Cluster{
		"kops":      func(w *World, name string) *stage.Cluster { return w.Kops(name+".example", stage.Layout{Workers: 1}) },
		"openshift": func(w *World, name string) *stage.Cluster { return w.OpenShift(name, stage.Layout{Workers: 1}) },
		"gardener":  func(w *World, name string) *stage.Cluster { return w.Gardener("team", name, stage.Layout{Workers: 1}) },
		"capo":      func(w *World, name string) *stage.Cluster { return w.CAPO("team", name, stage.Layout{Workers: 1}) },
	} {
		t.Run(maker, func(t *testing.T) {
			w := New(t)
			prod := build(w, "prod")
			build(w, "staging")
			copied := Declaration(prod)
			copied.Metadata.Name, copied.Spec.OpenStack.ID = "staging", cmp.Or(prod.Declared.ID, prod.Name)
			w.Write(copied, Declaration(w.Bystander()))
			w.Remove("staging")
			w.Run("apply").expectHold("staging", record.HoldRoot)
		})
	}
}

func TestACopiedNamespaceIsHeldWhileAnotherClusterFitsTheNameAndPathBetter(t *testing.T) {
	for file, c := range map[string]struct {
		name, namespace string
		want            record.State
	}{
		Path("web-dev"):           {"web-dev", "prod", record.Held},
		Path("dev"):               {"dev", "prod", record.Held},
		"clusters/dev/web.yaml":   {"web", "prod", record.Held},
		"clusters/dev/right.yaml": {"web", "dev", record.Waiting},
	} {
		t.Run(file, func(t *testing.T) {
			w := New(t)
			w.capiClusterIn("live", "prod", "web", stage.Layout{Workers: 1}).play(false)
			copied := w.capiClusterIn(c.name, "dev", "web", stage.Layout{Workers: 1}).play(false).declaration()
			copied.Spec.Hub.CAPI.Namespace = c.namespace
			w.Declare(w.Bystander())
			files := Fleet("{gracePeriod: 1h}")
			files[file] = string(spec.Marshal(copied))
			w.Commit("Add", files)
			w.Run("apply")

			w.Commit("Remove", gittest.Files{file: gittest.Gone})
			w.Run("apply").Expect(map[record.State]int{record.Held: 3}[c.want], c.want, c.name)
		})
	}
}

func TestANeighboursIdleServiceOnTheClustersSubnetStays(t *testing.T) {
	for name, neighbour := range map[string]func(w *World, prod *stage.Cluster, shared inventory.Ref) stage.LoadBalancer{
		"behind the cluster's router": func(w *World, prod *stage.Cluster, _ inventory.Ref) stage.LoadBalancer {
			return w.Tagged("batch", stage.Layout{Workers: 1, Router: prod.Router, CIDR: "10.1.0.0/24"}).Service(stage.Service{Name: "queue", Subnet: prod.Subnet, NoMembers: true})
		},
		"whose machines have gone": func(w *World, prod *stage.Cluster, shared inventory.Ref) stage.LoadBalancer {
			batch := w.Tagged("batch", stage.Layout{Workers: 1, Router: shared, CIDR: "10.1.0.0/24"})
			balancer := batch.Service(stage.Service{Name: "queue", Subnet: prod.Subnet})
			w.DeleteServer(batch.Workers[0])
			neutron := w.Client(stage.Neutron)
			_, err := neutron.Delete(t.Context(), neutron.ServiceURL("ports", batch.Workers[0].Port.ID), nil)
			w.check(err)
			return balancer
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			_, _, shared := office(w)
			layout := stage.Layout{Workers: 1}
			if name != "behind the cluster's router" {
				layout.Router = shared
			}
			prod := w.Kops("prod", layout)
			balancer := neighbour(w, prod, shared)
			w.Declare(prod, w.Bystander())

			w.Remove("prod")
			w.Run("apply").Expect(3, record.Blocked, "prod")
			w.Run("apply").Expect(3, record.Blocked, "prod")
			w.ExpectNoWritesTo(balancer.Ref, balancer.Address.Ref)
		})
	}
}

func TestAClusterThatGoesWithAnothersFileIsHeld(t *testing.T) {
	w := New(t)
	both := string(spec.Marshal(Declaration(w.Kops("dev", stage.Layout{Workers: 1})))) + "---\n" + string(spec.Marshal(Declaration(w.Kops("prod", stage.Layout{Workers: 1}))))
	w.Declare(w.Bystander())
	w.Commit("Declare", gittest.Files{Path("dev"): both})

	w.Commit("Remove dev", gittest.Files{Path("dev"): gittest.Gone})
	w.Run("apply").Expect(3, record.Deleted, "dev").expectHold("prod", record.HoldSlip)
}

func TestAnOverrideThatProtectsNoClusterHoldsTheSourcesRemovals(t *testing.T) {
	w := New(t)
	w.declareShop("storefront: {onRemove: hold}")

	w.Commit("Remove", gittest.Files{"k/shop/values.yaml": gittest.Gone})
	w.Run("apply").expectHold("shop", record.HoldSlip)
}

func TestAClustersOwnNameUnderKeepHoldsIt(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 1})
	prod.Declared.Keep = []string{"prod"}
	w.Declare(prod, w.Bystander())

	w.Remove("prod")
	w.Run("apply").expectHold("prod", record.HoldKeepsake)
}

func TestAFolderOfNotesDoesNotTakeTheClusterThatItIsAbout(t *testing.T) {
	w := New(t)
	w.Kops("payments", stage.Layout{Workers: 1})
	files := Fleet(`{gracePeriod: 0s, sources: [{match: "envs/{name}/", cluster: {spec: {openstack: {cloud: ` + CloudName + `, provisioner: kops}}}}]}`)
	files["envs/payments/README.md"], files["envs/dev/values.yaml"] = "Run from another repository.\n", "a: 1\n"
	w.Commit("Add a source", files)

	w.Commit("Tidy up", gittest.Files{"envs/payments": gittest.Gone})
	w.Run("apply").expectHold("payments", record.HoldSlip)
}

func TestALiveManagedClusterThatNothingTiesToTheMachinesHoldsTheRemoval(t *testing.T) {
	w := New(t)
	copied := Declaration(w.Kops("test", stage.Layout{Workers: 1}))
	w.ManagedCluster(hubstage.Cluster{Name: "payments"})
	copied.Spec.Hub = &spec.Hub{Context: HubContext, ManagedCluster: "payments"}
	w.declareAndRemove(copied)

	w.Approve(w.Run("apply").expectHold("test", record.HoldRoot))
	w.Run("apply").Expect(0, record.Deleted, "test")
}

func TestAMarkedClusterThatTheDeclarationDoesNotNameHoldsItsMachines(t *testing.T) {
	for _, kind := range []hubstage.Kind{hubstage.CAPICluster, hubstage.OpenStackCluster} {
		t.Run(string(kind), func(t *testing.T) {
			w := New(t)
			declared := Declaration(w.CAPO("team", "prod", stage.Layout{Workers: 1}))
			w.check(w.Hub.AddCAPI(t.Context(), hubstage.CAPI{Namespace: "team", Name: "prod"}))
			w.markOnHub(hubstage.Key{Kind: kind, Namespace: "team", Name: "prod"})
			w.ManagedCluster(hubstage.Cluster{Name: "prod"})
			declared.Spec.OpenStack.ID, declared.Spec.Hub = "team-prod", &spec.Hub{Context: HubContext, ManagedCluster: "prod"}
			w.Write(declared, Declaration(w.Bystander()))
			w.Run("apply")
			before := w.State()

			w.Remove(declared.Metadata.Name)
			w.Run("apply").expectHold(declared.Metadata.Name, record.HoldProtected)
			w.ExpectState(before)
		})
	}
}

func TestAServerNamedForAClusterThatIsDeclaredOnlyOnTheHubHoldsTheRemoval(t *testing.T) {
	w := New(t)
	blue := w.Tagged("blue", stage.Layout{Workers: 1})
	w.As("green").Server(stage.ServerSpec{Label: stage.TagLabel("green-1", "cluster=blue"), Subnet: blue.Subnet})
	w.ManagedCluster(hubstage.Cluster{Name: "green"})
	w.Write(Declaration(blue), hubOnly("green"))

	w.Remove("blue")
	w.Run("apply").expectHold("blue", record.HoldBroad)
}

func TestAClusterWithNoMachinesDeclaredIsSaidToBeOnlyDetached(t *testing.T) {
	w := New(t)
	w.ManagedCluster(hubstage.Cluster{Name: "prod"})
	w.declareAndRemove(hubOnly("prod"))

	if summary := w.Run("apply").Expect(0, record.Deleted, "prod").Cluster("prod").Summary; !strings.Contains(summary, "only detached") {
		t.Errorf("the summary is %q", summary)
	}
}

func TestThePolicyLeavesAnUndeclaredClustersIdleService(t *testing.T) {
	w := New(t)
	running := w.Tagged("rke", stage.Layout{Workers: 1})
	running.Service(stage.Service{Name: "idle", Cluster: "payments", NoMembers: true})
	running.Builder.FloatingIP(stage.Label{Description: "Floating IP for Kubernetes external service default/old from cluster payments"}, stage.Port{})
	w.Declare(w.Bystander())
	w.Commit("Clean up", Fleet("{drift: {minAge: 0s, delete: [load-balancer, floating-ip]}}"))
	before := w.State()

	w.Run("apply")
	if findings := w.Run("apply").Report.Findings; len(findings) == 0 {
		t.Error("the load balancer is not reported")
	}
	w.ExpectState(before)
}

func TestAShootThatIsNamedAsAnothersIPv6SubnetKeepsItsOwn(t *testing.T) {
	w := New(t)
	shoot, sleeping := w.Gardener("g", "b", stage.Layout{Workers: 1}), w.Gardener("g", "b-ipv6", stage.Layout{})
	w.Declare(shoot, w.Bystander())

	w.Remove("b")
	w.Run("apply").Expect(0, record.Deleted, "b")
	w.ExpectLeft(sleeping.WayOut()...)
}

func TestAServerThatWasReplacedSinceItsIDWasListedHoldsTheRemoval(t *testing.T) {
	w := New(t)
	_, lan, _ := office(w)
	node := stage.ServerSpec{Label: stage.Named("prod-1"), Subnet: lan}
	first := w.As("prod").Server(node)
	w.Declare(w.Bystander(), &stage.Cluster{Name: "prod", Declared: spec.OpenStack{Provisioner: spec.IDs, IDs: []string{first.ID}}})
	w.Run("apply")
	w.DeleteServer(first)
	second := w.As("prod").Server(node)
	w.Run("apply")

	w.Remove("prod")
	w.Approve(w.Run("apply").expectHold("prod", record.HoldChanged))
	w.Run("apply").Expect(0, record.Released, "prod")
	w.ExpectLeft(second.Ref)
}

func TestTagsThatMissTheServersDoNotEndAsDeleted(t *testing.T) {
	for _, typed := range []string{"Cluster=prod", "cluster:prod"} {
		t.Run(typed, func(t *testing.T) {
			w := New(t)
			_, lan, _ := office(w)
			group := w.As("prod").SecurityGroup(stage.TagLabel("unused", "cluster=prod"))
			w.As("prod").Server(stage.ServerSpec{Label: stage.TagLabel("bastion", "cluster=prod"), Subnet: lan})
			server := w.As("prod").Server(stage.ServerSpec{Label: stage.TagLabel("node", typed), Subnet: lan})
			w.Declare(w.Bystander(), &stage.Cluster{Name: "prod", Declared: spec.OpenStack{Provisioner: spec.Tags, Tags: []string{"cluster=prod"}}})

			w.Remove("prod")
			w.Run("apply").Expect(0, record.Released, "prod")
			w.ExpectGone(group)
			w.ExpectLeft(server.Ref)
		})
	}
}

func TestACopiedFileThatKeptItsIDIsHeld(t *testing.T) {
	w := New(t)
	copied := Declaration(w.Kops("prod", stage.Layout{Workers: 1}))
	w.Kops("staging", stage.Layout{Workers: 1})
	copied.Metadata.Name, copied.Spec.OpenStack.ID = "staging", "prod"
	w.Write(copied, Declaration(w.Bystander()))
	w.Run("apply")

	w.Remove("staging")
	w.Run("apply").expectHold("staging", record.HoldRoot)
}

func TestACopiedFileThatKeptARunningClustersManagedClusterIsHeld(t *testing.T) {
	w := New(t)
	copied := Declaration(w.Kops("staging", stage.Layout{Workers: 1}))
	w.Kops("prod", stage.Layout{Workers: 1})
	w.ManagedCluster(hubstage.Cluster{Name: "prod"})
	copied.Spec.Hub = &spec.Hub{Context: HubContext, ManagedCluster: "prod"}
	w.Write(copied, Declaration(w.Bystander()))

	w.Remove("staging")
	w.Run("apply").expectHold("staging", record.HoldRoot)
}

func TestACopiedFileThatKeptItsClusterAPINameIsHeld(t *testing.T) {
	w := New(t)
	for _, name := range []string{"prod", "staging"} {
		w.check(w.Hub.AddCAPI(t.Context(), hubstage.CAPI{Namespace: "fleet", Name: name}))
	}
	copied := Declaration(w.Bystander())
	w.Write(copied)
	copied.Metadata.Name, copied.Spec = "staging", spec.ClusterSpec{Hub: &spec.Hub{Context: HubContext, CAPI: &spec.CAPI{Namespace: "fleet", Name: "prod"}}}
	w.Write(copied)
	w.Run("apply")

	w.Remove("staging")
	w.Run("apply").expectHold("staging", record.HoldRoot)
}

func TestAServerThatLacksOneOfTheTagsKeepsARemovalFromEndingAsDeleted(t *testing.T) {
	for tags, want := range map[string]record.State{"cluster=prod": record.Released, "cluster=prod team=shop": record.Released, "cluster=prod region=west": record.Deleted} {
		t.Run(tags, func(t *testing.T) {
			w := New(t)
			_, lan, _ := office(w)
			declared := []string{"cluster=prod", "team=platform", "region=east"}
			w.As("prod").Server(stage.ServerSpec{Label: stage.TagLabel("worker", declared...), Subnet: lan})
			other := w.As("prod").Server(stage.ServerSpec{Label: stage.TagLabel("control", strings.Fields(tags)...), Subnet: lan})
			w.Declare(w.Bystander(), &stage.Cluster{Name: "prod", Declared: spec.OpenStack{Provisioner: spec.Tags, Tags: declared}})

			w.Remove("prod")
			w.Run("apply").Expect(0, want, "prod")
			w.ExpectLeft(other.Ref)
		})
	}
}

func TestAClusterWhoseServersAreAllKeptIsHeld(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{ControlPlane: 1, Workers: 1, API: true})
	for _, thing := range w.Doomed("prod") {
		if thing.Kind == inventory.Server {
			prod.Declared.Keep = append(prod.Declared.Keep, thing.ID)
		}
	}
	w.Declare(prod, w.Bystander())
	before := w.State()

	w.Remove("prod")
	w.Run("apply").expectHold("prod", record.HoldProtected)
	w.ExpectState(before)
}

func TestANoteOnAClusterThatTheFileLeavesOutHolds(t *testing.T) {
	for _, key := range []hubstage.Key{{Kind: hubstage.CAPICluster, Name: "prod"}, {Kind: hubstage.MachineDeployment, Name: "prod-md-0"}} {
		t.Run(key.Name, func(t *testing.T) {
			w := New(t)
			key.Namespace = "fleet"
			w.check(w.Hub.AddCAPI(t.Context(), hubstage.CAPI{Namespace: "fleet", Name: "prod"}))
			_, err := w.Hub.Patch(t.Context(), key, hubstage.Fields{"metadata": hubstage.Fields{"annotations": hubstage.Fields{"note": "do not delete"}}})
			w.check(err)
			prod, spoke := Declaration(w.CAPO("fleet", "prod", stage.Layout{Workers: 1})), Declaration(w.Bystander())
			prod.Spec.Hub, spoke.Spec.Hub = nil, &spec.Hub{Context: HubContext, ManagedCluster: "spoke"}
			w.Write(spoke, prod)
			w.Run("apply")
			before := w.State()

			w.Remove(prod.Metadata.Name)
			w.Run("apply").heldFor(prod.Metadata.Name, record.HoldProtected, "note")
			w.ExpectState(before)
		})
	}
}

func TestMachinesAreHeldWhileTheClusterThatTheFileLeavesOutLives(t *testing.T) {
	for name, args := range map[string][]string{"the fleet": {"apply"}, "one cluster": {"apply", "--cluster", "prod"}} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			c := w.capiClusterIn("prod", "fleet", "prod", stage.Layout{Workers: 1})
			w.check(w.Hub.AddCAPI(t.Context(), c.tree))
			prod, spoke := Declaration(c.Cluster), Declaration(w.Bystander())
			prod.Spec.Hub, spoke.Spec.Hub = nil, &spec.Hub{Context: HubContext, ManagedCluster: "spoke"}
			w.Write(spoke, prod)
			w.Run("apply")
			before := w.State()

			w.Remove("prod")
			hold := w.Run(args...).heldFor("prod", record.HoldRoot, "fleet/prod")
			w.ExpectState(before)

			w.lift(hold)
			w.Run(args...).Expect(0, record.Deleted, "prod")
			w.ExpectRemoved(before, "prod")
		})
	}
}

func TestAManagedClusterThatTheFileLeavesOutStillProtects(t *testing.T) {
	for label, want := range map[string]record.HoldKind{"local-cluster": record.HoldHost, "unmoor-keep": record.HoldProtected, "do-not-delete": record.HoldProtected} {
		t.Run(label, func(t *testing.T) {
			w := New(t)
			w.ManagedCluster(hubstage.Cluster{Name: "prod", Labels: map[string]string{label: "true"}})
			spoke := Declaration(w.Bystander())
			spoke.Spec.Hub = &spec.Hub{Context: HubContext, ManagedCluster: "spoke"}
			w.Write(spoke, Declaration(w.Kops("prod", stage.Layout{Workers: 1})))

			w.Remove("prod")
			w.Run("apply", "--cluster", "prod").expectHold("prod", want)
			w.Run("apply").expectHold("prod", want)
		})
	}
}

func TestAServerOfItsPoolsThatIsNotListedEndsTheRemovalAsReleased(t *testing.T) {
	for missed, want := range map[string]record.State{"k3s-agent-1": record.Released, "k3s-agent-b": record.Released, "edge-gpu-1": record.Released, "k8s-edge-master-1": record.Released, "k3s-agent": record.Deleted, "edge2-gpu-1": record.Deleted} {
		t.Run(missed, func(t *testing.T) {
			w := New(t)
			team, lan, _ := office(w)
			listed := w.As("edge").Server(stage.ServerSpec{Label: stage.Named("k3s-agent-0"), Subnet: lan})
			team.Server(stage.ServerSpec{Label: stage.Named(missed), Subnet: lan})
			w.Declare(w.Bystander(), &stage.Cluster{Name: "edge", Declared: spec.OpenStack{Provisioner: spec.IDs, IDs: []string{listed.ID}}})

			w.Remove("edge")
			w.Run("apply").Expect(0, want, "edge")
		})
	}
}

func TestAnUnmarkedNodeOfAMakersClusterEndsTheRemovalAsReleased(t *testing.T) {
	w := New(t)
	team, lan, _ := office(w)
	prod := w.OpenShift("prod", stage.Layout{})
	added := team.Server(stage.ServerSpec{Label: stage.Named(prod.Declared.ID + "-worker-0"), Subnet: lan})
	w.Declare(prod, w.Bystander())

	w.Remove(prod.Name)
	w.Run("apply").Expect(0, record.Released, prod.Name)
	w.ExpectLeft(added.Ref)
}

func TestABlockerWithTheClustersNamePointsToTheDeclaration(t *testing.T) {
	for server, want := range map[string]bool{"prod-bastion": true, "printer": false} {
		t.Run(server, func(t *testing.T) {
			w := New(t)
			prod := w.Tagged("prod", stage.Layout{Workers: 1})
			w.As("team").Server(stage.ServerSpec{Label: stage.Named(server), Subnet: prod.Subnet})
			w.declareAndRemove(Declaration(prod))

			summary := w.Run("apply").Expect(3, record.Blocked, "prod").Cluster("prod").Summary
			if strings.Contains(summary, "its declaration misses it") != want {
				t.Errorf("blocked by %s, the summary is: %s", server, summary)
			}
		})
	}
}

func TestCrossedDeclarationsAreHeld(t *testing.T) {
	for name, c := range map[string]struct {
		dev, prod [2]string // the name and the id in each file
		removed   string
	}{
		"ids":   {[2]string{"dev", "prod.example"}, [2]string{"prod", "dev.example"}, "dev"},
		"files": {[2]string{"prod.example", ""}, [2]string{"dev.example", ""}, "prod.example"},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			w.Kops("prod.example", stage.Layout{Workers: 1})
			w.Kops("dev.example", stage.Layout{Workers: 1})
			file := func(says [2]string) string {
				return string(spec.Marshal(Declaration(&stage.Cluster{Name: says[0], Declared: spec.OpenStack{Provisioner: spec.Kops, ID: says[1]}})))
			}
			w.Commit("Declare", gittest.Files{Path("dev"): file(c.dev), Path("prod"): file(c.prod)})
			w.Run("apply")

			w.Commit("Tidy up", gittest.Files{Path("dev"): gittest.Gone})
			w.Run("apply").expectHold(c.removed, record.HoldRoot)
		})
	}
}

func TestAClusterLeavesAFileThatIsNamedForItsNeighbour(t *testing.T) {
	w := New(t)
	prod, tools := w.Kops("prod", stage.Layout{Workers: 1}), w.Kops("tools", stage.Layout{Workers: 1})
	own := string(spec.Marshal(Declaration(prod)))
	w.Commit("Declare", gittest.Files{Path("prod"): own + "---\n" + string(spec.Marshal(Declaration(tools)))})
	w.Run("apply")

	w.Commit("Remove the tools", gittest.Files{Path("prod"): own})
	w.Run("apply").Expect(0, record.Deleted, "tools")
}

func TestAManifestThatIsEncryptedInPlaceIsHeld(t *testing.T) {
	for _, move := range [][2]string{{"fleet/prod.yaml", "fleet/prod.yaml.age"}, {"fleet/prod/c.yaml", "fleet/prod/c.enc.yaml"}, {"fleet/prod/c.yaml", "fleet/prod.tar.gpg"}} {
		t.Run(move[1], func(t *testing.T) {
			w := New(t)
			w.Kops("prod.example", stage.Layout{Workers: 1})
			w.Declare(w.Bystander())
			files := fleetWithManifest(move[0], "prod.example")
			w.Commit("Declare", files)
			w.Run("apply").Expect(0, record.Declared, "prod.example")

			w.Commit("Encrypt", gittest.Files{move[0]: gittest.Gone, move[1]: "age-encryption.org/v1\n"})
			w.Run("apply").expectHold("prod.example", record.HoldSlip)
		})
	}
}

func TestAServerWithASlipInItsTagsKeyIsNotCalledDeleted(t *testing.T) {
	w := New(t)
	prod := w.Tagged("prod", stage.Layout{Workers: 1}, "cluster=prod")
	_, subnet, _ := office(w)
	w.As("team").Server(stage.ServerSpec{Label: stage.TagLabel("worker-a", "clustr=prod"), Subnet: subnet})
	w.declareAndRemove(Declaration(prod))

	w.Run("apply").Expect(0, record.Released, "prod")
}

func TestAnUntaggedWorkerOfAPoolIsNotCalledDeleted(t *testing.T) {
	w := New(t)
	_, subnet, _ := office(w)
	edge := w.Tagged("edge", stage.Layout{Workers: 1, Subnet: subnet})
	w.As("team").Server(stage.ServerSpec{Label: stage.Named("edge-gpu-worker-1"), Subnet: subnet})
	w.declareAndRemove(Declaration(edge))

	w.Run("apply").Expect(0, record.Released, "edge")
}

func TestAStackWithNoServersIsNotCalledDeletedWhileOneBearsItsName(t *testing.T) {
	w := New(t)
	stack := w.Stack("prod", stage.StackLayout{})
	team, subnet, _ := office(w)
	team.Server(stage.ServerSpec{Label: stage.Named("prod-worker-1"), Subnet: subnet})
	w.Declare(stack, w.Bystander())
	w.Run("apply")

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Released, "prod")
}

func TestAnUntaggedWorkerThatIsNamedLikeItsControlPlaneIsNotCalledDeleted(t *testing.T) {
	w := New(t)
	_, subnet, _ := office(w)
	w.As("prod").Server(stage.ServerSpec{Label: stage.TagLabel("k8s-prod-master-1", "cluster=prod"), Subnet: subnet})
	w.As("forgotten").Server(stage.ServerSpec{Label: stage.Named("k8s-prod-worker-1"), Subnet: subnet})
	w.Declare(w.Bystander())
	w.Commit("Declare prod", gittest.Files{Path("prod"): "apiVersion: unmoor.dev/v1\nkind: Cluster\nmetadata: {name: prod}\nspec:\n  openstack: {cloud: lab, provisioner: tags, tags: [cluster=prod]}\n"})
	w.Run("apply")

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Released, "prod")
}

func TestTagsThatMissTheKopsClusterOfThatNameEndAsReleased(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 1})
	prod.Builder.Server(stage.ServerSpec{Label: stage.TagLabel("jump", "cluster=prod"), Subnet: prod.Subnet})
	d := Declaration(prod)
	d.Spec.OpenStack = &spec.OpenStack{Cloud: CloudName, Provisioner: spec.Tags, Tags: []string{"cluster=prod"}}
	w.declareAndRemove(d)
	w.Run("apply").Expect(0, record.Released, "prod")
}
