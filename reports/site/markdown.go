package site

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
)

// link leads to a page of the branch. A code span binds tighter than a link's brackets.
func link(name, path string) string { return "[" + reports.Code(name) + "](" + path + ")" }

func removalLink(title, root, id string) string { return link(title, root+RemovalPath(id)+".md") }

func readme(o *overview) []byte {
	var page bytes.Buffer
	fmt.Fprintf(&page, "# Fleet %s\n\nLast recorded pass: %s, at commit %s. If it is now later than %s, the job has gone quiet.\n\n",
		reports.Code(o.Fleet), reports.When(o.Time), reports.Code(reports.ShortHash(o.Commit.Hash)), reports.When(o.QuietAfter))
	if o.Suspended {
		page.WriteString("**The fleet is suspended: nothing is changed.**\n\n")
	}
	if len(o.NeedsPerson)+len(o.Problems) == 0 {
		page.WriteString("Nothing needs a person.\n\n")
	} else {
		page.WriteString("## Needs a person\n\n")
	}
	for _, s := range o.NeedsPerson {
		fmt.Fprintf(&page, "### %s: %s\n\n%s", removalLink(reports.Title(s.Removal), "", s.ID), reports.Prose(string(s.State)), reports.RemovalMarkdown(s.Removal))
	}
	for _, problem := range o.Problems {
		page.WriteString("Could not see all of " + reports.Prose(problem) + "\n\n")
	}
	if len(o.Waiting) > 0 {
		page.WriteString("## Waiting or under way\n\n" + reports.Header("Removal", "State", "When", "Resources"))
		for _, s := range o.Waiting {
			page.WriteString(reports.Row(removalLink(reports.Title(s.Removal), "", s.ID), reports.Prose(string(s.State)), reports.Timing(s.Removal, time.Time{}), reports.Prose(s.Tally)))
		}
		page.WriteString("\n")
	}
	if len(o.Drift) > 0 {
		page.WriteString("## Findings\n\n" + reports.FindingsMarkdown(o.Drift))
	}
	for _, table := range o.Remnants {
		page.WriteString("## " + table.Title + "\n\n" + table.Note + "\n\n" + reports.Header("Left by", "Resource", "Why", "Size and age", "To delete it"))
		for _, r := range table.Remnants {
			by := table.LeftBy[r.Ref]
			page.WriteString(reports.Row(append([]string{removalLink(by.Cluster, "", by.Removal)}, reports.RemnantCells(r, time.Time{})...)...))
		}
		page.WriteString("\n")
	}
	writeHistory(&page, o)
	fmt.Fprintf(&page, "## Clusters\n\n%s", reports.Header("Cluster", "State", "Provisioner", "Cloud", "Hub", "On removal", "Labels"))
	for _, c := range o.Clusters {
		page.WriteString(reports.Row(reports.Code(c.Name), reports.Prose(string(c.State)), reports.Prose(string(c.Provisioner)),
			reports.Code(c.Cloud), reports.Code(c.Hub), reports.Prose(string(c.OnRemove)), reports.Code(strings.Join(reports.Labels(c.Labels), ", "))))
	}
	page.WriteString("\nunmoor writes this branch; do not edit it.\n")
	return page.Bytes()
}

func writeHistory(page *bytes.Buffer, o *overview) {
	if len(o.Months) > 0 {
		page.WriteString("## History\n\n")
	}
	if freed := o.Freed.String(); freed != "" {
		page.WriteString("Freed so far: " + freed + ".\n\n")
	}
	if len(o.History) == 0 {
		return
	}
	page.WriteString(pastTable("", o.Recent) + "\n")
	links := make([]string, len(o.Pages))
	for i, p := range o.Pages {
		links[i] = fmt.Sprintf("[from %s](%s.md)", p.Oldest().Finished.Format(time.DateOnly), historyPath(p.Number))
	}
	fmt.Fprintf(page, "The whole history (%d): %s.\n\n", len(o.History), strings.Join(links, ", "))
}

func pastTable(root string, rows []pastRow) string {
	var table strings.Builder
	table.WriteString(reports.Header("Closed", "Removal", "State", "By", "Resources"))
	for _, row := range rows {
		table.WriteString(reports.Row(reports.When(row.Finished), removalLink(row.Title, root, row.ID), reports.Prose(string(row.State)), reports.Code(row.Author), reports.Prose(row.Tally)))
	}
	return table.String()
}

func historyMarkdown(p historyPage) []byte {
	return fmt.Appendf(nil, "# History of %s, page %d\n\n%s", link(p.Fleet, "../README.md"), p.Number, pastTable("../", p.Rows))
}

func removalMarkdown(fleet string, r record.Removal) []byte {
	return fmt.Appendf(nil, "# %s: %s\n\n%sFleet %s\n", reports.Prose(reports.Title(r)), reports.Prose(string(r.State)),
		reports.RemovalMarkdown(r), link(fleet, rootOf(RemovalPath(r.ID))+"README.md"))
}

func listingMarkdown(homes []Home) []byte {
	page := []byte("# Fleets\n\nunmoor writes this branch; do not edit it.\n\n")
	for _, home := range homes {
		page = fmt.Appendf(page, "- %s\n", link(home.Fleet, home.Folder+"/README.md"))
	}
	return page
}
