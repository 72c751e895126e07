package site

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"time"

	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
)

// searchRecord is a removal, a finding or a declared cluster, as assets/search.js searches it.
type searchRecord struct {
	Page  string `json:"page"`
	Title string `json:"title"`
	State string `json:"state"`
	Tone  string `json:"tone"`
	// Facts is shown on every card, and is not searched. Time orders the cards.
	Facts string    `json:"facts,omitempty"`
	Time  time.Time `json:"time,omitzero"`
	// Notes is IDs, tokens and sentences, each shown if it matches.
	Notes []string `json:"notes,omitempty"`
	// Things has, for each resource, its kind, its standing, and then what it can be found by.
	Things [][]string `json:"things,omitempty"`
}

const findingsIndex, clustersIndex = "findings", "clusters"

func searchPath(shard string) string { return "search/" + shard + ".js" }

// AddSearch adds the search index of a shard, given every removal in it, by ID.
func (files Files) AddSearch(shard string, removals []record.Removal) error {
	records := make([]searchRecord, len(removals))
	for i, r := range removals {
		records[i] = searchRemoval(r)
	}
	return files.addSearchScript(shard, records)
}

func searchRemoval(r record.Removal) searchRecord {
	found := searchRecord{
		Page: RemovalPage(r.ID).HTML(), Title: reports.Title(r), State: string(r.State), Tone: tone(string(r.State)),
		Facts: reports.Timing(r, time.Time{}), Time: lastChange(&r),
	}
	if r.Commit.Hash != "" {
		found.Facts = join(". ", "Removed by "+r.Commit.Author+" in "+reports.ShortHash(r.Commit.Hash), found.Facts)
	}
	notes := slices.Concat([]string{r.ID, r.Commit.Hash, r.NowToken}, reports.Tokens(r.Holds), reports.Reasons(r), reports.Labels(r.Declaration.Cluster.Metadata.Labels))
	if !r.State.Closed() {
		notes = append(notes, r.Summary)
	}
	if f := r.Finding; f != nil {
		notes = append(notes, f.Token, f.Reason)
	}
	for _, a := range r.Approvals {
		notes = append(notes, a.Token)
	}
	for _, e := range r.Resources {
		found.Things = append(found.Things, append([]string{reports.Noun(e), reports.Standing(e), reports.Name(e)}, reports.Aliases(e)...))
		// What is in a resource's way is named only in its reason.
		if reports.Troubled(e) {
			notes = append(notes, reports.Noun(e)+" "+reports.Name(e)+": "+reports.Reason(e))
		}
	}
	for _, remnant := range r.Remnants() {
		notes = append(notes, remnant.Token)
	}
	for _, left := range r.PossibleLeftovers {
		found.Things = append(found.Things, []string{string(left.Kind), "possible leftover", left.Name, left.ID})
	}
	for _, note := range notes {
		if note != "" && !slices.Contains(found.Notes, note) {
			found.Notes = append(found.Notes, note)
		}
	}
	return found
}

// addFindingsSearch adds the search index of the open findings.
func (files Files) addFindingsSearch(all []reports.Drift) error {
	records := make([]searchRecord, len(all))
	for i, d := range all {
		found := searchRecord{Page: DriftPage.HTML() + "#" + findingAnchor(d), Title: d.Name, State: string(d.Type), Tone: tone(string(d.Type))}
		for _, f := range d.Parts {
			found.Facts = join("; ", found.Facts, reports.FindingFacts(f, time.Time{}))
			found.Notes = append(found.Notes, f.Token, f.Reason)
			found.Things = append(found.Things, append([]string{string(f.Kind), string(f.Type), f.Name, f.ID}, f.Addresses...))
		}
		records[i] = found
	}
	return files.addSearchScript(findingsIndex, records)
}

// addClustersSearch adds the search index of the declared clusters.
func (files Files) addClustersSearch(clusters []record.ClusterRecord) error {
	records := make([]searchRecord, len(clusters))
	for i, c := range clusters {
		name := c.Declaration.Name()
		found := searchRecord{
			Page: FleetPage.HTML() + "?filter=" + url.QueryEscape(name) + "#clusters", Title: name,
			State: string(record.Declared), Tone: tone(string(record.Declared)), Facts: "Declared in " + c.Declaration.Path,
			Notes: reports.Labels(c.Declaration.Cluster.Metadata.Labels),
		}
		if cloud := c.Declaration.Cluster.Spec.OpenStack; cloud != nil && cloud.ID != "" && cloud.ID != name {
			found.Notes = append(found.Notes, cloud.ID)
		}
		for _, root := range c.Placement.Roots {
			found.Things = append(found.Things, []string{string(root.Kind), "its root", root.ID})
		}
		for _, node := range c.Nodes {
			found.Things = append(found.Things, []string{"node", string(node.Role), node.Name, node.Server, node.Address})
		}
		records[i] = found
	}
	slices.SortFunc(records, func(a, b searchRecord) int { return cmp.Compare(a.Title, b.Title) })
	return files.addSearchScript(clustersIndex, records)
}

// searchIndexes names the indexes that a fleet's site has.
func searchIndexes(f *Fleet) []string {
	names := map[string]bool{findingsIndex: true, clustersIndex: true}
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
