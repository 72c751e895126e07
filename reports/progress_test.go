package reports_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/reports/internal/sample"
)

// screen is a terminal that knows how to go up and erase.
type screen struct{ lines []string }

var eraseUp = regexp.MustCompile("^\x1b\\[(\\d+)A\r\x1b\\[J")

func (s *screen) Write(frame []byte) (int, error) {
	rest := string(frame)
	if match := eraseUp.FindStringSubmatch(rest); match != nil {
		up, _ := strconv.Atoi(match[1])
		s.lines, rest = s.lines[:len(s.lines)-up], rest[len(match[0]):]
	}
	for line := range strings.Lines(sgr.ReplaceAllString(rest, "")) {
		s.lines = append(s.lines, strings.TrimSuffix(line, "\n"))
	}
	return len(frame), nil
}

func TestProgressRedrawsInPlaceBelowWhatIsFinishedOrLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s screen
		p := reports.NewProgress(&s, true)
		defer p.Stop()
		p.Event(record.Event{Subject: "aa", Message: "planning"})
		time.Sleep(5 * time.Second)
		p.Event(record.Event{Subject: "b", Message: "deleted port p", Done: 1, Total: 4})
		if _, err := fmt.Fprintln(p, "a warning"); err != nil {
			t.Fatal(err)
		}
		p.Event(record.Event{Subject: "aa", Message: "deleted", Done: 2, Total: 2, Finished: true})
		p.Event(record.Event{Subject: "b", Message: "deleted server s", Done: 2, Total: 4})
		time.Sleep(61500 * time.Millisecond) // the clock runs on with no event
		p.Stop()
		s.lines = append(s.lines, "the report")
		p.Event(record.Event{Subject: "c", Message: "planning"})
		want := []string{
			"a warning",
			"aa  [################]   2/2    0:05  deleted",
			"b  [########--------]   2/4    1:01  deleted server s",
			"the report",
			"c  [----------------]   0/0    0:00  planning",
		}
		if diff := cmp.Diff(want, s.lines); diff != "" {
			t.Error(diff)
		}
	})
}

func TestProgressFitsTheTerminalWhateverItIsTold(t *testing.T) {
	var s screen
	p := reports.NewProgress(&s, false)
	var events sync.WaitGroup
	for i := range 100 {
		events.Go(func() {
			p.Event(record.Event{Subject: fmt.Sprint(i, sample.Hostile), Message: "\x1b[2J\n" + strings.Repeat("界", 90), Done: i - 9, Total: 50})
		})
	}
	events.Wait()
	p.Stop()
	if len(s.lines) != 12 || s.lines[11] != "and 89 more" {
		t.Fatalf("got %q", s.lines)
	}
	for _, line := range s.lines {
		if columns := utf8.RuneCountInString(line) + strings.Count(line, "界"); columns >= 80 || strings.Contains(line, "\x1b") {
			t.Errorf("%d columns: %q", columns, line)
		}
	}
}
