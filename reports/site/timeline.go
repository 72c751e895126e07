package site

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
)

// shortestPause is the idle time that counts as a gap between two passes. One
// of hours would otherwise squeeze every step into a hairline.
const shortestPause = 30 * time.Second

// timeline is the steps of a removal, a lane for each verb and kind.
type timeline struct {
	Lanes   []*lane
	Ticks   []tick
	Cuts    []string // where pauses were left out
	Working time.Duration
	Paused  time.Duration
	Longest record.StepTime
}

type lane struct {
	Verb     inventory.Verb
	Kind     inventory.Kind
	Bars     []bar
	Failures int
	// Busy is how long any of its steps was running.
	Busy, until time.Duration
}

type bar struct {
	X, Width, Title string
	Class           string
}

type tick struct{ X, Label string }

// span is a step on a clock that stops during pauses.
type span struct {
	record.StepTime
	from, to time.Duration
	critical bool
}

func took(step record.StepTime) time.Duration { return max(0, step.Finished.Sub(step.Started)) }

func newTimeline(steps []record.StepTime) *timeline {
	t := &timeline{}
	spans, cuts := t.measure(steps)
	if len(spans) == 0 {
		return nil
	}
	markCritical(spans)
	percent := func(d time.Duration) float64 { return 100 * float64(d) / float64(max(t.Working, 1)) }
	place := func(d time.Duration) string { return fmt.Sprintf("%.2f%%", percent(d)) }

	for _, s := range spans {
		at := slices.IndexFunc(t.Lanes, func(l *lane) bool { return l.Verb == s.Verb && l.Kind == s.Kind })
		if at < 0 {
			at, t.Lanes = len(t.Lanes), append(t.Lanes, &lane{Verb: s.Verb, Kind: s.Kind})
		}
		l := t.Lanes[at]
		l.Busy += max(0, s.to-max(s.from, l.until))
		l.until = max(l.until, s.to)

		const thinnest = 0.6 // percent
		b := bar{
			X:     fmt.Sprintf("%.2f%%", min(percent(s.from), 100-thinnest)),
			Width: fmt.Sprintf("%.2f%%", max(percent(s.to-s.from), thinnest)),
			Title: join(": ", cmp.Or(s.Name, s.ID), reports.Span(s.to-s.from), s.Error),
			Class: "aside",
		}
		switch {
		case s.Error != "":
			b.Class = "error"
			l.Failures++
		case s.critical:
			b.Class = "path"
		}
		l.Bars = append(l.Bars, b)
	}
	for _, l := range t.Lanes {
		// What matters most is drawn last, on top.
		order := []string{"aside", "path", "error"}
		slices.SortStableFunc(l.Bars, func(a, b bar) int { return slices.Index(order, a.Class) - slices.Index(order, b.Class) })
	}
	for _, cut := range cuts {
		t.Cuts = append(t.Cuts, place(cut))
	}
	every := tickEvery(t.Working)
	for n := range int(t.Working/every) + 1 {
		const lastWithRoom = 92 // percent
		if at := time.Duration(n) * every; percent(at) < lastWithRoom {
			t.Ticks = append(t.Ticks, tick{place(at), reports.Span(at)})
		}
	}
	return t
}

// measure returns the steps in the order in which they started, and where the clock stopped.
func (t *timeline) measure(steps []record.StepTime) (spans []span, cuts []time.Duration) {
	for _, step := range steps {
		if !step.Started.IsZero() {
			spans = append(spans, span{StepTime: step})
		}
	}
	slices.SortStableFunc(spans, func(a, b span) int { return a.Started.Compare(b.Started) })
	for i := range spans {
		s := &spans[i]
		s.from = s.Started.Sub(spans[0].Started) - t.Paused
		if idle := s.from - t.Working; idle >= shortestPause {
			t.Paused, s.from, cuts = t.Paused+idle, t.Working, append(cuts, t.Working)
		}
		s.to = s.from + took(s.StepTime)
		t.Working = max(t.Working, s.to)
		if i == 0 || took(s.StepTime) > took(t.Longest) {
			t.Longest = s.StepTime
		}
	}
	return spans, cuts
}

// markCritical walks back from the step that ended last, each time to the one
// that ended last before it began. That chain set the pace.
func markCritical(spans []span) {
	byEnd := make([]*span, len(spans))
	for i := range spans {
		byEnd[i] = &spans[i]
	}
	slices.SortStableFunc(byEnd, func(a, b *span) int { return cmp.Compare(b.to, a.to) })
	limit := byEnd[0].to
	for _, s := range byEnd {
		if s.to <= limit {
			s.critical, limit = true, s.from
		}
	}
}

// tickEvery returns a round interval that gives at most five ticks.
func tickEvery(whole time.Duration) time.Duration {
	const most = 5
	for _, unit := range []time.Duration{100 * time.Millisecond, time.Second, time.Minute} {
		for _, n := range []int{1, 2, 5, 10, 15, 30} {
			if step := time.Duration(n) * unit; whole/most <= step {
				return step
			}
		}
	}
	return (whole / most).Truncate(time.Hour) + time.Hour
}
