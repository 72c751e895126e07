//go:build !lab

package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports/site"
	"unmoor.dev/unmoor/spec"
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

func TestASecretInPlaceOfAPathIsNotRepeated(t *testing.T) {
	const secret = "Sup3rS3cret"
	const clouds = "clouds:\n  lab:\n    auth: {password: " + secret + "}\n"
	for name, mistake := range map[string]func(w *World){
		"KUBECONFIG":            func(w *World) { w.Env["KUBECONFIG"] = "users:\n- user: {token: " + secret + "}\n" },
		"OS_CLIENT_CONFIG_FILE": func(w *World) { w.Env["OS_CLIENT_CONFIG_FILE"] = clouds },
		"OS_CLIENT_SECURE_FILE": func(w *World) { w.Env["OS_CLIENT_SECURE_FILE"] = clouds },
		"OS_CERT": func(w *World) {
			maps.Copy(w.Env, map[string]string{"OS_CLOUD_NAME": CloudName, "OS_AUTH_URL": w.member(CloudName).IdentityEndpoint, "OS_USERNAME": "a",
				"OS_PASSWORD": "b", "OS_PROJECT_NAME": CloudName, "OS_CERT": "-----BEGIN PRIVATE KEY-----\n" + secret + "\n"})
			delete(w.Env, "OS_CLIENT_CONFIG_FILE")
		},
		"client-key": func(w *World) {
			w.Env["KUBECONFIG"] = filepath.Join(w.t.TempDir(), "config")
			w.check(os.WriteFile(w.Env["KUBECONFIG"], []byte("clusters: [{name: c, cluster: {server: '"+w.HubConfig.Host+"'}}]\n"+
				"contexts: [{name: lab-hub, context: {cluster: c, user: u}}]\nusers: [{name: u, user: {client-certificate-data: YWJj, client-key: LS0t"+secret+"}}]\n"), 0o600))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			prod := Declaration(w.Kops("prod", stage.Layout{Workers: 1}))
			prod.Spec.Hub = &spec.Hub{Context: "lab-hub", ManagedCluster: "prod"}
			w.Write(prod, Declaration(w.Bystander()))
			w.Run("apply")
			w.Remove("prod")
			mistake(w)

			doctor, apply := w.Run("doctor"), w.Run("apply")
			apply.prints(1, "not its content")
			texts := maps.Clone(w.Reports().Files)
			texts["doctor"], texts["apply"] = doctor.Stdout+doctor.Stderr, apply.Stdout+apply.Stderr
			for where, text := range texts {
				if strings.Contains(text, secret) {
					t.Errorf("the secret is in %s", where)
				}
			}
		})
	}
}
