//go:build !lab

package e2e

import (
	"cmp"
	"io"
	"io/fs"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/spec"
)

func TestServeOutlivesFailedPassesAndWakesWhenAGracePeriodEnds(t *testing.T) {
	w := New(t)
	w.Declare(w.Bystander(), w.Kops("prod", stage.Layout{}))
	w.Commit("Tick", Fleet(`{schedule: "@every 1s"}`))
	before := w.State()
	answer := make(chan struct{})
	w.GitServer.Inject(func(rw http.ResponseWriter, r *http.Request, git http.Handler) {
		select {
		case <-answer:
			git.ServeHTTP(rw, r)
		case <-t.Context().Done():
		}
	})
	d := w.serve()
	alive, _ := d.get("/healthz")
	if ready, _ := d.get("/readyz"); alive != http.StatusOK || ready != http.StatusServiceUnavailable {
		t.Errorf("before the first report /healthz answers %d and /readyz %d, want 200 and 503", alive, ready)
	}
	close(answer)
	d.awaitPasses(1)

	w.Commit("Break it", Fleet(`{schedule: "0 0 30 2 *"}`))
	d.awaitLine("a pass fails", func(l logLine) bool { return l.Level == "ERROR" && strings.Contains(l.Error, "never fires") })
	// Only the end of the grace period can start the pass that deletes.
	files := Fleet(`{schedule: "@every 9000h", gracePeriod: 1s}`)
	files[Path("prod")] = gittest.Gone
	w.Commit("Mend it, and remove prod", files)
	d.awaitState("prod", "waiting")
	d.awaitState("prod", "deleted")
	w.ExpectRemoved(before, "prod")

	if ready, _ := d.get("/readyz"); ready != http.StatusOK {
		t.Errorf("/readyz answers %d", ready)
	}
	for _, name := range []string{`unmoor_clusters{state="declared"}`, `unmoor_clusters{state="deleted"}`, `unmoor_deletions_total{kind="network"}`} {
		if got := d.metric(name); got != 1 {
			t.Errorf("%s is %v, want 1", name, got)
		}
	}
	if d.metric("unmoor_last_success_timestamp_seconds") == 0 || d.metric(`unmoor_api_request_duration_seconds_count{service="network"}`) == 0 {
		t.Error("no good pass or no request is counted")
	}
	d.stop()
}

// SERVE_PASSES=1000 is the full run, which takes as many seconds.
func TestServeDoesNotGrow(t *testing.T) {
	passes, err := strconv.Atoi(cmp.Or(os.Getenv("SERVE_PASSES"), "6"))
	if err != nil {
		t.Fatal(err)
	}
	w := New(t)
	prod := Declaration(w.Kops("prod", stage.Small))
	prod.Spec.Hub = &spec.Hub{Context: HubContext, ManagedCluster: lab.Unique("prod")}
	w.check(w.Hub.AddCluster(t.Context(), hubstage.Cluster{Name: prod.Spec.Hub.ManagedCluster}))
	w.plantOrphan("orphan", "gone")
	w.Write(prod)
	w.Commit("Tick", Fleet(`{schedule: "@every 1s"}`))
	d := w.serve()

	// The least of a few readings, since one may fall inside a pass.
	gauges := []string{"go_goroutines", "go_memstats_next_gc_bytes"}
	if runtime.GOOS == "linux" {
		gauges = append(gauges, "process_open_fds")
	}
	measure := func() map[string]float64 {
		least := map[string]float64{}
		for range 2 + passes/100 {
			d.awaitPasses(1)
			now := map[string]float64{"cache_bytes": sizeOf(w.Env["UNMOOR_CACHE_DIR"])}
			for _, name := range gauges {
				now[name] = d.metric(name)
			}
			for name, value := range now {
				least[name] = min(value, cmp.Or(least[name], math.Inf(1)))
			}
		}
		return least
	}
	d.awaitPasses(1 + passes/100)
	first := measure()
	d.awaitPasses(passes - 2 - passes/100 - d.passes())
	last := measure()
	d.stop()
	t.Logf("%d passes: from %v to %v", d.passes(), first, last)
	// A pool may open a few more connections; a leak adds one or more for each service on every pass.
	slack := map[string]float64{"go_goroutines": 24, "process_open_fds": 12, "go_memstats_next_gc_bytes": 8 << 20, "cache_bytes": 0}
	for name := range first {
		if last[name] > first[name]+slack[name] {
			t.Errorf("%s grew from %.0f to %.0f", name, first[name], last[name])
		}
	}
}

// sizeOf passes over files that vanish while it walks.
func sizeOf(dir string) (bytes float64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				bytes += float64(info.Size())
			}
		}
		return nil
	})
	return bytes
}

func (d *daemon) get(path string) (int, string) {
	w := d.world
	w.t.Helper()
	request, err := http.NewRequestWithContext(w.t.Context(), http.MethodGet, "http://"+d.address+path, nil)
	w.check(err)
	response, err := http.DefaultClient.Do(request)
	w.check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	w.check(err)
	return response.StatusCode, string(body)
}

func (d *daemon) metric(name string) float64 {
	d.world.t.Helper()
	_, text := d.get("/metrics")
	_, rest, _ := strings.Cut(text, "\n"+name+" ")
	line, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(line, 64)
	if err != nil {
		d.world.t.Fatalf("no metric %s in:\n%s", name, text)
	}
	return value
}
