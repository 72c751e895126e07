package site

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
)

// searchRecord is a removal or the findings, as assets/site.js searches it.
type searchRecord struct {
	Page   string    `json:"page"`
	Title  string    `json:"title"`
	State  string    `json:"state,omitempty"`
	Author string    `json:"author,omitempty"`
	Commit string    `json:"commit,omitempty"`
	Time   time.Time `json:"time,omitzero"`
	// Things has, for each resource, its kind, standing, name, ID and addresses.
	Things [][]string `json:"things"`
}

const findingsIndex = "findings"

func searchPath(shard string) string { return "search/" + shard + ".js" }

// AddSearch adds the search index of a shard, given every removal in it, by ID.
func (files Files) AddSearch(shard string, removals []record.Removal) error {
	records := make([]searchRecord, len(removals))
	for i, r := range removals {
		records[i] = searchRecord{RemovalPath(r.ID) + ".html", reports.Title(r), string(r.State), r.Commit.Author, r.Commit.Hash, lastChange(&r), [][]string{}}
		for _, e := range r.Resources {
			records[i].Things = append(records[i].Things, append([]string{string(e.Kind), reports.Standing(e), e.Name, e.ID}, e.Addresses...))
		}
	}
	return files.addSearchScript(shard, records)
}

// addFindingsSearch adds the search index of the open findings.
func (files Files) addFindingsSearch(findings []record.Finding) error {
	record := searchRecord{Page: "drift.html", Title: "Open findings", Things: [][]string{}}
	for _, f := range findings {
		record.Things = append(record.Things, append([]string{string(f.Kind), string(f.Type), f.Name, f.ID}, f.Addresses...))
	}
	return files.addSearchScript(findingsIndex, []searchRecord{record})
}

// searchIndexes names the indexes that a fleet's site has.
func searchIndexes(f *Fleet) []string {
	names := map[string]bool{findingsIndex: true}
	for i := range f.Removals {
		names[Shard(f.Removals[i].ID)] = true
	}
	return slices.Sorted(maps.Keys(names))
}

// addSearchScript writes data as a script: a page opened from a folder may load
// those, but may not fetch. A line for each record keeps the diffs small.
func (files Files) addSearchScript(name string, records []searchRecord) error {
	script := []byte("unmoorIndex([\n")
	for _, record := range records {
		line, err := json.Marshal(record)
		if err != nil {
			return err
		}
		script = append(append(script, line...), ",\n"...)
	}
	files[searchPath(name)] = append(script, "]);\n"...)
	return nil
}
