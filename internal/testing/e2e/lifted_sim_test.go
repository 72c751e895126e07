//go:build !lab

package e2e

import (
	"testing"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// A protection that comes and goes between two passes.

func TestAProtectionStandsUntilAPassHasSeenItLifted(t *testing.T) {
	for name, c := range map[string]struct {
		protect func(s *spec.ClusterSpec)
		want    record.HoldKind
	}{
		"hold":    {func(s *spec.ClusterSpec) { s.OnRemove = spec.OnRemoveHold }, record.HoldProtected},
		"release": {func(s *spec.ClusterSpec) { s.OnRemove = spec.OnRemoveRelease }, record.HoldChanged},
		"volumes": {func(s *spec.ClusterSpec) { s.OpenStack.Volumes = spec.Keep }, record.HoldChanged},
		"keep":    {func(s *spec.ClusterSpec) { s.OpenStack.Keep = []string{"default/postgres"} }, record.HoldChanged},
	} {
		lift := func(t *testing.T) *World {
			w := New(t)
			prod := w.Kops("prod", stage.Layout{Workers: 1})
			prod.Claim("postgres", prod.Workers[0])
			prod.Declared.Volumes = spec.Delete
			w.Declare(prod, w.Bystander())
			w.Run("apply")
			protected := Declaration(prod)
			protected.Spec.OpenStack = new(*protected.Spec.OpenStack)
			c.protect(&protected.Spec)
			w.Write(protected)
			w.Declare(prod)
			return w
		}
		t.Run(name+" unseen", func(t *testing.T) {
			w := lift(t)
			before := w.State()
			w.Remove("prod")
			w.Run("apply").expectHold("prod", c.want)
			w.ExpectState(before)
		})
		t.Run(name+" seen", func(t *testing.T) {
			w := lift(t)
			w.Run("apply")
			w.ForgetCache()
			w.Remove("prod")
			w.Run("apply").Expect(0, record.Deleted, "prod")
		})
	}
}

func TestAHoldThatCameAndWentUnseenHoldsANode(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 2})
	declared := Declaration(prod)
	declared.Spec.Nodes = []spec.Node{{Name: prod.Workers[0].Name}, {Name: prod.Workers[1].Name}}
	w.Write(declared, Declaration(w.Bystander()))
	w.Run("apply")
	protected := declared
	protected.Spec.OnRemove = spec.OnRemoveHold
	w.Write(protected)

	declared.Spec.Nodes = declared.Spec.Nodes[:1]
	w.Write(declared)
	w.Run("apply").expectHold("prod", record.HoldProtected)
}
