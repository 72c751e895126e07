//go:build !lab

package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// What comes long after a cluster or its file.

func TestAMarkThatComesDuringTheGracePeriodHolds(t *testing.T) {
	for name, remove := range map[string]func(*World, spec.Cluster){
		"a cluster": func(w *World, _ spec.Cluster) { w.Remove("prod") },
		"a node":    func(w *World, d spec.Cluster) { w.Write(withNodes(d, "prod-worker-1")) },
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			prod := Declaration(w.Tagged("prod", stage.Layout{Workers: 2}))
			w.Write(withNodes(prod, "prod-worker-1", "prod-worker-2"), Declaration(w.Bystander()))
			w.Commit("Wait", Fleet("{gracePeriod: 1h}"))
			w.Run("apply")
			before := w.State()
			remove(w, prod)
			w.Run("apply")

			w.Commit("Stop that", gittest.Files{"clusters/prod/unmoor-keep": "\n"})
			run := w.Run("apply")
			run.expectHold("prod", record.HoldProtected)
			if reason := run.Cluster("prod").Holds[0].Reason; !strings.Contains(reason, "clusters/prod/unmoor-keep") {
				t.Errorf("the hold does not name the mark's file: %s", reason)
			}
			w.ExpectState(before)
		})
	}
}

func TestALaterDoubleOfANameStays(t *testing.T) {
	for name, build := range map[string]func(w *World) (*stage.Cluster, func(stage.Builder) []inventory.Ref){
		"kops": func(w *World) (*stage.Cluster, func(stage.Builder) []inventory.Ref) {
			return w.Kops("prod", stage.Layout{Workers: 1}), func(team stage.Builder) []inventory.Ref {
				return []inventory.Ref{team.SecurityGroup(stage.Named("nodes.prod")), team.SecurityGroup(stage.Named("masters.prod"))}
			}
		},
		"gardener": func(w *World) (*stage.Cluster, func(stage.Builder) []inventory.Ref) {
			shoot := w.Gardener("garden", "prod", stage.Layout{Workers: 1})
			return shoot, func(team stage.Builder) []inventory.Ref {
				return []inventory.Ref{team.SecurityGroup(stage.Named(shoot.Declared.ID)), team.Router(stage.Named(shoot.Declared.ID))}
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			w.SimCloud.SetClockOffset(-48 * time.Hour)
			prod, double := build(w)
			w.SimCloud.SetClockOffset(0)
			theirs := double(w.As("team"))
			w.Declare(prod, w.Bystander())
			before := w.State()

			w.Remove(prod.Name)
			w.Run("apply").Expect(0, record.Deleted, prod.Name)
			w.ExpectRemoved(before, prod.Name)
			w.ExpectNoWritesTo(theirs...)
		})
	}
}

func TestALaterServerWithOnlyACopiedMarkerHoldsEvenInTheNodesGroup(t *testing.T) {
	for marker, build := range map[string]func(w *World) *stage.Cluster{
		"KubernetesCluster=prod": func(w *World) *stage.Cluster { return w.Kops("prod", stage.Layout{Workers: 1}) },
		"cluster=prod":           func(w *World) *stage.Cluster { return w.Tagged("prod", stage.Layout{Workers: 1}) },
	} {
		t.Run(marker, func(t *testing.T) {
			w := New(t)
			w.SimCloud.SetClockOffset(-48 * time.Hour)
			prod := build(w)
			w.SimCloud.SetClockOffset(0)
			team := w.As("team")
			var groups []inventory.Ref
			for ref, thing := range w.State() {
				if ref.Kind == inventory.SecurityGroup && (thing.Name == "nodes.prod" || thing.Name == "prod-worker") {
					groups = append(groups, ref)
				}
			}
			team.Server(stage.ServerSpec{Label: stage.TagLabel("billing-db", marker), Port: team.Port(stage.PortSpec{Subnet: prod.Subnet, Groups: groups[:1]})})
			w.Declare(prod, w.Bystander())

			w.Remove("prod")
			w.Run("apply").expectHold("prod", record.HoldBroad)
		})
	}
}

func TestAMergeThatDropsAFileByItselfIsHeld(t *testing.T) {
	w := New(t)
	w.Declare(w.Kops("prod", stage.Layout{Workers: 1}), w.Bystander())
	w.Run("apply")

	git := w.Checkout.Git
	git("checkout", "-q", "-b", "notes")
	w.Checkout.Commit("Write notes", gittest.Files{"README.md": "hello\n"})
	git("checkout", "-q", "main")
	git("merge", "--no-ff", "--no-commit", "notes")
	w.Commit("Merge branch 'notes'", gittest.Files{Path("prod"): gittest.Gone})
	w.Run("apply").expectHold("prod", record.HoldSlip)
}

func TestANodesLineThatIsOverwrittenIsHeldUnlessTheOtherIsNewer(t *testing.T) {
	for name, older := range map[string]time.Duration{"as old": 0, "newer": time.Hour} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			w.SimCloud.SetClockOffset(-older)
			prod := w.Tagged("prod", stage.Layout{Workers: 2})
			w.SimCloud.SetClockOffset(0)
			w.As("prod").Server(stage.ServerSpec{Label: stage.TagLabel("prod-worker-3", "cluster=prod"), Subnet: prod.Subnet})
			w.Write(withNodes(Declaration(prod), "prod-worker-1", "prod-worker-2"))
			w.Run("apply")

			w.Write(withNodes(Declaration(prod), "prod-worker-1", "prod-worker-3"))
			if run := w.Run("apply"); older == 0 {
				run.expectHold("prod", record.HoldSlip)
			} else {
				w.ExpectGone(prod.Workers[1].Ref)
			}
		})
	}
}

func TestANoteThatAsksNotToDeleteHoldsUntilItIsApproved(t *testing.T) {
	for name, label := range map[string]stage.Label{
		"a description": {Name: "legal", Description: "DO NOT DELETE, the auditors need it"},
		"a name":        stage.Named("dont_remove"),
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			prod := w.Kops("prod", stage.Layout{Workers: 1})
			prod.Declared.Volumes = spec.Delete
			backup := w.As("team").Backup(label, prod.Claim("db", prod.Workers[0]), false)
			w.declareAndRemove(Declaration(prod))

			w.Approve(w.Run("apply").expectHold("prod", record.HoldProtected))
			w.ExpectLeft(backup)
			w.Run("apply").Expect(0, record.Deleted, "prod")
			w.ExpectGone(backup)
		})
	}
}

func TestAManifestThatItsKustomizationStillListsIsHeldUntilThatIsMended(t *testing.T) {
	w := New(t)
	w.Kops("prod.example", stage.Layout{Workers: 1})
	w.Declare(w.Bystander())
	files := fleetWithManifest("fleet/prod/cluster.yaml", "prod.example")
	files["fleet/prod/kustomization.yaml"] = "resources: [cluster.yaml]\n"
	w.Commit("Declare", files)
	w.Run("apply")

	w.Commit("Lose the manifest", gittest.Files{"fleet/prod/cluster.yaml": gittest.Gone})
	w.Run("apply").expectHold("prod.example", record.HoldSlip)
	w.Commit("Remove the rest", gittest.Files{"fleet/prod/kustomization.yaml": gittest.Gone})
	w.Run("apply").Expect(0, record.Deleted, "prod.example")
}

func TestABackupThatIsMadeAfterTheRemovalHoldsIt(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 1})
	prod.Declared.Volumes = spec.Delete
	volume := prod.Claim("db", prod.Workers[0])
	w.declareAndRemove(Declaration(prod))
	w.SimCloud.SetClockOffset(30 * time.Second)
	w.As("team").Backup(stage.Named("db-1"), volume, false)

	w.Run("apply").expectHold("prod", record.HoldProtected)
}

func TestANodeKeepsTheGuardsOfARoleThatItLost(t *testing.T) {
	first, last := spec.Node{Name: "edge-worker-1"}, spec.Node{Name: "edge-worker-2", Role: spec.Gateway}
	for name, c := range map[string]struct {
		edits [][]spec.Node
		want  record.HoldKind
	}{
		"unseen":            {[][]spec.Node{{first, {Name: last.Name}}, {first}}, record.HoldMinimum},
		"to the line above": {[][]spec.Node{{{Name: first.Name, Role: last.Role}}}, record.HoldSlip},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			edge := Declaration(w.Tagged("edge", stage.Layout{Workers: 2}))
			edge.Spec.Nodes = []spec.Node{first, last}
			w.Write(edge)
			w.Run("apply")

			for _, edge.Spec.Nodes = range c.edits {
				w.Write(edge)
			}
			for range 2 {
				w.Run("apply").expectHold("edge", c.want)
			}
		})
	}
}

func TestANodeThatIsNamedAsTheControlPlanesIsHeldForEtcd(t *testing.T) {
	w := New(t)
	edge := w.Tagged("edge", stage.Layout{ControlPlane: 1, Workers: 1})
	w.Write(withNodes(Declaration(edge), edge.ControlPlane[0].Name, edge.Workers[0].Name))
	w.Run("apply")

	w.Write(withNodes(Declaration(edge), edge.Workers[0].Name))
	w.Run("apply").expectHold("edge", record.HoldEtcd)
}

func TestALaterServerThatIsNamedOnlyForTheStageHolds(t *testing.T) {
	w := New(t)
	w.SimCloud.SetClockOffset(-48 * time.Hour)
	prod := w.Tagged("prod", stage.Layout{Workers: 1}, "env=prod")
	w.SimCloud.SetClockOffset(0)
	w.As("dba").Server(stage.ServerSpec{Label: stage.TagLabel("prod-postgres-1", "env=prod"), Subnet: prod.Subnet})
	w.declareAndRemove(Declaration(prod))
	w.Run("apply").expectHold("prod", record.HoldBroad)
}

func TestALaterNetworkWithOpenShiftsMarkerHolds(t *testing.T) {
	w := New(t)
	w.SimCloud.SetClockOffset(-48 * time.Hour)
	prod := w.OpenShift("prod", stage.Layout{Workers: 1})
	w.SimCloud.SetClockOffset(0)
	w.As("team").Network(stage.TagLabel("billing", "openshiftClusterID="+prod.Declared.ID))
	w.declareAndRemove(Declaration(prod))
	w.Run("apply").expectHold(prod.Name, record.HoldBroad)
}

func TestANodeInAMistypedDocumentOfItsOwnFileIsHeld(t *testing.T) {
	w := New(t)
	prod := Declaration(w.Tagged("prod", stage.Layout{Workers: 2}))
	w.Write(withNodes(prod, "prod-worker-1", "prod-worker-2"))
	w.Run("apply")

	second := "---\napiVersion: unmoor.io/v1\nkind: Cluster\nmetadata: {name: gpu}\nspec: {nodes: [{name: prod-worker-2}]}\n"
	w.Commit("Split", gittest.Files{Path("prod"): string(spec.Marshal(withNodes(prod, "prod-worker-1"))) + second})
	w.Run("apply").expectHold("prod", record.HoldSlip)
}

func TestWhatComesAfterATeardownHasBegunHoldsTheRest(t *testing.T) {
	for name, ask := range map[string]func(*World, stage.Subnet){
		"a note": func(w *World, subnet stage.Subnet) { w.As("team").Tag(subnet.Network, "do-not-delete") },
		"a second note": func(w *World, subnet stage.Subnet) {
			w.As("team").Tag(subnet.Ref, "do-not-delete")
			w.Approve(w.Run("apply").expectHold("prod", record.HoldProtected))
			w.Run("apply").Expect(3, record.Blocked, "prod")
			w.As("team").Tag(subnet.Network, "do-not-delete")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			prod := w.Tagged("prod", stage.Layout{Workers: 1})
			w.As("operator").Port(stage.PortSpec{Label: stage.Named("vpn"), Subnet: prod.Subnet})
			w.declareAndRemove(Declaration(prod))
			w.Run("apply").Expect(3, record.Blocked, "prod")

			ask(w, prod.Subnet)
			w.Run("apply").expectHold("prod", record.HoldProtected)
		})
	}
}

func TestATokenForOneProtectionDoesNotLiftALaterOne(t *testing.T) {
	for name, later := range map[string]func(token string) gittest.Files{
		"a mark": func(string) gittest.Files { return gittest.Files{"clusters/prod/unmoor-keep": "\n"} },
		"drift.ignore": func(token string) gittest.Files {
			return Fleet("{gracePeriod: 0s, drift: {ignore: [prod]}, approve: [" + token + "]}")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			prod := Declaration(w.Tagged("prod", stage.Layout{Workers: 1}))
			prod.Spec.OnRemove = spec.OnRemoveHold
			w.declareAndRemove(prod)
			token := w.Run("apply").expectHold("prod", record.HoldProtected)
			before := w.State()

			w.Approve(token)
			w.Commit("Stop that", later(token))
			second := w.Run("apply").expectHold("prod", record.HoldProtected)
			if second == token {
				t.Errorf("both protections have the token %s", token)
			}
			w.ExpectState(before)
		})
	}
}

func TestANodeThatWasRenamedAndLeftAloneHoldsItsCluster(t *testing.T) {
	w := New(t)
	edge := w.Tagged("edge", stage.Layout{Workers: 2})
	w.Write(withNodes(Declaration(edge), "edge-worker-1", "edge-worker-2"), Declaration(w.Bystander()))
	w.Run("apply")
	w.check(servers.Update(t.Context(), w.Client(stage.Nova), edge.Workers[1].ID, servers.UpdateOpts{Name: "gitlab"}).Err)
	w.Write(withNodes(Declaration(edge), "edge-worker-1"))
	w.Run("apply")

	w.Remove("edge")
	w.Run("apply").expectHold("edge", record.HoldProtected)
}

func TestALaterCloneOfAKopsNodeHolds(t *testing.T) {
	w := New(t)
	w.SimCloud.SetClockOffset(-48 * time.Hour)
	prod := w.Kops("prod", stage.Layout{Workers: 1})
	w.SimCloud.SetClockOffset(0)
	w.As("team").Server(stage.ServerSpec{Label: stage.Label{Name: "billing-db", Metadata: w.State()[prod.Workers[0].Ref].Metadata}, Subnet: prod.Subnet})
	w.declareAndRemove(Declaration(prod))

	w.Run("apply").expectHold("prod", record.HoldBroad)
}

func TestABackupThatIsCalledTheLastHolds(t *testing.T) {
	w := New(t)
	w.SimCloud.SetClockOffset(-48 * time.Hour)
	prod := w.Kops("prod", stage.Layout{Workers: 1})
	prod.Declared.Volumes = spec.Delete
	w.As("team").Backup(stage.Named("postgres-final"), prod.Claim("db", prod.Workers[0]), false)
	w.SimCloud.SetClockOffset(0)
	w.declareAndRemove(Declaration(prod))

	w.Run("apply").expectHold("prod", record.HoldProtected)
}

func TestAKopsNodeThatWasRenamedForAnotherUseHolds(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 2})
	w.check(servers.Update(t.Context(), w.Client(stage.Nova), prod.Workers[1].ID, servers.UpdateOpts{Name: "gitlab"}).Err)
	w.declareAndRemove(Declaration(prod))

	w.Run("apply").expectHold("prod", record.HoldBroad)
}

func TestAnIdleServiceOfANeighbourBehindABorrowedRouterStays(t *testing.T) {
	w := New(t)
	router := w.As("operator").Router(stage.Named("shared"))
	prod := w.Kops("prod", stage.Layout{Workers: 1, Router: router})
	other := w.Kubespray("other", stage.Layout{Workers: 1, CIDR: "10.4.0.0/24", Router: router})
	balancer := other.Service(stage.Service{Name: "web", Subnet: prod.Subnet, NoMembers: true})
	w.declareAndRemove(Declaration(prod))

	w.Run("apply").Expect(3, record.Blocked, "prod")
	w.ExpectLeft(balancer.Ref, balancer.Address.Ref)
}

func TestWhatLastServedAnotherStaysWhileItIsIdle(t *testing.T) {
	for name, removedFirst := range map[string]bool{"seen while declared": false, "seen in the grace period": true} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			blue, green := w.Kops("blue", stage.Small), w.Kops("green", stage.Layout{Workers: 1, CIDR: "10.4.0.0/24"})
			blue.Declared.Volumes = spec.Delete
			moved, own := blue.Claim("db", stage.Server{}), blue.Claim("cache", stage.Server{})
			w.Declare(blue, green)
			w.Commit("Wait", Fleet("{gracePeriod: 1h}"))
			if removedFirst {
				w.Run("apply")
				w.Remove("blue")
			}
			w.Attach(moved, green.Workers[0])
			w.Associate(blue.API.Address, green.Workers[0].Port)
			w.Run("apply")

			w.DeleteServer(green.Workers[0])
			detach := floatingips.UpdateOpts{PortID: new("")}
			w.check(floatingips.Update(t.Context(), w.Client(stage.Neutron), blue.API.Address.ID, detach).Err)
			if !removedFirst {
				w.Run("apply")
				w.Remove("blue")
			}
			w.Commit("Hurry", Fleet("{gracePeriod: 0s}"))
			w.Run("apply").Expect(0, record.Deleted, "blue")
			w.ExpectLeft(moved, blue.API.Address.Ref)
			w.ExpectGone(own)
		})
	}
}

func TestANoteInAFileOfValuesHolds(t *testing.T) {
	for values, want := range map[string]record.State{
		"deletionProtection: true\n": record.Held, "metadata: {annotations: {note: do not delete}}\n": record.Held, "crds: {keep: true}\n": record.Deleted,
	} {
		t.Run(values, func(t *testing.T) {
			w := New(t)
			w.Kops("prod", stage.Layout{Workers: 1})
			files := Fleet(`{gracePeriod: 0s, sources: [{match: "envs/{name}/", cluster: {spec: {openstack: {cloud: ` + CloudName + `, provisioner: kops}}}}]}`)
			files["envs/prod/values.yaml"], files["envs/dev/values.yaml"] = values, "b: 2\n"
			w.Commit("Add a source", files)
			w.Run("apply")

			w.Commit("Remove prod", gittest.Files{"envs/prod": gittest.Gone})
			w.Run("apply").Expect(map[record.State]int{record.Held: 3}[want], want, "prod")
		})
	}
}

func TestANeighboursVolumeThatIsAttachedForARescueStays(t *testing.T) {
	w := New(t)
	scratch, prod := w.Kops("scratch", stage.Layout{Workers: 1}), w.Kops("prod", stage.Layout{Workers: 2, CIDR: "10.4.0.0/24"})
	scratch.Declared.Volumes = spec.Delete
	theirs, own := w.As("dba").Volume(stage.Named("orders")), w.As("dba").Volume(stage.Named("cache"))
	w.Attach(theirs, prod.Workers[1])
	w.Attach(own, scratch.Workers[0])
	w.Declare(scratch, prod)
	w.Run("apply")
	w.DeleteServer(prod.Workers[1])
	w.Attach(theirs, scratch.Workers[0])
	w.Run("apply")

	w.Remove("scratch")
	w.Run("apply").Expect(0, record.Deleted, "scratch")
	w.ExpectLeft(theirs)
	w.ExpectGone(own)
}
