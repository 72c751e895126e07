//go:build !lab

package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/testing/sim/hub"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

func TestExplainTellsOfAClusterAndItsResourcesBeforeAndAfterItsRemoval(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod.example", stage.Layout{Workers: 1})
	address, data := prod.Service(stage.Service{Name: "web"}).Address.Address, prod.Claim("db", prod.Workers[0])
	stacked := w.Stack("legacy", stage.StackLayout{Workers: 1})
	w.As("operator").Volume(stage.Named("backups"))
	w.Declare(prod, stacked)
	squatter := w.As("operator").Server(stage.ServerSpec{Label: stage.Named("squatter"), Subnet: stacked.Subnet})

	var x record.Explanation
	w.check(json.Unmarshal([]byte(w.Run("explain", "prod.example", "--output=json").prints(0).Stdout), &x))
	actions := map[string]record.Action{}
	for _, e := range x.IfRemoved.Resources {
		actions[e.ID] = e.Action
	}
	if actions[prod.Workers[0].ID] != record.ActionDelete || actions[data.ID] != record.ActionKeep || actions[stacked.Root.ID] != "" {
		t.Errorf("the actions are %v, want its server deleted, its data kept and the stack left out", actions)
	}
	w.Run("explain", "legacy").prints(0, "If it were removed now", "Blocked by", "squatter")
	w.Run("explain", address).prints(0, "LIVE floating-ip", "Belongs to the declared cluster prod.example: was allocated for")
	w.Run("explain", data.ID).prints(0, "Holds data of the declared cluster prod.example", "server "+prod.Workers[0].Name+", of prod.example")
	w.Run("explain", stacked.Subnet.ID).prints(0, "cluster legacy", "of no cluster  ["+squatter.Port.ID)
	w.Run("explain", "backups").prints(0, "No cluster that Git knows has a claim on it")
	w.Run("explain", "prod").prints(1, "give a whole name")
	if writes, reports := w.Writes(), w.Reports(); len(writes) > 0 || reports.Commits > 0 {
		t.Errorf("explain made %d commits and the requests %v, want none", reports.Commits, writes)
	}

	commit := w.Remove("prod.example")[:7]
	w.Run("explain", "prod.example").prints(0, "DUE prod.example", commit)
	w.Run("apply").Expect(0, record.Deleted, "prod.example")
	w.Run("explain", "prod.example").prints(0, "DELETED prod.example", prod.Workers[0].ID)
	if gone := w.Run("explain", address).prints(0, "0 live resources, 1 removal", "Removed in "+commit, "Finished 2", "1 deleted"); strings.Contains(gone.Stdout, data.ID) {
		t.Errorf("the answer lists more than was asked for:\n%s", gone.Stdout)
	}
}

func TestDoctorSaysHowToFixWhatFailsAndChangesNothing(t *testing.T) {
	w := New(t)
	prod := Declaration(w.Kops("prod.example", stage.Layout{Workers: 1}))
	prod.Spec.Hub = &spec.Hub{Context: HubContext, ManagedCluster: "prod"}
	w.register("prod", "", nil)
	w.Write(prod)
	w.Run("doctor").prints(0, "takes pushes", "Listed ", "grants every right", "1 of 1", "0 failed")

	mistyped, lost := prod, prod
	mistyped.Metadata.Name, mistyped.Spec.OpenStack = "stage.example", &spec.OpenStack{Cloud: CloudName, Provisioner: spec.Kops}
	mistyped.Spec.Hub = &spec.Hub{Context: HubContext, ManagedCluster: "stgae"}
	lost.Metadata.Name, lost.Spec.OpenStack, lost.Spec.Hub = "lost", &spec.OpenStack{Cloud: "unknown", Provisioner: spec.Kops}, nil
	w.Write(mistyped, lost)
	w.SimHub.Deny(func(r hub.Request) bool { return r.Verb == "delete" && r.Resource == "namespaces" })
	w.Run("doctor").prints(1, "clusters/stage.example.yaml: Nothing in cloud lab has the markers", "has no ManagedCluster stgae", "has no such entry", "grant: delete namespaces", "1 of 3")

	// With a token that the remote rejects, the rest is still checked, from the working folder.
	w.Dir, w.Env["UNMOOR_TOKEN"] = w.Checkout.Dir, "revoked"
	w.Run("doctor").prints(1, "failed   repository", "failed   reports", "use the files in", "1 of 3")
	if writes, reports := w.Writes(), w.Reports(); len(writes) > 0 || reports.Commits > 0 {
		t.Errorf("doctor made %d commits and the requests %v, want none", reports.Commits, writes)
	}
}

func TestTheShellCompletesClustersAndFlagValues(t *testing.T) {
	w := New(t)
	w.Declare(w.Bystander())
	w.Dir = w.Checkout.Dir
	w.Run("completion", "bash").prints(0, "__start_unmoor")
	w.Run("__complete", "explain", "").prints(0, "bystander.example\n")
	w.Run("__complete", "plan", "--cluster", "").prints(0, "bystander.example\n")
	w.Run("__complete", "init", "--forge", "").prints(0, "gitea\n")
}
