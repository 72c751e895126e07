package site

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/reports/internal/sample"
)

func fleetOf(u record.Update) *Fleet {
	f := &Fleet{Pass: Pass{Fleet: "east", Time: u.Time, Commit: u.Commit, Schedule: u.Fleet.Spec.Schedule}, Clusters: u.Clusters, Projects: u.Projects}
	for _, r := range u.Removals {
		f.Removals = append(f.Removals, Summarize(r))
	}
	return f
}

func build(t *testing.T, u record.Update) Files {
	t.Helper()
	files, shards := Files{}, map[string][]record.Removal{}
	for _, r := range u.Removals {
		shards[Shard(r.ID)] = append(shards[Shard(r.ID)], r)
		must(t, files.AddRemoval("east", r))
	}
	for shard, removals := range shards {
		must(t, files.AddSearch(shard, removals))
	}
	must(t, files.AddFleet(fleetOf(u), nil))
	return files
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// twoPages is a fleet whose history has just spilled onto a second page.
func twoPages() record.Update {
	u := sample.Update(sample.Now)
	for i := range historyPageSize {
		u.Removals = append(u.Removals, record.Removal{ID: fmt.Sprint("old-", i), Cluster: "old", State: record.Released, Finished: sample.Now.AddDate(-1, 0, i)})
	}
	return u
}

var (
	htmlLink     = regexp.MustCompile(`<[^<>]* (?:href|src|action)="([^"#][^"]*)"`)
	markdownLink = regexp.MustCompile(`\]\(([^)]*\.md)\)`)
)

func TestEveryLinkIsRelativeAndEveryPageIsReachable(t *testing.T) {
	files := build(t, sample.WithHostile(twoPages()))
	for front, links := range map[string]*regexp.Regexp{"index.html": htmlLink, "README.md": markdownLink} {
		seen, queue := map[string]bool{front: true}, []string{front}
		for ; len(queue) > 0; queue = queue[1:] {
			for _, match := range links.FindAllStringSubmatch(string(files[queue[0]]), -1) {
				target := path.Join(path.Dir(queue[0]), match[1])
				if _, ok := files[target]; (!ok || path.IsAbs(match[1])) && !strings.HasPrefix(match[1], "https://forge.example/") {
					t.Errorf("%s links to %s", queue[0], match[1])
				}
				if !seen[target] && path.Ext(target) == path.Ext(front) {
					seen[target], queue = true, append(queue, target)
				}
			}
		}
		for name := range files {
			if path.Ext(name) == path.Ext(front) && !seen[name] {
				t.Errorf("nothing leads from %s to %s", front, name)
			}
		}
	}
}

func TestHostileNamesAreEscapedOnEveryPage(t *testing.T) {
	for name, content := range build(t, sample.WithHostile(sample.Update(sample.Now))) {
		var banned []string
		switch path.Ext(name) {
		case ".html", ".xml":
			banned = []string{"<img src=x", `href="javascript`, "\x1b", "\u202e", "\u009b"}
		case ".md":
			banned = []string{"\n/close", "\n# h", "\x1b", "\u202e"}
		}
		for _, text := range banned {
			if strings.Contains(string(content), text) {
				t.Errorf("%s holds %q", name, text)
			}
		}
	}
}

func TestTheFleetPageLeadsWithWhatNeedsAPerson(t *testing.T) {
	u := sample.Update(sample.Now)
	files := build(t, u)
	for _, name := range []string{"index.html", "README.md"} {
		rest := string(files[name])
		for _, next := range []string{"payments.example", "unmoor approve " + u.Removals[0].Holds[0].Token, "ci-runners.example", "Move or delete it", "staging.example", "2026-03-12 10:20 UTC", "analytics.example"} {
			var found bool
			if _, rest, found = strings.Cut(rest, next); !found {
				t.Fatalf("%s lacks %q, or has it too early", name, next)
			}
		}
	}
}

func TestTheJSONAndTheFeedTellTheSameStory(t *testing.T) {
	files := build(t, sample.WithHistory(sample.Update(sample.Now), 1, 0))
	var fleet struct {
		Clusters []struct{ Name, State string }
		Freed    reports.Freed
		Months   []struct{ Removals int }
	}
	must(t, json.Unmarshal(files["fleet.json"], &fleet))
	same(t, "[{analytics.example declared} {ci-runners.example blocked} {edge-1.example declared} {edge-2.example declared} "+
		"{payments.example held} {prod.example-2 declared} {staging.example waiting}]", fmt.Sprint(fleet.Clusters))
	same(t, reports.Freed{Resources: 174, Cores: 100, MemoryMB: 25 * 16384, StorageGB: 25 * 80, Addresses: 9, LoadBalancers: 9}, fleet.Freed)
	same(t, "[{1} {1}]", fmt.Sprint(fleet.Months))

	var feed atomFeed
	must(t, xml.Unmarshal(files["feed.xml"], &feed))
	var titles []string
	for _, entry := range feed.Entries {
		titles = append(titles, entry.Title)
		if files[entry.Link.Href] == nil {
			t.Errorf("no page at %s", entry.Link.Href)
		}
	}
	same(t, []string{"staging.example: waiting", "prod.example: deleted", "payments.example: held", "ci-runners.example: blocked", "preview-900.example: deleted"}, titles)
}

func TestPagesFollowAHistoryThatGrowsOrShrinks(t *testing.T) {
	long, short := twoPages(), twoPages()
	short.Removals = short.Removals[:len(short.Removals)-1]
	for _, change := range [][2]*Fleet{{fleetOf(short), fleetOf(long)}, {fleetOf(long), fleetOf(short)}} {
		want, got := Files{}, Files{}
		must(t, want.AddFleet(change[1], nil))
		must(t, got.AddFleet(change[0], nil))
		must(t, got.AddFleet(change[1], change[0]))
		maps.DeleteFunc(got, func(_ string, content []byte) bool { return content == nil })
		same(t, want, got)
	}
}

func TestQuietAllowsForTheSchedule(t *testing.T) {
	for schedule, want := range map[string]time.Duration{
		"*/15 * * * *": 26*time.Hour + 15*time.Minute,
		"30 9 * * 4":   (7*24 + 2) * time.Hour,
		"":             26 * time.Hour,
	} {
		same(t, want, Pass{Time: sample.Now, Schedule: schedule}.quietAfter().Sub(sample.Now))
	}
}

func TestTheTimelineShowsWhatSetThePaceAndSkipsPauses(t *testing.T) {
	step := func(kind inventory.Kind, name string, from, to int) record.StepTime {
		at := func(s int) time.Time { return sample.Now.Add(time.Duration(s) * time.Second) }
		return record.StepTime{Ref: inventory.Ref{Kind: kind}, Name: name, Verb: inventory.Delete, Started: at(from), Finished: at(to)}
	}
	got := newTimeline([]record.StepTime{
		step(inventory.Subnet, "net", 3608, 3610), step(inventory.Server, "slow", 0, 8), step(inventory.Server, "quick", 1, 3),
	})
	same(t, []time.Duration{10 * time.Second, time.Hour, 8 * time.Second}, []time.Duration{got.Working, got.Paused, got.Lanes[0].Busy})
	same(t, []string{"80.00%"}, got.Cuts)
	same(t, [][]bar{
		{{"10.00%", "20.00%", "quick: 2s", "aside"}, {"0.00%", "80.00%", "slow: 8s", "path"}},
		{{"80.00%", "20.00%", "net: 2s", "path"}},
	}, [][]bar{got.Lanes[0].Bars, got.Lanes[1].Bars})
}

func TestAHundredResourcesMakeAFewBoxes(t *testing.T) {
	r := sample.Deleted("prod", 15, sample.Now)
	var before []string
	for _, g := range groupEntries(r.Resources) {
		for _, a := range g.after {
			before = append(before, fmt.Sprintf("%s > %d %s", a.from.kind, len(g.names), g.kind))
		}
	}
	slices.Sort(before)
	same(t, []string{
		"ManagedClusterAddOn > 1 managed-cluster", "load-balancer > 1 router-interface", "load-balancer > 3 listener", "load-balancer > 3 pool",
		"managed-cluster > 1 work", "network > 1 namespace", "port > 1 router-interface", "port > 2 security-group",
		"router-interface > 1 router", "router-interface > 1 subnet", "server > 1 server-group", "server > 18 port", "server > 36 volume",
		"subnet > 1 network", "work > 18 server", "work > 3 floating-ip", "work > 3 load-balancer",
	}, before)
}

func TestAnyGraphShowsEveryResourceOnceInBoxesThatDoNotOverlap(t *testing.T) {
	kinds := []inventory.Kind{inventory.Server, inventory.Port, inventory.Subnet, inventory.Volume}
	rapid.Check(t, func(t *rapid.T) {
		entries := make([]record.Entry, rapid.IntRange(2, 40).Draw(t, "n"))
		for i := range entries {
			entries[i] = record.Entry{Ref: inventory.Ref{Kind: rapid.SampledFrom(kinds).Draw(t, "kind"), ID: fmt.Sprint(i)}, Action: record.ActionDelete}
		}
		for i := range entries { // cycles too
			for _, other := range rapid.SliceOfN(rapid.IntRange(0, len(entries)-1), 0, 3).Draw(t, "after") {
				entries[i].After = append(entries[i].After, entries[other].Ref)
			}
		}
		g := newGraph(entries)
		if g == nil {
			return
		}
		shown := 0
		for i, a := range g.Boxes {
			shown += a.Count
			overlaps := func(b box) bool { return a.Y == b.Y && max(a.X-b.X, b.X-a.X) < boxWidth }
			if a.X < 0 || a.X+boxWidth > g.Width || a.Y+boxHeight > g.Height || slices.ContainsFunc(g.Boxes[:i], overlaps) {
				t.Fatalf("%+v is misplaced in %+v", a, g)
			}
		}
		if shown != len(entries) {
			t.Fatalf("%d of %d shown", shown, len(entries))
		}
	})
}

// BenchmarkARemovalsPages is what `unmoor site` does for each report, after reading it.
func BenchmarkARemovalsPages(b *testing.B) {
	r := sample.Deleted("prod.example", 2, sample.Now)
	b.ReportAllocs()
	for b.Loop() {
		files := Files{}
		if err := errors.Join(files.AddRemoval("east", r), files.AddSearch("00", []record.Removal{r})); err != nil {
			b.Fatal(err)
		}
	}
}
