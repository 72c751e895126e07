//go:build lab

package e2e

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"code.gitea.io/sdk/gitea"
	"github.com/google/go-cmp/cmp"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

func (c *chat) setDown(down bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.down = down
}

// colleague returns a new account that may write to the repository, and its desk.
func (d giteaDesk) colleague(role string) (string, giteaDesk) {
	name, password := lab.Unique(role), rand.Text()
	_, _, err := d.api.AdminCreateUser(gitea.CreateUserOption{Username: name, Email: name + "@lab.invalid", Password: password, MustChangePassword: new(false)})
	d.check(err)
	_, err = d.api.AddCollaborator(d.user, d.repo, name, gitea.AddCollaboratorOption{Permission: new(gitea.AccessModeWrite)})
	d.check(err)
	site := strings.TrimSuffix(d.RepoURL, "/"+d.user+"/"+d.repo+".git")
	api, err := gitea.NewClient(site, gitea.SetBasicAuth(name, password), gitea.SetContext(d.t.Context()))
	d.check(err)
	d.api = api
	return name, d
}

// applyAfterAKill kills a run whose teardown has begun, and returns the run that takes over.
func (w *World) applyAfterAKill() Result {
	w.t.Helper()
	process := w.Start("apply")
	w.Eventually("the teardown has begun", func() bool { return strings.Contains(process.Stderr(), "the plan is on record") })
	process.Signal(os.Kill)
	if run := process.Wait(); run.Code != -1 {
		w.t.Fatalf("the run ended by itself, with %d, before it could be killed", run.Code)
	}
	runs := w.pastLapses(w.Run("apply"), "apply")
	return runs[len(runs)-1]
}

func TestOnGiteaTheRecordNamesEveryoneWhoAgreedAndTheWebhookHearsOnce(t *testing.T) {
	w := New(t)
	d, chat := newGiteaDesk(w), w.newChat()
	writer, writersDesk := d.colleague("writer")
	reviewer, reviewersDesk := d.colleague("reviewer")
	owner, ownersDesk := d.colleague("owner")
	prod := w.Kops("prod", stage.Layout{Workers: 1})
	protected := Declaration(prod)
	protected.Spec.OnRemove, protected.Metadata.Labels = spec.OnRemoveHold, map[string]string{"team": "shop"}
	w.Write(protected, Declaration(w.Bystander()))
	before := w.State()

	w.pushBranch("retire", gittest.Files{Path("prod"): gittest.Gone})
	removing := writersDesk.open("retire")
	_, _, err := reviewersDesk.api.CreatePullReview(d.user, d.repo, int64(removing), gitea.CreatePullReviewOptions{State: gitea.ReviewStateApproved, Body: "Agreed."})
	w.check(err)
	reviewersDesk.merge(removing)
	chat.setDown(true)
	token := w.Run("apply").Expect(3, record.Held, "prod").Cluster("prod").Holds[0].Token
	chat.setDown(false)
	chat.expect()

	w.pushBranch("approve", Fleet("{gracePeriod: 0s, approve: ["+token+"]}"))
	lifting := ownersDesk.open("approve")
	ownersDesk.merge(lifting)
	removal := w.applyAfterAKill().Expect(0, record.Deleted, "prod").Cluster("prod").Removals[0]
	w.ExpectRemoved(before, "prod")
	w.Run("apply").Expect(0, "")

	messages := chat.expect("prod held", "prod deleted")
	expectWords(t, "the message", messages[0].Text, "unmoor approve "+token, messages[0].URL)
	if m := messages[1]; m.Labels["team"] != "shop" || !strings.HasSuffix(m.URL, removal.ID+".md") {
		t.Errorf("got %+v", m)
	}
	if len(removal.Approvals) != 1 || removal.Approvals[0].Request == nil || removal.Request == nil {
		t.Fatalf("got the request %+v and the approvals %+v", removal.Request, removal.Approvals)
	}
	first, approval := removal.Request, removal.Approvals[0]
	want := []string{writer, reviewer, reviewer, "protected", w.Checkout.Git("rev-parse", "main"), owner, owner}
	got := []string{first.Author, strings.Join(first.Approvers, " "), first.MergedBy, string(approval.Kind), approval.Commit.Hash, approval.Request.Author, approval.Request.MergedBy}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("who agreed (-want +got):\n%s", diff)
	}
	reports := w.Reports()
	for _, page := range []string{removal.ID + ".md", removal.ID + ".html"} {
		expectWords(t, page, reports.Text(page), "opened by "+writer, "approved by "+reviewer, "merged by "+owner, token)
	}
	w.ExpectNoSecret("the reports branch", reports.Text(""))
	for _, request := range []int{removing, lifting} {
		expectWords(t, "the outcome", onlyRemark(t, d.comments(request)).Body, "`prod` is deleted")
	}
}
