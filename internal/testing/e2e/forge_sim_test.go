//go:build !lab

package e2e

import (
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"sigs.k8s.io/yaml"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/sim/forge"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// fakeDesk serves a fake forge and the World's repository at one address, and
// tells unmoor of it only through the variables of that forge's CI.
type fakeDesk struct {
	*World
	fake  *forge.Server
	edits *atomic.Int64
}

func newFakeDesk(w *World, kind string) fakeDesk {
	d := fakeDesk{w, forge.Start(kind), new(atomic.Int64)}
	w.t.Cleanup(d.fake.Close)
	remote, err := url.Parse(w.RepoURL)
	w.check(err)
	const repo = "/" + forge.Repo + ".git"
	password := w.Env["UNMOOR_TOKEN"]
	git := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Path = strings.TrimPrefix(r.In.URL.Path, repo)
		r.SetURL(remote)
		r.Out.SetBasicAuth("git", password)
	}}
	front := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, repo) {
			git.ServeHTTP(rw, r)
			return
		}
		if r.Method == http.MethodPatch || r.Method == http.MethodPut {
			d.edits.Add(1)
		}
		d.fake.ServeHTTP(rw, r)
	}))
	w.t.Cleanup(front.Close)
	w.secrets = append(w.secrets, forge.Token, forge.JobToken, forge.ReadToken)
	ci := map[string]string{
		"GITHUB_ACTIONS": "true", "GITHUB_SERVER_URL": front.URL, "GITHUB_API_URL": front.URL + "/api/v3", "GITHUB_REPOSITORY": forge.Repo,
		"GITHUB_STEP_SUMMARY": filepath.Join(w.home, "summary"), "UNMOOR_TOKEN": forge.JobToken,
	}
	if kind == "gitlab" {
		ci = map[string]string{
			"GITLAB_CI": "true", "CI_SERVER_URL": front.URL, "CI_API_V4_URL": front.URL + "/api/v4", "CI_PROJECT_PATH": forge.Repo, "UNMOOR_TOKEN": forge.Token,
		}
	}
	maps.Copy(w.Env, ci)
	w.Env["UNMOOR_REPO"] = front.URL + repo
	return d
}

func (d fakeDesk) open(branch string) (number int) {
	d.fake.With(func(s *forge.State) {
		s.Requests = append(s.Requests, &forge.Request{From: branch, Into: "main"})
		number = len(s.Requests)
	})
	return number
}

func (d fakeDesk) pushed(request int) {
	head := d.Checkout.Git("rev-parse", "HEAD")
	if d.fake.Kind == "gitlab" {
		d.Env["CI_MERGE_REQUEST_IID"], d.Env["CI_COMMIT_SHA"] = strconv.Itoa(request), head
		d.Remote.Git("update-ref", fmt.Sprintf("refs/merge-requests/%d/head", request), head)
		return
	}
	d.Env["GITHUB_EVENT_PATH"] = d.writeFile("event.json", fmt.Appendf(nil, `{"pull_request": {"number": %d, "head": {"sha": %q}}}`, request, head))
	d.Remote.Git("update-ref", fmt.Sprintf("refs/pull/%d/head", request), head)
}

func (d fakeDesk) merge(request int) {
	var r *forge.Request
	d.fake.With(func(s *forge.State) { r = s.Requests[request-1] })
	d.Checkout.Git("checkout", "--quiet", "main")
	d.Checkout.Git("pull", "--quiet", "--no-ff", "--no-rebase", "--no-edit", "origin", r.From)
	commit := d.Checkout.Git("rev-parse", "HEAD")
	d.fake.With(func(*forge.State) { r.Merged = []string{commit} })
	d.Checkout.Git("push", "--quiet", "origin", "main")
	delete(d.Env, "GITHUB_EVENT_PATH")
	delete(d.Env, "CI_MERGE_REQUEST_IID")
}

func (d fakeDesk) comments(request int) (remarks []remark) {
	d.fake.With(func(s *forge.State) {
		for _, c := range s.Requests[request-1].Comments {
			remarks = append(remarks, remark{c.Body, fmt.Sprint(c.ID, d.edits.Load())})
		}
	})
	return remarks
}

func (d fakeDesk) status(commit string) (state string) {
	d.fake.With(func(s *forge.State) {
		for _, status := range s.Statuses {
			if status.Commit == commit {
				state = status.State
			}
		}
	})
	return state
}

func (d fakeDesk) descriptions() (bodies []string) {
	d.fake.With(func(s *forge.State) {
		for _, r := range s.Requests {
			bodies = append(bodies, r.Body)
		}
	})
	return bodies
}

func TestInCIARequestGetsOnePlanAndOneOutcome(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"github", "gitlab"} {
		t.Run(kind, func(t *testing.T) {
			w := New(t)
			reviewARemoval(t, w, newFakeDesk(w, kind), func(string) []string { return []string{"plan", "--head", "retire"} })
		})
	}
}

func TestServeRemovesAClusterAndProposesTheOrphans(t *testing.T) {
	w := New(t)
	serveAndPropose(t, w, newFakeDesk(w, "github"))
}

func TestARequestIsMendedApprovedAndMergedDuringAnOutage(t *testing.T) {
	w := New(t)
	d := newFakeDesk(w, "github")
	prod := Declaration(w.Kops("prod", stage.Layout{}))
	prod.Spec.OnRemove = spec.OnRemoveHold
	w.Write(prod, Declaration(w.Bystander()))
	before := w.State()
	head := w.pushBranch("retire", gittest.Files{Path("prod"): gittest.Gone, Path("typo"): "apiVersion: unmoor.dev/v1\nkind: Cluster\nspek: {}\n"})
	request := d.open("retire")
	plan := func(code int, state string, words ...string) string {
		t.Helper()
		d.pushed(request)
		w.Run("plan", "--head", head).Expect(code, "")
		body := onlyRemark(t, d.comments(request)).Body
		expectWords(t, "the comment", body, words...)
		if got := d.status(head); got != state {
			t.Errorf("the status is %q, want %q", got, state)
		}
		return body
	}
	plan(2, "failure", "Cannot be planned", "typo.yaml", "spek")

	head = w.pushBranch("retire", gittest.Files{Path("typo"): gittest.Gone})
	d.pushed(request)
	w.Env["UNMOOR_TOKEN"] = forge.ReadToken
	fork := w.Run("plan", "--head", head, "-o", "markdown").Expect(0, "")
	summary, err := os.ReadFile(w.Env["GITHUB_STEP_SUMMARY"])
	w.check(err)
	expectWords(t, "a fork's output", fork.Stdout, "held for approval")
	expectWords(t, "a fork's job summary", string(summary), "held for approval")
	w.Env["UNMOOR_TOKEN"] = forge.JobToken

	token := regexp.MustCompile(`protected-[0-9a-f]+`).FindString(plan(0, "failure", "held for approval"))
	head = w.pushBranch("retire", Fleet("{gracePeriod: 0s, approve: ["+token+"]}"))
	plan(0, "success", "deleted by the first pass after the merge")

	d.merge(request)
	d.fake.With(func(s *forge.State) { s.Outage = 1000 })
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectRemoved(before, "prod")
	onlyRemark(t, d.comments(request))
	d.fake.With(func(s *forge.State) { s.Outage = 0 })
	w.Run("apply").Expect(0, "")
	expectWords(t, "the outcome", onlyRemark(t, d.comments(request)[1:]).Body, "is deleted", "of the reviewed plan")

	site := t.TempDir()
	w.Run("site", site).Expect(0, "")
	history, err := os.ReadFile(filepath.Join(site, "history.html"))
	w.check(err)
	expectWords(t, "the rebuilt site", string(history), "prod")
}

func TestARequestNamesNothingThatIsDialledAndSetsNoTimeout(t *testing.T) {
	w := New(t)
	var dialled atomic.Int64
	trap := httptest.NewUnstartedServer(http.NotFoundHandler())
	trap.Config.ConnState = func(net.Conn, http.ConnState) { dialled.Add(1) }
	trap.Start()
	t.Cleanup(trap.Close)
	// The credentials know the names, so only unmoor's own rule keeps it away.
	clouds, err := os.ReadFile(w.Env["OS_CLIENT_CONFIG_FILE"])
	w.check(err)
	w.writeFile("clouds.yaml", fmt.Appendf(clouds, "  trap: {auth: {auth_url: %q, username: u, password: p, user_domain_name: d, project_id: i}}\n", trap.URL+"/v3"))
	w.Env["KUBECONFIG"] += string(os.PathListSeparator) + w.writeFile("trap", fmt.Appendf(nil,
		"{apiVersion: v1, kind: Config, clusters: [{name: trap, cluster: {server: %q}}], contexts: [{name: trap, context: {cluster: trap}}]}", trap.URL))

	staged := w.Kops("prod", stage.Layout{ControlPlane: 2})
	prod, added := Declaration(staged), Declaration(w.Bystander())
	for _, server := range staged.ControlPlane {
		prod.Spec.Nodes = append(prod.Spec.Nodes, spec.Node{Name: server.Name, Role: spec.ControlPlane})
	}
	w.Write(prod, Declaration(w.Kops("old", stage.Layout{})))
	prod.Spec.Nodes, prod.Spec.Context, prod.Spec.Etcd = prod.Spec.Nodes[:1], "trap", &spec.Etcd{Endpoints: []string{trap.URL}}
	added.Spec.OpenStack.Cloud, added.Spec.Hub = "trap", &spec.Hub{Context: "trap", ManagedCluster: "x"}
	files := Fleet(fmt.Sprintf("{gracePeriod: 0s, timeout: 1ms, reports: {branch: main, url: %q}}", trap.URL))
	files[Path("old")] = gittest.Gone
	for _, c := range []spec.Cluster{prod, added} {
		text, err := yaml.Marshal(c)
		w.check(err)
		files[Path(c.Metadata.Name)] = string(text)
	}
	w.pushBranch("reach", files)

	run := w.Run("plan", "--head", "reach").Expect(0, record.Held, "old", "prod")
	run.ExpectAction("prod", record.ActionDelete, staged.ControlPlane[1].Ref)
	expectWords(t, "the summary", run.Cluster("prod").Summary, "not dialled before the merge")
	listings := 0
	for _, r := range w.SimCloud.Requests() {
		if r.Service == cloud.Nova && strings.HasPrefix(r.UserAgent, "unmoor") && strings.HasSuffix(r.Path, "/servers/detail") {
			listings++
		}
	}
	if listings != 1 {
		t.Errorf("the servers were listed %d times, want once for both plans", listings)
	}
	if n := dialled.Load(); n > 0 {
		t.Errorf("an address that only the request names was dialled %d times", n)
	}
}
