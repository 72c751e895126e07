package site

import (
	"html/template"
	"strconv"
	"strings"

	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
)

// markup builds the parts of a removal's page that repeat for each resource, which
// a template renders ten times more slowly. Only constants can get in unescaped.
type markup struct{ text strings.Builder }

// pattern is HTML with a ? for each value, in text or in a quoted attribute that is no address.
// Being a type of its own, it takes a constant and refuses a string variable.
type pattern string

func (m *markup) add(p pattern, values ...string) {
	rest := string(p)
	for _, value := range values {
		var before string
		before, rest, _ = strings.Cut(rest, "?")
		m.text.WriteString(before)
		m.text.WriteString(template.HTMLEscapeString(value))
	}
	m.text.WriteString(rest)
}

func (m *markup) html() template.HTML { return template.HTML(m.text.String()) }

func entryRows(entries []record.Entry) template.HTML {
	var m markup
	for _, e := range entries {
		standing, noun := reports.Standing(e), reports.Noun(e)
		m.add(`<tr data-state="?" data-kind="?"><th scope="row">?<small>`, standing, noun, reports.Name(e))
		for _, alias := range reports.Aliases(e) {
			m.add(`<code>?</code> `, alias)
		}
		m.add(`</small></th><td><span class="badge ?">?</span></td><td class="wide">?`, tone(standing), standing, noun)
		if size := reports.Size(e.Size); size != "" {
			m.add(` <small>?</small>`, size)
		}
		m.add(`</td><td class="wide">?`, e.Why)
		if e.Detail != "" {
			m.add(` <strong>?</strong>`, e.Detail)
		}
		m.add("</td></tr>\n")
	}
	return m.html()
}

// Rows draws the lanes, three cells of the grid each.
func (t *timeline) Rows() template.HTML {
	var m markup
	for _, l := range t.Lanes {
		m.add(`<span class="step">? ?`, string(l.Verb), string(l.Kind))
		if len(l.Bars) > 1 {
			m.add(` <i>×?</i>`, strconv.Itoa(len(l.Bars)))
		}
		if l.Failures > 0 {
			m.add(` <strong>? failed</strong>`, strconv.Itoa(l.Failures))
		}
		m.add("</span>\n" + `<svg class="lane" aria-hidden="true">`)
		for _, tick := range t.Ticks {
			m.add(`<line x1="?" x2="?" y2="100%"/>`, tick.X, tick.X)
		}
		for _, x := range t.Cuts {
			m.add(`<line class="cut" x1="?" x2="?" y2="100%"/>`, x, x)
		}
		for _, b := range l.Bars {
			y, height := "6", "14"
			if b.Class == "aside" {
				y, height = "9", "8"
			}
			m.add(`<rect class="?" x="?" width="?" y="?" height="?" rx="2"><title>?</title></rect>`, b.Class, b.X, b.Width, y, height, b.Title)
		}
		m.add("</svg>\n"+`<span class="took">?</span>`+"\n", reports.Span(l.Busy))
	}
	return m.html()
}

// Shapes draws the arrows, and the boxes over them.
func (g *graph) Shapes() template.HTML {
	const longestThatFits = 16
	var m markup
	for _, a := range g.Arrows {
		class := "arrow"
		if a.Cascade {
			class += " cascade"
		}
		m.add(`<path class="?" d="?" marker-end="url(#head)"/>`+"\n", class, a.Path)
	}
	for _, b := range g.Boxes {
		m.add(`<g class="?" transform="translate(? ?)"><title>?</title><rect width="136" height="46" rx="7"/><text x="68" y="20"`,
			tone(b.Standing), strconv.Itoa(b.X), strconv.Itoa(b.Y), b.Names)
		if len(b.Kind) > longestThatFits {
			m.add(` textLength="126" lengthAdjust="spacingAndGlyphs"`)
		}
		m.add(`>?</text><text class="standing" x="68" y="36">? ?</text></g>`+"\n", b.Kind, strconv.Itoa(b.Count), b.Standing)
	}
	return m.html()
}
