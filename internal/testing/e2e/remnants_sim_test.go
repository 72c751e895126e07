//go:build !lab

package e2e

import (
	"slices"
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/sim/hub"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
)

func TestALeftoversTokenTakesNothingThatHasComeIntoUseAndWorksOnce(t *testing.T) {
	w := New(t)
	prod, rest, operator := w.Tagged("prod", stage.Layout{}), w.As("rest of prod"), w.As("operator")
	worn, marked := operator.SecurityGroup(stage.Named("prod-worn")), operator.SecurityGroup(stage.Named("prod-marked"))
	key := rest.KeyPair("prod-key")
	bystander := w.Bystander()
	w.Declare(prod, bystander)
	w.Remove("prod")
	tokens := expectRemnants(t, "possible leftovers", w.Run("apply").Expect(0, record.Deleted, "prod").Cluster("prod").PossibleLeftovers, worn, marked, key)

	operator.Port(stage.PortSpec{Label: stage.Named("jump"), Subnet: bystander.Subnet, Groups: []inventory.Ref{worn}})
	operator.Tag(marked, "unmoor-keep")
	before := w.State()
	w.Approve(tokens...)
	w.Run("apply").Expect(3, record.Declared, bystander.Name)
	w.ExpectRemoved(before, rest.Owner)

	operator.KeyPair("prod-key")
	w.Run("apply").Expect(3, record.Declared, bystander.Name)
	w.ExpectState(before)
}

func TestAKindThatIsMissingOrForbiddenIsNotLookedAtAndSaidSo(t *testing.T) {
	w := NewSimulated(t, cloud.Options{Without: []cloud.Service{cloud.Manila}}, hub.Options{})
	prod := w.OpenShift("prod", stage.Layout{})
	w.Declare(prod, w.Bystander())
	before := w.State()

	w.SimCloud.SetFaults(cloud.Faults{ForbiddenServices: []cloud.Service{cloud.Swift, cloud.Designate}})
	w.Run("doctor").Expect(0, "")
	w.Remove("prod")
	got := w.Run("apply").Expect(0, record.Deleted, "prod").Cluster("prod").NotLookedAt
	if want := []inventory.Kind{inventory.Container, inventory.RecordSet, inventory.Share, inventory.ShareSnapshot}; !slices.Equal(got, want) {
		t.Errorf("not looked at: %v, want %v", got, want)
	}
	w.SimCloud.SetFaults(cloud.Faults{})
	w.ExpectRemoved(before, "prod")
}

func TestAForbiddenKindFailsARemovalThatHasPlannedToDeleteSome(t *testing.T) {
	w := New(t)
	prod := w.OpenShift("prod", stage.Layout{})
	prod.Declared.Volumes = "delete"
	prod.ShareClaim("files", inventory.Ref{})
	w.Commit("Wait a day", Fleet("{gracePeriod: 24h}"))
	w.Declare(prod, w.Bystander())
	w.Remove("prod")
	w.Run("apply").Expect(0, record.Waiting, "prod")

	w.SimCloud.SetFaults(cloud.Faults{ForbiddenServices: []cloud.Service{cloud.Manila}})
	w.Run("apply").Expect(1, record.Failed, "prod")
}

func TestKeptDataGoesByItsTokenUnlessMarkedSinceAndARecordHoldsAnAddress(t *testing.T) {
	w := New(t)
	prod, operator := w.Tagged("prod", stage.Layout{}), w.As("operator")
	label := func(name string) stage.Label { return stage.TagLabel(name, prod.Declared.Tags...) }
	logs, archive := w.As("logs").Container(label("logs"), "today"), operator.Container(label("archive"), "2019")
	address := operator.FloatingIP(stage.Label{Description: "prod ingress"}, stage.Port{})
	w.Declare(prod, w.Bystander())
	w.Remove("prod")
	report := w.Run("apply").Expect(0, record.Deleted, "prod").Cluster("prod")
	tokens := append(expectRemnants(t, "kept data", report.KeptData, logs, archive), expectRemnants(t, "possible leftovers", report.PossibleLeftovers, address.Ref)...)
	commits := w.Reports().Commits
	if w.Run("apply"); w.Reports().Commits != commits {
		t.Error("a pass that saw nothing new made a commit")
	}

	operator.Container(stage.TagLabel("archive", "unmoor-keep=true"))
	operator.RecordSet(w.Zone("example.org"), "shop.example.org", address.Address)
	before := w.State()
	w.Approve(tokens...)
	run := w.Run("apply").Expect(3, "")
	w.ExpectRemoved(before, "logs")
	if cleanups := run.Report.Cleanups; len(cleanups) != 2 || !strings.Contains(cleanups[0].Summary+cleanups[1].Summary, "shop.example.org") {
		t.Errorf("the cleanups are %+v, want that of the logs, and the address blocked by its record", cleanups)
	}
}

func TestAnOldTokenLeavesDataThatHasServedAnotherClusterSince(t *testing.T) {
	w := New(t)
	blue, green := w.Tagged("blue", stage.Layout{}), w.Tagged("green", stage.Layout{})
	database := w.As("database").Volume(stage.TagLabel("database", blue.Declared.Tags...))
	w.Declare(blue, green, w.Bystander())
	w.Remove("blue")
	old := expectRemnants(t, "kept data", w.Run("apply").Expect(0, record.Deleted, "blue").Cluster("blue").KeptData, database)

	green.Declared.IDs = []string{database.ID}
	w.Declare(green)
	w.Approve(old...)
	w.Run("apply").Expect(0, record.Declared, "green")
	w.Remove("green")
	current := expectRemnants(t, "kept data", w.Run("apply").Expect(0, record.Deleted, "green").Cluster("green").KeptData, database)
	before := w.State()
	w.Run("apply").Expect(0, "")
	w.ExpectState(before)

	w.Approve(append(old, current...)...)
	w.Run("apply").Expect(0, "")
	w.ExpectState(stateWithout(before, database))
}
