//go:build !lab

package e2e

import (
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/spec"
)

func TestARequestSaysFirstWhatFluxWillPrune(t *testing.T) {
	const annotation = "kustomize.toolkit.fluxcd.io/prune"
	w := New(t)
	d := newFakeDesk(w, "github")
	w.check(w.Hub.AddCluster(t.Context(), hubstage.Cluster{Name: "prod", Labels: map[string]string{"kustomize.toolkit.fluxcd.io/name": "fleet"}}))
	prod := hubOnly("prod")
	prod.Spec.OnRemove = spec.OnRemoveHold
	w.Write(prod, hubOnly("prod-2"))
	w.Commit("Add its manifests", gittest.Files{"flux/prod/kustomization.yaml": "components: [../base]\n"})
	head := w.pushBranch("retire", gittest.Files{"flux/prod/kustomization.yaml": gittest.Gone})
	request := d.open("retire")
	plan := func(words ...string) string {
		t.Helper()
		d.pushed(request)
		text := w.Run("plan", "--head", head, "-o", "text").Stdout
		expectWords(t, "the comment", onlyRemark(t, d.comments(request)).Body, words...)
		if got := d.status(head); got != "failure" {
			t.Errorf("the status is %q, want failure", got)
		}
		return text
	}
	plan("Flux or Argo CD deletes 1 cluster at the merge", "stays declared", annotation)

	head = w.pushBranch("retire", gittest.Files{Path("prod"): gittest.Gone})
	text := plan("deletes ManagedCluster prod at the merge", "does not stop the pruning", "unmoor leaves the rest")
	if note, hold := strings.Index(text, annotation), strings.Index(text, "HELD"); note < 0 || note > hold {
		t.Errorf("the plan does not begin with what Flux does:\n%s", text)
	}

	_, err := w.Hub.Patch(t.Context(), spokeKey("prod"), hubstage.Fields{"metadata": hubstage.Fields{"annotations": hubstage.Fields{annotation: "disabled"}}})
	w.check(err)
	plan("nothing of it is deleted until a person acts")
}
