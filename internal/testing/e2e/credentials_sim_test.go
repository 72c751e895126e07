//go:build !lab

package e2e

import (
	"maps"
	"testing"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports/site"
)

func TestAnOpenrcAloneServesAndItsProjectIsNamed(t *testing.T) {
	w := New(t)
	w.Kops("old.example", stage.Layout{Workers: 1})
	w.Kops("prod.example", stage.Layout{Workers: 1})
	before := w.State()
	auth := w.member(CloudName)
	project := inventory.Project{Name: CloudName, ID: auth.TenantID, Region: cloud.Region}
	delete(w.Env, "OS_CLIENT_CONFIG_FILE")
	maps.Copy(w.Env, map[string]string{"OS_AUTH_URL": auth.IdentityEndpoint, "OS_USERNAME": auth.Username, "OS_PASSWORD": auth.Password})
	w.Dir = w.Checkout.Dir
	w.Run("import").prints(1, "no project is named")

	w.Env["OS_TENANT_NAME"] = CloudName
	w.Run("import").prints(0, "old.example")
	w.editByHand(Path("old.example"), "onRemove: hold", "onRemove: delete")
	w.pushAll("Declare the clusters")
	w.Run("doctor").prints(0, "envvars", project.String())

	w.pushBranch("retire", gittest.Files{Path("old.example"): gittest.Gone})
	w.Run("plan", "--head", "retire", "-o", "markdown").prints(0, project.String())
	w.Checkout.Git("push", "--quiet", "origin", "HEAD:main")
	w.Run("plan", "-o", "text").prints(0, project.String())
	w.Run("plan", "-o", "markdown").prints(0, project.String())
	run := w.Run("apply").Expect(0, record.Deleted, "old.example")
	if got := run.Report.Removals()[0].Placement.Cloud; got != project {
		t.Errorf("the removal's project is %v; want %v", got, project)
	}
	w.ExpectRemoved(before, "old.example")
	expectWords(t, "the site", w.Reports().Files[site.RemovalPage(run.Report.Removals()[0].ID).HTML()], project.ID)
}
