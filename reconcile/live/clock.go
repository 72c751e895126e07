package live

import (
	"slices"
	"time"
)

// tolerance is how far the runner's clock may be from the systems' and still be used as it is. An HTTP date is only good to a second.
const tolerance = time.Minute

// clock is the runner's clock, corrected by the systems'. Grace periods outlast a runner, and so must not depend on one.
type clock struct {
	local  func() time.Time
	offset time.Duration
	known  bool
}

// set takes the median of the systems that tell their time. It does so once, so that time does not jump within a pass.
func (c *clock) set(systems []System) {
	if c.known {
		return
	}
	var offsets []time.Duration
	for _, system := range systems {
		if timed, ok := system.(interface{ Now() time.Time }); ok && !timed.Now().IsZero() {
			offsets = append(offsets, timed.Now().Sub(c.local()))
		}
	}
	if len(offsets) == 0 {
		return
	}
	// Between two that disagree, the runner's own clock has the casting vote.
	if len(offsets)%2 == 0 {
		offsets = append(offsets, 0)
	}
	slices.Sort(offsets)
	c.known = true
	if median := offsets[len(offsets)/2]; median.Abs() > tolerance {
		c.offset = median
	}
}

// Now is the time by the clouds' and hubs' clocks or, if none has been reached, by the runner's.
func (s *Systems) Now() time.Time { return s.clock.local().Add(s.clock.offset) }

// Offset is how far the runner's clock is behind Now.
func (s *Systems) Offset() time.Duration { return s.clock.offset }
