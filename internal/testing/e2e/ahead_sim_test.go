//go:build !lab

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

func TestALargeFleetElsewhereIsListedOnlyAfterTheTeardown(t *testing.T) {
	w := New(t)
	elsewhere, auth := w.projectWithCredentials()
	orphan := elsewhere.As("orphan").FloatingIP(stage.Label{Description: "Floating IP for Kubernetes external service default/web from cluster gone"}, stage.Port{})
	w.writeFile("clouds.yaml", w.SimCloud.CloudsYAML())
	declarations := []spec.Cluster{Declaration(w.Kops("old.example", stage.Small))}
	for i := range 50 {
		d := Declaration(&stage.Cluster{Name: fmt.Sprint("other-", i), Declared: spec.OpenStack{Provisioner: spec.Kops}})
		d.Spec.OpenStack.Cloud = auth.Username
		declarations = append(declarations, d)
	}
	w.Write(declarations...)
	w.Run("apply").Expect(0, record.Declared, "old.example")
	before := w.State()
	w.Remove("old.example")
	w.SimCloud.ResetRequests()

	run := w.Run("apply").Expect(0, record.Deleted, "old.example").Expect(0, record.Declared, "other-0", "other-49")
	if !slices.ContainsFunc(run.Report.Findings, func(f record.Finding) bool { return f.Ref == orphan.Ref }) {
		t.Error("the pass did not go on to find the leftover in the other project")
	}
	requests := slices.DeleteFunc(w.SimCloud.Requests(), func(r cloud.Request) bool {
		return r.Service == cloud.Keystone || !strings.HasPrefix(r.UserAgent, "unmoor")
	})
	first := slices.IndexFunc(requests, func(r cloud.Request) bool { return r.Project == auth.TenantID })
	if first < 0 || slices.ContainsFunc(requests[first:], func(r cloud.Request) bool { return r.Method == http.MethodDelete }) {
		t.Errorf("the other project was first asked in request %d of %d, want after the last delete", first, len(requests))
	}
	w.ExpectRemoved(before, "old.example")
}
