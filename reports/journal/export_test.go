package journal_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports/internal/sample"
	"unmoor.dev/unmoor/reports/journal"
	"unmoor.dev/unmoor/reports/site"
)

func checkOut(t *testing.T, remote *gittest.Repo) string {
	t.Helper()
	dir := t.TempDir()
	remote.Git("clone", "--quiet", "--branch", branch, remote.Dir, dir)
	return dir
}

// pagesIn returns the files in a folder, but for Git's and the ledger's.
func pagesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	pages := map[string]string{}
	if err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git" || entry.Name() == "ledger":
			return fs.SkipDir
		case entry.IsDir() || entry.Name() == "ledger.json":
			return nil
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		pages[name] = string(content)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return pages
}

// checkExport checks that the pages which were written piecemeal are those of a whole rebuild.
func checkExport(t *testing.T, remote *gittest.Repo, j *journal.Journal) {
	t.Helper()
	out := t.TempDir()
	if err := j.Export(t.Context(), out); err != nil {
		t.Fatal(err)
	}
	same(t, pagesIn(t, out), pagesIn(t, checkOut(t, remote)))
}

// past returns n closed removals, a minute apart. Those in the given shard have
// 47 resources, and the others, which are not read to add to it, have one.
func past(n int, fullShard string) []record.Removal {
	removals := make([]record.Removal, n)
	for i := range removals {
		r := sample.Deleted(fmt.Sprint("old-", i), 2, sample.Now.Add(time.Duration(i-n-90)*time.Minute))
		if site.Shard(r.ID) != fullShard {
			r.Resources, r.Steps = slices.Clone(r.Resources[:1]), nil
		}
		removals[i] = r
	}
	return removals
}

func TestOneMoreReportTouchesOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	remote := gittest.NewBare(t)
	j := run(t, remote.Dir)
	u := sample.Update(sample.Now)
	u.Removals = append(past(200, ""), u.Removals...)
	saveUpdate(t, j, u)
	changed := func() []string { return strings.Fields(remote.Git("diff", "--name-only", branch+"~", branch)) }

	r := sample.Deleted("new", 0, sample.Now.In(time.FixedZone("", 3600)))
	r.Resources[0].Name = "not UTF-8: \xff"
	u = record.Update{Time: sample.Now.Add(time.Hour), Fleet: u.Fleet, Removals: []record.Removal{r}}
	saveUpdate(t, j, u)
	page, shard := site.RemovalPath(r.ID), site.Shard(r.ID)
	same(t, []string{
		"README.md", "feed.xml", "fleet.json", "history.html", "history/2.html", "history/2.json", "history/2.md", "index.html",
		"ledger.json", "ledger/index/" + shard + ".json", recordOf(r), "pass.js", page + ".html", page + ".json", page + ".md", "search/" + shard + ".js",
	}, slices.DeleteFunc(changed(), func(name string) bool { return name == "search.html" })) // which changes if the shard is new

	u.Time, u.Removals = u.Time.Add(24*time.Hour), nil
	saveUpdate(t, j, u)
	same(t, []string{"README.md", "feed.xml", "fleet.json", "index.html", "ledger.json", "pass.js"}, changed())

	tip := remote.Git("rev-parse", branch)
	saveUpdate(t, j, u)
	same(t, tip, remote.Git("rev-parse", branch))
	checkExport(t, remote, j)
}

func TestASiteIsRebuiltInACheckout(t *testing.T) {
	t.Parallel()
	remote := gittest.NewBare(t)
	saveUpdate(t, run(t, remote.Dir), sample.Update(sample.Now))
	dir := checkOut(t, remote)
	want := pagesIn(t, dir)
	for _, folder := range []string{"assets", "removals", "search"} {
		if err := os.RemoveAll(filepath.Join(dir, folder)); err != nil {
			t.Fatal(err)
		}
	}
	if err := journal.ExportCheckout(dir, dir); err != nil {
		t.Fatal(err)
	}
	same(t, want, pagesIn(t, dir))
}

func TestExportSaysWhenThereIsNoLedgerAndOverwritesNothingForeign(t *testing.T) {
	t.Parallel()
	j, source := run(t, gittest.NewBare(t).Dir), gittest.New(t)
	source.Write(gittest.Files{"README.md": "mine"})
	for _, err := range []error{j.Export(t.Context(), t.TempDir()), journal.ExportCheckout(source.Dir, t.TempDir())} {
		if !errors.Is(err, journal.ErrNoLedger) {
			t.Errorf("got %v", err)
		}
	}
	save(t, j)
	if err := j.Export(t.Context(), source.Dir); err == nil || !strings.Contains(err.Error(), "README.md") {
		t.Errorf("got %v", err)
	}
	same(t, map[string]string{"README.md": "mine"}, pagesIn(t, source.Dir))
}

// BenchmarkOneMoreReport is a new run that loads the ledger and adds a report,
// with 5,000 removals and 1,000 clusters on the branch.
func BenchmarkOneMoreReport(b *testing.B) {
	const shard = "00"
	remote := gittest.NewBare(b)
	u := record.Update{Time: sample.Now, Removals: past(5000, shard)}
	for i := range 1000 {
		u.Clusters = append(u.Clusters, sample.Cluster(fmt.Sprint("live-", i)))
	}
	saveUpdate(b, run(b, remote.Dir), u)
	var loading time.Duration
	for n := 0; b.Loop(); n++ {
		r := sample.Deleted("new", 2, sample.Now)
		for try := 0; try == 0 || site.Shard(r.ID) != shard; try++ {
			r.ID = fmt.Sprintf("new-%d-%d", n, try)
		}
		j, start := run(b, remote.Dir), time.Now()
		load(b, j)
		loading += time.Since(start)
		save(b, j, r)
	}
	b.ReportMetric(loading.Seconds()/float64(b.N), "s/load")
}
