package journal_test

import (
	"bytes"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports/internal/sample"
	"unmoor.dev/unmoor/reports/journal"
	"unmoor.dev/unmoor/reports/site"
)

// byHand commits to the reports branch as a person would.
func byHand(t testing.TB, url string, edit func(read func(string) []byte) git.Change) {
	t.Helper()
	repo := openRepo(t, url)
	snapshot, err := repo.Fetch(t.Context(), "refs/heads/"+branch)
	if err != nil {
		t.Fatal(err)
	}
	change := edit(func(name string) []byte {
		content, err := snapshot.Read(name)
		if err != nil {
			t.Fatal(err)
		}
		return content
	})
	change.Message = "By hand"
	if _, err := repo.Push(t.Context(), "refs/heads/"+branch, snapshot, change); err != nil {
		t.Fatal(err)
	}
}

func replace(t *testing.T, url, name, old, replacement string) {
	t.Helper()
	byHand(t, url, func(read func(string) []byte) git.Change {
		if !bytes.Contains(read(name), []byte(old)) {
			t.Fatalf("%s lacks %q", name, old)
		}
		return git.Change{Write: map[string][]byte{name: bytes.ReplaceAll(read(name), []byte(old), []byte(replacement))}}
	})
}

func put(t *testing.T, url string, files map[string][]byte) {
	t.Helper()
	byHand(t, url, func(func(string) []byte) git.Change { return git.Change{Write: files} })
}

func recordOf(r record.Removal) string { return "ledger/" + site.RemovalPath(r.ID) + ".json" }

func TestWhatWasEditedByHandIsLeftOutWithAWarning(t *testing.T) {
	var log bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))

	remote := gittest.NewBare(t)
	u := sample.Update(sample.Now)
	saveUpdate(t, run(t, remote.Dir), u)
	held, blocked, waiting, deleted := u.Removals[0], u.Removals[1], u.Removals[2], u.Removals[3]
	replace(t, remote.Dir, recordOf(held), `"firstReported": "2026`, `"firstReported": "2020`)
	replace(t, remote.Dir, recordOf(blocked), `"record"`, "<<<<<<< HEAD")
	replace(t, remote.Dir, "ledger/clusters/analytics.example.json", `"delete"`, `"purge"`)
	replace(t, remote.Dir, "ledger.json", `"east"`, `"west"`)
	// These lose nothing: white space, a copy, a stray file, and an index that the records replace.
	replace(t, remote.Dir, recordOf(waiting), "\n", "\r\n")
	replace(t, remote.Dir, "ledger/index/"+site.Shard(deleted.ID)+".json", `"deleted"`, `"waiting"`)
	byHand(t, remote.Dir, func(read func(string) []byte) git.Change {
		return git.Change{Write: map[string][]byte{"ledger/clusters/copy.json": read("ledger/clusters/edge-1.example.json"), "ledger/clusters/notes.txt": nil}}
	})

	j := run(t, remote.Dir)
	want, got := ledgerOf(record.Update{Clusters: u.Clusters[1:], Projects: u.Projects, Removals: u.Removals[2:]}), load(t, j)
	if want.Lost = got.Lost; got.Lost.IsZero() {
		t.Error("a damaged ledger.json passes for a fleet's first pass")
	}
	same(t, want, got)
	for _, name := range []string{recordOf(held), recordOf(blocked), "analytics.example.json", "copy.json", "ledger.json"} {
		if !strings.Contains(log.String(), name) {
			t.Errorf("no warning names %s:\n%s", name, &log)
		}
	}
	saveUpdate(t, j, u)
	same(t, ledgerOf(u), load(t, run(t, remote.Dir)))
	checkExport(t, remote, j)
}

func TestRecordsCopiedFromAnotherFleetCountForNothing(t *testing.T) {
	t.Parallel()
	remote := gittest.NewBare(t)
	waiting := sample.Waiting("a", 0, sample.Now)
	save(t, run(t, remote.Dir), waiting)
	byHand(t, remote.Dir, func(read func(string) []byte) git.Change {
		return git.Change{Write: map[string][]byte{"fleets/west/" + recordOf(waiting): read(recordOf(waiting)), "fleets/west/ledger.json": read("ledger.json")}}
	})
	same(t, ledgerOf(record.Update{}), load(t, journal.New(openRepo(t, remote.Dir), branch, "", "west")))
}

func TestADeletedBranchStartsAfresh(t *testing.T) {
	t.Parallel()
	remote := gittest.NewBare(t)
	j := run(t, remote.Dir)
	save(t, j, sample.Waiting("a", 0, sample.Now))
	remote.Git("branch", "-D", branch)
	b := sample.Waiting("b", 0, sample.Now)
	save(t, j, b)
	same(t, ledgerOf(record.Update{Time: sample.Now, Removals: []record.Removal{b}}), load(t, j))
	checkExport(t, remote, j)
}

// refused checks that neither a run which had loaded before the branch changed, nor a new one, touches it.
func refused(t *testing.T, remote *gittest.Repo, earlier *journal.Journal, want error, advice string) {
	t.Helper()
	tip := remote.Git("rev-parse", branch)
	_, err := run(t, remote.Dir).Load(t.Context())
	for _, err := range []error{err, earlier.Save(t.Context(), sample.Update(sample.Now)), run(t, remote.Dir).Save(t.Context(), sample.Update(sample.Now))} {
		if !errors.Is(err, want) || !strings.Contains(err.Error(), advice) {
			t.Errorf("got %v", err)
		}
	}
	same(t, tip, remote.Git("rev-parse", branch))
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	waiting := sample.Waiting("a", 0, sample.Now)
	for _, name := range []string{"ledger.json", recordOf(waiting)} {
		remote := gittest.NewBare(t)
		j := run(t, remote.Dir)
		save(t, j, waiting)
		put(t, remote.Dir, map[string][]byte{name: []byte(`{"checksum": {"new": "shape"}, "schemaVersion": 2}`)})
		refused(t, remote, j, journal.ErrNewerFormat, "upgrade unmoor")
	}
}

func TestABranchThatIsNotOursIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	for _, names := range [][]string{
		{"unmoor.yaml", "clusters/a.yaml"},
		{"unmoor.yaml", site.SignatureFile},
		{"README.md", "main.go"},
		{"index.html", "assets/site.css"},
		{"ledger.json", "ledger/book.go", "fleets"},
	} {
		remote := gittest.NewBare(t)
		j := run(t, remote.Dir)
		load(t, j)
		files := map[string][]byte{}
		for _, name := range names {
			files[name] = []byte("{}")
		}
		put(t, remote.Dir, files)
		refused(t, remote, j, journal.ErrNotOurs, "set reports.branch")
	}
}

func TestFilesForPublishingMayShareTheBranch(t *testing.T) {
	t.Parallel()
	remote := gittest.NewBare(t)
	put(t, remote.Dir, map[string][]byte{"CNAME": []byte("reports.example"), "README.md": []byte("Reports")})
	save(t, run(t, remote.Dir))
	put(t, remote.Dir, map[string][]byte{"robots.txt": []byte("later")})
	save(t, run(t, remote.Dir), sample.Waiting("a", 0, sample.Now))
	same(t, "reports.examplelater", remote.Git("show", branch+":CNAME", branch+":robots.txt"))
}

// The files in testdata/v1 were written by the first release. They are never to be regenerated.
func TestAVersion1LedgerOpensWhole(t *testing.T) {
	t.Parallel()
	files := map[string][]byte{}
	if err := fs.WalkDir(os.DirFS("testdata/v1"), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name], err = os.ReadFile("testdata/v1/" + name)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	remote := gittest.NewBare(t)
	put(t, remote.Dir, files)
	j := run(t, remote.Dir)
	ledger := load(t, j)
	same(t, []int{1, 1, 3}, []int{len(ledger.Clusters), len(ledger.Projects), len(ledger.Removals)})
	same(t, sample.Now, ledger.LastPass)

	// Whatever today's types fail to read is missing when they are written again.
	u := record.Update{Time: ledger.LastPass}
	for _, c := range ledger.Clusters {
		u.Clusters = append(u.Clusters, c)
	}
	for _, p := range ledger.Projects {
		u.Projects = append(u.Projects, p)
	}
	for id := range ledger.Removals {
		u.Removals = append(u.Removals, whole(t, remote.Dir, id))
	}
	saveUpdate(t, j, u)
	for line := range strings.Lines(remote.Git("diff", "--unified=0", branch+"~", branch, "--", "ledger")) {
		if strings.HasPrefix(line, "- ") && !strings.Contains(line, `"checksum"`) {
			t.Errorf("lost %s", line)
		}
	}
	checkExport(t, remote, j)
}

func TestALedgerWithoutAMarkerGetsOneOnItsNextDay(t *testing.T) {
	remote := gittest.NewBare(t)
	markers := func() string { return remote.Git("for-each-ref", "--format=%(refname)", "refs/unmoor/ledgers") }
	saveUpdate(t, run(t, remote.Dir), sample.Update(sample.Now))
	marker := strings.TrimSpace(markers())
	remote.Git("update-ref", "-d", marker)

	saveUpdate(t, run(t, remote.Dir), sample.Update(sample.Now.AddDate(0, 0, 1)))
	same(t, marker, strings.TrimSpace(markers()))
}
