//go:build !lab

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
)

// folderFleet has a cluster of kops for each folder that matches. More is further fields of the source.
func folderFleet(match, more string) gittest.Files {
	return Fleet(fmt.Sprintf(`{gracePeriod: 0s, sources: [{match: %q, cluster: {spec: {openstack: {cloud: %s, provisioner: kops}}}, %s}]}`, match, CloudName, more))
}

func TestAChangedSourceDeletesNothingUntilItsTokenIsApproved(t *testing.T) {
	w := New(t)
	w.Dir = w.Checkout.Dir
	for _, name := range []string{"gone", "moved", "prod", "stays"} {
		w.Kops(name, stage.Layout{Workers: 1})
		w.Commit("Add "+name, gittest.Files{"k/" + name + "/values.yaml": "name: " + name, "k/" + name + "/apps.yaml": "# " + name})
	}
	before := w.State()
	w.Commit("Long ago", gittest.Files{"k/gone/values.yaml": gittest.Gone})
	const match = "k/{name}/values.yaml"
	w.Commit("Add a source", folderFleet(match, ""))
	w.Run("apply").Expect(0, record.Declared, "prod")

	w.Commit("Mistype it", folderFleet("k/{name}/value.yaml", ""))
	w.Run("apply").Expect(3, record.Held, "prod").prints(3, "fell out of its source")
	w.Commit("Mend it", folderFleet(match, ""))
	w.Run("apply").Expect(0, record.Declared, "prod")

	w.Checkout.Write(gittest.Files{"k/moved/values.yaml": gittest.Gone})
	w.Commit("Move to another repository", folderFleet(match, "overrides: {moved: {onRemove: release}}"))
	w.Run("apply").Expect(0, record.Released, "moved")
	w.Commit("Exclude prod", folderFleet(match, "exclude: [prod]"))
	holds := w.Run("apply").Expect(3, record.Held, "prod").Cluster("prod").Holds
	if len(holds) != 1 || holds[0].Kind != record.HoldSlip || len(w.Writes()) > 0 {
		t.Fatalf("got the holds %v and the writes %v", holds, w.Writes())
	}

	token := holds[0].Token
	w.Run("approve", token[:len(token)-1]).prints(2, "is not a token")
	w.Run("approve", token, "root-000000000000").prints(0, "It is for prod.", "No pass has reported it.")
	w.Run("approve", token).prints(0, "kept     unmoor.yaml")
	w.Commit("Approve", nil)
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectRemoved(before, "prod")

	w.Checkout.Git("push", "--quiet", "origin", w.Checkout.Commit("Half", gittest.Files{"k/stays/apps.yaml": gittest.Gone})+":refs/heads/half")
	if comment := newTrialForge(w).review("half"); !strings.Contains(comment, "`k/stays/values.yaml` stays and still declares it") {
		t.Errorf("the comment does not say what is left:\n%s", comment)
	}
}

func TestImportWritesASourceForManifestsAndFilesForTheRest(t *testing.T) {
	w := New(t)
	w.Kops("a.example", stage.Layout{Workers: 1})
	w.register("a", "api.a.example", nil)
	w.Magnum("analytics", stage.Layout{})
	manifest := "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nmetadata: {name: %s}\nspec: {cloudProvider: openstack}\n"
	w.Commit("Add manifests", gittest.Files{"kops/1.yaml": fmt.Sprintf(manifest, "a.example"), "kops/base.yaml": fmt.Sprintf(manifest, "placeholder")})

	w.importAll().prints(0, "manifests: [kops]", "It also declares placeholder (kops/base.yaml)", "created  "+Path("analytics"), "Declared 2 clusters")
	w.expectImported(map[string]string{"a.example": "kops a.example, managed a", "placeholder": "kops placeholder", "analytics": "magnum analytics"})
	w.pushAll("Import")
	w.importAll().prints(0, "No cluster needs a new file.")
	w.expectCleanCheckout()
	w.Run("doctor").prints(1, "kops/base.yaml: Nothing in cloud lab", "Found live, as declared: 2 of 3.")
}
