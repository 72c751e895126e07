//go:build !lab

package e2e

import (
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

// Declarations that say more or less than was meant.

func TestADeclarationThatReachesAnothersIsHeld(t *testing.T) {
	for name, c := range map[string]struct {
		build func(w *World, team stage.Builder, shared stage.Layout) *stage.Cluster
		want  record.HoldKind
	}{
		"copied tags": {func(w *World, _ stage.Builder, _ stage.Layout) *stage.Cluster {
			prod := w.Tagged("prod", stage.Layout{Workers: 1})
			prod.Declared.Tags = w.Tagged("edge", stage.Layout{Workers: 1}).Declared.Tags
			return prod
		}, record.HoldRoot},
		"a network from long before it": {func(w *World, team stage.Builder, _ stage.Layout) *stage.Cluster {
			w.SimCloud.SetClockOffset(-48 * time.Hour)
			team.Network(stage.TagLabel("backbone", "cluster=prod"))
			w.SimCloud.SetClockOffset(0)
			return w.Tagged("prod", stage.Layout{Workers: 1})
		}, record.HoldBroad},
		"a group from long before it": {func(w *World, team stage.Builder, _ stage.Layout) *stage.Cluster {
			w.SimCloud.SetClockOffset(-48 * time.Hour)
			team.SecurityGroup(stage.TagLabel("ssh", "cluster=prod"))
			w.SimCloud.SetClockOffset(0)
			return w.Tagged("prod", stage.Layout{Workers: 1})
		}, record.HoldBroad},
		"a keep entry that only a stranger answers to": {func(w *World, team stage.Builder, _ stage.Layout) *stage.Cluster {
			prod := w.Kops("prod", stage.Layout{Workers: 1})
			prod.Claim("data-postgres-0", prod.Workers[0])
			team.SecurityGroup(stage.Named("postgres"))
			prod.Declared.Volumes, prod.Declared.Keep = spec.Delete, []string{"postgres"}
			return prod
		}, record.HoldKeepsake},
		"a neighbour's server under ids": {func(w *World, _ stage.Builder, shared stage.Layout) *stage.Cluster {
			prod := w.Kops("prod", shared)
			prod.Declared.IDs = []string{w.Kops("edge", shared).Workers[0].ID}
			return prod
		}, record.HoldBroad},
		"a shoot's server under ids": {func(w *World, _ stage.Builder, shared stage.Layout) *stage.Cluster {
			prod := w.Kops("prod", shared)
			prod.Declared.IDs = []string{w.Gardener("team", "edge", shared).Workers[0].ID}
			return prod
		}, record.HoldBroad},
		"a tag that a server of another kind has": {func(w *World, team stage.Builder, _ stage.Layout) *stage.Cluster {
			prod := w.Tagged("prod", stage.Layout{Workers: 1}, "env=prod")
			team.Server(stage.ServerSpec{Label: stage.TagLabel("billing-db", "env=prod"), Subnet: prod.Subnet})
			return prod
		}, record.HoldBroad},
		"a tag that an idle group has": {func(w *World, team stage.Builder, _ stage.Layout) *stage.Cluster {
			team.SecurityGroup(stage.TagLabel("ssh", "managed-by=tofu"))
			return w.Tagged("prod", stage.Layout{Workers: 1}, "managed-by=tofu")
		}, record.HoldBroad},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			team, lan, _ := office(w)
			w.Declare(c.build(w, team, stage.Layout{Workers: 2, Subnet: lan}), w.Bystander())
			before := w.State()

			w.Remove("prod")
			w.Run("apply").expectHold("prod", c.want)
			w.ExpectState(before)
		})
	}
}

func TestACommonTagIsEnoughWhereAllThatHasItIsNamedForTheCluster(t *testing.T) {
	w := New(t)
	edge := w.Tagged("edge", stage.Small, "env=prod")
	w.Declare(edge, w.Bystander())
	before := w.State()

	w.Remove("edge")
	w.Run("apply").Expect(0, record.Deleted, "edge")
	w.ExpectRemoved(before, "edge")
}

func TestAReleasedNodeHoldsTheRemovalOfItsCluster(t *testing.T) {
	w := New(t)
	w.SimCloud.SetClockOffset(-time.Hour)
	prod := w.Kops("prod", stage.Layout{Workers: 2})
	w.SimCloud.SetClockOffset(0)
	w.Declare(w.Bystander())
	d := Declaration(prod)
	nodes := []spec.Node{{Name: prod.Workers[0].Name}, {Name: prod.Workers[1].Name}}
	for _, step := range []struct {
		nodes  []spec.Node
		policy spec.OnRemove
	}{{nodes, spec.OnRemoveDelete}, {nodes[:1], spec.OnRemoveRelease}, {nodes[:1], spec.OnRemoveDelete}} {
		d.Spec.Nodes, d.Spec.OnRemove = step.nodes, step.policy
		w.Write(d)
		w.Run("apply")
	}
	before := w.State()

	w.Remove("prod")
	w.Run("apply").expectHold("prod", record.HoldProtected)
	w.ExpectState(before)
}

func TestAClusterThatItsDeclarationHalfMissesIsNotCalledDeleted(t *testing.T) {
	for name, miss := range map[string]func(w *World, d *spec.Cluster, lan stage.Subnet){
		"a worker has no tag": func(w *World, _ *spec.Cluster, lan stage.Subnet) {
			w.As("late").Server(stage.ServerSpec{Label: stage.Named("prod-worker-9"), Subnet: lan})
		},
		"an ID is cut short": func(w *World, d *spec.Cluster, lan stage.Subnet) {
			d.Spec.OpenStack.IDs = []string{w.As("late").Server(stage.ServerSpec{Label: stage.Named("gateway"), Subnet: lan}).ID[:35]}
		},
		"its ManagedCluster is mistyped": func(w *World, d *spec.Cluster, _ stage.Subnet) {
			w.ManagedCluster(hubstage.Cluster{Name: "prod"})
			d.Spec.Hub = hubOnly("prdo").Spec.Hub
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			_, lan, _ := office(w)
			prod := w.Tagged("prod", stage.Layout{Workers: 1, Subnet: lan})
			d := Declaration(prod)
			miss(w, &d, lan)
			w.declareAndRemove(d)

			w.Run("apply").Expect(0, record.Released, "prod")
			w.ExpectGone(prod.Workers[0].Ref)
		})
	}
}

func TestAFileThatIsNamedForAnotherLiveClusterIsHeld(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod.example", stage.Layout{Workers: 1})
	w.Kops("dev.example", stage.Layout{Workers: 1})
	w.Declare(w.Bystander())
	w.Commit("Declare dev", gittest.Files{Path("dev.example"): string(spec.Marshal(Declaration(prod)))})
	before := w.State()

	w.Remove("dev.example")
	w.Run("apply").expectHold("prod.example", record.HoldRoot)
	w.ExpectState(before)
}

func TestACopiedManagedClusterIsHeldWhereTheHubHasTheFirstLabelOfTheName(t *testing.T) {
	w := New(t)
	w.ManagedCluster(hubstage.Cluster{Name: "prod"})
	w.ManagedCluster(hubstage.Cluster{Name: "dev"})
	d := Declaration(w.Kops("dev.example", stage.Layout{Workers: 1}))
	d.Spec.Hub = hubOnly("prod").Spec.Hub
	w.declareAndRemove(d)
	before := w.OnHub("prod")

	w.Run("apply").expectHold("dev.example", record.HoldRoot)
	w.expectOnHub("prod", before...)
}

func TestDeletingAFileThatTheFleetNoLongerReadsLiftsNoHold(t *testing.T) {
	for name, fleet := range map[string]string{
		"paths":   "{gracePeriod: 0s}",
		"exclude": "{gracePeriod: 0s, paths: [clusters, team], exclude: [prod.yaml]}",
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			w.Declare(w.Bystander())
			files := Fleet("{gracePeriod: 0s, paths: [clusters, team]}")
			files["team/prod.yaml"] = string(spec.Marshal(Declaration(w.Kops("prod", stage.Layout{Workers: 1}))))
			w.Commit("Declare", files)
			before := w.State()

			w.Commit("Stop watching it", Fleet(fleet))
			w.Commit("Tidy", gittest.Files{"team/prod.yaml": gittest.Gone})
			w.Run("apply").expectHold("prod", record.HoldSlip)
			w.ExpectState(before)
		})
	}
}

func TestANodeThatMovesToAnotherClusterWithATypoIsHeld(t *testing.T) {
	w := New(t)
	edge, core := Declaration(w.Tagged("edge", stage.Layout{Workers: 2})), Declaration(w.Tagged("core", stage.Layout{Workers: 1}))
	edge.Spec.Nodes = []spec.Node{{Name: "edge-worker-1"}, {Name: "edge-worker-2"}}
	w.Write(edge, core)
	w.Run("apply")
	before := w.State()

	edge.Spec.Nodes, core.Spec.Nodes = edge.Spec.Nodes[:1], []spec.Node{{Name: "edge-worker2"}}
	w.Write(edge, core)
	w.Run("apply").expectHold("edge", record.HoldSibling)
	w.ExpectState(before)
}

func TestACopyOfAnOpenShiftDiskIsData(t *testing.T) {
	w := New(t)
	prod := w.OpenShift("prod", stage.Layout{Workers: 1})
	id := prod.Declared.ID
	volume := func(name string) inventory.Ref {
		return w.As("admin").Volume(stage.Label{Name: id + name, Metadata: map[string]string{"openshiftClusterID": id}})
	}
	copies := []inventory.Ref{volume("-master-0-before-upgrade"), volume("-worker-0-clone"), volume("-master-1-20270104")}
	disks := []inventory.Ref{volume("-master-2-root"), volume("-worker-0-x7k2p"), volume("-bootstrap")}
	w.declareAndRemove(Declaration(prod))

	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectLeft(copies...)
	w.ExpectGone(disks...)
}

func TestAMarkInACommentHoldsTheNodeThatItGoesWith(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 2})
	names := serverNames(prod.Workers...)
	text := string(spec.Marshal(withNodes(Declaration(prod), names...)))
	w.Commit("Declare", gittest.Files{Path("prod"): strings.Replace(text, "  nodes:", "  # unmoor-keep\n  nodes:", 1)})
	before := w.State()

	w.Write(withNodes(Declaration(prod), names[0]))
	w.Run("apply").expectHold("prod", record.HoldProtected)
	w.ExpectState(before)
}

func TestALockedServerKeepsTheBackupsOfItsVolumes(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 2})
	prod.Declared.Volumes = spec.Delete
	volume, admin := prod.Claim("db", prod.Workers[0]), w.As("admin")
	data := []inventory.Ref{volume, admin.VolumeSnapshot(stage.Named("nightly"), volume), admin.Backup(stage.Named("weekly"), volume, false)}
	w.Lock(prod.Workers[0])
	w.declareAndRemove(Declaration(prod))

	w.Approve(w.Run("apply").heldFor("prod", record.HoldProtected).Token)
	w.Run("apply").Expect(1, record.Failed, "prod")
	w.ExpectLeft(data...)

	w.Unlock(prod.Workers[0])
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectGone(data...)
}

func TestADeadAgentIsHeldWhileMachinesThatItsDeclarationMissesRun(t *testing.T) {
	w := New(t)
	spoke := busySpoke("prod", hubstage.CleanupOff)
	spoke.AgentDead = true
	w.ManagedCluster(spoke)
	d := Declaration(w.Kops("prod.example", stage.Layout{Workers: 1}))
	d.Metadata.Name, d.Spec.OpenStack.ID, d.Spec.Hub = "prod", "prod", hubOnly("prod").Spec.Hub
	w.declareAndRemove(d)
	before := w.OnHub("prod")

	w.Run("apply").expectHold("prod", record.HoldAgent)
	w.expectOnHub("prod", before...)
}

func TestANewLiveClustersManifestSavedOverAnothersIsASlip(t *testing.T) {
	w := New(t)
	w.Kops("payments", stage.Layout{Workers: 1})
	w.Kops("sandbox", stage.Layout{Workers: 1})
	manifest := func(name string) gittest.Files {
		return gittest.Files{"fleet/payments.yaml": "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nmetadata: {name: " + name + "}\nspec: {cloudProvider: openstack}\n"}
	}
	w.Commit("Read manifests", Fleet("{gracePeriod: 0s, sources: [{manifests: [fleet], cluster: {spec: {openstack: {cloud: "+CloudName+"}}}}]}"))
	w.Commit("Add", manifest("payments"))
	w.Run("apply")
	before := w.State()

	w.Commit("Save over the wrong file", manifest("sandbox"))
	w.Run("apply").expectHold("payments", record.HoldSlip)
	w.ExpectState(before)
}
