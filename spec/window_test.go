package spec_test

import (
	"testing"
	"time"

	"unmoor.dev/unmoor/spec"
)

func TestAWindowOpensByTheClockOfItsZone(t *testing.T) {
	const friday, night = "CRON_TZ=Europe/Berlin 0 22 * * 5", "CRON_TZ=Europe/Berlin 0 0 * * 0"
	// Summer time begins on 28 March 2027, at 01:00 UTC, and ends on 31 October.
	for name, c := range map[string]struct{ schedule, at, want string }{
		"before it opens":                     {friday, "03-26T20:59", "03-26T21:00"},
		"as it opens":                         {friday, "03-26T21:00", "03-26T21:00"},
		"after midnight, still inside":        {friday, "03-27T02:59", "03-27T02:59"},
		"as it closes, and then summer time":  {friday, "03-27T03:00", "04-02T20:00"},
		"summer time ends before the next":    {friday, "10-30T12:00", "11-05T21:00"},
		"six real hours across the lost hour": {night, "03-28T04:59", "03-28T04:59"},
		"and no more":                         {night, "03-28T05:00", "04-03T22:00"},
		"six real hours across the extra one": {night, "10-31T03:59", "10-31T03:59"},
		"and no more then either":             {night, "10-31T04:00", "11-06T23:00"},
	} {
		parse := func(text string) time.Time {
			at, err := time.Parse("2006-01-02T15:04", "2027-"+text)
			if err != nil {
				t.Fatal(err)
			}
			return at
		}
		windows := spec.Windows{{Schedule: "0 0 1 1 *", Duration: spec.Duration{Duration: time.Hour}}, {Schedule: c.schedule, Duration: spec.Duration{Duration: 6 * time.Hour}}}
		if got := windows.Earliest(parse(c.at)); !got.Equal(parse(c.want)) {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}
