//go:build lab

package site_test

import (
	"bytes"
	"encoding/json"
	"mime"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports/internal/sample"
	"unmoor.dev/unmoor/reports/journal"
)

// pushReports records the updates as passes would, of the fleet in that folder of the repository.
func pushReports(t *testing.T, remote *gittest.Repo, dir string, updates ...record.Update) {
	t.Helper()
	repo, err := git.Open(t.Context(), git.Options{URL: remote.Dir, CacheDir: t.TempDir()})
	must(t, err)
	defer repo.Close()
	for _, u := range updates {
		must(t, journal.New(repo, "unmoor/reports", dir, "east").Save(t.Context(), u))
	}
}

func published(t *testing.T, updates ...record.Update) string {
	t.Helper()
	remote := gittest.NewBare(t)
	pushReports(t, remote, "", updates...)
	return gitLabPages(t, remote)
}

func readWorkflow[T any](t *testing.T, forge string) (workflow T) {
	t.Helper()
	file, err := os.ReadFile("../../examples/workflows/" + forge + ".yaml")
	must(t, err)
	must(t, yaml.Unmarshal(file, &workflow))
	return workflow
}

func runScript(t *testing.T, dir, script string, env ...string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// gitLabPages runs the script of the example's Pages job, and returns the folder that it hands over.
func gitLabPages(t *testing.T, remote *gittest.Repo) string {
	t.Helper()
	job := readWorkflow[struct {
		Pages struct {
			Script    []string
			Artifacts struct{ Paths []string }
		}
	}](t, "gitlab").Pages
	dir := t.TempDir()
	runScript(t, dir, strings.Join(job.Script, "\n"), "CI_REPOSITORY_URL=file://"+remote.Dir)
	return filepath.Join(dir, job.Artifacts.Paths[0])
}

// gitHubPages checks out what the example's Pages job does, and passes it through
// a tar archive without hidden files, as the action that uploads it may.
func gitHubPages(t *testing.T, remote *gittest.Repo) string {
	t.Helper()
	type step struct {
		Uses string
		With struct{ Ref, Path string }
	}
	var ref, folder string
	for _, s := range readWorkflow[struct {
		Jobs struct{ Pages struct{ Steps []step } }
	}](t, "github").Jobs.Pages.Steps {
		switch action, _, _ := strings.Cut(s.Uses, "@"); action {
		case "actions/checkout":
			ref = s.With.Ref
		case "actions/upload-pages-artifact":
			folder = s.With.Path
		}
	}
	dir := t.TempDir()
	runScript(t, dir, `git clone -q --depth 1 --branch "$REF" "$REMOTE" work; mkdir site
		tar -c --dereference --exclude='.[^/]*' -C "work/$FOLDER" . | tar -x -C site`, "REF="+ref, "FOLDER="+folder, "REMOTE=file://"+remote.Dir)
	return filepath.Join(dir, "site")
}

// pagesHandler serves a folder below /fleet/ as Pages do: by exact names, with index.html
// for a folder, no listings, and types that the browser may not second-guess.
func pagesHandler(dir string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		name, below := strings.CutPrefix(r.URL.Path, "/fleet/")
		if strings.HasSuffix(r.URL.Path, "/") {
			name += "index.html"
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		if !below || err != nil {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", mime.TypeByExtension(path.Ext(name)))
		w.Header().Set("X-Content-Type-Options", "nosniff")
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	}
}

func serve(t *testing.T, handler http.HandlerFunc) (base string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + "/fleet/"
}

// readFeed uses feedparser, which many feed readers are built on. Debian installs it for its own Python.
const readFeed = `
import feedparser, json, sys
feed = feedparser.parse(sys.argv[1])
json.dump({"version": feed.version, "fault": str(feed.get("bozo_exception", "")), "link": feed.feed.link, "entries": [
    {"id": e.id, "title": e.title, "link": e.link, "summary": e.summary, "type": e.summary_detail.type, "year": e.updated_parsed.tm_year}
    for e in feed.entries]}, sys.stdout)`

func TestAFeedReaderReadsTheFeed(t *testing.T) {
	u := sample.WithHostile(sample.Update(sample.Now))
	base := serve(t, pagesHandler(published(t, u)))
	cmd := exec.Command("/usr/bin/python3", "-c", readFeed, base+"feed.xml")
	cmd.Env, cmd.Stderr = []string{}, t.Output() // no proxy
	out, err := cmd.Output()
	must(t, err)
	var feed struct {
		Version, Fault, Link string
		Entries              []struct {
			ID, Title, Link, Summary, Type string
			Year                           int
		}
	}
	must(t, json.Unmarshal(out, &feed))
	same(t, []string{"atom10", "", base + "index.html"}, []string{feed.Version, feed.Fault, feed.Link})
	summaries, ids := map[string]string{}, map[string]bool{}
	for _, e := range feed.Entries {
		summaries[e.Title], ids[e.ID] = e.Summary, true
		resp, err := http.Get(e.Link)
		must(t, err)
		must(t, resp.Body.Close())
		if resp.StatusCode != http.StatusOK || e.Type != "text/plain" || e.Year != sample.Now.Year() {
			t.Errorf("%+v, whose link gives %s", e, resp.Status)
		}
	}
	same(t, len(u.Removals), len(ids))
	same(t, "Deleted 98 resources, kept 1. It leaves 1 possible leftover for a person to look at. Freed 72 cores, 288 GB memory, 1.4 TB storage, 3 addresses, 3 load balancers.", summaries["prod.example: deleted"])
	same(t, "unmoor deletes nothing more of it until a person acts. Its last declaration said onRemove: hold. Due once nothing holds it, and not before 2026-03-12 05:30 UTC.",
		summaries["payments.example: held"])
}
