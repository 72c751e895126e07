package e2e

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
)

// desk is a forge as a person uses it. Making one points later runs at it.
type desk interface {
	// open opens a request from a branch that has been pushed.
	open(branch string) int
	// pushed returns once the forge shows the checkout's commit as the request's last, and starts its CI.
	pushed(request int)
	merge(request int)
	comments(request int) []remark
	// status is the latest state that unmoor gave a commit.
	status(commit string) string
	// descriptions has that of each request, oldest first.
	descriptions() []string
}

// remark is a comment. Its version changes with each edit.
type remark struct{ Body, Version string }

// pushBranch commits on a branch, which starts at main, and leaves the checkout on it.
func (w *World) pushBranch(branch string, files gittest.Files) string {
	w.t.Helper()
	if w.Checkout.Git("branch", "--show-current") != branch {
		w.Checkout.Git("checkout", "--quiet", "-b", branch, "main")
	}
	hash := w.Checkout.Commit("Work on "+branch, files)
	w.Checkout.Git("push", "--quiet", "origin", branch)
	return hash
}

func (w *World) onReportsBranch(command, prefix, path string) string {
	w.t.Helper()
	w.Checkout.Git("fetch", "--quiet", "origin", reportsBranch)
	return w.Checkout.Git(append(strings.Fields(command), "FETCH_HEAD"+prefix+path)...)
}

func expectWords(t *testing.T, what, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%s lacks %q:\n%s", what, word, text)
		}
	}
}

func onlyRemark(t *testing.T, remarks []remark) remark {
	t.Helper()
	if len(remarks) != 1 {
		t.Fatalf("%d comments, want one: %v", len(remarks), remarks)
	}
	return remarks[0]
}

// reviewARemoval goes from opening a request to its outcome. Plan gives the arguments of CI's job.
func reviewARemoval(t *testing.T, w *World, d desk, plan func(request string) []string) {
	prod := w.Kops("prod.example", stage.Layout{Workers: 1})
	service, data := prod.Service(stage.Service{Name: "web"}), prod.Claim("db", prod.Workers[0])
	w.Declare(w.Bystander(), prod)
	w.pushBranch("retire", gittest.Files{Path(prod.Name): gittest.Gone})
	request := d.open("retire")
	// The branch falls behind.
	w.Checkout.Git("checkout", "--quiet", "main")
	w.Declare(w.Kops("newcomer.example", stage.Layout{}))
	w.Checkout.Git("checkout", "--quiet", "retire")
	before := w.State()

	d.pushed(request)
	w.Run(plan(strconv.Itoa(request))...).Expect(0, record.Deleting, prod.Name).Expect(0, record.Declared, "newcomer.example")
	comment := onlyRemark(t, d.comments(request))
	expectWords(t, "the plan", comment.Body, "Removes 1 cluster", prod.Name, service.Address.Address, data.ID, prod.Workers[0].ID)
	if strings.Contains(comment.Body, "newcomer") {
		t.Errorf("a branch that is behind appears to touch what main added:\n%s", comment.Body)
	}

	head := w.pushBranch("retire", gittest.Files{"README.md": "prod is retired"})
	d.pushed(request)
	w.Run(plan(strconv.Itoa(request))...).Expect(0, record.Deleting, prod.Name)
	if diff := cmp.Diff(comment, onlyRemark(t, d.comments(request))); diff != "" {
		t.Errorf("an unchanged plan changed the comment:\n%s", diff)
	}
	if state, writes := d.status(head), w.Writes(); state != "success" || len(writes) > 0 {
		t.Errorf("the status is %q and the cloud was sent %v, want success and nothing", state, writes)
	}

	d.merge(request)
	runs := w.pastLapses(w.Run("apply"), "apply")
	id := runs[len(runs)-1].Expect(0, record.Deleted, prod.Name).Cluster(prod.Name).Removals[0].ID
	w.ExpectRemoved(before, prod.Name)
	remarks, tip := d.comments(request), w.onReportsBranch("rev-parse", "", "")
	outcome := onlyRemark(t, remarks[1:]).Body
	expectWords(t, "the outcome", outcome, "is deleted", "These are the resources and actions of the reviewed plan")
	link := regexp.MustCompile(`unmoor/reports/([^)]+)\)`).FindStringSubmatch(outcome)
	if link == nil {
		t.Fatalf("the outcome links to no report:\n%s", outcome)
	}
	expectWords(t, "the report", w.onReportsBranch("show", ":", link[1]), prod.Workers[0].ID, "Request "+strconv.Itoa(request))
	expectWords(t, "the site", w.onReportsBranch("grep -l "+service.Address.Address, "", ""), id+".html")

	w.Run("apply").Expect(0, "")
	if diff := cmp.Diff(remarks, d.comments(request)); diff != "" || tip != w.onReportsBranch("rev-parse", "", "") {
		t.Errorf("a pass with no news committed or commented:\n%s", diff)
	}
}

// plantOrphan makes a Service's load balancer, whose one member has gone, and its address.
func (w *World) plantOrphan(owner, cluster string) stage.LoadBalancer {
	lan := w.As("people").LAN("lan-"+owner, "10.9.0.0/24")
	about := "Kubernetes external service default/" + owner + " from cluster " + cluster
	lb := w.As(owner).LoadBalancer(stage.BalancerSpec{
		Label: stage.Label{Name: "kube_service_" + cluster + "_default_" + owner, Description: about}, Subnet: lan,
		Listeners: []stage.Listener{{Name: "web", Port: 80, Members: []stage.Port{{Address: "10.9.0.250", Subnet: lan}}}},
	})
	w.As("people").Interface(w.As("people").Router(stage.Named("out-"+owner)), lan)
	lb.Address = w.As(owner).FloatingIP(stage.Label{Description: "Floating IP for " + about}, lb.VIP)
	return lb
}

// expectFindings checks that there are findings for just those resources, and returns their tokens.
func (r Result) expectFindings(refs ...inventory.Ref) (tokens []string) {
	t := r.world.t
	t.Helper()
	got, want := map[inventory.Ref]bool{}, map[inventory.Ref]bool{}
	for _, ref := range refs {
		want[ref] = true
	}
	for _, f := range r.Report.Findings {
		got[f.Ref], tokens = true, append(tokens, f.Token)
		if f.Reason == "" || f.Token == "" || f.FirstSeen.IsZero() || f.Where == "" {
			t.Errorf("a finding lacks its evidence, token, age or place: %+v", f)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" || len(tokens) != len(refs) {
		t.Errorf("findings differ (-missed, +false alarm):\n%s\n%+v", diff, r.Report.Findings)
	}
	return tokens
}

// serveAndPropose leaves everything to serve: a removal, and then orphans, whose proposal is merged.
func serveAndPropose(t *testing.T, w *World, d desk) {
	var orphan stage.LoadBalancer
	var prod *stage.Cluster
	stage.Together(func() { orphan = w.plantOrphan("orphan", stage.StockName) }, func() { prod = w.Kops("prod", stage.Layout{Workers: 1}) })
	reserved := w.As("people").FloatingIP(stage.Label{Description: "reserved for the shop"}, stage.Port{})
	w.Declare(prod, w.Kops("stays", stage.Layout{Workers: 1}))
	const fleet = "\n  schedule: '@every 2s' # often\n  gracePeriod: 0s\n  approve: [drift-000000000000]"
	w.Commit("Tick", Fleet(fleet))
	before := w.State()

	serving := w.serve("--propose")
	serving.awaitPasses(1)
	w.Remove("prod")
	serving.awaitState("prod", "deleted")
	w.ExpectRemoved(before, "prod")
	tokens := w.Run("plan").expectFindings(orphan.Ref, orphan.Address.Ref)
	w.Eventually("there is a proposal", func() bool { return len(d.descriptions()) > 0 })
	expectWords(t, "the proposal", d.descriptions()[0], append(tokens, orphan.Address.Address, "all its members have gone")...)

	d.merge(1)
	merged := w.Checkout.Git("show", "main:unmoor.yaml")
	expectWords(t, "unmoor.yaml", merged, append(tokens, "'@every 2s' # often")...)
	if strings.Contains(merged, "drift-000000000000") {
		t.Errorf("a spent token stays:\n%s", merged)
	}
	serving.awaitState("floating-ip "+orphan.Address.Address, "deleted")
	serving.awaitPasses(1)
	serving.stop()
	w.ExpectRemoved(before, "prod", "orphan")
	w.ExpectNoWritesTo(reserved.Ref)
	w.ExpectNoRefusals()
	if n := len(d.descriptions()); n != 1 {
		t.Errorf("%d requests, want one", n)
	}
}
