//go:build !lab

package e2e

import (
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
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
		"a neighbour's server under ids": {func(w *World, _ stage.Builder, shared stage.Layout) *stage.Cluster {
			prod := w.Kops("prod", shared)
			prod.Declared.IDs = []string{w.Kops("edge", shared).Workers[0].ID}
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
