package site

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"strings"
	"sync"
	"time"

	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
)

//go:embed assets templates
var embedded embed.FS

// revision goes up when a change to Go code changes the pages.
const revision = 2

// Version changes whenever the same ledger would give other pages.
var Version = sync.OnceValue(func() string {
	sum := sha256.New()
	for _, name := range embeddedFiles("*/*") {
		sum.Write(embeddedFile(name))
	}
	return fmt.Sprintf("%d-%x", revision, sum.Sum(nil)[:6])
})

func embeddedFiles(pattern string) []string {
	names, _ := fs.Glob(embedded, pattern) // the patterns are constants
	return names
}

func embeddedFile(name string) []byte {
	content, _ := embedded.ReadFile(name) // the names come from embeddedFiles
	return content
}

func (files Files) addAssets() {
	files[".nojekyll"] = []byte{}
	for _, name := range embeddedFiles("assets/*") {
		files[name] = embeddedFile(name)
	}
}

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"anchor":      findingAnchor,
		"approval":    func(tokens []string) string { return reports.ApproveLines(tokens...) },
		"approveOne":  reports.ApproveCommand,
		"approve":     func(tokens []string) string { return reports.ApproveCommand(tokens...) },
		"count":       words.Count,
		"haste":       reports.Haste,
		"historyPath": historyPath,
		"labels":      reports.Labels,
		"people":      reports.People,
		"lead":        reports.Lead,
		"memory":      reports.Memory,
		"reasons":     reports.Reasons,
		"notLookedAt": reports.NotLookedAt,
		"remnantName": reports.RemnantName,
		"removalPath": RemovalPath,
		"rows":        entryRows,
		"short":       reports.ShortHash,
		"silence":     func(tokens []string) string { return reports.IgnoreLines(tokens...) },
		"size":        reports.Size,
		"span":        reports.Span,
		"stamp":       func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"storage":     reports.Storage,
		"timing":      func(r record.Removal) string { return reports.Timing(r, time.Time{}) },
		"title":       reports.Title,
		"tokens":      reports.Tokens,
		"tone":        tone,
		"took":        took,
		"web":         reports.WebAddress,
		"when":        reports.When,
		"under":       func(root string, rows []pastRow) page[[]pastRow] { return page[[]pastRow]{Root: root, Body: rows} },
	}).ParseFS(embedded, "templates/*.html"))
})

// page is what a template is given.
type page[T any] struct {
	Root         string // leads to the site's top folder
	Fleet, Title string
	Section      string // of the navigation
	Body         T
}

// addPage renders a page with the template that is named after it.
func addPage[T any](files Files, path, name string, p page[T]) error {
	p.Root = rootOf(path)
	html := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(html)
	html.Reset()
	if err := templates().ExecuteTemplate(html, name+".html", p); err != nil {
		return fmt.Errorf("render %s: %w", path, err)
	}
	// Escaping stops markup, but not a mark that turns the text after it round.
	clean := make([]byte, 0, html.Len())
	for line := range strings.Lines(html.String()) {
		if line := strings.TrimRight(reports.Plain(strings.TrimSuffix(line, "\n")), " "); line != "" {
			clean = append(append(clean, line...), '\n')
		}
	}
	files[path] = clean
	return nil
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// tone is the style of a state or standing. The word is always shown with it.
func tone(word string) string {
	switch word {
	case "failed", "lost":
		return "bad"
	case "held", "blocked", "unfinished", "unverified":
		return "warn"
	case "deleted", "detached", "untagged":
		return "good"
	case "waiting", "deleting", "to delete", "to detach", "to untag":
		return "busy"
	}
	return "calm"
}

// removalView is a removal arranged for its page.
type removalView struct {
	record.Removal
	File                  string // its own name, less the ending
	Tally                 string
	Freed                 reports.Freed
	Timeline              *timeline
	Graph                 *graph
	Troubled, Kept, Going []record.Entry
	Tables                []remnantTable
}

func newRemovalView(r record.Removal) removalView {
	v := removalView{
		Removal: r, File: FileName(r.ID), Tally: reports.Tally(r.Resources), Freed: reports.FreedBy(r.Resources),
		Timeline: newTimeline(r.Steps), Graph: newGraph(r.Resources), Tables: remnantTables(r.PossibleLeftovers, r.KeptData, nil),
	}
	remnants := r.Remnants()
	for _, e := range reports.Ordered(r.Resources) {
		switch {
		case reports.OnlyKept(e, remnants):
		case reports.Troubled(e):
			v.Troubled = append(v.Troubled, e)
		case e.Action != record.ActionDelete || e.Outcome == record.OutcomeKept:
			v.Kept = append(v.Kept, e)
		default:
			v.Going = append(v.Going, e)
		}
	}
	return v
}

// Took is the time from the first step to the end, or zero.
func (v removalView) Took() time.Duration {
	if v.Started.IsZero() {
		return 0
	}
	return max(0, v.Finished.Sub(v.Started))
}
