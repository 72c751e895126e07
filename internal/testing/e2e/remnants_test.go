package e2e

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
)

func expectRemnants(t *testing.T, what string, got []record.Remnant, want ...inventory.Ref) (tokens []string) {
	t.Helper()
	refs := lists.Map(got, func(r record.Remnant) inventory.Ref {
		if r.Why == "" || r.Token == "" {
			t.Errorf("%s: %+v lacks a reason or a token", what, r)
		}
		tokens = append(tokens, r.Token)
		if r.Kind == inventory.KeyPair {
			r.ID = r.Name
		}
		return r.Ref
	})
	if diff := cmp.Diff(want, refs, cmpopts.SortSlices(inventory.Ref.Compare), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
	return tokens
}

// Only the server carries the tag, so nothing else is provably the cluster's.
func TestWhatMayBeLeftIsListedAndGoesByItsTokens(t *testing.T) {
	w := New(t)
	b, rest, operator := w.As("prod"), w.As("rest of prod"), w.As("operator")
	lan, router := rest.LAN("machines", "10.0.0.0/24"), rest.Router(stage.Named("out"))
	rest.Interface(router, lan)
	group, common := rest.SecurityGroup(stage.Named("nodes")), operator.SecurityGroup(stage.Named("ssh"))
	key, idle := rest.KeyPair("admin"), rest.SecurityGroup(stage.Named("prod-bastion"))
	server := b.Server(stage.ServerSpec{
		Label: stage.TagLabel("node", "cluster=prod"), KeyPair: key,
		Port: b.Port(stage.PortSpec{Subnet: lan, Groups: []inventory.Ref{group, common}}),
	})
	api := rest.LoadBalancer(stage.BalancerSpec{Label: stage.Named("api"), Subnet: lan})
	address := rest.FloatingIP(stage.Label{}, api.VIP)
	data := rest.Volume(stage.Named("orders"))
	w.Attach(data, server)
	operator.Port(stage.PortSpec{Label: stage.Named("jump"), Subnet: operator.LAN("office", "10.1.0.0/24"), Groups: []inventory.Ref{common}})
	operator.SecurityGroup(stage.Named("production"))
	sibling := w.Tagged("prod-2", stage.Layout{})
	sibling.Builder.SecurityGroup(stage.Named("prod-2-bastion"))
	prod := &stage.Cluster{Name: "prod", Declared: sibling.Declared}
	prod.Declared.Tags = []string{"cluster=prod"}
	w.Declare(prod, sibling)
	before := w.State()

	w.Remove("prod")
	possible := []inventory.Ref{lan.Network, router, group, key, idle, api.Ref, address.Ref}
	planned := expectRemnants(t, "the plan's possible leftovers", w.Run("plan").Cluster("prod").PossibleLeftovers, possible...)
	report := w.Run("apply").Expect(0, record.Deleted, "prod").Cluster("prod")
	w.ExpectRemoved(before, "prod")
	tokens := expectRemnants(t, "the report's possible leftovers", report.PossibleLeftovers, possible...)
	if diff := cmp.Diff(planned, tokens); diff != "" || !strings.Contains(report.Summary, "7 possible leftovers") {
		t.Errorf("the summary is %q, and the tokens differ from the plan's by:\n%s", report.Summary, diff)
	}
	tokens = append(tokens, expectRemnants(t, "the kept data", report.KeptData, data)...)

	w.Run("apply").Expect(0, record.Declared, "prod-2")
	w.ExpectRemoved(before, "prod")
	w.Approve(tokens...)
	w.Run("apply").Expect(0, record.Declared, "prod-2")
	w.ExpectRemoved(before, "prod", rest.Owner)
	w.ExpectNoRefusals()
}
