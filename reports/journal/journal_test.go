package journal_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports/internal/sample"
	"unmoor.dev/unmoor/reports/journal"
	"unmoor.dev/unmoor/reports/site"
)

const branch = "unmoor/reports"

func openRepo(t testing.TB, url string) *git.Repo {
	t.Helper()
	repo, err := git.Open(t.Context(), git.Options{URL: url, CacheDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(repo.Close)
	return repo
}

// run is the journal of a new process, with an empty cache.
func run(t testing.TB, url string) *journal.Journal {
	t.Helper()
	return journal.New(openRepo(t, url), branch, "", "east")
}

func load(t testing.TB, j *journal.Journal) *record.Ledger {
	t.Helper()
	ledger, err := j.Load(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return ledger
}

func saveUpdate(t testing.TB, j *journal.Journal, u record.Update) {
	t.Helper()
	if err := j.Save(t.Context(), u); err != nil {
		t.Fatal(err)
	}
}

func save(t testing.TB, j *journal.Journal, removals ...record.Removal) {
	t.Helper()
	saveUpdate(t, j, record.Update{Time: sample.Now, Removals: removals})
}

func whole(t *testing.T, url, id string) record.Removal {
	t.Helper()
	r, err := run(t, url).Removal(t.Context(), id)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateComparable(netip.Addr{}), cmpopts.IgnoreUnexported(record.Finding{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// ledgerOf is what Load gives after just that update.
func ledgerOf(u record.Update) *record.Ledger {
	ledger := &record.Ledger{
		LastPass: u.Time, Clusters: map[string]record.ClusterRecord{},
		Removals: map[string]record.Removal{}, Projects: map[string]record.ProjectRecord{},
	}
	for _, c := range u.Clusters {
		ledger.Clusters[c.Declaration.Name()] = c
	}
	for _, p := range u.Projects {
		ledger.Projects[p.Identity] = p
	}
	for _, r := range u.Removals {
		if r.State.Closed() {
			r.Resources, r.Steps = nil, nil
		}
		ledger.Removals[r.ID] = r
	}
	return ledger
}

func TestAnotherRunLoadsWhatWasSaved(t *testing.T) {
	t.Parallel()
	remote := gittest.NewBare(t)
	j := run(t, remote.Dir)
	same(t, ledgerOf(record.Update{}), load(t, j))

	u := sample.Update(sample.Now)
	u.Removals = append(u.Removals, sample.HostileRemoval())
	u.Clusters = append(u.Clusters, sample.Cluster("Case"), sample.Cluster("case"), sample.Cluster("../.git"))
	saveUpdate(t, j, u)
	same(t, ledgerOf(u), load(t, run(t, remote.Dir)))

	saveUpdate(t, j, record.Update{Time: u.Time, Summary: "fixes #1 @all\n\x1b", Forget: []string{u.Clusters[0].Declaration.Name(), "never-seen"}})
	u.Clusters = u.Clusters[1:]
	same(t, ledgerOf(u), load(t, run(t, remote.Dir)))
	same(t, "fixes _1 _all \ufffd [skip ci]\nRecord the fleet [skip ci]", remote.Git("log", "--format=%s", branch))

	deleted := u.Removals[3]
	for _, path := range []string{j.PagePath(deleted.ID), filepath.Join(j.Home(), site.RemovalPage(deleted.ID).HTML())} {
		page := remote.Git("show", branch+":"+path)
		for _, e := range deleted.Resources {
			if !strings.Contains(page, e.ID) {
				t.Errorf("%s lacks %s %s", path, e.Kind, e.Name)
			}
		}
	}
	remote.Git("fsck", "--strict")
}

func TestASaveAfterALoadOnlyPushes(t *testing.T) {
	t.Parallel()
	server := gittest.NewBare(t).Serve("")
	save(t, run(t, server.URL), sample.Waiting("a", 0, sample.Now))
	j := run(t, server.URL)
	load(t, j)
	server.Inject(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if !strings.Contains(r.URL.String(), "git-receive-pack") {
			t.Errorf("needless request %s", r.URL)
		}
		git.ServeHTTP(w, r)
	})
	save(t, j, sample.Waiting("b", 0, sample.Now))
	save(t, j, sample.Deleted("b", 0, sample.Now))
}

func TestEightRunsAtOnceLoseNoEntry(t *testing.T) {
	t.Parallel()
	remote := gittest.NewBare(t)
	server := remote.Serve("")
	var runs sync.WaitGroup
	journals := make([]*journal.Journal, 8)
	for i := range journals {
		journals[i] = run(t, server.URL)
		load(t, journals[i])
	}
	for i, j := range journals {
		runs.Go(func() {
			name := fmt.Sprint("own-", i)
			own, shared := sample.Deleted(name, 0, sample.Now), sample.Waiting("shared", 0, sample.Now.Add(time.Duration(i)*time.Minute))
			own.Resources, own.Steps, shared.Resources = own.Resources[:1], nil, shared.Resources[i:i+1]
			if err := j.Save(t.Context(), record.Update{
				Time: sample.Now.Add(time.Duration(i) * time.Second), Clusters: []record.ClusterRecord{sample.Cluster(name)},
				Removals: []record.Removal{own, shared},
			}); err != nil {
				t.Error(err)
			}
		})
	}
	runs.Wait()
	ledger := load(t, run(t, server.URL))
	same(t, []int{8, 9}, []int{len(ledger.Clusters), len(ledger.Removals)})
	same(t, sample.Now.Add(7*time.Second), ledger.LastPass)
	earliest := sample.Waiting("shared", 0, sample.Now)
	got := ledger.Removals[earliest.ID]
	same(t, []time.Time{earliest.FirstReported, earliest.Due}, []time.Time{got.FirstReported, got.Due})
	same(t, 8, len(got.Resources))
	checkExport(t, remote, run(t, remote.Dir))
}

func TestARejectedPushIsAnErrorAndLeavesNoTrace(t *testing.T) {
	t.Parallel()
	remote := gittest.NewBare(t)
	remote.Hook("pre-receive", "echo protected >&2; exit 1")
	j := run(t, remote.Serve("").URL)
	err := j.Save(t.Context(), record.Update{Time: sample.Now, Removals: []record.Removal{sample.Waiting("a", 0, sample.Now)}})
	if !errors.Is(err, git.ErrRejected) {
		t.Fatalf("got %v", err)
	}
	remote.Hook("pre-receive", "exit 0")
	save(t, j)
	same(t, 0, len(load(t, j).Removals))
	checkExport(t, remote, j)
}

func TestALostReplyRecordsNothingTwice(t *testing.T) {
	t.Parallel()
	server := gittest.NewBare(t).Serve("")
	server.Inject(gittest.Times(1, gittest.IsPush, gittest.LoseReply))
	deleted := sample.Deleted("a", 0, sample.Now)
	save(t, run(t, server.URL), deleted)
	got := whole(t, server.URL, deleted.ID)
	same(t, deleted.Resources, got.Resources)
	same(t, len(deleted.Steps), len(got.Steps))
}

func TestFleetsOnOneBranchNeverSeeEachOther(t *testing.T) {
	t.Parallel()
	remote := gittest.NewBare(t)
	repo := openRepo(t, remote.Dir)
	fleets := [][2]string{{"teams/a/", "east"}, {"teams/b", "east"}, {".", "east"}, {"", "west"}, {"", "teams-a-east"}}
	journals := make([]*journal.Journal, len(fleets))
	for i, fleet := range fleets {
		journals[i] = journal.New(repo, branch, fleet[0], fleet[1])
		load(t, journals[i]) // so that two of them believe the top folder to be free
	}
	record := func(i int) record.Update {
		r := sample.Waiting("prod", 0, sample.Now.Add(time.Duration(i)*time.Hour))
		return record.Update{Time: r.FirstReported, Removals: []record.Removal{r}, Clusters: []record.ClusterRecord{sample.Cluster(fmt.Sprint("c", i))}}
	}
	for i, j := range journals {
		saveUpdate(t, j, record(i))
		if i == 1 {
			front := remote.Git("show", branch+":README.md")
			if !strings.Contains(front, journals[0].Home()) || !strings.Contains(front, j.Home()) {
				t.Errorf("the front page does not lead to both fleets:\n%s", front)
			}
		}
	}
	var homes []string
	for i, fleet := range fleets {
		j := journal.New(repo, branch, fleet[0], fleet[1])
		same(t, ledgerOf(record(i)), load(t, j))
		remote.Git("cat-file", "-e", branch+":"+j.PagePath(record(i).Removals[0].ID))
		homes = append(homes, j.Home())
	}
	same(t, []string{"", "fleets/west"}, homes[2:4])

	out := t.TempDir()
	checkout := checkOut(t, remote)
	if err := journal.ExportCheckout(checkout, out); err != nil {
		t.Fatal(err)
	}
	same(t, pagesIn(t, checkout), pagesIn(t, out))
}

func TestFindAnswersWhoDeletedThis(t *testing.T) {
	t.Parallel()
	remote := gittest.NewBare(t)
	older, newer := sample.Deleted("a", 0, sample.Now), sample.Deleted("b", 1, sample.Now.Add(time.Hour))
	hostile := sample.HostileRemoval()
	hostile.Resources = hostile.Resources[:1]
	save(t, run(t, remote.Dir), older, newer, hostile)
	j := run(t, remote.Dir)
	for text, want := range map[string][]record.Removal{
		"10.0.32.10": {newer, older}, "nodes-1": {newer}, older.Resources[4].ID: {older}, "a": {older}, sample.Hostile: {hostile},
		"10.0.32.1": nil, "deleted": nil, "": nil,
	} {
		got, err := j.Find(t.Context(), text)
		if err != nil {
			t.Fatal(err)
		}
		if !slices.EqualFunc(want, got, func(a, b record.Removal) bool { return cmp.Equal(a, b) }) {
			t.Errorf("%q found %d removals, want %d", text, len(got), len(want))
		}
	}
	if _, err := j.Removal(t.Context(), "unknown"); !errors.Is(err, journal.ErrNoRemoval) {
		t.Errorf("got %v", err)
	}
}
