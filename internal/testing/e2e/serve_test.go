package e2e

import (
	"encoding/json"
	"strings"
	"syscall"
)

// daemon is a running unmoor serve.
type daemon struct {
	*Process
	address string
}

type logLine struct {
	Level, Msg, Address, Subject, State, Error string
}

func (w *World) serve(args ...string) *daemon {
	w.t.Helper()
	w.Env["UNMOOR_LOG_FORMAT"] = "json"
	d := &daemon{Process: w.Start(append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)}
	delete(w.Env, "UNMOOR_LOG_FORMAT")
	d.address = d.awaitLine("it listens", func(l logLine) bool { return l.Msg == "listening" }).Address
	return d
}

// lines returns the log, every whole line of which must be JSON.
func (d *daemon) lines() []logLine {
	d.world.t.Helper()
	var lines []logLine
	for text := range strings.Lines(d.Stderr()) {
		var line logLine
		if err := json.Unmarshal([]byte(text), &line); err != nil && strings.HasSuffix(text, "\n") {
			d.world.t.Fatalf("a line of the log is not JSON: %s", text)
		}
		lines = append(lines, line)
	}
	return lines
}

func (d *daemon) awaitLine(what string, match func(logLine) bool) (found logLine) {
	d.world.t.Helper()
	d.world.Eventually(what, func() bool {
		for _, found = range d.lines() {
			if match(found) {
				return true
			}
		}
		return false
	})
	return found
}

func (d *daemon) awaitState(subject, state string) {
	d.world.t.Helper()
	d.awaitLine(subject+" is "+state, func(l logLine) bool { return l.Subject == subject && l.State == state })
}

func (d *daemon) passes() int { return strings.Count(d.Stderr(), `"the pass is over"`) }

func (d *daemon) awaitPasses(more int) {
	d.world.t.Helper()
	for range more {
		done := d.passes()
		d.world.Eventually("a pass ends", func() bool { return d.passes() > done })
	}
}

func (d *daemon) stop() {
	d.world.t.Helper()
	d.Signal(syscall.SIGTERM)
	if code := d.Wait().Code; code != 0 {
		d.world.t.Errorf("serve exits with %d on a signal, want 0", code)
	}
	d.lines()
}
