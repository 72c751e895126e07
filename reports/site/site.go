package site

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
)

const (
	historyPageSize = 200
	recentCount     = 10
)

// overview is a Fleet arranged for reading.
type overview struct {
	Pass
	NeedsPerson, Waiting []Summary
	Problems             []string
	Clusters             []clusterRow
	Findings             []record.Finding
	Drift                []reports.Drift
	Freed, FreedByOpen   reports.Freed // the first counts the second too
	Remains              []record.Remains
	Remnants             []remnantTable
	History              []pastRow // oldest first
	Recent               []pastRow // newest first
	Pages                []historyPage
	Months               []month // newest first
	Gauges               []gauge
	QuietAfter           time.Time
}

// historyPage is a slice of the history. Pages fill from the oldest, so that a
// full one stays as it is.
type historyPage struct {
	Fleet  string
	Number int
	Rows   []pastRow // newest first
	Last   bool
}

func (p historyPage) Older() int      { return p.Number - 1 }
func (p historyPage) Newer() int      { return p.Number + 1 }
func (p historyPage) Newest() pastRow { return p.Rows[0] }
func (p historyPage) Oldest() pastRow { return p.Rows[len(p.Rows)-1] }

func paginate(fleet string, history []pastRow) []historyPage {
	var pages []historyPage
	for rows := range slices.Chunk(history, historyPageSize) {
		number := len(pages) + 1
		pages = append(pages, historyPage{fleet, number, newest(rows, historyPageSize), number*historyPageSize >= len(history)})
	}
	return pages
}

func newest(history []pastRow, n int) []pastRow {
	rows := slices.Clone(history[max(0, len(history)-n):])
	slices.Reverse(rows)
	return rows
}

func arrange(f *Fleet) *overview {
	open := f.open()
	o := &overview{Pass: f.Pass, Problems: f.problems(), Clusters: f.clusters(open), Findings: f.findings(), History: f.history()}
	for _, s := range open {
		o.FreedByOpen = o.FreedByOpen.Plus(s.Freed)
		if reports.NeedsPerson(s.State) {
			o.NeedsPerson = append(o.NeedsPerson, s)
		} else {
			o.Waiting = append(o.Waiting, s)
		}
	}
	o.Drift, o.Remains = reports.GroupFindings(o.Findings), f.remains()
	o.Remnants = fleetRemnantTables(o.Remains)
	o.Recent, o.Pages = newest(o.History, recentCount), paginate(f.Fleet, o.History)
	o.Months = monthsOf(f.Removals)
	for _, m := range o.Months {
		o.Freed = o.Freed.Plus(m.Freed)
	}
	o.Gauges, o.QuietAfter = gaugesOf(o.Freed, o.Months), f.quietAfter()
	return o
}

// AddFleet adds the pages about the whole fleet. Given the fleet that the pages
// were last made from, it leaves out those of the history that would be the same.
func (files Files) AddFleet(f, before *Fleet) error {
	o := arrange(f)
	var old []historyPage
	if before == nil {
		files.addAssets()
	} else {
		old = paginate(before.Fleet, before.history())
	}
	var errs []error
	for i, p := range o.Pages {
		if i >= len(old) || old[i].Last != p.Last || !reflect.DeepEqual(old[i].Rows, p.Rows) {
			path := historyPath(p.Number)
			files[path+".md"] = historyMarkdown(p)
			errs = append(errs, files.addJSON(path+".json", p.Rows),
				addPage(files, path+".html", "past", page[historyPage]{Fleet: f.Fleet, Title: fmt.Sprintf("History, page %d", p.Number), Section: "history", Body: p}))
		}
	}
	for number := len(o.Pages) + 1; number <= len(old); number++ {
		for _, ending := range []string{".md", ".html", ".json"} {
			files[historyPath(number)+ending] = nil
		}
	}
	files["README.md"] = readme(o)
	whole := func(name, title string) error {
		return addPage(files, name+".html", name, page[*overview]{Fleet: f.Fleet, Title: title, Section: name, Body: o})
	}
	return errors.Join(append(errs,
		whole("index", "Fleet"), whole("history", "History"), whole("drift", "Drift"),
		addPage(files, "search.html", "search", page[string]{Fleet: f.Fleet, Title: "Search", Section: "search", Body: strings.Join(searchIndexes(f), " ")}),
		files.addFindingsSearch(o.Drift), files.addClustersSearch(f.Clusters), files.addPassScript(o), files.addFleetJSON(o), files.addFeed(f),
	)...)
}

// addPassScript lets every page warn of a job gone quiet, though a pass rewrites few of them.
func (files Files) addPassScript(o *overview) error {
	data, err := json.Marshal(struct {
		Time       string    `json:"time"`
		QuietAfter time.Time `json:"quietAfter"`
	}{reports.When(o.Time), o.QuietAfter})
	files["pass.js"] = fmt.Appendf(nil, "unmoorPass(%s);\n", data)
	return err
}

func (files Files) addFleetJSON(o *overview) error {
	return files.addJSON("fleet.json", struct {
		Pass
		QuietAfter   time.Time        `json:"quietAfter"`
		Clusters     []clusterRow     `json:"clusters"`
		Open         []Summary        `json:"open"`
		Findings     []record.Finding `json:"findings"`
		Remains      []record.Remains `json:"remains"`
		Problems     []string         `json:"problems"`
		Freed        reports.Freed    `json:"freed"`
		Months       []month          `json:"months"`
		HistoryPages int              `json:"historyPages"`
	}{o.Pass, o.QuietAfter, o.Clusters, append(append([]Summary{}, o.NeedsPerson...), o.Waiting...), o.Findings, o.Remains, o.Problems, o.Freed, o.Months, len(o.Pages)})
}

// AddRemoval adds the pages of one removal.
func (files Files) AddRemoval(fleet string, r record.Removal) error {
	path := RemovalPath(r.ID)
	files[path+".md"] = removalMarkdown(fleet, r)
	return errors.Join(files.addJSON(path+".json", r),
		addPage(files, path+".html", "removal", page[removalView]{Fleet: fleet, Title: reports.Title(r), Body: newRemovalView(r)}))
}

// AddListing adds front pages that lead to the fleets in those folders, for a
// branch whose top folder is no fleet's.
func (files Files) AddListing(homes []Home) error {
	files["README.md"] = listingMarkdown(homes)
	files.addAssets()
	return addPage(files, "index.html", "fleets", page[[]Home]{Title: "Fleets", Body: homes})
}

// Home is the folder of one fleet on a shared branch.
type Home struct{ Fleet, Folder string }

func (files Files) addJSON(path string, value any) error {
	data, err := json.MarshalIndent(value, "", " ")
	files[path] = append(data, '\n')
	return err
}
