package spec

import (
	"cmp"
	"slices"
	"time"

	"github.com/robfig/cron/v3"
)

// Window is a recurring time in which teardowns may begin.
type Window struct {
	Schedule string   `json:"schedule" jsonschema:"required"`
	Duration Duration `json:"duration" jsonschema:"required"`
}

// Windows is a fleet's. With none, a teardown may begin at any time.
type Windows []Window

// Earliest returns the first moment, from t on, that lies in a window. A window's length is
// elapsed time, so a change of summer time inside it moves its end by the clock.
func (windows Windows) Earliest(t time.Time) time.Time {
	var starts []time.Time
	for _, w := range windows {
		schedule, err := ParseSchedule(w.Schedule)
		if err != nil {
			continue // Validation has refused it.
		}
		start := schedule.Next(t.Add(-w.Duration.Duration))
		if !start.IsZero() && !start.After(t) {
			return t
		}
		// The library looks five years ahead, and a date such as 29 February can be further off.
		starts = append(starts, cmp.Or(start.UTC(), t.AddDate(5, 0, 0)))
	}
	if len(starts) == 0 {
		return t
	}
	return slices.MinFunc(starts, time.Time.Compare)
}

func (d *document) checkWindows(s *FleetSpec) {
	for i, w := range s.Windows {
		at := index("spec.windows", i)
		schedule, err := ParseSchedule(w.Schedule)
		if _, unanchored := schedule.(cron.ConstantDelaySchedule); unanchored {
			d.fault(at+".schedule", `@every names no time of day: write when the window opens, such as "0 22 * * 5"`)
		} else if err != nil {
			d.fault(at+".schedule", "%v", err)
		}
		if w.Duration.Duration < time.Minute {
			d.fault(at+".duration", "a window needs at least a minute: write one such as 6h")
		}
	}
	// One that fires less than hourly is often meant as a window.
	if schedule, err := ParseSchedule(s.Schedule); err == nil && len(s.Windows) == 0 {
		const everyHour = 1<<24 - 1
		if times, byFields := schedule.(*cron.SpecSchedule); byFields && (times.Hour&everyHour != everyHour || times.Dow&0x7f != 0x7f) {
			d.warn("spec.schedule", "this only says when serve starts a pass, and a teardown still begins whenever its grace period ends: to limit that, add windows")
		}
	}
}
