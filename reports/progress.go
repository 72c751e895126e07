package reports

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"unmoor.dev/unmoor/reconcile/record"
)

const (
	mostProgressLines = 12
	barCells          = 16
)

// Progress shows teardowns on a terminal, a line for each, redrawn in place. A
// finished one scrolls away above the others. It is safe for concurrent use.
type Progress struct {
	out io.Writer
	palette

	mu    sync.Mutex
	live  []teardown  // the unfinished ones, oldest first
	clock *time.Timer // redraws the elapsed times while no event comes
	drawn int         // how many lines above the cursor are to be redrawn
}

// teardown is a subject's last event, and when its first came.
type teardown struct {
	record.Event
	began time.Time
}

// NewProgress draws on w, a terminal. One that does not tell its size counts as 80 by 24.
func NewProgress(w io.Writer, color bool) *Progress {
	return &Progress{out: w, palette: palette(color)}
}

// Event updates the line of the event's subject.
func (p *Progress) Event(e record.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := slices.IndexFunc(p.live, func(other teardown) bool { return other.Subject == e.Subject })
	if at < 0 {
		at, p.live = len(p.live), append(p.live, teardown{began: time.Now()})
	}
	p.live[at].Event = e
	above := ""
	if e.Finished {
		columns, _ := p.size()
		above = p.line(p.live[at], subjectWidth(p.live, columns), columns)
		p.live = slices.Delete(p.live, at, at+1)
	}
	_ = p.redraw(above) // a closed terminal must not stop a teardown
}

// Write prints whole lines above the progress. A logger that shares the terminal
// writes through it, or its lines would be drawn over.
func (p *Progress) Write(lines []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.redraw(string(lines)); err != nil {
		return 0, err
	}
	return len(lines), nil
}

// Stop leaves unfinished lines as they stand, so that other output can follow.
// Later events start afresh below it.
func (p *Progress) Stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.live, p.drawn = nil, 0
}

func (p *Progress) tick() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.live) > 0 {
		_ = p.redraw("") // as in Event
	}
}

func (p *Progress) size() (columns, rows int) {
	columns, rows = terminalSize(p.out)
	return cmp.Or(columns, 80), cmp.Or(rows, 24)
}

func (p *Progress) redraw(above string) error {
	if p.clock != nil {
		p.clock.Stop()
	}
	if len(p.live) > 0 {
		p.clock = time.AfterFunc(time.Second, p.tick)
	}
	var frame strings.Builder
	if p.drawn > 0 {
		fmt.Fprintf(&frame, "\x1b[%dA\r\x1b[J", p.drawn)
	}
	frame.WriteString(above)

	// The cursor cannot go back up to a line that has scrolled off or wrapped.
	columns, rows := p.size()
	room := max(1, min(rows-1, mostProgressLines))
	shown := p.live
	if len(shown) > room {
		shown = shown[:room-1]
	}
	subjects := subjectWidth(shown, columns)
	for _, e := range shown {
		frame.WriteString(p.line(e, subjects, columns))
	}
	p.drawn = len(shown)
	if hidden := len(p.live) - len(shown); hidden > 0 {
		frame.WriteString(p.paint(faint, Clip(fmt.Sprintf("and %d more", hidden), columns-1)) + "\n")
		p.drawn++
	}
	_, err := io.WriteString(p.out, frame.String())
	return err
}

func subjectWidth(events []teardown, columns int) int {
	widest := 0
	for _, e := range events {
		widest = max(widest, cells(e.Subject))
	}
	return min(widest, columns/3)
}

func (p *Progress) line(e teardown, subjects, columns int) string {
	filled := 0
	if e.Total > 0 {
		filled = min(max(barCells*e.Done/e.Total, 0), barCells)
	}
	tone := cyan
	switch {
	case e.Finished && e.Done >= e.Total:
		tone = green
	case e.Finished:
		tone = yellow
	}
	var line strings.Builder
	left := columns - 1
	for _, part := range []struct {
		text string
		style
	}{
		{pad(Clip(Plain(e.Subject), subjects), subjects+2), bold},
		{"[" + strings.Repeat("#", filled) + strings.Repeat("-", barCells-filled) + "]", tone},
		{fmt.Sprintf(" %3d/%-3d ", e.Done, e.Total), bold},
		{clockTime(time.Since(e.began)) + "  ", tone},
		{Plain(e.Message), faint},
	} {
		fitted := Clip(part.text, left)
		left -= cells(fitted)
		line.WriteString(p.paint(part.style, fitted))
	}
	return line.String() + "\n"
}

func clockTime(d time.Duration) string {
	return fmt.Sprintf("%2d:%02d", d/time.Minute, d%time.Minute/time.Second)
}
