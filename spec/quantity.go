package spec

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Duration is a length of time, written as "90s", "1h30m" or "2w".
type Duration struct{ time.Duration }

const day = 24 * time.Hour

// longUnit finds the days and weeks, which package time does not know.
var longUnit = regexp.MustCompile(`[0-9.]+[dw]`)

func inHours(length string) string {
	number, unit := length[:len(length)-1], length[len(length)-1:]
	count, err := strconv.ParseFloat(number, 64)
	if err != nil {
		return length
	}
	if unit == "w" {
		count *= 7
	}
	return strconv.FormatFloat(count*day.Hours(), 'f', -1, 64) + "h"
}

// String leaves out trailing zero units: "1h", not "1h0m0s". Several whole days are "7d".
func (d Duration) String() string {
	if d.Duration > day && d.Duration%day == 0 {
		return fmt.Sprintf("%dd", int64(d.Duration/day))
	}
	s := d.Duration.String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	if strings.HasSuffix(s, "h0m") {
		s = strings.TrimSuffix(s, "0m")
	}
	return s
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(longUnit.ReplaceAllStringFunc(string(text), inHours))
	if err != nil || parsed < 0 {
		return fmt.Errorf("%s is not a length of time: write one such as 0, 90s, 15m, 48h, 7d or 2w", quote(string(text)))
	}
	d.Duration = parsed
	return nil
}

// Cap is a number of clusters, or a share of the fleet such as "10%".
type Cap struct {
	Value   int
	Percent bool
}

// Of returns how many removals the cap allows in a fleet of that size. A share
// above zero always allows one.
func (c Cap) Of(fleetSize int) int {
	if !c.Percent || c.Value == 0 {
		return c.Value
	}
	return max(1, fleetSize*c.Value/100)
}

func (c Cap) String() string {
	if c.Percent {
		return strconv.Itoa(c.Value) + "%"
	}
	return strconv.Itoa(c.Value)
}

// MarshalJSON writes a count as a number and a share as a string.
func (c Cap) MarshalJSON() ([]byte, error) {
	if c.Percent {
		return json.Marshal(c.String())
	}
	return json.Marshal(c.Value)
}

// UnmarshalJSON implements json.Unmarshaler.
func (c *Cap) UnmarshalJSON(data []byte) error {
	return c.UnmarshalText([]byte(strings.Trim(string(data), `"`)))
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Cap) UnmarshalText(text []byte) error {
	digits, percent := strings.CutSuffix(string(text), "%")
	value, err := strconv.Atoi(strings.TrimSpace(digits))
	if err != nil || value < 0 || percent && value > 100 {
		return fmt.Errorf("%s is neither a whole number nor a share from 0%% to 100%%", quote(string(text)))
	}
	*c = Cap{Value: value, Percent: percent}
	return nil
}
