package e2e

import (
	"regexp"
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/reconcile/record"
)

// The README's steps, in a repository of Helm values: once with the hub left to unmoor, and once pruned at the merge.
func TestARepositoryOfHelmValuesGoesFromImportToAReviewedRemoval(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"left", "pruned"} {
		t.Run(way, func(t *testing.T) {
			w := New(t)
			// import reads the whole hub, which the lab's tests share.
			going, staying := lab.Unique("old"), lab.Unique("main")
			old := w.newCAPICluster("dev-"+going+"-cluster", stage.Layout{Workers: 1}).play(false)
			stays := w.newCAPICluster("prod-"+staying+"-cluster", stage.Layout{Workers: 1}).play(false)
			dev, prod := "clusters/dev/"+going, "clusters/prod/"+staying
			before := w.State()
			w.startFromNothing()
			w.Checkout.Write(gittest.Files{
				dev + "/infra-values.yaml": "machines: 1\n", dev + "/apps.yaml": "apps: []\n",
				prod + "/infra-values.yaml": "machines: 3\n", prod + "/secrets.yaml": "key: ENC[AES256_GCM,data:x]\nsops: {}\n",
				"clusters/_shared/empty.yaml": "", "charts/infra/templates/cluster.yaml": "{{- if .Values.on }}\nurl: https://github.com/capi\n{{- end }}\n",
			})
			forge := newTrialForge(w)

			w.Run("init").prints(0, "clusters/ belongs to another tool")
			w.Run("validate").prints(0, "with 0 clusters", "match: clusters/{env}/{name}/")
			// The lab's hub has other tests' clusters too, and they get files.
			w.Run("import", "--cloud", CloudName, "--context", HubContext).prints(0, "updated  unmoor.yaml", "match: clusters/{env}/{name}/infra-values.yaml", "its Machines are the cluster's servers")
			if ours := w.Checkout.Git("status", "--porcelain", "--untracked-files=all"); strings.Contains(ours, old.Name) || strings.Contains(ours, stays.Name) {
				t.Errorf("import wrote a file for a cluster that the source explains:\n%s", ours)
			}
			w.Checkout.Git("clean", "--force", "-d", "--quiet", "unmoor")
			w.Run("validate").prints(0, old.Name, prod+"/infra-values.yaml", "with 2 clusters")
			w.pushAll("Declare the clusters")
			w.Run("doctor").prints(0, "Found live, as declared: 2 of 2.")
			w.Run("apply").Expect(0, record.Declared, old.Name)

			w.Checkout.Git("checkout", "--quiet", "-b", "remove-old")
			w.Checkout.Git("rm", "--quiet", dev+"/infra-values.yaml")
			w.editByHand("unmoor.yaml", "suspend: true", "suspend: false")
			w.editByHand("unmoor.yaml", "gracePeriod: 1h", "gracePeriod: 0s")
			w.pushAll("Remove old")
			token := regexp.MustCompile(`protected-[0-9a-f]+`).FindString(w.Run("plan", "--head", "remove-old").Stdout)
			w.Run("approve", token).prints(0, "updated  unmoor.yaml", "although onRemove: hold protects it")
			w.pushAll("Approve")
			comment := forge.review("remove-old")
			for _, want := range []string{"Removes 1 cluster", old.Name, "still has `" + dev + "/apps.yaml`", old.Root.ID} {
				if !strings.Contains(comment, want) {
					t.Errorf("the comment lacks %q:\n%s", want, comment)
				}
			}

			forge.merge()
			if way == "pruned" {
				w.check(w.Hub.Delete(t.Context(), old.key(hubstage.CAPICluster, "")))
			}
			w.Run("apply").Expect(0, record.Deleted, old.Name).Expect(0, record.Declared, stays.Name)
			w.ExpectRemoved(before, old.Name)
			old.expectTreeGone()
			forge.expectOutcome()
		})
	}
}
