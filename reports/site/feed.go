package site

import (
	"cmp"
	"encoding/xml"
	"slices"
	"strings"
	"time"

	"unmoor.dev/unmoor/reports"
)

const feedLength = 50

type atomFeed struct {
	XMLName xml.Name    `xml:"http://www.w3.org/2005/Atom feed"`
	ID      string      `xml:"id"`
	Title   string      `xml:"title"`
	Updated time.Time   `xml:"updated"`
	Author  string      `xml:"author>name"`
	Links   []atomLink  `xml:"link"`
	Entries []atomEntry `xml:"entry"`
}

type atomEntry struct {
	ID      string    `xml:"id"`
	Title   string    `xml:"title"`
	Updated time.Time `xml:"updated"`
	Link    atomLink  `xml:"link"`
	Summary string    `xml:"summary"`
}

// atomLink is relative to the feed, so that the site may be published anywhere.
type atomLink struct {
	Rel  string `xml:"rel,attr"`
	Href string `xml:"href,attr"`
}

// addFeed adds the latest removals. An entry's ID holds the state, so that a
// reader shows each change of it as news.
func (files Files) addFeed(f *Fleet) error {
	latest := make([]*Summary, len(f.Removals))
	for i := range f.Removals {
		latest[i] = &f.Removals[i]
	}
	slices.SortFunc(latest, func(a, b *Summary) int {
		return cmp.Or(lastChange(&b.Removal).Compare(lastChange(&a.Removal)), cmp.Compare(a.ID, b.ID))
	})
	feed := atomFeed{ID: "urn:unmoor:" + FileName(f.Fleet), Title: "Removals in fleet " + reports.Plain(f.Fleet), Updated: f.Time.UTC(), Author: "unmoor"}
	feed.Links = []atomLink{{"alternate", FleetPage.HTML()}, {"self", "feed.xml"}}
	for _, s := range latest[:min(len(latest), feedLength)] {
		sentences := reports.Account(s.Removal)
		if freed := s.Freed.String(); freed != "" {
			sentences = append(sentences, "Freed "+freed+".")
		}
		feed.Entries = append(feed.Entries, atomEntry{
			ID:      feed.ID + ":" + FileName(s.ID) + ":" + FileName(string(s.State)),
			Title:   reports.Plain(reports.Title(s.Removal) + ": " + string(s.State)),
			Updated: lastChange(&s.Removal),
			Link:    atomLink{"alternate", RemovalPage(s.ID).HTML()},
			Summary: reports.Plain(strings.Join(sentences, " ")),
		})
	}
	data, err := xml.MarshalIndent(feed, "", " ")
	files["feed.xml"] = slices.Concat([]byte(xml.Header), data, []byte("\n"))
	return err
}
